"""Keeps secrets out of text that others write, such as a cloud's error that quotes a value."""

import json
from collections.abc import Iterable
from typing import Any

from hearth.engine.record import Record
from hearth.resources.catalog import find_type
from hearth.resources.schema import Property, Props, Schema
from hearth.template.values import MASK

# Masking shorter values would garble every message and protect nothing.
_SHORTEST = 4
# From this length on, a secret found inside an output is no coincidence.
_DISTINCTIVE = 8


class Redactor:
    def __init__(self) -> None:
        self._secrets: dict[str, None] = {}
        self._longest_first: list[str] = []

    def learn(self, data: Any) -> None:
        if isinstance(data, dict | list):
            for item in data.values() if isinstance(data, dict) else data:
                self.learn(item)
        elif isinstance(data, str | int | float) and not isinstance(data, bool):
            text = str(data).strip()
            if len(text) >= _SHORTEST and text not in self._secrets:
                self._secrets.update(dict.fromkeys((text, json.dumps(text)[1:-1], repr(text)[1:-1])))

    def learn_record(self, record: Record) -> None:
        declared = find_type(record.type)
        if declared and declared.secret_reference:
            self.learn(record.reference)
        self.learn_properties(declared.properties if declared else {}, record.props, record.secret)
        self.learn(record.signal_url.rpartition("/")[2])

    def learn_properties(self, schema: Schema, props: Props, names: Iterable[str]) -> None:
        for name in names:
            self._learn_property(schema.get(name), props.get(name))

    def _learn_property(self, declared: Property | None, value: Any) -> None:
        """A secret in one field taints the whole property, but not the fixed words that its type offers."""
        if declared and declared.fields and isinstance(value, dict):
            fields = declared.fields
            free = [name for name in value if not (name in fields and fields[name].allowed)]
            self.learn_properties(fields, value, free)
        elif declared and declared.items and isinstance(value, list):
            for item in value:
                self._learn_property(declared.items, item)
        else:
            self.learn(value)

    def __call__(self, text: str) -> str:
        # Compared, and not reset by `learn`, since a planning thread may be learning at this moment.
        if len(self._longest_first) != len(self._secrets):
            self._longest_first = sorted(self._secrets, key=len, reverse=True)
        for secret in self._longest_first:
            text = text.replace(secret, MASK)
        return text

    def found_in(self, data: Any) -> bool:
        text = json.dumps(data, default=str)
        return any(len(secret) >= _DISTINCTIVE and secret in text for secret in list(self._secrets))
