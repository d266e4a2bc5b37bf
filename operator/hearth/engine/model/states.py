"""The states that a record can be in, each with the values that mean something only there.

`lifecycle.py` has the transitions between them. The names are stored in ledgers.
"""

from enum import StrEnum
from typing import ClassVar

from msgspec import Struct

from hearth.resources.core.schema import Props


class Stage(StrEnum):
    """A group of states, as users see it."""

    CREATING = "creating"
    READY = "ready"
    UPDATING = "updating"
    DELETING = "deleting"
    SETTLING = "settling"


class _State(Struct, frozen=True, tag=True, tag_field="is", omit_defaults=True):
    stage: ClassVar[Stage] = Stage.CREATING


class Intended(_State, frozen=True):
    """It is to be made. It has no object, and no create call is on its way."""


class Posting(_State, frozen=True):
    """A create call may be on its way."""


class Building(_State, frozen=True):
    """Its object exists, and is not ready yet."""


class Broken(_State, frozen=True):
    """Its object fell into an error state before it was ready."""

    since: float


class Remaking(_State, frozen=True):
    """Its object never became ready, and is being deleted so that another can be made."""


class Ready(_State, frozen=True):
    """Its object is as the template wants it."""

    stage = Stage.READY


class Updating(_State, frozen=True):
    """Its object has been ready, and is being changed."""

    stage = Stage.UPDATING
    earlier: tuple[Props, ...] = ()
    """Each earlier set of values that may still be partly in place, the oldest first."""
    stale: tuple[str, ...] = ()
    """The properties that may not be in place."""


class Settling(_State, frozen=True):
    """Its object is gone, but an unanswered create call may yet make another."""

    stage = Stage.SETTLING


Live = Intended | Posting | Building | Broken | Remaking | Ready | Updating

# Each of the following interrupts another state, which it keeps as `was`. A delete must know, for instance,
# what an unfinished update has left in place.


class Vanished(_State, frozen=True):
    """Someone else has deleted its object."""

    was: Live


class Deleting(_State, frozen=True):
    """Its object is being deleted, or retained."""

    stage = Stage.DELETING
    was: Live | Vanished


class DeleteRefused(_State, frozen=True):
    """The last attempt to delete its object was refused, so a reverted spec can have that back."""

    stage = Stage.DELETING
    was: Live | Vanished


class Abandoning(_State, frozen=True):
    """It is being forgotten, and its object stays."""

    was: Live | Vanished | Deleting | DeleteRefused | Settling


_INTERRUPTIONS = Vanished, Deleting, DeleteRefused, Abandoning
Interruption = Vanished | Deleting | DeleteRefused | Abandoning
State = Live | Settling | Interruption


def beneath(state: State, *kinds: type[Interruption]) -> State:
    """The state that these interruptions interrupt. With none given, the one beneath them all."""
    while isinstance(state, kinds or _INTERRUPTIONS):
        state = state.was
    return state
