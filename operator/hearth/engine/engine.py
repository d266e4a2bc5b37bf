"""One Stack's engine. It pursues one goal at a time, and a new goal takes over at the next step."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from typing import Any

from hearth.engine.inbox import Inbox
from hearth.engine.ledger.ledger import Ledger
from hearth.engine.ledger.store import Fenced, StoreUnavailable
from hearth.engine.model.goals import Apply, Destroy, Goal, Hold, Host, Patience
from hearth.engine.model.report import Report, Verb
from hearth.engine.operations import hibernation
from hearth.engine.operations.attempt import Attempt, Foundation
from hearth.engine.operations.base import Progress, operation_for
from hearth.engine.operations.restoring import is_about_restoring
from hearth.engine.operations.rollback import Revert, Rollbacks, aim_of
from hearth.engine.reporting import Summary
from hearth.engine.runtime.waits import Subject

_FREE_RESTARTS = 3
_LONGEST_RESTART_DELAY = 30.0
_CRASH = Subject(topic="engine")


class Engine:
    def __init__(self, ledger: Ledger, host: Host) -> None:
        self.patience = Patience()
        self._base = base = Foundation(ledger, host)
        self._attempt = Attempt(base, Goal())
        self.inbox = Inbox(lambda: self._attempt.contexts, base.events)
        self.redact = base.redact
        self._head = ledger.head
        self._progress = Progress()
        self._goal: Goal | None = Destroy(ledger.head.retain) if ledger.head.deleting else None
        self._asked: Goal | None = None
        self._rollbacks = Rollbacks(base)
        self._outdated_waits = False
        self._new_credentials = False
        self._fruitless = 0
        self._stopping = False
        self._ended = asyncio.Event()
        self._ended.set()
        for record in ledger:
            if record.posting:
                base.records.doubt(record)

    def want(self, goal: Goal) -> None:
        if self._head.deleting and not isinstance(goal, Destroy):
            return
        self._asked = goal
        if (goal := self._rollbacks.goal_for(goal)) == self._goal:
            return
        if isinstance(goal, Hold) and goal.finishes and not isinstance(self._goal, Hold):
            self._base.memory.under_way = self._base.waits.progressing()
        if goal.request not in ("", self._goal and self._goal.request):
            self._base.memory.retried_at = self._base.host.now()
        # A failure at one aim says nothing about the next, and must not be reported as its own.
        if self._aim(goal) != self._aim(self._goal) or _wishes(goal) != _wishes(self._goal or goal):
            self._outdated_waits = True
            self._base.waits.clear_all(of_records=True)
            self._base.memory.pending = {}
        if not self._leaves_the_plan_waiting(goal):
            self._progress.plan = None
        self._goal, self._fruitless = goal, 0
        self._progress.library, self._progress.planning = None, True
        self._attempt.control.stop()
        self._base.host.on_change()

    def amend(self, **requests: Any) -> None:
        """Adds to the present goal, with no step in between."""
        if isinstance(self._asked, Apply):
            self.want(replace(self._asked, **requests))

    def retry(self, token: str = "") -> None:
        """Tries every waiting step again, and checks for drift, now. It also ends a complete rollback."""
        base = self._base
        self._rollbacks.retry(token, self._asked)
        self._turn()
        base.memory.retried_at = base.host.now()
        for cloud in filter(None, (base.login.cloud, *base.login.elsewhere.values())):
            cloud.link.probe_now()
        self.check()

    def check(self) -> None:
        """Checks for drift now."""
        self._base.memory.check_now = True
        self._attempt.control.wake()

    def reconnect(self) -> None:
        self._new_credentials, self._fruitless = True, 0
        self._attempt.control.stop()

    @property
    def planning(self) -> bool:
        """The goal has not been compared with the ledger yet, so a report of `complete` may not last."""
        return self._progress.planning and isinstance(self._goal, Apply)

    @property
    def interrupted(self) -> bool:
        """The present attempt has been told to end."""
        return self._attempt.control.stopped

    @property
    def drift_checks(self) -> int:
        return self._progress.checks

    async def run(self) -> None:
        """Returns when a `Destroy` is complete, or after `stop`. Raises `Fenced`."""
        self._ended.clear()
        try:
            while not self._stopping:
                if await self._try():
                    return
            with suppress(StoreUnavailable):
                await self._base.ledger.flush()
        finally:
            self._ended.set()

    async def stop(self) -> None:
        self._stopping = True
        self._attempt.control.stop()
        await self._ended.wait()

    def report(self) -> Report:
        base, head, goal, progress = self._base, self._head, self._goal, self._progress
        operation = operation_for(goal) if goal else None
        attempted = goal.revision(head.salt) if isinstance(goal, Apply) else head.attempted_revision
        updated = head.applied_revision and (
            head.updated or progress.plan or attempted != head.applied_revision
        )
        verb = (operation and operation.verb) or (Verb.UPDATE if updated else Verb.CREATE)
        if verb is not Verb.DELETE and not progress.plan:
            verb = hibernation.verb_of(goal, head) or verb
        if verb is not Verb.DELETE and head.complete and is_about_restoring(goal, head):
            verb = Verb.RESTORE
        summary = self._summary(verb)
        summary.blockers += hibernation.withheld(goal, head)
        # The failure that sets off a rollback is not reported as one, or Flux and Helm would act on it.
        turning = isinstance(goal, Revert) and self._outdated_waits
        if turning or self._rollbacks.is_due(self._attempt, goal, summary.blockers):
            verb, summary.blockers = Verb.ROLLBACK, []
        if isinstance(goal, Revert) or self._rollbacks.is_stopped(self._asked):
            summary.blockers[:0] = self._rollbacks.outcome()
        if head.history.rollback and verb is not Verb.DELETE:
            verb = Verb.ROLLBACK
        reached = bool(operation and operation.is_complete(goal, head))
        findings = progress.findings
        return Report(
            verb,
            head.finished or (reached and not progress.plan and not any(b.stuck for b in summary.blockers)),
            *summary.counts(),
            head.applied_revision,
            attempted,
            summary.blockers,
            summary.progress,
            summary.nested_stacks(),
            head.outputs,
            progress.plan,
            findings.describe(base.ledger, base.redact) if findings else None,
            base.redact(str(findings.failure)) if findings and findings.failure else "",
            summary.changes_at,
        )

    def _summary(self, verb: Verb = Verb.UPDATE) -> Summary:
        return Summary(self._base.waits, self._attempt.fates, self._base.memory.pending, self.patience, verb)

    def _turn(self) -> None:
        """A rollback has begun or ended, perhaps, so the same request may mean another goal."""
        if self._asked:
            self.want(self._asked)

    def _leaves_the_plan_waiting(self, goal: Goal) -> bool:
        """Whether all that is new is an approval of some other plan."""
        plan, former = self._progress.plan, self._goal
        if not (plan and isinstance(goal, Apply) and isinstance(former, Apply)):
            return False
        return goal.approve != plan.id and goal == replace(former, approve=goal.approve)

    def _aim(self, goal: Goal | None) -> str:
        if isinstance(goal, Revert):
            return goal.aim
        if goal is None and self._head.history.rollback:
            return aim_of(self._head.history.rollback)
        if isinstance(goal, Apply):
            return goal.revision(self._head.salt)
        return type(goal).__name__ if goal else self._head.attempted_revision

    async def _try(self) -> bool:
        """One attempt. True once the Stack is destroyed."""
        base = self._base
        self._turn()
        attempt = self._attempt = Attempt(base, self._goal or Goal())
        base.waits.clear_all(of_records=self._outdated_waits)
        base.login.is_stale |= self._new_credentials
        self._outdated_waits = self._new_credentials = False
        pending = len(base.memory.pending)
        destroyed: list[bool] = []
        attempt.control.spawn(self._pursue(attempt, self._goal, destroyed))
        try:
            await attempt.control.join()
            base.waits.clear(_CRASH)
        except Fenced:
            raise
        except Exception as error:
            base.waits.failed(_CRASH, error)
        at_rest = self._head.complete and not base.memory.pending
        self._fruitless = 0 if at_rest or len(base.memory.pending) < pending else self._fruitless + 1
        self._fruitless += _FREE_RESTARTS if _CRASH.key in base.waits.entries else 0
        return bool(destroyed)

    async def _pursue(self, attempt: Attempt, goal: Goal | None, destroyed: list[bool]) -> None:
        if (restarts := self._fruitless - _FREE_RESTARTS) > 0:
            await attempt.control.nap(min(2.0 ** min(restarts, 8), _LONGEST_RESTART_DELAY))
        if goal:
            self._rollbacks.attend(attempt, goal, lambda: self._summary().blockers, self._turn)
            await attempt.moving.prepare(goal)
            await operation_for(goal)(attempt, goal, self._progress).run()
        if goal and self._head.finished:
            destroyed.append(True)
        else:
            await attempt.control.until(None, lambda: False)


def _wishes(goal: Goal) -> object:
    """What a goal asks for beside its revision."""
    return goal.request, (goal.moves, goal.hibernate, goal.restore) if isinstance(goal, Apply) else (
        (),
        False,
        "",
    )
