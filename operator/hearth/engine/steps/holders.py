"""Turns a refused delete into what the person on call should read: root causes only."""

from collections.abc import Iterator

from hearth.engine.model.record import Record
from hearth.engine.model.states import Stage
from hearth.engine.runtime.context import RecordContext
from hearth.engine.runtime.holding import chain, records_behind, records_of
from hearth.engine.runtime.waits import PLAIN
from hearth.engine.steps.ordering import Ordering
from hearth.resources.core.outcomes import Blocked, Holder, InUse, Reason, Retrying, Waiting, replace_hint

_MOST_NAMED = 3
_LOOK_AGAIN_AFTER = 5.0


def diagnose(ctx: RecordContext, refusal: InUse, ordering: Ordering) -> Blocked | Waiting:
    """A holder that the Stack is removing anyway is no cause: it is let through, and waited for."""
    departing: list[Record] = []
    staying: list[Holder] = []
    for holder in refusal.held_by:
        if record := _departing(ctx, holder):
            departing.append(record)
            ordering.hurry(record)
        elif not any(ordering.was_just_deleted(each.id) for each in chain(holder)):
            staying.append(holder)
    if staying:
        foreign = [holder for holder in staying if not record_of(ctx, holder)]
        return Blocked(Reason.IN_USE, _explain(ctx, staying), held_by=staying, final=bool(foreign))
    if not refusal.held_by:
        return Blocked(Reason.IN_USE, "The cloud says that it is in use, and shows no holder.", final=False)
    if not departing:
        return Retrying("What held it has just been deleted.")
    ordering.wake_after(departing[0], ctx.record)
    blocked = any(record.wait and record.wait.reason not in PLAIN for record in departing)
    return Waiting(f"Waiting for {departing[0].path} to go first.", after=_LOOK_AGAIN_AFTER, expected=blocked)


def own_records(ctx: RecordContext, holder: Holder) -> Iterator[Record]:
    """The Stack's resources that a holder is, or is a part of, and those behind it."""
    return map(ctx.ledger.whole, records_behind(ctx, holder))


def record_of(ctx: RecordContext, holder: Holder) -> Record | None:
    return next(iter(records_of(ctx, holder)), None)


def _departing(ctx: RecordContext, holder: Holder) -> Record | None:
    others = (own for own in records_behind(ctx, holder) if own is not ctx.record)
    return next(filter(ctx.contexts.fates.is_departing, others), None)


def _explain(ctx: RecordContext, holders: list[Holder]) -> str:
    sentences = []
    for holder in holders[:_MOST_NAMED]:
        named = str(holder)
        own = record_of(ctx, holder)
        state = f"is still in this Stack as {own.path}" if own else "is not part of this Stack"
        sentences.append(f"{named[0].upper()}{named[1:]} {state}.")
    if (more := len(holders) - _MOST_NAMED) > 0:
        sentences.append(f"{more} more hold it too.")
    work = {Stage.CREATING: "create", Stage.UPDATING: "update"}.get(ctx.record.stage, "delete")
    sentences.append(f"Remove {'it' if len(holders) == 1 else 'them'} and the {work} continues.")
    stays = next((record for holder in holders for record in own_records(ctx, holder)), None)
    if stays and not stays.external and not ctx.ledger.head.deleting:
        sentences.append(f"Or {replace_hint(stays.path, stays.handle)}")
    return " ".join(sentences)
