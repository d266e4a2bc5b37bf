"""Turns the bytes of an untrusted clouds.yaml into plain data, at bounded cost.

Every scalar stays text, because YAML would make a number of the password `0123` and a boolean of `no`.
Errors give a line and never quote the file, which holds secrets and would end up in a Stack's status.
"""

import json
import math
import re
from collections.abc import Iterable
from functools import partial
from typing import Any

import yaml

from hearth.cloud.errors import CredentialsInvalid
from hearth.cloud.wire import Api
from hearth.text import decoding
from hearth.text.expansion import FAST_LOADER, MERGE_KEY, TAG, Expander, Flaw, Open

_LARGEST = 256 * 1024
_DEEPEST = 20
_MOST_VALUES = 20_000
_STANDARD_TAGS = ("str", "int", "float", "bool", "null", "timestamp", "value", "merge", "seq", "map")
_QUOTE_IT = "Indent with spaces, and put a password that has punctuation in quotes."
_resolver: Any = yaml.resolver.Resolver()


def invalid(detail: str) -> CredentialsInvalid:
    return CredentialsInvalid(Api.IDENTITY, detail)


def shown(key: str) -> str:
    """A key for a message. A mistyped line can make a password part of a key."""
    return key if re.fullmatch(r"[\w.-]{1,60}", key) else "a key with unusual characters"


def decode(data: bytes, name: str) -> str:
    if len(data) > _LARGEST * 4:
        raise invalid(f"{name} is larger than {_LARGEST * 4 // 1024} KiB.")
    try:
        return decoding.decode(data, name)
    except decoding.NotText as error:
        raise invalid(str(error)) from None


def load(data: bytes, repeated: list[str]) -> Any:
    """Nested dicts and lists of text and None. The last of a key wins, and the key is added to `repeated`."""
    if len(data) > _LARGEST:
        raise invalid(f"clouds.yaml is larger than {_LARGEST // 1024} KiB.")
    text = decode(data, "clouds.yaml")
    try:
        # JSON first: YAML refuses the tabs that JSON is often indented with.
        hook = partial(_last_wins, repeated)
        return json.loads(text, parse_int=str, parse_float=str, parse_constant=str, object_pairs_hook=hook)
    except (ValueError, RecursionError):
        pass
    expander = _TextExpander(repeated)
    try:
        expander.read(yaml.parse(text, FAST_LOADER))
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise _not_yaml(f" at line {mark.line + 1}" if mark else "") from None
    return expander.data


def _not_yaml(place: str) -> CredentialsInvalid:
    return invalid(f"clouds.yaml is not one valid YAML document{place}. {_QUOTE_IT}")


def _last_wins(repeated: list[str], pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    mapping = {}
    for key, value in pairs:
        if key in mapping:
            repeated.append(key)
        mapping[key] = str(value).lower() if isinstance(value, bool) else value
    return mapping


class _TextExpander(Expander):
    counts_keys = last_merge_wins = False

    def __init__(self, repeated: list[str]) -> None:
        super().__init__(_DEEPEST, _MOST_VALUES, math.inf)
        self._repeated = repeated

    def read_scalar(self, event: yaml.ScalarEvent) -> Any:
        implied = event.tag in (None, "!")
        tag = _resolver.resolve(yaml.ScalarNode, event.value, event.implicit) if implied else event.tag
        if self.expects_key:
            return MERGE_KEY if tag == f"{TAG}merge" else event.value
        self.check_tag(str(tag).removeprefix(TAG), is_map=False)
        return None if tag == f"{TAG}null" else event.value

    def check_tag(self, tag: str, is_map: bool) -> None:
        if tag not in _STANDARD_TAGS:
            raise invalid(f"clouds.yaml has a YAML tag at line {self.place[0]}. {_QUOTE_IT}")

    def repeated(self, key: str, parent: Open) -> None:
        self._repeated.append(key)

    def refusal(self, flaw: Flaw, anchor: str = "") -> CredentialsInvalid:
        line = self.open[-1].key_place[0] if flaw is Flaw.MERGE_SOURCE else self.place[0]
        endless = any(each.anchor == anchor for each in self.open)
        if flaw is Flaw.MERGE_VALUE or (flaw is Flaw.NO_ANCHOR and not endless):
            return _not_yaml(f" at line {line}")
        what = {
            Flaw.TOO_DEEP: f"is nested more than {_DEEPEST} levels deep",
            Flaw.KEY: f"has a key that is not text at line {line}",
            Flaw.MERGE_SOURCE: f"merges a non-mapping at line {line}",
            Flaw.SECOND_DOCUMENT: f"has a second YAML document at line {line}",
        }.get(flaw, f"expands to more than {_MOST_VALUES} values or {_DEEPEST} levels")
        return invalid(f"clouds.yaml {what}.")
