"""One run of the operator for the Stack. All that it does to the outside passes through here."""

import asyncio
import re
from contextlib import suppress

from hearth.cloud.errors import NotSent, Unavailable
from hearth.cloud.traffic import Channels
from hearth.cloud.wire import Api
from hearth.engine.engine import Engine
from hearth.engine.ledger.ledger import Ledger
from hearth.engine.ledger.store import Fenced, StoreUnavailable
from hearth.engine.model.goals import Host, Patience
from hearth.engine.runtime.calls import mutations
from hearth.sandbox.openstack import SimulatedTransport
from hearth.sandbox.openstack.core.faults import ReplyLost, ServiceDown
from tests.simulation.guests import SIGNAL_URL
from tests.simulation.warden import Call
from tests.simulation.weather import CALL_FAULTS

PATIENCE = Patience(stuck_after=20, timeout=90)
_LETTING_GO = ("Retained", "Abandoned", "LeftToAnother", "MarkerKept")
_NAMED = re.compile(r"\(\S+::\S+ (\S+)\)")

_READS = ("GET", "HEAD")


class Replica:
    """It is its engine's transport and store."""

    def __init__(self, operator, number, *, claimed):
        self.number, self.label = number, f"{operator.name}#{number}"
        self.alive = True
        self.lease_ends = float("inf")
        self._operator = operator
        self._journal, self._weather, self._cloud = operator.journal, operator.weather, operator.cloud
        self._random = self._journal.random(f"faults of replica {operator.name}{number}")
        # What each chunk may hold if nobody else wrote it. A write whose reply was lost adds a possibility.
        self._expected = {index: [data] for index, data in operator.stored.items()}
        links = Channels()
        host = Host(
            lambda: self._connect(links),
            now=self._journal.loop.wall_clock,
            random=self._journal.random(f"replica {operator.name}{number}"),
            offload=self._offload,
            permit=self._permit,
            on_event=self._on_event,
            signal_url=SIGNAL_URL,
            home=operator.home,
            settle_time=operator.settle_time,
            archive=operator.archive,
            partners=operator.partners,
            await_dependants=operator.await_dependants,
            copies=operator.copies,
        )
        self.ledger = Ledger.open(self, dict(operator.stored), host.random)
        self.ledger.head.claimed |= claimed
        self.engine = Engine(self.ledger, host)
        self.engine.patience = PATIENCE
        self.engine.want(operator.goal)
        self.task = asyncio.create_task(self.engine.run())

    def kill(self):
        self.alive = False
        self.ledger.close()
        self.task.cancel()

    def _connect(self, links):
        return links.open(self)

    async def identify(self):
        await self._travel()
        if self._cloud.faults.is_down(Api.IDENTITY):
            raise NotSent(Api.IDENTITY, "connection refused")
        return self._cloud.identity()

    async def locate(self, api):
        if api is Api.OBJECT_STORE:  # the one address that templates see
            return await SimulatedTransport(self._cloud).locate(api)
        return api

    async def send(self, request):
        await self._travel()
        fault = self._weather.on_call(request, request.method not in _READS and mutations.get() is not None)
        self._crash_if(fault == "crash before a call")
        if request.method not in _READS:
            self._operator.changes_cloud(self)
        if fault == "crash during a call":
            delay = self._lateness() if mutations.get() is not None else 0
            self._journal.loop.call_later(delay, self._land, request, self._journal.loop.time())
            self._crash_if(True)
        if fault == "create lands late":
            self._note(request, "is delayed")
            self._journal.loop.call_later(self._lateness(), self._land, request, self._journal.loop.time())
            outcome = ReplyLost()
        else:
            outcome = self._deliver(request, CALL_FAULTS.get(fault))
        self._crash_if(fault == "crash after a call")
        await self._travel()
        if isinstance(outcome, ServiceDown):
            raise NotSent(request.api, "connection refused")
        if isinstance(outcome, ReplyLost):
            raise Unavailable(request.api, "the connection closed without a reply")
        return outcome

    async def write(self, index, data):
        await self._travel()
        fault = self._weather.on_write()
        self._crash_if(fault == "crash before a write")
        if self._weather.ledger_down or fault == "ledger write refused":
            raise StoreUnavailable("the API server does not answer")
        if fault == "crash during a write":
            self._journal.loop.call_later(self._random.uniform(0, 3), self._store, index, data)
            self._crash_if(True)
        if not self._store(index, data):
            raise Fenced(f"chunk {index} was written by someone else")
        self._crash_if(fault == "crash after a write")
        await self._travel()
        if fault == "ledger reply lost":
            raise StoreUnavailable("the connection closed without a reply")

    def _store(self, index, data):
        if self._operator.stored.get(index) not in self._expected.get(index, [None]):
            return False
        self._expected[index] = [data]
        self._operator.store(self, index, data)
        return True

    def _deliver(self, request, effect=None, sent=None):
        status = self._random.choice((500, 502, 503, 504)) if effect else 0
        rule = effect and self._cloud.faults.on(effect, status=status, seconds=self._random.randint(1, 9))
        try:
            outcome = self._handle(request, sent or self._journal.loop.time())
            self._note(request, outcome.status, *([outcome.body] if outcome.status >= 400 else []))
        except (ServiceDown, ReplyLost) as error:
            outcome = error
            self._note(request, type(error).__name__)
        if rule:
            rule.release()
        return outcome

    def _handle(self, request, sent):
        warden, party = self._operator.warden, self._operator.party
        if warden and request.method not in _READS:
            with warden.judging(Call(party, request, sent)):
                return self._cloud.handle(request)
        reply = self._cloud.handle(request)
        if warden:
            warden.note_read(party, request.path if request.method == "HEAD" else reply.body)
        return reply

    def _land(self, request, sent):
        self._journal.note("lands now:")
        with suppress(ServiceDown):
            self._deliver(request, sent=sent)

    def _lateness(self):
        latest = self._operator.settle_time - 1
        delay = self._random.uniform(0, self._random.choice((2, latest, latest)))
        self._operator.lands_by = max(self._operator.lands_by, self._journal.loop.time() + delay)
        return delay

    async def _offload(self, work):
        await self._travel()
        return work()

    async def _travel(self):
        await asyncio.sleep(self._weather.latency())
        if not self.alive:
            raise asyncio.CancelledError

    def _crash_if(self, condition):
        if condition:
            self.kill()
            raise asyncio.CancelledError

    def _permit(self):
        if self._journal.loop.time() > self.lease_ends:
            raise Fenced("this replica no longer holds the Lease")

    def _note(self, request, *outcome):
        sent = request.body or request.query or ""
        self._journal.note(self.label, request.method, request.path, sent, "->", *outcome)

    def _on_event(self, event):
        if self.alive:
            self._journal.note(f"{self.label} says", event.reason, event.path, event.message)
            if event.reason in _LETTING_GO and (named := _NAMED.search(event.message)):
                self._operator.let_go.setdefault(named[1], set()).add(event.reason)
                if event.reason == "Abandoned" and named[1] not in self._operator.party.granted:
                    self._operator.party.to_keep.add(named[1])
                    self._operator.party.abandoned_at[named[1]] = self._journal.loop.time()
            if event.reason == "InternalError":
                self._journal.breach("no internal error", f"{event.path}: {event.message}")
