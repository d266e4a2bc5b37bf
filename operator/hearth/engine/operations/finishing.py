"""Sees the creates and updates that are under way to their end, when their change is stopped."""

from hearth.engine.model.record import Record
from hearth.engine.model.states import Building, Updating
from hearth.engine.operations.attempt import Attempt
from hearth.engine.plan.names import Names


def finish_under_way(attempt: Attempt) -> None:
    """Only those that need nothing of any other record. The rest waits for the next plan."""
    ledger, memory = attempt.ledger, attempt.base.memory
    realisation = attempt.realisation(Names(attempt.base.login), {})
    has_loans = any(each.lent for each in ledger)

    async def finish(record: Record) -> None:
        await realisation.see_through(record)
        memory.under_way.remove(record)

    for record in memory.under_way:
        parts = ledger.parts_of(record)
        is_begun = isinstance(record.state, Building | Updating) and record in ledger and not record.owner
        is_entangled = record.recheck or record.needs_marker or has_loans
        if is_begun and not is_entangled and all(part.was_ready for part in parts):
            attempt.control.spawn(finish(record))
