"""Reads environment files and merges them in order."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from hearth.template.data import coercion
from hearth.template.data.errors import Location, Problem, Refusal, kind, quote, suggestion
from hearth.template.data.limits import Limits
from hearth.template.files.documents import Document
from hearth.template.syntax.declarations import CFN_PSEUDO, HOT_PSEUDO
from hearth.template.syntax.registry import read_registry

_SECTIONS: dict[str, type] = {
    "parameters": dict,
    "parameter_defaults": dict,
    "parameter_merge_strategies": dict,
    "resource_registry": dict,
    "encrypted_param_names": list,
    "event_sinks": list,
}
_STRATEGIES = ("overwrite", "merge", "deep_merge")


@dataclass(frozen=True, slots=True)
class Setting:
    """A value for a parameter, and where it was given."""

    data: Any
    location: Location | None = None
    secret: bool = False
    # Heat passes over a name that the template lacks, unless it is in the only source of values so far.
    optional: bool = False


@dataclass
class Environment:
    limits: Limits
    # The type of a parameter in any of the stack's templates.
    type_of: Callable[[str], str | None]
    parameters: dict[str, Setting] = field(default_factory=dict)
    defaults: dict[str, Setting] = field(default_factory=dict)
    registry: dict[str, Any] = field(default_factory=dict)
    encrypted: set[str] = field(default_factory=set)
    problems: list[Problem] = field(default_factory=list)
    _strategies: dict[str, str] = field(default_factory=dict)

    def add(self, document: Document, base: str) -> None:
        sections = self._sections(document)
        strategies = sections.get("parameter_merge_strategies", {})
        for name, strategy in strategies.items():
            if strategy not in _STRATEGIES:
                message = f"A merge strategy must be one of {', '.join(_STRATEGIES)}, not {quote(strategy)}."
                self.problems.append(Problem(message, document.find(strategies, name)))
        for section, settings in (("parameters", self.parameters), ("parameter_defaults", self.defaults)):
            self._merge(document, sections.get(section, {}), settings, strategies)
        registry = sections.get("resource_registry", {})
        self.registry |= read_registry(document, registry, base, self.problems, self.limits)
        self.encrypted.update(map(str, sections.get("encrypted_param_names", ())))
        if sections.get("event_sinks"):
            message = "event_sinks is not supported. A Stack's events are Kubernetes events."
            self.problems.append(Problem(message, document.locate("event_sinks")))

    def _sections(self, document: Document) -> dict[str, Any]:
        if not isinstance(document.data, dict | None):
            message = f"An environment must be a map, not {kind(document.data)}."
            self.problems.append(Problem(message, document.locate()))
            return {}
        sections = {}
        for name, content in (document.data or {}).items():
            if name not in _SECTIONS:
                message = f"{quote(name)} is not a section of an environment."
                message += suggestion(name, _SECTIONS) if len(self.problems) < 20 else ""
                self.problems.append(Problem(message, document.locate(name)))
            elif isinstance(content, _SECTIONS[name]):
                sections[name] = content
            elif content:
                message = f"{name} must be {kind(_SECTIONS[name]())}, not {kind(content)}."
                self.problems.append(Problem(message, document.locate(name)))
        return sections

    def _merge(
        self, document: Document, given: dict[str, Any], into: dict[str, Setting], strategies: dict[str, Any]
    ) -> None:
        optional = bool(into)
        for name, value in given.items():
            if value is None:
                continue
            location = document.find(given, name)
            strategy = strategies.get(
                name, self._strategies.get(name, strategies.get("default", "overwrite"))
            )
            try:
                if self._strategies.setdefault(name, strategy) != strategy and self.type_of(name):
                    raise Refusal(f"An earlier environment gave it the strategy {self._strategies[name]}.")
                if name in into and strategy in ("merge", "deep_merge"):
                    value = self._combine(name, into[name].data, value, strategy == "deep_merge")
            except Refusal as refusal:
                self.problems.append(Problem(f"Parameter {name}: {refusal}", location))
            if name in (*HOT_PSEUDO, *CFN_PSEUDO):
                value = str(value)  # once here, and not in every nested stack
            into[name] = Setting(value, location, optional=into[name].optional if name in into else optional)

    def _combine(self, name: str, old: Any, new: Any, deep: bool) -> Any:
        type_name = self.type_of(name)
        if type_name is None:
            return new
        if type_name in (coercion.JSON, coercion.LIST):
            old, new = (coercion.to_parameter(type_name, each, self.limits) for each in (old, new))
            return _merge_maps(old, new, deep) if type_name == coercion.JSON else old + new
        if type_name == coercion.STRING:
            return _append(old, new)
        raise Refusal(f"A {type_name} cannot be merged. Give it the strategy overwrite.")


def _append(old: Any, new: Any) -> Any:
    if type(new) not in (str, list) or type(old) is not type(new):
        raise Refusal(f"It is not possible to merge {kind(new)} into {kind(old)}.")
    return old + new


def _merge_maps(old: Any, new: Any, deep: bool) -> Any:
    if not old:
        return new
    if not isinstance(old, dict) or not isinstance(new, dict):
        raise Refusal(f"It is not possible to merge {kind(new)} into {kind(old)}.")
    merged = dict(old)
    for key, value in new.items():
        if deep and old.get(key) and isinstance(value, dict):
            merged[key] = _merge_maps(old[key], value, deep)
        elif deep and old.get(key) and isinstance(value, str | list):
            merged[key] = _append(old[key], value)
        elif value is not None:
            merged[key] = value
    return merged
