"""What Keystone's objects share."""

from collections.abc import Sequence
from typing import Any

from hearth.cloud.wire import Query
from hearth.resources.api import Collection, Context, Holder, Json, RestType, boolean, marker_of, string
from hearth.resources.core.refusals import as_holders
from hearth.resources.helpers.unique_names import UniquelyNamed

NAME = string("Its name. By default a generated one.", update=True)
DESCRIPTION = string("Free text about it.", update=True)
BLANK_DESCRIPTION = string("Free text about it.", default="", update=True)
DOMAIN = string("The domain that it belongs to.", default="default", refers="domain")
ENABLED = boolean("Whether it can be used.", default=True, update=True)


class KeystoneType(RestType):
    needs_admin = deletes_at_once = True
    cleared = {"description": ""}

    def search(self, ctx: Context) -> Query:
        """Narrows the listing in which a new object is looked for."""
        return {}

    def actual(self, found: Json, name: str, wanted: Any) -> Any:
        """Keystone leaves out what is not set."""
        return found.get(self.field(name))

    def matches(self, name: str, actual: Any, wanted: Any) -> bool:
        return bool(actual == wanted) if isinstance(wanted, str) else super().matches(name, actual, wanted)

    async def prepare(self, ctx: Context) -> None:
        # A new spec may change the name while an earlier call can still land.
        if (search := self.search(ctx)) not in (sent := ctx.data.get("searches", [])):
            ctx.data["searches"] = [*sent, search]

    async def find(self, ctx: Context) -> Sequence[Json]:
        found: dict[str, Json] = {}
        for search in ctx.data.get("searches") or [self.search(ctx)]:
            listed = await self.objects(ctx).list(ctx.cloud, search)
            found |= {each["id"]: each for each in listed if marker_of(each) == ctx.marker}
        return list(found.values())


class NamedType(UniquelyNamed, KeystoneType):
    name_limit = 64

    def search(self, ctx: Context) -> Query:
        return self.namesakes(ctx)


async def naming(ctx: Context, collection: Collection, field: str) -> list[Holder]:
    """The objects that have this one's id in a field."""
    listed = await collection.list(ctx.cloud, {field: ctx.id})
    return as_holders(
        collection.one.replace("_", " "), (each for each in listed if each.get(field) == ctx.id)
    )
