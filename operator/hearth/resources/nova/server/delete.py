"""Removes a server, and what Nova leaves behind when Cinder or Neutron is away as it goes."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

from hearth.cloud.errors import Forbidden, NoSuchService, NotFound, Refused
from hearth.cloud.services.cinder import VOLUMES
from hearth.cloud.services.glance import IMAGES
from hearth.cloud.services.neutron import PORTS
from hearth.cloud.services.nova import SERVERS
from hearth.resources.api import Blocked, Context, Holder, Json, Reason, marker_of
from hearth.resources.cinder import attaching
from hearth.resources.core.attempts import Attempts
from hearth.resources.helpers.last_copies import copy_name
from hearth.resources.helpers.servers import changing, fault_of, require_unlocked, task_of
from hearth.resources.nova.server import disks, interfaces, networks
from hearth.resources.nova.server.update import act

_DELETING = "the server is deleting"
_ASK_AGAIN_AFTER = 120.0
_DETACHABLE = ("ACTIVE", "SHUTOFF", "PAUSED")


async def delete(ctx: Context) -> None:
    found = await SERVERS.read(ctx.cloud, ctx.id)
    if found is not None:
        await _remove(ctx, found)
    await _clear_ports(ctx)
    with suppress(NoSuchService):
        await _clear_volumes(ctx)


async def _remove(ctx: Context, found: Json) -> NoReturn:
    attempts = Attempts(ctx, "delete")
    under_way = "deleting" in task_of(found)
    if found["status"] == "DELETED" or (under_way and attempts.sent_within(_ASK_AGAIN_AFTER)):
        attempts.wait(_DELETING)
    await require_unlocked(ctx.cloud, found)
    if found["status"] == "SOFT_DELETED" and not under_way:
        await _account_for_volumes(ctx, found)
        await _force(ctx)
        attempts.sent(_DELETING)
    if not under_way and attempts.keeps_failing():
        message = f"Nova accepts the delete and leaves the server in {found['status']}: {fault_of(found)}."
        raise Blocked(Reason.RESOURCE_ERROR, message)
    await _account_for_volumes(ctx, found)
    async with changing(ctx.cloud, ctx.id):
        await SERVERS.delete(ctx.cloud, ctx.id)
    attempts.sent(_DELETING)


async def _force(ctx: Context) -> None:
    """A server that is only soft-deleted keeps its ports and volumes."""
    try:
        with suppress(NotFound):
            async with changing(ctx.cloud, ctx.id):
                await act(ctx, {"forceDelete": None})
    except Forbidden as refusal:
        raise Blocked(
            Reason.NEEDS_ADMIN,
            "The cloud keeps deleted servers for a while, and lets only an admin cut that short with "
            f"`openstack server delete --force {ctx.id}`.",
        ) from refusal


async def _account_for_volumes(ctx: Context, found: Json) -> None:
    """Keep Nova from destroying a volume that should stay, and note what to check afterwards."""
    attached, asked = attaching.volumes_of(found), disks.going_along(ctx)
    doomed, holders = [], []
    for volume_id, flagged in attached.items():
        # Such a volume is left to its own record, which may back it up first, or to its next server.
        own = ctx.sibling(volume_id) or volume_id in ctx.data.get("spared", ()) or ctx.still_named(volume_id)
        if not own and volume_id in asked and await _may_be_anothers(ctx, volume_id):
            own = True
        if not own and volume_id in asked:
            if flagged or ctx.data.get("unflagged"):
                doomed.append(volume_id)
        elif not flagged or (volume_id in ctx.parts.values() and ctx.leaving(volume_id)):
            continue
        elif not (own and (await disks.set_flag(ctx, volume_id, False) or ctx.expendable(volume_id))):
            holders.append(await _holder(ctx, volume_id))
    if holders:
        raise _would_destroy(ctx, holders)
    notes = {"attached": sorted(attached), "doomed": doomed}
    to_check = doomed or not all(map(ctx.seems_leaving, attached))
    if to_check and ctx.data.get("volumes") != notes:
        ctx.data["volumes"] = notes
        await ctx.save()


def _is_anothers(ctx: Context, volume: Json | None) -> bool:
    """A template cannot hand over what another Stack owns."""
    return bool(volume and (marker := marker_of(volume)) and marker.ledger != ctx.marker.ledger)


async def _may_be_anothers(ctx: Context, volume_id: str) -> bool:
    """A server must still go when Cinder has left the catalog, but no marker can then be read."""
    with suppress(NoSuchService):
        return _is_anothers(ctx, await VOLUMES.get(ctx.cloud, volume_id))
    return True


async def _holder(ctx: Context, volume_id: str) -> Holder:
    volume = None
    with suppress(NoSuchService):
        volume = await VOLUMES.get(ctx.cloud, volume_id)
    return Holder("volume", volume_id, (volume or {}).get("name") or "")


def _would_destroy(ctx: Context, holders: Sequence[Holder]) -> Blocked:
    return Blocked(
        Reason.IN_USE,
        f"Deleting the server would destroy {', '.join(map(str, holders))}. Detach it, or keep it with "
        f"`openstack server volume set --preserve-on-termination {ctx.id} {holders[0].id}`.",
        held_by=holders,
    )


async def _clear_ports(ctx: Context) -> None:
    """A port that keeps a dead server's id can be neither used nor deleted."""
    await interfaces.drop_floating_ips(ctx, list(networks.floating_ips(*ctx.earlier, ctx.props)))
    if all(networks.allocation(props) == "none" for props in (*ctx.earlier, ctx.props)):
        return
    for port in await interfaces.bound_ports(ctx):
        with suppress(NotFound):
            await PORTS.update(ctx.cloud, port["id"], {"device_id": "", "device_owner": ""})


async def _clear_volumes(ctx: Context) -> None:
    """Nova only logs a failure to detach or delete a volume. Those that leave too see to themselves."""
    notes = ctx.data.get("volumes")
    if not notes and all(map(ctx.leaving, (*disks.wanted_volumes(ctx), *ctx.data.get("spared", ())))):
        return
    await attaching.clear_attachments(ctx.cloud, {"instance_id": ctx.id})
    for volume_id in (notes or {}).get("doomed", ()):
        await _see_off(ctx, volume_id)


async def _see_off(ctx: Context, volume_id: str) -> None:
    """It is not the Stack's, so it is asked to go once. One that has snapshots stays, as under Nova."""
    attempts, waiting = Attempts(ctx, f"delete {volume_id}"), f"volume {volume_id} is deleting"
    volume = await VOLUMES.get(ctx.cloud, volume_id)
    if volume and volume["status"] == "deleting":
        attempts.wait(waiting)
    if volume and volume["status"] == "available" and not (attempts.begun or _is_anothers(ctx, volume)):
        with suppress(Refused):
            await VOLUMES.delete(ctx.cloud, volume_id)
            attempts.sent(waiting)


async def release(ctx: Context, ports: Sequence[str], volumes: list[str]) -> bool:
    """Give ports and volumes to a replacement. False if this server has to go first."""
    found = await SERVERS.read(ctx.cloud, ctx.id)
    if found is None:
        return False
    await require_unlocked(ctx.cloud, found)
    attached = attaching.volumes_of(found)
    attaching.spare(ctx, volumes)
    for volume_id in volumes:
        if attached.get(volume_id) and not await disks.set_flag(ctx, volume_id, False):
            raise _would_destroy(ctx, [await _holder(ctx, volume_id)])
    if disks.root_volume(ctx) in volumes or found["status"] not in _DETACHABLE:
        return False
    for volume_id in volumes:
        await attaching.detach(ctx, ctx.id, volume_id)
    bound = await interfaces.bound_ports(ctx)
    await interfaces.detach(ctx, [port["id"] for port in bound if port["id"] in ports])
    return True


async def snapshot(ctx: Context, found: Json) -> None:
    """The image outlives the Stack, so it has no marker. Its name, which is unique, stands in for one."""
    attempts, waiting = Attempts(ctx, "snapshot"), "an image of the server is being made"
    name = copy_name(ctx)
    listed = await IMAGES.list(ctx.cloud, {"name": name, "owner": ctx.cloud.identity.project_id})
    images = [image for image in listed if image.get("name") == name]
    if any(image["status"] == "active" for image in images):
        if not found["image"]:  # The image is snapshots of its volumes, which cannot go while those exist.
            await ctx.retain(list(attaching.volumes_of(found)))
        return
    if task_of(found):
        attempts.wait(waiting)
    if unfinished := next((image for image in images if image["status"] != "killed"), None):
        message = (
            f"Nova left image {unfinished['id']} {unfinished['status']}. Delete it to have another made."
        )
        raise Blocked(Reason.RESOURCE_ERROR, message, final=False)
    attempts.block_if_failing("Nova fails to make an image of the server before its delete.")
    async with changing(ctx.cloud, ctx.id):
        await act(ctx, {"createImage": {"name": name}})
    attempts.sent(waiting)
