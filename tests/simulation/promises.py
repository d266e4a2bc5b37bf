"""The checks. They look at the cloud's own tables, and trust the ledger only for which path an object has."""

import asyncio
from collections import Counter
from typing import NamedTuple

from hearth.cloud.markers import marker_of
from hearth.cloud.traffic import Channels
from hearth.engine.engine import Engine
from hearth.engine.ledger.ledger import Ledger
from hearth.engine.model.goals import Apply, Approval, Host
from hearth.engine.model.report import Action
from hearth.engine.model.states import Stage
from hearth.engine.operations.preview import preview
from hearth.resources.core.outcomes import Blocked
from hearth.sandbox.openstack import SimulatedTransport
from tests.simulation import guests
from tests.simulation.kits.compute import KEPT_SIZE
from tests.simulation.kits.neutron import KEPT
from tests.simulation.leftovers import MARKED_FOR_GOOD, is_frozen
from tests.simulation.portrait import MAILBOXES, contrast, portrait
from tests.simulation.site import new_cloud, rows
from tests.support.stacks import MemoryStore

_DESTRUCTIVE = (Action.DELETE, Action.REPLACE, Action.REBUILD)
_WITH_DATA = ("volumes", "shares", "secrets", "secret_orders")


async def _inline(work):
    return work()


def _is_kept(table, row):
    if table == "volumes":
        return row["size"] == KEPT_SIZE
    return table == "backups" or (row.get("description") or "").startswith(KEPT)


def rebuilds(row):
    return sum(action["action"] == "rebuild" for action in row.get("actions", ()))


class _Standing(NamedTuple):
    path: str
    is_part: bool
    holds_data: bool
    rebuilds: int

    @classmethod
    def of(cls, path, is_part, table, row):
        return cls(
            path, is_part, table in _WITH_DATA or bool(table == "servers" and row["image_id"]), rebuilds(row)
        )


class Promises:
    def __init__(self, journal, cloud, operator, stranger):
        self._journal, self._cloud, self._operator, self._stranger = journal, cloud, operator, stranger
        self._require = journal.require
        self._standing = {}
        """The objects that were in service when the last plan was made."""
        self._shown = set()
        self._approved = set()
        self._annotation = set(), 0
        self._unplanned = False
        self._to_keep = set()
        self.apart = set()
        """Fields in which the cloud may differ from a fresh create."""

    async def plan(self, goal, *, exact):
        """Note what `hearth plan` shows. It is `exact` unless the ledger changes while it is made."""
        self.check_destruction()
        now = {row_id: (table, row) for (table, row_id), row in rows(self._cloud).items()}
        records = self._operator.stored_records()
        paths = {record.id: record.path for record in records if record.was_ready and not record.spare}
        self._standing = {
            r.physical_id: _Standing.of(paths.get(r.owner, r.path), bool(r.owner), *now[r.physical_id])
            for r in records
            if (r.owner or r.id) in paths
            and r.was_ready
            and r.stage in (Stage.READY, Stage.UPDATING)
            and r.physical_id in now
            and not r.spare
            and not r.traits.is_link  # it lets go by being deleted and made again
        }
        self._unplanned |= not exact
        if not self._unplanned:
            try:
                plan = await preview(dict(self._operator.stored), self.host(self._cloud), goal)
            except Blocked:
                self._unplanned = True
            else:
                self._journal.count("plan checked", [(c.action.value, c.path) for c in plan.changes])
                self._shown |= self._licences(plan)

    def approve(self, plan):
        self._annotation = self._licences(plan), self._operator.leader.ledger.head.approvals
        self._approved |= self._licences(plan)
        self._shown |= self._licences(plan)

    def check_destruction(self):
        goal = self._operator.goal
        if not isinstance(goal, Apply):
            return
        now = {row_id: row for (_, row_id), row in rows(self._cloud).items()}
        for object_id, was in self._standing.items():
            intact = object_id in now and rebuilds(now[object_id]) == was.rebuilds
            if intact or object_id in self._stranger.removed:
                continue
            # A port that a server no longer asks for goes in an update of that server.
            licences = {(was.path, True), (was.path, was.holds_data or not was.is_part)}
            detail = f"{was.path} ({object_id}) was destroyed"
            if not (self._unplanned or self._stranger.tampered):
                self._require(licences & self._shown, "the plan shows all destruction", detail)
            gated = was.holds_data or (goal.approval is not Approval.DATA_LOSS and not was.is_part)
            if gated and goal.approval is not Approval.NEVER:
                self._require(licences & self._approved, "destruction waits for approval", detail)

    def forget_plans(self):
        self._standing, self._shown, self._approved, self._unplanned = {}, set(), set(), False
        # An approval that a crash kept from being recorded has not acted yet.
        licences, approvals_before = self._annotation
        if self._operator.leader.ledger.head.approvals <= approvals_before:
            self._approved |= licences

    def check_kept(self):
        now = rows(self._cloud)
        if self._stranger.tampered:
            self._to_keep &= now.keys()
        lost = sorted(self._to_keep - now.keys())
        self._require(not lost, "what is retained stays", lambda: f"{lost} is gone")

    async def check_in_place(self, spec, admin):
        """The Stack is complete, and no create call can land any more."""
        self.check_kept()
        self._stranger.check_untouched()
        now, foreign = rows(self._cloud), self._stranger.foreign_keys()
        markers = Counter(
            marker_of(row) for key, row in now.items() if key not in foreign and key[0] != "backups"
        )
        twice = [marker.tag for marker, count in markers.items() if marker and count > 1]
        self._require(not twice, "nothing is made twice", lambda: f"several objects carry {twice}")
        self._to_keep |= {key for key, row in now.items() if _is_kept(key[0], row) and marker_of(row)}

        texts = "".join([spec.bundle.template, *spec.bundle.files.values()])
        stored = self._operator.stored_records()
        # Where policy forbade the flag, the server's delete removes such a volume itself.
        apart = self.apart | ({"doomed"} if any(record.data.get("unflagged") for record in stored) else set())
        bare = any(table == "ports" and not row["fixed_ips"] for (table, _), row in now.items())
        if bare and self._stranger.removed:  # It may have been made while its subnet was missing.
            apart |= {"fixed_ips", "_subnets"}
        if self._journal.counts["absent services"]:  # without Swift, a guest is served by the operator
            apart |= {MAILBOXES}
        policies = (record for record in stored if "auth_algorithm" in record.traits.properties)
        if any("auth_algorithm" not in record.props for record in policies):
            apart |= {"auth_algorithm"}  # the default follows from the extensions, which may not be told
        found = portrait(self._without_retained(now), stored, foreign, texts, apart)
        cloud, records = await self._create_afresh(spec, admin)
        fresh = portrait(rows(cloud), records, foreign, texts, apart)
        self._journal.count("compared with a fresh create")
        self._require(
            found == fresh, "the cloud is as a fresh create leaves it", lambda: contrast(found, fresh)
        )

    def check_gone(self, *, retain):
        self.check_kept()
        self._stranger.check_untouched()
        now, foreign = rows(self._cloud), self._stranger.foreign_keys()
        left = {
            key: row
            for key, row in self._without_retained(now).items()
            if key not in foreign and not (retain and self._is_let_go(key[0], row))
        }
        self._require(
            not left, "nothing leaks", lambda: "; ".join(f"{key[0]} {row}" for key, row in left.items())
        )

    def keep_everything(self):
        """The Stack is to be deleted with `deletionPolicy: Retain`, and is at rest."""
        # A late second copy that the sweep has yet to find is rightly deleted.
        if not any(record.posting or record.doubt for record in self._operator.stored_records()):
            self._to_keep |= rows(self._cloud).keys() - self._stranger.foreign_keys()

    def _is_let_go(self, table, row):
        return (
            not marker_of(row)
            or "MarkerKept" in self._operator.let_go.get(row["id"], ())
            or table in MARKED_FOR_GOOD
            or is_frozen(row)
        )

    def _without_retained(self, now):
        retained = {
            key[1] for key, row in now.items() if _is_kept(key[0], row) and self._is_let_go(key[0], row)
        }
        return {
            key: row
            for key, row in now.items()
            if key[1] not in retained and row.get("device_id") not in retained
        }

    def _licences(self, plan):
        return {(change.path, change.action in _DESTRUCTIVE) for change in plan.changes}

    def host(self, cloud):
        links, transport = Channels(), SimulatedTransport(cloud)
        random = self._journal.random("checks")
        return Host(
            lambda: links.open(transport),
            self._journal.loop.wall_clock,
            random,
            _inline,
            signal_url=guests.SIGNAL_URL,
        )

    async def _create_afresh(self, spec, admin):
        cloud, _ = new_cloud(self._journal)
        with cloud.state() as world:
            world.users["demo"].admin = admin
            world.random = self._journal.random("fresh cloud")
        host = self.host(cloud)
        ledger = Ledger.new(MemoryStore(), host.random)
        ledger.head.id = self._operator.leader.ledger.head.id  # nested stacks' names follow from it
        engine = Engine(ledger, host)
        engine.want(Apply(spec.bundle, self._operator.goal.stack_name))
        running = asyncio.create_task(engine.run())
        for _ in range(100):
            await asyncio.sleep(2)
            guests.answer(engine, ledger)
            if ledger.head.complete:
                break
        self._require(ledger.head.complete, "a fresh create works", lambda: str(engine.report().blockers))
        await engine.stop()
        await running
        ledger.close()
        return cloud, list(ledger)
