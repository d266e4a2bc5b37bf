"""`hearth plan`: the operator's own planner, run here on a copy of the ledger."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from hearth.cli.files import inputs
from hearth.cli.files.applying import as_applied
from hearth.cli.files.checkout import CheckoutReader
from hearth.cli.files.manifest import read_objects
from hearth.cli.terminal.changes import change_lines, totals
from hearth.cli.terminal.output import Format, OutputOption, one_line, print_json, say, warn
from hearth.cloud.wire import Json
from hearth.engine.ledger.codec import decode
from hearth.engine.ledger.store import LedgerUnreadable
from hearth.engine.model.goals import DriftPolicy, Host
from hearth.engine.model.report import Action, Change, Plan
from hearth.engine.operations.preview import DriftLook, preview
from hearth.kube import names
from hearth.kube.ledgers.secrets import Notes, read_ledger
from hearth.kube.objects.stack import Stack
from hearth.kube.sources.inputs import read_goal
from hearth.kube.status import summaries
from hearth.query.cluster import ClusterAccess, ContextOption, NamespaceOption, in_cluster
from hearth.query.drifts import drift_line
from hearth.query.errors import UserError
from hearth.query.login import logging_in
from hearth.resources.core.outcomes import Blocked
from hearth.template.data.limits import Limits


@dataclass(frozen=True)
class _Outcome:
    stack: Stack
    plan: Plan
    check: DriftLook
    id: str | None
    """None before there is a ledger, whose id goes into it."""
    approve: str
    why: str


def command(
    file: Annotated[
        str,
        typer.Option(
            "--filename", "-f", metavar="FILE", help="A Stack, with any ConfigMaps and Secrets; - for stdin."
        ),
    ],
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
    limit: inputs.LimitOption = None,
    output: OutputOption = Format.TEXT,
) -> None:
    """Show what applying a Stack would create, update, replace and delete. It changes nothing."""
    limits, objects = inputs.read_limits(limit), read_objects(file)
    manifest = _choose(objects, name, file)
    written = manifest["metadata"].get("namespace")
    if written and namespace not in (None, written):
        raise UserError(f"The Stack is for namespace {written}, and --namespace says {namespace}.")
    outcome = in_cluster(
        str(written) if written else namespace,
        context,
        lambda at: _plan(at, manifest, objects, limits, source),
    )
    changes = [change for change in outcome.plan.changes if change.action is not Action.KEEP]
    summary = summaries.plan(outcome.plan) | {"id": outcome.id}
    gated = any(change.gated for change in changes)
    drift = list(map(summaries.drift_entry, outcome.check.drift))
    if outcome.check.error:
        warn(one_line(f"warning: The cloud could not be checked for drift. {outcome.check.error}"))
    if output is Format.JSON:
        print_json(
            summary | {"needsApproval": gated, "changes": list(map(_as_json, changes)), "drift": drift}
        )
        return
    if drift:
        lines = (f"  {one_line(drift_line(entry))}" for entry in drift)
        say("\n".join(["The cloud differs from what was applied:", *lines, ""]))
    if not changes:
        in_place = f"No changes: Stack {outcome.stack.name} is in place as written."
        say(f"Applying this leaves the cloud as it is. See: {outcome.why}" if drift else in_place)
        return
    say("\n".join(line for change in changes for line in change_lines(change)))
    say(f"\nPlan {outcome.id or 'for a new Stack'}: {totals(summary)}.")
    if gated:
        say(f"Once applied, it waits for: {outcome.approve}")


def _choose(objects: list[Json], name: str | None, file: str) -> Json:
    stacks = {found["metadata"]["name"]: found for found in objects if found.get("kind") == names.KIND}
    if name in stacks or (name is None and len(stacks) == 1):
        return stacks[name or next(iter(stacks))]
    if name is None and stacks:
        raise UserError(f"{file} has several Stacks. Name one of {', '.join(stacks)}.")
    raise UserError(one_line(f"{file} has no Stack {name or ''}") + ".")


async def _plan(
    cluster: ClusterAccess, manifest: Json, objects: list[Json], limits: Limits, source: Path | None
) -> _Outcome:
    stack, live = await as_applied(cluster, manifest)
    if source and (stack.spec.source is None or stack.spec.source.kind == "ConfigMap"):
        raise UserError(f"--source stands in for a Flux source, and Stack {stack.name} has none.")
    reader = CheckoutReader(cluster.kube, cluster.namespace, objects, source, limits)
    ref = stack.spec.cloud_credentials_ref
    stored = await read_ledger(cluster.kube, cluster.namespace, stack.name)
    try:
        if stored is None and live and live.ledger_id:
            raise LedgerUnreadable("its Secret does not exist")
        head = decode(stored.chunks).head if stored else None
        notes = Notes.of(head) if head else None
        if (live and live.deleting) or (head and head.deleting):
            raise UserError(f"Stack {stack.name} is being deleted.")
        if notes and not (live and notes.stack_uid == live.metadata.uid):
            warn("warning: This is planned against an earlier Stack's ledger, which must be claimed first.")
        if stack.spec.suspend:
            warn("warning: Nothing of this is applied while spec.suspend is true.")
        goal = await read_goal(stack, reader, notes)
        # The operator repairs what it has found, and checks at once when the policy becomes Repair.
        due = bool(live and (live.status.get("drift") or live.spec.drift is not DriftPolicy.REPAIR))
        check = DriftLook(repair=due and goal.drift is DriftPolicy.REPAIR)
        ignored = goal.drift is DriftPolicy.IGNORE
        async with logging_in(reader, ref.secret_name, ref.cloud_name) as connect:
            # Whether the operator takes signals cannot be seen from here, so it is taken that it does.
            host = Host(connect, limits=limits, signal_url="unknown:")
            plan = await preview(stored.chunks if stored else {}, host, goal, None if ignored else check)
    except LedgerUnreadable as error:
        raise UserError(f"The ledger of Stack {stack.name} cannot be read: {error}") from None
    except Blocked as blocked:
        raise UserError(f"{blocked.reason}: {blocked}") from None
    approve = cluster.hearth("approve", stack.name, *(("--plan", plan.id) if head else ()))
    return _Outcome(stack, plan, check, plan.id if head else None, approve, cluster.hearth("why", stack.name))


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
