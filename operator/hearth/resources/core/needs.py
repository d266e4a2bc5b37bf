"""What a resource needs of the cloud, from what its type and its properties declare."""

from collections.abc import Iterator
from typing import Any

from hearth.cloud.profile import profile_of
from hearth.cloud.wire import Feature
from hearth.resources.core.base import ResourceType
from hearth.resources.core.schema import Property, Props, Schema

Need = tuple[str, Feature]
"""A feature, after the dotted name of the property that needs it. That is empty if the type itself does."""


def needs_of(declared: ResourceType, props: Props) -> Iterator[Need]:
    """A value that is not known yet counts as set."""
    if collection := declared.collection:
        yield "", Feature(collection.api, profile_of(collection.api).oldest)
        if collection.extension:
            yield "", collection.extension
    yield from (("", feature) for feature in declared.needs)
    yield from _of_fields(declared.properties, props, "")
    yield from declared.needs_for(props)


def asks_for_something(declared: Property, value: Any) -> bool:
    """A property that is left out, empty or at its default needs nothing."""
    return value not in (declared.default, None, "", [], {})


def _of_fields(schema: Schema, values: Props, prefix: str) -> Iterator[Need]:
    for name, value in values.items():
        if name in schema:
            yield from _of_value(schema[name], value, prefix + name)


def _of_value(declared: Property, value: Any, name: str) -> Iterator[Need]:
    if declared.needs and asks_for_something(declared, value):
        yield from ((name, feature) for feature in declared.needs)
    if declared.fields and isinstance(value, dict):
        yield from _of_fields(declared.fields, value, f"{name}.")
    if declared.items and isinstance(value, list):
        for item in value:
            yield from _of_value(declared.items, item, name)
