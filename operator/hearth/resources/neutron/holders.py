"""Finds what keeps a Neutron object from going, since most of Neutron's refusals name nothing."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace

from hearth.cloud.services.neutron import PORTS, ROUTERS
from hearth.cloud.services.nova import SERVERS
from hearth.cloud.services.octavia import LOAD_BALANCERS
from hearth.cloud.wire import Json, Query
from hearth.resources.api import CloudError, Context, Hold, Holder, LetGo

INTERFACE_OWNERS = (
    "network:router_interface",
    "network:router_interface_distributed",
    "network:ha_router_replicated_interface",
)
# Neutron removes these ports by itself.
_SERVICE_OWNERS = (
    "network:dhcp",
    "network:distributed",
    "network:floatingip_agent_gateway",
    "network:router_centralized_snat",
    "network:router_ha_interface",
)
_NAMED_IN = {"server": SERVERS, "router": ROUTERS, "loadbalancer": LOAD_BALANCERS}
_MOST_NAMED = 3
DISASSOCIATED = "has its floating IP disassociated for a while"


def hold_of(holder: Holder, otherwise: str, *, for_good: bool | None = None) -> Hold:
    """A floating IP or a route lets go in one way, whatever it holds."""
    kind = {"floating ip": "floating", "route": "via"}.get(holder.type)
    return Hold(f"{kind}:{holder.id}" if kind else otherwise, for_good)


def unplugging(port: str) -> Hold:
    """What a server is asked for a change that Neutron makes only while a port is not bound."""
    return Hold(f"binding:{port}", for_good=False)


def disassociating(target: str) -> dict[str, LetGo]:
    """`lets_go` of what says where a floating IP leads, by the property `target`."""
    return dict.fromkeys(("floating", "floating-target"), LetGo(DISASSOCIATED, target))


def floating_ips(objects: Iterable[Json]) -> list[Holder]:
    return [Holder("floating ip", item["id"], item["floating_ip_address"]) for item in objects]


def gateway_id(router: str, network: str) -> str:
    return f"{router}:{network}"


def route_id(router: str, route: Json) -> str:
    """As Heat spells an ExtraRoute's."""
    return f"{router}:{route['destination']}:{route['nexthop']}"


def device_of(port: Json) -> Holder | None:
    """What a port is plugged into."""
    owner, device = port.get("device_owner") or "", port.get("device_id") or ""
    if not device:
        return None
    if owner.startswith("compute:"):
        return Holder("server", device)
    if owner in (*INTERFACE_OWNERS, "network:router_gateway"):
        return Holder("router", device)
    if owner == "network:floatingip":
        return Holder("floating ip", device)
    if owner == "trunk:subport":
        return Holder("network trunk", device)
    if owner.lower() in ("octavia", "neutron:loadbalancerv2") or device.startswith("lb-"):
        return Holder("loadbalancer", device.removeprefix("lb-"))
    return None


async def with_name(ctx: Context, device: Holder) -> Holder:
    """A name is a courtesy: the service that knows it may be away."""
    if collection := _NAMED_IN.get(device.type):
        with suppress(CloudError):
            found = await collection.get(ctx.cloud, device.id)
            return replace(device, name=(found or {}).get("name") or "")
    return device


async def ports(ctx: Context, query: Query, keep: Callable[[Json], bool] = bool) -> list[Holder]:
    """The ports that match, each with what is behind it. `keep` repeats a filter that Neutron may lack."""
    holders = []
    for port in await PORTS.list(ctx.cloud, query):
        if port.get("device_owner") in _SERVICE_OWNERS or not keep(port):
            continue
        if own := _own_interfaces(ctx, port):
            holders += own
            continue
        device = device_of(port)
        if device and len(holders) < _MOST_NAMED:
            device = await with_name(ctx, device)
        holders.append(Holder("port", port["id"], port.get("name") or "", device))
    return holders


async def at_address(ctx: Context, subnet: str, address: str | None) -> list[Holder]:
    return (
        await ports(ctx, {"fixed_ips": [f"subnet_id={subnet}", f"ip_address={address}"]}) if address else []
    )


def interface_id(router: str, kind: str, target: str) -> str:
    """As Heat spells it. `kind` is `subnet` or `port`."""
    return f"{router}:{kind}_id={target}"


def interface(router: str, kind: str, target: str) -> Holder:
    return Holder("router interface", interface_id(router, kind, target))


def _own_interfaces(ctx: Context, port: Json) -> list[Holder]:
    if port.get("device_owner") not in INTERFACE_OWNERS:
        return []
    found = [interface(port["device_id"], "subnet", fixed["subnet_id"]) for fixed in port["fixed_ips"]]
    return found if all(ctx.sibling(each.id) for each in found) else []
