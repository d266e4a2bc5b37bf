"""The simulated cloud over HTTP, one loopback port for each service, for real OpenStack clients."""

import asyncio
import json
import re
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from functools import partial

import yaml
from aiohttp import web

from hearth.cloud.wire import OPERATOR_APIS, Api, Json, Request
from hearth.sandbox.openstack import keystone
from hearth.sandbox.openstack.cloud import Outcome, SimulatedCloud
from hearth.sandbox.openstack.core.rejections import Rejection, unknown_path
from hearth.sandbox.openstack.core.versions import OFFERS, service_name, version_document
from hearth.sandbox.openstack.core.world import REGION
from hearth.sandbox.openstack.shells.loopback import HOST, LoopbackPort, hang_up
from hearth.sandbox.openstack.shells.transport import exchange

_PROJECT_IN_PATH = re.compile(r"^/[0-9a-f]{32}(?=/|$)")


class HttpServer:
    """`origins` has each service's address, without its version."""

    def __init__(self, cloud: SimulatedCloud) -> None:
        self.cloud = cloud
        self._loop = asyncio.get_running_loop()
        self._listeners = {api: LoopbackPort(partial(self._respond, api)) for api in OPERATOR_APIS}
        self.origins = {api: f"http://{HOST}:{listener.port}" for api, listener in self._listeners.items()}
        self.auth_url = self.origins[Api.IDENTITY] + OFFERS[Api.IDENTITY].prefix
        with cloud.state() as world:
            world.origins.update(self.origins)

    def clouds_yaml(self, user: str = "demo", *, application_credential: bool = False) -> str:
        """A clouds.yaml with one cloud, named after the user."""
        entry: Json = {"region_name": REGION, "identity_api_version": "3"}
        with self.cloud.state() as world:
            account = world.users[user]
            auth = {"username": user, "password": account.password, "user_domain_id": "default"}
            auth |= {"project_name": world.projects.rows[account.project_id]["name"]}
            auth |= {"project_domain_id": "default"}
        if application_credential:
            path, body = f"/users/{account.id}/application_credentials", {"name": "hearth"}
            request = Request(Api.IDENTITY, "POST", path, body={"application_credential": body})
            made = self.cloud.handle(request, user).body["application_credential"]
            auth = {"application_credential_id": made["id"], "application_credential_secret": made["secret"]}
            entry["auth_type"] = "v3applicationcredential"
        return yaml.safe_dump({"clouds": {user: entry | {"auth": {"auth_url": self.auth_url, **auth}}}})

    async def serve(self, started: Future["HttpServer"], stop: Future[None]) -> None:
        await self._switch_ports()
        self.cloud.faults.watchers.append(self._follow_outages)
        started.set_result(self)
        await asyncio.wrap_future(stop)
        self.cloud.faults.watchers.remove(self._follow_outages)
        await asyncio.gather(*(listener.close() for listener in self._listeners.values()))

    def _follow_outages(self) -> None:
        """For the thread that changed the faults. Returns once the ports agree with them."""
        asyncio.run_coroutine_threadsafe(self._switch_ports(), self._loop).result()

    async def _switch_ports(self) -> None:
        for api, listener in self._listeners.items():
            listener.switch(not self.cloud.faults.is_down(api))

    async def _respond(self, api: Api, http: web.BaseRequest) -> web.Response:
        outcome = await self._outcome(api, http)
        if isinstance(outcome, Exception):
            hang_up(http.transport)
            return web.Response()
        headers = {name: value.encode("latin-1").decode() for name, value in outcome.headers.items()}
        if isinstance(outcome.body, bytes):
            return web.Response(status=outcome.status, body=outcome.body, headers=headers)
        if outcome.body is None or isinstance(outcome.body, str):
            return web.Response(status=outcome.status, body=(outcome.body or "").encode(), headers=headers)
        return web.json_response(outcome.body, status=outcome.status, headers=headers)

    async def _outcome(self, api: Api, http: web.BaseRequest) -> Outcome:
        version, _, rest = http.rel_url.raw_path[1:].partition("/")
        path = _PROJECT_IN_PATH.sub("", f"/{rest}") if api in (Api.COMPUTE, Api.VOLUME) else f"/{rest}"
        if version and f"/{version}" != OFFERS[api].prefix and (api, version) != (Api.LOAD_BALANCER, "v2.0"):
            return unknown_path(api)
        if not rest:
            return version_document(api, self.origins[api], self.cloud.faults, at_root=not version)
        if api is Api.OBJECT_STORE:
            return await self._swift_outcome(http, rest)
        try:
            body = json.loads(await http.content.read() or "null")
        except ValueError:
            return Rejection(400, "Malformed request body").reply(api)
        with self.cloud.state() as world:
            user = keystone.token_user(world, http.headers.get("X-Auth-Token", ""))
        if (api, http.method, path) == (Api.IDENTITY, "POST", "/auth/tokens"):
            user = ""
        if user is None:
            return keystone.unauthorized().reply(Api.IDENTITY)
        if api is Api.IMAGE and http.method == "PATCH" and "json-patch" not in http.content_type:
            return Rejection(415, "Unsupported Content-Type").reply(api)
        query = {name: http.query.getall(name) for name in http.query}
        version_asked, revision = _version(api, http), http.headers.get("If-Match")
        accepted = {"accept": http.headers.get("Accept", "*/*")}
        accepted |= {"x-subject-token": subject} if (subject := http.headers.get("X-Subject-Token")) else {}
        request = Request(api, http.method, path, query, body, version_asked, revision, accepted)
        return await exchange(self.cloud, request, user)

    async def _swift_outcome(self, http: web.BaseRequest, rest: str) -> Outcome:
        """The path names the project, a body is any text, and a signature can stand in for the token."""
        account, _, path = rest.partition("/")
        with self.cloud.state() as world:
            members = [user.name for user in world.users.values() if account == f"AUTH_{user.project_id}"]
            user = keystone.token_user(world, http.headers.get("X-Auth-Token", ""))
        user = members[0] if members and "temp_url_sig" in http.query else user
        if user is None or user not in members:
            return Rejection(403 if user else 401, "Access was denied.").reply(Api.OBJECT_STORE)
        headers = {name.decode().lower(): value.decode("latin-1") for name, value in http.raw_headers}
        text = (await http.content.read()).decode(errors="replace")
        request = Request(Api.OBJECT_STORE, http.method, f"/{path}", dict(http.query), text, headers=headers)
        return await exchange(self.cloud, request, user)


def _version(api: Api, http: web.BaseRequest) -> str | None:
    if api is Api.SHARES:
        return http.headers.get("X-OpenStack-Manila-API-Version")
    service, _, version = http.headers.get("OpenStack-API-Version", "").partition(" ")
    if service == service_name(api):
        return version
    return http.headers.get("X-OpenStack-Nova-API-Version") if api is Api.COMPUTE else None


@contextmanager
def serve_in_thread(cloud: SimulatedCloud) -> Iterator[HttpServer]:
    """Serve from a thread of its own, for callers that block."""
    started: Future[HttpServer] = Future()
    stop: Future[None] = Future()

    async def run() -> None:
        try:
            await HttpServer(cloud).serve(started, stop)
        except Exception as error:
            if started.done():
                raise
            started.set_exception(error)

    thread = threading.Thread(target=lambda: asyncio.run(run()), name="simulated-openstack", daemon=True)
    thread.start()
    try:
        yield started.result()
    finally:
        stop.set_result(None)
        thread.join()
