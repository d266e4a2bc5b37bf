"""All that one project has, in one region, with one ledger's marker."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import AsyncExitStack, aclosing
from dataclasses import dataclass
from itertools import pairwise

from hearth.cloud.client import Cloud, segment
from hearth.cloud.collections import Collection
from hearth.cloud.errors import CloudError, NotFound
from hearth.cloud.markers import PATH_DIGITS, STACK_DIGITS, Marker, marker_of, path_digest
from hearth.cloud.wire import Api, Json
from hearth.engine.model.record import Place
from hearth.engine.plan.predecessors import is_generated
from hearth.engine.recovery.listings import Listed, Listings, family
from hearth.engine.runtime.context import Contexts
from hearth.engine.runtime.waits import Subject, explain
from hearth.resources.catalog import all_types
from hearth.resources.core.base import ResourceType
from hearth.resources.core.context import Context
from hearth.resources.core.outcomes import Blocked
from hearth.resources.core.rest import RestType
from hearth.resources.core.schema import Props

_UNFINISHED = re.compile("build|creating|downloading|pending_create|queued|importing|saving")


def place_of(kind: ResourceType, ctx: Context) -> Collection | None:
    """Where a resource's object would be, unless its type lists them in a way of its own."""
    if type(kind).traces is not ResourceType.traces:
        return None
    return kind.objects(ctx) if isinstance(kind, RestType) else kind.collection


@dataclass(frozen=True, eq=False)
class Trace:
    """An object as a listing shows it. `props` are those by which its type reads it."""

    type: ResourceType
    found: Json
    props: Props

    @property
    def id(self) -> str:
        return str(self.found["id"])

    @property
    def name(self) -> str:
        return str(self.found.get("name") or "")

    @property
    def marker(self) -> Marker | None:
        return marker_of(self.found)

    @property
    def mark(self) -> str:
        return marker.record if (marker := self.marker) else ""

    @property
    def created(self) -> str:
        return str(self.found.get("created_at") or self.found.get("created") or "")

    @property
    def status(self) -> str:
        return str(self.found.get("provisioning_status") or self.found.get("status")).lower()

    @property
    def is_going(self) -> bool:
        return "delet" in f"{self.status} {self.found.get('OS-EXT-STS:task_state')}"

    @property
    def is_unfinished(self) -> bool:
        never_ran = self.status == "error" and self.found.get("OS-SRV-USG:launched_at", True) is None
        return never_ran or bool(_UNFINISHED.fullmatch(self.status))


def values_in(found: Json) -> Iterator[str]:
    """Among them are the ids of the objects that it names."""
    for value in found.values():
        for each in value if isinstance(value, list) else [value]:
            if isinstance(named := each.get("id") if isinstance(each, dict) else each, str):
                yield named


class Stock:
    def __init__(
        self,
        place: Place | None,
        cloud: Cloud,
        home: str,
        listings: Listings,
        may_skip: Callable[[CloudError], bool],
    ) -> None:
        self.place, self.listings, self._may_skip, self._turn = place, listings, may_skip, asyncio.Lock()
        self.objects: dict[str, Trace] = {}
        self.free: dict[str, Trace] = {}
        """Those that no record has."""
        self.links: list[Trace] = []
        """What joins any of the project's objects, and has no marker."""
        self.strangers: defaultdict[Hashable, list[Trace]] = defaultdict(list)
        """Those with another ledger's fixed marker, which they would keep when they were handed over."""
        self.is_ahead = False
        """It has an object whose create the ledger knows nothing of."""
        self.words: defaultdict[str, dict[str, None]] = defaultdict(dict)
        """The words in the objects' names, each with those that follow it."""
        self.tells_paths = cloud.ledger.startswith(home)
        """Each object was marked under this Stack's name, by a release that puts paths into markers."""
        self._cloud, self._stacks = cloud, dict.fromkeys((home, cloud.ledger[:STACK_DIGITS]))
        self._index: defaultdict[Hashable, list[Trace]] = defaultdict(list)

    async def take(self) -> None:
        self._shelve(await self.listings.take(k for k in all_types(with_parts=True).values() if k.in_cloud))

    async def require(self, used: Iterable[ResourceType]) -> None:
        """Makes sure that it has all objects of these kinds. Raises `CloudError`."""
        async with self._turn:
            late = await self.listings.require((kind for kind in used if kind.in_cloud), self._may_skip)
            self.is_ahead |= bool(self._shelve(late))

    def _shelve(self, listed: Iterable[Listed]) -> dict[str, Trace]:
        traces = [Trace(*each) for each in listed]
        for trace in traces:
            self._add(trace)
        self.free |= (new := {each.id: each for each in traces if self.objects.get(each.id) is each})
        return new

    async def below(self, kind: ResourceType, ctx: Context) -> list[Trace]:
        """Adds the objects that only a resource's properties lead to, such as those in a parent's path."""
        if (objects := place_of(kind, ctx)) in (None, kind.collection):
            return []
        assert objects
        steps = objects.path.split("/")
        props = {name: each for name, each in ctx.props.items() if segment(str(each)) in steps}
        try:
            listed = [Trace(kind, found, props) for found in await self.listings.of(objects)]
        except NotFound:  # the parent is gone
            return []
        new = [each for each in listed if each.id not in self.objects]
        for trace in new:
            self._add(trace)
        return [each for each in new if each.id in self.objects]

    def digests(self, path: str) -> list[str]:
        return [path_digest(stack, path) for stack in self._stacks]

    def marked_for(self, path: str) -> list[Trace]:
        return [trace for digest in self.digests(path) for trace in self._index.get(digest, ())]

    def beside(self, trace: Trace) -> set[str]:
        """The ids of the ledger's objects that name this one, or that it names."""
        naming = {each.id for each in self._index.get(("names", trace.id), ())}
        return naming | {each for each in values_in(trace.found) if each in self.objects}

    def named(self, kind: Hashable, name: str) -> list[Trace]:
        """`kind` is a `family`."""
        return self._index.get((kind, "name", name), [])

    def generated(self, kind: ResourceType, start: str) -> list[Trace]:
        """Those whose generated name has this before its random end."""
        return self._index.get((family(kind), "start", start), [])

    def free_of(self, kind: ResourceType, traces: Iterable[Trace]) -> list[Trace]:
        alike = (each for each in dict.fromkeys(traces) if family(each.type) == family(kind))
        return [each for each in alike if each.id in self.free and not each.is_going]

    def _add(self, trace: Trace) -> None:
        marker, kind = trace.marker, family(trace.type)
        if not trace.type.carries_marker:
            self.links.append(trace)
        elif marker and marker.ledger != self._cloud.ledger and trace.type.fixed_marker:
            self.strangers[kind].append(trace)
        elif marker and marker.ledger == self._cloud.ledger and trace.id not in self.objects:
            self.objects[trace.id] = trace
            for value in set(values_in(trace.found)):
                self._index["names", value].append(trace)
            self._index[marker.record[:PATH_DIGITS]].append(trace)
            self._index[kind, "name", trace.name].append(trace)
            if is_generated(trace.name):
                self._index[kind, "start", trace.name[:-13]].append(trace)
            for word, following in pairwise([*trace.name.split("-"), ""]):
                self.words[word][following] = None


class Stocks(AsyncExitStack):
    """One for each project and region that the ledger or the template leads to."""

    def __init__(
        self, contexts: Contexts, may_skip: Callable[[CloudError], bool], awaited: Iterable[Api]
    ) -> None:
        super().__init__()
        self._contexts, self._may_skip, self._awaited = contexts, may_skip, awaited
        self._stocks: dict[Hashable, Stock] = {}

    def __iter__(self) -> Iterator[Stock]:
        return iter(self._stocks.values())

    def at(self, place: Place | None) -> Stock:
        return self._stocks[self._contexts.ledger.project_at(place)]

    async def require(
        self, used: Iterable[tuple[Place | None, ResourceType]], places: Iterable[Place | None] = ()
    ) -> None:
        """Lists each new place, and makes sure of these kinds there. Raises `CloudError` or `Blocked`."""
        kinds: dict[Place | None, list[ResourceType]] = {place: [] for place in places}
        for place, kind in used:
            kinds.setdefault(place, []).append(kind)
        for place in kinds:
            try:
                await self._take(place)
                await self.at(place).require(kinds[place])
            except CloudError as error:
                if place is None:
                    raise
                cause = explain(error)
                raise Blocked(
                    cause.reason, Subject(place=place).located(str(cause)), final=cause.final
                ) from error
        is_ahead = any(stock.is_ahead for stock in self)
        for stock in self:
            stock.is_ahead = is_ahead

    async def _take(self, place: Place | None) -> None:
        contexts, home = self._contexts, self._contexts.host.home
        cloud = await contexts.login(place)
        if (project := contexts.ledger.project_at(place)) not in self._stocks:
            listings = await self.enter_async_context(aclosing(Listings(cloud, self._awaited)))
            stock = Stock(place, cloud, home.digest if home else "", listings, self._may_skip)
            self._stocks[project] = stock
            await stock.take()
            posted = {record.marker_id for record in contexts.ledger if record.may_exist}
            stock.is_ahead = any(each.mark not in posted for each in stock.objects.values())
