"""Changes a volume in place, one slow operation at a time."""

from hearth.cloud.errors import NotSent, Refused
from hearth.cloud.services.cinder import BACKUPS, VOLUMES
from hearth.cloud.services.nova import SERVERS
from hearth.resources.api import Context, Json, unmarked
from hearth.resources.cinder import attaching
from hearth.resources.cinder.troubles import cinders_word, needs_reset
from hearth.resources.cinder.volume import state
from hearth.resources.cinder.volume.marker import RESTORING
from hearth.resources.core.attempts import Attempts, busy
from hearth.resources.core.outcomes import Blocked, Failed, InUse, Reason, Waiting, replace_hint
from hearth.resources.helpers.metadata import wanted_metadata

_EXTEND_IN_USE = "3.42"
_ASKED = "extending_to"
_BORROWED = "borrowed_from"


async def update(ctx: Context, found: Json) -> None:
    if found["status"] in ("error", "error_restoring"):
        raise Failed(f"The volume is in {found['status']}.{await cinders_word(ctx, ctx.id)}")
    if found["status"].startswith("error"):
        raise await needs_reset(ctx, found)
    if not ctx.data.get(_BORROWED):
        await state.require_unheld(ctx, found)
    if found["status"] not in attaching.AT_REST:
        raise busy(ctx, f"the volume is {found['status']}")

    restore = "backup_id" in ctx.changed and ctx.props.get("backup_id") not in (None, ctx.data.get("backup"))
    read_only = bool(ctx.props.get("read_only"))
    switch = "read_only" in ctx.changed and read_only != state.is_read_only(found)
    if restore or switch:
        await _borrow(ctx, found)
    if restore:
        await _restore(ctx)
    # A restore brings back the name and metadata of the volume that was backed up.
    await relabel(ctx, found, ctx.changed | ({"name", "metadata"} if "backup_id" in ctx.changed else set()))
    if "backup_id" in ctx.changed:
        ctx.data[RESTORING] = False
    if switch:
        await set_read_only(ctx, read_only)
    if "size" in ctx.changed:
        await _extend(ctx, found)
    if "volume_type" in ctx.changed:
        await _retype(ctx, found)
    await _give_back(ctx)


async def relabel(ctx: Context, found: Json, names: frozenset[str]) -> None:
    fields: Json = {}
    for name, default in (("name", ctx.generated_name), ("description", "")):
        wanted = ctx.props.get(name) or default
        if name in names and wanted.strip() != (unmarked(found).get(name) or ""):
            fields[name] = wanted
    ours, clouds = state.metadata_of(ctx, found)
    if "metadata" in names and (ours != wanted_metadata(ctx) or "backup_id" in names):
        fields["metadata"] = clouds | wanted_metadata(ctx) | ctx.marker.metadata
    if fields:
        await VOLUMES.update(ctx.cloud, ctx.id, fields)


async def set_read_only(ctx: Context, read_only: bool) -> None:
    await _act(ctx, {"os-update_readonly_flag": {"readonly": read_only}})


async def _restore(ctx: Context) -> None:
    backup_id = ctx.props["backup_id"]
    before, ctx.data[RESTORING] = ctx.data.get(RESTORING, False), True
    try:
        await ctx.save()
        await ctx.cloud.volume.post(BACKUPS.at(backup_id, "restore"), {"restore": {"volume_id": ctx.id}})
    except (Refused, NotSent):
        ctx.data[RESTORING] = before
        raise
    ctx.data["backup"] = backup_id
    await ctx.save()
    raise Waiting("the volume is restoring-backup")


async def _extend(ctx: Context, found: Json) -> None:
    attempts, size = Attempts(ctx, "extend"), ctx.props.get("size", found["size"])
    rounded_up = size < found["size"] and attempts.begun and ctx.data.get(_ASKED) == size
    if size == found["size"] or rounded_up:
        attempts.end()
        return
    if size < found["size"]:
        raise Blocked(
            Reason.REJECTED,
            f"The volume has {found['size']} GiB and cannot shrink to {size}. "
            f"Give it that size, or {replace_hint(ctx.path, ctx.id)}",
        )
    if attempts.keeps_failing():
        raise Blocked(Reason.RESOURCE_ERROR, f"The volume did not grow.{await cinders_word(ctx, ctx.id)}")
    ctx.data[_ASKED] = size
    await _act(ctx, {"os-extend": {"new_size": size}}, _EXTEND_IN_USE)
    attempts.sent("the volume is extending")


async def _retype(ctx: Context, found: Json) -> None:
    attempts = Attempts(ctx, "retype")
    if await state.has_wanted_type(ctx, found):
        attempts.end()
        return
    if attempts.keeps_failing():
        message = "Cinder did not change the volume's type, perhaps because that needs another backend."
        raise Blocked(Reason.RESOURCE_ERROR, message + await cinders_word(ctx, ctx.id))
    await _act(ctx, {"os-retype": {"new_type": ctx.props["volume_type"], "migration_policy": "never"}})
    attempts.sent("the volume is retyping")


async def _borrow(ctx: Context, found: Json) -> None:
    """Take the volume off its servers, for a change that Cinder only makes to a free one."""
    links = {link["server_id"]: link.get("device") for link in found.get("attachments") or ()}
    if links.keys() - ctx.data.get(_BORROWED, {}).keys():
        ours = ctx.sibling(attaching.attachment_id(ctx.id))
        if not all(ctx.owns(server) or (ours and ours.props["instance_uuid"] == server) for server in links):
            raise InUse(await attaching.holders_of(ctx, ctx.id))
        ctx.data[_BORROWED] = ctx.data.get(_BORROWED, {}) | links
        await ctx.save()
    for server_id in ctx.data.get(_BORROWED, {}):
        await attaching.detach(ctx, server_id, ctx.id)


async def _give_back(ctx: Context) -> None:
    for server_id, device in ctx.data.get(_BORROWED, {}).items():
        if await SERVERS.read(ctx.cloud, server_id):  # it may have been deleted meanwhile
            await attaching.attach(ctx, server_id, ctx.id, device)
    ctx.data.pop(_BORROWED, None)


async def _act(ctx: Context, action: Json, version: str | None = None) -> None:
    await ctx.cloud.volume.post(VOLUMES.at(ctx.id, "action"), action, version=version)
