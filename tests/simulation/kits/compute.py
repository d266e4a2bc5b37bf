"""Servers, volumes, and what they are made from."""

from tests.simulation.kits.neutron import RETAIN

KEPT_SIZE = 7
"""The size of a volume that must outlive the Stack."""

_KEYS = (
    "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIDtqJ7zOtqQtYqOo0CpvDXNlMhV3HeJDpjrASKGLWdop one",
    "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIIqI4910CfGV/VLbLTy6XXLKZwm/HZQSG/N0iAG0D29c two",
)
_NO_NETWORK = [{"allocate_network": "none"}]


def catalog(d):
    d.made["flavor"] = d.add(
        "flavor",
        "Nova::Flavor",
        name=d.pick("flavor.name", None, "small"),
        flavorid=d.fixed("flavor.id", None, None, "small-id"),
        ram=d.fixed("ram", 512, 1024),
        vcpus=1,
        disk=d.pick("disk", 1, 2) if not any("server" in kit for kit in d.kits) else 1,
        extra_specs=d.pick("specs", None, {"a": "1"}, {"a": "2", "b": "1"}),
    )
    d.made["volume type"] = d.add(
        "type",
        "Cinder::VolumeType",
        name=d.pick("type.name", "fast", "faster"),
        # Cinder keeps the specs of a type that is in use.
        metadata=(d.fixed if "volumes" in d.kits else d.pick)("type.specs", None, {"a": "1"}, {"b": "1"}),
    )


def image(d):
    d.made["image"] = d.add(
        "image",
        "Glance::WebImage",
        location=d.pick("location", "http://images.example/1", "http://images.example/2"),
        disk_format=d.fixed("format", "raw", "qcow2"),
        container_format="bare",
        name=d.pick("name", "base", "base-2"),
        tags=d.pick("tags", None, ["a"]),
        os_distro=d.pick("distro", None, "debian"),
    )


def placement(d):
    name = d.pick("key.name", "key", "key", "key-2", "ops@key.example")
    d.made["key"] = d.add("key", "Nova::KeyPair", name=name, public_key=d.pick("key", None, *_KEYS))
    d.made["server group"] = d.add(
        "group",
        "Nova::ServerGroup",
        name=d.pick("group.name", None, "apart"),
        policies=[d.pick("policy", "soft-affinity", "soft-anti-affinity")],
    )


def volumes(d):
    d.made["volumes"] = []
    for number in range(d.pick("count", 1, 2, 3)):
        kept = d.fixed(f"{number}.kept", False, False, False, True)
        policy = RETAIN if kept else d.fixed(f"{number}.backup", *[None] * 5, {"deletion_policy": "Snapshot"})
        volume = d.add(
            str(number),
            "Cinder::Volume",
            policy,
            size=KEPT_SIZE if kept else d.pick(f"{number}.size", 1, 1, 2, 3),
            image=d.pick(f"{number}.image", "cirros", d.made.get("image", "cirros")) if not number else None,
            availability_zone=d.pick(f"{number}.zone", None, None, "nova", d.known["zone that falls back"]),
            volume_type=None
            if kept
            else d.pick(f"{number}.type", "__DEFAULT__", d.made.get("volume type", "__DEFAULT__")),
            description=d.pick(f"{number}.description", None, "Data", " Data\n", "Logs\n"),
            metadata=d.pick(f"{number}.metadata", None, {"a": "1"}, {"b": "2"}),
            **d.labels(str(number), tags=False),
        )
        d.made["volumes"].append(volume)


def _server(d, name, /, **properties):
    usual = {
        "flavor": d.pick(f"{name}.flavor", "m1.tiny", "m1.tiny", "m1.wide", d.made.get("flavor", "m1.tiny")),
        "image": d.pick(f"{name}.image", "cirros", "cirros", "debian", d.made.get("image", "cirros")),
        "networks": _NO_NETWORK,
        "metadata": d.pick(f"{name}.metadata", None, {"a": "1"}, {"b": "2"}),
        "user_data": d.pick(f"{name}.user data", "one", "one", "two"),
        "user_data_format": "RAW",
        **d.labels(name),
    }
    return d.add(name, "Nova::Server", **usual | properties)


def server(d):
    own, private = d.made.get("net"), {"network": d.known["private"]}
    choices = [_NO_NETWORK, [private], [private, private]]
    if own:
        fixed = d.made["nic"] | {"fixed_ip": f"{d.made['prefix']}.30"}
        choices += [[d.made["nic"]], [{"subnet": d.made["subnet"]}, private], [fixed]]
    if d.made.get("ports") and "addresses" not in d.kits:
        choices += [[{"port": port} for port in d.made["ports"]], [{"port": d.made["ports"][0]}, private]]
    networks = d.pick("networks", *choices)
    # Nova chooses only where the project has one network.
    if d.kits == ["server"] and not d.admin and d.fixed("left to Nova", False, True):
        networks = None
    group = d.pick("group", None, "default", d.made.get("group"))
    made_ports = networks and all(entry.keys() & {"network", "subnet"} for entry in networks)
    together = d.pick("hint", None, d.made.get("server group"))
    root = {"image": "cirros", "volume_size": 1, "delete_on_termination": True}
    disks = d.pick("disks", {}, {}, {"image": None, "block_device_mapping_v2": [root]})
    d.made["server"] = _server(
        d,
        "server",
        **disks,
        availability_zone=d.pick("zone", None, None, "nova", "east"),
        networks=networks,
        security_groups=[group] if group and made_ports else None,
        key_name=d.pick("key", None, d.made.get("key")),
        scheduler_hints={"group": together} if together else None,
        image_update_policy=d.fixed("image policy", None, "REPLACE"),
        user_data_update_policy=d.fixed("user data policy", None, "REBUILD"),
    )


def storage_server(d):
    first, *others = d.made["volumes"]
    made = {"image": "cirros", "boot_index": 0}
    root = d.pick(
        "root",
        None,
        {"volume_id": first, "boot_index": 0, "delete_on_termination": d.fixed("goes along", False, True)},
        made | {"volume_size": 1, "delete_on_termination": True},
        made | {"volume_size": KEPT_SIZE, "delete_on_termination": False},
    )
    disks = {"image": None, "block_device_mapping_v2": [root]} if root else {}
    zone = {"availability_zone": d.known["zone for attaching"]}
    servers = [
        _server(d, "one", **disks, **zone),
        *([_server(d, "two", **zone)] if d.pick("two", False, False, True) else []),
    ]
    d.step_out()
    free = others if root and "volume_id" in root else [first, *others]
    for number in range(d.pick("attached", *range(len(free) + 1), len(free))):
        d.add(
            f"attachment_{number}",
            "Cinder::VolumeAttachment",
            instance_uuid=d.pick(f"{number}.server", *servers),
            volume_id=free[number],
        )


def shared_disk(d):
    kind = d.add("type", "Cinder::VolumeType", name="shared", metadata={"multiattach": "<is> True"})
    disk, zone = d.add("disk", "Cinder::Volume", size=1, volume_type=kind), d.known["zone for attaching"]
    for name in ("one", "two"):
        how = d.pick(f"{name}.how", "at boot", "attached", "attached", "not at all")
        disks = [{"volume_id": disk, "boot_index": -1}] if how == "at boot" else None
        made = _server(d, name, block_device_mapping_v2=disks, availability_zone=zone)
        if how == "attached":
            d.add(f"{name}_link", "Cinder::VolumeAttachment", instance_uuid=made, volume_id=disk)


def public_server(d):
    how = d.pick("how", "association", "association", "in networks", "unused")
    address = d.add("ip", "Nova::FloatingIP", pool="public")
    entry = {"port": d.made["trunk port"]} if "trunk port" in d.made else d.made["nic"]
    made = _server(d, "server", networks=[entry | ({"floating_ip": address} if how == "in networks" else {})])
    d.step_out()
    if how == "association":
        d.add("association", "Nova::FloatingIPAssociation", floating_ip=address, server_id=made)
