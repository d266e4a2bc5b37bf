"""Changes a server in place. Nova does one slow thing at a time, so each waits for the one before."""

import hashlib

from hearth.cloud.errors import NotSent, Refused, Unavailable
from hearth.cloud.services.cinder import VOLUMES
from hearth.cloud.services.nova import SERVERS
from hearth.resources.api import Blocked, Context, Json, Reason, Waiting, unmarked
from hearth.resources.core.attempts import Attempts, busy
from hearth.resources.helpers.metadata import split_metadata, wanted_metadata, wanted_tags
from hearth.resources.helpers.servers import changing, fault_of, require_unlocked, task_of
from hearth.resources.nova.server import disks, interfaces, user_data

_REBUILT_WITH = "rebuilt_with_password"
_REBUILDING = "rebuilding"
RESTORED = "restored"
_LAST_WITH_FLAVOR_ID = "2.46"
_REBUILD_WITH_USER_DATA = "2.57"


async def update(ctx: Context, found: Json) -> None:
    if task := task_of(found):
        raise busy(ctx, f"the server is busy: {task}")
    async with changing(ctx.cloud, ctx.id):
        # A server that awaits confirmation takes nothing else, and a rebuild can mend one in ERROR.
        if found["status"] == "VERIFY_RESIZE" and ("flavor" in ctx.changed or Attempts(ctx, "resize").begun):
            await _settle_resize(ctx, found)
        if found["status"] == "ERROR":
            await _rebuild(ctx, found)
        await _relabel(ctx, found)
        if "networks" in ctx.changed:
            await interfaces.update(ctx, found)
        if "flavor" in ctx.changed:
            await _resize(ctx, found)
        await _rebuild(ctx, found)
        if "admin_pass" in ctx.changed:
            await _set_password(ctx, found)


async def act(ctx: Context, action: Json, version: str | None = SERVERS.version) -> Json:
    return await ctx.cloud.compute.post(SERVERS.at(ctx.id, "action"), action, version=version)


async def set_tags(ctx: Context, tags: list[str]) -> None:
    await ctx.cloud.compute.put(SERVERS.at(ctx.id, "tags"), {"tags": tags}, version=SERVERS.version)


async def _relabel(ctx: Context, found: Json) -> None:
    name = ctx.props.get("name") or ctx.generated_name
    if "name" in ctx.changed and name != found["name"]:
        await SERVERS.update(ctx.cloud, ctx.id, {"name": name})
    ours, clouds = split_metadata(ctx, found)
    if "metadata" in ctx.changed and ours != wanted_metadata(ctx):
        await ctx.cloud.compute.put(
            SERVERS.at(ctx.id, "metadata"), {"metadata": clouds | wanted_metadata(ctx)}
        )
    if "tags" in ctx.changed and sorted(unmarked(found)["tags"]) != wanted_tags(ctx):
        await set_tags(ctx, wanted_tags(ctx) + ctx.marker.tags)


def note_flavor(ctx: Context, found: Json, flavor_id: str) -> None:
    ctx.data["flavor"] = [flavor_id, found["flavor"].get("original_name")]


def has_run(ctx: Context) -> bool:
    return "flavor" in ctx.data


async def flavor_of(ctx: Context, found: Json) -> str:
    flavor_id, name = ctx.data.get("flavor") or (None, None)
    if not flavor_id or name != found["flavor"].get("original_name"):
        flavor_id = (await _with_flavor_id(ctx, found))["flavor"]["id"]
    return str(flavor_id)


async def _with_flavor_id(ctx: Context, found: Json) -> Json:
    """Reads the server again. Versions of the API that show tags and locks show only the flavor's name."""
    server: Json = (await ctx.cloud.compute.get(SERVERS.at(ctx.id), version=_LAST_WITH_FLAVOR_ID))["server"]
    if server["status"] == found["status"]:  # or the name in `found` may be of another flavor
        note_flavor(ctx, found, server["flavor"]["id"])
    return server


async def _resize(ctx: Context, found: Json) -> None:
    attempts = Attempts(ctx, "resize")
    # A resize whose reply was lost may have landed since `found` was read.
    latest = await _with_flavor_id(ctx, found)
    if latest["status"] in ("RESIZE", "VERIFY_RESIZE"):
        attempts.wait("the server is resizing")
    if latest["flavor"]["id"] == ctx.props["flavor"]:
        attempts.end()
        return
    message = "Nova accepts the resize and does not carry it out, most often for lack of a host with room."
    attempts.block_if_failing(f"{message} See `openstack server event list {ctx.id}`.")
    await require_unlocked(ctx.cloud, found)
    await act(ctx, {"resize": {"flavorRef": ctx.props["flavor"], **disk_config(ctx)}})
    attempts.sent("the server is resizing")


def disk_config(ctx: Context) -> Json:
    """A resize or a rebuild that does not repeat it sets it back."""
    return {"OS-DCF:diskConfig": ctx.props["diskConfig"]} if ctx.props.get("diskConfig") else {}


async def _settle_resize(ctx: Context, found: Json) -> None:
    keep = (await _with_flavor_id(ctx, found))["flavor"]["id"] == ctx.props["flavor"]
    try:
        await act(ctx, {"confirmResize" if keep else "revertResize": None})
    except Refused as refusal:
        # Nova shows no sign that an earlier confirmation is under way, other than refusing this one.
        if refusal.status not in (400, 409) or found.get("locked"):
            raise
    raise Waiting("the server's resize is being " + ("confirmed" if keep else "reverted"))


def user_data_digest(ctx: Context) -> str:
    return hashlib.sha256(user_data.text_of(ctx).encode()).hexdigest()


def image_of(ctx: Context, found: Json) -> str | None:
    """One that it was restored from stands for the template's image of that time."""
    image: str | None = found["image"]["id"] if found.get("image") else None
    return ctx.data.get(RESTORED, {}).get(image) or image


async def _rebuild(ctx: Context, found: Json) -> None:
    attempts, props, current = Attempts(ctx, "rebuild"), ctx.props, image_of(ctx, found)
    new_image = "image" in ctx.changed and current and props.get("image", current) != current
    # Nova shows user data only to admins, so the record says which is in place.
    new_user_data = (
        "user_data" in ctx.changed
        and props["user_data_update_policy"] == "REBUILD"
        and ctx.data.get("user_data") != user_data_digest(ctx)
    )
    failed = (attempts.begun or ctx.data.get(_REBUILDING, "") == current) and found["status"] == "ERROR"
    if not (new_image or new_user_data or failed):
        ctx.data.pop(_REBUILDING, None)
        attempts.end()
        return
    if failed and attempts.keeps_failing():
        raise Blocked(Reason.RESOURCE_ERROR, f"The rebuild left the server in ERROR: {fault_of(found)}.")
    await require_unlocked(ctx.cloud, found)
    fields: Json = {"imageRef": props["image"] if new_image else current or await _image_in_volume(ctx)}
    fields |= disk_config(ctx)
    if props["image_update_policy"] == "REBUILD_PRESERVE_EPHEMERAL":
        fields["preserve_ephemeral"] = True
    if props.get("admin_pass"):
        fields["adminPass"] = props["admin_pass"]
    if new_user_data:
        fields["user_data"] = user_data.encoded(ctx) or None
    else:
        fields |= user_data.personality(props)
    if "admin_pass" in ctx.changed:
        ctx.data[_REBUILT_WITH] = props.get("admin_pass")
    if new_image:  # a rebuild that fails shows the new image too, and its reply may be lost
        ctx.data[_REBUILDING] = props["image"]
    in_place = ctx.data.get("user_data")
    if new_user_data:  # until Nova answers, either may be in place
        ctx.data["user_data"] = None
    try:
        await ctx.save()
        await act(ctx, {"rebuild": fields}, _REBUILD_WITH_USER_DATA if new_user_data else SERVERS.version)
    except Exception as error:
        if isinstance(error, NotSent) or not isinstance(error, Unavailable):  # nothing was rebuilt
            ctx.data.pop(_REBUILT_WITH, None)
            ctx.data["user_data"] = in_place
        if isinstance(error, Refused):  # or a restart would rebuild it to be sure
            await ctx.save()
        raise
    if new_user_data:
        ctx.data["user_data"] = user_data_digest(ctx)
        ctx.data[_REBUILDING] = current and fields["imageRef"]
        await ctx.save()
    attempts.sent("the server is rebuilding")


async def _set_password(ctx: Context, found: Json) -> None:
    """Not every hypervisor can do this, so it is left out when a new image came with the password."""
    password, rebuilt_with = ctx.props.get("admin_pass"), ctx.data.get(_REBUILT_WITH)
    if password and not ("image" in ctx.changed and password == rebuilt_with):
        await require_unlocked(ctx.cloud, found)
        await act(ctx, {"changePassword": {"adminPass": password}})
        ctx.data.pop(_REBUILT_WITH, None)


async def _image_in_volume(ctx: Context) -> str:
    """A rebuild must name the image that the root volume came from, and leaves that volume as it is."""
    root = disks.root_volume(ctx)
    volume = await VOLUMES.get(ctx.cloud, root) if root else None
    if image_id := ((volume or {}).get("volume_image_metadata") or {}).get("image_id"):
        return str(image_id)
    message = "Nova cannot rebuild a server whose root volume came from no image."
    raise Blocked(Reason.REJECTED, f"{message} Set user_data_update_policy to REPLACE or IGNORE.")
