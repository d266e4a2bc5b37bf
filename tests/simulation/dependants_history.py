"""Three Stacks in a diamond. The base's objects are replaced, and the others follow while things go wrong."""

import asyncio

from hearth.engine.ledger import codec
from hearth.engine.model.goals import Apply, Approval, ApprovalRule, Destroy, Hold, Loan
from hearth.kube.ledgers.secrets import Use
from hearth.kube.sources.uses import are_current, on_the_way, short_digest
from hearth.kube.stacks.loans import has_delivered
from hearth.template.files.bundle import Bundle
from tests.simulation.history import TIME_TO_RECOVER
from tests.simulation.kinds import Kind
from tests.simulation.operator import Operator
from tests.simulation.site import new_cloud, rows
from tests.simulation.weather import Weather
from tests.support.stacks import hot, ref, resource

EVENTS = (
    "outputs published",
    "base changed midway",
    "base reverted",
    "dependant suspended",
    "base changed",
    "dependant lets go",
)


def _template(resources, *parameters):
    declared = {name: {"type": "string"} for name in parameters}
    return hot(resources, {name: ref(name) for name in resources}, parameters=declared)


def _given(name):
    return {"get_param": name}


_TEMPLATES = {
    "base": _template(
        {
            "net": resource("OS::Neutron::Net"),
            "subnet": resource("OS::Neutron::Subnet", {"network": ref("net"), "cidr": _given("cidr")}),
            "key": resource("OS::Nova::KeyPair", {"name": _given("name")}),
        },
        "cidr",
        "name",
    ),
    "middle": _template(
        {
            "port": resource(
                "OS::Neutron::Port", {"network": _given("net"), "fixed_ips": [{"subnet": _given("subnet")}]}
            ),
            "pair": resource("OS::Nova::KeyPair", {"name": {"list_join": ["-", ["of", _given("key")]]}}),
        },
        "net",
        "subnet",
        "key",
    ),
    "top": _template(
        {
            "own": resource(
                "OS::Nova::KeyPair", {"name": {"list_join": ["_", [_given("key"), _given("pair")]]}}
            )
        },
        "key",
        "pair",
    ),
}
_READS = {"middle": {"base": ("net", "subnet", "key")}, "top": {"base": ("key",), "middle": ("pair",)}}
_POLICY = {"approval": Approval.DESTRUCTIVE, "approval_rules": (ApprovalRule("**", Approval.NEVER),)}


class Member(Operator):
    """With what `kube/` would note in its ledger."""

    def __init__(self, name, members, *world):
        super().__init__(*world, name)
        self.members, self.suspended, self.applied = members, False, None
        self.uses, self.wanted = (), ()
        self.in_use = {}
        """Each value that it was given since it was last complete, with the output's name."""
        self._decoded = None, None

    @property
    def head(self):
        if self._decoded[0] is not self.stored[0]:
            self._decoded = self.stored[0], codec.decode_head(self.stored[0])
        return self._decoded[1]

    @property
    def is_complete(self):
        head = self.head
        in_place = (
            self.applied and head.complete and head.applied_revision == self.applied.revision(head.salt)
        )
        return bool(in_place and (report := self.report()) and report.complete)

    def apply(self, parameters):
        self.applied = Apply(Bundle(_TEMPLATES[self.name], {}, (), parameters), self.name, **_POLICY)
        self.want(self.applied)

    def has_moved(self, source):
        uses = [use for use in self.uses if use.stack == source.name]
        return are_current(uses, source.head.outputs) and not any(use.moving for use in uses)

    async def await_dependants(self):
        self.journal.count("outputs published")
        while not all(other.has_moved(self) for other in self.members.values()):  # noqa: ASYNC110
            await asyncio.sleep(2)

    def follow(self):
        if self.suspended or self.name not in _READS:
            return
        if self.is_complete:
            self.uses, self.in_use = self.wanted, {v: k for k, v in self.applied.bundle.parameters.items()}
        reads = _READS[self.name]
        heads = {name: self.members[name].head for name in reads}
        held = self._held_up()
        if held or all(h.complete or h.published == h.attempted_revision != "" for h in heads.values()):
            values = {(name, each): heads[name].outputs[each].value for name in reads for each in reads[name]}
            wanted = tuple(Use(*origin, short_digest(value)) for origin, value in values.items())
            if wanted != self.wanted:
                self.uses, self.wanted = on_the_way(self.uses, wanted), wanted
                self.in_use |= {value: output for (_, output), value in values.items()}
                self.apply({output: value for (_, output), value in values.items()})
            elif held and has_delivered(self.head, self.applied.revision(self.head.salt)):
                self._give_way(held)
            elif not held and isinstance(self.goal, Hold):
                self.want(self.applied)

    def _held_up(self):
        """The base's subnet, if that has to go first and this Stack's port is on it."""
        report = self.members["base"].report() if self.name == "middle" else None
        return next((each.id for each in report.blockers if each.held_by), "") if report else ""

    def _give_way(self, subnet):
        ports = (record for record in self.stored_records() if record.path == "port")
        goal = Hold(loans=tuple(Loan(port.id, f"subnet:{subnet}") for port in ports))
        if goal != self.goal:
            self.journal.count("dependant lets go")
            self.want(goal)


class DependantsHistory:
    def __init__(self, journal):
        self._journal, self._random = journal, journal.random("history")
        self._cloud, _ = new_cloud(journal)
        self._weather = Weather(journal, self._cloud)
        self._members = {}
        self._in_the_way = set()
        """The outputs whose old object may have to go before the new one is made."""
        for name in _TEMPLATES:
            self._members[name] = Member(name, self._members, journal, self._weather, self._cloud)

    async def play(self):
        for member in self._members.values():
            await member.open()
        try:
            await self._story()
        finally:
            for member in self._members.values():
                member.halt()

    async def _story(self):
        random, journal, base = self._random, self._journal, self._members["base"]
        before, specs = self._objects(), [{"cidr": "10.60.0.0/24", "name": "k0"}]
        base.apply(specs[0])
        await self._until(self._is_at_rest)
        for number in range(1, random.choice((2, 3, 4))):
            self._weather.stir()
            overlapping = f"{specs[-1]['cidr'].partition('/')[0]}/{24 - number}"
            cidr = random.choice((f"10.{60 + number}.0.0/24", overlapping))
            fresh = [("cidr", cidr), ("name", f"k{number}")]
            if number > 1 and random.random() < 0.4:
                journal.count("base reverted")
                specs.append(specs[-2])
            else:
                specs.append(specs[-1] | dict(random.sample(fresh, random.choice((1, 2)))))
            if specs[-1]["cidr"] == overlapping:
                self._in_the_way.add("subnet")
            journal.count("base changed" if self._is_at_rest() else "base changed midway")
            base.apply(specs[-1])
            await self._live(random.choice((0.3, 2, 10, 60)))
        await self._until(self._is_at_rest)
        self._weather.calm()
        await journal.wait(max(member.settle_time for member in self._members.values()) + 30)

        key, left = specs[-1]["name"], self._objects() - before
        keys = sorted(name for table, name in left if table == "keypairs")
        subnets = [name for table, name in left if table == "subnets"]
        expected = sorted([key, f"of-{key}", f"{key}_of-{key}"]), [base.head.outputs["subnet"].value]
        journal.require((keys, subnets) == expected, "the old objects go in the end", f"{keys} {subnets}")
        for member in reversed(self._members.values()):
            member.suspended, member.in_use = True, {}
            member.want(Destroy())
            await self._until(lambda member=member: member.finished)
        journal.require(
            self._objects() == before, "nothing leaks", lambda: str(sorted(self._objects() - before))
        )

    async def _live(self, seconds):
        paused = self._members[self._random.choice(("middle", "top"))]
        if self._random.random() < 0.4:
            self._journal.count("dependant suspended")
            paused.suspended = True
            paused.want(Hold())
        end = self._journal.loop.time() + seconds
        await self._until(lambda: self._journal.loop.time() > end)
        paused.suspended = False
        paused.want(paused.applied)

    async def _until(self, condition):
        pause, deadline = 0.2, self._journal.loop.time() + TIME_TO_RECOVER
        while not condition():
            await self._journal.wait(pause := min(pause * 1.3, 10))
            there = {name for _, name in self._objects()}
            for member in self._members.values():
                gone = {output for value, output in member.in_use.items() if value not in there}
                gone -= self._in_the_way
                self._journal.require(
                    not gone, "what a dependant uses stays", f"{member.name} has lost {gone}"
                )
                member.follow()
            self._journal.require(self._journal.loop.time() < deadline, "dependants follow", self._waits)

    def _is_at_rest(self):
        members = self._members.values()
        return all(one.is_complete and all(other.has_moved(one) for other in members) for one in members)

    def _objects(self):
        kinds = ("networks", "subnets", "ports", "keypairs")
        found = ((table, row) for (table, _), row in rows(self._cloud).items() if table in kinds)
        return {(table, row["name" if table == "keypairs" else "id"]) for table, row in found}

    def _waits(self):
        return str(
            {name: report.blockers for name, each in self._members.items() if (report := each.report())}
        )


KIND = Kind("dependants", DependantsHistory, EVENTS)
