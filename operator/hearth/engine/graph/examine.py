"""Finds all of a template's mistakes in one run, and sorts them into errors and warnings."""

from typing import NamedTuple

from hearth.engine.graph.build import build
from hearth.engine.graph.nodes import Facts
from hearth.engine.graph.offline import evaluate_outputs, runaway
from hearth.template.data.errors import Problem, TemplateError
from hearth.template.data.limits import Limits
from hearth.template.data.values import UNKNOWN
from hearth.template.evaluation.evaluator import LimitError
from hearth.template.files.bundle import Bundle, StackIdentity
from hearth.template.library import Library

_NAME = "stack"


class Verdict(NamedTuple):
    errors: list[Problem]
    warnings: list[Problem]


def examine(bundle: Bundle, limits: Limits) -> Verdict:
    """With a value for every parameter, the errors are what would refuse a Stack.

    While values are still to be chosen, a mistake that hinges on a default or on a value that nobody
    gave is only a warning. Heat's template validation does not look at values at all.
    """
    first, final = _run(bundle, limits, given_only=False)
    if final or not first.errors:
        return first
    second, _ = _run(bundle, limits, given_only=True)
    lasting = {problem.location for problem in second.errors}
    errors = [problem for problem in first.errors if problem.location in lasting]
    doubts = [problem for problem in first.errors if problem.location not in lasting]
    return Verdict(errors, [*first.warnings, *doubts])


def _run(bundle: Bundle, limits: Limits, given_only: bool) -> tuple[Verdict, bool]:
    """Also says whether the verdict is final: every parameter had a value, or a limit ended the pass."""
    try:
        library = Library(bundle, limits, keep_going=True)
    except TemplateError as error:
        return Verdict(list(error.problems), []), True
    identity, facts = StackIdentity(_NAME, UNKNOWN, UNKNOWN), Facts(_NAME)
    final, outputs = True, {}
    try:
        scope = library.root(identity, allow_missing=True, given_only=given_only)
        final = scope.complete
        outputs = evaluate_outputs(build(scope, facts, library), facts)
        refusal: TemplateError | None = runaway(outputs)
    except TemplateError as error:
        refusal = error
    errors = _distinct([*(refusal.problems if refusal else ()), *library.problems])
    wrong, warnings = {problem.location for problem in errors}, library.warnings
    for output in outputs.values():
        if isinstance(output, TemplateError) and not isinstance(output, LimitError):
            warnings += [problem for problem in output.problems if problem.location not in wrong]
    masked = library.secrecy.masked
    verdict = Verdict([*map(masked, errors)], [*map(masked, _distinct(warnings))])
    return verdict, final or isinstance(refusal, LimitError)


def _distinct(problems: list[Problem]) -> list[Problem]:
    """A mistake is met by the parser, by the graph and by each member of a group. The first one tells."""
    first: dict[object, Problem] = {}
    for problem in problems:
        first.setdefault((problem.message, problem.location), problem)
    return list(first.values())
