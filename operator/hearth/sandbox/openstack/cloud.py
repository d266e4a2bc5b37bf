"""The simulated cloud: a request goes in and a reply comes out, with no I/O, clock or chance of its own."""

import json
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from random import Random
from typing import NamedTuple

import msgspec

from hearth.cloud.wire import VERSIONS, Api, Identity, Json, Reply, Request
from hearth.sandbox.openstack import keystone, seed
from hearth.sandbox.openstack.core.call import ApiCall, resolve
from hearth.sandbox.openstack.core.faults import FaultEffect, Faults, ReplyLost, Rule, ServiceDown
from hearth.sandbox.openstack.core.rejections import Rejection, forbidden, proxy_page, unknown_path
from hearth.sandbox.openstack.core.versions import minor_version, service_name, version_document
from hearth.sandbox.openstack.core.world import REGION, World
from hearth.sandbox.openstack.inventory import inventory
from hearth.sandbox.openstack.neutron.extensions import without_absent

_LONGEST_QUERY = 8000
_LOG_LENGTH = 100_000

Outcome = Reply | ServiceDown | ReplyLost


class Logged(NamedTuple):
    """A request that reached a service. `status` is what the service answered, even if that was lost."""

    user: str
    method: str
    api: Api
    path: str
    status: int


class SimulatedCloud:
    """Safe to call from any thread. Every user's password is `lab` until it is set."""

    def __init__(self, now: Callable[[], float], random: Random) -> None:
        self._lock = threading.RLock()
        self.faults = Faults(self._catch_up)
        self.requests: deque[Logged] = deque(maxlen=_LOG_LENGTH)
        self._world = World(now, random, self.faults)
        seed.seed(self._world)

    @contextmanager
    def state(self) -> Iterator[World]:
        """The cloud's tables as they are now, for checks that must see everything."""
        with self._lock:
            self._world.catch_up()
            yield self._world

    def add_project(self, name: str) -> None:
        """A project with a user of the same name and a network named `private`."""
        with self.state() as world:
            seed.add_project(world, name)

    def add_user(self, name: str, project: str = "demo") -> None:
        with self.state() as world:
            seed.add_user(world, name, world.users[project].project_id)

    def set_password(self, user: str, password: str) -> None:
        with self.state() as world:
            world.users[user].password = password
            keystone.revoke_tokens(world, user)

    def revoke_tokens(self, user: str = "demo") -> None:
        with self.state() as world:
            keystone.revoke_tokens(world, user)

    def identity(self, user: str = "demo") -> Identity:
        account = self._world.users[user]
        return Identity(self._world.origins[Api.IDENTITY], REGION, account.project_id, account.id)

    def inventory(self, project: str = "demo") -> dict[str, list[Json]]:
        with self.state() as world:
            return inventory(world, world.users[project].project_id)

    def handle(self, request: Request, user: str = "demo") -> Reply:
        """Answer at once, or raise `ServiceDown` or `ReplyLost`. Rules that hold apply to `submit` only."""
        with self._lock:
            outcome = self._outcome(request, user, self._take_rule(request, user, can_hold=False))
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def submit(self, request: Request, user: str, deliver: Callable[[Outcome], None]) -> None:
        """Call `deliver` now, or when a hold is released. A held request lands even if nobody waits."""
        with self._lock:
            rule = self._take_rule(request, user, can_hold=True)
        if rule and rule.effect is FaultEffect.HOLD_REQUEST:
            rule.hold(lambda: deliver(self._outcome(request, user, None)))
        elif rule and rule.effect is FaultEffect.HOLD_REPLY:
            rule.hold(partial(deliver, self._outcome(request, user, None)))
        else:
            deliver(self._outcome(request, user, rule))

    def _catch_up(self) -> None:
        with self._lock:
            self._world.catch_up()

    def _take_rule(self, request: Request, user: str, *, can_hold: bool) -> Rule | None:
        if self.faults.is_down(request.api):
            return None
        admin = bool(user) and self._world.users[user].admin
        return self.faults.take(request, user, admin=admin, can_hold=can_hold)

    def _outcome(self, request: Request, user: str, rule: Rule | None) -> Outcome:
        with self.state():
            if self.faults.is_down(request.api):
                return ServiceDown(f"{request.api.label} is down")
            if rule is None:
                return self._answer(request, user)
            if rule.effect in (FaultEffect.ERROR_AFTER, FaultEffect.DROP_REPLY):
                self._answer(request, user)
            elif rule.effect is FaultEffect.LAND_LATE:
                self._world.after(rule.seconds, partial(self._land, request, user))
            return _in_place_of_reply(request, rule)

    def _land(self, request: Request, user: str) -> None:
        if not self.faults.is_down(request.api):
            self._answer(request, user)

    def _answer(self, request: Request, user: str) -> Reply:
        try:
            reply = self._dispatch(request, user)
        except Rejection as refusal:
            reply = refusal.reply(request.api)
        self.requests.append(Logged(user, request.method, request.api, request.path, reply.status))
        headers = {"x-openstack-request-id": f"req-{self._world.serial():08x}", **reply.headers}
        if request.microversion and reply.status != 406:
            headers["openstack-api-version"] = f"{service_name(request.api)} {request.microversion}"
        if isinstance(reply.body, bytes):
            return Reply(reply.status, reply.body, headers)
        # A copy, so that no client can reach the cloud's own rows.
        return Reply(reply.status, msgspec.json.decode(msgspec.json.encode(reply.body)), headers)

    def _dispatch(self, request: Request, user: str) -> Reply:
        if (request.api, request.method, request.path) == (Api.IDENTITY, "POST", "/auth/tokens"):
            return keystone.log_in(self._world, request.body)
        query = {name: [v] if isinstance(v, str) else list(v) for name, v in request.query.items() if v != []}
        if sum(len(name) + len(value) + 2 for name in query for value in query[name]) > _LONGEST_QUERY:
            return proxy_page(414)
        if request.path == VERSIONS:
            return version_document(request.api, self._world.origins[request.api], self.faults)
        minor = minor_version(request, self.faults)
        handlers, arguments = resolve(request.api, request.path)
        if not handlers:
            return unknown_path(request.api)
        if request.method not in handlers:
            raise Rejection(405, f"The method {request.method} is not allowed for this resource.")
        body = None if request.body is None else json.loads(json.dumps(request.body))
        account = self._world.users[user]
        call = ApiCall(self._world, account, request.api, request.path, query, body, minor, request.if_match)
        call.headers = request.headers
        return without_absent(call, partial(handlers[request.method], call, *arguments))


def _in_place_of_reply(request: Request, rule: Rule) -> Reply | ReplyLost:
    match rule.effect:
        case FaultEffect.ERROR_BEFORE | FaultEffect.ERROR_AFTER:
            error = Rejection(rule.status, "The server has erred.").reply(request.api)
            return proxy_page(rule.status) if rule.status > 500 else error
        case FaultEffect.THROTTLE:
            return proxy_page(429, {"retry-after": str(round(rule.seconds))})
        case FaultEffect.PROXY_404:
            return proxy_page(404)
        case FaultEffect.FORBID:
            resource = request.path.strip("/").split("/")[0]
            refusal = forbidden(request.api, rule.action or f"{request.method.lower()}_{resource}")
            return refusal.reply(request.api)
    return ReplyLost(f"no reply to {request.method} {request.path}")
