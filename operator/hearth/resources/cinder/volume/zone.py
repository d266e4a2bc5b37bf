"""The zone of a volume that is made for a server.

Some clouds attach a volume only within its own zone, and no call tells which. So the server's zone is tried
first, and Cinder's default if that cannot have the volume. Once Nova has asked for a zone, only that will do.
"""

from collections.abc import Awaitable, Callable
from contextlib import suppress

from hearth.resources.api import Context, Json, Refused

DEMANDED = "zone"
"""In a server's data: the zone that it must share with its volumes."""
_ON_TRIAL = "zone_on_trial"
_ELSEWHERE = "outside_servers_zone"


def of_server(server: Context) -> str:
    given = server.props.get("availability_zone", "").partition(":")[0]  # an admin may add `:HOST`
    return str(server.data.get(DEMANDED) or given)


async def create(ctx: Context, post: Callable[[str], Awaitable[Json]]) -> Json:
    """`post` makes the volume in a zone, or with none in Cinder's default."""
    server = ctx.owner
    end_trial(ctx)
    if server is None:
        return await post(ctx.props.get("availability_zone", ""))
    if DEMANDED in server.data:
        return await post(server.data[DEMANDED])
    first = "" if ctx.data.get(_ELSEWHERE) else of_server(server)
    try:
        made = await post(first)
    except Refused as refusal:
        if refusal.status != 400 or "availability zone" not in refusal.detail.lower():
            raise
        # Where Nova always names a zone, nobody need have made Cinder's default a real one.
        return await post("" if first else min(await _zones(ctx), default=""))
    if first:
        ctx.data[_ON_TRIAL] = True
    return made


def give_up(ctx: Context, cinders_word: str) -> bool:
    """For a new volume in error. True if its server's zone has no backend for it, and another may."""
    if ctx.data.get(_ON_TRIAL) and "schedule allocate volume" in cinders_word:
        ctx.data[_ELSEWHERE] = True
    return _ON_TRIAL in ctx.data and _ELSEWHERE in ctx.data


def end_trial(ctx: Context) -> None:
    ctx.data.pop(_ON_TRIAL, None)


async def fell_back(ctx: Context, found: Json) -> bool:
    """Some clouds take a zone that they do not have for their default one."""
    wanted = ctx.props["availability_zone"]
    with suppress(Refused):
        return bool(found.get("availability_zone") != wanted and wanted not in await _zones(ctx))
    return False


async def _zones(ctx: Context) -> list[str]:
    listed = await ctx.cloud.volume.list("/os-availability-zone", "availabilityZoneInfo")
    return [each["zoneName"] for each in listed if each["zoneState"]["available"]]
