"""Flavors and volume types: each has extra specs and, if it is private, the projects that may use it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from hearth.cloud.client import segment
from hearth.resources.api import Collection, Context


@dataclass(frozen=True)
class Offering:
    """How one service spells them. `project` is its word for a project.

    `key_suffix` follows a key in a path, where the service would take the end of a dotted key for a format.
    """

    collection: Collection
    specs_path: str
    access_path: str
    access_key: str
    project: str
    key_suffix: str = ""

    async def set_specs(self, ctx: Context, present: Mapping[str, str], wanted: Mapping[str, str]) -> None:
        service = ctx.cloud.service(self.collection.api)
        for key in sorted(present.keys() - wanted.keys()):
            await service.delete(self.collection.at(ctx.id, self.specs_path, segment(key + self.key_suffix)))
        if wanted.items() - present.items():
            await service.post(self.collection.at(ctx.id, self.specs_path), {"extra_specs": wanted})

    async def projects(self, ctx: Context) -> list[str]:
        path = self.collection.at(ctx.id, self.access_path)
        listed = await ctx.cloud.service(self.collection.api).list(path, self.access_key)
        return sorted({access[f"{self.project}_id"] for access in listed})

    async def grant(self, ctx: Context, wanted: Iterable[str]) -> None:
        """Let these projects use it, and no others."""
        service, allowed = ctx.cloud.service(self.collection.api), set(await self.projects(ctx))
        for project in sorted(allowed.symmetric_difference(wanted)):
            action = f"{'remove' if project in allowed else 'add'}{self.project.title()}Access"
            await service.post(self.collection.at(ctx.id, "action"), {action: {self.project: project}})
