"""What resources would take of a cloud: exclusive values and quota. An unknown value counts for nothing."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress

from hearth.engine.plan.services import as_if_known, parts_of
from hearth.resources.catalog import find_type
from hearth.resources.core.base import ResourceType
from hearth.resources.core.schema import Props

SIZED_BY = ("flavor", "volume_type")
"""The properties that `ResourceType.demands` is given as the cloud shows them."""
LARGEST = "per_volume_gigabytes"
"""The one quota that limits each object, and not their sum."""


def with_parts(declared: ResourceType, props: Props) -> Iterator[tuple[ResourceType, Props]]:
    yield declared, props
    for part in parts_of(declared, props):
        if part_type := find_type(part.type):
            yield part_type, part.props


def exclusives_of(declared: ResourceType, props: Props) -> list[str]:
    """Those of its parts too."""
    values: list[str] = []
    for each, given in with_parts(declared, props):
        with suppress(LookupError, ValueError):  # a type may rely on a value that is not known yet
            values += each.exclusive(as_if_known(each.properties, given))
    return values


def demands(objects: Iterable[tuple[ResourceType, Props]]) -> Counter[str]:
    needed: Counter[str] = Counter()
    for declared, props in objects:
        for name, amount in declared.demands(props).items():
            needed[name] = max(needed[name], amount) if name == LARGEST else needed[name] + amount
    return needed
