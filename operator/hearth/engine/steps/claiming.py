"""Hears a person's claim: that a restored ledger, or an object without its marker, is this Stack's."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from itertools import compress
from typing import TypeVar

from hearth.cloud.errors import Refused
from hearth.cloud.markers import marker_of
from hearth.engine.model.record import Policy, Record, Tenure
from hearth.engine.runtime.control import together
from hearth.engine.runtime.waits import STACK, Subject
from hearth.engine.runtime.walk import Direction, Walk
from hearth.engine.steps.ownership import LEFT_AS_LINK, WHY_LEFT, Whose
from hearth.engine.steps.release import Release
from hearth.engine.steps.stepper import Stepper
from hearth.resources.core.outcomes import Blocked

T = TypeVar("T")


@dataclass(eq=False)
class Claims(Stepper):
    release: Release

    async def hear(self) -> None:
        ledger, claims = self.ledger, self.contexts.prospects.claims
        if ledger.head.claimed:
            await self._give_up_the_lost([record for record in self._own() if record.in_cloud])
        if claimed := [r for r in (self._own() if claims else ()) if claims.intersection(r.claim_entries)]:
            walk = Walk(ledger, self.control, Direction.FORWARD)
            await walk.visit(claimed, partial(self._run, self._take_back))

    def _own(self) -> list[Record]:
        listed = (record for record in self.ledger if record.physical_id and not record.external)
        return [record for record in listed if not self.release.is_abandoned(record)]

    async def _run(self, step: Callable[[Record], Awaitable[T]], record: Record) -> T:
        return await self.retries.run(Subject.of(record), partial(step, record))

    async def _give_up_the_lost(self, listed: list[Record]) -> None:
        """The ledger may be old. An unmarked object that the template still has is adopted again."""
        ledger, ownership = self.ledger, self.ownership
        if listed:
            await self.retries.run(STACK, self.contexts.login)
        whose = dict(zip(listed, await together(self._run(ownership.look, r) for r in listed), strict=True))
        lost = {}
        for record, verdict in whose.items():
            owner = ledger.get(record.owner)
            serves_on = owner and whose.get(owner) is Whose.OWN and not ledger.head.deleting
            if verdict is Whose.UNMARKED and serves_on:
                # It is taken back only if a plan keeps its owner, which then gives it its policy again.
                record.tenure, record.policy = Tenure.ADOPTING, Policy.RETAIN
                ledger.put(record)
                self.contexts.memory.taken_over.add(record.id)
            elif verdict in WHY_LEFT:
                lost[record] = WHY_LEFT[verdict]
        links = [r for r in listed if r not in lost and any(map(lost.get, ownership.links.parents(r)))]
        links = list(compress(links, await together(self._run(self._exists, link) for link in links)))
        # The links go first: after a crash, nothing shows that what they join was once the Stack's.
        for batch in (dict.fromkeys(links, LEFT_AS_LINK), lost):
            for record, why in batch.items():
                ledger.give_up(record, Tenure.LEFT if whose[record] is Whose.ANOTHERS else Tenure.RECLAIMABLE)
                self.events.tell("LeftToAnother", record, why, warning=True)
            await self.retries.flush(STACK)
        ledger.head.claimed = False
        ledger.head.recovering |= bool(self.contexts.host.home)  # it may also lack what was made since
        ledger.put_head()

    async def _exists(self, record: Record) -> bool:
        return await record.declared.read(await self.contexts.enter(record)) is not None

    async def _take_back(self, record: Record) -> None:
        ctx = await self.contexts.enter(record)
        found = None if record.container else await ctx.type.read(ctx)
        if found and self.ownership.judge(record, found) is Whose.UNMARKED:
            try:
                await ctx.type.mark(ctx, found)
            except (Refused, Blocked):
                if not ctx.stack_deleting:  # one in ERROR, for instance, takes no marker and can still go
                    raise
            shown = marker_of(await ctx.type.read(ctx) or {}) == ctx.marker
            record.tenure = Tenure.MARKED if shown else Tenure.UNMARKED
            self.events.tell("Claimed", record)
        record.claims_heard += 1
        ctx.ledger.put(record)
