"""OS::Keystone::Project. Keystone would delete it from under all that it owns."""

from collections.abc import Sequence

from hearth.cloud.collections import project_of
from hearth.cloud.errors import NoSuchService
from hearth.cloud.services import cinder, designate, glance, manila, neutron, nova, octavia
from hearth.cloud.services.keystone import PROJECTS
from hearth.cloud.wire import Query, Request
from hearth.resources.api import (
    Api,
    Attribute,
    Collection,
    Context,
    Holder,
    InUse,
    Json,
    Props,
    list_of,
    string,
    unordered,
)
from hearth.resources.core.refusals import as_holders
from hearth.resources.keystone.base import BLANK_DESCRIPTION, DOMAIN, ENABLED, NAME, NamedType, naming
from hearth.resources.keystone.grants import assignments

_OWNED = {
    "server": nova.SERVERS,
    "volume": cinder.VOLUMES,
    "volume snapshot": cinder.SNAPSHOTS,
    "volume backup": cinder.BACKUPS,
    "image": glance.IMAGES,
    "loadbalancer": octavia.LOAD_BALANCERS,
    "share": manila.SHARES,
    "share network": manila.SHARE_NETWORKS,
    "network": neutron.NETWORKS,
    "subnet": neutron.SUBNETS,
    "port": neutron.PORTS,
    "router": neutron.ROUTERS,
    "floating ip": neutron.FLOATING_IPS,
    "network qos policy": neutron.QOS_POLICIES,
    "subnet pool": neutron.SUBNET_POOLS,
    "address scope": neutron.ADDRESS_SCOPES,
}


class Project(NamedType):
    name = "OS::Keystone::Project"
    summary = "A project, which owns servers, networks and the like."
    collection = PROJECTS
    kind = "project"
    properties = {
        "name": NAME,
        "domain": DOMAIN,
        "description": BLANK_DESCRIPTION,
        "enabled": ENABLED,
        "parent": string("The project that it lies below, if any.", refers="project"),
        "tags": list_of("Its tags.", default=[], update=True, spelling=unordered),
    }
    attributes = {
        "name": Attribute("Its name."),
        "parent_id": Attribute("The id of the project or the domain above it."),
        "domain_id": Attribute("The id of its domain."),
        "enabled": Attribute("Whether it can be used."),
        "is_domain": Attribute("Whether it acts as a domain."),
    }

    def holds_data(self, props: Props) -> bool:
        """No admin is shown its secrets and containers."""
        return True

    def wanted(self, props: Props) -> Props:
        return super().wanted(props) | {"tags": list(dict.fromkeys(map(str, props.get("tags", ()))))}

    async def delete(self, ctx: Context) -> None:
        if await self.read(ctx) is None:
            return
        holders = await naming(ctx, PROJECTS, "parent_id")
        holders += [*await assignments(ctx, "scope.project.id"), *await _zones(ctx)]
        for word, collection in _OWNED.items():
            holders += as_holders(word, await _owned(ctx, collection))
        groups = await _owned(ctx, neutron.SECURITY_GROUPS)
        holders += as_holders("security group", (each for each in groups if each["name"] != "default"))
        if holders:
            raise InUse(holders)
        for default in groups:  # Neutron makes it unasked, even for a listing
            await neutron.SECURITY_GROUPS.delete(ctx.cloud, default["id"])
        await PROJECTS.delete(ctx.cloud, ctx.id)


async def _owned(ctx: Context, collection: Collection) -> list[Json]:
    queries: dict[Api, Query] = {
        Api.NETWORK: {"tenant_id": ctx.id},
        Api.IMAGE: {"owner": ctx.id},
        Api.LOAD_BALANCER: {"project_id": ctx.id},
    }
    query = queries.get(collection.api, {"all_tenants": "1", "project_id": ctx.id})
    listed = await collection.list_if_offered(ctx.cloud, query)
    return [each for each in listed if project_of(each) in (ctx.id, "")]


async def _zones(ctx: Context) -> Sequence[Holder]:
    request = Request(Api.DNS, "GET", designate.ZONES.path, headers={"x-auth-sudo-project-id": ctx.id})
    try:
        reply = await ctx.cloud.service(Api.DNS).exchange(request)
    except NoSuchService:
        return ()
    return as_holders("zone", (each for each in reply.body["zones"] if project_of(each) == ctx.id))
