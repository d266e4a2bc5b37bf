"""Turns a refused delete into what the person on call should read: root causes only."""

from hearth.engine.context import RecordContext
from hearth.engine.ordering import Ordering
from hearth.engine.record import Record, State
from hearth.resources.outcomes import Blocked, Holder, InUse, Reason, Waiting

_MOST_NAMED = 3


def diagnose(ctx: RecordContext, refusal: InUse, ordering: Ordering) -> Blocked | Waiting:
    """A holder that the Stack is removing anyway is no cause: it is let through, and waited for."""
    departing: list[Record] = []
    staying: list[Holder] = []
    for holder in refusal.held_by:
        if record := _departing(ctx, holder):
            departing.append(record)
            ordering.hurry(record)
        else:
            staying.append(holder)
    if staying:
        foreign = [holder for holder in staying if not ctx.sibling(holder.id)]
        return Blocked(Reason.IN_USE, _explain(ctx, staying), held_by=staying, final=bool(foreign))
    if not departing:
        return Blocked(Reason.IN_USE, "The cloud says that it is in use, and shows no holder.", final=False)
    blocked = any(map(ctx.session.waits.is_blocked, departing))
    return Waiting(f"Waiting for {departing[0].path} to go first.", expected=blocked)


def _departing(ctx: RecordContext, holder: Holder | None) -> Record | None:
    while holder:
        if (record := ctx.departing(holder.id)) and record is not ctx.record:
            return record
        holder = holder.behind
    return None


def _explain(ctx: RecordContext, holders: list[Holder]) -> str:
    sentences = []
    for holder in holders[:_MOST_NAMED]:
        named = str(holder)
        own = ctx.sibling(holder.id)
        state = f"is still in this Stack as {own.path}" if own else "is not part of this Stack"
        sentences.append(f"{named[0].upper()}{named[1:]} {state}.")
    if (more := len(holders) - _MOST_NAMED) > 0:
        sentences.append(f"{more} more hold it too.")
    work = "update" if ctx.record.state is State.UPDATING else "delete"
    return " ".join([*sentences, f"Remove {'it' if len(holders) == 1 else 'them'} and the {work} continues."])
