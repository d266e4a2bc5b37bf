"""`hearth uninstall`: does what a removed operator no longer can."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Annotated

import typer

from hearth.cli.terminal.connecting import ContextOption, in_cluster
from hearth.cli.terminal.output import say
from hearth.cloud.wire import Json
from hearth.kube import names
from hearth.kube.client.api import CRDS, SECRETS, STACKS, Kube, ObjectKind
from hearth.kube.client.errors import KubeMissing
from hearth.kube.client.finalizers import remove_finalizer
from hearth.kube.ledgers.secrets import ledger_heads
from hearth.kube.objects.snapshot import SNAPSHOTS
from hearth.query.cluster import ClusterAccess
from hearth.query.errors import UserError
from hearth.query.wording import counted

_LOOKS, _PAUSE = 60, 0.5


def command(
    yes: Annotated[bool, typer.Option("--yes", help="Go on although there are Stacks.")] = False,
    context: ContextOption = None,
) -> None:
    """Delete the CRDs and with them every Stack of the cluster, and take Hearth's finalizers off all Secrets.

    Nothing is deleted in any cloud, and the ledgers stay for a claim. Remove the operator first.
    """

    async def uninstall(cluster: ClusterAccess) -> None:
        kube = cluster.kube
        if not yes and (stacks := [metadata async for metadata in _each(kube, STACKS)]):
            raise UserError(
                f"This would remove {counted(len(stacks), 'Stack')} from {kube.connection.server}, and keep "
                "their ledgers and cloud objects. Back up the Stacks that are not in Git, and add --yes."
            )
        await _remove_definition(kube, names.SNAPSHOT_CRD, SNAPSHOTS)
        await _remove_definition(kube, names.CRD, STACKS)
        await _release(kube, SECRETS)
        ledgers = counted(len([head async for head in ledger_heads(kube)]), "ledger")
        say(f"The CRDs and their Stacks are gone. All cloud objects are kept, and {ledgers} for a claim.")

    in_cluster(None, context, uninstall)


async def _remove_definition(kube: Kube, crd_name: str, kind: ObjectKind) -> None:
    path = CRDS.path(name=crd_name)
    # The CRD goes first, since an operator that still runs takes that as the word to keep everything.
    if crd := await kube.metadata(path):
        await kube.delete(path, crd["uid"])
    for _ in range(_LOOKS):
        await _release(kube, kind)
        if not await kube.metadata(path):
            break
        await asyncio.sleep(_PAUSE)
    else:
        held = [_describe(metadata) async for metadata in _each(kube, kind)]
        raise UserError(
            "The CRD still waits for finalizers that are not Hearth's: "
            f"{'; '.join(held[:10]) or 'its own'}. Run this again once they are gone."
        )


async def _release(kube: Kube, kind: ObjectKind) -> None:
    async for metadata in _each(kube, kind):
        path = kind.path(metadata["namespace"], metadata["name"])
        for finalizer in metadata.get("finalizers") or ():
            if finalizer.startswith(f"{names.GROUP}/") and (now := await kube.metadata(path)):
                await remove_finalizer(kube, path, now, finalizer)


async def _each(kube: Kube, kind: ObjectKind) -> AsyncIterator[Json]:
    with suppress(KubeMissing):
        async for found in kube.each(kind.path(), metadata_only=True):
            yield found["metadata"]


def _describe(metadata: Json) -> str:
    finalizers = ", ".join(metadata.get("finalizers") or ())
    return f"{finalizers} on Stack {metadata['namespace']}/{metadata['name']}"
