"""Runs what takes processor time in a few threads, which namespaces share fairly.

Work goes through lanes. A namespace has at most one thread in each, and a thread that comes free goes to the
namespace that has used the least time of late. An evaluation starts in the quick lane. If it outlasts its
allowance it moves to the slow lane, and if there is no room there it is ended at a checkpoint and later run
again. So small Stacks never wait for large ones to finish, and few are being planned at once.
"""

import asyncio
import contextvars
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from hearth.template.data.checkpoints import supervisor

T = TypeVar("T")


class _Lane(NamedTuple):
    name: str
    threads: int


# Python runs one thread at a time. More of them would only slow down the event loops and the Lease.
_READING, _QUICK, _SLOW = _Lane("reading", 2), _Lane("quick", 3), _Lane("slow", 2)
# A quick evaluation gives up its thread to a namespace that has used this many times less.
_FAR_LESS = 4
# Seconds
_ALLOWANCE = 0.25
_SLICE, _LONGEST_SLICE = 0.02, 0.1
# A loop gives up Python's lock at each system call, and waits this long for a busy thread to hand it back.
_SWITCH_INTERVAL = 0.001
_HALF_LIFE = 30.0
_NEGLIGIBLE = 0.001

namespace: contextvars.ContextVar[str] = contextvars.ContextVar("namespace", default="")
"""Whose work the present task does."""


class _Ended(BaseException):
    """No `except Exception` in an evaluation may catch it."""


@dataclass(eq=False)
class _Job:
    work: Callable[[], Any]
    lane: _Lane
    namespace: str = field(default_factory=namespace.get)
    context: contextvars.Context = field(default_factory=contextvars.copy_context)
    outcome: Future[Any] = field(default_factory=Future)
    spent: float = 0.0
    called_off: BaseException | None = None


class _Scheduler:
    def __init__(self) -> None:
        self._lock = threading.Condition()
        self._queues: dict[tuple[_Lane, str], deque[_Job]] = {}
        self._busy: dict[_Lane, set[str]] = {lane: set() for lane in (_READING, _QUICK, _SLOW)}
        self._used: dict[str, float] = {}
        self._faded_at = time.monotonic()
        self._threads = self._idle = 0

    async def run(self, job: _Job) -> Any:
        # A future that is not running yet could be cancelled behind the pool's back.
        job.outcome.set_running_or_notify_cancel()
        with self._lock:
            self._queues.setdefault((job.lane, job.namespace), deque()).append(job)
            if self._has_room(job.lane, job.namespace):
                self._rouse()
        try:
            return await asyncio.wrap_future(job.outcome)
        except asyncio.CancelledError as cancelled:
            self.call_off(job, cancelled)
            raise

    def call_off(self, job: _Job, error: BaseException) -> None:
        """It ends with `error`: at once if it is waiting, or else at its next checkpoint."""
        with self._lock:
            job.called_off = error
            if job in self._queues.get((job.lane, job.namespace), ()):
                self._dequeue(job)
                job.outcome.set_exception(error)

    def _rouse(self) -> None:
        if self._idle:
            self._idle -= 1
            self._lock.notify()
        elif self._threads < sum(lane.threads for lane in self._busy):
            self._threads += 1
            sys.setswitchinterval(_SWITCH_INTERVAL)
            threading.Thread(target=self._serve, name="processor", daemon=True).start()

    def _has_room(self, lane: _Lane, name: str) -> bool:
        return name not in self._busy[lane] and len(self._busy[lane]) < lane.threads

    def _dequeue(self, job: _Job) -> None:
        key = job.lane, job.namespace
        self._queues[key].remove(job)
        if not self._queues[key]:
            del self._queues[key]

    def _serve(self) -> None:
        while True:
            self._carry_out(self._next())

    def _next(self) -> _Job:
        with self._lock:
            while not (ready := [key for key in self._queues if self._has_room(*key)]):
                self._idle += 1
                self._lock.wait()
            job = self._queues[min(ready, key=lambda key: self._used.get(key[1], 0))][0]
            self._dequeue(job)
            self._busy[job.lane].add(job.namespace)
            if len(ready) > 1:
                self._rouse()
            return job

    def _carry_out(self, job: _Job) -> None:
        job.spent, charged_at, looked_at = 0.0, time.thread_time(), time.monotonic()

        def supervise(seconds_elsewhere: float) -> None:
            nonlocal charged_at, looked_at
            charged_at -= seconds_elsewhere
            if job.called_off:
                raise _Ended
            if (worked := time.monotonic() - looked_at) > _SLICE:
                with self._lock:
                    self._charge(job, time.thread_time() - charged_at)
                    charged_at = time.thread_time()
                    if job.lane is _QUICK and not self._may_go_on(job):
                        raise _Ended
                    others = len(self._busy[_QUICK]) + len(self._busy[_SLOW]) - 1
                # Together they take one core at most, and seldom does more than one want Python's lock.
                time.sleep(min(worked, _LONGEST_SLICE) * others)
                looked_at = time.monotonic()

        # A copy, since a job that referred to itself would keep its inputs until the next collection.
        context = job.context.copy()
        if job.lane is not _READING:
            context.run(supervisor.set, supervise)
        try:
            job.outcome.set_result(context.run(job.work))
        except _Ended:
            pass
        except BaseException as error:
            job.outcome.set_exception(error)
        with self._lock:
            self._busy[job.lane].remove(job.namespace)
            self._charge(job, time.thread_time() - charged_at)
            if job.outcome.done():
                return
            if job.called_off:
                job.outcome.set_exception(job.called_off)
            else:
                job.lane = _SLOW if job.spent > _ALLOWANCE else _QUICK
                self._queues.setdefault((job.lane, job.namespace), deque()).append(job)

    def _may_go_on(self, job: _Job) -> bool:
        """For one in the quick lane, which this moves to the slow lane if that is due and has room."""
        if job.spent <= _ALLOWANCE:
            far_less = self._used.get(job.namespace, 0) / _FAR_LESS
            waiting = {name for lane, name in self._queues if lane is _QUICK} - self._busy[_QUICK]
            full = len(self._busy[_QUICK]) == _QUICK.threads
            return not (full and any(self._used.get(name, 0) < far_less for name in waiting))
        if not self._has_room(_SLOW, job.namespace):
            return False
        self._busy[_QUICK].remove(job.namespace)
        self._busy[_SLOW].add(job.namespace)
        job.lane = _SLOW
        self._rouse()
        return True

    def _charge(self, job: _Job, seconds: float) -> None:
        if (age := time.monotonic() - self._faded_at) > 1:
            self._faded_at += age
            left = 0.5 ** (age / _HALF_LIFE)
            self._used = {key: used * left for key, used in self._used.items() if used * left > _NEGLIGIBLE}
        self._used[job.namespace] = self._used.get(job.namespace, 0) + seconds
        job.spent += seconds


_pool = _Scheduler()


async def read(work: Callable[..., T], *arguments: Any) -> T:
    """For decoding an input whose size is bounded. It never waits behind an evaluation."""
    result: T = await _pool.run(_Job(lambda: work(*arguments), _READING))
    return result


class Evaluations:
    """One Stack's evaluations of its template, so that they can be called off together."""

    def __init__(self) -> None:
        self._jobs: set[_Job] = set()

    async def run(self, work: Callable[[], T]) -> T:
        """`work` may be ended at a checkpoint and called again."""
        self._jobs.add(job := _Job(work, _QUICK))
        try:
            result: T = await _pool.run(job)
        finally:
            self._jobs.remove(job)
        return result

    def call_off(self, error: type[Exception]) -> None:
        for job in self._jobs:
            _pool.call_off(job, error())
