"""Has a Stack's objects let go of another Stack's, whose replacement cannot exist beside it.

They take back at the next apply, which brings the new object's id.
"""

from collections.abc import Sequence
from functools import partial

from hearth.engine.model.goals import Loan
from hearth.engine.model.record import Record
from hearth.engine.operations.attempt import Attempt
from hearth.engine.plan.renaming import note_unfinished
from hearth.engine.runtime.control import together
from hearth.engine.runtime.waits import Subject
from hearth.resources.core.outcomes import Blocked, Reason


async def give_way(attempt: Attempt, loans: Sequence[Loan]) -> None:
    going = {each for loan in loans for each in loan.going}
    attempt.removal.is_superseded = lambda record: record.id in going

    async def lend(record: Record, loan: Loan) -> None:
        if not (loan.may_lose or record.lent) and loan.hold.startswith("subnet:"):
            ctx = await attempt.contexts.enter(record)
            if loss := await ctx.type.loss(ctx, None):
                message = f"To let go it would lose {loss}. An approval rule of Never for it allows that."
                raise Blocked(Reason.DEPENDENCY_NOT_READY, message, final=False)
        note_unfinished(attempt.ledger.head)  # others may let go for it, even if it then cannot
        attempt.ledger.put_head()
        if not await attempt.lending.lend(record, [loan.hold], taker=""):
            raise Blocked(Reason.DEPENDENCY_NOT_READY, "It cannot let go by itself.", final=False)

    await together(
        attempt.retries.run(Subject.of(record), partial(lend, record, loan))
        for loan in loans
        if (record := attempt.ledger.get(loan.record))
    )
