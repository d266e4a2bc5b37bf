"""A history in which objects change hands: several Stacks share a project, and their ledgers can be old."""

from hearth.engine.model.goals import Adoption
from hearth.engine.model.record import Policy
from hearth.resources.core.outcomes import Reason
from tests.simulation import guests
from tests.simulation.amendments import spec_of
from tests.simulation.history import TIME_TO_EXPLAIN, TIME_TO_RECOVER
from tests.simulation.journal import Broken
from tests.simulation.kinds import Kind
from tests.simulation.leftovers import leaks
from tests.simulation.site import new_cloud, rows
from tests.simulation.specs import Author
from tests.simulation.stranger import Stranger
from tests.simulation.tenant import Tenant
from tests.simulation.warden import Warden
from tests.simulation.weather import Weather

MOVES = (
    *("a second Stack of the same kind", "retained and dropped", "a last spec that was never planned"),
    *("external_id given", "external_id of a hand-made object", "external_id taken away"),
    *("adopted", "adopted back", "two adopters at once", "one of two adopters owns it"),
    *("adoption of what is another's", "abandon", "an object is claimed", "rolled back and claimed"),
    *("rolled back", "rolled back after the delete", "rolled back under a running operator"),
)
_MOST_STACKS = 5
# A failed object is made again, or mended by an admin, so most of these end by themselves.
_MENDED = (Reason.RESOURCE_ERROR, Reason.NEEDS_ADMIN)
_TIME_TO_MEND = 400


class SharedHistory:
    def __init__(self, journal):
        self._journal, self._random = journal, journal.random("history")
        self._cloud, self._known = new_cloud(journal)
        self._author = Author(journal.random("specs"), self._known)
        with self._cloud.state() as world:
            world.users["demo"].admin = self._author.admin
        self._weather = Weather(journal, self._cloud)
        self._warden = Warden(journal, self._cloud)
        self._tenants = []
        self._seen = {}
        """By id, a record that has had the object. An adopter's template is written from it."""

    async def play(self):
        random = self._random
        first = self._tenant(self._author.first(), self._author)
        self._stranger = Stranger(self._journal, self._cloud, first.operator, self._known, self._warden)
        try:
            await self._start(first)
            await self._live(eager=0.15)
            if random.random() < 0.15:
                await self._neighbour()
            # Most harm needs a release first, and then an adopter or an old ledger.
            releases = (self._retain, self._retain, self._hand_out, self._unmark, self._delete, self._borrow)
            others = (self._update, self._take_back, self._adopt, self._roll_back, *releases)
            moves = [random.choice(releases)]
            moves += [
                move for move in (self._adopt, self._take_back, self._roll_back) if random.random() < 0.65
            ]
            for _ in range(random.choice((0, 1, 1, 2, 3))):
                moves.insert(random.randint(0, len(moves)), random.choice(others))
            for move in moves:
                await move()
                await self._live()
            await self._end()
        except Broken:
            for tenant in self._tenants:
                for r in tenant.operator.stored_records():
                    self._journal.note("ledger:", tenant.name, r.path, r.id, r.stage.value, r.physical_id)
            raise
        finally:
            for tenant in self._tenants:
                tenant.operator.halt()
            self._journal.counts.update(self._cloud.faults.seen)

    def _tenant(self, spec, author=None):
        name = "abcdef"[len(self._tenants)]
        self._tenants.append(
            Tenant(self._journal, self._weather, self._cloud, self._warden, name, spec, author)
        )
        return self._tenants[-1]

    async def _start(self, tenant, adopt=None):
        await tenant.open(self._stranger)
        self._journal.note(tenant.name, "has ledger", tenant.party.ledger)
        tenant.apply(adopt)

    async def _one(self, suits=lambda tenant: True):
        """A Stack that is not being deleted, once no deposed leader can act on its last spec."""
        while any(tenant.operator.contested for tenant in self._tenants):
            await self._journal.wait(1)
        self._note_objects()
        live = [tenant for tenant in self._tenants if tenant.live and suits(tenant)]
        return self._random.choice(live) if live else None

    def _note_objects(self):
        for tenant in self._tenants:
            for r in tenant.operator.stored_records():
                if r.was_ready and r.physical_id and r.props and r.in_cloud and not r.owner:
                    self._seen[r.physical_id, r.type] = r

    def _some(self, items):
        items = list(items)
        return self._random.sample(items, min(self._random.choice((1, 1, 2, 3, 100)), len(items)))

    def _own_records(self, tenant):
        records = tenant.records().items()
        return {name: r for name, r in records if r.policy is not Policy.EXTERNAL}

    # The moves. Each may find nothing to act on.

    async def _neighbour(self):
        """It draws the same kits, so it asks for the same names and keys."""
        self._journal.count("a second Stack of the same kind")
        await self._start(self._tenant(self._author.first(), self._author))

    async def _update(self):
        if not (tenant := await self._one(lambda tenant: tenant.author)):
            return
        tenant.spec = tenant.author.revise(tenant.spec)
        tenant.apply()

    async def _retain(self):
        if not (tenant := await self._one(self._own_records)):
            return
        names = self._some(self._own_records(tenant))
        tenant.amendments.retained.update(names)
        tenant.apply()
        await self._live(eager=0.2)
        await self._one()
        records = {name: r for name, r in self._own_records(tenant).items() if name in names}
        tenant.expect_kept(records.values())
        dropped = {name: record.physical_id for name, record in records.items()}
        self._journal.count("retained and dropped", dropped)
        tenant.amendments.dropped |= dropped
        tenant.apply()

    async def _hand_out(self):
        if not (tenant := await self._one(self._own_records)):
            return
        given = {name: r.physical_id for name, r in self._own_records(tenant).items() if tenant.has_marked(r)}
        given = dict(self._some(given.items()))
        self._journal.count("external_id given", given)
        tenant.amendments.external |= given
        tenant.handed_out.update(given.values())
        tenant.apply()

    async def _borrow(self):
        if not (tenant := await self._one()) or not (made := self._stranger.make_by_hand()):
            return
        object_id, definition = made
        self._journal.count("external_id of a hand-made object", object_id)
        name = f"borrowed_{len(tenant.amendments.added)}"
        tenant.amendments.added[name], tenant.amendments.external[name] = ((), definition), object_id
        tenant.apply()

    async def _take_back(self):
        if not (tenant := await self._one(lambda tenant: tenant.amendments.external)):
            return
        external, adopt = tenant.amendments.external, {}
        for name in self._some(external):
            object_id = external.pop(name)
            self._journal.count("external_id taken away", name, object_id)
            if (path := tenant.amendments.paths(tenant.spec).get(name)) and self._random.random() < 0.3:
                adopt[path] = Adoption(object_id)
        tenant.apply(adopt or None)

    async def _unmark(self):
        self._stranger.turn_to(self._random.choice(self._tenants).operator)
        for _ in range(self._random.choice((1, 1, 3))):
            self._stranger.unmark()
        for tenant in self._tenants:
            if tenant.operator.running and self._random.random() < 0.5:
                tenant.operator.leader.engine.retry()  # which checks for drift

    async def _adopt(self):
        random, warden = self._random, self._warden
        former = await self._one()
        warden.look()
        told = {each for tenant in self._tenants for each in tenant.operator.let_go}
        free = [
            record
            for (object_id, _), record in self._seen.items()
            if warden.is_free(object_id) or (object_id in told and object_id not in warden.released)
        ]
        if random.random() < 0.1 and self._seen:
            self._journal.count("adoption of what is another's")
            free = list(self._seen.values())
        if not free or len(self._tenants) + 2 > _MOST_STACKS:
            return
        records = free if random.random() < 0.4 else self._some(free)
        named = {f"taken_{record.id}": record for record in records}
        spec = spec_of(named)
        adopt = {name: Adoption(record.physical_id, record.name) for name, record in named.items()}
        how = random.choice(("adopted", "adopted", "two adopters at once", "adopted back"))
        if how == "adopted back" and former:
            self._journal.count(how)
            former.amendments.added |= spec.resources
            former.apply(adopt)
        elif how == "two adopters at once":
            self._journal.count(how)
            await self._race(spec, adopt)
        else:
            self._journal.count("adopted")
            await self._start(self._tenant(spec), adopt)

    async def _race(self, spec, adopt):
        rivals = []
        for delay in (0, self._random.choice((0, 0, 0.05, 0.5))):
            await self._journal.wait(delay)
            rivals.append(self._tenant(spec))
            await self._start(rivals[-1], adopt)
        if self._random.random() < 0.3:
            return
        await self._rest()
        self._check_race(rivals, [adoption.id for adoption in adopt.values()])

    def _check_race(self, rivals, ids):
        warden, promise = self._warden, "of two adopters one is the owner"
        reports = self._reports()
        for object_id in ids:
            if losers := [tenant for tenant in rivals if not warden.owns(tenant.party, object_id)]:
                if len(losers) == 1:
                    self._journal.count("one of two adopters owns it", object_id)
                    complete = reports[losers[0]] and reports[losers[0]].complete
                    self._journal.require(not complete, promise, f"both say that they have {object_id}")
                elif ids == [object_id] and all(
                    map(warden.is_free, (object_id, *warden.parts_of(object_id)))
                ):
                    refused = [_stuck(reports[each]) == {Reason.OWNERSHIP_UNCONFIRMED} for each in rivals]
                    self._journal.require(not all(refused), promise, f"both are refused {object_id}")

    async def _roll_back(self):
        self._note_objects()
        if not (tenants := [tenant for tenant in self._tenants if tenant.operator.versions]):
            return
        tenant = self._random.choice([tenants[0], *tenants])
        self._journal.counts["rolled back after the delete"] += tenant.operator.finished
        await tenant.roll_back(claimed=self._random.random() < 0.35)

    async def _delete(self):
        if not (tenant := await self._one()):
            return
        await self._delete_stack(tenant, retain=self._random.random() < 0.5)

    async def _delete_stack(self, tenant, *, retain):
        self._stranger.turn_to(tenant.operator)
        if self._random.random() < 0.4:
            self._stranger.reserve()
        for _ in range(self._random.choice((0, 0, 1, 2))):
            self._stranger.hold()
        if not retain and (own := self._own_records(tenant)) and self._random.random() < 0.25:
            await tenant.delete_with_last_wishes(dict(self._some(own.items())))
        else:
            tenant.delete(retain=retain)

    async def _end(self):
        while tenant := await self._one():
            await self._delete_stack(tenant, retain=self._random.random() < 0.05)
            if self._random.random() < 0.5:
                await self._live(eager=0.7)
        if self._random.random() < 0.15:
            await self._roll_back()
            await self._live()
            await self._end()
            return
        self._weather.stir()
        await self._rest(to_the_end=True)
        lands_by = max(tenant.operator.lands_by for tenant in self._tenants)
        await self._journal.wait(max(lands_by - self._journal.loop.time(), 0) + 30)
        self._stranger.check_untouched()
        left = leaks(rows(self._cloud), self._stranger.foreign_keys(), self._tenants, self._warden)
        self._journal.require(not left, "nothing leaks", "; ".join(left))

    # The passing of time.

    async def _live(self, *, eager=0.35):
        """Bad weather for a while. The next move then comes at once, as often as `eager` says, or at rest."""
        random = self._random
        if random.random() < 0.1:
            self._weather.calm()
            self._weather.afflict()
            await self._rest(attended=False)
            self._weather.heal()
        else:
            self._weather.stir()
            for _ in range(random.choice((1, 1, 2, 4))):
                await self._journal.wait(random.expovariate(1 / random.choice((0.1, 1, 1, 6))))
                self._reports()
                if random.random() < 0.2:
                    self._incident()
        if random.random() >= eager:
            await self._rest()
            self._weather.calm()

    def _incident(self):
        stranger, operator = self._stranger, self._random.choice(self._tenants).operator
        stranger.turn_to(operator)
        deeds = (stranger.hold, stranger.reserve, stranger.imitate, stranger.remove, stranger.edit)
        if not operator.finished:
            self._random.choice((*deeds, stranger.unmark, operator.depose, operator.shut_down))()

    def _reports(self):
        self._warden.look()
        for tenant in self._tenants:
            tenant.withdraw_spent_grants()
            if tenant.operator.running:
                guests.answer(tenant.operator.leader.engine, tenant.operator.leader.ledger)
        return {tenant: tenant.operator.report() for tenant in self._tenants if not tenant.operator.finished}

    async def _rest(self, *, to_the_end=False, attended=True):
        """Until each Stack has got there or has said why not. At the end, each delete must finish."""
        journal, now = self._journal, self._journal.loop.time
        seconds = TIME_TO_RECOVER if attended else TIME_TO_EXPLAIN
        pause, blows, deadline, started = 0.5, None, 0, now()
        answered, moving = set(), {}
        while True:
            if blows != self._weather.blows() and (attended or not deadline):
                blows, deadline = self._weather.blows(), now() + seconds
            if now() > deadline:
                promise = "a Stack that can move does" if attended else "a Stack that cannot move says why"
                journal.require(False, promise, _waits(moving))
            await journal.wait(pause)
            pause, moving = min(pause * 1.5, 20), {}
            passing = {Reason.SERVICE_UNAVAILABLE, *(_MENDED if now() < started + _TIME_TO_MEND else ())}
            for tenant, report in self._reports().items():
                if report and report.complete and tenant.live:
                    continue
                if not attended and (_stuck(report) or (report and report.plan)):
                    continue
                lasting = _stuck(report) - passing
                if lasting and tenant in answered and not to_the_end:
                    continue
                moving[tenant] = report
                if report and attended:
                    await tenant.attend(report)
                    answered |= {tenant} if lasting else set()
            if not moving:
                return


def _stuck(report):
    return {blocker.reason for blocker in report.blockers if blocker.stuck} if report else set()


def _waits(reports):
    said = [
        f"{tenant.name}: {wait.path} ({wait.type}): {wait.reason}: {wait.message}"
        for tenant, report in reports.items()
        for wait in ([*report.blockers, *report.progress] if report else ())
    ]
    return "; ".join(said) or f"{', '.join(tenant.name for tenant in reports)} names no wait"


KIND = Kind("shared", SharedHistory, MOVES, weight=3)
