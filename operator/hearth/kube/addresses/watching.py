"""Keeps the guard's knowledge of the cluster's own addresses up to date.

What was once known stays closed while the API server is away or refuses to tell.
"""

import asyncio
import logging
import socket
from contextlib import suppress

from yarl import URL

from hearth.cloud.login.cluster import Cluster, Place
from hearth.cloud.wire import Json
from hearth.kube.addresses.places import AddressSource, places, sources
from hearth.kube.client.api import Kube
from hearth.kube.client.errors import KubeError, KubeMissing, KubeRefusal
from hearth.kube.client.streams import watch_events
from hearth.kube.logs import LastingWarning
from hearth.kube.settings import Settings

_PAGE = "250"
_PAUSE = 2.0
_LOOPBACK = ("127.0.0.0/8", "::1")
_log = logging.getLogger(__name__)


class AddressWatches:
    """Call `read` before any Stack is served, and then keep `run` going."""

    def __init__(self, kube: Kube, settings: Settings) -> None:
        cluster = settings.guard.closure.cluster if settings.guard.closure else Cluster()
        self._cluster, self._interval = cluster, settings.watch_timeout
        self._followers = [_Follower(kube, settings, cluster, each) for each in sources(settings.namespaces)]
        server = URL(kube.connection.server)
        cluster.api_server = (server.raw_host or "").rstrip("."), server.port or 443
        self._api_server: list[Place] = []

    async def read(self) -> None:
        """Raises `KubeError` if the API server gives no answer."""
        await asyncio.gather(self._resolve_api_server(), *(each.read() for each in self._followers))

    async def run(self) -> None:
        async with asyncio.TaskGroup() as group:
            for follower in self._followers:
                group.create_task(follower.run())
            while True:
                await asyncio.sleep(self._interval)
                await self._resolve_api_server()

    async def _resolve_api_server(self) -> None:
        host, port = self._cluster.api_server
        with suppress(OSError):  # Behind a proxy its name need not resolve here.
            found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
            resolved = list(places((address[0] for *_, address in found), [port]))
            if any(place.network.is_loopback for place in resolved):
                resolved += places(_LOOPBACK, [port])
            self._cluster.exchange(self._api_server, resolved)
            self._api_server = resolved


class _Follower:
    def __init__(self, kube: Kube, settings: Settings, cluster: Cluster, source: AddressSource) -> None:
        self._kube, self._settings, self._cluster, self._source = kube, settings, cluster, source
        self._known: dict[str, list[Place]] = {}
        self._version = ""
        """Where a watch can begin. Empty if the last list was refused."""
        self._refused = LastingWarning(f"Tenants may reach addresses that only {source.path} would tell.")

    async def read(self) -> None:
        self._version, listed, source = "", set(), self._source
        try:
            async for page in self._kube.pages(source.path, fieldSelector=source.fields, limit=_PAGE):
                for found in page["items"]:
                    self._note(found)
                    listed.add(found["metadata"]["uid"])
            self._version = page["metadata"]["resourceVersion"]
            self._refused.clear()
        except KubeMissing:
            pass  # This cluster has no such kind.
        except KubeRefusal as refusal:
            self._refused.log(refusal)
            return
        for uid in self._known.keys() - listed:
            self._cluster.exchange(self._known.pop(uid), ())

    async def run(self) -> None:
        """Each watch is followed by a list, which also mends what a restore of etcd has undone."""
        pause: float = self._settings.watch_timeout
        connection, resync = self._kube.connection, self._settings.resync
        while True:
            if self._version:
                path, fields = self._source.path, self._source.fields
                with suppress(KubeError):
                    async for event in watch_events(
                        connection, path, resync, self._version, fieldSelector=fields
                    ):
                        self._note(event["object"], gone=event["type"] == "DELETED")
                pause = _PAUSE
            await asyncio.sleep(pause)
            try:
                await self.read()
                pause = self._settings.watch_timeout
            except KubeError as error:
                _log.debug("Cannot list %s. %s", self._source.path, error)
                pause = _PAUSE

    def _note(self, found: Json, *, gone: bool = False) -> None:
        uid, now = found["metadata"]["uid"], [] if gone else list(self._source.places(found))
        self._cluster.exchange(self._known.pop(uid, ()), now)
        if now:
            self._known[uid] = now
