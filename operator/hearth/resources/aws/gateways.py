"""A route table is a router. It has a gateway on the external network while its VPC has one attached."""

from collections.abc import Iterable, Sequence
from typing import ClassVar

from hearth.cloud.services.neutron import ROUTERS
from hearth.resources.api import (
    Attribute,
    Context,
    Difference,
    Hold,
    Holder,
    Json,
    LedgerType,
    Props,
    ResourceType,
    Upheaval,
    list_of,
    string,
)
from hearth.resources.aws.common import NEUTRON_TAGS, PAIR, Tagged, aside, lacking
from hearth.resources.aws.vpc import main_router
from hearth.resources.core.context import Peer, Peers
from hearth.resources.neutron import extensions, holders, ordering
from hearth.resources.neutron.router import GATEWAY, Router
from hearth.resources.neutron.router_gateway import RouterGateway
from hearth.resources.nova.floating_ip import only_external_network

_GATEWAY = RouterGateway()
_VPC = string("The VPC.", required=True, refers="network")


class InternetGateway(LedgerType):
    name = "AWS::EC2::InternetGateway"
    summary = "Stands for the cloud's one external network."
    properties = {"Tags": list_of("Notes for the template's readers. It has no object to put them on.", PAIR)}


class RouteTable(Tagged, Router):
    name = "AWS::EC2::RouteTable"
    summary = "An OS::Neutron::Router."
    written = {"VpcId": _VPC, "Tags": NEUTRON_TAGS}
    becomes = {"VpcId": "VpcId", "Tags": "tags"}
    properties = {**Router.properties, "VpcId": _VPC}
    attributes: ClassVar[dict[str, Attribute]] = {}

    def wanted(self, props: Props) -> Props:
        return super().wanted({name: value for name, value in props.items() if name != "VpcId"})

    def about(self, props: Props) -> str:
        return str(props.get("VpcId", ""))

    async def finish(self, ctx: Context, found: Json) -> None:
        """It is open if its VPC is: the attachment may have had its turn long ago."""
        await super().finish(ctx, found)
        if _staying(ctx, GatewayAttachment.name):
            await open_up(ctx, ctx.id)
        elif not ctx.owns(vpc := ctx.props["VpcId"]):
            router = await main_router(ctx, vpc)
            if router and (network := await _way_out(ctx, router)):
                await open_up(ctx, ctx.id, network)


class GatewayAttachment(ResourceType):
    name = "AWS::EC2::VPCGatewayAttachment"
    summary = "Gives each of the Stack's route tables in a VPC a gateway on the cloud's one external network."
    counts_as = ordering.GATEWAY
    precondition = True
    is_link = True
    needs = [extensions.ROUTERS]
    properties = {
        "VpcId": _VPC,
        "InternetGatewayId": string("The gateway, which is made first."),
        "VpnGatewayId": lacking(string, "A VPN gateway."),
    }

    def about(self, props: Props) -> str:
        return str(props.get("VpcId", ""))

    def waits_for(self, props: Props, peers: Peers) -> Iterable[Peer]:
        return peers.naming(RouteTable.name, "VpcId", props["VpcId"])

    def exclusive(self, props: Props) -> Iterable[str]:
        yield f"vpc-gateway:{props['VpcId']}"

    async def create(self, ctx: Context) -> Json:
        await self.update(ctx, {})
        return {"id": f"{ctx.props['VpcId']}:gateway"}

    async def find(self, ctx: Context) -> Sequence[Json]:
        return [] if await self.differences(ctx, {}) else [{"id": f"{ctx.props['VpcId']}:gateway"}]

    async def read(self, ctx: Context) -> Json | None:
        self.refuse_external(ctx)
        return {"id": ctx.id}

    async def differences(self, ctx: Context, found: Json) -> Sequence[Difference]:
        tables = _staying(ctx, RouteTable.name)
        opened = [table for table in tables if await _way_out(ctx, table)]
        return [Difference("gateways", tables, opened)] if opened != tables else []

    async def update(self, ctx: Context, found: Json) -> None:
        for table in _staying(ctx, RouteTable.name):
            await open_up(ctx, table)

    async def hold_of(self, ctx: Context, holder: Holder) -> Hold:
        return await _GATEWAY.hold_of(ctx, holder)

    async def upheaval(self, ctx: Context, wanted: Props | None) -> Upheaval:
        each = [await _GATEWAY.upheaval(gateway, wanted) for gateway in await _gateways(ctx)]
        return Upheaval(held_by=[holder for upheaval in each for holder in upheaval.held_by])

    async def loss(self, ctx: Context, wanted: Props | None) -> str:
        return " and ".join(
            filter(None, [await _GATEWAY.loss(each, wanted) for each in await _gateways(ctx)])
        )

    async def delete(self, ctx: Context) -> None:
        for gateway in await _gateways(ctx):
            await _GATEWAY.delete(gateway)


async def open_up(ctx: Context, router: str, network: str = "") -> None:
    """Give one of the Stack's routers a gateway, unless it has one."""
    if ctx.owns(router) and not await _way_out(ctx, router):
        network = network or await external_network(ctx)
        await _GATEWAY.create(_gateway(ctx, router, network))


async def external_network(ctx: Context) -> str:
    return await only_external_network(ctx, "Use Neutron's own types, which can name one.")


def _staying(ctx: Context, type_name: str) -> list[str]:
    """The ids of the VPC's resources of one type."""
    ids = (each.id for each in ctx.fellows() if each.type_name == type_name and each.id)
    return sorted(each for each in ids if not ctx.seems_leaving(each))


async def _gateways(ctx: Context) -> list[Context]:
    tables = [each.id for each in ctx.fellows() if each.type_name == RouteTable.name and ctx.owns(each.id)]
    return [_gateway(ctx, table, network) for table in tables if (network := await _way_out(ctx, table))]


def _gateway(ctx: Context, router: str, network: str) -> Context:
    return aside(ctx, holders.gateway_id(router, network), router_id=router, network=network)


async def _way_out(ctx: Context, router: str) -> str:
    found = await ROUTERS.read(ctx.cloud, router) or {}
    return str((found.get(GATEWAY) or {}).get("network_id", ""))
