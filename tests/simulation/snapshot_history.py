"""A Stack gets a snapshot, and goes back to it, or sets out to and is called back."""

from dataclasses import replace

from hearth.engine.ledger import codec
from hearth.engine.model.goals import Apply, Approval, Destroy
from hearth.engine.model.snapshots import COPIES, Copy, snapshot_template
from hearth.resources.core.outcomes import Reason
from hearth.template.files.bundle import Bundle
from tests.simulation.history import History
from tests.simulation.kinds import Kind
from tests.simulation.on_call import OnCall
from tests.simulation.operator import Operator
from tests.simulation.promises import rebuilds
from tests.simulation.site import rows
from tests.simulation.specs import Author

EVENTS = ("snapshot", "server restored", "volume restored", "restore refused", "restore withdrawn")
EVENTS += ("restored again", "deleted during a restore", "ledger from before a restore")
UNASKED = "no data is overwritten unasked"
_WITH_COPIES = {"OS::Nova::Server", "OS::Cinder::Volume"}


def _kind(copy):
    return "volume" if copy.type.endswith("Volume") else "server"


class SnapshotHistory(History):
    async def _story(self):
        random, operator = self._random, self._operator
        spec = self._author.first()
        while _WITH_COPIES.isdisjoint(spec.types):
            admin, known = self._author.admin, self._author.known
            while (author := Author(self._author.random, known)).admin > admin:
                continue
            author.admin, self._author, spec = admin, author, author.first()
        self._journal.count("create", spec)
        self._specs.append(spec)
        operator.copies, self._keeper = (
            self._copies,
            Operator(self._journal, self._weather, self._cloud, "keep"),
        )
        operator.want(Apply(spec.bundle, "sim", approval=random.choice(list(Approval))))
        await self._settle(operator)
        try:
            await self._take()
            if (is_back := await self._restore("first@1")) and random.random() < 0.3:
                self._journal.count("restored again")
                is_back = await self._restore("first@2")
            await self._destroy(self._keeper)
            # To an older ledger, the image that a server has gone back to is drift.
            # So is a server whose rebuild had failed when the restore was given up.
            has_failed = any(row.get("vm_state") == "error" for row in rows(self._cloud).values())
            drifts = self._journal.counts["ledger from before a restore"] or (has_failed and not is_back)
            if isinstance(operator.goal, Apply) and not drifts:
                self._promises.apart |= {"image_id"}
                await self._check_in_place()
            await self._destroy(operator)
        finally:
            self._keeper.halt()
        await self._journal.wait(max(operator.settle_time, self._keeper.settle_time) + 30)
        self._promises.check_gone(retain=False)

    async def _destroy(self, operator):
        self._weather.stir()
        operator.want(Destroy())
        await self._settle(operator)

    async def _take(self):
        template, _ = snapshot_template(self._operator.stored_records(), str)
        self._journal.count("snapshot", template)
        await self._keeper.open()
        self._weather.stir()
        self._keeper.want(Apply(Bundle(template), "snapshot"))
        await self._settle(self._keeper)
        self._held = [Copy(*each) for each in codec.decode(self._keeper.stored).head.outputs[COPIES].value]

    async def _copies(self, name):
        return self._held

    async def _restore(self, request):
        """True if the data is back."""
        operator, random, backup = self._operator, self._random, dict(self._operator.stored)
        self._write_to_the_disks()
        self._weather.stir()
        await self._amend(restore=request)
        async for report in self._recovery():
            if operator.leader.ledger.head.restoration.request == request:
                break
            self._require_unwritten(self._held)
            if any(each.reason is Reason.REJECTED and each.stuck for each in report.blockers):
                self._journal.count("restore refused", report.blockers)
                return await self._withdraw()
            await self._on_call.attend(report)
        await self._trouble(operator)
        if (chance := random.random()) < 0.15:
            self._journal.count("restore withdrawn")
            return await self._withdraw()
        if chance < 0.25:
            self._journal.count("deleted during a restore")
            return operator.want(Destroy())
        await self._settle(operator)
        if operator.report().operation != "RESTORE":
            was_claimed = self._journal.counts["restored and claimed"]
            return self._journal.require(was_claimed, "a restore ends", operator.report().operation)
        for copy in self._held:
            self._journal.count(f"{_kind(copy)} restored")
            self._journal.require(self._is_back(copy), "a restore brings all data back", copy.path)
        self._write_to_the_disks()
        await self._amend()
        if random.random() < 0.3:
            self._journal.count("ledger from before a restore")
            await operator.restore(backup, claimed=True)
        else:
            operator.halt()
        operator.want(operator.goal)
        await self._settle(operator)
        self._require_unwritten(self._held)
        return True

    async def _withdraw(self):
        await self._amend(restore="")
        await self._settle(self._operator)

    def _row(self, copy):
        return rows(self._cloud)[f"{_kind(copy)}s", copy.source]

    def _write_to_the_disks(self):
        self._written = {}
        for copy in self._held:
            self._row(copy).pop("_reverted_to", None)
            self._written[copy] = rebuilds(self._row(copy))

    def _is_back(self, copy):
        row = self._row(copy)
        is_rebuilt = rebuilds(row) > self._written[copy] and row["image_id"] == copy.id
        return is_rebuilt or row.get("_reverted_to") == copy.id

    def _require_unwritten(self, copies):
        self._journal.require(not any(map(self._is_back, copies)), UNASKED, "see the last calls")

    async def _amend(self, **fields):
        while self._operator.contested:
            await self._journal.wait(1)
        self._operator.want(replace(self._operator.goal, **fields))

    async def _trouble(self, operator):
        await self._journal.wait(self._random.expovariate(1 / self._random.choice((0.1, 1, 3))))
        if self._random.random() < 0.3 and not operator.finished:
            self._random.choice((operator.depose, operator.shut_down))()

    async def _settle(self, operator):
        cast = self._operator, self._on_call
        self._operator = operator
        self._on_call = OnCall(self._journal, self._cloud, operator, self._stranger, self._promises)
        try:
            await self._trouble(operator)
            await self._reach_goal()
        finally:
            self._operator, self._on_call = cast
        self._weather.calm()
        await self._journal.wait(15)


KIND = Kind("snapshots", SnapshotHistory, EVENTS)
