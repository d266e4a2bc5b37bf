"""Answers a type's questions about the rest of the Stack. Those who ask alike share one crowd."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, cast

from hearth.engine.graph.nodes import Crowd, Facts, Graph, Node
from hearth.engine.model.record import Place
from hearth.resources.core.context import Peer, Peers
from hearth.resources.core.schema import Props
from hearth.template.data.values import UNKNOWN, Unknown

_ANY = object()


class GraphPeers:
    def __init__(self, graph: Graph, facts: Facts, nodes: Sequence[Node] | None = None) -> None:
        """These are the peers in the Stack's own place. `at` gives those in another."""
        self._nodes = graph.nodes
        self._elsewhere: dict[Place | Unknown | None, GraphPeers] = {}
        if nodes is None:
            by_place = defaultdict(list)
            for node in graph.nodes.values():
                by_place[node.place if node.is_placed else UNKNOWN].append(node)
            nodes = by_place.pop(None, [])
            self._elsewhere = {place: GraphPeers(graph, facts, each) for place, each in by_place.items()}
        self._by_type: defaultdict[str, Crowd] = defaultdict(Crowd)
        self._by_id: dict[str, Node] = {}
        self._by_name: defaultdict[tuple[str, Any], list[Node]] = defaultdict(list)
        self._by_value: dict[Hashable, defaultdict[Hashable, Crowd]] = {}
        for node in nodes:
            if node.broken or node.inner:
                continue
            for type_name in filter(None, (node.type_name, node.type.counts_as)):
                self._by_type[type_name].nodes.append(node)
            if kind := node.type.kind:
                if isinstance(reference := facts.reference(node), str):
                    self._by_id[reference] = node
                name = node.props.get("name")
                self._by_name[kind, UNKNOWN if isinstance(name, Unknown) else name].append(node)

    def at(self, place: Place | Unknown | None) -> "GraphPeers":
        return self._elsewhere.get(place, self)

    def behind(self, value: Any, kind: str) -> Node | None:
        if isinstance(value, Unknown):
            return self._nodes.get(value.ref or "")
        if not isinstance(value, str):
            return None
        named = self._by_name.get((kind, value), [])
        return self._by_id.get(value) or (named[0] if len(named) == 1 else None)

    def named(self, kind: str, name: str | Unknown) -> Sequence[Node]:
        return self._by_name.get((kind, name), ())

    def naming(self, type_name: str, prop: str, value: Any) -> Sequence[Crowd]:
        if type_name not in self._by_type:
            return []
        kind = _kind_of(self._by_type[type_name].nodes[0], prop)
        return self._matching(type_name, prop, lambda node: _dig(node.props, prop), kind, value)

    def leading_to(
        self, type_name: str, trace: Callable[[Peers, Props], Any], kind: str, value: Any
    ) -> Sequence[Crowd]:
        return self._matching(type_name, trace, lambda node: trace(self, node.props), kind, value)

    def of_type(self, type_name: str) -> Sequence[Crowd]:
        return [self._by_type[type_name]] if type_name in self._by_type else []

    def before(self, others: Iterable[Peer], place: Callable[[Any], float], bound: float) -> Sequence[Crowd]:
        return [part for crowd in cast(Iterable[Crowd], others) for part in crowd.before(place, bound)]

    def _matching(
        self, type_name: str, question: Hashable, trace: Callable[[Node], Any], kind: str, value: Any
    ) -> list[Crowd]:
        if value is None or type_name not in self._by_type:
            return []
        if (type_name, question) not in self._by_value:
            index = self._by_value[type_name, question] = defaultdict(Crowd)
            for node in self._by_type[type_name].nodes:
                if (found := trace(node)) is not None:
                    index[self._identity(found, kind)].nodes.append(node)
                    index[_ANY].nodes.append(node)
        index, identity = self._by_value[type_name, question], self._identity(value, kind)
        return [
            index[key] for key in ([_ANY] if identity == UNKNOWN else [identity, UNKNOWN]) if key in index
        ]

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
