"""The Heat client's flags for a template, which validate, render and pack share."""

import posixpath
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any

import typer

from hearth.cli.files.fetch import Fetcher, LocalCollector
from hearth.cli.terminal.options import read_pairs
from hearth.cli.terminal.output import one_line, warn
from hearth.template.data.errors import Problem
from hearth.template.data.limits import DEFAULT_LIMITS, Limits
from hearth.template.files.bundle import Bundle
from hearth.template.files.names import missing_file, resolve

TemplateOption = Annotated[str, typer.Option("--template", "-t", metavar="FILE", help="The template.")]
EnvironmentOption = Annotated[
    list[str] | None,
    typer.Option("--environment", "-e", metavar="FILE", help="An environment. Later ones win."),
]
ParameterOption = Annotated[
    list[str] | None, typer.Option("--parameter", metavar="KEY=VALUE", help="A parameter's value.")
]
ParameterFileOption = Annotated[
    list[str] | None,
    typer.Option("--parameter-file", metavar="KEY=FILE", help="A parameter whose value is a file's text."),
]
FetchOption = Annotated[
    bool, typer.Option("--fetch/--no-fetch", help="Download files that are named by URL.")
]
FetchSecondsOption = Annotated[
    float, typer.Option(min=0, max=86400, metavar="SECONDS", help="Time allowed for all downloads together.")
]
FETCH_SECONDS = 30.0


@dataclass(frozen=True)
class Inputs:
    bundle: Bundle
    # By name, the files that could not be read.
    unreadable: dict[str, Problem]
    # The files that the template names, itself or through others. The rest may never be used.
    required: set[str]

    def explained(self, problems: Iterable[Problem]) -> list[Problem]:
        """Where the engine only knows that a file is missing, says why it is."""
        reasons = {missing_file(name): problem for name, problem in self.unreadable.items()}
        # A function puts its name before the message.
        return [reasons.get(each.message.removeprefix("get_file: "), each) for each in problems]


def load(
    template: str,
    environments: Sequence[str] | None = None,
    parameters: Sequence[str] | None = None,
    parameter_files: Sequence[str] | None = None,
    limits: Limits = DEFAULT_LIMITS,
    fetch_seconds: float | None = None,
) -> Inputs:
    """Reads everything that the flags name. URLs need `fetch_seconds`. Raises TemplateError."""
    pairs, file_pairs = read_pairs(parameters, "--parameter"), read_pairs(parameter_files, "--parameter-file")
    fetcher = None if fetch_seconds is None else Fetcher(fetch_seconds)
    collector = LocalCollector(template, limits, fetcher)
    text = collector.template()
    named = [collector.environment(path) for path in environments or ()]
    if len(pairs) == 1:
        pairs = _split_at_semicolons(*pairs[0], collector.declared)
    pairs += [(key, collector.parameter_text(path)) for key, path in file_pairs]
    values: dict[str, list[str]] = {}
    for key, value in pairs:
        values.setdefault(key, []).append(value)
    bundle = Bundle(
        text,
        collector.files,
        [environment for _, environment in named],
        # A repeated name makes a list.
        {key: each[0] if len(each) == 1 else each for key, each in values.items()},
        template_name=collector.root.name,
        environment_names=[name for name, _ in named],
    )
    return Inputs(bundle, collector.unreadable, collector.required)


def _split_at_semicolons(key: str, value: str, declared: Any) -> list[tuple[str, str]]:
    """The Heat client's `--parameter "a=1;b=2"`. Any other semicolon belongs to the value."""
    first, *others = value.split(";")
    parts = [other.partition("=") for other in others]
    if isinstance(declared, dict) and all(equals and name in declared for name, equals, _ in parts):
        return [(key, first), *((name, text) for name, _, text in parts)]
    return [(key, value)]


def located(problems: Iterable[Problem], template: str) -> list[Problem]:
    """Distinct problems in the order of their places, with paths that lead there from this folder."""
    found: dict[Problem, None] = {}
    for problem in problems:
        if place := problem.location:
            path = resolve(template, place.file)
            problem = replace(problem, location=replace(place, file=path))
        found[problem] = None
    return sorted(found, key=lambda problem: _order(problem, posixpath.normpath(template)))


def _order(problem: Problem, first: str) -> tuple[bool, str, int, int]:
    place = problem.location
    return (place.file != first, place.file, place.line, place.column) if place else (False, "", 0, 0)


def describe(problem: Problem, severity: str) -> str:
    """One line in the form that editors and compilers use."""
    place = f"{problem.location}: " if problem.location else ""
    resource = f"resource {problem.resource}: " if problem.resource else ""
    return one_line(f"{place}{severity}: {resource}{problem.message}")


def complain(problems: Iterable[Problem], template: str, severity: str = "error") -> None:
    for problem in located(problems, template):
        warn(describe(problem, severity))


def as_json(problem: Problem) -> dict[str, Any]:
    place = problem.location
    return {
        "file": place.file if place else None,
        "line": place.line if place else None,
        "column": place.column if place else None,
        "resource": problem.resource or None,
        "message": problem.message,
    }
