"""YAML as Heat reads it: YAML 1.1, with dates left as text and all keys made text."""

import json
import re
from dataclasses import dataclass
from typing import Any

import yaml

from hearth.template.data.errors import Location, Problem, Refusal, quote
from hearth.template.data.limits import Limits
from hearth.template.data.sizes import scalar_size
from hearth.text.expansion import MERGE_KEY, TAG, Expander, Flaw, Open

_SURROGATE = re.compile("[\ud800-\udfff]")
_LONGEST_NUMBER = 1000
_SHORT_DECIMAL = re.compile("0|[1-9][0-9]{0,17}").fullmatch

_resolver: Any = yaml.resolver.Resolver()
_constructor: Any = yaml.constructor.SafeConstructor()


@dataclass
class Used:
    """What a stack's files have taken of the limits so far."""

    nodes: int = 0
    text: int = 0


class HeatExpander(Expander):
    def __init__(self, name: str, limits: Limits, used: Used) -> None:
        super().__init__(
            limits.max_data_depth, limits.max_yaml_nodes - used.nodes, limits.max_value_bytes - used.text
        )
        self._name, self._limits = name, limits
        self.warnings: list[Problem] = []

    def read_scalar(self, event: yaml.ScalarEvent) -> Any:
        check_characters(event.value)
        return _scalar(event.value, event.tag, event.implicit[0], self.expects_key)

    def length(self, scalar: Any) -> int:
        return len(scalar) if isinstance(scalar, str) else scalar_size(scalar)

    def key_text(self, scalar: Any) -> str:
        """Heat passes every template through JSON, where all keys are text."""
        return json.dumps(scalar)

    def check_tag(self, tag: str, is_map: bool) -> None:
        if tag not in (("map", "set") if is_map else ("seq", "omap", "pairs")):
            raise _unknown_tag(tag)

    def close(self, done: Open) -> None:
        if done.tag == "set":
            done.data, done.places = list(done.data), {}
        elif done.tag in ("omap", "pairs"):
            if not all(isinstance(item, dict) and len(item) == 1 for item in done.data):
                raise Refusal(f"Each item of a YAML {done.tag} must be a map with one key.")
            done.data = [list(*item.items()) for item in done.data]

    def repeated(self, key: str, parent: Open) -> None:
        message = f"The key {quote(key)} is also on line {parent.places[key][0]}. The last one wins."
        self.warnings.append(Problem(message, Location(self._name, *parent.key_place)))

    def refusal(self, flaw: Flaw, anchor: str = "") -> Refusal:
        if flaw in (Flaw.TOO_DEEP, Flaw.ALIAS_TOO_DEEP):
            return self._limits.too_deep()
        if flaw is Flaw.SECOND_DOCUMENT:
            self.place = self.document_start
        too_many = "There are too many keys and values, counting what aliases expand to"
        messages = {
            Flaw.TOO_MANY: self._limits.exceeded("max_yaml_nodes", too_many),
            Flaw.TOO_LONG: self._limits.exceeded("max_value_bytes", "Aliases expand to too much text"),
            Flaw.NO_ANCHOR: f"The alias *{anchor} has no complete anchor before it.",
            Flaw.MERGE_VALUE: "A merge key cannot be used as a value.",
            Flaw.MERGE_SOURCE: "A merge key (<<) takes a map or a list of maps.",
            Flaw.KEY: "A list or a map cannot be a key. If this is text in braces, put it in quotes.",
            Flaw.SECOND_DOCUMENT: "A second YAML document starts here. A file may hold only one.",
        }
        return Refusal(messages[flaw])


def check_characters(text: str) -> None:
    if not text.isascii() and _SURROGATE.search(text):
        raise Refusal("The text holds half of a surrogate pair, which is not a character.")


def _scalar(text: str, tag: str | None, plain: bool, is_key: bool) -> Any:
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
        raise _unknown_tag(name)
    if name != "binary" and len(text) > _LONGEST_NUMBER:
        raise Refusal(f"A number may have at most {_LONGEST_NUMBER} characters. Put it in quotes.")
    try:
        value = getattr(_constructor, f"construct_yaml_{name}")(yaml.ScalarNode(str(tag), text))
        return value.decode() if name == "binary" else value
    except (ValueError, LookupError, OverflowError, yaml.YAMLError):
        raise Refusal(f"The value cannot be read as a YAML {name}. Put it in quotes.") from None


def _unknown_tag(tag: str) -> Refusal:
    return Refusal(f"The YAML tag {quote(tag)} is not supported. Write a function as a map: {{Ref: name}}.")
