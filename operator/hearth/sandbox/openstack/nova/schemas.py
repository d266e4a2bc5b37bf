"""The fields of a server in requests, and the microversions that brought them."""

import base64
from typing import Any

from hearth.sandbox.openstack.core import checks

name = checks.text(shortest=1, pattern=r"\S(.*\S)?")
tag = checks.text(60, 1, r"[^,/]*")
tags = checks.list_of(tag, 50)
metadata = checks.mapping(checks.text(pattern=r"[a-zA-Z0-9_:. -]+"), checks.string)
_size = checks.integer(1)


def reference(value: Any) -> str:
    """A flavor's id, which may be a number or a URL."""
    return str(checks.text(shortest=1)(str(value) if type(value) is int else value)).rpartition("/")[2]


def user_data(value: Any) -> str:
    base64.b64decode(checks.text(65535)(value))
    return str(value)


_network_list = checks.list_of(
    checks.record(
        {"uuid": checks.uuid, "port": checks.optional(checks.uuid), "fixed_ip": checks.address, "tag": tag}
    )
)
_OLD_DISK = {
    "device_name": checks.text(pattern=r"[a-zA-Z0-9._/-]+"),
    "virtual_name": checks.string,
    "volume_id": checks.uuid,
    "snapshot_id": checks.uuid,
    "volume_size": _size,
    "delete_on_termination": checks.boolean,
    "no_device": checks.anything,
}
_DISK = {
    **_OLD_DISK,
    **dict.fromkeys(("uuid", "image_id", "guest_format", "device_type", "disk_bus"), checks.string),
    "source_type": checks.one_of("volume", "image", "snapshot", "blank"),
    "destination_type": checks.one_of("local", "volume"),
    "boot_index": checks.optional(checks.integer(-(2**31))),
    "volume_type": checks.optional(checks.string),
    "tag": tag,
}
CHANGEABLE = {
    "name": name,
    "description": checks.optional(checks.string),
    "accessIPv4": checks.address,
    "accessIPv6": checks.address,
    "OS-DCF:diskConfig": checks.one_of("AUTO", "MANUAL"),
}
personality = checks.list_of(checks.record({"path": checks.string, "contents": user_data}))
SERVER = {
    **CHANGEABLE,
    "flavorRef": reference,
    "imageRef": lambda value: value if value == "" else checks.uuid(value),
    "networks": lambda value: value if value in ("auto", "none") else _network_list(value),
    "adminPass": checks.string,
    "metadata": metadata,
    "tags": tags,
    "key_name": name,
    "availability_zone": name,
    "config_drive": checks.boolean,
    "user_data": user_data,
    "personality": personality,
    "security_groups": checks.list_of(checks.record({"name": name}, ("name",))),
    "block_device_mapping": checks.list_of(checks.record(_OLD_DISK)),
    "block_device_mapping_v2": checks.list_of(checks.record(_DISK)),
}
SINCE = {"description": 19, "tags": 52}
