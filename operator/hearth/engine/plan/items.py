"""What a plan holds for each resource, and what an evaluation can learn from that."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from hearth.cloud.markers import unmarked
from hearth.cloud.traffic import Way
from hearth.cloud.wire import Json
from hearth.engine.graph.nodes import Facts, Nesting, Node
from hearth.engine.ledger.ledger import Ledger
from hearth.engine.model.record import Place, Record
from hearth.engine.model.report import Action
from hearth.engine.model.states import Stage
from hearth.engine.plan.adoption import Candidate
from hearth.engine.plan.decisions import Decision
from hearth.engine.plan.wants import Want
from hearth.engine.runtime.context import Contexts
from hearth.engine.runtime.places import Places
from hearth.engine.runtime.waits import Subject
from hearth.template.data.values import UNKNOWN, Unknown


@dataclass(eq=False)
class PlanItem:
    node: Node
    want: Want
    decision: Decision
    candidate: Candidate | None = None
    """The object to adopt first."""
    adopts: str = ""
    """The id to adopt, also where the object cannot be looked over yet."""
    unasked: bool = False
    """It takes over an object that the Stack has only read so far, and that `spec.adopt` does not name."""
    outcome: Record | None = None
    """Set once the item is carried out."""

    @property
    def survivor(self) -> Record | None:
        """The record that others will read, if it exists yet."""
        if self.outcome or self.decision.action in (Action.CREATE, Action.REPLACE):
            return self.outcome
        return self.decision.record

    @property
    def idle(self) -> bool:
        return self.decision.action is Action.KEEP and not self.adopts

    def changes(self, attribute: str) -> bool:
        """Whether an update that is still to come gives the attribute another value."""
        return not self.outcome and self.node.type.follows(attribute, self.decision.effects)


def reference_of(record: Record) -> Any:
    return record.physical_id if record.reference is None else record.reference


async def read_attributes(contexts: Contexts, record: Record, names: Mapping[str, None]) -> Json | None:
    """From the cloud as it is now. None if the object is gone."""
    ctx = await contexts.enter(record)
    if (found := await ctx.type.read(ctx)) is None:
        return None
    plain = unmarked(found)
    return {name: await ctx.type.attribute(ctx, plain, name) for name in names}


class PlacedFacts(Facts):
    """With `places`, it knows where contexts lead."""

    def __init__(self, seed: str, places: Places | None) -> None:
        super().__init__(seed)
        self._places = places

    def place(self, node: Node, context: Way | Unknown) -> Place | Unknown | None:
        if self._places is None:
            return None
        if isinstance(context, Unknown):
            return UNKNOWN
        subject = Subject(node.path, node.type_name, topic="context") if node.certain else None
        return self._places.find(context, node.place, subject)

    def zones(self, place: Place | None) -> Sequence[str] | Unknown:
        return self._places.zones(place) if self._places else UNKNOWN


class PlanFacts(PlacedFacts):
    """What is known from the ledger and from the items decided so far."""

    strict = False

    def __init__(self, ledger: Ledger, items: dict[str, PlanItem], places: Places | None = None) -> None:
        super().__init__(ledger.head.id, places)
        self.ledger = ledger
        self.items = items
        self.unread: dict[Record, dict[str, None]] = {}
        """The attributes that an evaluation wanted and did not have."""

    def note_unread(self, record: Record, name: str) -> Unknown:
        self.unread.setdefault(record, {})[name] = None
        return UNKNOWN

    def survivor(self, node: Node) -> Record | None:
        item = self.items.get(node.path)
        return item.survivor if item else None

    def reference(self, node: Node) -> Any:
        record = self.survivor(node)
        return reference_of(record) if record else Unknown(node.path)

    def attribute(self, node: Node, name: str) -> Any:
        record = self.survivor(node)
        if record is None or self.items[node.path].changes(name):
            return Unknown(origins=(node.path,))
        return record.attributes[name] if name in record.attributes else self.note_unread(record, name)

    def container_record(self, node: Node) -> Record | None:
        return next((r for r in self.ledger.containers_at(node.path) if r.declared is node.type), None)

    def nesting(self, node: Node) -> Nesting:
        if record := self.container_record(node):
            return Nesting(record.name, record.physical_id, record.data, record.was_ready)
        return super().nesting(node)

    def member_references(self, node: Node) -> Mapping[str, Any]:
        members = sorted(self.ledger.inside(node.path), key=lambda record: record.serial)
        return {
            record.path.rpartition("/")[2]: reference_of(record)
            for record in members
            if record.stage is not Stage.SETTLING and not record.copy_of
        }

    def serving_members(self, node: Node) -> set[str]:
        return {r.path.rpartition("/")[2] for r in self.ledger.inside(node.path) if self._serves(r)}

    def _serves(self, record: Record) -> bool:
        if not record.was_ready or record.vanished or record.is_going:
            return False
        if record.container:
            inside = self.ledger.inside(record.path)
            return {r.path for r in inside} == {r.path for r in inside if self._serves(r)}
        return not (record.wait and record.wait.stuck)
