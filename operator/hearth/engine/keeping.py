"""Which objects stay when their records go: what a plan's deletion policies mean for the ledger."""

from collections.abc import Iterable, Mapping

from hearth.engine.ledger import Ledger, parent_path
from hearth.engine.record import Policy, Record, State
from hearth.engine.steps import Step


def note_what_to_keep(ledger: Ledger, steps: Mapping[str, Step]) -> None:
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
            same_type = record.container or record.type == step.want.type.name
            if same_type and record.policy in (Policy.DELETE, Policy.SNAPSHOT):
                record.policy = policy
                ledger.put(record)


def _in_service(ledger: Ledger, step: Step) -> list[Record]:
    """The copy that a step keeps or replaces, or that its adoption displaces."""
    if step.adopts:
        return [each for each in ledger.at(step.want.path) if each.was_ready and not _is_going(each)][:1]
    return [record] if (record := step.decision.record) and record in ledger else []


def _to_hand_over(ledger: Ledger, steps: Mapping[str, Step], step: Step) -> list[Record]:
    """The Stack's own records of the object that an `external_id` names, unless another resource keeps it."""

    def stays_elsewhere(record: Record) -> bool:
        whole = ledger.get(record.owner) or record
        other = steps.get(whole.path)
        if other is None or other is step:
            return False
        return other.survivor is whole and (whole is record or other.idle)  # an update may drop a part

    named = step.adopts or (step.decision.record.physical_id if step.decision.record else "")
    return [record for record in ledger.with_id(named) if not stays_elsewhere(record)]


def _is_going(record: Record) -> bool:
    return record.state in (State.DELETING, State.SETTLING)


def is_retained(ledger: Ledger, steps: Mapping[str, Step], record: Record) -> bool:
    """By its own policy, or by that of a nested stack or group around it that the steps do not keep."""
    path = "" if record.owner or record.copy_of or record.policy is Policy.EXTERNAL else record.path
    while path := parent_path(path):
        step = steps.get(path)
        staying = step.decision.record if step and step.node.inner and not step.want.spare else None
        around = (each for each in ledger.at(path) if each.container and each is not staying)
        if any(each.policy is Policy.RETAIN for each in around):
            return True
    return record.policy is Policy.RETAIN


def retain(ledger: Ledger, records: Iterable[Record]) -> None:
    for record in records:
        if record.policy is not Policy.EXTERNAL:
            record.policy = Policy.RETAIN
            ledger.put(record)


def give_up(ledger: Ledger, record: Record) -> None:
    """From now on the Stack only reads this object."""
    retain(ledger, ledger.parts_of(record))
    record.policy, record.state, record.needs_marker = Policy.EXTERNAL, State.READY, False
    record.parts, record.claims, record.earlier, record.stale = {}, [], [], []
    ledger.put(record)
