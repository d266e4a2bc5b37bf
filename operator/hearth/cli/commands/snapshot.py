"""`hearth snapshot`: makes a StackSnapshot, and waits for it."""

import asyncio
import time
from datetime import UTC, datetime
from typing import Annotated

import typer

from hearth.cli.terminal.connecting import NameArgument, connected
from hearth.cli.terminal.options import object_name
from hearth.cli.terminal.output import one_line, say
from hearth.kube.client.errors import KubeConflict
from hearth.kube.objects.snapshot import SNAPSHOTS, read_snapshot, snapshot_manifest
from hearth.query.cluster import ClusterAccess
from hearth.query.errors import UserError
from hearth.resources.core.outcomes import Reason

_POLL, _TIME_TO_SEE = 0.2, 20.0


@connected
async def command(
    cluster: ClusterAccess,
    name: NameArgument,
    snapshot: Annotated[
        str | None,
        typer.Option(
            "--name",
            metavar="NAME",
            help="The snapshot's name. The default has the time in it.",
            callback=object_name,
        ),
    ] = None,
    wait: Annotated[bool, typer.Option(help="Wait until it is Ready.")] = True,
) -> None:
    """Take an image of each of a Stack's servers, and a snapshot of each of its volumes."""
    await cluster.stack(name)
    snapshot = snapshot or f"{name[:200].rstrip('.-')}-{datetime.now(UTC):%Y%m%d-%H%M%S}"
    try:
        await cluster.kube.create(SNAPSHOTS.path(cluster.namespace), snapshot_manifest(snapshot, name))
    except KubeConflict:
        raise UserError(f"There is a StackSnapshot {snapshot} already.") from None
    if not wait:
        return say(f"StackSnapshot {snapshot} is being taken.")
    deadline, told = time.monotonic() + _TIME_TO_SEE, None
    while (found := await read_snapshot(cluster.kube, cluster.namespace, snapshot)) and not found.is_ready:
        ready = found.condition("Ready")
        if found.condition("Stalled") or (not ready and time.monotonic() > deadline):
            cause = ready.get("message", "No operator has taken it up.")
            raise UserError(one_line(f"StackSnapshot {snapshot} stays, and is not Ready. {cause}"))
        if ready.get("reason") == Reason.DEPENDENCY_NOT_READY and told != (told := ready["message"]):
            cluster.warn(f"It waits. {told}")
        await asyncio.sleep(_POLL)
    if found is None:
        raise UserError(f"StackSnapshot {snapshot} was deleted meanwhile.")
    if left_out := found.status.get("leftOut"):
        cluster.warn(one_line(f"It lacks the data of {', '.join(left_out)}."))
    return say(
        f"StackSnapshot {snapshot} is Ready. To go back to it: {cluster.hearth('restore', name, snapshot)}"
    )
