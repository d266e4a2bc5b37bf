"""What each cloud can do. It is asked once for all Stacks, and again when the answer is old.

Version documents and lists of extensions can be blocked or wrong. So silence counts as yes, and a no is put
to the test wherever a harmless call can tell.
"""

import asyncio
import math
import re
from collections import defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from typing import Generic, TypeVar

from hearth.cloud.errors import CloudError, Lacking, stated_range
from hearth.cloud.profile import ExtensionList, profile_of
from hearth.cloud.wire import VERSIONS, Api, Feature, Reply, Request, version_order

T = TypeVar("T")

LIFETIME = 300.0
"""Seconds for which an answer is used."""
RECENT = 5.0
"""Seconds for which an answer is good enough to refuse a template, and a failed call is not repeated."""
_PATIENCE = 10.0
_MOST_EXTENSIONS = 1000
_LONGEST_ALIAS = 100
_VERSION = re.compile(r"v?([0-9]{1,4}\.[0-9]{1,4})")

Send = Callable[[Request], Awaitable[Reply]]


@dataclass(frozen=True)
class Offer:
    """What a service says of itself. A field is empty, or None, where it says nothing."""

    oldest: str = ""
    newest: str = ""
    extensions: frozenset[str] | None = None

    def has(self, feature: Feature) -> bool | None:
        if feature.is_version:
            return version_order(feature.name) <= version_order(self.newest) if self.newest else None
        if self.extensions is None:
            return None
        return not self.extensions.isdisjoint((feature.name, feature.instead))


@dataclass
class _Answer(Generic[T]):
    """The answer to one question. When asking again fails, the last one stands."""

    value: T | None = None
    asked_at: float = -math.inf
    lifetime: float = 0.0
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def get(
        self, ask: Callable[[], Awaitable[Reply]], read: Callable[[Reply], T], age: float
    ) -> T | None:
        # One for whom the answer is good enough does not wait for another who asks again.
        if self._is_older_than(age):
            async with self.turn:
                if self._is_older_than(age):
                    self.lifetime = await self._renew(ask, read)
                    self.asked_at = asyncio.get_running_loop().time()
        return self.value

    def _is_older_than(self, age: float) -> bool:
        return asyncio.get_running_loop().time() - self.asked_at >= min(age, self.lifetime)

    async def _renew(self, ask: Callable[[], Awaitable[Reply]], read: Callable[[Reply], T]) -> float:
        """Returns the seconds until the question is worth asking again."""
        try:
            async with asyncio.timeout(_PATIENCE):
                reply = await ask()
        except TimeoutError:
            return LIFETIME  # each try would hold up a create
        except CloudError:
            return RECENT
        if reply.status >= 500 or reply.status in (401, 429):
            return RECENT
        self.value = read(reply)
        return LIFETIME


class Discovery:
    """What is known of one service at one address. Each caller asks with its own credentials, by `send`."""

    def __init__(self, api: Api) -> None:
        self._api, self._profile = api, profile_of(api)
        self._versions: _Answer[Offer] = _Answer()
        self._extensions: _Answer[Offer] = _Answer()
        self._trials: defaultdict[Feature, _Answer[Lacking | bool | None]] = defaultdict(_Answer)
        self._refused: set[Feature] = set()

    async def offer(self, send: Send) -> Offer:
        listed = await self._ask_for_extensions(send, LIFETIME)
        return replace(await self._ask_for_versions(send, LIFETIME), extensions=listed.extensions)

    async def lack(self, feature: Feature, send: Send, age: float) -> Lacking | None:
        """None unless the service is known to lack the feature, by an answer no older than `age`."""
        if not feature.name or not await self._lack(feature, send, LIFETIME):
            return None
        return await self._lack(feature, send, age)

    async def test_claim(self, feature: Feature, send: Send) -> None:
        """Tries a microversion while the version document is read, so that a false yes costs no wait."""
        if feature.is_version and self._profile.microversion_headers:
            _, tried = await asyncio.gather(
                self._ask_for_versions(send, LIFETIME), self._try(feature, send, LIFETIME)
            )
            if isinstance(tried, Lacking):
                self.note_refusal(feature)

    def note_refusal(self, feature: Feature) -> None:
        """A call was refused for lack of this, whatever the service says of itself."""
        self._refused.add(feature)
        if self._trials[feature].value is True:
            del self._trials[feature]

    async def _ask_for_versions(self, send: Send, age: float) -> Offer:
        if not (oldest := self._profile.oldest):
            return Offer()
        ask = partial(send, Request(self._api, "GET", VERSIONS))
        return await self._versions.get(ask, partial(_read_versions, oldest), age) or Offer()

    async def _ask_for_extensions(self, send: Send, age: float) -> Offer:
        if not (listed := self._profile.extension_list):
            return Offer()
        ask = partial(send, Request(self._api, "GET", listed.path))
        return await self._extensions.get(ask, partial(_read_extensions, listed), age) or Offer()

    async def _lack(self, feature: Feature, send: Send, age: float) -> Lacking | None:
        offer = await (self._ask_for_versions if feature.is_version else self._ask_for_extensions)(send, age)
        claimed = offer.has(feature)
        if claimed and feature not in self._refused:
            return None
        tried = await self._try(feature, send, age)
        if isinstance(tried, Lacking):
            return Lacking(feature, tried.newest or ("" if claimed else offer.newest))
        if tried or claimed is not False or await self._omits_what_works(offer, send):
            return None
        return Lacking(feature, offer.newest)

    async def _omits_what_works(self, offer: Offer, send: Send) -> bool:
        """A list that is wrong about one extension is not believed about another."""
        features = (Feature(self._api, alias) for alias in dict.fromkeys(self._profile.extensions.values()))
        for feature in features:
            if not offer.has(feature) and await self._try(feature, send, LIFETIME) is True:
                return True
        return False

    async def _try(self, feature: Feature, send: Send, age: float) -> Lacking | bool | None:
        """True if a listing that needs the feature works. None if there is none, or it proves nothing."""
        profile = self._profile
        paths = [path for path, alias in profile.extensions.items() if alias == feature.name]
        if feature.is_version and profile.microversion_headers:
            request = Request(self._api, "GET", profile.probe, {"limit": "1"}, microversion=feature.name)
        elif paths:
            request = Request(self._api, "GET", paths[0], {"limit": "1"})
        else:
            return None
        return await self._trials[feature].get(partial(send, request), partial(_read_trial, feature), age)


def _read_trial(feature: Feature, reply: Reply) -> Lacking | bool | None:
    if feature.is_version:
        if reply.status == 406:
            newest = stated_range(reply)[1]
            return Offer(newest=newest).has(feature) or Lacking(feature, newest)
        # A service without microversions takes the request too, but names no version in its reply.
        return reply.headers.get("openstack-api-version", "").endswith(f" {feature.name}") or None
    if not isinstance(reply.body, dict):
        return None
    profile = profile_of(feature.api)
    if reply.status == 404 and profile.fault(reply.body)[0] == profile.no_such_path:
        return Lacking(feature)
    return reply.status == 200 or None


def _read_extensions(listed: ExtensionList, reply: Reply) -> Offer:
    """Every Neutron has some extensions, so an empty list says nothing."""
    try:
        names = frozenset(
            str(name)[:_LONGEST_ALIAS] for name in islice(listed.names(reply.body), _MOST_EXTENSIONS)
        )
    except (LookupError, TypeError):
        return Offer()
    return Offer(extensions=names or None)


def _read_versions(wanted: str, reply: Reply) -> Offer:
    """A service with microversions gives a range in each entry. The others list every minor version."""
    entries = reply.body.get("versions") if isinstance(reply.body, dict) else None
    if not (isinstance(entries, list) and all(isinstance(entry, dict) for entry in entries)):
        return Offer()
    ranges = []
    for entry in entries:
        last = _VERSION.fullmatch(str(entry.get("max_version") or entry.get("version") or entry.get("id")))
        if last and version_order(last[1])[0] <= version_order(wanted)[0]:
            first = _VERSION.fullmatch(str(entry.get("min_version")))
            ranges.append(Offer(first[1] if first else "", last[1]))
    return max(ranges, key=lambda offer: version_order(offer.newest), default=Offer())
