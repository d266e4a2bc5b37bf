"""Sorts the values in Heat's environment into those for the spec, for the Secret and for an environment.

The environment is the source because it has only what was given. A stack's own `parameters` has the
defaults too, all as text.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from hearth.cloud.wire import Json
from hearth.template import coercion
from hearth.template.errors import TemplateError, suggestion
from hearth.template.files import TEMPLATE_SUFFIXES
from hearth.template.library import Library
from hearth.template.model import Parameter
from hearth.template.refusal import Refusal

HEATS_MASK = "******"
_LARGEST_EXACT = 2**53


@dataclass
class Parameters:
    plain: Json = field(default_factory=dict)
    hidden: dict[str, str] = field(default_factory=dict)
    defaults: Json = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def sort_out(library: Library, environment: Json, shown: Json, given: Mapping[str, Any]) -> Parameters:
    """`shown` is the stack's `parameters`, and `given` what the user has supplied."""
    found, own, nested = Parameters(), library.parameters, _nested_parameters(library)
    encrypted = environment.get("encrypted_param_names") or ()
    asked: dict[str, None] = {}

    def known(name: str, value: Any) -> Any:
        if value != HEATS_MASK and name not in encrypted:
            return value
        asked[name] = None
        return given.get(name)

    explicit = {name: value for name, value in (environment.get("parameters") or {}).items() if name in own}
    for name, value in explicit.items():
        if own[name].hidden:
            found.hidden[name] = _as_text(own[name], known(name, value))
        elif value is not None:
            # Heat also masks a name that only a nested template hides.
            masked = value == HEATS_MASK and name in shown
            found.plain[name] = _typed(own[name], shown[name] if masked else known(name, value), library)

    for name, value in (environment.get("parameter_defaults") or {}).items():
        top, below = own.get(name), nested.get(name, [])
        if top and top.hidden and not below:
            if name not in explicit:
                found.hidden[name] = _as_text(top, known(name, value))
            continue
        found.defaults[name] = known(name, value)
        if any(each.hidden for each in (*below, *filter(None, [top]))):
            found.warnings.append(
                f"The hidden parameter {name} is readable in the Stack: nested templates get it from "
                "parameter_defaults, which no Secret can fill."
            )

    found.problems += [
        f"Heat hides the parameter {name}. Give --parameter {name}=VALUE or --parameter-file {name}=FILE."
        for name in asked
        if name not in given
    ]
    found.problems += [
        f"{name} is not a parameter that Heat hides, so it cannot be given.{suggestion(name, asked)}"
        for name in given
        if name not in asked
    ]
    return found


def _nested_parameters(library: Library) -> dict[str, list[Parameter]]:
    found: dict[str, list[Parameter]] = {}
    for file in library.files.texts:
        try:
            declared = library.template(file).parameters if file.endswith(TEMPLATE_SUFFIXES) else {}
        except TemplateError:
            continue  # not every YAML file is a template
        for name, parameter in declared.items():
            found.setdefault(name, []).append(parameter)
    return found


def _typed(parameter: Parameter, value: Any, library: Library) -> Any:
    try:
        typed = coercion.to_parameter(parameter.type or coercion.STRING, value, library.limits)
    except Refusal:
        return value  # the check of the whole Stack says why
    return typed if _survives(typed) else _as_text(parameter, value)


def _survives(value: Any) -> bool:
    """Kubernetes sorts a map's keys, drops its nulls, and turns 1.0 into 1. Text it leaves alone."""
    if isinstance(value, dict):
        return list(value) == sorted(value) and all(map(_survives, value.values()))
    if isinstance(value, list):
        return all(map(_survives, value))
    if isinstance(value, int):
        return abs(value) < _LARGEST_EXACT
    return value is not None and not isinstance(value, float)


def _as_text(parameter: Parameter, value: Any) -> str:
    if parameter.type == coercion.LIST and isinstance(value, list):
        return ",".join(map(str, value))
    return json.dumps(value) if parameter.type == coercion.JSON and not isinstance(value, str) else str(value)
