"""Volumes. As in the lab, the metadata `lab_create_seconds`, `lab_delete_seconds` and `lab_fail` apply.

A type with the spec `lab:zone` has a backend in that zone only.
"""

import math

from hearth.cloud.wire import Api, Json
from hearth.sandbox.openstack.cinder.dialect import (
    NAMED,
    WithMetadata,
    check_quota,
    metadata,
    save,
    tell_user,
    trimmed,
    zones_of,
)
from hearth.sandbox.openstack.cinder.types import DEFAULT, find_type
from hearth.sandbox.openstack.core import ApiCall, Field, Mishap, Rejection, World, checks, public
from hearth.sandbox.openstack.glance import usable_image

DELETABLE = ("available", "error", "error_restoring", "error_extending", "error_managing")
_NO_BACKEND = "schedule allocate volume:No backend was found."
_DRIVER_FAILED = "create volume:The driver failed to create the volume."
_SOURCES = ("snapshot_id", "source_volid", "backup_id", "imageRef")


def require_status(volume: Json, *allowed: str) -> None:
    if volume["status"] not in allowed:
        must = f"Volume {volume['id']} status must be {' or '.join(allowed)}"
        raise Rejection(400, f"Invalid volume: {must}, but current status is: {volume['status']}.")


class Volumes(WithMetadata):
    path, singular, plural = "/volumes", "volume", "volumes"
    label, stored_in = "Volume", "volumes"
    filterable = dict.fromkeys(("name", "status", "metadata", "bootable", "availability_zone", "size"), 0)
    fields = {
        **NAMED,
        **dict.fromkeys(("snapshot_id", "source_volid"), Field(checks.optional(checks.uuid), put=False)),
        **dict.fromkeys(
            ("imageRef", "image_id", "volume_type", "availability_zone"), Field(trimmed, put=False)
        ),
        **dict.fromkeys(("group_id", "consistencygroup_id"), Field(checks.one_of(None), put=False)),
        "backup_id": Field(checks.optional(checks.uuid), put=False, since=47),
        "metadata": Field(checks.optional(metadata)),
        "size": Field(checks.optional(checks.integer(1)), put=False),
        "multiattach": Field(checks.optional(checks.boolean), put=False),
    }

    def view(self, call: ApiCall, row: Json) -> Json:
        shown = public(row) | {"links": call.links(f"/volumes/{row['id']}")}
        shown["os-vol-tenant-attr:tenant_id"] = shown.pop("project_id")
        shown["metadata"] = row["metadata"] | row["_flags"]
        shown["volume_type"] = call.world.volume_types.rows[row["volume_type_id"]]["name"]
        if call.minor < 63:
            del shown["volume_type_id"]
        shown["attachments"] = [
            {"id": row["id"], "volume_id": row["id"], "attachment_id": link["id"], "host_name": None}
            | {"server_id": link["instance_id"], "device": link["device"], "attached_at": link["attached_at"]}
            for link in call.world.attachments.find("volume_id", row["id"])
            if link["status"] == "attached"
        ]
        return shown

    def read(self, call: ApiCall, verb: str) -> Json:
        # Until 3.53 Cinder ignores the fields that it does not know.
        if verb == "create" and call.minor < 53:
            sent = call.read("volume", checks.mapping())
            call.body["volume"] = {name: value for name, value in sent.items() if name in self.fields}
        return super().read(call, verb)

    def create(self, call: ApiCall, sent: Json) -> Json:
        world = call.world
        if sent.get("multiattach"):
            raise Rejection(400, "multiattach parameter has been removed: use a multiattach volume type.")
        inherited = _from_source(call, {"imageRef": sent.get("image_id")} | sent)
        zone = _zone(world, sent.get("availability_zone"), inherited.get("availability_zone"))
        size = sent.get("size") or inherited.get("size")
        if size is None or size < inherited.pop("least", 0):
            raise Rejection(
                400, f"Invalid input received: Volume size '{size}' is missing or below its source's."
            )
        kind = find_type(call, sent.get("volume_type") or inherited.get("volume_type_id") or DEFAULT)
        check_quota(call, "volumes", world.volumes, size)
        volume: Json = (
            self.new_row(call, sent) | {"bootable": "false", "encrypted": False, "_flags": {}} | inherited
        )
        volume |= {name: sent.get(name) for name in ("snapshot_id", "source_volid", "consistencygroup_id")}
        volume |= {"size": size, "availability_zone": zone, "volume_type_id": kind["id"]}
        volume |= {"multiattach": kind["specs"].get("multiattach") == "<is> True", "replication_status": None}
        # A volume is bootable only once its content is there.
        bootable, volume["bootable"] = volume["bootable"], "false"
        no_backend = kind["specs"].get("lab:zone", zone) != zone
        fails = no_backend or _fails(volume, "create") or world.faults.strikes(Mishap.VOLUME_CREATE_ERROR)
        seconds = world.faults.timings.volume_create
        volume["_scheduled"] = world.time + seconds / 4

        def finish() -> None:
            if world.volumes.get(volume["id"]) is None or volume["status"] != "creating":
                return
            if fails:
                tell_user(world, volume, "VOLUME", _NO_BACKEND if no_backend else _DRIVER_FAILED)
            save(world, world.volumes, volume, status="error" if fails else "available")
            volume["bootable"] = "false" if fails else bootable

        world.after(seconds + _extra_seconds(volume, "create"), finish)
        return world.volumes.add(volume)

    def change(self, call: ApiCall, row: Json, changes: Json) -> None:
        if not changes:
            raise Rejection(400, "Invalid input for field/attribute volume. There is nothing to change.")
        if changes.get("metadata", {}) is None:
            del changes["metadata"]

    def remove(self, call: ApiCall, row: Json) -> None:
        if row["status"] == "creating" and call.world.time < row["_scheduled"]:
            super().remove(call, row)
        elif not start_delete(call.world, row, cascade=call.flag("cascade")):
            must = f"Volume status must be {' or '.join(DELETABLE)}"
            raise Rejection(
                400, f"Invalid volume: {must} and must not be migrating, attached or have snapshots."
            )


def _zone(world: World, asked: str | None, of_source: str | None) -> str:
    zone = asked or of_source or world.faults.zones[0]
    if zone not in zones_of(world):
        if not world.faults.zone_fallback:
            raise Rejection(400, f"Availability zone '{zone}' is invalid.")
        zone = zones_of(world)[0]
    if of_source not in (None, zone):
        raise Rejection(
            400, "Invalid input received: Volume must be in the same availability zone as its source"
        )
    return zone


def _from_source(call: ApiCall, sent: Json) -> Json:
    world = call.world
    if sum(bool(sent.get(name)) for name in _SOURCES) > 1:
        raise Rejection(400, f"Invalid input received: May specify only one of {', '.join(_SOURCES)}")
    if sent.get("imageRef"):
        call.needs(Api.IMAGE)
        named = world.images.first("name", sent["imageRef"]) or {"id": sent["imageRef"]}
        image = usable_image(call, named["id"])
        if image is None or image["status"] != "active":
            raise Rejection(400, "Invalid image identifier or unable to access requested image.")
        origin = {"image_id": image["id"], "image_name": image["name"]}
        least = max(image["min_disk"], math.ceil(image["size"] / 2**30))
        return {"least": least, "bootable": "true", "volume_image_metadata": origin}
    if sent.get("snapshot_id"):
        source = call.owned(world.snapshots, sent["snapshot_id"], "Snapshot")
        origin = world.volumes.rows[source["volume_id"]]
    elif sent.get("source_volid"):
        source = origin = VOLUMES.get(call, sent["source_volid"])
    elif sent.get("backup_id"):
        source = call.owned(world.backups, sent["backup_id"], "Backup")
        origin = {"bootable": source["_bootable"]}
    else:
        return {}
    if source["status"] not in ("available", "in-use"):
        raise Rejection(400, f"Invalid source: {source['id']} must be available, but is {source['status']}.")
    kept = {
        name: origin[name]
        for name in ("bootable", "volume_type_id", "volume_image_metadata", "availability_zone")
        if name in origin
    }
    return kept | {"size": source["size"], "least": source["size"]}


def _fails(volume: Json, operation: str) -> bool:
    return bool(volume["metadata"].get("lab_fail") == operation)


def _extra_seconds(volume: Json, operation: str) -> float:
    try:
        return max(0.0, float(volume["metadata"].get(f"lab_{operation}_seconds", 0)))
    except ValueError:
        return 0.0


def start_delete(world: World, volume: Json, *, force: bool = False, cascade: bool = False) -> bool:
    snapshots = world.snapshots.find("volume_id", volume["id"])
    attached = any(link["status"] == "attached" for link in world.attachments.find("volume_id", volume["id"]))
    if attached or not (force or volume["status"] in DELETABLE):
        return False
    if any(
        not cascade or snapshot["status"] not in ("available", "error", "deleting") for snapshot in snapshots
    ):
        return False
    fails = _fails(volume, "delete") or world.faults.strikes(Mishap.VOLUME_ERROR_DELETING)
    busy = not fails and world.faults.strikes(Mishap.VOLUME_BUSY)

    def finish() -> None:
        for snapshot in snapshots:
            world.snapshots.remove(snapshot)
        if fails or busy:
            save(world, world.volumes, volume, status="available" if busy else "error_deleting")
            return
        for link in world.attachments.find("volume_id", volume["id"]):
            world.attachments.remove(link)
        world.volumes.remove(volume)

    save(world, world.volumes, volume, status="deleting")
    world.after(world.faults.timings.volume_delete + _extra_seconds(volume, "delete"), finish)
    return True


VOLUMES = Volumes()
