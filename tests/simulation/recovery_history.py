"""A Stack loses its ledger, or gets an old one back, and recovers what it has in the cloud."""

import re
from dataclasses import replace
from itertools import chain

from hearth.cloud.markers import marker_of
from hearth.cloud.wire import Api
from hearth.engine.ledger import codec
from hearth.engine.ledger.ledger import Ledger
from hearth.engine.model.goals import Adoption, Apply, Approval
from hearth.engine.model.record import Recovered
from hearth.engine.model.report import Action
from hearth.engine.operations.preview import reading
from hearth.engine.plan.baseline import NEVER_SEEN
from hearth.resources.catalog import native_name
from hearth.resources.core.base import ResourceType
from hearth.resources.core.outcomes import InUse, Reason
from hearth.resources.core.rest import RestType
from hearth.sandbox.openstack import Discovery, SimulatedCloud
from tests.simulation.history import TIME_TO_EXPLAIN, History
from tests.simulation.kinds import Kind
from tests.simulation.kits.extras import dns
from tests.simulation.kits.swift import MAILBOX_KITS
from tests.simulation.site import rows
from tests.support.homes import Home
from tests.support.stacks import MemoryStore

EVENTS = (
    *("cluster lost", "cluster lost midway", "cluster lost under 0.1.0", "old ledger claimed"),
    *("held up by a predecessor", "recovered without a write", "recovery waits for approval"),
    "a service is passed over",
)
SECRET, SERVER = "OS::Barbican::Secret", "OS::Nova::Server"
_UNSEEN = ("user_data",)  # Nova shows it only to admins
_CHOICE = re.compile(r"(\S+) \(([^()]+ or [^()]+)\)")


class RecoveryHistory(History):
    async def play(self):
        self._respells = type(self._cloud) is not SimulatedCloud
        self._is_old = self._random.random() < 0.3 and not self._respells  # only names tell 0.1.0's objects
        # It made no mailbox and no record set, and the template's names do not tell those.
        self._is_old &= {*MAILBOX_KITS, dns}.isdisjoint(self._author.kits)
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
        self._lost = dict(operator.stored)
        earlier = list(chain(*codec.decode(backup).chunks)) if backup else []
        self._earlier = {record.id: record for record in earlier if record.in_cloud}
        if claimed := backup and random.random() < 0.5:
            self._journal.count("old ledger claimed")
            self._name_the_unmarked(earlier)
            await operator.restore(await self._claimed(backup), claimed=True)
        else:
            self._name_the_unmarked(())
            await self._lose(midway)
        await self._recover(midway, claimed)
        self._promises.forget_plans()
        await self._settle()
        if self._in_use:
            await self._delete_by_hand(self._in_use)
        if midway and not claimed:
            self._allow_for_the_earlier_template()
        if midway:
            await self._replace_the_unmendable()
            cut_short = (r for r in chain(*codec.decode(self._lost).chunks) if not r.was_ready)
            if any(record.type == SERVER and record.may_exist for record in cut_short):
                self._promises.apart.add(
                    "doomed"
                )  # or else someone has taken the flag off, to keep the volume
        if self._cloud.faults.discovery is Discovery.OVERSTATED:  # nothing has shown that it lacks the flag
            self._promises.apart.add("doomed")
        if self._was_passed_over:
            self._journal.count("a service is passed over")
            await self._journal.wait(70)
        if self._was_passed_over and any(
            r.recovered is Recovered.UNPLACED for r in operator.stored_records()
        ):
            # What is recorded late waits for the next update.
            await self._apply("update", self._author.revise(self._specs[-1]))
            await self._settle()
        # An older ledger cannot know what had let go for a change, so that shows as drift.
        had_let_go = any(record.lent for record in chain(*codec.decode(self._lost).chunks))
        await self._check_in_place(repair=bool(claimed) and had_let_go)
        await self._delete()

    def _allow_for_the_earlier_template(self):
        """The cloud was behind the template. Nothing shows who set a value that the template has dropped."""
        now = {(r.type, r.physical_id): r for r in self._operator.stored_records()}
        at = {(r.type, r.path): r.props for r in now.values()}
        missed = [r.path for r in self._cleared if r.was_ready and at.get((r.type, r.path)) == r.props]
        self._journal.require(not missed, "each object is recovered at its path", lambda: str(missed))
        parts = {record.physical_id for record in now.values() if record.owner}
        for old in self._earlier.values():
            if old.physical_id in parts and not old.owner:  # a part keeps the name that it had
                self._promises.apart.add("name")
            if new := now.get((old.type, old.physical_id)):
                if new.path != old.path and not old.declared.carries_marker:  # it keeps its generated name
                    self._promises.apart.add("name")
                if rack := rows(self._cloud).get(("aggregates", old.physical_id)):
                    # Its delete would name them, for a person to remove.
                    dropped = {*old.props.get("hosts", ())} - {*new.props.get("hosts", ())}
                    rack["hosts"] = [host for host in rack["hosts"] if host not in dropped]
                for name, value in old.props.items():
                    if _is_dropped(value, new.props.get(name)) or (
                        name in _UNSEEN and value != new.props[name]
                    ):
                        self._promises.apart.add(_field(old.declared, name))

    async def _replace_the_unmendable(self):
        """What no update can make of an object shows as drift, and a person has it replaced."""
        for record in self._operator.stored_records():
            if NEVER_SEEN in record.baseline.values():
                await self._on_call.replace(f"{record.path}@{record.handle}")
                await self._settle()

    async def _clear_the_nameless(self):
        """A person deletes what nothing shows to be the Stack's, as the guide says."""
        operator, contents = self._operator, codec.decode(self._lost)
        now = operator.stored_records()
        marks = {marker.record for row in rows(self._cloud).values() if (marker := marker_of(row))}

        def is_nameless(record):
            if not record.in_cloud or record.external or any(_is_same(record, each) for each in now):
                return False
            if record.path in operator.goal.adopt:
                return False
            if record.declared.carries_marker:  # a secret gets it in a second call
                return record.type == SECRET and not record.was_ready and record.marker_id not in marks
            return record.id in self._earlier and type(record.declared).traces is ResourceType.traces

        self._cleared = list(filter(is_nameless, chain(*contents.chunks)))
        if self._cleared:
            self._journal.count("deleted by hand after a recovery", [r.path for r in self._cleared])
            operator.halt()
            self._weather.calm()
            self._in_use = await self._delete_by_hand(self._cleared)
            operator.want(operator.goal)

    async def _delete_by_hand(self, records):
        """Returns those that are in use."""
        in_use = []
        async with reading(self._lost, self._promises.host(self._cloud), self._operator.goal) as attempt:
            for record in reversed(records):
                ctx = await attempt.contexts.enter(attempt.ledger.get(record.id))
                for found in [{"id": ctx.id}] if ctx.id else await ctx.type.find(ctx):
                    ctx.record.physical_id = found["id"]
                    try:
                        await ctx.type.delete(ctx)
                    except InUse:
                        in_use.insert(0, record)
        return in_use

    async def _drift(self):
        """Only the ledger knew which names the cloud had chosen itself."""
        drift = await super()._drift()
        return [
            each for each in drift if (each.property, each.actual) != ("name", f"Managed {each.expected}")
        ]

    def _name_the_unmarked(self, known):
        """Where no marker shows that the ledger is behind, a namesake is taken only if the spec names it."""
        operator, known = self._operator, {record.physical_id for record in known}
        lacking = [r for r in operator.stored_records() if r.in_cloud and r.physical_id not in {*known, ""}]
        if not any(record.declared.carries_marker for record in lacking):
            wanted = (r for r in lacking if r.path.rpartition("/")[2] in self._specs[-1].resources)
            named = {r.path: Adoption(r.physical_id) for r in wanted if r.props.get("name")}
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

    async def _recover(self, midway, claimed):
        """Until the Stack is complete, or asks for an approval."""
        journal, operator = self._journal, self._operator
        self._weather.stir()
        if self._random.random() < 0.3:
            self._cloud.faults.stop(
                away := self._random.choice([api for api in Api if api is not Api.IDENTITY])
            )
            journal.loop.call_later(self._random.choice((5, 50)), self._cloud.faults.start, away)
        self._was_passed_over = False
        operator.want(operator.goal)
        self._cleared, self._in_use = None if midway else [], []
        async for report in self._recovery():
            head = codec.decode_head(operator.stored[0])
            self._was_passed_over |= bool(head.unlisted)
            if self._cleared is None and not (head.recovering or head.claimed):
                await self._clear_the_nameless()
            elif report.plan or report.complete:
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
        if midway or claimed:
            return
        journal.count("recovered without a write")
        journal.require(
            operator.cloud_writes == self._writes, "a recovery changes nothing", "see the last calls"
        )
        was_at = {object_id: path for path, object_id in self._truth.items()}

        def is_misplaced(record):
            if record.owner and self._is_old:  # nothing tells a server's two like ports apart
                return was_at.get(record.physical_id, "").rpartition("/")[0] != record.path.rpartition("/")[0]
            return self._truth.get(record.path) != record.physical_id

        wrong = [
            r.path
            for r in operator.leader.ledger
            if r.in_cloud and r.declared.carries_marker and is_misplaced(r)
        ]
        journal.require(not wrong, "each object is recovered at its path", lambda: str(wrong))
        lost = any(record.recovered is Recovered.STAND_IN for record in operator.leader.ledger)
        # Only the ledger knew which names the cloud had chosen itself.
        changes = report.plan.changes if report.plan else ()
        asked = [c for c in changes if not self._respells or {p.name for p in c.properties} != {"name"}]
        asked = [c for c in asked if not _gets_a_new_url(c, self._lost)]
        journal.require(lost or not asked, "only what was lost needs approval", lambda: str(asked))


def _gets_a_new_url(change, stored):
    """An alarm that calls a signal URL, which was lost."""
    props = next((r.props for r in chain(*codec.decode(stored).chunks) if r.path == change.path), {})
    calls = [
        each.name.endswith("_actions") and "/signals/" in str(props.get(each.name))
        for each in change.properties
    ]
    return change.action is Action.UPDATE and calls and all(calls)


def _is_same(old, new):
    """A set of routes draws its id."""
    is_drawn = old.physical_id.endswith(old.marker_id) and (old.path, old.props) == (new.path, new.props)
    return old.type == new.type and (is_drawn or old.physical_id == new.physical_id)


def _is_dropped(old, new):
    if isinstance(old, dict) and isinstance(new, dict):
        return any(_is_dropped(value, new.get(key)) for key, value in old.items())
    return old != new and new in (None, "", [], {})


def _field(kind, name):
    if name == "access_rules":
        return "_rules"
    if name == "availability_zone" and native_name(kind.name) == SERVER:
        return "zone"
    return kind.field(name) if isinstance(kind, RestType) else name


def _shows(table, row):
    """Whether a new Stack can tell that a predecessor made it."""
    return (
        table in ("networks", "volumes", "servers", "routers")
        and row.get("name")
        and "kept" not in str(row).lower()
    )


KIND = Kind("recovery", RecoveryHistory, EVENTS)
