"""A VPC's subnet is on the VPC's router, except while an association has it on a route table's.

That interface has no record: it is made and removed along with the subnet and the association.
"""

from collections.abc import Sequence
from typing import Any

from hearth.cloud.services.neutron import PORTS, SUBNETS
from hearth.resources.api import Attribute, Context, Difference, Hold, Holder, Json, Props, Upheaval, string
from hearth.resources.aws.common import NEUTRON_TAGS, Tagged, aside
from hearth.resources.aws.vpc import main_router
from hearth.resources.core.adapter import Adapter
from hearth.resources.core.handover import Handover, HeatResource
from hearth.resources.neutron import holders, subnet
from hearth.resources.neutron.router_interface import RouterInterface
from hearth.template.data.values import UNKNOWN

_INTERFACE = RouterInterface()
_ZONE = "AvailabilityZone"


class Subnet(Tagged, subnet.Subnet):
    name = "AWS::EC2::Subnet"
    summary = "An OS::Neutron::Subnet that is connected to its VPC's router."
    written = {
        "VpcId": string("Its VPC.", required=True, refers="network"),
        "CidrBlock": string("Its addresses.", required=True, format="net_cidr"),
        _ZONE: string("A zone, for the attribute of this name. A subnet serves all zones.", update=True),
        "Tags": NEUTRON_TAGS,
    }
    becomes = {"VpcId": "network", "CidrBlock": "cidr", _ZONE: _ZONE, "Tags": "tags"}
    properties = {**subnet.Subnet.properties, _ZONE: written[_ZONE]}
    apart = (_ZONE,)
    attributes = {_ZONE: Attribute("The property of this name.")}

    def foresee(self, props: Props, attribute: str) -> Any:
        return props.get(_ZONE) if attribute == _ZONE else UNKNOWN

    async def finish(self, ctx: Context, found: Json) -> None:
        await super().finish(ctx, found)
        await _connect(ctx, found)

    async def update(self, ctx: Context, found: Json) -> None:
        await super().update(ctx, found)
        await _connect(ctx, found)

    async def differences(self, ctx: Context, found: Json) -> Sequence[Difference]:
        associated = any(each.type_name == Association.name for each in ctx.followers())
        router = "" if associated else await _wanted_router(ctx, found)
        return [
            *await super().differences(ctx, found),
            *([Difference("router", router, None)] * bool(router)),
        ]

    async def upheaval(self, ctx: Context, wanted: Props | None) -> Upheaval:
        router = "" if wanted else await main_router(ctx, ctx.props["network"])
        if not (router and await _INTERFACE.read(link := _link(ctx, router, ctx.id))):
            return await super().upheaval(ctx, wanted)
        using = [each for each in await self.holders(ctx) if not each.behind or each.behind.id != router]
        return Upheaval(held_by=[*using, *(await _INTERFACE.upheaval(link, None)).held_by])

    async def delete(self, ctx: Context) -> None:
        if found := await self.read(ctx):
            await _disconnect(ctx, await main_router(ctx, found["network_id"]), ctx.id)
        await super().delete(ctx)


class Association(Adapter, RouterInterface):
    name = "AWS::EC2::SubnetRouteTableAssociation"
    summary = "An OS::Neutron::RouterInterface that takes the place of the one on the VPC's router."
    written = {
        "RouteTableId": string("The route table.", required=True, refers="router"),
        "SubnetId": string("The subnet.", required=True, refers="subnet"),
    }
    becomes = {"RouteTableId": "router", "SubnetId": "subnet"}

    def about(self, props: Props) -> str:
        return str(props.get("subnet", ""))

    async def hold_of(self, ctx: Context, holder: Holder) -> Hold:
        """A floating IP has a way back, through the VPC's router."""
        if holder.type == "floating ip" and _is_own(ctx) and not ctx.seems_leaving(ctx.props["subnet"]):
            return holders.hold_of(holder, "", for_good=False)
        return await super().hold_of(ctx, holder)

    async def create(self, ctx: Context) -> Json:
        if found := await _own_subnet(ctx):
            await _disconnect(ctx, await main_router(ctx, found["network_id"]), found["id"])
        return await super().create(ctx)

    async def from_heat(self, resource: HeatResource) -> Handover:
        """Heat keeps no id for it."""
        router, subnet_id = [await resource.reference(name) for name in ("RouteTableId", "SubnetId")]
        return Handover(holders.interface_id(router, "subnet", subnet_id))

    async def delete(self, ctx: Context) -> None:
        await super().delete(ctx)
        await self.withdraw(ctx)

    async def withdraw(self, ctx: Context) -> None:
        found = await _own_subnet(ctx)
        if found and not (ctx.leaving(found["id"]) or ctx.making_way(found["id"])):
            await _connect(ctx, found)


def _is_own(association: Context) -> bool:
    """Another's subnet is never taken off its router, or put on one."""
    own = association.sibling(subnet_id := association.props["subnet"])
    return bool(own and own.type_name == Subnet.name and association.owns(subnet_id))


async def _own_subnet(association: Context) -> Json | None:
    return await SUBNETS.get(association.cloud, association.props["subnet"]) if _is_own(association) else None


def _link(ctx: Context, router: str, subnet_id: str) -> Context:
    return aside(ctx, holders.interface_id(router, "subnet", subnet_id), router=router, subnet=subnet_id)


async def _wanted_router(ctx: Context, found: Json) -> str:
    """The VPC's, if no router serves the subnet."""
    query = {"device_owner": holders.INTERFACE_OWNERS, "fixed_ips": f"subnet_id={found['id']}"}
    return "" if await PORTS.list(ctx.cloud, query) else await main_router(ctx, found["network_id"])


async def _connect(ctx: Context, found: Json) -> None:
    if router := await _wanted_router(ctx, found):
        await _INTERFACE.create(_link(ctx, router, found["id"]))


async def _disconnect(ctx: Context, router: str, subnet_id: str) -> None:
    if router and await _INTERFACE.read(link := _link(ctx, router, subnet_id)):
        await _INTERFACE.delete(link)
