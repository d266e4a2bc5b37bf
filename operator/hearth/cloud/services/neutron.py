"""Neutron. Markers go at the end of descriptions, since it takes no tags in a create."""

from hearth.cloud.collections import Collection
from hearth.cloud.profile import ExtensionList, Profile
from hearth.cloud.wire import Api

PROFILE = Profile(
    version="v2.0",
    extension_list=ExtensionList("/extensions", lambda body: [each["alias"] for each in body["extensions"]]),
    extensions={
        "/routers": "router",
        "/floatingips": "router",
        "/security-groups": "security-group",
        "/security-group-rules": "security-group",
        "/trunks": "trunk",
        "/qos/policies": "qos",
        "/subnetpools": "subnet_allocation",
        "/segments": "segment",
        "/address-scopes": "address-scope",
        "/rbac-policies": "rbac-policies",
        "/metering/metering-labels": "metering",
        "/metering/metering-label-rules": "metering",
        "/vpn/vpnservices": "vpnaas",
        "/vpn/ipsec-site-connections": "vpnaas",
        "/vpn/ikepolicies": "vpnaas",
        "/vpn/ipsecpolicies": "vpnaas",
    },
    # It takes a page for the last if policy has hidden an item of it. Only a paged listing has links at all.
    may_end_early=lambda page, key: f"{key}_links" in page,
    outline_of=lambda project: {
        "tenant_id": project,
        "fields": ["id", "name", "status", "description", "tags"],
    },
    ids_per_list=80,  # it answers 414 to an address with many more
    unknown_fields=r"Unrecognized attribute\(s\) '(.*)'",
    probe="/networks",
)


def _objects(path: str, one: str, many: str = "", *, described: bool = True) -> Collection:
    return Collection(Api.NETWORK, path, one, many or f"{one}s", "description" if described else None)


NETWORKS = _objects("/networks", "network")
SUBNETS = _objects("/subnets", "subnet")
PORTS = _objects("/ports", "port")
ROUTERS = _objects("/routers", "router")
FLOATING_IPS = _objects("/floatingips", "floatingip")
SECURITY_GROUPS = _objects("/security-groups", "security_group")
SECURITY_GROUP_RULES = _objects("/security-group-rules", "security_group_rule")
TRUNKS = _objects("/trunks", "trunk")
QOS_POLICIES = _objects("/qos/policies", "policy", "policies")
SUBNET_POOLS = _objects("/subnetpools", "subnetpool")
SEGMENTS = _objects("/segments", "segment")
ADDRESS_SCOPES = _objects("/address-scopes", "address_scope", described=False)
RBAC_POLICIES = _objects("/rbac-policies", "rbac_policy", "rbac_policies", described=False)
METERING_LABELS = _objects("/metering/metering-labels", "metering_label")
METERING_RULES = _objects("/metering/metering-label-rules", "metering_label_rule", described=False)
VPN_SERVICES = _objects("/vpn/vpnservices", "vpnservice")
VPN_CONNECTIONS = _objects("/vpn/ipsec-site-connections", "ipsec_site_connection")
IKE_POLICIES = _objects("/vpn/ikepolicies", "ikepolicy", "ikepolicies")
IPSEC_POLICIES = _objects("/vpn/ipsecpolicies", "ipsecpolicy", "ipsecpolicies")


def port_forwardings(floating_ip: str) -> Collection:
    return _objects(FLOATING_IPS.at(floating_ip, "port_forwardings"), "port_forwarding")
