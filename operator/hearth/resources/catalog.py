"""The resource types: each file in the sub-packages, and those that other packages add."""

import importlib
import pkgutil
from collections.abc import Iterator, Mapping
from functools import cache
from typing import TYPE_CHECKING

from hearth import resources
from hearth.resources.base import ResourceType
from hearth.resources.unsupported import UNSUPPORTED
from hearth.template.errors import suggestion

_TOP_LEVEL = resources.__name__.count(".") + 1

if TYPE_CHECKING:
    from hearth.resources.plugins import Plugins


@cache
def built_in_types() -> Mapping[str, ResourceType]:
    return {declared.name: declared() for declared in sorted(_declared(), key=lambda each: each.name)}


def _declared() -> Iterator[type[ResourceType]]:
    for found in pkgutil.walk_packages(resources.__path__, f"{resources.__name__}."):
        if found.name.count(".") == _TOP_LEVEL:
            continue
        for member in vars(importlib.import_module(found.name)).values():
            is_type = isinstance(member, type) and issubclass(member, ResourceType)
            if is_type and member.__module__ == found.name and "name" in vars(member):
                yield member


@cache
def added() -> "Plugins":
    from hearth.resources import plugins  # slow, and most runs never get here

    return plugins.load(built_in_types())


def all_types() -> Mapping[str, ResourceType]:
    """Every type by name, in order."""
    return dict(sorted({**built_in_types(), **added().types}.items()))


def find_type(name: str) -> ResourceType | None:
    return built_in_types().get(name) or added().types.get(name)


def why_missing(name: str) -> str:
    """What to tell a user whose template has a type that `find_type` does not know."""
    if name in added().problems:
        return added().problems[name]
    if name in UNSUPPORTED:
        return f"The resource type {name} is not supported. {UNSUPPORTED[name]}"
    return f"Unknown resource type {name}.{suggestion(name, all_types())}"
