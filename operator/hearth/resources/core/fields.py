"""Properties as the fields of a cloud object, and whether a field already has a wanted value.

A service respells what it is given: it reorders lists, shortens addresses and adds keys of its own. None of
that is a difference.
"""

import re
from collections.abc import Callable, Sequence
from ipaddress import ip_address, ip_network
from typing import Any

from hearth.resources.core.schema import Property

_MAC = re.compile(r"[0-9a-f]{2}([:-][0-9a-f]{2}){5}", re.IGNORECASE)


def field_name(name: str, declared: Property) -> str:
    """A property that refers to an object is the field that holds its id: `network` is `network_id`."""
    return f"{name}_id" if declared.refers and not name.endswith("_id") else name


def field_value(declared: Property, value: Any) -> Any:
    if declared.fields is not None and isinstance(value, dict):
        fields = declared.fields
        return {field_name(key, fields[key]): field_value(fields[key], item) for key, item in value.items()}
    if declared.items and isinstance(value, list):
        return [field_value(declared.items, item) for item in value]
    return value


def canonical(value: Any) -> str:
    """One spelling for each number, truth value, address and prefix."""
    text = "" if value is None else str(value)
    if text.lower() in ("true", "false") or _MAC.fullmatch(text):
        return text.lower().replace("-", ":")
    try:
        return str(ip_network(text, strict=False) if "/" in text else ip_address(text))
    except ValueError:
        return text


def satisfies(actual: Any, wanted: Any) -> bool:
    """Lists may be in any order, and maps may have more keys than are wanted."""
    if isinstance(wanted, dict):
        return isinstance(actual, dict) and all(
            satisfies(actual[key], item) if key in actual else item is None for key, item in wanted.items()
        )
    if isinstance(wanted, list):
        return isinstance(actual, list) and _pairs_off(actual, wanted, lambda _: False)
    return bool(actual == wanted) or canonical(actual) == canonical(wanted)


def has_addresses(actual: Sequence[Any], wanted: Sequence[Any]) -> bool:
    """Like `satisfies`, for fixed IPs: a SLAAC subnet gives every port an address unasked."""
    return _pairs_off(actual, wanted, lambda extra: bool(wanted) and is_from_mac(extra["ip_address"]))


def is_from_mac(address: str) -> bool:
    return ip_address(address).packed[11:13] == b"\xff\xfe"


def _pairs_off(actual: Sequence[Any], wanted: Sequence[Any], tolerated: Callable[[Any], bool]) -> bool:
    left = list(actual)
    # An entry that names an address must choose before one that takes any address of a subnet.
    for item in sorted(wanted, key=_precision, reverse=True):
        match = next((index for index, entry in enumerate(left) if satisfies(entry, item)), None)
        if match is None:
            return False
        del left[match]
    return all(map(tolerated, left))


def _precision(item: Any) -> tuple[bool, int]:
    return ("ip_address" in item, len(item)) if isinstance(item, dict) else (False, 0)
