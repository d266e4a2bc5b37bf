"""After a refusal: finds out whether the cause is an object of the Stack's that someone has deleted."""

from contextlib import suppress

from hearth.cloud.errors import CloudError
from hearth.engine.model.record import Policy, Record, Stage
from hearth.engine.runtime.control import together
from hearth.engine.session import Session
from hearth.resources.catalog import find_type
from hearth.resources.lookups import map_references
from hearth.resources.outcomes import Blocked

# Every retry of a refused step reads this many at most.
_MOST_UPSTREAM = 50


async def note_the_vanished(session: Session, record: Record) -> bool:
    """True if an object that the record names, or silently relies on, is found to be gone."""
    suspects = dict.fromkeys([*_named(session, record), *_upstream(session, record)])
    return any(await together(_is_gone(session, other) for other in suspects))


def _named(session: Session, record: Record) -> list[Record]:
    """And their parts without data: a floating IP, for one, cannot reach a server that has lost its port."""
    ledger, ids = session.ledger, list(session.context(record).parts.values())
    map_references(session.type_of(record).properties, record.props, lambda _, value: ids.append(value))
    named = [copies[0] for copies in map(ledger.with_id, dict.fromkeys(ids)) if copies]
    parts = filter(None, (ledger.get(part) for each in named for part in each.parts.values()))
    harmless = [part for part in parts if not session.type_of(part).holds_data(part.props)]
    return list(filter(_is_believed_in_place, (*named, *harmless)))


def _upstream(session: Session, record: Record) -> list[Record]:
    """The nearest first. A server, for one, is refused when its network has lost its subnet."""
    ledger, queue, seen = session.ledger, [record], {record}
    found: list[Record] = []
    for current in queue:
        members = ledger.inside(current.path) if current.container else ()
        for other in (*filter(None, map(ledger.get, current.needs)), *members):
            if other not in seen and other.id not in session.doomed:
                seen.add(other)
                queue.append(other)
                found += [other] if _is_precondition(other) and _is_believed_in_place(other) else []
        if len(found) >= _MOST_UPSTREAM:
            break
    return found[:_MOST_UPSTREAM]


def _is_precondition(record: Record) -> bool:
    """Anything else that is missing is mere drift, and making it anew could replace what uses it."""
    return bool((declared := find_type(record.type)) and declared.precondition)


def _is_believed_in_place(record: Record) -> bool:
    return record.state is Stage.READY and record.policy is not Policy.EXTERNAL and not record.vanished


async def _is_gone(session: Session, record: Record) -> bool:
    with suppress(CloudError, Blocked):  # it must hide neither the refusal nor what the other reads find
        ctx = await session.enter(record)
        if await ctx.type.read(ctx) is None and record in session.ledger and record.state is Stage.READY:
            record.vanished = True
            session.ledger.put(record)
    return record.vanished
