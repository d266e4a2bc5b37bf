"""Records the ledger's objects for which the template has no path, so that they do not leak."""

from collections.abc import Iterator
from contextlib import suppress

from hearth.engine.model import lifecycle
from hearth.engine.model.record import Record, Recovered, Tenure
from hearth.engine.model.states import Ready
from hearth.engine.recovery.stock import Stock, Trace
from hearth.engine.runtime.context import Contexts
from hearth.engine.runtime.links import references
from hearth.resources.core.rest import RestType
from hearth.resources.core.schema import Props


async def record_leftovers(contexts: Contexts, stock: Stock) -> dict[Record, Trace]:
    ledger, made = contexts.ledger, {}
    for trace in stock.free.values():
        record = _record(contexts, stock, trace, trace.mark)
        # One with a fixed marker keeps it when it is retained or handed over, so it follows its parent.
        if not trace.type.fixed_marker or all(each in stock.objects for each in references(record)):
            record.physical_id, record.tenure, record.mark = trace.id, Tenure.MARKED, trace.mark
            if trace.is_going and trace.status != "soft_deleted":  # that could still be restored
                lifecycle.delete(record, record.changed_at)
            made[record] = trace
            ledger.put(record)
    for link in stock.links:
        record = _record(contexts, stock, link, link.id[-10:])
        if _is_loose_link(contexts, stock, record):
            record.physical_id, made[record] = link.id, link
            await record.declared.adopt(await contexts.enter(record), link.found)
            ledger.put(record)
    for record in made:
        record.needs = [other.id for each in references(record) for other in ledger.with_id(each)[:1]]
        ledger.put(record)
    return made


def _is_loose_link(contexts: Contexts, stock: Stock, link: Record) -> bool:
    """Whether it joins only the ledger's objects, and no resource accounts for it."""
    ledger, ends = contexts.ledger, references(link)
    if not all(each in stock.objects for each in ends) or any(map(ledger.contending, link.exclusives)):
        return False
    copies = [ledger.with_id(each)[:1] for each in ends]
    # Between objects that the ledger knew, someone else has made it. A part is joined by its owner.
    return any(r.recovered for (r,) in filter(None, copies)) and not any(r.owner for c in copies for r in c)


def _record(contexts: Contexts, stock: Stock, trace: Trace, key: str) -> Record:
    kind = trace.type
    record = contexts.records.new(f"unplaced-{kind.name.rpartition(':')[2]}-{key}", kind.name, state=Ready())
    record.recovered, record.name, record.props = Recovered.UNPLACED, trace.name, dict(_shown(trace))
    record.place = stock.place
    with suppress(KeyError):  # the listing need not show all that a template would give
        record.exclusives = list(kind.exclusive(record.props))
    return record


def _shown(trace: Trace) -> Iterator[tuple[str, object]]:
    """Enough properties to read and delete it."""
    kind = trace.type
    values: Props = {name: each.default for name, each in kind.properties.items()}
    if isinstance(kind, RestType):
        for name in (name for name in kind.properties if name not in (*kind.apart, "description")):
            if isinstance(actual := kind.actual(trace.found, name, None), str | int) and actual != "":
                values[name] = actual
    return ((name, value) for name, value in (values | trace.props).items() if value is not None)
