"""A router's interface. It can carry no marker; the router with its subnet or port is its identity.

Removing an interface deletes its port, even a supplied one, and IPv6 subnets of one network share a port.
"""

from collections.abc import Iterable, Mapping, Sequence
from ipaddress import ip_address, ip_network

from hearth.cloud.markers import marker_of
from hearth.cloud.services.neutron import FLOATING_IPS, PORTS, ROUTERS, SUBNETS
from hearth.resources.api import Context, Fault, Hold, Json, LetGo, NotFound, ResourceType, Upheaval
from hearth.resources.core.base import Listing
from hearth.resources.core.outcomes import Blocked, Holder, InUse, Reason, Retrying, Waiting
from hearth.resources.core.refusals import naming_holders, naming_rivals
from hearth.resources.core.schema import Difference, Props, differing, string
from hearth.resources.neutron import common, extensions, holders, router_users


class RouterInterface(ResourceType):
    name = "OS::Neutron::RouterInterface"
    summary = "Connects a router to a subnet."
    precondition = True
    is_link = True
    lets_go = dict.fromkeys(("gateway-ip", "gateway-address"), LetGo("stops routing for a while"))
    needs = [extensions.ROUTERS]
    properties = {
        "router": string("The router.", required=True, refers="router", aliases=["router_id"]),
        "subnet": string(
            "The subnet, whose gateway address it takes.", refers="subnet", aliases=["subnet_id"]
        ),
        "port": string(
            "A port to use instead. Neutron deletes it along with the interface.",
            refers="port",
            aliases=["port_id"],
        ),
    }

    def check(self, props: Props) -> Iterable[Fault]:
        return common.exactly_one(props, "subnet", "port")

    def exclusive(self, props: Props) -> Iterable[str]:
        yield f"gateway-address:{props['subnet']}" if "subnet" in props else f"port:{props['port']}"

    def letting_go(self, props: Props, hold: str) -> LetGo | None:
        return super().letting_go(props, hold) if "subnet" in props else None  # a port goes with it

    async def hold_of(self, ctx: Context, holder: Holder) -> Hold:
        """A floating IP has a way back if another router serves the subnet too."""
        subnets = (await self.read(ctx) or {}).get("subnet_ids", ()) if ctx.id else ()
        query = {"device_owner": holders.INTERFACE_OWNERS, "fixed_ips": [f"subnet_id={s}" for s in subnets]}
        serving = await PORTS.list(ctx.cloud, query) if subnets and holder.type == "floating ip" else []
        rerouted = any(port["device_id"] != ctx.props["router"] for port in serving)
        return holders.hold_of(holder, f"router-interface:{ctx.id}", for_good=False if rerouted else None)

    async def upheaval(self, ctx: Context, wanted: Props | None) -> Upheaval:
        if wanted:
            return Upheaval()
        return Upheaval(held_by=await self._holders(ctx), takes_along=[ctx.props.get("port", "")])

    def sets(self, ctx: Context) -> Mapping[str, Props]:
        return {ctx.props["port"]: common.ANY_DEVICE} if "port" in ctx.props else {}

    def natural_key(self, ctx: Context) -> str:
        kind = "subnet" if "subnet" in ctx.props else "port"
        return holders.interface_id(ctx.props["router"], kind, ctx.props[kind])

    async def key_taken(self, ctx: Context) -> Blocked | Waiting:
        rivals = await _rivals(ctx, *_parse(self.natural_key(ctx)))
        return InUse(rivals) if rivals else Retrying("The interface that was in its place has just gone.")

    async def prepare(self, ctx: Context) -> None:
        ctx.data.pop("subnets", None)  # those of a former port

    async def create(self, ctx: Context) -> Json:
        own_id = self.natural_key(ctx)
        router, kind, target = _parse(own_id)
        path = ROUTERS.at(router, "add_router_interface")
        async with naming_rivals(lambda: _rivals(ctx, router, kind, target)):
            reply = await ctx.cloud.network.put(path, {f"{kind}_id": target})
        subnets = reply.get("subnet_ids") or [reply["subnet_id"]]
        return {"id": own_id, "port_id": reply["port_id"], "subnet_ids": subnets}

    async def find(self, ctx: Context) -> Sequence[Json]:
        # Also one that stands on the Stack's own port, so that it is noted as having been there before.
        found = await _observe(ctx, self.natural_key(ctx), any_port=True)
        return [found] if found else []

    async def read(self, ctx: Context) -> Json | None:
        return await _observe(ctx, ctx.id)

    async def traces(self, listing: Listing) -> Iterable[tuple[Json, Props]]:
        ends = [
            (port["device_id"], kind, target)
            for port in await listing(PORTS)
            if port["device_owner"] in holders.INTERFACE_OWNERS
            for kind, targets in [("port", [port["id"]]) if marker_of(port) else ("subnet", _subnets(port))]
            for target in targets
        ]
        return [({"id": holders.interface_id(*end)}, {"router": end[0], end[1]: end[2]}) for end in ends]

    async def finish(self, ctx: Context, found: Json) -> None:
        if "port" in ctx.props:
            ctx.data.setdefault("subnets", found["subnet_ids"])

    async def differences(self, ctx: Context, found: Json) -> Sequence[Difference]:
        router, kind, target = _parse(ctx.id)
        actual = {"router": router, kind: target}
        return differing(ctx.props, {name: actual.get(name) for name in ctx.props})

    async def delete(self, ctx: Context) -> None:
        router, kind, target = _parse(ctx.id)
        if kind == "port":
            if (found := await self.read(ctx)) is None:
                return
            _spare_what_shares_the_port(ctx, router, found)
        elif any(target in _served_by_port(ctx, router, port) for port in await _ports(ctx, router)):
            return  # it is gone, and Neutron would remove the one that has taken its place
        path = ROUTERS.at(router, "remove_router_interface")
        async with naming_holders(lambda: self._holders(ctx)):
            try:
                await ctx.cloud.network.put(path, {f"{kind}_id": target})
            except NotFound as error:
                # Neutron also says this of a router that these credentials may not change.
                if not (error.names(router) or error.names(target)) or await self.read(ctx):
                    raise

    async def _holders(self, ctx: Context) -> list[Holder]:
        router_id, kind, target = _parse(ctx.id)
        subnet_ids = [target] if kind == "subnet" else (await self.read(ctx) or {}).get("subnet_ids")
        if not subnet_ids:
            return []
        blocks = [ip_network(s["cidr"]) for s in await SUBNETS.list(ctx.cloud, {"id": subnet_ids})]

        def inside(address: str | None) -> bool:
            return address is not None and any(ip_address(address) in block for block in blocks)

        routes = (await ROUTERS.get(ctx.cloud, router_id) or {}).get("routes", ())
        floating = await FLOATING_IPS.list(ctx.cloud, {"router_id": router_id})
        via = [holders.route_id(router_id, route) for route in routes if inside(route["nexthop"])]
        served = [each for each in floating if inside(each["fixed_ip_address"])]
        using = [Holder("route", route) for route in via] + holders.floating_ips(served)
        for each in floating:
            using += router_users.forwardings(each, lambda _, it: inside(it["internal_ip_address"]))
        return using + await router_users.vpn_services(ctx, router_id, subnet_ids)


def _parse(own_id: str) -> tuple[str, str, str]:
    """The router, `subnet` or `port`, and its id. Old Heat stacks have ROUTER:SUBNET."""
    router, _, rest = own_id.partition(":")
    key, _, target = rest.rpartition("=")
    return router, "port" if key == "port_id" else "subnet", target


async def _observe(ctx: Context, own_id: str, *, any_port: bool = False) -> Json | None:
    router, kind, target = _parse(own_id)
    if not (router and target):
        return None
    if kind == "port":  # by id, since a list proves nothing gone
        port = await PORTS.get(ctx.cloud, target)
        is_in = port and port["device_id"] == router and port["device_owner"] in holders.INTERFACE_OWNERS
        ports = [port] if port and is_in else []
    else:
        serving = (port for port in await _ports(ctx, router) if target in _subnets(port))
        ports = [port for port in serving if any_port or target not in _served_by_port(ctx, router, port)]
    return {"id": own_id, "port_id": ports[0]["id"], "subnet_ids": _subnets(ports[0])} if ports else None


async def _ports(ctx: Context, router: str) -> list[Json]:
    query = {"device_id": router, "device_owner": holders.INTERFACE_OWNERS}
    return await PORTS.list(ctx.cloud, query)


def _subnets(port: Json) -> list[str]:
    return [fixed["subnet_id"] for fixed in port["fixed_ips"]]


def _served_by_port(ctx: Context, router: str, port: Json) -> list[str]:
    """The subnets of the Stack's interface that names this port. One added later has its own interface."""
    interface = ctx.sibling(holders.interface_id(router, "port", port["id"]))
    # One that was adopted has noted none.
    return (interface.data.get("subnets") or _subnets(port)[:1]) if interface else []


async def _rivals(ctx: Context, router: str, kind: str, target: str) -> list[Holder]:
    if (overlapping := await _overlapping(ctx, router, kind, target)) or kind == "port":
        return overlapping
    gateway = (await SUBNETS.get(ctx.cloud, target) or {}).get("gateway_ip")
    return await holders.at_address(ctx, target, gateway)


async def _overlapping(ctx: Context, router: str, kind: str, target: str) -> list[Holder]:
    """The router's interfaces on addresses that the new one would serve too."""
    wanted = [target]
    if kind == "port":
        port = await PORTS.get(ctx.cloud, target)
        wanted = _subnets(port) if port else []
    served = {subnet: port["id"] for port in await _ports(ctx, router) for subnet in _subnets(port)}
    subnets = await SUBNETS.list(ctx.cloud, {"id": [*wanted, *served]}) if served else []
    blocks = {subnet["id"]: ip_network(subnet["cidr"]) for subnet in subnets}
    rivals = []
    for subnet in [each for each in served if each in blocks]:
        if any(blocks[subnet].overlaps(blocks[each]) for each in wanted if each in blocks):
            by_port = holders.interface(router, "port", served[subnet])
            rivals.append(by_port if ctx.sibling(by_port.id) else holders.interface(router, "subnet", subnet))
    return rivals


def _spare_what_shares_the_port(ctx: Context, router: str, found: Json) -> None:
    port = found["port_id"]
    if not (ctx.leaving(port) or ctx.making_way(port)):
        message = (
            f"Removing the interface would delete port {port}, which the Stack is not deleting. "
            f"Run `openstack router remove port {router} {port}` if it may go, or abandon the interface."
        )
        # An update replaces the Stack's own port in that port's turn.
        will_go = ctx.owns(port) and not ctx.stack_deleting
        raise Blocked(Reason.IN_USE, message, held_by=[Holder("port", port)], final=not will_go)
    own: list[str] = ctx.data.get("subnets") or found["subnet_ids"]
    if added := [each for each in found["subnet_ids"] if each not in own]:
        raise InUse([holders.interface(router, "subnet", each) for each in added])
