"""Load balancers. Each holds its address through a Neutron port in its owner's project."""

from hearth.cloud.wire import Api, Json, Reply
from hearth.sandbox.openstack.core import ApiCall, Field, Rejection, World, checks, public, route
from hearth.sandbox.openstack.core.collection import SimulatedCollection
from hearth.sandbox.openstack.neutron.networks import NETWORKS
from hearth.sandbox.openstack.neutron.ports import PORTS
from hearth.sandbox.openstack.neutron.subnets import SUBNETS
from hearth.sandbox.openstack.octavia.dialect import (
    DESCRIBED,
    STATUS,
    OctaviaCollection,
    invalid,
    references,
    require_owner,
)

PROVIDER = "lab"
_VIP = ("vip_subnet_id", "vip_network_id", "vip_port_id")


def from_neutron(call: ApiCall, collection: SimulatedCollection, row_id: str) -> Json:
    call.needs(Api.NETWORK)
    try:
        return collection.get(call, row_id)
    except Rejection:
        raise Rejection(400, f"{collection.label} {row_id} not found.") from None


class Balancers(OctaviaCollection):
    path, singular, plural = "/lbaas/loadbalancers", "loadbalancer", "loadbalancers"
    label, stored_in, quota = "Load Balancer", "load_balancers", "load_balancer"
    fields = {
        **DESCRIBED,
        **dict.fromkeys((*_VIP, "flavor_id"), Field(checks.uuid, None, put=False)),
        "vip_qos_policy_id": Field(checks.uuid, None),
        "vip_address": Field(checks.address, None, put=False),
        "provider": Field(checks.one_of(PROVIDER), PROVIDER, put=False),
        "availability_zone": Field(checks.string, None, put=False),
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
        if row["flavor_id"] or row["availability_zone"]:
            raise invalid("Invalid flavor_id or availability zone.")
        port = (
            from_neutron(call, PORTS, row["vip_port_id"]) if row["vip_port_id"] else self._new_port(call, row)
        )
        ips = [ip for ip in port["fixed_ips"] if row["vip_subnet_id"] in (None, ip["subnet_id"])]
        if not ips:
            raise invalid("The VIP port has no address on the subnet.")
        row.update(vip_port_id=port["id"], vip_network_id=port["network_id"])
        row.update(vip_subnet_id=ips[0]["subnet_id"], vip_address=ips[0]["ip_address"])

    def release(self, call: ApiCall, row: Json) -> None:
        shown = self.view(call, row)
        if (shown["listeners"] or shown["pools"]) and not call.flag("cascade"):
            raise invalid(f"Cannot delete Load Balancer {row['id']} - it has children")
        if row[STATUS] not in ("ACTIVE", "ERROR"):
            raise Rejection(409, f"Invalid state {row[STATUS]} of loadbalancer resource {row['id']}")

    def forget(self, world: World, row: Json) -> None:
        for port in world.ports.find("device_id", f"lb-{row['id']}"):
            PORTS.discard(world, port)

    def _new_port(self, call: ApiCall, row: Json) -> Json:
        world = call.world
        if row["vip_subnet_id"]:
            subnet = from_neutron(call, SUBNETS, row["vip_subnet_id"])
        elif row["vip_network_id"]:
            subnets = world.subnets.find(
                "network_id", from_neutron(call, NETWORKS, row["vip_network_id"])["id"]
            )
            if not subnets:
                raise invalid("Supplied network does not contain a subnet.")
            subnet = min(subnets, key=lambda subnet: subnet["ip_version"])
        else:
            raise invalid("VIP must contain one of: vip_port_id, vip_network_id, vip_subnet_id.")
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


@route(Api.LOAD_BALANCER, "GET", "/lbaas/providers")
def providers(call: ApiCall) -> Reply:
    return Reply(200, {"providers": [{"name": PROVIDER, "description": "Balances nothing"}]})


@route(Api.LOAD_BALANCER, "GET", "/lbaas/flavors")
def flavors(call: ApiCall) -> Reply:
    return Reply(200, {"flavors": [], "flavors_links": []})
