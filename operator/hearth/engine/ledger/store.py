"""Where a ledger's chunks are kept. Chunk 0 holds the head."""

from typing import Protocol

from hearth.resources.core.outcomes import Blocked, Reason

UNWRITABLE = "The ledger cannot be written: "


class Fenced(Exception):
    """Someone else writes this ledger now. Stop, and read it afresh before doing anything more."""


class StoreUnavailable(Exception):
    """The write may or may not have happened. It is tried again."""


class StoreRefused(StoreUnavailable):
    """The write did not happen, and will not until someone removes the cause."""

    def __init__(self, reason: Reason, cause: str, *, final: bool) -> None:
        super().__init__(cause)
        self.blocked = Blocked(reason, f"{UNWRITABLE}{cause}", final=final)


class LedgerUnreadable(Exception):
    """The ledger is damaged, incomplete or of a newer format. It is left untouched."""


class Store(Protocol):
    async def write(self, index: int, data: bytes) -> None:
        """Create the chunk, or replace the version that this store last read or wrote.

        Raises `Fenced` if the chunk is no longer that version. Different chunks are written concurrently.
        """
