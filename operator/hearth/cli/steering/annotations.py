"""Waits for the operator to act on a request to abandon, so that the command reports what has happened."""

import asyncio
import time
from collections.abc import Sequence

from hearth.engine.model.record import Record
from hearth.kube.objects.stack import read_stack
from hearth.query.cluster import ClusterAccess
from hearth.query.errors import UserError
from hearth.query.view import View, view_of

PATIENCE = 20.0
_POLL = 0.2


async def until_forgotten(
    cluster: ClusterAccess, view: View, records: Sequence[Record], *, whole: bool
) -> None:
    """`whole` is for the ledger itself. Raises `UserError` if the time is up first."""
    ids = {record.id for record in records}
    deadline = time.monotonic() + PATIENCE
    while not await _is_done(cluster, view, ids, whole):
        if time.monotonic() > deadline:
            raise UserError(
                f"The request is on Stack {view.name}, but the operator has not carried it out yet. "
                f"It stands until then. See: {cluster.hearth('why', view.name)}"
            )
        await asyncio.sleep(_POLL)


async def _is_done(cluster: ClusterAccess, before: View, ids: set[str], whole: bool) -> bool:
    now = await view_of(cluster, before.name, await read_stack(cluster.kube, cluster.namespace, before.name))
    if now is None or now.ledger_id != before.ledger_id:
        return True
    left = [record for record in now.records if record.id in ids and not record.container]
    # Taking the markers off can take long, and what the ledger has noted as abandoned stays so.
    return now.owned and all(record.abandoned for record in left) and bool(left or not whole)
