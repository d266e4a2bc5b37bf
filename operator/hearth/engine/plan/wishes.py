"""What a spec that may never have been planned asks to keep.

A plan refuses a template for any mistake. This look passes over each, and takes what is left: whatever is
missing or wrong is unknown, and an unknown policy asks for nothing. It needs no cloud, and only keeps more.
"""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter
from typing import Any

from hearth.cloud.traffic import Way
from hearth.engine.graph.build import type_of
from hearth.engine.graph.nodes import Facts, Frame, Node
from hearth.engine.graph.reader import Reader
from hearth.engine.ledger.ledger import parent_path
from hearth.engine.model.goals import Apply
from hearth.engine.model.record import NO_TYPE, Policy, Record
from hearth.engine.plan.keeping import keep_more
from hearth.engine.runtime.context import Contexts
from hearth.engine.runtime.events import Events
from hearth.resources.core.adapter import take
from hearth.resources.core.container import Container, Site
from hearth.template.data.errors import TemplateError
from hearth.template.data.limits import Limits
from hearth.template.data.values import UNKNOWN, Unknown, Value
from hearth.template.evaluation.evaluator import LimitError
from hearth.template.files.bundle import Bundle, StackIdentity
from hearth.template.files.documents import read_document
from hearth.template.library import Library

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Wish:
    policy: Policy
    type: str
    """Empty where the template names none that exists."""


async def keep_as_wished(contexts: Contexts, events: Events, spec: Apply, *, deleting: bool) -> None:
    """Changes the records' policies. The caller makes them durable."""
    ledger, head = contexts.ledger, contexts.ledger.head
    if ledger.is_empty() or (head.complete and head.applied_revision == spec.revision(head.salt)):
        return
    records = [record for record in ledger if record.is_declared and not record.copy_of]
    wishes = await _read(contexts, spec, records)
    for record in records:
        wish = wishes.by_path.get(record.path)
        if wish and record in ledger and _suits(wish, record) and (deleting or not record.is_going):
            keep_more(ledger, record, wish.policy)
    for path, named in ((path, ledger.with_id(each)) for path, each in wishes.external_ids.items()):
        # A plan that has taken the object as an external one has also decided what becomes of it, but
        # not if the resource that owns it has been given the id since.
        decided = any(record.external for record in named)
        for record in named:
            if not record.external and (record.path == path or not decided):
                keep_more(ledger, record, Policy.RETAIN)
    if wishes.unread and deleting:
        what = f"The template of {wishes.unread[0]}" if wishes.unread[0] else "The template"
        message = f"{what} cannot be read, so the delete goes by the deletion policies that were last seen."
        events.say("TemplateWarning", message, warning=True)


async def wished_contexts(contexts: Contexts, spec: Apply) -> dict[str, Way | Unknown]:
    """By the paths of the ledger's nested stacks, the outer ones first."""
    return (
        await _read(contexts, spec, [record for record in contexts.ledger if record.is_declared])
    ).contexts


async def _read(contexts: Contexts, spec: Apply, records: Sequence[Record]) -> "_Wishes":
    head = contexts.ledger.head
    place = (head.cloud.project_id, head.cloud.region or UNKNOWN) if head.cloud else (UNKNOWN, UNKNOWN)
    identity = StackIdentity(spec.stack_name, spec.stack_id or head.stack_id, *place)
    wishes = await contexts.offload(lambda: _Wishes(records, contexts.host.limits).at(spec.bundle, identity))
    contexts.control.check()
    contexts.redact.learn(wishes.secrets)
    return wishes


def _suits(wish: _Wish, record: Record) -> bool:
    if wish.policy is Policy.SNAPSHOT and not record.traits.snapshots:
        return False
    return record.container or wish.type in ("", record.type)


class _Wishes:
    """It enters only the nested stacks and groups that the records have."""

    def __init__(self, records: Sequence[Record], limits: Limits) -> None:
        self.by_path: dict[str, _Wish] = {}
        self.external_ids: dict[str, str] = {}
        self.contexts: dict[str, Way | Unknown] = {}
        self.secrets: list[Any] = []
        self.unread: list[str] = []
        """The paths inside which nothing can be told. The root's is empty."""
        self._limits, self._facts = limits, Facts()
        self._containers = {record.path: record for record in records if record.container}
        self._members: defaultdict[str, set[str]] = defaultdict(set)
        for record in records:
            self._members[parent_path(record.path)].add(record.path)

    def at(self, bundle: Bundle, identity: StackIdentity) -> "_Wishes":
        with self._passing_over(""):
            readable = [index for index, text in enumerate(bundle.environments) if self._is_readable(text)]
            names = bundle.environment_names
            bundle = replace(
                bundle,
                environments=[bundle.environments[index] for index in readable],
                environment_names=[names[index] for index in readable if index < len(names)],
            )
            self._walk(Frame(Library(bundle, self._limits, keep_going=True).root(identity)))
        return self

    @contextmanager
    def _passing_over(self, path: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # not even a fault of Hearth's own may let a template hold a delete
            if not isinstance(error, TemplateError):
                logger.error("Looking for deletion policies failed with %s.", type(error).__name__)
            if not path or path in self._containers:
                self.unread.append(path)

    def _is_readable(self, text: str) -> bool:
        with suppress(TemplateError):
            return bool(read_document(text, "", self._limits))
        return False

    def _walk(self, frame: Frame) -> None:
        definitions = frame.scope.definitions
        for path, name in self._places(frame).items():
            # In a resource that is not certain, a mistake spoils only the value that it is in.
            definitions[name] = replace(definitions[name], certain=False)
            node = frame.nodes[name] = Node(path, name, frame, NO_TYPE, broken=True)
            with self._passing_over(path):
                node.type = type_of(node)
            self._note(node)
            with self._passing_over(path):
                self._evaluate(node)

    def _places(self, frame: Frame) -> dict[str, str]:
        """The name of the definition for each path, after those that it reads."""
        parent, definitions = frame.parent, frame.scope.definitions
        edges = {name: definitions.keys() & each.depends_on for name, each in definitions.items()}
        try:
            names = list(TopologicalSorter(edges).static_order())
        except CycleError:
            names = list(edges)
        places = {f"{parent.path}/{name}" if parent else name: name for name in names}
        group = parent.expansion if parent and names else None
        if parent and group and (group.spares or (group.tentative and group.scope.decided)):
            # A group's members are alike, so one speaks for those that it has outgrown or cannot count.
            places |= dict.fromkeys(sorted(self._members[parent.path] - places.keys()), names[0])
        return places

    def _note(self, node: Node) -> None:
        definition = node.definition
        if isinstance(definition.external_id, str):
            self.external_ids[node.path] = definition.external_id
        if definition.stated_policy in (Policy.RETAIN, Policy.SNAPSHOT):
            type_name = "" if node.type is NO_TYPE else node.type_name
            self.by_path[node.path] = _Wish(Policy(str(definition.stated_policy)), type_name)

    def _evaluate(self, node: Node) -> None:
        """Only what a policy can be worked out from: values, nested stacks and groups."""
        container = node.type if isinstance(node.type, Container) else None
        if node.type.in_cloud or (container and node.path not in self._containers):
            return
        reader = _ForgivingReader(node.frame, self._facts)
        given = node.frame.scope.properties(node.name, reader)
        node.props, _, _ = take(node.type, {name: value.data for name, value in given.items()})
        if container:
            scope, record = node.frame.scope, self._containers[node.path]
            if (context := container.context(node.props)) is not None:
                self.contexts[node.path] = context
                self.secrets += scope.secrets
            identity = replace(scope.identity, name=record.name, id=record.physical_id)
            site = Site(scope, node.name, reader, given, node.props, identity, record.data, self._reserve)
            try:
                node.expansion = container.expand(site)
            except LimitError:
                unsized = {name: UNKNOWN for name, value in node.props.items() if isinstance(value, int)}
                node.expansion = container.expand(replace(site, props=node.props | unsized))
            node.inner = Frame(node.expansion.scope, node)
            self._walk(node.inner)
        node.broken = False

    def _reserve(self, count: int) -> None:
        if count > self._limits.max_resources:
            raise LimitError


class _ForgivingReader(Reader):
    def attribute(self, name: str, attribute: str, path: Sequence[Any]) -> Value:
        with suppress(TemplateError):
            return super().attribute(name, attribute, path)
        return Value(UNKNOWN)
