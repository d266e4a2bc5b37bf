"""What the outputs would be once a plan is carried out, as far as that can be known beforehand."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from hearth.cloud.errors import CloudError
from hearth.engine.graph.nodes import Node
from hearth.engine.graph.offline import evaluate_outputs
from hearth.engine.model.record import Record, StoredOutput
from hearth.engine.plan.certainty import FOREIGN
from hearth.engine.plan.changes import Describer
from hearth.engine.plan.items import PlanFacts, read_attributes
from hearth.engine.plan.planner import Planner
from hearth.engine.runtime.control import together
from hearth.resources.core.outcomes import Blocked, Waiting
from hearth.template.data.errors import Problem, TemplateError
from hearth.template.data.values import UNKNOWN, Unknown, Value, derived_from, is_finite, is_known
from hearth.template.secrets.masking import leaves

_RANDOM_END = re.compile(r"(?<![0-9a-f])[0-9a-f]{12}(?![0-9a-f])")


@dataclass(frozen=True)
class OutputChange:
    """`action` is `add`, `change` or `remove`. The values are masked, and `error` is why it would fail."""

    name: str
    action: str
    before: Any = None
    after: Any = None
    certain: bool = True
    causes: tuple[str, ...] = ()
    error: str = ""


class Foresight(PlanFacts):
    """Like the operator at the end of an update, it reads afresh what the plan leaves in place."""

    def __init__(self, planner: Planner) -> None:
        super().__init__(planner.contexts.ledger, planner.items)
        self._planner, self._contexts = planner, planner.contexts
        self._readings: dict[tuple[str, str], Any] = {}
        self._describer = Describer(planner)
        for item in self.items.values():  # in order, since each rests on those before it
            self._describer.is_sure(item)

    async def outputs(self, *, new_ledger: bool) -> dict[str, StoredOutput]:
        """With real values, in which some parts may be unknown."""
        while True:
            self.memo, self.unread = {}, {}
            values = await self._contexts.offload(partial(evaluate_outputs, self._planner.graph, self))
            if not self.unread:
                invented = self._invented() if new_ledger else set()
                return {name: self._output(value, invented) for name, value in values.items()}
            await together(self._read(record, names) for record, names in self.unread.items())

    def check_immutable(self) -> None:
        """The operator would refuse such a value only once it knows it. Raises `TemplateError`."""
        scopes = [(self._planner.graph.root.scope, self.ledger.head.immutable)]
        for item in self.items.values():
            if item.node.inner and item.node.certain and item.decision.record:
                scopes.append((item.node.inner.scope, item.decision.record.props))
        for scope, before in scopes:
            for name, value in scope.immutable.items():
                if name in before and not is_known(value) and self._describer.is_surely_new(value):
                    raise TemplateError(Problem(f"The parameter {name} is immutable, and would change."))

    def changes(self, outputs: Mapping[str, StoredOutput]) -> Iterator[OutputChange]:
        applied = self.ledger.head.outputs
        for name in {**outputs, **applied}:
            old, new = applied.get(name), outputs.get(name)
            if old == new or (old and new and old.error and new.error):
                continue
            secret = any(each.secret for each in (old, new) if each)
            before, after = (each and self._describer.shown(each.value, secret, {}) for each in (old, new))
            value, redact = new and new.value, self._contexts.redact
            yield OutputChange(
                redact(name),
                "remove" if new is None else "change" if old else "add",
                before,
                after,
                old is None or self._describer.is_surely_new(value),
                tuple(map(redact.path, derived_from(value).origins)),
                new.error if new else "",
            )

    def as_seen_from_outside(self, stack: str, data: Any) -> Any:
        """For the plan of another Stack, to which this one's paths mean nothing."""
        if isinstance(data, dict):
            return {key: self.as_seen_from_outside(stack, item) for key, item in data.items()}
        if isinstance(data, list):
            return [self.as_seen_from_outside(stack, item) for item in data]
        if not isinstance(data, Unknown):
            return data
        paths = map(self._contexts.redact.path, derived_from(data).origins)
        origins = tuple(path if path.startswith(FOREIGN) else f"{FOREIGN}{stack}/{path}" for path in paths)
        return Unknown(origins[0]) if self._describer.is_surely_new(data) else Unknown(origins=origins)

    def attribute(self, node: Node, name: str) -> Any:
        record = self.survivor(node)
        if record is None or self.items[node.path].changes(name):
            return Unknown(origins=(node.path,))
        if (record.id, name) not in self._readings:
            return self.note_unread(record, name)
        value = self._readings[record.id, name]
        # Such as a network's subnets or a volume's attachments, which other resources add to.
        gathered = isinstance(value, list | dict) and name not in node.type.properties
        if gathered and (path := self._named_by_changes.get(record.physical_id)):
            return Unknown(origins=(path,))
        return value

    @cached_property
    def _named_by_changes(self) -> dict[str, str]:
        """The texts in the properties that come, go or change, each with a path that has it."""
        found = [(record.path, record.props) for record, _ in self._planner.obsolete()]
        for path, item in self.items.items():
            if not (item.idle or item.adopts):
                versions = (item.want.props, item.decision.record.props if item.decision.record else {})
                changed = item.decision.effects if item.survivor else {*versions[0], *versions[1]}
                found += [(path, {name: props.get(name) for name in changed}) for props in versions]
        return {text: path for path, props in found for text in leaves(props)}

    async def _read(self, record: Record, names: Mapping[str, None]) -> None:
        try:
            values = await read_attributes(self._contexts, record, names) or {}
        except (CloudError, Blocked, Waiting):  # the rest of the plan holds without it
            values = dict.fromkeys(names, UNKNOWN)
        self._readings.update({(record.id, name): values.get(name) for name in names})

    def _invented(self) -> set[str]:
        """The ends of the ids and names that follow from a ledger's id, which the real one will not share."""
        adopted = self._planner.goal.adopt
        new = (
            item.node for path, item in self.items.items() if not (path in adopted or item.decision.record)
        )
        identities = [node.inner.scope.identity for node in new if node.inner]
        texts = [self.ledger.head.stack_id, *(text for each in identities for text in (each.id, each.name))]
        return {str(text)[-12:] for text in texts}

    def _output(self, value: Value | TemplateError, invented: set[str]) -> StoredOutput:
        redact = self._contexts.redact
        if isinstance(value, TemplateError):
            return StoredOutput(error=redact(str(value)))
        if not is_finite(value.data):
            return StoredOutput(error="JSON has no number for .inf or .nan.")
        text = json.dumps(value.data, default=str)
        if invented and invented.intersection(_RANDOM_END.findall(text)):
            return StoredOutput(UNKNOWN, value.secret)
        as_stored = json.loads(text) if is_known(value.data) else value.data
        return StoredOutput(as_stored, value.secret or redact.found_in(value.data))
