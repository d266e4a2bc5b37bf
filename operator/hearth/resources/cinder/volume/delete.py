"""Removes a volume. Cinder gives one message for every refusal, so the true cause is looked up."""

from contextlib import suppress
from typing import NoReturn

from hearth.cloud.services.cinder import BACKUPS, SNAPSHOTS, VOLUMES
from hearth.resources.api import Blocked, Context, Holder, InUse, Json, Reason, Refused, Waiting
from hearth.resources.cinder import attaching
from hearth.resources.cinder.troubles import cinders_word, needs_reset, refuse_if_stranded
from hearth.resources.cinder.volume import state
from hearth.resources.core.attempts import Attempts
from hearth.resources.core.refusals import as_holders
from hearth.resources.helpers.last_copies import copy_name

_DELETABLE = ("available", "error", "error_restoring", "error_extending", "error_managing")
_LINKED = ("in-use", "reserved", "attaching", "detaching")
_DELETING = "the volume is deleting"


async def delete(ctx: Context) -> None:
    attempts = Attempts(ctx, "delete")
    found = await VOLUMES.read(ctx.cloud, ctx.id)
    if found is None:
        return
    status = found["status"]
    if status in _LINKED:
        await _free(ctx, found)
    await state.require_unheld(ctx, found)
    if status.startswith("error") and status not in _DELETABLE:
        raise await needs_reset(ctx, found)
    if status not in _DELETABLE:
        attempts.wait(f"the volume is {status}")
    if attempts.keeps_failing():
        message = f"Cinder accepts the delete and then returns the volume to {status}: its backend is busy."
        raise Blocked(Reason.RESOURCE_ERROR, message + await cinders_word(ctx, ctx.id))
    try:
        if not await VOLUMES.delete(ctx.cloud, ctx.id):
            return
    except Refused as refusal:
        if refusal.status == 400:
            await _explain(ctx, found)
        raise
    attempts.sent(_DELETING)


async def _free(ctx: Context, found: Json) -> NoReturn:
    servers = [link.get("server_id") or "" for link in found.get("attachments") or ()]
    if servers and all(map(ctx.leaving, servers)):
        raise InUse([Holder("server", server_id) for server_id in servers])
    if holders := await attaching.holders_of(ctx, ctx.id, clear_dangling=True):
        raise InUse(holders)
    await refuse_if_stranded(ctx, found)
    raise Waiting("the volume was just freed", after=0)


async def clear_dangling(ctx: Context, found: Json) -> None:
    """For a volume that stays after all. A server that went while Cinder was away counted on its delete."""
    if found["status"] in _LINKED:
        with suppress(InUse):
            await attaching.holders_of(ctx, ctx.id, clear_dangling=True)


async def _explain(ctx: Context, found: Json) -> None:
    snapshots = await SNAPSHOTS.list(ctx.cloud, {"volume_id": ctx.id})
    holders = as_holders("volume snapshot", (each for each in snapshots if each.get("volume_id") == ctx.id))
    holders += await attaching.holders_of(ctx, ctx.id, clear_dangling=True)
    if holders:
        raise InUse(holders)
    again = (await ctx.cloud.volume.get(VOLUMES.at(ctx.id), version="3.13"))["volume"]
    if group := again.get("group_id") or again.get("consistencygroup_id"):
        raise InUse([Holder("volume group", group)])
    if again["status"] != found["status"] or again.get("attachments") != found.get("attachments"):
        raise Waiting(f"the volume is {again['status']}")


async def back_up(ctx: Context, found: Json) -> None:
    """The backup outlives the Stack, so it has no marker. Its name, which is unique, stands in for one."""
    name = copy_name(ctx)
    attempts = Attempts(ctx, "back up")
    listed = await BACKUPS.list(ctx.cloud, {"volume_id": ctx.id})
    backups = [backup for backup in listed if (backup["volume_id"], backup["name"]) == (ctx.id, name)]
    if any(backup["status"] == "available" for backup in backups):
        return
    if failed := next((backup for backup in backups if backup["status"] == "error"), None):
        attempts.keeps_failing()
        with suppress(Refused):  # a cloud without a backup service cannot delete a backup either
            await ctx.cloud.volume.delete(BACKUPS.at(failed["id"]))
        cause = str(failed.get("fail_reason") or "Cinder gives no cause").rstrip(".")
        advice = "If the cloud cannot make backups, abandon the volume to keep it as it is."
        raise Blocked(Reason.RESOURCE_ERROR, f"The backup before the delete failed: {cause}. {advice}")
    waiting = "the volume is being backed up"
    if backups:
        attempts.wait(waiting)
    if found["status"].startswith("error"):
        raise await needs_reset(ctx, found)
    await state.require_unheld(ctx, found)
    if found["status"] in _LINKED:  # or the backup would lack what its server has yet to write
        await _free(ctx, found)
    if found["status"] != "available":
        attempts.wait(f"the volume is {found['status']}")
    await BACKUPS.create(ctx.cloud, {"volume_id": ctx.id, "name": name})
    attempts.sent(waiting)
