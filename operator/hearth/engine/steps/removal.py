"""Removes records, for a delete and for an update alike. It reads the ledger alone, never a template."""

import asyncio
import copy
import logging
import math
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping

from hearth.cloud.errors import CloudError, Refused
from hearth.cloud.wire import Json
from hearth.engine.model.record import Policy, Record, Stage
from hearth.engine.plan.items import PlanItem
from hearth.engine.plan.keeping import is_retained
from hearth.engine.runtime.context import RecordContext
from hearth.engine.runtime.waits import MayStillLand, Subject
from hearth.engine.session import Session, in_cloud
from hearth.engine.steps.creation import LOOKING_FOR_OUTCOME, Creation
from hearth.engine.steps.holders import diagnose, own_records, record_of
from hearth.engine.steps.ordering import Ordering
from hearth.engine.steps.ownership import LEFT_AS_LINK, WHY_LEFT
from hearth.resources.outcomes import Blocked, InUse, Retrying, Waiting

logger = logging.getLogger(__name__)
_SETTLING_POLL = 5.0
# Each new plan starts a sweep over, so a copy that is found again and again would keep it from ending.
_MOST_RECHECKS = 4


class Removal:
    def __init__(self, session: Session, abandon: Collection[str] = ()) -> None:
        self.creation = Creation(session)
        self.ordering = Ordering(session)
        self.is_superseded: Callable[[Record], bool] = lambda _: False
        """Whether the plan is sure to remove this record, once the copy that follows it is in place."""
        self.steps: Mapping[str, PlanItem] = {}
        """Of the plan that is being carried out."""
        self._session = session
        self._abandon = abandon
        self._holding: set[str] = set()
        self._watched: set[str] = set()
        self._login = asyncio.Lock()
        self._cloud_lost = False

    def doom(self, records: Iterable[Record]) -> None:
        """Remove these records, and their parts, each as soon as nothing needs it."""
        session, ledger = self._session, self._session.ledger
        for record in records:
            if record.id in session.doomed or record not in ledger:
                continue
            session.doomed[record.id] = record
            self._holding.add(record.id)
            if record.state not in (Stage.DELETING, Stage.SETTLING):
                session.waits.clear(Subject.of(record))
            abandoned = self.is_abandoned(record)
            if abandoned and not record.container:
                record.abandoned = True
                ledger.put(record)
            elif is_retained(ledger, self.steps, record):
                session.retained.add(record.id)
            self.doom(ledger.parts_of(record))
            session.control.spawn((self._forget if abandoned else self._remove)(record))

    def tidy(self) -> None:
        """Go on with what needs no template: surplus and abandoned objects, and the watch for late calls."""
        ledger = self._session.ledger
        self.doom([r for r in ledger if r.copy_of or r.abandoned or r.state is Stage.SETTLING])
        for record in ledger:
            if record.was_ready:
                self.watch(record)

    def watch(self, record: Record) -> None:
        if record.settles_at and record.id not in self._watched:
            self._watched.add(record.id)
            self._session.control.spawn(self._sweep_while_live(record))

    def diagnose(self, ctx: RecordContext, refusal: InUse) -> Blocked | Waiting:
        """An old copy serves until the new one is in place, unless it holds up the way there."""
        if ctx.record.id not in self._session.doomed or self.ordering.is_hurried(ctx.record):
            holders = [record for holder in refusal.held_by for record in own_records(ctx, holder)]
            self.doom(filter(self.is_superseded, holders))
            for record in holders:  # one that is retained is no longer the Stack's to wait for
                if record.id in self._session.doomed:
                    self.ordering.hurry(record)
            strangers = any(not record_of(ctx, holder) for holder in refusal.held_by)
            if strangers and self._withdraw_unanswered():
                return Retrying(LOOKING_FOR_OUTCOME)
        return diagnose(ctx, refusal, self.ordering)

    def _withdraw_unanswered(self) -> bool:
        """What looks foreign may be the object of a create call whose record still awaits its turn."""
        session, ledger = self._session, self._session.ledger
        in_doubt = (record for record in ledger if record.settles_at and not record.physical_id)
        wholes = [ledger.get(record.owner) or record for record in in_doubt]
        idle = [
            record
            for record in wholes
            if not (record.was_ready or record.id in session.doomed or record.policy is Policy.RETAIN)
            and self.is_superseded(record)
        ]
        self.doom(idle)
        for record in idle:
            self.ordering.hurry(record)
        return bool(idle)

    async def objects_gone(self) -> None:
        """Wait until all that is doomed is gone, though a late create call may yet be waited out."""
        await self._session.control.until(self, lambda: not self._holding)

    async def records_gone(self) -> None:
        await self._session.control.until(self, lambda: not self._session.doomed)

    def is_abandoned(self, record: Record) -> bool:
        """Whether a user has asked to forget this record, its owner or a nested stack around it."""
        if record.abandoned or not self._abandon:
            return record.abandoned
        ledger = self._session.ledger
        if ledger.head.deleting and ledger.head.id in self._abandon:
            return True
        prefixes = [record.path[:end] for end, letter in enumerate(record.path) if letter == "/"]
        around = [other for path in prefixes for other in ledger.at(path) if other.container]
        named = [record, *around, *filter(None, [ledger.get(record.owner)])]
        return any(entry in self._abandon for r in named for entry in r.entries)

    async def _forget(self, record: Record) -> None:
        """The cloud may be lost for good, so logging in and unmarking are each tried once."""
        session = self._session
        await session.persist(Subject.of(record), session.ledger.flush)
        if record.physical_id and in_cloud(record) and record.policy is not Policy.EXTERNAL:
            proven = False
            try:
                proven = await self._cloud_answers() and not await self._unmark(record)
            except (CloudError, Blocked, Waiting) as error:
                logger.warning("%s keeps its marker: %s", record.path, session.redact(str(error)))
            record.left = not proven
        await self._disown(record)
        await self._leave_links(record)
        session.tell("Abandoned", record, warning=True)
        if record.physical_id and not (self._cloud_lost or session.ledger.head.id in self._abandon):
            # Only this object was abandoned, and not a second one that a late call may yet make.
            record.foreign, record.abandoned = [*record.foreign, record.physical_id], not record.settles_at
            await self._outwait_late_calls(record)
        self._drop(record)

    async def _cloud_answers(self) -> bool:
        async with self._login:
            if not self._cloud_lost:
                try:
                    await self._session.login()
                except (CloudError, Blocked):
                    self._cloud_lost = True
        return not self._cloud_lost

    async def _sweep_while_live(self, record: Record) -> None:
        """Once the record is doomed, its removal sweeps."""
        session, look = self._session, self._sweep(record)

        async def step() -> None:
            if record.id not in session.doomed and record in session.ledger:
                await look(await session.enter(record))
                if record in session.ledger:
                    session.ledger.put(record)

        await session.persist(Subject(record.path, record.type, topic=f"sweep {record.id}"), step)

    def _sweep(self, record: Record) -> Callable[[RecordContext], Awaitable[None]]:
        """A step that watches a record in doubt until no call can land, and removes the surplus copies."""
        session, answering_since = self._session, math.inf
        # A Neutron that has just started lists nothing while it loads its policy rules.
        warming_up = min(_SETTLING_POLL, session.host.settle_time / 4)

        async def look(ctx: RecordContext) -> None:
            nonlocal answering_since
            started, since, answering_since = ctx.now(), answering_since, math.inf
            async with self.creation.one_at_a_time(ctx):
                self.doom([self._surplus(record, found) for found in await self.creation.strays(ctx)])
            answering_since = min(since, started)
            if started < (ends := max(record.settles_at, answering_since + warming_up)):
                wait = min(_SETTLING_POLL, max(ends - ctx.now(), 0))
                raise MayStillLand(
                    "A create call that went unanswered may still land.", after=wait, expected=True
                )
            record.settles_at, record.sent_props = 0.0, None

        return look

    async def _remove(self, record: Record) -> None:
        session = self._session
        if record.state is not Stage.SETTLING:
            await self.ordering.until_free(record)
            if record.may_exist and not record.container and record.policy is not Policy.EXTERNAL:
                await session.attend(record, self._let_go)
            if record.container and record.id in session.retained:
                await self._retain_stragglers(record)
            if not session.is_departing(record):
                await self._disown(record)
                await self._leave_links(record)
        await self._outwait_late_calls(record)
        self._drop(record)
        if record.copy_of and not session.ledger.head.deleting:
            self._recheck_claimants(record)

    async def _outwait_late_calls(self, record: Record) -> None:
        if record.settles_at:
            record.physical_id, record.needs, record.claims = "", [], []
            self._session.move(record, Stage.SETTLING)
            self._released(record)
            await self._session.attend(record, self._sweep(record))

    async def _retain_stragglers(self, container: Record) -> None:
        """Where edges form a ring, a nested stack goes before its members."""
        session, ledger = self._session, self._session.ledger
        ledger.retain([member for member in ledger.inside(container.path) if member.id in session.retained])
        await session.persist(Subject.of(container), ledger.flush)

    def _recheck_claimants(self, surplus: Record) -> None:
        """A call that landed late may have taken something from the resource that has it now."""
        session = self._session
        session.landed_late[surplus.copy_of] += 1
        if session.landed_late[surplus.copy_of] > _MOST_RECHECKS:
            return
        for claim in session.type_of(surplus).exclusive(surplus.props):
            for other in session.ledger.claiming(claim):
                if other.was_ready and other.id != surplus.copy_of and other.id not in session.doomed:
                    other.recheck = True
                    session.context(other).plan_again()

    async def _let_go(self, ctx: RecordContext) -> None:
        session, record = self._session, ctx.record
        if record.left:
            return
        if not record.physical_id:
            async with self.creation.one_at_a_time(ctx):
                if not (strays := await self.creation.strays(ctx)):
                    return
                record.physical_id = str(strays[0]["id"])
                session.ledger.put(record)
        if record.id in session.retained:
            session.ledger.retain([record, *session.ledger.parts_of(record)])
        if record.needs_marker or session.policy_of(record) is Policy.RETAIN:
            await session.ownership.require(record)
        record.refused = False
        session.move(record, Stage.DELETING)
        # A reverted spec would take it for a live one, and no look-up finds a soft-deleted server again.
        # A backup takes the marker off, and a claim would then give the volume up.
        # What is retained must say so itself before its owner or its nested stack leaves the ledger.
        plain = record.policy is Policy.DELETE and not (record.settles_at or record.copy_of)
        if not (plain and session.ledger.head.deleting):
            await session.ledger.flush()
        policy = session.policy_of(record)
        if policy is Policy.RETAIN:
            await self._unmark(record)
            session.tell("Retained", record)
            return
        try:
            if policy is Policy.SNAPSHOT and record.was_ready and (found := await ctx.type.read(ctx)):
                await ctx.type.snapshot(ctx, found)
            await ctx.type.delete(ctx)
        except InUse as refusal:
            record.refused = True
            raise self.diagnose(ctx, refusal) from None
        except Refused:
            record.refused = True
            raise
        if ctx.type.in_cloud:
            self.ordering.note_deleted(record)
            session.tell("Deleted", record)

    async def _disown(self, record: Record) -> None:
        """An object that stays must not pass for the late outcome of a create call with the same key."""
        ledger = self._session.ledger
        if record.physical_id and (doubting := ledger.in_doubt(record.type)):
            for other in doubting:
                other.foreign = list(dict.fromkeys([*other.foreign, record.physical_id]))
                ledger.put(other)
            await self._session.persist(Subject.of(record), ledger.flush)

    async def _leave_links(self, record: Record) -> None:
        """Once a record that was given up is gone, nothing shows that its links are not the Stack's."""
        session = self._session
        if record.left:
            for link in session.ownership.links.of(record):
                session.ownership.leave(link, LEFT_AS_LINK, as_link=True)
            await session.persist(Subject.of(record), session.ledger.flush)

    async def _unmark(self, record: Record) -> bool:
        """True if the object had been let go already."""
        try:
            return await self._session.ownership.unmark(record) in WHY_LEFT
        except Refused:
            self._session.tell("MarkerKept", record, "The cloud refused to unmark", warning=True)
            return False

    def _surplus(self, original: Record, found: Json) -> Record:
        record = self._session.new_record(original.path, original.type)
        record.copy_of, record.physical_id, record.user_id = original.id, str(found["id"]), original.user_id
        record.props = original.props if original.sent_props is None else original.sent_props
        record.secret, record.name = original.secret, original.name
        record.data, record.needs = copy.deepcopy(original.data), list(original.needs)
        self._session.ledger.put(record)
        self._session.tell("DuplicateFound", record, "Removing a late second copy of", warning=True)
        return record

    def _drop(self, record: Record) -> None:
        ledger = self._session.ledger
        self._session.waits.clear(Subject.of(record))
        if record.adopted and not ledger.head.deleting:
            ledger.head.spent_adoptions.append(record.adopted)
            ledger.put_head()
        ledger.remove(record)
        self._session.doomed.pop(record.id, None)
        self._released(record)

    def _released(self, record: Record) -> None:
        self._holding.discard(record.id)
        self.ordering.changed(record)
        self._session.control.notify(self)
        self._session.host.on_change()
