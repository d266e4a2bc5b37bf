"""From a credentials Secret to a logged-in channel. Stacks with equal credentials share one login."""

import asyncio
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from weakref import WeakValueDictionary

from hearth.cloud.http import HttpTransport
from hearth.cloud.login.credentials import Credentials
from hearth.cloud.login.guard import Guard
from hearth.cloud.traffic import Channel, Channels
from hearth.cloud.wire import Json
from hearth.kube import names, processor
from hearth.kube.client.api import secret_data
from hearth.resources.core.outcomes import Blocked, Reason

_KEPT_AFTER_USE = 8


class Clouds:
    """Transports are never closed by hand, since a step in flight may still hold one that was rotated out.
    Their threads and sockets go with the last reference."""

    def __init__(self, guard: Guard, channels: Channels, permit: Callable[[], None]) -> None:
        self.channels, self._guard, self._permit = channels, guard, permit
        self._accesses: WeakValueDictionary[object, Access] = WeakValueDictionary()
        self._transports: WeakValueDictionary[str, HttpTransport] = WeakValueDictionary()
        # So that a Stack which follows another does not log in anew.
        self._recent: deque[HttpTransport] = deque(maxlen=_KEPT_AFTER_USE)

    def access(self, secret: Json, cloud_name: str) -> "Access":
        """The same object for as long as the credentials are the same."""
        data, name = secret_data(secret), secret["metadata"]["name"]
        key = name, data.get(names.CLOUDS_KEY), cloud_name, data.get(names.CACERT_KEY)
        return self._accesses.get(key) or self._accesses.setdefault(key, Access(self, *key))

    async def transport(self, credentials: Credentials) -> HttpTransport:
        transport = self._transports.get(credentials.fingerprint)
        if transport is None:
            made = await processor.read(partial(HttpTransport, credentials, self._guard, permit=self._permit))
            transport = self._transports.setdefault(credentials.fingerprint, made)
            self._recent.append(transport)
        return transport


@dataclass(eq=False, repr=False)
class Access:
    clouds: Clouds
    secret: str
    clouds_yaml: bytes | None
    cloud_name: str
    cacert: bytes | None
    warning: str = ""
    """About the file, once `connect` has read it."""
    _transport: HttpTransport | None = None
    _turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    _untried: bool = True

    async def connect(self) -> Channel:
        if self.clouds_yaml is None:
            raise Blocked(Reason.CREDENTIALS_INVALID, f"Secret {self.secret} has no key {names.CLOUDS_KEY}.")
        async with self._turn:
            if self._transport is None:
                given = self.clouds_yaml, self.cloud_name, self.cacert
                credentials = await processor.read(partial(Credentials.parse, *given))
                self.warning = credentials.warning and f"Secret {self.secret}: {credentials.warning}"
                self._transport = await self.clouds.transport(credentials)
        channel = await self.clouds.channels.open(self._transport)
        if self._untried:
            self._untried = False
            # What passed for an outage may have been the former credentials' fault, such as a wrong cacert.
            channel.probe_now()
        return channel
