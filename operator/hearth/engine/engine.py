"""One Stack's engine. It pursues one goal at a time, and a new goal takes over at the next step."""

import asyncio
from contextlib import suppress
from dataclasses import replace

from hearth.engine.inbox import Inbox
from hearth.engine.ledger.ledger import Ledger
from hearth.engine.ledger.store import Fenced, StoreUnavailable
from hearth.engine.model.goals import Apply, Destroy, Goal, Hold, Host, Patience
from hearth.engine.model.report import Report, Verb
from hearth.engine.operations.apply import Applying, Standing
from hearth.engine.plan.wishes import keep_as_wished
from hearth.engine.reporting import Summary
from hearth.engine.runtime.control import Control
from hearth.engine.runtime.waits import Subject
from hearth.engine.session import Session
from hearth.engine.steps.claiming import check_claim
from hearth.engine.steps.removal import Removal

_FREE_RESTARTS = 3
_LONGEST_RESTART_DELAY = 30.0
_STACK = Subject()
_CRASH = Subject(topic="engine")


class Engine:
    def __init__(self, ledger: Ledger, host: Host) -> None:
        self.patience = Patience()
        self._session = session = Session(ledger, host)
        self.inbox = Inbox(session)
        self._head = ledger.head
        self._standing = Standing()
        self._goal: Goal | None = Destroy(ledger.head.retain) if ledger.head.deleting else None
        self._outdated_waits = False
        self._new_credentials = False
        self._fruitless = 0
        self._stopping = False
        self._ended = asyncio.Event()
        self._ended.set()
        for record in ledger:
            if record.posting:
                session.doubt(record)

    def want(self, goal: Goal) -> None:
        if goal == self._goal or (self._head.deleting and not isinstance(goal, Destroy)):
            return
        # A failure at one aim says nothing about the next, and must not be reported as its own.
        if self._aim(goal) != self._aim(self._goal):
            self._outdated_waits = True
            self._session.waits.clear_all(of_records=True)
            self._session.pending = {}
        if not self._leaves_the_plan_waiting(goal):
            self._standing.plan = None
        self._goal, self._fruitless = goal, 0
        self._session.claims = frozenset() if isinstance(goal, Hold) else goal.claim
        self._standing.library, self._standing.planning = None, True
        self._session.control.stop()
        self._session.host.on_change()

    def retry(self) -> None:
        """Try every waiting step again, and check for drift, now."""
        session = self._session
        session.retried_at, self._standing.check_now = session.host.now(), True
        if session.cloud:
            session.cloud.link.probe_now()
        session.control.wake()

    def reconnect(self) -> None:
        self._new_credentials, self._fruitless = True, 0
        self._session.control.stop()

    @property
    def planning(self) -> bool:
        """The goal has not been compared with the ledger yet, so a report of `complete` may not last."""
        return self._standing.planning and isinstance(self._goal, Apply)

    @property
    def interrupted(self) -> bool:
        """The present attempt has been told to end."""
        return self._session.control.stopped

    @property
    def drift_checks(self) -> int:
        return self._standing.checks

    def redact(self, text: str) -> str:
        return self._session.redact(text)

    async def run(self) -> None:
        """Returns when a `Destroy` is complete, or after `stop`. Raises `Fenced`."""
        self._ended.clear()
        try:
            while not self._stopping:
                if await self._attempt():
                    return
            with suppress(StoreUnavailable):
                await self._session.ledger.flush()
        finally:
            self._ended.set()

    async def stop(self) -> None:
        self._stopping = True
        self._session.control.stop()
        await self._ended.wait()

    def report(self) -> Report:
        session, head, goal, standing = self._session, self._head, self._goal, self._standing
        attempted = goal.revision(head.salt) if isinstance(goal, Apply) else head.attempted_revision
        if isinstance(goal, Destroy):
            operation = Verb.DELETE
        elif head.applied_revision and (head.updated or standing.plan or attempted != head.applied_revision):
            operation = Verb.UPDATE
        else:
            operation = Verb.CREATE
        summary = Summary(session, self.patience, operation)
        in_place = isinstance(goal, Apply) and head.complete and attempted == head.applied_revision
        findings = standing.findings
        return Report(
            operation,
            head.finished or (in_place and not standing.plan and not any(b.stuck for b in summary.blockers)),
            *summary.counts(),
            head.applied_revision,
            attempted,
            summary.blockers,
            summary.progress,
            summary.nested_stacks(),
            head.outputs,
            standing.plan,
            findings.describe(session) if findings else None,
            session.redact(str(findings.failure)) if findings and findings.failure else "",
            summary.changes_at,
        )

    def _leaves_the_plan_waiting(self, goal: Goal) -> bool:
        """Whether all that is new is an approval of some other plan."""
        plan, former = self._standing.plan, self._goal
        if not (plan and isinstance(goal, Apply) and isinstance(former, Apply)):
            return False
        return goal.approve != plan.id and goal == replace(former, approve=goal.approve)

    def _aim(self, goal: Goal | None) -> str:
        if isinstance(goal, Apply):
            return goal.revision(self._head.salt)
        return type(goal).__name__ if goal else self._head.attempted_revision

    async def _attempt(self) -> bool:
        """True once the Stack is destroyed."""
        session = self._session
        control = session.control = Control()
        session.doomed, session.retained = {}, set()
        session.waits.clear_all(of_records=self._outdated_waits)
        self._outdated_waits = False
        if self._new_credentials:
            self._new_credentials = False
            session.forget_login()
        pending = len(session.pending)
        destroyed: list[bool] = []
        control.spawn(self._pursue(self._goal, destroyed))
        try:
            await control.join()
            session.waits.clear(_CRASH)
        except Fenced:
            raise
        except Exception as error:
            session.waits.failed(_CRASH, error)
        at_rest = self._head.complete and not session.pending
        self._fruitless = 0 if at_rest or len(session.pending) < pending else self._fruitless + 1
        self._fruitless += _FREE_RESTARTS if _CRASH.key in session.waits.entries else 0
        return bool(destroyed)

    async def _pursue(self, goal: Goal | None, destroyed: list[bool]) -> None:
        session = self._session
        if self._fruitless > _FREE_RESTARTS:
            await session.control.nap(
                min(2.0 ** min(self._fruitless - _FREE_RESTARTS, 8), _LONGEST_RESTART_DELAY)
            )
        if isinstance(goal, Destroy):
            await self._destroy(goal)
            destroyed.append(True)
        elif isinstance(goal, Apply):
            await Applying(session, goal, self._standing).run()
        else:
            if isinstance(goal, Hold):
                await self._keep(goal.last)
                Removal(session).tidy()
            await session.control.until(None, lambda: False)

    async def _keep(self, last: Apply | None, *, deleting: bool = False) -> None:
        if last:
            await keep_as_wished(self._session, last, deleting=deleting)

    async def _destroy(self, goal: Destroy) -> None:
        session, ledger, head = self._session, self._session.ledger, self._head
        if not head.finished:
            # Before the delete is recorded: from then on it can go on without the Stack and its spec.
            await self._keep(None if goal.retain else goal.last, deleting=True)
            head.deleting, head.retain, head.complete = True, goal.retain, False
            await ledger.shed_unlisted()  # a namespace that is being deleted takes no new Secret
            await session.persist(Subject(topic="ledger"), ledger.save_head)
            removal = Removal(session, goal.abandon)
            removal.doom([record for record in ledger if removal.is_abandoned(record)])
            await removal.records_gone()
            if session.objects():
                await session.persist(_STACK, session.login)
            await check_claim(session, removal.is_abandoned)
            session.waits.clear(_STACK)
            removal.doom(ledger)
            await removal.records_gone()
            await session.persist(_STACK, ledger.flush)
            head.finished = True
        await session.persist(_STACK, ledger.save_head)
