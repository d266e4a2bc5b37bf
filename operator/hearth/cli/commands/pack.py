"""hearth pack: a Stack that holds a template with every file that it needs."""

from typing import Annotated, Literal

import typer

from hearth.cli.files import inputs
from hearth.cli.files.packing import check_size, print_yaml, stack_objects
from hearth.cli.terminal.options import (
    CloudOption,
    ConfigMapOption,
    LimitOption,
    SecretOption,
    object_name,
    read_limits,
)
from hearth.cli.terminal.output import print_json, warning
from hearth.template.data.errors import TemplateError
from hearth.template.library import Library


def command(
    name: Annotated[str, typer.Argument(help="The Stack's name.", callback=object_name)],
    template: inputs.TemplateOption,
    secret: SecretOption,
    cloud: CloudOption,
    environment: inputs.EnvironmentOption = None,
    parameter: inputs.ParameterOption = None,
    parameter_file: inputs.ParameterFileOption = None,
    namespace: Annotated[
        str | None,
        typer.Option("--namespace", "-n", metavar="NAME", help="The namespace.", callback=object_name),
    ] = None,
    configmap: ConfigMapOption = False,
    fetch: inputs.FetchOption = True,
    fetch_seconds: inputs.FetchSecondsOption = inputs.FETCH_SECONDS,
    limit: LimitOption = None,
    output: Annotated[Literal["yaml", "json"], typer.Option("--output", "-o", help="The format.")] = "yaml",
) -> None:
    """Print a Stack with every file that the template needs, for `kubectl apply -f -`.

    The template is not checked beyond its structure: `hearth validate` does that.
    """
    limits, seconds = read_limits(limit), fetch_seconds if fetch else None
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    try:
        found = inputs.load(template, environment, parameter, parameter_file, limits, seconds)
        if found.unreadable:
            raise TemplateError(*found.unreadable.values())
        library = Library(found.bundle, limits, keep_going=True)
        credentials = {"secretName": secret, "cloudName": cloud}
        objects = stack_objects(metadata, credentials, found.bundle, limits, configmap)
    except TemplateError as error:
        inputs.complain(error.problems, template)
        raise typer.Exit(1) from None
    inputs.complain([*library.problems, *library.warnings], template, "warning")
    for key in found.bundle.parameters:
        if library.is_hidden(key):
            warning(f"The hidden parameter {key} is readable in the Stack. Use parametersFrom.")
    check_size(objects[0])
    if output == "json":
        print_json(
            objects[0] if len(objects) == 1 else {"apiVersion": "v1", "kind": "List", "items": objects}
        )
    else:
        print_yaml(objects)
