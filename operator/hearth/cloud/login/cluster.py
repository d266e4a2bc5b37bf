"""The addresses and names of the cluster that the operator serves, as far as they are known."""

from collections import Counter
from collections.abc import Iterable
from ipaddress import IPv4Network, IPv6Network
from typing import NamedTuple

Network = IPv4Network | IPv6Network
DEFAULT_DOMAIN = "cluster.local"


class Place(NamedTuple):
    """Only the API server has a `port`: its address may be a laptop's, or a shared load balancer's."""

    network: Network
    port: int = 0


class Cluster:
    """The event loop changes it while the connections' threads look things up, so none of them iterates."""

    def __init__(self, domains: Iterable[str] = ()) -> None:
        self.domains = sorted({DEFAULT_DOMAIN, *domains})
        zones = [f".{kind}.{domain}" for domain in self.domains for kind in ("svc", "pod")]
        self._zones = (".svc", f".{DEFAULT_DOMAIN}", *zones)
        self.api_server = ("", 0)
        """The host and the port at which the operator itself calls it."""
        self._places: Counter[tuple[int, ...]] = Counter()

    def exchange(self, old: Iterable[Place], new: Iterable[Place]) -> None:
        """A place that is in both is never open in between."""
        for network, port in new:
            self._places[_key(network, network.prefixlen, port)] += 1
        for network, port in old:
            key = _key(network, network.prefixlen, port)
            self._places[key] -= 1
            if not self._places[key]:
                del self._places[key]

    def has_name(self, name: str) -> bool:
        return name.endswith(self._zones)

    def has(self, network: Network, port: int = 0) -> bool:
        """Whether one place holds all of `network`."""
        return any(_key(network, length, port) in self._places for length in range(network.prefixlen + 1))


def _key(network: Network, length: int, port: int) -> tuple[int, ...]:
    return network.version, length, int(network.network_address) >> (network.max_prefixlen - length), port
