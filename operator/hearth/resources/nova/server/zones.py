"""Brings a new server and its volumes into one zone, on a cloud whose Nova demands that.

Nova would make the volumes once it has placed the server. Hearth makes them first, so that they carry a
marker, and learns from Nova's refusal if they are in the wrong place. They hold nobody's data yet.
"""

import re

from hearth.cloud.services.cinder import VOLUMES
from hearth.resources.api import Blocked, Context, Reason
from hearth.resources.cinder.volume import zone
from hearth.resources.cinder.volume.delete import delete
from hearth.resources.nova.server import disks

_MISMATCH = re.compile(r"(same|different) availability.zone")
_NOVAS_CHOICE = re.compile(r"(?:Server is in:|Instance is in) (?!None\.)(.+?)\. Volume")
_MISPLACED = "misplaced"


async def heed(ctx: Context, complaint: str) -> bool:
    """Choose the zone, if that is what Nova complains of. False if nothing more can be done."""
    if zone.DEMANDED in ctx.data or not _MISMATCH.search(complaint):
        return False
    own, wanted = set(ctx.parts.values()), disks.wanted_volumes(ctx)
    # Those that can be made in any zone have the last say.
    ids = sorted(wanted, key=lambda each: (each in own, "image" in wanted[each]))
    zones = {
        each: found["availability_zone"] for each in ids if (found := await VOLUMES.get(ctx.cloud, each))
    }
    named = _NOVAS_CHOICE.search(complaint)
    if not (chosen := zone.of_server(ctx) or (named[1] if named else next(iter(zones.values()), ""))):
        return False
    if any(zones[each] != chosen for each in zones.keys() - own):
        return False
    ctx.data[zone.DEMANDED] = chosen
    ctx.data[_MISPLACED] = [each for each in zones if zones[each] != chosen]
    await ctx.save()
    return True


async def clear_misplaced(ctx: Context) -> None:
    """A refusal makes the engine look at the server's parts, and make anew those that are gone."""
    misplaced = [each for each in ctx.parts.values() if each in ctx.data.get(_MISPLACED, ())]
    for volume in filter(None, map(ctx.sibling, misplaced)):
        await delete(volume)
    if misplaced:
        message = f"Its volumes are to be made again, in the zone {ctx.data[zone.DEMANDED]}."
        raise Blocked(Reason.REJECTED, message, final=False)
