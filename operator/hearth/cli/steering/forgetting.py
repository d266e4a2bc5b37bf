"""Waits until a request to abandon is carried out."""

import asyncio
import time
from collections.abc import Sequence

from hearth.engine.model.record import Record
from hearth.query.errors import UserError
from hearth.query.view import View, find_view

PATIENCE = 20.0
_POLL = 0.2


async def until_forgotten(view: View, records: Sequence[Record], *, whole: bool) -> None:
    """`whole` is for the ledger itself. Raises `UserError` if the time is up first."""
    ids = {record.id for record in records}
    deadline = time.monotonic() + PATIENCE
    while (now := await find_view(view.cluster, view.name)) and now.ledger_id == view.ledger_id:
        left = [record for record in now.records if record.id in ids and not record.container]
        # Taking the markers off can take long, and what the ledger has noted as abandoned stays so.
        if now.owned and all(record.abandoned for record in left) and (left or not whole):
            return
        if time.monotonic() > deadline:
            raise UserError(
                f"The request is on Stack {view.name}, but the operator has not carried it out yet. "
                f"It stands until then. See: {view.hearth('why')}"
            )
        await asyncio.sleep(_POLL)
