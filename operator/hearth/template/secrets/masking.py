"""Keeps secrets out of text that others write, such as a cloud's error that quotes a value."""

import base64
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import quote

from hearth.template.data.values import MASK

# Masking shorter values would garble every message and protect nothing.
SHORTEST = 4
# From this length on, a secret found inside an output is no coincidence.
_DISTINCTIVE = 8
# So much of a secret's start gives it away, however a cloud has cut, escaped or cased the rest.
START = 10
# Up to so many spellings, searching for each is quicker than looking up each place in a text.
_FEW = 200
_LONG_RUN = re.compile(rf"\w{{{START},}}")
_BASE64 = re.compile(r"[A-Za-z0-9+/]{16,}=*")
_NEAR_MISS = re.compile(rf"({re.escape(MASK)}\S{{0,20}}) Did you mean [^?\n]*\?")


def leaves(data: Any) -> Iterator[str]:
    """The texts and numbers in `data`, without the keys."""
    if isinstance(data, dict | list):
        for item in data.values() if isinstance(data, dict) else data:
            yield from leaves(item)
    elif isinstance(data, str | int | float) and not isinstance(data, bool):
        yield str(data)


def keys(data: Any) -> Iterator[str]:
    if isinstance(data, dict):
        yield from map(str, data)
    if isinstance(data, dict | list):
        for item in data.values() if isinstance(data, dict) else data:
            yield from keys(item)


class Masker:
    """It only ever learns, so a planning thread may teach it while it masks."""

    def __init__(self) -> None:
        self._secrets: set[str] = set()
        self._spellings: set[str] = set()
        self._lengths: dict[str, tuple[int, ...]] = {}
        """Those of the spellings, by their first characters."""
        self._starts: set[str] = set()
        self._names: set[str] = set()

    def __len__(self) -> int:
        return len(self._secrets)

    def knows(self, text: str) -> bool:
        return text.strip() in self._secrets or text in self._names

    def learn(self, data: Any) -> None:
        for text in map(str.strip, leaves(data)):
            if len(text) >= SHORTEST and text not in self._secrets:
                self._secrets.add(text)
                for spelling in _spellings(text):
                    self._spellings.add(spelling)
                    if len(spelling) not in (lengths := self._lengths.get(spelling[:SHORTEST], ())):
                        self._lengths[spelling[:SHORTEST]] = (*lengths, len(spelling))

    def learn_starts(self, runs: Iterable[str]) -> None:
        self._starts.update(run[:START].lower() for run in runs if len(run) >= START)

    def learn_name(self, name: str) -> None:
        """Of a resource. A path hides only these, and not a name that merely resembles a secret."""
        self._names.add(name)
        self.learn(name)

    def is_name(self, name: str) -> bool:
        return name in self._names

    def path(self, path: str) -> str:
        if not self._names:
            return path
        return "/".join(MASK if name in self._names else name for name in path.split("/"))

    def __call__(self, text: str) -> str:
        if not self._secrets:
            return text
        for secret in sorted(self._within(text), key=len, reverse=True):
            text = text.replace(secret, MASK)
        text = _BASE64.sub(lambda run: MASK if self._is_encoded(run[0]) else run[0], text)
        text = _LONG_RUN.sub(lambda run: MASK if self._has_start(run[0]) else run[0], text)
        return _NEAR_MISS.sub(r"\1", text)

    def found_in(self, data: Any) -> bool:
        text = json.dumps(data, default=str) if self._secrets else ""
        return any(len(secret) >= _DISTINCTIVE for secret in self._within(text))

    def _within(self, text: str) -> set[str]:
        if len(self._spellings) <= _FEW:
            return {secret for secret in tuple(self._spellings) if secret in text}
        return {
            part
            for at in range(len(text))
            for length in self._lengths.get(text[at : at + SHORTEST], ())
            if at + length <= len(text) and (part := text[at : at + length]) in self._spellings
        }

    def _has_start(self, run: str) -> bool:
        run = run.lower()
        return any(run[at : at + START] in self._starts for at in range(len(run) - START + 1))

    def _is_encoded(self, run: str) -> bool:
        """As user data is sent."""
        digits = run.rstrip("=")
        text = base64.b64decode(digits + "A" * (-len(digits) % 4)).decode(errors="replace")
        return any(self._within(text)) or any(map(self._has_start, _LONG_RUN.findall(text)))


def _spellings(text: str) -> set[str]:
    """As it is written in a message, in JSON, by Python and in a URL."""
    escaped = {json.dumps(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1], repr(text)[1:-1]}
    in_url = {quote(text, safe="", errors="replace")} if len(text) <= 255 else set()
    found = {text, *escaped, *in_url}
    found |= {" ".join(spelling.split()) for spelling in found}
    return {spelling for spelling in found if len(spelling) >= SHORTEST}
