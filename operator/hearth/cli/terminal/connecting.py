"""The flags of the commands that talk to a cluster, and the connection that they ask for."""

import asyncio
import functools
import inspect
from collections.abc import Awaitable, Callable
from typing import Annotated, Any, Concatenate, TypeVar

import typer

from hearth.cli.terminal.options import LimitOption, read_limits
from hearth.cli.terminal.output import warning
from hearth.kube.client.api import Kube
from hearth.kube.client.config import Connection
from hearth.query.cluster import ClusterAccess
from hearth.template.data.limits import DEFAULT_LIMITS, Limits

T = TypeVar("T")


def _not_empty(name: str | None) -> str | None:
    # An empty name would ask the API server for all of them.
    if name is not None and not name.strip(". "):
        raise typer.BadParameter("Give a name.")
    return name


NameArgument = Annotated[str, typer.Argument(metavar="NAME", help="The Stack.", callback=_not_empty)]
NamespaceOption = Annotated[
    str | None,
    typer.Option(
        "--namespace", "-n", metavar="NAME", help="The default is the context's.", callback=_not_empty
    ),
]
ContextOption = Annotated[str | None, typer.Option(metavar="NAME", help="The kubeconfig context to use.")]


def in_cluster(
    namespace: str | None,
    context: str | None,
    work: Callable[[ClusterAccess], Awaitable[T]],
    limits: Limits = DEFAULT_LIMITS,
) -> T:
    async def run(connection: Connection) -> T:
        flags = ("-n", namespace) if namespace and namespace != connection.namespace else ()
        async with Kube(connection) as kube:
            place = (*flags, *(("--context", context) if context else ()))
            return await work(ClusterAccess(kube, namespace or connection.namespace, warning, place, limits))

    return asyncio.run(run(Connection(context)))


def connected(work: Callable[Concatenate[ClusterAccess, ...], Awaitable[None]]) -> Callable[..., None]:
    """Makes a command of a coroutine function. Its first parameter gives way to the flags below."""

    def command(
        namespace: NamespaceOption = None,
        context: ContextOption = None,
        limit: LimitOption = None,
        **own: Any,
    ) -> None:
        in_cluster(namespace, context, functools.partial(work, **own), read_limits(limit))

    (*shared, _), (_, *own) = (inspect.signature(each).parameters.values() for each in (command, work))
    command.__doc__ = work.__doc__
    command.__signature__ = inspect.Signature([*own, *shared])  # type: ignore[attr-defined]
    return command
