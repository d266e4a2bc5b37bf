"""Heat's custom constraints: those that need no cloud are checked here, the others only named."""

import ipaddress
import json
import re
import zoneinfo
from collections.abc import Callable
from typing import Any

_CLOUD = {
    "barbican": "container secret",
    "blazar": "reservation",
    "cinder": "backup qos_specs snapshot volume vtype",
    "designate": "zone",
    "glance": "image",
    "ironic": "node portgroup",
    "keystone": "domain group project region role service user",
    "magnum": "cluster_template",
    "manila": "share_network share_snapshot share_type",
    "mistral": "workflow",
    "neutron": "address_scope flow_classifier network port port_pair port_pair_group qos_policy router"
    " security_group segment subnet subnetpool",
    "neutron.lbaas": "listener loadbalancer pool provider",
    "neutron.taas": "tap_flow tap_service",
    "nova": "flavor host keypair network server",
    "octavia": "availabilityzone availabilityzoneprofile flavor flavorprofile l7policy listener"
    " loadbalancer pool",
    "trove": "flavor",
    "zaqar": "queue",
}
CLOUD_CONSTRAINTS = tuple(f"{service}.{name}" for service, names in _CLOUD.items() for name in names.split())

_MAC = re.compile(
    r"\w{1,2}([:-])\w{1,2}(\1\w{1,2}){4}|\w{1,4}([:.-])\w{1,4}\3\w{1,4}|\w{5,6}[:-]\w{5,6}|\w{11,12}".replace(
        r"\w", "[0-9A-Fa-f]"
    )
)
_LABEL = re.compile(r"(?!-)[a-z0-9-]{1,63}(?<!-)")


def _parses(parse: Callable[[str], object], empty: bool = False) -> Callable[[Any], bool]:
    """A test from a function that raises, or returns False, on bad text."""

    def test(value: Any) -> bool:
        if empty and not value:
            return True
        try:
            return isinstance(value, str) and parse(value) is not False
        except (ValueError, LookupError, OSError, OverflowError, RecursionError):
            return False

    return test


def _address(text: str) -> bool:
    return "%" not in text and ipaddress.ip_address(text) is not None


def _cidr(text: str) -> bool:
    """Host bits may be set."""
    interface = ipaddress.ip_interface(text)
    return "/" in text and "%" not in text and (interface.version == 6 or str(interface) == text)


def _dns_name(text: str) -> bool:
    name = text.removesuffix(".")
    labels = name.split(".")
    if name != text and len(labels) > 1 and labels[-1].isdigit():
        return False
    return len(name) <= 255 and all(_LABEL.fullmatch(label) for label in labels)


def _time(text: str) -> object:
    import iso8601

    return iso8601.parse_date(text)


def _cron(text: str) -> bool:
    import croniter

    return len(text) <= 1000 and croniter.croniter.is_valid(text)


FORMATS: dict[str, Callable[[Any], bool]] = {
    "cron_expression": _parses(_cron, empty=True),
    "dns_domain": _parses(lambda text: text.endswith(".") and _dns_name(text), empty=True),
    "dns_name": _parses(_dns_name, empty=True),
    # Only the form: a stack that was valid must not turn invalid as time passes.
    "expiration": _parses(lambda text: _time(text.strip()), empty=True),
    "ip_addr": _parses(_address),
    "ip_or_cidr": _parses(lambda text: _cidr(text) if "/" in text else _address(text)),
    "iso_8601": _parses(_time),
    "json_string": _parses(lambda text: [json.loads(text)], empty=True),
    "mac_addr": _parses(lambda text: bool(_MAC.fullmatch(text))),
    "net_cidr": _parses(_cidr),
    "rel_dns_name": _parses(
        lambda text: len(text) <= 252 and text[-1] != "." and _dns_name(text), empty=True
    ),
    "timezone": _parses(zoneinfo.ZoneInfo, empty=True),
}
