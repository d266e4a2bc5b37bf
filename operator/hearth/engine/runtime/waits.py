"""Every wait has a name: why something is not settled, and since when."""

import logging
import traceback
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from hearth.cloud import errors
from hearth.engine.ledger.chunks import TooLarge
from hearth.engine.ledger.ledger import Ledger
from hearth.engine.ledger.store import UNWRITABLE, StoreRefused, StoreUnavailable
from hearth.engine.model.goals import Event, Host
from hearth.engine.model.record import Place, Record, Wait
from hearth.engine.model.states import Stage
from hearth.engine.runtime.redaction import Redactor
from hearth.resources.catalog import find_type
from hearth.resources.core.outcomes import Blocked, Holder, Reason, Retrying, Unanswered, Waiting
from hearth.template.data.errors import TemplateError

logger = logging.getLogger(__name__)
_LONGEST_MESSAGE = 1500
_MOST_HOLDERS = 10
_MOST_PROBLEMS = 5
# The waits of the Stack as a whole, which another attempt at the same aim does not end.
_LASTING = ("@", "engine@")
PLAIN = (Reason.PROGRESSING, Reason.SETTLING)


class MayStillLand(Waiting):
    """A create call whose outcome is unknown may still land."""


@dataclass(frozen=True)
class Subject:
    """What waits: a record, a resource that has none yet, or with an empty path the whole Stack."""

    path: str = ""
    type: str = ""
    record: Record | None = None
    topic: str = ""
    handle: str = ""
    """Of the object that the wait is about, where the wait is not stored in that object's record."""
    place: Place | None = None

    @classmethod
    def of(cls, record: Record) -> "Subject":
        return cls(record.path, record.type, record, place=record.place)

    def located(self, message: str) -> str:
        return f"In {self.place}: {message}" if self.place else message

    @property
    def key(self) -> str:
        return self.record.id if self.record else f"{self.topic}@{self.path}"


STACK = Subject()
Question = tuple[Subject, Callable[[], Awaitable[None]]]
"""Something to ask the cloud, with what waits for the answer."""


@dataclass(frozen=True)
class Waiter:
    subject: Subject
    wait: Wait
    expected: bool = False
    unanswered: bool = False


class Waits:
    def __init__(self, ledger: Ledger, host: Host, redact: Redactor) -> None:
        self._ledger, self.host, self.redact = ledger, host, redact
        self.entries = {
            r.id: Waiter(Subject.of(r), r.wait, r.wait.reason is Reason.SETTLING) for r in ledger if r.wait
        }

    def waiting(self, subject: Subject, waiting: Waiting) -> None:
        before = self._current(subject)
        if before and before.reason not in PLAIN and _outlasts_progress(subject, before, waiting):
            return
        reason = Reason.SETTLING if isinstance(waiting, MayStillLand) else Reason.PROGRESSING
        message = self._clean(subject.located(str(waiting)))
        same = before and (before.reason, before.message) == (reason, message)
        wait = before if before and same else Wait(reason, message, self.host.now())
        entry = Waiter(subject, wait, waiting.expected, isinstance(waiting, Unanswered))
        if entry != self.entries.get(subject.key):
            self._set(entry)

    def failed(self, subject: Subject, error: Exception) -> None:
        blocked = explain(error)
        before = self._current(subject)
        if before and before.reason in PLAIN:
            before = None
        wait = Wait(
            blocked.reason,
            self._clean(subject.located(_advised(subject, blocked))),
            before.since if before else self.host.now(),
            blocked.final or bool(before and before.stuck),
            tuple(map(self._clean_holder, blocked.held_by[:_MOST_HOLDERS])),
        )
        key = subject.key
        if isinstance(error, TemplateError) and not subject.path:
            subject = replace(subject, path=error.problems[0].resource)
        if wait != before:
            self._set(Waiter(subject, wait), key)
        if not before or before.reason is not wait.reason:
            if wait.reason is Reason.INTERNAL_ERROR:
                _log_internal(subject, error, self.redact)
            path = self.redact.path(subject.path)
            is_amiss = wait.reason is not Reason.HOOK_PENDING
            self.host.on_event(Event(wait.reason, wait.message, path, is_amiss, _request_id(error)))

    def clear(self, subject: Subject, *, unless: Reason | None = None) -> None:
        if (wait := self._current(subject)) and wait.reason is not unless:
            del self.entries[subject.key]
            self._store(subject.record, None)
            self.host.on_change()

    def clear_all(self, *, of_records: bool) -> None:
        """Forget the waits of resources, so that an earlier failure is not taken for a new one."""
        for key, entry in list(self.entries.items()):
            if of_records or not (entry.subject.record or key in _LASTING):
                del self.entries[key]
                self._store(entry.subject.record, None)
        self.host.on_change()

    def progressing(self) -> list[Record]:
        waiters = (each for each in self.entries.values() if each.wait.reason is Reason.PROGRESSING)
        return [each.subject.record for each in waiters if each.subject.record]

    def _current(self, subject: Subject) -> Wait | None:
        entry = self.entries.get(subject.key)
        return entry.wait if entry else None

    def _set(self, entry: Waiter, key: str = "") -> None:
        self.entries[key or entry.subject.key] = entry
        self._store(entry.subject.record, entry.wait)
        self.host.on_change()

    def _store(self, record: Record | None, wait: Wait | None) -> None:
        if record and record in self._ledger:
            record.wait = wait
            self._ledger.put(record)

    def _clean(self, text: str) -> str:
        text = self.redact(text)
        return text if len(text) <= _LONGEST_MESSAGE else text[:_LONGEST_MESSAGE] + "..."

    def _clean_holder(self, holder: Holder) -> Holder:
        behind = holder.behind and self._clean_holder(holder.behind)
        return replace(holder, id=self.redact(holder.id), name=self.redact(holder.name or ""), behind=behind)


def _outlasts_progress(subject: Subject, blocker: Wait, waiting: Waiting) -> bool:
    """A blocker stands while the thing that failed is being tried again, so that conditions do not flap."""
    remade = subject.record and subject.record.stage is Stage.CREATING
    return isinstance(waiting, Retrying) or bool(remade and blocker.reason is Reason.RESOURCE_ERROR)


def _advised(subject: Subject, blocked: Blocked) -> str:
    """A service's refusal names a rule of its policy at best."""
    declared = find_type(subject.type) if blocked.reason is Reason.FORBIDDEN and subject.type else None
    if declared and declared.needs_admin:
        return f"{str(blocked).rstrip('.')}. On most clouds, {declared.name} needs an admin's credentials."
    return str(blocked)


def _request_id(error: Exception) -> str:
    causes = error, error.__cause__, error.__context__
    return next((cause.request_id for cause in causes if isinstance(cause, errors.CloudError)), "")


def _log_internal(subject: Subject, error: Exception, redact: Redactor) -> None:
    path, trace = redact.path(subject.path), redact("".join(traceback.format_exception(error)))
    logger.error("Unexpected error at %r:\n%s", path, trace, extra={"path": path})


_REASONS: tuple[tuple[type[Exception], Reason, bool], ...] = (
    (errors.NoSuchService, Reason.SERVICE_UNAVAILABLE, True),
    (errors.Unavailable, Reason.SERVICE_UNAVAILABLE, False),
    (errors.CredentialsInvalid, Reason.CREDENTIALS_INVALID, True),
    (errors.QuotaExceeded, Reason.QUOTA_EXCEEDED, True),
    (errors.Forbidden, Reason.FORBIDDEN, True),
    (errors.Refused, Reason.REJECTED, True),
    (TooLarge, Reason.INVALID_TEMPLATE, True),
)


def explain(error: Exception) -> Blocked:
    """The blocker that a failed step amounts to."""
    if isinstance(error, Blocked):
        return error
    if isinstance(error, TemplateError):
        more = len(error.problems) - _MOST_PROBLEMS
        lines = [*map(str, error.problems[:_MOST_PROBLEMS]), *([f"And {more} more."] if more > 0 else [])]
        return Blocked(Reason.INVALID_TEMPLATE, "\n".join(lines))
    if isinstance(error, StoreRefused):
        return error.blocked
    if isinstance(error, StoreUnavailable):
        return Blocked(Reason.SERVICE_UNAVAILABLE, f"{UNWRITABLE}{error}", final=False)
    for kind, reason, final in _REASONS:
        if isinstance(error, kind):
            return Blocked(reason, str(error), final=final)
    return Blocked(Reason.INTERNAL_ERROR, f"{type(error).__name__}: {error}", final=False)
