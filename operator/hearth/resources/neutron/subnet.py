"""A subnet. A gateway or pools that leave the template go back to what a new subnet would get."""

from collections.abc import Iterable, Sequence
from ipaddress import ip_address, ip_network
from typing import Any

from hearth.cloud.client import Cloud
from hearth.cloud.services.neutron import SUBNETS
from hearth.resources.api import (
    Attribute,
    Blocked,
    Conflict,
    Context,
    Difference,
    Effect,
    Fault,
    Hold,
    Holder,
    InUse,
    Json,
    Props,
    Reason,
    Upheaval,
    is_known,
)
from hearth.resources.core.fields import canonical, satisfies
from hearth.resources.core.refusals import as_holders
from hearth.resources.core.schema import boolean, integer, known, list_of, mapping, string
from hearth.resources.core.spelling import unordered
from hearth.resources.neutron import common, holders
from hearth.resources.neutron.base import NeutronType
from hearth.resources.neutron.extensions import extension
from hearth.resources.neutron.route_list import spelt
from hearth.resources.neutron.router_interface import RouterInterface
from hearth.template.syntax.formats import FORMATS

_AUTOMATIC = ("slaac", "dhcpv6-stateless")
_IPV6_MODES = ("dhcpv6-stateful", *_AUTOMATIC)
_KEEP_ADDRESSES = ("router", "loadbalancer")
_NO_GATEWAY = ("", "~")
_POOL = {
    "start": string("Its first address.", required=True, format="ip_addr"),
    "end": string("Its last address.", required=True, format="ip_addr"),
}


def _gateway_spelling(gateway: str) -> str | None:
    return None if gateway == "auto" else "" if gateway in _NO_GATEWAY else canonical(gateway)


class Subnet(NeutronType):
    name = "OS::Neutron::Subnet"
    summary = "A block of addresses on a network."
    quota = "subnet"
    precondition = True
    collection = SUBNETS
    kind = "subnet"
    properties = {
        "name": common.NAME,
        "network": string("Its network.", required=True, refers="network", aliases=["network_id"]),
        "cidr": string("Its addresses, unless they come from a subnet pool.", format="net_cidr"),
        "subnetpool": string(
            "The pool to take its addresses from.",
            refers="subnet_pool",
            needs=[extension("subnet_allocation")],
        ),
        "prefixlen": integer("The length of the prefix to take from the pool.", minimum=0),
        "ip_version": integer("4 or 6.", default=4, allowed=(4, 6)),
        "gateway_ip": string(
            "The gateway's address. Null or empty means none; unset or `auto`, the first address.",
            update=True,
            null="",
            spelling=_gateway_spelling,
        ),
        "enable_dhcp": boolean("Whether Neutron serves DHCP on it.", default=True, update=True),
        "allocation_pools": list_of(
            "The ranges that ports draw from. Unset or empty means every address but the gateway's.",
            mapping(fields=_POOL),
            update=True,
            spelling=common.set_or_unset,
        ),
        "dns_nameservers": list_of(
            "The name servers to announce, in order.",
            default=[],
            update=True,
            spelling=lambda servers: list(map(canonical, servers)),
        ),
        "host_routes": list_of(
            "The routes to announce.", mapping(fields=common.ROUTE), update=True, spelling=unordered
        ),
        "ipv6_ra_mode": string("What Neutron's router advertisements say.", allowed=_IPV6_MODES),
        "ipv6_address_mode": string("How ports get their IPv6 addresses.", allowed=_IPV6_MODES),
        "segment": string(
            "Its network segment. Once set, it cannot change.",
            refers="segment",
            update=True,
            needs=[extension("segment")],
        ),
        "tags": common.TAGS,
        "tenant_id": common.TENANT_ID,
        "value_specs": common.VALUE_SPECS,
    }
    attributes = {
        "name": Attribute("Its name."),
        "network_id": Attribute("The id of its network.", follows=("network",)),
        "tenant_id": Attribute("The project that owns it."),
        "cidr": Attribute("Its addresses."),
        "ip_version": Attribute("4 or 6."),
        "gateway_ip": Attribute("The gateway's address."),
        "enable_dhcp": Attribute("Whether Neutron serves DHCP on it."),
        "allocation_pools": Attribute("The ranges in use.", follows=("allocation_pools", "gateway_ip")),
        "dns_nameservers": Attribute("The name servers that it announces."),
        "host_routes": Attribute("The routes that it announces."),
    }
    cleared = {"host_routes": []}

    def check(self, props: Props) -> Iterable[Fault]:
        yield from super().check(props)
        yield from common.exactly_one(props, "subnetpool", "cidr")
        yield from common.at_most_one(props, "cidr", "prefixlen")
        modes = {name: mode for name in ("ipv6_ra_mode", "ipv6_address_mode") if (mode := known(props, name))}
        if props.get("ip_version") == 4:
            yield from (Fault(f"Property {name} needs ip_version 6.", (name,)) for name in modes)
        elif len(set(modes.values())) > 1:
            yield Fault("Properties ipv6_ra_mode and ipv6_address_mode must agree.", ("ipv6_ra_mode",))
        gateway = known(props, "gateway_ip")
        if gateway not in (None, "auto", *_NO_GATEWAY) and not FORMATS["ip_addr"](gateway):
            yield Fault("Property gateway_ip must be an IP address, auto, or empty.", ("gateway_ip",))

    def effect(self, name: str, old: Props, new: Props) -> Effect:
        fixed = name == "segment" and name in old and (name not in new or known(new, name))
        return Effect.REFUSE if fixed else super().effect(name, old, new)

    async def loss(self, ctx: Context, wanted: Props | None) -> str:
        """A range that the cloud chose from a pool which is not the Stack's may be a public one."""
        pool = ctx.props.get("subnetpool")
        found = await self.read(ctx) if pool and not (wanted or ctx.owns(pool)) else None
        return f"its address range {found['cidr']}" if found else ""

    def exclusive(self, props: Props) -> Iterable[str]:
        if "cidr" in props:  # by its first address, so that a wider or narrower copy collides too
            yield f"cidr:{props['network']}:{ip_network(props['cidr'], strict=False).network_address}"

    def can_be_remade(self, props: Props) -> bool:
        return "cidr" in props

    async def check_ahead(self, cloud: Cloud, props: Props) -> None:
        """Neutron tells of these mistakes only once the old subnet, or the router, is out of the way."""
        if not is_known(given := [props.get(name) for name in ("cidr", "gateway_ip", "allocation_pools")]):
            return
        cidr, gateway, pools = given
        block = ip_network(cidr, strict=False) if cidr else None
        for pool in pools or () if block else ():
            start, end = ip_address(pool["start"]), ip_address(pool["end"])
            if not (block and start in block and end in block and int(start) <= int(end)):
                raise Blocked(Reason.REJECTED, "An entry of allocation_pools is not a range within cidr.")
            address = _usual_gateway(str(block)) if gateway in (None, "auto") else gateway
            if address not in _NO_GATEWAY and int(start) <= int(ip_address(address)) <= int(end):
                raise Blocked(Reason.REJECTED, "An entry of allocation_pools contains the gateway's address.")

    async def hold_of(self, ctx: Context, holder: Holder) -> Hold:
        is_interface = holder.type == "router interface"
        return holders.hold_of(holder, f"{'gateway-ip' if is_interface else 'subnet'}:{ctx.id}")

    async def upheaval(self, ctx: Context, wanted: Props | None) -> Upheaval:
        if wanted is None:
            using = await self.holders(ctx)
            # Neutron changes the addresses of neither a router's port nor a load balancer's.
            devices = [(each.id, each.behind) for each in using if each.behind]
            fixed = [port if d.type == "router" else d.id for port, d in devices if d.type in _KEEP_ADDRESSES]
            return Upheaval(held_by=() if _is_automatic(ctx.props) else using, takes_along=fixed)
        if wanted.get("gateway_ip") == ctx.props.get("gateway_ip"):
            return Upheaval()
        using = await _at_gateway(ctx)
        for interface in list(filter(None, (ctx.sibling(each.id) for each in using if not each.behind))):
            using += (await RouterInterface().upheaval(interface, None)).held_by
        return Upheaval(held_by=using)

    async def write(self, ctx: Context, fields: Json) -> Json:
        try:
            return await super().write(ctx, fields)
        except Conflict as refusal:
            if refusal.kind == "GatewayIpInUse" and (using := await _at_gateway(ctx)):
                raise InUse(using) from refusal
            raise

    def wanted(self, props: Props) -> Props:
        wanted = super().wanted(props)
        if props.get("gateway_ip") in _NO_GATEWAY:
            wanted["gateway_ip"] = None
        elif props.get("gateway_ip") == "auto":
            del wanted["gateway_ip"]
        if wanted.get("allocation_pools") == []:  # a create takes that for unset, but an update empties them
            del wanted["allocation_pools"]
        return wanted

    def matches(self, name: str, actual: Any, wanted: Any) -> bool:
        if name == "dns_nameservers":
            return list(map(canonical, actual)) == list(map(canonical, wanted))
        return super().matches(name, actual, wanted)

    async def changes(self, ctx: Context, found: Json) -> Json:
        fields, wanted = await super().changes(ctx, found), self.wanted(ctx.props)
        usual: Json = {}
        if "gateway_ip" in ctx.changed and "gateway_ip" not in wanted:
            usual["gateway_ip"] = _usual_gateway(found["cidr"])
        if ctx.changed & {"gateway_ip", "allocation_pools"} and "allocation_pools" not in wanted:
            usual["allocation_pools"] = _usual_pools(found["cidr"], (found | fields | usual)["gateway_ip"])
        return fields | {field: value for field, value in usual.items() if not satisfies(found[field], value)}

    async def differences(self, ctx: Context, found: Json) -> Sequence[Difference]:
        shown = {**found, "prefixlen": ip_network(found["cidr"]).prefixlen}
        if found.get("segment_id") and "host_routes" in ctx.props:
            shown["host_routes"] = await _without_segment_routes(ctx, found)
        return await super().differences(ctx, shown)

    async def rivals(self, ctx: Context) -> Sequence[Holder]:
        """A network's subnets cannot overlap, and those of one IP version share one pool."""

        def collides(other: Json) -> bool:
            if other["id"] == ctx.id or other["ip_version"] != ctx.props["ip_version"]:
                return False
            if "cidr" in ctx.props:
                return ip_network(other["cidr"]).overlaps(ip_network(ctx.props["cidr"], strict=False))
            return bool(other.get("subnetpool_id") != ctx.props["subnetpool"])

        others = await SUBNETS.list(ctx.cloud, {"network_id": ctx.props["network"]})
        return as_holders("subnet", filter(collides, others))

    async def dependants(self, ctx: Context) -> Sequence[Holder]:
        # Octavia reaches a member through a port that this project cannot see.
        members = [Holder("loadbalancer member", each.id) for each in ctx.followers() if ctx.owns(each.id)]
        # Neutron takes automatic addresses away from ports instead of refusing.
        using = await self.holders(ctx) if _is_automatic(ctx.props) else ()
        return members + [holder for holder in using if not ctx.owns(holder.id)]

    async def holders(self, ctx: Context) -> Sequence[Holder]:
        return await holders.ports(ctx, {"fixed_ips": f"subnet_id={ctx.id}"})


def _is_automatic(props: Props) -> bool:
    return any(props.get(name) in _AUTOMATIC for name in ("ipv6_ra_mode", "ipv6_address_mode"))


async def _at_gateway(ctx: Context) -> list[Holder]:
    gateway = (await SUBNETS.read(ctx.cloud, ctx.id) or {}).get("gateway_ip")
    return await holders.at_address(ctx, ctx.id, gateway)


async def _without_segment_routes(ctx: Context, found: Json) -> list[Json]:
    """On a routed network, Neutron adds a route through the gateway to each subnet of the other segments."""
    routes: list[Json] = found["host_routes"]
    wanted = spelt(ctx.props["host_routes"])
    added = [each for each in routes if each["nexthop"] == found["gateway_ip"] and each not in wanted]
    subnets = await SUBNETS.list(ctx.cloud, {"network_id": found["network_id"]}) if added else []
    elsewhere = {each["cidr"] for each in subnets if each.get("segment_id") != found["segment_id"]}
    return [each for each in routes if not (each["destination"] in elsewhere and each in added)]


def _usual_gateway(cidr: str) -> str:
    block = ip_network(cidr)
    return str(block[1 if block.version == 4 else 0])


def _usual_pools(cidr: str, gateway: str | None) -> list[Json]:
    """Every usable address but the gateway's."""
    block = ip_network(cidr)
    first, last = 1, block.num_addresses - (2 if block.version == 4 else 1)
    gap = int(ip_address(gateway)) - int(block[0]) if gateway else 0
    ranges = [(first, gap - 1), (gap + 1, last)] if first <= gap <= last else [(first, last)]
    return [{"start": str(block[start]), "end": str(block[end])} for start, end in ranges if start <= end]
