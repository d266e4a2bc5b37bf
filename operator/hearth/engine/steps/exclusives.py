"""Has an old copy give up what only one object can have, before the new one asks for it."""

from dataclasses import dataclass
from functools import partial

from hearth.engine.model.record import Record
from hearth.engine.model.states import Stage
from hearth.engine.plan.keeping import is_retained
from hearth.engine.runtime.waits import Subject
from hearth.engine.steps.removal import Removal
from hearth.engine.steps.stepper import Stepper


@dataclass(eq=False)
class Exclusives(Stepper):
    removal: Removal

    async def free_for(self, record: Record, values: list[str]) -> None:
        holders: dict[Record, list[str]] = {}
        for value in values:
            for holder in self.ledger.contending(value):
                gives_way = holder.traits.gives_way(value)
                if holder is not record and not gives_way and self._is_on_its_way_out(holder, record):
                    holders.setdefault(holder, []).append(value)
        for holder, wanted in holders.items():
            subject = Subject(holder.path, holder.type, topic=f"release {holder.id} {record.id}")
            if not await self.retries.run(subject, partial(self._release, holder, wanted)):
                await self._remove_first(holder, record)

    def _is_on_its_way_out(self, holder: Record, record: Record) -> bool:
        theirs, mine = self.ledger.whole(holder), self.ledger.whole(record)
        if holder.id in self.fates.doomed:
            return True
        if theirs is mine:
            return holder is not mine and holder.id not in mine.parts.values()
        return theirs.path == mine.path or self.removal.is_superseded(theirs)

    async def _release(self, holder: Record, wanted: list[str]) -> bool:
        """False if the holder has to go altogether."""
        ledger, whole = self.ledger, self.ledger.whole(holder)
        if self.removal.ordering.is_gone(holder):
            return True
        retained = any(is_retained(ledger, self.removal.items, r) for r in (holder, whole))
        stays = retained or holder.left or self.removal.release.is_abandoned(holder)
        if not holder.was_ready or holder.vanished or stays or holder.stage is Stage.DELETING:
            return False
        ctx = await self.contexts.enter(holder)
        holder.recheck = True
        await ledger.save(holder)
        if not await self.ownership.guard(holder, partial(ctx.type.release, ctx, wanted)):
            return False
        if holder in ledger:
            holder.exclusives = [value for value in holder.exclusives if value not in wanted]
            ledger.put(holder)
        return True

    async def _remove_first(self, holder: Record, record: Record) -> None:
        ordering, theirs = self.removal.ordering, self.ledger.whole(holder)
        # Another's part is held by its owner, which takes it along.
        first = holder if theirs is self.ledger.whole(record) else theirs
        self.removal.doom([first])
        ordering.hurry(first)
        await self.control.until(holder.id, lambda: ordering.is_gone(holder))
