"""The listener that servers and alarms call. The URL is the credential, so it is never logged.

Nothing is read or written for a caller until its secret has matched.
"""

import asyncio
import json
import time
from collections.abc import Callable
from weakref import WeakKeyDictionary

from aiohttp import web

from hearth.cloud.wire import Json
from hearth.engine.inbox import Inbox
from hearth.engine.store import Fenced, StoreUnavailable
from hearth.resources.outcomes import SignalRefused

# Whatever path --signal-url has comes first, unless a proxy has taken it off.
ROUTE = "/{prefix:(?:.+/)?}v1/{namespace}/{stack}/{record}/{token}"
LARGEST_BODY = 512 * 1024
_DEEPEST_BODY = 50
_TIME_TO_SEND = 30.0
# Boot scripts do not retry, so a signal waits this long for its Stack's ledger to be open and writable.
_PATIENCE = 20.0
_LOOK_AGAIN = 0.1
# For each resource: a whole group may signal one handle at once.
_BURST = 200.0
_PER_SECOND = 10.0

FindInbox = Callable[[str, str], Inbox | None]
"""By namespace and Stack. Raises `NotOpenYet`."""


class NotOpenYet(Exception):
    """The Stack may have a ledger, which this replica has not opened."""


def stack_url(signal_url: str, namespace: str, stack: str) -> str:
    return f"{signal_url.rstrip('/')}/v1/{namespace}/{stack}" if signal_url else ""


class Signals:
    def __init__(self, find: FindInbox) -> None:
        self._find = find
        self._budgets: WeakKeyDictionary[Inbox, dict[str, tuple[float, float]]] = WeakKeyDictionary()

    def routes(self) -> list[web.RouteDef]:
        return [web.route(method, ROUTE, self.answer) for method in ("GET", "POST", "PUT")]

    async def answer(self, request: web.Request) -> web.Response:
        deadline = time.monotonic() + _PATIENCE
        bodies: list[Json] = []  # it can be read only once
        while True:
            try:
                return await self._deliver(request, bodies)
            except SignalRefused as refusal:
                return _reply(400, str(refusal))
            except StoreUnavailable:
                # It is noted and may yet be written, so delivering it again could count it twice.
                return _reply(503, "The signal could not be made durable yet.", retry=True)
            except (NotOpenYet, Fenced):
                if time.monotonic() > deadline:
                    return _reply(503, "The Stack's ledger is not open here.", retry=True)
                await asyncio.sleep(_LOOK_AGAIN)

    async def _deliver(self, request: web.Request, bodies: list[Json]) -> web.Response:
        place = request.match_info
        inbox = self._find(place["namespace"], place["stack"])
        record = inbox.addressee(place["record"], place["token"]) if inbox else None
        if not inbox or not record:
            return _reply(404, "No resource has this address.")
        if not self._spend(inbox, record.id):
            return _reply(429, "Too many requests for this resource.", retry=True)
        if request.method in ("GET", "HEAD"):
            document = await inbox.document(record)
            return _reply(405, "POST a signal here.") if document is None else web.json_response(document)
        if not bodies:
            bodies.append(await _read_body(request))
        return _reply(200, await inbox.signal(record, bodies[0]))

    def _spend(self, inbox: Inbox, record_id: str) -> bool:
        budgets, now = self._budgets.setdefault(inbox, {}), time.monotonic()
        left, since = budgets.get(record_id, (_BURST, now))
        left = min(left + (now - since) * _PER_SECOND, _BURST)
        budgets[record_id] = (left - 1 if left >= 1 else left), now
        return left >= 1


async def _read_body(request: web.Request) -> Json:
    """Whatever its content type: the cfn tools send none."""
    data = b""
    try:
        async with asyncio.timeout(_TIME_TO_SEND):
            while more := await request.content.read(LARGEST_BODY + 1 - len(data)):
                if len(data := data + more) > LARGEST_BODY:
                    raise web.HTTPRequestEntityTooLarge(LARGEST_BODY, len(data))
    except TimeoutError:
        raise web.HTTPRequestTimeout from None
    try:
        body = json.loads(data, strict=False, parse_constant=str) if data.strip() else None
        json.dumps(body, ensure_ascii=False).encode()  # a lone surrogate could not be stored
    except (ValueError, RecursionError):
        raise SignalRefused("The body is not JSON.") from None
    if not isinstance(body, dict | None) or _is_deeper_than(body, _DEEPEST_BODY):
        raise SignalRefused(f"The body must be a JSON object of at most {_DEEPEST_BODY} levels, or empty.")
    return body or {}


def _is_deeper_than(data: object, levels: int) -> bool:
    items = data.values() if isinstance(data, dict) else data if isinstance(data, list) else ()
    return any(levels == 0 or _is_deeper_than(item, levels - 1) for item in items)


def _reply(status: int, message: str, *, retry: bool = False) -> web.Response:
    return web.json_response(
        {"message": message}, status=status, headers={"Retry-After": "2"} if retry else None
    )
