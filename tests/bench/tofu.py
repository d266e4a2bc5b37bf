"""The lab's workloads for OpenTofu, which calls the same services as Hearth and keeps its state in a file."""

from contextlib import contextmanager

NETWORK, SUBNET, PORT = (f"openstack_networking_{kind}_v2" for kind in ("network", "subnet", "port"))
VOLUME, SERVER = "openstack_blockstorage_volume_v3", "openstack_compute_instance_v2"
ROUTER, INTERFACE = "openstack_networking_router_v2", "openstack_networking_router_interface_v2"


def _id(kind, name="one"):
    return f"${{{kind}.{name}.id}}"


def _one(resources):
    return {kind: {"one": fields} for kind, fields in resources.items()}


def resources(workload, direct):
    """`direct` looks the ids up that the others find by name."""
    image, tiny = direct.named("image", "images", "cirros"), {"name": "tofu", "flavor_name": "m1.tiny"}
    private, public = (direct.named("network", "networks", name) for name in ("private", "public"))
    wired = {
        NETWORK: {},
        SUBNET: {"network_id": _id(NETWORK), "cidr": "10.1.0.0/24"},
        PORT: {"network_id": _id(NETWORK), "fixed_ip": {"subnet_id": _id(SUBNET)}},
    }
    root = {"uuid": _id(VOLUME), "source_type": "volume", "destination_type": "volume", "boot_index": 0}
    routed = {
        ROUTER: {"external_network_id": public},
        INTERFACE: {"router_id": _id(ROUTER), "subnet_id": _id(SUBNET)},
        "openstack_networking_floatingip_v2": {
            "pool": "public",
            "port_id": _id(PORT),
            "depends_on": [f"{INTERFACE}.one"],
        },
        SERVER: tiny | {"image_id": image, "network": {"port": _id(PORT)}},
        VOLUME: {"size": 1, "count": 2},
        "openstack_compute_volume_attach_v2": {
            "count": 2,
            "instance_id": _id(SERVER),
            "volume_id": _id(VOLUME, "one[count.index]"),
        },
    }
    return {
        "chain-10": {
            NETWORK: {f"n{i}": {"depends_on": [f"{NETWORK}.n{i - 1}"] * bool(i)} for i in range(10)}
        },
        "nested-3": _one(wired),
        "boot-from-volume": _one(
            {
                VOLUME: {"size": 1, "image_id": image},
                SERVER: tiny | {"block_device": root, "network": {"uuid": private}},
            }
        ),
        "full-stack": _one(wired | routed),
        "volumes-20": _one({VOLUME: {"size": 1, "count": 20}}),
        "networks-50": _one({NETWORK: {"count": 50}}),
    }[workload]


@contextmanager
def cinder_by_its_old_name(lab):
    """The provider knows no other."""
    service = lab.post("identity", "/services", {"service": {"type": "volumev3"}}, admin=True)["service"][
        "id"
    ]
    try:
        url, region = lab.account.endpoints["block-storage"], lab.account.entry["region_name"]
        entry = {"service_id": service, "interface": "public", "region_id": region, "url": url}
        made = lab.post("identity", "/endpoints", {"endpoint": entry}, admin=True)["endpoint"]["id"]
        lab.put("identity", f"/OS-EP-FILTER/projects/{lab.project_id}/endpoints/{made}", admin=True)
        yield
    finally:
        lab.delete("identity", f"/services/{service}", admin=True)
