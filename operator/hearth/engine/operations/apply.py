"""Pursues an `Apply`: plan, wait for approval, carry out, and then watch for drift."""

from dataclasses import dataclass
from functools import partial

from hearth.cloud.errors import CloudError, Unavailable
from hearth.cloud.wire import Identity
from hearth.engine.graph.offline import render
from hearth.engine.model.goals import Apply, DriftPolicy, Event
from hearth.engine.model.record import Record, Stage, StoredOutput
from hearth.engine.model.report import Plan
from hearth.engine.operations import check as drift
from hearth.engine.operations.execution import Execution
from hearth.engine.plan.approval import Approvals
from hearth.engine.plan.keeping import note_what_to_keep
from hearth.engine.plan.outputs import read_outputs
from hearth.engine.plan.planner import Planner
from hearth.engine.plan.survey import fingerprints
from hearth.engine.runtime.waits import Subject
from hearth.engine.session import Session
from hearth.engine.steps.claiming import check_claim
from hearth.engine.steps.removal import Removal
from hearth.resources.outcomes import Blocked, Reason
from hearth.template.library import Library

_JITTER = 0.1
_MOST_WARNINGS = 5
_STACK = Subject()


@dataclass
class Standing:
    """What outlasts a single attempt, though not a restart."""

    library: Library | None = None
    plan: Plan | None = None
    findings: drift.Findings | None = None
    repair: drift.Findings | None = None
    """The findings that the next plan is to mend."""
    checked_at: float | None = None
    check_now: bool = False
    checks: int = 0
    repairing: bool = False
    """The last goal asked for drift to be repaired."""
    planning: bool = False
    warned: str = ""
    """The revision whose template's warnings have been told."""


class Applying:
    def __init__(self, session: Session, goal: Apply, standing: Standing) -> None:
        self._session = session
        self._goal = goal
        self._standing = standing
        self._head = session.ledger.head
        self._revision = goal.revision(self._head.salt)
        self._checked_offline = False
        self._missed: list[Record] = []

    async def run(self) -> None:
        """Ends only by an interruption."""
        session, head, standing = self._session, self._head, self._standing
        if head.attempted_revision != self._revision:
            head.attempted_revision, head.approved = self._revision, {}
            session.ledger.put_head()
        repairing = self._goal.drift is DriftPolicy.REPAIR
        # Also after a restart, since the policy may have been set while no operator ran.
        standing.check_now |= repairing and not standing.repairing and bool(head.applied_revision)
        standing.repairing = repairing
        if not repairing:
            standing.repair = None
        if self._goal.drift is DriftPolicy.IGNORE:
            standing.findings = None
        removal = Removal(session, self._goal.abandon)
        await check_claim(session, removal.is_abandoned)
        await self._tidy(removal)
        await self._bring_into_place(removal)
        session.control.check()
        standing.planning = False
        session.host.on_change()
        await self._watch_for_drift()

    async def _tidy(self, removal: Removal) -> None:
        """An object that may not be the Stack's can be abandoned though the template still has it."""
        ledger = self._session.ledger
        for record in ledger:
            unconfirmed = record.wait and record.wait.reason is Reason.OWNERSHIP_UNCONFIRMED
            if (unconfirmed or record.left) and removal.is_abandoned(record):
                record.abandoned = True
        # A plan would take these for objects to delete.
        going = [r for r in ledger if r.abandoned and r.state is not Stage.DELETING and not r.settles_at]
        removal.tidy()
        await self._session.control.until(removal, lambda: not any(record in ledger for record in going))

    async def _bring_into_place(self, removal: Removal) -> None:
        session, head, standing = self._session, self._head, self._standing
        planner = await session.persist(_STACK, self._plan)
        session.control.check()  # what stands is shared with the next goal
        approvals = Approvals(session, self._goal, planner)
        steps = [step for step in planner.steps.values() if not step.want.spare]
        note_what_to_keep(session.ledger, planner.steps)
        self._warn()
        standing.plan = approvals.awaited()
        if standing.plan:
            # The repair may be called off, or the object restored, before anyone approves.
            for record in self._missed:
                record.vanished = False
            return
        session.pending = {step.want.path: step.decision.action for step in steps if not step.idle}
        if (
            session.pending
            or self._revision != head.applied_revision
            or any(r.was_ready for r, _ in planner.obsolete())
        ):
            head.complete, head.updated = False, bool(head.applied_revision)
        head.total = len(steps)
        session.ledger.put_head()
        session.host.on_change()

        await Execution(session, planner, approvals, removal).run()
        if changed := not head.complete:
            await session.persist(_STACK, partial(self._conclude, planner))
        # What was mended, replaced or claimed must not go on being reported.
        if (found := standing.findings) and (found.remarks or (changed and found.any())):
            await self._check()
        standing.library = standing.repair = None

    def _warn(self) -> None:
        session, standing = self._session, self._standing
        if standing.library and self._revision not in (standing.warned, self._head.applied_revision):
            standing.warned = self._revision
            for problem in standing.library.warnings[:_MOST_WARNINGS]:
                session.host.on_event(Event("TemplateWarning", session.redact(str(problem)), warning=True))

    async def _plan(self) -> Planner:
        session, standing = self._session, self._standing
        library = standing.library or await session.offload(
            partial(Library, self._goal.bundle, session.host.limits, masker=session.redact)
        )
        session.control.check()  # or a newer goal would be given this one's template
        standing.library = library
        repair = standing.repair or drift.Findings()
        for record in filter(None, map(session.ledger.get, repair.gone)):
            self._missed += [] if record.vanished else [record]
            record.vanished = True
        planner = Planner(session, self._goal, repair.differences, session.persist)
        identity = await self._identity()
        try:
            await planner.plan(library, identity)
        except BaseException:
            standing.library = None  # its budgets may be spent
            raise
        return planner

    async def _identity(self) -> Identity:
        session, head = self._session, self._head
        try:
            identity = (await session.login()).identity
        except (CloudError, Blocked) as error:
            in_place = head.complete and head.applied_revision == self._revision
            if in_place and head.cloud and isinstance(error, Unavailable):
                return head.cloud  # an outage does not stall a Stack that has nothing to do
            if not in_place and not self._checked_offline:
                # A mistake in the template need not wait for the cloud to be told.
                bundle, name = self._goal.bundle, self._goal.stack_name
                await session.offload(
                    partial(render, bundle, name, session.host.limits, masker=session.redact)
                )
                self._checked_offline = True
            raise
        session.waits.clear(_STACK, unless=Reason.INVALID_TEMPLATE)
        return identity

    async def _conclude(self, planner: Planner) -> None:
        session, head = self._session, self._head
        outputs = await read_outputs(session, planner.graph, planner.steps)
        await session.ledger.flush()  # the head must not claim what the chunks do not hold yet
        session.control.check()  # a scaling signal may have outdated them meanwhile
        head.outputs = outputs
        if not session.ledger.head_fits():
            head.outputs = dict.fromkeys(
                outputs, StoredOutput(error="The outputs are too large for the ledger.")
            )
        head.immutable, head.approved = fingerprints(planner.graph.root.scope), {}
        head.applied_revision, head.complete = self._revision, True
        session.host.on_change()
        await session.ledger.save_head()
        for name, output in head.outputs.items():
            if output.error:
                session.host.on_event(Event("OutputFailed", f"Output {name}: {output.error}", warning=True))

    async def _watch_for_drift(self) -> None:
        session, standing, goal = self._session, self._standing, self._goal
        while True:
            now = session.host.now()
            if standing.checked_at is None:
                # Keeping to the beat of the last change, so that restarts do not put checks off for ever.
                changed_at = max((record.changed_at for record in session.ledger), default=now)
                standing.checked_at = now - max(now - changed_at, 0) % goal.interval
            due = standing.checked_at + goal.interval * session.host.random.uniform(1 - _JITTER, 1 + _JITTER)
            if not standing.check_now:
                await session.control.nap(max(due - now, 0))
            standing.check_now, standing.checked_at = False, session.host.now()
            if goal.drift is DriftPolicy.IGNORE:
                continue
            findings = await self._check()
            if findings.failure and findings.failure.reason is Reason.CREDENTIALS_INVALID:
                session.forget_login()
                raise session.control.start_over()
            repair = findings if findings.any() else None
            if goal.drift is DriftPolicy.REPAIR and repair != standing.repair:
                standing.repair, standing.planning = repair, True
                raise session.control.start_over()

    async def _check(self) -> drift.Findings:
        self._standing.findings = await drift.check(self._session, self._standing.findings)
        if not self._standing.check_now:  # one that was under way is no answer to a request
            self._standing.checks += 1
        self._session.host.on_change()
        return self._standing.findings
