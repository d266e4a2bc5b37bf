"""POST /volumes/ID/action."""

from collections.abc import Callable

from hearth.cloud.wire import Api, Json, Reply
from hearth.sandbox.openstack.cinder.attachments import refresh_status, unlink
from hearth.sandbox.openstack.cinder.dialect import check_quota, save
from hearth.sandbox.openstack.cinder.types import find_type
from hearth.sandbox.openstack.cinder.volumes import VOLUMES, require_status, start_delete
from hearth.sandbox.openstack.core import ApiCall, Mishap, Rejection, checks, route


@route(Api.VOLUME, "POST", "/volumes/*/action")
def act(call: ApiCall, volume_id: str) -> Reply:
    name = next(iter(call.body), None) if isinstance(call.body, dict) else None
    if name not in _ACTIONS:
        raise Rejection(400, f"There is no such action: {name}")
    _ACTIONS[name](call, VOLUMES.get(call, volume_id))
    return Reply(202)


def _pass_through(call: ApiCall, volume: Json, interim: str, **outcome: object) -> None:
    world = call.world

    def finish() -> None:
        save(world, world.volumes, volume, **outcome)
        if volume["status"] == interim:
            refresh_status(world, volume)

    save(world, world.volumes, volume, status=interim)
    world.after(world.faults.timings.volume_change, finish)


def _extend(call: ApiCall, volume: Json) -> None:
    size = call.fields("os-extend", {"new_size": checks.integer(1)}, ("new_size",))["new_size"]
    require_status(volume, *(("available", "in-use") if call.minor >= 42 else ("available",)))
    if size <= volume["size"]:
        raise Rejection(400, f"Invalid input received: New size must be greater than {volume['size']}.")
    check_quota(call, "", call.world.volumes, size - volume["size"])
    fails = call.world.faults.strikes(Mishap.VOLUME_ERROR_EXTENDING)
    _pass_through(call, volume, "extending", **({"status": "error_extending"} if fails else {"size": size}))


def _retype(call: ApiCall, volume: Json) -> None:
    fields = {"new_type": checks.string, "migration_policy": checks.one_of(None, "never", "on-demand")}
    kind = find_type(call, call.fields("os-retype", fields, ("new_type",))["new_type"])
    require_status(volume, "available", "in-use")
    if kind["id"] == volume["volume_type_id"]:
        raise Rejection(400, "Invalid input received: New volume type must be different.")
    multiattach = kind["specs"].get("multiattach") == "<is> True"

    def finish() -> None:
        if call.world.volume_types.get(kind["id"]):
            save(call.world, call.world.volumes, volume, volume_type_id=kind["id"], multiattach=multiattach)

    if not call.world.faults.strikes(Mishap.RETYPE_FAILS):  # The volume then just keeps its type.
        call.world.after(call.world.faults.timings.volume_change, finish)
    _pass_through(call, volume, "retyping")


def _set_readonly(call: ApiCall, volume: Json) -> None:
    sent = call.fields("os-update_readonly_flag", {"readonly": checks.boolean}, ("readonly",))
    require_status(volume, "available")
    volume["_flags"]["readonly"] = str(sent["readonly"])


def _revert(call: ApiCall, volume: Json) -> None:
    wanted = call.fields("revert", {"snapshot_id": checks.string}, ("snapshot_id",))["snapshot_id"]
    snapshots = call.world.snapshots.find("volume_id", volume["id"])
    if call.minor < 40 or not snapshots or snapshots[-1]["id"] != wanted:
        raise Rejection(
            400, f"Specified snapshot {wanted} is None or not the latest one of volume {volume['id']}."
        )
    if (volume["status"], snapshots[-1]["status"]) != ("available", "available"):
        raise Rejection(409, "Can't revert the volume: it and its snapshot must be available.")
    _pass_through(call, volume, "reverting", _reverted_to=wanted)


def _reset(call: ApiCall, volume: Json) -> None:
    call.require_admin("volume_extension:volume_admin_actions:reset_status")
    sent = call.fields("os-reset_status", {"status": checks.string, "attach_status": checks.string})
    if sent.get("attach_status") == "detached":
        for link in call.world.attachments.find("volume_id", volume["id"]):
            unlink(call.world, link)
    save(call.world, call.world.volumes, volume, status=sent.get("status", volume["status"]))


def _force_delete(call: ApiCall, volume: Json) -> None:
    call.require_admin("volume_extension:volume_admin_actions:force_delete")
    if not start_delete(call.world, volume, force=True):
        raise Rejection(400, "Invalid volume: Volume must not be migrating, attached or have snapshots.")


_ACTIONS: dict[str | None, Callable[[ApiCall, Json], None]] = {
    "revert": _revert,
    "os-extend": _extend,
    "os-retype": _retype,
    "os-update_readonly_flag": _set_readonly,
    "os-reset_status": _reset,
    "os-force_delete": _force_delete,
}
