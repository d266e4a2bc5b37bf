"""A volume's copy in a StackSnapshot, and going back to it. Cinder reverts only a volume that is detached."""

from hearth.cloud.services.cinder import SNAPSHOTS, VOLUMES
from hearth.cloud.services.nova import SERVERS
from hearth.resources.api import (
    Blocked,
    Context,
    Holder,
    InUse,
    Json,
    Reason,
    RestType,
    Waiting,
    string,
)
from hearth.resources.cinder import attaching
from hearth.resources.cinder.troubles import needs_reset
from hearth.resources.core.attempts import Attempts

_REVERT, _REVERTING = "3.40", "the volume is being reverted"
_DETACHED = "detached_for_restore"


class VolumeSnapshot(RestType):
    name = "Hearth::Cinder::VolumeSnapshot"
    summary = "What a StackSnapshot keeps of a volume."
    quota = "snapshots"
    properties = {"source": string("The volume's id.", required=True)}
    collection = SNAPSHOTS
    renamed = {"source": "volume_id"}
    busy_statuses = ("creating", "deleting", "restoring", "backing-up")

    def request(self, ctx: Context) -> Json:
        return super().request(ctx) | {"name": ctx.generated_name, "force": True}


async def check(ctx: Context, found: Json, snapshot_id: str) -> None:
    listed = [
        each for each in await SNAPSHOTS.list(ctx.cloud, {"volume_id": ctx.id}) if each["volume_id"] == ctx.id
    ]
    if not (own := next((each for each in listed if each["id"] == snapshot_id), None)):
        raise Blocked(Reason.REFERENCE_NOT_FOUND, f"Its snapshot {snapshot_id} is gone.")
    # Of two from the same second, Cinder may take either for the newest.
    if newer := [each["id"] for each in listed if each["created_at"] >= own["created_at"] and each != own]:
        holders = [Holder("volume snapshot", each) for each in newer]
        message = (
            f"Cinder reverts a volume only to its newest snapshot. Delete the newer: {', '.join(newer)}."
        )
        raise Blocked(Reason.IN_USE, message, held_by=holders)
    if own["size"] != found["size"]:
        raise Blocked(Reason.REJECTED, "The volume has grown since, and Cinder cannot revert it for that.")
    for link in _links(found):
        if not ctx.owns(link["server_id"]):
            raise InUse([Holder("server", link["server_id"])])
        server = await SERVERS.read(ctx.cloud, link["server_id"]) or {}
        if not server.get("image") and link.get("device") in (None, "/dev/vda", "/dev/sda", "/dev/xvda"):
            advice = f"To boot a new server from it, give {snapshot_id} as a snapshot_id."
            raise Blocked(
                Reason.REJECTED, f"Nova cannot detach a root volume, so it is not reverted. {advice}"
            )


async def detach(ctx: Context, found: Json) -> None:
    detached = ctx.data.setdefault(_DETACHED, {})
    for link in _links(found):
        if not ctx.owns(link["server_id"]):
            raise InUse([Holder("server", link["server_id"])])
        detached.setdefault(link["server_id"], link.get("device"))
    await ctx.save()
    for server_id in detached:
        await attaching.detach(ctx, server_id, ctx.id)


async def revert(ctx: Context, found: Json, snapshot_id: str) -> None:
    """Doing it twice does no harm, since nothing writes to the volume meanwhile."""
    attempts = Attempts(ctx, "revert")
    if found["status"].startswith("error"):
        attempts.end()
        raise await needs_reset(ctx, found)
    if found["status"] != "available":
        raise Waiting(_REVERTING if found["status"] == "reverting" else f"the volume is {found['status']}")
    if attempts.is_open:
        attempts.end()
        return
    await ctx.cloud.volume.post(
        VOLUMES.at(ctx.id, "action"), {"revert": {"snapshot_id": snapshot_id}}, version=_REVERT
    )
    attempts.sent(_REVERTING)


async def attach(ctx: Context, found: Json) -> None:
    if found["status"] == "reverting":
        raise Waiting(_REVERTING)
    Attempts(ctx, "revert").end()
    for server_id, device in ctx.data.get(_DETACHED, {}).items():
        if ctx.owns(server_id) and await SERVERS.get(ctx.cloud, server_id):
            if attaching.is_detaching(ctx, ctx.id):
                await attaching.detach(ctx, server_id, ctx.id)
            await attaching.attach(ctx, server_id, ctx.id, device)
    ctx.data.pop(_DETACHED, None)


def _links(found: Json) -> list[Json]:
    return [link for link in found.get("attachments") or () if link.get("server_id")]
