"""Adds the edges that templates leave unsaid, across stack boundaries, unless one would close a cycle."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import Any, cast

from hearth.engine.graph.nodes import Facts, Graph, Node
from hearth.resources.context import Peer
from hearth.resources.lookups import map_references
from hearth.template.values import UNKNOWN, Unknown

_Vertex = tuple[str, bool]
"""A path, and whether this is the opening of a container rather than the completion of a node."""


class GraphPeers:
    def __init__(self, graph: Graph, facts: Facts) -> None:
        self._nodes = graph.nodes
        self._by_type: defaultdict[str, list[Node]] = defaultdict(list)
        self._by_id: dict[str, Node] = {}
        self._by_name: defaultdict[tuple[str, Any], list[Node]] = defaultdict(list)
        self._by_value: dict[tuple[str, str], defaultdict[Hashable, list[Node]]] = {}
        for node in graph.nodes.values():
            if node.broken or node.inner:
                continue
            self._by_type[node.type_name].append(node)
            if kind := node.type.kind:
                if isinstance(reference := facts.reference(node), str):
                    self._by_id[reference] = node
                name = node.props.get("name")
                self._by_name[kind, UNKNOWN if isinstance(name, Unknown) else name].append(node)

    def behind(self, value: Any, kind: str) -> Node | None:
        if isinstance(value, Unknown):
            return self._nodes.get(value.ref or "")
        if not isinstance(value, str):
            return None
        named = self._by_name.get((kind, value), [])
        return self._by_id.get(value) or (named[0] if len(named) == 1 else None)

    def may_be_named(self, kind: str, name: str) -> bool:
        """Whether the Stack itself may make an object that goes by this name."""
        return (kind, name) in self._by_name or (kind, UNKNOWN) in self._by_name

    def naming(self, type_name: str, prop: str, value: Any) -> Sequence[Peer]:
        candidates = self._by_type.get(type_name, [])
        if not candidates or value is None:
            return []
        kind = _kind_of(candidates[0], prop)
        if (type_name, prop) not in self._by_value:
            index = self._by_value[type_name, prop] = defaultdict(list)
            for node in candidates:
                if (found := _dig(node.props, prop)) is not None:
                    index[self._identity(found, kind)].append(node)
        index, identity = self._by_value[type_name, prop], self._identity(value, kind)
        if identity == UNKNOWN:
            return [node for nodes in index.values() for node in nodes]
        return [*index.get(identity, ()), *index.get(UNKNOWN, ())]

    def of_type(self, type_name: str) -> Sequence[Peer]:
        return self._by_type.get(type_name, [])

    def _identity(self, value: Any, kind: str) -> Hashable:
        return self.behind(value, kind) or (UNKNOWN if isinstance(value, Unknown) else str(value))


def _kind_of(node: Node, prop: str) -> str:
    fields, kind = node.type.properties, None
    for name in prop.split("."):
        kind, fields = (fields[name].refers, fields[name].fields or {}) if name in fields else (None, {})
    return kind or ""


def _dig(value: Any, prop: str) -> Any:
    for name in prop.split("."):
        if isinstance(value, dict):
            value = value.get(name)
    return value


def add_implicit_edges(graph: Graph, peers: GraphPeers) -> None:
    wanted = [
        (node, peer)
        for node in graph.nodes.values()
        if node.props and not node.broken
        for peer in dict.fromkeys([*_named_peers(node, peers), *node.type.waits_for(node.props, peers)])
        if peer is not node
    ]
    if not wanted:
        return
    edges = cast(list[tuple[Node, Node]], wanted)
    waits = _explicit_waits(graph)
    acyclic = _acyclic_with(waits, edges)
    # Heat's own edges, those within one stack, win over those that cross stacks.
    for node, peer in sorted(edges, key=lambda edge: edge[0].frame is not edge[1].frame):
        if acyclic or not _reaches(waits, (peer.path, False), (node.path, False)):
            waits[node.path, False].append((peer.path, False))
            node.implicit.append(peer)


def _named_peers(node: Node, peers: GraphPeers) -> list[Node]:
    """Resources of the Stack that this one gives by their literal name."""
    found: list[Node] = []

    def note(kind: str, value: str) -> None:
        if (peer := peers.behind(value, kind)) and peer.props.get("name") == value:
            found.append(peer)

    map_references(node.type.properties, node.props, note)
    return found


def _explicit_waits(graph: Graph) -> defaultdict[_Vertex, list[_Vertex]]:
    waits: defaultdict[_Vertex, list[_Vertex]] = defaultdict(list)
    for node in graph.nodes.values():
        start = node.path, node.inner is not None
        waits[start] += [(other.path, False) for other in node.waits_for]
        if parent := node.frame.parent:
            waits[start].append((parent.path, True))
        if node.inner:
            waits[node.path, False] += [start, *((member.path, False) for member in node.members)]
        if node.expansion and node.expansion.batches:
            for earlier, later in pairwise(node.members):
                waits[later.path, later.inner is not None].append((earlier.path, False))
    return waits


def _acyclic_with(waits: dict[_Vertex, list[_Vertex]], edges: list[tuple[Node, Node]]) -> bool:
    sorter = TopologicalSorter(waits)
    for node, peer in edges:
        sorter.add((node.path, False), (peer.path, False))
    try:
        sorter.prepare()
    except CycleError:
        return False
    return True


def _reaches(waits: dict[_Vertex, list[_Vertex]], start: _Vertex, goal: _Vertex) -> bool:
    seen, frontier = {start}, [start]
    while frontier and goal not in seen:
        for vertex in waits.get(frontier.pop(), ()):
            if vertex not in seen:
                seen.add(vertex)
                frontier.append(vertex)
    return goal in seen
