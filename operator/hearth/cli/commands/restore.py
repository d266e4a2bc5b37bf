"""`hearth restore`: names a snapshot in an annotation. The operator then waits for approval."""

import asyncio
from contextlib import suppress
from typing import Annotated

import typer

from hearth.cli.terminal.connecting import NameArgument, connected
from hearth.cli.terminal.output import one_line, say
from hearth.kube import names
from hearth.kube.objects.snapshot import read_snapshot, restore_request
from hearth.query.annotations import annotate
from hearth.query.cluster import ClusterAccess
from hearth.query.errors import UserError
from hearth.query.view import View, read_view, views_of
from hearth.query.wording import summary_lines

_POLL, _PATIENCE = 0.2, 20.0


@connected
async def command(
    cluster: ClusterAccess,
    name: NameArgument,
    snapshot: Annotated[
        str | None, typer.Argument(metavar="SNAPSHOT", help="One of its StackSnapshots.")
    ] = None,
    withdraw: Annotated[
        bool, typer.Option("--withdraw", help="Give up a restore that waits, or is stuck.")
    ] = False,
) -> None:
    """Put a snapshot's data back into a Stack's servers and volumes, once `hearth approve` allows it."""
    if withdraw == bool(snapshot):
        raise typer.BadParameter("Give a snapshot, or --withdraw.", param_hint="SNAPSHOT")
    view = await read_view(cluster, name)
    stack = view.require_own()
    if snapshot is None:
        await annotate(cluster, stack, names.RESTORE, lambda _: "")
        return say(
            f"Stack {name} is not restored any further, and its servers and volumes return to service."
        )
    found = await read_snapshot(cluster.kube, cluster.namespace, snapshot)
    if not found or found.stack != name:
        raise UserError(
            f"Stack {name} has no snapshot {snapshot}. See: {cluster.kubectl('get', 'stacksnapshots')}"
        )
    if not found.is_ready:
        raise UserError(
            one_line(f"Snapshot {snapshot} is not Ready. {found.condition('Ready').get('message', '')}")
        )
    if view.deleting or stack.spec.hibernate:
        raise UserError(f"Stack {name} is {'being deleted' if view.deleting else 'hibernating'}.")
    request = restore_request(stack, snapshot)
    await annotate(cluster, stack, names.RESTORE, lambda _: request)

    def is_answered(now: View) -> bool:
        return bool(now.head and now.head.restoration.request == request) or (
            now.blockers not in ([], view.blockers)
        )

    now = None
    with suppress(TimeoutError):
        async with asyncio.timeout(_PATIENCE):
            now = [each async for each in views_of(cluster, name, _POLL, is_answered)][-1]
    if now and (plan := now.status.get("plan")):
        say("\n".join(f"  {one_line(line)}" for line in summary_lines(plan)))
        return say(f"Nothing is overwritten until you run: {view.hearth('approve', '--plan', plan['id'])}")
    if now and now.stack and (stalled := now.stack.condition("Stalled")):
        raise UserError(
            one_line(f"{stalled['message']} The request stands until: {view.hearth('restore', '--withdraw')}")
        )
    return say(f"Stack {name} is to go back to snapshot {snapshot}. To follow it: {view.hearth('why')}")
