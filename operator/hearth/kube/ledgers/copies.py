"""Tells the copy of a ledger that is in use elsewhere in the cluster, as after a trial restore.

Both have the same id, and so the same markers: nothing in the cloud would keep the copy from deleting the
original's objects.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from hearth.cloud.markers import stack_digest
from hearth.cloud.wire import Json
from hearth.engine.model.record import Head
from hearth.kube import names, processor
from hearth.kube.client.api import NAMESPACES, SECRETS, STACKS, Kube
from hearth.kube.client.errors import KubeRefusal
from hearth.kube.ledgers.secrets import Notes, chunk_name, chunk_of, ledger_heads, readable_head
from hearth.kube.objects.references import TrackingReader
from hearth.kube.objects.stack import Stack, read_stack
from hearth.resources.core.outcomes import Holder
from hearth.template.data.limits import DEFAULT_LIMITS, Limits

HOLDER_TYPE = "stack"


@dataclass(frozen=True)
class Original:
    """A Stack that works with the ledger, or the delete that goes on without it."""

    namespace: str
    name: str
    has_ledger: bool

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}"

    def holder(self, ledger_id: str) -> Holder:
        return Holder(HOLDER_TYPE, ledger_id, str(self))

    async def watch(self, reader: TrackingReader) -> None:
        """The reader, which is of its namespace, wakes when it or its ledger goes."""
        await reader.get(STACKS, self.name, _uid)
        await reader.get(SECRETS, chunk_name(self.name, 0), _uid)


def _uid(found: Json) -> Any:
    return found["metadata"]["uid"]


def drop_advice(stack: Stack, ledger_id: str) -> str:
    annotation = f"set the annotation {names.ABANDON}={ledger_id} (`hearth abandon --all`)"
    if stack.deleting:
        return f"To drop the copy alone, {annotation}. That touches nothing in the cloud."
    return (
        f"To drop the copy alone, delete this Stack and then {annotation}. That touches nothing in the "
        "cloud. With the annotation alone, this Stack creates objects of its own."
    )


async def find_original(
    kube: Kube,
    namespace: str,
    name: str,
    ledger_id: str,
    own: Head | None,
    scopes: Sequence[str] = (),
    limits: Limits = DEFAULT_LIMITS,
) -> Original | None:
    """For the ledger that the Stack `name` has or misses. Looks afresh, and in every shard.

    `own` is its head, if that can be read. `scopes` are the namespaces to look in, or else all. One that
    may not be read is passed over.
    """
    if not ledger_id.isalnum():  # it goes into a selector
        return None
    for scope in scopes or [""]:
        try:
            for place in sorted(await _candidates(kube, scope, name, ledger_id) - {(namespace, name)}):
                if original := await _in_use(kube, *place, ledger_id, own, limits):
                    return original
        except KubeRefusal:
            continue
    return None


async def _candidates(kube: Kube, scope: str, name: str, ledger_id: str) -> set[tuple[str, str]]:
    """Where the ledger is, and the Stacks of this name, one of which may have lost it."""
    heads = ledger_heads(kube, scope, f"{names.LEDGER_ID}={ledger_id}")
    places = {(head["namespace"], chunk[0]) async for head in heads if (chunk := chunk_of(head))}
    namesakes = kube.each(STACKS.path(scope), metadata_only=True, fieldSelector=f"metadata.name={name}")
    async for found in namesakes:
        if (found["metadata"].get("annotations") or {}).get(names.LEDGER_ID) == ledger_id:
            places.add((found["metadata"]["namespace"], name))
    return places


async def _in_use(
    kube: Kube, namespace: str, name: str, ledger_id: str, own: Head | None, limits: Limits
) -> Original | None:
    stack = await read_stack(kube, namespace, name)
    secret = await kube.get(SECRETS.path(namespace, chunk_name(name, 0)))
    head = await processor.read(partial(readable_head, secret, limits)) if secret else None
    if head is None:
        # Only the operator writes status, and a restored Stack has none that says this.
        ran = stack and stack.ledger_id == ledger_id and stack.status.get("lastAttemptedRevision")
        return Original(namespace, name, has_ledger=False) if ran else None
    # Markers show a ledger's id to others. Only a true copy has its salt, unless it was recovered from
    # the cloud by the Stack whose digest is in that id.
    is_true = not own or own.salt == head.salt or ledger_id.startswith(stack_digest(namespace, name))
    if head.id != ledger_id or not is_true:
        return None
    notes = Notes.of(head)
    in_use = stack and stack.metadata.uid == notes.stack_uid
    if not in_use and head.deleting and notes.stack == name:
        home = await kube.metadata(NAMESPACES.path(name=namespace))
        in_use = home is not None and home["uid"] == notes.namespace_uid
    return Original(namespace, name, has_ledger=True) if in_use else None
