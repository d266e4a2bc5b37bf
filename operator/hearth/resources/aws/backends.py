"""What puts a server behind a load balancer. Octavia wants an address, where templates name a server."""

from collections.abc import Iterator, Sequence
from typing import Any

from hearth.cloud.client import Cloud
from hearth.cloud.collections import project_of
from hearth.cloud.services.neutron import NETWORKS, PORTS, SUBNETS
from hearth.resources.api import Attribute, Blocked, Context, Json, LedgerType, Props, Reason, string
from hearth.resources.core.container import Container, Expansion, Inside, Site
from hearth.resources.core.context import Peer, Peers
from hearth.resources.heat.groups import undecided
from hearth.resources.neutron import ordering
from hearth.template.data.values import Value
from hearth.template.evaluation.members import Member

POOLS = "Pools"
"""A balancer's pools: for each a map of `pool` and `protocol_port`."""
_INSTANCE = "instance"


class Location(LedgerType):
    name = "Hearth::AWS::Location"
    summary = "A server's oldest IPv4 address, or else the project's only IPv4 subnet."
    properties = {"server": string("The server.", refers="server", update=True)}
    observes = "server"
    attributes = {
        "address": Attribute("The address.", follows=["server"]),
        "subnet": Attribute("Its subnet.", follows=["server"]),
    }

    def about(self, props: Props) -> str:
        return str(props.get("server", ""))

    def waits_for(self, props: Props, peers: Peers) -> Sequence[Peer]:
        return () if "server" in props else peers.of_type(ordering.SUBNET)

    async def attribute(self, ctx: Context, found: Json, name: str) -> Any:
        if "server" in ctx.props:
            return (await _address(await ctx.login(), ctx.props["server"])).get(name)
        if "subnet" not in ctx.data:  # a second network does not move the balancer
            ctx.data["subnet"] = await _only_subnet(await ctx.login())
        return ctx.data.get(name)


class BalancedInstance(Container):
    name = "Hearth::AWS::BalancedInstance"
    summary = "A group's member, with its places in the pools of the group's load balancers."
    unchecked = True

    def expand(self, site: Site) -> Expansion:
        given = dict(site.given)
        if not isinstance(pools := given.pop(POOLS, Value(None)).data, list):
            return undecided(site)
        instance = Member("OS::Heat::ScaledResource", given, site.scope.metadata(site.name, site.resolver))
        members = {_INSTANCE: instance, **dict(backends("at", Value({"get_resource": _INSTANCE}), pools))}
        return Expansion(site.scope.group(site.name, members, site.identity))

    def read_attribute(self, inside: Inside, name: str, path: Sequence[Any]) -> Value:
        return inside.resolver.attribute(_INSTANCE, name, path)

    def read_reference(self, inside: Inside) -> Value:
        return inside.resolver.reference(_INSTANCE)


def backends(name: str, server: Value, pools: Sequence[Props]) -> Iterator[tuple[str, Member]]:
    yield name, Member(Location.name, {"server": server})
    place = {key: Value({"get_attr": [name, key]}) for key in ("address", "subnet")}
    for index, pool in enumerate(pools):
        properties = place | {key: Value(value) for key, value in pool.items()}
        yield f"{name}-in-{index}", Member("OS::Octavia::PoolMember", properties)


async def _address(cloud: Cloud, server: str) -> Json:
    ports = await PORTS.list(cloud, {"device_id": server})
    for port in sorted(ports, key=lambda port: (port.get("created_at", ""), port["id"])):
        for fixed in port["fixed_ips"]:
            if ":" not in fixed["ip_address"]:
                return {"address": fixed["ip_address"], "subnet": fixed["subnet_id"]}
    raise Blocked(Reason.REJECTED, f"Server {server} has no IPv4 address to send traffic to.", final=False)


async def _only_subnet(cloud: Cloud) -> str:
    networks = {
        each["id"]
        for each in await NETWORKS.list(cloud)
        if not each.get("router:external")
        and (each["shared"] or project_of(each) == cloud.identity.project_id)
    }
    subnets = [
        each for each in await SUBNETS.list(cloud, {"ip_version": "4"}) if each["network_id"] in networks
    ]
    if len(subnets) != 1:
        message = f"The project has {len(subnets)} IPv4 subnets. Name the load balancer's in Subnets."
        raise Blocked(Reason.REFERENCE_NOT_FOUND, message)
    return str(subnets[0]["id"])
