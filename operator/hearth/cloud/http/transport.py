"""`wire.Transport` over HTTP.

Tokens, backoff and endpoints are kept on the event loop, so they need no lock. Each service has threads of
its own for the blocking calls, so that one that hangs does not hold up the others.
"""

import asyncio
import math
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any, Generic, TypeVar
from urllib.parse import quote, urlencode

import msgspec

from hearth.cloud.errors import CredentialsInvalid, NoSuchService, NotSent, Unavailable
from hearth.cloud.http.connections import Connections, NoReply, NotConnected
from hearth.cloud.http.endpoints import Endpoint, endpoint_of
from hearth.cloud.http.keystone import USER_AGENT, IssuedToken, Keystone
from hearth.cloud.login.credentials import Credentials
from hearth.cloud.login.guard import Guard
from hearth.cloud.login.lockout import Lockout, PasswordRefused
from hearth.cloud.profile import profile_of
from hearth.cloud.traffic import SLOW_REPLY
from hearth.cloud.wire import VERSIONS, Api, Identity, Reply, Request

T = TypeVar("T")

# Seconds. Services go on using a token after they have answered, so it is renewed well before its end.
_RENEWAL_MARGIN = 600.0
_FIRST_BACKOFF = 2.0
_LONGEST_BACKOFF = 60.0
_PAUSE_BETWEEN_RENEWALS = 10.0
_CATALOG_AGE_WORTH_A_LOGIN = 60.0


class HttpTransport:
    """One credential's way to its cloud, for one event loop. Share it, and `close` it when done.

    `timeout` bounds the wait for each whole reply, unless the credentials do. `workers` is the most requests
    in flight to one service. Transports with the same password must share their `lockout`.
    A login that outlasts `patience` goes on, but raises `NotSent` for those who wait for it.
    A request's path is sent as given, so the caller quotes the names in it. `permit` runs in the
    sending thread, after any login and any queue, and raises to keep a change from leaving.
    One that is `beside` another uses that one's threads and connections, and is never closed itself.
    """

    def __init__(
        self,
        credentials: Credentials,
        guard: Guard,
        timeout: float = 60.0,
        *,
        workers: int = 16,
        patience: float = SLOW_REPLY,
        clock: Callable[[], float] = time.monotonic,
        permit: Callable[[], None] = lambda: None,
        lockout: Lockout | None = None,
        beside: "HttpTransport | None" = None,
    ) -> None:
        self.lockout = lockout or Lockout()
        self._permit = permit
        self._patience = patience
        self._auth_url, self._routes = credentials.auth_url, credentials.routes
        self._clock = clock
        self._connections: Connections = (
            beside._connections
            if beside
            else Connections(guard, credentials.tls, credentials.timeout or timeout, workers)
        )
        self._threads: dict[Api, ThreadPoolExecutor] = (
            beside._threads
            if beside
            else {api: ThreadPoolExecutor(workers, f"hearth-{api.value}") for api in Api}
        )
        self._keystone = Keystone(credentials, self._connections)
        self._closed = False
        self._identity: Identity | None = None
        self._login: IssuedToken | None = None
        self._logging_in: _Shared[IssuedToken] | None = None
        self._asked_at = self._logged_in_at = self._renew_at = self._refused_until = -math.inf
        self._refusal: CredentialsInvalid | None = None
        self._backoff = _FIRST_BACKOFF
        self._distrusts_tokens_until: dict[Api, float] = {}

    async def identify(self) -> Identity:
        return (await self._current_login()).identity

    async def locate(self, api: Api) -> str:
        return self._endpoint(api, await self._current_login()).root

    async def send(self, request: Request) -> Reply:
        login = await self._current_login()
        reply = await self._send_as(login, request)
        if reply.status != 401 or self._clock() < self._distrusts_tokens_until.get(request.api, -math.inf):
            return reply
        if self._login is login:
            self._login = None
        reply = await self._send_as(await self._current_login(), request)
        if reply.status == 401:
            # The service refuses even a new token. Logging in for each request would only flood Keystone.
            self._distrusts_tokens_until[request.api] = self._clock() + _PAUSE_BETWEEN_RENEWALS
        return reply

    def retry_login(self) -> None:
        """Lets the next call try a login that was refused."""
        self._refused_until = -math.inf
        self.lockout.excuse()

    async def close(self) -> None:
        """Calls already handed to a thread end by themselves; later ones raise `NotSent`."""
        self._closed = True
        for threads in self._threads.values():
            threads.shutdown(wait=False)
        self._connections.close()

    async def _current_login(self) -> IssuedToken:
        if self._login and self._clock() < self._renew_at:
            return self._login
        if (refusal := self._refusal) and self._clock() < self._refused_until:
            raise CredentialsInvalid(
                refusal.api, refusal.detail, status=refusal.status, request_id=refusal.request_id
            )
        if self._logging_in is None or self._logging_in.task.done():
            self._logging_in = _Shared(self._log_in(), self._patience)
        try:
            return await self._logging_in.result(Api.IDENTITY, self._auth_url)
        except NotSent:
            if self._login is None or self._clock() >= self._logged_in_at + self._login.lifetime:
                raise
            self._renew_at = self._clock() + _PAUSE_BETWEEN_RENEWALS
            return self._login

    async def _log_in(self) -> IssuedToken:
        began = self._asked_at = self._clock()
        try:
            login = await self.lockout.attempt(self._ask_keystone)
            self._hold_identity(login.identity)
        except PasswordRefused:
            self._login = None
            raise
        except CredentialsInvalid as refusal:
            self._login, self._refusal = None, refusal
            self._refused_until = self._clock() + self._backoff
            self._backoff = min(self._backoff * 2, _LONGEST_BACKOFF)
            raise
        self._login, self._refusal, self._backoff = login, None, _FIRST_BACKOFF
        self._logged_in_at = began
        self._renew_at = began + max(login.lifetime - _RENEWAL_MARGIN, login.lifetime / 2)
        return login

    async def _ask_keystone(self, in_doubt: bool) -> IssuedToken:
        return await self._in_thread(Api.IDENTITY, partial(self._keystone.log_in, in_doubt))

    def _hold_identity(self, identity: Identity) -> None:
        """A project made anew under the old name would answer that every object of the old one is gone."""
        first = self._identity = self._identity or identity
        # The catalog may come to list an address of clouds.yaml's under some region. It is the same address.
        if replace(identity, other_regions=first.other_regions) != first:
            raise CredentialsInvalid(
                Api.IDENTITY,
                f"The credentials now lead to user {identity.user_id} in project {identity.project_id} and "
                f"region {identity.region}; they led to {first.user_id} in {first.project_id} and "
                f"{first.region}. If that is meant, put the new user_id and project_id in clouds.yaml.",
            )

    async def _send_as(self, login: IssuedToken, request: Request) -> Reply:
        endpoint = self._endpoint(request.api, login)
        try:
            return await self._in_thread(request.api, partial(self._exchange, endpoint, login.token, request))
        except NotSent:
            self._doubt_catalog()
            raise

    def _endpoint(self, api: Api, login: IssuedToken) -> Endpoint:
        if api not in login.catalog:
            self._doubt_catalog()
            route = self._routes[api]
            where = route.region or login.identity.region
            raise NoSuchService(api, f"the cloud's catalog has no such service in {where} ({route})")
        return endpoint_of(api, login.catalog[api], login.identity.project_id)

    def _doubt_catalog(self) -> None:
        """The catalog comes with the token, so only a new one shows a service that was added or moved."""
        self._renew_at = min(self._renew_at, self._asked_at + _CATALOG_AGE_WORTH_A_LOGIN)

    async def _in_thread(self, api: Api, call: Callable[[], T]) -> T:
        if self._closed:
            raise NotSent(api, "the connection to this cloud was closed")
        return await asyncio.get_running_loop().run_in_executor(self._threads[api], call)

    def _exchange(self, endpoint: Endpoint, token: str, request: Request) -> Reply:
        url = f"{endpoint.root}/" if request.path == VERSIONS else endpoint.base + request.path
        if request.query:
            url += "?" + urlencode(request.query, doseq=True, quote_via=quote)
        headers = {"X-Auth-Token": token, "accept": "application/json", "User-Agent": USER_AGENT}
        profile = profile_of(request.api)
        if request.microversion:
            forms = profile.microversion_headers or {"OpenStack-API-Version": f"{request.api.value} {{}}"}
            headers |= {name: form.format(request.microversion) for name, form in forms.items()}
        if request.if_match:
            headers["If-Match"] = request.if_match
        headers |= request.headers
        body = None
        if request.body is not None:
            body = msgspec.json.encode(request.body)
            headers["Content-Type"] = profile.content_types.get(request.method, "application/json")
        repeatable = request.method in ("GET", "HEAD")
        if not repeatable:
            self._permit()
        try:
            reply = self._connections.exchange(request.method, url, headers, body, repeatable=repeatable)
        except NotConnected as error:
            raise NotSent(request.api, str(error)) from error
        except NoReply as error:
            raise Unavailable(request.api, str(error)) from error
        if reply.status == 200 and "accept" in request.headers:
            return Reply(reply.status, reply.content, reply.headers)
        return reply.decoded()


class _Shared(Generic[T]):
    """Work that many wait for. It goes on when they give up, so that a slow cloud still gets to answer."""

    def __init__(self, work: Coroutine[Any, Any, T], patience: float) -> None:
        self.task = asyncio.create_task(work)
        # A failure is not logged as lost when nobody waits any more.
        self.task.add_done_callback(lambda done: done.cancelled() or done.exception())
        self._patience, self._began = patience, time.monotonic()

    async def result(self, api: Api, url: str) -> T:
        if not self.task.done():
            await asyncio.wait([self.task], timeout=max(self._began + self._patience - time.monotonic(), 0))
        if not self.task.done():
            raise NotSent(api, f"no reply from {url[:200]} for {self._patience:g} s so far")
        return self.task.result()
