"""Keeps secrets out of text that others write, such as a cloud's error that quotes a value."""

import json
from typing import Any

from hearth.engine.record import Record
from hearth.template.values import MASK

# Masking shorter values would garble every message and protect nothing.
_SHORTEST = 4
# From this length on, a secret found inside an output is no coincidence.
_DISTINCTIVE = 8


class Redactor:
    def __init__(self) -> None:
        self._secrets: dict[str, None] = {}
        self._longest_first: list[str] | None = None

    def learn(self, data: Any) -> None:
        if isinstance(data, dict | list):
            for item in data.values() if isinstance(data, dict) else data:
                self.learn(item)
        elif isinstance(data, str | int | float) and not isinstance(data, bool):
            text = str(data).strip()
            if len(text) >= _SHORTEST and text not in self._secrets:
                self._secrets.update(dict.fromkeys((text, json.dumps(text)[1:-1], repr(text)[1:-1])))
                self._longest_first = None

    def learn_record(self, record: Record) -> None:
        self.learn([record.props.get(name) for name in record.secret])

    def __call__(self, text: str) -> str:
        if self._longest_first is None:
            self._longest_first = sorted(self._secrets, key=len, reverse=True)
        for secret in self._longest_first:
            text = text.replace(secret, MASK)
        return text

    def found_in(self, data: Any) -> bool:
        text = json.dumps(data, default=str)
        return any(len(secret) >= _DISTINCTIVE and secret in text for secret in list(self._secrets))
