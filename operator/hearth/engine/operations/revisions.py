"""Keeps the history in the ledger's head, and the inputs of its revisions in the archive."""

from hearth.engine.ledger.ledger import Ledger
from hearth.engine.ledger.store import StoreUnavailable
from hearth.engine.model.archive import Archive, Inputs
from hearth.engine.model.goals import Apply, digest
from hearth.engine.model.history import Revision
from hearth.engine.model.record import Head
from hearth.engine.operations.attempt import Attempt, Foundation
from hearth.engine.plan.undoing import end_rollback

ARCHIVE = object()
_MOST_PINS = 50
_LONGEST_PIN = 300
_MOST_DROPPED = 200
_FIRST_RETRY, _WARN_AFTER, _LONGEST_RETRY = 0.5, 2.0, 60.0


def why_withheld(head: Head, goal: Apply) -> str:
    """Why applying the goal would do nothing, or empty."""
    if head.history.rollback and not _is_new(head, goal):
        return "The Stack was rolled back from these inputs, and applies them again only after a retry."
    return ""


def note_goal(base: Foundation, goal: Apply) -> None:
    """New inputs begin a change, and end a rollback."""
    head, now = base.ledger.head, base.host.now()
    history, revision = head.history, goal.revision(head.salt)
    key = digest([head.salt, revision, goal.stack_name, goal.stack_id])[:16]
    if not history.revisions or history.revisions[-1].key != key:
        number = history.revisions[-1].number + 1 if history.revisions else 1
        entry = Revision(number=number, digest=revision, key=key, started_at=now, moves=head.moves.round)
        history.revisions.append(entry)
    if _is_new(head, goal):
        history.inputs = _inputs(head, goal)
        begin_change(head, now)
    history.requests = sorted(goal.replace)
    _prune(head, goal.history_limit)
    unarchived = base.unarchived
    if not history.revisions[-1].archived:
        unarchived[key] = Inputs(goal.bundle, goal.stack_name, goal.stack_id)
    # While the archive takes nothing, memory holds only what an automatic rollback would need.
    in_place = history.find(history.in_place)
    for outdated in unarchived.keys() - {key, in_place.key if in_place else ""}:
        del unarchived[outdated]


def begin_change(head: Head, now: float) -> None:
    end_rollback(head)
    history = head.history
    history.change, history.changed_at, history.delivered = history.change + 1, now, False
    history.cleared = []


def note_delivery(ledger: Ledger, limit: int, now: float) -> None:
    """All the resources of the goal are ready. The caller puts the head."""
    head, history = ledger.head, ledger.head.history
    for record in ledger:
        if record.former_data is not None:
            record.former_data = None
            ledger.put(record)
    if history.rollback:
        history.in_place = history.rollback.to
    elif history.revisions and not history.delivered:
        latest = history.revisions[-1]
        latest.completed_at, latest.cause, latest.pins = latest.completed_at or now, "", _pins(ledger)
        latest.planned_at, latest.moves = head.planned_at.get(latest.digest, 0.0), head.moves.round
        history.in_place, history.answered, history.delivered = latest.number, history.requests, True
        _prune(head, limit)


def note_recovery(ledger: Ledger) -> None:
    """A lost or old ledger cannot tell which objects are new, or what was last complete.

    The caller saves the head.
    """
    history = ledger.head.history
    for record in ledger:
        if record.made_in:
            record.made_in = 0
            ledger.put(record)
    if not history.delivered:
        history.in_place = 0


async def tend_archive(attempt: Attempt, archive: Archive) -> None:
    """Runs beside the operation, which never waits for it. Notify `ARCHIVE` when there is more to do."""
    history, unarchived, delay = attempt.ledger.head.history, attempt.base.unarchived, _FIRST_RETRY
    while True:
        await attempt.control.until(ARCHIVE, lambda: unarchived or history.dropped)
        try:
            async with attempt.control.interruptible():
                await _store_and_remove(attempt, archive)
        except StoreUnavailable as error:
            if delay == _WARN_AFTER:
                message = f"Until this is mended, a revision may not be kept for a rollback. {error}"
                attempt.events.say("HistoryNotKept", message, warning=True)
            await attempt.control.nap(delay)
            delay = min(delay * 2, _LONGEST_RETRY)


async def _store_and_remove(attempt: Attempt, archive: Archive) -> None:
    """Neither outcome is worth a write of the head, since both can be repeated."""
    history, unarchived = attempt.ledger.head.history, attempt.base.unarchived
    for key in list(history.dropped):
        await archive.remove(key)
        history.dropped = [other for other in history.dropped if other != key]
    for key, inputs in list(unarchived.items()):
        await archive.put(key, inputs)
        unarchived.pop(key, None)
        for revision in history.revisions:
            revision.archived |= revision.key == key


def _inputs(head: Head, goal: Apply) -> str:
    adopted = {path: adoption.id for path, adoption in goal.adopt.items()}
    asked = [goal.revision(head.salt), goal.stack_name, goal.stack_id, adopted, goal.moves]
    return digest([*asked, goal.edition] if goal.edition else asked)[:16]


def _is_new(head: Head, goal: Apply) -> bool:
    """After a rollback, a request to replace is for the revision in place, and does not end it."""
    history = head.history
    if history.inputs != _inputs(head, goal):
        return True
    from_the_spec = not history.rollback or history.rollback.to == history.revisions[-1].number
    return from_the_spec and goal.replace != set(history.requests)


def _prune(head: Head, limit: int) -> None:
    """The latest revision and those that a rollback needs are kept beyond the limit."""
    history = head.history
    needed = {history.revisions[-1].number, history.in_place, history.rollback and history.rollback.to}
    spare = [revision for revision in history.revisions if revision.number not in needed]
    going = spare[: max(len(history.revisions) - limit, 0)]
    history.revisions = [revision for revision in history.revisions if revision not in going]
    kept = {revision.key for revision in history.revisions}
    dropped = dict.fromkeys([*history.dropped, *(revision.key for revision in going)])
    history.dropped = [key for key in dropped if key not in kept][-_MOST_DROPPED:]


def _pins(ledger: Ledger) -> dict[str, str]:
    pins = {
        key: pinned
        for record in ledger
        if not record.place
        for key, pinned in record.pins.items()
        if len(key) <= _LONGEST_PIN and key.partition(":")[2] != pinned and not ledger.with_id(pinned)
    }
    return dict(list(pins.items())[:_MOST_PINS])
