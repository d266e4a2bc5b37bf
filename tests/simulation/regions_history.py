"""A Stack has nested stacks in a second region and in another cloud, which move and change passwords."""

from collections import Counter
from dataclasses import replace

from hearth.cloud.wire import Api
from hearth.engine.model.goals import Apply, Approval, Destroy, DriftPolicy
from hearth.template.files.bundle import Bundle
from tests.simulation.history import TIME_TO_EXPLAIN, History
from tests.simulation.kinds import Kind
from tests.simulation.operator import Operator
from tests.simulation.replica import Replica
from tests.simulation.site import rows
from tests.simulation.weather import Weather
from tests.support.homes import Home
from tests.support.regions import ABROAD, HOME, LOOKALIKE, TWO, Sites, login, nested
from tests.support.stacks import hot, ref, resource

EVENTS = (
    *("nested stack in another region", "nested stack in another cloud", "nested stack moves"),
    *("recovered in several places", "delete takes up a new password"),
    *("outage elsewhere is named", "drift elsewhere is repaired", "credential secret lost before the delete"),
)
_TABLES = {
    "OS::Neutron::Net": "networks",
    "OS::Neutron::Router": "routers",
    "OS::Neutron::Port": "ports",
    "OS::Nova::KeyPair": "keypairs",
    "OS::Nova::Server": "servers",
}


class _Leg(Replica):
    """A replica's transport to one site, under the same weather."""

    def __init__(self, replica, site):
        self._replica, self._site, self._cloud, self.kill = replica, site, site.cloud, replica.kill

    def __getattr__(self, name):
        return getattr(self._replica, name)

    async def identify(self):
        await super().identify()
        return self._site.identity


class _Traveller(Replica):
    def _connect(self, links):
        return self._operator.sites.connect(links, lambda site: _Leg(self, site))


class RegionsHistory(History):
    def __init__(self, journal):
        self._journal, self._random = journal, journal.random("history")
        self._sites = sites = Sites(journal.loop.wall_clock, journal.seed)
        self._secrets = [sites.secret(password) for password in ("first", "second")]
        self._cloud = sites[HOME].cloud
        self._weather = Weather(journal, self._cloud)
        self._operator = operator = Operator(journal, self._weather, self._cloud)
        operator.replica_type, operator.sites, operator.home = _Traveller, sites, Home(name="sim")
        self._regions, self._wanted = {}, Counter()

    async def _story(self):
        random, journal, operator = self._random, self._journal, self._operator
        before = self._everything()
        for _ in range(random.choice((1, 2, 3))):
            bundle = Bundle(hot(resources := self._draw()))
            journal.note("applies", bundle.template)
            operator.want(Apply(bundle, "sim", approval=Approval.NEVER, drift=DriftPolicy.REPAIR))
            self._weather.stir()
            if random.random() < 0.3:
                await journal.wait(random.expovariate(1 / random.choice((0.3, 3))))
                continue
            await self._check_places()
            await random.choice((self._tamper, self._lose_the_ledger, self._check_places))()
        last = None
        if self._is_at_rest() and "login" in resources and random.random() < 0.4:
            await self._check_places()
            last = self._revoke_passwords(resources)
            before |= {key for key in self._everything() if self._secrets[-1] in key[2]}
        elif self._is_at_rest() and random.random() < 0.5:
            journal.count("credential secret lost before the delete")
            for secret in self._secrets:
                self._sites[HOME].call(Api.KEY_MANAGER, "DELETE", f"/secrets/{secret}")
            before = {key for key in before if not any(secret in key[2] for secret in self._secrets)}
            operator.halt()
        await self._delete_everywhere(last)
        left = self._everything() ^ before
        journal.require(not left, "nothing leaks", lambda: str(sorted(left)))

    def _draw(self):
        random, self._wanted = self._random, Counter()
        resources = self._contents(HOME, "root")
        for name in random.sample(("a", "b", "c"), random.choice((1, 2, 2, 3))):
            former = self._regions.get(name)
            region = former if former and random.random() < 0.6 else random.choice((HOME, TWO, TWO, ABROAD))
            self._regions[name], context = region, {"region_name": region}
            self._journal.counts["nested stack moves"] += former not in (None, region)
            self._journal.counts["nested stack in another region"] += region == TWO
            if region == ABROAD:
                self._journal.count("nested stack in another cloud")
                context = {"credential_secret_id": random.choice((*self._secrets, ref("login")))}
                payload = login(random.choice(("first", "second")))
                resources["login"] = resource("OS::Barbican::Secret", {"payload": payload})
            inside = self._contents(region, name)
            if region == TWO and random.random() < 0.3:
                inside["back"] = nested(self._contents(HOME, f"{name}-back"), region_name=HOME)
            resources[name] = nested(inside, **context)
        return resources

    def _contents(self, region, owner):
        """The first stack in each site has the same names as the first in the others."""
        random = self._random
        name = owner if any(each[0] == region for each in self._wanted) else "same"
        resources = {
            "net": resource("OS::Neutron::Net", {"name": name}),
            "subnet": resource("OS::Neutron::Subnet", {"network": ref("net"), "cidr": "10.1.0.0/24"}),
        }
        if random.random() < 0.6:
            resources["key"] = resource("OS::Nova::KeyPair", {"name": name})
        if random.random() < 0.6:
            resources["port"] = resource("OS::Neutron::Port", {"name": name, "network": LOOKALIKE})
        if random.random() < 0.4:
            resources["router"] = resource("OS::Neutron::Router", {"name": name})
            ends = {"router": ref("router"), "subnet": ref("subnet")}
            resources["interface"] = resource("OS::Neutron::RouterInterface", ends)
        if region != HOME and random.random() < 0.3:
            given = {
                "name": name,
                "image": "cirros",
                "flavor": "m1.tiny",
                "networks": [{"network": ref("net")}],
            }
            resources["server"] = resource("OS::Nova::Server", given)
        tables = (_TABLES.get(each["type"]) for each in resources.values())
        self._wanted.update((region, table, name) for table in tables if table)
        return resources

    def _everything(self):
        return {
            (region, table, str(key))
            for region, site in self._sites.items()
            for table, key in rows(site.cloud)
        }

    def _is_at_rest(self):
        return bool((report := self._operator.report()) and report.complete)

    async def _reach_goal(self):
        operator = self._operator
        async for report in self._recovery():
            if report.plan:
                operator.want(replace(operator.goal, approve=report.plan.id))
            elif report.complete and (operator.finished or not (report.blockers or report.progress)):
                break
        self._weather.calm()

    async def _check_places(self):
        await self._reach_goal()
        await self._journal.wait(self._operator.settle_time + 10)
        await self._reach_goal()
        names = {"same", "a", "b", "c", *(f"{name}-back" for name in "abc")}
        found = Counter(
            (region, table, row["name"])
            for region, site in self._sites.items()
            for table in _TABLES.values()
            for row in site.rows(table)
            if row["name"] in names
        )
        wrong = (found - self._wanted) + (self._wanted - found)
        self._journal.require(not wrong, "each object is where its context says", lambda: str(wrong))
        drift = await self._drift()
        self._journal.require(not drift, "no drift right after", lambda: str(drift))

    async def _tamper(self):
        for site in (self._sites[TWO], self._sites[ABROAD]):
            for port in site.named("ports", "same"):
                self._journal.count("drift elsewhere is repaired")
                site.call(Api.NETWORK, "DELETE", f"/ports/{port['id']}")
        await self._drift()
        await self._check_places()

    async def _lose_the_ledger(self):
        operator, before = self._operator, self._everything()
        self._journal.count("recovered in several places")
        operator.halt()
        await self._journal.wait(5)
        operator.stored.clear()
        await operator.open(operator.party.ledger)
        operator.want(replace(operator.goal, approve=""))
        await self._check_places()
        changed = self._everything() ^ before
        self._journal.require(not changed, "a recovery makes and deletes nothing", lambda: str(changed))

    def _revoke_passwords(self, resources):
        """Returns a spec with the one that works now."""
        self._journal.count("delete takes up a new password")
        self._sites.passwords = {"third"}
        self._secrets.append(self._sites.secret("third"))
        for context in (each["properties"].get("context", {}) for each in resources.values()):
            if "credential_secret_id" in context:
                context["credential_secret_id"] = self._secrets[-1]
        self._operator.halt()
        return Apply(Bundle(hot(resources)), "sim")

    async def _delete_everywhere(self, last):
        journal, operator, there = self._journal, self._operator, self._sites[TWO]
        strikes = self._is_at_rest() and there.named("networks", "same") and self._random.random() < 0.5
        operator.want(Destroy(last=last))
        if strikes:
            there.cloud.faults.stop(Api.NETWORK)
            async for report in self._reports(TIME_TO_EXPLAIN, "a blocker names its region"):
                if any(
                    each.stuck and f"In region {TWO}: Neutron" in each.message for each in report.blockers
                ):
                    break
            journal.count("outage elsewhere is named")
            there.cloud.faults.heal()
        self._weather.stir()
        await self._reach_goal()
        await journal.wait(max(operator.lands_by - journal.loop.time(), 0) + 30)


KIND = Kind("regions", RegionsHistory, EVENTS)
