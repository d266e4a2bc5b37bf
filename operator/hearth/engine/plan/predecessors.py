"""Before a Stack's first object is made, looks for those that an earlier Stack of its name has left.

Each kind of object that the template has is listed once for all the project's Stacks, and indexed, so a
Stack's own work grows only with its template.
"""

import asyncio
import re
from collections import defaultdict
from collections.abc import Collection as Many
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from hearth.cloud.client import Cloud
from hearth.cloud.collections import Collection, project_of
from hearth.cloud.errors import NoSuchService, Refused
from hearth.cloud.markers import PATH_DIGITS, STACK_DIGITS, Marker, marker_of, path_digest
from hearth.cloud.profile import profile_of
from hearth.cloud.wire import Json
from hearth.engine.graph.nodes import Node
from hearth.engine.model.goals import Apply, Home
from hearth.engine.model.record import Place
from hearth.engine.plan.wants import generated_name
from hearth.engine.runtime.context import Contexts
from hearth.engine.runtime.control import together
from hearth.engine.runtime.waits import Question, Subject
from hearth.resources.catalog import find_type
from hearth.resources.core.base import ResourceType
from hearth.resources.core.outcomes import Blocked, Holder, Reason

HOLDER_TYPE = "ledger"
DRAWN = re.compile(r"-[a-z0-9]{12}(?=-|\Z)")
"""What chance, or a ledger's id, has put into a generated name."""
# A listing serves for longer the larger it is, which bounds the work of listing however many Stacks come.
_LIFETIME, _LIFETIME_PER_OBJECT, _LONGEST_LIFETIME = 10.0, 0.05, 120.0
_GONE_OR_FROZEN = re.compile("error|delet", re.IGNORECASE)


class Preceded(Blocked):
    def __init__(self, ledgers: list[str]) -> None:
        super().__init__(
            Reason.OWNERSHIP_UNCONFIRMED,
            "The cloud has objects that an earlier Stack of this name made, so nothing is created. Their "
            f"ledger ({', '.join(ledgers)}) is not in this cluster. Take them over with "
            "`hearth recover`, or leave them and start anew with `hearth recover --fresh`.",
            held_by=[Holder(HOLDER_TYPE, ledger) for ledger in ledgers],
        )


class _Sign(NamedTuple):
    marker: Marker
    id: str
    name: str


def is_generated(name: str) -> bool:
    return bool(DRAWN.fullmatch(name[-13:]))


def _shape(name: str, limit: int) -> str:
    """What the generated names of one resource have in common under any ledger."""
    if len(name) >= limit:  # it was cut short, perhaps in the middle of something drawn
        name = f"{name[:3]}{name[3:].partition('-')[2]}"
    return DRAWN.sub("-*", name)


class _Listing:
    """The marked objects of one kind."""

    def __init__(self, began: float, objects: Many[Json], limit: int) -> None:
        self.began, self.limit = began, limit
        self.expires = began + min(_LIFETIME + _LIFETIME_PER_OBJECT * len(objects), _LONGEST_LIFETIME)
        self.by_ledger: defaultdict[str, list[_Sign]] = defaultdict(list)
        self.by_key: defaultdict[tuple[str, str], dict[str, _Sign]] = defaultdict(dict)
        """One object of each ledger, by a digest in its marker or by its name."""
        for found in objects:
            status = str(found.get("provisioning_status") or found.get("status"))
            # One in an error state may have been retained, and have refused to give up its marker.
            if (marker := marker_of(found)) and not _GONE_OR_FROZEN.search(status):
                sign = _Sign(marker, str(found["id"]), name := str(found.get("name") or ""))
                self.by_ledger[marker.ledger].append(sign)
                keys = [("stack", marker.ledger[:STACK_DIGITS]), ("path", marker.record[:PATH_DIGITS])]
                keys += [("name", name), ("shape", _shape(name, limit))]
                for key in keys:
                    self.by_key[key][marker.ledger] = sign

    def signs(self, index: str, value: str) -> dict[str, _Sign]:
        return self.by_key.get((index, value), {})


@dataclass
class _Project:
    listings: dict[Collection, _Listing] = field(default_factory=dict)
    turns: defaultdict[Collection, asyncio.Lock] = field(default_factory=lambda: defaultdict(asyncio.Lock))
    made_at: dict[str, float] = field(default_factory=dict)
    """When each Stack last made an object, by its digest. An older listing cannot tell of its past."""

    async def listing(self, cloud: Cloud, kind: ResourceType, since: float) -> _Listing:
        collection = kind.collection
        assert collection
        turn = self.turns[collection]
        with cloud.gate.awaiting(collection.api):
            async with cloud.gate.interruptible():
                await turn.acquire()
        try:
            known = self.listings.get(collection)
            if known and known.began >= since and _now() < known.expires:
                return known
            began, project = _now(), cloud.identity.project_id
            try:
                listed = await collection.list(cloud, profile_of(collection.api).outline_of(project))
            except (NoSuchService, Refused):  # these credentials have made none, and a create will say why
                return _Listing(began, (), kind.name_limit)
            own = [found for found in listed if project_of(found) in ("", project)]
            self.listings[collection] = fresh = _Listing(began, own, kind.name_limit)
            self.made_at = {key: at for key, at in self.made_at.items() if at > began - _LONGEST_LIFETIME}
            return fresh
        finally:
            turn.release()


def _project(cloud: Cloud) -> _Project:
    project: _Project = cloud.link.traffic.shared.setdefault(_Project, _Project())
    return project


def note_made(cloud: Cloud, home: Home | None) -> None:
    if home and (project := _project(cloud)).listings:
        project.made_at[home.digest] = _now()


async def marked_for(cloud: Cloud, stack: str, path: str, node: Node) -> list[str]:
    """The ids of the objects like the node's whose markers tell this path. `stack` is a `stack_digest`."""
    listed = await together(_project(cloud).listing(cloud, kind, 0) for kind in _marked_kinds(node))
    return [sign.id for each in listed for sign in each.signs("path", path_digest(stack, path)).values()]


class Lookout:
    """Serves one plan."""

    def __init__(self, contexts: Contexts, goal: Apply) -> None:
        self._contexts, self._goal = contexts, goal
        self._began, self._seen = _now(), set[tuple[Place | None, ResourceType]]()

    def questions(self, nodes: Iterable[Node]) -> Iterator[Question]:
        """They raise `Preceded`. Only a Stack that has recorded nothing has any."""
        if self._contexts.host.home and self._contexts.ledger.is_empty():
            for place, here in _by_place(nodes).items():
                if kinds := {(place, kind) for node in here for kind in _marked_kinds(node)} - self._seen:
                    self._seen |= kinds
                    topic = f"predecessor {len(self._seen)}" if place else "predecessor"
                    yield Subject(topic=topic, place=place), partial(self._refuse, here)

    async def predecessors(self, nodes: Many[Node]) -> list[str]:
        """Their ledgers' ids."""
        found = [await self._in(place, here) for place, here in _by_place(nodes).items()]
        return sorted({ledger for each in found for ledger in each})

    async def _in(self, place: Place | None, nodes: Many[Node]) -> list[str]:
        home, cloud = self._contexts.host.home, await self._contexts.login(place)
        assert home
        kinds = {kind.collection: kind for node in nodes for kind in _marked_kinds(node)}
        project, found = _project(cloud), list[str]()
        # What an earlier listing shows may have been deleted since.
        for since in (project.made_at.get(home.digest, 0), self._began):
            listed = await together(project.listing(cloud, kind, since) for kind in kinds.values())
            if not (found := await self._weigh(home, nodes, dict(zip(kinds, listed, strict=True)))):
                break
        return found

    async def _refuse(self, nodes: list[Node]) -> None:
        if found := await self.predecessors(nodes):
            raise Preceded(found)

    async def _weigh(
        self, home: Home, nodes: Many[Node], listings: dict[Collection | None, _Listing]
    ) -> list[str]:
        sure = {ledger for each in listings.values() for ledger in each.signs("stack", home.digest)}
        likely: defaultdict[str, list[dict[str, _Sign]]] = defaultdict(list)
        for node in nodes:
            if (listing := listings.get(node.type.collection)) and node.definition.external_id is None:
                sure.update(listing.signs("path", path_digest(home.digest, node.path)))
                for ledger, signs in self._namesakes(node, listing):
                    likely[ledger].append(signs)
                    if not node.props.get("name") and signs[ledger].name.startswith(
                        f"{self._goal.stack_name}-"
                    ):
                        sure.add(ledger)
        found = []
        given = {name for node in nodes if isinstance(name := node.props.get("name"), str)}
        for ledger in sorted((sure | likely.keys()) - self._goal.abandon):
            if ledger not in sure and self._is_anothers(ledger, listings.values(), given):
                continue
            if not await home.user_of(ledger):
                found.append(ledger)
                continue
            for each in likely[ledger]:  # so that the next Stack with such names need not ask
                each.pop(ledger, None)
        return found

    def _namesakes(self, node: Node, listing: _Listing) -> Iterator[tuple[str, dict[str, _Sign]]]:
        """The markers of release 0.1.0 tell no Stack, so names have to."""
        name, limit = node.props.get("name"), node.type.name_limit
        if isinstance(name, str) and name:
            signs = listing.signs("name", name)
        else:
            signs = listing.signs("shape", _shape(generated_name(stem_of(node), "0" * 12, limit), limit))
        for ledger, sign in list(signs.items()):
            if sign.marker.record.startswith(path_digest(ledger[:STACK_DIGITS], node.path)):
                del signs[ledger]  # its marker does tell its Stack
            else:
                yield ledger, signs

    def _is_anothers(self, ledger: str, listings: Iterable[_Listing], given: Many[str]) -> bool:
        """For a ledger that only shares a name with the template, as unrelated Stacks often do."""
        adopting, votes = self._contexts.prospects.adopting, 0
        for listing in listings:
            for sign in listing.by_ledger.get(ledger, ()):
                if sign.name in given or sign.id in adopting:
                    votes += 1
                elif not is_generated(sign.name):
                    votes -= bool(sign.name)
                elif len(sign.name) < listing.limit:  # one that was generated for this Stack would be sure
                    return True
        return votes < 0


def _by_place(nodes: Iterable[Node]) -> dict[Place | None, list[Node]]:
    found = defaultdict(list)
    for node in nodes:
        if node.is_placed:
            found[node.place].append(node)
    return found


def stem_of(node: Node) -> str:
    return f"{node.frame.scope.identity.name}-{node.name}"


def _marked_kinds(node: Node) -> Iterator[ResourceType]:
    """Of the objects that it would make. A fixed marker shows nothing, since a retained object keeps it."""
    if node.broken or node.inner or node.definition.external_id is not None:
        return
    parts = node.type.parts(node.props).values() if node.exact else ()
    for kind in (node.type, *(find_type(part.type) for part in parts if not part.optional)):
        if kind and kind.collection and kind.carries_marker and not kind.fixed_marker:
            yield kind


def _now() -> float:
    return asyncio.get_running_loop().time()
