"""Makes a request to the operator in an annotation, and waits until a request to abandon is carried out."""

import asyncio
import time
from collections.abc import Callable, Sequence

from hearth.engine.model.record import Record
from hearth.kube.client.errors import KubeConflict
from hearth.kube.objects.stack import Stack
from hearth.query.cluster import ClusterAccess
from hearth.query.errors import UserError
from hearth.query.view import View, find_view

PATIENCE = 20.0
_POLL = 0.2
_ATTEMPTS = 8


async def annotate(
    cluster: ClusterAccess, stack: Stack, annotation: str, value: Callable[[Stack], str]
) -> None:
    """`value` is asked again if the Stack has changed meanwhile, so that nobody's entry is lost."""
    uid = stack.metadata.uid
    for _ in range(_ATTEMPTS):
        change = {
            "resourceVersion": stack.metadata.resource_version,
            "annotations": {annotation: value(stack)},
        }
        try:
            await cluster.kube.patch(stack.path, {"metadata": change})
            return
        except KubeConflict:
            stack = await cluster.stack(stack.name)
        if stack.metadata.uid != uid:
            break
    raise UserError(f"Stack {stack.name} changed meanwhile, and was left as it is. Try again.")


async def until_forgotten(view: View, records: Sequence[Record], *, whole: bool) -> None:
    """`whole` is for the ledger itself. Raises `UserError` if the time is up first."""
    ids = {record.id for record in records}
    deadline = time.monotonic() + PATIENCE
    while (now := await find_view(view.cluster, view.name)) and now.ledger_id == view.ledger_id:
        left = [record for record in now.records if record.id in ids and not record.container]
        # Taking the markers off can take long, and what the ledger has noted as abandoned stays so.
        if now.owned and all(record.abandoned for record in left) and (left or not whole):
            return
        if time.monotonic() > deadline:
            raise UserError(
                f"The request is on Stack {view.name}, but the operator has not carried it out yet. "
                f"It stands until then. See: {view.hearth('why')}"
            )
        await asyncio.sleep(_POLL)
