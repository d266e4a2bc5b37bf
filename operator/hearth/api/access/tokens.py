"""Asks Keystone whose a token is. The answer is kept briefly, in memory, under a digest of the token."""

import asyncio
import hashlib
import re
import time
from dataclasses import dataclass, field

from cachetools import LRUCache
from keystoneauth1 import access
from keystoneauth1.access import AccessInfo

from hearth.api.errors import Fault, too_many
from hearth.cloud.errors import classify
from hearth.cloud.http.delegation import ServiceUser
from hearth.cloud.wire import Api, Request

_WRITERS = frozenset({"admin", "manager", "member", "_member_"})
_SHAPE = re.compile(r"[!-~]{1,8192}")
_MOST_KEPT, _MOST_ASKED_AT_ONCE = 2000, 64


@dataclass(frozen=True)
class Caller:
    access: AccessInfo = field(repr=False)
    project_id: str
    roles: frozenset[str]

    @property
    def is_admin(self) -> bool:
        return "admin" in self.roles and self.access.is_admin_project is not False

    @property
    def may_write(self) -> bool:
        return bool(self.roles & _WRITERS)

    @property
    def may_read(self) -> bool:
        return self.may_write or "reader" in self.roles


class Tokens:
    """A token that is revoked goes on working here for up to `lifetime` seconds."""

    def __init__(self, user: ServiceUser, lifetime: float) -> None:
        self._user, self._lifetime = user, lifetime
        self._known = LRUCache[bytes, tuple[float, Caller | None]](_MOST_KEPT)
        self._asking: dict[bytes, asyncio.Task[None]] = {}

    async def caller(self, token: str) -> Caller:
        """Raises `Fault`, or `CloudError` if Keystone cannot tell."""
        caller = None
        if _SHAPE.fullmatch(token):
            key = hashlib.sha256(token.encode()).digest()
            if time.time() >= self._known.get(key, (0.0, None))[0]:
                await asyncio.shield(self._asking.get(key) or self._begin(key, token))
            caller = self._known[key][1]
        if caller is None:
            raise Fault(401, "HTTPUnauthorized", "The request needs a valid token in X-Auth-Token.")
        return caller

    def _begin(self, key: bytes, token: str) -> asyncio.Task[None]:
        if len(self._asking) >= _MOST_ASKED_AT_ONCE:
            raise too_many("Too many tokens are being checked.")
        task = self._asking[key] = asyncio.create_task(self._ask(key, token))
        task.add_done_callback(lambda done: (self._asking.pop(key), done.cancelled() or done.exception()))
        return task

    async def _ask(self, key: bytes, token: str) -> None:
        reply = await self._user.send(
            Request(Api.IDENTITY, "GET", "/auth/tokens", headers={"x-subject-token": token})
        )
        until, caller = time.time() + self._lifetime, None
        if reply.status == 200:
            found = access.create(body=reply.body, auth_token=token)
            roles = frozenset(name.lower() for name in found.role_names or ())
            caller = Caller(found, found.project_id or "", roles)
            until = min(until, found.expires.timestamp() if found.expires else 0)
            # Keystone leaves it to each service to enforce these, and a stack would act far beyond them.
            if reply.body["token"].get("application_credential", {}).get("access_rules") is not None:
                caller = None
        elif reply.status not in (400, 404):
            raise classify(Api.IDENTITY, reply)
        self._known[key] = until, caller
