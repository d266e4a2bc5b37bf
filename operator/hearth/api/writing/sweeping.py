"""Removes deleted stacks' events when their time is up, and what an interrupted request has left."""

import asyncio
import time
from datetime import datetime

from hearth.api.access.call import Services
from hearth.cloud.wire import Json
from hearth.kube import names
from hearth.kube.client.api import SECRETS, Kube
from hearth.kube.client.errors import KubeError
from hearth.kube.ledgers import kept
from hearth.kube.ledgers.kept import Kept
from hearth.kube.ledgers.secrets import chunk_of, ledger_heads
from hearth.kube.logs import LastingWarning
from hearth.kube.objects.snapshot import SNAPSHOTS
from hearth.kube.objects.stack import stacks_in

# Seconds
_EVERY, _LONGER_THAN_A_REQUEST = 600.0, 600.0


async def keep_sweeping(services: Services) -> None:
    """Every replica does, since each step can be repeated."""
    failing = LastingWarning("The sweep is put off.")
    while True:
        try:
            for namespace in await services.projects.all():
                await sweep(services.kube, namespace, services.options.keep_deleted, time.time())
            failing.clear()
        except KubeError as error:
            failing.log(error)
        await asyncio.sleep(min(_EVERY, services.options.keep_deleted))


async def sweep(kube: Kube, namespace: str, keep_deleted: float, now: float) -> None:
    async def older(selector: str, age: float) -> list[Json]:
        found = [
            each["metadata"]
            async for each in kube.each(SECRETS.path(namespace), selector, metadata_only=True)
        ]
        return [
            each
            for each in found
            if datetime.fromisoformat(each["creationTimestamp"]).timestamp() < now - age
        ]

    going, belongings = (
        await older(Kept.DELETED.selector(), keep_deleted),
        await older(kept.BELONGINGS, _LONGER_THAN_A_REQUEST),
    )
    if belongings:
        stacks = await stacks_in(kube, namespace)
        named = {each.spec.cloud_credentials_ref.secret_name for each in stacks}
        named |= {each.spec.heat_api.inputs_secret_name for each in stacks if each.spec.heat_api}
        named |= {each.spec.adopt_from.secret_name for each in stacks if each.spec.adopt_from}
        if any(each["name"].startswith(Kept.SNAPSHOT.named("")) for each in belongings):
            snapshots = kube.each(SNAPSHOTS.path(namespace), metadata_only=True)
            named |= {Kept.SNAPSHOT.named(each["metadata"]["name"]) async for each in snapshots}
        # A ledger that has lost its Stack waits for a restore, which needs them.
        waiting = {(chunk_of(head) or ("", 0))[0] async for head in ledger_heads(kube, namespace)} - {
            each.name for each in stacks
        }
        going += [
            each
            for each in belongings
            if each["name"] not in named
            and (each.get("annotations") or {}).get(names.STACK_NAME) not in waiting
        ]
    for metadata in going:
        await kube.delete(SECRETS.path(namespace, metadata["name"]), metadata["uid"])
