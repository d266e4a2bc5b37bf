"""Goes back to an earlier revision: an apply of its kept inputs, while the spec goes on asking for others.

`Rollbacks` decides when, and the ledger's head says so from then on. The spec is never touched.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any

from hearth.engine.ledger.store import UNWRITABLE, StoreUnavailable
from hearth.engine.model.archive import Inputs
from hearth.engine.model.goals import Apply, Goal, Hold, OnFailure
from hearth.engine.model.history import Revision, Rollback
from hearth.engine.model.record import Head, Record
from hearth.engine.model.report import Blocker, Verb
from hearth.engine.operations.apply import Applying
from hearth.engine.operations.attempt import Attempt, Foundation
from hearth.engine.operations.base import Operation
from hearth.engine.operations.revisions import begin_change, note_goal, tend_archive
from hearth.engine.operations.stranding import Stranding
from hearth.engine.plan.moves import why_not_rewind
from hearth.engine.runtime.control import together
from hearth.engine.runtime.waits import STACK
from hearth.resources.core.outcomes import Blocked, Reason
from hearth.resources.helpers.lookups import FINDERS
from hearth.template.files.bundle import Bundle

# The others would stop a rollback just the same, or wait for a person's word or for another Stack.
_FAILURES = (
    *(Reason.INVALID_TEMPLATE, Reason.REFERENCE_NOT_FOUND, Reason.SERVICE_UNAVAILABLE, Reason.QUOTA_EXCEEDED),
    *(Reason.REJECTED, Reason.FORBIDDEN, Reason.IN_USE, Reason.RESOURCE_ERROR, Reason.NEEDS_ADMIN),
    *(Reason.TIMED_OUT, Reason.INTERNAL_ERROR),
)
_REQUEST = re.compile(r"([0-9]{1,9})(@.*)?", re.DOTALL)
_NOTHING = Bundle("heat_template_version: 2021-04-16")
_LOOK_EVERY = 0.5
_LONGEST_CAUSE = 600


@dataclass(frozen=True)
class Revert(Apply):
    """What the spec asks for, while the head says to be at another revision."""

    aim: str = ""


def aim_of(rollback: Rollback) -> str:
    return f"{rollback.to}@{rollback.since}"


def why_not(head: Head, number: int) -> str:
    """What keeps a Stack from going back to this revision, or empty."""
    revisions = head.history.revisions
    if head.recovering:
        return "Its ledger is being brought up to date. Ask again after that."
    if not (revision := head.history.find(number)):
        kept = ", ".join(str(each.number) for each in revisions)
        return f"Revision {number} is not kept. Those kept are: {kept or 'none'}."
    if revision is revisions[-1] and not revision.completed_at:
        return ""  # it is the spec's, so going there is a retry
    if not revision.completed_at:  # its moves may not have acted, and only a spec has those
        return f"Revision {number} was never complete, so there is nothing to go back to."
    return why_not_rewind(head, revision.moves)


def why_not_undo(head: Head, records: Iterable[Record]) -> str:
    """What keeps a Stack from taking back the change that is under way, or empty."""
    if head.history.in_place:
        return why_not(head, head.history.in_place)
    if head.applied_revision:
        return "Its last complete revision is not known, or not kept."
    if not all(record.made_in for record in records if record.in_cloud):
        return "It has objects from before its history began."
    return why_not_rewind(head, 0)


def cancellation(head: Head, *, rollback: bool) -> str:
    """The request to cancel the latest change. It means nothing to any other, or to another ledger."""
    return f"{'rollback' if rollback else 'stop'}@{head.id}.{head.history.change}"


class Rollbacks:
    def __init__(self, base: Foundation) -> None:
        self._base, self._ledger, self._head = base, base.ledger, base.ledger.head
        self._history = self._head.history
        self._noted: Apply | None = None
        self._warned_of = 0

    def goal_for(self, asked: Goal) -> Goal:
        if not isinstance(asked, Apply):
            return asked
        if asked is not self._noted:
            self._noted = asked
            note_goal(self._base, asked)
            self._hear(asked.rollback)
            if self._is_cancelled(asked, rollback=True) and not self._obstacle():
                self._begin(self._history.in_place, "")
            self._ledger.put_head()
        if self.is_stopped(asked):
            return Hold(asked, finishes=True, abandon=asked.abandon, claim=asked.claim, cleared=asked.cleared)
        rollback = self._history.rollback
        return Revert(**_fields(asked), aim=aim_of(rollback)) if rollback else asked

    def is_stopped(self, asked: Goal | None) -> bool:
        return self._is_cancelled(asked, rollback=False)

    def retry(self, token: str, asked: Goal | None) -> None:
        """A rollback that is complete gives way to the spec. One that is not has its own steps retried."""
        history = self._history
        if token and token == history.retried:  # a restored Stack has its old request, and no status
            return
        history.retried = token or history.retried
        if (history.rollback and history.rollback.done) or self.is_stopped(asked):
            begin_change(self._head, self._base.host.now())
        self._ledger.put_head()

    def is_due(self, attempt: Attempt, goal: Goal | None, blockers: Sequence[Blocker]) -> bool:
        return self._guards(goal) and bool(self._failure(attempt, blockers)) and not self._obstacle()

    def attend(
        self,
        attempt: Attempt,
        goal: Goal,
        blockers: Callable[[], Sequence[Blocker]],
        turn: Callable[[], None],
    ) -> None:
        """Starts what runs beside an apply. `turn` is called once the Stack is to go back."""
        if isinstance(goal, Apply) and (archive := self._base.host.archive):
            attempt.control.spawn(tend_archive(attempt, archive))
        if _wants_rollback(goal) or (isinstance(goal, Apply) and self._history.in_place):
            attempt.control.spawn(self._watch(attempt, goal, blockers, turn))

    def outcome(self) -> list[Blocker]:
        """What a Stack that has gone back, or was stopped, says of itself."""
        if not (rollback := self._history.rollback):
            message = "The change was cancelled, and what it had done so far stays."
            return [Blocker("", "", "", Reason.CANCELLED, message, self._base.host.now(), True)]
        if not rollback.done:
            return []
        went = f"Rolled back to revision {rollback.to}" if rollback.to else "The create was rolled back"
        why = f"{went} after this failure: {rollback.cause}" if rollback.cause else f"{went} on request."
        message = self._base.redact(" ".join([why, *rollback.remarks]))
        return [Blocker("", "", "", Reason.ROLLED_BACK, message, rollback.since, True)]

    def _is_cancelled(self, asked: Goal | None, *, rollback: bool) -> bool:
        is_named = isinstance(asked, Apply) and asked.cancel == cancellation(self._head, rollback=rollback)
        return is_named and not (self._history.delivered or self._history.rollback)

    def _guards(self, goal: Goal | None) -> bool:
        return _wants_rollback(goal) and self._can_go_back()

    def _can_go_back(self) -> bool:
        unsure = self._head.claimed or self._head.recovering or self._head.sleep.is_dormant
        return not (self._history.delivered or self._history.rollback or unsure)

    async def _watch(
        self,
        attempt: Attempt,
        goal: Goal,
        blockers: Callable[[], Sequence[Blocker]],
        turn: Callable[[], None],
    ) -> None:
        history, stranding = self._history, Stranding(attempt)
        while not (history.delivered or history.rollback):
            await attempt.control.nap(_LOOK_EVERY if self._guards(goal) else Stranding.LOOK_EVERY)
            failure = self._failure(attempt, blockers()) if self._can_go_back() else None
            if not ((stranding.has_lasted(failure) or self._guards(goal)) and failure):
                continue
            if not (obstacle := self._obstacle()):
                place = f" at {failure.path}" if failure.path else ""
                self._begin(history.in_place, f"{failure.reason}{place}: {failure.message}"[:_LONGEST_CAUSE])
                turn()
            elif self._warned_of != history.change:
                self._warned_of = history.change
                message = f"The Stack cannot be rolled back, so it goes on trying. {obstacle}"
                self._base.events.say("RollbackRefused", message, warning=True)

    def _failure(self, attempt: Attempt, blockers: Sequence[Blocker]) -> Blocker | None:
        """The first stuck blocker that going back can end."""
        stuck = [each for each in blockers if each.stuck and each.reason in _FAILURES]
        if not stuck:
            return None
        ordering, redact, began = attempt.removal.ordering, self._base.redact, self._history.changed_at
        records = (entry.subject.record for entry in self._base.waits.entries.values())
        leftovers = {
            redact(record.handle)
            for record in filter(None, records)
            if record.is_going and record.changed_at < began and not ordering.is_hurried(record)
        }
        # A template that is refused before anything has changed leaves nothing to take back.
        untouched = self._head.complete or self._ledger.is_empty()
        for blocker in stuck:
            cannot_log_in = blocker.reason is Reason.SERVICE_UNAVAILABLE and not blocker.path
            refused = blocker.reason is Reason.INVALID_TEMPLATE and untouched
            if not (cannot_log_in or refused or blocker.id in leftovers or UNWRITABLE in blocker.message):
                return blocker
        return None

    def _obstacle(self) -> str:
        return why_not_undo(self._head, self._ledger.in_cloud())

    def _hear(self, request: str) -> None:
        history = self._history
        if request == history.heard:
            return
        history.heard = request
        if not request:
            return
        found = _REQUEST.fullmatch(request)
        number = int(found[1]) if found else 0
        mistake = "The annotation must be a revision's number, such as 3."
        if refusal := why_not(self._head, number) if found else mistake:
            self._base.events.say("RollbackRefused", refusal, warning=True)
        elif number != history.revisions[-1].number:
            self._begin(number, "")
        elif history.rollback:
            begin_change(self._head, self._base.host.now())

    def _begin(self, number: int, cause: str) -> None:
        head, history, former = self._head, self._history, self._history.rollback
        history.rollback = Rollback(
            to=number,
            since=self._base.host.now(),
            cause=cause,
            undoes=former.undoes if former else 0 if history.delivered else history.change,
            withheld=former.withheld if former else sorted({*history.requests} - {*history.answered}),
            spent=former.spent if former else len(head.spent_adoptions),
        )
        history.change += 1
        if not (latest := history.revisions[-1]).completed_at:
            latest.cause = cause or latest.cause or "A person asked for it."
        self._ledger.put_head()
        where = f"Going back to revision {number}." if number else "Removing all that the create has made."
        self._base.events.say("RollbackStarted", f"{where} {cause}".strip(), warning=bool(cause))


class Reverting(Operation[Revert]):
    goal_type = Revert
    verb = Verb.ROLLBACK

    async def run(self) -> None:
        attempt, head, goal = self.attempt, self.head, self.goal
        if not (rollback := head.history.rollback):
            raise attempt.control.start_over()
        target = head.history.find(rollback.to)
        if rollback.done and not rollback.to:
            self.progress.planning = False
            return attempt.removal.tidy()
        inputs = await attempt.retries.run(STACK, partial(self._inputs, rollback, target))
        if not rollback.done:
            await attempt.retries.run(STACK, partial(self._prepare, target))
        earlier = replace(
            Apply(**_fields(goal)),
            bundle=inputs.bundle,
            stack_name=inputs.stack_name,
            stack_id=inputs.stack_id,
            adopt={},
            replace=goal.replace.difference(rollback.withheld),
            moves=(),
            rewind=target.moves if target else 0,
        )
        return await _GoingBack(attempt, earlier, self.progress).run()

    async def _inputs(self, rollback: Rollback, target: Revision | None) -> Inputs:
        if not rollback.to:
            return Inputs(_NOTHING, self.goal.stack_name, self.goal.stack_id)
        inputs = self.attempt.base.unarchived.get(target.key) if target else None
        if target and self.host.archive and not inputs:
            try:
                async with self.attempt.control.interruptible():
                    inputs = await self.host.archive.get(target.key)
            except StoreUnavailable as error:
                message = f"The inputs of revision {rollback.to} cannot be read. {error}"
                raise Blocked(Reason.SERVICE_UNAVAILABLE, message, final=False) from None
        if inputs:
            return inputs
        if rollback.done:  # going on to the spec is for a person to decide
            message = f"The inputs of revision {rollback.to} are lost, so it is no longer looked after."
            raise Blocked(Reason.SOURCE_NOT_READY, message)
        raise self._give_up(rollback)

    def _give_up(self, rollback: Rollback) -> Exception:
        history = self.head.history
        lost = [each for each in history.revisions[:-1] if each.number == rollback.to]
        history.revisions = [each for each in history.revisions if each not in lost]
        history.revisions[-1].cause = ""
        if history.in_place == rollback.to:
            history.in_place = 0
        begin_change(self.head, self.host.now())
        message = f"The inputs of revision {rollback.to} are missing or damaged, so the spec stays in force."
        self.attempt.events.say("RollbackRefused", message, warning=True)
        return self.attempt.control.start_over()

    async def _prepare(self, target: Revision | None) -> None:
        """Brings back what the revision's plan rested on, beside its inputs."""
        ledger, head = self.ledger, self.head
        await ledger.save_head()  # so that no crash leaves half a rollback for an update to go on with
        for record in ledger:
            if record.former_data is not None:
                record.data, record.former_data = record.former_data, None
                ledger.put(record)
        if target and target.planned_at:
            head.planned_at[target.digest] = target.planned_at
        in_use = {pin for record in ledger for pin in record.pins.items()}
        doubtful = [pin for pin in target.pins.items() if pin not in in_use] if target else []
        await together(self._unpin_if_dead(target, *pin) for pin in doubtful if target)

    async def _unpin_if_dead(self, target: Revision, key: str, pinned: str) -> None:
        cloud = await self.attempt.contexts.login()
        try:
            await FINDERS[key.partition(":")[0]](cloud, pinned)
        except Blocked:
            target.pins.pop(key, None)


class _GoingBack(Applying):
    async def _bring_into_place(self) -> None:
        await super()._bring_into_place()
        self._control.check()
        head, rollback = self.head, self.head.history.rollback
        if rollback and not rollback.done and not self.progress.plan:
            rollback.done = True
            if not rollback.to:
                head.applied_revision, head.complete, head.updated = "", False, False
                self._control.stop()  # there is nothing to watch for drift
            self.ledger.put_head()
            self.host.on_change()


def _wants_rollback(goal: Goal | None) -> bool:
    return isinstance(goal, Apply) and goal.on_failure is OnFailure.ROLLBACK


def _fields(goal: Apply) -> dict[str, Any]:
    return {each.name: getattr(goal, each.name) for each in fields(Apply)}
