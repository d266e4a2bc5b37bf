"""For objects of which no two may have one name."""

from collections.abc import Iterable, Sequence

from hearth.cloud.wire import Query
from hearth.resources.api import Context, Holder, LetGo, Props, RestType
from hearth.resources.core.refusals import as_holders


class UniquelyNamed(RestType):
    """An old copy gives its name up for the new one. With a property `domain`, names are unique within it."""

    lets_go = {"name": LetGo("has a generated name for a while", "name")}

    def exclusive(self, props: Props) -> Iterable[str]:
        if name := props.get("name"):
            yield f"name:{self.name}:{props.get('domain', '')}:{name}"

    async def release(self, ctx: Context, wanted: Sequence[str]) -> bool:
        found = await self.read(ctx)
        if found and any(each in wanted for each in self.exclusive(ctx.props | {"name": found["name"]})):
            await self.write(ctx, {"name": ctx.generated_name})
        return True

    def wanted(self, props: Props) -> Props:
        return super().wanted({key: value for key, value in props.items() if (key, value) != ("name", "")})

    def namesakes(self, ctx: Context) -> Query:
        """The query that lists whatever has the wanted name."""
        domain = {"domain_id": ctx.props["domain"]} if "domain" in ctx.props else {}
        return {"name": ctx.props.get("name") or ctx.generated_name, **domain}

    async def rivals(self, ctx: Context) -> Sequence[Holder]:
        objects, query = self.objects(ctx), self.namesakes(ctx)
        named = (each for each in await objects.list(ctx.cloud, query) if each["name"] == query["name"])
        others = (each | {"id": str(each["id"])} for each in named if str(each["id"]) != ctx.id)
        return as_holders(objects.one, others)
