"""Reading the objects that a Stack names, and waking it when one of them changes.

The watches carry metadata only. When a named object changes it is fetched once, and each Stack is woken only
if the part that it looked at differs from what it saw. Nothing is kept but digests.
"""

import asyncio
import time
from collections.abc import Callable
from typing import Any

from hearth.cloud.wire import Json
from hearth.engine.model.goals import digest
from hearth.kube import processor
from hearth.kube.client.api import Kube, ObjectKind
from hearth.kube.objects.stack import Source
from hearth.resources.core.outcomes import Blocked, Reason
from hearth.template.data.limits import DEFAULT_LIMITS, Limits
from hearth.template.files.bundle import Bundle

View = Callable[[Json], Any]
"""The part of an object that matters to a reader."""


def data_view(found: Json) -> Any:
    return found["metadata"]["uid"], found.get("data"), found.get("binaryData")


class NamespaceReader:
    """Reads inside one namespace, and nowhere else."""

    def __init__(self, kube: Kube, namespace: str, limits: Limits = DEFAULT_LIMITS) -> None:
        self.kube = kube
        self.namespace = namespace
        self.limits = limits

    async def get(self, kind: ObjectKind, name: str, view: View = data_view) -> Json | None:
        return await self.kube.get(kind.path(self.namespace, name))

    async def flux_bundle(self, source: Source) -> Bundle:
        """The files of a Flux source. Raises `Blocked`."""
        raise Blocked(Reason.SOURCE_NOT_READY, f"Only the operator can read {source.kind} {source.name}.")


class References:
    def __init__(self, kube: Kube, limits: Limits) -> None:
        self.kube, self.limits = kube, limits
        self.seen: dict[str, dict[tuple[TrackingReader, View], str | None]] = {}
        """By path, what each reader saw. None stands for a read that is under way."""
        self._stale: set[str] = set()
        self._checks: dict[str, asyncio.Task[None]] = {}

    def changed(self, path: str) -> None:
        if path in self.seen:
            self._stale.add(path)
            if path not in self._checks:
                self._checks[path] = asyncio.create_task(self._check(path))

    async def _check(self, path: str) -> None:
        processor.namespace.set(next((reader.namespace for reader, _ in self.seen.get(path, ())), ""))
        while path in self._stale:
            self._stale.discard(path)
            try:
                found = await self.kube.get(path)
                views = {view for _, view in self.seen.get(path, ())}
                now = {view: await _look(found, view) for view in views}
            except Exception:  # Each Stack that reads it meets the cause again, and reports it.
                now = {}
            for (reader, view), before in self.seen.get(path, {}).items():
                if view not in now or before != now[view]:
                    reader.wake()
        del self._checks[path]


class TrackingReader(NamespaceReader):
    def __init__(self, references: References, namespace: str, wake: Callable[[], None]) -> None:
        super().__init__(references.kube, namespace, references.limits)
        self.wake = wake
        self.read_at = 0.0
        self._seen = references.seen
        self._read: set[tuple[str, View]] = set()

    async def get(self, kind: ObjectKind, name: str, view: View = data_view) -> Json | None:
        path = kind.path(self.namespace, name)
        if (path, view) not in self._read:
            self._read.add((path, view))
            self._seen.setdefault(path, {})[self, view] = None
        found = await self.kube.get(path)
        self.read_at = time.monotonic()
        looked = await _look(found, view)
        if (path, view) in self._read:
            if self._seen[path][self, view] not in (None, looked):
                self.wake()  # What was made of the earlier read is out of date.
            self._seen[path][self, view] = looked
        return found

    def forget(self) -> None:
        """Stop waking for what was read. A pass calls this before it reads everything anew."""
        for path, view in self._read:
            del self._seen[path][self, view]
            if not self._seen[path]:
                del self._seen[path]
        self._read.clear()


async def _look(found: Json | None, view: View) -> str:
    return await processor.read(lambda: digest(view(found))) if found else ""
