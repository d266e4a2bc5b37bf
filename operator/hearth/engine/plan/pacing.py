"""Works out the batches of a group's `update_policy` from the members that have work to do."""

from collections.abc import Mapping
from dataclasses import dataclass

from hearth.engine.graph.nodes import Node
from hearth.engine.model.record import Nest
from hearth.engine.model.report import Action
from hearth.engine.plan.items import PlanItem


@dataclass(frozen=True)
class Pace:
    members: list[Node]
    size: int
    pause: float
    spares: int = 0


def pace(group: Node, items: Mapping[str, PlanItem]) -> Pace | None:
    """None when the members may all go at once."""
    batches = group.expansion and group.expansion.batches
    if not batches or not group.inner:
        return None
    members = list(group.inner.nodes.values())
    busy = [member for member in members if _has_work(member, items)]
    record = items[group.path].decision.record
    if not record or not record.was_ready:
        return Pace(busy, batches.size, batches.pause)
    if record.role == Nest() and all(_is_new(member, items) for member in busy):
        return None  # growing alone takes nothing out of service
    busy.sort(key=lambda member: not _is_new(member, items))  # they serve while the others change
    in_service = min(batches.min_in_service, len(members))
    if in_service < len(members):
        return Pace(busy, min(batches.size, len(members) - in_service), batches.pause)
    size = min(batches.size, len(members))
    return Pace(busy, size, batches.pause, spares=size if busy else 0)


def _has_work(node: Node, items: Mapping[str, PlanItem]) -> bool:
    item = items.get(node.path)
    # An adoption that changes nothing takes nothing out of service.
    changes = not item or item.decision.action not in (Action.KEEP, Action.ADOPT)
    return changes or any(_has_work(member, items) for member in node.members)


def _is_new(node: Node, items: Mapping[str, PlanItem]) -> bool:
    item = items.get(node.path)
    return not item or item.decision.action is Action.CREATE
