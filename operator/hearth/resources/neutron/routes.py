"""What the two types for a router's static routes share.

A route has no owner in Neutron: one that is there already is refused rather than taken over.
"""

from collections.abc import Iterable, Sequence
from typing import ClassVar

from hearth.cloud.services.neutron import ROUTERS
from hearth.resources.api import Blocked, Holder, Json, NotFound, Props, Reason, ResourceType
from hearth.resources.core.context import Context, Peer, Peers
from hearth.resources.neutron import extensions, holders, ordering
from hearth.resources.neutron.route_list import EDITS, ROUTES, edit_routes, spelt


class RoutesType(ResourceType):
    needs = [extensions.ROUTERS, ROUTES, EDITS]
    is_link = True
    router: ClassVar[str]
    """The property that names the router."""

    def routes(self, props: Props) -> list[Json]:
        raise NotImplementedError

    def new_id(self, ctx: Context) -> str:
        raise NotImplementedError

    def waits_for(self, props: Props, peers: Peers) -> Iterable[Peer]:
        yield from peers.naming(ordering.INTERFACE, "router", props.get(self.router))
        yield from peers.naming(ordering.GATEWAY, "router_id", props.get(self.router))

    def exclusive(self, props: Props) -> Iterable[str]:
        return [_exclusive(props[self.router], route) for route in self.routes(props)]

    def natural_key(self, ctx: Context) -> str:
        return str(ctx.props[self.router])

    async def prepare(self, ctx: Context) -> None:
        # Here too, or a route that goes just before the call would be on record as someone else's.
        self.refuse_taken(ctx, self.routes(ctx.props), await self.present(ctx) or [])
        ctx.data["routes"] = self.routes(ctx.props)

    async def create(self, ctx: Context) -> Json:
        self.refuse_taken(ctx, self.routes(ctx.props), await self.present(ctx) or [])
        await self.add(ctx, self.routes(ctx.props))
        return {"id": self.new_id(ctx), "routes": self.routes(ctx.props)}

    async def find(self, ctx: Context) -> Sequence[Json]:
        present = await self.present(ctx) or []
        own = [route for route in self.own(ctx) if not self._has_moved(ctx, route)]
        return (
            [{"id": self.new_id(ctx), "routes": own}]
            if own and all(route in present for route in own)
            else []
        )

    async def delete(self, ctx: Context) -> None:
        try:
            await self.remove(ctx, self.own(ctx))
        except NotFound:
            if await self.present(ctx) is not None:
                raise

    def own(self, ctx: Context) -> list[Json]:
        """The routes that it may have added, or took over when it was adopted."""
        return spelt(ctx.data.get("routes", self.routes(ctx.props)))

    async def present(self, ctx: Context) -> list[Json] | None:
        """The router's routes, or None if the router is gone."""
        router = await ROUTERS.read(ctx.cloud, ctx.props[self.router])
        return None if router is None else spelt(router.get("routes", ()))

    async def add(self, ctx: Context, routes: Sequence[Json]) -> None:
        await edit_routes(ctx.cloud, ctx.props[self.router], routes, add=True)

    async def remove(self, ctx: Context, routes: Sequence[Json]) -> None:
        leaving = [route for route in routes if not self._has_moved(ctx, route)]
        await edit_routes(ctx.cloud, ctx.props[self.router], leaving, add=False)

    def _has_moved(self, ctx: Context, route: Json) -> bool:
        """After a lost reply, a route may be there again as another of the Stack's resources."""
        others = ctx.contenders(_exclusive(ctx.props[self.router], route))
        staying = (other for other in others if other.id and not ctx.leaving(other.id))
        return any(route in other.data.get("routes", ()) for other in staying)

    def refuse_taken(self, ctx: Context, new: Sequence[Json], present: Sequence[Json]) -> None:
        router = ctx.props[self.router]
        if taken := [Holder("route", holders.route_id(router, route)) for route in new if route in present]:
            message = f"The router already has the {taken[0]}. Remove it there, or from the template."
            raise Blocked(Reason.REJECTED, message, held_by=taken)


def _exclusive(router: str, route: Json) -> str:
    return f"route:{holders.route_id(router, route)}"
