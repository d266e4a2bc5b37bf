"""The inputs of a stack, as plain text and data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from hearth.template.data.values import UNKNOWN, Unknown


@dataclass(frozen=True)
class Bundle:
    """A template with everything that it needs. Paths start from the template's folder."""

    template: str
    files: Mapping[str, str] = field(default_factory=dict)
    environments: Sequence[str] = ()
    parameters: Mapping[str, Any] = field(default_factory=dict)
    secret_parameters: frozenset[str] = frozenset()
    # For messages only.
    template_name: str = "template"
    # Where known. Paths in an environment's registry start from its folder.
    environment_names: Sequence[str] = ()
    # Files that are there but could not be decoded. That is an error only once one is used.
    not_text: frozenset[str] = frozenset()


@dataclass(frozen=True, slots=True)
class StackIdentity:
    """What the pseudo parameters say."""

    name: str
    id: str | Unknown
    project_id: str | Unknown
    region: str | Unknown = UNKNOWN
    # For Fn::GetAZs.
    availability_zones: Sequence[str] | Unknown = UNKNOWN
