"""One static route of a router."""

from hearth.resources.api import Context, Json, LetGo, Props, string
from hearth.resources.neutron import common, holders
from hearth.resources.neutron.route_list import spelt
from hearth.resources.neutron.routes import RoutesType


class ExtraRoute(RoutesType):
    name = "OS::Neutron::ExtraRoute"
    summary = "One static route of a router."
    properties = {"router_id": string("The router.", required=True, refers="router"), **common.ROUTE}
    router = "router_id"
    lets_go = {"via": LetGo("is removed for a while")}

    def routes(self, props: Props) -> list[Json]:
        return spelt([props])

    def new_id(self, ctx: Context) -> str:
        return holders.route_id(ctx.props["router_id"], self.own(ctx)[0])

    async def read(self, ctx: Context) -> Json | None:
        self.refuse_external(ctx)
        route = self.own(ctx)[0]
        return {"id": ctx.id, **route} if route in (await self.present(ctx) or ()) else None
