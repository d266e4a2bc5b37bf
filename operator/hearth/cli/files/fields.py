"""Sets the fields of a Stack's spec from flags. What they are, and what they take, is the CRD's to say."""

import re
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from typing import Any

import yaml

from hearth.cli.files.manifest import Json, read_value
from hearth.query.errors import UserError
from hearth.template.data.errors import suggestion

_KINDS = {
    "string": ((str,), "text; put it in quotes"),
    "boolean": ((bool,), "true or false"),
    "integer": ((int,), "a whole number"),
    "number": ((int, float), "a number"),
    "array": ((list,), "a list, such as [a, b]"),
    "object": ((dict,), "a map, such as {a: b}"),
}


@cache
def _schema() -> Json:
    definition = yaml.load(files("hearth").joinpath("crds", "stacks.yaml").read_bytes(), yaml.CSafeLoader)
    spec: Json = definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]
    return spec


def set_field(spec: Json, field: str, text: str) -> None:
    """A field that holds text takes it as it is, and any other takes YAML."""
    (*above, last), schema = _locate(field)
    for key in above:
        if not isinstance(spec.get(key), dict):
            spec[key] = {}
        spec = spec[key]
    spec[last] = text if schema.get("type") == "string" else read_value(text, f"The value of {field}")


def unset_field(spec: Json, field: str) -> None:
    (*above, last), _ = _locate(field)
    for key in above:
        spec = inner if isinstance(inner := spec.get(key), dict) else {}
    spec.pop(last, None)


def _locate(field: str) -> tuple[list[str], Json]:
    """The keys of a field such as `source.path`. Those of a map such as `files` may hold dots."""
    keys: list[str] = []
    schema, rest = _schema(), field.removeprefix("spec.")
    while rest or not keys:
        where = ".".join(["spec", *keys])
        if "properties" in schema:
            key, _, rest = rest.partition(".")
            if key not in schema["properties"]:
                raise UserError(_no_field(where, key, schema))
            schema = schema["properties"][key]
        elif schema.get("type") == "object":
            key, rest, schema = rest, "", schema.get("additionalProperties", {})
        else:
            raise UserError(f"{where} has no fields. Give its whole value.")
        keys.append(key)
    return keys, schema


def _no_field(where: str, key: str, schema: Json) -> str:
    near = suggestion(key, schema["properties"]) or f" It has {', '.join(schema['properties'])}."
    return f"{where} has no field {key}.{near}"


def faults(spec: Json, *, whole: bool) -> Iterator[str]:
    """By the schema's types and bounds. Its further rules are left to the API server."""
    return _faults(spec, _schema() | ({} if whole else {"required": ()}), "spec")


def _faults(value: Any, schema: Json, where: str) -> Iterator[str]:
    """No value is quoted, since it may be a password."""
    kinds, wanted = _KINDS.get(schema.get("type", ""), ((type(value),), ""))
    if type(value) not in kinds:
        yield f"{where} must be {wanted}."
    elif value not in schema.get("enum", [value]):
        yield f"{where} must be one of {', '.join(map(str, schema['enum']))}."
    elif isinstance(value, dict):
        yield from (f"{where}.{key} is missing." for key in schema.get("required", ()) if key not in value)
        for key, item in value.items():
            if "properties" in schema and key not in schema["properties"]:
                yield _no_field(where, key, schema)
            else:
                inner = schema.get("properties", {}).get(key) or schema.get("additionalProperties", {})
                yield from _faults(item, inner, f"{where}.{key}")
    elif isinstance(value, list):
        yield from _beyond(len(value), schema, "minItems", "maxItems", f"The length of {where}")
        for number, item in enumerate(value):
            yield from _faults(item, schema.get("items", {}), f"{where}[{number}]")
    elif isinstance(value, str):
        yield from _beyond(len(value), schema, "minLength", "maxLength", f"The length of {where}")
        if not re.search(schema.get("pattern", ""), value):
            yield f"{where} must match {schema['pattern']}. {schema.get('description', '')}"
    elif isinstance(value, int | float):
        yield from _beyond(value, schema, "minimum", "maximum", where)


def _beyond(number: float, schema: Json, least: str, most: str, subject: str) -> Iterator[str]:
    if number < schema.get(least, number):
        yield f"{subject} must be at least {schema[least]}."
    if number > schema.get(most, number):
        yield f"{subject} must be at most {schema[most]}."
