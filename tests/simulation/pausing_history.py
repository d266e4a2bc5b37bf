"""A Stack pauses at hooks, hibernates, and has changes cancelled."""

import json
from dataclasses import replace

from hearth.engine.model.goals import Apply, Approval, Destroy
from hearth.engine.operations.rollback import cancellation
from hearth.resources.core.outcomes import Reason
from hearth.template.syntax.guards import Hook
from tests.simulation.history import History
from tests.simulation.kinds import Kind
from tests.simulation.on_call import OnCall
from tests.simulation.site import rows

EVENTS = (
    *(f"paused at {hook}" for hook in Hook),
    *("hibernated", "woken midway", "new spec while hibernating", "deleted while hibernating", "cancelled"),
)
RESTS = "nothing changes while a Stack rests"


class _Continuing(OnCall):
    async def attend(self, report):
        await super().attend(report)
        goal = self._operator.goal
        paused = {each.id: each for each in report.blockers if each.reason is Reason.HOOK_PENDING}
        if (new := paused.keys() - goal.cleared) and not self._operator.contested:
            records = self._operator.stored_records() if Hook.PRE_DELETE in str(new) else ()
            for name in sorted(new):
                self._check(name.partition(".")[0], paused[name].path, records)
            self._operator.want(replace(goal, cleared=goal.cleared | new))

    def _check(self, hook, path, records):
        self._journal.count(f"paused at {hook}", path)
        if hook == Hook.PRE_DELETE:
            waiting = [
                each for each in records if each.path == path and hook in each.hooks and not each.is_going
            ]
            self._journal.require(waiting, "nothing passes a hook", f"{path} is being deleted")


class PausingHistory(History):
    on_call_type = _Continuing

    async def _story(self):
        random, spec = self._random, self._author.first()
        guard = {"hooks": random.sample(list(Hook), random.choice((0, 1, 2, 6)))}
        registry = {"resource_registry": {"resources": {"*": random.choice((guard, {"*": guard}))}}}
        self._environment = json.dumps(registry)
        self._operator.goal = Apply(spec.bundle, "sim", approval=Approval.NEVER)
        await self._give("create", spec)
        await self._settle()
        if random.random() < 0.5:
            await self._give("update", spec := self._author.revise(spec))
            if random.random() < 0.5:
                await self._cancel()
            await self._settle()
        await self._hibernate()
        if random.random() < 0.3:
            await self._give("new spec while hibernating", spec := self._author.revise(spec))
            await self._require_rest()
        if random.random() < 0.3:
            self._journal.count("deleted while hibernating")
        else:
            await self._amend(hibernate=False)
            await self._settle()
            await self._check_in_place()
        self._operator.want(Destroy())
        await self._settle()
        await self._journal.wait(max(self._operator.lands_by - self._journal.loop.time(), 0) + 30)
        self._promises.check_gone(retain=False)

    async def _give(self, deed, spec):
        self._journal.count(deed, spec)
        self._specs.append(spec)
        await self._amend(
            bundle=replace(spec.bundle, environments=[*spec.bundle.environments, self._environment])
        )

    async def _amend(self, **fields):
        while self._operator.contested:
            await self._journal.wait(1)
        self._weather.stir()
        self._operator.want(replace(self._operator.goal, **fields))

    async def _settle(self):
        await self._trouble()
        await self._reach_goal()
        self._weather.calm()
        self._promises.forget_plans()

    async def _trouble(self):
        await self._journal.wait(self._random.expovariate(1 / self._random.choice((0.1, 1, 3))))
        if self._random.random() < 0.3 and not self._operator.finished:
            self._operator.shut_down()

    async def _cancel(self):
        await self._trouble()
        self._weather.calm()
        async for _ in self._recovery():
            break
        head = self._operator.leader.ledger.head
        if not head.history.delivered:
            self._journal.count("cancelled")
            self._operator.want(replace(self._operator.goal, cancel=cancellation(head, rollback=False)))
            await self._require_rest()
            await self._amend(cancel="")

    async def _hibernate(self):
        await self._amend(hibernate=True)
        if self._random.random() < 0.3:
            await self._trouble()
            self._journal.count("woken midway")
            await self._amend(hibernate=False)
            await self._trouble()
            await self._amend(hibernate=True)
        await self._settle()
        self._journal.count("hibernated")
        own = {record.physical_id for record in self._operator.stored_records() if not record.external}
        awake = [
            key
            for key, row in rows(self._cloud).items()
            if key[1] in own and (row.get("vm_state") == "active" or (key[0] == "alarms" and row["enabled"]))
        ]
        self._journal.require(not awake, "all that runs is suspended", lambda: str(awake))

    async def _require_rest(self):
        """Once the surplus copies of unanswered calls have had time to be swept."""
        self._weather.calm()
        await self._journal.wait(self._operator.settle_time + 200)
        writes = self._operator.cloud_writes
        self._operator.shut_down()
        await self._journal.wait(700)
        self._journal.require(self._operator.cloud_writes == writes, RESTS, "see the last calls")


KIND = Kind("pausing", PausingHistory, EVENTS)
