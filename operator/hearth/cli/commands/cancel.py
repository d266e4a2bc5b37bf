"""`hearth cancel`: names the change that is under way in an annotation."""

import asyncio
from contextlib import suppress
from typing import Annotated

import typer

from hearth.cli.terminal.connecting import NameArgument, connected
from hearth.cli.terminal.output import say
from hearth.engine.operations.rollback import cancellation, why_not_undo
from hearth.kube import names
from hearth.query.annotations import annotate
from hearth.query.cluster import ClusterAccess
from hearth.query.errors import UserError
from hearth.query.view import View, read_view, views_of

_POLL, _TIME_TO_SEE = 0.2, 5.0


@connected
async def command(
    cluster: ClusterAccess,
    name: NameArgument,
    rollback: Annotated[bool, typer.Option(help="Take back what it has done, or leave that.")] = True,
) -> None:
    """Cancel the create or the update that is under way, until the inputs change or someone retries."""
    view = await read_view(cluster, name, _TIME_TO_SEE)
    with suppress(TimeoutError):
        async with asyncio.timeout(_TIME_TO_SEE):
            view = [each async for each in views_of(cluster, name, _POLL, _is_stored)][-1] or view
    stack, head = view.require_own(), view.head
    if view.deleting:
        raise UserError(f"Stack {name} is being deleted, which cannot be cancelled.")
    if head is None or not head.history.change or head.history.delivered or head.history.rollback:
        raise UserError(f"Stack {name} has no create or update to cancel. See: {view.hearth('history')}")
    if rollback and (obstacle := why_not_undo(head, view.records)):
        raise UserError(f"Stack {name} cannot be rolled back. {obstacle} Give --no-rollback to stop it.")
    await annotate(cluster, stack, names.CANCEL, lambda _: cancellation(head, rollback=rollback))
    what = "takes the change back" if rollback else "stops where it is"
    say(f"Stack {name} {what}. To follow it: {view.hearth('why')}")


def _is_stored(view: View) -> bool:
    """Status can tell of a change a moment before the ledger does."""
    history = view.head.history if view.head else None
    is_busy = not str(view.status.get("phase")).endswith("COMPLETE")
    return not (history and is_busy and (history.delivered or (history.rollback and history.rollback.done)))
