"""kopf's watches, reduced to one message: this object changed.

They ask for metadata only, so no Secret's data and no template passes through them. kopf ends every task of
its loop when it fails, so it has a thread and a loop to itself, and is started anew whenever it dies or falls
silent. Its requests pass through here, which is how a silent watch is told from a quiet cluster.
"""

import asyncio
import logging
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import aiohttp
import kopf

from hearth.cloud.wire import Json
from hearth.kube import names
from hearth.kube.api import METADATA, METADATA_LIST, USER_AGENT, Kind, Kube
from hearth.kube.errors import KubeError, Missing
from hearth.kube.runtime import Settings

_CHECK_INTERVAL = 0.5
_PAUSE_BEFORE_RESTART = 1.0
_TIME_TO_PASS_A_LIST_ON = 3.0
# In watch timeouts. A watch that is well connects anew after one.
_SILENT_AFTER = 3
_DEAD_AFTER = 5
_log = logging.getLogger(__name__)


class _Response(aiohttp.ClientResponse):
    async def json(self, **options: Any) -> Any:
        """An empty list of metadata has `items: null`, which kopf cannot take."""
        body = await super().json(**options)
        return {**body, "items": []} if isinstance(body, dict) and body.get("items", ()) is None else body


class Watches:
    """`on_change` gets the kind, the metadata and whether the object is gone. `on_gap` says that changes may
    have been missed. Both are called on the loop that made this."""

    def __init__(
        self,
        kube: Kube,
        settings: Settings,
        kinds: Sequence[Kind],
        on_change: Callable[[Kind, Json, bool], None],
        on_gap: Callable[[], None],
    ) -> None:
        self._kube, self._settings, self._kinds = kube, settings, kinds
        self._on_change, self._on_gap = on_change, on_gap
        self._loop = asyncio.get_running_loop()
        scopes: Sequence[str | None] = settings.namespaces or [None]
        paths = [kind.path(scope) for kind in kinds for scope in scopes]
        self._heard_at = dict.fromkeys(paths, time.monotonic())
        self._connected = dict.fromkeys(paths, False)
        self._listed: set[str] = set()
        self._listed_at = time.monotonic()
        self._refused = False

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

    async def check_access(self) -> None:
        """Raises `KubeError` unless everything that is watched can be listed."""
        for path in self._heard_at:
            try:
                await self._kube.request("GET", path, query={"limit": "1"}, accept=METADATA_LIST)
            except Missing as error:
                advice = "Install it with `hearth crds | kubectl apply --server-side -f -`."
                raise Missing(error.status, f"The cluster has no CRD {names.CRD}. {advice}") from error

    async def run(self) -> None:
        while True:
            stop, started, self._refused = threading.Event(), time.monotonic(), False
            thread = threading.Thread(target=self._run_kopf, args=[stop], name="watches", daemon=True)
            thread.start()
            try:
                while thread.is_alive() and not self._refused and self._silence(started) < _SILENT_AFTER:  # noqa: ASYNC110
                    await asyncio.sleep(_CHECK_INTERVAL)
            finally:
                stop.set()
                await asyncio.to_thread(thread.join, 2)
            self._connected = dict.fromkeys(self._connected, False)
            await self._until_served()

    async def _until_served(self) -> None:
        told = ""
        while True:
            await asyncio.sleep(_PAUSE_BEFORE_RESTART)
            try:
                return await self.check_access()
            except KubeError as error:
                if str(error) != told:
                    _log.warning("The watches are down. %s", told := str(error))
                if isinstance(error, Missing):  # A restart would not bring the CRD back.
                    self._heard_at = dict.fromkeys(self._heard_at, time.monotonic())

    def _silence(self, since: float = 0.0) -> float:
        return (time.monotonic() - max(min(self._heard_at.values()), since)) / self._settings.watch_timeout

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
            kopf.on.event(group, version, kind.plural, id=kind.plural, param=kind, registry=registry)(
                self._pass_on
            )

        async with aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=connection.tls),
            headers={"User-Agent": USER_AGENT},
            proxy=connection.proxy,
            response_class=_Response,
            middlewares=[partial(self._observe, stop), connection.authenticate],
        ) as session:

            @kopf.on.login(registry=registry)
            async def log_in(**_: Any) -> kopf.AiohttpSession:
                return kopf.AiohttpSession(server=connection.server, aiohttp_session=session)

            await kopf.operator(
                registry=registry,
                settings=settings,
                standalone=True,
                identity="hearth",  # type: ignore[arg-type]
                clusterwide=not self._settings.namespaces,
                namespaces=self._settings.namespaces,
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
        response = None
        try:
            response = await send(request)
        finally:
            # A kopf that was told to stop may outlive the start of the next one.
            if not stop.is_set():
                self._connected[path] = bool(watching and response and response.ok)
        if stop.is_set():
            return response
        self._refused |= response.status in (401, 403, 404)
        if response.ok:
            self._heard_at[path] = time.monotonic()
            if not watching:
                self._listed_at = time.monotonic()
            if not watching and "continue" not in request.url.query:
                # A list says nothing of what was deleted since the last watch broke off.
                if path in self._listed:
                    self._tell(self._on_gap)
                self._listed.add(path)
        return response

    def _tell(self, callback: Callable[..., None], *arguments: Any) -> None:
        with suppress(RuntimeError):  # The operator has stopped.
            self._loop.call_soon_threadsafe(callback, *arguments)
