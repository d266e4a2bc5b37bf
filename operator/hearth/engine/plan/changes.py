"""Describes items as the lines of a plan, and says which of them need approval."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from hearth.engine.model.goals import Approval
from hearth.engine.model.record import Policy, Record
from hearth.engine.model.report import NOT_YET_KNOWN, Action, Change, PropertyChange
from hearth.engine.plan.certainty import Certainty
from hearth.engine.plan.items import PlanItem
from hearth.engine.plan.keeping import is_retained
from hearth.engine.plan.planner import Planner
from hearth.engine.plan.policy import ApprovalPolicy
from hearth.engine.plan.undoing import is_expendable
from hearth.resources.catalog import find_type
from hearth.resources.core.container import DISMISSED
from hearth.resources.core.schema import Effect
from hearth.template.data.values import MASK, Unknown, derived_from

_DESTRUCTIVE = (Action.REBUILD, Action.REPLACE, Action.DELETE)


class Describer(Certainty):
    def __init__(self, planner: Planner) -> None:
        super().__init__()
        self._ledger, self._redact = planner.contexts.ledger, planner.contexts.redact
        self._items, self._differences, self._losses = planner.items, planner.differences, planner.losses
        self._approval = ApprovalPolicy(planner.goal.approval, planner.goal.approval_rules).at
        self._to_abandon = planner.goal.abandon
        self._interruptions = planner.upheavals.interruptions

    def item(self, item: PlanItem, *, detailed: bool = True) -> Change | None:
        """None if the item changes nothing."""
        decision, record = item.decision, item.decision.record
        path, type_name = item.want.path, item.node.type_name
        external = item.want.policy is Policy.EXTERNAL
        if item.idle:
            if not (external and record and not record.external and not record.left):
                return None
            note = "the Stack goes on using it through external_id"
            return Change(path, type_name, Action.RELEASE, record.physical_id, item.node.certain, note=note)
        action = Action.ADOPT if decision.action is Action.KEEP else decision.action
        action = Action.USE if external else action
        if item.adopts and record is None:
            note = f"adopts {item.adopts}, which can be compared only once its dependencies exist"
            return Change(path, type_name, action, item.adopts, False, note=note, gated=True)

        existed = record is not None and record.was_ready
        empties = bool(record and existed and action in _DESTRUCTIVE and self._holds_data(record, action))
        loses = self._loses(record, action, empties) if record and existed else ""
        # Whatever the policy: an adoption that nobody asked for or that changes the object, and an empty
        # volume for a lost one.
        always = item.unasked or bool(item.adopts and action not in (Action.ADOPT, Action.USE))
        always |= bool(record and record.vanished and empties)
        always |= bool(record and record.recovered and existed)
        if record and existed and record.place != item.want.place:  # a wrong secret must not cost the objects
            old, new = map(self._ledger.project_at, (record.place, item.want.place))
            always |= record.in_cloud and bool(old and new and old[0] != new[0])
        note = f"after adopting {item.adopts}" if item.adopts and always else ""
        if item.unasked and action is Action.ADOPT:
            note = "it becomes the Stack's own, and is deleted with it"
        if action is Action.USE:
            note = "it stays someone else's, and is never changed or deleted"
        if record and record.recovered and existed:
            note = "it was recovered from the cloud"
        remains = self._remains(record) if record and existed and action is Action.REPLACE else ""
        return Change(
            path,
            type_name,
            action,
            record.physical_id if record and existed else "",
            self.is_sure(item),
            list(self._properties(item)) if detailed else (),
            "; ".join(filter(None, (decision.note or note, remains))),
            bool(loses),
            always or self._gated(path, action, bool(loses), record),
            loses,
            self._interruptions(record, item) if detailed else (),
        )

    def removal(self, record: Record, *, certain: bool = True) -> Change | None:
        """None for a record that nobody can have used, or whose removal is already under way."""
        if not record.was_ready or record.is_going:
            return None
        change = Change(record.path, record.type, Action.DELETE, record.physical_id, certain)
        stays = record.external or self._is_retained(record)
        empties = not (stays or record.vanished) and self._holds_data(record, Action.DELETE)
        if not (loses := self._loses(record, Action.DELETE, empties)) and stays:
            note = "the Stack only used it, and it stays" if record.external else "stays in the cloud"
            gated = self._approval(record.path) is Approval.ALWAYS
            return replace(change, action=Action.RELEASE, note=note * record.in_cloud, gated=gated)
        gated = self._gated(record.path, Action.DELETE, bool(loses), record)
        gated = gated and (
            self._approval(record.path) is Approval.ALWAYS or not self._is_scaled_away(record.path)
        )
        if self._is_abandoned(record):
            return replace(change, action=Action.RELEASE, note="the annotation abandon names it", gated=gated)
        gated |= bool(record.recovered)  # no ledger vouches for what it was
        change = replace(change, note=self._remains(record), interrupts=self._interruptions(record))
        return replace(change, loses_data=bool(loses), gated=gated, loses=loses)

    def _is_abandoned(self, record: Record) -> bool:
        named = [record, *self._ledger.containers_around(record.path)] if self._to_abandon else []
        return any(entry in self._to_abandon for each in named for entry in each.entries)

    def _remains(self, record: Record) -> str:
        """What its deletion policy leaves of an object that goes."""
        if record.vanished or not record.in_cloud:
            return ""
        if self._is_retained(record):
            return "the old object stays in the cloud"
        return "a backup or an image of it is made first" if record.policy is Policy.SNAPSHOT else ""

    def _loses(self, record: Record, action: Action, empties: bool) -> str:
        goes = action in (Action.REPLACE, Action.DELETE)
        kept = record.spare or (goes and not record.traits.generates_secret and self._is_retained(record))
        other = "" if kept else self._losses.get((record.id, goes), "")
        return " and ".join(filter(None, ("its data" if empties else "", other)))

    def _is_retained(self, record: Record) -> bool:
        return is_retained(self._ledger, self._items, record)

    def _is_scaled_away(self, path: str) -> bool:
        """Nobody is there to approve what an alarm sets off, and the template's policy asked for it."""
        while path:
            path, _, member = path.rpartition("/")
            if (item := self._items.get(path)) and item.node.expansion:
                return member in item.node.expansion.data.get(DISMISSED, ())
        return False

    def _gated(self, path: str, action: Action, loses_data: bool, record: Record | None) -> bool:
        if record and (record.spare or is_expendable(self._ledger.head, record)):
            return False
        approval = self._approval(path)
        if approval is Approval.DESTRUCTIVE:
            return loses_data or (action in _DESTRUCTIVE and not (record and record.container))
        return approval is Approval.ALWAYS or (approval is Approval.DATA_LOSS and loses_data)

    def _holds_data(self, record: Record, action: Action) -> bool:
        if record.container or record.spare:
            return False
        if self._is_retained(record) and action is not Action.REBUILD and not record.vanished:
            return False
        declared = find_type(record.type)
        return declared is None or any(map(declared.holds_data, (record.props, *record.earlier)))

    def _properties(self, item: PlanItem) -> Iterator[PropertyChange]:
        decision, want = item.decision, item.want
        record = decision.record
        if decision.action is Action.CREATE or record is None:
            schema = want.type.properties
            for name, value in item.node.props.items() if not item.node.inner else ():
                if name not in schema or value != schema[name].default:
                    yield PropertyChange(name, None, self.shown(value, name in want.secret, {}))
            return
        found = item.candidate.differences if item.candidate else self._differences.get(record.id, ())
        before = {**record.props, **{difference.property: difference.actual for difference in found}}
        worst = max(decision.effects.values(), default=None)
        for name, effect in decision.effects.items():
            secret = name in want.secret or name in record.secret
            old, new = before.get(name), want.props.get(name)
            if old == new and record.earlier:
                old = record.earlier[0].get(name)
            causes = derived_from(new).origins
            old, new = self.shown(old, secret, record.pins), self.shown(new, secret, want.pins)
            yield PropertyChange(name, old, new, effect is worst and effect > Effect.UPDATE, causes)

    def shown(self, value: Any, secret: bool, pins: Mapping[str, str]) -> Any:
        if value is not None and (secret or self._redact.found_in(value)):
            return MASK
        return _as_written(value, {pinned: key.partition(":")[2] for key, pinned in pins.items()})


def _as_written(value: Any, names: Mapping[str, str]) -> Any:
    if isinstance(value, dict):
        return {key: _as_written(item, names) for key, item in value.items()}
    if isinstance(value, list):
        return [_as_written(item, names) for item in value]
    if isinstance(value, Unknown):
        return NOT_YET_KNOWN
    return names.get(value, value) if isinstance(value, str) else value
