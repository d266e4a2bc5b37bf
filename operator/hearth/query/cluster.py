"""What the commands that talk to a cluster share: their flags, the connection, and the annotations."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Annotated, TypeVar

import typer

from hearth.kube import names
from hearth.kube.client.api import STACKS, Kube
from hearth.kube.client.config import Connection
from hearth.kube.client.errors import KubeConflict, KubeError, KubeMissing
from hearth.kube.objects.stack import Stack, read_stack
from hearth.query.errors import UserError
from hearth.query.quoting import shell
from hearth.template.data.errors import suggestion

T = TypeVar("T")

_ATTEMPTS = 8
_POLL = 0.2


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


@dataclass(frozen=True)
class ClusterAccess:
    kube: Kube
    namespace: str
    flags: tuple[str, ...] = ()
    """What a suggested command needs in order to reach the same place."""

    def hearth(self, *words: str) -> str:
        return shell("hearth", *words, *self.flags)

    def kubectl(self, *words: str) -> str:
        return shell("kubectl", *words, *self.flags)

    async def stack(self, name: str) -> Stack:
        if stack := await read_stack(self.kube, self.namespace, name):
            return stack
        raise await self.no_such_stack(name)

    async def no_such_stack(self, name: str) -> UserError:
        listing = self.kube.each(STACKS.path(self.namespace), metadata_only=True)
        try:
            others = [found["metadata"]["name"] async for found in listing]
        except KubeMissing:
            return UserError(
                "This cluster has no Stacks. Install their CRD: hearth crds | kubectl apply -f -"
            )
        except KubeError:
            others = []
        return UserError(f"There is no Stack {name} in namespace {self.namespace}.{suggestion(name, others)}")

    async def annotate(self, stack: Stack, annotation: str, value: Callable[[Stack], str]) -> None:
        """`value` is asked again if the Stack has changed meanwhile, so that nobody's entry is lost."""
        uid = stack.metadata.uid
        for _ in range(_ATTEMPTS):
            change = {
                "resourceVersion": stack.metadata.resource_version,
                "annotations": {annotation: value(stack)},
            }
            try:
                await self.kube.patch(stack.path, {"metadata": change})
                return
            except KubeConflict:
                stack = await self.stack(stack.name)
            if stack.metadata.uid != uid:
                break
        raise UserError(f"Stack {stack.name} changed meanwhile, and was left as it is. Try again.")

    async def until_seen(self, name: str, seconds: float) -> Stack | None:
        """The Stack once the operator has caught up with it, or as it is when the time is up."""
        deadline = asyncio.get_running_loop().time() + seconds
        while (stack := await read_stack(self.kube, self.namespace, name)) and is_unseen(stack):
            if asyncio.get_running_loop().time() >= deadline:
                break
            await asyncio.sleep(_POLL)
        return stack


def is_unseen(stack: Stack) -> bool:
    """Status does not answer its latest spec, its delete or the latest request to retry."""
    request = stack.metadata.annotations.get(names.REQUESTED_AT, "")
    return stack.status.get("observedGeneration") != stack.metadata.generation or request not in (
        "",
        stack.status.get("lastHandledReconcileAt"),
    )


def in_cluster(
    namespace: str | None, context: str | None, work: Callable[[ClusterAccess], Awaitable[T]]
) -> T:
    async def run(connection: Connection) -> T:
        flags = ("-n", namespace) if namespace and namespace != connection.namespace else ()
        async with Kube(connection) as kube:
            place = (*flags, *(("--context", context) if context else ()))
            return await work(ClusterAccess(kube, namespace or connection.namespace, place))

    try:
        return asyncio.run(run(Connection(context)))
    except KubeError as error:
        raise UserError(str(error)) from error
