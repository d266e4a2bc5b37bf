"""Sorts the values in Heat's environment into those for the spec, for the Secret and for an environment.

The environment is the source because it has only what was given. A stack's own `parameters` has the
defaults too, all as text.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from hearth.cli.heat.stacks import LiveStack
from hearth.cloud.wire import Json
from hearth.template.data import coercion
from hearth.template.data.errors import Refusal, TemplateError, suggestion
from hearth.template.library import Library
from hearth.template.syntax.model import Parameter
from hearth.template.syntax.versions import VERSION_KEYS

HEATS_MASK = "******"
_LARGEST_EXACT = 2**53


@dataclass
class SortedParameters:
    plain: Json = field(default_factory=dict)
    hidden: dict[str, str] = field(default_factory=dict)
    defaults: Json = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)


def sort_out(
    library: Library,
    environment: Json,
    root: LiveStack,
    given: Mapping[str, str],
    readable: Mapping[str, str],
) -> SortedParameters:
    """The user has supplied `given`, and the `readable` defaults."""
    found, own, nested = SortedParameters(), library.parameters, _nested_parameters(library, root)
    shown = root.shown["parameters"]
    encrypted = environment.get("encrypted_param_names") or ()
    asked: list[str] = []
    exposed: list[str] = []

    def is_masked(name: str, value: Any) -> bool:
        return value == HEATS_MASK or name in encrypted

    def known(name: str, value: Any) -> Any:
        if not is_masked(name, value):
            return value
        asked.append(name)
        return given.get(name)

    explicit = {name: value for name, value in _section(environment, "parameters").items() if name in own}
    for name, value in explicit.items():
        if own[name].hidden or name in encrypted:
            found.hidden[name] = _as_text(own[name], known(name, value))
        else:
            # Heat also masks a name that only a nested template hides.
            masked = value == HEATS_MASK and name in shown
            found.plain[name] = _typed(own[name], shown[name] if masked else known(name, value), library)

    for name, value in _section(environment, "parameter_defaults").items():
        if library.is_hidden(name) and name not in nested:
            if name not in explicit:
                found.hidden[name] = _as_text(own[name], known(name, value))
        elif is_masked(name, value) or library.is_hidden(name) or nested.get(name):
            # It need not be the value of the top template's parameter of that name.
            exposed.append(name)
            found.defaults[name] = readable.get(name)
        else:
            found.defaults[name] = value

    found.problems += [
        f"Heat hides the parameter {name}. Give --parameter {name}=VALUE or --parameter-file {name}=FILE."
        for name in asked
        if name not in given
    ]
    found.problems += [
        f"Nested templates get the hidden parameter {name} from parameter_defaults, which no Secret can "
        f"fill. To have it readable in the Stack, give --readable-default {name}=VALUE. Or pass it down as "
        "a property, under Heat."
        for name in exposed
        if name not in readable
    ]
    found.problems += [
        f"{name} is not a {what} that Heat hides, so it cannot be given.{suggestion(name, wanted)}"
        for what, names, wanted in (("parameter", given, asked), ("nested default", readable, exposed))
        for name in names
        if name not in wanted
    ]
    return found


def _section(environment: Json, name: str) -> Json:
    """To Heat, null is no value."""
    return {key: value for key, value in (environment.get(name) or {}).items() if value is not None}


def _nested_parameters(library: Library, root: LiveStack) -> dict[str, bool]:
    """Whether any nested template hides it, by name. Only a live stack shows a template that is inline."""
    found: dict[str, bool] = {}
    for stack in root.stacks()[1:]:
        for name, value in stack.shown["parameters"].items():
            found[name] = found.get(name) or value == HEATS_MASK
    # By content, since an OS::Heat::Stack takes a file of any name.
    for file, text in library.files.texts.items():
        try:
            declared = library.template(file).parameters if any(key in text for key in VERSION_KEYS) else {}
        except TemplateError:
            continue  # such as a script that mentions the key
        for name, parameter in declared.items():
            found[name] = found.get(name) or parameter.hidden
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
