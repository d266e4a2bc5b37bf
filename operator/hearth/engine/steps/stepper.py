"""Runs a step on one record: logged in, behind the ownership gate, and again until it returns."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from hearth.engine.model.record import Record
from hearth.engine.runtime.context import Contexts, RecordContext
from hearth.engine.runtime.events import Events
from hearth.engine.runtime.retries import Retries
from hearth.engine.runtime.waits import Subject
from hearth.engine.steps.ownership import Ownership

T = TypeVar("T")


@dataclass(eq=False)
class Stepper:
    """Also the base of the classes that have steps of their own to run."""

    contexts: Contexts
    retries: Retries
    events: Events
    ownership: Ownership

    def __post_init__(self) -> None:
        contexts = self.contexts
        self.ledger, self.control, self.fates = contexts.ledger, contexts.control, contexts.fates

    async def run(self, record: Record, step: Callable[[RecordContext], Awaitable[T]]) -> T:
        return await self.retries.run(Subject.of(record), partial(self.once, record, step))

    async def once(self, record: Record, step: Callable[[RecordContext], Awaitable[T]]) -> T:
        """One try. The notes that the step makes in the record are kept, whatever its outcome."""
        async with self.fates.turns.setdefault(record, asyncio.Lock()):
            try:
                await self.contexts.records.catch_up(record)
                ctx = await self.contexts.enter(record)
                return await self.ownership.guard(record, lambda: step(ctx))
            finally:
                if record in self.ledger:
                    self.ledger.put(record)
