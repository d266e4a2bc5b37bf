"""Loads the types that other packages add. A broken one costs only the Stacks that use it."""

import logging
from collections.abc import Container
from dataclasses import dataclass, field
from importlib.metadata import EntryPoint, entry_points

from hearth.resources.core.base import ResourceType
from hearth.resources.core.schema import Attribute, Property

ENTRY_POINT = "hearth.resource_types"
logger = logging.getLogger(__name__)


@dataclass
class Plugins:
    """Both are keyed by the type's name, which is also its entry point's."""

    types: dict[str, ResourceType] = field(default_factory=dict)
    problems: dict[str, str] = field(default_factory=dict)


def load(built_in: Container[str]) -> Plugins:
    found, entries = Plugins(), list(entry_points(group=ENTRY_POINT))
    names = [entry.name for entry in entries]
    for entry in entries:
        try:
            if entry.name in built_in:
                raise ValueError("a built-in type has that name")
            if names.count(entry.name) > 1:
                # Which one won would depend on the order of installation.
                raise ValueError("another package adds a type of that name")
            found.types[entry.name] = _instance(entry)
        except (Exception, SystemExit) as error:
            package = entry.dist.name if entry.dist else entry.module
            problem = f"The type {entry.name} of the package {package} cannot be loaded"
            found.problems[entry.name] = f"{problem}: {type(error).__name__}: {error}"
            logger.warning("%s", found.problems[entry.name])
    return found


def _instance(entry: EntryPoint) -> ResourceType:
    declared = entry.load()
    if not (isinstance(declared, type) and issubclass(declared, ResourceType)):
        raise TypeError(f"{entry.value} is not a subclass of ResourceType")
    if getattr(declared, "name", None) != entry.name:
        raise ValueError("the class's name must be the same as the entry point's")
    if not isinstance(getattr(declared, "summary", None), str):
        raise ValueError("the class has no summary")
    if not all(isinstance(each, Property) for each in declared.properties.values()):
        raise TypeError("each of its properties must be a Property")
    if not all(isinstance(each, Attribute) for each in declared.attributes.values()):
        raise TypeError("each of its attributes must be an Attribute")
    return declared()
