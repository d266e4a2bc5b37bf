"""Which of the Stack's records a holder stands for, and what such a record can let go of."""

from collections.abc import Iterator

from hearth.engine.model.record import Record
from hearth.engine.runtime.context import RecordContext
from hearth.resources.core.holds import LetGo
from hearth.resources.core.outcomes import Holder

# These hold through whoever has the exclusive value of this kind: a route is no object at all.
_HELD_THROUGH = {"route": "route", "floating ip": "association"}


def chain(holder: Holder | None) -> Iterator[Holder]:
    while holder:
        yield holder
        holder = holder.behind


def records_of(ctx: RecordContext, holder: Holder) -> list[Record]:
    kind = _HELD_THROUGH.get(holder.type)
    return [
        *ctx.ledger.with_id_at(ctx.record.place, holder.id)[:1],
        *(ctx.ledger.contending(f"{kind}:{holder.id}") if kind else ()),
    ]


def records_behind(ctx: RecordContext, holder: Holder) -> list[Record]:
    return list(dict.fromkeys(record for each in chain(holder) for record in records_of(ctx, each)))


def unsettled_by(ctx: RecordContext) -> list[Record]:
    """Those that are about its object, and those through which that holds others."""
    values = (f"{kind}:{ctx.id}" for kind in _HELD_THROUGH.values())
    return [
        *ctx.ledger.about(ctx.record),
        *(each for value in values for each in ctx.ledger.contending(value)),
    ]


def letting_go(record: Record, hold: str) -> LetGo | None:
    """An unfinished update may have left it with any of its earlier values."""
    ways = (record.traits.letting_go(props, hold) for props in (record.props, *record.earlier))
    return next(filter(None, ways), None)
