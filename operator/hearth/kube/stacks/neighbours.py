"""Finds the Stack and the path of an object that holds up another Stack of its namespace.

The Stacks of a namespace share one index of its ledgers. Each look lists them, and reads those that changed.
"""

import asyncio
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from hearth.engine.ledger import codec
from hearth.engine.ledger.store import LedgerUnreadable
from hearth.engine.runtime.redaction import Redactor
from hearth.kube import names, processor
from hearth.kube.client.api import SECRETS, Kube
from hearth.kube.client.errors import KubeError
from hearth.kube.ledgers.secrets import Notes, StoredLedger, chunk_of, read_ledger
from hearth.resources.core.outcomes import Holder
from hearth.template.data.limits import Limits

# Seconds. Longer than the slowest retry of a step.
_KEPT_FOR = 180.0
_READ_AT_ONCE = 8


class Neighbours:
    def __init__(self, kube: Kube, limits: Limits) -> None:
        self._kube, self._limits = kube, limits
        self._indexes: dict[str, _Index] = {}

    async def identify(self, namespace: str, asker: str, holders: Sequence[Holder]) -> list[Holder]:
        index = self._indexes.setdefault(namespace, _Index(self._kube, namespace, self._limits))
        if index.expiry:
            index.expiry.cancel()
        index.expiry = asyncio.get_running_loop().call_later(_KEPT_FOR, self._indexes.pop, namespace)
        with suppress(KubeError):  # The step's next try asks again.
            await index.refresh()
        return [index.identify(holder, asker) for holder in holders]


class _Index:
    def __init__(self, kube: Kube, namespace: str, limits: Limits) -> None:
        self.expiry: asyncio.TimerHandle | None = None
        self._kube, self._namespace, self._limits = kube, namespace, limits
        self._ledgers: dict[str, tuple[list[str], dict[str, str]]] = {}
        """By Stack, the versions of its chunks and the paths of its objects."""
        self._places: dict[str, tuple[str, str]] = {}
        self._turn, self._listed_at = asyncio.Lock(), 0.0

    def identify(self, holder: Holder, asker: str) -> Holder:
        link: Holder | None = holder
        while link:
            stack, path = self._places.get(link.id, (asker, ""))
            if stack != asker:
                return replace(holder, stack=stack, path=path)
            link = link.behind
        return holder

    async def refresh(self) -> None:
        asked_at = time.monotonic()
        async with self._turn:
            if self._listed_at > asked_at:
                return
            started = time.monotonic()
            versions: defaultdict[str, list[str]] = defaultdict(list)
            async for secret in self._kube.each(
                SECRETS.path(self._namespace), names.CHUNK, metadata_only=True
            ):
                if chunk := chunk_of(secret["metadata"]):
                    versions[chunk[0]].append(secret["metadata"]["resourceVersion"])
            self._ledgers = {
                name: each for name, each in self._ledgers.items() if each[0] == versions.get(name)
            }
            changed = [name for name in versions if name not in self._ledgers]
            for start in range(0, len(changed), _READ_AT_ONCE):
                batch = changed[start : start + _READ_AT_ONCE]
                await asyncio.gather(*(self._read(name, versions[name]) for name in batch))
            self._places = {
                object_id: (name, path)
                for name, (_, paths) in self._ledgers.items()
                for object_id, path in paths.items()
            }
            self._listed_at = started

    async def _read(self, name: str, versions: list[str]) -> None:
        stored = await read_ledger(self._kube, self._namespace, name, self._limits)
        self._ledgers[name] = (
            versions,
            await processor.read(_paths, name, stored, self._limits) if stored else {},
        )


def _paths(name: str, stored: StoredLedger, limits: Limits) -> dict[str, str]:
    """By the id that a holder would have. A part, such as a server's port, has its owner's path."""
    try:
        contents = codec.decode(stored.chunks, limits)
        if Notes.of(contents.head).stack != name:
            return {}
    except LedgerUnreadable:
        return {}
    records, redact = {record.id: record for chunk in contents.chunks for record in chunk}, Redactor()
    for record in records.values():
        redact.learn_record(record)
    paths = {}
    for record in records.values():
        if record.physical_id and not (record.external or record.left):
            routes = (each.removeprefix("route:") for each in record.exclusives if each.startswith("route:"))
            path = redact.path(records.get(record.owner, record).path)
            paths.update(dict.fromkeys((record.physical_id, *routes), path))
    return paths
