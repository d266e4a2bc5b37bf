"""POST /servers/ID/action."""

from collections.abc import Callable
from functools import partial

from hearth.cloud.wire import Api, Json, Reply
from hearth.sandbox.openstack import glance
from hearth.sandbox.openstack.core import ApiCall, Mishap, Rejection, checks, route
from hearth.sandbox.openstack.nova import schemas
from hearth.sandbox.openstack.nova.boot import check_image, check_quota
from hearth.sandbox.openstack.nova.flavors import embedded, get_flavor
from hearth.sandbox.openstack.nova.removal import destroy
from hearth.sandbox.openstack.nova.servers import view
from hearth.sandbox.openstack.nova.states import (
    fail,
    get_server,
    record_action,
    require_state,
    require_unlocked,
    save,
    start_task,
)

_REBUILD = {
    **schemas.CHANGEABLE,
    "imageRef": checks.uuid,
    "adminPass": checks.string,
    "metadata": schemas.metadata,
    "preserve_ephemeral": checks.boolean,
    "user_data": checks.optional(schemas.user_data),
}
_IGNORE_LOCK = ("lock", "unlock", "createImage", "os-resetState")


@route(Api.COMPUTE, "POST", "/servers/*/action")
def act(call: ApiCall, server_id: str) -> Reply:
    name = next(iter(call.body), "") if isinstance(call.body, dict) else ""
    if name not in _ACTIONS:
        raise Rejection(400, f"There is no such action: {name}")
    server = get_server(call, server_id)
    if name not in _IGNORE_LOCK:
        require_unlocked(call, server)
    return _ACTIONS[name](call, server) or Reply(202)


def _move(action: str, sources: tuple[str, ...], task: str, target: str, call: ApiCall, server: Json) -> None:
    require_state(server, action, *sources)
    record_action(call, server, action)
    finish = partial(save, call.world, server, vm_state=target)
    start_task(call.world, server, task, call.world.faults.timings.server_change, finish)


def _resize(call: ApiCall, server: Json) -> None:
    world, old = call.world, server["flavor"]
    fields = {"flavorRef": schemas.reference, "OS-DCF:diskConfig": checks.string}
    sent = call.fields("resize", fields, ("flavorRef",))
    require_state(server, "resize", "active", "stopped")
    new = embedded(get_flavor(call, sent["flavorRef"]))
    if new["id"] == old["id"]:
        raise Rejection(400, "When resizing, instances must change flavor!")
    check_quota(call, 0, new["vcpus"] - old["vcpus"], new["ram"] - old["ram"])
    save(world, server, disk_config=sent.get("OS-DCF:diskConfig", "MANUAL"))
    action = record_action(call, server, "resize")
    shrinks = server["image_id"] and new["disk"] < old["disk"]
    fails = shrinks or world.faults.strikes(Mishap.RESIZE_FINDS_NO_HOST)

    def finish() -> None:
        if fails:  # The server goes back to how it was, and only the action tells why.
            action["message"] = "Error"
        else:
            save(world, server, _before=(old, server["vm_state"]), flavor=new, vm_state="resized")

    start_task(world, server, "resize_prep", world.faults.timings.server_change, finish)


def _end_resize(name: str, call: ApiCall, server: Json) -> Reply:
    require_state(server, name, "resized")
    world, reverting = call.world, name == "revertResize"
    if server.get("_confirmed") is server["_before"]:
        raise Rejection(400, "Instance has not been resized.")
    server["_confirmed"] = flavor, state = server["_before"]
    record_action(call, server, name)
    finish = partial(save, world, server, vm_state=state, flavor=flavor if reverting else server["flavor"])
    start_task(
        world, server, "resize_reverting" if reverting else None, world.faults.timings.server_change, finish
    )
    return Reply(202 if reverting else 204)


def _rebuild(call: ApiCall, server: Json) -> Reply:
    world = call.world
    sent = call.fields("rebuild", _REBUILD, ("imageRef",), {**schemas.SINCE, "user_data": 57})
    require_state(server, "rebuild", "active", "stopped", "error")
    if not server["launched_at"]:
        raise Rejection(409, f"Cannot 'rebuild' instance {server['id']}: it has never been launched")
    check_image(call, sent["imageRef"], server["flavor"])
    if (
        not server["image_id"]
        and call.minor < 93
        and sent["imageRef"] not in _images_in_volumes(call, server)
    ):
        raise Rejection(400, "Unable to rebuild with a different image for a volume-backed server.")
    call.needs(Api.NETWORK)
    save(world, server, **{name: value for name, value in sent.items() if name in server})
    save(world, server, disk_config=sent.get("OS-DCF:diskConfig", "MANUAL"))
    save(world, server, image_id=server["image_id"] and sent["imageRef"])
    record_action(call, server, "rebuild")
    finish = partial(save, world, server, vm_state="stopped" if server["vm_state"] == "stopped" else "active")
    if world.faults.strikes(Mishap.SERVER_REBUILD_ERROR):
        finish = partial(fail, world, server, "The hypervisor could not rebuild the instance.")
    start_task(world, server, "rebuilding", world.faults.timings.server_change, finish)
    return Reply(202, {"server": view(call, server)})


def _images_in_volumes(call: ApiCall, server: Json) -> list[str]:
    devices = call.world.block_devices.find("server_id", server["id"])
    volumes = [call.world.volumes.get(device["volume_id"]) or {} for device in devices]
    return [
        volume["volume_image_metadata"]["image_id"] for volume in volumes if "volume_image_metadata" in volume
    ]


def _change_password(call: ApiCall, server: Json) -> None:
    call.fields("changePassword", {"adminPass": checks.string}, ("adminPass",))
    require_state(server, "changePassword", "active")
    record_action(call, server, "changePassword")


def _create_image(call: ApiCall, server: Json) -> Reply:
    """The volume snapshots that go with a volume-backed server's image are not simulated."""
    world = call.world
    sent = call.fields("createImage", {"name": schemas.name, "metadata": schemas.metadata}, ("name",))
    require_state(server, "createImage", "active", "stopped", "paused", "suspended")
    call.needs(Api.IMAGE)
    fields = {"name": sent["name"], "visibility": "private", "disk_format": "raw", "container_format": "bare"}
    image = glance.IMAGES.create(call, sent.get("metadata", {}) | fields | {"instance_uuid": server["id"]})
    record_action(call, server, "createImage")

    def finish() -> None:
        if world.images.get(image["id"]):
            glance.activate(world, image)

    start_task(world, server, "image_snapshot", world.faults.timings.server_change, finish)
    return Reply(202, {"image_id": image["id"]} if call.minor >= 45 else None)


def _lock(call: ApiCall, server: Json) -> None:
    sent = call.read("lock", checks.optional(checks.record({"locked_reason": checks.string}))) or {}
    own = server["project_id"] == call.user.project_id
    if not (server["locked_by"] and own):
        reason = sent.get("locked_reason") if call.minor >= 73 else None
        save(call.world, server, locked_by="owner" if own else "admin", locked_reason=reason)


def _unlock(call: ApiCall, server: Json) -> None:
    if server["locked_by"] == "admin":
        call.require_admin("os_compute_api:os-lock-server:unlock:unlock_override")
    save(call.world, server, locked_by=None, locked_reason=None)


def _reset_state(call: ApiCall, server: Json) -> None:
    call.require_admin("os_compute_api:os-admin-actions:reset_state")
    state = call.fields("os-resetState", {"state": checks.one_of("active", "error")}, ("state",))["state"]
    save(call.world, server, vm_state=state, task_state=None, _turn=None)


_ACTIONS: dict[str, Callable[[ApiCall, Json], Reply | None]] = {
    "resize": _resize,
    "confirmResize": partial(_end_resize, "confirmResize"),
    "revertResize": partial(_end_resize, "revertResize"),
    "rebuild": _rebuild,
    "changePassword": _change_password,
    "createImage": _create_image,
    "lock": _lock,
    "unlock": _unlock,
    "forceDelete": lambda call, server: destroy(call.world, server),
    "restore": partial(_move, "restore", ("soft-delete",), "restoring", "active"),
    "os-stop": partial(_move, "stop", ("active", "error"), "powering-off", "stopped"),
    "os-start": partial(_move, "start", ("stopped",), "powering-on", "active"),
    "reboot": partial(_move, "reboot", ("active", "stopped", "error"), "rebooting", "active"),
    "pause": partial(_move, "pause", ("active",), "pausing", "paused"),
    "unpause": partial(_move, "unpause", ("paused",), "unpausing", "active"),
    "suspend": partial(_move, "suspend", ("active",), "suspending", "suspended"),
    "resume": partial(_move, "resume", ("suspended",), "resuming", "active"),
    "os-resetState": _reset_state,
}


@route(Api.COMPUTE, "POST", "/servers/*/remote-consoles")
def console(call: ApiCall, server_id: str) -> Reply:
    get_server(call, server_id)
    raise Rejection(400, "Unavailable console type.")
