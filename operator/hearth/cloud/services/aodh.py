"""Aodh. Markers go in descriptions, which no filter matches. A listing is a bare list, and is never cut."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from hearth.cloud.client import Cloud
from hearth.cloud.collections import Collection
from hearth.cloud.errors import CredentialsInvalid, Forbidden, Unavailable
from hearth.cloud.markers import Marker, marker_of
from hearth.cloud.profile import Profile
from hearth.cloud.wire import Api, Json, Query, Request


def _fault(body: Json) -> tuple[str, str]:
    error = body.get("error_message")
    return "", str(error.get("faultstring") or "") if isinstance(error, dict) else ""


PROFILE = Profile(version="v2", fault=_fault, probe="/alarms", optional=True)


@contextmanager
def _naming_forbidden_actions() -> Iterator[None]:
    """Aodh answers 401 to an action that is for administrators, though nothing is wrong with the login."""
    try:
        yield
    except CredentialsInvalid as error:
        if "create action" not in error.detail:
            raise
        detail = "only an administrator may give an alarm an action of the kind log or test"
        raise Forbidden(error.api, detail, status=error.status, request_id=error.request_id) from error


class _Alarms(Collection):
    """An alarm is given its `alarm_id` as `id` too."""

    async def list(self, cloud: Cloud, query: Query | None = None) -> list[Json]:
        reply = await cloud.service(self.api).exchange(Request(self.api, "GET", self.path, query or {}))
        if not isinstance(reply.body, list):
            raise Unavailable(self.api, "the reply is no list of alarms", status=reply.status)
        return list(map(self._unwrap, reply.body))

    async def marked(self, cloud: Cloud, marker: Marker, description: str | None = None) -> Sequence[Json]:
        return [found for found in await self.list(cloud) if marker_of(found) == marker]

    async def create(self, cloud: Cloud, fields: Json) -> Json:
        with _naming_forbidden_actions():
            return await super().create(cloud, fields)

    async def update(self, cloud: Cloud, object_id: str, fields: Json) -> Json:
        """A field that is left out goes back to its default."""
        with _naming_forbidden_actions():
            return self._unwrap(await cloud.service(self.api).put(self.at(object_id), fields))

    async def _list_with(self, cloud: Cloud, ledger: str, ids: Sequence[str]) -> Sequence[Json]:
        return await self.list(cloud)

    def _unwrap(self, reply: Json) -> Json:
        if not isinstance(reply, dict) or "alarm_id" not in reply:
            raise Unavailable(self.api, "the reply holds no alarm")
        return reply | {"id": reply["alarm_id"]}


ALARMS = _Alarms(Api.ALARMING, "/alarms", "", "alarms", "description")
