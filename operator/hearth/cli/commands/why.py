"""`hearth why`: what a Stack waits for, since when, and the command that would free it."""

import time
from collections.abc import Iterator, Sequence
from datetime import datetime

import typer

from hearth.cli.terminal.output import Format, OutputOption, one_line, print_json, say
from hearth.cloud.wire import Json
from hearth.kube.status.summaries import filled
from hearth.query.cluster import ClusterAccess, ContextOption, NameArgument, NamespaceOption, in_cluster
from hearth.query.diagnosis.findings import Diagnosis, Finding, diagnose
from hearth.query.view import View, view_of
from hearth.query.wording import duration

# A running operator answers a change within a second or two.
PATIENCE = 5.0
_MOST_CAUSES = 5
_MOST_ALIKE = 3
_MOST_DETAILS = 10


def command(
    name: NameArgument,
    namespace: NamespaceOption = None,
    context: ContextOption = None,
    output: OutputOption = Format.TEXT,
) -> None:
    """Say what a Stack waits for, the cause, and the command that would free it.

    The exit code is 0 if the Stack is Ready or simply at work, and 1 if something is in its way.
    """
    view, diagnosis = in_cluster(namespace, context, lambda cluster: ask(cluster, name))
    if output is Format.JSON:
        print_json(_as_json(view, diagnosis))
    else:
        say("\n".join(lines(view, diagnosis)))
    raise typer.Exit(int(any(finding.is_problem for finding in diagnosis.findings)))


async def ask(cluster: ClusterAccess, name: str) -> tuple[View, Diagnosis]:
    view = await view_of(cluster, name, await cluster.until_seen(name, PATIENCE))
    if view is None:
        raise await cluster.no_such_stack(name)
    return view, await diagnose(cluster, view)


def lines(view: View, diagnosis: Diagnosis) -> Iterator[str]:
    yield f"Stack {view.namespace}/{view.name} {diagnosis.summary}"
    # Twenty volumes that wait for one service are one cause.
    causes: dict[tuple[str, str], list[Finding]] = {}
    for finding in diagnosis.findings:
        causes.setdefault((finding.reason, finding.message), []).append(finding)
    for alike in list(causes.values())[:_MOST_CAUSES]:
        yield ""
        yield from _cause(alike)
    if (more := len(causes) - _MOST_CAUSES) > 0:
        yield f"\nAnd {more} more: see -o json."


def _cause(alike: Sequence[Finding]) -> Iterator[str]:
    first, *others = alike
    if first.path:
        what = " ".join(filter(None, (first.type, first.id)))
        yield one_line(f"{first.path} ({what})" if what else first.path)
    if others:
        more = f" and {len(others) - _MOST_ALIKE} more" if len(others) > _MOST_ALIKE else ""
        yield one_line(f"and likewise {', '.join(other.path for other in others[:_MOST_ALIKE])}{more}")
    yield f"  {one_line(first.reason)}{_since(first.since)}"
    # The bar keeps a cloud's or a template's words from passing for a suggested command.
    yield from (f"  | {one_line(line)}" for line in first.message.splitlines())
    yield from (f"  |   {one_line(line)}" for line in first.details[:_MOST_DETAILS])
    if (hidden := len(first.details) - _MOST_DETAILS) > 0:
        yield f"  |   and {hidden} more"
    width = max((len(one_line(remedy.purpose)) for remedy in first.remedies), default=0) + 1
    yield from (f"  {one_line(purpose) + ':':<{width}} {command}" for purpose, command in first.remedies)


def _since(moment: str) -> str:
    if not moment:
        return ""
    return f" for {duration(time.time() - datetime.fromisoformat(moment).timestamp())}, since {moment}"


def _as_json(view: View, diagnosis: Diagnosis) -> Json:
    findings = [
        filled(
            {name: getattr(finding, name) for name in ("path", "type", "id", "reason", "message", "since")}
        )
        | filled({"heldBy": finding.held_by, "details": finding.details})
        | {"remedies": [remedy._asdict() for remedy in finding.remedies]}
        for finding in diagnosis.findings
    ]
    return {
        "namespace": view.namespace,
        "name": view.name,
        "phase": view.stack.status.get("phase") if view.stack else None,
        "state": diagnosis.state,
        "summary": f"Stack {view.namespace}/{view.name} {diagnosis.summary}",
        "blockers": findings,
    }
