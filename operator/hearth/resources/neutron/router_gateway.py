"""A router's gateway as a resource of its own, as older templates have it.

It neither replaces nor removes a gateway that someone else gave the router.
"""

from collections.abc import Callable, Iterable, Sequence

from hearth.cloud.services.neutron import ROUTERS
from hearth.resources.api import (
    Blocked,
    Fault,
    Hold,
    Holder,
    Json,
    Props,
    Reason,
    ResourceType,
    Upheaval,
    string,
)
from hearth.resources.core.context import Context, Peer, Peers
from hearth.resources.core.refusals import naming_holders
from hearth.resources.core.schema import known
from hearth.resources.neutron import extensions, holders, ordering, public
from hearth.resources.neutron.router import GATEWAY, Router, floating_ips_through


class RouterGateway(ResourceType):
    name = "OS::Neutron::RouterGateway"
    summary = "Gives a router its gateway. A Router's `external_gateway_info` does the same."
    precondition = True
    is_link = True
    needs = [extensions.ROUTERS]
    properties = {
        "router_id": string("The router.", required=True, refers="router"),
        "network": string("The external network.", refers="network", aliases=["network_id"]),
    }

    def check(self, props: Props) -> Iterable[Fault]:
        if "network" not in props:
            yield Fault("Property network is required.", ("network",))

    def waits_for(self, props: Props, peers: Peers) -> Iterable[Peer]:
        yield from peers.naming(ordering.INTERFACE, "router", props.get("router_id"))
        yield from ordering.subnets_on(peers, props.get("network"))

    def exclusive(self, props: Props) -> Iterable[str]:
        yield f"gateway:{props['router_id']}"

    def link_within(self, props: Props, props_of: Callable[[str], Props]) -> str:
        router, network = props["router_id"], props["network"]
        return holders.gateway_id(router, network) if _is_plain(props_of(router), network) else ""

    async def hold_of(self, ctx: Context, holder: Holder) -> Hold:
        return holders.hold_of(holder, f"router-gateway:{ctx.id}")

    async def upheaval(self, ctx: Context, wanted: Props | None) -> Upheaval:
        stays = wanted or _outlives_its_resource(ctx)
        return Upheaval(held_by=() if stays else await floating_ips_through(ctx, ctx.props["router_id"]))

    async def loss(self, ctx: Context, wanted: Props | None) -> str:
        stays = wanted or _outlives_its_resource(ctx)
        return "" if stays else await public.gateway_loss(ctx, ctx.props["router_id"], None)

    async def prepare(self, ctx: Context) -> None:
        router = ctx.props["router_id"]
        if "found_in_place" in ctx.data or ctx.owns(router):
            return
        network = await _gateway_network(ctx)
        if network not in (None, ctx.props["network"]):
            message = (
                f"Router {router} is not the Stack's own, and already has a gateway on network {network}."
            )
            raise Blocked(Reason.REJECTED, message)
        ctx.data["found_in_place"] = network is not None

    async def create(self, ctx: Context) -> Json:
        if not ctx.data.get("found_in_place"):
            gateway = {"network_id": ctx.props["network"]}
            await ROUTERS.update(ctx.cloud, ctx.props["router_id"], {GATEWAY: gateway})
        return _shown(ctx)

    async def find(self, ctx: Context) -> Sequence[Json]:
        found = await self.read(ctx)
        return [found] if found else []

    async def read(self, ctx: Context) -> Json | None:
        self.refuse_external(ctx)
        return _shown(ctx) if await _gateway_network(ctx) == ctx.props["network"] else None

    async def delete(self, ctx: Context) -> None:
        router = ctx.props["router_id"]
        stays = ctx.data.get("found_in_place") or ctx.planned(ctx.id)
        if stays or not await self.read(ctx) or _declared(ctx, router):
            return
        async with naming_holders(lambda: floating_ips_through(ctx, router)):
            await ROUTERS.update(ctx.cloud, router, {GATEWAY: None})
        # The router's own update may have begun meanwhile, and found nothing to do.
        if gateway := _declared(ctx, router):
            await ROUTERS.update(ctx.cloud, router, {GATEWAY: gateway})


def _is_plain(router: Props, network: str) -> bool:
    """Whether these values give a router the gateway that this type would."""
    gateway = known(router, GATEWAY) or {}
    return gateway.get("network") == network and gateway.get("enable_snat") is not False


def _outlives_its_resource(ctx: Context) -> bool:
    router = ctx.planned(ctx.props["router_id"]) or {}
    is_taken_over = _is_plain(router, ctx.props["network"]) and not router[GATEWAY].get("external_fixed_ips")
    return bool(is_taken_over or ctx.data.get("found_in_place"))


def _declared(ctx: Context, router: str) -> Json | None:
    """The gateway that the router's own resource asks for, if that one stays."""
    owner = None if ctx.leaving(router) else ctx.sibling(router)
    gateway = owner.props.get(GATEWAY) if owner else None
    return Router().wanted({GATEWAY: gateway})[GATEWAY] if gateway else None


def _shown(ctx: Context) -> Json:
    return {"id": holders.gateway_id(ctx.props["router_id"], ctx.props["network"])}


async def _gateway_network(ctx: Context) -> str | None:
    router = await ROUTERS.read(ctx.cloud, ctx.props["router_id"]) or {}
    return (router.get(GATEWAY) or {}).get("network_id")
