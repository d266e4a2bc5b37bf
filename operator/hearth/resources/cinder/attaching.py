"""A volume's link to a server, which Nova makes and both services record."""

from hearth.cloud.client import Cloud, segment
from hearth.cloud.services.cinder import ATTACHMENTS, VOLUMES
from hearth.cloud.services.nova import SERVERS
from hearth.resources.api import Conflict, Context, Json, NotFound, Refused
from hearth.resources.cinder.troubles import needs_reset, refuse_if_stranded
from hearth.resources.core.attempts import Attempts
from hearth.resources.core.outcomes import Blocked, Holder, InUse, Reason, Retrying, Waiting
from hearth.resources.helpers.servers import (
    DETACH_PATIENCE,
    changing,
    require_unlocked,
    server_holder,
    task_of,
    wake_if_hibernating,
)

MULTIATTACH = "2.60"
AT_REST = ("available", "in-use")
_ATTACHING = ("reserved", "attaching")
# Seconds for which Cinder's word alone shows an attach to be under way. Reading a server costs far more.
_TRUSTED_FOR = 5.0
_BOOT_SHOWS_WITHIN = 5.0


def attachment_id(volume_id: str) -> str:
    """A VolumeAttachment's id. Nova's own is the volume's, which would confuse the two records."""
    return f"attachment:{volume_id}"


def link_path(server_id: str, volume_id: str) -> str:
    return SERVERS.at(server_id, "os-volume_attachments", segment(volume_id))


def volumes_of(server: Json) -> dict[str, bool]:
    """The ids of a server's volumes, each with whether Nova deletes it along with the server."""
    listed = server.get("os-extended-volumes:volumes_attached") or ()
    return {volume["id"]: bool(volume.get("delete_on_termination")) for volume in listed}


def spare(ctx: Context, volume_ids: list[str]) -> None:
    """Note that the server's delete must not destroy these unasked, nor leave them attached."""
    if volume_ids:
        ctx.data["spared"] = sorted({*ctx.data.get("spared", ()), *volume_ids})


def link_in(volume: Json | None, server_id: str) -> Json | None:
    """Cinder's record of a link that is complete."""
    links: list[Json] = (volume or {}).get("attachments") or []
    return next((link for link in links if link.get("server_id") == server_id), None)


async def request_attach(ctx: Context, server_id: str, volume_id: str, device: str | None) -> None:
    """Send the one call. A refusal leaves nothing attached."""
    body = {"volumeAttachment": {"volumeId": volume_id, **({"device": device} if device else {})}}
    try:
        async with changing(ctx.cloud, server_id):
            path = SERVERS.at(server_id, "os-volume_attachments")
            await ctx.cloud.compute.post(path, body, version=MULTIATTACH)
    except Refused as refusal:
        if refusal.status == 400:
            await explain_refused_attach(ctx, server_id, volume_id)
            _wait_for_turn(await VOLUMES.get(ctx.cloud, volume_id), refusal)
        raise
    Attempts(ctx, f"attach {volume_id}").accepted()


def has_just_begun(ctx: Context, volume: Json | None) -> bool:
    if volume is None or volume["status"] not in _ATTACHING:
        return False
    return Attempts(ctx, f"attach {volume['id']}").sent_within(_TRUSTED_FOR)


async def explain_refused_attach(ctx: Context, server_id: str, volume_id: str) -> None:
    volume = await VOLUMES.get(ctx.cloud, volume_id)
    if volume is None:
        return
    if volume["status"].startswith("error"):
        raise await needs_reset(ctx, volume)
    if await _clear_if_forgotten(ctx, server_id, volume_id):
        raise Retrying(f"volume {volume_id} was freed of an attachment that Nova had given up")
    if volume["status"] not in (*AT_REST, "reserved"):
        raise Waiting(f"volume {volume_id} is {volume['status']}")
    if volume["status"] == "available" or (volume.get("multiattach") and not link_in(volume, server_id)):
        return
    holders = await holders_of(ctx, volume_id, clear_dangling=ctx.owns(volume_id))
    if not holders:
        await refuse_if_stranded(ctx, volume)
        raise Retrying(f"volume {volume_id} was just freed")
    servers = [holder.behind.id for holder in holders if holder.behind]
    # Another of the Stack's attachments may be about to let go of it.
    moving = all(other != server_id and ctx.sibling(other) for other in servers)
    message = f"Volume {volume_id} is already attached: {', '.join(map(str, holders))}."
    raise Blocked(Reason.IN_USE, message, held_by=holders, final=not moving)


def _wait_for_turn(volume: Json | None, refusal: Refused) -> None:
    """Cinder serves one server of a multiattach volume at a time, and refuses the others meanwhile."""
    if volume and volume.get("multiattach") and "status must be" in refusal.detail:
        raise Waiting(f"volume {volume['id']} is busy with another server")


async def require_free(ctx: Context, volume_id: str, refusal: Refused) -> None:
    """After a refused boot: name what has the volume, or what is wrong with it."""
    volume = await VOLUMES.get(ctx.cloud, volume_id)
    if volume and volume["status"].startswith("error"):
        raise await needs_reset(ctx, volume)
    _wait_for_turn(volume, refusal)
    taken = volume and volume["status"] != "available" and not volume.get("multiattach")
    if taken and (holders := await holders_of(ctx, volume_id, clear_dangling=ctx.owns(volume_id))):
        raise InUse(holders)


async def attach(ctx: Context, server_id: str, volume_id: str, device: str | None) -> None:
    """Return once the volume is attached, asking again if Nova dropped the request."""
    attempts = Attempts(ctx, f"attach {volume_id}")
    volume = await VOLUMES.read(ctx.cloud, volume_id)
    shared = volume and volume.get("multiattach")  # its status may be about another server
    if volume and (shared or volume["status"] == "in-use") and link_in(volume, server_id):
        attempts.end()
        return
    waiting = f"volume {volume_id} is attaching"
    if shared and volume_id in volumes_of(await SERVERS.read(ctx.cloud, server_id) or {}):
        attempts.wait(waiting)
    under_way = volume and volume["status"] in _ATTACHING
    if has_just_begun(ctx, volume) or (
        under_way and not await _clear_if_forgotten(ctx, server_id, volume_id)
    ):
        attempts.wait(waiting)
    attempts.block_if_failing(
        f"Nova accepts the request to attach volume {volume_id} to server {server_id}, and drops it."
    )
    await request_attach(ctx, server_id, volume_id, device)
    attempts.wait(waiting)


def is_detaching(ctx: Context, volume_id: str) -> bool:
    """Whether Nova accepted a detach lately."""
    return Attempts(ctx, f"detach {volume_id}").sent_within(DETACH_PATIENCE)


async def detach(ctx: Context, server_id: str, volume_id: str) -> None:
    """Return once neither service links the two."""
    attempts = Attempts(ctx, f"detach {volume_id}")
    waiting = f"volume {volume_id} is detaching"
    volume = await VOLUMES.read(ctx.cloud, volume_id)
    server = await SERVERS.read(ctx.cloud, server_id)
    if volume is None or server is None or not _may_have(server, volume_id):
        if volume and volume["status"] != "available":
            await clear_attachments(ctx.cloud, {"volume_id": volume_id, "instance_id": server_id})
        attempts.end()
        return
    if volume["status"] != "in-use" or task_of(server):
        if volume["status"].startswith("error"):
            raise await needs_reset(ctx, volume)
        attempts.wait(waiting)
    await require_unlocked(ctx.cloud, server)
    await wake_if_hibernating(ctx, server)
    if attempts.keeps_failing():
        message = f"The {server_holder(server)} does not let go of volume {volume_id}. Unmount it there."
        raise Blocked(Reason.IN_USE, message, held_by=[server_holder(server)])
    try:
        async with changing(ctx.cloud, server_id):
            await ctx.cloud.compute.delete(link_path(server_id, volume_id))
    except NotFound:
        attempts.wait(waiting)
    except Refused as refusal:
        _wait_for_turn(volume, refusal)
        raise
    attempts.sent(waiting)


async def _clear_if_forgotten(ctx: Context, server_id: str, volume_id: str) -> bool:
    """Nova records a link first and drops it last, even when it cannot reach Cinder to say so."""
    server = await SERVERS.read(ctx.cloud, server_id)
    if server is None or _may_have(server, volume_id):
        return False
    return await clear_attachments(ctx.cloud, {"volume_id": volume_id, "instance_id": server_id})


async def clear_attachments(cloud: Cloud, query: dict[str, str]) -> bool:
    """Remove what Cinder still records of links that Nova no longer has. True if there was any."""
    cleared = False
    for attachment in await ATTACHMENTS.list(cloud, query):
        # A filter that the cloud does not know is dropped in silence.
        of_volume = query.get("volume_id") in (None, attachment.get("volume_id"))
        if of_volume and attachment.get("instance") == query["instance_id"]:
            cleared |= await ATTACHMENTS.delete(cloud, attachment["id"])
    return cleared


async def holders_of(ctx: Context, volume_id: str, *, clear_dangling: bool = False) -> list[Holder]:
    """The volume's attachments. Only Cinder's list of them shows those that were never completed."""
    holders = []
    for attachment in await ATTACHMENTS.list(ctx.cloud, {"volume_id": volume_id}):
        if attachment.get("volume_id") != volume_id:
            continue
        server_id = attachment.get("instance")
        server = await SERVERS.read(ctx.cloud, server_id) if server_id else None
        holder = Holder(
            "volume attachment", attachment["id"], behind=server_holder(server) if server else None
        )
        if (server and _may_have(server, volume_id)) or not server_id or not clear_dangling:
            holders.append(holder)
            continue
        if server is None and attachment.get("status") == "reserved":
            _outwait_boot(ctx, attachment["id"])
        try:
            await ATTACHMENTS.delete(ctx.cloud, attachment["id"])
        except Conflict as conflict:  # Cinder asked Nova, which knows the server from another project
            raise InUse([Holder(holder.type, holder.id, behind=Holder("server", server_id))]) from conflict
    return holders


def _may_have(server: Json, volume_id: str) -> bool:
    """Nova lists no volumes for a server that has no host yet, or whose cell is away."""
    return volume_id in volumes_of(server) or server["status"] in ("BUILD", "UNKNOWN")


def _outwait_boot(ctx: Context, attachment: str) -> None:
    """Nova reserves a new server's volumes a moment before that server can be read."""
    noticed = ctx.data.setdefault("unknown_servers", {})
    if ctx.now() < noticed.setdefault(attachment, ctx.now()) + _BOOT_SHOWS_WITHIN:
        raise Waiting("the volume is reserved for a server that does not exist")
