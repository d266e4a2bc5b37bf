"""Which objects stay when their records go: what a plan's deletion policies mean for the ledger."""

from collections.abc import Mapping

from hearth.engine.ledger.ledger import Ledger, ancestors
from hearth.engine.model.record import Policy, Record
from hearth.engine.plan.items import PlanItem


def note_what_to_keep(ledger: Ledger, items: Mapping[str, PlanItem]) -> None:
    """A delete reads the ledger alone, and may come while this plan waits or is stuck."""
    for item in items.values():
        policy = item.want.policy
        if policy is Policy.DELETE or not item.node.certain or item.want.spare:
            continue
        if policy is Policy.EXTERNAL:  # until an object is handed over, retaining it comes to the same
            records, policy = _to_hand_over(ledger, items, item), Policy.RETAIN
        else:
            records = _in_service(ledger, item)
        for record in records:
            if record.container or record.type == item.want.type.name:
                keep_more(ledger, record, policy)


def keep_more(ledger: Ledger, record: Record, policy: Policy) -> None:
    """Gives the record `Retain` or `Snapshot`, unless that would keep less."""
    if record.policy in (Policy.DELETE, Policy.SNAPSHOT):
        record.policy = policy
        ledger.put(record)


def _in_service(ledger: Ledger, item: PlanItem) -> list[Record]:
    """The copy that an item keeps or replaces, or that its adoption displaces."""
    if item.adopts:
        return [each for each in ledger.at(item.want.path) if each.was_ready and not each.is_going][:1]
    return [record] if (record := item.decision.record) and record in ledger else []


def _to_hand_over(ledger: Ledger, items: Mapping[str, PlanItem], item: PlanItem) -> list[Record]:
    """The Stack's own records of the object that an `external_id` names, unless another resource keeps it."""

    def stays_elsewhere(record: Record) -> bool:
        whole = ledger.whole(record)
        other = items.get(whole.path)
        if other is None or other is item:
            return False
        return other.survivor is whole and (whole is record or other.idle)  # an update may drop a part

    named = item.adopts or (item.decision.record.physical_id if item.decision.record else "")
    return [record for record in ledger.with_id(named) if not stays_elsewhere(record)]


def is_retained(ledger: Ledger, items: Mapping[str, PlanItem], record: Record) -> bool:
    """By its own policy, or by that of a nested stack or group around it that the items do not keep."""
    head = ledger.head
    if record.adopted and record.in_cloud and head.history.is_rolling_back and not head.deleting:
        return True
    for path in () if record.owner or record.copy_of or record.external else ancestors(record.path):
        item = items.get(path)
        staying = item.decision.record if item and item.node.inner and not item.want.spare else None
        if any(each is not staying and each.policy is Policy.RETAIN for each in ledger.containers_at(path)):
            return True
    return record.policy is Policy.RETAIN
