"""How a type takes part when one of a Stack's objects stands in the way of another's change.

A hold is what the one has and the other needs it to let go of, spelt `KIND:DETAIL`. It is an `exclusive`
value, or what `hold_of` makes of a holder, such as `subnet:ID`.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from hearth.resources.core.outcomes import Holder


@dataclass(frozen=True, slots=True)
class LetGo:
    """That an object can let go of one kind of hold. `what` tells of it in a plan: `loses its address`.

    An update of `property` takes it back. With `optional`, the object can also do without it for good.
    With `if_retained`, an old copy lets go though it is to be retained, because it loses nothing of its own.
    """

    what: str
    property: str = ""
    optional: bool = False
    if_retained: bool = False


@dataclass(frozen=True, slots=True)
class Hold:
    """What a holder is asked to let go of.

    With `for_good` it cannot have it back, so it is asked only if the plan changes it anyway. None stands
    for True while an old object is being removed that nothing waits for, and otherwise for False.
    """

    name: str
    for_good: bool | None = None


@dataclass(frozen=True, slots=True)
class Upheaval:
    """What a change disturbs. `what` tells of the object itself, as in `stops while it is resized`.

    `held_by` must let go meanwhile. `takes_along` has the ids of the objects that must be made anew for it.
    """

    what: str = ""
    held_by: Sequence[Holder] = ()
    takes_along: Sequence[str] = ()


def kind_of(hold: str) -> str:
    return hold.partition(":")[0]


def details(holds: Sequence[str], kind: str) -> list[str]:
    return [hold.partition(":")[2] for hold in holds if kind_of(hold) == kind]
