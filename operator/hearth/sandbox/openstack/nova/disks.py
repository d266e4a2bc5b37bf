"""The block device mapping of a new server, in either of its spellings."""

from hearth.cloud.wire import Api, Json
from hearth.sandbox.openstack.cinder.volumes import VOLUMES
from hearth.sandbox.openstack.core import ApiCall, Rejection
from hearth.sandbox.openstack.glance import usable_image
from hearth.sandbox.openstack.nova.block_devices import require_attachable


def asked_volumes(call: ApiCall, sent: Json, flavor: Json) -> list[Json]:
    """Check the whole mapping, and return those of its disks that are volumes."""
    disks: list[Json] = sent.get("block_device_mapping_v2", [])
    old_disks = sent.get("block_device_mapping", [])
    if disks and old_disks:
        raise Rejection(400, "Using different block_device_mapping syntaxes is not allowed.")
    order = sorted(disk["boot_index"] for disk in disks if disk.get("boot_index") not in (None, -1))
    # An image to boot from needs an entry of its own here, besides `imageRef`.
    if disks and (not order or order != list(range(len(order)))):
        raise _invalid("Boot sequence is not valid.")
    disks = disks or [_translated(old, bool(sent.get("imageRef"))) for old in old_disks]
    _check_local(flavor, [disk for disk in disks if _is_local(disk)])
    volumes = [disk | {"device": disk.get("device_name")} for disk in disks if not _is_local(disk)]
    for disk in volumes:
        call.needs(Api.VOLUME)
        try:
            _check_volume(call, disk)
        except Rejection as refusal:
            raise _invalid(refusal.message) from None
    named = [disk["uuid"] for disk in volumes if disk["source_type"] == "volume"]
    named += [disk["device"].rpartition("/")[2] for disk in volumes if disk["device"]]
    if len(set(named)) < len(named):
        raise _invalid("a volume or a device name is used twice.")
    return volumes


def _invalid(reason: str) -> Rejection:
    return Rejection(400, f"Block Device Mapping is Invalid: {reason}")


def _translated(old: Json, has_image: bool) -> Json:
    root = not has_image and old.get("device_name", "").endswith("da")
    source = "snapshot" if old.get("snapshot_id") else "volume"
    origin = {"source_type": source, "uuid": old.get(f"{source}_id"), "destination_type": "volume"}
    return old | origin | {"boot_index": 0 if root else -1}


def _is_local(disk: Json) -> bool:
    return disk.get("destination_type") != "volume" and disk.get("source_type") in ("image", "blank")


def _check_local(flavor: Json, disks: list[Json]) -> None:
    blank = [disk for disk in disks if disk["source_type"] == "blank"]
    for kind in ("swap", "ephemeral"):
        of_kind = [disk for disk in blank if (disk.get("guest_format") == "swap") == (kind == "swap")]
        if sum(disk.get("volume_size", 0) for disk in of_kind) > flavor[kind]:
            raise _invalid(f"more {kind} space is asked for than the flavor has.")


def _check_volume(call: ApiCall, disk: Json) -> None:
    source, source_id = disk.get("source_type"), disk.get("uuid") or ""
    if source == "volume":
        volume = VOLUMES.get(call, source_id)
        require_attachable(call, volume)
        if disk.get("boot_index") == 0 and volume["bootable"] != "true":
            raise Rejection(400, f"Block Device {source_id} is not bootable.")
    elif source == "snapshot":
        call.owned(call.world.snapshots, source_id, "Snapshot")
    elif source is None or not disk.get("volume_size"):
        raise Rejection(400, "a new volume needs a source_type and a volume_size.")
    elif source == "image" and not usable_image(call, source_id):
        raise Rejection(400, f"failed to get image {source_id}.")
