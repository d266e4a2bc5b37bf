"""Watches a kind of Flux source for as long as some Stack reads one.

These are apart from the operator's other watches, because a cluster may get Flux late or never.
"""

import asyncio
import contextvars

from hearth.kube.client.api import METADATA, METADATA_LIST, ObjectKind
from hearth.kube.client.streams import watch_events
from hearth.kube.logs import LastingWarning
from hearth.kube.objects.references import References

# Seconds
_LENGTH = 300
_FIRST_PAUSE = 0.5
_LONGEST_PAUSE = 10.0


class SourceWatches:
    def __init__(self, references: References, *, cluster_wide: bool) -> None:
        self.references = references
        self._cluster_wide = cluster_wide
        self._tasks: dict[tuple[ObjectKind, str | None], asyncio.Task[None]] = {}

    def ensure(self, kind: ObjectKind, namespace: str) -> None:
        """Call it just after a read. A new watch begins with what exists, so nothing in between is missed."""
        key = kind, None if self._cluster_wide else namespace
        if key not in self._tasks or self._tasks[key].done():
            self._tasks[key] = asyncio.create_task(self._run(*key), context=contextvars.Context())

    def _in_use(self, kind: ObjectKind, scope: str | None) -> list[str]:
        def covered(path: str) -> bool:
            *_, namespace, _, name = path.split("/")
            return path == kind.path(scope or namespace, name)

        return list(filter(covered, self.references.seen))

    async def _run(self, kind: ObjectKind, scope: str | None) -> None:
        pause, failing = _FIRST_PAUSE, LastingWarning(f"Cannot watch Flux's {kind.plural} yet:")
        while self._in_use(kind, scope):
            try:
                await self._watch(kind, scope)
                pause = _FIRST_PAUSE
                failing.clear()
            except Exception as error:  # Every namespace may rely on this one task.
                pause = min(pause * 2, _LONGEST_PAUSE)
                failing.log(error)
            await asyncio.sleep(pause)

    async def _watch(self, kind: ObjectKind, scope: str | None) -> None:
        kube, collection = self.references.kube, kind.path(scope)
        listed = await kube.request("GET", collection, query={"limit": "1"}, accept=METADATA_LIST)
        for path in self._in_use(kind, scope):  # for what has changed since the last watch ended
            self.references.changed(path)
        version = listed["metadata"]["resourceVersion"]
        async for event in watch_events(kube.connection, collection, _LENGTH, version, accept=METADATA):
            metadata = event["object"]["metadata"]
            self.references.changed(kind.path(metadata["namespace"], metadata["name"]))
