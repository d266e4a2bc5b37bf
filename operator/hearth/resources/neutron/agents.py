"""Which of Neutron's agents host a network or a router. Only an admin may see or choose them."""

from collections.abc import Iterable, Sequence
from typing import ClassVar

from hearth.cloud.client import segment
from hearth.resources.api import Context, Difference, Json, Props
from hearth.resources.core.needs import Need
from hearth.resources.neutron.base import NeutronType
from hearth.resources.neutron.extensions import extension


class HostedType(NeutronType):
    """The properties that are `apart` name its agents, in a list or singly."""

    agent_kind: ClassVar[str]

    def needs_for(self, props: Props) -> Iterable[Need]:
        yield from super().needs_for(props)
        scheduler = extension(f"{self.agent_kind}_agent_scheduler")
        yield from ((name, scheduler) for name in self.apart if props.get(name))

    async def finish(self, ctx: Context, found: Json) -> None:
        if self._wanted_agents(ctx.props):
            await self._place(ctx)
        await super().finish(ctx, found)

    async def update(self, ctx: Context, found: Json) -> None:
        if ctx.changed & set(self.apart):
            await self._place(ctx)
        await super().update(ctx, found)

    async def differences(self, ctx: Context, found: Json) -> Sequence[Difference]:
        differences, wanted = list(await super().differences(ctx, found)), self._wanted_agents(ctx.props)
        if wanted and set(hosting := await self._hosting(ctx)) != set(wanted):
            differences.append(Difference(next(filter(ctx.props.get, self.apart)), wanted, hosting))
        return differences

    def _wanted_agents(self, props: Props) -> list[str]:
        given: str | list[str] = next(filter(None, map(props.get, self.apart)), [])
        return [given] if isinstance(given, str) else list(filter(None, given))

    async def _place(self, ctx: Context) -> None:
        wanted, hosting, hosted = self._wanted_agents(ctx.props), await self._hosting(ctx), self.objects(ctx)
        below = f"{self.agent_kind}-{hosted.many}"
        for agent in hosting:  # first, because a plain router can have only one
            if agent not in wanted:
                await ctx.cloud.network.delete(f"/agents/{segment(agent)}/{below}/{segment(ctx.id)}")
        for agent in dict.fromkeys(wanted):
            if agent not in hosting:
                await ctx.cloud.network.post(
                    f"/agents/{segment(agent)}/{below}", {f"{hosted.one}_id": ctx.id}
                )

    async def _hosting(self, ctx: Context) -> list[str]:
        path = self.objects(ctx).at(ctx.id, f"{self.agent_kind}-agents")
        return sorted(agent["id"] for agent in await ctx.cloud.network.list(path, "agents"))
