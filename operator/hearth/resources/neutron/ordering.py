"""Resources that must come first though a template does not say so."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from hearth.resources.api import Props
from hearth.resources.core.context import Peer, Peers
from hearth.template.data.values import UNKNOWN

INTERFACE = "OS::Neutron::RouterInterface"
GATEWAY = "OS::Neutron::RouterGateway"
ROUTER = "OS::Neutron::Router"
PORT = "OS::Neutron::Port"
SUBNET = "OS::Neutron::Subnet"


def subnets_on(peers: Peers, network: Any) -> Sequence[Peer]:
    return () if network is None else peers.naming(SUBNET, "network", network)


def way_out(peers: Peers, external_network: Any) -> Iterator[Peer]:
    """What an address on an external network needs: its subnets, and the routers that lead there."""
    yield from subnets_on(peers, external_network)
    yield from peers.naming(ROUTER, "external_gateway_info.network", external_network)
    yield from peers.naming(GATEWAY, "network", external_network)


def network_of(peers: Peers, port: Any) -> Any:
    """None for a port that is not one of the Stack's resources, such as a load balancer's."""
    peer = peers.behind(port, "port")
    return peer.props.get("network") if peer and peer.type_name == PORT else None


def routing(peers: Peers, networks: Iterable[Any]) -> Iterator[Peer]:
    """What a floating IP needs to reach these networks, where None may be any network.

    An interface is left out only if it is certainly elsewhere: a needless wait costs less than a refusal.
    """
    for network in networks:
        traced = UNKNOWN if network is None else network
        yield from peers.leading_to(INTERFACE, _plugged_into, "network", traced)
    yield from peers.of_type(GATEWAY)


def routers_with_a_port_on(peers: Peers, network: Any) -> Sequence[Peer]:
    """A router's port is replaced along with it, and keeps its address until the new router is there."""
    return peers.of_type(ROUTER) if peers.leading_to(INTERFACE, _port_on, "network", network) else ()


def _port_on(peers: Peers, interface: Props) -> Any:
    return network_of(peers, interface.get("port"))


def _plugged_into(peers: Peers, interface: Props) -> Any:
    kind = "subnet" if "subnet" in interface else "port"
    target = peers.behind(interface.get(kind), kind)
    return target.props.get("network", UNKNOWN) if target else UNKNOWN
