"""`hearth import-heat`: a Stack and a Secret that take over a live Heat stack. It changes nothing."""

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated

import typer

from hearth.cli.files import inputs
from hearth.cli.files.packing import LARGEST_APPLIED, check_size, print_yaml, stack_objects
from hearth.cli.heat.stacks import reaching_heat
from hearth.cli.heat.takeover import Supplied, Takeover, prepare
from hearth.cli.terminal.connecting import ContextOption, NamespaceOption, in_cluster
from hearth.cli.terminal.options import (
    CloudOption,
    ConfigMapOption,
    LimitOption,
    SecretOption,
    object_name,
    read_limits,
    read_pairs,
)
from hearth.cli.terminal.output import one_line
from hearth.cloud.wire import Json
from hearth.kube.names import ADOPTION_KEY
from hearth.query.cluster import ClusterAccess
from hearth.query.errors import UserError
from hearth.template.data.limits import Limits

_LONGEST_NAME = 63


def command(
    heat_stack: Annotated[str, typer.Argument(metavar="HEAT_STACK", help="The Heat stack's name or id.")],
    secret: SecretOption,
    cloud: CloudOption,
    name: Annotated[
        str | None,
        typer.Option("--name", metavar="NAME", help="The Stack's name, if not Heat's.", callback=object_name),
    ] = None,
    parameter: inputs.ParameterOption = None,
    parameter_file: inputs.ParameterFileOption = None,
    readable_default: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KEY=VALUE", help="A hidden parameter_defaults entry, to be readable in the Stack."
        ),
    ] = None,
    value_file: Annotated[
        list[str] | None,
        typer.Option(metavar="PATH=FILE", help="A resource's generated value, such as a private key."),
    ] = None,
    configmap: ConfigMapOption = False,
    limit: LimitOption = None,
    namespace: NamespaceOption = None,
    context: ContextOption = None,
) -> None:
    """Print a Stack and a Secret that take over a live Heat stack, for `kubectl apply -f -`.

    It only reads. What Heat does not reveal must be given by flag, and is listed when it is missing.
    """
    if not heat_stack.strip():
        raise typer.BadParameter("Give a name or an id.", param_hint="HEAT_STACK")
    limits = read_limits(limit)
    written, filed = read_pairs(parameter, "--parameter"), _texts(parameter_file, "--parameter-file")
    given = Supplied(
        _once_each([*written, *filed], "--parameter"),
        _once_each(read_pairs(readable_default, "--readable-default"), "--readable-default"),
        _once_each(_texts(value_file, "--value-file"), "--value-file"),
    )

    async def read(cluster: ClusterAccess) -> list[Json]:
        async with reaching_heat(cluster, secret, cloud) as heat:
            takeover = await prepare(heat, heat_stack, given, limits)
        for warning in takeover.warnings:
            cluster.warn(one_line(warning))
        metadata = {"name": name or kubernetes_name(takeover.name), "namespace": cluster.namespace}
        return manifests(takeover, metadata, {"secretName": secret, "cloudName": cloud}, limits, configmap)

    objects = in_cluster(namespace, context, read)
    for each in objects:
        check_size(each)
    print_yaml(objects)


def kubernetes_name(heat_name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", heat_name.lower())[:_LONGEST_NAME].strip("-")


def manifests(
    takeover: Takeover, metadata: dict[str, str], credentials: dict[str, str], limits: Limits, configmap: bool
) -> list[Json]:
    """The Stack comes last, after what it refers to."""
    objects = stack_objects(metadata, credentials, takeover.bundle, limits, configmap)
    # Half, so that the template has room to grow.
    if not configmap and len(json.dumps(objects[0])) > LARGEST_APPLIED // 2:
        objects = stack_objects(metadata, credentials, takeover.bundle, limits, True)
    secret = f"{metadata['name']}-from-heat"
    texts = {ADOPTION_KEY: json.dumps({"resources": takeover.resources}, indent=1) + "\n"}
    sources = []
    for parameter, value in takeover.hidden.items():
        key = "parameter." + re.sub(r"[^A-Za-z0-9._-]", "_", parameter)[:200]
        while key in texts:
            key += "_"
        texts[key] = value
        sources.append({"name": parameter, "secretKeyRef": {"name": secret, "key": key}})
    own: Json = {"stackName": takeover.name, "stackId": takeover.id, "adoptFrom": {"secretName": secret}}
    objects[-1]["spec"] = own | ({"parametersFrom": sources} if sources else {}) | objects[-1]["spec"]
    holder = {"apiVersion": "v1", "kind": "Secret", "metadata": metadata | {"name": secret}}
    return [holder | {"stringData": texts}, *objects]


def _once_each(pairs: Iterable[tuple[str, str]], flag: str) -> dict[str, str]:
    values: dict[str, str] = {}
    for key, value in pairs:
        if key in values:
            raise typer.BadParameter(f"{one_line(key)} is given twice.", param_hint=flag)
        values[key] = value
    return values


def _texts(arguments: Sequence[str] | None, flag: str) -> list[tuple[str, str]]:
    """Byte for byte, since each must be what Heat has."""
    texts = []
    for key, path in read_pairs(arguments, flag):
        try:
            texts.append((key, Path(path).read_bytes().decode()))
        except (OSError, UnicodeDecodeError) as error:
            reason = error.strerror if isinstance(error, OSError) else "It is not UTF-8 text"
            raise UserError(f"{flag} {key}: Cannot read {path}. {reason}.") from None
    return texts
