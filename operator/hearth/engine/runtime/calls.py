"""What happens around each call to the cloud. The running step is known through context variables."""

import asyncio
from collections.abc import Iterator
from contextlib import AbstractAsyncContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Protocol, TypeVar

from hearth.cloud.errors import Unavailable
from hearth.cloud.wire import Api, Json, Request
from hearth.engine.ledger.ledger import Ledger
from hearth.engine.model.goals import Host
from hearth.engine.model.record import Record
from hearth.engine.runtime.control import Control
from hearth.engine.runtime.waits import Subject, Waits

T = TypeVar("T")


class StepGuard(Protocol):
    """The ownership gate, as one step meets it."""

    has_written: bool

    def saw(self, found: Json) -> None: ...

    def presume(self, record: Record) -> None:
        """The step goes by the ledger's word that this object is the Stack's."""

    async def admit(self, request: Request) -> None: ...


guard: ContextVar[StepGuard | None] = ContextVar("guard", default=None)
mutations: ContextVar[list[None] | None] = ContextVar("mutations", default=None)
"""Where it is set, gains an entry for each call of this task that may have changed the cloud."""
working_on: ContextVar[str] = ContextVar("working_on", default="")
"""The path that this task's calls are for."""
stepping: ContextVar[list[Subject] | None] = ContextVar("stepping", default=None)
"""Emptied when the step ends, since the tasks that it spawned inherit it and may outlive it."""


@contextmanager
def setting(variable: ContextVar[T], value: T) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


@dataclass
class Calls:
    """The cloud client's `Gate`. `control` is that of the present attempt."""

    ledger: Ledger
    host: Host
    waits: Waits
    control: Control = field(default_factory=Control)

    def check(self, mutating: bool) -> None:
        self.control.check()
        if mutating:
            self.ledger.check_writer()
            self.host.permit()
            if (sent := mutations.get()) is not None:
                sent.append(None)

    async def before_mutation(self, request: Request) -> None:
        await self.ledger.fence()
        if step := guard.get():
            await step.admit(request)

    def saw(self, found: Json) -> None:
        if step := guard.get():
            step.saw(found)

    def interruptible(self) -> AbstractAsyncContextManager[object]:
        return self.control.interruptible()

    @contextmanager
    def awaiting(self, api: Api) -> Iterator[None]:
        subjects, seconds = stepping.get() or (), self.host.slow_call

        def overdue() -> None:
            for subject in subjects:
                self.waits.failed(subject, Unavailable(api, f"no reply for {seconds:g} s so far"))

        timer = asyncio.get_running_loop().call_later(seconds, overdue)
        try:
            yield
        finally:
            timer.cancel()
