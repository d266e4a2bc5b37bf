"""Values that are written differently and mean the same to a service.

A property's `spelling` gives one form for all such values. That form is only compared, and never sent.
"""

import json
import re
from collections.abc import Callable
from ipaddress import ip_interface
from typing import Any

from hearth.resources.core.fields import canonical
from hearth.resources.core.schema import Kind, Property
from hearth.template.data.values import is_known
from hearth.template.syntax.formats import FORMATS

_MAC_DIGITS = 12
_SHAPES: dict[Kind, Any] = {Kind.STRING: str, Kind.LIST: list, Kind.MAP: dict}


def trimmed(text: str) -> str:
    """A `spelling` for text whose leading and trailing white space the service drops."""
    return text.strip()


def any_case(text: str) -> str:
    """A `spelling` for text whose letter case the service ignores."""
    return text.lower()


def address(text: str) -> str:
    """A `spelling` for an IP address, a MAC address, or a prefix whose host bits do not count."""
    if not FORMATS["mac_addr"](text):
        return canonical(text)
    groups = re.split("[:.-]", text.lower())
    return "".join(group.zfill(_MAC_DIGITS // len(groups)) for group in groups)


def unordered(items: list[Any]) -> list[str]:
    """A `spelling` for a list in which neither order nor repetition counts."""
    return sorted(set(map(_text, items)))


def empty_is_unset(value: Any) -> Any:
    """A `spelling` for a property that is as good as left out when it is empty."""
    return value or None


def _interface(text: str) -> str:
    """Here the host bits count: some back ends allow only the one address that they give."""
    return str(ip_interface(text)) if FORMATS["ip_or_cidr"](text) else text


_BY_FORMAT: dict[str | None, Callable[[str], str]] = {
    "ip_addr": address,
    "net_cidr": address,
    "mac_addr": address,
    "ip_or_cidr": _interface,
}


def same(declared: Property, one: Any, other: Any) -> bool:
    return is_known([one, other]) and bool(_form(declared, one) == _form(declared, other))


def in_spelling_of(declared: Property, old: Any, new: Any) -> Any:
    """`new`, with each of its pieces that means the same as one of `old` written as it is there."""
    if old == new or same(declared, old, new):
        return old
    if (fields := declared.fields) and isinstance(old, dict) and isinstance(new, dict):
        kept = {name: in_spelling_of(fields[name], old.get(name), value) for name, value in new.items()}
        return {name: value for name, value in kept.items() if value is not None}
    if (item := declared.items) and isinstance(old, list) and isinstance(new, list):
        by_form = {_text(_form(item, each)): each for each in old}
        return [by_form.get(_text(_form(item, each)), each) if is_known(each) else each for each in new]
    return new


def _form(declared: Property, value: Any) -> Any:
    """`value` may be the cloud's, and so of any shape."""
    if value is None or not isinstance(value, _SHAPES.get(declared.kind, object)):
        return value
    if fields := declared.fields:
        forms = {name: _form(fields[name], each) if name in fields else each for name, each in value.items()}
        value = {name: each for name, each in forms.items() if each is not None}
    elif declared.items:
        value = [_form(declared.items, each) for each in value]
    spelling = declared.spelling or _BY_FORMAT.get(declared.format)
    return spelling(value) if spelling else value


def _text(value: Any) -> str:
    return json.dumps(value, sort_keys=True, default=str)
