"""Creates and updates nothing, and goes on only with what needs no template."""

from hearth.engine.model.goals import Hold
from hearth.engine.operations.base import Operation
from hearth.engine.operations.finishing import finish_under_way
from hearth.engine.operations.giving_way import give_way
from hearth.engine.plan.wishes import keep_as_wished


class Holding(Operation[Hold]):
    goal_type = Hold

    async def run(self) -> None:
        if self.goal.last:
            await keep_as_wished(self.attempt.contexts, self.attempt.events, self.goal.last, deleting=False)
        self.attempt.removal.tidy()
        if self.goal.finishes:
            finish_under_way(self.attempt)
        await give_way(self.attempt, self.goal.loans)
