"""Reads a template's parameters and parameter groups."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from hearth.template.data import coercion
from hearth.template.data.errors import Problem, Refusal, kind, quote, suggestion
from hearth.template.syntax.constraints import CUSTOM, KINDS, Constraint, read_constraint
from hearth.template.syntax.model import Parameter, Template
from hearth.template.workers.runner import Runner

_HOT_KEYS = ("type", "label", "description", "default", "hidden", "constraints", "immutable", "schema")
_CFN_KEYS = (
    *("Type", "Label", "Description", "Default", "NoEcho", "ConstraintDescription"),
    *("AllowedValues", "AllowedPattern", "MinLength", "MaxLength", "MinValue", "MaxValue"),
)
_CFN_TYPES = ("String", "Number", "CommaDelimitedList", "Json", "Boolean")
HOT_PSEUDO = ("OS::stack_id", "OS::stack_name", "OS::project_id")
CFN_PSEUDO = ("AWS::StackId", "AWS::StackName", "AWS::Region")


def read_parameter(template: Template, name: str, body: Any, runner: Runner) -> Parameter:
    dialect = template.dialect
    path = (dialect.key("parameters"), name)
    broken = Parameter(name, None, template.locate(*path))

    def complain(message: str, *keys: Any) -> None:
        template.complain(f"Parameter {name}: {message}", *path, *keys)

    if not isinstance(body, dict):
        complain(f"The declaration must be a map, not {kind(body)}.")
        return broken
    keys = (*_HOT_KEYS, "tags") if dialect.since("2018-03-02") else _HOT_KEYS if dialect.hot else _CFN_KEYS
    for key in body:
        if key not in keys:
            complain(f"{quote(key)} is not allowed in this template version.{suggestion(key, keys)}", key)
    if not isinstance(body.get("tags", []), list):
        complain("The tags must be a list.", "tags")
    types = coercion.TYPES if dialect.hot else _CFN_TYPES
    written = body.get(dialect.key("type"))
    if written not in types:
        found = "" if written is None else f", not {quote(written)}"
        complain(f"The type must be one of {', '.join(types)}{found}.", dialect.key("type"))
        return broken
    type_name = coercion.TYPES[types.index(written)]

    constraints = []
    entries = body.get("constraints")
    if not isinstance(entries, list | None):
        complain("The constraints must be a list.", "constraints")
        entries = None
    placed = [(("constraints", index), entry) for index, entry in enumerate(entries or ())]
    for place, entry in placed if dialect.hot else _cfn_constraints(body):
        try:
            constraints.append(_constraint(template, entry, type_name, runner))
        except Refusal as refusal:
            complain(str(refusal), *place)

    hidden = bool(body.get("hidden")) if dialect.hot else str(body.get("NoEcho")).lower() == "true"
    default = body.get(dialect.key("default"))
    immutable = bool(body.get("immutable"))
    parameter = Parameter(name, type_name, broken.location, default, tuple(constraints), hidden, immutable)
    try:
        _check_default(parameter, type_name, runner)
    except Refusal as refusal:
        location = template.locate(*path, dialect.key("default"))
        return replace(parameter, bad_default=Problem(f"Default of parameter {name}: {refusal}", location))
    return parameter


def _cfn_constraints(body: dict[str, Any]) -> Iterator[tuple[Any, Any]]:
    """CloudFormation's constraint keys, in HOT's form."""
    described = {"description": body.get("ConstraintDescription")}
    for name, least, most in (("range", "MinValue", "MaxValue"), ("length", "MinLength", "MaxLength")):
        if least in body or most in body:
            bounds = {"min": body.get(least), "max": body.get(most)}
            yield (least if least in body else most,), {name: bounds, **described}
    for name, key in (("allowed_values", "AllowedValues"), ("allowed_pattern", "AllowedPattern")):
        if key in body:
            yield (key,), {name: body[key], **described}


def _constraint(template: Template, entry: Any, type_name: str, runner: Runner) -> Constraint:
    if not isinstance(entry, dict):
        raise Refusal(f"A constraint must be a map, not {kind(entry)}.")
    for key in entry:
        if key != "description" and key not in KINDS:
            raise Refusal(f"There is no constraint named {quote(key)}.{suggestion(key, KINDS)}")
    kinds = [name for name in KINDS if name != "modulo" or template.dialect.since("2017-02-24")]
    name = next((name for name in kinds if name in entry), None)
    if name is None:
        raise Refusal(f"In this template version a constraint needs one of {', '.join(kinds)}.")
    constraint = read_constraint(name, entry[name], entry.get("description"), type_name)
    if name == "allowed_pattern":
        runner.matches(constraint.rule, "")
    return constraint


def _check_default(parameter: Parameter, type_name: str, runner: Runner) -> None:
    """Heat holds a default to the constraints as it is written, even when another value is given."""
    default = parameter.default
    if default is None:
        return
    if type_name == coercion.LIST:
        if not isinstance(default, str | list):
            raise Refusal(f"It must be a list or comma-separated text, not {kind(default)}.")
        default = default.split(",") if isinstance(default, str) else [str(item) for item in default]
    for constraint in parameter.constraints:
        if constraint.kind != CUSTOM:
            constraint.check(type_name, default, runner, parameter.hidden)


def check_groups(template: Template, groups: Any) -> None:
    section = "parameter_groups"
    if not isinstance(groups, list):
        template.complain(f"{section} must be a list, not {kind(groups)}.", section)
        return
    grouped = set()
    for index, group in enumerate(groups):
        names = group.get("parameters") if isinstance(group, dict) else None
        if not isinstance(names, list):
            template.complain("A parameter group needs a list of parameters.", section, index)
            continue
        for position, name in enumerate(names):
            place = (section, index, "parameters", position)
            if not isinstance(name, str) or (name not in template.parameters and name not in HOT_PSEUDO[::2]):
                hint = template.hint("parameter", name, template.parameters)
                template.complain(f"The grouped parameter {quote(name)} is not declared.{hint}", *place)
            elif name in grouped:
                template.complain(f"The parameter {name} is listed in a group more than once.", *place)
            else:
                grouped.add(name)
