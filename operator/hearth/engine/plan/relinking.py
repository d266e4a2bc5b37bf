"""A link has no identity beyond what it joins, so one that a template only renames stays in place."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from hearth.engine.model.record import Policy, Record
from hearth.engine.model.report import Action, Change, Moved
from hearth.engine.model.states import Ready, Stage
from hearth.engine.plan.decisions import decide
from hearth.engine.plan.items import PlanItem
from hearth.engine.plan.renaming import rename
from hearth.engine.runtime.records import Records
from hearth.resources.core.schema import Props
from hearth.template.data.values import is_known


def rename_links(records: Records, items: Mapping[str, PlanItem], obsolete: Iterable[Record]) -> list[Change]:
    """Gives each link that would go to a resource that would make the same one."""
    new = [item for item in items.values() if item.want.type.is_link and _is_to_be_made(item)]
    replaced = [item.decision.record for item in new if item.decision.record and not item.decision.note]
    spare: defaultdict[str, list[Record]] = defaultdict(list)
    for record in (*obsolete, *replaced) if new else ():
        if record.traits.is_link and record.stage is Stage.READY and record.policy is not Policy.EXTERNAL:
            spare[_key(record.type, record.traits.exclusive(record.props))].append(record)
    changes = []
    for item in new if spare else ():
        declared, props, path = item.want.type, item.want.props, item.want.path
        alike = spare[_key(declared.name, declared.exclusive(props))]
        others = [record for record in alike if record.path != path]
        decision = decide(declared, props, others, {})
        if decision.action is Action.KEEP and decision.record:
            record = decision.record
            alike.remove(record)
            changes.append(
                Change(path, record.type, Action.MOVE, record.physical_id, moved=Moved(record.path, path))
            )
            rename(records, record, path)
    return changes or list(filter(None, (_split_off(records, item) for item in new)))


def _split_off(records: Records, item: PlanItem) -> Change | None:
    """A link that has been a property of another resource gets a record of its own."""
    want, ledger, hosts = item.want, records.ledger, list[Record]()

    def props_of(object_id: str) -> Props:
        hosts[:] = [each for each in ledger.with_id(object_id)[:1] if each.was_ready and not each.external]
        return {name: value for each in hosts for name, value in each.props.items() if name not in each.stale}

    link_id = want.type.link_within(want.props, props_of)
    exclusives = list(want.type.exclusive(want.props))
    is_taken = any(not other.is_going for value in exclusives for other in ledger.contending(value))
    if not link_id or item.decision.note or is_taken:
        return None
    record = want.new_record(records, state=Ready(), physical_id=link_id)
    record.needs, record.exclusives = [hosts[0].id], exclusives
    record.made_in = hosts[0].made_in
    records.put(record)
    return Change(want.path, record.type, Action.MOVE, link_id, moved=Moved(hosts[0].path, want.path))


def _is_to_be_made(item: PlanItem) -> bool:
    is_new = item.decision.kept is None and not item.adopts and item.want.policy is not Policy.EXTERNAL
    return (
        is_new
        and item.node.certain
        and not item.node.broken
        and not item.want.spare
        and is_known(item.want.props)
    )


def _key(type_name: str, exclusives: Iterable[str]) -> str:
    return " ".join([type_name, *sorted(exclusives)])
