"""Query filters that several services share."""

from collections.abc import Iterable
from typing import Any

from hearth.cloud.wire import Json
from hearth.sandbox.openstack.core.call import ApiCall
from hearth.sandbox.openstack.core.table import Table, search_keys

TAG_FILTERS = frozenset({"tags", "tags-any", "not-tags", "not-tags-any"})
Choice = tuple[str, list[str]]


def select(table: Table, choices: list[Choice]) -> list[Json]:
    """The rows that meet every choice, each being a field and the values that it may have."""
    rows = table.narrowest(choices)
    for field, values in choices if len(choices) > 1 else ():
        wanted = {value.lower() for value in values}
        rows = [row for row in rows if not wanted.isdisjoint(search_keys(row.get(field)))]
    return rows


def equals(value: Any, wanted: Iterable[str]) -> bool:
    """Whether a field's value is one of those in a query, where everything is text."""
    if isinstance(value, bool):
        spellings = {"true", "1"} if value else {"false", "0"}
    elif isinstance(value, list):
        spellings = {str(item).lower() for item in value}
    else:
        spellings = {"" if value is None else str(value).lower()}
    return any(item.lower() in spellings for item in wanted)


def tag_choices(call: ApiCall) -> list[Choice]:
    choices = [("tags", [tag]) for tag in _tags(call, "tags")]
    return [*choices, ("tags", some)] if (some := _tags(call, "tags-any")) else choices


def without_excluded_tags(call: ApiCall, rows: list[Json]) -> list[Json]:
    if every := set(_tags(call, "not-tags")):
        rows = [row for row in rows if not every.issubset(search_keys(row["tags"]))]
    if some := set(_tags(call, "not-tags-any")):
        rows = [row for row in rows if some.isdisjoint(search_keys(row["tags"]))]
    return rows


def _tags(call: ApiCall, name: str) -> list[str]:
    return [tag.lower() for value in call.query.get(name, ()) for tag in value.split(",") if tag]
