"""A volume's marker is metadata, which a backup copies and a restore overwrites."""

from collections.abc import Mapping
from contextlib import suppress

from hearth.cloud.services.cinder import VOLUMES
from hearth.resources.api import Context, Json, NotFound, marker_of, unmarked

RESTORING = "restoring"
# In ledgers of release 0.1.0, which took the marker off for a backup.
_UNMARKED = "unmarked"


async def write(ctx: Context, metadata: Mapping[str, str]) -> None:
    await ctx.cloud.volume.post(VOLUMES.at(ctx.id, "metadata"), {"metadata": metadata})


async def erase(ctx: Context, found: Json, keys: Mapping[str, str]) -> None:
    """The last key goes first."""
    for key in reversed([key for key in keys if key in (found.get("metadata") or {})]):
        with suppress(NotFound):
            await ctx.cloud.volume.delete(VOLUMES.at(ctx.id, "metadata", key))


async def bind(ctx: Context, found: Json) -> None:
    """Before a backup, which would hand the usual marker to whatever is restored from it."""
    if not _has(found, bound := ctx.marker.bound_to(ctx.id)):
        await write(ctx, bound)
    await erase(ctx, found, ctx.marker.metadata)


async def unbind(ctx: Context, found: Json) -> None:
    """For a volume that stays after all."""
    if _has(found, bound := ctx.marker.bound_to(ctx.id)) and not _is_overwritten(ctx):
        await write(ctx, ctx.marker.metadata)
        await erase(ctx, found, bound)
    ctx.data.pop(_UNMARKED, None)


def as_if_kept(ctx: Context, found: Json) -> Json:
    """The volume with its marker, for as long as the record's own work has taken that off."""
    if _is_overwritten(ctx) or (ctx.data.get(_UNMARKED) and not marker_of(found)):
        return found | {"metadata": (unmarked(found).get("metadata") or {}) | ctx.marker.bound_to(ctx.id)}
    return found


def _is_overwritten(ctx: Context) -> bool:
    """From the call that starts a restore until the volume has been labelled again."""
    wanted, restored = ctx.props.get("backup_id"), ctx.data.get("backup")
    if ctx.data.get(RESTORING) or "backup_id" in ctx.changed:
        return bool(ctx.data.get(RESTORING, wanted and wanted == restored))
    return bool(wanted and not restored and not ctx.adopted)


def _has(found: Json, metadata: Mapping[str, str]) -> bool:
    return metadata.items() <= (found.get("metadata") or {}).items()
