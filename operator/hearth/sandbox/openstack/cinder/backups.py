"""Volume backups, which outlive their volume."""

from hearth.cloud.wire import Json, Reply
from hearth.sandbox.openstack.cinder.dialect import NAMED, CinderCollection, check_quota, save
from hearth.sandbox.openstack.cinder.volumes import VOLUMES, require_status
from hearth.sandbox.openstack.core import REQUIRED, ApiCall, Field, Mishap, Rejection, checks
from hearth.sandbox.openstack.core.collection import serves

_SHOWN = ("status", "size", "description", "volume_id", "fail_reason", "created_at", "updated_at")


class Backups(CinderCollection):
    path, singular, plural = "/backups", "backup", "backups"
    label, stored_in = "Backup", "backups"
    verbs = dict.fromkeys(("list", "show", "create", "delete"), 0)
    filterable = dict.fromkeys(("name", "status", "volume_id"), 0)
    fields = {
        **NAMED,
        "volume_id": Field(checks.uuid, REQUIRED, put=False),
        "force": Field(checks.boolean, put=False),
    }

    def view(self, call: ApiCall, row: Json) -> Json:
        return self.summary(call, row) | {name: row[name] for name in _SHOWN}

    def body(self, call: ApiCall, verb: str, row: Json) -> Json:
        return {"backup": self.view(call, row) if verb == "show" else self.summary(call, row)}

    def admit(self, call: ApiCall, sent: Json) -> None:
        volume = VOLUMES.get(call, sent["volume_id"])
        require_status(volume, "available", *(("in-use",) if sent.get("force") else ()))
        check_quota(call, "backups", call.world.backups, 0)

    def new_row(self, call: ApiCall, sent: Json) -> Json:
        volume = VOLUMES.get(call, sent["volume_id"])
        row = super().new_row(call, sent) | {"volume_id": volume["id"], "size": volume["size"]}
        return row | {
            "fail_reason": None,
            "_bootable": volume["bootable"],
            "_metadata": dict(volume["metadata"]),
        }

    def prepare(self, call: ApiCall, row: Json) -> None:
        world, volume = call.world, VOLUMES.get(call, row["volume_id"])
        before = volume["status"]
        fails = not world.faults.backup_service or world.faults.strikes(Mishap.BACKUP_ERROR)
        cause = (
            "The driver failed." if world.faults.backup_service else "Service not found for creating backup."
        )

        def finish() -> None:
            self.save(
                world, row, {"status": "error", "fail_reason": cause} if fails else {"status": "available"}
            )
            if volume["status"] == "backing-up":
                save(world, world.volumes, volume, status=before)

        save(world, world.volumes, volume, status="backing-up")
        world.after(world.faults.timings.backup, finish)

    def remove(self, call: ApiCall, row: Json) -> None:
        if row["status"] not in ("available", "error"):
            raise Rejection(400, "Invalid backup: Backup status must be available or error")
        if not call.world.faults.backup_service:
            raise Rejection(404, "Service cinder-backup could not be found.")
        self.save(call.world, row, {"status": "deleting"})
        call.world.after(call.world.faults.timings.backup, lambda: call.world.backups.remove(row))

    @serves("POST", "/*/restore")
    def restore(self, call: ApiCall, backup_id: str) -> Reply:
        """Into an existing volume only."""
        world, backup = call.world, self.get(call, backup_id)
        volume = VOLUMES.get(
            call, call.fields("restore", {"volume_id": checks.uuid}, ("volume_id",))["volume_id"]
        )
        require_status(volume, "available")
        if backup["status"] != "available" or backup["size"] > volume["size"]:
            raise Rejection(400, "Invalid backup: it must be available, and no larger than the volume.")

        def finish() -> None:
            save(world, world.volumes, volume, status="available", metadata=dict(backup["_metadata"]))

        save(world, world.volumes, volume, status="restoring-backup")
        world.after(world.faults.timings.backup, finish)
        return Reply(202, {"restore": {"backup_id": backup_id, "volume_id": volume["id"]}})


BACKUPS = Backups()
