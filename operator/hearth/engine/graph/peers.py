"""Answers a type's questions about the rest of the Stack."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

from hearth.engine.graph.nodes import Facts, Graph, Node
from hearth.resources.context import Peer
from hearth.template.values import UNKNOWN, Unknown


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

    def before(self, others: Iterable[Peer], place: Callable[[Any], float], bound: float) -> Sequence[Peer]:
        return [peer for peer in others if place(peer) < bound]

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
