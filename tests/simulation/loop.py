"""An event loop whose clock jumps to the next timer, so that an hour of waiting costs nothing."""

import asyncio
import heapq

EPOCH = 1_800_000_000.0
_TURNS_PER_INSTANT = 20_000


class Standstill(Exception):
    """The tasks can never end: all of them wait for each other, or they spin while no time passes."""


class VirtualLoop(asyncio.BaseEventLoop):
    def __init__(self):
        super().__init__()
        self._now = 0.0
        self._turns = 0

    def time(self):
        return self._now

    def wall_clock(self):
        return EPOCH + self._now

    def run(self, main):
        """Run a coroutine, end whatever it left running, and close."""
        try:
            return self.run_until_complete(main)
        finally:
            self._turns = 0
            while tasks := asyncio.all_tasks(self):
                for task in tasks:
                    task.cancel()
                self.run_until_complete(asyncio.wait(tasks))
            self.close()

    def _run_once(self):
        ready, timers = self._ready, self._scheduled
        self._turns += 1
        if self._turns > _TURNS_PER_INSTANT:
            raise Standstill("tasks keep running while no time passes")
        while not ready:
            if not timers:
                raise Standstill("every task waits, and no timer is set")
            if timers[0].when() > self._now and not timers[0].cancelled():
                self._now, self._turns = timers[0].when(), 0
            while timers and (timers[0].when() <= self._now or timers[0].cancelled()):
                if not (timer := heapq.heappop(timers)).cancelled():
                    ready.append(timer)
        for _ in range(len(ready)):
            if not (handle := ready.popleft()).cancelled():
                handle._run()

    def _write_to_self(self):
        """There is no selector to wake."""
