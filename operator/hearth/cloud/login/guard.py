"""Which addresses a tenant's cloud may lead the operator to.

The guard judges the address that is about to be connected to, together with the name that led there. So it
covers clouds.yaml, catalogs and redirects alike, and a name cannot resolve differently after the check.
"""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from ipaddress import IPv4Address, IPv4Network, IPv6Address, ip_address, ip_network

from hearth.cloud.login.cluster import Cluster, Network
from hearth.cloud.login.proxy import Proxy

Address = IPv4Address | IPv6Address
Rule = str | Network

_HOST = re.compile(r"([a-z0-9_-]*\*\.)?([a-z0-9_-]+\.)*[a-z][a-z0-9_-]*")
_HTTPS = 443
_NAT64 = ip_network("64:ff9b::/96")
_IPV4_MAPPED = ip_network("::ffff:0:0/96")
# The one well-known instance metadata address that is not link-local.
_METADATA = ip_address("fd00:ec2::254")


@dataclass(frozen=True)
class Closure:
    """Closes a cluster, apart from what `openings` match. `advice` tells a refused user how to add one."""

    cluster: Cluster
    openings: Sequence[str]
    advice: str


class Guard:
    """Each rule is a host, a `*.domain`, an address or a CIDR; anything else raises `ValueError`.

    Link-local addresses are always refused. Then a `deny` rule wins. Then the cluster is refused, unless a
    rule opens that part of it. Then, if there are `allow` rules, one of them must match.
    What passes goes through `proxy`, unless it is in the cluster or a `no_proxy` rule matches.
    """

    def __init__(
        self,
        allow: Iterable[str] = (),
        deny: Iterable[str] = (),
        allow_flag: str = "--allow-endpoint",
        closure: Closure | None = None,
        proxy: Proxy | None = None,
        no_proxy: Iterable[str] = (),
    ) -> None:
        self.closure, self._proxy = closure, proxy
        self._no_proxy = [_rule(text) for listed in no_proxy for text in listed.split(",") if text]
        self._allow_flag = allow_flag
        self._allow = [_rule(text) for text in allow]
        self._deny = [_rule(text) for text in deny]
        self._openings = [_rule(text) for text in closure.openings] if closure else []

    def refusal_of_name(self, host: str, port: int) -> str | None:
        """Asked before the name is resolved, so that a tenant cannot find out which Services exist."""
        return self._closed(host, _name(host), "", [], port)

    def refusal(self, host: str, address: str, port: int = 0, canonical: str = "") -> str | None:
        """Why `host`, which resolved to `address`, may not be connected to; None if it may.

        `canonical` is the name that the resolver came to, by its search path or by aliases. No `address`
        means that only the proxy can resolve the name.
        """
        name, forms = _name(host), _forms(address)
        where = address if name == address else f"{host} ({address})" if address else host
        if not address and not self.vouches_for(host):
            return f"{host} does not resolve here. The proxy may resolve only what {self._allow_flag} names"
        if any(form.is_link_local or form == _METADATA for form in forms):
            return f"{where} is a link-local or metadata address, which is always refused"
        # Connecting to 0.0.0.0 reaches this machine, past any rule against loopback.
        if any(form.is_unspecified or form.is_multicast for form in forms):
            return f"{where} is not the address of one host"
        for rule in self._deny:
            if _matches(rule, name, forms):
                return f"{where} is refused by the operator's --deny-endpoint {rule}"
        if closed := self._closed(host, name, _name(canonical), forms, port):
            return closed
        if self._allow and not any(_matches(rule, name, forms) for rule in self._allow):
            return f"{where} matches none of the operator's {self._allow_flag} rules"
        return None

    def proxy_for(self, host: str, address: str, canonical: str = "") -> Proxy | None:
        if self._proxy is None:
            return None
        names, forms = (_name(host), _name(canonical)), _forms(address)
        cluster = self.closure.cluster if self.closure else Cluster()
        inside = any(map(cluster.has_name, names)) or any(cluster.has(ip_network(form)) for form in forms)
        return (
            None if inside or any(_matches(rule, names[0], forms) for rule in self._no_proxy) else self._proxy
        )

    def vouches_for(self, host: str) -> bool:
        """Whether an `allow` rule names it. Any other name could lead the proxy where it did not lead us."""
        name = _name(host)
        return bool(re.fullmatch(r"[a-z0-9_.-]+", name)) and any(
            _matches(rule, name, []) for rule in self._allow
        )

    def _closed(self, host: str, name: str, canonical: str, forms: list[Address], port: int) -> str | None:
        if self.closure is None:
            return None
        cluster, networks = self.closure.cluster, [ip_network(form) for form in forms]
        if (name, port) == cluster.api_server or (port and any(cluster.has(each, port) for each in networks)):
            # No range or wildcard opens it. One front door may serve both it and a cloud, by their names.
            if port == _HTTPS and name in self._openings:
                return None
            return (
                f"{host}:{port} is the cluster's API server, which is closed to Stacks. {self.closure.advice}"
            )
        names = [name, *filter(cluster.has_name, [canonical])]
        if not (any(map(cluster.has_name, names)) or any(map(cluster.has, networks))):
            return None
        # Whoever allows nothing but a part of the cluster means to open it.
        inner = [r for r in self._allow if (cluster.has_name(r) if isinstance(r, str) else cluster.has(r))]
        if any(_matches(rule, each, forms) for rule in (*self._openings, *inner) for each in names):
            return None
        return f"{host} is inside the cluster, which is closed to Stacks. {self.closure.advice}"


def _name(host: str) -> str:
    """As the resolver gets it, which takes other scripts' dots and letters for plain ones."""
    with suppress(UnicodeError):
        host = host.encode("idna").decode()
    return host.lower().rstrip(".")


def _rule(text: str) -> Rule:
    text = text.strip().lower().rstrip(".")
    try:
        network = ip_network(text.strip("[]"), strict=False)
    except ValueError:
        if _HOST.fullmatch(text):
            return text
        raise ValueError(
            f"{text!r} is not a host, a *.domain, an address or a CIDR (give no scheme, port or path)"
        ) from None
    if network.network_address in _IPV4_MAPPED and network.prefixlen >= 96:
        return IPv4Network((int(network.network_address) & 0xFFFFFFFF, network.prefixlen - 96))
    return network


def _forms(text: str) -> list[Address]:
    """The address, and the IPv4 address that it carries, if any."""
    if not text:
        return []
    address = ip_address(text.partition("%")[0])
    if isinstance(address, IPv4Address):
        return [address]
    if address.ipv4_mapped:
        return [address.ipv4_mapped]
    if address in _NAT64:
        return [address, IPv4Address(int(address) & 0xFFFFFFFF)]
    return [address]


def _matches(rule: Rule, name: str, forms: list[Address]) -> bool:
    if isinstance(rule, str):
        return fnmatchcase(name, rule)
    return any(form in rule for form in forms)
