"""Tells the differences that someone has made from those that the cloud made of the Stack's own writes.

A record keeps a digest of each difference that is the cloud's doing, and of each that a repair has
been tried on. Most records have neither.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

from hearth.engine.model.goals import digest
from hearth.engine.model.record import Record
from hearth.engine.model.states import Stage
from hearth.engine.runtime.context import Contexts, RecordContext
from hearth.engine.runtime.events import Events
from hearth.resources.core.fields import canonical, satisfies
from hearth.resources.core.schema import Difference, Property
from hearth.resources.core.spelling import same
from hearth.template.data.values import UNKNOWN

NEVER_SEEN = ""
"""In `Record.baseline`: the property differed when it was first compared, for an unknown cause."""


def meaningful(ctx: RecordContext, differences: Iterable[Difference]) -> list[Difference]:
    """Without those that are only another spelling."""

    def is_respelt(each: Difference) -> bool:
        declared = ctx.type.properties.get(each.property)
        return bool(declared and same(declared, each.expected, each.actual))

    return [each for each in differences if not is_respelt(each)]


def digests(record: Record, differences: Iterable[Difference]) -> dict[str, str]:
    """By property."""
    values = defaultdict(list)
    for each in differences:
        values[each.property].append({"expected": each.expected, "actual": each.actual})
    return {name: digest([record.id, _sorted(pairs)])[:12] for name, pairs in values.items()}


def has_become(record: Record, name: str, value: Any) -> bool:
    """Whether this text is what the cloud made of the property's present value."""
    # A secret is not kept on as the spelling of something that is none.
    if not isinstance(value, str) or name not in record.baseline or name in record.secret:
        return False
    return digests(record, [Difference(name, record.props.get(name), value)])[name] == record.baseline[name]


def untried(record: Record, drift: Sequence[Difference]) -> list[Difference]:
    """Without what a finished repair has left as it was."""
    now, tried = digests(record, drift), record.repairs if record.stage is Stage.READY else {}
    return [each for each in drift if tried.get(each.property) != now[each.property]]


def is_alike(difference: Difference) -> bool:
    """Whether the values differ only as services are apt to respell them, though no type declares it."""
    return bool(_loose(difference.expected) == _loose(difference.actual))


def accept(ctx: RecordContext, events: Events, differences: Sequence[Difference]) -> None:
    """From now on these are no drift. The event leaves the values out, since they may be secret."""
    record = ctx.record
    record.baseline = record.baseline | digests(record, differences)
    if unlike := [each for each in differences if not is_alike(each)]:
        names = ", ".join(dict.fromkeys(each.property for each in unlike))
        dropped = any(each.expected and not each.actual for each in unlike)
        events.tell("Adjusted", record, f"The cloud has chosen its own {names} for", warning=dropped)


class Sieve:
    """Picks the drift out of objects' differences. It is good for one look at the Stack."""

    def __init__(self, contexts: Contexts, events: Events) -> None:
        self._contexts, self._events = contexts, events

    def drift(self, ctx: RecordContext, differences: Iterable[Difference]) -> list[Difference]:
        """It also brings the record's baseline up to date. The caller puts the record."""
        record = ctx.record
        found = [each for each in meaningful(ctx, differences) if not self._is_own_doing(record, each)]
        now = digests(record, found)
        # What was read back may have been on its way to the wanted value, and must not excuse a return.
        record.baseline = {name: kept for name, kept in record.baseline.items() if name in now}
        if record.lacks_baseline:
            record.baseline = dict.fromkeys(now, NEVER_SEEN) | record.baseline
            unseen = [each for each in found if record.baseline[each.property] == NEVER_SEEN]
            accept(ctx, self._events, [d for d in unseen if is_fixed(ctx, d.property) or is_alike(d)])
            record.lacks_baseline = False
        return [each for each in found if record.baseline.get(each.property) != now[each.property]]

    def _is_own_doing(self, record: Record, difference: Difference) -> bool:
        given = self._given.get((record.physical_id, difference.property), ())
        return any(value is UNKNOWN or satisfies(difference.actual, value) for value in given)

    @cached_property
    def _given(self) -> dict[tuple[str, str], list[Any]]:
        """What the Stack's resources give to other objects, by id and property."""
        given = defaultdict(list)
        for record in self._contexts.ledger:
            if record.physical_id and record.in_cloud and not record.external:
                for object_id, values in record.traits.sets(self._contexts.of(record)).items():
                    for name, value in values.items():
                        given[object_id, name].append(value)
        return given


def is_fixed(ctx: RecordContext, name: str) -> bool:
    """Whether a property is a plain value that no update changes, so that a person hardly could either."""
    declared = ctx.type.properties.get(name)
    return bool(declared and not (declared.update or _names_objects(declared)))


def _names_objects(declared: Property) -> bool:
    inner = [declared.items] if declared.items else (declared.fields or {}).values()
    return bool(declared.refers) or any(map(_names_objects, inner))


def _sorted(value: Any) -> Any:
    """A service may list the same things in another order each time."""
    if isinstance(value, dict):
        return {str(key): _sorted(item) for key, item in value.items()}
    return sorted(map(_sorted, value), key=digest) if isinstance(value, list | tuple | set) else value


def _loose(value: Any) -> Any:
    if isinstance(value, dict):
        return {_loose(key): _loose(item) for key, item in value.items()}
    if isinstance(value, list):
        return [*map(_loose, value)]
    return canonical(" ".join(canonical(value).lower().split()))
