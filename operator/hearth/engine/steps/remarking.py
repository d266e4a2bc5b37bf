"""Rewrites the marker of an object that has moved, so that it tells of the new Stack and path.

The former marker stays good meanwhile. So an object that takes no write, such as a server in an error state,
holds nothing up, and is tried again later.
"""

import copy
from dataclasses import dataclass, field
from functools import partial

from msgspec import structs

from hearth.cloud.errors import CloudError, Unavailable
from hearth.cloud.markers import PATH_DIGITS, marker_of
from hearth.engine.model.record import Record, Recovered, Tenure
from hearth.engine.runtime.calls import guard, setting
from hearth.engine.runtime.control import together
from hearth.engine.runtime.waits import Subject
from hearth.engine.steps.ownership import Whose
from hearth.engine.steps.stepper import Stepper
from hearth.resources.core.outcomes import Blocked, Waiting

# Seconds
_PATIENCE = 30.0
_TRY_AGAIN_AFTER = 60.0


@dataclass(eq=False)
class Remarking(Stepper):
    _begun: set[Record] = field(default_factory=set)

    def note_the_recovered(self) -> None:
        """A recovery may have placed an object at another path than its marker tells."""
        home = self.contexts.host.home
        for record in self.ledger if home and self.ledger.head.id.startswith(home.digest) else ():
            if record.recovered is Recovered.MATCHED and not record.id.startswith(record.mark[:PATH_DIGITS]):
                record.remark = True
                self.ledger.put(record)

    async def begin(self) -> None:
        await self._mark_all()
        if any(record.remark for record in self.ledger):
            self.control.spawn(self._come_back())

    async def _come_back(self) -> None:
        while any(record.remark for record in self.ledger):
            await self.control.nap(_TRY_AGAIN_AFTER)
            if self.ledger.head.complete:  # or an update may be writing the same field
                await self._mark_all()

    async def _mark_all(self) -> None:
        # A create call that may still land is found by the marker that it was sent with.
        due = [r for r in self.ledger if r.remark and r.was_ready and not (r.doubt or r.is_going)]
        await together(map(self._mark, due))

    async def _mark(self, record: Record) -> None:
        contexts = self.contexts
        # The end stays, and by that the ownership gate knows the marker, whichever of the two it meets.
        mark = contexts.records.marker_id(record.path)[:PATH_DIGITS] + record.marker_id[PATH_DIGITS:]
        step = partial(self._try, record, mark, contexts.host.now() + _PATIENCE)
        subject = Subject(record.path, record.type, topic=f"marker {record.id}", place=record.place)
        await self.retries.run(subject, step)

    async def _try(self, record: Record, mark: str, deadline: float) -> None:
        try:
            await self._step(record, mark)
        except (Waiting, Unavailable):
            if self.contexts.host.now() < deadline:
                raise
        except (Blocked, CloudError):
            return
        else:
            record.remark = False
            if record in self.ledger:
                self.ledger.put(record)

    async def _step(self, record: Record, mark: str) -> None:
        if record.tenure is Tenure.UNMARKED or record.external or record.traits.fixed_marker:
            record.marked_by = record.marked_by if record.traits.fixed_marker else ""
            return
        ctx = await self.contexts.enter(record)
        found = await ctx.type.read(ctx)
        if (whose := self.ownership.judge(record, found)) is Whose.UNMARKED:
            record.marked_by = ""
        if found is None or whose is not Whose.OWN:
            return
        # What a type notes as it marks an object is meant for an adoption.
        moved = self.contexts.of(
            structs.replace(record, mark=mark, marked_by="", data=copy.deepcopy(record.data))
        )
        if marker_of(found) != moved.marker or record in self._begun:
            self._begun.add(record)
            with setting(guard, None):  # it has just been judged
                await ctx.type.mark(moved, found)
            self.ownership.judge(record, await ctx.type.read(ctx))
