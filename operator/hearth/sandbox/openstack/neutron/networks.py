"""Networks, including provider networks."""

from hearth.cloud.wire import Json
from hearth.sandbox.openstack.core import ApiCall, Field, Rejection, checks
from hearth.sandbox.openstack.neutron.dialect import (
    DESCRIBED,
    ENABLED,
    REFERENCE,
    NeutronCollection,
    grant,
    invalid,
    shared_with,
)
from hearth.sandbox.openstack.neutron.qos import check_policy

# Ports that Neutron removes by itself when their network or subnet goes.
SELF_REMOVING = ("network:dhcp", "network:distributed", "network:floatingip_agent_gateway")
_TYPE, _PHYSICAL, _SEGMENT = "provider:network_type", "provider:physical_network", "provider:segmentation_id"
_LARGEST_MTU = {"vxlan": 1450, "flat": 1500}


def zone_hints(row: Json) -> None:
    """No agent runs, so Neutron knows no availability zone."""
    for zone in row["availability_zone_hints"]:
        raise Rejection(404, f"AvailabilityZone {zone} could not be found.", "AvailabilityZoneNotFound")


class Networks(NeutronCollection):
    path, singular, plural = "/networks", "network", "networks"
    label, missing, stored_in = "Network", "NetworkNotFound", "networks"
    rbac_type, bulk = "network", True
    computed = ("status", "subnets", "availability_zones")
    fields = {
        **DESCRIBED,
        "admin_state_up": ENABLED,
        "shared": Field(checks.boolean, False, admin=True),
        "router:external": Field(checks.boolean, False, admin=True),
        "port_security_enabled": ENABLED,
        "mtu": Field(checks.integer(), 0),
        "qos_policy_id": REFERENCE,
        "availability_zone_hints": Field(checks.list_of(checks.string), [], put=False),
        "vlan_transparent": Field(checks.boolean, False, put=False),
        "qinq": Field(checks.boolean, False, put=False),
        _TYPE: Field(checks.string, admin=True),
        _PHYSICAL: Field(checks.text(64), admin=True),
        _SEGMENT: Field(checks.integer(), admin=True),
    }

    def visible(self, call: ApiCall, row: Json) -> bool:
        project = call.user.project_id
        return super().visible(call, row) or shared_with(call.world, row, project, "access_as_external")

    def view(self, call: ApiCall, row: Json) -> Json:
        shown = super().view(call, row)
        subnets = call.world.subnets.find("network_id", row["id"])
        shown["subnets"] = sorted(subnet["id"] for subnet in subnets)
        if not call.user.admin:
            del shown[_TYPE], shown[_PHYSICAL], shown[_SEGMENT]
        elif added := call.world.segments.find("network_id", row["id"]):
            names = (_TYPE, _PHYSICAL, _SEGMENT)
            others = [{name: each[name.removeprefix("provider:")] for name in names} for each in added]
            shown["segments"] = [{name: shown.pop(name) for name in names}, *others]
        return shown

    def prepare(self, call: ApiCall, row: Json) -> None:
        zone_hints(row)
        check_policy(call, row)
        if row["vlan_transparent"] or row["qinq"]:
            raise Rejection(400, "The backend does not support this.", "VlanTransparencyDriverError")
        self._place(call, row)
        row.update(status="ACTIVE", availability_zones=[], mtu=_mtu(row, row["mtu"]))
        if row["router:external"]:
            grant(call.world, "network", row, "access_as_external", True)

    def change(self, call: ApiCall, row: Json, changes: Json) -> None:
        check_policy(call, changes)
        if any(changes.get(name, row[name]) != row[name] for name in (_TYPE, _PHYSICAL, _SEGMENT)):
            raise invalid("the provider attributes of this network cannot be updated")
        if "mtu" in changes:
            changes["mtu"] = _mtu(row, changes["mtu"])
        ports = call.world.ports
        if changes.get("shared") is False and shared_with(call.world, row, "*"):
            users = {port["project_id"] for port in ports.find("network_id", row["id"])}
            if users - {row["project_id"], ""}:
                raise Rejection(409, f"Other projects use network {row['id']}.", "InvalidSharedSetting")
        if changes.get("router:external") is False and row["router:external"]:
            owners = [port["device_owner"] for port in ports.find("network_id", row["id"])]
            if "network:router_gateway" in owners:
                raise Rejection(409, f"Network {row['id']} has gateway ports.", "ExternalNetworkInUse")
        if "router:external" in changes:
            grant(call.world, "network", row, "access_as_external", changes["router:external"])

    def release(self, call: ApiCall, row: Json) -> None:
        world = call.world
        ports = world.ports.find("network_id", row["id"])
        if holders := [port["id"] for port in ports if port["device_owner"] not in SELF_REMOVING]:
            message = f"Network {row['id']} has ports still in use: {','.join(holders)}."
            raise Rejection(409, message, "NetworkInUse")
        for port in ports:
            world.ports.remove(port)
        for subnet in world.subnets.find("network_id", row["id"]):
            if call.owns(subnet):
                world.subnets.remove(subnet)
        if world.subnets.count("network_id", row["id"]):
            raise Rejection(500, "Request Failed: internal server error.")
        for segment in world.segments.find("network_id", row["id"]):
            world.segments.remove(segment)

    def _place(self, call: ApiCall, row: Json) -> None:
        networks = call.world.networks
        if _TYPE not in row and (_PHYSICAL in row or _SEGMENT in row):
            raise invalid("network_type required")
        kind = row.setdefault(_TYPE, "vxlan")
        physical, segment = row.setdefault(_PHYSICAL, None), row.setdefault(_SEGMENT, None)
        if kind not in _LARGEST_MTU:
            raise invalid(f"network_type value '{kind}' not supported")
        if kind == "flat":
            if not physical or segment is not None:
                raise invalid("a flat network needs a physical_network and takes no segmentation_id")
            if networks.count(_PHYSICAL, physical):
                raise Rejection(409, f"Physical network {physical} is in use.", "FlatNetworkInUse")
        elif physical:
            raise invalid("a vxlan network takes no physical_network")
        elif segment is None:
            row[_SEGMENT] = 2**20 + call.world.serial()
        elif networks.count(_SEGMENT, segment):
            raise Rejection(409, f"The tunnel ID {segment} is in use.", "TunnelIdInUse")


def _mtu(network: Json, asked: int) -> int:
    largest = _LARGEST_MTU[network[_TYPE]]
    if asked > largest:
        raise invalid(f"Requested MTU is too big, maximum is {largest}")
    return asked or largest


NETWORKS = Networks()
