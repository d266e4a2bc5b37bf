"""YAML scalars as Heat reads them: YAML 1.1, with dates left as text."""

import json
import re
from typing import Any

import yaml

from hearth.template.data.refusal import Refusal, quote

TAG = "tag:yaml.org,2002:"
MERGE_KEY = object()
_LONGEST_NUMBER = 1000
_SHORT_DECIMAL = re.compile("0|[1-9][0-9]{0,17}").fullmatch

_resolver: Any = yaml.resolver.Resolver()
_constructor: Any = yaml.constructor.SafeConstructor()


def read_scalar(text: str, tag: str | None, plain: bool, is_key: bool) -> Any:
    if tag is None or tag == "!":
        # Most scalars need no resolver, which would double the time that a large file takes.
        if not plain or text[:1] not in _resolver.yaml_implicit_resolvers:
            return text
        if _SHORT_DECIMAL(text):
            return int(text)
        tag = _resolver.resolve(yaml.ScalarNode, text, (True, False))
    name = str(tag).removeprefix(TAG)
    if name in ("str", "timestamp") or (name == "value" and is_key):
        return text
    if name == "merge" and is_key:
        return MERGE_KEY
    if name in ("value", "merge"):
        raise Refusal(f"A bare {text} means something special in YAML. Put it in quotes.")
    if name not in ("null", "bool", "int", "float", "binary"):
        raise unknown_tag(name)
    if name != "binary" and len(text) > _LONGEST_NUMBER:
        raise Refusal(f"A number may have at most {_LONGEST_NUMBER} characters. Put it in quotes.")
    try:
        value = getattr(_constructor, f"construct_yaml_{name}")(yaml.ScalarNode(str(tag), text))
        return value.decode() if name == "binary" else value
    except (ValueError, LookupError, OverflowError, yaml.YAMLError):
        raise Refusal(f"The value cannot be read as a YAML {name}. Put it in quotes.") from None


def unknown_tag(tag: str) -> Refusal:
    return Refusal(f"The YAML tag {quote(tag)} is not supported. Write a function as a map: {{Ref: name}}.")


def key_text(key: Any) -> str:
    """Heat passes every template through JSON, where all keys are text."""
    if isinstance(key, dict | list):
        raise Refusal("A list or a map cannot be a key. If this is text in braces, put it in quotes.")
    return key if isinstance(key, str) else json.dumps(key)
