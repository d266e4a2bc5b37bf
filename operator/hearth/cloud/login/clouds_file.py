"""Turns the bytes of an untrusted clouds.yaml and secure.yaml into plain data, at bounded cost.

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


def read_entry(
    clouds_yaml: bytes, secure_yaml: bytes, cloud_name: str, warnings: list[str]
) -> dict[str, Any]:
    """One cloud's entry, with that of secure.yaml laid over it. The other clouds are not judged."""
    clouds = _clouds(clouds_yaml, "clouds.yaml", warnings)
    secure = _clouds(secure_yaml, "secure.yaml", warnings)
    if not (clouds_yaml.strip() and (clouds or secure)):
        raise invalid("clouds.yaml has no `clouds` mapping at its top.")
    if cloud_name not in clouds | secure:
        names = ", ".join(map(shown, list(clouds | secure)[:10]))
        raise invalid(f"clouds.yaml has no cloud named {cloud_name[:100]!r}. It has: {names}.")
    entry: dict[str, Any] = {}
    for name, found in (("clouds.yaml", clouds.get(cloud_name)), ("secure.yaml", secure.get(cloud_name))):
        if not isinstance(found, dict | None) or not isinstance((found or {}).get("auth") or {}, dict):
            raise invalid(f"The cloud {cloud_name[:100]!r} in {name}, and its auth, must be mappings.")
        entry = _overlaid(entry, found or {})
    return entry


def with_profile(entry: dict[str, Any], public_yaml: bytes, warnings: list[str]) -> dict[str, Any]:
    """The entry laid over the profile that it names, if clouds-public.yaml has that."""
    profiles = _clouds(public_yaml, "clouds-public.yaml", warnings, "public-clouds")
    name = entry.get("profile") or entry.get("cloud")
    if not isinstance(name, str) or name not in profiles:
        return entry
    if not isinstance(profiles[name], dict):
        raise invalid(f"The profile {shown(name)} in clouds-public.yaml must be a mapping.")
    return _overlaid(profiles[name], entry) | {"profile": None, "cloud": None}


def _overlaid(under: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    merged = dict(under)
    for key, value in over.items():
        if isinstance(value, dict) and isinstance(merged.get(key), dict):
            merged[key] = _overlaid(merged[key], value)
        elif value is not None:
            merged[key] = value
    return merged


def _clouds(data: bytes, name: str, warnings: list[str], top: str = "clouds") -> dict[str, Any]:
    repeated: list[str] = []
    document = _load(data, name, repeated)
    if twice := ", ".join(map(shown, list(dict.fromkeys(repeated))[:5])):
        warnings.append(f"{name} sets {twice} more than once. The last value is used.")
    if document is None:
        return {}
    if not isinstance(document, dict) or not isinstance(document.get(top, ""), dict | None):
        raise invalid(f"{name} has no `{top}` mapping at its top.")
    for section in filter(document.get, ("cache", "metrics")):
        warnings.append(f"{name} sets {section}, which has no effect.")
    return document[top] or {}


def _load(data: bytes, name: str, repeated: list[str]) -> Any:
    """Nested dicts and lists of text and None. The last of a key wins, and the key is added to `repeated`."""
    if len(data) > _LARGEST:
        raise invalid(f"{name} is larger than {_LARGEST // 1024} KiB.")
    text = decode(data, name)
    try:
        # JSON first: YAML refuses the tabs that JSON is often indented with.
        hook = partial(_last_wins, repeated)
        return json.loads(text, parse_int=str, parse_float=str, parse_constant=str, object_pairs_hook=hook)
    except (ValueError, RecursionError):
        pass
    expander = _TextExpander(name, repeated)
    try:
        expander.read(yaml.parse(text, FAST_LOADER))
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise _not_yaml(name, f" at line {mark.line + 1}" if mark else "") from None
    return expander.data


def _not_yaml(name: str, place: str) -> CredentialsInvalid:
    return invalid(f"{name} is not one valid YAML document{place}. {_QUOTE_IT}")


def _last_wins(repeated: list[str], pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    mapping = {}
    for key, value in pairs:
        if key in mapping:
            repeated.append(key)
        mapping[key] = str(value).lower() if isinstance(value, bool) else value
    return mapping


class _TextExpander(Expander):
    counts_keys = last_merge_wins = False

    def __init__(self, name: str, repeated: list[str]) -> None:
        super().__init__(_DEEPEST, _MOST_VALUES, math.inf)
        self._name, self._repeated = name, repeated

    def read_scalar(self, event: yaml.ScalarEvent) -> Any:
        implied = event.tag in (None, "!")
        tag = _resolver.resolve(yaml.ScalarNode, event.value, event.implicit) if implied else event.tag
        if self.expects_key:
            return MERGE_KEY if tag == f"{TAG}merge" else event.value
        self.check_tag(str(tag).removeprefix(TAG), is_map=False)
        return None if tag == f"{TAG}null" else event.value

    def check_tag(self, tag: str, is_map: bool) -> None:
        if tag not in _STANDARD_TAGS:
            raise invalid(f"{self._name} has a YAML tag at line {self.place[0]}. {_QUOTE_IT}")

    def repeated(self, key: str, parent: Open) -> None:
        self._repeated.append(key)

    def refusal(self, flaw: Flaw, anchor: str = "") -> CredentialsInvalid:
        line = self.open[-1].key_place[0] if flaw is Flaw.MERGE_SOURCE else self.place[0]
        endless = any(each.anchor == anchor for each in self.open)
        if flaw is Flaw.MERGE_VALUE or (flaw is Flaw.NO_ANCHOR and not endless):
            return _not_yaml(self._name, f" at line {line}")
        what = {
            Flaw.TOO_DEEP: f"is nested more than {_DEEPEST} levels deep",
            Flaw.KEY: f"has a key that is not text at line {line}",
            Flaw.MERGE_SOURCE: f"merges a non-mapping at line {line}",
            Flaw.SECOND_DOCUMENT: f"has a second YAML document at line {line}",
        }.get(flaw, f"expands to more than {_MOST_VALUES} values or {_DEEPEST} levels")
        return invalid(f"{self._name} {what}.")
