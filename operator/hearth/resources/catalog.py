"""The resource types: each file in the sub-packages, and those that other packages add."""

import importlib
import pkgutil
from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING

from hearth import resources
from hearth.resources.core.base import ResourceType
from hearth.resources.unsupported import UNSUPPORTED
from hearth.template.data.errors import suggestion

if TYPE_CHECKING:
    from hearth.resources.plugins import Plugins

# Where to look first, by how a name starts. Otherwise its second word names the folder.
_HOMES: Mapping[str, tuple[str, ...]] = {
    "AWS::CloudFormation::": ("heat", "signals"),
    "AWS::": ("aws",),
    "OS::Heat::InstanceGroup": ("aws",),
    "OS::Heat::": ("heat", "signals"),
    "": (),
}
_PARTS_ONLY = "Hearth::"


@cache
def built_in_types() -> Mapping[str, ResourceType]:
    """Without those that are only ever made as a part of another."""
    return {name: kind for name, kind in _with_parts().items() if not name.startswith(_PARTS_ONLY)}


@cache
def _with_parts() -> Mapping[str, ResourceType]:
    return dict(sorted(pair for family in _families() for pair in _types_of(family).items()))


@cache
def _families() -> list[str]:
    packages = (found.name for found in pkgutil.iter_modules(resources.__path__) if found.ispkg)
    return [name for name in packages if name not in ("core", "helpers")]


@cache
def _types_of(family: str) -> Mapping[str, ResourceType]:
    package, types = importlib.import_module(f"{resources.__name__}.{family}"), {}
    for found in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        for member in vars(importlib.import_module(found.name)).values():
            is_type = isinstance(member, type) and issubclass(member, ResourceType)
            if is_type and member.__module__ == found.name and "name" in vars(member):
                types[member.name] = member()
    return types


@cache
def added() -> "Plugins":
    from hearth.resources import plugins  # slow, and most runs never get here

    return plugins.load(built_in_types())


def all_types(*, with_parts: bool = False) -> Mapping[str, ResourceType]:
    """Every type by name, in order."""
    return dict(sorted({**(_with_parts() if with_parts else built_in_types()), **added().types}.items()))


def find_type(name: str) -> ResourceType | None:
    """OS::Nova::Server is looked for in nova/ first, so that a command imports only what it needs."""
    likely = next(families for start, families in _HOMES.items() if name.startswith(start))
    for family in likely or (name.partition("::")[2].partition("::")[0].lower(),):
        if family in _families() and name in _types_of(family):
            return _types_of(family)[name]
    return built_in_types().get(name) or added().types.get(name)


def native_name(name: str) -> str:
    """The type that this one `counts_as`, or else itself."""
    declared = find_type(name)
    return (declared.counts_as if declared else "") or name


def why_missing(name: str) -> str:
    """What to tell a user whose template has a type that `find_type` does not know."""
    if name in added().problems:
        return added().problems[name]
    if name in UNSUPPORTED:
        return f"The resource type {name} is not supported. {UNSUPPORTED[name]}"
    return f"Unknown resource type {name}.{suggestion(name, all_types())}"
