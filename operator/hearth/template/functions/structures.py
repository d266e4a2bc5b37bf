"""Functions on lists and maps. Where they can, they keep the known parts around an Unknown."""

import re
from collections.abc import Hashable
from functools import partial
from typing import Any

from hearth.template.data.errors import Refusal
from hearth.template.data.sizes import load_json
from hearth.template.data.values import UNKNOWN, Unknown, is_known
from hearth.template.functions.base import (
    Evaluator,
    Function,
    as_index,
    expect,
    list_of,
    need,
    need_outline,
    require,
)

_MEMBER = re.compile(r"\.member\.([0-9]{1,100})\.(.*)")


def _frozen(data: Any) -> Hashable:
    """Equal exactly when the data is, so that a set can do the comparing."""
    if isinstance(data, dict):
        return frozenset((key, _frozen(item)) for key, item in data.items())
    return tuple(map(_frozen, data)) if isinstance(data, list) else data


def _parts(arguments: Any, wanted: type) -> list[Any]:
    parts = [part for part in require(arguments, list, "The arguments") if part is not None]
    for part in parts:
        expect(part, wanted, "Each argument")
    need_outline(*parts)
    return parts


def _map_merge(arguments: Any, run: Evaluator) -> dict[str, Any]:
    parts = [] if arguments == "" else _parts(arguments, dict)
    return {key: value for part in parts for key, value in part.items()}


def _concat(arguments: Any, run: Evaluator, unique: bool = False) -> list[Any]:
    items = [item for part in _parts(arguments, list) for item in part]
    if not unique:
        return items
    need(items)
    first: dict[Hashable, Any] = {}
    for item in items:
        first.setdefault(_frozen(item), item)
    return list(first.values())


def _map_or_null(value: Any, what: str) -> Any:
    return {} if value is None else require(value, dict, what)


def _map_replace(arguments: Any, run: Evaluator) -> dict[str, Any]:
    need_outline(arguments)
    list_of("[map, {keys: ..., values: ...}]", 2, 2)(arguments)
    changes = _map_or_null(arguments[1], "The second argument")
    if not changes.keys() <= {"keys", "values"}:
        raise Refusal("The second argument may hold only keys and values.")
    source = _map_or_null(arguments[0], "The first argument")
    keys = _map_or_null(changes.get("keys"), "The new keys")
    values = _map_or_null(changes.get("values"), "The new values")
    need(keys)
    result: dict[Any, Any] = {}
    for old, value in source.items():
        new = old if keys.get(old) is None else keys[old]
        if isinstance(new, dict | list):
            raise Refusal(f"The new key for {run.quote(old)} cannot be a list or a map.")
        if new != old and (new in source or new in result):
            raise Refusal(f"The new key {run.quote(new)} is already taken.")
        if isinstance(value, Unknown) and values:
            result[new] = UNKNOWN
        else:
            result[new] = values.get(value, value) if isinstance(value, str) else value
    return {key if isinstance(key, str) else str(key).lower(): value for key, value in result.items()}


def _filter(arguments: Any, run: Evaluator) -> Any:
    unwanted, items = arguments
    if not items:
        return items
    expect(items, list, "What is filtered")
    if not unwanted:
        return items
    need_outline(items)
    expect(unwanted, list, "What is filtered out")
    need(unwanted)
    # A resource's id is never null or empty, and those are what templates usually filter out.
    if any(unwanted) or not all(is_known(item) or getattr(item, "ref", None) for item in items):
        need(items)
    removed = set(map(_frozen, unwanted))
    return [item for item in items if _frozen(item) not in removed]


def _contains(arguments: Any, run: Evaluator) -> bool:
    wanted, within = arguments
    if isinstance(within, str):
        expect(wanted, str, "What is looked for in text")
    else:
        expect(within, list, "The second argument")
    need(wanted, within)
    return wanted in within


def _select(arguments: Any, run: Evaluator) -> Any:
    index, source = arguments
    if isinstance(source, str):
        source = load_json(source, run.limits) if source else None
    need_outline(index, source)
    if source is None:
        return ""
    if isinstance(source, dict):
        expect(index, str, "The key of a map")
        return source.get(index, "")
    expect(source, list, "What is selected from")
    position = as_index(index)
    return source[position] if -len(source) <= position < len(source) else ""


def _find_in_map(arguments: Any, run: Evaluator) -> Any:
    need(arguments)
    found = run.mappings()
    for key in arguments:
        try:
            found = found[key]
        except (LookupError, TypeError):
            raise Refusal(f"Mappings has no {run.quote(key)} on the path {run.quote(arguments)}.") from None
    return found


def _check_members(arguments: Any) -> None:
    list_of("[key field, value field, members]", 3, 3)(arguments)
    if not all(isinstance(name, str) for name in arguments[:2]):
        raise Refusal("The key field and the value field must be written out as text.")


def _members_to_map(arguments: Any, run: Evaluator) -> dict[str, str]:
    key_field, value_field, entries = arguments
    need(entries)
    if entries not in ("", [], {}):
        expect(entries, list, "The members")
    members: dict[int, dict[str, str]] = {}
    for entry in entries:
        if not isinstance(entry, str) or "=" not in entry:
            raise Refusal("Each member must be text of the form .member.0.Field=value.")
        name, _, value = entry.partition("=")
        if match := _MEMBER.match(name):
            members.setdefault(int(match[1]), {})[match[2]] = value
    ordered = (members[index] for index in sorted(members))
    return {each[key_field]: each[value_field] for each in ordered if {key_field, value_field} <= each.keys()}


MAP_MERGE = Function(_map_merge)
MAP_REPLACE = Function(_map_replace)
CONCAT = Function(_concat)
CONCAT_UNIQUE = Function(partial(_concat, unique=True))
FILTER = Function(_filter, list_of("[values to remove, list]", 2, 2), positional=True)
CONTAINS = Function(_contains, list_of("[value, list]", 2, 2), positional=True)
SELECT = Function(_select, list_of("[index, list or map]", 2, 2))
FIND_IN_MAP = Function(_find_in_map, list_of("[mapping, key, field]", 3, 3))
MEMBERS_TO_MAP = Function(_members_to_map, _check_members)
