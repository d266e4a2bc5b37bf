"""The resources of a stack: those that its template has, and those that have yet to go."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from urllib.parse import quote

from hearth.api.errors import Fault
from hearth.api.reading.found import Found, Root, link
from hearth.api.reading.states import States
from hearth.cloud.wire import Json
from hearth.engine.graph.nodes import Facts, Frame, Node
from hearth.engine.graph.reader import Reader, attribute_names
from hearth.engine.model.record import Record
from hearth.kube.status.summaries import timestamp
from hearth.query.contents import Contents, current
from hearth.query.view import View
from hearth.template.data.errors import TemplateError
from hearth.template.data.values import Value


@dataclass(frozen=True)
class Member:
    """It lacks a `node` once the template has dropped it, and a `record` until its turn has come."""

    stack: Found
    name: str
    node: Node | None
    record: Record | None
    required_by: Sequence[str] = ()

    @property
    def path(self) -> str:
        return self.stack.path_of(self.name)

    @property
    def nested(self) -> Found | None:
        return Found(self.stack.root, self.record) if self.record and self.record.container else None

    @property
    def type(self) -> str:
        return self.node.definition.type if self.node else self.record.type if self.record else ""


@dataclass(frozen=True)
class Resources:
    root: Root
    view: View
    contents: Contents
    states: States

    @classmethod
    async def of(cls, root: Root) -> "Resources":
        contents, view = await root.contents(), await root.view()
        return cls(root, view, contents, States(view))

    def inside(self, stack: Found) -> list[Member]:
        frame, ledger = self.contents.frame(stack.path), self.contents.ledger
        nodes = frame.nodes if frame else {}
        needed = dependants_in(frame) if frame else {}
        planned = (name for name, node in nodes.items() if node.certain and not self.view.deleting)
        recorded = (each.path.rpartition("/")[2] for each in ledger.inside(stack.path) if not each.copy_of)
        return [
            Member(
                stack, name, nodes.get(name), current(ledger.at(stack.path_of(name))), needed.get(name, ())
            )
            for name in dict.fromkeys([*planned, *recorded])
        ]

    def below(self, stack: Found, depth: int) -> Iterator[Member]:
        for member in self.inside(stack):
            yield member
            if depth and member.nested:
                yield from self.below(member.nested, depth - 1)

    def named(self, stack: Found, name: str) -> Member:
        if found := next((each for each in self.inside(stack) if self._name(each.name) == name), None):
            return found
        raise Fault(
            404, "ResourceNotFound", f"No resource {name[:300]} could be found in the stack {stack.name}."
        )

    def summary(self, member: Member) -> Json:
        record, stack, name = member.record, member.stack, self._name(member.name)
        state = self.states.of(member.path, record)
        born = record and (record.born_at or record.changed_at)
        created = timestamp(born) if born else self.view.stack and self.view.stack.metadata.creation_timestamp
        updated = record and self.states.updated_at(record)
        links = [link(f"{stack.url}/resources/{quote(name, safe='')}"), link(stack.url, "stack")]
        shown = {
            "resource_name": name,
            "logical_resource_id": name,
            "physical_resource_id": (record.physical_id if self.root.api else self.view.shown_id(record))
            if record
            else "",
            "resource_type": member.type if self.root.api else self.contents.redact.type_name(member.type),
            "resource_status": state.name,
            "resource_status_reason": state.reason,
            "creation_time": created,
            "updated_time": timestamp(updated) if updated else created,
            "required_by": list(map(self._name, member.required_by)),
            "links": links + ([link(member.nested.url, "nested")] if member.nested else []),
        }
        return shown | ({"parent_resource": self._name(stack.path.rpartition("/")[2])} if stack.path else {})

    async def details(self, member: Member, more: Sequence[str] = ()) -> Json:
        """`more` names attributes that are not shown by default."""

        def evaluate(node: Node, facts: Facts) -> Json:
            reader, values = Reader(node.frame, facts), {}
            for name in (*attribute_names(node), *more):
                with suppress(TemplateError):
                    values[name] = self.root.shown(reader.attribute(node.name, name, ()))
            return values

        node = member.node
        attributes = await self.contents.fresh(partial(evaluate, node)) if node else {}
        return self.summary(member) | {
            "description": node.definition.description if node else "",
            "attributes": attributes,
        }

    async def metadata(self, member: Member) -> Json:
        """For a server that polls, that is also what its agent is given."""

        def evaluate(node: Node, facts: Facts) -> Value:
            return node.frame.scope.metadata(node.name, Reader(node.frame, facts))

        value, record = Value({}), member.record
        with suppress(TemplateError):
            value = await self.contents.fresh(partial(evaluate, member.node)) if member.node else value
        written = self.root.shown(value)
        polled = record.traits.document(self.contents.context(record)) if record and self.root.api else None
        return (written if isinstance(written, dict) else {}) | (polled or {})

    def _name(self, name: str) -> str:
        return name if self.root.api else self.contents.redact.path(name)


def dependants_in(frame: Frame) -> dict[str, list[str]]:
    needed: dict[str, list[str]] = {}
    for node in frame.nodes.values():
        for name in node.definition.depends_on:
            needed.setdefault(name, []).append(node.name)
    return needed
