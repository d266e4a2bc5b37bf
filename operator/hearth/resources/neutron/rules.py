"""What a security group rule is made of, and when two rules are the same one."""

from collections.abc import Iterator
from typing import Any

from hearth.resources.api import Json
from hearth.resources.core.coercion import Fault, Keys
from hearth.resources.core.fields import canonical
from hearth.resources.core.schema import Props, integer, known, string
from hearth.resources.core.spelling import address, empty_is_unset

# IANA's numbers, for the names that Neutron takes.
_PROTOCOLS = {
    "ah": 51, "dccp": 33, "egp": 8, "esp": 50, "gre": 47, "icmp": 1, "icmpv6": 58, "igmp": 2,
    "ipv6-encap": 41, "ipv6-frag": 44, "ipv6-icmp": 58, "ipv6-nonxt": 59, "ipv6-opts": 60, "ipv6-route": 43,
    "ospf": 89, "pgm": 113, "rsvp": 46, "sctp": 132, "tcp": 6, "udp": 17, "udplite": 136, "vrrp": 112,
    "hopopt": 0, "ip": 0, "ipip": 4, "any": "",
}  # fmt: skip
_ICMP, _ICMPV6 = "1", "58"


def protocol_spelling(protocol: str) -> str | None:
    return _protocol(protocol, None) or None


def _prefix_spelling(prefix: str) -> str | None:
    return None if prefix.endswith("/0") else address(prefix)


PROTOCOL_DOC = "A protocol's name, such as tcp, udp or icmp, or its number."
RULE = {
    "direction": string("Which way the traffic goes.", default="ingress", allowed=("ingress", "egress")),
    "ethertype": string("Its IP version.", default="IPv4", allowed=("IPv4", "IPv6")),
    "port_range_min": integer("The first port, or the ICMP type.", minimum=0, maximum=65535),
    "port_range_max": integer("The last port, or the ICMP code.", minimum=0, maximum=65535),
    "remote_ip_prefix": string(
        "The addresses at the other end.", format="net_cidr", spelling=_prefix_spelling
    ),
    "description": string("Text for people to read.", spelling=empty_is_unset),
}


def check_rule(rule: Props, keys: Keys = ()) -> Iterator[Fault]:
    protocol, place = _protocol(known(rule, "protocol"), None), ".".join(map(str, (*keys, "")))
    if protocol and not (protocol.isdecimal() and int(protocol) < 256):
        message = f"must be a number up to 255 or one of {', '.join(_PROTOCOLS)}"
        yield Fault(f"Property {place}protocol {message}.", (*keys, "protocol"))
    first, last = known(rule, "port_range_min"), known(rule, "port_range_max")
    if protocol not in ("", _ICMP, _ICMPV6) and None not in (first, last) and first > last:
        yield Fault(
            f"Property {place}port_range_min cannot exceed port_range_max.", (*keys, "port_range_min")
        )


def identity(rule: Json) -> dict[str, str]:
    """What Neutron tells rules apart by, in one spelling. It respells some of it when it stores a rule."""
    ports = [rule.get("port_range_min"), rule.get("port_range_max")]
    prefix = canonical(rule.get("remote_ip_prefix"))
    first, last = ("", "") if ports == [1, 65535] else map(canonical, ports)
    return {
        "direction": rule["direction"],
        "ethertype": rule["ethertype"],
        "protocol": _protocol(rule.get("protocol"), rule["ethertype"]),
        "port_range_min": first,
        "port_range_max": last,
        "remote_ip_prefix": "" if prefix.endswith("/0") else prefix,
        "remote_group_id": rule.get("remote_group_id") or "",
        "remote_address_group_id": rule.get("remote_address_group_id") or "",
    }


def rule_key(rule: Json) -> str:
    return " ".join(identity(rule).values())


def essentials(rule: Json) -> Json:
    """A rule without what Neutron adds, fit to show or to send again."""
    given = [name for name in (*identity(rule), "description") if rule.get(name) not in (None, "")]
    return {name: rule[name] for name in given if name != "protocol" or protocol_spelling(rule[name])}


def _protocol(protocol: Any, ethertype: str | None) -> str:
    name = str(protocol or "").lower()
    number = str(_PROTOCOLS.get(name, name))
    return _ICMPV6 if (number, ethertype) == (_ICMP, "IPv6") else number
