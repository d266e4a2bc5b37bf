"""What an expression evaluates to: JSON data that may be secret, or not known yet."""

import math
from dataclasses import dataclass
from typing import Any

MASK = "******"


@dataclass(frozen=True, slots=True)
class Unknown:
    """Stands for a value that only exists once some resource does. It may sit inside lists and maps.

    `ref` is the path of the resource whose id this is. It lets the graph see that two resources name
    the same future network, even from different nested stacks.
    """

    ref: str | None = None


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


def is_finite(data: Any) -> bool:
    """Whether `data` holds no `.inf` or `.nan`, which would be stored as null."""
    if isinstance(data, dict | list):
        return all(map(is_finite, data.values() if isinstance(data, dict) else data))
    return not isinstance(data, float) or math.isfinite(data)
