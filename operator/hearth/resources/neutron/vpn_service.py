"""A VPN service. It may stay `PENDING_CREATE` until its first connection, so that is not waited out."""

from collections.abc import Iterable

from hearth.cloud.services.neutron import VPN_SERVICES
from hearth.resources.api import Attribute, Props, string
from hearth.resources.core.context import Peer, Peers
from hearth.resources.neutron import common, ordering, vpn


class VPNService(vpn.VpnType):
    name = "OS::Neutron::VPNService"
    summary = "Makes a router the near end of VPN connections, for one subnet."
    collection = VPN_SERVICES
    named_by = "vpnservice_id"
    properties = {
        "name": common.NAME,
        "description": common.DESCRIPTION,
        "admin_state_up": common.ADMIN_STATE_UP,
        "router": string("A router with a gateway.", required=True, refers="router", aliases=["router_id"]),
        "subnet": string("A subnet of that router.", required=True, refers="subnet", aliases=["subnet_id"]),
    }
    attributes = {
        **vpn.shown(),
        **common.BASIC_ATTRIBUTES,
        "router_id": Attribute("The id of its router.", follows=("router",)),
        "subnet_id": Attribute("The id of its subnet.", follows=("subnet",)),
    }

    def waits_for(self, props: Props, peers: Peers) -> Iterable[Peer]:
        yield from peers.naming(ordering.INTERFACE, "router", props.get("router"))
        yield from peers.naming(ordering.GATEWAY, "router_id", props.get("router"))
