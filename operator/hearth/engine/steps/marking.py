"""Puts the Stack's marker on an object that it adopts.

No cloud marks an object only if it is unmarked, so two adopters can both write, and the last one wins. Each
therefore waits until a rival that read before its write has had time to write too, and then reads again.
"""

from dataclasses import dataclass, field
from functools import partial

from hearth.cloud.markers import marker_of
from hearth.engine.model.record import Policy, Record, Tenure
from hearth.engine.runtime.control import together
from hearth.engine.runtime.waits import Subject
from hearth.engine.steps.ownership import WHY_LEFT, Whose, unmarked_blocker
from hearth.engine.steps.stepper import Stepper
from hearth.engine.steps.vanishing import existing
from hearth.resources.core.outcomes import Reason, Waiting

_SHORTEST_CONTEST = 2.0
_WRITES_PER_CONTEST = 3


@dataclass(eq=False)
class Marking(Stepper):
    _ends_at: dict[Record, float] = field(default_factory=dict)
    _seen: set[Record] = field(default_factory=set)

    async def mark_adopted(self, record: Record, *, replacing: bool) -> None:
        """The owner goes first, so that two adopters do not share out a server and its ports."""
        parts = self.ledger.parts_of(record)
        for batch in ([record], [p for p in parts if not (replacing and p.policy is Policy.RETAIN)]):
            if unmarked := [each for each in batch if each.needs_marker and not each.vanished]:
                await together(self.retries.run(Subject.of(r), partial(self._step, r)) for r in unmarked)

    async def leave_the_lost(self) -> None:
        """For adoptions that an earlier attempt began, since a plan that is stuck would not resume them."""
        begun = [record for record in self.ledger if record.needs_marker and not record.abandoned]
        for record, whose in zip(begun, await together(map(self._look, begun)), strict=True):
            if whose is Whose.ANOTHERS:
                self.ownership.leave(record, WHY_LEFT[whose])
            elif record.wait and record.wait.reason is Reason.PROGRESSING:
                self.retries.waits.clear(Subject.of(record))
        self.control.check()

    async def _look(self, record: Record) -> Whose:
        subject = Subject(record.path, record.type, topic=f"adoption {record.id}", place=record.place)
        return await self.retries.run(subject, partial(self.ownership.look, record))

    async def _step(self, record: Record) -> None:
        ctx = await self.contexts.enter(record)
        asked = ctx.now()
        found = await existing(ctx)
        if (whose := self.ownership.judge(record, found)) is Whose.ANOTHERS:
            self.ownership.leave(record, WHY_LEFT[whose])
        self.control.check()
        if whose is Whose.UNMARKED and not self._is_asked_for(record):
            raise unmarked_blocker(record)
        if record not in self._ends_at:
            await ctx.type.mark(ctx, found)
            shortest = min(_SHORTEST_CONTEST, self.contexts.host.settle_time / 4)
            self._ends_at[record] = ctx.now() + max(shortest, _WRITES_PER_CONTEST * (ctx.now() - asked))
            found = await ctx.type.read(ctx) or {}
        if marker_of(found) == ctx.marker:
            self._seen.add(record)
            self._use_up_the_taking(record)
        if marker_of(found) and not ctx.type.fixed_marker and asked < self._ends_at[record]:
            message = "Making sure that no other Stack adopts it at the same time."
            raise Waiting(message, after=max(self._ends_at[record] - ctx.now(), 0), expected=True)
        self.control.check()
        record.tenure = Tenure.MARKED if record in self._seen else Tenure.UNMARKED
        ctx.ledger.put(record)

    def _use_up_the_taking(self, record: Record) -> None:
        """A marker that goes from now on was taken off by someone. Its parts have yet to get theirs."""
        taken = self.contexts.memory.taken_over
        if record.id in taken:
            taken.remove(record.id)
            taken.update(part.id for part in self.ledger.parts_of(record) if part.needs_marker)

    def _is_asked_for(self, record: Record) -> bool:
        """The ledger alone cannot say so: the object may have been marked and released since."""
        contexts, whole = self.contexts, self.ledger.whole(record)
        just_taken = not contexts.memory.taken_over.isdisjoint((record.id, whole.id))
        return just_taken or whole.physical_id in contexts.prospects.adopting
