"""Answers `get_resource` and `get_attr` within one stack."""

from collections.abc import Callable, Sequence
from typing import Any

from hearth.engine.graph.nodes import Facts, Frame, Node
from hearth.resources.core.base import SHOW
from hearth.resources.core.container import Container, Inside
from hearth.resources.heat.nested_template import NESTED_TEMPLATE
from hearth.template.data.errors import Problem, TemplateError, suggestion
from hearth.template.data.values import UNKNOWN, Value, select


class Reader:
    def __init__(self, frame: Frame, facts: Facts) -> None:
        self._frame = frame
        self._facts = facts
        self._secrecy = frame.scope.secrecy

    def reference(self, name: str) -> Value:
        node = self._frame.nodes.get(name)
        if node is None or node.broken:
            return Value(UNKNOWN)
        if isinstance(container := node.type, Container):
            return self._inside(node, ("", ""), container.read_reference)
        foreseen = node.type.foresee_reference(node.props)
        if foreseen == UNKNOWN or node.definition.external_id is not None:
            reference = self._facts.reference(node)
            if node.type.secret_reference:
                return self._secret(reference)
            carried = node.type.reference_carries_props and bool(node.secret)
            given = node.definition.external_id
            return Value(reference, carried or (isinstance(given, str) and self._secrecy.masker.knows(given)))
        return Value(foreseen, "name" in node.secret)

    def attribute(self, name: str, attribute: str, path: Sequence[Any]) -> Value:
        node = self._frame.nodes.get(name)
        if node is None or node.broken:
            return Value(UNKNOWN)
        if complaint := missing_attribute(node, attribute):
            raise TemplateError(Problem(complaint))
        if isinstance(container := node.type, Container):
            assert node.expansion
            if node.expansion.tentative:
                return Value(UNKNOWN)
            if attribute == SHOW and not container.has_attribute(node.expansion, SHOW):
                return Value(None)
            if path and container is NESTED_TEMPLATE and attribute in node.expansion.scope.output_names:
                whole = self.attribute(name, attribute, ())  # worked out once for all who pick from it
                return Value(select(whole.data, path), whole.secret)
            key = attribute, repr(path)
            return self._inside(node, key, lambda inside: container.read_attribute(inside, attribute, path))
        external = node.definition.external_id is not None
        data = UNKNOWN if external else node.type.foresee(node.props, attribute)
        if data == UNKNOWN:
            data = self._facts.attribute(node, attribute)
        declared = node.type.attributes.get(attribute)
        if declared and declared.secret:
            return self._secret(select(data, path))
        return Value(select(data, path), node.type.follows(attribute, node.secret))

    def attributes(self, name: str) -> Value:
        node = self._frame.nodes.get(name)
        if node is None or node.broken:
            return Value(UNKNOWN)
        values = {attribute: self.attribute(name, attribute, ()) for attribute in attribute_names(node)}
        secret = any(value.secret for value in values.values())
        return Value({attribute: value.data for attribute, value in values.items()}, secret)

    def _secret(self, data: Any) -> Value:
        if isinstance(data, str):
            self._secrecy.hide_generated(data)
        return Value(data, secret=True)

    def _inside(self, node: Node, key: tuple[str, str], read: Callable[[Inside], Value]) -> Value:
        # Outputs that each read a nested output twice would otherwise double the work at every level.
        memo = self._facts.memo
        if (node.path, *key) not in memo:
            assert node.expansion and node.inner
            memo[node.path, *key] = read(Inside(node.expansion, Reader(node.inner, self._facts), node.props))
        return memo[node.path, *key]


def missing_attribute(node: Node, attribute: Any) -> str | None:
    """The complaint, if the node has no such attribute."""
    if not isinstance(attribute, str):
        return f"The name of an attribute of {node.name} must be a string."
    if isinstance(node.type, Container):
        known = node.expansion is None or node.type.has_attribute(node.expansion, attribute)
    else:
        known = node.type.unchecked or node.type.open_attributes or attribute in node.type.attributes
    if known or attribute == SHOW:
        return None
    near = suggestion(attribute, attribute_names(node))
    return f"{node.name} ({node.type_name}) has no attribute {attribute}.{near}"


def attribute_names(node: Node) -> Sequence[str]:
    if isinstance(node.type, Container) and node.expansion:
        return node.type.attribute_names(node.expansion)
    return [name for name, declared in node.type.attributes.items() if not declared.hidden]
