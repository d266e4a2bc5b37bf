"""Plays one pair: the first template is created, becomes the second, and is deleted. Nobody helps."""

from dataclasses import replace

from hearth.engine.model.goals import Apply, Approval, Destroy
from tests.simulation.history import History
from tests.simulation.operator import Operator
from tests.simulation.pairs.keeping import identity, paths_to_keep
from tests.simulation.pairs.pair import Pair, path_of, spec
from tests.simulation.pairs.wiring import Chart, wiring
from tests.simulation.promises import Promises
from tests.simulation.site import rows
from tests.simulation.weather import MISHAPS

VALID = "the first template can be created"
FINISHES = "any template can become any other"
KEEPS = "servers, volumes and public addresses are kept"
SHOWN = "the plan shows each interruption"
STILL_WORKS = "a failed replacement leaves the old object working"
EVENTS = (
    *("a near pair", "a far pair", "a pair with a request to replace", "a pair with a detour"),
    *("a pair in bad weather", "a replacement fails", "a link is interrupted and restored"),
)
# Two rounds of the slowest retries. A change that has failed rests for longer than twice this.
_TIME_TO_PUT_BACK = 120


class WatchedOperator(Operator):
    """Notes which of the `watched` links are missing before any write, as one that is restored must be."""

    watched = undone = frozenset()

    def watch(self, links):
        self.watched, self.undone = links, set()

    def look(self):
        if self.watched:
            self.undone |= self.watched - wiring(self.cloud)

    def changes_cloud(self, replica):
        self.look()
        super().changes_cloud(replica)


class PlanKeeping(Promises):
    def _licences(self, plan):
        self.changes = plan.changes
        return super()._licences(plan)


class Trial(History):
    operator_type, promises_type = WatchedOperator, PlanKeeping
    draws_shortfalls = False

    def __init__(self, journal, pair=None):
        super().__init__(journal)
        self.pair = pair or Pair.draw(journal.random("pair"), self._author.known)
        self._cloud.faults.timings.unplug = 0  # a guest that keeps its NIC is rightly reported as stuck
        with self._cloud.state() as world:
            world.users["demo"].admin = False

    async def _story(self):
        journal, pair, operator = self._journal, self.pair, self._operator
        journal.count("a far pair" if pair.is_far else "a near pair", f"\n{pair}")
        self._goal = Apply(spec(pair.first).bundle, "sim", approval=Approval.NEVER)
        operator.want(self._goal)
        await self._finish(VALID)
        kept = self._identities()
        if pair.spoilt:
            await self._fail_a_replacement()
        await self._update()
        await self._promises.check_in_place(spec(pair.second), admin=False)
        now = self._identities()
        lost = [path for path in kept if now.get(path) != kept[path]]
        journal.require(not lost, KEEPS, lambda: f"{lost[0]} had {kept[lost[0]]}, and has {now.get(lost[0])}")
        drift = await self._drift()
        journal.require(not drift, "no drift right after", lambda: str(drift))
        operator.want(Destroy())
        await self._finish("a delete finishes")
        self._promises.check_gone(retain=False)

    async def _update(self):
        journal, pair, operator = self._journal, self.pair, self._operator
        goal = replace(self._goal, bundle=spec(pair.second).bundle)
        before = self._chart()
        if pair.replaced in pair.first:
            path = path_of(pair.replaced, pair.first)
            handle = next(r.handle for r in operator.stored_records() if r.path == path)
            journal.count("a pair with a request to replace", path)
            goal = replace(goal, replace=frozenset({f"{path}@{handle}"}))
        if pair.is_stormy:
            journal.count("a pair in bad weather")
            self._weather.stir()
            for mishap in MISHAPS:  # these need a person
                self._cloud.faults.expect(mishap, 0)
        if pair.detour is not None:
            journal.count("a pair with a detour")
            operator.want(replace(self._goal, bundle=spec(pair.detour).bundle))
            await journal.wait(self._random.expovariate(1 / self._random.choice((0.3, 1, 5))))
        elif not pair.spoilt:
            self._promises.changes = None
            operator.watch(before.links)
        if not pair.is_stormy or pair.detour is None:
            await self._promises.plan(goal, exact=pair.detour is None and not pair.spoilt)
        operator.want(goal)
        await self._finish(FINISHES, patient=pair.is_stormy)
        self._weather.calm()
        self._promises.check_destruction()
        self._check_interruptions(before)
        if pair.is_stormy:
            await journal.wait(operator.settle_time + 10)
            await self._finish(FINISHES, patient=True)

    async def _finish(self, promise, *, patient=False):
        """In fair weather the Stack is never stuck, not even for a moment: that would start a rollback."""
        async for report in self._reports(600, promise, self._weather.blows):
            is_over = self._operator.finished or isinstance(self._operator.goal, Apply)
            if is_over and report.complete and not (report.blockers or report.progress):
                await self._journal.wait(1)  # for the last write to the ledger
                return
            for each in () if patient else report.blockers:
                said = f"{each.path} ({each.type}): {each.reason}: {each.message}"
                self._journal.require(not each.stuck, promise, said)

    def _check_interruptions(self, before):
        operator = self._operator
        operator.look()
        undone = sorted(operator.undone)
        operator.watch(frozenset())
        if not undone or self._promises.changes is None:
            return
        after, changes = wiring(self._cloud), self._promises.changes
        former = {change.path: change.moved.source for change in changes if change.moved}
        told = (each for change in changes if not change.moved for each in (change, *change.interrupts))
        shown = {path for each in told for path in (each.path, former.get(each.path))}
        for link in undone:
            self._journal.counts["a link is interrupted and restored"] += link in after
            self._journal.require(before.makers(link) & shown, SHOWN, f"{before.named(link)} was undone")

    async def _fail_a_replacement(self):
        journal, operator, before = self._journal, self._operator, self._chart()
        operator.want(replace(self._goal, bundle=spec(self.pair.spoilt_template()).bundle))
        async for report in self._reports(600, "a Stack that cannot move says why"):
            journal.require(not report.complete, "the cloud refuses a spoilt template", str(self.pair.spoilt))
            if any(blocker.stuck for blocker in report.blockers):
                break
        journal.count("a replacement fails", report.blockers[0])
        await journal.wait(_TIME_TO_PUT_BACK)
        after = self._chart()
        working = {after.named(link) for link in after.links}
        for link in sorted(before.links):
            # What had to be deleted and made again has drawn another address.
            drawn = link.kind == "address" and f"address': '{link.detail}'" not in str(self.pair.first)
            there = link in after.links or drawn or before.named(link) in working
            journal.require(there, STILL_WORKS, f"{before.named(link)} is gone")
        operator.watch(after.links)
        await journal.wait(_TIME_TO_PUT_BACK)
        again = sorted(map(after.named, operator.undone))
        journal.require(not again, STILL_WORKS, lambda: f"{again[0]} is undone again at a retry")
        operator.watch(frozenset())

    def _chart(self):
        return Chart(self._cloud, self._operator.stored_records())

    def _identities(self):
        now = {row_id: row for (_, row_id), row in rows(self._cloud).items()}
        ids = {r.path: r.physical_id for r in self._operator.stored_records() if r.physical_id in now}
        return {path: identity(now[ids[path]]) for path in paths_to_keep(self.pair) if path in ids}
