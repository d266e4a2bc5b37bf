"""Compares the cloud with what was applied. An apply runs it at each interval, and so does a plan."""

from hearth.cloud.batching import pooling
from hearth.cloud.markers import marker_of, unmarked
from hearth.engine.ledger.store import Fenced
from hearth.engine.model.goals import Apply, DriftPolicy
from hearth.engine.model.record import Record, Recovered
from hearth.engine.model.states import Stage
from hearth.engine.operations.base import Operation
from hearth.engine.plan.baseline import Sieve, untried
from hearth.engine.plan.drift import MARKER, Findings
from hearth.engine.runtime.calls import setting
from hearth.engine.runtime.context import RecordContext
from hearth.engine.runtime.control import Interrupted, together
from hearth.engine.runtime.waits import Subject, explain
from hearth.engine.steps.ownership import WHY_LEFT, Whose
from hearth.resources.core.outcomes import Blocked, Reason
from hearth.resources.core.schema import Difference

# Shares of the interval
_JITTER, _BEAT = 0.1, 0.05


class Checking(Operation[Apply]):
    def follow_policy(self) -> None:
        progress, repairing = self.progress, self.goal.drift is DriftPolicy.REPAIR
        # Also after a restart, since the policy may have been set while no operator ran.
        if repairing and not progress.repairing and self.head.applied_revision:
            self.attempt.base.memory.check_now = True
        progress.repairing = repairing
        if not repairing:
            progress.repair = None
            # Switching `Repair` off and on again is how a person asks for another try.
            for record in self.ledger:
                if record.repairs and record.stage is Stage.READY:
                    record.repairs = {}
                    self.ledger.put(record)
        if self.goal.drift is DriftPolicy.IGNORE:
            progress.findings = None

    async def watch(self) -> None:
        """Checks at each interval. It ends only by an interruption, which a repair causes too."""
        progress, goal, control = self.progress, self.goal, self.attempt.control
        memory = self.attempt.base.memory
        while True:
            now = self.host.now()
            if progress.checked_at is None:
                # Keeping to the beat of the last change, so that restarts do not put checks off for ever.
                changed_at = max((record.changed_at for record in self.ledger), default=now)
                progress.checked_at = now - max(now - changed_at, 0) % goal.interval
            due = progress.checked_at + goal.interval * self.host.random.uniform(
                1 - _JITTER + _BEAT, 1 + _JITTER
            )
            # On a beat that other Stacks keep too, so that their reads come together.
            due -= due % (goal.interval * _BEAT)
            if not memory.check_now:
                await control.nap(max(due - now, 0))
            was_asked, memory.check_now, progress.checked_at = memory.check_now, False, self.host.now()
            if goal.drift is DriftPolicy.IGNORE:
                continue
            try:
                with setting(pooling, not was_asked):
                    await self.run()
            except Interrupted:
                memory.check_now |= was_asked
                raise
            if self.findings.failure and self.findings.failure.reason is Reason.CREDENTIALS_INVALID:
                self.attempt.base.login.is_stale = True
                raise control.start_over()
            repair = self.findings if self.findings.any() else None
            if goal.drift is DriftPolicy.REPAIR and repair != progress.repair:
                progress.repair, progress.planning = repair, True
                raise control.start_over()

    async def run(self) -> None:
        """The result is `progress.findings`."""
        progress, attempt = self.progress, self.attempt
        self.findings, self._taken = Findings(), list[Record]()
        self._sieve = Sieve(attempt.contexts, attempt.events)
        served = (r for r in self.ledger if r.stage is Stage.READY and r.in_cloud and not r.external)
        served = (r for r in served if r.recovered is not Recovered.UNPLACED)  # nothing says how it should be
        served = (r for r in served if not r.asleep)
        await together(map(self._try, served))  # reads that are made together share list calls
        for record in self._taken:
            attempt.ownership.leave(record, WHY_LEFT[Whose.ANOTHERS])
        progress.findings = self.findings
        if not attempt.base.memory.check_now:  # one that was under way is no answer to a request
            progress.checks += 1
        self.host.on_change()

    async def _try(self, record: Record) -> None:
        try:
            await self._compare(record)
        except (Interrupted, Fenced):
            raise
        except Exception as error:
            cause = explain(error)
            failure = Blocked(cause.reason, Subject.of(record).located(str(cause)))
            self.findings.failure = self.findings.failure or failure
            self.findings.carry_over(record.id, self.progress.findings or Findings())

    async def _compare(self, record: Record) -> None:
        findings, ctx = self.findings, await self.attempt.contexts.enter(record)
        if (found := await ctx.type.read(ctx)) is None:
            findings.gone[record.id] = None
            return
        if (whose := self.attempt.ownership.judge(record, found)) in WHY_LEFT:
            actual = marker_of(found)
            findings.remarks[record.id] = Difference(MARKER, ctx.marker.tag, actual and actual.tag)
            self._taken += [record] if whose is Whose.ANOTHERS else []
        elif ailment := ctx.type.ailment(found):
            findings.remarks[record.id] = ailment
        differences = await ctx.type.differences(ctx, unmarked(found))
        if record in self.ledger:
            self._note(ctx, self._sieve.drift(ctx, differences))
            self.ledger.put(record)

    def _note(self, ctx: RecordContext, drift: list[Difference]) -> None:
        record, names = ctx.record, {each.property for each in drift}
        for name in record.repairs.keys() - names:
            if not self._may_return(record, name):
                del record.repairs[name]
        if differences := untried(record, drift):
            self.findings.differences[record.id] = differences
        if unrepaired := [each for each in drift if each not in differences]:
            self.findings.unrepaired[record.id] = unrepaired
            if unrepaired != (self.progress.findings or Findings()).unrepaired.get(record.id):
                listed = ", ".join(each.property for each in unrepaired)
                what = f"A repair has not put back {listed}, and is not repeated for"
                self.attempt.events.tell("RepairFailed", record, what, warning=True)

    def _may_return(self, record: Record, name: str) -> bool:
        """A replacement may yet go the way of the object before it, and a second one would help no more."""
        declared = record.traits.properties.get(name)
        is_new = self.host.now() < record.changed_at + self.goal.interval
        return bool(is_new and declared and not declared.update)
