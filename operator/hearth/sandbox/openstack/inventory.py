"""What a project owns, in the shape of the lab's inventory. Outages do not affect it."""

from hearth.cloud.wire import Json
from hearth.sandbox.openstack.core import World
from hearth.sandbox.openstack.core.world import CONTENTS
from hearth.sandbox.openstack.nova.states import status

_KINDS = (
    *("servers", "volumes", "snapshots", "networks", "subnets", "ports", "routers", "floating_ips"),
    *("security_groups", "trunks", "qos_policies", "rbac_policies", "subnet_pools", "address_scopes"),
    *("metering_labels", "vpn_services", "vpn_connections", "ike_policies", "ipsec_policies"),
    *("images", "keypairs", "server_groups", "load_balancers"),
)
_FIELDS = ("id", "name", "status", "provisioning_status", "device_owner")


def inventory(world: World, project_id: str) -> dict[str, list[Json]]:
    kinds = (*_KINDS, *(kind for contents in CONTENTS.values() for kind in contents.listed))
    found = {kind: getattr(world, kind).find("project_id", project_id) for kind in kinds}
    found["servers"] = [server | {"status": status(server)} for server in found["servers"]]
    found["security_groups"] = [group for group in found["security_groups"] if group["name"] != "default"]
    found["containers"] = [each | {"id": each["name"]} for each in found["containers"]]
    found["images"] = world.images.find("owner", project_id)
    users = [user.id for user in world.users.values() if user.project_id == project_id]
    keypairs = world.keypairs.narrowest([("user_id", users)])
    found["keypairs"] = [keypair | {"id": keypair["name"]} for keypair in keypairs]
    return {
        kind: [
            {name: row[name] for name in _FIELDS if name in row}
            for row in sorted(rows, key=lambda r: r["id"])
        ]
        for kind, rows in found.items()
    }
