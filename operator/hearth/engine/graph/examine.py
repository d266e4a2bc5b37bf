"""Finds all of a template's mistakes in one run, and sorts them into errors and warnings."""

from dataclasses import dataclass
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


@dataclass
class _Pass:
    errors: list[Problem]
    warnings: list[Problem]
    # Every parameter had a value, or a limit ended the pass: there is nothing to reconsider.
    final: bool = True


def examine(bundle: Bundle, limits: Limits) -> Verdict:
    """With a value for every parameter, the errors are what would refuse a Stack.

    While values are still to be chosen, a mistake that hinges on a default or on a value that nobody
    gave is only a warning. Heat's template validation does not look at values at all.
    """
    first = _run(bundle, limits, given_only=False)
    if first.final or not first.errors:
        return Verdict(first.errors, first.warnings)
    lasting = {problem.location for problem in _run(bundle, limits, given_only=True).errors}
    errors = [problem for problem in first.errors if problem.location in lasting]
    doubts = [problem for problem in first.errors if problem.location not in lasting]
    return Verdict(errors, [*first.warnings, *doubts])


def _run(bundle: Bundle, limits: Limits, given_only: bool) -> _Pass:
    try:
        library = Library(bundle, limits, keep_going=True)
    except TemplateError as error:
        return _Pass(list(error.problems), [])
    found, facts = _Pass([], []), Facts(_NAME)
    try:
        scope = library.root(
            StackIdentity(_NAME, UNKNOWN, UNKNOWN), allow_missing=True, given_only=given_only
        )
        found.final = scope.complete
        outputs = evaluate_outputs(build(scope, facts, library), facts)
    except TemplateError as error:
        found.errors += error.problems
        found.final |= isinstance(error, LimitError)
        outputs = {}
    if refusal := runaway(outputs):
        found.errors += refusal.problems
        found.final = True
    for output in outputs.values():
        if isinstance(output, TemplateError) and not isinstance(output, LimitError):
            found.warnings += output.problems
    errors = _distinct([*found.errors, *library.problems])
    wrong = {problem.location for problem in errors}
    warnings = [*library.warnings, *(each for each in found.warnings if each.location not in wrong)]
    masked = library.secrecy.masked
    return _Pass([*map(masked, errors)], [*map(masked, _distinct(warnings))], found.final)


def _distinct(problems: list[Problem]) -> list[Problem]:
    """A mistake is met by the parser, by the graph and by each member of a group. The first one tells."""
    first: dict[object, Problem] = {}
    for problem in problems:
        first.setdefault((problem.message, problem.location), problem)
    return list(first.values())
