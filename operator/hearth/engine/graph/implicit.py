"""Adds the edges that templates leave unsaid, across stack boundaries, unless one would close a cycle."""

from collections import defaultdict
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import cast

from hearth.engine.graph.nodes import Graph, Node
from hearth.engine.graph.peers import GraphPeers
from hearth.resources.lookups import map_references

_Vertex = tuple[str, bool]
"""A path, and whether this is the opening of a container rather than the completion of a node."""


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
