"""What the plan that is being carried out means for a record that stands in another's way."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from hearth.engine.model.record import Policy, Record
from hearth.engine.model.report import Action
from hearth.engine.plan.demands import exclusives_of
from hearth.engine.plan.items import PlanItem
from hearth.engine.plan.keeping import is_retained
from hearth.engine.runtime.holding import letting_go
from hearth.engine.steps.removal import Removal
from hearth.resources.core.holds import Hold
from hearth.template.data.values import is_known


@dataclass(eq=False)
class Standing:
    removal: Removal
    working: set[Record] = field(default_factory=set)
    """The resources that are having their turn."""

    def __post_init__(self) -> None:
        self._ledger, self._doomed = self.removal.ledger, self.removal.fates.doomed

    def is_outgoing(self, record: Record) -> bool:
        """Whether it is sure to be removed."""
        whole = self._ledger.whole(record)
        if record.id in self._doomed or self.removal.is_superseded(whole):
            return True
        if whole in self.working:
            return record is not whole and record.id not in whole.parts.values()
        if not (item := self._unfinished(whole)):
            return False
        is_replaced = item.decision.action is Action.REPLACE and item.decision.record is whole
        succeeded = any(copy in self.working for copy in self._ledger.at(whole.path))
        return succeeded or (is_replaced and is_known(item.want.props))

    def is_working(self, record: Record) -> bool:
        return self._ledger.whole(record) in self.working

    def is_settled(self, record: Record) -> bool:
        """Whether it has had its turn, and stays."""
        whole = self._ledger.whole(record)
        item = self.removal.items.get(whole.path)
        return item is not None and item.outcome is whole and record.id not in self._doomed

    def has_yet_to_change(self, record: Record) -> bool:
        item = self._unfinished(self._ledger.whole(record))
        return item is not None and not item.idle and record.id not in self._doomed

    def is_giving_up(self, record: Record, hold: str) -> bool:
        """Whether its resource is to be changed so that it no longer has this hold."""
        whole = self._ledger.whole(record)
        if not (self.has_yet_to_change(record) and (item := self._unfinished(whole))):
            return False
        return hold not in exclusives_of(item.want.type, item.want.props)

    def can_lend(self, record: Record, holds: Sequence[str] = ()) -> bool:
        """Whether it is in service, and the Stack's to change. One that is being retained rarely is."""
        whole = self._ledger.whole(record)
        if not record.was_ready or record.vanished or record.external or record.left:
            return False
        if self._ledger.head.deleting or self.removal.release.is_abandoned(record):
            return False
        if self.is_outgoing(record):
            if self._is_retained(record):
                ways = [letting_go(record, hold) for hold in holds]
                return bool(ways) and not record.is_going and all(way and way.if_retained for way in ways)
            return not record.is_going or self.can_unmake(record)
        return whole.was_ready

    def will_lend(self, record: Record, hold: Hold, *, urgent: bool) -> bool:
        """One that the plan leaves as it is lets go only of what it can have back, or can do without."""
        if not (self.can_lend(record, [hold.name]) and (way := letting_go(record, hold.name))):
            return False
        if self.is_outgoing(record):
            return urgent
        item = self._unfinished(self._ledger.whole(record))
        changes = item and (record.owner or way.property in item.decision.effects or not way.property)
        if changes and self.is_giving_up(record, hold.name):
            return True
        for_good = not urgent if hold.for_good is None else hold.for_good
        return (way.optional or not for_good) and hold.name not in record.exclusives

    def can_unmake(self, record: Record) -> bool:
        """Whether its object may be deleted while the record stays, so that it can be made again."""
        if record.owner or record.id in self._doomed or record in self.working or record.doubt:
            return False
        if self.is_outgoing(record):  # one with a hook goes through a removal, which pauses there
            is_deleted = record.policy is Policy.DELETE and not (record.hooks or self._is_retained(record))
            return is_deleted and record.traits.can_be_remade(record.props)
        return record.traits.is_link and record.traits.can_be_remade(record.props)

    def _is_retained(self, record: Record) -> bool:
        ledger = self._ledger
        return any(is_retained(ledger, self.removal.items, each) for each in (record, ledger.whole(record)))

    def _unfinished(self, whole: Record) -> PlanItem | None:
        item = self.removal.items.get(whole.path)
        return None if item is None or item.outcome else item
