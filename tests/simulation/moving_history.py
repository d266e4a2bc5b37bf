"""A history in which a Stack's resources are renamed, and some then move to a second Stack."""

from dataclasses import replace

from hearth.cloud.markers import marker_of
from hearth.engine.model.goals import Apply, Approval, Destroy, Hold
from hearth.engine.model.report import Moved
from tests.simulation import guests
from tests.simulation.history import History
from tests.simulation.kinds import Kind
from tests.simulation.nesting import Ref
from tests.simulation.on_call import OnCall
from tests.simulation.operator import Operator
from tests.simulation.site import rows
from tests.simulation.specs import Spec
from tests.support.homes import Home
from tests.support.moves import PartnersInMemory

EVENTS = ("renamed", "nested stack renamed", "swapped", "rename reverted", "split", "split called off")
EVENTS += (
    "giver deleted midway",
    "receiver deleted midway",
    "moved while held",
    "ledger from before a rename",
)
KEEPS = "a move remakes nothing"
ONE_OWNER = "a moving object has one owner"
_HOMES = ((), ("moved",), ("moved", "deeper"))


def _renamed(value, names):
    if isinstance(value, dict):
        return {key: _renamed(item, names) for key, item in value.items()}
    if isinstance(value, list):
        return [_renamed(item, names) for item in value]
    return Ref(names.get(value.name, value.name), value.path) if isinstance(value, Ref) else value


def _path(name, home):
    return "/".join((*home, name))


class MovingHistory(History):
    def __init__(self, journal):
        super().__init__(journal)
        self._receiver = Operator(journal, self._weather, self._cloud, "base")
        self._both = {"shop": self._operator, "base": self._receiver}
        for name, operator in self._both.items():
            operator.partners, operator.home = PartnersInMemory(name, self._ledgers), Home(name=name)
        self._receivers_on_call = OnCall(journal, self._cloud, self._receiver, self._stranger, self._promises)

    def _ledgers(self):
        return {name: dict(each.stored) for name, each in self._both.items() if not each.finished}

    async def _story(self):
        spec = self._author.first()
        self._goal = Apply(spec.bundle, "sim", approval=Approval.NEVER)
        self._journal.count("create", spec)
        self._operator.want(self._goal)
        await self._settle(self._operator)
        try:
            for _ in range(self._random.choice((0, 1, 1, 2))):
                spec = await self._rename(spec)
            if self._random.random() < 0.7:
                await self._split(spec)
            for operator in self._random.sample(list(self._both.values()), 2):
                if operator.stored and not operator.finished:
                    self._weather.stir()
                    operator.want(Destroy())
                    await self._settle(operator)
        finally:
            self._receiver.halt()
        await self._journal.wait(self._operator.settle_time + 30)
        self._operator.let_go |= self._receiver.let_go
        self._promises.check_gone(retain=False)

    async def _rename(self, spec):
        random, before, former = self._random, self._objects(), self._goal
        (after, entries), backup = self._draw_renames(spec), dict(self._operator.stored)
        self._goal = replace(former, bundle=after.bundle, moves=(*former.moves, *entries))
        self._journal.count("renamed", entries)
        self._weather.stir()
        self._operator.want(self._goal)
        await self._trouble(self._operator)
        if random.random() < 0.25:
            while self._operator.contested:
                await self._journal.wait(1)
            self._journal.count("rename reverted")
            self._goal, after = former, spec
            self._operator.want(former)
        await self._settle(self._operator)
        if self._goal is not former and random.random() < 0.3:
            while self._operator.contested:
                await self._journal.wait(1)
            self._journal.count("ledger from before a rename")
            await self._operator.restore(backup, claimed=random.random() < 0.7)
            self._weather.stir()
            self._operator.want(self._goal)
            await self._settle(self._operator)
        self._require_kept(before, spec)
        return after

    def _draw_renames(self, spec):
        """Templates order some resources by name, which another home would break."""
        random, resources = self._random, spec.resources
        tag, ordered = len(self._goal.moves), "depends_on" in str(resources)
        free = [name for name in resources if not ordered or str(resources).count(f"'{name}'") == 1]
        chosen = random.sample(free, min(random.choice((1, 2, 4)), len(free)))
        names = {name: f"{name}_m{tag}" for name in chosen}
        if len(chosen) > 1 and random.random() < 0.4:
            self._journal.count("swapped")
            names |= {chosen[0]: chosen[1], chosen[1]: chosen[0]}
        homes = {name: home for name, (home, _) in resources.items()}
        tops = sorted({home[0] for home in homes.values() if home})
        entries = []
        if tops and (not chosen or random.random() < 0.4):
            self._journal.count("nested stack renamed")
            entries.append(Moved(top := random.choice(tops), new := f"{top}_m{tag}"))
            homes = {name: (new, *home[1:]) if home[:1] == (top,) else home for name, home in homes.items()}
        elif len(set(homes.values())) == 1 and not ordered and random.random() < 0.5:
            names |= {name: f"{name}_m{tag}" for name in resources if name not in names}
            homes = dict.fromkeys(homes, random.choice(_HOMES))
        entries += [
            Moved(_path(old, resources[old][0]), _path(new, homes[old])) for old, new in names.items()
        ]
        moved = {
            names.get(name, name): (homes[name], _renamed(each[1], names)) for name, each in resources.items()
        }
        return Spec.of(moved, spec.files), tuple(random.sample(entries, len(entries)))

    async def _split(self, spec):
        """All that the Stack has goes, so that no value need pass between the two."""
        random, giver, receiver = self._random, self._operator, self._receiver
        before, tops = (
            self._objects(),
            sorted({(*home, name)[0] for name, (home, _) in spec.resources.items()}),
        )
        if not tops:
            return
        gives, takes = [Moved(p, p, to_stack="base") for p in tops], [Moved(p, p, "shop") for p in tops]
        goals = {
            giver: replace(self._goal, bundle=Spec.of({}, {}).bundle, moves=(*self._goal.moves, *gives)),
            receiver: replace(self._goal, moves=tuple(takes)),
        }
        self._journal.count("split", tops)
        await receiver.open()
        self._weather.stir()
        for operator in random.sample(list(goals), 2):
            while operator.contested:
                await self._journal.wait(1)
            if held := random.random() < 0.3:
                self._journal.count("moved while held")
            operator.want(Hold(goals[operator], hands_over=True) if held else goals[operator])
            await self._trouble(random.choice(list(goals)))
        while giver.contested or receiver.contested:
            await self._journal.wait(1)
        victim = random.choice((None, None, None, giver, receiver))
        if victim:
            self._journal.count(f"{'giver' if victim is giver else 'receiver'} deleted midway")
            victim.want(Destroy())
            await self._settle(victim)
            self._require_one_owner()
            survivor = receiver if victim is giver else giver
            if survivor is giver and any(record.is_declared for record in giver.stored_records()):
                self._journal.count("split called off")
                giver.want(self._goal)
                await self._settle(giver)
            return
        for operator, goal in goals.items():
            operator.want(goal)
        await self._settle(giver, receiver)
        self._require_kept(before, spec)
        self._require_one_owner()
        self._journal.require(not giver.stored_records(), ONE_OWNER, "the giver still has records")

    async def _trouble(self, operator):
        for _ in range(self._random.choice((1, 2, 4))):
            await self._journal.wait(self._random.expovariate(1 / self._random.choice((0.1, 1, 2))))
            if self._random.random() < 0.2:
                self._random.choice((operator.depose, operator.shut_down))()

    async def _settle(self, *operators):
        """Until each has reached its goal, and no create call of theirs can land any more."""
        giver, attendants = (
            self._operator,
            {self._operator: self._on_call, self._receiver: self._receivers_on_call},
        )
        try:
            for self._operator in operators:
                async for report in self._recovery():
                    if self._operator.finished or (report.complete and not report.progress):
                        break
                    await attendants[self._operator].attend(report)
                    for other in (each for each in attendants if each is not self._operator and each.running):
                        guests.answer(other.leader.engine, other.leader.ledger)
        finally:
            self._operator = giver
        self._weather.calm()
        await self._journal.wait(15)

    def _objects(self):
        records = (record for each in self._both.values() if each.stored for record in each.stored_records())
        return {(r.physical_id, r.name, r.signal_url): r for r in records if r.was_ready and not r.container}

    def _require_kept(self, before, spec):
        now = self._objects()
        # Some resources ask to be replaced by every update, and take others along.
        if not any(record.revision for record in before.values()):
            lost = [record.path for key, record in before.items() if key not in now]
            self._journal.require(not lost, KEEPS, lambda: f"{lost} of {spec}")

    def _require_one_owner(self):
        held, being_made = {}, set()
        for operator in (each for each in self._both.values() if not each.finished):
            for record in operator.stored_records():
                key = record.type, record.physical_id
                self._journal.require(held.get(key, operator) is operator, ONE_OWNER, f"both have {key}")
                held[key] = operator
                being_made |= set() if record.physical_id else {record.marker_id}
        ids = {object_id for _, object_id in held}
        for (table, object_id), row in rows(self._cloud).items():
            marker = marker_of(row) if table not in ("backups", "security_group_rules") else None
            stray = marker and object_id not in ids and marker.record not in being_made
            let_go = any(object_id in each.let_go for each in self._both.values())
            self._journal.require(not stray or let_go, ONE_OWNER, f"nobody has {table} {object_id}")


KIND = Kind("moves", MovingHistory, EVENTS)
