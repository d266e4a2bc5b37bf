"""A Stack's template together with its ledger: each resource as written, and the record that it has."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, Self, TypeVar

from hearth.cloud.errors import CloudError
from hearth.engine.graph.build import build
from hearth.engine.graph.nodes import Facts, Frame, Graph, Node
from hearth.engine.ledger.ledger import Ledger
from hearth.engine.model.goals import Goal, Host
from hearth.engine.model.record import Record
from hearth.engine.operations.attempt import Attempt, Foundation
from hearth.engine.operations.preview import Nowhere
from hearth.engine.plan.items import PlanFacts, read_attributes
from hearth.engine.runtime.context import RecordContext
from hearth.engine.runtime.control import together
from hearth.query.view import View
from hearth.resources.core.outcomes import Blocked, Waiting
from hearth.template.data.errors import TemplateError
from hearth.template.data.values import UNKNOWN
from hearth.template.files.bundle import Bundle, StackIdentity
from hearth.template.library import Library

T = TypeVar("T")


def current(copies: Sequence[Record]) -> Record | None:
    """Of the records at one path, the one that stands for the resource."""
    return max(
        (each for each in copies if not each.copy_of), key=lambda r: (not r.is_going, r.serial), default=None
    )


class _StoredFacts(PlanFacts):
    """With `readings`, attributes are those, and not the ones that were fixed for other resources."""

    def __init__(self, ledger: Ledger, readings: Mapping[tuple[str, str], Any] | None = None) -> None:
        super().__init__(ledger, {})
        self._readings = readings

    def survivor(self, node: Node) -> Record | None:
        record = current(self.ledger.at(node.path))
        return record if record and record.was_ready and record.type == node.type_name else None

    def attribute(self, node: Node, name: str) -> Any:
        if not (record := self.survivor(node)):
            return UNKNOWN if self._readings is None else None  # as in Heat
        if self._readings is None:
            return record.attributes.get(name, UNKNOWN)
        return (
            self._readings[key]
            if (key := (record.id, name)) in self._readings
            else self.note_unread(record, name)
        )


class Contents:
    """A context manager. It works on a copy of the ledger, and only reads in the cloud of its host."""

    def __init__(self, view: View, host: Host) -> None:
        opening = partial(Ledger.open, stored=view.chunks) if view.chunks else Ledger.new
        self.ledger: Ledger = opening(Nowhere(), random=host.random, limits=host.limits)
        self.graph: Graph | None = None
        """None while the inputs are missing, or cannot be evaluated."""
        self._contexts = Attempt(Foundation(self.ledger, host), Goal()).contexts
        self.redact = self._contexts.redact

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.ledger.close()

    async def evaluate(self, bundle: Bundle, identity: StackIdentity) -> None:
        def work() -> Graph:
            library = Library(bundle, self._contexts.host.limits, masker=self.redact)
            return build(library.root(identity, allow_missing=True), self.facts(), library)

        with suppress(TemplateError):
            self.graph = await self._contexts.offload(work)

    def facts(self) -> Facts:
        return _StoredFacts(self.ledger)

    def frame(self, path: str) -> Frame | None:
        """Of the Stack, or of the nested stack at `path`."""
        if self.graph and path:
            return node.inner if (node := self.graph.nodes.get(path)) else None
        return self.graph.root if self.graph else None

    def context(self, record: Record) -> RecordContext:
        return self._contexts.of(record)

    async def fresh(self, evaluate: Callable[[Facts], T]) -> T:
        """With attributes as the cloud shows them now. One that cannot be read is unknown."""
        readings: dict[tuple[str, str], Any] = {}

        async def read(record: Record, names: Mapping[str, None]) -> None:
            values = None
            with suppress(CloudError, Blocked, Waiting):
                values = await read_attributes(self._contexts, record, names)
            readings.update({(record.id, name): values.get(name) if values else UNKNOWN for name in names})

        while True:
            facts = _StoredFacts(self.ledger, readings)
            result = await self._contexts.offload(partial(evaluate, facts))
            if not facts.unread:
                return result
            await together(read(record, names) for record, names in facts.unread.items())
