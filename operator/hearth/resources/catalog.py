"""The resource types: each file in the sub-packages, and those that other packages add."""

import importlib
import pkgutil
from collections.abc import Iterator, Mapping
from functools import cache

from hearth import resources
from hearth.resources.base import ResourceType
from hearth.template.errors import suggestion

ENTRY_POINT = "hearth.resource_types"


@cache
def _built_in() -> dict[str, ResourceType]:
    return {declared.name: declared() for declared in _declared()}


def _declared() -> Iterator[type[ResourceType]]:
    for found in pkgutil.walk_packages(resources.__path__, f"{resources.__name__}."):
        for member in vars(importlib.import_module(found.name)).values():
            is_type = isinstance(member, type) and issubclass(member, ResourceType)
            if is_type and member.__module__ == found.name and "name" in vars(member):
                yield member


@cache
def all_types() -> Mapping[str, ResourceType]:
    """Every type by name, in order. An added type cannot take a built-in one's name."""
    from importlib.metadata import entry_points  # slow, and most runs never get here

    added = [entry.load()() for entry in entry_points(group=ENTRY_POINT)]
    return dict(sorted(({declared.name: declared for declared in added} | _built_in()).items()))


def find_type(name: str) -> ResourceType | None:
    return _built_in().get(name) or all_types().get(name)


def why_missing(name: str) -> str:
    """What to tell a user whose template has a type that `find_type` does not know."""
    return f"Unknown resource type {name}.{suggestion(name, all_types())}"
