"""Turns the names in a template into ids."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from hearth.cloud import collections
from hearth.cloud.client import Cloud
from hearth.cloud.collections import Collection
from hearth.cloud.wire import Api, Json
from hearth.resources.core.outcomes import Blocked, Reason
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
    if await collections.KEYPAIRS.get(cloud, name) is None:
        raise Blocked(Reason.REFERENCE_NOT_FOUND, f"The user has no keypair named {name}.")
    return name


@dataclass(frozen=True)
class InKeystone:
    """Only admins may list these, so an id is taken as it is."""

    noun: str

    async def __call__(self, cloud: Cloud, value: str) -> str:
        if _UUID.fullmatch(value):
            return value
        listed = Collection(Api.IDENTITY, f"/{self.noun}s", self.noun, f"{self.noun}s")
        return await ByNameOrId(self.noun, listed)(cloud, value)


FINDERS: dict[str, Finder] = {
    "network": ByNameOrId("network", collections.NETWORKS),
    "subnet": ByNameOrId("subnet", collections.SUBNETS),
    "port": ByNameOrId("port", collections.PORTS),
    "router": ByNameOrId("router", collections.ROUTERS),
    "floating_ip": ByNameOrId("floating IP", collections.FLOATING_IPS, "floating_ip_address"),
    "security_group": ByNameOrId("security group", collections.SECURITY_GROUPS, prefer_own=True),
    "qos_policy": ByNameOrId("QoS policy", collections.QOS_POLICIES),
    "subnet_pool": ByNameOrId("subnet pool", collections.SUBNET_POOLS),
    "address_scope": ByNameOrId("address scope", collections.ADDRESS_SCOPES),
    "segment": ByNameOrId("segment", collections.SEGMENTS),
    "server": ByNameOrId("server", collections.SERVERS, filtered=False),
    "flavor": ByNameOrId("flavor", collections.FLAVORS, filtered=False),
    "keypair": _keypair,
    "server_group": ByNameOrId("server group", collections.SERVER_GROUPS, filtered=False),
    "volume": ByNameOrId("volume", collections.VOLUMES),
    "snapshot": ByNameOrId("snapshot", collections.SNAPSHOTS),
    "backup": ByNameOrId("backup", collections.BACKUPS),
    "volume_type": ByNameOrId("volume type", collections.VOLUME_TYPES, filtered=False),
    "user": InKeystone("user"),
    "project": InKeystone("project"),
    "image": ByNameOrId("image", collections.IMAGES),
    "load_balancer": ByNameOrId("load balancer", collections.LOAD_BALANCERS),
    "load_balancer_flavor": ByNameOrId("load balancer flavor", collections.LOAD_BALANCER_FLAVORS),
    "listener": ByNameOrId("listener", collections.LISTENERS),
    "pool": ByNameOrId("pool", collections.POOLS),
    "l7_policy": ByNameOrId("L7 policy", collections.L7_POLICIES),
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

    def visit(declared: Property | None, value: Any) -> Any:
        if declared is None:
            return value
        if declared.refers and isinstance(value, str):
            return convert(declared.refers, value)
        if declared.fields and isinstance(value, dict):
            return map_references(declared.fields, value, convert)
        if declared.items and isinstance(value, list):
            return [visit(declared.items, item) for item in value]
        return value

    return {name: visit(schema.get(name), value) for name, value in props.items()}
