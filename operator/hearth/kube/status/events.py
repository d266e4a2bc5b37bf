"""Kubernetes events. They are a courtesy: posted in the background, and dropped rather than waited for.

Everything is logged, whether or not its event is posted.
"""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import suppress

from hearth.cloud.wire import Json
from hearth.engine.model.goals import Event
from hearth.kube.client.api import EVENTS, Kube
from hearth.kube.client.errors import KubeError
from hearth.kube.status.summaries import located, shorten, timestamp

_QUEUE = 2000
_QUEUE_FOR_RESOURCES = 200
_BURST = 50
_SECONDS_PER_EVENT = 10.0
_ECHO = 3.0
_LONGEST_MESSAGE = 1000
_log = logging.getLogger(__name__)


class EventQueue:
    def __init__(self, kube: Kube) -> None:
        self._kube = kube
        self._queue: asyncio.Queue[tuple[Json, Event, int]] = asyncio.Queue(_QUEUE)

    def post(self, about: Json, event: Event) -> None:
        minor = event.path and not event.warning
        if self._queue.qsize() < (_QUEUE_FOR_RESOURCES if minor else _QUEUE):
            self._queue.put_nowait((about, event, time.time_ns()))

    async def drain(self) -> None:
        await self._queue.join()

    async def run(self) -> None:
        while True:
            about, event, moment = await self._queue.get()
            # A namespace that is being deleted takes none, for one.
            with suppress(KubeError):
                await self._kube.create(EVENTS.path(about["namespace"]), _manifest(about, event, moment))
            self._queue.task_done()


class Recorder:
    """One Stack's events. Each sort has its own rate limit, so routine ones never crowd out warnings."""

    def __init__(self, events: EventQueue) -> None:
        self.about: Json | None = None
        self.log: Callable[[Event, str], None] = lambda event, phase: None
        """Takes every event for the durable log, with the phase if the Stack has just entered one."""
        self._events = events
        self._last_warning = Event("", ""), 0.0
        self._paid_until: dict[tuple[bool, bool], float] = {}

    def record(self, event: Event, phase: str = "") -> None:
        self.log(event, phase)
        sort, now = (bool(event.path), event.warning), time.monotonic()
        # The Stack stalls a moment after the engine has told of the cause.
        told, told_at = self._last_warning
        if event.warning:
            echo = not event.path and told.reason == event.reason and told.message in event.message
            if echo and now < told_at + _ECHO:
                return
            self._last_warning = event, now
        extra = {"path": event.path, "reason": event.reason, "request_id": event.request_id}
        _log.log(logging.WARNING if event.warning else logging.INFO, "%s", event.message, extra=extra)
        paid_until = max(self._paid_until.get(sort, now), now) + _SECONDS_PER_EVENT
        if self.about and paid_until <= now + _BURST * _SECONDS_PER_EVENT:
            self._paid_until[sort] = paid_until
            self._events.post(self.about, event)


def _manifest(about: Json, event: Event, moment: int) -> Json:
    return {
        "metadata": {"name": f"{about['name'][:200].rstrip('.-')}.{moment:x}"},
        "involvedObject": about,
        "type": "Warning" if event.warning else "Normal",
        "reason": event.reason,
        "message": shorten(located(event.path, event.message), _LONGEST_MESSAGE),
        "source": {"component": "hearth"},
        "reportingComponent": "hearth",
        "count": 1,
        "firstTimestamp": timestamp(moment / 1e9),
        "lastTimestamp": timestamp(moment / 1e9),
    }
