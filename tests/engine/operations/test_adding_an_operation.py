"""An operation is a goal, a class and a walk. This one stops servers, and starts them again."""

from dataclasses import dataclass

from hearth.engine.model.goals import Goal
from hearth.engine.operations.base import Operation
from hearth.engine.runtime.walk import Direction, Walk
from hearth.resources.core.outcomes import Waiting
from tests.support.scenery import SERVER
from tests.support.stacks import hot, resource


@dataclass(frozen=True)
class Power(Goal):
    on: bool


class Powering(Operation[Power]):
    goal_type = Power

    async def run(self):
        walk = Walk(
            self.ledger, self.attempt.control, Direction.FORWARD if self.goal.on else Direction.BACKWARD
        )
        await walk.visit(self.ledger, self._switch)
        self.attempt.base.events.say("Switched", str(self.goal.on))

    async def _switch(self, record):
        if record.type == "OS::Nova::Server":
            await self.attempt.stepper.run(record, self._step)

    async def _step(self, ctx):
        action, status = ("os-start", "ACTIVE") if self.goal.on else ("os-stop", "SHUTOFF")
        found = await ctx.type.read(ctx)
        if found["status"] != status:
            if not found["OS-EXT-STS:task_state"]:
                await ctx.cloud.compute.post(f"/servers/{ctx.id}/action", {action: None})
            raise Waiting(f"the server is {found['status']}")


def test_it_walks_the_ledger_either_way_round_and_through_nested_stacks(scene):
    server = resource("OS::Nova::Server", SERVER)
    template = hot(
        {
            "db": server,
            "app": {"type": "app.yaml", "depends_on": "db"},
            "web": server | {"depends_on": "app"},
        }
    )

    @scene
    async def _(cloud, stack):
        await stack.apply(template, files={"app.yaml": hot({"server": server})})
        forward = [f"/servers/{stack.id(path)}/action" for path in ("db", "app/server", "web")]
        for on, order in ((False, forward[::-1]), (True, forward)):
            stack.calls.clear()
            stack.want(Power(on))
            await stack.until(lambda _, on=on: stack.events[-1].message == str(on))
            assert [call.path for call in stack.writes] == order
