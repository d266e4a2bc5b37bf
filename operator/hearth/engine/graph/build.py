"""Walks a template and all that it nests into one graph, collecting every mistake on the way."""

import json
from collections.abc import Iterator
from dataclasses import replace
from graphlib import TopologicalSorter

from hearth.engine.graph.evaluate import Misspelt, attribute_to, evaluate
from hearth.engine.graph.nodes import Facts, Frame, Graph, Node
from hearth.engine.graph.reader import missing_attribute
from hearth.engine.ledger.codec import CHUNK_BYTES, LONGEST_TEXT, footprint, weigh
from hearth.engine.model.record import NO_TYPE
from hearth.resources.catalog import find_type, why_missing
from hearth.resources.core.base import ResourceType
from hearth.resources.heat.nested_template import NESTED_TEMPLATE
from hearth.template.data.checkpoints import checkpoint
from hearth.template.data.errors import LimitExceeded, Location, Problem, TemplateError
from hearth.template.data.outline import outline
from hearth.template.data.sizes import ITEM_BYTES, text_length
from hearth.template.evaluation.evaluator import LimitError
from hearth.template.evaluation.scope import Scope
from hearth.template.library import Library

_MOST_PROBLEMS = 200
_MOST_NAMED = 20
_BYTES_PER_YAML_NODE = 150
_LONGEST_PATH = 300
_JSON = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=lambda _: None)
_MISFIT = (
    f"Its properties do not fit the ledger, which holds {LONGEST_TEXT} bytes of one resource, "
    f"and {CHUNK_BYTES} once they are compressed."
)


def build(scope: Scope, facts: Facts, library: Library) -> Graph:
    """Raises `TemplateError`. The graph has no implicit edges yet."""
    walk = _Walk(facts, library)
    root = Frame(scope)
    try:
        walk.pay(_BYTES_PER_YAML_NODE * library.used.nodes)
        walk.frame(root, certain=True)
    except LimitError as error:
        # A path that is itself the cause must not push the cause out of a status message.
        brief = (replace(p, resource="") if len(p.resource) > _LONGEST_PATH else p for p in error.problems)
        raise LimitError(*brief) from None
    if walk.problems:
        raise TemplateError(*walk.problems.values())
    return Graph(root, walk.nodes)


class _Walk:
    def __init__(self, facts: Facts, library: Library) -> None:
        self.nodes: dict[str, Node] = {}
        # The members of a group share their mistakes, and each is told once.
        self.problems: dict[tuple[str, Location | None], Problem] = {}
        self._facts = facts
        self._limits, self._budget = library.limits, library.budget
        self._stored = self._mistakes = 0

    def frame(self, frame: Frame, *, certain: bool) -> None:
        prefix = f"{frame.parent.path}/" if frame.parent else ""
        for name in self._order(frame, prefix):
            checkpoint()
            node = Node(prefix + name, name, frame, NO_TYPE, guards=frame.scope.guards(name))
            node.certain = certain and node.definition.certain
            self._reserve(1)
            frame.nodes[name] = self.nodes[node.path] = node
            self._node(node)
        for name, attribute, location in frame.scope.attribute_uses:
            read = frame.nodes.get(name)
            # As in Heat, what a nested stack lacks fails only the property or output that reads it.
            if not read or read.broken or read.inner:
                continue
            if complaint := missing_attribute(read, attribute):
                self._report(Problem(complaint, location, prefix.rstrip("/")))

    def pay(self, size: int) -> None:
        try:
            self._budget.spend(self, size)
        except LimitExceeded as refusal:
            raise LimitError(Problem(str(refusal))) from None

    def _node(self, node: Node) -> None:
        try:
            node.type = type_of(node)
            evaluate(node, self._facts, self._reserve)
            self._weigh(node)
            self._facts.visit(node)
        except LimitError:
            raise
        except TemplateError as error:
            node.broken = True
            self._count(error)
            # No condition can take it out: at most its group's size is not known yet.
            lasting = isinstance(error, Misspelt) and all(each.definition.certain for each in node.lineage())
            if node.certain or lasting or self._facts.strict:
                for problem in error.problems:
                    self._report(
                        problem if problem.resource.startswith(node.path) else attribute_to(node, problem)
                    )
            return
        if node.inner and (expansion := node.expansion):
            guessed = expansion.tentative and expansion.scope.decided
            self.frame(node.inner, certain=node.certain and not guessed)
            if expansion.spares and (count := self._facts.spares_needed(node)):
                node.spares = Frame(expansion.spares(count), node, spare=True)
                self.frame(node.spares, certain=node.certain)

    def _order(self, frame: Frame, prefix: str) -> list[str]:
        definitions = frame.scope.definitions
        edges = {
            name: [d for d in found.depends_on if d in definitions] for name, found in definitions.items()
        }
        if not any(edges.values()):
            return list(edges)
        for cycle in _break_cycles(edges):
            if frame.scope.decided:
                shown = [*cycle[:_MOST_NAMED], "...", cycle[0]] if len(cycle) > _MOST_NAMED + 2 else cycle
                message = f"Resources depend on each other in a cycle: {' -> '.join(shown)}."
                self._report(Problem(message, definitions[cycle[0]].location, prefix + cycle[0]))
        return list(TopologicalSorter(edges).static_order())

    def _reserve(self, count: int) -> None:
        if len(self.nodes) + count > self._limits.max_resources:
            raise LimitError(
                Problem(self._limits.exceeded("max_resources", "The Stack has too many resources"))
            )

    def _weigh(self, node: Node) -> None:
        """What the ledger would refuse is told before anything is made."""
        stored, text = {} if node.inner else node.props, b""
        if fits := text_length(stored) <= LONGEST_TEXT:
            text = _JSON.encode(stored).encode(errors="replace")
        if not fits or (len(text) > CHUNK_BYTES and weigh(text) > CHUNK_BYTES):
            raise TemplateError(Problem(_MISFIT))
        # A plan holds copies of the properties, with every default filled in.
        steps, values = outline(text)
        self.pay(ITEM_BYTES * (values + len(steps)) * 2 // 3)
        self._stored += footprint(text)
        if self._stored > self._limits.max_ledger_bytes:
            what = "The resources' properties are too large for the Stack's ledger"
            raise LimitError(attribute_to(node, Problem(self._limits.exceeded("max_ledger_bytes", what))))

    def _count(self, error: TemplateError) -> None:
        """Finding a mistake is work, also where it is the same for each member or may never matter."""
        self._mistakes += min(len(error.problems), _MOST_PROBLEMS)
        if self._mistakes > 2 * self._limits.max_resources:
            raise LimitError(*(self.problems.values() or error.problems[:_MOST_PROBLEMS]))

    def _report(self, problem: Problem) -> None:
        self.problems.setdefault((problem.message, problem.location), problem)
        if len(self.problems) >= _MOST_PROBLEMS:
            raise LimitError(*self.problems.values())


def _break_cycles(edges: dict[str, list[str]]) -> Iterator[list[str]]:
    """Yields cycles, and cuts `edges` until none is left. One pass, however many cycles there are."""
    done: set[str] = set()
    for start in edges:
        trail = {} if start in done else {start: iter(edges[start])}
        while trail:
            name = next(reversed(trail))
            other = next((each for each in trail[name] if each not in done), None)
            if other is not None and other not in trail:
                trail[other] = iter(edges[other])
                continue
            if other is not None:
                names = list(trail)
                yield [*names[names.index(other) :], other]
                edges[name] = []
            done.add(name)
            trail.popitem()


def type_of(node: Node) -> ResourceType:
    implementation = node.frame.scope.implementation(node.name)
    if not isinstance(implementation, str):
        return NESTED_TEMPLATE
    if found := find_type(implementation):
        return found
    raise Misspelt(Problem(why_missing(implementation)))
