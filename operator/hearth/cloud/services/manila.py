"""Manila. A share's marker goes in its metadata, and every other one in a description."""

from collections.abc import Sequence

from hearth.cloud.client import Cloud
from hearth.cloud.collections import Collection
from hearth.cloud.markers import Marker, Place, marker_of
from hearth.cloud.profile import Profile
from hearth.cloud.wire import Api, Feature, Json, Query

VERSION = "2.42"
_PAGED = ("/shares", "/snapshots", "/share-networks", "/security-services")

PROFILE = Profile(
    version="v2",
    oldest=VERSION,
    releases={"Pike or earlier": "2.40", "Queens": "2.42", "Rocky": "2.46", "Stein": "2.49", "Train": "2.51"},
    microversion_headers={"X-OpenStack-Manila-API-Version": "{}"},
    unlinked={f"{path}/detail": "offset" for path in _PAGED},
    probe="/shares",
    relies_on=(Api.NETWORK,),
    optional=True,
)

LISTS_ACCESS_RULES = Feature(Api.SHARES, "2.45")
UPDATES_TYPES = Feature(Api.SHARES, "2.50")


class _Objects(Collection):
    async def list(self, cloud: Cloud, query: Query | None = None) -> list[Json]:
        """Some listings ignore an offset that comes without a limit."""
        return await super().list(cloud, {"limit": "1000", **(query or {})})


class _Described(_Objects):
    """No filter on descriptions can be relied on."""

    async def marked(self, cloud: Cloud, marker: Marker, description: str | None = None) -> Sequence[Json]:
        return [found for found in await self.list(cloud) if marker_of(found) == marker]

    async def _list_with(self, cloud: Cloud, ledger: str, ids: Sequence[str]) -> Sequence[Json]:
        return await self.list(cloud)


class _Types(_Described):
    async def list(self, cloud: Cloud, query: Query | None = None) -> list[Json]:
        """Without this an admin is shown only the public ones."""
        return await super().list(cloud, {"is_public": "all", **(query or {})})


def _objects(one: str, marked_by: Place | None) -> Collection:
    kind, path = _Described if marked_by == "description" else _Objects, f"/{one.replace('_', '-')}s"
    return kind(Api.SHARES, path, one, f"{one}s", marked_by, VERSION, "/detail", "could not be found")


SHARES = _objects("share", "metadata")
SHARE_SNAPSHOTS = _objects("snapshot", None)
SHARE_NETWORKS = _objects("share_network", "description")
SECURITY_SERVICES = _objects("security_service", "description")
SHARE_TYPES = _Types(
    Api.SHARES, "/types", "share_type", "share_types", "description", VERSION, missing="found"
)
ACCESS_RULES = Collection(
    Api.SHARES, "/share-access-rules", "access", "access_list", None, LISTS_ACCESS_RULES.name
)
