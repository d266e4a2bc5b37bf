"""Checks property values against their declaration, converting them as Heat does."""

import json
import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from hearth.resources.core.schema import Kind, Property, Props, Schema
from hearth.template.data.errors import suggestion
from hearth.template.data.values import MASK, UNKNOWN, Unknown, is_finite
from hearth.template.syntax.formats import FORMATS

_MOST_FAULTS = 200

Keys = tuple[str | int, ...]
_LONGEST_QUOTE = 60


@dataclass(frozen=True, slots=True)
class Fault:
    """A mistake in the property that `keys` lead to, or in the resource as a whole if there are none."""

    message: str
    keys: Keys = ()


def coerce(
    schema: Schema, given: Mapping[str, Any], secret: frozenset[str] = frozenset()
) -> tuple[Props, list[Fault]]:
    """The values that a type sees, and every mistake. A wrong value comes back as unknown."""
    coercion = _Coercion(schema, secret)
    return coercion.fields(schema, given, ()), coercion.faults


def spellings(schema: Schema) -> dict[str, str]:
    """Each accepted name, with the declared name that it stands for."""
    return {alias: name for name, declared in schema.items() for alias in (name, *declared.aliases)}


class _Coercion:
    def __init__(self, schema: Schema, secret: frozenset[str]) -> None:
        self.faults: list[Fault] = []
        self._schema = schema
        self._secret = secret

    def fields(self, schema: Schema, given: Mapping[str, Any], keys: Keys) -> Props:
        values: Props = {}
        accepted = 0
        for name, declared in schema.items():
            present = [alias for alias in (name, *declared.aliases) if alias in given]
            accepted += len(present)
            spelt = [alias for alias in present if not _unset(declared, given[alias])]
            if len(spelt) > 1 and not any(isinstance(given[alias], Unknown) for alias in spelt):
                self._fail((*keys, spelt[1]), f"is another name for {spelt[0]}; give only one of them")
            if spelt:
                values[name] = self._value(declared, given[spelt[0]], (*keys, spelt[0]))
            elif present and declared.null is not None:
                values[name] = declared.null
            elif declared.default is not None:
                values[name] = declared.default
            elif declared.required and not (present and declared.kind is Kind.ANY):
                values[name] = self._fail((*keys, name), "is required")
        if accepted < len(given):
            known = spellings(schema)
            for name in given:
                if name not in known and len(self.faults) < _MOST_FAULTS:
                    message = f"Unknown property {_dotted((*keys, name))}.{suggestion(name, schema)}"
                    self.faults.append(Fault(message, (*keys, name)))
        return values

    def _value(self, declared: Property, value: Any, keys: Keys) -> Any:
        if declared.unsupported and value != declared.default and value not in ([], {}, ""):
            return self._fail(keys, f"is not supported: {declared.unsupported}")
        if isinstance(value, Unknown):
            return value
        try:
            converted = _CONVERTERS[declared.kind](value)
        except (ValueError, TypeError, KeyError, OverflowError):
            article = "an" if declared.kind is Kind.INTEGER else "a"
            return self._fail(keys, f"must be {article} {declared.kind}, not {self._quote(value, keys)}")
        if broken := _broken_constraint(declared, converted):
            return self._fail(keys, f"{broken}, not {self._quote(value, keys)}")
        if declared.fields is not None:
            return self.fields(declared.fields, converted, keys)
        if item := declared.items:
            return [
                self._value(item, entry, (*keys, index))
                for index, entry in enumerate(converted)
                if not _unset(item, entry)
            ]
        if not is_finite(converted):
            return self._fail(keys, "holds .inf or .nan, which JSON has no number for; quote it")
        return converted

    def _fail(self, keys: Keys, complaint: str) -> Unknown:
        self.faults.append(Fault(f"Property {_dotted(keys)} {complaint}.", keys))
        return UNKNOWN

    def _quote(self, value: Any, keys: Keys) -> str:
        name = str(keys[0])
        if name in self._secret or (name in self._schema and self._schema[name].secret):
            return MASK
        text = json.dumps(value, default=lambda _: "?")
        return text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "..."


def _unset(declared: Property, value: Any) -> bool:
    # Templates pass "" for an optional name or address that they do not want to give.
    return value is None or (value == "" and bool(declared.refers or declared.format))


def _dotted(keys: Keys) -> str:
    return ".".join(map(str, keys))


def _broken_constraint(declared: Property, value: Any) -> str | None:
    if declared.allowed and value not in declared.allowed:
        return f"must be one of {', '.join(map(str, declared.allowed))}"
    if declared.minimum is not None or declared.maximum is not None:
        numeric = declared.kind in (Kind.INTEGER, Kind.NUMBER)
        size, verb = (value, "be") if numeric else (len(value), "have a length of")
        if declared.minimum is not None and size < declared.minimum:
            return f"must {verb} at least {declared.minimum:.15g}"
        if declared.maximum is not None and size > declared.maximum:
            return f"must {verb} at most {declared.maximum:.15g}"
    if declared.pattern and not re.fullmatch(declared.pattern, value):
        return f"must match {declared.pattern}"
    if declared.format and not FORMATS[declared.format](value):
        return f"must be a valid {declared.format}"
    return None


def _only(*kinds: type) -> Callable[[Any], Any]:
    def check(value: Any) -> Any:
        if not isinstance(value, kinds):
            raise TypeError
        return value

    return check


def _number(value: Any) -> float:
    if isinstance(value, str):
        try:
            return int(value)
        except ValueError:
            value = float(value)
    if not math.isfinite(value):
        raise ValueError
    result: float = value
    return result


_CONVERTERS: dict[Kind, Callable[[Any], Any]] = {
    Kind.STRING: lambda value: str(_only(str, int)(value)),
    Kind.INTEGER: int,
    Kind.NUMBER: _number,
    Kind.BOOLEAN: lambda value: {"true": True, "false": False}[str(value).lower()],
    Kind.LIST: _only(list),
    Kind.MAP: _only(dict),
    Kind.ANY: lambda value: value,
}
