"""A parsed template: what is the same for every stack that uses it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from hearth.template.data.errors import Location, Problem, TemplateError, suggestion
from hearth.template.files.documents import Document
from hearth.template.syntax.constraints import Constraint
from hearth.template.syntax.expressions import Node
from hearth.template.syntax.versions import Dialect

_MOST_PROBLEMS = 200
_MOST_HINTS = 20


@dataclass(frozen=True, slots=True)
class Parameter:
    name: str
    # None if the declaration is broken, which has been reported.
    type: str | None
    location: Location
    default: Any = None
    constraints: tuple[Constraint, ...] = ()
    hidden: bool = False
    immutable: bool = False
    # Why the default breaks the constraints, if it does.
    bad_default: Problem | None = None


@dataclass(slots=True)
class WrittenResource:
    name: str
    type: str
    # The keys that lead to it in the document. For a group's member, those of the group.
    path: tuple[str, ...]
    location: Location
    properties: dict[str, Node] = field(default_factory=dict)
    depends_on: Sequence[str] = ()
    # By their HOT names: metadata, update_policy, deletion_policy, external_id and condition.
    fields: dict[str, Node] = field(default_factory=dict)
    description: str = ""


@dataclass(frozen=True, slots=True)
class Output:
    value: Node
    condition: Node | None
    location: Location


@dataclass(eq=False)
class Template:
    name: str
    # The name that its relative paths start from.
    base: str
    document: Document
    dialect: Dialect
    parameters: dict[str, Parameter] = field(default_factory=dict)
    mappings: Any = field(default_factory=dict)
    conditions: dict[str, Node] = field(default_factory=dict)
    resources: dict[str, WrittenResource] = field(default_factory=dict)
    outputs: dict[str, Output] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)
    _hints: dict[tuple[str, str], str] = field(default_factory=dict)

    def locate(self, *path: Any) -> Location:
        return self.document.locate(*path)

    def locate_section(self, section: str, *path: Any) -> Location:
        return self.locate(self.dialect.key(section), *path)

    def complain(self, message: str, *path: Any, resource: str = "") -> None:
        self.problems.append(Problem(message, self.locate(*path), resource))
        if len(self.problems) >= _MOST_PROBLEMS:
            raise TemplateError(*self.problems)

    def hint(self, what: str, name: Any, known: Iterable[str]) -> str:
        """A near miss for a name. Finding one is slow, so only a template's first few mistakes get one."""
        key = (what, str(name))
        if key not in self._hints and len(self._hints) < _MOST_HINTS:
            self._hints[key] = suggestion(name, known)
        return self._hints.get(key, "")
