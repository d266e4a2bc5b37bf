"""One Stack's view of a cloud: plain JSON calls that raise on failure."""

import asyncio
from collections.abc import Callable, MutableSequence, Sequence
from contextlib import AbstractAsyncContextManager, AbstractContextManager, ExitStack, nullcontext
from dataclasses import dataclass, field
from itertools import count
from typing import Any, Protocol, TypeVar, cast
from urllib.parse import parse_qs, quote, urlsplit

from hearth.cloud.discovery import LIFETIME, RECENT, Offer
from hearth.cloud.errors import Lacking, NoSuchService, Refused, Unavailable
from hearth.cloud.profile import profile_of
from hearth.cloud.traffic import Channel
from hearth.cloud.wire import Api, Feature, Json, Query, Reply, Request

T = TypeVar("T")

# Half of a project's budget, so that one huge Stack leaves room for the others.
_CALLS_PER_STACK = 8
# A listing is given up only when it is past both, since some clouds have very small pages.
_MOST_PAGES = 1000
_MOST_ITEMS = 20_000
_TRIES_AT_A_LISTING = 3


class Supervisor(Protocol):
    """Lets the caller stop a call that has not left yet, by raising. By default it stops none."""

    def check(self, mutating: bool) -> None:
        """Runs last before each call."""
        return

    async def before_mutation(self, request: Request) -> None:
        return

    def saw(self, found: Json) -> None:
        """An object has just been read."""
        return

    def awaiting(self, api: Api) -> AbstractContextManager[object]:
        """Lasts from when a call leaves until its outcome is known."""
        return nullcontext()

    def interruptible(self) -> AbstractAsyncContextManager[object]:
        """Around each wait that changes nothing, which it may end by raising."""
        return nullcontext()


class Unsupervised(Supervisor):
    """For callers that are never taken over, such as the command line."""


def segment(object_id: str) -> str:
    """An id as part of a path. An empty one would turn a call on one object into a call on all."""
    if not isinstance(object_id, str) or not object_id.strip("."):
        raise ValueError(f"{object_id!r} is not an id")
    return quote(object_id, safe="")


@dataclass
class Service:
    api: Api
    link: Channel
    gate: Supervisor
    _slots: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(_CALLS_PER_STACK))

    async def get(self, path: str, query: Query | None = None, *, version: str | None = None) -> Json:
        return await self.call("GET", path, query=query, version=version)

    async def post(self, path: str, body: Any = None, *, version: str | None = None) -> Json:
        return await self.call("POST", path, body=body, version=version)

    async def put(self, path: str, body: Any = None, *, version: str | None = None) -> Json:
        return await self.call("PUT", path, body=body, version=version)

    async def delete(self, path: str, query: Query | None = None, *, version: str | None = None) -> Json:
        return await self.call("DELETE", path, query=query, version=version)

    async def call(
        self,
        method: str,
        path: str,
        *,
        query: Query | None = None,
        body: Any = None,
        version: str | None = None,
        if_match: str | None = None,
    ) -> Json:
        """The reply's body, or `{}` if it has none. `version` is the microversion."""
        reply = await self.exchange(Request(self.api, method, path, query or {}, body, version, if_match))
        if isinstance(reply.body, dict):
            return reply.body
        if reply.status == 200 and (method == "GET" or str(reply.body).lstrip().startswith("<")):
            raise Unavailable(self.api, "the reply is not the service's JSON", status=reply.status)
        return {}

    async def exchange(self, request: Request) -> Reply:
        """The whole reply to a call that succeeds, for its headers or a body that is no JSON object."""
        if empty := [name for name, value in request.query.items() if not value]:
            raise ValueError(f"the empty filter {empty[0]} would match everything")
        changes_by_get = request.path.endswith(profile_of(self.api).changes_by_get)
        mutating = changes_by_get or request.method not in ("GET", "HEAD")
        if mutating:
            await self.gate.before_mutation(request)
        under_way = ExitStack()

        def leave() -> None:
            self.gate.check(mutating)
            under_way.enter_context(self.gate.awaiting(self.api))

        try:
            async with self._slots:
                with under_way:
                    return await self.link.send(request, leave, self.gate.interruptible)
        except Lacking as lacking:
            (await self.link.discovery(self.api)).note_refusal(lacking.feature)
            raise

    async def list(
        self, path: str, key: str, query: Query | None = None, *, version: str | None = None
    ) -> list[Json]:
        """Every page. It starts again if the object that marks its place is deleted meanwhile."""
        for _ in range(_TRIES_AT_A_LISTING):
            items: list[Json] = []
            try:
                await self._read_pages(items, path, key, query or {}, version)
            except Refused as refusal:
                if not items or refusal.status not in (400, 404):
                    raise
            else:
                return items
        raise Unavailable(self.api, f"the listing of {key} keeps changing while it is read")

    async def _read_pages(
        self, items: MutableSequence[Json], path: str, key: str, query: Query, version: str | None
    ) -> None:
        place: dict[str, str] = {}
        for pages in count(1):
            page = await self.get(path, {**query, **place}, version=version)
            if not isinstance(page.get(key), list):
                raise Unavailable(self.api, f"the reply to a listing has no {key}")
            items += page[key]
            before, place = place, self._next_place(path, page, key, len(items))
            if not place or _has_every_id(items, query):
                return
            if place == before or (pages >= _MOST_PAGES and len(items) >= _MOST_ITEMS):
                raise Unavailable(self.api, f"the listing of {key} does not end")

    def _next_place(self, path: str, page: Json, key: str, seen: int) -> dict[str, str]:
        """The query for the next page. Only the marker is taken from a link, never its address."""
        profile = profile_of(self.api)
        # No cloud has pages of one, so the commonest listing takes no second call.
        if (parameter := profile.unlinked.get(path)) and len(page[key]) > 1:
            return {parameter: str(seen) if parameter == "offset" else page[key][-1]["id"]}
        marker = parse_qs(urlsplit(profile.next_page(page, key) or "").query).get("marker", [""])[0]
        if not marker and page[key] and profile.may_end_early(page, key):
            marker = page[key][-1]["id"]
        return {"marker": marker} if marker and page[key] else {}


def _has_every_id(items: Sequence[Json], query: Query) -> bool:
    ids = query.get("id")
    return ids is not None and {item["id"] for item in items} >= ({ids} if isinstance(ids, str) else set(ids))


class Cloud:
    """`ledger` is the id in this Stack's markers. It lets one list call serve many waiters."""

    def __init__(self, link: Channel, gate: Supervisor | None = None, ledger: str = "") -> None:
        self.link = link
        self.identity = link.identity
        self.ledger = ledger
        self.gate = gate or Unsupervised()
        self._shared: dict[object, Any] = {}

    def service(self, api: Api) -> Service:
        return self.shared(api, lambda: Service(api, self.link, self.gate))

    @property
    def compute(self) -> Service:
        return self.service(Api.COMPUTE)

    @property
    def network(self) -> Service:
        return self.service(Api.NETWORK)

    @property
    def volume(self) -> Service:
        return self.service(Api.VOLUME)

    async def offer(self, api: Api) -> Offer:
        """What the service says of itself. Raises `NoSuchService`."""
        async with self.gate.interruptible():
            return await (await self.link.discovery(api)).offer(self.link.inquire)

    async def offers(self, feature: Feature) -> bool:
        """For choosing between two ways. True also when the cloud does not tell."""
        try:
            return await self._lack(feature, LIFETIME) is None
        except NoSuchService:
            return False

    async def require(self, feature: Feature) -> None:
        """Raises `Lacking`, or `NoSuchService`, if the cloud is known to lack it."""
        async with self.gate.interruptible():
            await (await self.link.discovery(feature.api)).test_claim(feature, self.link.inquire)
        if lacking := await self._lack(feature, RECENT):
            raise lacking

    async def _lack(self, feature: Feature, age: float) -> Lacking | None:
        async with self.gate.interruptible():
            return await (await self.link.discovery(feature.api)).lack(feature, self.link.inquire, age)

    def shared(self, key: object, make: Callable[[], T]) -> T:
        """The one object that all callers with this key share."""
        if key not in self._shared:
            self._shared[key] = make()
        return cast(T, self._shared[key])
