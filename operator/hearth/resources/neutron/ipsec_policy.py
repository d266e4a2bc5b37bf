"""An IPsec policy."""

from hearth.cloud.services.neutron import IPSEC_POLICIES
from hearth.resources.api import string
from hearth.resources.neutron import common, vpn


class IPsecPolicy(vpn.VpnPolicy):
    name = "OS::Neutron::IPsecPolicy"
    summary = "How a VPN protects its traffic. It cannot be updated while a connection uses it."
    collection = IPSEC_POLICIES
    named_by = "ipsecpolicy_id"
    properties = {
        "name": common.NAME,
        "description": common.DESCRIPTION,
        "auth_algorithm": vpn.AUTH_ALGORITHM,
        "encryption_algorithm": vpn.ENCRYPTION_ALGORITHM,
        "pfs": vpn.PFS,
        "lifetime": vpn.LIFETIME,
        "transform_protocol": string("The IPsec protocol.", default="esp", allowed=("esp", "ah", "ah-esp")),
        "encapsulation_mode": string(
            "How packets are wrapped.", default="tunnel", allowed=("tunnel", "transport")
        ),
    }
    attributes = vpn.shown(*properties)
