"""Keystone. It is reached at the credentials' `auth_url`, whatever the catalog says.

A project's marker is in its tags. Any other goes in the description, by which no listing can be filtered.
"""

from hearth.cloud.client import Cloud
from hearth.cloud.collections import Collection
from hearth.cloud.markers import Place
from hearth.cloud.profile import Profile
from hearth.cloud.wire import Api, Json, Query

PROFILE = Profile(next_page=lambda page, key: (page.get("links") or {}).get("next"))


class _Objects(Collection):
    async def read(self, cloud: Cloud, object_id: str) -> Json | None:
        return await self.get(cloud, object_id)

    async def update(self, cloud: Cloud, object_id: str, fields: Json) -> Json:
        service = cloud.service(self.api)
        return self._unwrap(await service.call("PATCH", self.at(object_id), body={self.one: fields}))


class _Roles(_Objects):
    async def list(self, cloud: Cloud, query: Query | None = None) -> list[Json]:
        """A domain's roles are listed only on request."""
        listed = await super().list(cloud, query)
        for domain in () if query else await DOMAINS.list(cloud):
            listed += await super().list(cloud, {"domain_id": domain["id"]})
        return listed


def _objects(one: str, marked_by: Place = "description") -> Collection:
    return _Objects(Api.IDENTITY, f"/{one}s", one, f"{one}s", marked_by)


DOMAINS = _objects("domain")
PROJECTS = _objects("project", "tags")
USERS = _objects("user")
GROUPS = _objects("group")
ROLES = _Roles(Api.IDENTITY, "/roles", "role", "roles", "description")
REGIONS = _objects("region")
SERVICES = _objects("service")
ENDPOINTS = _objects("endpoint")
IDENTITY_PROVIDERS = Collection(
    Api.IDENTITY, "/OS-FEDERATION/identity_providers", "identity_provider", "identity_providers"
)
INFERENCES = Collection(Api.IDENTITY, "/role_inferences", "", "role_inferences")
ASSIGNMENTS = Collection(Api.IDENTITY, "/role_assignments", "", "role_assignments")
