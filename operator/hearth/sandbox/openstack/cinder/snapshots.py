"""Volume snapshots."""

from hearth.cloud.wire import Json
from hearth.sandbox.openstack.cinder.dialect import (
    NAMED,
    WithMetadata,
    check_quota,
    metadata,
    save,
    tell_user,
)
from hearth.sandbox.openstack.cinder.volumes import VOLUMES, require_status
from hearth.sandbox.openstack.core import REQUIRED, ApiCall, Field, Mishap, Rejection, checks, public


class Snapshots(WithMetadata):
    path, singular, plural = "/snapshots", "snapshot", "snapshots"
    label, stored_in = "Snapshot", "snapshots"
    filterable = {"name": 0, "status": 0, "volume_id": 0, "metadata": 22}
    fields = {
        **NAMED,
        "volume_id": Field(checks.string, REQUIRED, put=False),
        "force": Field(checks.boolean, put=False),
        "metadata": Field(checks.optional(metadata), put=False),
    }

    def view(self, call: ApiCall, row: Json) -> Json:
        shown = public(row)
        project = shown.pop("project_id")
        if call.path.rstrip("/") != "/snapshots":
            shown["os-extended-snapshot-attributes:project_id"] = project
        if call.minor < 41 or (call.path.rstrip("/") == "/snapshots" and call.body is None):
            del shown["user_id"]
        return shown

    summary = view

    def admit(self, call: ApiCall, sent: Json) -> None:
        volume = VOLUMES.get(call, sent["volume_id"])
        if call.minor >= 66 and sent.get("force") is False:
            raise Rejection(400, "From version 3.66 'force' cannot be false.")
        require_status(volume, "available", *(("in-use",) if sent.get("force") or call.minor >= 66 else ()))
        check_quota(call, "snapshots", call.world.snapshots, volume["size"])

    def new_row(self, call: ApiCall, sent: Json) -> Json:
        world, volume = call.world, VOLUMES.get(call, sent["volume_id"])
        row = super().new_row(call, sent) | {"volume_id": volume["id"], "size": volume["size"]}
        status = "error" if world.faults.strikes(Mishap.SNAPSHOT_CREATE_ERROR) else "available"
        world.after(world.faults.timings.snapshot, lambda: self.save(world, row, {"status": status}))
        return row

    def remove(self, call: ApiCall, row: Json) -> None:
        world = call.world
        if row["status"] not in ("available", "error"):
            raise Rejection(400, "Invalid snapshot: Snapshot status must be available or error.")
        busy = world.faults.strikes(Mishap.SNAPSHOT_BUSY)

        def finish() -> None:
            if busy:
                save(world, world.snapshots, row, status="available")
                tell_user(world, row, "VOLUME_SNAPSHOT", "delete snapshot:Snapshot is busy.")
            else:
                world.snapshots.remove(row)

        save(world, world.snapshots, row, status="deleting")
        world.after(world.faults.timings.snapshot, finish)


SNAPSHOTS = Snapshots()
