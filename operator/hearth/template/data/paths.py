"""Follows a path of keys and indexes into a value."""

from collections.abc import Sequence
from typing import Any

from hearth.template.data.values import UNKNOWN, Unknown


def select(data: Any, path: Sequence[Any]) -> Any:
    """The rule of get_attr: a path that leads nowhere gives null, and an index must be a number."""
    return _follow(data, path, missing=None, text_indexes=False)


def select_parameter(data: Any, path: Sequence[Any]) -> Any:
    """The rule of get_param: a path that leads nowhere gives empty text, and an index may be text."""
    return _follow(data, path, missing="", text_indexes=True)


def _follow(data: Any, path: Sequence[Any], missing: Any, text_indexes: bool) -> Any:
    for key in path:
        if isinstance(data, Unknown) or isinstance(key, Unknown):
            return UNKNOWN
        if not isinstance(key, str | int):
            return missing
        try:
            data = data[int(key) if text_indexes and not isinstance(data, dict) else key]
        except (LookupError, TypeError, ValueError):
            return missing
    return data
