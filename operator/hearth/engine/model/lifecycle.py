"""The one table of transitions, and the only code that changes a record's state.

Nested stacks and groups use the same table: they go from `Intended` straight to `Ready`. The functions change
the record in memory, and the caller puts it in the ledger.
"""

from collections.abc import Iterable
from typing import Any

from msgspec.structs import replace

from hearth.engine.model.record import Policy, Record, Tenure
from hearth.engine.model.states import (
    Abandoning,
    Broken,
    Building,
    DeleteRefused,
    Deleting,
    Intended,
    Interruption,
    Posting,
    Ready,
    Remaking,
    Settling,
    State,
    Updating,
    Vanished,
    beneath,
)
from hearth.resources.core.schema import Props

_WITH_OBJECT = (Building, Broken, Remaking, Ready, Updating)
_REMOVABLE = (Intended, *_WITH_OBJECT, Vanished)

TRANSITIONS: tuple[tuple[str, tuple[type[State], ...], tuple[type[State], ...]], ...] = (
    # The event, the states that it can happen in, and those that it can lead to.
    ("post", (Intended,), (Posting,)),
    ("no answer", (Posting,), (Intended,)),
    ("made", (Intended, Posting), (Building,)),
    ("fail", (Building,), (Broken,)),
    ("recover", (Broken,), (Building,)),
    ("remake", (Building, Broken), (Remaking,)),
    ("cleared", (Remaking,), (Intended,)),
    ("finish", (Intended, Building, Ready, Updating), (Ready,)),
    ("update", (Ready, Updating), (Updating,)),
    ("vanish", _WITH_OBJECT, (Vanished,)),
    ("reappear", (Vanished,), _WITH_OBJECT),
    ("delete", (*_REMOVABLE, Deleting, DeleteRefused), (Deleting,)),
    ("refuse", (Deleting,), (DeleteRefused,)),
    ("unmake", (Deleting,), (Intended,)),
    ("revive", (Deleting, DeleteRefused), (Updating,)),
    ("give up", (*_WITH_OBJECT, Vanished, Deleting, DeleteRefused), (Ready,)),
    ("abandon", (*_REMOVABLE, Posting, Deleting, DeleteRefused, Settling), (Abandoning,)),
    ("settle", (*_REMOVABLE, Deleting, DeleteRefused, Abandoning, Settling), (Settling,)),
)
_ALLOWED = {(event, old, new) for event, olds, news in TRANSITIONS for old in olds for new in news}
_ALL = (Abandoning, Deleting, DeleteRefused, Vanished)


class IllegalTransition(RuntimeError):
    pass


def _moved(old: State, event: str, new: State, under: tuple[type[Interruption], ...]) -> Any:
    if isinstance(old, under):
        return replace(old, was=_moved(old.was, event, new, under))
    if (event, type(old), type(new)) not in _ALLOWED:
        raise IllegalTransition(f"{event} cannot take a record from {old.__class__.__name__}")
    return new


def _move(record: Record, event: str, new: State, *under: type[Interruption], now: float = 0) -> None:
    """Changes the state beneath the interruptions `under`. With `now`, a new stage is dated."""
    before, record.state = record.stage, _moved(record.state, event, new, under)
    if now and record.stage is not before:
        record.changed_at = now


# Create. A record may be abandoned or given up while one of these is under way.


def post(record: Record) -> None:
    _move(record, "post", Posting(), Abandoning)


def unpost(record: Record) -> None:
    _move(record, "no answer", Intended(), Abandoning)


def made(record: Record, object_id: str) -> None:
    _move(record, "made", Building(), *_ALL)
    record.physical_id = object_id


def fail(record: Record, now: float) -> float:
    """Returns since when the object has been in its error state."""
    if not isinstance(state := beneath(record.state), Broken):
        _move(record, "fail", state := Broken(now), *_ALL)
    return state.since


def recover(record: Record) -> None:
    if isinstance(beneath(record.state), Broken):
        _move(record, "recover", Building(), *_ALL)


def remake(record: Record) -> None:
    _move(record, "remake", Remaking(), Abandoning)


def cleared(record: Record) -> None:
    _move(record, "cleared", Intended(), Abandoning)
    record.physical_id = ""


def finish(record: Record, now: float) -> None:
    _move(record, "finish", Ready(), Vanished, now=now)


# Update.


def update(record: Record, now: float, stale: Iterable[str], former: Props | None = None) -> None:
    """Adds to what an unfinished update has yet to bring into place."""
    earlier = record.earlier if former is None or former in record.earlier else (*record.earlier, former)
    state = Updating(earlier, tuple(dict.fromkeys([*record.stale, *stale])))
    _move(record, "update", state, Abandoning, Vanished, now=now)


def accept(record: Record, now: float, values: Props) -> None:
    """An unfinished update gives up changing these properties, and takes the values that they have."""
    record.props = record.props | values
    state = Updating(record.earlier, tuple(name for name in record.stale if name not in values))
    _move(record, "update", state, Abandoning, Vanished, now=now)


def vanish(record: Record) -> None:
    if record.physical_id and not record.vanished:
        was: Any = beneath(record.state)
        _move(record, "vanish", Vanished(was), Abandoning, Deleting, DeleteRefused)


def reappear(record: Record) -> None:
    if record.vanished:
        _move(record, "reappear", beneath(record.state), Abandoning, Deleting, DeleteRefused)


# Remove.


def delete(record: Record, now: float) -> None:
    was: Any = beneath(record.state, Abandoning, Deleting, DeleteRefused)
    _move(record, "delete", Deleting(was), Abandoning, now=now)


def refuse(record: Record) -> None:
    """For a record that is being deleted. Any other stays as it is."""
    if isinstance(record.state, Deleting):
        _move(record, "refuse", DeleteRefused(record.state.was))


def unmake(record: Record, now: float) -> None:
    """Its object was deleted to let go, and another is to be made."""
    _move(record, "unmake", Intended(), now=now)
    record.former_id, record.physical_id = record.former_id or record.physical_id, ""
    record.exclusives, record.attributes, record.adopted, record.recheck = [], {}, "", False


def revive(record: Record, now: float) -> None:
    _move(record, "revive", Updating(record.earlier, record.stale), now=now)


def abandon(record: Record) -> None:
    if not isinstance(record.state, Abandoning):
        _move(record, "abandon", Abandoning(record.state))


def settle(record: Record, now: float) -> None:
    _move(record, "settle", Settling(), now=now)
    record.physical_id, record.needs, record.exclusives = "", [], []


def give_up(record: Record, tenure: Tenure) -> None:
    """From now on the Stack only reads this object. One that is left before it was ready is only removed."""
    if record.was_ready or tenure is Tenure.UNMARKED:
        _move(record, "give up", Ready(), Abandoning)
    record.policy, record.tenure, record.parts, record.exclusives = Policy.EXTERNAL, tenure, {}, []
