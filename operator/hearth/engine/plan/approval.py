"""Holds an update until its gated changes are approved, and keeps the run within what was approved."""

from collections.abc import Iterable

from hearth.engine.model.goals import digest, object_key
from hearth.engine.model.report import Action, Change, Plan
from hearth.engine.plan.changes import Describer
from hearth.engine.plan.items import PlanItem
from hearth.engine.plan.planner import Planner
from hearth.engine.plan.twins import with_moves

# Approving a change approves any milder one to the same object.
_RANKS = {Action.REBUILD: 2, Action.REPLACE: 3, Action.DELETE: 3, Action.RELEASE: 3}


def _demands(changes: Iterable[Change | None]) -> dict[str, int]:
    demands: dict[str, int] = {}
    for change in changes:
        if change and change.gated:
            key = object_key(change.path, change.id)
            demands[key] = max(_RANKS.get(change.action, 1), demands.get(key, 0))
    return demands


class Approvals:
    def __init__(self, planner: Planner) -> None:
        self._ledger, self._redact = planner.contexts.ledger, planner.contexts.redact
        self._planner = planner

    def plan(self, *, detailed: bool = True) -> Plan:
        """A `detailed` one is for showing, so an id that is a secret, as a keypair's can be, is masked."""
        planner, head = self._planner, self._ledger.head
        describe = Describer(self._planner)
        items = (item for item in planner.items.values() if not item.want.spare)
        lines = [describe.item(item, detailed=detailed) for item in items]
        lines += [describe.removal(record, certain=certain) for record, certain in planner.obsolete()]
        changes = [line for line in lines if line]
        plan_id = digest([head.id, planner.revision, head.approvals, _demands(changes)])[:8]
        if detailed:
            return with_moves(Plan(plan_id, [self._redact.change(each) for each in changes]), planner)
        return Plan(plan_id, changes)

    def awaited(self) -> Plan | None:
        """The plan, if it needs an approval that it does not have. One that is given is recorded."""
        plan = self.plan(detailed=False)
        if self._approved(plan.changes):
            return None
        if self._planner.goal.approve != plan.id:
            return self.plan()
        head = self._ledger.head
        head.approvals += 1
        # A replacement that is resumed shows as a create.
        resumed = {object_key(each.path, ""): 1 for each in plan.changes if each.action is Action.REPLACE}
        head.approved = head.approved | resumed | _demands(plan.changes)
        self._ledger.put_head()
        return None

    def cover(self, item: PlanItem) -> bool:
        """Whether an item that was decided again, and the removals that follow it, are still approved."""
        describe = Describer(self._planner)
        others = [r for r in self._ledger.at(item.want.path) if r is not item.decision.record]
        own = None if item.want.spare else describe.item(item, detailed=False)
        return self._approved([own, *map(describe.removal, others)])

    def _approved(self, changes: Iterable[Change | None]) -> bool:
        head = self._ledger.head
        approved = head.approved if head.attempted_revision == self._planner.revision else {}
        return all(approved.get(key, 0) >= rank for key, rank in _demands(changes).items())
