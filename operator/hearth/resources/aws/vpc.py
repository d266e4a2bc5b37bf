"""A VPC is a network and a router of the same name. That router serves the subnets without a route table."""

from collections.abc import Iterable, Mapping
from typing import ClassVar

from hearth.cloud.collections import project_of
from hearth.cloud.services.neutron import NETWORKS, ROUTERS
from hearth.resources.api import Attribute, Blocked, Context, Json, Props, Reason, string
from hearth.resources.aws.common import NEUTRON_TAGS, Tagged, lacking
from hearth.resources.core.base import Listing, Part
from hearth.resources.neutron.net import Net
from hearth.resources.neutron.router import Router

_PART = "router"


class MainRouter(Router):
    name = "Hearth::AWS::MainRouter"
    summary = "The router of a VPC."
    counts_as = Router.name

    def request(self, ctx: Context) -> Json:
        return super().request(ctx) | ({"name": ctx.owner.generated_name} if ctx.owner else {})

    async def traces(self, listing: Listing) -> Iterable[tuple[Json, Props]]:
        return ()


class VPC(Tagged, Net):
    name = "AWS::EC2::VPC"
    summary = "An OS::Neutron::Net, and a router between its subnets."
    written = {
        "CidrBlock": string("The addresses that its subnets draw from. Neutron has no place for it."),
        "InstanceTenancy": lacking(string, "Whether its servers share hosts.", default="default"),
        "Tags": NEUTRON_TAGS,
    }
    becomes = {"Tags": "tags"}
    attributes: ClassVar[dict[str, Attribute]] = {}

    def parts(self, props: Props) -> Mapping[str, Part]:
        return {_PART: Part(MainRouter.name, {}, "name")}

    async def existing_parts(self, ctx: Context, found: Json) -> Mapping[str, str]:
        return {_PART: router} if (router := await _namesake(ctx, found)) else {}


async def main_router(ctx: Context, network_id: str) -> str:
    """Empty for a network that has none."""
    if (own := ctx.sibling(network_id)) and _PART in own.parts:
        return own.parts[_PART]
    network = await NETWORKS.get(ctx.cloud, network_id)
    return await _namesake(ctx, network) if network else ""


async def _namesake(ctx: Context, network: Json) -> str:
    named = await ROUTERS.list_if_offered(ctx.cloud, {"name": network["name"]}) if network["name"] else []
    routers = [each for each in named if project_of(each) == project_of(network)]
    if len(routers) > 1:
        message = f"Several routers have the name of the VPC {network['id']}. Rename all but its own."
        raise Blocked(Reason.REFERENCE_NOT_FOUND, message)
    return routers[0]["id"] if routers else ""
