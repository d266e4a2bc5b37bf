"""What the ledger's head knows of a Stack's revisions, and of going back to one. It is stored."""

from msgspec import Struct


class Revision(Struct, kw_only=True, omit_defaults=True):
    number: int
    digest: str
    """As status shows it."""
    key: str
    """Names its inputs in the archive."""
    started_at: float
    archived: bool = False
    completed_at: float = 0.0
    """When all its resources were first ready."""
    cause: str = ""
    """Why it was rolled back."""

    # What going back to it needs beside its inputs.
    pins: dict[str, str] = {}
    planned_at: float = 0.0
    moves: int = 0
    """The round of moves that it had reached."""


class Rollback(Struct, kw_only=True, omit_defaults=True):
    to: int
    """A revision's number. 0 stands for nothing, as before the first create."""
    since: float
    cause: str = ""
    """Empty if a person asked for it."""
    undoes: int = 0
    """The unfinished change. What that made is removed without approval."""
    withheld: list[str] = []
    """The requests to replace that belong to that change."""
    spent: int = 0
    """How many adoptions had been spent. Those that it lets go can be made again."""
    remarks: list[str] = []
    """What cannot be taken back."""
    done: bool = False


class History(Struct, kw_only=True, omit_defaults=True):
    revisions: list[Revision] = []
    """The oldest first. The last is what the spec asks for."""
    dropped: list[str] = []
    """The keys that the archive has yet to remove."""
    in_place: int = 0
    """The number of the revision that was last complete."""
    answered: list[str] = []
    """The requests to replace that stood then."""

    change: int = 0
    """Counts the times that the Stack was asked for something new, or to try again after a rollback."""
    changed_at: float = 0.0
    inputs: str = ""
    """A digest of what that change asks for, but for its requests to replace."""
    requests: list[str] = []
    delivered: bool = False
    """All its resources have been ready, so there is nothing to roll back."""
    cleared: list[str] = []
    """The ids of the hooks that it has gone on from."""

    heard: str = ""
    """The last request to roll back."""
    retried: str = ""
    """The last request to retry."""
    rollback: Rollback | None = None

    @property
    def is_rolling_back(self) -> bool:
        return self.rollback is not None and not self.rollback.done

    def find(self, number: int) -> Revision | None:
        return next((each for each in self.revisions if each.number == number), None)
