"""A project's quotas and how much of each is used, by the services' own names."""

from dataclasses import dataclass

from hearth.cloud.client import Cloud, segment
from hearth.cloud.errors import Unavailable
from hearth.cloud.services import designate, nova, octavia
from hearth.cloud.wire import Api, Json

_NOVA = ("instances", "cores", "ram", "key_pairs", "server_groups")
_CINDER = ("volumes", "gigabytes", "per_volume_gigabytes", "snapshots", "backups", "backup_gigabytes")
_NEUTRON = (
    *("network", "subnet", "port", "router", "floatingip", "security_group", "security_group_rule"),
    *("subnetpool", "trunk", "rbac_policy"),
)
# Octavia tells no usage. Each quota counts the objects of a collection, or the entries of a field in them.
_OCTAVIA = {
    "load_balancer": (octavia.LOAD_BALANCERS, ""),
    "listener": (octavia.LISTENERS, ""),
    "pool": (octavia.POOLS, ""),
    "member": (octavia.POOLS, "members"),
    "health_monitor": (octavia.HEALTH_MONITORS, ""),
    "l7policy": (octavia.L7_POLICIES, ""),
    "l7rule": (octavia.L7_POLICIES, "rules"),
}


@dataclass(frozen=True)
class Quota:
    """`limit` is None where there is none."""

    api: Api
    name: str
    limit: int | None
    used: int

    @property
    def left(self) -> int | None:
        return None if self.limit is None else max(self.limit - self.used, 0)


async def read_quotas(cloud: Cloud, api: Api) -> list[Quota]:
    """Raises `CloudError`."""
    try:
        found = await _READERS[api](cloud, segment(cloud.identity.project_id)) if api in _READERS else {}
        return [_quota(api, name, entry) for name, entry in found.items()]
    except (LookupError, TypeError, ValueError, AttributeError):
        raise Unavailable(api, "its reply does not list quotas with their usage") from None


def _quota(api: Api, name: str, entry: Json) -> Quota:
    limit, used = int(entry["limit"]), int(entry["in_use" if "in_use" in entry else "used"])
    return Quota(api, name, None if limit < 0 else limit, used + int(entry.get("reserved", 0)))


async def _of_nova(cloud: Cloud, project: str) -> Json:
    found = (await cloud.compute.get(f"/os-quota-sets/{project}/detail"))["quota_set"]
    # Keypairs are counted by user, so Nova reports none in use.
    found["key_pairs"]["in_use"] = len(await nova.KEYPAIRS.list(cloud))
    return {name: found[name] for name in _NOVA if name in found}


async def _of_cinder(cloud: Cloud, project: str) -> Json:
    found = (await cloud.volume.get(f"/os-quota-sets/{project}", {"usage": "true"}))["quota_set"]
    by_type = [
        key for key in found if key.startswith(("volumes_", "gigabytes_")) and found[key]["limit"] >= 0
    ]
    return {name: found[name] for name in (*_CINDER, *by_type) if name in found}


async def _of_neutron(cloud: Cloud, project: str) -> Json:
    found = (await cloud.network.get(f"/quotas/{project}/details"))["quota"]
    return {name: found[name] for name in _NEUTRON if name in found}


async def _of_octavia(cloud: Cloud, project: str) -> Json:
    limits = (await cloud.service(Api.LOAD_BALANCER).get(f"/lbaas/quotas/{project}"))["quota"]
    found = {}
    for name, (collection, field) in _OCTAVIA.items():
        if limits.get(name) is not None:
            objects = await collection.list(cloud, {"project_id": cloud.identity.project_id})
            used = sum(len(each[field]) if field else 1 for each in objects)
            found[name] = {"limit": limits[name], "used": used}
    return found


async def _of_designate(cloud: Cloud, project: str) -> Json:
    limit = (await cloud.service(Api.DNS).get(f"/quotas/{project}"))["zones"]
    used = sum(zone["project_id"] == project for zone in await designate.ZONES.list(cloud))
    return {"zones": {"limit": limit, "used": used}}


async def _of_barbican(cloud: Cloud, project: str) -> Json:
    service = cloud.service(Api.KEY_MANAGER)
    limits = (await service.get("/quotas"))["quotas"]
    return {
        name: {"limit": limits[name], "used": (await service.get(f"/{name}", {"limit": "1"}))["total"]}
        for name in ("secrets", "containers", "orders")
    }


async def _of_manila(cloud: Cloud, project: str) -> Json:
    found = (await cloud.service(Api.SHARES).get(f"/quota-sets/{project}/detail", version="2.25"))[
        "quota_set"
    ]
    return {name: found[name] for name in ("shares", "share_networks")}


_READERS = {
    Api.DNS: _of_designate,
    Api.KEY_MANAGER: _of_barbican,
    Api.SHARES: _of_manila,
    Api.COMPUTE: _of_nova,
    Api.VOLUME: _of_cinder,
    Api.NETWORK: _of_neutron,
    Api.LOAD_BALANCER: _of_octavia,
}
