"""What can be said of a template without a cloud. It is the operator's own graph, with nothing created."""

from dataclasses import dataclass

from hearth.engine.graph.build import build
from hearth.engine.graph.nodes import Facts, Graph
from hearth.engine.graph.reader import Reader
from hearth.engine.ledger.codec import LONGEST_TEXT
from hearth.template.data.errors import Problem, TemplateError
from hearth.template.data.limits import Limits
from hearth.template.data.sizes import text_length
from hearth.template.data.values import UNKNOWN, Value
from hearth.template.evaluation.evaluator import LimitError
from hearth.template.files.bundle import Bundle, StackIdentity
from hearth.template.library import Library
from hearth.template.secrets.masking import Masker


@dataclass(frozen=True)
class Rendering:
    graph: Graph
    outputs: dict[str, Value | TemplateError]
    warnings: list[Problem]


def render(
    bundle: Bundle, name: str, limits: Limits, *, allow_missing: bool = False, masker: Masker | None = None
) -> Rendering:
    """Raises `TemplateError` for a template that would be refused. An output may fail by itself."""
    library = Library(bundle, limits, masker=masker)
    facts = Facts(name)
    scope = library.root(StackIdentity(name, UNKNOWN, UNKNOWN), allow_missing=allow_missing)
    graph = build(scope, facts, library)
    return Rendering(graph, evaluate_outputs(graph, facts), library.warnings)


def evaluate_outputs(graph: Graph, facts: Facts) -> dict[str, Value | TemplateError]:
    scope, reader = graph.root.scope, Reader(graph.root, facts)
    outputs: dict[str, Value | TemplateError] = {}
    room = LONGEST_TEXT
    for name in scope.output_names:
        try:
            value = outputs[name] = scope.output(name, reader)
            if (length := text_length(value.data)) > room:
                raise TemplateError(Problem("The outputs are too large for the ledger."))
            room -= length
        except TemplateError as error:
            outputs[name] = error
    return outputs


def runaway(outputs: dict[str, Value | TemplateError]) -> LimitError | None:
    """An output that passes a limit refuses a template. As in Heat, one that only fails does not."""
    return next((output for output in outputs.values() if isinstance(output, LimitError)), None)
