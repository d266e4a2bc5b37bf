"""Asks, while a plan is made, what its changes disturb: who must let go, move, or be made anew."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial

from hearth.engine.model.record import Record
from hearth.engine.model.report import Action, Interruption
from hearth.engine.plan.certainty import Certainty
from hearth.engine.plan.decisions import Decision
from hearth.engine.plan.demands import exclusives_of
from hearth.engine.plan.items import PlanItem
from hearth.engine.plan.keeping import is_retained
from hearth.engine.runtime.context import Contexts, RecordContext
from hearth.engine.runtime.holding import letting_go, records_behind
from hearth.engine.runtime.links import references
from hearth.engine.runtime.waits import Question, Subject
from hearth.resources.core.base import ResourceType
from hearth.resources.core.outcomes import Holder
from hearth.resources.core.schema import Effect, Props

_GOES_FIRST = "is deleted before what follows it is made"


def displace(decision: Decision, displaced: Mapping[str, str]) -> Decision:
    """Adds the update of an object that must move though its values stay the same."""
    name = displaced.get(decision.kept.id) if decision.kept else None
    if not name or name in decision.effects:
        return decision
    action = Action.UPDATE if decision.action is Action.KEEP else decision.action
    note = decision.note or "it moves off an object that goes"
    return replace(decision, action=action, effects={**decision.effects, name: Effect.UPDATE}, note=note)


class Upheavals:
    def __init__(self, contexts: Contexts) -> None:
        self._contexts, self._ledger, self._prospects = contexts, contexts.ledger, contexts.prospects
        self._prospects.displaced, self._prospects.condemned = {}, {}
        self._items: Mapping[str, PlanItem] = {}
        self._asked: set[tuple[Record, bool]] = set()
        self._found: defaultdict[Record, dict[Record, str]] = defaultdict(dict)
        self._heeded = 0

    def questions(self, items: Mapping[str, PlanItem], obsolete: Iterable[Record]) -> Iterator[Question]:
        """`obsolete` are those that are sure to go."""
        self._items, certainty = items, Certainty()
        kept = ((item.decision.kept, item.want.props) for item in items.values())
        self._prospects.kept = {record.physical_id: props for record, props in kept if record}
        fates: dict[Record, tuple[Props | None, bool]] = dict.fromkeys(obsolete, (None, True))
        for item in items.values():
            sure = not item.idle and certainty.is_sure(item)  # of a new one too, since others build on it
            if (record := item.decision.record) and not item.idle:
                fates[record] = item.want.props if item.decision.kept else None, sure
        self._prospects.outgoing = {}
        for record, (wanted, sure) in fates.items():
            if record.external or (wanted is None and is_retained(self._ledger, items, record)):
                continue
            if sure and wanted is None and record.physical_id:
                self._prospects.outgoing.setdefault(record.type, []).append(record)
            yield from self._question(record, wanted, sure)
        # A port that stays, and gives up an address for another, disturbs what its delete would.
        for holder in [holder for item in items.values() for holder in self._handovers(item)]:
            if holder.traits.kind == "port" and self._stays(self._ledger.whole(holder)):
                yield from self._question(holder, None, sure=False)

    def _question(self, record: Record, wanted: Props | None, sure: bool) -> Iterator[Question]:
        """A delete that has begun may have been refused, and have all its upheaval still before it."""
        in_service = record.was_ready and not (record.vanished or record.external)
        can_tell = type(record.traits).upheaval is not ResourceType.upheaval and record in self._ledger
        if in_service and can_tell and (record, wanted is None) not in self._asked:
            self._asked.add((record, wanted is None))
            subject = Subject(record.path, record.type, topic=f"upheaval {record.id}", place=record.place)
            yield subject, partial(self._ask, record, wanted, sure)

    def outdates_the_survey(self) -> bool:
        """Whether more objects have turned out to move or to be made anew since this was last asked."""
        before, self._heeded = self._heeded, len(self._prospects.displaced) + len(self._prospects.condemned)
        return before != self._heeded

    def checks(self) -> Iterator[Question]:
        """An update that takes something from an object does not begin if a replacement is sure to fail."""
        new = [item for item in self._items.values() if not item.decision.kept and item.node.certain]
        if any(self._found.values()) or any(map(self._handovers, new)):
            for item in new:
                can_tell = type(item.want.type).check_ahead is not ResourceType.check_ahead
                if can_tell and item.decision.record and not item.adopts:
                    yield item.want.subject("check"), partial(self._check, item)

    def interruptions(self, record: Record | None, item: PlanItem | None = None) -> list[Interruption]:
        """Those that carrying out the item causes, or else removing the record."""
        found = (self._found.get(record, {}) if record else {}) | (self._handovers(item) if item else {})
        withdrawn = self._contexts.host.withdrawn
        if record and withdrawn and not withdrawn.isdisjoint(references(record)):
            found.setdefault(record, "is out of service while another Stack replaces what it is on")
        told = (Interruption(self._ledger.whole(each).path, what) for each, what in found.items())
        return list(dict.fromkeys(told))

    def going_first(self) -> frozenset[str]:
        """The ids of the objects that are deleted before their replacements exist."""
        handovers = (each for item in self._items.values() for each in self._handovers(item).items())
        return frozenset(holder.physical_id for holder, what in handovers if what == _GOES_FIRST)

    async def _check(self, item: PlanItem) -> None:
        await item.want.type.check_ahead(await self._contexts.login(item.want.place), item.want.props)

    async def _ask(self, record: Record, wanted: Props | None, sure: bool) -> None:
        ctx = await self._contexts.enter(record)
        upheaval = await ctx.type.upheaval(ctx, wanted)
        if upheaval.what:
            self._found[record][record] = upheaval.what
            effects = self._items[record.path].decision.effects if wanted else {}
            for follower in self._ledger.about(record) if effects.keys() & ctx.type.unsettles else ():
                if follower.in_cloud and self._stays(follower):
                    self._found[record][follower] = "is set up again afterwards"
        for object_id in upheaval.takes_along if sure else ():
            for own in self._ledger.with_id(object_id)[:1]:
                item = self._items.get(own.path)
                # An older copy would be taken up again if the present one cannot stay.
                may_stay = item and (item.decision.kept is own or item.decision.record is not own)
                if may_stay and not own.owner and not own.external:
                    why = (
                        "it cannot be changed while it is in use"
                        if own is record
                        else f"it goes with {record.path}"
                    )
                    self._prospects.condemned[own.id] = why
        for holder in upheaval.held_by:
            await self._foresee(ctx, holder, moves=sure and wanted is None)

    async def _foresee(self, ctx: RecordContext, holder: Holder, *, moves: bool) -> None:
        own = [each for each in records_behind(ctx, holder) if not each.external]
        hold = (await ctx.type.hold_of(ctx, holder)).name if own else ""
        for record in own:
            whole = self._ledger.whole(record)
            if not (whole.path in self._items and (way := letting_go(record, hold))):
                continue
            self._found[self._ledger.whole(ctx.record)][record] = way.what
            if moves and way.optional and way.property and self._stays(whole):
                self._prospects.displaced[record.id] = way.property
                for key, part in whole.declared.parts(whole.props).items():
                    if whole.parts.get(key) == record.id:
                        self._prospects.displaced[whole.id] = part.property

    def _stays(self, record: Record) -> bool:
        item = self._items.get(record.path)
        return item is not None and item.decision.kept is record

    def _handovers(self, item: PlanItem) -> dict[Record, str]:
        """The objects in service that have an exclusive value which the item asks for."""
        found: dict[Record, str] = {}
        if item.idle or item.node.expansion or self._ledger.is_empty():
            return found
        for value in exclusives_of(item.want.type, item.want.props):
            for holder in self._ledger.contending_at(item.want.place, value):
                whole = self._ledger.whole(holder)
                if whole is item.decision.kept or not holder.was_ready or holder.traits.gives_way(value):
                    continue
                theirs = self._items[whole.path].want if self._stays(whole) else None
                if not (theirs and value in exclusives_of(theirs.type, theirs.props)):
                    found[holder] = way.what if (way := letting_go(holder, value)) else _GOES_FIRST
        return found
