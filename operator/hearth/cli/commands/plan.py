import asyncio
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Literal

import typer

from hearth.cli.files.applying import as_applied
from hearth.cli.files.checkout import CheckoutReader
from hearth.cli.files.manifest import choose_stacks, is_stack, read_all
from hearth.cli.terminal.changes import Wording
from hearth.cli.terminal.connecting import ContextOption, NamespaceOption, in_cluster
from hearth.cli.terminal.markdown import markdown
from hearth.cli.terminal.options import LimitOption, filename_option, read_limits
from hearth.cli.terminal.output import one_line, print_json, say, warning
from hearth.cloud.wire import Json
from hearth.kube.client.errors import KubeRefusal
from hearth.query.cluster import ClusterAccess
from hearth.query.errors import UserError
from hearth.query.plan.causes import Causes
from hearth.query.plan.document import document
from hearth.query.plan.forecast import Forecast
from hearth.query.plan.review import Proposal, Review

_HAS_CHANGES = 3


def command(
    files: Annotated[
        list[str], filename_option("Stacks, with any ConfigMaps and Secrets, or a folder of them")
    ],
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="Show only this Stack.")] = None,
    recursive: Annotated[
        bool, typer.Option("--recursive", "-R", help="Read folders within folders.")
    ] = False,
    source: Annotated[
        list[str] | None, typer.Option(metavar="[NAME=]FOLDER", help="A local copy of a Flux source.")
    ] = None,
    exit_code: Annotated[bool, typer.Option("--exit-code", help="Exit with 3 if there are changes.")] = False,
    strict: Annotated[
        bool, typer.Option("--strict", help="Exit with 1 if another Stack would break.")
    ] = False,
    namespace: NamespaceOption = None,
    context: ContextOption = None,
    limit: LimitOption = None,
    output: Annotated[
        Literal["text", "json", "markdown"], typer.Option("--output", "-o", help="The format.")
    ] = "text",
) -> None:
    """Show what applying Stacks would change, in the order of their dependencies. It changes nothing."""
    limits, folders, objects = (
        read_limits(limit),
        _folders(source or ()),
        read_all(files, recursive=recursive),
    )
    stacks = list(filter(is_stack, objects))
    wanted = choose_stacks(objects, name, ", ".join(files))
    for written in (each["metadata"].get("namespace") for each in wanted):
        if written and namespace not in (None, written):
            raise UserError(
                one_line(f"The Stack is for namespace {written}, and --namespace says {namespace}.")
            )
    folders = _by_source(folders, wanted)

    async def plan(default: ClusterAccess) -> tuple[list[Forecast], ClusterAccess]:
        forecasts = []
        for place, names in _by_namespace(wanted, default.namespace).items():
            cluster = default.within(place)
            manifests = _by_namespace(stacks, default.namespace)[place]
            forecasts += await _review(cluster, CheckoutReader(cluster, objects, folders), manifests, names)
        return forecasts, default

    forecasts, cluster = in_cluster(namespace, context, plan, limits)
    if len(wanted) == 1 and output != "markdown" and (error := forecasts[0].error):
        raise UserError(error)
    _show(cluster, forecasts, output, single=len(wanted) == 1)
    if failed := [found.name for found in forecasts if found.error and not found.follows]:
        raise UserError(one_line(f"Cannot plan {', '.join(failed)}."))
    if strict and (broken := sorted({other for found in forecasts for other in found.breaks})):
        raise UserError(f"Applying this would break {', '.join(broken)}.")
    if strict and any(found.readers_unknown for found in forecasts):
        raise UserError("To tell whether another Stack would break, --strict needs the right to list Stacks.")
    raise typer.Exit(_HAS_CHANGES if exit_code and any(found.has_changes for found in forecasts) else 0)


def _by_namespace(stacks: list[Json], default: str) -> dict[str, dict[str, Json]]:
    places: dict[str, dict[str, Json]] = {}
    for each in stacks:
        name, place = each["metadata"]["name"], str(each["metadata"].get("namespace") or default)
        if places.setdefault(place, {}).setdefault(name, each) != each:
            raise UserError(one_line(f"Stack {name} is given twice, and the two differ."))
    return places


def _folders(arguments: Sequence[str]) -> dict[str, Path]:
    folders = {}
    for argument in arguments:
        name, _, folder = ("", "", argument) if Path(argument).is_dir() else argument.partition("=")
        if not folder or not Path(folder).is_dir():
            raise typer.BadParameter(
                f"{one_line(folder or argument)} is not a folder.", param_hint="--source"
            )
        folders[name] = Path(folder)
    return folders


def _by_source(folders: dict[str, Path], stacks: list[Json]) -> dict[str, Path]:
    """A folder without a name is for the only Flux source that has none."""
    sources = set()
    for each in stacks:
        match each:
            case {"spec": {"source": {"kind": str(kind), "name": str(name)}}} if kind != "ConfigMap":
                sources.add(name)
    if "" not in folders:
        return folders
    if not (unnamed := sorted(sources - folders.keys())):
        raise UserError("--source stands in for a Flux source, and no Stack that is planned needs one.")
    if len(unnamed) > 1:
        raise UserError(one_line(f"Give --source NAME=FOLDER for each of {', '.join(unnamed)}."))
    return folders | {unnamed[0]: folders[""]}


async def _review(
    cluster: ClusterAccess, reader: CheckoutReader, manifests: Mapping[str, Json], wanted: Collection[str]
) -> list[Forecast]:
    proposals: dict[str, Proposal] = {}
    refused: dict[str, str] = {}

    async def propose(name: str) -> None:
        try:
            proposals[name], reader.stacks[name] = await as_applied(cluster, manifests[name])
        except (UserError, KubeRefusal) as error:
            refused[name] = str(error)

    await asyncio.gather(*map(propose, manifests))
    return await Review(cluster, reader, proposals, refused).run(wanted)


def _show(cluster: ClusterAccess, forecasts: list[Forecast], output: str, *, single: bool) -> None:
    causes = Causes(forecasts)
    for found in forecasts:
        for text in found.warnings:
            warning(one_line(text if single else f"Stack {found.name}: {text}"))
    if output == "markdown":
        say(markdown(forecasts))
    elif output == "json":
        documents = [document(found, causes) for found in forecasts]
        print_json(documents[0] | {"dependants": documents[1:]} if single else {"stacks": documents})
    else:
        headed = len(forecasts) > 1
        texts = (_text(cluster.within(found.namespace), found, causes, headed) for found in forecasts)
        say("\n\n".join("\n".join(lines) for lines in texts))


def _text(cluster: ClusterAccess, found: Forecast, causes: Causes, headed: bool) -> Iterator[str]:
    wording = Wording(found, causes)
    if headed:
        why = ", which reads outputs that change" * found.follows
        yield one_line(f"=== Stack {found.namespace}/{found.name}{why}")
    for entries in filter(None, (wording.drift(), list(wording.changes()))):
        yield from (line for entry in entries for line in (entry.headline, *entry.details))
        yield ""
    see = f" See: {cluster.hearth('why', found.name)}" * bool(found.check.drift and not found.has_changes)
    first, *rest = wording.verdict()
    yield from (first + see, *rest)
