"""Nova's side of a volume attachment, and `os-volume_attachments`."""

import re
from itertools import count
from string import ascii_lowercase

from hearth.cloud.wire import Api, Json, Reply
from hearth.sandbox.openstack.cinder import attachments
from hearth.sandbox.openstack.cinder.dialect import save
from hearth.sandbox.openstack.cinder.volumes import VOLUMES, require_status
from hearth.sandbox.openstack.core import ApiCall, Mishap, Rejection, World, checks, route
from hearth.sandbox.openstack.nova.states import RUNNABLE, get_server, require_state, require_unlocked
from hearth.sandbox.openstack.nova.zones import require_same, zone_of

_ATTACHABLE = (*RUNNABLE, "resized", "soft-delete")
_FIELDS = {
    "volumeId": checks.uuid,
    "device": checks.optional(checks.text(pattern=r"/dev/x?[a-z]?d?[a-z]+[0-9]*")),
    "tag": checks.text(60, 1),
    "delete_on_termination": checks.boolean,
}


def require_attachable(call: ApiCall, volume: Json) -> None:
    if volume["multiattach"] and call.minor < 60:
        raise Rejection(400, "Multiattach volumes are only supported starting with compute API version 2.60.")
    require_status(volume, "available", *(("in-use",) if volume["multiattach"] else ()))


def add_device(world: World, server: Json, volume: Json, asked: Json) -> Json:
    """Reserve the volume. Every disk is named like the root disk, whatever was asked."""
    taken = {device["device"] for device in world.block_devices.find("server_id", server["id"])}
    root = asked.get("boot_index") == 0
    letters = re.sub(r"^(/dev/)?x?[a-z]?d", "", asked.get("device") or "")
    prefix = f"/dev/{server['disk_prefix']}"
    free = (f"{prefix}{'a' * (n // 26)}{ascii_lowercase[n % 26]}" for n in count(0 if root else 1))
    name = prefix + letters if letters else next(name for name in free if name not in taken)
    if name in taken:
        raise Rejection(409, f"The supplied device path ({name}) is in use.")
    device = {"id": world.new_id(), "server_id": server["id"], "volume_id": volume["id"], "device": name}
    device |= {"root": root, "tag": asked.get("tag"), "doomed": asked.get("delete_on_termination", False)}
    device["attachment_id"] = attachments.reserve(world, volume, server["id"])["id"]
    return world.block_devices.add(device)


def connect(world: World, device: Json) -> bool:
    link = world.attachments.get(device["attachment_id"])
    if link is None or world.faults.is_down(Api.VOLUME):
        return False
    attachments.connect(world, link, device["device"])
    return True


def disconnect(world: World, device: Json) -> None:
    """Nova forgets the volume even when it cannot tell Cinder."""
    world.block_devices.remove(device)
    link = world.attachments.get(device["attachment_id"])
    if link and not world.faults.is_down(Api.VOLUME):
        attachments.unlink(world, link)


def _view(call: ApiCall, device: Json) -> Json:
    shown = {"volumeId": device["volume_id"], "serverId": device["server_id"], "device": device["device"]}
    if call.minor >= 70:
        shown["tag"] = device["tag"]
    if call.minor >= 79:
        shown["delete_on_termination"] = device["doomed"]
    return shown | {"id": device["volume_id"]}


def _get(call: ApiCall, server: Json, volume_id: str) -> Json:
    for device in call.world.block_devices.find("volume_id", volume_id):
        if device["server_id"] == server["id"]:
            return device
    raise Rejection(404, f"Instance {server['id']} is not attached to volume {volume_id}")


@route(Api.COMPUTE, "GET", "/servers/*/os-volume_attachments/*")
def show(call: ApiCall, server_id: str, volume_id: str) -> Reply:
    return Reply(200, {"volumeAttachment": _view(call, _get(call, get_server(call, server_id), volume_id))})


@route(Api.COMPUTE, "POST", "/servers/*/os-volume_attachments")
def attach(call: ApiCall, server_id: str) -> Reply:
    sent = call.fields("volumeAttachment", _FIELDS, ("volumeId",), {"tag": 49, "delete_on_termination": 79})
    world, server = call.world, get_server(call, server_id)
    require_unlocked(call, server)
    require_state(server, "attach_volume", *_ATTACHABLE)
    call.needs(Api.VOLUME)
    volume = VOLUMES.get(call, sent["volumeId"])
    users = [device["server_id"] for device in world.block_devices.find("volume_id", volume["id"])]
    if server_id in users or (users and not volume["multiattach"]):
        raise Rejection(
            400, f"Invalid volume: volume {volume['id']} is already attached to instances: {users[0]}"
        )
    require_attachable(call, volume)
    require_same(world, zone_of(world, server), volume)
    device, fails = add_device(world, server, volume, sent), world.faults.strikes(Mishap.ATTACH_FAILS)

    def finish() -> None:
        if world.block_devices.get(device["id"]) and (fails or not connect(world, device)):
            disconnect(world, device)

    world.after(world.faults.timings.attach, finish)
    return Reply(202) if call.minor >= 101 else Reply(200, {"volumeAttachment": _view(call, device)})


@route(Api.COMPUTE, "PUT", "/servers/*/os-volume_attachments/*")
def update(call: ApiCall, server_id: str, volume_id: str) -> Reply:
    sent = call.fields("volumeAttachment", _FIELDS, ("volumeId",), {"delete_on_termination": 85})
    device = _get(call, get_server(call, server_id), volume_id)
    if sent["volumeId"] != volume_id or call.minor < 85:
        raise Rejection(409, "Swapping a volume is for Cinder's use only.")
    device["doomed"] = sent.get("delete_on_termination", device["doomed"])
    return Reply(202)


@route(Api.COMPUTE, "DELETE", "/servers/*/os-volume_attachments/*")
def detach(call: ApiCall, server_id: str, volume_id: str) -> Reply:
    world, server = call.world, get_server(call, server_id)
    call.needs(Api.VOLUME)
    volume = VOLUMES.get(call, volume_id)
    device = _get(call, server, volume_id)
    if device["root"]:
        raise Rejection(400, "Cannot detach a root device volume")
    require_unlocked(call, server)
    require_state(server, "detach_volume", *_ATTACHABLE)
    require_status(volume, "in-use")
    fails = world.faults.strikes(Mishap.DETACH_FAILS)

    def finish() -> None:
        if world.faults.is_down(Api.VOLUME):
            world.after(1, finish)
        elif fails:
            attachments.refresh_status(world, volume)
        else:
            disconnect(world, device)

    save(world, world.volumes, volume, status="detaching")
    world.after(world.faults.timings.detach, finish)
    return Reply(202)
