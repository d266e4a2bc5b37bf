"""Passes a signal to the replica that is active for its Stack, at the address in that replica's Lease."""

import asyncio
import math
import time
from urllib.parse import quote

import aiohttp
from aiohttp import web
from yarl import URL

from hearth.kube.client.api import Kube
from hearth.kube.client.errors import KubeError
from hearth.kube.leadership.leases import Lease, read_leases
from hearth.kube.logs import LastingWarning
from hearth.kube.signals.listener import DELIVERY, MISDIRECTED, Signal

# Seconds. A frozen replica accepts connections, so only a timeout frees a signal from it.
_ATTEMPT = 4.0
_LEASES_KEPT = 0.5
_HEADERS_KEPT = ("Content-Type", "Retry-After")


class Relay:
    def __init__(self, kube: Kube, identity: str) -> None:
        self._kube, self._identity = kube, identity
        self._leases: list[Lease] = []
        self._read_at = -math.inf
        self._reading = asyncio.Lock()
        self._holding = LastingWarning("Signals are being held.")
        self._session = aiohttp.ClientSession(
            timeout=aiohttp.ClientTimeout(total=_ATTEMPT), cookie_jar=aiohttp.DummyCookieJar()
        )

    async def aclose(self) -> None:
        await self._session.close()

    async def send(self, signal: Signal, shard: str) -> web.Response | None:
        """The active replica's answer, or None if there is none yet. Sending again is safe."""
        address = await self._address(signal.namespace, shard)
        if not address:
            return None
        parts = signal.namespace, signal.stack, signal.record, signal.token
        path = "/".join(quote(part, safe="") for part in parts)
        try:
            async with self._session.request(
                signal.method,
                URL(f"http://{address}/v1/{path}", encoded=True),
                data=signal.data,
                headers={DELIVERY: signal.delivery},
                allow_redirects=False,
            ) as reply:
                # A dead pod's address may be something else's by now.
                if reply.headers.get(DELIVERY) != signal.delivery or reply.status == MISDIRECTED:
                    return None
                kept = {name: reply.headers[name] for name in _HEADERS_KEPT if name in reply.headers}
                self._holding.clear()
                return web.Response(status=reply.status, body=await reply.read(), headers=kept)
        except (aiohttp.ClientError, TimeoutError, ValueError) as error:
            # The error's own text may quote the URL, which is a secret.
            self._holding.log(f"The active replica at {address} does not answer ({type(error).__name__}).")
            return None

    async def _address(self, namespace: str, shard: str) -> str:
        # While one signal waits for the API server, the others go by what is known.
        if time.monotonic() > self._read_at + _LEASES_KEPT and not self._reading.locked():
            async with self._reading:
                try:
                    async with asyncio.timeout(_ATTEMPT):
                        self._leases = await read_leases(self._kube, self._kube.connection.namespace)
                except (KubeError, TimeoutError) as error:
                    self._holding.log(f"The Leases cannot be listed. {error}")
                self._read_at = time.monotonic()
        for lease in self._leases:
            if lease.holder and lease.scope.covers(namespace, shard):
                return "" if lease.holder == self._identity else lease.signal_address
        return ""
