"""Brings one record to what is wanted of it. Written once, for every type and for parts alike."""

from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import chain

from hearth.cloud.errors import QuotaExceeded, Refused
from hearth.cloud.markers import unmarked
from hearth.cloud.wire import Feature, Json
from hearth.engine.model import lifecycle
from hearth.engine.model.record import Doubt, Policy, Record, Tenure
from hearth.engine.model.report import Action
from hearth.engine.model.states import Stage
from hearth.engine.plan.adoption import Candidate
from hearth.engine.plan.baseline import Sieve, digests
from hearth.engine.plan.decisions import Decision, Differences, as_applied, decide
from hearth.engine.plan.names import Names
from hearth.engine.plan.upheavals import displace
from hearth.engine.plan.wants import Want, part_wants
from hearth.engine.runtime.context import RecordContext
from hearth.engine.runtime.control import together
from hearth.engine.runtime.holding import unsettled_by
from hearth.engine.runtime.waits import Subject
from hearth.engine.steps import read_back
from hearth.engine.steps.creation import Creation
from hearth.engine.steps.exclusives import Exclusives
from hearth.engine.steps.marking import Marking
from hearth.engine.steps.removal import Removal
from hearth.engine.steps.stepper import Stepper
from hearth.engine.steps.taking_back import SetBack, note_whole
from hearth.engine.steps.vanishing import existing, note_the_vanished
from hearth.resources.core.base import ResourceType
from hearth.resources.core.outcomes import Blocked, Failed, Reason
from hearth.resources.core.schema import Difference, Effect, Props


def _merged(*lists: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(chain(*lists)))


def _mendable(kind: ResourceType, found: Sequence[Difference], old: Props, new: Props) -> list[Difference]:
    return [each for each in found if kind.effect(each.property, old, new) is Effect.UPDATE]


@dataclass(eq=False)
class Realisation(Stepper):
    creation: Creation
    marking: Marking
    removal: Removal
    exclusives: Exclusives
    names: Names
    differences: Differences
    _intact: dict[Record, set[str]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._taking_back = self.exclusives.taking_back
        self._working = self._taking_back.lending.standing.working
        self._taking_back.bring_into_place = self._bring_into_place

    async def take_over(self, want: Want, candidate: Candidate) -> None:
        """Record an existing object as the Stack's own. It is marked when it is next realised."""
        ledger, record = self.ledger, candidate.record

        async def write() -> None:
            for part in candidate.parts:
                part.needs = list(want.needs)
            record.needs = _merged(want.needs, record.parts.values())
            if stale := [difference.property for difference in candidate.differences]:
                lifecycle.update(record, record.changed_at, stale)
                record.repairs = digests(record, candidate.differences)
            for each in (record, *candidate.parts):
                if not each.external:
                    each.exclusives = list(each.declared.exclusive(each.props))
                ledger.put(each)
            await ledger.flush()

        self.contexts.memory.taken_over.add(record.id)
        await self.retries.run(want.subject(), write)
        self.events.tell("Adopted", record)

    async def realise(self, want: Want, decision: Decision) -> Record:
        if decision.record and want.policy is not Policy.EXTERNAL:
            await self.marking.mark_adopted(decision.record, replacing=decision.action is Action.REPLACE)
        record = await self._begin(want, decision)
        # A copy that was never ready serves nobody, and may hold quota that the new one needs.
        copies = (copy for copy in self.ledger.at(want.path) if copy is not record)
        self.removal.doom(copy for copy in copies if not copy.was_ready and not copy.lent)
        self._working.add(record)
        while True:
            await self._taking_back.rest(record)
            with suppress(SetBack):
                await self._carry_out(want, record)
                self._working.discard(record)
                return record

    async def see_through(self, record: Record) -> None:
        """Ends a create or an update that the cloud is already working on, and gives up at a failure."""

        async def step(ctx: RecordContext) -> None:
            with suppress(Blocked, Refused):
                await self._bring_into_place(ctx)
                note_whole(ctx)
                lifecycle.finish(record, ctx.now())
                self.contexts.records.put(record)

        await self.run(record, step)

    async def _begin(self, want: Want, decision: Decision) -> Record:
        """Choose the record, and note in it what is about to be done."""
        record = decision.record
        if decision.action is Action.KEEP:
            assert record
            if record.is_going:  # it has begun to let go since it was decided on
                raise self.control.start_over()
            return record
        drift = self.differences.get(record.id, ()) if record else ()
        # A new object would not have the old one's other differences anyway.
        least = Effect.REPLACE if decision.action is Action.REPLACE else Effect.UPDATE
        repaired = [each for each in drift if decision.effects.get(each.property, 0) >= least]
        if decision.action is Action.REPLACE or record is None:
            record = want.new_record(self.contexts.records)
        elif record.stage is Stage.DELETING:
            await self.run(record, self._revive)

        async def write() -> None:
            former = None if record.props == want.props else record.props
            if record.doubt and record.doubt.sent is None:
                record.doubt = Doubt(record.doubt.until, former)
            record.props, record.pins, record.about = want.props, want.pins, want.type.about(want.props)
            record.secret = _merged(record.secret, want.secret)
            record.needs = _merged(record.needs, want.needs)
            record.exclusives = _merged(record.exclusives, want.type.exclusive(want.props))
            record.repairs = record.repairs | digests(record, repaired)
            if record.was_ready:
                record.updated_at = self.contexts.host.now()
                lifecycle.update(record, record.updated_at, decision.effects, former)
            else:
                record.answers = _merged(record.answers, want.answers)
            self.contexts.records.put(record)
            self.contexts.redact.learn_record(record)

        await self.retries.run(want.subject(), write)
        return record

    async def _carry_out(self, want: Want, record: Record) -> None:
        self.ownership.links.accept(record, want.props)
        if want.policy is Policy.EXTERNAL and not record.external:
            await self.run(record, self._hand_over)
        is_due = record.stage is not Stage.READY
        while is_due:
            await self.exclusives.look_ahead(record)
            await self._tend_parts(want, record)
            await self.exclusives.free_for(record)
            await self._taking_back.change(record, self._bring_into_place)
            # It may have let go of something meanwhile.
            parts = filter(None, map(self.ledger.get, record.parts.values()))
            is_due = record.was_ready and (record.recheck or any(part.lent for part in parts))
            if want.type.in_cloud and not is_due:
                self.events.tell("Updated" if record.was_ready else "Created", record)
        await self._set_policies(want, record)
        if record.left and want.policy is not Policy.EXTERNAL:
            raise self.control.start_over()
        self._finish(want, record)

    async def _set_policies(self, want: Want, owner: Record) -> None:
        """A part may be in another chunk, so it is retained durably before its owner counts as ready."""
        parts = want.type.parts(want.props) if owner.parts else {}
        for key, part in parts.items():
            record = self.ledger.get(owner.parts.get(key, ""))
            if record and not record.external:
                record.policy = Policy.RETAIN if part.retain else Policy.DELETE
                self.ledger.put(record)
        if owner.stage is not Stage.READY and any(part.retain for part in parts.values()):
            await self.retries.flush(Subject.of(owner))

    def _finish(self, want: Want, record: Record) -> None:
        if record.stage is not Stage.READY:
            note_whole(self.contexts.of(record))
        record.pins, record.secret = want.pins, list(want.secret)
        record.spare &= want.spare  # a member that stands in as one waits for the whole update to succeed
        record.needs = _merged(want.needs, record.parts.values())
        record.tenure = Tenure.UNMARKED if record.left else record.tenure
        if not want.owner:
            record.policy = want.policy
        lifecycle.finish(record, self.contexts.host.now())
        self.contexts.records.put(record)
        self._note_in_place(record)

        for part_record in self.ledger.parts_of(record):
            if part_record.id in record.parts.values():
                part_record.needs = list(want.needs)
                self.ledger.put(part_record)
                self._note_in_place(part_record)
            else:
                self.removal.doom([part_record])
        self.removal.watch(record)

    def _note_in_place(self, record: Record) -> None:
        self.retries.waits.clear(Subject.of(record))  # that of a step which a restart made needless
        self.removal.ordering.note_in_place(record)

    async def _tend_parts(self, want: Want, owner: Record) -> None:
        subject = want.subject()
        wants = await self.retries.run(subject, partial(part_wants, self.ledger, self.names, want, owner))
        for key, (part, wanted) in list(wants.items()):
            if part.optional and key not in owner.parts:
                is_due = not owner.physical_id or part.property in owner.stale
                if not (is_due and await self.retries.run(subject, partial(self._is_offered, wanted))):
                    del wants[key]
        if not wants and not owner.parts:
            return
        begun: dict[str, tuple[Want, Record]] = {}
        for key, (part, wanted) in wants.items():
            decision = await self.retries.run(subject, partial(self._decide_part, wanted, owner))
            begun[key] = wanted, await self._begin(wanted, decision)
            if owner.was_ready and owner.parts.get(key) != begun[key][1].id:
                lifecycle.update(owner, self.contexts.host.now(), [part.property])
        owner.parts = {key: record.id for key, (_, record) in begun.items()}
        owner.needs = _merged(owner.needs, owner.parts.values())
        self.ledger.put(owner)
        await together(self._carry_out(wanted, record) for wanted, record in begun.values())

    async def _is_offered(self, want: Want) -> bool:
        assert want.type.collection
        return await (await self.contexts.login(want.place)).offers(Feature(want.type.collection.api))

    async def _decide_part(self, want: Want, owner: Record) -> Decision:
        doomed = self.fates.doomed
        copies = [p for p in self.ledger.parts_of(owner) if p.path == want.path and p.id not in doomed]
        copies.sort(key=lambda part: -part.serial)
        # A plan shows a part only through its owner, so drift never has one replaced.
        mendable = {
            copy.id: _mendable(want.type, self.differences.get(copy.id, ()), copy.props, want.props)
            for copy in copies
        }
        decision = displace(
            decide(want.type, want.props, copies, mendable), self.contexts.prospects.displaced
        )
        want.props = as_applied(want.type, want.props, decision.kept)
        return decision

    async def _bring_into_place(self, ctx: RecordContext) -> None:
        await (self._update if ctx.record.was_ready else self._create)(ctx)

    async def _create(self, ctx: RecordContext) -> None:
        try:
            async with self._explaining(ctx):
                found = await self.creation.step(ctx)
        except Refused as refusal:
            may_be_a_name = not ctx.id and not isinstance(refusal, QuotaExceeded)
            if may_be_a_name and await self.names.unpin_the_dead(ctx.record):
                raise self.control.start_over() from None
            raise
        if ctx.type.in_cloud:
            await read_back.after_create(ctx, found, self.events)

    async def _update(self, ctx: RecordContext) -> None:
        record, ledger = ctx.record, self.ledger
        for follower in unsettled_by(ctx) if ctx.changed.intersection(ctx.type.unsettles) else ():
            if follower.in_cloud:
                follower.recheck = True
                ledger.put(follower)
            elif follower.traits.observes and follower.stage in (Stage.READY, Stage.UPDATING):
                lifecycle.update(follower, ctx.now(), [follower.traits.observes])
                ledger.put(follower)
        if ctx.type.in_cloud:
            await ctx.save()
        found = await existing(ctx)
        await self.ownership.require(record)
        if record.recheck:
            async with self._explaining(ctx):
                await ctx.type.regain(ctx, found)
            differing = await ctx.type.differences(ctx, unmarked(found))
            drift = Sieve(self.contexts, self.events).drift(ctx, differing)
            mendable = _mendable(ctx.type, drift, ctx.props, ctx.props)
            lifecycle.update(record, ctx.now(), [difference.property for difference in mendable])
            record.recheck = False
            await ctx.save()
        if record.stale and ledger.head.history.rollback:
            await self._accept_the_irreversible(ctx, found)
        if record.stale:
            if record not in self._intact:
                self._intact[record] = await read_back.before_update(ctx, found)
            async with self._explaining(ctx):
                await ctx.type.update(ctx, found)
            if ctx.type.in_cloud:
                await read_back.after_update(ctx, found, self._intact[record], self.events)

    async def _accept_the_irreversible(self, ctx: RecordContext, found: Json) -> None:
        """The update that is being taken back may have got further than the ledger knew."""
        kind, props = ctx.type, ctx.props
        doubtful = {
            name
            for old in ctx.earlier
            for name in ctx.changed
            if kind.effect(name, old, props) is Effect.REFUSE
        }
        differing = await kind.differences(ctx, unmarked(found)) if doubtful else ()
        actual = {each.property: each.actual for each in differing if each.property in doubtful}
        if lasting := {
            k: v for k, v in actual.items() if kind.effect(k, props | actual, props) is Effect.REFUSE
        }:
            lifecycle.accept(ctx.record, ctx.now(), lasting)
            raise ctx.start_over()

    @asynccontextmanager
    async def _explaining(self, ctx: RecordContext) -> AsyncIterator[None]:
        """The cause of a refusal may be the Stack's own to mend: an object that is gone."""
        try:
            yield
        except (Refused, Blocked) as refusal:
            causes = Reason.REJECTED, Reason.REFERENCE_NOT_FOUND
            rejected = refusal.reason in causes if isinstance(refusal, Blocked) else True
            may_be_gone = rejected and not isinstance(refusal, QuotaExceeded)
            if may_be_gone and await note_the_vanished(self.contexts, ctx.record):
                raise self.control.start_over() from None
            raise

    async def _revive(self, ctx: RecordContext) -> None:
        try:
            await ctx.type.finish(ctx, await existing(ctx))
        except Failed:
            lifecycle.delete(ctx.record, ctx.now())
            raise self.control.start_over() from None
        lifecycle.revive(ctx.record, ctx.now())
        ctx.record.recheck = True

    async def _hand_over(self, ctx: RecordContext) -> None:
        """The template now gives the Stack's own object as an `external_id`."""
        await existing(ctx)
        await self.ownership.unmark(ctx.record)
        self.ledger.give_up(ctx.record, Tenure.UNMARKED)
