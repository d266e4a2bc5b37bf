"""kopf's watches, reduced to one message: this object changed.

They ask for metadata only, so no Secret's data and no template passes through them. kopf ends every task of
its loop when it fails, so it has a thread and a loop to itself, and is started anew whenever it dies or falls
silent. Its requests pass through here, which bounds what it decodes, and tells a silent watch from a quiet
cluster: one that works brings events, or is ended by the server when its time is up.
"""

import asyncio
import logging
import threading
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import aiohttp
import kopf
import msgspec

from hearth.cloud.wire import Json
from hearth.kube import names
from hearth.kube.client.api import METADATA, METADATA_LIST, Kube, ObjectKind
from hearth.kube.client.decoding import decode
from hearth.kube.client.errors import KubeError, KubeMissing, KubeRefusal
from hearth.kube.client.replies import BoundedReplies, event_lines
from hearth.kube.logs import LastingWarning
from hearth.kube.settings import Settings

_CHECK_INTERVAL = 0.5
_PAUSE_BEFORE_RESTART = 1.0
_BETWEEN_LOOKS_AT_THE_LEFT_OUT = 5.0
_TIME_TO_PASS_A_LIST_ON = 3.0
# In watch timeouts. A watch that is well connects anew after one.
_SILENT_AFTER = 1.5
_DEAD_AFTER = 5
# Seconds
_LEEWAY = 2.0
_FIRST_WATCH = 1
"""Short, so that its end soon shows that watching works."""
_log = logging.getLogger(__name__)


class _Events:
    """Stands in for the content of a watch's reply. `on_heard` is called at each sign that it works."""

    def __init__(self, content: aiohttp.StreamReader, asked_at: float, on_heard: Callable[[], None]) -> None:
        self._content, self._asked_at, self._on_heard = content, asked_at, on_heard

    def __getattr__(self, name: str) -> Any:
        return getattr(self._content, name)

    async def iter_chunked(self, _: int) -> AsyncIterator[bytes]:
        try:
            async for line in event_lines(self._content):
                if (event := decode(line))["type"] != "ERROR":
                    self._on_heard()
                yield msgspec.json.encode(event) + b"\n"
        except aiohttp.ClientPayloadError:
            self._ended()  # A load balancer may cut a quiet connection before the server ends it.
            raise
        self._ended()

    def _ended(self) -> None:
        if time.monotonic() >= self._asked_at + _FIRST_WATCH:
            self._on_heard()


class Watches:
    """`on_change` gets the kind, the metadata and whether the object is gone. `on_gap` says that changes may
    have been missed. Both are called on the loop that made this."""

    def __init__(
        self,
        kube: Kube,
        settings: Settings,
        kinds: Sequence[ObjectKind],
        on_change: Callable[[ObjectKind, Json, bool], None],
        on_gap: Callable[[], None],
    ) -> None:
        self._kube, self._settings, self._kinds = kube, settings, kinds
        self._on_change, self._on_gap = on_change, on_gap
        self._loop = asyncio.get_running_loop()
        self._cover(settings.namespaces)
        self._next_look = 0.0
        self._listed: set[str] = set()
        self._listed_at = time.monotonic()
        self._lists_unheard: Counter[str] = Counter()
        self._watched: set[str] = set()
        self._outdated = False

    @property
    def connected(self) -> bool:
        return all(self._connected.values()) and self._silence() < _SILENT_AFTER

    @property
    def caught_up(self) -> bool:
        """What has not been told of by now does not exist."""
        return self.connected and time.monotonic() > self._listed_at + _TIME_TO_PASS_A_LIST_ON

    @property
    def dead(self) -> bool:
        return self._silence() > _DEAD_AFTER

    def list_again(self) -> None:
        self._outdated = True

    async def check_access(self) -> None:
        """Raises `KubeError` unless there is something to watch. A listed namespace that cannot be read is
        left out for as long as that lasts, because deleting one also deletes the RoleBinding in it."""
        listed = self._settings.namespaces
        refusals = {scope: await self._refusal(scope) for scope in listed or [""]}
        if all(refusals.values()):
            raise next(filter(None, refusals.values()))
        for namespace in filter(refusals.get, self.namespaces):
            _log.warning("Namespace %s is left out until it can be read. %s", namespace, refusals[namespace])
        if (readable := [namespace for namespace in listed if not refusals[namespace]]) != self.namespaces:
            self._cover(readable)

    def _cover(self, namespaces: Sequence[str]) -> None:
        self.namespaces = list(namespaces)
        paths = [kind.path(scope) for kind in self._kinds for scope in namespaces or [""]]
        self._heard_at = dict.fromkeys(paths, time.monotonic())
        self._connected = dict.fromkeys(paths, False)

    async def _refusal(self, scope: str) -> KubeRefusal | None:
        for kind in self._kinds:
            try:
                await self._kube.request("GET", kind.path(scope), query={"limit": "1"}, accept=METADATA_LIST)
            except KubeMissing as error:
                advice = "Install it with `hearth crds | kubectl apply --server-side -f -`."
                raise KubeMissing(error.status, f"The cluster has no CRD {names.CRD}. {advice}") from error
            except KubeRefusal as refusal:
                return refusal
        return None

    async def _one_is_back(self) -> bool:
        if time.monotonic() > self._next_look:
            self._next_look = time.monotonic() + _BETWEEN_LOOKS_AT_THE_LEFT_OUT
            for namespace in set(self._settings.namespaces) - set(self.namespaces):
                with suppress(KubeError):
                    if not await self._refusal(namespace):
                        return True
        return False

    async def run(self) -> None:
        while True:
            stop, self._listed_at = threading.Event(), time.monotonic()
            self._watched, self._outdated = set(), False
            thread = threading.Thread(target=self._run_kopf, args=[stop], name="watches", daemon=True)
            thread.start()
            try:
                while thread.is_alive() and not self._outdated:
                    if self._silence(self._listed_at) >= _SILENT_AFTER or await self._one_is_back():
                        break
                    await asyncio.sleep(_CHECK_INTERVAL)
            finally:
                stop.set()
                self._connected = dict.fromkeys(self._connected, False)
                await asyncio.to_thread(thread.join, 2)
            await self._until_served()

    async def _until_served(self) -> None:
        down = LastingWarning("The watches are down.")
        while True:
            await asyncio.sleep(_PAUSE_BEFORE_RESTART)
            try:
                return await self.check_access()
            except KubeError as error:
                down.log(error)
                if isinstance(error, KubeMissing):  # A restart would not bring the CRD back.
                    self._heard_at = dict.fromkeys(self._heard_at, time.monotonic())

    def _silence(self, since: float = 0.0) -> float:
        seconds = time.monotonic() - max(min(self._heard_at.values()), since)
        return (seconds - _LEEWAY) / self._settings.watch_timeout

    def _run_kopf(self, stop: threading.Event) -> None:
        try:
            asyncio.run(self._operate(stop))
        except (Exception, asyncio.CancelledError) as error:
            _log.warning("The watches failed, and are started again: %r", error)

    async def _operate(self, stop: threading.Event) -> None:
        connection, timeout = self._kube.connection, self._settings.watch_timeout
        # kopf trips over its own callbacks when it is stopped in the middle of a request.
        asyncio.get_running_loop().set_exception_handler(lambda _, error: _log.debug("%s", error["message"]))
        settings = kopf.OperatorSettings()
        settings.posting.enabled = False
        settings.scanning.disabled = True
        settings.process.ultimate_exiting_timeout = None
        settings.watching.server_timeout = timeout
        settings.watching.client_timeout = timeout * 1.25 + 1
        settings.watching.chunk_size = 250
        settings.networking.connect_timeout = 10
        settings.networking.request_timeout = 60
        settings.networking.error_backoffs = (0.5, 1, 1, 2, 2)
        settings.queueing.idle_timeout = 0.5

        registry = kopf.OperatorRegistry()
        for kind in self._kinds:
            group, _, version = kind.api_version.rpartition("/")
            handle = kopf.on.event(group, version, kind.plural, id=kind.plural, param=kind, registry=registry)
            handle(self._pass_on)

        async with connection.session(partial(self._observe, stop), BoundedReplies()) as session:

            @kopf.on.login(registry=registry)
            async def log_in(**_: Any) -> kopf.AiohttpSession:
                return kopf.AiohttpSession(server=connection.server, aiohttp_session=session)

            await kopf.operator(
                registry=registry,
                settings=settings,
                standalone=True,
                identity="hearth",  # type: ignore[arg-type]
                clusterwide=not self._settings.namespaces,
                namespaces=self.namespaces,
                stop_flag=stop,
            )

    async def _pass_on(self, **cause: Any) -> None:
        metadata = cause["event"]["object"]["metadata"]
        self._tell(self._on_change, cause["param"], metadata, cause["type"] == "DELETED")

    async def _observe(
        self, stop: threading.Event, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        path = next((path for path in self._heard_at if request.url.path.endswith(path)), None)
        if path is None:
            return await send(request)
        watching = "watch" in request.url.query
        request.headers["Accept"] = METADATA if watching else METADATA_LIST
        if watching and path not in self._watched:
            request.url = request.url.update_query(timeoutSeconds=_FIRST_WATCH)
        response, asked_at = None, time.monotonic()
        try:
            response = await send(request)
        finally:
            # A kopf that was told to stop may outlive the start of the next one.
            if not stop.is_set():
                self._connected[path] = bool(watching and response and response.ok)
                # An API server that was away may be back with an etcd that was restored. A watch that went
                # on from its last version would then stay silent until etcd has counted up to that again.
                self._outdated |= watching and not self._connected[path]
        if watching:
            heard = partial(self._hear, stop, path)
            response.content = _Events(response.content, asked_at, heard)  # type: ignore[assignment]
        if stop.is_set():
            return response
        self._outdated |= response.status in (401, 403, 404)
        if watching:
            self._watched.add(path)
        elif response.ok:
            self._listed_at = time.monotonic()
            if "continue" not in request.url.query:
                # A list says nothing of what was deleted since the last watch broke off.
                if path in self._listed:
                    self._tell(self._on_gap)
                self._listed.add(path)
                self._lists_unheard[path] += 1
            elif self._lists_unheard[path] == 1:
                # A long list is no fault, unless it keeps starting over.
                self._heard_at[path] = self._listed_at
        return response

    def _hear(self, stop: threading.Event, path: str) -> None:
        if not stop.is_set():
            self._heard_at[path], self._lists_unheard[path] = time.monotonic(), 0

    def _tell(self, callback: Callable[..., None], *arguments: Any) -> None:
        with suppress(RuntimeError):  # The operator has stopped.
            self._loop.call_soon_threadsafe(callback, *arguments)
