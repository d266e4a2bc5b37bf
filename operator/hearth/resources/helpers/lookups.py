"""Turns the names in a template into ids. A cloud may ignore or widen a filter, so each match is checked."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from hearth.cloud.client import Cloud
from hearth.cloud.errors import Forbidden, Lacking, Refused, Unavailable
from hearth.cloud.services import (
    barbican,
    cinder,
    designate,
    glance,
    keystone,
    manila,
    neutron,
    nova,
    octavia,
)
from hearth.cloud.wire import Query
from hearth.resources.api import Blocked, Collection, Json, Reason
from hearth.resources.core.schema import Property, Props, Schema
from hearth.template.data.errors import suggestion
from hearth.template.data.values import UNKNOWN, Unknown

_UUID = re.compile(r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}", re.IGNORECASE)
# A user who comes from LDAP or another provider has the longer kind.
_KEYSTONE_ID = re.compile(rf"{_UUID.pattern}|[0-9a-f]{{64}}", re.IGNORECASE)
_MOST_NAMED = 5
# Without this an admin is shown only the public ones.
_PRIVATE_TOO = {"is_public": "None"}


@dataclass(frozen=True)
class Finder:
    """Finds the objects of one kind. A call gives the one id that a value stands for, or raises `Blocked`."""

    noun: str
    collection: Collection
    name_field: str = "name"
    unfiltered: Query | None = None
    """The query that lists all, where no filter on names is exact, or ids need not look like UUIDs."""
    unique: bool = False
    """The cloud lets no two have the same name."""
    prefer_own: bool = False
    """The project's own wins even over one that is shared with it."""

    async def __call__(self, cloud: Cloud, value: str) -> str:
        return self.only(cloud, value, await self.matches(cloud, value))

    async def matches(self, cloud: Cloud, value: str) -> list[Json]:
        """The objects with this id, or else with this name. Raises `Blocked` if there are none."""
        if _UUID.fullmatch(value) and (found := await self.collection.get(cloud, value)):
            return [found]
        query = {self.name_field: value} if self.unfiltered is None else self.unfiltered
        listed = await self.collection.list(cloud, query) if value else []
        matches = [item for item in listed if str(item["id"]) == value]
        if matches := matches or [item for item in listed if item.get(self.name_field) == value]:
            return matches
        hint = await self._hint(cloud, value, listed)
        raise Blocked(Reason.REFERENCE_NOT_FOUND, f"No {self.noun} has the name or id {value}.{hint}")

    def bare(self, value: str) -> str:
        """The name or id in a value."""
        return value

    def foretell(self, name: str) -> str | Unknown:
        """The id of an object that is yet to be made with this name."""
        return UNKNOWN

    def only(self, cloud: Cloud, value: str, matches: list[Json]) -> str:
        """An admin is shown every project's objects. Those count only if no other has the name."""
        matches = [item for item in matches if self.is_at_hand(cloud, item)] or matches
        if len(matches) == 1:
            return str(matches[0]["id"])
        ambiguous = (
            f"The name {value} is ambiguous: {len(matches)} {self.noun}s have it ({some_ids(matches)})."
        )
        raise Blocked(Reason.REFERENCE_NOT_FOUND, f"{ambiguous} Give an id.")

    def is_at_hand(self, cloud: Cloud, item: Json) -> bool:
        """Whether it is the project's own, or is offered to it."""
        project = item.get("project_id") or item.get("tenant_id") or item.get("owner")
        offered = item.get("shared") or item.get("router:external") or item.get("visibility") == "public"
        return project in (None, cloud.identity.project_id) or bool(offered and not self.prefer_own)

    async def _hint(self, cloud: Cloud, value: str, listed: list[Json]) -> str:
        return suggestion(value, (str(item.get(self.name_field)) for item in listed))


def some_ids(objects: list[Json]) -> str:
    return ", ".join(sorted(str(item["id"]) for item in objects)[:_MOST_NAMED])


class _Images(Finder):
    def is_at_hand(self, cloud: Cloud, item: Json) -> bool:
        """Only its members are shown a shared image, unless they are admins."""
        return item.get("visibility") == "shared" or super().is_at_hand(cloud, item)

    async def _hint(self, cloud: Cloud, value: str, listed: list[Json]) -> str:
        """As in Heat, a name finds neither kind: one is retired, and anyone may publish the other."""
        for sort, query in (("hidden", {"os_hidden": "true"}), ("community", {"visibility": "community"})):
            with suppress(Refused):
                unlisted = await self.collection.list(cloud, {"name": value, **query}) if value else []
                if ids := some_ids([image for image in unlisted if image.get("name") == value]):
                    return f" A {sort} image has that name ({ids}). To use it, give its id."
        return await super()._hint(cloud, value, listed)


class _Subnets(Finder):
    def is_at_hand(self, cloud: Cloud, item: Json) -> bool:
        """Only its network shows whether it is shared."""
        return True


class _SecurityGroups(Finder):
    async def matches(self, cloud: Cloud, value: str) -> list[Json]:
        """Nova takes `default` for no wish at all, so a server may say it on a cloud that has no groups."""
        try:
            return await super().matches(cloud, value)
        except Lacking:
            if value != "default":
                raise
            return [{"id": value}]


class _Keypairs(Finder):
    def foretell(self, name: str) -> str:
        return name

    async def matches(self, cloud: Cloud, value: str) -> list[Json]:
        if not value.strip(".") or await self.collection.get(cloud, value) is None:
            raise Blocked(Reason.REFERENCE_NOT_FOUND, f"The user has no keypair named {value}.")
        return [{"id": value}]


class _BalancerFlavors(Finder):
    async def matches(self, cloud: Cloud, value: str) -> list[Json]:
        """Where the version document is hidden or wrong, only the missing path shows an Octavia too old."""
        try:
            return await super().matches(cloud, value)
        except Unavailable as error:
            if error.is_lone_404:
                raise Lacking(octavia.FLAVORS_FEATURE, status=404, request_id=error.request_id) from error
            raise


class _InBarbican(Finder):
    def bare(self, value: str) -> str:
        """Templates name its objects by their URLs. Only the id is taken from one, never the address."""
        return barbican.id_in(value) if "://" in value else value

    async def matches(self, cloud: Cloud, value: str) -> list[Json]:
        return await super().matches(cloud, self.bare(value))


class _InKeystone(Finder):
    """Only admins may list these, so an id is taken as it is. `NAME{DOMAIN}` is a name in that domain."""

    async def matches(self, cloud: Cloud, value: str) -> list[Json]:
        if _KEYSTONE_ID.fullmatch(value):
            return [{"id": value}]
        try:
            if not (parts := re.fullmatch(r"(.+?)\{(.+)\}", value)):
                return await super().matches(cloud, value)
            domain = await FINDERS["domain"](cloud, parts[2])
            within = Finder(self.noun, self.collection, unfiltered={"name": parts[1], "domain_id": domain})
            return await within.matches(cloud, parts[1])
        except Forbidden as error:
            advice = f"These credentials may not look up a {self.noun} by name. Give the id of {value}."
            raise Blocked(Reason.FORBIDDEN, f"{advice} {error}") from error


class _WithChosenIds(_InKeystone):
    """An id may be any word, such as `default`."""

    async def matches(self, cloud: Cloud, value: str) -> list[Json]:
        try:
            if value.strip(".") and (found := await self.collection.get(cloud, value)):
                return [found]
        except Forbidden:
            if value == "default":
                return [{"id": value}]
        return await super().matches(cloud, value)


FINDERS = {
    "network": Finder("network", neutron.NETWORKS),
    "subnet": _Subnets("subnet", neutron.SUBNETS),
    "port": Finder("port", neutron.PORTS),
    "router": Finder("router", neutron.ROUTERS),
    "floating_ip": Finder("floating IP", neutron.FLOATING_IPS, "floating_ip_address"),
    "security_group": _SecurityGroups("security group", neutron.SECURITY_GROUPS, prefer_own=True),
    "qos_policy": Finder("QoS policy", neutron.QOS_POLICIES),
    "subnet_pool": Finder("subnet pool", neutron.SUBNET_POOLS),
    "address_scope": Finder("address scope", neutron.ADDRESS_SCOPES),
    "segment": Finder("segment", neutron.SEGMENTS),
    "metering_label": Finder("metering label", neutron.METERING_LABELS),
    "server": Finder("server", nova.SERVERS, unfiltered={}),
    "flavor": Finder("flavor", nova.FLAVORS, unfiltered=_PRIVATE_TOO, unique=True),
    "keypair": _Keypairs("keypair", nova.KEYPAIRS, unique=True),
    "server_group": Finder("server group", nova.SERVER_GROUPS, unfiltered={}),
    "volume": Finder("volume", cinder.VOLUMES),
    "snapshot": Finder("snapshot", cinder.SNAPSHOTS),
    "backup": Finder("backup", cinder.BACKUPS),
    "volume_type": Finder("volume type", cinder.VOLUME_TYPES, unfiltered=_PRIVATE_TOO, unique=True),
    "qos_specs": Finder("QoS spec", cinder.QOS_SPECS, unfiltered={}, unique=True),
    "user": _InKeystone("user", keystone.USERS),
    "project": _InKeystone("project", keystone.PROJECTS),
    "group": _InKeystone("group", keystone.GROUPS),
    "role": _InKeystone("role", keystone.ROLES),
    "service": _InKeystone("service", keystone.SERVICES, unfiltered={}),
    "domain": _WithChosenIds("domain", keystone.DOMAINS, unique=True),
    "region": _WithChosenIds("region", keystone.REGIONS, "id", unfiltered={}, unique=True),
    "image": _Images("image", glance.IMAGES),
    "zone": Finder("zone", designate.ZONES, unique=True),
    "secret": _InBarbican("secret", barbican.SECRETS),
    "secret_container": _InBarbican("secret container", barbican.CONTAINERS),
    "share_network": Finder("share network", manila.SHARE_NETWORKS),
    "share_snapshot": Finder("share snapshot", manila.SHARE_SNAPSHOTS),
    "share_type": Finder("share type", manila.SHARE_TYPES, unfiltered={}, unique=True),
    "security_service": Finder("security service", manila.SECURITY_SERVICES),
    "load_balancer": Finder("load balancer", octavia.LOAD_BALANCERS),
    "load_balancer_flavor": _BalancerFlavors("load balancer flavor", octavia.LOAD_BALANCER_FLAVORS),
    "flavor_profile": Finder("flavor profile", octavia.FLAVOR_PROFILES),
    "zone_profile": Finder("availability zone profile", octavia.ZONE_PROFILES),
    "listener": Finder("listener", octavia.LISTENERS),
    "pool": Finder("pool", octavia.POOLS),
    "l7_policy": Finder("L7 policy", octavia.L7_POLICIES),
}

CONSTRAINTS = {
    "barbican.container": "secret_container",
    "barbican.secret": "secret",
    "cinder.backup": "backup",
    "cinder.qos_specs": "qos_specs",
    "cinder.snapshot": "snapshot",
    "cinder.volume": "volume",
    "cinder.vtype": "volume_type",
    "designate.zone": "zone",
    "glance.image": "image",
    **{
        f"keystone.{kind}": kind
        for kind in ("domain", "group", "project", "region", "role", "service", "user")
    },
    "manila.share_network": "share_network",
    "manila.share_snapshot": "share_snapshot",
    "manila.share_type": "share_type",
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
    "octavia.availabilityzoneprofile": "zone_profile",
    "octavia.flavor": "load_balancer_flavor",
    "octavia.flavorprofile": "flavor_profile",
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
