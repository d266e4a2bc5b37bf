"""Compares the cloud with what was applied. An apply runs it at each interval, and so does a plan."""

from hearth.cloud.markers import marker_of, unmarked
from hearth.engine.ledger.store import Fenced
from hearth.engine.model.goals import Apply, DriftPolicy
from hearth.engine.model.record import Record
from hearth.engine.model.states import Stage
from hearth.engine.operations.base import Operation
from hearth.engine.plan.drift import MARKER, Findings
from hearth.engine.runtime.control import Interrupted, together
from hearth.engine.runtime.waits import explain
from hearth.engine.steps.ownership import WHY_LEFT, Whose
from hearth.resources.core.outcomes import Reason
from hearth.resources.core.schema import Difference

_JITTER = 0.1


class Checking(Operation[Apply]):
    def follow_policy(self) -> None:
        progress, repairing = self.progress, self.goal.drift is DriftPolicy.REPAIR
        # Also after a restart, since the policy may have been set while no operator ran.
        progress.check_now |= repairing and not progress.repairing and bool(self.head.applied_revision)
        progress.repairing = repairing
        if not repairing:
            progress.repair = None
        if self.goal.drift is DriftPolicy.IGNORE:
            progress.findings = None

    async def watch(self) -> None:
        """Checks at each interval. It ends only by an interruption, which a repair causes too."""
        progress, goal, control = self.progress, self.goal, self.attempt.control
        while True:
            now = self.host.now()
            if progress.checked_at is None:
                # Keeping to the beat of the last change, so that restarts do not put checks off for ever.
                changed_at = max((record.changed_at for record in self.ledger), default=now)
                progress.checked_at = now - max(now - changed_at, 0) % goal.interval
            due = progress.checked_at + goal.interval * self.host.random.uniform(1 - _JITTER, 1 + _JITTER)
            if not progress.check_now:
                await control.nap(max(due - now, 0))
            progress.check_now, progress.checked_at = False, self.host.now()
            if goal.drift is DriftPolicy.IGNORE:
                continue
            await self.run()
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
        served = (r for r in self.ledger if r.stage is Stage.READY and r.in_cloud and not r.external)
        await together(map(self._try, served))  # reads that are made together share list calls
        for record in self._taken:
            attempt.ownership.leave(record, WHY_LEFT[Whose.ANOTHERS])
        progress.findings = self.findings
        if not progress.check_now:  # one that was under way is no answer to a request
            progress.checks += 1
        self.host.on_change()

    async def _try(self, record: Record) -> None:
        try:
            await self._compare(record)
        except (Interrupted, Fenced):
            raise
        except Exception as error:
            self.findings.failure = self.findings.failure or explain(error)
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
        if differences := await ctx.type.differences(ctx, unmarked(found)):
            findings.differences[record.id] = differences
