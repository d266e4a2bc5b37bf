"""What a ledger stores of `spec.moves`. A *key* is the digest of one entry, by which it acts once."""

from msgspec import Struct


class Arrival(Struct, frozen=True, omit_defaults=True):
    """How a record came to its path. It counts only once the head lists the round with this number."""

    round: int
    former_path: str = ""
    """Empty if it came from another Stack."""


class Round(Struct, frozen=True, omit_defaults=True):
    """Moves that were made together."""

    number: int
    ways_back: dict[str, str] = {}
    """The former path of each resource. One that only went along with its nested stack is left out."""
    keys: tuple[str, ...] = ()
    spent_before: tuple[str, ...] = ()
    revisions: tuple[str, str] = ("", "")
    """The applied one, and the one that the moves came with."""
    partner: str = ""
    """The Stack that objects went to or came from."""
    rewinds_to: int | None = None


class Offer(Struct, frozen=True, omit_defaults=True):
    """What a giver is ready to hand to one other Stack."""

    entries: tuple[tuple[str, str], ...]
    """The `from` and `to` of each entry, which the receiver's must match."""
    keys: tuple[str, ...]
    paths: dict[str, str]
    """By record id, the path that it is to have there."""
    sealed_for: str = ""
    """The receiver's request. From now on the records are frozen, and the receiver decides."""


class Request(Struct, frozen=True, omit_defaults=True):
    """A receiver's answer to an offer. It stays until the giver has seen the outcome."""

    id: str
    taken: bool = False


class MoveNotes(Struct, omit_defaults=True):
    spent: list[str] = []
    rounds: list[Round] = []
    """The latest ones."""
    offers: dict[str, Offer] = {}
    requests: dict[str, Request] = {}
    """Both are by the name of the other Stack."""
    givers: list[str] = []
    """The ledgers that its records have come through, whose markers their objects may still have."""
    signal_names: list[str] = []
    """The other Stacks whose names are in the signal URLs of this one's records."""

    @property
    def round(self) -> int:
        """The number of the latest round, or 0."""
        return self.rounds[-1].number if self.rounds else 0
