"""Resolves the names in properties to ids, and keeps them pinned until the template's value changes."""

from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from hearth.cloud.markers import marker_of
from hearth.cloud.wire import Json
from hearth.engine.model.record import Place, Record
from hearth.engine.runtime.login import Login
from hearth.resources.core.base import ResourceType
from hearth.resources.core.outcomes import Blocked, Reason
from hearth.resources.core.schema import Props
from hearth.resources.helpers.lookups import FINDERS, Finder, map_references, some_ids
from hearth.template.data.values import UNKNOWN

Name = tuple[str, str]
"""A kind of object, and the name or id that a template gives for one."""
_THE_STACKS_OWN = ""
"""The result of a look-up that has found nothing to prefer to the Stack's own namesake."""


@dataclass
class Resolved:
    """Each of the `missing` names is unknown in `props`."""

    props: Props
    pins: dict[str, str]
    missing: list[Name]
    names_own: bool = False
    """A name is pinned to one of the Stack's own objects, which may have been replaced since."""


@dataclass(frozen=True)
class Namesake:
    """The Stack's resource with a name, as all the resources that give that name see it."""

    path: str
    certain: bool = True
    """False while its name is not known."""
    usable: bool = False
    """Each of them can have it, since it exists or is made first."""
    awaited: bool = False
    """One of them comes after it by the template's own order."""
    may_be: Callable[[Json], bool] = lambda found: False
    """Whether an object that has no record yet may be its own."""


class Names:
    def __init__(self, login: Login, place: Place | None = None, promised: Set[Name] = frozenset()) -> None:
        self._promised, self._to_come = promised, set[Name]()
        self._logins, self._ledger, self._place = login, login.ledger, place
        self._login = partial(login, place)
        self._elsewhere: dict[Place, Names] = {}
        history = self._ledger.head.history
        earlier = history.find(history.rollback.to) if history.is_rolling_back and history.rollback else None
        self._found: dict[str, str] = dict(earlier.pins) if earlier and not place else {}
        self.adopting: set[str] = set()
        """Ids that are about to be the Stack's own."""

    def at(self, place: Place | None) -> "Names":
        """A name means another object in each region."""
        if place and place not in self._elsewhere:
            self._elsewhere[place] = Names(self._logins, place)
            self._elsewhere[place].adopting = self.adopting
        return self._elsewhere[place] if place else self

    def resolve(
        self,
        declared: ResourceType,
        props: Props,
        copies: Sequence[Record],
        own: Callable[[str, str], Any] = lambda kind, value: None,
    ) -> Resolved:
        """`own` gives the id of the Stack's own resource that a value of that kind can mean, if any."""
        ledger, resolved = self._ledger, Resolved({}, {}, [])
        copies = [copy for copy in copies if copy.place == self._place]

        def convert(kind: str, value: str) -> Any:
            value = FINDERS[kind].bare(value)
            if ledger.with_id_at(self._place, value) or value in self.adopting:
                return value
            key = f"{kind}:{value}"
            found: Any = next((copy.pins[key] for copy in copies if key in copy.pins), None)
            resolved.names_own |= bool(found and ledger.with_id(found))
            found = found or self._found.get(key)
            if found is None and own(kind, value) == value:
                found = value
            elif found == _THE_STACKS_OWN or (found and ledger.with_id(found)):
                found = own(kind, value) or found or None
            if found is None and (kind, value) in self._to_come:
                found = FINDERS[kind].foretell(value)
            if found is None:
                resolved.missing.append((kind, value))
            elif isinstance(found, str):
                resolved.pins[key] = found
            return found or UNKNOWN

        resolved.props = map_references(declared.properties, props, convert)
        return resolved

    def looked_up(self) -> list[str]:
        return [
            found for each in (self, *self._elsewhere.values()) for found in each._found.values() if found
        ]

    async def look_up(self, name: Name, namesake: Namesake | None = None) -> None:
        try:
            await self._look_up(name, namesake)
        except Blocked as blocked:
            if blocked.reason is not Reason.REFERENCE_NOT_FOUND or name not in self._promised:
                raise
            self._to_come.add(name)

    async def _look_up(self, name: Name, namesake: Namesake | None) -> None:
        kind, value = name
        key = f"{kind}:{value}"
        if self._found.get(key) or self._ledger.with_id_at(self._place, value):
            return
        if namesake is None or not namesake.certain:
            matches = await FINDERS[kind].matches(cloud := await self._login(), value)
            # An own object whose name the template no longer gives is about to be renamed, or to go.
            staying = [each for each in matches if namesake or not self._is_own(each)]
            self._found[key] = FINDERS[kind].only(cloud, value, staying or matches)
        elif namesake.usable and (FINDERS[kind].unique or key in self._found or key in self._pinned_to_own):
            self._found[key] = _THE_STACKS_OWN
        else:
            self._found[key] = await self._beside(namesake, FINDERS[kind], value)

    async def _beside(self, namesake: Namesake, finder: Finder, value: str) -> str:
        """What a name means that one of the Stack's resources has too."""
        cloud = await self._login()
        try:
            matches = await finder.matches(cloud, value)
        except Blocked as blocked:
            if namesake.usable:
                return _THE_STACKS_OWN
            why = "Several have it, or it is not made first" if namesake.awaited else "It is not made first"
            own = f"The Stack's own {namesake.path} is to have that name. {why}: use get_resource."
            raise Blocked(blocked.reason, f"{blocked} {own}") from None
        others = [each for each in matches if not (self._is_own(each) or namesake.may_be(each))]
        if namesake.usable:
            # Another Stack of the same template has the same names, and each means its own.
            others = [each for each in others if not marker_of(each) and finder.is_at_hand(cloud, each)]
            if not others:
                return _THE_STACKS_OWN
        if others and namesake.awaited:
            both = f"the Stack's own {namesake.path} has it, and so does {finder.noun} {some_ids(others)}"
            message = f"The name {value} is ambiguous: {both}. Give an id, or use get_resource."
            raise Blocked(Reason.REFERENCE_NOT_FOUND, message)
        return finder.only(cloud, value, others or matches)

    def _is_own(self, found: Json) -> bool:
        marker = marker_of(found)
        return bool(
            self._ledger.with_id_at(self._place, str(found["id"]))
            or (marker and marker.ledger == self._ledger.head.id)
        )

    @cached_property
    def _pinned_to_own(self) -> set[str]:
        """A name that means the Stack's own object to one resource means it to a new one too."""
        here = (record for record in self._ledger if record.place == self._place)
        return {key for record in here for key, pin in record.pins.items() if self._ledger.with_id(pin)}

    async def unpin_the_dead(self, record: Record) -> bool:
        """After a refused create: forget the pinned ids that no longer exist. True if there were any."""
        ledger, cloud = self._ledger, await self._logins(record.place)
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
