"""Which addresses a tenant's cloud may lead the operator to.

The guard judges the address that is about to be connected to, together with the name that led there. So it
covers clouds.yaml, catalogs and redirects alike, and a name cannot resolve differently after the check.
"""

import re
from collections.abc import Iterable
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

Address = IPv4Address | IPv6Address
Rule = str | IPv4Network | IPv6Network

_HOST = re.compile(r"(\*\.)?([a-z0-9_-]+\.)*[a-z][a-z0-9_-]*")
_NAT64 = ip_network("64:ff9b::/96")
_IPV4_MAPPED = ip_network("::ffff:0:0/96")
# The one well-known instance metadata address that is not link-local.
_METADATA = ip_address("fd00:ec2::254")


class Guard:
    """Each rule is a host, a `*.domain`, an address or a CIDR; anything else raises `ValueError`.

    Link-local addresses are always refused. Then a `deny` rule wins. Then, if there are `allow` rules,
    one of them must match.
    """

    def __init__(
        self, allow: Iterable[str] = (), deny: Iterable[str] = (), allow_flag: str = "--allow-endpoint"
    ) -> None:
        self._allow_flag = allow_flag
        self._allow = [_rule(text) for text in allow]
        self._deny = [_rule(text) for text in deny]

    def refusal(self, host: str, address: str) -> str | None:
        """Why `host`, which resolved to `address`, may not be connected to; None if it may."""
        name = host.lower().rstrip(".")
        forms = _forms(ip_address(address.partition("%")[0]))
        where = address if name == address else f"{host} ({address})"
        if any(form.is_link_local or form == _METADATA for form in forms):
            return f"{where} is a link-local or metadata address, which is always refused"
        # Connecting to 0.0.0.0 reaches this machine, past any rule against loopback.
        if any(form.is_unspecified or form.is_multicast for form in forms):
            return f"{where} is not the address of one host"
        for rule in self._deny:
            if _matches(rule, name, forms):
                return f"{where} is refused by the operator's --deny-endpoint {rule}"
        if self._allow and not any(_matches(rule, name, forms) for rule in self._allow):
            return f"{where} matches none of the operator's {self._allow_flag} rules"
        return None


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


def _forms(address: Address) -> list[Address]:
    """The address, and the IPv4 address that it carries, if any."""
    if isinstance(address, IPv4Address):
        return [address]
    if address.ipv4_mapped:
        return [address.ipv4_mapped]
    if address in _NAT64:
        return [address, IPv4Address(int(address) & 0xFFFFFFFF)]
    return [address]


def _matches(rule: Rule, name: str, forms: list[Address]) -> bool:
    if isinstance(rule, str):
        return name.endswith(rule[1:]) if rule.startswith("*.") else name == rule
    return any(form in rule for form in forms)
