"""Brings one record to what is wanted of it. Written once, for every type and for parts alike."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from functools import partial

from hearth.cloud.errors import QuotaExceeded, Refused
from hearth.cloud.markers import unmarked
from hearth.cloud.wire import Json
from hearth.engine.model.record import Policy, Record, Stage
from hearth.engine.model.report import Action
from hearth.engine.plan.adoption import Candidate
from hearth.engine.plan.decisions import Decision, Differences, decide
from hearth.engine.plan.names import Names
from hearth.engine.plan.wants import Want, part_wants
from hearth.engine.runtime.context import RecordContext
from hearth.engine.runtime.control import together
from hearth.engine.runtime.waits import Subject
from hearth.engine.session import Session, in_cloud
from hearth.engine.steps.exclusives import Exclusives
from hearth.engine.steps.marking import mark_adopted
from hearth.engine.steps.removal import Removal
from hearth.engine.steps.vanishing import note_the_vanished
from hearth.resources.outcomes import Blocked, Failed, InUse, Reason
from hearth.resources.schema import Effect


def _merged(*lists: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(item for items in lists for item in items))


class Realisation:
    def __init__(self, session: Session, removal: Removal, names: Names, differences: Differences) -> None:
        self._session = session
        self._removal = removal
        self._names = names
        self._differences = differences
        self._exclusives = Exclusives(session, removal)

    async def take_over(self, want: Want, candidate: Candidate) -> None:
        """Record an existing object as the Stack's own. It is marked when it is next realised."""
        ledger, record = self._session.ledger, candidate.record

        async def write() -> None:
            for part in candidate.parts:
                part.needs = list(want.needs)
            record.needs = _merged(want.needs, list(record.parts.values()))
            record.stale = _merged([difference.property for difference in candidate.differences])
            for each in (record, *candidate.parts):
                if each.policy is not Policy.EXTERNAL:
                    each.claims = list(self._session.type_of(each).exclusive(each.props))
                ledger.put(each)
            await ledger.flush()

        self._session.taken_over.add(record.id)
        await self._session.persist(Subject(want.path, want.type.name), write)
        self._session.tell("Adopted", record)

    async def realise(self, want: Want, decision: Decision) -> Record:
        if decision.record and want.policy is not Policy.EXTERNAL:
            await mark_adopted(self._session, decision.record, replacing=decision.action is Action.REPLACE)
        record = await self._begin(want, decision)
        if not want.owner:
            # A copy that was never ready serves nobody, and may hold quota that the new one needs.
            copies = self._session.ledger.at(want.path)
            self._removal.doom(copy for copy in copies if copy is not record and not copy.was_ready)
        await self._carry_out(want, record)
        return record

    async def _begin(self, want: Want, decision: Decision) -> Record:
        """Choose the record, and note in it what is about to be done."""
        session, record = self._session, decision.record
        if decision.action is Action.KEEP:
            assert record
            return record
        if decision.action is Action.REPLACE or record is None:
            record = want.new_record(session)
        elif record.state is Stage.DELETING:
            await session.attend(record, self._revive)

        async def write() -> None:
            if record.props != want.props and record.props not in record.earlier:
                record.earlier = [*record.earlier, record.props]
                if record.settles_at and record.sent_props is None:
                    record.sent_props = record.props
            record.props, record.pins, record.about = want.props, want.pins, want.type.about(want.props)
            record.secret = _merged(record.secret, want.secret)
            record.needs = _merged(record.needs, want.needs)
            record.claims = _merged(record.claims, list(want.type.exclusive(want.props)))
            if record.was_ready:
                record.stale = _merged(record.stale, list(decision.effects))
            else:
                record.answers = _merged(record.answers, want.answers)
            session.move(record, Stage.UPDATING if record.was_ready else Stage.CREATING)
            session.redact.learn_record(record)

        await session.persist(Subject(want.path, want.type.name), write)
        return record

    async def _carry_out(self, want: Want, record: Record) -> None:
        session = self._session
        if want.policy is Policy.EXTERNAL and record.policy is not Policy.EXTERNAL:
            await session.attend(record, self._hand_over)
        if record.state is not Stage.READY:
            await self._tend_parts(want, record)
            await self._exclusives.free_for(record, list(want.type.exclusive(want.props)))
            await session.attend(record, self._update if record.was_ready else self._create)
            if want.type.in_cloud:
                session.tell("Updated" if record.was_ready else "Created", record)
        await self._set_policies(want, record)
        if record.left and want.policy is not Policy.EXTERNAL:
            raise session.control.start_over()
        self._finish(want, record)

    async def _set_policies(self, want: Want, owner: Record) -> None:
        """A part may be in another chunk, so it is retained durably before its owner counts as ready."""
        ledger = self._session.ledger
        parts = want.type.parts(want.props) if owner.parts else {}
        for key, part in parts.items():
            record = ledger.get(owner.parts.get(key, ""))
            if record and record.policy is not Policy.EXTERNAL:
                record.policy = Policy.RETAIN if part.retain else Policy.DELETE
                ledger.put(record)
        if owner.state is not Stage.READY and any(part.retain for part in parts.values()):
            await self._session.persist(Subject.of(owner), ledger.flush)

    def _finish(self, want: Want, record: Record) -> None:
        session, ledger = self._session, self._session.ledger
        if record.state is not Stage.READY:
            reference = want.type.reference(session.context(record))
            record.reference = None if reference == record.physical_id else reference
            session.redact.learn_record(record)
            record.attributes = {
                name: value
                for name, value in record.attributes.items()
                if not want.type.follows(name, record.stale)
            }
            record.claims = list(want.type.exclusive(want.props))
            record.earlier, record.stale, record.was_ready = [], [], True
        record.pins, record.secret, record.spare = want.pins, list(want.secret), want.spare
        record.needs = _merged(want.needs, list(record.parts.values()))
        record.left = record.reclaimable = False
        if not want.owner:
            record.policy = want.policy
        session.move(record, Stage.READY)
        self._settle(record)

        for part_record in ledger.parts_of(record):
            if part_record.id in record.parts.values():
                part_record.needs = list(want.needs)
                ledger.put(part_record)
                self._settle(part_record)
            else:
                self._removal.doom([part_record])
        self._removal.watch(record)

    def _settle(self, record: Record) -> None:
        self._session.waits.clear(Subject.of(record))  # that of a step which a restart made needless
        self._removal.ordering.settle(record)

    async def _tend_parts(self, want: Want, owner: Record) -> None:
        session = self._session
        subject = Subject(want.path, want.type.name)
        wants = await session.persist(subject, partial(part_wants, session, self._names, want, owner))
        if not wants and not owner.parts:
            return
        begun: dict[str, tuple[Want, Record]] = {}
        for key, (part, wanted) in wants.items():
            decision = await session.persist(subject, partial(self._decide_part, wanted, owner))
            begun[key] = wanted, await self._begin(wanted, decision)
            if owner.was_ready and owner.parts.get(key) != begun[key][1].id:
                owner.stale = _merged(owner.stale, [part.property])
        owner.parts = {key: record.id for key, (_, record) in begun.items()}
        owner.needs = _merged(owner.needs, list(owner.parts.values()))
        session.ledger.put(owner)
        await together(self._carry_out(wanted, record) for wanted, record in begun.values())

    async def _decide_part(self, want: Want, owner: Record) -> Decision:
        session = self._session
        copies = [
            p for p in session.ledger.parts_of(owner) if p.path == want.path and p.id not in session.doomed
        ]
        copies.sort(key=lambda part: -part.serial)
        # A plan shows a part only through its owner, so drift never has one replaced.
        mendable = {
            copy.id: [
                difference
                for difference in self._differences.get(copy.id, ())
                if want.type.effect(difference.property, copy.props, want.props) is Effect.UPDATE
            ]
            for copy in copies
        }
        return decide(want.type, want.props, copies, mendable)

    async def _create(self, ctx: RecordContext) -> None:
        try:
            async with self._explaining(ctx):
                await self._removal.creation.step(ctx)
        except Refused as refusal:
            may_be_a_name = not ctx.id and not isinstance(refusal, QuotaExceeded)
            if may_be_a_name and await self._names.unpin_the_dead(ctx.record):
                raise self._session.control.start_over() from None
            raise

    async def _update(self, ctx: RecordContext) -> None:
        record, ledger = ctx.record, self._session.ledger
        for follower in ledger.about(record) if ctx.changed.intersection(ctx.type.unsettles) else ():
            if in_cloud(follower):
                follower.recheck = True
                ledger.put(follower)
        if ctx.type.in_cloud:
            await ctx.save()
        found = await self._existing(ctx)
        await self._session.ownership.require(record)
        if record.recheck:
            async with self._explaining(ctx):
                await ctx.type.regain(ctx, found)
            differing = [
                difference.property for difference in await ctx.type.differences(ctx, unmarked(found))
            ]
            mendable = [
                name for name in differing if ctx.type.effect(name, ctx.props, ctx.props) is Effect.UPDATE
            ]
            record.stale, record.recheck = _merged(record.stale, mendable), False
            await ctx.save()
        if record.stale:
            async with self._explaining(ctx):
                await ctx.type.update(ctx, found)

    @asynccontextmanager
    async def _explaining(self, ctx: RecordContext) -> AsyncIterator[None]:
        """The cause of a refusal may be the Stack's own to mend: an old copy, or an object that is gone."""
        try:
            yield
        except InUse as refusal:
            raise self._removal.diagnose(ctx, refusal) from None
        except (Refused, Blocked) as refusal:
            rejected = refusal.reason is Reason.REJECTED if isinstance(refusal, Blocked) else True
            may_be_gone = rejected and not isinstance(refusal, QuotaExceeded)
            if may_be_gone and await note_the_vanished(self._session, ctx.record):
                raise self._session.control.start_over() from None
            raise

    async def _revive(self, ctx: RecordContext) -> None:
        try:
            await ctx.type.finish(ctx, await self._existing(ctx))
        except Failed:
            ctx.record.refused = False
            raise self._session.control.start_over() from None
        ctx.record.refused, ctx.record.recheck = False, True

    async def _hand_over(self, ctx: RecordContext) -> None:
        """The template now gives the Stack's own object as an `external_id`."""
        await self._existing(ctx)
        await self._session.ownership.unmark(ctx.record)
        self._session.ledger.give_up(ctx.record)

    async def _existing(self, ctx: RecordContext) -> Json:
        if (found := await ctx.type.read(ctx)) is None:
            ctx.record.vanished = True
            raise self._session.control.start_over()
        return found
