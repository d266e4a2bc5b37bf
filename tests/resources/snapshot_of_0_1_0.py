"""A snapshot of a volume, for which Heat has no type."""

from collections.abc import Sequence

from hearth.resources.api import (
    Api,
    Attribute,
    Collection,
    Context,
    Difference,
    Failed,
    Json,
    Props,
    ResourceType,
    Waiting,
    string,
    unmarked,
)

# With marked_by, `find` and `read` need no code. Cinder filters on metadata from version 3.22.
SNAPSHOTS = Collection(
    Api.VOLUME,
    "/snapshots",
    "snapshot",
    "snapshots",
    marked_by="metadata",
    version="3.22",
    list_suffix="/detail",
)


class Snapshot(ResourceType):
    name = "Example::Cinder::Snapshot"
    summary = "A snapshot of a volume."
    collection = SNAPSHOTS
    properties = {
        "volume": string("The volume.", required=True, refers="volume"),
        "name": string("Its name.", required=True, update=True),
    }
    attributes = {"size": Attribute("Its size in GiB.")}

    def holds_data(self, props: Props) -> bool:
        return True

    async def create(self, ctx: Context) -> Json:
        fields = {"volume_id": ctx.props["volume"], "name": ctx.props["name"], "force": True}
        return await SNAPSHOTS.create(ctx.cloud, fields | {"metadata": ctx.marker.metadata})

    async def finish(self, ctx: Context, found: Json) -> None:
        if found["status"] == "error":
            raise Failed("Cinder could not make the snapshot.")
        if found["status"] != "available":
            raise Waiting(f"It is {found['status']}.")

    async def update(self, ctx: Context, found: Json) -> None:
        if found["name"] != ctx.props["name"]:
            await SNAPSHOTS.update(ctx.cloud, ctx.id, {"name": ctx.props["name"]})

    async def differences(self, ctx: Context, found: Json) -> Sequence[Difference]:
        actual = {"volume": found["volume_id"], "name": found["name"]}
        return [
            Difference(key, ctx.props[key], actual[key]) for key in actual if actual[key] != ctx.props[key]
        ]

    async def mark(self, ctx: Context, found: Json) -> None:
        await _set_metadata(ctx, found["metadata"] | ctx.marker.metadata)

    async def unmark(self, ctx: Context, found: Json) -> None:
        await _set_metadata(ctx, unmarked(found)["metadata"])

    async def delete(self, ctx: Context) -> None:
        if (found := await self.read(ctx)) is None:
            return
        if found["status"] not in ("creating", "deleting"):
            await SNAPSHOTS.delete(ctx.cloud, ctx.id)
        raise Waiting("Cinder is deleting it.")


async def _set_metadata(ctx: Context, metadata: Json) -> None:
    await ctx.cloud.volume.put(SNAPSHOTS.at(ctx.id, "metadata"), {"metadata": metadata})
