"""Load balancers. Each holds its address through a Neutron port in its owner's project."""

from hearth.cloud.wire import Api, Json
from hearth.sandbox.openstack.core import REQUIRED, ApiCall, Field, Rejection, World, checks, public
from hearth.sandbox.openstack.neutron.ports import PORTS
from hearth.sandbox.openstack.neutron.subnets import SUBNETS
from hearth.sandbox.openstack.octavia.dialect import (
    DESCRIBED,
    LAYER_4,
    STATUS,
    OctaviaCollection,
    invalid,
    references,
    require_owner,
    require_provider_can,
)

PROVIDER = "lab"


def find_subnet(call: ApiCall, subnet_id: str) -> Json:
    call.needs(Api.NETWORK)
    try:
        return SUBNETS.get(call, subnet_id)
    except Rejection:
        raise Rejection(400, f"Subnet {subnet_id} not found.") from None


class Balancers(OctaviaCollection):
    path, singular, plural = "/lbaas/loadbalancers", "loadbalancer", "loadbalancers"
    label, stored_in, quota = "Load Balancer", "load_balancers", "load_balancer"
    fields = {
        **DESCRIBED,
        "vip_subnet_id": Field(checks.uuid, REQUIRED, put=False),
        "flavor_id": Field(checks.uuid, None, put=False),
        "vip_address": Field(checks.address, None, put=False),
        "provider": Field(checks.one_of(PROVIDER, LAYER_4), PROVIDER, put=False),
        "availability_zone": Field(checks.string, None, put=False, since=14),
    }

    def view(self, call: ApiCall, row: Json) -> Json:
        children = {"listeners": call.world.listeners, "pools": call.world.pools}
        return public(row) | {
            name: references(table, "_balancer", row["id"]) for name, table in children.items()
        }

    def balancer_of(self, call: ApiCall, row: Json) -> Json:
        row["project_id"] = row.get("project_id") or row.get("tenant_id") or call.user.project_id
        require_owner(call, row["project_id"])
        return row

    def check(self, call: ApiCall, row: Json, old: Json | None) -> None:
        if old:
            return
        offered = {"flavor_id": call.world.balancer_flavors, "availability_zone": call.world.balancer_zones}
        if any(row[field] and not table.get(row[field]) for field, table in offered.items()):
            raise invalid("Invalid flavor_id or availability zone.")
        port = self._new_port(call, row)
        row.update(vip_port_id=port["id"], vip_network_id=port["network_id"], vip_address=port["_ips"][0])
        require_provider_can(row, row["admin_state_up"], "a disabled load balancer")  # the port stays

    def release(self, call: ApiCall, row: Json) -> None:
        shown = self.view(call, row)
        if (shown["listeners"] or shown["pools"]) and not call.flag("cascade"):
            raise invalid(f"Cannot delete Load Balancer {row['id']} - it has children")
        if row[STATUS] not in ("ACTIVE", "ERROR"):
            raise Rejection(409, f"Invalid state {row[STATUS]} of loadbalancer resource {row['id']}")
        require_provider_can(row, not call.flag("cascade"), "a cascade")

    def forget(self, world: World, row: Json) -> None:
        for port in world.ports.find("device_id", f"lb-{row['id']}"):
            PORTS.discard(world, port)

    def _new_port(self, call: ApiCall, row: Json) -> Json:
        world, subnet = call.world, find_subnet(call, row["vip_subnet_id"])
        asked = {"subnet_id": subnet["id"]} | (
            {"ip_address": row["vip_address"]} if row["vip_address"] else {}
        )
        fields = {
            "name": f"octavia-lb-{row['id']}",
            "device_id": f"lb-{row['id']}",
            "device_owner": "Octavia",
        }
        network = world.networks.rows[subnet["network_id"]]
        return PORTS.for_service(
            world, row["project_id"], network, fixed_ips=[asked], admin_state_up=False, **fields
        )


BALANCERS = Balancers()
