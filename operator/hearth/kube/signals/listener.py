"""The listener that servers and alarms call. The URL is the credential, so it is never logged.

No ledger is read or written for a caller until its secret has matched. Any replica takes a signal, and holds
it until the active one has made it durable. It gets an id here, so that trying again cannot count it twice.
"""

import asyncio
import json
import re
import secrets
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from aiohttp import web

from hearth.cloud.wire import Json
from hearth.engine.inbox import Inbox
from hearth.engine.ledger.store import Fenced, StoreUnavailable
from hearth.kube import processor
from hearth.kube.client.decoding import excess
from hearth.kube.client.errors import KubeError
from hearth.kube.signals.heirs import Heirs
from hearth.resources.core.outcomes import SignalRefused
from hearth.resources.signals.rounds import in_order

# Whatever path --signal-url has comes first, unless a proxy has taken it off.
ROUTE = "/{prefix:(?:.+/)?}v1/{namespace}/{stack}/{record}/{token}"
DELIVERY = "Hearth-Delivery"
"""The header with the id of a signal that a replica has passed on. Such a signal goes no further."""
MISDIRECTED = 421
LARGEST_BODY = 512 * 1024
_SMALL_BODY = 4096
_DEEPEST_BODY = 50
_TIME_TO_SEND = 30.0
# Boot scripts do not retry, so a signal is held for longer than a take-over lasts.
_PATIENCE = 45.0
_FIRST_PAUSE, _LONGEST_PAUSE = 0.05, 0.5
# A standby cannot tell a stranger's request from a server's, so what it holds is bounded.
_MOST_HELD, _MOST_HELD_FOR_A_STACK, _MOST_BYTES_HELD = 2000, 1000, 64 * 2**20
# For each resource: a whole group may signal one handle at once.
_BURST = 200.0
_PER_SECOND = 10.0
_RETRY = {"Retry-After": "2"}

FindInbox = Callable[[str, str], Inbox | None]
"""By namespace and Stack. Raises `NotOpenYet` or `Elsewhere`."""


FindOffers = Callable[[str, str, str], Awaitable[list[Json]]]
"""By namespace, Stack and server: the deployments for it from outside that Stack."""


class NotOpenYet(Exception):
    """The Stack may have a ledger, which this replica has not opened."""


class Elsewhere(Exception):
    """Another replica is active for the Stack, or none is."""

    def __init__(self, shard: str) -> None:
        self.shard = shard


@dataclass(kw_only=True)
class Signal:
    """`data` is the body, as far as it has been read."""

    namespace: str
    stack: str
    record: str
    token: str
    method: str
    delivery: str
    data: bytes


Forward = Callable[[Signal, str], Awaitable[web.Response | None]]
"""To a shard's active replica. None means that it is to be tried again."""


def stack_url(signal_url: str, namespace: str, stack: str) -> str:
    return f"{signal_url.rstrip('/')}/v1/{namespace}/{stack}" if signal_url else ""


class SignalListener:
    def __init__(
        self,
        find: FindInbox,
        forward: Forward | None = None,
        heirs: Heirs | None = None,
        offers: FindOffers | None = None,
    ) -> None:
        self._offers = offers
        self._find, self._forward, self._heirs = find, forward, heirs or Heirs()
        self._budgets: WeakKeyDictionary[Inbox, dict[str, tuple[float, float]]] = WeakKeyDictionary()
        self._held: Counter[tuple[str, str]] = Counter()
        self._held_bytes = 0

    def routes(self) -> list[web.RouteDef]:
        return [web.route(method, ROUTE, self.answer) for method in ("GET", "POST", "PUT")]

    async def answer(self, request: web.Request) -> web.Response:
        place = {name: request.match_info[name] for name in ("namespace", "stack", "record", "token")}
        passed_on = request.headers.get(DELIVERY, "")
        if not re.fullmatch(r"[\w-]{0,32}", passed_on, re.ASCII):
            return _reply(400, f"The header {DELIVERY} is malformed.")
        delivery = passed_on or secrets.token_urlsafe(9)
        signal = Signal(**place, method=request.method, delivery=delivery, data=b"")
        try:
            answer = await (self._try_one if passed_on else self._try)(request, signal, forward=False)
            if passed_on:
                if answer is None:
                    answer = _reply(MISDIRECTED, "This replica is not active for the Stack.")
                answer.headers[DELIVERY] = passed_on
            return await self._hold(request, signal) if answer is None else answer
        finally:
            self._held_bytes -= len(signal.data)

    async def _hold(self, request: web.Request, signal: Signal) -> web.Response:
        key, deadline, pause = (signal.namespace, signal.stack), time.monotonic() + _PATIENCE, _FIRST_PAUSE
        if self._held[key] >= _MOST_HELD_FOR_A_STACK or self._held.total() >= _MOST_HELD:
            return _reply(429, "Too many signals are waiting.")
        self._held[key] += 1
        was_held = False
        try:
            await self._read(request, signal)
            while time.monotonic() < deadline:
                answer = await self._try(request, signal, forward=True)
                # Those that were held arrive all at once, which is not their senders' doing.
                if answer is not None and (answer.status != 429 or not was_held):
                    return answer
                was_held = True
                await asyncio.sleep(pause)
                pause = min(pause * 2, _LONGEST_PAUSE)
            return _reply(503, "No replica could make the signal durable in time.")
        finally:
            self._held[key] -= 1
            if not self._held[key]:
                del self._held[key]

    async def _try(self, request: web.Request, signal: Signal, *, forward: bool) -> web.Response | None:
        """The resource may have moved from the Stack that its URL names."""
        named, unsure = signal.stack, False
        try:
            for stack in (named, *self._heirs.of(signal.namespace, named)):
                signal.stack = stack
                answer = await self._try_one(request, signal, forward=forward)
                if answer is not None and answer.status != 404:
                    return answer
                unsure |= answer is None
        finally:
            signal.stack = named
        return None if unsure else answer

    async def _try_one(self, request: web.Request, signal: Signal, *, forward: bool) -> web.Response | None:
        try:
            return await self._deliver(request, signal)
        except SignalRefused as refusal:
            return _reply(400, str(refusal))
        except Elsewhere as elsewhere:
            return await self._forward(signal, elsewhere.shard) if forward and self._forward else None
        except (NotOpenYet, Fenced, StoreUnavailable, KubeError):
            return None

    async def _deliver(self, request: web.Request, signal: Signal) -> web.Response:
        inbox = self._find(signal.namespace, signal.stack)
        record = inbox.addressee(signal.record, signal.token) if inbox else None
        if not inbox or not record:
            return _reply(404, "No resource has this address.")
        reading = request.method in ("GET", "HEAD")
        # Trying again for a signal that is noted changes nothing, and costs nothing.
        if (reading or signal.delivery not in record.deliveries) and not self._spend(inbox, record.id):
            return _reply(429, "Too many requests for this resource.")
        if reading:
            document = await inbox.document(record)
            if document and "deployments" in document and self._offers:
                others = await self._offers(signal.namespace, signal.stack, record.physical_id)
                document["deployments"] = in_order([*document["deployments"], *others])
            return _reply(405, "POST a signal here.") if document is None else web.json_response(document)
        await self._read(request, signal)
        processor.namespace.set(signal.namespace)
        large = len(signal.data) > _SMALL_BODY
        body = await processor.read(_parse, signal.data) if large else _parse(signal.data)
        return _reply(200, await inbox.signal(record, body, signal.delivery))

    async def _read(self, request: web.Request, signal: Signal) -> None:
        try:
            async with asyncio.timeout(_TIME_TO_SEND):
                while not request.content.at_eof():
                    more = await request.content.read(LARGEST_BODY + 1 - len(signal.data))
                    signal.data += more
                    self._held_bytes += len(more)
                    if len(signal.data) > LARGEST_BODY:
                        raise web.HTTPRequestEntityTooLarge(LARGEST_BODY, len(signal.data))
                    # Small ones, which is nearly all, are bounded by their number.
                    if self._held_bytes > _MOST_BYTES_HELD and len(signal.data) > _SMALL_BODY:
                        raise web.HTTPTooManyRequests(headers=_RETRY)
        except TimeoutError:
            raise web.HTTPRequestTimeout from None

    def _spend(self, inbox: Inbox, record_id: str) -> bool:
        budgets, now = self._budgets.setdefault(inbox, {}), time.monotonic()
        left, since = budgets.get(record_id, (_BURST, now))
        left = min(left + (now - since) * _PER_SECOND, _BURST)
        budgets[record_id] = (left - 1 if left >= 1 else left), now
        return left >= 1


def _parse(data: bytes) -> Json:
    """Whatever its content type: the cfn tools send none."""
    wanted = f"The body must be a JSON object of at most {_DEEPEST_BODY} levels, or empty."
    try:
        text = data.decode(json.detect_encoding(data))
        if fault := excess(text.encode(), _DEEPEST_BODY):
            raise SignalRefused(f"{wanted} This one {fault}.")
        body = json.loads(text, strict=False, parse_constant=str) if text.strip() else None
        json.dumps(body, ensure_ascii=False).encode()  # a lone surrogate could not be stored
    except (ValueError, RecursionError):
        raise SignalRefused("The body is not JSON.") from None
    if not isinstance(body, dict | None):
        raise SignalRefused(wanted)
    return body or {}


def _reply(status: int, message: str) -> web.Response:
    headers = _RETRY if status in (429, 503) else None
    return web.json_response({"message": message}, status=status, headers=headers)
