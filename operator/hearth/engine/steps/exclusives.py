"""Has others give up what only one object can have, before a record asks for it."""

from dataclasses import dataclass
from functools import partial

from hearth.engine.model.record import Record
from hearth.engine.plan.demands import exclusives_of
from hearth.engine.runtime.holding import letting_go
from hearth.engine.runtime.waits import Subject
from hearth.engine.steps.stepper import Stepper
from hearth.engine.steps.taking_back import TakingBack


@dataclass(eq=False)
class Exclusives(Stepper):
    taking_back: TakingBack

    def __post_init__(self) -> None:
        super().__post_init__()
        self._lending = lending = self.taking_back.lending
        self._standing, self._removal = lending.standing, lending.removal

    async def look_ahead(self, record: Record) -> None:
        """Before it, or any of its parts, takes anything."""
        if record.was_ready or record.owner or not self.ledger.head.applied_revision:
            return
        if holders := self._holders(record, exclusives_of(record.declared, record.props)):
            await self.retries.run(
                Subject.of(record), partial(self._lending.look_ahead, record, holders.items())
            )

    async def free_for(self, record: Record) -> None:
        """Raises `SetBack`."""
        self._note_what_is_simply_taken(record)
        for holder, wanted in self._holders(record, list(record.declared.exclusive(record.props))).items():
            topic = f"release {holder.id} {record.id}"
            subject = Subject(holder.path, holder.type, topic=topic, handle=holder.handle, place=holder.place)
            unable: list[Record] = []
            await self.taking_back.repeat(record, subject, partial(self._ask, holder, wanted, record, unable))
            if unable and self._is_on_its_way_out(holder, record):
                await self._remove_first(holder, record)

    def _note_what_is_simply_taken(self, record: Record) -> None:
        """An old copy that serves again after a rollback must then look for what it has lost."""
        for value in record.declared.exclusive(record.props):
            for holder in self.ledger.contending_at(record.place, value):
                gives_way = holder.was_ready and holder.traits.gives_way(value)
                if gives_way and self._is_on_its_way_out(holder, record):
                    holder.recheck = True
                    self.ledger.put(holder)

    def _holders(self, record: Record, values: list[str]) -> dict[Record, list[str]]:
        holders: dict[Record, list[str]] = {}
        for value in values:
            for holder in self.ledger.contending_at(record.place, value):
                if holder is record or holder.traits.gives_way(value):
                    continue
                is_anothers = self.ledger.whole(holder) is not self.ledger.whole(record)
                swaps = (
                    is_anothers and letting_go(holder, value) and self._standing.is_giving_up(holder, value)
                )
                if swaps or self._is_on_its_way_out(holder, record):
                    holders.setdefault(holder, []).append(value)
        return holders

    def _is_on_its_way_out(self, holder: Record, record: Record) -> bool:
        theirs, mine = self.ledger.whole(holder), self.ledger.whole(record)
        return (theirs is not mine and theirs.path == mine.path) or self._standing.is_outgoing(holder)

    async def _ask(self, holder: Record, wanted: list[str], record: Record, unable: list[Record]) -> None:
        if self._removal.ordering.is_gone(holder) or not set(wanted).intersection(holder.exclusives):
            return
        taker = self.ledger.whole(record).id
        if not (self._standing.can_lend(holder, wanted) and await self._lending.lend(holder, wanted, taker)):
            unable.append(holder)

    async def _remove_first(self, holder: Record, record: Record) -> None:
        ordering, theirs = self._removal.ordering, self.ledger.whole(holder)
        # A part is held by its owner, which takes it along if that goes too.
        first = theirs if self._is_on_its_way_out(theirs, record) else holder
        self._removal.doom([first])
        ordering.hurry(first)
        if first is not holder:
            await self.control.until(first.id, lambda: ordering.is_gone(first))
            ordering.hurry(holder)
        await self.control.until(holder.id, lambda: ordering.is_gone(holder))
