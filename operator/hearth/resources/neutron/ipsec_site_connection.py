"""A VPN connection. It is ready once Neutron has set it up, whether or not the far end answers."""

from typing import Any

from hearth.cloud.services.neutron import VPN_CONNECTIONS
from hearth.resources.api import Attribute, Props, integer, list_of, mapping, string
from hearth.resources.core.spelling import unordered
from hearth.resources.neutron import common, vpn
from hearth.template.syntax.formats import FORMATS

_DEAD_PEER_DETECTION = {
    "actions": string(
        "What to do about a dead peer.",
        default="hold",
        allowed=("clear", "disabled", "hold", "restart", "restart-by-peer"),
    ),
    "interval": integer("The seconds between checks.", default=30),
    "timeout": integer("The seconds after which a silent peer is dead.", default=120),
}


class IPsecSiteConnection(vpn.VpnType):
    name = "OS::Neutron::IPsecSiteConnection"
    summary = "An IPsec tunnel between a VPN service and another site."
    collection = VPN_CONNECTIONS
    busy_statuses = ("PENDING_CREATE", "PENDING_UPDATE")
    properties = {
        "name": common.NAME,
        "description": common.DESCRIPTION,
        "admin_state_up": common.ADMIN_STATE_UP,
        "vpnservice_id": string("The id of its VPN service.", required=True),
        "ikepolicy_id": string("The id of its IKE policy.", required=True),
        "ipsecpolicy_id": string("The id of its IPsec policy.", required=True),
        "peer_address": string("The far end's address, or a name that Neutron resolves once.", required=True),
        "peer_id": string("What the far end calls itself.", required=True),
        "peer_cidrs": list_of(
            "The prefixes behind the far end.", string(format="net_cidr"), required=True, spelling=unordered
        ),
        "psk": string("The key that both ends share.", required=True, secret=True),
        "mtu": integer("The largest packet, in bytes.", default=1500),
        "initiator": string(
            "Whether this end may open the tunnel too.",
            default="bi-directional",
            allowed=("bi-directional", "response-only"),
        ),
        "dpd": mapping("Dead peer detection.", _DEAD_PEER_DETECTION),
    }
    attributes = {
        **vpn.shown(*properties),
        **common.BASIC_ATTRIBUTES,
        "psk": Attribute("The key that both ends share.", secret=True),
        "auth_mode": Attribute("How the ends know each other, which is `psk`."),
        "route_mode": Attribute("How routes are learnt, which is `static`."),
    }
    verbatim = ("name", "description", "psk", "peer_id")

    def wanted(self, props: Props) -> Props:
        wanted = super().wanted(props)
        if dpd := wanted.get("dpd"):
            dpd["action"] = dpd.pop("actions")
        return wanted

    def matches(self, name: str, actual: Any, wanted: Any) -> bool:
        is_resolved = name == "peer_address" and not FORMATS["ip_addr"](wanted)
        return is_resolved or super().matches(name, actual, wanted)
