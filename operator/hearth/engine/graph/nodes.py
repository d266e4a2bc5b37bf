"""The graph's shape, and what it needs to be told about the world."""

import hashlib
import uuid
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, MutableMapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from hearth.cloud.traffic import Way
from hearth.cloud.wire import Json
from hearth.engine.model.record import Place
from hearth.resources.core.base import ResourceType
from hearth.resources.core.container import Expansion
from hearth.resources.core.schema import Props
from hearth.template.data.values import UNKNOWN, Unknown, Value
from hearth.template.evaluation.definitions import Definition
from hearth.template.evaluation.scope import Scope
from hearth.template.syntax.guards import Guards

Memo = MutableMapping[tuple[str, str, str], Value]
"""What has been read from containers, by path, attribute and the path into that."""


@dataclass(eq=False, slots=True)
class Frame:
    """One stack, root or nested. Its nodes are in an order in which each follows what it depends on."""

    scope: Scope
    parent: "Node | None" = None
    nodes: "dict[str, Node]" = field(default_factory=dict)
    spare: bool = False


@dataclass(eq=False, slots=True)
class Node:
    path: str
    name: str
    frame: Frame
    type: ResourceType
    certain: bool = True
    """False if it may turn out not to exist, once more values are known."""
    broken: bool = False
    exact: bool = False
    """It was evaluated with every value known."""
    guards: Guards = frozenset()
    props: Props = field(default_factory=dict)
    secret: frozenset[str] = frozenset()
    implicit: "list[Node | Crowd]" = field(default_factory=list)
    expansion: Expansion | None = None
    update_policy: Value | None = None
    """A container's."""
    inner: Frame | None = None
    spares: Frame | None = None
    leads_to: Place | Unknown | None = None
    """A container's: the place of its members."""

    @property
    def is_placed(self) -> bool:
        """False while it is not known where a `context` around it leads."""
        return not (self.frame.parent and isinstance(self.frame.parent.leads_to, Unknown))

    @property
    def place(self) -> Place | None:
        place = self.frame.parent and self.frame.parent.leads_to
        return place if isinstance(place, Place) else None

    @property
    def definition(self) -> Definition:
        return self.frame.scope.definitions[self.name]

    @property
    def type_name(self) -> str:
        """A nested template goes by the name that it was written with."""
        return getattr(self.type, "name", self.definition.type)

    @property
    def depends_on(self) -> "list[Node]":
        siblings = self.frame.nodes
        return [siblings[name] for name in self.definition.depends_on if name in siblings]

    @property
    def waits_for(self) -> "list[Node | Crowd]":
        return [*self.depends_on, *self.implicit]

    @property
    def members(self) -> "list[Node]":
        return [node for frame in (self.spares, self.inner) if frame for node in frame.nodes.values()]

    def lineage(self) -> "Iterator[Node]":
        """Itself, then each container around it."""
        node: Node | None = self
        while node:
            yield node
            node = node.frame.parent


class Crowd:
    """Nodes that others wait for together. One edge to it stands for an edge to each of them."""

    def __init__(self, nodes: list[Node] | None = None) -> None:
        self.nodes = nodes or []
        self._by_frame: defaultdict[Frame, Crowd] = defaultdict(Crowd)
        self._sorted: dict[Callable[[Node], float], tuple[list[Node], dict[int, Crowd]]] = {}

    def within(self, frame: Frame) -> "Crowd | None":
        for node in () if self._by_frame else self.nodes:
            self._by_frame[node.frame].nodes.append(node)
        return self._by_frame.get(frame)

    def before(self, place: Callable[[Node], float], bound: float) -> "list[Crowd]":
        """Those whose place is below `bound`, as a few parts that other bounds share (a Fenwick tree)."""
        if place not in self._sorted:
            self._sorted[place] = sorted(self.nodes, key=place), {}
        nodes, parts = self._sorted[place]
        found, end = [], bisect_left(nodes, bound, key=place)
        while end:
            start = end & (end - 1)
            if end not in parts:
                parts[end] = Crowd(nodes[start:end])
            found.append(parts[end])
            end = start
        return found


@dataclass(frozen=True)
class Graph:
    root: Frame
    nodes: dict[str, Node]

    def release(self) -> None:
        """Let go of every value. Only the paths can be read after this."""
        for node in self.nodes.values():
            node.props, node.expansion = {}, None
            for frame in filter(None, (node.inner, node.spares)):
                frame.scope = self.root.scope


@dataclass(frozen=True)
class Nesting:
    """What is remembered of a nested stack."""

    name: str
    id: str
    data: Json = field(default_factory=dict)
    created: bool = False


class Facts:
    """The world as one evaluation sees it. This one knows nothing: no resource exists yet."""

    strict = True
    """Whether to report mistakes in resources that may turn out not to exist."""

    def __init__(self, seed: str = "") -> None:
        self._seed = seed
        self.memo: Memo = {}

    def reference(self, node: Node) -> Any:
        return Unknown(node.path)

    def attribute(self, node: Node, name: str) -> Any:
        return UNKNOWN

    def nesting(self, node: Node) -> Nesting:
        """A new nested stack's name and id follow from its path, so that a plan can know them."""
        digest = hashlib.sha256(f"{self._seed}/{node.path}".encode())
        name = f"{node.frame.scope.identity.name}-{node.name}-{digest.hexdigest()[-12:]}"
        return Nesting(name, str(uuid.UUID(bytes=digest.digest()[:16], version=4)))

    def place(self, node: Node, context: Way | Unknown) -> Place | Unknown | None:
        """Where a container's context leads. Offline, all places are alike."""
        return None

    def zones(self, place: Place | None) -> Sequence[str] | Unknown:
        return UNKNOWN

    def member_references(self, node: Node) -> Mapping[str, Any]:
        return {}

    def serving_members(self, node: Node) -> set[str]:
        return set()

    def visit(self, node: Node) -> None:
        """Called once a node is evaluated, before anything reads it. May raise `TemplateError`."""

    def spares_needed(self, node: Node) -> int:
        """Called once a container's members are all visited."""
        return 0
