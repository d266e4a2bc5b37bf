"""Validators for request bodies. Each returns the value as it is stored, or raises ValueError."""

import ipaddress
import re
from collections.abc import Callable, Collection, Mapping
from functools import lru_cache
from typing import Any

from hearth.cloud.wire import Json

Check = Callable[[Any], Any]
Network = ipaddress.IPv4Network | ipaddress.IPv6Network
Address = ipaddress.IPv4Address | ipaddress.IPv6Address

UUID = re.compile(r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}", re.IGNORECASE)
_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}


@lru_cache(maxsize=32768)
def parse_network(value: str) -> Network:
    return ipaddress.ip_network(value, strict=False)


@lru_cache(maxsize=32768)
def parse_address(value: str) -> Address:
    return ipaddress.ip_address(value)


def anything(value: Any) -> Any:
    return value


def text(longest: int = 255, shortest: int = 0, pattern: str | None = None) -> Check:
    compiled = re.compile(pattern, re.DOTALL) if pattern else None

    def check(value: Any) -> str:
        if not isinstance(value, str):
            raise ValueError(f"{value!r} is not of type 'string'")
        if not shortest <= len(value) <= longest:
            raise ValueError(f"{value[:300]!r} must have {shortest} to {longest} characters")
        if compiled and not compiled.fullmatch(value):
            raise ValueError(f"{value[:300]!r} does not match {pattern!r}")
        return value

    return check


string = text()


def boolean(value: Any) -> bool:
    if (parsed := _BOOLEANS.get(str(value).lower())) is None:
        raise ValueError(f"{value!r} is not a boolean")
    return parsed


def integer(lowest: int = 0, highest: int = 2**31 - 1) -> Check:
    def check(value: Any) -> int:
        if not re.fullmatch(r"-?[0-9]{1,20}", str(value)):
            raise ValueError(f"{value!r} is not an integer")
        if not lowest <= int(value) <= highest:
            raise ValueError(f"{value} is not between {lowest} and {highest}")
        return int(value)

    return check


def uuid(value: Any) -> str:
    if not isinstance(value, str) or not UUID.fullmatch(value):
        raise ValueError(f"{value!r} is not a valid UUID")
    return value


def address(value: Any) -> str:
    return str(parse_address(string(value)))


def cidr(value: Any) -> str:
    """An address with a prefix length, kept as it was written."""
    if "/" not in string(value):
        raise ValueError(f"{value!r} is not in a CIDR format")
    parse_network(value)
    return str(value)


def address_or_cidr(value: Any) -> str:
    parse_network(string(value))
    return str(value)


def one_of(*choices: Any) -> Check:
    def check(value: Any) -> Any:
        if value not in choices:
            raise ValueError(f"{value!r} is not one of {list(choices)}")
        return value

    return check


def optional(inner: Check) -> Check:
    return lambda value: None if value is None else inner(value)


def list_of(inner: Check, longest: int = 10_000, *, unique: bool = False, nullable: bool = False) -> Check:
    def check(value: Any) -> list[Any]:
        if value is None and nullable:
            return []
        if not isinstance(value, list):
            raise ValueError(f"{value!r} is not a list")
        if len(value) > longest:
            raise ValueError(f"more than {longest} items")
        items = [inner(item) for item in value]
        if unique and len({repr(item) for item in items}) < len(items):
            raise ValueError(f"duplicate items in {items}")
        return items

    return check


def mapping(keys: Check = anything, values: Check = anything) -> Check:
    def check(value: Any) -> Json:
        if not isinstance(value, dict):
            raise ValueError(f"{value!r} is not of type 'object'")
        return {keys(key): values(item) for key, item in value.items()}

    return check


def record(fields: Mapping[str, Check], required: Collection[str] = ()) -> Check:
    """An object with these fields and no others."""

    def check(value: Any) -> Json:
        if not isinstance(value, dict):
            raise ValueError(f"{value!r} is not of type 'object'")
        for name in required:
            if name not in value:
                raise ValueError(f"{name!r} is a required property")
        checked = {}
        for name, item in value.items():
            if name not in fields:
                raise ValueError(f"Additional properties are not allowed ({name!r} was unexpected)")
            try:
                checked[name] = fields[name](item)
            except ValueError as error:
                raise ValueError(f"{name}: {error}") from None
        return checked

    return check
