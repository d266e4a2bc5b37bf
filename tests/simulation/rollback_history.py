"""A history in which creates and updates fail for good, or are taken back, and the Stack goes back."""

import json
from dataclasses import replace

from hearth.engine.ledger.store import StoreUnavailable
from hearth.engine.model.goals import Apply, Approval, OnFailure
from tests.simulation.history import History
from tests.simulation.kinds import Kind
from tests.simulation.operator import Operator
from tests.simulation.site import rows
from tests.support.stacks import MemoryArchive, resource

EVENTS = (
    *("doomed create", "doomed update", "rollback on request", "retry after a rollback"),
    *("new spec during a rollback", "as it was before the update", "approval of a rollback"),
)


class _Archive(MemoryArchive):
    def __init__(self, weather):
        super().__init__()
        self._weather = weather

    async def put(self, key, inputs):
        self._answer()
        await super().put(key, inputs)

    async def get(self, key):
        self._answer()
        return await super().get(key)

    def _answer(self):
        if self._weather.ledger_down:
            raise StoreUnavailable("the API server does not answer")


class _ArchivingOperator(Operator):
    def __init__(self, journal, weather, cloud):
        super().__init__(journal, weather, cloud)
        self.archive = _Archive(weather)


class RollbackHistory(History):
    operator_type = _ArchivingOperator
    draws_shortfalls = False

    async def _story(self):
        random, spec = self._random, self._author.first()
        approval = random.choice([Approval.NEVER, Approval.DATA_LOSS, *Approval])
        self._goal = Apply(spec.bundle, "sim", approval=approval, history_limit=random.choice((2, 10)))
        if random.random() < 0.25:
            await self._fail("doomed create", spec)
            await self._come_back()
            self._promises.check_gone(retain=False)
        await self._succeed("create", spec)
        for _ in range(random.choice((1, 1, 2))):
            if random.random() < 0.25:
                await self._take_back(spec)
            else:
                volumes = self._volumes()
                await self._fail("doomed update", self._author.revise(spec))
                if random.random() < 0.25:
                    await self._interrupt_the_rollback()
                    break
                await self._come_back()
                if random.random() < 0.3:
                    self._journal.count("retry after a rollback")
                    self._operator.leader.engine.retry()
                    await self._come_back()
                lost = volumes - self._volumes()
                self._journal.require(not lost, "going back reuses old objects", f"{lost} is gone")
            await self._check_as_before(spec)
        await self._delete()

    async def _succeed(self, deed, spec):
        self._amend(on_failure=OnFailure.RETRY)
        is_taken_back = self._specs and self._present().bundle == spec.bundle
        await self._apply(deed, spec)
        if is_taken_back:  # the Stack stays where it is until its inputs change
            self._operator.leader.engine.retry()
        await self._reach_goal()
        self._rest()

    async def _fail(self, deed, spec):
        """The spec gains a resource that fails once some of the others are in place."""
        template = json.loads(spec.bundle.template)
        first = [name for name in template["resources"] if self._random.random() < 0.8]
        template["resources"]["doom"] = resource("OS::Heat::TestResource", {"fail": True}, depends_on=first)
        bundle = replace(spec.bundle, template=json.dumps(template))
        goal = replace(self._present(), bundle=bundle, on_failure=OnFailure.ROLLBACK)
        self._journal.count(deed, spec)
        await self._want(goal)

    async def _take_back(self, spec):
        number = self._operator.leader.ledger.head.history.in_place
        await self._succeed("update", self._author.revise(spec))
        self._journal.count("rollback on request", number)
        await self._want(replace(self._present(), rollback=f"{number}@{self._journal.loop.time()}"))
        await self._come_back()

    async def _interrupt_the_rollback(self):
        async for report in self._recovery():
            if report.operation == "ROLLBACK":
                break
            await self._on_call.attend(report)
        if self._random.random() < 0.5:
            self._journal.count("new spec during a rollback")
            await self._succeed("update", self._author.revise(self._specs[-1]))
            await self._check_in_place()

    async def _come_back(self):
        random, operator = self._random, self._operator
        self._weather.stir()
        async for report in self._recovery():
            if report.rolled_back and not operator.contested:
                break
            if report.plan and report.operation == "ROLLBACK":
                self._journal.count("approval of a rollback")
            await self._on_call.attend(report)
            if random.random() < 0.1:
                random.choice((operator.depose, operator.shut_down))()
        self._weather.calm()
        await self._settle()
        self._rest()

    async def _settle(self):
        await self._journal.wait(self._operator.settle_time + 10)
        async for report in self._recovery():
            if report.rolled_back and len(report.blockers) == 1 and not report.progress:
                return
            await self._on_call.attend(report)

    async def _check_as_before(self, spec):
        operator = self._operator
        if not operator.leader.ledger.head.history.rollback.remarks:
            self._journal.count("as it was before the update")
            await self._promises.check_in_place(spec, self._author.admin)
        writes = operator.cloud_writes
        operator.halt()
        operator.want(operator.goal)
        await self._settle()
        self._journal.require(operator.cloud_writes == writes, "a rollback stays", "see the last calls")

    async def _want(self, goal):
        await self._promises.plan(goal, exact=False)  # no plan shows the way back
        self._operator.want(goal)
        self._at_rest = False

    def _rest(self):
        self._promises.check_destruction()
        self._promises.forget_plans()
        self._at_rest = True

    def _present(self):
        return self._operator.goal if isinstance(self._operator.goal, Apply) else self._goal

    def _amend(self, **fields):
        """For the next spec, which is applied with the present goal's other fields."""
        self._goal = replace(self._present(), **fields)
        if isinstance(self._operator.goal, Apply):
            self._operator.goal = self._goal

    def _volumes(self):
        """Those that are resources of their own. No other object can be in the way of one."""
        own = {record.physical_id for record in self._operator.stored_records() if not record.owner}
        return {key[1] for key in rows(self._cloud) if key[0] == "volumes" and key[1] in own}


KIND = Kind("rollback", RollbackHistory, EVENTS, weight=1)
