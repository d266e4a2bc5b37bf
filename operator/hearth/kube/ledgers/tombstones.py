"""What Heat's API still tells of a deleted stack. Clients wait for the last of its events."""

import logging
import time

from msgspec import Struct

from hearth.engine.ledger.documents import pack
from hearth.kube import names, processor
from hearth.kube.client.api import SECRETS, Kube
from hearth.kube.client.errors import KubeConflict, KubeRefusal
from hearth.kube.ledgers.kept import Kept
from hearth.kube.ledgers.log import Entry, numbered
from hearth.kube.objects.stack import HeatApi, Stack

_log = logging.getLogger(__name__)
DELETED = "The stack is deleted."
_MOST_ENTRIES = 1000


class Tombstone(Struct, frozen=True):
    name: str
    id: str
    api: HeatApi
    deleted_at: float
    log: list[Entry]


async def leave_tombstone(kube: Kube, stack: Stack, log: list[Entry]) -> None:
    """It never holds a delete up: a namespace that is full, or is being deleted, takes none."""
    spec, request, now = stack.spec, stack.request, time.time()
    if not (spec.heat_api and request and (stack_id := stack.metadata.labels.get(names.STACK_ID))):
        return
    last = Entry(
        time=now, state="DELETE_COMPLETE", reason="DeleteComplete", message=DELETED, request=request.id
    )
    tombstone = Tombstone(
        spec.stack_name, stack_id, spec.heat_api, now, numbered(log, [last])[-_MOST_ENTRIES:]
    )
    try:
        secret = Kept.DELETED.secret(stack_id, await processor.read(pack, tombstone))
        await kube.create(SECRETS.path(stack.namespace), secret)
    except KubeConflict:
        pass
    except KubeRefusal as refusal:
        _log.info("The deleted stack's events are not kept. %s", refusal)
