"""What a volume's state says, and how it compares with the template."""

from contextlib import suppress

from hearth.cloud.collections import VOLUME_TYPES
from hearth.cloud.errors import CloudError
from hearth.cloud.wire import Json
from hearth.resources.cinder.attaching import holders_of
from hearth.resources.context import Context
from hearth.resources.metadata import split_metadata, wanted_metadata
from hearth.resources.outcomes import Blocked, Holder, InUse, Reason

# Cinder shows these among a volume's metadata, and keeps them itself.
_CINDERS_KEYS = ("readonly", "attached_mode")
_MESSAGES = "3.5"


def metadata_of(ctx: Context, found: Json) -> tuple[dict[str, str], dict[str, str]]:
    """The template's keys and the cloud's, without those that cannot be written."""
    hidden = set(_CINDERS_KEYS) - wanted_metadata(ctx).keys()
    shown = {key: value for key, value in (found.get("metadata") or {}).items() if key not in hidden}
    return split_metadata(ctx, {"metadata": shown})


def is_read_only(found: Json) -> bool:
    return str((found.get("metadata") or {}).get("readonly")).lower() == "true"


def note_type(ctx: Context, found: Json) -> None:
    """Volumes show their type's name and templates resolve to its id. Remembering the pair saves a call."""
    ctx.data["type"] = [ctx.props["volume_type"], found.get("volume_type")]


async def has_wanted_type(ctx: Context, found: Json) -> bool:
    wanted, shown = ctx.props.get("volume_type"), found.get("volume_type")
    if wanted in (None, shown) or ctx.data.get("type") == [wanted, shown]:
        return True
    kind = await VOLUME_TYPES.get(ctx.cloud, str(wanted))
    if kind is None or kind["name"] != shown:
        return False
    note_type(ctx, found)
    return True


async def cinders_word(ctx: Context) -> str:
    """The latest message that Cinder left for the volume's owner, as a sentence to append."""
    with suppress(CloudError):
        left = await ctx.cloud.volume.list(
            "/messages", "messages", {"resource_uuid": ctx.id}, version=_MESSAGES
        )
        if about := [message for message in left if message.get("resource_uuid") == ctx.id]:
            latest = max(about, key=lambda message: str(message.get("created_at")))
            return f" Cinder says: {latest.get('user_message')}"
    return ""


async def require_unheld(ctx: Context, found: Json) -> None:
    """For the two states that do not pass: a transfer, and the reservation of a failed or shelved server."""
    if found["status"] == "awaiting-transfer":
        raise InUse(await _transfers(ctx))
    if found["status"] == "reserved" and (
        holders := await holders_of(ctx.cloud, ctx.id, clear_dangling=True)
    ):
        raise InUse(holders)


async def _transfers(ctx: Context) -> list[Holder]:
    transfers = await ctx.cloud.volume.list("/os-volume-transfer", "transfers")
    return [
        Holder("volume transfer request", transfer["id"], transfer.get("name") or "")
        for transfer in transfers
        if transfer.get("volume_id") == ctx.id
    ]


async def needs_reset(ctx: Context, found: Json) -> Blocked:
    # Nova cannot detach a volume that is reset to available.
    rest = "in-use" if found["status"].startswith("error") and found.get("attachments") else "available"
    return Blocked(
        Reason.NEEDS_ADMIN,
        f"The volume is in {found['status']}, which only an admin can end: once the backend is in order, "
        f"`openstack volume set --state {rest} {ctx.id}`.{await cinders_word(ctx)}",
    )
