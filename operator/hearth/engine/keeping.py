"""Which objects stay when their records go: what a plan's deletion policies mean for the ledger."""

from collections.abc import Mapping

from hearth.engine.ledger import Ledger, parent_path
from hearth.engine.record import Policy, Record, State
from hearth.engine.steps import Step

# Until an object is handed over as an `external_id`, retaining it comes to the same.
_KEEPING = {Policy.RETAIN: Policy.RETAIN, Policy.SNAPSHOT: Policy.SNAPSHOT, Policy.EXTERNAL: Policy.RETAIN}


def note_what_to_keep(ledger: Ledger, steps: Mapping[str, Step]) -> None:
    """A delete reads the ledger alone, and may come while this plan waits or is stuck."""
    for step in steps.values():
        record, policy = step.decision.record, _KEEPING.get(step.want.policy)
        if not (policy and record and record in ledger and step.node.certain and not step.want.spare):
            continue
        same_type = record.container or record.type == step.want.type.name
        if same_type and record.policy in (Policy.DELETE, Policy.SNAPSHOT):
            record.policy = policy
            ledger.put(record)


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


def retain_parts(ledger: Ledger, owner: Record) -> bool:
    """Before an owner is let go, since they then no longer have its policy to go by. True if it has any."""
    parts = [part for part in ledger.parts_of(owner) if part.policy is not Policy.EXTERNAL]
    for part in parts:
        part.policy = Policy.RETAIN
        ledger.put(part)
    return bool(parts)


def give_up(ledger: Ledger, record: Record) -> None:
    """From now on the Stack only reads this object."""
    retain_parts(ledger, record)
    record.policy, record.state, record.needs_marker = Policy.EXTERNAL, State.READY, False
    record.parts, record.claims, record.earlier, record.stale = {}, [], [], []
    ledger.put(record)
