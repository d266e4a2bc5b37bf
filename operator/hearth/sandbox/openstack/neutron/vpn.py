"""VPN services, connections and policies. As in the lab, a service or a connection is `ACTIVE` at once."""

from typing import ClassVar

from hearth.cloud.wire import Json
from hearth.sandbox.openstack.core import REQUIRED, ApiCall, Field, Rejection, checks
from hearth.sandbox.openstack.neutron.dialect import DESCRIBED, ENABLED, NeutronCollection
from hearth.sandbox.openstack.neutron.ports import INTERFACE
from hearth.sandbox.openstack.neutron.routers import ROUTERS, router_ports

_FIXED = Field(checks.uuid, REQUIRED, put=False)
_TEXT = Field(checks.string, REQUIRED)
_LIFETIME = checks.record({"units": checks.one_of("seconds"), "value": checks.integer(60)})
_DPD = checks.record({"action": checks.string, "interval": checks.integer(1), "timeout": checks.integer(1)})
_POLICY = {
    **DESCRIBED,
    "auth_algorithm": Field(checks.string, "sha1"),
    "encryption_algorithm": Field(checks.string, "aes-128"),
    "pfs": Field(checks.string, "group5"),
    "lifetime": Field(_LIFETIME, {"units": "seconds", "value": 3600}),
}


class _Used(NeutronCollection):
    standard = False
    singular = ""
    is_frozen_in_use: ClassVar[bool] = True

    def release(self, call: ApiCall, row: Json) -> None:
        if call.world.vpn_connections.count(f"{self.singular}_id", row["id"]):
            raise Rejection(409, f"{self.label} {row['id']} is in use.", f"{self.label}InUse")

    def change(self, call: ApiCall, row: Json, changes: Json) -> None:
        if self.is_frozen_in_use:
            self.release(call, row)


class IkePolicies(_Used):
    path, singular, plural = "/vpn/ikepolicies", "ikepolicy", "ikepolicies"
    label, missing, stored_in = "IKEPolicy", "IKEPolicyNotFound", "ike_policies"
    fields = {
        **_POLICY,
        "ike_version": Field(checks.one_of("v1", "v2"), "v1"),
        "phase1_negotiation_mode": Field(checks.string, "main"),
    }


class IpsecPolicies(_Used):
    path, singular, plural = "/vpn/ipsecpolicies", "ipsecpolicy", "ipsecpolicies"
    label, missing, stored_in = "IPsecPolicy", "IPsecPolicyNotFound", "ipsec_policies"
    fields = {
        **_POLICY,
        "transform_protocol": Field(checks.string, "esp"),
        "encapsulation_mode": Field(checks.string, "tunnel"),
    }


class VpnServices(_Used):
    path, singular, plural = "/vpn/vpnservices", "vpnservice", "vpnservices"
    label, missing, stored_in = "VPNService", "VPNServiceNotFound", "vpn_services"
    is_frozen_in_use = False
    computed = ("status",)
    fields = {**DESCRIBED, "admin_state_up": ENABLED, "router_id": _FIXED, "subnet_id": _FIXED}

    def prepare(self, call: ApiCall, row: Json) -> None:
        router = ROUTERS.get(call, row["router_id"])
        if not router["external_gateway_info"]:
            raise Rejection(
                400, f"Router {router['id']} has no external network gateway set", "RouterIsNotExternal"
            )
        if not any(
            row["subnet_id"] in port["_subnets"] for port in router_ports(call.world, router, INTERFACE)
        ):
            message = f"Subnet {row['subnet_id']} is not connected to Router {router['id']}"
            raise Rejection(400, message, "SubnetIsNotConnectedToRouter")
        row["status"] = "ACTIVE"


_NAMED = (IkePolicies(), IpsecPolicies(), VpnServices())


class VpnConnections(NeutronCollection):
    path, singular, plural = "/vpn/ipsec-site-connections", "ipsec_site_connection", "ipsec_site_connections"
    label, missing, stored_in = "ipsec_site_connection", "IPsecSiteConnectionNotFound", "vpn_connections"
    standard = False
    computed = ("status", "auth_mode", "route_mode")
    fields = {
        **DESCRIBED,
        **{f"{each.singular}_id": _FIXED for each in _NAMED},
        **dict.fromkeys(("peer_id", "psk"), _TEXT),
        "admin_state_up": ENABLED,
        "peer_address": Field(checks.address, REQUIRED),
        "peer_cidrs": Field(checks.list_of(checks.cidr), REQUIRED),
        "mtu": Field(checks.integer(68), 1500),
        "initiator": Field(checks.string, "bi-directional"),
        "dpd": Field(_DPD, {"action": "hold", "interval": 30, "timeout": 120}),
    }

    def prepare(self, call: ApiCall, row: Json) -> None:
        for each in _NAMED:
            each.get(call, row[f"{each.singular}_id"])
        row.update(status="ACTIVE", auth_mode="psk", route_mode="static")


VPN_CONNECTIONS = VpnConnections()
