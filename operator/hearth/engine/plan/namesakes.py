"""Tells whether a literal name can mean a resource of the Stack that has that name too.

Heat looks a name up when the resource that gives it has its turn. So an object that exists already wins over
a namesake that the Stack makes later, or at the same time.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from hearth.cloud.wire import Json
from hearth.engine.graph.nodes import Graph, Node
from hearth.engine.graph.peers import GraphPeers
from hearth.engine.model.record import Place
from hearth.engine.plan.items import PlanFacts
from hearth.engine.plan.names import Name, Namesake
from hearth.template.data.checkpoints import checkpoint
from hearth.template.data.values import UNKNOWN, Unknown


class Namesakes:
    """As one whole survey found the Stack. A later survey's nodes are known here by their paths."""

    def __init__(self, graph: Graph, peers: GraphPeers, facts: PlanFacts) -> None:
        self._graph, self._nodes, self._peers, self._facts = graph, graph.nodes, peers, facts
        self._elsewhere: dict[Place, Namesakes] = {}
        self._within: dict[Name, dict[Node, list[Node]]] = {}
        """The resources with a name, under themselves and under each nested stack around them."""

    def at(self, place: Place | None) -> "Namesakes":
        if place and place not in self._elsewhere:
            self._elsewhere[place] = Namesakes(self._graph, self._peers.at(place), self._facts)
        return self._elsewhere[place] if place else self

    def may_be_named(self, kind: str, name: str) -> bool:
        """Whether the Stack itself may make an object that goes by this name."""
        return bool(self._peers.named(kind, name) or self._peers.named(kind, UNKNOWN))

    def must_wait(self, kind: str, name: str) -> bool:
        """Only a name that is not known yet can still make this one right."""
        return not self._peers.named(kind, name) and bool(self._peers.named(kind, UNKNOWN))

    def stand_in(self, path: str, kind: str, value: str) -> Any:
        """The id, perhaps unknown, of the Stack's own resource that the one at `path` can mean by `value`."""
        node, named = self._nodes.get(path), self._peers.named(kind, value)
        peer = self._peers.behind(value, kind)
        if node and named and not peer:
            awaited = self._awaited(node, kind, value)
            peer = awaited.pop() if len(awaited) == 1 else None
        if not node or not peer or (peer is node and named):
            return None
        if (record := self._facts.survivor(peer)) and record.physical_id:
            return record.physical_id
        comes_first = peer in node.implicit or len(named) > 1
        return Unknown(peer.path) if comes_first else None

    def of(self, kind: str, name: str, nodes: Sequence[Node]) -> Namesake | None:
        if not (named := self._peers.named(kind, name)):
            return next(
                (Namesake(peer.path, certain=False) for peer in self._peers.named(kind, UNKNOWN)), None
            )
        adopted = {self._facts.items[peer.path].adopts for peer in named}
        posted = [r for peer in named for r in self._facts.ledger.at(peer.path) if r.doubt or r.posting]

        def may_be(found: Json) -> bool:
            """Where there is no marker to tell, a create call that went unanswered may have made it."""
            unmarked = (record for record in posted if not record.declared.carries_marker)
            return found["id"] in adopted or any(found["id"] not in record.foreign for record in unmarked)

        usable = all(self.stand_in(node.path, kind, name) for node in nodes)
        awaited = any(self._awaited(node, kind, name) for node in nodes)
        return Namesake(named[0].path, usable=usable, awaited=awaited, may_be=may_be)

    def _awaited(self, node: Node, kind: str, name: str) -> set[Node]:
        """The resources with that name that the template's own order puts before this one."""
        if (kind, name) not in self._within:
            self._within[kind, name] = defaultdict(list)
            for peer in self._peers.named(kind, name):
                for around in peer.lineage():
                    self._within[kind, name][around].append(peer)
        within = self._within[kind, name]
        return {peer for other in _before(node) for peer in within.get(other, ())}


def _before(node: Node) -> set[Node]:
    """All that it, or a nested stack around it, leads to by `depends_on` and by references."""
    pending = [other for each in node.lineage() for other in each.depends_on]
    seen = set(pending)
    while pending:
        checkpoint()
        pending += (fresh := set(pending.pop().depends_on) - seen)
        seen |= fresh
    return seen
