"""Hearth's declarations of types and of parameters, in the shapes of Heat's."""

from collections.abc import Collection
from typing import Any

from hearth.api.reading.stacks import description
from hearth.cloud.wire import Json
from hearth.engine.graph.nodes import Frame
from hearth.kube.status.summaries import filled
from hearth.resources.core.base import ResourceType
from hearth.resources.description import describe
from hearth.resources.heat.nested_template import NESTED_TEMPLATE
from hearth.template.data import coercion
from hearth.template.data.values import is_known
from hearth.template.evaluation.scope import Scope
from hearth.template.syntax.environment import Environment
from hearth.template.syntax.model import Parameter, Template
from hearth.template.syntax.versions import HEAT_CFN, HOT

SUPPORTED = {"status": "SUPPORTED", "version": None, "message": None, "previous_status": None}
_PARAMETER_TYPES = dict(
    zip(coercion.TYPES, ("String", "Number", "CommaDelimitedList", "Json", "Boolean"), strict=True)
)
_OF_PROPERTIES = {
    "integer": coercion.NUMBER,
    "list": coercion.LIST,
    "map": coercion.JSON,
    "any": coercion.JSON,
}
_CONSTRAINT_KEYS = {
    "range": ("MinValue", "MaxValue"),
    "length": ("MinLength", "MaxLength"),
    "modulo": ("Step", "Offset"),
    "allowed_values": ("AllowedValues",),
    "allowed_pattern": ("AllowedPattern",),
    "custom_constraint": ("CustomConstraint",),
}


def type_schema(declared: ResourceType) -> Json:
    described = describe(declared)
    return {
        "resource_type": declared.name,
        "description": declared.summary,
        "properties": _properties(described["properties"]),
        "attributes": {
            name: {"description": each["description"]} for name, each in described["attributes"].items()
        },
        "support_status": SUPPORTED,
    }


def type_template(declared: ResourceType, *, hot: bool) -> Json:
    """One that wraps a single resource of the type."""
    schema, name = type_schema(declared), declared.name.rpartition("::")[2]
    key = (lambda word: word) if hot else str.title
    parameters = {}
    for each, found in schema["properties"].items():
        kind = _OF_PROPERTIES.get(found["type"], found["type"])
        declaration = {"type": kind if hot else _PARAMETER_TYPES[kind]} | {
            k: found[k] for k in ("description", "default") if k in found
        }
        parameters[each] = {key(word): value for word, value in declaration.items()}
    given = {each: {"get_param" if hot else "Ref": each} for each in parameters}
    outputs = {
        each: {
            key("description"): found["description"],
            key("value"): {"get_attr" if hot else "Fn::GetAtt": [name, each]},
        }
        for each, found in schema["attributes"].items()
    }
    sections = {
        "description": declared.summary,
        "parameters": parameters,
        "resources": {name: {key("type"): declared.name, key("properties"): given}},
        "outputs": outputs,
    }
    version = {HOT: "2021-04-16"} if hot else {HEAT_CFN: "2012-12-12"}
    return version | {key(word): section for word, section in sections.items()}


def template_schema(scope: Scope, environment: Environment, given: Collection[str]) -> Json:
    """What a form for the template is built from. `given` names the parameters that have a value."""
    template = scope.template
    parameters = {}
    for name, parameter in template.parameters.items():
        value, default = scope.parameters[name], environment.defaults.get(name)
        shown = parameters[name] = _parameter(
            template, parameter, default.data if default else parameter.default
        )
        if name in given and is_known(value.data):
            shown["Value"] = value.data
    groups = template.document.data.get("parameter_groups")
    return {"Description": description(template), "Parameters": parameters} | filled(
        {"ParameterGroups": groups}
    )


def nested_schemas(frame: Frame, environment: Environment) -> Json:
    found = {}
    for name, node in frame.nodes.items():
        if node.inner:
            own = {}
            if node.type is NESTED_TEMPLATE:
                given = frame.scope.template.resources[name].properties
                own = template_schema(node.inner.scope, environment, given)
            if inner := own | nested_schemas(node.inner, environment):
                found[name] = {"Description": "", "Parameters": {}} | inner | {"Type": node.definition.type}
    return filled({"NestedParameters": found})


def _parameter(template: Template, parameter: Parameter, default: Any) -> Json:
    key = template.dialect.key
    written = template.document.data[key("parameters")][parameter.name]
    shown = {
        "Type": _PARAMETER_TYPES.get(parameter.type or "", "String"),
        "Description": written.get(key("description")) or "",
        "Label": written.get(key("label")) or parameter.name,
        "NoEcho": str(parameter.hidden).lower(),
    }
    for constraint in parameter.constraints:
        keys = _CONSTRAINT_KEYS[constraint.kind]
        rules = zip(keys, constraint.rule if len(keys) > 1 else [constraint.rule], strict=True)
        shown |= {name: rule for name, rule in rules if rule is not None}
    explanation = " ".join(each.description for each in parameter.constraints if each.description)
    shown |= filled({"ConstraintDescription": explanation, "Tags": written.get("tags")})
    return shown if default is None else shown | {"Default": default}


def _properties(described: Json) -> Json:
    return {name: _property(each) for name, each in described.items() if "unsupported" not in each}


def _property(each: Json) -> Json:
    bounds = {short: each[name] for short, name in (("min", "minimum"), ("max", "maximum")) if name in each}
    constraints = {
        "allowed_values": each.get("allowed"),
        "allowed_pattern": each.get("pattern"),
        "range" if each["type"] in ("integer", "number") else "length": bounds,
    }
    inner = _properties(each.get("fields") or ({"*": each["items"]} if "items" in each else {}))
    return (
        {key: each[key] for key in ("type", "description", "required", "default") if key in each}
        | {"update_allowed": each.get("onChange") == "update", "immutable": each.get("onChange") == "refuse"}
        | filled(
            {"constraints": [{kind: rule} for kind, rule in constraints.items() if rule], "schema": inner}
        )
    )
