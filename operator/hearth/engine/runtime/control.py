"""The tasks of one attempt at a goal. Stopping it cancels no change: each task ends at its next step."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Hashable, Iterable
from contextlib import asynccontextmanager
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")


class _Nap(NamedTuple):
    name: str


class Interrupted(Exception):
    """The attempt is over: there is a new goal, or the plan must be made again."""


class Control:
    def __init__(self) -> None:
        self.stopped = False
        self._failure: BaseException | None = None
        self._tasks: dict[asyncio.Task[None], None] = {}
        self._sleepers: defaultdict[Hashable, dict[asyncio.Future[None], None]] = defaultdict(dict)
        self._idle = asyncio.Event()
        self._reads: dict[asyncio.Timeout, None] = {}

    def check(self) -> None:
        if self.stopped:
            raise Interrupted

    def stop(self) -> None:
        self.stopped = True
        for key in list(self._sleepers):
            self.notify(key)
        for read in self._reads:
            if read.when() is None:
                read.reschedule(0)

    @asynccontextmanager
    async def interruptible(self) -> AsyncIterator[None]:
        """Around a wait that changes nothing, such as a read or a login. `stop` ends it at once."""
        self.check()
        read = asyncio.timeout(None)
        try:
            async with read:
                self._reads[read] = None
                try:
                    yield
                finally:
                    del self._reads[read]
        except TimeoutError:
            if read.expired():
                raise Interrupted from None
            raise

    def start_over(self) -> Interrupted:
        """Stop, and return the exception that ends the caller too."""
        self.stop()
        return Interrupted()

    def spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks[task] = None
        self._idle.clear()
        task.add_done_callback(self._ended)

    async def join(self) -> None:
        """Wait for every task, then raise the first failure other than an interruption."""
        try:
            await self._idle.wait()
        except asyncio.CancelledError:
            self.stopped = True
            for task in self._tasks:
                task.cancel()
            raise
        if self._failure:
            raise self._failure

    async def until(self, key: Hashable, condition: Callable[[], object]) -> None:
        """Wait for a condition, which is looked at again each time that `key` is notified."""
        while not condition():
            await self._sleep(key, None)

    async def nap(self, seconds: float, name: str = "") -> None:
        """Sleep, unless `wake` comes first."""
        key = _Nap(name)
        try:
            await self._sleep(key, seconds)
        finally:
            if not self._sleepers.get(key):
                self._sleepers.pop(key, None)

    def notify(self, key: Hashable) -> None:
        for sleeper in self._sleepers.pop(key, ()):
            _rouse(sleeper)

    def wake(self, name: str | None = None) -> None:
        """End the naps of this name, or else all."""
        for key in [_Nap(name)] if name else [key for key in self._sleepers if isinstance(key, _Nap)]:
            self.notify(key)

    async def _sleep(self, key: Hashable, seconds: float | None) -> None:
        self.check()
        loop = asyncio.get_running_loop()
        sleeper: asyncio.Future[None] = loop.create_future()
        sleepers = self._sleepers[key]
        sleepers[sleeper] = None
        timer = None if seconds is None else loop.call_later(seconds, _rouse, sleeper)
        try:
            await sleeper
        finally:
            sleepers.pop(sleeper, None)
            if timer:
                timer.cancel()
        self.check()

    def _ended(self, task: asyncio.Task[None]) -> None:
        del self._tasks[task]
        error = None if task.cancelled() else task.exception()
        if error and not isinstance(error, Interrupted):
            self._failure = self._failure or error
            self.stop()
        if not self._tasks:
            self._idle.set()


def _rouse(sleeper: asyncio.Future[None]) -> None:
    if not sleeper.done():
        sleeper.set_result(None)


async def together(work: Iterable[Awaitable[T]]) -> list[T]:
    """Like `gather`, but a failure is raised only when all have ended, so that none runs on unseen."""
    outcomes = await asyncio.gather(*work, return_exceptions=True)
    errors = [outcome for outcome in outcomes if isinstance(outcome, BaseException)]
    if errors:
        raise next((error for error in errors if not isinstance(error, Interrupted)), errors[0])
    return [outcome for outcome in outcomes if not isinstance(outcome, BaseException)]
