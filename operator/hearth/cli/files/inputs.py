"""The Heat client's flags for a template, which validate, render and pack share."""

import os
import posixpath
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated, Any

import typer

from hearth.cli.files.fetch import Fetcher, read_path
from hearth.cli.terminal.options import read_pairs
from hearth.cli.terminal.output import one_line, warn
from hearth.template.collector import Collector, Unreadable
from hearth.template.data.errors import Location, Problem
from hearth.template.data.limits import DEFAULT_LIMITS, Limits
from hearth.template.files.bundle import Bundle
from hearth.template.files.names import is_url, missing_file, resolve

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


class Inputs(Collector):
    """The user's own files. Without `fetch_seconds`, a URL counts as a file that cannot be read."""

    bundle: Bundle

    def __init__(self, template: str, limits: Limits, fetch_seconds: float | None) -> None:
        super().__init__(template, limits)
        self._fetcher = None if fetch_seconds is None else Fetcher(fetch_seconds)
        self._kept: dict[str, bytes] = {}

    def keep_environments(self, texts: Sequence[str], files: Mapping[str, str]) -> None:
        """Those of a Stack. What they name comes from its `files`, unless that is beside the template."""
        sources = [
            resolve(self.root.source, f"environment-{number}.yaml") for number in range(1, len(texts) + 1)
        ]
        self._kept = {resolve(self.root.source, name): text.encode() for name, text in files.items()}
        self._kept |= {source: text.encode() for source, text in zip(sources, texts, strict=True)}
        names = [self.environment(source)[0] for source in sources]
        self.bundle = replace(
            self.bundle, environments=list(texts), environment_names=list(map(posixpath.basename, names))
        )

    def locate(self, path: str) -> str:
        return resolve(posixpath.join(os.getcwd(), ""), path)  # noqa: PTH109

    def content(self, source: str, most: int, given: bool) -> bytes:
        if source in self._kept and (given or not Path(source).is_file()):
            return self._kept[source][:most]
        if not is_url(source):
            return read_path(source, most, any_kind=given)
        if self._fetcher is None:
            raise Unreadable("it is a URL, which is fetched only with --fetch")
        return self._fetcher.get(source, most)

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
    found = Inputs(template, limits, fetch_seconds)
    text = found.template()
    named = [found.environment(path) for path in environments or ()]
    values = read_parameters(found, parameters, parameter_files, found.declared)
    found.bundle = Bundle(
        text,
        found.files,
        [environment for _, environment in named],
        values,
        template_name=found.root.name,
        environment_names=[name for name, _ in named],
    )
    return found


def read_parameters(
    found: Inputs, parameters: Sequence[str] | None, files: Sequence[str] | None, declared: Any
) -> dict[str, str | list[str]]:
    """A repeated name makes a list. Raises TemplateError."""
    pairs = read_pairs(parameters, "--parameter")
    if len(pairs) == 1:
        pairs = _split_at_semicolons(*pairs[0], declared)
    pairs += [(key, found.parameter_text(path)) for key, path in read_pairs(files, "--parameter-file")]
    values: dict[str, list[str]] = {}
    for key, value in pairs:
        values.setdefault(key, []).append(value)
    return {key: each[0] if len(each) == 1 else each for key, each in values.items()}


def _split_at_semicolons(key: str, value: str, declared: Any) -> list[tuple[str, str]]:
    """The Heat client's `--parameter "a=1;b=2"`. Any other semicolon belongs to the value."""
    first, *others = value.split(";")
    parts = [other.partition("=") for other in others]
    if isinstance(declared, dict) and all(equals and name in declared for name, equals, _ in parts):
        return [(key, first), *((name, text) for name, _, text in parts)]
    return [(key, value)]


def located(problems: Iterable[Problem], template: str) -> list[Problem]:
    """Distinct problems in the order of their places, with paths that lead there from this folder."""
    found: dict[Problem, tuple[bool, Location]] = {}
    for problem in problems:
        if place := problem.location:
            place = replace(place, file=resolve(template, place.file))
            found[replace(problem, location=place)] = (place.file != posixpath.normpath(template), place)
        else:
            found[problem] = (False, Location("", 0, 0))
    return sorted(found, key=found.__getitem__)


def complain(problems: Iterable[Problem], template: str, severity: str = "error") -> None:
    for problem in located(problems, template):
        warn(one_line(problem.line(severity)))


def as_json(problem: Problem) -> dict[str, Any]:
    place = asdict(problem.location) if problem.location else dict.fromkeys(("file", "line", "column"))
    return place | {"resource": problem.resource or None, "message": problem.message}
