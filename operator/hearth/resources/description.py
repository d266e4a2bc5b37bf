"""A type's declaration as plain data and sentences, for `hearth types` and the reference in the docs."""

import json
from collections.abc import Iterator
from dataclasses import replace

from hearth.cloud.profile import describe_feature
from hearth.cloud.wire import Json
from hearth.resources.core.adapter import written_properties
from hearth.resources.core.base import SHOW, ResourceType
from hearth.resources.core.container import Container
from hearth.resources.core.schema import Kind, Property, Schema

_BOUNDS = {"minimum": "at least", "maximum": "at most"}


def describe(declared: ResourceType) -> Json:
    attributes = {
        name: {"description": each.doc, "secret": each.secret} for name, each in declared.attributes.items()
    }
    if declared.in_cloud:
        attributes[SHOW] = {"description": "The whole object, as the cloud shows it.", "secret": False}
    policy = declared.update_policy if isinstance(declared, Container) else {}
    return {
        "name": declared.name,
        "summary": declared.summary,
        "properties": {
            name: _property(each) | {"onChange": _on_change(declared, each)}
            for name, each in written_properties(declared).items()
        },
        "updatePolicy": _fields(policy),
        "attributes": attributes,
    }


def rows(properties: Json, prefix: str = "") -> Iterator[tuple[str, str, str, str]]:
    """The dotted name, type, effect of a change and full description of each property and field."""
    for name, each in properties.items():
        items = each.get("items", {})
        kind = f"list of {items['type']}" if items else each["type"]
        sentences = [each["description"], *_rules(each), *(_rules(items) if items else ())]
        yield prefix + name, kind, each.get("onChange", ""), " ".join(filter(None, sentences))
        yield from rows(each.get("fields", {}), f"{prefix}{name}.")
        yield from rows(items.get("fields", {}), f"{prefix}{name}[].")


def _on_change(declared: ResourceType, each: Property) -> str:
    if each.unsupported:
        return ""
    if each.update or isinstance(declared, Container):
        return "update"
    return "refuse" if each.immutable else "replace"


def _fields(schema: Schema) -> Json:
    return {name: _property(each) for name, each in schema.items()}


def _property(each: Property) -> Json:
    if each.unsupported:
        each = replace(each, fields=None, items=None)
    optional = {
        "default": each.default,
        "allowed": list(each.allowed) or None,
        "minimum": each.minimum,
        "maximum": each.maximum,
        "pattern": each.pattern,
        "format": each.format,
        "refers": each.refers,
        "aliases": list(each.aliases) or None,
        "needs": [describe_feature(feature) for feature in each.needs] or None,
        "secret": each.secret or None,
        "unsupported": each.unsupported,
        "fields": _fields(each.fields) if each.fields else None,
        "items": _property(each.items) if each.items else None,
    }
    always = {"type": each.kind.value, "description": each.doc, "required": each.required}
    return always | {key: value for key, value in optional.items() if value is not None}


def _rules(each: Json) -> Iterator[str]:
    if "unsupported" in each:
        yield f"Not supported: {each['unsupported']}."
        return
    if each["required"]:
        yield "Required."
    if "refers" in each:
        yield "A name or an id."
    if "allowed" in each:
        yield f"One of {', '.join(f'`{value}`' for value in each['allowed'])}."
    bounds = [f"{words} {each[key]:.15g}" for key, words in _BOUNDS.items() if key in each]
    if bounds:
        yield f"{'Value' if each['type'] in (Kind.INTEGER, Kind.NUMBER) else 'Length'} {', '.join(bounds)}."
    if "pattern" in each:
        yield f"Matches `{each['pattern']}`."
    if "format" in each:
        yield f"Format `{each['format']}`."
    if each.get("default") not in (None, "", [], {}):
        yield f"Default `{json.dumps(each['default'])}`."
    if "aliases" in each:
        yield f"Also spelt {', '.join(f'`{alias}`' for alias in each['aliases'])}."
    if "needs" in each:
        yield f"Needs {' and '.join(each['needs'])}."
    if "secret" in each:
        yield "Secret."
