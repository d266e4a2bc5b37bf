"""Lets an object stay in the cloud when its record goes, because it is retained, abandoned or left."""

import asyncio
import logging
from collections.abc import Collection
from dataclasses import dataclass, field

from hearth.cloud.errors import CloudError, Refused
from hearth.engine.model.record import Place, Record, Tenure
from hearth.engine.runtime.waits import Subject
from hearth.engine.steps.ownership import LEFT_AS_LINK, WHY_LEFT
from hearth.engine.steps.stepper import Stepper
from hearth.resources.core.outcomes import Blocked, Waiting

logger = logging.getLogger(__name__)


@dataclass(eq=False)
class Release(Stepper):
    to_abandon: Collection[str]
    """The goal's entries `PATH@ID`. For a delete, the ledger's id stands for all."""
    _lost: set[Place | None] = field(default_factory=set)
    _turn: asyncio.Lock = field(default_factory=asyncio.Lock)

    def is_abandoned(self, record: Record) -> bool:
        """Whether a user has asked to forget this record, its owner or a nested stack around it."""
        if record.abandoned or not self.to_abandon:
            return record.abandoned
        if self.ledger.head.deleting and self.ledger.head.id in self.to_abandon:
            return True
        named, whole = [record, *self.ledger.containers_around(record.path)], self.ledger.whole(record)
        # What a part's unanswered create call made has never served the object that is abandoned.
        if record.physical_id or not (record.doubt and whole.physical_id):
            named.append(whole)
        return any(entry in self.to_abandon for r in named for entry in r.entries)

    async def abandon(self, record: Record) -> bool:
        """True if only this object is abandoned, and not a second one that a late call may yet make."""
        await self.retries.flush(Subject.of(record))
        if record.physical_id and record.in_cloud and not record.external:
            proven = False
            try:  # the cloud may be lost for good, so logging in and unmarking are each tried once
                proven = await self._cloud_answers(record.place) and not await self.unmark(record)
            except (CloudError, Blocked, Waiting) as error:
                logger.warning("%s", self.events.redact(f"{record.path} keeps its marker: {error}"))
            if not proven:
                self.ledger.give_up(record, Tenure.LEFT)
        await self.disown(record)
        self.events.tell("Abandoned", record, warning=True)
        wholesale = record.place in self._lost or self.ledger.head.id in self.to_abandon
        if alone := bool(record.physical_id) and not wholesale:
            record.foreign = [*record.foreign, record.physical_id]
        return alone

    async def unmark(self, record: Record) -> bool:
        """True if the object had been let go already."""
        try:
            return await self.ownership.unmark(record) in WHY_LEFT
        except Refused:
            self.events.tell("MarkerKept", record, "The cloud refused to unmark", warning=True)
            return False

    async def disown(self, record: Record) -> None:
        """Notes in other records what they could not tell once this one is gone."""
        # An object that stays must not pass for the late outcome of a create call with the same key.
        doubting = self.ledger.in_doubt(record.type) if record.physical_id else ()
        for other in self.ledger.seen_from(record.place, record.physical_id, doubting):
            other.foreign = list(dict.fromkeys([*other.foreign, record.physical_id]))
            self.ledger.put(other)
        for link in self.ownership.links.of(record) if record.left else ():
            self.ownership.leave(link, LEFT_AS_LINK, as_link=True)
        if doubting or record.left:
            await self.retries.flush(Subject.of(record))

    async def _cloud_answers(self, place: Place | None) -> bool:
        async with self._turn:
            if place not in self._lost:
                try:
                    await self.contexts.login(place)
                except (CloudError, Blocked):
                    self._lost.add(place)
        return place not in self._lost
