"""`hearth import-heat`: a Stack and a Secret that take over a live Heat stack. It changes nothing."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated

import typer

from hearth.cli.files import inputs
from hearth.cli.files.packing import check_size, print_yaml
from hearth.cli.heat import stacks
from hearth.cli.heat.manifests import api_manifests, kubernetes_name, manifests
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
from hearth.cloud.client import Service
from hearth.cloud.wire import Json
from hearth.kube.objects.stack import stacks_in
from hearth.query.cluster import ClusterAccess
from hearth.query.errors import UserError
from hearth.template.data.limits import Limits


def command(
    secret: SecretOption,
    cloud: CloudOption,
    heat_stack: Annotated[
        str, typer.Argument(metavar="HEAT_STACK", help="The Heat stack's name or id.")
    ] = "",
    everything: Annotated[
        bool, typer.Option("--all", help="Each of the project's stacks that the namespace lacks.")
    ] = False,
    for_api: Annotated[
        bool, typer.Option("--for-api", help="Leave it to Heat's clients, through `hearth api`, to manage.")
    ] = False,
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
    if everything == bool(heat_stack.strip()):
        raise typer.BadParameter("Give a name or an id, or --all.", param_hint="HEAT_STACK")
    if everything and (name or parameter or parameter_file or readable_default or value_file):
        raise typer.BadParameter("A name or a value is for one stack. Import that first.", param_hint="--all")
    if for_api and (name or configmap):
        raise typer.BadParameter(
            "It decides the name, and keeps the files in a Secret.", param_hint="--for-api"
        )
    limits = read_limits(limit)
    written, filed = read_pairs(parameter, "--parameter"), _texts(parameter_file, "--parameter-file")
    given = Supplied(
        _once_each([*written, *filed], "--parameter"),
        _once_each(read_pairs(readable_default, "--readable-default"), "--readable-default"),
        _once_each(_texts(value_file, "--value-file"), "--value-file"),
    )

    async def read(cluster: ClusterAccess) -> list[Json]:
        async with stacks.reaching_heat(cluster, secret, cloud) as heat:
            found = (
                await _not_yet_taken(cluster, heat) if everything else [await stacks.find(heat, heat_stack)]
            )
            takeovers = await _prepare_all(heat, found, given, limits, keep_urls=for_api)
        objects, credentials = list[Json](), {"secretName": secret, "cloudName": cloud}
        for takeover in takeovers:
            for warning in takeover.warnings:
                cluster.warn(one_line(f"{takeover.name}: {warning}" if everything else warning))
            metadata = {"name": name or kubernetes_name(takeover.name), "namespace": cluster.namespace}
            if for_api:
                objects += api_manifests(takeover, cluster.namespace, credentials)
            else:
                objects += manifests(takeover, metadata, credentials, limits, configmap)
        if everything and not for_api:
            await _require_free_names(cluster, takeovers)
        return objects

    objects = in_cluster(namespace, context, read)
    for each in objects:
        check_size(each)
    print_yaml(objects)


async def _not_yet_taken(cluster: ClusterAccess, heat: Service) -> list[Json]:
    """Leaves out the stack of an OS::Heat::Stack, which comes along with the one that has it."""
    taken = {each.spec.stack_id for each in await stacks_in(cluster.kube, cluster.namespace)}
    listed = await stacks.top_stacks(heat)
    for each in listed:
        reply = await heat.get(f"{stacks.address_of(each)}/resources", {"nested_depth": "5"})
        taken |= {resource["physical_resource_id"] for resource in reply["resources"]}
    return [each for each in listed if each["id"] not in taken]


async def _prepare_all(
    heat: Service, found: list[Json], given: Supplied, limits: Limits, *, keep_urls: bool
) -> list[Takeover]:
    takeovers, refusals = [], []
    for each in found:
        try:
            takeovers.append(await prepare(heat, each, given, limits, keep_urls=keep_urls))
        except UserError as refusal:
            refusals.append(str(refusal))
    if refusals:
        raise UserError("\n".join(refusals))
    return takeovers


async def _require_free_names(cluster: ClusterAccess, takeovers: list[Takeover]) -> None:
    used = {each.name for each in await stacks_in(cluster.kube, cluster.namespace)}
    for takeover in takeovers:
        if (name := kubernetes_name(takeover.name)) in used:
            raise UserError(f"The name {name} is taken. Import {takeover.name} first, with --name.")
        used.add(name)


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
