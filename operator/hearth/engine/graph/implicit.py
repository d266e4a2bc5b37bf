"""Adds the edges that templates leave unsaid, across stack boundaries, unless one would close a cycle.

An edge leads to a crowd, so that many ports and many subnets cost their sum. A node that cannot wait for a
whole crowd waits for the part of it that comes earlier in one order of the whole graph.
"""

from collections.abc import Iterable
from itertools import pairwise
from typing import cast

from hearth.engine.graph.nodes import Crowd, Frame, Graph, Node
from hearth.engine.graph.peers import GraphPeers
from hearth.engine.graph.sorting import in_order
from hearth.resources.helpers.lookups import map_references
from hearth.template.data.checkpoints import checkpoint
from hearth.template.data.values import UNKNOWN

_Vertex = Node | Crowd | Frame
"""A node's or a crowd's completion, or the opening of a container."""
_Wishes = dict[Node, list[Node | Crowd]]


def add_implicit_edges(graph: Graph, peers: GraphPeers) -> None:
    wishes = {node: found for node in graph.nodes.values() if (found := _wishes_of(node, peers))}
    if not wishes:
        return
    waits = _explicit_waits(graph)
    granted = _grant(waits, wishes)
    if granted is not wishes:
        # Heat's own edges, those within one stack, win over those that cross stacks.
        local = _grant(waits, {node: _within(node.frame, found) for node, found in wishes.items()})
        for node, found in local.items():
            waits[node] += found
        granted = _grant(waits | _crowds(local), wishes)
    for node, found in granted.items():
        node.implicit = found


def _wishes_of(node: Node, peers: GraphPeers) -> list[Node | Crowd]:
    checkpoint()
    if node.broken or node.inner or not node.props:
        return []
    peers = peers.at(node.place if node.is_placed else UNKNOWN)
    declared = cast(Iterable[Node | Crowd], node.type.waits_for(node.props, peers))
    return [peer for peer in dict.fromkeys([*_named_peers(node, peers), *declared]) if peer is not node]


def _named_peers(node: Node, peers: GraphPeers) -> list[Node]:
    """Resources of the Stack that this one gives by their literal name."""
    found: list[Node] = []

    def note(kind: str, value: str) -> None:
        if (peer := peers.behind(value, kind)) and peer.props.get("name") == value:
            found.append(peer)

    map_references(node.type.properties, node.props, note)
    return found


def _explicit_waits(graph: Graph) -> dict[_Vertex, list[_Vertex]]:
    waits: dict[_Vertex, list[_Vertex]] = {}
    for node in graph.nodes.values():
        checkpoint()
        # Under undecided conditions there may be a cycle, and its last edge leads to a later node.
        earlier: list[_Vertex] = [other for other in node.depends_on if other in waits]
        if (parent := node.frame.parent) and parent.inner:
            earlier.append(parent.inner)
        waits[node.inner or node] = earlier
        if node.inner:
            waits[node] = [node.inner, *node.members]
    for node in graph.nodes.values():
        if node.expansion and node.expansion.batches:
            for first, second in pairwise(node.members):
                waits[second.inner or second].append(first)
    return waits


def _crowds(wishes: _Wishes) -> dict[_Vertex, list[_Vertex]]:
    crowds = dict.fromkeys(peer for found in wishes.values() for peer in found if isinstance(peer, Crowd))
    return {crowd: list(crowd.nodes) for crowd in crowds}


def _within(frame: Frame, peers: list[Node | Crowd]) -> list[Node | Crowd]:
    found = (
        peer.within(frame) if isinstance(peer, Crowd) else peer.frame is frame and peer for peer in peers
    )
    return [peer for peer in found if peer]


def _grant(waits: dict[_Vertex, list[_Vertex]], wishes: _Wishes) -> _Wishes:
    """`wishes` itself, if they close no cycle."""
    order, all_met = in_order(waits | _crowds(wishes), cast(dict[_Vertex, list[_Vertex]], wishes))
    if all_met:
        return wishes
    rank = {vertex: number for number, vertex in enumerate(order)}.__getitem__
    granted: _Wishes = {node: [] for node in wishes}
    for node, found in wishes.items():
        checkpoint()
        for peer in found:
            if rank(peer) < rank(node):
                granted[node].append(peer)
            elif isinstance(peer, Crowd):
                granted[node] += peer.before(rank, rank(node))
    return granted
