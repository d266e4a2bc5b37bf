"""A type that is another type under other property names, such as CloudFormation's.

Only a template's values are translated. The record and every step have the native type's properties.
"""

from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

from hearth.cloud.wire import Json
from hearth.resources.core.base import Listing, ResourceType
from hearth.resources.core.coercion import Fault, coerce
from hearth.resources.core.schema import Effect, Props, Schema


class Adapter(ResourceType):
    """It goes before the native type among a class's bases."""

    written: ClassVar[Schema]
    """What a template may set. Whether a change updates or replaces is said here too."""
    becomes: ClassVar[Mapping[str, str]]
    """The native property that each written one goes into."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        natives = (base for base in cls.__mro__ if not issubclass(base, Adapter))
        cls.counts_as = next((vars(base)["name"] for base in natives if "name" in vars(base)), "")

    def check_written(self, given: Props) -> Iterable[Fault]:
        """Like `check`, before the translation."""
        return ()

    def translate(self, given: Props) -> Props:
        """The native values, where None is unset. Any value may be unknown, as a wrong one is."""
        return {self.becomes[name]: value for name, value in given.items() if name in self.becomes}

    def written_for(self, native: str) -> list[str]:
        return [name for name, target in self.becomes.items() if target == native]

    def effect(self, name: str, old: Props, new: Props) -> Effect:
        sources = [self.written[each] for each in self.written_for(name)]
        if all(each.update for each in sources):
            return super().effect(name, old, new)
        return Effect.REFUSE if any(each.immutable for each in sources) else Effect.REPLACE

    async def traces(self, listing: Listing) -> Iterable[tuple[Json, Props]]:
        """Nothing tells its objects from the native type's, under whose name they are found."""
        return ()


def written_properties(declared: ResourceType) -> Schema:
    """What a template may set."""
    return declared.written if isinstance(declared, Adapter) else declared.properties


def take(
    declared: ResourceType, given: Mapping[str, Any], secret: frozenset[str] = frozenset()
) -> tuple[Props, frozenset[str], list[Fault]]:
    """From a template's values: the type's properties, the names of the secret ones, and every mistake."""
    values, faults = coerce(written_properties(declared), given, secret)
    if not isinstance(declared, Adapter):
        return values, secret, faults
    faults = faults or list(declared.check_written(values))
    secret = frozenset(declared.becomes[name] for name in secret if name in declared.becomes)
    native = {name: value for name, value in declared.translate(values).items() if value is not None}
    props, more = coerce(declared.properties, native, secret)
    faults = faults or [_as_written(declared, values, fault) for fault in more or declared.check(props)]
    return props, secret, faults


def _as_written(declared: Adapter, given: Props, fault: Fault) -> Fault:
    sources = [name for key in fault.keys[:1] for name in declared.written_for(str(key)) if name in given]
    return Fault(f"In {' or '.join(sources)}: {fault.message}", (sources[0],)) if sources else fault
