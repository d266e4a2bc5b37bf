"""The ledgers of a namespace's other Stacks, as one Stack's moves read them."""

import asyncio
from collections.abc import Sequence
from typing import Any

from hearth.cloud.wire import Json
from hearth.engine.ledger import codec
from hearth.engine.ledger.store import LedgerUnreadable
from hearth.engine.model.partners import Partner, Partners
from hearth.kube import processor
from hearth.kube.client.api import SECRETS, STACKS
from hearth.kube.client.errors import KubeError
from hearth.kube.ledgers.secrets import Notes, chunk_name, chunk_of, ledger_heads, read_ledger
from hearth.kube.objects.references import NamespaceReader, References, TrackingReader
from hearth.kube.objects.stack import Stack
from hearth.resources.core.outcomes import Blocked, Reason


class StoredPartners(Partners):
    def __init__(self, reader: NamespaceReader, own_name: str) -> None:
        self._reader, self.namespace, self.own_name = reader, reader.namespace, own_name

    async def read(self, name: str) -> Partner | None:
        reader = self._reader
        try:
            manifest = await reader.get(STACKS, name, _stack_view)
            stack = Stack.parse(manifest) if manifest else None
            # Reading the head through the reader is what has its changes told.
            exists = await reader.get(SECRETS, chunk_name(name, 0))
            stored = await read_ledger(reader.kube, reader.namespace, name, reader.limits) if exists else None
            if stored is None:
                if stack and stack.ledger_id:
                    raise LedgerUnreadable("it is missing")
                return None
            contents = await processor.read(codec.decode, stored.chunks, reader.limits)
            attended = bool(stack and Notes.of(contents.head).stack_uid == stack.metadata.uid)
        except (LedgerUnreadable, KubeError) as error:
            raise _wait(f"Waiting for the ledger of Stack {name}, which cannot be read: {error}.") from None
        records = [record for chunk in contents.chunks for record in chunk]
        return Partner(contents.head, [*records, *(each for each, _ in contents.junctions)], attended)

    async def names(self) -> Sequence[str]:
        try:
            chunks = [
                chunk_of(head) async for head in ledger_heads(self._reader.kube, self._reader.namespace)
            ]
        except KubeError as error:
            raise _wait(f"The other Stacks' ledgers cannot be listed: {error}.") from None
        return [chunk[0] for chunk in chunks if chunk]


class WatchedPartners(StoredPartners):
    def __init__(self, references: References, namespace: str, own_name: str) -> None:
        self._changed = asyncio.Event()
        self._tracker = TrackingReader(references, namespace, self._changed.set)
        super().__init__(self._tracker, own_name)

    async def changed(self) -> None:
        await self._changed.wait()
        self._changed.clear()

    def forget(self) -> None:
        self._tracker.forget()


def _wait(message: str) -> Blocked:
    return Blocked(Reason.MOVE_PENDING, message, final=False)


def _stack_view(manifest: Json) -> Any:
    stack = Stack.parse(manifest)
    return stack.metadata.uid, stack.ledger_id
