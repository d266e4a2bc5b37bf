"""Turns a template's data into a tree of expressions, once for all the stacks that use the template.

A mistake becomes a node of the tree rather than an error at once: Heat never looks into the branch that
an `if` does not take, and which branch that is depends on each stack's parameters.
"""

from collections.abc import Container
from dataclasses import dataclass, field
from typing import Any

from hearth.template.data.errors import Location, Problem, Refusal
from hearth.template.data.sizes import ITEM_BYTES, scalar_size, text_size
from hearth.template.data.values import UNKNOWN
from hearth.template.files.documents import Document
from hearth.template.functions import lookups
from hearth.template.functions.base import Function
from hearth.template.syntax.versions import Dialect, first_version_with

# What a two-argument `if` gives when its condition is false: the enclosing list or map drops it.
OMITTED: Any = object()


@dataclass(slots=True)
class Literal:
    data: Any
    size: int = ITEM_BYTES


@dataclass(slots=True)
class Given:
    """What was evaluated elsewhere, and is as secret as it was there."""

    node: "Node"
    secret: bool


@dataclass(slots=True)
class ListOf:
    items: list["Node"]


@dataclass(slots=True)
class MapOf:
    items: dict[str, "Node"]


@dataclass(slots=True)
class Call:
    name: str
    function: Function
    arguments: "Node"
    location: Location


@dataclass(slots=True)
class If:
    name: str
    condition: "Node"
    then: "Node"
    otherwise: "Node"
    location: Location


@dataclass(slots=True)
class Mistake:
    """`syntax` marks a mistake that counts even in a resource whose condition is false."""

    message: str
    location: Location
    syntax: bool = True


Node = Literal | Given | ListOf | MapOf | Call | If | Mistake


def is_function(node: Node) -> bool:
    return isinstance(node, Call | If | Mistake)


def written(node: Node) -> Any:
    """The data as written, with an Unknown in place of each function."""
    if isinstance(node, ListOf):
        return [written(item) for item in node.items]
    if isinstance(node, MapOf):
        return {key: written(item) for key, item in node.items.items()}
    return node.data if isinstance(node, Literal) else UNKNOWN


def children(node: Node) -> dict[Any, Node]:
    """The items of a list or a map, by index or key."""
    if isinstance(node, ListOf):
        return dict(enumerate(node.items))
    if isinstance(node, MapOf):
        return node.items
    if isinstance(node, Literal) and isinstance(node.data, list | dict):
        items = node.data.items() if isinstance(node.data, dict) else enumerate(node.data)
        share = node.size // max(1, len(node.data))
        return {key: Literal(item, share) for key, item in items}
    return {}


@dataclass
class Compiler:
    document: Document
    dialect: Dialect
    resources: Container[str]
    # The place of data that is not from the document.
    fallback: Location | None = None
    warnings: list[Problem] = field(default_factory=list)

    def compile(self, data: Any, condition: bool = False) -> Node:
        if isinstance(data, dict):
            if len(data) == 1 and (call := self._call(data, condition)):
                return call
            entries = {key: self.compile(item, condition) for key, item in data.items()}
            return _literal(data, list(entries.values()), sum(map(text_size, data))) or MapOf(entries)
        if isinstance(data, list):
            items = [self.compile(item, condition) for item in data]
            return _literal(data, items, 0) or ListOf(items)
        return Literal(data, ITEM_BYTES + scalar_size(data))

    def _call(self, data: dict[str, Any], condition: bool) -> Node | None:
        ((name, arguments),) = data.items()
        dialect = self.dialect
        location = self.document.find(data, name) or self.fallback or Location(self.document.name)
        function = (dialect.condition_functions if condition else dialect.functions).get(name)
        if name in dialect.removed:
            return Mistake(f"{name} no longer exists in template version {dialect.version}.", location, False)
        if function is None and (name in dialect.functions or name == dialect.if_name):
            if condition:
                return Mistake(f"{name} cannot be used in a condition.", location)
            return self._if(name, arguments, location)
        if function is None:
            self._warn_if_too_new(name, arguments, location)
            return None
        if function is lookups.REF and isinstance(arguments, str) and arguments in self.resources:
            function = lookups.GET_RESOURCE
        node = self.compile(arguments, condition)
        for check, is_syntax in ((function.syntax, True), (function.validate, False)):
            try:
                if check:
                    check(written(node))
            except Refusal as refusal:
                return Mistake(f"{name}: {refusal}", location, is_syntax)
        return Call(name, function, node, location)

    def _if(self, name: str, arguments: Any, location: Location) -> Node:
        counts = (2, 3) if self.dialect.since("2021-04-16") else (3,)
        if not isinstance(arguments, list) or len(arguments) not in counts:
            usage = "[condition, value if true, value if false]"
            return Mistake(f"{name}: The arguments must be a list: {usage}.", location)
        otherwise = self.compile(arguments[2]) if len(arguments) == 3 else Literal(OMITTED)
        return If(name, self.compile(arguments[0], True), self.compile(arguments[1]), otherwise, location)

    def _warn_if_too_new(self, name: str, arguments: Any, location: Location) -> None:
        since = self.dialect.hot and isinstance(arguments, dict | list) and first_version_with(name)
        if since and not self.dialect.since(since):
            message = f"{name} is plain data here. It is a function from template version {since} on."
            self.warnings.append(Problem(message, location))


def _literal(data: Any, items: list[Node], key_bytes: int) -> Literal | None:
    sizes = [item.size for item in items if isinstance(item, Literal)]
    return Literal(data, ITEM_BYTES + key_bytes + sum(sizes)) if len(sizes) == len(items) else None
