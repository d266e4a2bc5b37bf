"""hearth render: what a template evaluates to, without a cloud or a cluster."""

from typing import Annotated, Any

import typer

from hearth.cli.files import inputs
from hearth.cli.files.packing import to_yaml
from hearth.cli.terminal.options import Format, LimitOption, OutputOption, read_limits
from hearth.cli.terminal.output import print_json, say
from hearth.engine.graph.nodes import Facts, Node
from hearth.engine.graph.offline import render
from hearth.engine.graph.reader import Reader
from hearth.resources.core.base import METADATA
from hearth.template.data.errors import TemplateError
from hearth.template.data.values import Unknown


def command(
    template: inputs.TemplateOption,
    environment: inputs.EnvironmentOption = None,
    parameter: inputs.ParameterOption = None,
    parameter_file: inputs.ParameterFileOption = None,
    name: Annotated[str, typer.Option(metavar="TEXT", help="The stack's name.")] = "stack",
    fetch: inputs.FetchOption = False,
    fetch_seconds: inputs.FetchSecondsOption = inputs.FETCH_SECONDS,
    limit: LimitOption = None,
    output: OutputOption = Format.TEXT,
) -> None:
    """Evaluate a template offline, and print its resources and outputs. Hidden values are shown.

    What only a cloud can tell is printed as <unknown>, or as <id of PATH>.
    """
    if not name.isprintable():
        raise typer.BadParameter("It must be printable text.", param_hint="--name")
    limits = read_limits(limit)
    seconds, found = fetch_seconds if fetch else None, None
    try:
        found = inputs.load(template, environment, parameter, parameter_file, limits, seconds)
        rendering = render(found.bundle, name, limits)
    except TemplateError as error:
        problems = found.explained(error.problems) if found else list(error.problems)
        inputs.complain(problems, template)
        if output is Format.JSON:
            print_json({"errors": list(map(inputs.as_json, inputs.located(problems, template)))})
        raise typer.Exit(1) from None

    inputs.complain(rendering.warnings, template, "warning")
    resources = {path: _resource(node, Facts(name)) for path, node in rendering.graph.nodes.items()}
    result: dict[str, Any] = {"resources": resources, "outputs": {}}
    for key, value in rendering.outputs.items():
        if isinstance(value, TemplateError):
            problems = found.explained(value.problems)
            inputs.complain(problems, template, f"error: output {key}")
            listed = map(inputs.as_json, inputs.located(problems, template))
            result.setdefault("errors", []).extend({**each, "output": key} for each in listed)
        else:
            result["outputs"][key] = _shown(value.data)
    if output is Format.JSON:
        print_json(result)
    else:
        say(to_yaml({key: result[key] for key in ("resources", "outputs")}).removesuffix("\n"))
    raise typer.Exit(1 if "errors" in result else 0)


def _resource(node: Node, facts: Facts) -> dict[str, Any]:
    definition = node.definition
    optional = {
        "metadata": node.props.get(METADATA),
        "depends_on": [other.path for other in node.depends_on],
        "deletion_policy": definition.deletion_policy != "Delete" and definition.deletion_policy,
        "external_id": definition.external_id,
        "undecided": not node.certain,
    }
    properties = {key: value for key, value in node.props.items() if key != METADATA}
    if node.type.unchecked:  # a nested template, for one, has no schema to keep them by
        given = node.frame.scope.properties(node.name, Reader(node.frame, facts))
        properties = {key: value.data for key, value in given.items()}
    shown = {"type": node.type_name, "properties": properties}
    return dict(_shown(shown | {key: value for key, value in optional.items() if value}))


def _shown(data: Any) -> Any:
    if isinstance(data, Unknown):
        return f"<id of {data.ref}>" if data.ref else "<unknown>"
    if isinstance(data, dict):
        return {key: _shown(item) for key, item in data.items()}
    return [_shown(item) for item in data] if isinstance(data, list | tuple) else data
