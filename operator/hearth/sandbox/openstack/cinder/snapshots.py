"""Volume snapshots."""

from hearth.cloud.wire import Api, Json, Reply
from hearth.sandbox.openstack.cinder.common import (
    check_quota,
    filtered,
    label,
    metadata,
    new_row,
    save,
    serve_metadata,
    tell_user,
)
from hearth.sandbox.openstack.cinder.volumes import get_volume, require_status
from hearth.sandbox.openstack.core import checks
from hearth.sandbox.openstack.core.call import ApiCall, route
from hearth.sandbox.openstack.core.faults import Mishap
from hearth.sandbox.openstack.core.paging import listing
from hearth.sandbox.openstack.core.rejections import Rejection
from hearth.sandbox.openstack.core.table import public

_NAMES = {"name": label, "description": label}
_FIELDS = {
    **_NAMES,
    "volume_id": checks.string,
    "force": checks.boolean,
    "metadata": checks.optional(metadata),
}


def _view(call: ApiCall, snapshot: Json) -> Json:
    shown = public(snapshot)
    project = shown.pop("project_id")
    if call.path.rstrip("/") != "/snapshots":
        shown["os-extended-snapshot-attributes:project_id"] = project
    if call.minor < 41 or (call.path.rstrip("/") == "/snapshots" and call.body is None):
        del shown["user_id"]
    return shown


def _get(call: ApiCall, snapshot_id: str) -> Json:
    return call.owned(call.world.snapshots, snapshot_id, "Snapshot")


@route(Api.VOLUME, "GET", "/snapshots")
@route(Api.VOLUME, "GET", "/snapshots/detail")
def index(call: ApiCall) -> Reply:
    allowed = ("name", "status", "volume_id", *(("metadata",) if call.minor >= 22 else ()))
    return listing(
        call, "snapshots", call.world.snapshots, filtered(call, call.world.snapshots, allowed), _view
    )


@route(Api.VOLUME, "GET", "/snapshots/*")
def show(call: ApiCall, snapshot_id: str) -> Reply:
    return Reply(200, {"snapshot": _view(call, _get(call, snapshot_id))})


@route(Api.VOLUME, "POST", "/snapshots")
def create(call: ApiCall) -> Reply:
    world, sent = call.world, call.fields("snapshot", _FIELDS, ("volume_id",))
    volume = get_volume(call, sent["volume_id"])
    if call.minor >= 66 and sent.get("force") is False:
        raise Rejection(400, "From version 3.66 'force' cannot be false.")
    require_status(volume, "available", *(("in-use",) if sent.get("force") or call.minor >= 66 else ()))
    check_quota(call, "snapshots", world.snapshots, volume["size"])
    snapshot = world.snapshots.add(new_row(call, sent) | {"volume_id": volume["id"], "size": volume["size"]})
    status = "error" if world.faults.strikes(Mishap.SNAPSHOT_CREATE_ERROR) else "available"
    world.after(world.faults.timings.snapshot, lambda: save(world, world.snapshots, snapshot, status=status))
    return Reply(202, {"snapshot": _view(call, snapshot)})


@route(Api.VOLUME, "PUT", "/snapshots/*")
def update(call: ApiCall, snapshot_id: str) -> Reply:
    changes, snapshot = call.fields("snapshot", _NAMES), _get(call, snapshot_id)
    save(call.world, call.world.snapshots, snapshot, **changes)
    return Reply(200, {"snapshot": _view(call, snapshot)})


@route(Api.VOLUME, "DELETE", "/snapshots/*")
def delete(call: ApiCall, snapshot_id: str) -> Reply:
    world, snapshot = call.world, _get(call, snapshot_id)
    if snapshot["status"] not in ("available", "error"):
        raise Rejection(400, "Invalid snapshot: Snapshot status must be available or error.")
    busy = world.faults.strikes(Mishap.SNAPSHOT_BUSY)

    def finish() -> None:
        if busy:
            save(world, world.snapshots, snapshot, status="available")
            tell_user(world, snapshot, "VOLUME_SNAPSHOT", "delete snapshot:Snapshot is busy.")
        else:
            world.snapshots.remove(snapshot)

    save(world, world.snapshots, snapshot, status="deleting")
    world.after(world.faults.timings.snapshot, finish)
    return Reply(202)


serve_metadata("/snapshots", lambda world: world.snapshots, "Snapshot")
