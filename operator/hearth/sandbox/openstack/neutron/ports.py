"""Ports."""

from typing import Any

from hearth.cloud.wire import Api, Json
from hearth.sandbox.openstack.core import REQUIRED, ApiCall, Field, Rejection, World, checks
from hearth.sandbox.openstack.core.collection import Conditions
from hearth.sandbox.openstack.core.filters import Choice
from hearth.sandbox.openstack.core.rejections import forbidden
from hearth.sandbox.openstack.neutron.addresses import address_fields, assign
from hearth.sandbox.openstack.neutron.dialect import (
    DESCRIBED,
    ENABLED,
    REFERENCE,
    NeutronCollection,
    bad_request,
    in_stored_order,
    shared_with,
)
from hearth.sandbox.openstack.neutron.networks import NETWORKS
from hearth.sandbox.openstack.neutron.qos import check_policy
from hearth.sandbox.openstack.neutron.security_groups import SECURITY_GROUPS, default_group

INTERFACE, GATEWAY, FLOATING = "network:router_interface", "network:router_gateway", "network:floatingip"
_mac_text = checks.text(pattern=r"[0-9a-fA-F]{2}([:-][0-9a-fA-F]{2}){5}")


def _mac(value: Any) -> str:
    return str(_mac_text(value)).lower().replace("-", ":")


fixed_ip_list = checks.list_of(checks.record({"subnet_id": checks.uuid, "ip_address": checks.address}))
_pair = checks.record({"ip_address": checks.address_or_cidr, "mac_address": _mac}, ("ip_address",))
_dhcp_option = checks.record(
    {
        "opt_name": checks.text(64),
        "opt_value": checks.optional(checks.string),
        "ip_version": checks.integer(),
    },
    ("opt_name", "opt_value"),
)
_VNIC_TYPES = ("normal", "direct", "macvtap", "baremetal", "direct-physical", "virtio-forwarder", "smart-nic")
_ADMIN_VIEW = ("binding:host_id", "binding:profile")
_FOR_NETWORK_OWNER = ("mac_address", "port_security_enabled", "allowed_address_pairs")
_FIXED_IP_FILTERS = {"subnet_id": "_subnets", "ip_address": "_ips"}


class Ports(NeutronCollection):
    path, singular, plural = "/ports", "port", "ports"
    label, missing, stored_in = "Port", "PortNotFound", "ports"
    bulk = True
    indexed = ("network_id", "device_id", "device_owner", "security_groups", "mac_address")
    computed = ("status", "trunk_details")
    fields = {
        **DESCRIBED,
        "network_id": Field(checks.uuid, REQUIRED, put=False),
        "admin_state_up": ENABLED,
        "mac_address": Field(_mac),
        "fixed_ips": Field(fixed_ip_list),
        "device_id": Field(checks.string, ""),
        "device_owner": Field(checks.string, ""),
        "security_groups": Field(checks.list_of(checks.uuid, unique=True, nullable=True)),
        "port_security_enabled": Field(checks.boolean),
        "allowed_address_pairs": Field(
            in_stored_order(checks.list_of(_pair, 10, unique=True, nullable=True)), []
        ),
        "extra_dhcp_opts": Field(checks.list_of(_dhcp_option, nullable=True), []),
        "qos_policy_id": REFERENCE,
        "binding:vnic_type": Field(checks.one_of(*_VNIC_TYPES), "normal"),
        "binding:host_id": Field(checks.optional(checks.string), "", admin=True),
        "binding:profile": Field(checks.optional(checks.mapping()), {}, admin=True),
    }

    def visible(self, call: ApiCall, row: Json) -> bool:
        return call.owns(row) or call.owns(call.world.networks.rows[row["network_id"]])

    may_change = visible

    def choices(self, call: ApiCall, conditions: Conditions) -> list[Choice]:
        wanted: dict[str, list[str]] = {}
        for condition in conditions.pop("fixed_ips", ()):
            name, _, value = condition.partition("=")
            if name in _FIXED_IP_FILTERS:
                wanted.setdefault(_FIXED_IP_FILTERS[name], []).append(value)
        return super().choices(call, conditions) + list(wanted.items())

    def view(self, call: ApiCall, row: Json) -> Json:
        shown = super().view(call, row)
        if trunk := call.world.trunks.first("port_id", row["id"]):
            shown["trunk_details"] = {"trunk_id": trunk["id"], "sub_ports": trunk["sub_ports"]}
        if call.user.admin:
            return shown
        return {name: value for name, value in shown.items() if name not in _ADMIN_VIEW}

    def create(self, call: ApiCall, sent: Any) -> Json:
        if isinstance(sent, dict):  # Neutron accepts tags on a new port, and loses them.
            sent = {name: value for name, value in sent.items() if name != "tags"}
        return super().create(call, sent)

    def prepare(self, call: ApiCall, row: Json) -> None:
        network = NETWORKS.get(call, row["network_id"])
        if not call.owns(network) and not shared_with(call.world, network, call.user.project_id):
            raise forbidden(Api.NETWORK, "create_port")
        _check_sent(call, "create", network, row)
        self.complete(call.world, network, row)

    def complete(self, world: World, network: Json, row: Json) -> Json:
        trusted = row["device_owner"].startswith("network:")
        secured = row.setdefault("port_security_enabled", network["port_security_enabled"] and not trusted)
        if "mac_address" not in row:
            row["mac_address"] = _new_mac(world)
        row.update(address_fields(assign(world, row, row.pop("fixed_ips", None))), status="DOWN")
        if "security_groups" not in row:
            wanted = secured and not trusted
            row["security_groups"] = [default_group(world, row["project_id"])["id"]] if wanted else []
        _check_security(row)
        row.update(_filled_in(row, row, []))
        return row

    def for_service(self, world: World, project_id: str, network: Json, **fields: Any) -> Json:
        """A port that a service makes with its own rights."""
        row = self.blank(world, project_id) | {"network_id": network["id"], **fields}
        return world.ports.add(self.complete(world, network, row))

    def change(self, call: ApiCall, row: Json, changes: Json) -> None:
        world = call.world
        if "mac_address" in changes:
            call.require_admin("update_port:mac_address")
        _check_sent(call, "update", world.networks.rows[row["network_id"]], changes)
        _check_security(row | changes, groups_are_new="security_groups" in changes)
        if "fixed_ips" in changes:
            if row["device_owner"] in (INTERFACE, GATEWAY, FLOATING):
                raise Rejection(400, "The address of a router's port cannot be changed.", "BadRequest")
            changes.update(address_fields(assign(world, row, changes["fixed_ips"])))
            for floating in world.floating_ips.find("port_id", row["id"]):
                if floating["fixed_ip_address"] not in changes["_ips"]:
                    raise bad_request("port", f"a fixed IP of port {row['id']} has a floating ip")
        if row["binding:host_id"] and (row | changes)["binding:vnic_type"] != row["binding:vnic_type"]:
            raise Rejection(409, f"Port {row['id']} is bound to device {row['device_id']}.", "PortInUse")
        changes.update(_filled_in(row, changes, row["extra_dhcp_opts"]))
        for forwarding in world.port_forwardings.find("internal_port_id", row["id"]):
            if forwarding["internal_ip_address"] not in (row | changes)["_ips"]:
                drop_forwarding(world, forwarding)

    def release(self, call: ApiCall, row: Json) -> None:
        world, owner = call.world, row["device_owner"]
        if owner.startswith(("compute:", "baremetal:", "manila:")):
            call.require_admin("delete_port")
        devices = world.floating_ips if owner == FLOATING else world.routers
        if owner in (INTERFACE, GATEWAY, FLOATING) and devices.get(row["device_id"]):
            raise Rejection(409, f"Port {row['id']} has device owner {owner}.", "ServicePortInUse")
        if trunk := world.trunks.first("port_id", row["id"]):
            message = f"Port {row['id']} is the parent of trunk {trunk['id']}."
            raise Rejection(409, message, "PortInUseAsTrunkParent")
        if trunk := world.trunks.first("_sub_ports", row["id"]):
            raise Rejection(
                409, f"Port {row['id']} is a subport of trunk {trunk['id']}.", "PortInUseAsSubPort"
            )
        if not all(call.owns(floating) for floating in world.floating_ips.find("port_id", row["id"])):
            raise Rejection(409, f"Port {row['id']} has a floating IP.", "FipAssociated")
        self.discard(world, row)

    def discard(self, world: World, row: Json) -> None:
        for floating in world.floating_ips.find("port_id", row["id"]):
            world.floating_ips.update(floating, dict.fromkeys(("port_id", "fixed_ip_address", "router_id")))
        for forwarding in world.port_forwardings.find("internal_port_id", row["id"]):
            drop_forwarding(world, forwarding)
        world.ports.remove(row)


def drop_forwarding(world: World, forwarding: Json) -> None:
    world.port_forwardings.remove(forwarding)
    if not world.port_forwardings.count("floatingip_id", floating_ip := forwarding["floatingip_id"]):
        world.floating_ips.update(world.floating_ips.rows[floating_ip], {"router_id": None})


def _new_mac(world: World) -> str:
    while True:
        mac = "fa:16:3e:" + world.random.randbytes(3).hex(":")
        if not world.ports.count("mac_address", mac):
            return mac


def _check_sent(call: ApiCall, verb: str, network: Json, sent: Json) -> None:
    if not call.owns(network):
        for name in _FOR_NETWORK_OWNER:
            if sent.get(name, []) != []:
                raise forbidden(Api.NETWORK, f"{verb}_port:{name}")
        if any("ip_address" in ip for ip in sent.get("fixed_ips", ())):
            raise forbidden(Api.NETWORK, f"{verb}_port:fixed_ips:ip_address")
        if sent.get("device_owner", "").startswith("network:"):
            raise forbidden(Api.NETWORK, f"{verb}_port:device_owner")
    check_policy(call, sent)
    if len({SECURITY_GROUPS.get(call, group)["stateful"] for group in sent.get("security_groups", ())}) > 1:
        raise Rejection(409, "A port cannot mix stateful and stateless groups.", "SecurityGroupConflict")
    if "mac_address" in sent:
        mac = sent["mac_address"]
        if any(port["network_id"] == network["id"] for port in call.world.ports.find("mac_address", mac)):
            raise Rejection(409, f"The mac address {mac} is in use.", "MacAddressInUse")


def _check_security(port: Json, *, groups_are_new: bool = True) -> None:
    if port["port_security_enabled"]:
        return
    if port["allowed_address_pairs"]:
        raise Rejection(409, "Address pairs need port security.", "AddressPairAndPortSecurityRequired")
    if port["security_groups"] and not groups_are_new:
        raise Rejection(409, "Port has security group associated.", "PortSecurityPortHasSecurityGroup")
    if port["security_groups"]:
        raise Rejection(
            400, "Security groups need port security.", "PortSecurityAndIPRequiredForSecurityGroups"
        )


def _filled_in(port: Json, sent: Json, old_options: list[Json]) -> Json:
    """What Neutron adds to the lists it was sent. DHCP options are merged, and a null value removes one."""
    options = [{"ip_version": 4} | option for option in old_options + sent.get("extra_dhcp_opts", [])]
    latest = {(option["opt_name"], option["ip_version"]): option for option in options}
    pairs = (port | sent)["allowed_address_pairs"]
    return {
        "extra_dhcp_opts": [option for option in latest.values() if option["opt_value"] is not None],
        "allowed_address_pairs": [{"mac_address": port["mac_address"]} | pair for pair in pairs],
    }


PORTS = Ports()
