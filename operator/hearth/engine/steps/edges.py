"""Turns the graph's edges into the ledger's, which say what must outlive a record.

A long list of edges is stored once, as a junction: a record that stands for no object and only needs others.
Its id is a digest of that list, so it never changes, and all who need the same records share it.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain

from hearth.engine.graph.nodes import Crowd, Node
from hearth.engine.ledger.ledger import Ledger
from hearth.engine.model.goals import digest
from hearth.engine.model.record import FEW_EDGES, Junction, Record


class Edges:
    """A value flows through a resource with no cloud object, so whoever reads it needs what it came from."""

    def __init__(self, ledger: Ledger, done: Mapping[Node, Record]) -> None:
        self._ledger, self._done = ledger, done
        self._inherited: dict[Node, list[str]] = {}
        self._passed_on: dict[Node | Crowd, list[str]] = {}
        self._durable: set[str] = set()

    async def of(self, node: Node) -> list[str]:
        """Once all that the node waits for is done."""
        parent, waits = node.frame.parent, node.waits_for
        carried = [self._inherited[parent] if parent else [], *map(self._carried_by, waits)]
        direct = ([self._done[other].id] for other in waits if isinstance(other, Node))
        edges = self._join([*carried, *direct])
        if not node.type.in_cloud:
            self._passed_on[node] = self._join(carried)
        if node.inner:
            self._inherited[node] = edges
        # A junction may be in another chunk than the record that is about to rely on it.
        if fresh := [each for each in edges if each not in self._durable and self._is_junction(each)]:
            await self._ledger.flush()
            self._durable.update(fresh)
        return edges

    async def drop_unused(self) -> None:
        """Not while nodes are running: a junction is made before the first record that needs it."""
        ledger = self._ledger
        unused = [junction for junction in ledger.junctions() if not ledger.is_needed(junction)]
        if unused:
            await ledger.flush()
        for junction in unused:
            ledger.remove(junction)
            needed = filter(None, map(ledger.get, junction.needs))
            unused += [other for other in needed if other.junction and not ledger.is_needed(other)]

    def _carried_by(self, other: Node | Crowd) -> list[str]:
        if isinstance(other, Crowd):
            if other not in self._passed_on:
                self._passed_on[other] = self._join([[self._done[node].id] for node in other.nodes])
            return self._passed_on[other]
        own = [self._done[other].id] if other.type.in_cloud or other.inner else []
        return [*self._passed_on.get(other, ()), *own]

    def _join(self, lists: Sequence[list[str]]) -> list[str]:
        edges = list(dict.fromkeys(chain.from_iterable(lists)))
        if len(edges) <= FEW_EDGES:
            return edges
        return [self._junction(self._junction(each) for each in lists if each)]

    def _junction(self, edges: Iterable[str]) -> str:
        needs = sorted(set(edges))
        if len(needs) == 1:
            return needs[0]
        key = digest(needs)[:16]
        if not self._ledger.get(key):
            record = Record(id=key, serial=0, path="/", type="", changed_at=0, role=Junction(), needs=needs)
            self._ledger.put(record)
        return key

    def _is_junction(self, record_id: str) -> bool:
        return bool((record := self._ledger.get(record_id)) and record.junction)
