"""Turns the bytes of an untrusted clouds.yaml into plain data, at bounded cost.

Every scalar stays text, because YAML would make a number of the password `0123` and a boolean of `no`.
Errors give a line and never quote the file, which holds secrets and would end up in a Stack's status.
"""

import codecs
import json
import re
from collections.abc import Iterable
from functools import partial
from typing import Any

import yaml

from hearth.cloud.errors import CredentialsInvalid
from hearth.cloud.wire import Api

_LARGEST = 256 * 1024
_DEEPEST = 20
_MOST_VALUES = 20_000
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_STANDARD_TAG = re.compile(r"tag:yaml\.org,2002:(str|int|float|bool|null|timestamp|value|merge|seq|map)")
_QUOTE_IT = "Indent with spaces, and put a password that has punctuation in quotes."


def invalid(detail: str) -> CredentialsInvalid:
    return CredentialsInvalid(Api.IDENTITY, detail)


def shown(key: str) -> str:
    """A key for a message. A mistyped line can make a password part of a key."""
    return key if re.fullmatch(r"[\w.-]{1,60}", key) else "a key with unusual characters"


def decode(data: bytes, name: str) -> str:
    if len(data) > _LARGEST * 4:
        raise invalid(f"{name} is larger than {_LARGEST * 4 // 1024} KiB.")
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return data.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError:
        raise invalid(f"{name} is neither UTF-8 nor UTF-16 text.") from None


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
    try:
        _check_depth(text)
        roots = [root for root in yaml.compose_all(text, _LOADER) if root and not root.tag.endswith(":null")]
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f" at line {mark.line + 1}" if mark else ""
        raise invalid(f"clouds.yaml is not one valid YAML document{place}. {_QUOTE_IT}") from None
    if len(roots) > 1:
        raise invalid(f"clouds.yaml has a second YAML document at line {roots[1].start_mark.line + 1}.")
    return _Expansion(repeated).of(roots[0], 0) if roots else None


def _last_wins(repeated: list[str], pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    mapping = {}
    for key, value in pairs:
        if key in mapping:
            repeated.append(key)
        mapping[key] = str(value).lower() if isinstance(value, bool) else value
    return mapping


def _check_depth(text: str) -> None:
    """Composing recurses in C, where a deep document would end the process."""
    depth = 0
    for event in yaml.parse(text, _LOADER):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > _DEEPEST:
            raise invalid(f"clouds.yaml is nested more than {_DEEPEST} levels deep.")


class _Expansion:
    def __init__(self, repeated: list[str]) -> None:
        self._repeated = repeated
        self._values = 0

    def of(self, node: yaml.Node, depth: int) -> Any:
        self._values += 1
        if self._values > _MOST_VALUES or depth > _DEEPEST:
            raise invalid(f"clouds.yaml expands to more than {_MOST_VALUES} values or {_DEEPEST} levels.")
        if not _STANDARD_TAG.fullmatch(node.tag):
            raise invalid(f"clouds.yaml has a YAML tag at line {node.start_mark.line + 1}. {_QUOTE_IT}")
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, depth + 1)
        if isinstance(node, yaml.SequenceNode):
            return [self.of(item, depth + 1) for item in node.value]
        return None if node.tag.endswith(":null") else node.value

    def _mapping(self, node: yaml.MappingNode, depth: int) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own = []
        for key, value_node in node.value:
            value = self.of(value_node, depth)
            if not isinstance(key, yaml.ScalarNode):
                raise invalid(f"clouds.yaml has a key that is not text at line {key.start_mark.line + 1}.")
            if not key.tag.endswith(":merge"):
                own.append((key.value, value))
                continue
            for source in value if isinstance(value, list) else [value]:
                if not isinstance(source, dict):
                    raise invalid(f"clouds.yaml merges a non-mapping at line {key.start_mark.line + 1}.")
                merged = source | merged
        return merged | _last_wins(self._repeated, own)
