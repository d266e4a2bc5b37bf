"""Evaluates outputs against the cloud as it is once everything is in place."""

import json
from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import Any, TypeVar

from msgspec.structs import replace

from hearth.engine.graph.nodes import Facts, Graph, Node
from hearth.engine.graph.offline import evaluate_outputs
from hearth.engine.ledger.ledger import Ledger
from hearth.engine.model.record import Head, Record, StoredOutput
from hearth.engine.plan.items import PlanFacts, PlanItem, read_attributes
from hearth.engine.runtime.context import Contexts
from hearth.engine.runtime.control import together
from hearth.template.data.errors import TemplateError
from hearth.template.data.values import Value, is_finite, is_known

T = TypeVar("T")
_Readings = dict[tuple[str, str], Any]
_MENDED = "mended"


class _FreshFacts(PlanFacts):
    """Passes over the attributes that were fixed for other resources' properties."""

    def __init__(self, ledger: Ledger, items: dict[str, PlanItem], readings: _Readings) -> None:
        super().__init__(ledger, items)
        self._readings = readings

    def attribute(self, node: Node, name: str) -> Any:
        record = self.survivor(node)
        assert record
        key = record.id, name
        return self._readings[key] if key in self._readings else self.note_unread(record, name)


async def read_fresh(
    contexts: Contexts,
    items: dict[str, PlanItem],
    evaluate: Callable[[Facts], T],
    leaving: Collection[str] = (),
) -> T:
    """The ids that are `leaving` are left out of lists, such as a network's subnets."""
    readings: _Readings = {}

    async def read(record: Record, names: Mapping[str, None]) -> None:
        values = await read_attributes(contexts, record, names) or {}
        readings.update({(record.id, name): _without(values.get(name), leaving) for name in names})

    while True:
        facts = _FreshFacts(contexts.ledger, items, readings)
        result = await contexts.offload(partial(evaluate, facts))
        if not facts.unread:
            return result
        await together(read(record, names) for record, names in facts.unread.items())


def _without(value: Any, ids: Collection[str]) -> Any:
    if ids and isinstance(value, list):
        return [each for each in value if not (each and isinstance(each, str) and each in ids)]
    return value


async def read_outputs(
    contexts: Contexts, graph: Graph, items: dict[str, PlanItem], leaving: Collection[str] = ()
) -> dict[str, StoredOutput]:
    """As in Heat, an output that fails does not fail the Stack."""

    def output(value: Value | TemplateError) -> StoredOutput:
        if isinstance(value, TemplateError):
            return StoredOutput(error=contexts.redact(str(value)))
        if not is_known(value.data):
            return StoredOutput(error="Its value cannot be known.")
        if not is_finite(value.data):
            return StoredOutput(error="It holds .inf or .nan, which JSON has no number for.")
        return StoredOutput(value.data, value.secret or contexts.redact.found_in(value.data))

    values = await read_fresh(contexts, items, partial(evaluate_outputs, graph), leaving)
    return {name: output(value) for name, value in values.items()}


def mend_outputs(ledger: Ledger, former_id: str, new_id: str) -> None:
    """A failed update has made an old object again. Other Stacks need its new id to go back to it."""
    head = ledger.head
    for name, output in head.outputs.items():
        if former_id in (text := json.dumps(output.value)):
            mended = replace(output, value=json.loads(text.replace(former_id, new_id)))
            head.outputs, head.published = head.outputs | {name: mended}, _MENDED
            ledger.put_head()


def is_mended(head: Head) -> bool:
    return head.published == _MENDED
