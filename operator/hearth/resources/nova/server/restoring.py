"""A server's copy in a StackSnapshot, and going back to it. The server is off meanwhile."""

from collections.abc import Sequence

from hearth.cloud.services.glance import IMAGES
from hearth.cloud.services.nova import SERVERS
from hearth.resources.api import (
    Blocked,
    Conflict,
    Context,
    Failed,
    Json,
    Reason,
    ResourceType,
    Waiting,
    string,
    unmarked,
)
from hearth.resources.core.attempts import Attempts
from hearth.resources.helpers.servers import changing, fault_of, require_unlocked, task_of
from hearth.resources.nova.server import update
from hearth.resources.nova.server.suspension import switch

_WAS_RUNNING = "stopped_for_restore"


class ServerImage(ResourceType):
    """Nova gives a new image no tags, and its properties would pass on to other images. So until it is
    active, its name carries the marker."""

    name = "Hearth::Nova::ServerImage"
    summary = "What a StackSnapshot keeps of a server."
    properties = {"source": string("The server's id.", required=True)}
    collection = IMAGES

    async def create(self, ctx: Context) -> Json:
        path, action = SERVERS.at(ctx.props["source"], "action"), {"createImage": {"name": _first_name(ctx)}}
        try:
            reply = await ctx.cloud.compute.post(path, action, version=SERVERS.version)
        except Conflict as conflict:
            if task_of(await SERVERS.get(ctx.cloud, ctx.props["source"]) or {}):
                raise Waiting("the server is busy") from conflict
            raise
        return _shown(
            ctx, {"id": reply["image_id"], "status": "queued", "name": _first_name(ctx), "tags": []}
        )

    async def find(self, ctx: Context) -> Sequence[Json]:
        named = await IMAGES.list(
            ctx.cloud, {"name": _first_name(ctx), "owner": ctx.cloud.identity.project_id}
        )
        return [
            *(_shown(ctx, each) for each in named if each["name"] == _first_name(ctx)),
            *await super().find(ctx),
        ]

    async def read(self, ctx: Context) -> Json | None:
        found = await IMAGES.get(ctx.cloud, ctx.id)
        return found and _shown(ctx, found)

    async def finish(self, ctx: Context, found: Json) -> None:
        if found["status"] == "killed":
            raise Failed("Nova could not make an image of the server.")
        if found["status"] not in ("active", "deactivated"):
            raise Waiting("an image of the server is being made")
        if found["name"] == _first_name(ctx):
            await _label(ctx, found["tags"])

    async def unmark(self, ctx: Context, found: Json) -> None:
        await _label(ctx, unmarked(found)["tags"])

    async def delete(self, ctx: Context) -> None:
        try:
            await IMAGES.delete(ctx.cloud, ctx.id)
        except Conflict as conflict:
            raise Blocked(
                Reason.IN_USE, f"A server still has a disk that is based on it. {conflict}"
            ) from conflict


def _first_name(ctx: Context) -> str:
    return f"{ctx.generated_name[:200]} {ctx.marker.tag}"


def _shown(ctx: Context, image: Json) -> Json:
    is_new = image["name"] == _first_name(ctx)
    return image | {"tags": sorted({*image["tags"], *ctx.marker.tags})} if is_new else image


async def _label(ctx: Context, tags: list[str]) -> None:
    steps = [
        {"op": "replace", "path": f"/{key}", "value": value}
        for key, value in (("name", ctx.generated_name), ("tags", tags))
    ]
    await ctx.cloud.service(IMAGES.api).call("PATCH", IMAGES.at(ctx.id), body=steps)


async def check(ctx: Context, found: Json, image_id: str) -> None:
    if not update.image_of(ctx, found):
        raise Blocked(Reason.REJECTED, "It now boots from a volume, so its image cannot be put back.")
    if not await IMAGES.get(ctx.cloud, image_id):
        raise Blocked(Reason.REFERENCE_NOT_FOUND, f"Its image {image_id} is gone.")
    await require_unlocked(ctx.cloud, found)


async def stop(ctx: Context, found: Json) -> None:
    if found["status"] == "ACTIVE" and not ctx.data.get(_WAS_RUNNING):
        ctx.data[_WAS_RUNNING] = True
        await ctx.save()
    await switch(ctx, found, "os-stop", "ACTIVE", "stop")


async def rebuild(ctx: Context, found: Json, image_id: str) -> None:
    attempts = Attempts(ctx, "restore")
    if task := task_of(found):
        raise Waiting(f"the server is busy: {task}")
    if attempts.is_open and found["status"] != "ERROR" and found["image"]["id"] == image_id:
        attempts.end()
        return
    attempts.block_if_failing(f"Nova accepts the rebuild, and it fails: {fault_of(found)}.")
    await require_unlocked(ctx.cloud, found)
    ctx.data.setdefault(update.RESTORED, {})[image_id] = ctx.props.get("image")
    if found["status"] == "ERROR":  # Nova starts such a server once it is rebuilt
        ctx.data[_WAS_RUNNING] = True
    await ctx.save()
    password = {"adminPass": ctx.props["admin_pass"]} if ctx.props.get("admin_pass") else {}
    async with changing(ctx.cloud, ctx.id):
        await update.act(ctx, {"rebuild": {"imageRef": image_id, **password, **update.disk_config(ctx)}})
    attempts.sent("the server is rebuilding")


async def start(ctx: Context, found: Json) -> None:
    Attempts(ctx, "restore").end()
    if ctx.data.get(_WAS_RUNNING):
        await switch(ctx, found, "os-start", "SHUTOFF", "start")
        del ctx.data[_WAS_RUNNING]
