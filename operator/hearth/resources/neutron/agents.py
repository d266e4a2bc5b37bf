"""Which of Neutron's agents host a network or a router. Only an admin may see or choose them."""

from collections.abc import Sequence
from dataclasses import dataclass

from hearth.cloud.client import segment
from hearth.cloud.services.neutron import NETWORKS, ROUTERS
from hearth.resources.api import Collection, Context, Difference


@dataclass(frozen=True)
class Agents:
    kind: str
    hosted: Collection

    async def place(self, ctx: Context, wanted: Sequence[str]) -> None:
        hosting = await self._hosting(ctx)
        for agent in hosting:  # first, because a plain router can have only one
            if agent not in wanted:
                await ctx.cloud.network.delete(f"{self._path(agent)}/{segment(ctx.id)}")
        for agent in dict.fromkeys(wanted):
            if agent not in hosting:
                await ctx.cloud.network.post(self._path(agent), {f"{self.hosted.one}_id": ctx.id})

    async def differences(self, ctx: Context, name: str, wanted: Sequence[str]) -> list[Difference]:
        hosting = await self._hosting(ctx) if wanted else []
        return [] if set(hosting) == set(wanted) else [Difference(name, wanted, hosting)]

    async def _hosting(self, ctx: Context) -> list[str]:
        agents = await ctx.cloud.network.list(self.hosted.at(ctx.id, f"{self.kind}-agents"), "agents")
        return sorted(agent["id"] for agent in agents)

    def _path(self, agent: str) -> str:
        return f"/agents/{segment(agent)}/{self.kind}-{self.hosted.many}"


DHCP_AGENTS = Agents("dhcp", NETWORKS)
L3_AGENTS = Agents("l3", ROUTERS)
