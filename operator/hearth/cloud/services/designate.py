"""Designate. Markers go in descriptions, which its filters can match by their end. No key wraps an object."""

from collections.abc import Sequence
from dataclasses import replace

from hearth.cloud.client import Cloud
from hearth.cloud.collections import Collection
from hearth.cloud.markers import Marker, ledger_tag, marker_of
from hearth.cloud.profile import Profile
from hearth.cloud.wire import Api, Json, Query

PROFILE = Profile(
    version="v2",
    fault=lambda body: (str(body.get("type") or ""), str(body.get("message") or "")),
    no_such_path="not_found",
    next_page=lambda page, key: page.get("links", {}).get("next"),
    probe="/zones",
    optional=True,
)


class _Objects(Collection):
    async def list(self, cloud: Cloud, query: Query | None = None) -> list[Json]:
        """A page has only 20 unless more are asked for."""
        return await super().list(cloud, {"limit": "max", **(query or {})})

    async def marked(self, cloud: Cloud, marker: Marker, description: str | None = None) -> Sequence[Json]:
        listed = await self.list(cloud, {"description": f"*[{marker.tag}]"})
        return [found for found in listed if marker_of(found) == marker]

    async def _list_with(self, cloud: Cloud, ledger: str, ids: Sequence[str]) -> Sequence[Json]:
        return await self.list(cloud, {"description": f"*[{ledger_tag(ledger)}-*"} if ledger else None)


class _InEveryZone(_Objects):
    async def get(self, cloud: Cloud, object_id: str) -> Json | None:
        """Without its zone, one record set is shown only by a redirect."""
        listed = next((each for each in await self.list(cloud) if each["id"] == object_id), None)
        return listed and await record_sets_of(listed["zone_id"]).get(cloud, object_id)


ZONES = _Objects(Api.DNS, "/zones", "", "zones", "description", missing="Could not find Zone")
RECORD_SETS = _InEveryZone(Api.DNS, "/recordsets", "", "recordsets", "description")


def record_sets_of(zone: str) -> Collection:
    """What is missing may be the record set or its zone."""
    return replace(ZONES, path=ZONES.at(zone, "recordsets"), many="recordsets", missing="Could not find")


def shares_of(zone: str) -> Collection:
    return Collection(Api.DNS, ZONES.at(zone, "shares"), "", "shared_zones")
