"""Which objects stay when their records go: what a plan's deletion policies mean for the ledger."""

from collections.abc import Mapping

from hearth.engine.ledger.ledger import Ledger, parent_path
from hearth.engine.model.record import Policy, Record, Stage
from hearth.engine.plan.items import PlanItem


def note_what_to_keep(ledger: Ledger, steps: Mapping[str, PlanItem]) -> None:
    """A delete reads the ledger alone, and may come while this plan waits or is stuck."""
    for step in steps.values():
        policy = step.want.policy
        if policy is Policy.DELETE or not step.node.certain or step.want.spare:
            continue
        if policy is Policy.EXTERNAL:  # until an object is handed over, retaining it comes to the same
            records, policy = _to_hand_over(ledger, steps, step), Policy.RETAIN
        else:
            records = _in_service(ledger, step)
        for record in records:
            if record.container or record.type == step.want.type.name:
                keep_more(ledger, record, policy)


def keep_more(ledger: Ledger, record: Record, policy: Policy) -> None:
    """Gives the record `Retain` or `Snapshot`, unless that would keep less."""
    if record.policy in (Policy.DELETE, Policy.SNAPSHOT):
        record.policy = policy
        ledger.put(record)


def _in_service(ledger: Ledger, step: PlanItem) -> list[Record]:
    """The copy that a step keeps or replaces, or that its adoption displaces."""
    if step.adopts:
        return [each for each in ledger.at(step.want.path) if each.was_ready and not is_going(each)][:1]
    return [record] if (record := step.decision.record) and record in ledger else []


def _to_hand_over(ledger: Ledger, steps: Mapping[str, PlanItem], step: PlanItem) -> list[Record]:
    """The Stack's own records of the object that an `external_id` names, unless another resource keeps it."""

    def stays_elsewhere(record: Record) -> bool:
        whole = ledger.get(record.owner) or record
        other = steps.get(whole.path)
        if other is None or other is step:
            return False
        return other.survivor is whole and (whole is record or other.idle)  # an update may drop a part

    named = step.adopts or (step.decision.record.physical_id if step.decision.record else "")
    return [record for record in ledger.with_id(named) if not stays_elsewhere(record)]


def is_going(record: Record) -> bool:
    return record.state in (Stage.DELETING, Stage.SETTLING)


def is_retained(ledger: Ledger, steps: Mapping[str, PlanItem], record: Record) -> bool:
    """By its own policy, or by that of a nested stack or group around it that the steps do not keep."""
    path = "" if record.owner or record.copy_of or record.policy is Policy.EXTERNAL else record.path
    while path := parent_path(path):
        step = steps.get(path)
        staying = step.decision.record if step and step.node.inner and not step.want.spare else None
        around = (each for each in ledger.at(path) if each.container and each is not staying)
        if any(each.policy is Policy.RETAIN for each in around):
            return True
    return record.policy is Policy.RETAIN
