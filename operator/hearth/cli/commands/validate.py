"""hearth validate: every mistake in a template, without a cloud or a cluster."""

from typing import Annotated

import typer

from hearth.cli.files import inputs
from hearth.cli.terminal.options import Format, LimitOption, OutputOption, read_limits
from hearth.cli.terminal.output import one_line, print_json, say
from hearth.engine.graph.examine import examine
from hearth.query.wording import counted
from hearth.template.data.errors import Problem, TemplateError


def command(
    more: Annotated[
        list[str] | None,
        typer.Argument(metavar="[FILE]...", help="Templates, each checked by itself.", show_default=False),
    ] = None,
    template: Annotated[
        str | None, typer.Option("--template", "-t", metavar="FILE", help="The template.")
    ] = None,
    environment: inputs.EnvironmentOption = None,
    parameter: inputs.ParameterOption = None,
    parameter_file: inputs.ParameterFileOption = None,
    strict: Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")] = False,
    fetch: inputs.FetchOption = False,
    fetch_seconds: inputs.FetchSecondsOption = inputs.FETCH_SECONDS,
    limit: LimitOption = None,
    output: OutputOption = Format.TEXT,
) -> None:
    """Check a template offline, with all that it nests. Parameters may be without a value."""
    templates = [*([] if template is None else [template]), *(more or ())]
    if not templates:
        raise typer.BadParameter("Name a template.", param_hint="--template")
    limits, seconds = read_limits(limit), fetch_seconds if fetch else None
    # A nested template that several of them use is reported once.
    errors: dict[Problem, None] = {}
    warnings: dict[Problem, None] = {}
    for path in templates:
        try:
            found = inputs.load(path, environment, parameter, parameter_file, limits, seconds)
        except TemplateError as error:
            wrong, doubtful = list(error.problems), []
        else:
            wrong, doubtful = map(found.explained, examine(found.bundle, limits))
            wrong += (problem for name, problem in found.unreadable.items() if name in found.required)
            doubtful = [each for each in (*doubtful, *found.unreadable.values()) if each not in wrong]
        errors |= dict.fromkeys(inputs.located(wrong, path))
        warnings |= dict.fromkeys(inputs.located(doubtful, path))

    valid = not errors and not (strict and warnings)
    if output is Format.JSON:
        listed = {"errors": errors, "warnings": warnings}
        print_json({"valid": valid} | {key: list(map(inputs.as_json, each)) for key, each in listed.items()})
    else:
        for severity, problems in (("warning", warnings), ("error", errors)):
            for problem in problems:
                say(one_line(problem.line(severity)))
        counts = [
            counted(len(each), word) for word, each in (("error", errors), ("warning", warnings)) if each
        ]
        subject = one_line(templates[0]) if len(templates) == 1 else f"{len(templates)} templates"
        say(f"{subject}: {', '.join(['valid' if valid else 'not valid', *counts])}")
    raise typer.Exit(0 if valid else 1)
