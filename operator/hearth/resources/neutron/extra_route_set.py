"""Several static routes of a router, beside whatever others it has."""

import hashlib
from collections.abc import Sequence

from hearth.resources.api import Context, Handover, HeatResource, Json, LetGo
from hearth.resources.core.schema import Difference, Props, list_of, mapping, string
from hearth.resources.core.spelling import unordered
from hearth.resources.neutron import common, holders
from hearth.resources.neutron.route_list import spelt
from hearth.resources.neutron.routes import RoutesType


class ExtraRouteSet(RoutesType):
    name = "OS::Neutron::ExtraRouteSet"
    summary = "Several static routes of a router."
    properties = {
        "router": string("The router.", required=True, refers="router"),
        "routes": list_of(
            "The routes.", mapping(fields=common.ROUTE), default=[], update=True, spelling=unordered
        ),
    }
    router = "router"
    lets_go = dict.fromkeys(("route", "via"), LetGo("has a route removed for a while", "routes"))

    def routes(self, props: Props) -> list[Json]:
        return spelt(props["routes"])

    def new_id(self, ctx: Context) -> str:
        return f"{ctx.props['router']}:routes:{ctx.marker.record}"

    def reference(self, ctx: Context) -> str:
        return str(ctx.props["router"])

    async def read(self, ctx: Context) -> Json | None:
        self.refuse_external(ctx)
        present = await self.present(ctx)
        if present is None:
            return None
        return {"id": ctx.id, "routes": [route for route in self.own(ctx) if route in present]}

    async def finish(self, ctx: Context, found: Json) -> None:
        if self.own(ctx) != self.routes(ctx.props):  # the spec changed while the create call was unanswered
            await self.update(ctx, found)

    async def from_heat(self, resource: HeatResource) -> Handover:
        # Heat gives every set its router's id.
        return Handover(f"{resource.id}:routes:{hashlib.sha256(resource.path.encode()).hexdigest()[:10]}")

    async def adopt(self, ctx: Context, found: Json) -> None:
        ctx.data["routes"] = found["routes"]

    async def differences(self, ctx: Context, found: Json) -> Sequence[Difference]:
        wanted = self.routes(ctx.props)
        missing = any(route not in found["routes"] for route in wanted)
        return [Difference("routes", wanted, found["routes"])] if missing else []

    async def update(self, ctx: Context, found: Json) -> None:
        own, wanted, present = self.own(ctx), self.routes(ctx.props), await self.present(ctx) or []
        if new := [route for route in wanted if route not in own]:
            self.refuse_taken(ctx, new, present)
            ctx.data["routes"] = own + new
            await ctx.save()
        await self.add(ctx, [route for route in wanted if route not in present])
        await self.remove(ctx, [r for r in own if r in present and r not in wanted])
        ctx.data["routes"] = found["routes"] = wanted

    async def release(self, ctx: Context, wanted: Sequence[str]) -> bool:
        ids = {hold.partition(":")[2] for hold in wanted}
        given_up = [route for route in self.own(ctx) if holders.route_id(ctx.props["router"], route) in ids]
        await self.remove(ctx, given_up)
        ctx.data["routes"] = [route for route in self.own(ctx) if route not in given_up]
        return True
