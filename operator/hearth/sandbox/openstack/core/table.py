"""Rows by id, with an index on each field that has ever been searched, so no request scans the cloud."""

from collections.abc import Iterable, Mapping
from typing import Any

from hearth.cloud.wire import Json

_Index = dict[Any, dict[str, Json]]


def search_keys(value: Any) -> Iterable[Any]:
    """What a stored value is found by. Case is ignored, as MariaDB ignores it."""
    if isinstance(value, str):
        return (value.lower(),)
    if isinstance(value, list):
        return dict.fromkeys(item.lower() for item in value)
    if isinstance(value, dict):
        return dict.fromkeys(f"{key}={item}".lower() for key, item in value.items())
    return () if value is None else (value,)


class Table:
    """A stored row changes only through `update`, which keeps the indexes true."""

    def __init__(self) -> None:
        self.rows: dict[str, Json] = {}
        self._indexes: dict[str, _Index] = {}

    def get(self, row_id: str | None) -> Json | None:
        return self.rows.get(row_id or "")

    def add(self, row: Json) -> Json:
        self.rows[row["id"]] = row
        for field, index in self._indexes.items():
            _enter(index, row, field)
        return row

    def update(self, row: Json, changes: Mapping[str, Any]) -> None:
        stored = self.rows.get(row["id"]) is row
        for field, value in changes.items():
            index = self._indexes.get(field) if stored else None
            if index is not None:
                _leave(index, row, field)
            row[field] = value
            if index is not None:
                _enter(index, row, field)

    def remove(self, row: Json) -> None:
        if self.rows.pop(row["id"], None) is not None:
            for field, index in self._indexes.items():
                _leave(index, row, field)

    def find(self, field: str, value: Any) -> list[Json]:
        """Rows whose field is `value`, is a list with it, or is a mapping with the pair `key=value`."""
        return list(self._bucket(field, value).values())

    def first(self, field: str, value: Any) -> Json | None:
        return next(iter(self._bucket(field, value).values()), None)

    def count(self, field: str, value: Any) -> int:
        return len(self._bucket(field, value))

    def narrowest(self, choices: Iterable[tuple[str, list[str]]]) -> list[Json]:
        """The rows of whichever (field, any of these values) selects fewest; all rows if there is none."""
        best = min(choices, key=lambda c: sum(self.count(c[0], value) for value in c[1]), default=None)
        if best is None:
            return list(self.rows.values())
        return list({row["id"]: row for value in best[1] for row in self.find(best[0], value)}.values())

    def _bucket(self, field: str, value: Any) -> dict[str, Json]:
        if field == "id":
            return {value: self.rows[value]} if value in self.rows else {}
        index = self._indexes.get(field)
        if index is None:
            index = self._indexes[field] = {}
            for row in self.rows.values():
                _enter(index, row, field)
        return index.get(value.lower() if isinstance(value, str) else value, {})


def public(row: Json) -> Json:
    """A row without the simulator's own fields, whose names start with an underscore."""
    return {field: value for field, value in row.items() if field[0] != "_"}


def _enter(index: _Index, row: Json, field: str) -> None:
    for key in search_keys(row.get(field)):
        index.setdefault(key, {})[row["id"]] = row


def _leave(index: _Index, row: Json, field: str) -> None:
    for key in search_keys(row.get(field)):
        del index[key][row["id"]]
        if not index[key]:
            del index[key]
