"""What an expression evaluates to: JSON data that may be secret, or not known yet."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

MASK = "******"
_MOST_ORIGINS = 3


@dataclass(frozen=True, slots=True)
class Unknown:
    """Stands for a value that only exists once some resource does. It may sit inside lists and maps.

    `ref` is the path of the resource whose id this is. It lets the graph see that two resources name
    the same future network, even from different nested stacks.
    """

    ref: str | None = None
    origins: tuple[str, ...] = field(default=(), compare=False, repr=False)
    """For any other value: the paths of the first few resources that it waits for."""


UNKNOWN = Unknown()


@dataclass(frozen=True, slots=True)
class Value:
    """Data, and whether anything secret went into it."""

    data: Any
    secret: bool = False


def is_known(data: Any) -> bool:
    """Whether `data` holds no Unknown at any depth."""
    if isinstance(data, dict):
        return all(is_known(item) for item in data.values())
    if isinstance(data, list | tuple):
        return all(is_known(item) for item in data)
    return not isinstance(data, Unknown)


def unknowns(data: Any) -> Iterator[Unknown]:
    if isinstance(data, Unknown):
        yield data
    elif isinstance(data, dict | list):
        for item in data.values() if isinstance(data, dict) else data:
            yield from unknowns(item)


def derived_from(data: Any) -> Unknown:
    """An unknown value that waits for the same resources as `data`."""
    origins: dict[str, None] = {}
    for unknown in unknowns(data):
        origins |= dict.fromkeys((unknown.ref,) if unknown.ref else unknown.origins)
        if len(origins) >= _MOST_ORIGINS:
            break
    return Unknown(origins=tuple(origins)[:_MOST_ORIGINS]) if origins else UNKNOWN


def is_finite(data: Any) -> bool:
    """Whether `data` holds no `.inf` or `.nan`, which would be stored as null."""
    if isinstance(data, dict | list):
        return all(map(is_finite, data.values() if isinstance(data, dict) else data))
    return not isinstance(data, float) or math.isfinite(data)


def select(data: Any, path: Sequence[Any], *, of_parameter: bool = False) -> Any:
    """Follows keys and indexes as get_attr does: a path that leads nowhere gives null.

    For get_param it gives empty text, and an index may be text.
    """
    missing = "" if of_parameter else None
    for key in path:
        if isinstance(data, Unknown) or isinstance(key, Unknown):
            return derived_from([data, key])
        if not isinstance(key, str | int):
            return missing
        try:
            data = data[int(key) if of_parameter and not isinstance(data, dict) else key]
        except (LookupError, TypeError, ValueError):
            return missing
    return data
