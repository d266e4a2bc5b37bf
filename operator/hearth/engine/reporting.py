"""Sums up the ledger and the waits. A nested stack has no stored status: it is computed here."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from hearth.engine.ledger.ledger import ancestors, parent_path
from hearth.engine.model.goals import Patience
from hearth.engine.model.report import Blocker, NestedStack, Verb
from hearth.engine.model.states import Stage
from hearth.engine.runtime.scratch import Fates
from hearth.engine.runtime.waits import PLAIN, Waiter, Waits
from hearth.resources.core.container import TIMEOUT
from hearth.resources.core.outcomes import Reason

# Whichever resource meets one of these, the cause is the Stack's.
_SHARED_CAUSES = (Reason.CREDENTIALS_INVALID, Reason.CLOUD_MISMATCH, Reason.SOURCE_NOT_READY)


class Summary:
    def __init__(
        self, waiting: Waits, fates: Fates, pending: Collection[str], patience: Patience, verb: Verb
    ) -> None:
        self._ledger, self._doomed, self._redact = fates.ledger, fates.doomed, waiting.redact
        self._pending, self._patience, self._verb = pending, patience, verb
        self._now = waiting.host.now()
        self._deadlines: list[float] = []
        waits = [self._describe(entry) for entry in waiting.entries.values()]
        waits.sort(key=lambda wait: (not wait.stuck, wait.since, wait.path))
        self._causes = list(_root_causes(wait for wait in waits if wait.reason not in PLAIN))
        self.progress = [self._masked(wait) for wait in waits if wait.reason in PLAIN]
        self.blockers = [self._masked(cause) for cause in self._causes]
        self.changes_at = min(self._deadlines, default=None)

    def counts(self) -> tuple[int, int, int]:
        """Total, ready and remaining."""
        records = [record for record in self._ledger if record.is_declared]
        if self._verb is Verb.DELETE:
            remaining = len({record.path for record in records})
            return max(self._ledger.head.total, remaining), 0, remaining
        ready = {r.path for r in records if r.stage is Stage.READY and r.id not in self._doomed}
        count = len(ready.difference(self._pending))
        total = max(self._ledger.head.total, count)
        leaving = {record.path for record in records if record.id in self._doomed}
        return total, count, total - count + len(leaving)

    def nested_stacks(self) -> list[NestedStack]:
        """Those that are not settled: first the blocked ones, each with its deepest cause."""
        causes: dict[str, Blocker] = {}
        for blocker in sorted(self._causes, key=lambda each: (not each.stuck, -each.path.count("/"))):
            for path in ancestors(blocker.path) if blocker.nested else ():
                causes.setdefault(path, blocker)
        if self._verb is Verb.DELETE:
            busy = {record.path for record in self._ledger if record.container}
        else:
            busy = {*self._pending, *(record.path for record in self._doomed.values())}
            busy |= {ancestor for path in busy for ancestor in ancestors(path)}
        paths = [path for path in busy if self._ledger.containers_at(path)]
        paths += [path for path in causes if path not in busy and not self._is_resource(path)]
        paths.sort(key=lambda path: (path not in causes, path.count("/"), path))
        return [self._nested_stack(path, causes.get(path)) for path in paths]

    def _nested_stack(self, path: str, cause: Blocker | None) -> NestedStack:
        verb = self._verb
        if verb is not Verb.DELETE:
            records = self._ledger.containers_at(path)
            verb = Verb.UPDATE if records and records[0].was_ready else Verb.CREATE
            if records and all(record.id in self._doomed for record in records):
                verb = Verb.DELETE
        phase = f"{verb}_{'FAILED' if cause and cause.stuck else 'IN_PROGRESS'}"
        reason, blocked_at = (cause.reason, self._redact.path(cause.path)) if cause else (None, "")
        return NestedStack(self._redact.path(path), phase, reason, blocked_at)

    def _masked(self, blocker: Blocker) -> Blocker:
        redact = self._redact
        if not redact:
            return blocker
        return replace(blocker, path=redact.path(blocker.path), type=redact.type_name(blocker.type))

    def _is_resource(self, path: str) -> bool:
        return bool(self._ledger.at(path)) and not self._ledger.containers_at(path)

    def _describe(self, entry: Waiter) -> Blocker:
        subject, wait = entry.subject, entry.wait
        reason, message, stuck = wait.reason, wait.message, wait.stuck
        if reason is Reason.PROGRESSING and not entry.expected:
            timeout = self._patience.stuck_after if entry.unanswered else self._timeout_at(subject.path)
            if stuck := self._has_passed(wait.since + timeout):
                reason = Reason.TIMED_OUT
                message = f"No progress for {timeout:g} s. {message}"
        elif reason not in (*PLAIN, Reason.MOVE_PENDING, Reason.HOOK_PENDING):
            stuck = stuck or self._has_passed(wait.since + self._patience.stuck_after)
        handle = self._redact(subject.record.handle if subject.record else subject.handle)
        nested = any(not self._is_resource(path) for path in ancestors(subject.path))
        if subject.record and subject.record.owner:
            nested = "/" in parent_path(subject.path)
        return Blocker(
            subject.path, subject.type, handle, reason, message, wait.since, stuck, wait.held_by, nested
        )

    def _timeout_at(self, path: str) -> float:
        around = self._ledger.containers_around(path)
        own = (record.data[TIMEOUT] for record in around if TIMEOUT in record.data)
        return next(own, self._patience.timeout)

    def _has_passed(self, deadline: float) -> bool:
        if deadline > self._now:
            self._deadlines.append(deadline)
        return deadline <= self._now


def _root_causes(blockers: Iterable[Blocker]) -> Iterator[Blocker]:
    seen = set()
    for blocker in blockers:
        shared = blocker.reason in _SHARED_CAUSES or blocker.reason is Reason.REFERENCE_NOT_FOUND
        if shared and (blocker.reason, blocker.message) in seen:
            continue
        seen.add((blocker.reason, blocker.message))
        yield replace(blocker, nested=False) if blocker.reason in _SHARED_CAUSES else blocker
