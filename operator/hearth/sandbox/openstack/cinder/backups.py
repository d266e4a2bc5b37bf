"""Volume backups, which outlive their volume."""

from hearth.cloud.wire import Api, Json, Reply
from hearth.sandbox.openstack.cinder.common import check_quota, filtered, label, metadata, new_row, save
from hearth.sandbox.openstack.cinder.volumes import get_volume, require_status
from hearth.sandbox.openstack.core import checks
from hearth.sandbox.openstack.core.call import ApiCall, route
from hearth.sandbox.openstack.core.faults import Mishap
from hearth.sandbox.openstack.core.paging import listing
from hearth.sandbox.openstack.core.rejections import Rejection

_CHANGEABLE = {"name": label, "description": label, "metadata": checks.optional(metadata)}
_FIELDS = {**_CHANGEABLE, "volume_id": checks.uuid, "force": checks.boolean, "container": label}
_SHOWN = ("status", "size", "description", "volume_id", "fail_reason", "created_at", "updated_at")


def _summary(call: ApiCall, backup: Json) -> Json:
    return {"id": backup["id"], "name": backup["name"], "links": call.links(f"/backups/{backup['id']}")}


def _view(call: ApiCall, backup: Json) -> Json:
    names = (*_SHOWN, "metadata") if call.minor >= 43 else _SHOWN
    return _summary(call, backup) | {name: backup[name] for name in names}


def _get(call: ApiCall, backup_id: str) -> Json:
    return call.owned(call.world.backups, backup_id, "Backup")


@route(Api.VOLUME, "GET", "/backups")
@route(Api.VOLUME, "GET", "/backups/detail")
def index(call: ApiCall) -> Reply:
    rows = filtered(call, call.world.backups, ("name", "status", "volume_id"))
    return listing(call, "backups", call.world.backups, rows, _view if "detail" in call.path else _summary)


@route(Api.VOLUME, "GET", "/backups/*")
def show(call: ApiCall, backup_id: str) -> Reply:
    return Reply(200, {"backup": _view(call, _get(call, backup_id))})


@route(Api.VOLUME, "POST", "/backups")
def create(call: ApiCall) -> Reply:
    world, sent = call.world, call.fields("backup", _FIELDS, ("volume_id",), since={"metadata": 43})
    volume = get_volume(call, sent["volume_id"])
    require_status(volume, "available", *(("in-use",) if sent.get("force") else ()))
    check_quota(call, "backups", world.backups, 0)
    backup = new_row(call, sent) | {"volume_id": volume["id"], "size": volume["size"], "fail_reason": None}
    backup["_bootable"], before = volume["bootable"], volume["status"]
    backup["_metadata"] = dict(volume["metadata"])
    failure = "Service not found for creating backup." if world.faults.strikes(Mishap.BACKUP_ERROR) else None

    def finish() -> None:
        save(world, world.backups, backup, status="error" if failure else "available", fail_reason=failure)
        if volume["status"] == "backing-up":
            save(world, world.volumes, volume, status=before)

    save(world, world.volumes, volume, status="backing-up")
    world.after(world.faults.timings.backup, finish)
    return Reply(202, {"backup": _summary(call, world.backups.add(backup))})


@route(Api.VOLUME, "POST", "/backups/*/restore")
def restore(call: ApiCall, backup_id: str) -> Reply:
    """Into an existing volume only."""
    world, backup = call.world, _get(call, backup_id)
    volume = get_volume(call, call.fields("restore", {"volume_id": checks.uuid}, ("volume_id",))["volume_id"])
    require_status(volume, "available")
    if backup["status"] != "available" or backup["size"] > volume["size"]:
        raise Rejection(400, "Invalid backup: it must be available, and no larger than the volume.")

    def finish() -> None:
        save(world, world.volumes, volume, status="available", metadata=dict(backup["_metadata"]))

    save(world, world.volumes, volume, status="restoring-backup")
    world.after(world.faults.timings.backup, finish)
    return Reply(202, {"restore": {"backup_id": backup_id, "volume_id": volume["id"]}})


@route(Api.VOLUME, "PUT", "/backups/*")
def update(call: ApiCall, backup_id: str) -> Reply:
    call.require_version(9)
    changes, backup = call.fields("backup", _CHANGEABLE, since={"metadata": 43}), _get(call, backup_id)
    save(call.world, call.world.backups, backup, **changes)
    return Reply(200, {"backup": _summary(call, backup)})


@route(Api.VOLUME, "DELETE", "/backups/*")
def delete(call: ApiCall, backup_id: str) -> Reply:
    world, backup = call.world, _get(call, backup_id)
    if backup["status"] not in ("available", "error"):
        raise Rejection(400, "Invalid backup: Backup status must be available or error")
    save(world, world.backups, backup, status="deleting")
    world.after(world.faults.timings.backup, lambda: world.backups.remove(backup))
    return Reply(202)
