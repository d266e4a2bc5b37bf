"""The operator's reader for one Stack. It downloads an artifact once, and beside the Stack's passes."""

import asyncio
import time
from collections.abc import Callable
from typing import Any

from hearth.cloud.wire import Json
from hearth.kube.client.api import ObjectKind
from hearth.kube.objects.references import TrackingReader
from hearth.kube.objects.stack import Source
from hearth.kube.sources.flux.artifacts import Artifact, Artifacts, NotFetched
from hearth.kube.sources.flux.watch import SourceWatches
from hearth.kube.sources.texts import SourceNotReady, StillDownloading
from hearth.kube.status.summaries import shorten
from hearth.resources.core.outcomes import Blocked
from hearth.template.files.bundle import Bundle

API_VERSION = "source.toolkit.fluxcd.io/v1"
_PLURALS = {"GitRepository": "gitrepositories", "OCIRepository": "ocirepositories", "Bucket": "buckets"}
KINDS = {name: ObjectKind(name, API_VERSION, plural) for name, plural in _PLURALS.items()}
# Seconds. A pass waits long enough that Ready does not flap for an ordinary download, but a delete that
# comes meanwhile waits too.
_PATIENCE = 5.0
_FIRST_RETRY = 1.0
_LONGEST_RETRY = 60.0


def _view(found: Json) -> Any:
    """The artifact's URL and digest, or else why there is none. A failed fetch leaves the last in place."""
    status = found.get("status") or {}
    if artifact := status.get("artifact"):
        return str(artifact.get("url", "")), str(artifact.get("digest", ""))
    conditions = status.get("conditions") or ()
    return next((str(each.get("message", "")) for each in conditions if each.get("type") == "Ready"), "")


class FluxReader(TrackingReader):
    def __init__(
        self, artifacts: Artifacts, watches: SourceWatches, namespace: str, wake: Callable[[], None]
    ) -> None:
        super().__init__(watches.references, namespace, wake)
        self._artifacts, self._watches = artifacts, watches
        self._download: _Download | None = None

    async def flux_bundle(self, source: Source) -> Bundle:
        artifact, last = await self._artifact(source), self._download
        if last and last.artifact == artifact and not last.due:
            return await last.result()
        if last:
            last.cancel()
        failures = last.failures + 1 if last and last.artifact == artifact else 0
        self._download = _Download(self._artifacts, artifact, failures, self.wake)
        return await self._download.result()

    async def _artifact(self, source: Source) -> Artifact:
        kind, subject = KINDS[source.kind], f"{source.kind} {source.name}"
        found = await self.get(kind, source.name, _view)
        self._watches.ensure(kind, self.namespace)
        if found is None:
            served = await self.kube.get(f"/apis/{API_VERSION}") or {}
            if any(each["name"] == kind.plural for each in served.get("resources", ())):
                raise SourceNotReady(f"{subject} does not exist.")
            cause = f"The cluster has no such kind in {API_VERSION}: install Flux 2.6 or later."
            raise SourceNotReady(f"{subject} does not exist. {cause}")
        if isinstance(seen := _view(found), str):
            raise SourceNotReady(shorten(f"{subject} has no artifact yet" + (f": {seen}" if seen else ".")))
        return Artifact(self.namespace, source, *seen)


class _Download:
    """One download. It wakes the Stack when it ends unawaited, and when the next one is due."""

    def __init__(
        self, artifacts: Artifacts, artifact: Artifact, failures: int, wake: Callable[[], None]
    ) -> None:
        self.artifact, self.failures, self.due = artifact, failures, False
        self._wake = wake
        self._awaited_until = time.monotonic() + _PATIENCE
        self._missed = False
        self._timer: asyncio.TimerHandle | None = None
        self._task = asyncio.create_task(artifacts.bundle(artifact))
        self._task.add_done_callback(self._ended)

    async def result(self) -> Bundle:
        await asyncio.wait([self._task], timeout=max(self._awaited_until - time.monotonic(), 0))
        if not self._task.done():
            self._missed = True
            raise StillDownloading(f"{self.artifact} is still being downloaded.")
        if isinstance(error := self._task.exception(), Blocked):
            raise error.with_traceback(None)
        return self._task.result()

    def cancel(self) -> None:
        self._task.cancel()
        if self._timer:
            self._timer.cancel()

    def _ended(self, task: asyncio.Task[Bundle]) -> None:
        if task.cancelled():
            return
        # What is wrong inside an artifact stays wrong for as long as its digest is the same.
        error = task.exception()
        if isinstance(error, NotFetched) or (error and not isinstance(error, Blocked)):
            delay = min(_FIRST_RETRY * 2 ** min(self.failures, 10), _LONGEST_RETRY)
            self._timer = asyncio.get_running_loop().call_later(delay, self._retry)
        if self._missed:
            self._wake()

    def _retry(self) -> None:
        self.due = True
        self._wake()
