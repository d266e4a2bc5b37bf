"""Has the Stack's own objects let go of what a change needs.

A loan is durable in the lender's record before any call, and names the taker: the record whose change asked
for it. The lender is no longer ready, so its next turn takes back what it gave. `taking_back.py` serves
those that have no turn to come.
"""

from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NoReturn, TypeVar

from hearth.cloud.errors import Refused
from hearth.engine.model import lifecycle
from hearth.engine.model.record import Record
from hearth.engine.model.states import DeleteRefused, Stage
from hearth.engine.runtime.context import RecordContext
from hearth.engine.runtime.control import together
from hearth.engine.runtime.holding import letting_go, records_behind
from hearth.engine.steps.lookahead import look_ahead
from hearth.engine.steps.removal import Removal
from hearth.engine.steps.standing import Standing
from hearth.engine.steps.stepper import Stepper
from hearth.resources.core.outcomes import Blocked, Holder, InUse, Retrying, Waiting

T = TypeVar("T")

_LOOK_AGAIN_AFTER = 5.0
# A holder that is still named after it has let go this often is reported.
_MOST_ASKED = 3


class _MustGo(Exception):
    """An old copy cannot be deleted without others that could not be made again."""


@dataclass
class _Holders:
    """Those that a refusal names, by what can be done about them."""

    lenders: dict[Record, list[str]] = field(default_factory=lambda: defaultdict(list))
    named: dict[Record, Holder] = field(default_factory=dict)
    moving: list[Record] = field(default_factory=list)
    going: list[Holder] = field(default_factory=list)
    staying: list[Holder] = field(default_factory=list)


@dataclass(eq=False)
class Lending(Stepper):
    removal: Removal
    on_loan: Callable[[Record, str], None] = lambda lender, taker: None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.standing = Standing(self.removal)
        self.looked_ahead: set[Record] = set()
        self._asked: Counter[tuple[Record, Record]] = Counter()
        self._lenders: defaultdict[str, dict[Record, None]] = defaultdict(dict)
        for record in self.ledger:
            for taker in record.lent.values():
                self._lenders[taker][record] = None

    def lenders_to(self, taker: Record) -> list[Record]:
        """In the order in which they can take back, without its own parts."""
        noted = (each for each in self._lenders.get(taker.id, ()) if taker.id in each.lent.values())
        return [each for each in noted if each in self.ledger and self.ledger.whole(each) is not taker]

    async def try_step(self, record: Record, step: Callable[[RecordContext], Awaitable[T]]) -> T:
        """One try. If the Stack's own objects are in the way, they let go."""
        try:
            return await self.once(record, step)
        except InUse as refusal:
            urgent = record.id not in self.fates.doomed or self.removal.ordering.is_hurried(record)
            await self._make_way(record, refusal, self.ledger.whole(record).id, urgent)

    async def lend(self, lender: Record, holds: Sequence[str], taker: str, *, urgent: bool = True) -> bool:
        """One try. False if it cannot let go. `taker` is a record's id, or empty for another Stack."""
        whole = self.ledger.whole(lender)
        untouched = [each for each in dict.fromkeys((lender, whole)) if not each.lent and not each.is_going]
        ready = [each for each in untouched if each.stage is Stage.READY]
        try:
            try:
                if await self.once(lender, partial(self._let_go, holds, taker)):
                    return True
            except InUse as refusal:
                await self._make_way(lender, refusal, taker, urgent)
        except _MustGo:
            pass
        except (Blocked, Refused):
            if isinstance(lender.state, DeleteRefused) and lender.lent.keys() <= set(holds):
                untouched.append(lender)  # an earlier try may have been cut short
            self._call_off(untouched, ready)
            raise
        self._call_off(untouched, ready)
        return False

    async def look_ahead(self, taker: Record, lenders: Iterable[tuple[Record, Sequence[str]]]) -> None:
        """Once, before the first of them lets go."""
        serving = {each: holds for each, holds in lenders if self.ledger.whole(each).was_ready}
        if not serving or taker.id in self.fates.doomed or taker in self.looked_ahead:
            return
        if not self.lenders_to(taker):
            going = [r for r, holds in serving.items() if not all(letting_go(r, hold) for hold in holds)]
            await look_ahead(self.contexts, taker, dict.fromkeys(map(self.ledger.whole, going)))
        self.looked_ahead.add(taker)

    def note(self, lender: Record, holds: Sequence[str], taker: str) -> None:
        """A part's owner has lost something too."""
        now, whole = self.contexts.host.now(), self.ledger.whole(lender)
        stale = {lender: [way.property for hold in holds if (way := letting_go(lender, hold))]}
        if whole is not lender and whole.was_ready and not whole.is_going:
            parts = whole.declared.parts(whole.props).items()
            stale[whole] = [part.property for key, part in parts if whole.parts.get(key) == lender.id]
        for record, names in stale.items():
            if record.was_ready and not record.is_going:
                lifecycle.update(record, now, filter(None, names))
            record.lent, record.recheck = record.lent | dict.fromkeys(holds, taker), True
            self._lenders[taker][record] = None
            self.contexts.records.put(record)
        self.on_loan(lender, taker)

    async def unmake(self, ctx: RecordContext) -> None:
        """Deletes the object, and leaves its record to make another."""
        record = ctx.record
        lifecycle.delete(record, ctx.now())
        await ctx.save()
        try:
            await ctx.type.delete(ctx)
        except (InUse, Refused):
            lifecycle.refuse(record)
            raise
        self.removal.ordering.note_deleted(record)
        self.events.tell("Deleted", record)
        self.forget_object(record)

    def forget_object(self, record: Record) -> None:
        if record.adopted:
            self.ledger.head.spent_adoptions.append(record.adopted)
            self.ledger.put_head()
        lifecycle.unmake(record, self.contexts.host.now())
        self.contexts.records.put(record)
        self.removal.ordering.changed(record)

    async def _let_go(self, holds: Sequence[str], taker: str, ctx: RecordContext) -> bool:
        record = ctx.record
        if record not in self.ledger or not record.physical_id:
            return True
        stays = not (self.standing.is_outgoing(record) or self.standing.can_unmake(record))
        if stays and isinstance(record.state, DeleteRefused):  # an earlier plan had no more use for it
            lifecycle.revive(record, ctx.now())
        self.note(record, holds, taker)
        await self.ledger.flush()
        if not record.is_going and await ctx.type.release(ctx, holds):
            record.exclusives = [value for value in record.exclusives if value not in holds]
            return True
        if not self.standing.can_unmake(record):
            return False
        # One that does not serve is not worth putting back, and may go only with all that hangs from it.
        found = await ctx.type.read(ctx) if self.standing.is_outgoing(record) else None
        if found and ctx.type.ailment(found):
            return False
        await self.unmake(ctx)
        return True

    def _call_off(self, untouched: list[Record], ready: list[Record]) -> None:
        """It has let go of nothing. It stays marked for a recheck, since it may have made ready to."""
        now = self.contexts.host.now()
        for record in untouched:
            if record.lent and record in self.ledger and not self.standing.is_working(record):
                record.lent = {}
                if record.stage is Stage.DELETING and record.id not in self.fates.doomed:
                    lifecycle.revive(record, now)
                if record in ready and record.stage is Stage.UPDATING:
                    lifecycle.finish(record, now)
                self.contexts.records.put(record)

    async def _make_way(self, record: Record, refusal: InUse, taker: str, urgent: bool) -> NoReturn:
        """Nothing is taken from any holder while another could not make way."""
        ctx = self.contexts.of(record)
        holders = await self._sort(ctx, refusal.held_by, urgent)
        if holders.staying or not refusal.held_by:
            doomed = [each for each in holders.going if any(map(self._is_doomed, records_behind(ctx, each)))]
            raise self.removal.diagnose(ctx, InUse([*holders.staying, *doomed])) from None
        if holders.moving:
            self.removal.ordering.wake_after(holders.moving[0], record)
            message = f"Waiting for {holders.moving[0].path} to move first."
            raise Waiting(message, after=_LOOK_AGAIN_AFTER, expected=True)
        is_being_unmade = record.is_going and not self._is_doomed(record)
        if holders.going and is_being_unmade and self.standing.is_outgoing(record):
            raise _MustGo
        if wanting := self.ledger.get(taker):
            going = [(own, [""]) for each in holders.going for own in records_behind(ctx, each)[:1]]
            await self.look_ahead(wanting, [*holders.lenders.items(), *going])
        lent = await together(
            self.lend(r, holds, taker, urgent=urgent) for r, holds in holders.lenders.items()
        )
        self._asked.update((record, lender) for lender in holders.lenders)
        left = holders.going + [
            holders.named[lender]
            for lender, has_lent in zip(holders.lenders, lent, strict=True)
            if not has_lent or self._asked[record, lender] > _MOST_ASKED
        ]
        if left:
            raise self.removal.diagnose(ctx, InUse(list(dict.fromkeys(left)))) from None
        raise Retrying("What was in its way has let go.", after=0)

    async def _sort(self, ctx: RecordContext, held_by: Sequence[Holder], urgent: bool) -> _Holders:
        holders, standing = _Holders(), self.standing
        for holder in held_by:
            own = [each for each in records_behind(ctx, holder) if each is not ctx.record]
            if not urgent and (moving := list(filter(standing.has_yet_to_change, own))):
                holders.moving += moving
            elif own and (asks := await self._asks(ctx, holder, own, urgent)):
                for lender, hold in asks:
                    holders.lenders[lender].append(hold)
                    holders.named[lender] = holder
            elif any(map(standing.is_outgoing, own)):
                holders.going.append(holder)
            else:
                holders.staying.append(holder)
        return holders

    async def _asks(
        self, ctx: RecordContext, holder: Holder, own: list[Record], urgent: bool
    ) -> list[tuple[Record, str]]:
        standing, hold = self.standing, await ctx.type.hold_of(ctx, holder)
        able = [each for each in own if standing.will_lend(each, hold, urgent=urgent)]
        if not able and urgent and not self._is_doomed(ctx.record):  # else there is no way back for it
            outgoing = (each for each in own[:1] if standing.is_outgoing(each))
            able = [each for each in outgoing if standing.can_lend(each) and standing.can_unmake(each)]
        return [(each, hold.name) for each in able]

    def _is_doomed(self, record: Record) -> bool:
        return record.id in self.fates.doomed
