"""Removes records, for a delete and for an update alike. It reads the ledger alone, never a template."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, field

from hearth.engine.model import lifecycle
from hearth.engine.model.record import Policy, Record
from hearth.engine.model.states import Stage
from hearth.engine.plan.items import PlanItem
from hearth.engine.plan.keeping import is_retained
from hearth.engine.runtime.context import RecordContext
from hearth.engine.runtime.waits import Subject
from hearth.engine.steps.deletion import Deletion
from hearth.engine.steps.holders import diagnose, own_records, record_of
from hearth.engine.steps.hooks import Hooks
from hearth.engine.steps.ordering import Ordering
from hearth.engine.steps.release import Release
from hearth.engine.steps.stepper import Stepper
from hearth.engine.steps.strays import LOOKING_FOR_OUTCOME
from hearth.engine.steps.sweeps import Sweeps
from hearth.resources.core.base import ResourceType
from hearth.resources.core.outcomes import Blocked, InUse, Retrying, Waiting

# Each new plan starts a sweep over, so a copy that is found again and again would keep it from ending.
_MOST_RECHECKS = 4


@dataclass(eq=False)
class Removal(Stepper):
    ordering: Ordering
    deletion: Deletion
    release: Release
    sweeps: Sweeps
    hooks: Hooks
    is_superseded: Callable[[Record], bool] = lambda _: False
    """Whether the plan is sure to remove this record, once the copy that follows it is in place."""
    items: Mapping[str, PlanItem] = field(default_factory=dict)
    """Of the plan that is being carried out."""
    persevere: Callable[[Record, Callable[[RecordContext], Awaitable[None]]], Awaitable[None]] = field(
        init=False
    )
    """Runs a step while what is in its way lets go. `TakingBack` supplies it."""
    _holding: set[object] = field(default_factory=set)
    _watched: set[str] = field(default_factory=set)
    _withdrawn: list[Record] = field(default_factory=list)

    def doom(self, records: Iterable[Record]) -> None:
        """Removes these records, and their parts, each as soon as nothing needs it."""
        ledger, fates = self.ledger, self.fates
        for record in records:
            if record.id in fates.doomed or record not in ledger:
                continue
            fates.doomed[record.id] = record
            self._holding.add(record.id)
            if not record.is_going:
                self.retries.waits.clear(Subject.of(record))
            abandoned = self.release.is_abandoned(record)
            if abandoned and not record.container:
                lifecycle.abandon(record)
                ledger.put(record)
            elif is_retained(ledger, self.items, record):
                fates.retained.add(record.id)
            self.doom(ledger.parts_of(record))
            self.control.spawn((self._forget if abandoned else self._remove)(record))

    def tidy(self) -> None:
        """Goes on with what needs no template: surplus and abandoned objects, and sweeps."""
        self.doom([r for r in self.ledger if r.copy_of or r.abandoned or r.stage is Stage.SETTLING])
        for record in self.ledger:
            if record.was_ready:
                self.watch(record)

    def watch(self, record: Record) -> None:
        if record.doubt and record.id not in self._watched:
            self._watched.add(record.id)
            self.control.spawn(self._sweep_while_live(record))

    def diagnose(self, ctx: RecordContext, refusal: InUse) -> Blocked | Waiting:
        """An old copy serves until the new one is in place, unless it holds up the way there."""
        if ctx.record.id not in self.fates.doomed or self.ordering.is_hurried(ctx.record):
            holders = [record for holder in refusal.held_by for record in own_records(ctx, holder)]
            self.doom(filter(self.is_superseded, holders))
            for record in holders:  # one that is retained is no longer the Stack's to wait for
                if record.id in self.fates.doomed:
                    self.ordering.hurry(record)
            strangers = any(not record_of(ctx, holder) for holder in refusal.held_by)
            if strangers and self._withdraw_unanswered():
                return Retrying(LOOKING_FOR_OUTCOME)
        return diagnose(ctx, refusal, self.ordering)

    def spawn_along(self, work: Awaitable[None]) -> None:
        """Starts work that a removal or an update has left, and that `objects_gone` waits for too."""

        async def run() -> None:
            await work
            self._holding.discard(work)
            self.control.notify(self)

        self._holding.add(work)
        self.control.spawn(run())

    async def objects_gone(self) -> None:
        """Waits until all that is doomed is gone, though a late create call may yet be waited out."""
        await self.control.until(self, lambda: not self._holding)

    async def records_gone(self) -> None:
        await self.control.until(self, lambda: not self.fates.doomed)

    def _withdraw_unanswered(self) -> bool:
        """What looks foreign may be the object of a create call whose record still awaits its turn."""
        wholes = [self.ledger.whole(each) for each in self.ledger if each.doubt and not each.physical_id]
        idle = [
            record
            for record in wholes
            if not (record.was_ready or record.id in self.fates.doomed or record.policy is Policy.RETAIN)
            and self.is_superseded(record)
        ]
        self.doom(idle)
        for record in idle:
            self.ordering.hurry(record)
        self._withdrawn = [record for record in (*self._withdrawn, *idle) if record in self.ledger]
        return bool(self._withdrawn)

    async def _forget(self, record: Record) -> None:
        if await self.release.abandon(record):
            await self._outwait_late_calls(record)
        self._drop(record)

    async def _remove(self, record: Record) -> None:
        ledger, fates = self.ledger, self.fates
        if record.stage is not Stage.SETTLING:
            await self.ordering.await_turn(record)
            await self.hooks.before_delete(record)
            if record.may_exist and not record.container and not record.external:
                await self.persevere(record, self.deletion.step)
            if not record.physical_id and type(record.traits).withdraw is not ResourceType.withdraw:
                await self.run(record, record.traits.withdraw)
            if record.container and record.id in fates.retained:
                # Where edges form a ring, a nested stack goes before its members.
                ledger.retain([each for each in ledger.inside(record.path) if each.id in fates.retained])
                await self.retries.flush(Subject.of(record))
            if not fates.is_departing(record):
                await self.release.disown(record)
            await self.hooks.after_delete(record)
        await self._outwait_late_calls(record)
        self._drop(record)
        if record.copy_of and not ledger.head.deleting:
            self._recheck_contenders(record)

    async def _sweep_while_live(self, record: Record) -> None:
        """Once the record is doomed, its removal sweeps."""
        look = self.sweeps.step(self.doom)

        async def step() -> None:
            if record.id not in self.fates.doomed and record in self.ledger:
                await look(await self.contexts.enter(record))
                if record in self.ledger:
                    self.ledger.put(record)

        subject = Subject(record.path, record.type, topic=f"sweep {record.id}", place=record.place)
        await self.retries.run(subject, step)

    async def _outwait_late_calls(self, record: Record) -> None:
        if record.doubt:
            lifecycle.settle(record, self.contexts.host.now())
            self.ledger.put(record)
            self._released(record)
            await self.run(record, self.sweeps.step(self.doom))

    def _recheck_contenders(self, surplus: Record) -> None:
        """A call that landed late may have taken something from the resource that has it now."""
        landed_late = self.contexts.memory.landed_late
        landed_late[surplus.copy_of] += 1
        if landed_late[surplus.copy_of] > _MOST_RECHECKS:
            return
        for value in surplus.declared.exclusive(surplus.props):
            for other in self.ledger.contending_at(surplus.place, value):
                if other.was_ready and other.id != surplus.copy_of and other.id not in self.fates.doomed:
                    other.recheck = True
                    self.contexts.of(other).plan_again()

    def _drop(self, record: Record) -> None:
        ledger = self.ledger
        self.retries.waits.clear(Subject.of(record))
        if record.adopted and not ledger.head.deleting:
            ledger.head.spent_adoptions.append(record.adopted)
            ledger.put_head()
        ledger.remove(record)
        self.fates.doomed.pop(record.id, None)
        self._released(record)

    def _released(self, record: Record) -> None:
        self._holding.discard(record.id)
        self.ordering.changed(record)
        self.control.notify(self)
        self.contexts.host.on_change()
