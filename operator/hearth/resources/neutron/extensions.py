"""Neutron's extensions. Nearly every field beyond the plainest comes with one, and a cloud may lack any."""

from hearth.resources.api import Api, Feature


def extension(alias: str) -> Feature:
    return Feature(Api.NETWORK, alias)


ROUTERS = extension("router")
DESCRIPTIONS = extension("standard-attr-description")
TAGS = extension("standard-attr-tag")
QOS = extension("qos")
DNS = extension("dns-integration")
BINDING = extension("binding")
PORT_SECURITY = extension("port-security")
SECURITY_GROUPS = extension("security-group")
EXTERNAL_NETWORKS = extension("external-net")
PROVIDER_NETWORKS = extension("provider")
PORT_FORWARDING = extension("floating-ip-port-forwarding")
VPN = extension("vpnaas")

BY_FIELD = {
    **dict.fromkeys(("binding:host_id", "binding:profile"), BINDING),
    **{
        f"provider:{name}": PROVIDER_NETWORKS
        for name in ("network_type", "physical_network", "segmentation_id")
    },
    "description": DESCRIPTIONS,
    "extra_dhcp_opts": extension("extra_dhcp_opt"),
    "mtu": extension("net-mtu-writable"),
    "qos_policy_id": QOS,
    "router:external": EXTERNAL_NETWORKS,
    "service_types": extension("subnet-service-types"),
}
"""For the fields that templates commonly put in `value_specs`."""
