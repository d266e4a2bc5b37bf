"""The faults of one history. Each history gets a few kinds only, so that rare ones are not drowned out."""

from functools import partial

from hearth.cloud.wire import OPERATOR_APIS, Api
from hearth.sandbox.openstack import FaultEffect, Mishap
from hearth.sandbox.openstack.core.world import CONTENTS

CALL_FAULTS = {
    "5xx before the call acts": FaultEffect.ERROR_BEFORE,
    "5xx after the call acts": FaultEffect.ERROR_AFTER,
    "429": FaultEffect.THROTTLE,
    "a proxy's 404": FaultEffect.PROXY_404,
    "lost request": FaultEffect.DROP_REQUEST,
    "lost reply": FaultEffect.DROP_REPLY,
    "create lands late": FaultEffect.LAND_LATE,
    "crash before a call": None,
    "crash during a call": None,
    "crash after a call": None,
}
WRITE_FAULTS = (
    "ledger write refused",
    "ledger reply lost",
    "crash before a write",
    "crash during a write",
    "crash after a write",
)
SPELLS = ("outage", "ledger outage", "error state", "provider stalls", "a cell is down")
LASTING = ("lasting outage", "lasting ledger outage", "lasting error state", "quota", "policy forbids")
# These need a snapshot that the Stack makes, and no type makes one.
MISHAPS = tuple(m for m in Mishap if m not in (Mishap.SNAPSHOT_CREATE_ERROR, Mishap.SNAPSHOT_BUSY))

_QUOTAS = ("network", "port", "floatingip", "security_group_rule", "instances", "volumes", "load_balancer")
_SERVICES = [api for api in OPERATOR_APIS if api is not Api.IDENTITY]
_STRIKES = (1, 2, 4, 8, 12, 20, 40)


def _has_own_quotas(api):
    return api in CONTENTS and CONTENTS[api].quotas


class Weather:
    def __init__(self, journal, cloud):
        self.ledger_down = False
        self._journal = journal
        self._faults = cloud.faults
        self._random = random = journal.random("weather")
        share = random.choice((0.15, 0.3, 0.7))
        self._calls = [name for name in CALL_FAULTS if random.random() < share]
        self._writes = [name for name in WRITE_FAULTS if random.random() < share]
        self._spells = [name for name in SPELLS if random.random() < share + 0.2]
        self._rate = random.choice((0.03, 0.1, 0.25))
        self._latency = random.choice((0.002, 0.05, 0.4))
        self._strikes = 0
        self._timers = []
        self._services = [Api.IDENTITY]

        faults, pace = cloud.faults, random.choice((0.3, 1, 1, 10))
        faults.page_cap = random.choice((None, None, 2))
        faults.soft_delete = random.random() < 0.1
        for name in faults.timings.__slots__:
            if name != "token":
                seconds = getattr(faults.timings, name) or random.choice((0, 0.2))
                setattr(faults.timings, name, seconds * pace * random.uniform(0.3, 3))
        faults.timings.unplug = journal.random("guests' pace").choice((0, 0, 0, 100))

    def latency(self):
        return self._random.uniform(0, self._latency)

    def stir(self):
        self._strikes = self._random.choice(_STRIKES)
        if "error state" in self._spells:
            for mishap in MISHAPS:
                self._faults.expect(mishap, self._random.choice((0, 0, 1, 2)))

    def blows(self):
        """Changes whenever a fault that comes and goes strikes. Those of one `stir` are few."""
        return self._strikes, sum(self._faults.seen[mishap] for mishap in MISHAPS)

    def calm(self):
        """End the faults that come and go."""
        self._strikes = 0
        for timer in self._timers:
            timer.cancel()
        self.heal()

    def heal(self):
        self.ledger_down = False
        self._faults.heal()

    def on_call(self, request, creates):
        """The fault that strikes this call, if any."""
        if request.api not in self._services:
            self._services.append(request.api)
        if not self._strikes:
            return None
        self._perhaps_a_spell()
        rate = self._rate * (2 if creates else 0.3 if request.method == "GET" else 1)
        return self._draw([name for name in self._calls if creates or name != "create lands late"], rate)

    def on_write(self):
        return self._draw(self._writes, self._rate / 2) if self._strikes else None

    def afflict(self):
        """Begin a fault that lasts until `heal`."""
        random, faults = self._random, self._faults
        used = self._services[1:]
        service = random.choice(used * 10 + _SERVICES)
        match name := random.choice(LASTING):
            case "lasting outage":
                faults.stop(detail := service)
            case "lasting ledger outage":
                self.ledger_down = detail = True
            case "lasting error state":
                for mishap in (detail := random.sample(MISHAPS, 5)):
                    faults.expect(mishap, None)
            case "quota":
                names = random.sample(_QUOTAS, 3)
                names += [random.choice(CONTENTS[api].quotas) for api in used if _has_own_quotas(api)]
                faults.quotas.update(detail := dict.fromkeys(names, random.randint(0, 2)))
            case "policy forbids":
                detail = service, random.choice(("POST", "PUT", "DELETE"))
                faults.forbid(*detail, "*")
        self._journal.count(name, detail)

    def _draw(self, names, rate):
        if not names or not self._strikes or self._random.random() >= rate:
            return None
        self._strikes -= 1
        self._journal.count(name := self._random.choice(names))
        return name

    def _perhaps_a_spell(self):
        name = self._draw([name for name in self._spells if name != "error state"], self._rate / 4)
        if name == "outage":
            api = self._random.choice(self._services)
            self._journal.note("  of", api)
            self._faults.stop(api)
            end = partial(self._faults.start, api)
        elif name == "ledger outage":
            self.ledger_down = True
            end = partial(setattr, self, "ledger_down", False)
        elif name == "provider stalls":
            self._faults.stop_provider()
            end = self._faults.start_provider
        elif name == "a cell is down":
            self._faults.cell_down = True
            end = partial(setattr, self._faults, "cell_down", False)
        else:
            return
        self._timers.append(self._journal.loop.call_later(self._random.choice((0.5, 3, 20, 80)), end))
