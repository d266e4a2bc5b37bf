"""Floating IPs. Each holds its address through a port on the external network."""

from hearth.cloud.wire import Json
from hearth.sandbox.openstack.core import REQUIRED, ApiCall, Field, Rejection, World, checks
from hearth.sandbox.openstack.neutron.dialect import DESCRIPTION, REFERENCE, NeutronCollection, bad_request
from hearth.sandbox.openstack.neutron.networks import NETWORKS
from hearth.sandbox.openstack.neutron.ports import FLOATING, INTERFACE, PORTS
from hearth.sandbox.openstack.neutron.qos import check_policy

_LISTED = ("id", "protocol", "external_port", "internal_port", "internal_port_id", "internal_ip_address")


class FloatingIps(NeutronCollection):
    path, singular, plural = "/floatingips", "floatingip", "floatingips"
    label, missing, stored_in = "Floating IP", "FloatingIPNotFound", "floating_ips"
    indexed = ("port_id", "router_id", "floating_ip_address", "floating_network_id")
    computed = ("status", "router_id")
    fields = {
        "description": DESCRIPTION,
        "floating_network_id": Field(checks.uuid, REQUIRED, put=False),
        "floating_ip_address": Field(checks.optional(checks.address), None, put=False, admin=True),
        "subnet_id": Field(checks.optional(checks.uuid), None, put=False),
        "port_id": REFERENCE,
        "fixed_ip_address": Field(checks.optional(checks.address), None),
        "qos_policy_id": REFERENCE,
    }

    def view(self, call: ApiCall, row: Json) -> Json:
        listed = call.world.port_forwardings.find("floatingip_id", row["id"])
        return super().view(call, row) | {"port_forwardings": [{k: it[k] for k in _LISTED} for it in listed]}

    def prepare(self, call: ApiCall, row: Json) -> None:
        world, network = call.world, NETWORKS.get(call, row["floating_network_id"])
        check_policy(call, row)
        if not network["router:external"]:
            raise bad_request("floatingip", f"Network {network['id']} is not a valid external network")
        if not any(subnet["ip_version"] == 4 for subnet in world.subnets.find("network_id", network["id"])):
            raise bad_request("floatingip", f"Network {network['id']} does not contain any IPv4 subnet")
        row.update(_association(call, row, row), status="DOWN", revision_number=0)
        wanted = {"subnet_id": row.pop("subnet_id"), "ip_address": row["floating_ip_address"]}
        asked = {name: value for name, value in wanted.items() if value}
        device = {"device_id": row["id"], "device_owner": FLOATING}
        port = PORTS.for_service(world, "", network, fixed_ips=[asked] if asked else None, **device)
        world.ports.update(port, {"status": "N/A"})
        row["floating_ip_address"] = port["_ips"][0]

    def change(self, call: ApiCall, row: Json, changes: Json) -> None:
        check_policy(call, changes)
        if call.world.port_forwardings.count("floatingip_id", row["id"]):
            if changes.get("port_id"):
                raise Rejection(
                    409, f"Floating IP {row['id']} has port forwardings.", "FipInUseByPortForwarding"
                )
        elif not changes or "port_id" in changes or "fixed_ip_address" in changes:
            changes.update(_association(call, row, changes))
        elif (port := call.world.ports.get(row["port_id"] or "")) and sum(
            "." in ip for ip in port["_ips"]
        ) > 1:
            # Neutron works the association out again, and forgets which of the port's addresses it has.
            raise bad_request("floatingip", f"Port {port['id']} has multiple fixed IPv4 addresses")

    def release(self, call: ApiCall, row: Json) -> None:
        for port in call.world.ports.find("device_id", row["id"]):
            call.world.ports.remove(port)
        for forwarding in call.world.port_forwardings.find("floatingip_id", row["id"]):
            call.world.port_forwardings.remove(forwarding)


def router_between(world: World, subnet_id: str, external: str) -> str | None:
    for interface in world.ports.find("_subnets", subnet_id):
        router = world.routers.get(interface["device_id"]) if interface["device_owner"] == INTERFACE else None
        if router and (router["external_gateway_info"] or {}).get("network_id") == external:
            return str(router["id"])
    return None


def _association(call: ApiCall, floating: Json, sent: Json) -> Json:
    world, external = call.world, floating["floating_network_id"]
    if not sent.get("port_id"):
        if sent.get("fixed_ip_address"):
            raise bad_request("floatingip", "fixed_ip_address cannot be specified without a port_id")
        return {"port_id": None, "fixed_ip_address": None, "router_id": None}
    port = PORTS.get(call, sent["port_id"])
    wanted = sent.get("fixed_ip_address")
    usable = [
        ip for ip in port["fixed_ips"] if "." in ip["ip_address"] and wanted in (None, ip["ip_address"])
    ]
    if len(usable) != 1:
        raise bad_request("floatingip", f"Port {port['id']} has {len(usable)} fixed IPv4 addresses that fit")
    subnet_id, address = usable[0]["subnet_id"], usable[0]["ip_address"]
    for other in world.floating_ips.find("port_id", port["id"]):
        same = (other["fixed_ip_address"], other["floating_network_id"]) == (address, external)
        if same and other is not floating:
            message = f"Fixed IP {address} of port {port['id']} already has a floating IP."
            raise Rejection(409, message, "FloatingIPPortAlreadyAssociated")
    if router := router_between(world, subnet_id, external):
        return {"port_id": port["id"], "fixed_ip_address": address, "router_id": router}
    message = f"External network {external} is not reachable from subnet {subnet_id} of port {port['id']}."
    raise Rejection(404, message, "ExternalGatewayForFloatingIPNotFound")


FLOATING_IPS = FloatingIps()
