"""What all Stacks in one project share: a budget of calls, and the knowledge that a service is away.

A failed call alone does not show an outage, since one object can make a healthy service fail. A cheap probe
decides, and while it fails it is the only call that the service gets.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, ExitStack, nullcontext, suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any
from weakref import WeakValueDictionary

from hearth.cloud.discovery import Discovery
from hearth.cloud.errors import (
    CloudError,
    NoSuchService,
    NotSent,
    Throttled,
    Unavailable,
    classify,
    stated_range,
)
from hearth.cloud.profile import profile_of
from hearth.cloud.wire import Api, Identity, Reply, Request, Transport, version_order

CALLS_PER_PROJECT = 16
SLOW_REPLY = 15.0
"""Seconds after which a silence is reported, though the call goes on."""
_FIRST_PROBE_DELAY = 0.5
_LONGEST_PROBE_DELAY = 15.0
_MOST_DISCOVERIES = 512

CallObserver = Callable[[Request, Reply | CloudError, float], None]
"""Told of each call: its request, its outcome and the seconds that it took."""
Interruptible = Callable[[], AbstractAsyncContextManager[object]]
"""Put around each wait that changes nothing, and may end it by raising."""


@dataclass
class ServiceState:
    slots: asyncio.Semaphore
    probing: asyncio.Lock = field(default_factory=asyncio.Lock)
    outage: Unavailable | None = None
    probes: int = 0
    delay: float = 0.0
    resume_at: float = 0.0
    last_turn: float = 0.0

    async def take_turn(self, api: Api) -> None:
        """Raises `NotSent` once every slot has long been held by a call that gets no reply."""
        await (self._queue(api) if self.slots.locked() else self.slots.acquire())
        self.last_turn = _now()

    async def _queue(self, api: Api) -> None:
        loop = asyncio.get_running_loop()
        timer: asyncio.TimerHandle

        def look(again: Callable[..., None]) -> None:
            """It is passed to itself. If it named itself, only a collection would free it."""
            nonlocal timer
            if self.slots.locked() and self.last_turn <= loop.time() - SLOW_REPLY:
                queueing.reschedule(0)
            else:
                timer = loop.call_later(1, again, again)

        timer = loop.call_later(1, look, look)
        try:
            async with asyncio.timeout(None) as queueing:
                await self.slots.acquire()
        except TimeoutError:
            raise NotSent(api, f"no reply to this project's calls for {SLOW_REPLY:g} s so far") from None
        finally:
            timer.cancel()


class Traffic:
    def __init__(self, calls: int) -> None:
        self.services = {api: ServiceState(asyncio.Semaphore(calls)) for api in Api}
        self.shared: dict[object, Any] = {}
        """Whatever else the project's Stacks keep in common."""


@dataclass(frozen=True, slots=True)
class Way:
    """How to get from one login to another region or cloud. Ledgers store it."""

    region: str = ""
    secret: str = ""
    """The Barbican secret that another cloud's credentials are from."""
    ca_cert: str = field(default="", repr=False)
    insecure: bool = False
    is_named: bool = True
    """If not, another cloud that lacks `region` may offer its only one."""
    login: str = field(default="", repr=False, compare=False)
    """The payload of `secret`, which is kept so that a delete does not depend on Barbican."""


@dataclass(frozen=True)
class Channel:
    """One set of credentials, logged in."""

    transport: Transport
    identity: Identity
    traffic: Traffic
    discoveries: Callable[[Api, str, str], Discovery]
    observer: CallObserver | None = None
    reach: "Callable[[Way], Awaitable[Channel]] | None" = None
    """Logs in elsewhere, under the same rules."""

    async def send(
        self, request: Request, check: Callable[[], None], interruptible: Interruptible = nullcontext
    ) -> Reply:
        """Return a successful reply or raise a CloudError. `check` runs last before sending."""
        service = self.traffic.services[request.api]
        with ExitStack() as turn:
            async with interruptible():
                await service.take_turn(request.api)
                turn.callback(service.slots.release)
            check()
            if service.outage and _now() >= service.resume_at:
                # An interruption must not hide that the request has not left: the outage then stands.
                with suppress(Exception):
                    async with interruptible():
                        await self._probe(request.api)
                if not service.outage:
                    check()
            if service.outage:
                raise self._away(request.api, NotSent)
            try:
                async with interruptible() if request.method in ("GET", "HEAD") else nullcontext():
                    return await self._exchange(request)
            except Throttled as throttled:
                service.outage, service.resume_at = throttled, _now() + throttled.retry_after
                raise
            except Unavailable as error:
                failure = error
        # Nor must one hide that the request may have taken effect.
        with suppress(Exception):
            async with interruptible():
                failure = await self._explain(failure)
        raise failure

    def probe_now(self) -> None:
        """Let the next call find out whether an outage has ended. A requested pause still holds."""
        for service in self.traffic.services.values():
            if not isinstance(service.outage, Throttled):
                service.resume_at = 0.0

    async def discovery(self, api: Api) -> Discovery:
        """Raises `NoSuchService`. Credentials that lead to another address cannot mislead these."""
        return self.discoveries(api, self.identity.cloud, await self.transport.locate(api))

    async def inquire(self, request: Request) -> Reply:
        """For discovery: returns any reply, and takes no failure for an outage."""
        service = self.traffic.services[request.api]
        if service.outage and _now() < service.resume_at:
            raise self._away(request.api, NotSent)
        return await self._observed(request)

    async def _exchange(self, request: Request) -> Reply:
        reply = await self._observed(request)
        if reply.status == 406 and request.microversion:
            oldest = stated_range(reply)[0]
            if oldest and version_order(request.microversion) < version_order(oldest):
                reply = await self._observed(replace(request, microversion=oldest))
        if reply.status >= 300:
            raise classify(request.api, reply, request.microversion)
        return reply

    async def _observed(self, request: Request) -> Reply:
        started = _now()
        outcome: Reply | CloudError
        try:
            outcome = await self.transport.send(request)
        except CloudError as error:
            outcome = error
        if self.observer:
            self.observer(request, outcome, _now() - started)
        if isinstance(outcome, CloudError):
            raise outcome
        return outcome

    async def _explain(self, failure: Unavailable) -> Unavailable:
        """Name the service that is really away, keeping whether the request may have taken effect."""
        profile = profile_of(failure.api)
        if isinstance(failure, NoSuchService) or not profile.probe:
            return failure
        behind = profile.relies_on if failure.status == 500 else ()
        for api in (failure.api, *behind):
            service = self.traffic.services[api]
            if _now() >= service.resume_at:
                await self._probe(api)
            if service.outage:
                return self._away(api, NotSent if isinstance(failure, NotSent) else Unavailable)
        return failure

    async def _probe(self, api: Api) -> None:
        service = self.traffic.services[api]
        probes_before = service.probes
        async with service.probing:
            if service.probes != probes_before:
                return
            outage = None
            try:
                if path := profile_of(api).probe:
                    await self._exchange(Request(api, "GET", path, {"limit": "1"}))
            except CloudError as error:
                # A refusal is an answer, and a failed login says nothing about this service.
                if isinstance(error, Unavailable) and not isinstance(error, NoSuchService):
                    outage = error if error.api is api else None
            service.probes += 1
            service.outage = outage
            longer = min(max(service.delay * 2, _FIRST_PROBE_DELAY), _LONGEST_PROBE_DELAY)
            service.delay = longer if outage else 0.0
            service.resume_at = _now() + max(service.delay, outage.retry_after) if outage else 0.0

    def _away(self, api: Api, kind: type[Unavailable]) -> Unavailable:
        service = self.traffic.services[api]
        assert service.outage
        error = kind(api, service.outage.detail, status=service.outage.status)
        error.retry_after = max(service.resume_at - _now(), 0.01)
        return error


class Channels:
    """Opens channels. All for one project share its Traffic, and all for one cloud what is discovered."""

    def __init__(self, calls: int = CALLS_PER_PROJECT, observer: CallObserver | None = None) -> None:
        self._calls = calls
        self._observer = observer
        self._projects: WeakValueDictionary[tuple[str, ...], Traffic] = WeakValueDictionary()
        self._discoveries = lru_cache(_MOST_DISCOVERIES)(lambda api, cloud, address: Discovery(api))

    async def open(self, transport: Transport) -> Channel:
        identity = await transport.identify()
        # Another interface has other addresses, and one being out of reach says nothing of the other.
        key = identity.cloud, identity.region, identity.project_id, identity.interface
        traffic = self._projects.get(key) or self._projects.setdefault(key, Traffic(self._calls))
        return Channel(transport, identity, traffic, self._discoveries, self._observer)


def _now() -> float:
    return asyncio.get_running_loop().time()
