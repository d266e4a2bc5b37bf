"""Turns the names in a template into ids."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from hearth.cloud.client import Cloud
from hearth.cloud.services import cinder, glance, keystone, neutron, nova, octavia
from hearth.resources.api import Blocked, Collection, Json, Reason
from hearth.resources.core.schema import Property, Props, Schema
from hearth.template.data.errors import suggestion

_UUID = re.compile(r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}", re.IGNORECASE)
_MOST_NAMED = 5

Finder = Callable[[Cloud, str], Awaitable[str]]


@dataclass(frozen=True)
class ByNameOrId:
    noun: str
    collection: Collection
    name_field: str = "name"
    filtered: bool = True
    """False where the service has no exact filter on names, or ids need not look like UUIDs."""
    prefer_own: bool = False
    """Among equal names, take the project's own: an admin sees every project's `default` group."""

    async def __call__(self, cloud: Cloud, value: str) -> str:
        if _UUID.fullmatch(value) and (found := await self.collection.get(cloud, value)):
            return str(found["id"])
        listed = await self.collection.list(cloud, {self.name_field: value} if self.filtered else None)
        matches = [item for item in listed if str(item["id"]) == value]
        matches = matches or [item for item in listed if item.get(self.name_field) == value]
        if self.prefer_own:
            own = [item for item in matches if item.get("project_id") == cloud.identity.project_id]
            matches = own or matches
        if len(matches) == 1:
            return str(matches[0]["id"])
        raise Blocked(Reason.REFERENCE_NOT_FOUND, self._complaint(value, matches, listed))

    def _complaint(self, value: str, matches: list[Json], listed: list[Json]) -> str:
        if not matches:
            near = suggestion(value, (str(item.get(self.name_field)) for item in listed))
            return f"No {self.noun} has the name or id {value}.{near}"
        ids = ", ".join(sorted(str(item["id"]) for item in matches)[:_MOST_NAMED])
        return f"The name {value} is ambiguous: {len(matches)} {self.noun}s have it ({ids}). Give an id."


async def _keypair(cloud: Cloud, name: str) -> str:
    if await nova.KEYPAIRS.get(cloud, name) is None:
        raise Blocked(Reason.REFERENCE_NOT_FOUND, f"The user has no keypair named {name}.")
    return name


class InKeystone(ByNameOrId):
    """Only admins may list these, so an id is taken as it is."""

    async def __call__(self, cloud: Cloud, value: str) -> str:
        return value if _UUID.fullmatch(value) else await super().__call__(cloud, value)


FINDERS: dict[str, Finder] = {
    "network": ByNameOrId("network", neutron.NETWORKS),
    "subnet": ByNameOrId("subnet", neutron.SUBNETS),
    "port": ByNameOrId("port", neutron.PORTS),
    "router": ByNameOrId("router", neutron.ROUTERS),
    "floating_ip": ByNameOrId("floating IP", neutron.FLOATING_IPS, "floating_ip_address"),
    "security_group": ByNameOrId("security group", neutron.SECURITY_GROUPS, prefer_own=True),
    "qos_policy": ByNameOrId("QoS policy", neutron.QOS_POLICIES),
    "subnet_pool": ByNameOrId("subnet pool", neutron.SUBNET_POOLS),
    "address_scope": ByNameOrId("address scope", neutron.ADDRESS_SCOPES),
    "segment": ByNameOrId("segment", neutron.SEGMENTS),
    "server": ByNameOrId("server", nova.SERVERS, filtered=False),
    "flavor": ByNameOrId("flavor", nova.FLAVORS, filtered=False),
    "keypair": _keypair,
    "server_group": ByNameOrId("server group", nova.SERVER_GROUPS, filtered=False),
    "volume": ByNameOrId("volume", cinder.VOLUMES),
    "snapshot": ByNameOrId("snapshot", cinder.SNAPSHOTS),
    "backup": ByNameOrId("backup", cinder.BACKUPS),
    "volume_type": ByNameOrId("volume type", cinder.VOLUME_TYPES, filtered=False),
    "user": InKeystone("user", keystone.USERS),
    "project": InKeystone("project", keystone.PROJECTS),
    "image": ByNameOrId("image", glance.IMAGES),
    "load_balancer": ByNameOrId("load balancer", octavia.LOAD_BALANCERS),
    "load_balancer_flavor": ByNameOrId("load balancer flavor", octavia.LOAD_BALANCER_FLAVORS),
    "listener": ByNameOrId("listener", octavia.LISTENERS),
    "pool": ByNameOrId("pool", octavia.POOLS),
    "l7_policy": ByNameOrId("L7 policy", octavia.L7_POLICIES),
}

CONSTRAINTS = {
    "cinder.backup": "backup",
    "cinder.snapshot": "snapshot",
    "cinder.volume": "volume",
    "cinder.vtype": "volume_type",
    "glance.image": "image",
    "neutron.address_scope": "address_scope",
    "neutron.floating_ip": "floating_ip",
    "neutron.network": "network",
    "neutron.port": "port",
    "neutron.qos_policy": "qos_policy",
    "neutron.router": "router",
    "neutron.security_group": "security_group",
    "neutron.segment": "segment",
    "neutron.subnet": "subnet",
    "neutron.subnetpool": "subnet_pool",
    "nova.flavor": "flavor",
    "nova.keypair": "keypair",
    "nova.network": "network",
    "nova.server": "server",
    "octavia.flavor": "load_balancer_flavor",
    "octavia.l7policy": "l7_policy",
    "octavia.listener": "listener",
    "octavia.loadbalancer": "load_balancer",
    "octavia.pool": "pool",
}
"""The kind of object that each custom constraint on a parameter asks for."""


def map_references(schema: Schema, props: Props, convert: Callable[[str, str], Any]) -> Props:
    """A copy of `props` with each known name or id replaced by `convert(kind, value)`."""
    return {name: _mapped(schema.get(name), value, convert) for name, value in props.items()}


def _mapped(declared: Property | None, value: Any, convert: Callable[[str, str], Any]) -> Any:
    if declared is None:
        return value
    if declared.refers and isinstance(value, str):
        return convert(declared.refers, value)
    if declared.fields and isinstance(value, dict):
        return map_references(declared.fields, value, convert)
    if declared.items and isinstance(value, list):
        return [_mapped(declared.items, item, convert) for item in value]
    return value
