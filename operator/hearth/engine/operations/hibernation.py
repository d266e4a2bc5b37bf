"""Suspends what runs once a Stack is complete, and resumes it. While the Stack sleeps, its changes wait."""

from hearth.engine.model.goals import Apply, Goal
from hearth.engine.model.record import Head, Record, Sleep
from hearth.engine.model.report import Blocker, Verb
from hearth.engine.model.states import Stage
from hearth.engine.operations.base import Operation
from hearth.engine.operations.restoring import is_unrestored
from hearth.engine.runtime.context import RecordContext
from hearth.engine.runtime.waits import STACK
from hearth.engine.runtime.walk import Direction, Walk
from hearth.resources.core.outcomes import Reason

WAKE_FIRST = "The change is applied once spec.hibernate is false."


def verb_of(goal: Goal | None, head: Head) -> Verb | None:
    """For the phase of a Stack that hibernates, is about to, or has done nothing since it was resumed."""
    asked = goal.hibernate if isinstance(goal, Apply) else head.sleep in (Sleep.SUSPENDING, Sleep.ASLEEP)
    is_at_rest = head.complete and head.history.delivered
    if head.sleep.is_dormant or (is_at_rest and (asked or head.sleep is Sleep.RESUMED)):
        return Verb.SUSPEND if asked else Verb.RESUME
    return None


def withheld(goal: Goal | None, head: Head) -> list[Blocker]:
    history = head.history
    has_work = (
        not (head.complete and history.delivered) or history.is_rolling_back or is_unrestored(goal, head)
    )
    if isinstance(goal, Apply) and goal.hibernate and head.sleep is Sleep.ASLEEP and has_work:
        return [Blocker("", "", "", Reason.HIBERNATING, WAKE_FIRST, history.changed_at, False)]
    return []


class Hibernation(Operation[Apply]):
    async def sleep(self) -> None:
        """Ends only by an interruption. A retry suspends again what someone has resumed by hand."""
        progress, memory = self.progress, self.attempt.base.memory
        progress.planning, progress.findings, progress.repair = False, None, None
        while True:
            is_asked, memory.check_now = memory.check_now, False
            if is_asked or self.head.sleep is not Sleep.ASLEEP:
                await self._suspend_all()
            progress.checks += is_asked
            self.host.on_change()
            if not memory.check_now:
                await self.attempt.control.nap(self.goal.interval)

    async def wake(self) -> None:
        if self.head.sleep.is_dormant:
            await self._enter(Sleep.RESUMING)
            await Walk(self.ledger, self.attempt.control, Direction.FORWARD).visit(self.ledger, self._resume)
            await self._enter(Sleep.RESUMED)

    async def _suspend_all(self) -> None:
        for record in self.ledger:
            if _serves(record) and record.traits.hibernates:
                record.asleep = True
                self.ledger.put(record)
        await self._enter(Sleep.SUSPENDING)
        await Walk(self.ledger, self.attempt.control, Direction.BACKWARD).visit(self.ledger, self._suspend)
        await self._enter(Sleep.ASLEEP)

    async def _enter(self, sleep: Sleep) -> None:
        """The records go first, since the head may be in another chunk and must not be ahead of them."""
        await self.attempt.retries.flush(STACK)
        self.head.sleep = sleep
        await self.attempt.retries.run(STACK, self.ledger.save_head)
        self.host.on_change()

    async def _suspend(self, record: Record) -> None:
        async def step(ctx: RecordContext) -> None:
            if _serves(record) and (found := await ctx.type.read(ctx)):
                await ctx.type.suspend(ctx, found)

        if record.asleep:
            await self.attempt.stepper.run(record, step)

    async def _resume(self, record: Record) -> None:
        async def step(ctx: RecordContext) -> None:
            if _serves(record) and (found := await ctx.type.read(ctx)):
                await ctx.type.resume(ctx, found)
            record.asleep = False

        if record.asleep:
            await self.attempt.stepper.run(record, step)


def _serves(record: Record) -> bool:
    return record.stage is Stage.READY and not (record.external or record.copy_of or record.abandoned)
