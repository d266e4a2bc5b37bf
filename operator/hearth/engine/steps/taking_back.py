"""Gives back what was let go: once the change is made, or else when it has failed for good.

After such a setback the change rests, or each new try would interrupt the object that still serves.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial

from msgspec.structs import replace

from hearth.cloud.errors import CloudError, Refused
from hearth.engine.model import lifecycle
from hearth.engine.model.record import Record, Setback, Wait
from hearth.engine.model.states import DeleteRefused, Remaking, Stage
from hearth.engine.plan.outputs import mend_outputs
from hearth.engine.runtime.context import RecordContext
from hearth.engine.runtime.links import references
from hearth.engine.runtime.waits import Subject, explain
from hearth.engine.steps import strays
from hearth.engine.steps.lending import Lending
from hearth.engine.steps.stepper import Stepper
from hearth.engine.steps.vanishing import existing
from hearth.resources.core.outcomes import Blocked, Reason, Waiting
from hearth.resources.helpers.lookups import map_references

Step = Callable[[RecordContext], Awaitable[None]]

_FAILURES = (
    *(Reason.REJECTED, Reason.FORBIDDEN, Reason.NEEDS_ADMIN, Reason.QUOTA_EXCEEDED),
    *(Reason.RESOURCE_ERROR, Reason.IN_USE, Reason.REFERENCE_NOT_FOUND),
)
# Seconds for which a failure must last: one that is final, and one that may pass.
_FINAL_AFTER, _PASSING_AFTER = 3.0, 120.0
# Seconds of the first rest. Quota is checked before anything is taken again, so that one can be short.
_REST, _REST_FOR_QUOTA, _LONGEST_REST = 300.0, 10.0, 86400.0
# A request that is rejected a second time will seldom fare better later.
_GROWTH, _GROWTH_IF_REJECTED = 3, 12


class SetBack(Exception):
    """The change has failed for good. `rest` puts back what was let go for it."""


@dataclass(eq=False)
class TakingBack(Stepper):
    lending: Lending
    bring_into_place: Step = field(init=False)
    """Creates or updates a record's object as that record says. `Realisation` supplies it."""
    _watched: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._standing, self._removal = self.lending.standing, self.lending.removal
        self.lending.on_loan, self._removal.persevere = self._watch, self._persevere

    async def change(self, record: Record, step: Step) -> None:
        """Runs a step until it returns, while others let go for it. Raises `SetBack`."""
        await self.repeat(record, Subject.of(record), partial(self.lending.try_step, record, step))

    async def repeat(self, record: Record, subject: Subject, work: Callable[[], Awaitable[None]]) -> None:
        """For any work on the record's behalf. Raises `SetBack`."""
        first_failed: float | None = None

        async def once() -> bool:
            nonlocal first_failed
            try:
                await work()
            except (Blocked, Refused) as error:
                if self.ledger.head.deleting or not (takers := self._takers_for(record)):
                    raise
                first_failed = first_failed or self.contexts.host.now()
                self._set_back(record, takers, self._lasting(subject, error, first_failed))
                return False
            return True

        if not await self.retries.run(subject, once):
            await self.retries.flush(subject)
            raise SetBack

    async def rest(self, record: Record) -> None:
        """Returns when a change that was set back is to be tried again."""
        if record.setback and record.setback.until:
            await self.retries.run(Subject.of(record), partial(self._rest, record, record.setback))
            record.setback = replace(record.setback, until=0)
            self.lending.looked_ahead.discard(record)

    async def _persevere(self, record: Record, step: Step) -> None:
        if record.is_going:
            await self.rest(record)
        while True:
            try:
                return await self.change(record, step)
            except SetBack:
                await self.rest(self.ledger.whole(record))

    # When the change is made.

    def _watch(self, lender: Record, taker_id: str) -> None:
        taker = self.ledger.get(taker_id)
        if taker and taker.id not in self._watched and self._standing.is_settled(lender):
            self._watched.add(taker.id)
            self._removal.spawn_along(self._return_after(taker))

    async def _return_after(self, taker: Record) -> None:
        def is_made() -> bool:
            stays = taker.stage is Stage.READY and taker.id not in self.fates.doomed
            return stays or self._removal.ordering.is_gone(taker)

        await self.control.until(taker.id, is_made)
        self._watched.discard(taker.id)
        outdated = False
        for lender in filter(self._standing.is_settled, self.lending.lenders_to(taker)):
            read = lender.attributes, lender.physical_id or lender.former_id
            await self.retries.run(Subject.of(lender), partial(self._take_back, lender))
            outdated |= read != (lender.attributes, lender.physical_id)
        if outdated:  # others were given values that it no longer has
            raise self.control.start_over()

    async def _take_back(self, lender: Record) -> None:
        if lender.lent and lender in self.ledger and not self._standing.is_working(lender):
            await self.lending.try_step(lender, self._restore)

    async def _restore(self, ctx: RecordContext) -> None:
        record, doomed = ctx.record, ctx.record.id in self.fates.doomed
        if not record.lent or (doomed and (record.is_going or not record.was_ready)):
            record.lent = {}
            return
        # A port may have gone along with the interface that held it.
        if isinstance(record.state, DeleteRefused) and await ctx.type.read(ctx):
            lifecycle.revive(record, ctx.now())
        elif record.is_going:
            await self.lending.unmake(ctx)
        await self.bring_into_place(ctx)
        if record.former_id not in ("", record.physical_id):
            others = ctx.type.renewed(ctx, await existing(ctx))
            for former, new in {record.former_id: record.physical_id, **others}.items():
                self._follow(record, former, new)
        if not self._standing.is_working(record):
            note_whole(ctx)
            lifecycle.finish(record, ctx.now())
            self.contexts.records.put(record)

    def _follow(self, remade: Record, former: str, new: str) -> None:
        """What named the former object is given the new one."""
        taker = next(iter(remade.lent.values()))

        def renew(kind: str, value: str) -> str:
            return new if value == former else value

        mend_outputs(self.ledger, former, remade.physical_id)
        # Edges do not tell: one may lead only to the nested stack that the object is in.
        for user in sorted((each for each in self.ledger if each.in_cloud), key=lambda each: each.serial):
            if (
                former not in references(user)
                or user.id in self.fates.doomed
                or self._standing.is_working(user)
            ):
                continue
            keys = list(user.declared.parts(user.props))  # they may be made from ids
            user.props = map_references(user.declared.properties, user.props, renew)
            new_keys = dict(zip(keys, user.declared.parts(user.props), strict=True))
            user.parts = {new_keys.get(key, key): part for key, part in user.parts.items()}
            user.about = user.declared.about(user.props)
            if user.was_ready and not (user.external or user.is_going):
                self.lending.note(user, [f"{remade.traits.kind}:{former}"], taker)
                if user.traits.is_link:  # it went with the former object
                    lifecycle.delete(user, self.contexts.host.now())
                    self.lending.forget_object(user)
            self.ledger.put(user)

    # When it has failed.

    def _takers_for(self, record: Record) -> list[Record]:
        """Its own resource, and those that took something from what the resource's old copy relies on."""
        ledger, whole = self.ledger, self.ledger.whole(record)
        old = [] if whole.was_ready else [copy for copy in ledger.at(whole.path) if copy.was_ready]
        relied_on = filter(None, (ledger.get(needed) for copy in old for needed in copy.needs))
        outgoing = [each for each in relied_on if each.lent and self._standing.is_outgoing(each)]
        others = filter(None, (ledger.get(taker) for each in outgoing for taker in each.lent.values()))
        return [each for each in dict.fromkeys([whole, *others]) if self._owed(each)]

    def _owed(self, taker: Record) -> list[Record]:
        """A lender that is having its turn is on its way to its new values."""
        return [each for each in self.lending.lenders_to(taker) if not self._standing.is_working(each)]

    def _lasting(self, subject: Subject, error: Exception, first_failed: float) -> Wait:
        """Raises, unless the error has lasted. It is reported as stuck only once all is put back."""
        blocked, waits = explain(error), self.retries.waits
        if blocked.reason not in _FAILURES:
            raise error
        if excuse := self.retries.excuse(subject, error):
            raise excuse
        passing = Blocked(blocked.reason, str(blocked), held_by=blocked.held_by, final=False)
        passing.__cause__ = error
        waits.failed(subject, passing)
        wait = waits.entries[subject.key].wait
        # A wait can be older than this failure, and one refusal may be a fluke.
        due = max(first_failed + _FINAL_AFTER, 0 if blocked.final else wait.since + _PASSING_AFTER)
        if self.contexts.host.now() < due:
            raise passing
        return wait

    def _set_back(self, failed: Record, takers: list[Record], cause: Wait) -> None:
        now, revision = self.contexts.host.now(), self.ledger.head.attempted_revision
        whole = self.ledger.whole(failed)
        for taker in takers:
            count = taker.setback.count if taker.setback and taker.setback.revision == revision else 0
            is_checked = cause.reason is Reason.QUOTA_EXCEEDED and taker is whole
            growth = _GROWTH_IF_REJECTED if cause.reason is Reason.REJECTED else _GROWTH
            rest = min((_REST_FOR_QUOTA if is_checked else _REST) * growth**count, _LONGEST_REST)
            message = cause.message if taker is whole else f"{whole.path} has failed: {cause.message}"
            noted = replace(cause, message=self.contexts.redact(message), since=now)
            taker.setback = Setback(noted, revision, now + rest, min(count + 1, 20))
            if taker.stage is Stage.READY and taker.id not in self.fates.doomed:
                lifecycle.update(taker, now, ())
            self.ledger.put(taker)
        if takers != [whole]:  # the others have had their turn
            raise self.control.start_over()

    async def _rest(self, record: Record, setback: Setback) -> None:
        cause, head = setback.cause, self.ledger.head
        is_asked_to = self.contexts.memory.retried_at > cause.since
        if setback.revision != head.attempted_revision or head.deleting or is_asked_to:
            return
        if self.contexts.host.now() >= setback.until:
            return
        try:
            await self._put_back(record)
            outcome = "What had made way for it is back in service."
        except (Blocked, CloudError) as error:
            outcome = f"What had made way for it is not back yet: {error}"
        advice = "It is tried again after a pause, or at once with `hearth retry`."
        message = f"{cause.message.rstrip('.')}. {outcome} {advice}"
        raise Blocked(cause.reason, message, held_by=cause.held_by)

    async def _put_back(self, taker: Record) -> None:
        """After a restart their order is not known, so one that fails or is slow holds up no other."""
        await self._reclaim(taker)
        tried, failures, waits = set[Record](), list[Exception](), list[Exception]()
        while lender := self._next_owed(taker, tried):
            tried.add(lender)
            try:
                await self._take_back(lender)
                if failures and not lender.lent:  # it may be what they lacked
                    tried, failures = {lender}, []
            except (Blocked, CloudError) as error:
                failures.append(error)
            except Waiting as waiting:
                waits.append(Waiting(f"It has failed, and {lender.path} is being put back: {waiting}"))
        if waits or failures:
            raise (waits or failures)[0]

    def _next_owed(self, taker: Record, tried: set[Record]) -> Record | None:
        """One that names an object which has yet to be made again waits for that."""
        owed = self._owed(taker)
        missing = {each.former_id or each.physical_id for each in owed if each.former_id or each.is_going}
        untried = (each for each in owed if each not in tried)
        return next((each for each in untried if missing.isdisjoint(references(each))), None)

    async def _reclaim(self, taker: Record) -> None:
        """A new object gives up what it has taken. An updated one keeps it, since it has nothing else."""
        owed = self._owed(taker)
        is_new = taker.made_in == self.ledger.head.history.change
        if not owed or (taker.was_ready and not is_new and not any(each.path == taker.path for each in owed)):
            return
        holds = {hold for lender in owed for hold in lender.lent}
        for record in (taker, *self.ledger.parts_of(taker)):
            if record.may_exist and not record.was_ready:
                await self.once(record, _clear_away)
            elif record.was_ready and (had := [value for value in record.exclusives if value in holds]):
                await self.lending.lend(record, had, taker.id)


def note_whole(ctx: RecordContext) -> None:
    """For a record whose object has just been made or changed, and is about to count as ready."""
    record, declared = ctx.record, ctx.type
    reference = declared.reference(ctx)
    record.reference = None if reference == record.physical_id else reference
    ctx.contexts.redact.learn_record(record)
    outdated = {name for name in record.attributes if declared.follows(name, record.stale)}
    record.attributes = {k: v for k, v in record.attributes.items() if k not in outdated}
    record.exclusives = list(declared.exclusive(record.props))
    record.lent, record.former_id, record.setback = {}, "", None


async def _clear_away(ctx: RecordContext) -> None:
    """The object never became ready, and may only be the outcome of an unanswered call."""
    if not (ctx.id or await strays.take(ctx)):
        return
    if not isinstance(ctx.record.state, Remaking):
        lifecycle.remake(ctx.record)
        await ctx.save()
    await ctx.type.delete(ctx)
    lifecycle.cleared(ctx.record)
