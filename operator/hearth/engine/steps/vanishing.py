"""Notices that someone has deleted an object of the Stack's, which may also be the cause of a refusal."""

from contextlib import suppress

from hearth.cloud.errors import CloudError
from hearth.cloud.wire import Json
from hearth.engine.model import lifecycle
from hearth.engine.model.record import Record
from hearth.engine.model.states import Stage
from hearth.engine.runtime.context import Contexts, RecordContext
from hearth.engine.runtime.control import together
from hearth.resources.core.outcomes import Blocked
from hearth.resources.helpers.lookups import map_references

# Every retry of a refused step reads this many at most.
_MOST_UPSTREAM = 50


async def existing(ctx: RecordContext) -> Json:
    """Reads the record's object. If that is gone, the plan is out of date."""
    if (found := await ctx.type.read(ctx)) is None:
        lifecycle.vanish(ctx.record)
        raise ctx.contexts.control.start_over()
    return found


async def note_the_vanished(contexts: Contexts, record: Record) -> bool:
    """True if an object that the record names, or silently relies on, is found to be gone."""
    suspects = dict.fromkeys([*_named(contexts, record), *_upstream(contexts, record)])
    return any(await together(_is_gone(contexts, other) for other in suspects))


def _named(contexts: Contexts, record: Record) -> list[Record]:
    """And their parts without data: a floating IP, for one, cannot reach a server that has lost its port."""
    ledger, ids = contexts.ledger, list(contexts.of(record).parts.values())
    map_references(record.declared.properties, record.props, lambda _, value: ids.append(value))
    named = [first for each in dict.fromkeys(ids) for first in ledger.with_id_at(record.place, each)[:1]]
    parts = filter(None, (ledger.get(part) for each in named for part in each.parts.values()))
    harmless = [part for part in parts if not part.declared.holds_data(part.props)]
    return list(filter(_is_believed_in_place, (*named, *harmless)))


def _upstream(contexts: Contexts, record: Record) -> list[Record]:
    """The nearest first. A server, for one, is refused when its network has lost its subnet."""
    ledger, queue, seen = contexts.ledger, [record], {record}
    found: list[Record] = []
    for current in queue:
        members = ledger.inside(current.path) if current.container else ()
        for other in (*filter(None, map(ledger.get, current.needs)), *members):
            if other not in seen and other.id not in contexts.fates.doomed:
                seen.add(other)
                queue.append(other)
                # Anything else that is missing is mere drift, and making it anew could replace what uses it.
                found += [other] if other.traits.precondition and _is_believed_in_place(other) else []
        if len(found) >= _MOST_UPSTREAM:
            break
    return found[:_MOST_UPSTREAM]


def _is_believed_in_place(record: Record) -> bool:
    return record.stage is Stage.READY and not record.external and not record.vanished


async def _is_gone(contexts: Contexts, record: Record) -> bool:
    with suppress(CloudError, Blocked):  # it must hide neither the refusal nor what the other reads find
        ctx = await contexts.enter(record)
        if await ctx.type.read(ctx) is None and record in contexts.ledger and record.stage is Stage.READY:
            lifecycle.vanish(record)
            contexts.ledger.put(record)
    return record.vanished
