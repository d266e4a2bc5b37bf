"""One history: a Stack is created, changed a few times and deleted, while things go wrong."""

from dataclasses import replace

from hearth.engine.model.goals import Apply, Approval, Destroy, DriftPolicy, Hold
from hearth.engine.model.states import Stage
from tests.simulation import guests
from tests.simulation.journal import Broken
from tests.simulation.kinds import Kind
from tests.simulation.on_call import OnCall
from tests.simulation.operator import Operator
from tests.simulation.promises import Promises
from tests.simulation.replica import PATIENCE
from tests.simulation.respelling import RESPELLS
from tests.simulation.shortfalls import SHORTFALLS, draw_shortfalls
from tests.simulation.site import new_cloud
from tests.simulation.specs import Author
from tests.simulation.stranger import DEEDS, Stranger
from tests.simulation.weather import CALL_FAULTS, LASTING, MISHAPS, SPELLS, WRITE_FAULTS, Weather

# Long enough for a failed object to be made again, twice over, with the slowest retries in between.
TIME_TO_RECOVER = 1800
TIME_TO_EXPLAIN = 600
EVENTS = (
    *CALL_FAULTS,
    *WRITE_FAULTS,
    *(spell for spell in SPELLS if spell != "error state"),
    *MISHAPS,
    *LASTING,
    *SHORTFALLS,
    RESPELLS,
    *DEEDS,
    *("deposed leader still acts", "orderly restart", "ledger of several chunks", "suspended"),
    "restored and claimed",
    *("create", "update", "update midway", "revert", "revert midway", "new spec while the operator is down"),
    *("replace request", "approval", "drift repair", "delete", "delete midway", "delete with Retain"),
    *("stuck and says why", "an admin steps in", "plan checked", "compared with a fresh create"),
)


class History:
    """Another kind of history can inherit the cast and the steps, and tell a `_story` of its own."""

    author_type, operator_type, promises_type, on_call_type = Author, Operator, Promises, OnCall
    draws_shortfalls = True

    def __init__(self, journal):
        self._journal, self._random = journal, journal.random("history")
        self._cloud, known = new_cloud(journal)
        self._author = self.author_type(journal.random("specs"), known)
        with self._cloud.state() as world:
            world.users["demo"].admin = self._author.admin
        if self.draws_shortfalls:
            draw_shortfalls(journal, self._cloud.faults)
        self._weather = Weather(journal, self._cloud)
        self._operator = self.operator_type(journal, self._weather, self._cloud)
        cast = journal, self._cloud, self._operator
        self._stranger = Stranger(*cast, known)
        self._promises = self.promises_type(*cast, self._stranger)
        self._on_call = self.on_call_type(*cast, self._stranger, self._promises)
        self._specs = []
        self._at_rest = True
        self._goal = None

    async def play(self):
        operator = self._operator
        await operator.open()
        try:
            await self._story()
        except Broken:
            for r in operator.leader.ledger if operator.leader else ():
                self._journal.note("ledger:", r.path, r.id, r.stage.value, r.physical_id, r.needs, r.stale)
            raise
        finally:
            operator.halt()
            self._journal.counts.update(self._cloud.faults.seen)

    async def _story(self):
        random = self._random
        spec = self._author.first()
        if random.random() < 0.3:
            self._stranger.forestall(spec.types)
        approval = random.choice([Approval.NEVER, Approval.NEVER, *Approval])
        drift = random.choice((DriftPolicy.REPORT, DriftPolicy.REPAIR))
        self._goal = Apply(spec.bundle, "sim", approval=approval, drift=drift)
        await self._apply("create", spec)
        updates = random.choice((0, 0, 1, 1, 2, 3))
        for _ in range(updates):
            await self._live()
            await self._change()
        if await self._live() and random.random() < 0.8:
            await self._check_in_place()
        await self._delete()

    async def _apply(self, deed, spec):
        operator = self._operator
        while operator.contested:
            await self._journal.wait(1)
        if isinstance(operator.goal, Apply):
            self._goal = operator.goal
        if not self._at_rest and self._random.random() < 0.3:
            self._journal.count("new spec while the operator is down")
            operator.halt()
            await self._journal.wait(3)
        self._journal.count(deed if self._at_rest else f"{deed} midway", spec)
        self._journal.counts.update(dict.fromkeys(spec.types, 1))
        self._specs.append(spec)
        goal = replace(self._goal, bundle=spec.bundle)
        await self._promises.plan(goal, exact=self._at_rest or operator.leader is None)
        operator.want(goal)
        self._at_rest = False

    async def _change(self):
        random, operator = self._random, self._operator
        choice = random.random()
        ready = [r for r in operator.stored_records() if r.stage is Stage.READY and not r.owner]
        if choice < 0.15 and ready and not operator.contested:
            record = random.choice(ready)
            await self._on_call.replace(f"{record.path}@{record.handle}", exact=self._at_rest)
            self._at_rest = False
        elif choice < 0.5 and len(self._specs) > 1:
            await self._apply("revert", self._specs[-2])
        else:
            await self._apply("update", self._author.revise(self._specs[-1]))

    async def _delete(self):
        random, operator = self._random, self._operator
        retain = random.random() < 0.08
        self._promises.check_destruction()  # What an alarm scales away is in no plan.
        while retain and operator.contested:
            await self._journal.wait(1)
        if operator.running and not retain:
            guests.raise_alarms(operator.leader.engine, operator.leader.ledger)
            await self._journal.wait(random.choice((0, 0, 0.3, 3)))
        if self._at_rest:
            for _ in range(random.choice((0, 1, 2))):
                self._stranger.hold()
            if retain and not self._stranger.tampered:
                self._promises.keep_everything()
        elif random.random() < 0.3 and not retain:
            operator.depose()
        self._journal.count(
            "delete with Retain" if retain else "delete" if self._at_rest else "delete midway"
        )
        operator.want(Destroy(retain))
        await self._live(to_the_end=True)
        await self._journal.wait(max(operator.lands_by - self._journal.loop.time(), 0) + 30)
        await self._clear_holders()
        self._promises.check_gone(retain=retain)

    async def _live(self, *, to_the_end=False):
        """Let the goal be pursued in bad weather. True if it was reached."""
        random = self._random
        if random.random() < 0.2:
            await self._endure()
        else:
            self._weather.stir()
            for _ in range(random.choice((1, 2, 4, 8))):
                await self._journal.wait(random.expovariate(1 / random.choice((0.1, 1, 1, 6))))
                if report := self._look():
                    self._on_call.approve(report)
                if random.random() < 0.25:
                    await self._incident()
        if not to_the_end and random.random() < 0.45:
            return False
        if random.random() < 0.6:
            self._weather.stir()  # its faults are few, so the goal is still reached
        await self._reach_goal()
        self._weather.calm()
        if not to_the_end:
            self._promises.check_destruction()
            self._promises.forget_plans()
            self._at_rest = True
            await self._journal.wait(2)
            if random.random() < 0.3:
                await self._incident()
                await self._reach_goal()
        return True

    async def _incident(self):
        stranger, operator = self._stranger, self._operator
        if operator.finished:
            return
        deeds = (stranger.hold, stranger.hold, stranger.imitate, stranger.remove, stranger.edit)
        deed = self._random.choice((*deeds, operator.depose, operator.shut_down, None))
        if deed:
            deed()
        elif isinstance(goal := operator.goal, Apply):
            self._journal.count("suspended")
            operator.want(Hold())
            await self._journal.wait(self._random.uniform(0, 10))
            operator.want(goal)

    async def _endure(self):
        """With a fault that does not heal, the Stack gets there all the same or says why not."""
        self._weather.calm()
        self._weather.afflict()
        async for report in self._reports(TIME_TO_EXPLAIN, "a Stack that cannot move says why"):
            self._on_call.approve(report)
            if report.complete:
                break
            if any(blocker.stuck for blocker in report.blockers):
                self._journal.count("stuck and says why", report.blockers[0])
                await self._journal.wait(self._random.choice((0, 0, PATIENCE.timeout)))
                break
        self._weather.heal()

    async def _reach_goal(self):
        async for report in self._recovery():
            if report.complete and (self._operator.finished or isinstance(self._operator.goal, Apply)):
                return
            await self._on_call.attend(report)

    def _look(self):
        operator = self._operator
        if operator.running:
            guests.answer(operator.leader.engine, operator.leader.ledger, self._cloud)
        return operator.report()

    def _recovery(self):
        return self._reports(TIME_TO_RECOVER, "a Stack that can move does", self._weather.blows)

    async def _reports(self, seconds, promise, restarts=lambda: None):
        """The promise breaks once `seconds` have passed with no change in `restarts()`."""
        pause, report, now = 0.5, None, self._journal.loop.time
        seen, deadline = restarts(), now() + seconds
        while now() < deadline:
            await self._journal.wait(pause)
            if seen != restarts():
                seen, deadline = restarts(), now() + seconds
            pause = min(pause * 1.5, 20)
            if report := self._look():
                yield report
        waits = [*report.blockers, *report.progress] if report else []
        said = "; ".join(f"{w.path} ({w.type}): {w.reason}: {w.message}" for w in waits)
        self._journal.require(False, promise, said or "it names no wait")

    async def _clear_holders(self):
        for _ in range(20):
            if self._stranger.give_way():
                return
            await self._journal.wait(10)
        left = [possession.names for possession in self._stranger.possessions]
        self._journal.require(False, "nothing foreign is touched", f"their owner cannot delete {left}")

    async def _check_in_place(self, repair=False):
        journal, operator, stranger = self._journal, self._operator, self._stranger
        await self._clear_holders()
        if stranger.tampered:
            await journal.wait(30)  # for its deletes to end, one way or the other
        stranger.finish_removing()
        await journal.wait(operator.settle_time + 10)
        async for report in self._recovery():
            if report.complete and not (report.blockers or report.progress):
                break
            await self._on_call.attend(report)
        if stranger.tampered or repair:
            journal.count("drift repair")
            operator.want(replace(operator.goal, drift=DriftPolicy.REPAIR))
            for _ in range(4):  # mending one thing can show the next
                await self._reach_goal()
                if not await self._drift():
                    break
        drift = await self._drift()
        journal.require(not drift, "no drift right after", lambda: str(drift))
        await self._promises.check_in_place(self._specs[-1], self._author.admin)

        writes = operator.cloud_writes
        operator.halt()
        operator.want(operator.goal)
        await self._reach_goal()
        journal.require(
            operator.cloud_writes == writes, "an unchanged spec makes no write", "see the last calls"
        )

    async def _drift(self):
        engine = self._operator.leader.engine
        checks = engine.drift_checks
        engine.retry()
        async for report in self._reports(120, "drift is checked on request"):
            if self._operator.leader.engine is not engine:  # It was fenced out, and its result went with it.
                await self._reach_goal()
                return await self._drift()
            if engine.drift_checks > checks:
                self._journal.require(
                    not report.drift_error, "drift is checked on request", report.drift_error
                )
                return report.drift
        return None


KIND = Kind("single", History, EVENTS, weight=3)
