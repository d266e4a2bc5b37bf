"""The loop that repeats a step until it returns, and gives each wait a name meanwhile."""

import asyncio
import math
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from random import Random
from typing import TypeVar

from hearth.cloud.errors import Refused, Unavailable
from hearth.engine.ledger.ledger import Ledger
from hearth.engine.ledger.store import Fenced
from hearth.engine.runtime.belonging import attributed
from hearth.engine.runtime.calls import setting, stepping, working_on
from hearth.engine.runtime.control import Control, Interrupted
from hearth.engine.runtime.waits import Subject, Waits
from hearth.resources.core.outcomes import Blocked, Waiting
from hearth.template.data.errors import TemplateError

T = TypeVar("T")

_FIRST_RETRY = 0.5
_RETRY_GROWTH = 1.6
_LONGEST_RETRY = 60.0
_TEMPLATE_RETRY = 600.0
_QUICKEST_POLL = 0.1
_SLOWEST_POLL = 6.4
_POLLS_PER_AGE = 5
_LONGEST_REST = 0.5


@dataclass(eq=False)
class Retries:
    ledger: Ledger
    control: Control
    waits: Waits
    random: Random
    excuse: Callable[[Subject, Exception], Waiting | None] = lambda subject, error: None
    """Turns a failure into a plain wait, where the Stack can remove its cause itself."""

    async def run(self, subject: Subject, step: Callable[[], Awaitable[T]]) -> T:
        """Only an interruption or a lost ledger ends it before the step has returned."""
        loop = asyncio.get_running_loop()
        started, backoff = loop.time(), _FIRST_RETRY
        while True:
            self.control.check()
            self.ledger.check_writer()
            working_on.set(self.waits.redact.path(subject.path))
            asked, subjects = loop.time(), [subject]
            try:
                with setting(stepping, subjects):
                    result = await self._try(subject, step)
            except (Interrupted, Fenced):
                raise
            except Waiting as waiting:
                self.waits.waiting(subject, waiting)
                delay = _poll_delay(started, asked, loop.time()) if waiting.after is None else waiting.after
            except Exception as error:
                self.waits.failed(subject, error)
                delay = backoff * self.random.uniform(0.6, 1.0)
                backoff = min(backoff * _RETRY_GROWTH, _LONGEST_RETRY)
                if isinstance(error, Unavailable) and error.retry_after:
                    delay, started = error.retry_after, loop.time()
                elif isinstance(error, TemplateError):
                    delay = _TEMPLATE_RETRY
            else:
                self.waits.clear(subject)
                return result
            finally:
                subjects.clear()
            await self.control.nap(delay, subject.key)

    async def _try(self, subject: Subject, step: Callable[[], Awaitable[T]]) -> T:
        try:
            return await step()
        except (Refused, Blocked) as error:
            if waiting := self.excuse(subject, error):
                raise waiting from None
            if isinstance(error, Blocked) and error.held_by:
                raise await attributed(error, self.ledger, self.waits.host, self.control) from error.__cause__
            raise

    async def flush(self, subject: Subject) -> None:
        """Returns once every change to the ledger so far is durable."""
        await self.run(subject, self.ledger.flush)


def _poll_delay(started: float, asked: float, now: float) -> float:
    """A share of the time waited so far, ending on a common tick so that polls can share a list call.

    A service that is slow to answer is asked less often, since polls compete with the work that they await.
    """
    wanted = max((now - started) / _POLLS_PER_AGE, min(now - asked, _LONGEST_REST), _QUICKEST_POLL)
    period: float = min(_QUICKEST_POLL * 2 ** int(math.log2(wanted / _QUICKEST_POLL)), _SLOWEST_POLL)
    delay = period - now % period
    return delay if delay > period / 4 else delay + period
