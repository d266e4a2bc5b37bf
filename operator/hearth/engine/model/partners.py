"""How an engine sees the other Stacks of its namespace. It only ever reads their ledgers."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from hearth.engine.model.record import Head, Record


@dataclass(frozen=True)
class Partner:
    """Another Stack's ledger, as it is stored. `records` has the junctions too."""

    head: Head
    records: Sequence[Record]
    attended: bool = True
    """False for a ledger that has lost its Stack or awaits a claim. No engine answers for it."""


class Partners:
    """This one knows of no other Stack."""

    namespace = ""
    own_name = ""
    """What the others call this Stack."""

    async def read(self, name: str) -> Partner | None:
        """None if there is no such ledger. Raises `Blocked` for one that is lost or cannot be read."""
        return None

    async def names(self) -> Sequence[str]:
        return ()

    async def changed(self) -> None:
        """Returns once a ledger that was read may have changed."""
        await asyncio.Event().wait()

    def forget(self) -> None:
        """What was read no longer matters."""
