"""One request, with all that a handler needs to answer it."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple
from urllib.parse import quote

import msgspec
from aiohttp import web
from cachetools import LRUCache

from hearth.api.access.projects import Projects
from hearth.api.access.rates import Rates
from hearth.api.access.tokens import Caller, Tokens
from hearth.api.errors import Fault, bad_request
from hearth.cloud.http.delegation import ServiceUser
from hearth.cloud.login.credentials import Credentials
from hearth.cloud.login.guard import Guard
from hearth.cloud.traffic import Channel, Channels
from hearth.cloud.wire import Json
from hearth.engine.model.goals import ANY_SIGNAL_URL, Host
from hearth.kube import processor
from hearth.kube.client.api import Kube
from hearth.kube.client.decoding import excess
from hearth.kube.processor import Evaluations
from hearth.kube.signals.relay import Relay
from hearth.query.cluster import ClusterAccess
from hearth.template.data.limits import DEFAULT_LIMITS, Limits
from hearth.template.files.bundle import Bundle

LARGEST_BODY = 2**20
_DEEPEST_BODY = 100
_MOST_OWNERS, _MOST_RESOURCES, _MOST_INPUT_BYTES = 200_000, 30_000, 16 * 2**20
_TIME_TO_SEND = 30.0
_TRUTHS = {"true": True, "false": False}


@dataclass(frozen=True)
class Options:
    """The flags of `hearth api`. Times are in seconds."""

    listen: tuple[str, int]
    service_credentials: Credentials
    metrics_listen: tuple[str, int] | None = None
    create_namespaces: bool = False
    keep_deleted: float = 7 * 86400.0
    token_cache: float = 30.0
    rate: int = 500
    max_stacks: int = 2000
    limits: Limits = DEFAULT_LIMITS


class Services:
    """What all requests to one replica share. None of it is needed after a restart."""

    def __init__(self, kube: Kube, relay: Relay, options: Options) -> None:
        self.kube, self.relay, self.options = kube, relay, options
        self.user, self.channels = ServiceUser(options.service_credentials, Guard()), Channels()
        self.tokens, self.rates = Tokens(self.user, options.token_cache), Rates(options.rate)
        self.projects = Projects(kube, create=options.create_namespaces)
        self.owners = LRUCache[tuple[str, str], str](_MOST_OWNERS)
        """By namespace and the id of something inside a Stack, the Stack that it was last seen in."""
        self.sent_inputs = LRUCache[object, Bundle](
            _MOST_INPUT_BYTES, lambda each: len(msgspec.json.encode(each))
        )
        """By a Stack's UID and generation. A request's Secret is written once."""
        self.resource_lists = LRUCache[object, list[Json]](_MOST_RESOURCES, lambda each: len(each) + 1)


@dataclass
class Call:
    """`namespace` is that of the project in the path, and empty if that has none."""

    http: web.Request
    services: Services
    caller: Caller
    project_id: str
    namespace: str
    exits: ExitStack

    def __getitem__(self, name: str) -> str:
        return self.http.match_info[name]

    @property
    def base(self) -> str:
        return f"{root_url(self.http)}/v1/{quote(self.project_id, safe='')}"

    @property
    def limits(self) -> Limits:
        return self.services.options.limits

    def cluster(self, namespace: str = "") -> ClusterAccess:
        namespace = namespace or self.namespace
        assert namespace, "no namespace would mean all of them"
        return ClusterAccess(self.services.kube, namespace, lambda _: None, limits=self.limits)

    @cached_property
    def host(self) -> Host:
        """For reading in the cloud with the caller's own token."""

        async def connect() -> Channel:
            return await self.services.channels.open(self.services.user.holding(self.caller.access))

        return Host(connect, offload=Evaluations().run, limits=self.limits, signal_url=ANY_SIGNAL_URL)

    def flag(self, name: str, *, default: bool = False) -> bool:
        return truth(self.http.query.get(name, default), name)

    def number(self, name: str) -> int | None:
        if (text := self.http.query.get(name)) and not re.fullmatch("[0-9]{1,9}", text):
            raise bad_request(f"{name} must be a whole number, and not negative.")
        return int(text) if text else None

    def wanted(self, name: str) -> list[str]:
        return self.http.query.getall(name, [])

    async def body(self) -> Json:
        try:
            async with asyncio.timeout(_TIME_TO_SEND):
                data = await self.http.read()
        except TimeoutError:
            raise Fault(408, "HTTPRequestTimeout", "The body did not come in time.") from None
        return await processor.read(_decode, data) if data.strip() else {}


Handler = Callable[[Call], Awaitable[Json | web.Response]]


class Route(NamedTuple):
    """`path` follows /v1/PROJECT. One that `only_reads` is open to readers, whatever its method."""

    method: str
    path: str
    handler: Handler
    only_reads: bool = False


def root_url(http: web.Request) -> str:
    """As the client has reached it. The headers of a proxy only change the links in that client's reply."""
    scheme, host, prefix = (
        http.headers.get(f"X-Forwarded-{part}", "").partition(",")[0].strip()
        for part in ("Proto", "Host", "Prefix")
    )
    return f"{scheme or http.scheme}://{host or http.host}{prefix.rstrip('/')}"


def truth(value: object, name: str) -> bool:
    if (found := _TRUTHS.get(str(value).lower())) is None:
        raise bad_request(f"{name} must be true or false.")
    return found


def _decode(data: bytes) -> Json:
    if fault := excess(data, _DEEPEST_BODY):
        raise Fault(400, "RequestLimitExceeded", f"The body {fault}.")
    try:
        return msgspec.json.decode(data, type=Json | None) or {}
    except ValueError as error:
        raise bad_request(f"The body must be a JSON object: {error}") from None
