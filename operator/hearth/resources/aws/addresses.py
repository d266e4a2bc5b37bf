"""Elastic IPs are floating IPs on the cloud's one external network."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from hearth.cloud.services.neutron import FLOATING_IPS, PORTS
from hearth.resources.api import (
    Attribute,
    Context,
    Difference,
    Fault,
    Handover,
    HeatResource,
    Hold,
    Holder,
    InUse,
    Json,
    LetGo,
    NotFound,
    Props,
    string,
)
from hearth.resources.aws.common import aside
from hearth.resources.aws.gateways import external_network, open_up
from hearth.resources.aws.subnet import Association
from hearth.resources.aws.vpc import VPC, main_router
from hearth.resources.core.adapter import Adapter
from hearth.resources.core.context import Peer, Peers
from hearth.resources.core.holds import details
from hearth.resources.neutron import holders, ordering
from hearth.resources.neutron.floating_ip import FloatingIPType, associate, disassociate, target_exclusive
from hearth.resources.nova.floating_ip_association import FloatingIPAssociation, server_addresses
from hearth.template.data.values import UNKNOWN

_ASSOCIATION = FloatingIPAssociation()
_SERVER = string("The server to associate it with.", refers="server", update=True)


class EIP(Adapter, FloatingIPType):
    name = "AWS::EC2::EIP"
    summary = "An OS::Neutron::FloatingIP. Its reference is its address."
    written = {
        "InstanceId": _SERVER,
        "Domain": string("Says that it is for a VPC, as every address is.", allowed=["vpc"]),
    }
    becomes = {"InstanceId": "server_id"}
    properties = {"server_id": _SERVER}
    apart = ("server_id",)
    attributes = {"AllocationId": Attribute("Its id.", "id")}
    lets_go = holders.disassociating("server_id")
    unsettles = ("server_id",)

    def waits_for(self, props: Props, peers: Peers) -> Iterable[Peer]:
        return ordering.routing(peers, [None]) if "server_id" in props else ()

    def about(self, props: Props) -> str:
        return str(props.get("server_id", ""))

    def reference(self, ctx: Context) -> Any:
        return ctx.data["address"]

    async def target(self, ctx: Context) -> Json | None:
        return next(iter(await server_addresses(ctx)), None) if "server_id" in ctx.props else None

    async def create(self, ctx: Context) -> Json:
        return await self.post(ctx, self.request(ctx) | {"floating_network_id": await external_network(ctx)})

    async def finish(self, ctx: Context, found: Json) -> None:
        await self.adopt(ctx, found)
        await self.update(ctx, found)

    async def adopt(self, ctx: Context, found: Json) -> None:
        ctx.data["address"] = found["floating_ip_address"]

    async def differences(self, ctx: Context, found: Json) -> Sequence[Difference]:
        if "server_id" not in ctx.props or await _ASSOCIATION.leads_to(ctx, found, ctx.props):
            return ()
        return [Difference("server_id", ctx.props["server_id"], found["port_id"])]

    async def update(self, ctx: Context, found: Json) -> None:
        if await self.differences(ctx, found):
            link = aside(ctx, "", floating_ip=ctx.id, server_id=ctx.props["server_id"])
            ports = {"device_id": ctx.props["server_id"]}
            found.update(await _with_a_way_out(ctx, ports, ctx.id, partial(_ASSOCIATION.associate, link)))
        for old in () if "server_id" in ctx.props else ctx.earlier:
            if "server_id" in old and await _ASSOCIATION.leads_to(ctx, found, old):
                await disassociate(ctx, ctx.id)

    def letting_go(self, props: Props, hold: str) -> LetGo | None:
        return super().letting_go(props, hold) if "server_id" in props else None

    async def hold_of(self, ctx: Context, holder: Holder) -> Hold:
        return await _ASSOCIATION.hold_of(ctx, holder)

    async def release(self, ctx: Context, wanted: Sequence[str]) -> bool:
        if details(wanted, "floating") and (await self.read(ctx) or {}).get("port_id"):
            await disassociate(ctx, ctx.id)
        return True


class EIPAssociation(Adapter, FloatingIPAssociation):
    name = "AWS::EC2::EIPAssociation"
    summary = "Associates a floating IP with a server or a port."
    written = {
        "EIP": string("The floating IP's address.", format="ip_addr", update=True),
        "AllocationId": string("Its id instead.", refers="floating_ip", update=True),
        "InstanceId": _SERVER,
        "NetworkInterfaceId": string(
            "The port, which also says which of a server's.", refers="port", update=True
        ),
    }
    becomes = {
        "EIP": "floating_ip",
        "AllocationId": "floating_ip",
        "InstanceId": "server_id",
        "NetworkInterfaceId": "port_id",
    }
    properties = {
        **FloatingIPAssociation.properties,
        "server_id": _SERVER,
        "port_id": written["NetworkInterfaceId"],
    }

    def check_written(self, given: Props) -> Iterable[Fault]:
        addresses = [given[name] for name in ("EIP", "AllocationId") if name in given]
        if not addresses or (len(addresses) > 1 and UNKNOWN not in addresses):
            yield Fault("Give exactly one of the properties EIP and AllocationId.")
        if not given.keys() & {"InstanceId", "NetworkInterfaceId"}:
            yield Fault("One of the properties InstanceId and NetworkInterfaceId is required.")

    def target_in(self, props: Props) -> str:
        return "port_id" if "port_id" in props else "server_id"

    def exclusive(self, props: Props) -> Iterable[str]:
        return [*super().exclusive(props), *([target_exclusive(props)] if "port_id" in props else [])]

    async def from_heat(self, resource: HeatResource) -> Handover:
        """Heat gives it the floating IP's address or id, which must go on meaning the floating IP."""
        return Handover(f"{resource.id}:association")

    async def associate(self, ctx: Context) -> Json:
        address, port = ctx.props["floating_ip"], ctx.props.get("port_id")
        send = (
            partial(associate, ctx, address, {"port_id": port}) if port else partial(super().associate, ctx)
        )
        ports = {"id": port} if port else {"device_id": ctx.props["server_id"]}
        return await _with_a_way_out(ctx, ports, address, send)

    async def leads_to(self, ctx: Context, floating_ip: Json, props: Props) -> bool:
        if "port_id" in props:
            return bool(floating_ip["port_id"] == props["port_id"])
        return await super().leads_to(ctx, floating_ip, props)


async def _leave_old_route_tables(ctx: Context, ports: Sequence[Json]) -> None:
    """A subnet returns to its VPC's router only once its old association is gone."""
    subnets = {each["subnet_id"] for port in ports for each in port["fixed_ips"]}
    old = [each for each in ctx.outgoing(Association.name) if each.props["subnet"] in subnets and each.id]
    if old:
        raise InUse([Holder("router interface", each.id) for each in old])


async def _with_a_way_out(
    ctx: Context, ports: Mapping[str, str], address: str, send: Callable[[], Awaitable[Json]]
) -> Json:
    """As in Heat, the router of one of the Stack's VPCs gets its gateway when an address needs that."""
    try:
        return await send()
    except NotFound as error:
        if error.kind != "ExternalGatewayForFloatingIPNotFound":
            raise
        listed = await PORTS.list(ctx.cloud, ports)
        await _leave_old_route_tables(ctx, listed)
        networks = [port["network_id"] for port in listed]
        vpc = next((each for each in map(ctx.sibling, networks) if each and each.type_name == VPC.name), None)
        if not (vpc and (found := await FLOATING_IPS.read(ctx.cloud, address))):
            raise
        await open_up(ctx, await main_router(ctx, vpc.id), found["floating_network_id"])
    return await send()
