"""Compares the cloud with what was applied. An apply runs it at each interval, and so does a plan."""

from hearth.cloud.markers import marker_of, unmarked
from hearth.engine.ledger.store import Fenced
from hearth.engine.model.goals import Apply
from hearth.engine.model.record import Record
from hearth.engine.model.states import Stage
from hearth.engine.operations.base import Operation
from hearth.engine.plan.drift import MARKER, Findings
from hearth.engine.runtime.control import Interrupted
from hearth.engine.runtime.waits import explain
from hearth.engine.runtime.walk import Direction, Walk
from hearth.engine.steps.ownership import WHY_LEFT, Whose
from hearth.resources.core.schema import Difference


class Checking(Operation[Apply]):
    async def run(self) -> None:
        """The result is `progress.findings`."""
        progress, attempt = self.progress, self.attempt
        self.findings, self._taken = Findings(), list[Record]()
        served = (r for r in self.ledger if r.stage is Stage.READY and r.in_cloud and not r.external)
        await Walk(self.ledger, attempt.control, Direction.AT_ONCE).visit(served, self._try)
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
