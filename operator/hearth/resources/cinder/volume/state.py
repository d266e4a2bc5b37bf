"""What a volume's state says, and how it compares with the template."""

from hearth.cloud.services.cinder import VOLUME_TYPES
from hearth.resources.api import Context, InUse, Json
from hearth.resources.cinder.attaching import holders_of
from hearth.resources.core.refusals import as_holders
from hearth.resources.helpers.metadata import split_metadata, wanted_metadata

# Cinder shows these among a volume's metadata, and keeps them itself.
_CINDERS_KEYS = ("readonly", "attached_mode")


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


async def require_unheld(ctx: Context, found: Json) -> None:
    """For the two states that do not pass: a transfer, and the reservation of a failed or shelved server."""
    if found["status"] == "awaiting-transfer":
        listed = await ctx.cloud.volume.list("/os-volume-transfer", "transfers")
        transfers = [each for each in listed if each.get("volume_id") == ctx.id]
        raise InUse(as_holders("volume transfer request", transfers))
    if found["status"] == "reserved" and (holders := await holders_of(ctx, ctx.id, clear_dangling=True)):
        raise InUse(holders)
