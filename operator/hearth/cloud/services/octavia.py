"""Octavia. Markers go in tags, or in the description of a flavor or a zone."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass

from hearth.cloud.client import Cloud
from hearth.cloud.collections import Collection
from hearth.cloud.errors import Lacking, Unavailable
from hearth.cloud.markers import Marker, Place, marker_of
from hearth.cloud.profile import Profile
from hearth.cloud.wire import Api, Feature, Json, Query

PROFILE = Profile(
    version="v2",
    version_in_url=r"v2\.0",
    oldest="2.5",  # the first with tags
    releases={"Queens or earlier": "2.0", "Rocky": "2.2", "Stein": "2.10", "Train": "2.13"},
    # The second shape is for the missing parent of a member or a rule.
    fault=lambda body: ("", str(body.get("faultstring") or body.get("description") or "")),
    unknown_fields=r"Unknown attributes? for argument \S+: (.*)",
    outline_of=lambda project: {"project_id": project},
    probe="/lbaas/loadbalancers",
    relies_on=(Api.NETWORK,),
)


def _objects(one: str, many: str = "") -> Collection:
    many = many or f"{one}s"
    return Collection(Api.LOAD_BALANCER, f"/lbaas/{many}", one, many, "tags")


LOAD_BALANCERS = _objects("loadbalancer")
LISTENERS = _objects("listener")
POOLS = _objects("pool")
HEALTH_MONITORS = _objects("healthmonitor")
L7_POLICIES = _objects("l7policy", "l7policies")
FLAVORS_FEATURE = Feature(Api.LOAD_BALANCER, "2.6")
ZONES_FEATURE = Feature(Api.LOAD_BALANCER, "2.14")


@dataclass(frozen=True)
class _Offerings(Collection):
    """They belong to no project. A zone has no id but its name."""

    feature: Feature = FLAVORS_FEATURE

    async def list(self, cloud: Cloud, query: Query | None = None) -> list[Json]:
        listed = await super().list(cloud, {k: v for k, v in (query or {}).items() if k != "project_id"})
        return [{"id": each["name"]} | each for each in listed]

    async def read(self, cloud: Cloud, object_id: str) -> Json | None:
        return await self.get(cloud, object_id)

    async def marked(self, cloud: Cloud, marker: Marker, description: str | None = None) -> Sequence[Json]:
        return [found for found in await self.list_if_offered(cloud) if marker_of(found) == marker]

    @asynccontextmanager
    async def _naming_absence(self, cloud: Cloud) -> AsyncIterator[None]:
        """Where the version document is hidden or wrong, only the missing path shows an Octavia too old."""
        try:
            yield
        except Unavailable as error:
            if error.is_lone_404:
                raise Lacking(self.feature, status=404, request_id=error.request_id) from error
            raise

    def _unwrap(self, reply: Json) -> Json:
        found = super()._unwrap(reply)
        return {"id": found["name"]} | found


def _offerings(one: str, feature: Feature, marked_by: Place | None = None) -> Collection:
    path = f"/lbaas/{one.replace('_', '')}s"
    return _Offerings(Api.LOAD_BALANCER, path, one, f"{one}s", marked_by, feature=feature)


LOAD_BALANCER_FLAVORS = _offerings("flavor", FLAVORS_FEATURE, "description")
FLAVOR_PROFILES = _offerings("flavorprofile", FLAVORS_FEATURE)
ZONES = _offerings("availability_zone", ZONES_FEATURE, "description")
ZONE_PROFILES = _offerings("availability_zone_profile", ZONES_FEATURE)
