"""The server from start to stop, and what every request passes through: its token, its limits, its errors."""

import asyncio
import logging
import time
import uuid
from contextlib import AsyncExitStack, ExitStack, aclosing
from functools import partial

from aiohttp import web
from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector, generate_latest

from hearth.api.access import rates
from hearth.api.access.call import LARGEST_BODY, Call, Options, Route, Services, root_url
from hearth.api.errors import Fault, forbidden, json_reply
from hearth.api.reading.found import link
from hearth.api.routes import (
    actions,
    catalog,
    events,
    inputs,
    previews,
    resources,
    snapshots,
    software,
    stacks,
)
from hearth.api.writing import checks
from hearth.api.writing.sweeping import keep_sweeping
from hearth.cloud.errors import CloudError
from hearth.engine.ledger.store import StoreUnavailable
from hearth.kube import processor
from hearth.kube.client.api import Kube
from hearth.kube.client.config import Connection
from hearth.kube.client.errors import KubeConflict, KubeError, KubeMissing, KubeRefusal
from hearth.kube.ledgers.store import OVER_QUOTA
from hearth.kube.process import health
from hearth.kube.signals.relay import Relay
from hearth.query.errors import UserError
from hearth.template.data.errors import TemplateError

_MODULES = (stacks, inputs, previews, actions, resources, events, snapshots, software, catalog)
_TIME_TO_FINISH = 10.0
_log = logging.getLogger(__name__)


class Server:
    def __init__(self, services: Services) -> None:
        self._services, self._registry = services, CollectorRegistry()
        self._count = Counter(
            "hearth_api_requests",
            "Requests to Heat's API.",
            ["method", "route", "status"],
            registry=self._registry,
        )
        self._seconds = Histogram(
            "hearth_api_request_duration_seconds", "How long they took.", ["route"], registry=self._registry
        )
        ProcessCollector(registry=self._registry)

    def routes(self) -> list[web.RouteDef]:
        served = [
            *previews.FIRST,
            *stacks.REDIRECTS,
            *(route for module in _MODULES for route in module.ROUTES),
        ]
        return [
            *(web.get(path, _versions) for path in ("/", "/v1", "/v1/", "/v1/{project}", "/v1/{project}/")),
            *(
                web.route(route.method, f"/v1/{{project}}{route.path}", partial(self._answer, route))
                for route in served
            ),
            web.route("*", "/{path:.*}", _no_route),
        ]

    def probes(self) -> list[web.RouteDef]:
        """A replica that cannot reach Keystone stays ready, since no other could, and it can say why."""

        async def alive(_: web.Request) -> web.Response:
            return web.Response(text="ok\n")

        async def metrics(_: web.Request) -> web.Response:
            return web.Response(body=generate_latest(self._registry), content_type="text/plain")

        return [web.get("/healthz", alive), web.get("/readyz", alive), web.get("/metrics", metrics)]

    async def _answer(self, route: Route, http: web.Request) -> web.Response:
        began, request_id = time.monotonic(), f"req-{uuid.uuid4()}"
        try:
            reply = await self._handle(route, http)
        except Exception as error:
            reply = _explain(error).reply()
        reply.headers["X-Openstack-Request-Id"] = request_id
        seconds, method = time.monotonic() - began, route.method if route.method != "*" else "ANY"
        self._count.labels(method, route.path, reply.status).inc()
        self._seconds.labels(route.path).observe(seconds)
        level = logging.DEBUG if http.method == "GET" else logging.INFO
        _log.log(
            level,
            "%s %s in %.3f s: %d",
            http.method,
            http.path[:500],
            seconds,
            reply.status,
            extra={"request_id": request_id},
        )
        return reply

    async def _handle(self, route: Route, http: web.Request) -> web.Response:
        services, project_id = self._services, http.match_info["project"]
        if (http.content_length or 0) > LARGEST_BODY:
            raise web.HTTPRequestEntityTooLarge(LARGEST_BODY, http.content_length or 0)
        caller = await services.tokens.caller(http.headers.get("X-Auth-Token", ""))
        writes = http.method != "GET" and not route.only_reads
        if not caller.project_id or (project_id != caller.project_id and not caller.is_admin):
            raise forbidden("The token is not for the project in the URL.")
        if not (caller.may_write if writes else caller.may_read):
            raise forbidden(f"This needs the role {'member' if writes else 'reader'} in the project.")
        with ExitStack() as exits:
            exits.enter_context(services.rates.admit(caller.project_id, rates.WRITE if writes else 1))
            processor.namespace.set(caller.project_id)
            call = Call(
                http, services, caller, project_id, await services.projects.namespace(project_id), exits
            )
            answer = await route.handler(call)
        return answer if isinstance(answer, web.Response) else json_reply(answer)


async def serve(connection: Connection, options: Options, stop: asyncio.Event) -> None:
    """Raises `KubeError` or `CloudError` if it cannot start."""
    async with AsyncExitStack() as exits:
        kube = await exits.enter_async_context(Kube(connection))
        services = Services(kube, await exits.enter_async_context(aclosing(Relay(kube, "api"))), options)
        exits.push_async_callback(services.user.close)
        await asyncio.gather(services.user.identify(), services.projects.all())
        server = Server(services)
        if options.metrics_listen:
            url = await exits.enter_async_context(health.listening(options.metrics_listen, server.probes()))
            _log.info("Serving probes and metrics on %s", url)
        own = [] if options.metrics_listen else server.probes()
        url = await exits.enter_async_context(
            health.listening(options.listen, own + server.routes(), _TIME_TO_FINISH)
        )
        _log.info("Listening on %s", url)
        exits.callback(asyncio.create_task(keep_sweeping(services)).cancel)
        await stop.wait()


async def _versions(http: web.Request) -> web.Response:
    version = {"id": "v1.0", "status": "CURRENT", "links": [link(f"{root_url(http)}/v1/")]}
    return json_reply({"versions": [version]}, 300)


async def _no_route(http: web.Request) -> web.Response:
    return Fault(404, "HTTPNotFound", "Heat's API has no such path, or not with this method.").reply()


def _explain(error: Exception) -> Fault:
    match error:
        case Fault():
            return error
        case TemplateError():
            return checks.refusal(error)
        case web.HTTPRequestEntityTooLarge():
            return Fault(413, "RequestLimitExceeded", f"A body may have {LARGEST_BODY} bytes.")
        case UserError() | KubeConflict():
            return Fault(409, "ActionInProgress", "Something else has changed it meanwhile. Try again.")
        case KubeMissing():
            return Fault(404, "EntityNotFound", "It is gone.")
        case KubeRefusal() if error.status == 403 and OVER_QUOTA in str(error):
            return Fault(400, "RequestLimitExceeded", "A quota of the project's namespace is used up.")
        case KubeError() | CloudError() | StoreUnavailable():
            _log.warning("%s", error)
            where = error.api.project if isinstance(error, CloudError) else "Kubernetes"
            return Fault(
                503,
                "ServiceUnavailable",
                f"{where} is away, or refuses Hearth. The log of `hearth api` has more.",
            )
    _log.error("An unexpected error.", exc_info=error)
    return Fault(500, "InternalError", f"Hearth failed with {type(error).__name__}. Its log has more.")
