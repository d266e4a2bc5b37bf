"""Resolves the names in properties to ids, and keeps them pinned until the template's value changes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from hearth.engine.model.record import Record
from hearth.engine.runtime.login import Login
from hearth.resources.core.base import ResourceType
from hearth.resources.core.outcomes import Blocked
from hearth.resources.core.schema import Props
from hearth.resources.helpers.lookups import FINDERS, map_references
from hearth.template.data.values import UNKNOWN

Name = tuple[str, str]
"""A kind of object, and the name or id that a template gives for one."""


@dataclass
class Resolved:
    """Each of the `missing` names is unknown in `props`."""

    props: Props
    pins: dict[str, str]
    missing: list[Name]
    names_own: bool = False
    """A name is pinned to one of the Stack's own objects, which may have been replaced since."""


class Names:
    def __init__(self, login: Login) -> None:
        self._login, self._ledger = login, login.ledger
        self._found: dict[str, str] = {}
        self.adopting: set[str] = set()
        """Ids that are about to be the Stack's own."""

    def resolve(
        self,
        declared: ResourceType,
        props: Props,
        copies: Sequence[Record],
        own: Callable[[str, str], Any] = lambda kind, value: None,
    ) -> Resolved:
        """`own` gives the id of the Stack's own resource of that kind and name, if it has one."""
        ledger, resolved = self._ledger, Resolved({}, {}, [])

        def convert(kind: str, value: str) -> Any:
            if ledger.with_id(value) or value in self.adopting:
                return value
            key = f"{kind}:{value}"
            found: Any = next((copy.pins[key] for copy in copies if key in copy.pins), None)
            if found is None or ledger.with_id(found):
                resolved.names_own |= found is not None
                found = own(kind, value) or found
            found = found or self._found.get(key)
            if found is None:
                resolved.missing.append((kind, value))
            elif isinstance(found, str):
                resolved.pins[key] = found
            return found or UNKNOWN

        resolved.props = map_references(declared.properties, props, convert)
        return resolved

    def looked_up(self) -> list[str]:
        return list(self._found.values())

    async def look_up(self, name: Name) -> None:
        kind, value = name
        if (key := f"{kind}:{value}") not in self._found and not self._ledger.with_id(value):
            self._found[key] = await FINDERS[kind](await self._login(), value)

    async def unpin_the_dead(self, record: Record) -> bool:
        """After a refused create: forget the pinned ids that no longer exist. True if there were any."""
        ledger, cloud = self._ledger, await self._login()
        dead = []
        for key, pinned in record.pins.items():
            try:
                await FINDERS[key.partition(":")[0]](cloud, pinned)
            except Blocked:
                dead.append(key)
        for copy in ledger.at(record.path) if dead else ():
            copy.pins = {key: pinned for key, pinned in copy.pins.items() if key not in dead}
            ledger.put(copy)
        return bool(dead)
