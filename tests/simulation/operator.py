"""Stands in for Kubernetes and the operator's shell: keeps the ledger's chunks, and a replica running."""

import asyncio
import traceback
from functools import partial
from typing import NamedTuple

from hearth.engine.ledger import codec
from hearth.engine.ledger.ledger import Ledger
from hearth.engine.ledger.store import Fenced
from hearth.engine.model.goals import Hold, Host
from hearth.engine.model.partners import Partners
from tests.simulation.replica import Replica
from tests.simulation.warden import Party
from tests.support.stacks import MemoryStore

_WATCH_LAG = 8.0


class Version(NamedTuple):
    chunks: dict
    goal: object
    at: float


class Operator:
    replica_type = Replica
    home = None
    await_dependants = None
    archive = None
    copies = staticmethod(Host.copies)
    partners = Partners()

    def __init__(self, journal, weather, cloud, name="", warden=None):
        self.journal, self.weather, self.cloud = journal, weather, cloud
        self.name, self.warden, self.party = name, warden, Party()
        self._random = journal.random(f"operator{name}")
        self._restores = journal.random(f"restores{name}")
        self.settle_time = self._random.choice((12, 12, 20, 60))
        self.stored = {}
        self.versions = []
        """The ledger after each write."""
        self.goal = Hold()
        self.leader = None
        self.deposed = None
        self.finished = False
        self.cloud_writes = 0
        self.lands_by = 0.0
        """When the last delayed call reaches the cloud."""
        self.let_go = {}
        """By id, the reasons of the events in which the Stack has said that it leaves an object behind."""
        self._claim_next = False
        self._started = 0
        self._newest_to_act = 0
        self._restart = None

    async def open(self, recovered=""):
        """With a new ledger, or one that is to be recovered under this id."""
        prefix = recovered or (self.home.digest if self.home else "")
        ledger = Ledger.new(MemoryStore(self.stored), self._random, prefix=prefix)
        ledger.head.recovering = bool(recovered)
        await ledger.save_head()
        ledger.close()
        self.party.ledger = ledger.head.id

    def want(self, goal):
        self.goal = goal
        if self.running:
            self.leader.engine.want(goal)
        elif not self._restart:
            self._start()

    @property
    def running(self):
        return self.leader is not None and self.leader.alive

    @property
    def contested(self):
        """A deposed leader may still change the cloud."""
        old = self.deposed
        return old is not None and old.alive and self.journal.loop.time() < old.lease_ends + 1

    def report(self):
        """None between two replicas, and while a new goal is not yet planned."""
        if not (self.running or self.finished):
            return None
        report = self.leader.engine.report()
        return None if self.leader.engine.planning and report.complete else report

    def stored_records(self):
        return [record for chunk in codec.decode(self.stored).chunks for record in chunk]

    def halt(self):
        """Nothing runs until the next `want`."""
        if self._restart:
            self._restart.cancel()
        for replica in filter(None, (self.leader, self.deposed)):
            replica.kill()
        self.leader = self._restart = None

    async def restore(self, stored, *, claimed):
        """Put an earlier version of the ledger back. Nothing runs until the next `want`."""
        self.stored.clear()
        self.stored.update(stored)
        if self.running and not (claimed or self.contested) and self._restores.random() < 0.3:
            self.journal.count("rolled back under a running operator")
            unaware, self.leader = self.leader, None
            await self.journal.wait(self._restores.uniform(0, _WATCH_LAG))
            unaware.kill()
        self.halt()
        self.finished, self._claim_next = False, claimed

    def depose(self):
        """A new leader starts while the old one, whose clock is behind, goes on."""
        if self.running and not (self.deposed and self.deposed.alive):
            self.journal.count("deposed leader still acts")
            self.deposed = old = self.leader
            old.lease_ends = self.journal.loop.time() + self._random.uniform(0, 6)
            self.journal.loop.call_later(self._random.uniform(6, 30), old.kill)
            self._start()

    def shut_down(self):
        if self.running:
            self.journal.count("orderly restart")
            self._stopping = asyncio.create_task(self.leader.engine.stop())

    def changes_cloud(self, replica):
        self.cloud_writes += 1
        self._newest_to_act = max(self._newest_to_act, replica.number)

    def store(self, replica, index, data):
        self.journal.note(f"{replica.label} writes chunk", index)
        self.journal.counts["ledger of several chunks"] += index > 0
        # A chunk that the head does not list is never read.
        if replica.number < self._newest_to_act and index < len(codec.decode(self.stored).chunks):
            detail = f"#{replica.number} wrote chunk {index} after #{self._newest_to_act} changed the cloud"
            self.journal.breach("a deposed leader is fenced out", detail)
        self.stored[index] = data
        if self.warden and not codec.decode_head(self.stored[0]).finished:
            self.versions.append(Version(dict(self.stored), self.goal, self.journal.loop.time()))
        if (
            self.running and replica is not self.leader
        ):  # Its watch shows that, and it reads the ledger afresh.
            self.journal.loop.call_later(_WATCH_LAG, self.leader.kill)

    def _start(self):
        self._started += 1
        self._restart = None
        self.journal.note(f"{self.name}#{self._started} starts")
        restored = self._started > 1 and not self.contested and self._restores.random() < 0.1
        if restored:
            self.journal.count("restored and claimed")
        claimed, self._claim_next = restored or self._claim_next, False
        self.leader = self.replica_type(self, self._started, claimed=claimed)
        if self.leader.ledger.head.claimed:
            self.party.reclaimable.update(record.physical_id for record in self.leader.ledger)
        self.leader.task.add_done_callback(partial(self._ended, self.leader))

    def _ended(self, replica, task):
        error = None if task.cancelled() else task.exception()
        if error and not isinstance(error, Fenced):
            self.journal.breach("no internal error", "".join(traceback.format_exception(error)))
        self.journal.note(f"{replica.label} ends", error or "")
        replica.kill()
        if replica is not self.leader:
            return
        if not task.cancelled() and not error and replica.ledger.head.finished:
            self.finished = True
        else:
            self._restart = self.journal.loop.call_later(self._random.choice((0.01, 1, 1, 15)), self._start)
