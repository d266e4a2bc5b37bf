"""The steps of a REST resource that can carry no marker.

Its object is known by a few fields, and by not having been there before the create call.
"""

from collections.abc import Sequence
from typing import ClassVar

from hearth.cloud.wire import Json
from hearth.resources.core.context import Context
from hearth.resources.core.rest import RestType


class KeyedType(RestType):
    key: ClassVar[Sequence[str]]
    """The fields that a new object is known by."""
    fresh_ids = True

    def natural_key(self, ctx: Context) -> str:
        request = self.request(ctx)
        return " ".join((self.objects(ctx).path, *(str(request.get(field)) for field in self.key)))

    async def prepare(self, ctx: Context) -> None:
        # A new spec may change the key while an earlier call can still land, so each one sent is kept.
        request, sent = self.request(ctx), ctx.data.get("keys", [])
        key = {field: request[field] for field in self.key}
        if key not in sent:
            if sent:  # the engine notes what was there before for the first key only
                before = [found["id"] for found in await self.matching(ctx, key)]
                ctx.data["foreign"] = [*ctx.data.get("foreign", ()), *before]
            ctx.data["keys"] = [*sent, key]

    async def find(self, ctx: Context) -> Sequence[Json]:
        matches = [found for key in ctx.data.get("keys", ()) for found in await self.matching(ctx, key)]
        return [found for found in matches if found["id"] not in ctx.data.get("foreign", ())]

    async def matching(self, ctx: Context, key: Json) -> Sequence[Json]:
        owner = ctx.props.get("tenant_id") or ctx.cloud.identity.project_id
        query = {name: str(value) for name, value in key.items() if value}
        listed = await self.objects(ctx).list_if_offered(ctx.cloud, query)
        own = (found for found in listed if found.get("project_id", found.get("tenant_id")) == owner)
        return [found for found in own if key.items() <= found.items()]
