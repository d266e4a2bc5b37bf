"""Port forwardings. A floating IP that has one is served by a router, though it has no port."""

from hearth.cloud.wire import Json
from hearth.sandbox.openstack.core import REQUIRED, ApiCall, Field, Rejection, checks
from hearth.sandbox.openstack.neutron.dialect import DESCRIPTION, NeutronCollection, bad_request
from hearth.sandbox.openstack.neutron.floating_ips import FLOATING_IPS, router_between
from hearth.sandbox.openstack.neutron.ports import PORTS, drop_forwarding

_NUMBER = Field(checks.integer(1, 65535), REQUIRED)
_ENDS = (
    ("protocol", "floatingip_id", "external_port"),
    ("protocol", "internal_port_id", "internal_ip_address", "internal_port"),
)


class PortForwardings(NeutronCollection):
    path, singular, plural = "/floatingips/*/port_forwardings", "port_forwarding", "port_forwardings"
    label, missing, stored_in = "Port Forwarding", "PortForwardingNotFound", "port_forwardings"
    parent, parent_field = FLOATING_IPS, "floatingip_id"
    standard = False
    fields = {
        "description": DESCRIPTION,
        "protocol": Field(checks.one_of("tcp", "udp", "icmp", "sctp", "dccp"), REQUIRED),
        "external_port": _NUMBER,
        "internal_port": _NUMBER,
        "internal_port_id": Field(checks.uuid, REQUIRED),
        "internal_ip_address": Field(checks.address, REQUIRED),
        "floatingip_id": Field(checks.uuid, put=False),
    }

    def visible(self, call: ApiCall, row: Json) -> bool:
        return True

    def may_change(self, call: ApiCall, row: Json) -> bool:
        return True

    def view(self, call: ApiCall, row: Json) -> Json:
        return {name: row[name] for name in ("id", *self.fields) if name != self.parent_field}

    def prepare(self, call: ApiCall, row: Json) -> None:
        world, floating = call.world, FLOATING_IPS.get(call, row["floatingip_id"])
        port = PORTS.get(call, row["internal_port_id"])
        for other in world.port_forwardings.rows.values():
            if other["id"] != row["id"] and any(all(other[n] == row[n] for n in end) for end in _ENDS):
                raise bad_request("port_forwarding", "There is a port collision")
        if world.floating_ips.count("port_id", port["id"]):
            raise Rejection(400, f"Port {port['id']} has a floating IP.", "PortHasBindingFloatingIP")
        if floating["port_id"]:
            raise Rejection(
                409, f"Floating IP {floating['id']} has a port.", "FloatingIPPortAlreadyAssociated"
            )
        subnets = [
            ip["subnet_id"] for ip in port["fixed_ips"] if ip["ip_address"] == row["internal_ip_address"]
        ]
        router = subnets and router_between(world, subnets[0], floating["floating_network_id"])
        if not router or floating["router_id"] not in (None, router):
            raise bad_request("port_forwarding", f"The floating IP cannot reach that address of {port['id']}")
        world.floating_ips.update(floating, {"router_id": router})

    def change(self, call: ApiCall, row: Json, changes: Json) -> None:
        self.prepare(call, row | changes)

    def remove(self, call: ApiCall, row: Json) -> None:
        drop_forwarding(call.world, row)


PORT_FORWARDINGS = PortForwardings()
