from pathlib import Path
from typing import Annotated

import typer

from hearth.cli.files.applying import as_applied
from hearth.cli.files.checkout import CheckoutReader
from hearth.cli.files.manifest import read_objects
from hearth.cli.terminal.changes import change_lines
from hearth.cli.terminal.connecting import ContextOption, NamespaceOption, in_cluster
from hearth.cli.terminal.options import Format, LimitOption, OutputOption, filename_option, read_limits
from hearth.cli.terminal.output import one_line, print_json, say, warning
from hearth.cloud.wire import Json
from hearth.engine.model.report import Action, Change
from hearth.kube import names
from hearth.kube.status import summaries
from hearth.query.cluster import ClusterAccess
from hearth.query.drifts import drift_line
from hearth.query.errors import UserError
from hearth.query.plan import Forecast, forecast
from hearth.query.wording import totals


def command(
    file: Annotated[str, filename_option("A Stack, with any ConfigMaps and Secrets")],
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="Which Stack, if the file has several.")
    ] = None,
    source: Annotated[
        Path | None,
        typer.Option(
            exists=True, file_okay=False, metavar="FOLDER", help="A local copy of the Stack's Flux source."
        ),
    ] = None,
    namespace: NamespaceOption = None,
    context: ContextOption = None,
    limit: LimitOption = None,
    output: OutputOption = Format.TEXT,
) -> None:
    """Show what applying a Stack would create, update, replace and delete. It changes nothing."""
    limits, objects = read_limits(limit), read_objects(file)
    manifest = _choose(objects, name, file)
    written = manifest["metadata"].get("namespace")
    if written and namespace not in (None, written):
        raise UserError(f"The Stack is for namespace {written}, and --namespace says {namespace}.")

    async def plan(cluster: ClusterAccess) -> None:
        stack, live = await as_applied(cluster, manifest)
        if source and (stack.spec.source is None or stack.spec.source.kind == "ConfigMap"):
            raise UserError(f"--source stands in for a Flux source, and Stack {stack.name} has none.")
        outcome = await forecast(cluster, stack, live, CheckoutReader(cluster, objects, source))
        _show(cluster, stack.name, outcome, output)

    in_cluster(str(written) if written else namespace, context, plan, limits)


def _show(cluster: ClusterAccess, name: str, outcome: Forecast, output: Format) -> None:
    changes = [change for change in outcome.plan.changes if change.action is not Action.KEEP]
    summary = summaries.plan(outcome.plan) | {"id": outcome.id}
    gated = any(change.gated for change in changes)
    drift = list(map(summaries.drift_entry, outcome.check.drift))
    if outcome.check.error:
        warning(one_line(f"The cloud could not be checked for drift. {outcome.check.error}"))
    if output is Format.JSON:
        listed = list(map(_as_json, changes))
        print_json(summary | {"needsApproval": gated, "changes": listed, "drift": drift})
        return
    if drift:
        lines = (f"  {one_line(drift_line(entry))}" for entry in drift)
        say("\n".join(["The cloud differs from what was applied:", *lines, ""]))
    if not changes:
        in_place = f"No changes: Stack {name} is in place as written."
        as_it_is = f"Applying this leaves the cloud as it is. See: {cluster.hearth('why', name)}"
        say(as_it_is if drift else in_place)
        return
    say("\n".join(line for change in changes for line in change_lines(change)))
    say(f"\nPlan {outcome.id or 'for a new Stack'}: {totals(summary)}.")
    if gated:
        approve = cluster.hearth("approve", name, *(("--plan", outcome.id) if outcome.id else ()))
        say(f"Once applied, it waits for: {approve}")


def _choose(objects: list[Json], name: str | None, file: str) -> Json:
    stacks = {found["metadata"]["name"]: found for found in objects if found.get("kind") == names.KIND}
    if name in stacks or (name is None and len(stacks) == 1):
        return stacks[name or next(iter(stacks))]
    if name is None and stacks:
        raise UserError(f"{file} has several Stacks. Name one of {', '.join(stacks)}.")
    raise UserError(one_line(f"{file} has no Stack {name or ''}") + ".")


def _as_json(change: Change) -> Json:
    return {
        "path": change.path,
        "type": change.type,
        "id": change.id or None,
        "action": change.action.value,
        "uncertain": not change.certain,
        "losesData": change.loses_data,
        "loses": change.loses or None,
        "needsApproval": change.gated,
        "note": change.note or None,
        "properties": [
            {"name": found.name, "before": found.before, "after": found.after, "forces": found.forces}
            for found in change.properties
        ],
    }
