"""An IKE policy."""

from dataclasses import replace

from hearth.cloud.services.neutron import IKE_POLICIES
from hearth.resources.api import string
from hearth.resources.neutron import common, vpn


class IKEPolicy(vpn.VpnPolicy):
    name = "OS::Neutron::IKEPolicy"
    summary = "How the two ends of a VPN agree on keys. It cannot be updated while a connection uses it."
    collection = IKE_POLICIES
    named_by = "ikepolicy_id"
    properties = {
        "name": common.NAME,
        "description": common.DESCRIPTION,
        "auth_algorithm": replace(vpn.AUTH_ALGORITHM, update=True),
        "encryption_algorithm": replace(vpn.ENCRYPTION_ALGORITHM, update=True),
        "pfs": replace(vpn.PFS, update=True),
        "lifetime": replace(vpn.LIFETIME, update=True),
        "ike_version": string("The version of IKE.", default="v1", allowed=("v1", "v2"), update=True),
        "phase1_negotiation_mode": string(
            "The mode of IKE's first phase.", default="main", allowed=("main",)
        ),
    }
    attributes = vpn.shown(*properties)
    cleared = {"lifetime": {"units": "seconds", "value": 3600}}
