"""Has an old copy give up what only one object can have, before the new one asks for it."""

from functools import partial

from hearth.engine.model.record import Record, Stage
from hearth.engine.plan.keeping import is_retained
from hearth.engine.runtime.waits import Subject
from hearth.engine.session import Session
from hearth.engine.steps.removal import Removal
from hearth.resources.catalog import find_type


class Exclusives:
    def __init__(self, session: Session, removal: Removal) -> None:
        self._session = session
        self._removal = removal

    async def free_for(self, record: Record, claims: list[str]) -> None:
        holders: dict[Record, list[str]] = {}
        for claim in claims:
            for holder in self._session.ledger.claiming(claim):
                gives_way = (declared := find_type(holder.type)) and declared.gives_way(claim)
                if holder is not record and not gives_way and self._is_on_its_way_out(holder, record):
                    holders.setdefault(holder, []).append(claim)
        for holder, wanted in holders.items():
            subject = Subject(holder.path, holder.type, topic=f"release {holder.id} {record.id}")
            if not await self._session.persist(subject, partial(self._release, holder, wanted)):
                await self._remove_first(holder, record)

    def _whole(self, record: Record) -> Record:
        return self._session.ledger.get(record.owner) or record

    def _is_on_its_way_out(self, holder: Record, record: Record) -> bool:
        theirs, mine = self._whole(holder), self._whole(record)
        if holder.id in self._session.doomed:
            return True
        if theirs is mine:
            return holder is not mine and holder.id not in mine.parts.values()
        return theirs.path == mine.path or self._removal.is_superseded(theirs)

    async def _release(self, holder: Record, wanted: list[str]) -> bool:
        """False if the holder has to go altogether."""
        ledger = self._session.ledger
        if self._removal.ordering.is_gone(holder):
            return True
        retained = any(is_retained(ledger, self._removal.steps, r) for r in (holder, self._whole(holder)))
        stays = retained or holder.left or self._removal.is_abandoned(holder)
        if not holder.was_ready or holder.vanished or stays or holder.state is Stage.DELETING:
            return False
        ctx = await self._session.enter(holder)
        holder.recheck = True
        await ledger.save(holder)
        if not await self._session.ownership.guard(holder, partial(ctx.type.release, ctx, wanted)):
            return False
        if holder in ledger:
            holder.claims = [claim for claim in holder.claims if claim not in wanted]
            ledger.put(holder)
        return True

    async def _remove_first(self, holder: Record, record: Record) -> None:
        ordering = self._removal.ordering
        # Another's part is held by its owner, which takes it along.
        first = holder if self._whole(holder) is self._whole(record) else self._whole(holder)
        self._removal.doom([first])
        ordering.hurry(first)
        await self._session.control.until(holder.id, lambda: ordering.is_gone(holder))
