"""Pursues an `Apply`: plan, wait for approval, carry out, and then watch for drift."""

from functools import partial

from hearth.cloud.errors import CloudError, Unavailable
from hearth.cloud.wire import Identity
from hearth.engine.graph.offline import render
from hearth.engine.model import lifecycle
from hearth.engine.model.goals import Apply
from hearth.engine.model.record import Head, Record, Sleep
from hearth.engine.model.states import Stage
from hearth.engine.operations.attempt import Attempt
from hearth.engine.operations.base import Operation, Progress
from hearth.engine.operations.check import Checking
from hearth.engine.operations.detours import taking_detours
from hearth.engine.operations.execution import Execution
from hearth.engine.operations.hibernation import Hibernation
from hearth.engine.operations.publication import renew_outputs
from hearth.engine.operations.recovering import Recovering
from hearth.engine.operations.restoring import Restoring, is_unrestored
from hearth.engine.plan.approval import Approvals
from hearth.engine.plan.baseline import untried
from hearth.engine.plan.drift import Findings
from hearth.engine.plan.keeping import note_what_to_keep
from hearth.engine.plan.planner import Planner
from hearth.engine.plan.survey import fingerprints
from hearth.engine.runtime.waits import STACK
from hearth.resources.core.outcomes import Blocked, Reason
from hearth.template.library import Library

_MOST_WARNINGS = 5


def _is_in_place(goal: Apply, head: Head) -> bool:
    return head.complete and goal.revision(head.salt) == head.applied_revision


class Applying(Operation[Apply]):
    goal_type = Apply

    def __init__(self, attempt: Attempt, goal: Apply, progress: Progress) -> None:
        super().__init__(attempt, goal, progress)
        self._control, self._contexts, self._retries = attempt.control, attempt.contexts, attempt.retries
        self._revision = goal.revision(self.head.salt)
        self._checking = Checking(attempt, goal, progress)
        self._recovering = Recovering(attempt, goal)
        self._checked_offline = False
        self._missed: list[Record] = []

    @classmethod
    def is_complete(cls, goal: Apply, head: Head) -> bool:
        is_settled = head.sleep is Sleep.ASLEEP if goal.hibernate else not head.sleep.is_dormant
        return is_settled and _is_in_place(goal, head) and not is_unrestored(goal, head)

    async def run(self) -> None:
        """Ends only by an interruption."""
        head, progress = self.head, self.progress
        if head.attempted_revision != self._revision:
            head.attempted_revision, head.approved = self._revision, {}
            self.ledger.put_head()
        self._checking.follow_policy()
        restoring = Restoring(self.attempt, self.goal, progress)
        if head.claimed or head.recovering:
            await restoring.disown()
        async with taking_detours(self.attempt, self.goal if head.claimed or head.recovering else None):
            await self.attempt.claims.hear()
            await self._recovering.run()
        await self._tidy()
        hibernation = Hibernation(self.attempt, self.goal, progress)
        if not self.goal.hibernate:
            await hibernation.wake()
        if not head.sleep.is_dormant:
            await restoring.carry_on()
            await self._bring_into_place()
            if not progress.plan:
                await restoring.begin()
        self._control.check()
        if self.goal.hibernate and not progress.plan:
            await hibernation.sleep()
        progress.planning = False
        self.host.on_change()
        await self._checking.watch()

    async def _tidy(self) -> None:
        """An object that may not be the Stack's can be abandoned though the template still has it."""
        ledger, removal = self.ledger, self.attempt.removal
        for record in ledger:
            unconfirmed = record.wait and record.wait.reason is Reason.OWNERSHIP_UNCONFIRMED
            if (unconfirmed or record.left) and self.attempt.release.is_abandoned(record):
                # A copy that only reads the object would offer it for adoption again.
                for copy in (record, *ledger.at(record.path)):
                    if copy.physical_id == record.physical_id:
                        lifecycle.abandon(copy)
        # A plan would take these for objects to delete.
        going = [r for r in ledger if r.abandoned and r.stage is not Stage.DELETING and not r.doubt]
        removal.tidy()
        await self._control.until(removal, lambda: not any(record in ledger for record in going))

    async def _bring_into_place(self) -> None:
        head, progress = self.head, self.progress
        planner = await self._retries.run(STACK, self._plan)
        self._control.check()  # what stands is shared with the next goal
        approvals = Approvals(planner)
        items = [item for item in planner.items.values() if not item.want.spare]
        note_what_to_keep(self.ledger, planner.items)
        self._warn()
        progress.plan = approvals.awaited()
        await self.attempt.moving.decide(self.goal, may_run=not progress.plan)
        if progress.plan:
            # The repair may be called off, or the object restored, before anyone approves.
            for record in self._missed:
                lifecycle.reappear(record)
            return
        await self._recovering.confirm()
        busy = {item.want.path: item.decision.action for item in items if not item.idle}
        self._contexts.memory.pending = busy
        if busy or self._revision != head.applied_revision or any(r.was_ready for r, _ in planner.obsolete()):
            head.complete, head.updated = False, bool(head.applied_revision)
        head.total, head.sleep = len(items), head.sleep if head.complete else Sleep.AWAKE
        self.ledger.put_head()
        self.host.on_change()

        await Execution(self.attempt, planner, approvals).run()
        if changed := not head.complete:
            await self._retries.run(STACK, partial(self._conclude, planner))
        # What was mended, replaced or claimed must not go on being reported.
        if (found := progress.findings) and (found.remarks or found.unrepaired or (changed and found.any())):
            await self._checking.run()
        progress.library = progress.repair = None

    def _warn(self) -> None:
        progress = self.progress
        if progress.library and self._revision not in (progress.warned, self.head.applied_revision):
            progress.warned = self._revision
            for problem in progress.library.warnings[:_MOST_WARNINGS]:
                self.attempt.events.say("TemplateWarning", str(problem), warning=True)

    async def _plan(self) -> Planner:
        progress = self.progress
        library = progress.library or await self._contexts.offload(
            partial(Library, self.goal.bundle, self.host.limits, masker=self._contexts.redact)
        )
        self._control.check()  # or a newer goal would be given this one's template
        progress.library = library
        repair = progress.repair or Findings()
        for record in filter(None, map(self.ledger.get, repair.gone)):
            self._missed += [] if record.vanished else [record]
            lifecycle.vanish(record)
        drifted = filter(None, map(self.ledger.get, repair.differences))
        differences = {r.id: untried(r, repair.differences[r.id]) for r in drifted}
        planner = Planner(self._contexts, self.goal, differences, self._retries.run)
        identity = await self._identity()
        await self.attempt.marking.leave_the_lost()
        try:
            planner.moves = await self.attempt.moving.try_out(self.goal)
            await planner.plan(library, identity)
        except BaseException:
            self.attempt.moving.take_back()
            progress.library = None  # its budgets may be spent
            raise
        return planner

    async def _identity(self) -> Identity:
        head = self.head
        try:
            identity = (await self._contexts.login()).identity
        except (CloudError, Blocked) as error:
            in_place = _is_in_place(self.goal, head)
            if in_place and head.cloud and isinstance(error, Unavailable):
                return head.cloud  # an outage does not stall a Stack that has nothing to do
            if not in_place and not self._checked_offline:
                # A mistake in the template need not wait for the cloud to be told.
                bundle, name = self.goal.bundle, self.goal.stack_name
                await self._contexts.offload(
                    partial(render, bundle, name, self.host.limits, masker=self._contexts.redact)
                )
                self._checked_offline = True
            raise
        self._retries.waits.clear(STACK, unless=Reason.INVALID_TEMPLATE)
        return identity

    async def _conclude(self, planner: Planner) -> None:
        head = self.head
        await renew_outputs(self.attempt, planner)
        head.immutable, head.approved = fingerprints(planner.graph.root.scope), {}
        head.applied_revision, head.complete, head.published = self._revision, True, ""
        self.host.on_change()
        await self.ledger.save_head()
        for name, output in head.outputs.items():
            if output.error:
                self.attempt.events.say("OutputFailed", f"Output {name}: {output.error}", warning=True)
