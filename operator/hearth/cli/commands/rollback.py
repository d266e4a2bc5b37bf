"""`hearth rollback`: asks the operator, in an annotation, to go back to a kept revision."""

import asyncio
from datetime import UTC, datetime
from typing import Annotated

import typer

from hearth.cli.steering.forgetting import PATIENCE
from hearth.cli.terminal.connecting import NameArgument, connected
from hearth.cli.terminal.output import say
from hearth.kube import names
from hearth.query.annotations import annotate
from hearth.query.cluster import ClusterAccess
from hearth.query.errors import UserError
from hearth.query.history import rollback_target
from hearth.query.view import View, read_view, views_of

_POLL = 0.2
_TIME_TO_SEE = 5.0


@connected
async def command(
    cluster: ClusterAccess,
    name: NameArgument,
    to: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="A revision's number, from `hearth history`.")
    ] = None,
) -> None:
    """Go back to an earlier revision, and stay there until the inputs change or someone retries.

    The default is the last complete revision before the present one. The spec is left as it is, and the
    Stack's `approval` still applies.
    """
    view = await read_view(cluster, name, _TIME_TO_SEE)
    number, stack = await rollback_target(view, to), view.require_own()
    if stack.spec.suspend:
        raise UserError(f"Stack {name} changes nothing while spec.suspend is true.")
    request = f"{number}@{datetime.now(UTC).isoformat()}"
    await annotate(cluster, stack, names.ROLLBACK, lambda _: request)
    try:
        async with asyncio.timeout(PATIENCE):
            seen = [now async for now in views_of(cluster, name, _POLL, lambda now: _has_heard(now, request))]
    except TimeoutError:
        raise UserError(
            f"The request is on Stack {name}, but no operator has taken it up yet. See: {view.hearth('why')}"
        ) from None
    if not (seen[-1] and (head := seen[-1].head)):
        raise UserError(f"Stack {name} is gone.")
    history = head.history
    if (history.rollback.to if history.rollback else history.revisions[-1].number) != number:
        raise UserError(f"Stack {name} is not going to revision {number}. See: {view.hearth('events')}")
    say(f"Stack {name} is going to revision {number}. To follow it: {view.hearth('why')}")


def _has_heard(view: View, request: str) -> bool:
    """Also in status, so that whoever waits on that next does not see the last outcome."""
    if view.head is None or view.head.history.heard != request:
        return False
    rollback, phase = view.head.history.rollback, str(view.status.get("phase"))
    if rollback and phase == "ROLLBACK_COMPLETE":
        return rollback.done and view.status.get("lastAppliedRevision") == view.head.applied_revision
    return bool(rollback) == phase.startswith("ROLLBACK")
