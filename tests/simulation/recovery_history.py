"""A Stack loses its ledger, or gets an old one back, and recovers what it has in the cloud."""

import re
from dataclasses import replace
from itertools import chain

from hearth.cloud.markers import marker_of
from hearth.engine.ledger import codec
from hearth.engine.ledger.ledger import Ledger
from hearth.engine.model.goals import Adoption, Apply, Approval
from hearth.engine.plan.baseline import NEVER_SEEN
from hearth.resources.core.outcomes import Reason
from hearth.sandbox.openstack import SimulatedCloud
from tests.simulation.history import TIME_TO_EXPLAIN, History
from tests.simulation.kinds import Kind
from tests.simulation.kits.swift import MAILBOX_KITS
from tests.simulation.site import rows
from tests.support.homes import Home
from tests.support.stacks import MemoryStore

EVENTS = (
    *("cluster lost", "cluster lost midway", "cluster lost under 0.1.0", "old ledger claimed"),
    *("held up by a predecessor", "recovered without a write", "recovery waits for approval"),
)
_CHOICE = re.compile(r"(\S+) \(([^()]+ or [^()]+)\)")


class RecoveryHistory(History):
    async def play(self):
        self._respells = type(self._cloud) is not SimulatedCloud
        self._is_old = self._random.random() < 0.3 and not self._respells  # only names tell 0.1.0's objects
        self._is_old &= MAILBOX_KITS.isdisjoint(self._author.kits)  # it made none, and no name tells one
        self._operator.home = None if self._is_old else Home(name="sim")  # 0.1.0's markers tell nothing
        await super().play()

    async def _story(self):
        random, operator = self._random, self._operator
        spec = self._author.first()
        self._goal = Apply(spec.bundle, "sim", approval=Approval.NEVER)
        await self._apply("create", spec)
        backup = None
        if random.random() < 0.6:
            await self._settle()
            backup = dict(operator.stored)
            await self._apply("update", self._author.revise(spec))
        if midway := not self._is_old and random.random() < 0.3:
            await self._journal.wait(random.expovariate(1 / random.choice((0.3, 2))))
        else:
            await self._settle()
        operator.halt()
        await self._journal.wait(max(operator.lands_by - self._journal.loop.time(), 0) + 5)
        self._truth = {r.path: r.physical_id for r in operator.stored_records() if r.was_ready}
        self._before, self._writes = (
            rows(self._cloud).keys() - self._stranger.foreign_keys(),
            operator.cloud_writes,
        )
        operator.home, operator.goal = Home(name="sim"), replace(operator.goal, approve="")
        if backup and random.random() < 0.5:
            self._journal.count("old ledger claimed")
            self._name_the_unmarked(chain(*codec.decode(backup).chunks))
            await operator.restore(await self._claimed(backup), claimed=True)
        else:
            backup = None
            self._name_the_unmarked(())
            await self._lose(midway)
        await self._recover(is_exact=not (midway or backup))
        self._promises.forget_plans()
        # A difference that no update can mend is reported as drift, since only the ledger knew its cause.
        unmendable = any(NEVER_SEEN in record.baseline.values() for record in operator.stored_records())
        renamed = any(str(row.get("name")).startswith("Managed") for row in rows(self._cloud).values())
        await self._settle()
        if not (unmendable or renamed):
            await self._check_in_place()
        await self._delete()

    def _name_the_unmarked(self, known):
        """Where no marker shows that the ledger is behind, a namesake is taken only if the spec names it."""
        operator, known = self._operator, {record.physical_id for record in known}
        lacking = [r for r in operator.stored_records() if r.in_cloud and r.physical_id not in {*known, ""}]
        if not any(record.declared.carries_marker for record in lacking):
            named = {r.path: Adoption(r.physical_id) for r in lacking if r.props.get("name")}
            operator.goal = replace(operator.goal, adopt={**operator.goal.adopt, **named})

    async def _settle(self):
        """Reaches the goal in bad weather, and outwaits every call."""
        if self._random.random() < 0.5:
            self._weather.stir()
        await self._reach_goal()
        self._weather.calm()
        self._promises.forget_plans()
        self._at_rest = True
        await self._journal.wait(self._operator.settle_time + 10)
        await self._reach_goal()

    async def _claimed(self, backup):
        """The claim is stored before an engine hears of it."""
        ledger = Ledger.open(MemoryStore(backup), dict(backup), self._random)
        ledger.head.claimed = True
        await ledger.save_head()
        ledger.close()
        return backup

    async def _incident(self):
        self._operator.shut_down()

    async def _lose(self, midway):
        journal, operator = self._journal, self._operator
        journal.count("cluster lost" + " midway" * midway + " under 0.1.0" * self._is_old)
        if midway:
            # A server may have run without its volume's flag, which the volume's record makes up for. And a
            # key that was about to be removed looks like one that the cloud has added.
            self._promises.apart |= {"doomed", "metadata"}
        lost = codec.decode_head(operator.stored[0]).id
        operator.stored.clear()
        now = rows(self._cloud)
        shown = [
            row for key, row in now.items() if key in self._before and marker_of(row) and _shows(key[0], row)
        ]
        if shown and not midway:
            await operator.open()
            operator.want(operator.goal)
            async for report in self._reports(TIME_TO_EXPLAIN, "a predecessor holds a new Stack up"):
                journal.require(
                    operator.cloud_writes == self._writes, "a predecessor holds a new Stack up", "it wrote"
                )
                if any(lost in each.message and "hearth recover" in each.message for each in report.blockers):
                    break
            journal.count("held up by a predecessor")
            operator.halt()
            operator.stored.clear()
        await operator.open(lost)

    async def _recover(self, *, is_exact):
        """Until the Stack is complete, or asks for an approval."""
        journal, operator = self._journal, self._operator
        self._weather.stir()
        operator.want(operator.goal)
        async for report in self._recovery():
            if report.plan or report.complete:
                break
            for blocker in report.blockers:
                if blocker.reason is Reason.OWNERSHIP_UNCONFIRMED:
                    paths = [path for path, _ in _CHOICE.findall(blocker.message) if path in self._truth]
                    named = {path: Adoption(self._truth[path]) for path in paths}
                    operator.want(replace(operator.goal, adopt={**operator.goal.adopt, **named}))
            await self._on_call.attend(report)
        self._weather.calm()
        if report.plan:
            journal.count(
                "recovery waits for approval", [(c.action.value, c.path, c.note) for c in report.plan.changes]
            )
        if not is_exact:
            return
        journal.count("recovered without a write")
        journal.require(
            operator.cloud_writes == self._writes, "a recovery changes nothing", "see the last calls"
        )
        records = [record for record in operator.leader.ledger if record.in_cloud]
        wrong = [
            r.path for r in records if r.declared.carries_marker and self._truth.get(r.path) != r.physical_id
        ]
        journal.require(not wrong, "each object is recovered at its path", lambda: str(wrong))
        lost = any(record.traits.generates_secret or record.signal_url for record in operator.leader.ledger)
        # Only the ledger knew which names the cloud had chosen itself.
        changes = report.plan.changes if report.plan else ()
        asked = [c for c in changes if not self._respells or {p.name for p in c.properties} != {"name"}]
        journal.require(lost or not asked, "only what was lost needs approval", lambda: str(asked))


def _shows(table, row):
    """Whether a new Stack can tell that a predecessor made it."""
    return (
        table in ("networks", "volumes", "servers", "routers")
        and row.get("name")
        and "kept" not in str(row).lower()
    )


KIND = Kind("recovery", RecoveryHistory, EVENTS)
