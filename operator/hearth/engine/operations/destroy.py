"""Removes every record, walking the ledger backward. No template can hold it up."""

from hearth.engine.model.goals import Destroy
from hearth.engine.model.report import Verb
from hearth.engine.operations.base import Operation
from hearth.engine.operations.detours import taking_detours
from hearth.engine.operations.recovering import Recovering
from hearth.engine.plan.wishes import keep_as_wished
from hearth.engine.runtime.waits import STACK, Subject


class Destroying(Operation[Destroy]):
    goal_type = Destroy
    verb = Verb.DELETE

    async def run(self) -> None:
        attempt, goal, ledger, head = self.attempt, self.goal, self.ledger, self.head
        removal, retries = attempt.removal, attempt.retries
        if not head.finished:
            # Before the delete is recorded: from then on it can go on without the Stack and its spec.
            if goal.last and not goal.retain:
                await keep_as_wished(attempt.contexts, attempt.events, goal.last, deleting=True)
            head.deleting, head.retain, head.complete = True, goal.retain, False
            await ledger.shed_unlisted()  # a namespace that is being deleted takes no new Secret
            await retries.run(Subject(topic="ledger"), ledger.save_head)
            removal.doom([record for record in ledger if attempt.release.is_abandoned(record)])
            await removal.records_gone()
            if ledger.in_cloud():
                await retries.run(STACK, attempt.base.login)
            async with taking_detours(attempt, goal.last):
                await attempt.claims.hear()
                if head.id not in goal.abandon:
                    await Recovering(attempt, goal.last).run()
                attempt.base.waits.clear(STACK)
                removal.doom(ledger)
                await removal.records_gone()
            await retries.flush(STACK)
            head.finished = True
        await retries.run(STACK, ledger.save_head)
