"""Passes an update's outputs on while its old objects still exist, so that whatever uses those can move."""

from collections.abc import Collection

from hearth.engine.model.record import StoredOutput
from hearth.engine.operations.attempt import Attempt
from hearth.engine.plan.keeping import is_retained
from hearth.engine.plan.outputs import read_outputs
from hearth.engine.plan.planner import Planner
from hearth.engine.runtime.waits import STACK


async def publish(attempt: Attempt, planner: Planner) -> None:
    """Once all new objects are ready. Returns when the old ones may go."""
    ledger, head = attempt.ledger, attempt.ledger.head
    leaving = attempt.fates.doomed.values()
    served = [r for r in leaving if r.was_ready and not (r.container or r.external or r.vanished)]
    if all(is_retained(ledger, planner.items, record) for record in served):
        return
    if not (head.outputs or head.published):
        head.published = planner.revision
        ledger.put_head()
        return

    async def store() -> None:
        await renew_outputs(attempt, planner, {record.physical_id for record in served})
        head.published = planner.revision
        await ledger.save_head()

    await attempt.retries.run(STACK, store)
    if attempt.host.await_dependants:
        async with attempt.control.interruptible():
            await attempt.host.await_dependants()


async def renew_outputs(attempt: Attempt, planner: Planner, leaving: Collection[str] = ()) -> None:
    """Puts them in the head, which the caller saves."""
    ledger = attempt.ledger
    outputs = await read_outputs(attempt.contexts, planner.graph, planner.items, leaving)
    await ledger.flush()  # the head must not tell of what the chunks do not hold yet
    attempt.control.check()  # a scaling signal may have outdated them meanwhile
    ledger.head.outputs = outputs
    if not ledger.head_fits():
        too_large = StoredOutput(error="The outputs are too large for the ledger.")
        ledger.head.outputs = dict.fromkeys(outputs, too_large)
