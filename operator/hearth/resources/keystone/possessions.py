"""What a project owns in the other services, in each region of the cloud."""

from collections.abc import Sequence

from hearth.cloud.client import Cloud
from hearth.cloud.collections import project_of
from hearth.cloud.errors import NoSuchService
from hearth.cloud.services import aodh, cinder, designate, glance, manila, neutron, nova, octavia
from hearth.cloud.wire import Query, Request
from hearth.resources.api import Api, Collection, Context, Holder, Json, Refused
from hearth.resources.core.refusals import as_holders

# What cannot exist without one of these, such as a listener or a trunk, is left out.
_OWNED = {
    "server": nova.SERVERS,
    "volume": cinder.VOLUMES,
    "volume snapshot": cinder.SNAPSHOTS,
    "volume backup": cinder.BACKUPS,
    "image": glance.IMAGES,
    "loadbalancer": octavia.LOAD_BALANCERS,
    "share": manila.SHARES,
    "share network": manila.SHARE_NETWORKS,
    "share security service": manila.SECURITY_SERVICES,
    "alarm": aodh.ALARMS,
    "network": neutron.NETWORKS,
    "subnet": neutron.SUBNETS,
    "port": neutron.PORTS,
    "router": neutron.ROUTERS,
    "floating ip": neutron.FLOATING_IPS,
    "network qos policy": neutron.QOS_POLICIES,
    "subnet pool": neutron.SUBNET_POOLS,
    "address scope": neutron.ADDRESS_SCOPES,
    "network meter": neutron.METERING_LABELS,
    "vpn ike policy": neutron.IKE_POLICIES,
    "vpn ipsec policy": neutron.IPSEC_POLICIES,
}
_HIDDEN, _COMMUNITY = {"os_hidden": "true"}, {"visibility": "community"}
_UNLISTED_IMAGES = (_HIDDEN, _COMMUNITY, _HIDDEN | _COMMUNITY)
_SERVICE_TYPES = {*(each.api.value for each in _OWNED.values()), Api.DNS.value, "volumev3", "sharev2"}


async def other_regions(cloud: Cloud) -> list[str]:
    """Those in which the login's catalog has a service where a project can own something."""
    catalog, identity = await cloud.service(Api.IDENTITY).list("/auth/catalog", "catalog"), cloud.identity
    endpoints = (each for entry in catalog if entry["type"] in _SERVICE_TYPES for each in entry["endpoints"])
    regions = {each.get("region_id") or "" for each in endpoints if each["interface"] in identity.interface}
    return sorted(regions - {"", identity.region})


async def possessions(ctx: Context, cloud: Cloud) -> tuple[list[Holder], list[Json]]:
    """What holds the project in one region, and its default security groups there, which do not."""
    holders = as_holders("zone", await _zones(cloud, ctx.id))
    for word, collection in _OWNED.items():
        holders += as_holders(word, await _owned(cloud, ctx.id, collection))
    groups = await _owned(cloud, ctx.id, neutron.SECURITY_GROUPS)
    holders += as_holders("security group", (each for each in groups if each["name"] != "default"))
    return holders, [each for each in groups if each["name"] == "default"]


async def _owned(cloud: Cloud, project: str, collection: Collection) -> list[Json]:
    queries: dict[Api, Query] = {
        Api.NETWORK: {"tenant_id": project},
        Api.IMAGE: {"owner": project},
        Api.LOAD_BALANCER: {"project_id": project},
        Api.ALARMING: {"q.field": "project_id", "q.value": project},
    }
    query = queries.get(collection.api, {"all_tenants": "1", "project_id": project})
    listed = list(await collection.list_if_offered(cloud, query))
    for unlisted in _UNLISTED_IMAGES if collection is glance.IMAGES else ():
        try:
            listed += await collection.list_if_offered(cloud, {**query, **unlisted})
        except Refused as refusal:
            if refusal.status != 400:  # a Glance that does not know the filter has no such images
                raise
    return list({each["id"]: each for each in listed if project_of(each) in (project, "")}.values())


async def _zones(cloud: Cloud, project: str) -> Sequence[Json]:
    request = Request(Api.DNS, "GET", designate.ZONES.path, headers={"x-auth-sudo-project-id": project})
    try:
        reply = await cloud.service(Api.DNS).exchange(request)
    except NoSuchService:
        return ()
    return [each for each in reply.body["zones"] if project_of(each) == project]
