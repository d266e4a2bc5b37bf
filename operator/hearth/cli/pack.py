"""hearth pack: a Stack that holds a template with every file that it needs."""

import json
import re
import sys
from enum import StrEnum
from typing import Annotated, Any

import typer

from hearth.cli import inputs
from hearth.cli.output import UserError, print_json, warn
from hearth.cli.packing import stack_objects, to_yaml
from hearth.template.errors import TemplateError
from hearth.template.library import Library

_NAME = re.compile(r"[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*")
_KIB = 1024
# What Kubernetes allows for a ConfigMap's data, for any object, and for the copy that kubectl apply keeps.
_LARGEST_CONFIGMAP, _LARGEST_OBJECT, LARGEST_APPLIED = 1024 * _KIB, 1536 * _KIB, 256 * _KIB


class Manifest(StrEnum):
    YAML = "yaml"
    JSON = "json"


def object_name(name: str | None) -> str | None:
    if name is not None and (len(name) > 253 or not _NAME.fullmatch(name)):
        raise typer.BadParameter(
            "Use lower-case letters, digits, '-' and '.', and start and end with a letter or a digit."
        )
    return name


def command(
    name: Annotated[str, typer.Argument(help="The Stack's name.", callback=object_name)],
    template: inputs.TemplateOption,
    secret: Annotated[
        str, typer.Option(metavar="NAME", help="The Secret that holds clouds.yaml.", callback=object_name)
    ],
    cloud: Annotated[str, typer.Option(metavar="NAME", help="The cloud's name in clouds.yaml.")],
    environment: inputs.EnvironmentOption = None,
    parameter: inputs.ParameterOption = None,
    parameter_file: inputs.ParameterFileOption = None,
    namespace: Annotated[
        str | None,
        typer.Option("--namespace", "-n", metavar="NAME", help="The namespace.", callback=object_name),
    ] = None,
    configmap: Annotated[bool, typer.Option("--configmap", help="Put the files in a ConfigMap.")] = False,
    fetch: inputs.FetchOption = True,
    fetch_seconds: inputs.FetchSecondsOption = inputs.FETCH_SECONDS,
    limit: inputs.LimitOption = None,
    output: Annotated[Manifest, typer.Option("--output", "-o", help="The format.")] = Manifest.YAML,
) -> None:
    """Print a Stack with every file that the template needs, for `kubectl apply -f -`.

    The template is not checked beyond its structure: `hearth validate` does that.
    """
    limits = inputs.read_limits(limit)
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    try:
        found = inputs.load(
            template, environment, parameter, parameter_file, limits, fetch_seconds if fetch else None
        )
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
            warn(f"warning: The hidden parameter {key} is readable in the Stack. Use parametersFrom.")
    check_size(objects[0])
    if output is Manifest.JSON:
        print_json(
            objects[0] if len(objects) == 1 else {"apiVersion": "v1", "kind": "List", "items": objects}
        )
    else:
        # kubectl reads UTF-8, whatever the terminal's encoding.
        sys.stdout.flush()
        sys.stdout.buffer.write(to_yaml(*objects).encode())


def check_size(holder: dict[str, Any]) -> None:
    size = len(json.dumps(holder, ensure_ascii=False).encode())
    data_size = sum(len(text.encode()) for text in holder.get("data", {}).values())
    if data_size > _LARGEST_CONFIGMAP or (holder["kind"] == "Stack" and size > _LARGEST_OBJECT):
        raise UserError(
            f"At {size // _KIB} KiB, this is more than Kubernetes stores in a {holder['kind']}. "
            "Keep the files in a Flux source, and name that in spec.source."
        )
    if size > LARGEST_APPLIED:
        warn(f"warning: The {holder['kind']} has {size // _KIB} KiB. Use kubectl apply --server-side.")
