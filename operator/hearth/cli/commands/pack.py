"""hearth pack: a Stack that holds a template with every file that it needs."""

from collections.abc import Iterable
from typing import Annotated, Literal

import typer

from hearth.cli.files import inputs
from hearth.cli.files.fields import set_field, unset_field
from hearth.cli.files.packing import check_size, print_yaml, stack_objects
from hearth.cli.files.repacking import Manifest
from hearth.cli.terminal.options import ConfigMapOption, LimitOption, object_name, read_limits, read_pairs
from hearth.cli.terminal.output import one_line, print_json, warning
from hearth.query.errors import UserError
from hearth.template.data.errors import TemplateError
from hearth.template.data.limits import Limits
from hearth.template.files.bundle import Bundle
from hearth.template.library import Library


def command(
    name: Annotated[str | None, typer.Argument(help="The Stack's name.", callback=object_name)] = None,
    template: Annotated[
        str | None, typer.Option("--template", "-t", metavar="FILE", help="The template.")
    ] = None,
    secret: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The Secret that holds clouds.yaml.", callback=object_name),
    ] = None,
    cloud: Annotated[
        str | None, typer.Option(metavar="NAME", help="The cloud's name in clouds.yaml.")
    ] = None,
    environment: inputs.EnvironmentOption = None,
    parameter: inputs.ParameterOption = None,
    parameter_file: inputs.ParameterFileOption = None,
    existing: Annotated[
        str | None,
        typer.Option(
            "--from",
            "-f",
            metavar="FILE",
            help="A manifest whose fields, labels and annotations to keep; - for stdin.",
        ),
    ] = None,
    setting: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="FIELD=VALUE", help="Any field of the spec, such as approval=Always."),
    ] = None,
    unset: Annotated[
        list[str] | None, typer.Option(metavar="FIELD", help="A field of --from to drop.")
    ] = None,
    label: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="A label for the Stack.")
    ] = None,
    annotation: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="An annotation for it.")
    ] = None,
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

    NAME, --template, --secret and --cloud are needed unless --from or --set gives them. The template is not
    checked beyond its structure: `hearth validate` does that.
    """
    limits, seconds, settings = (
        read_limits(limit),
        fetch_seconds if fetch else None,
        read_pairs(setting, "--set"),
    )
    if not existing:
        fields = {field.removeprefix("spec.").partition(".")[0] for field, _ in settings}
        _require("NAME", name)
        _require("--template", template or fields & {"template", "source"})
        _require("--secret", secret or "cloudCredentialsRef" in fields)
        _require("--cloud", cloud or "cloudCredentialsRef" in fields)
    if (environment or configmap) and not template:
        raise typer.BadParameter("It is needed with --environment and --configmap.", param_hint="--template")
    if unset:
        _require("--from", existing)
    manifest = Manifest.read(existing, name) if existing else Manifest.new(name or "")
    for field in unset or ():
        unset_field(manifest.spec, field)
    if existing:
        manifest.check()
    for each in manifest.objects if namespace else ():
        each["metadata"]["namespace"] = namespace
    try:
        if template:
            found = inputs.load(template, environment, parameter, parameter_file, limits, seconds)
            _pack(found, manifest, template, limits, configmap)
        elif parameter or parameter_file:
            _set_parameters(manifest, parameter, parameter_file, limits)
    except TemplateError as error:
        inputs.complain(error.problems, template or "")
        raise typer.Exit(1) from None
    credentials = {"cloudCredentialsRef.secretName": secret, "cloudCredentialsRef.cloudName": cloud}
    for field, text in [*((field, text) for field, text in credentials.items() if text), *settings]:
        set_field(manifest.spec, field, text)
    for key, pairs in (
        ("labels", read_pairs(label, "--label")),
        ("annotations", read_pairs(annotation, "--annotation")),
    ):
        if pairs:
            manifest.stack["metadata"].setdefault(key, {}).update(pairs)
    if settings or existing:
        manifest.check(whole=True)
    objects = manifest.in_order()
    for each in objects:
        if each is manifest.stack or each.get("kind") == "ConfigMap":
            check_size(each)
    if output == "json":
        print_json(
            objects[0] if len(objects) == 1 else {"apiVersion": "v1", "kind": "List", "items": objects}
        )
    else:
        print_yaml(objects)


def _require(flag: str, given: object) -> None:
    if not given:
        raise typer.BadParameter("It is missing.", param_hint=flag)


def _set_parameters(
    manifest: Manifest, given: list[str] | None, files: list[str] | None, limits: Limits
) -> None:
    """For a Stack whose template stays as it is. Raises `TemplateError`."""
    spec, library = manifest.spec, None
    if "template" in spec:
        bundle = Bundle(spec["template"], spec.get("files", {}), spec.get("environments", []), {})
        library = Library(bundle, limits, keep_going=True)
    declared = dict(library.parameters) if library else {}
    values = inputs.read_parameters(inputs.Inputs("", limits, None), given, files, declared)
    if library and not library.problems:
        if unknown := [key for key in values if key not in declared]:
            raise UserError(one_line(f"The Stack's template has no parameter {unknown[0]}."))
        _warn_of_hidden(library, values)
    spec["parameters"] = spec.get("parameters", {}) | values


def _warn_of_hidden(library: Library, names: Iterable[str]) -> None:
    for key in filter(library.is_hidden, names):
        warning(f"The hidden parameter {key} is readable in the Stack. Use parametersFrom.")


def _pack(found: inputs.Inputs, manifest: Manifest, template: str, limits: Limits, configmap: bool) -> None:
    """Raises `TemplateError`."""
    if not found.bundle.environments:
        found.keep_environments(*manifest.environments())
    if found.unreadable:
        raise TemplateError(*found.unreadable.values())
    library = Library(found.bundle, limits, keep_going=True)
    inputs.complain([*library.problems, *library.warnings], template, "warning")
    if not library.problems:
        manifest.drop_undeclared(library)
    for key in manifest.shadowed(library):
        if key not in found.bundle.parameters:
            advice = f"To use that, give --unset parameters.{key}"
            warning(one_line(f"The Stack's own value of {key} wins over the environment's. {advice}"))
    _warn_of_hidden(library, found.bundle.parameters)
    metadata = {key: text for key, text in manifest.stack["metadata"].items() if key in ("name", "namespace")}
    manifest.fill(
        stack_objects(metadata, {}, found.bundle, limits, configmap or bool(manifest.config_map_name))
    )
