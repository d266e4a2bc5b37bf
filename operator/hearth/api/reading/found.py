"""A stack as Heat's clients know it: a Stack, a nested stack or a group in one, or one that is deleted."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from hearth.api.access.call import Call, root_url
from hearth.api.errors import forbidden, not_found, not_supported
from hearth.cloud.wire import Json
from hearth.engine.ledger.ledger import stack_id_for
from hearth.engine.model.record import Record
from hearth.kube import processor
from hearth.kube.ledgers.log import Entry
from hearth.kube.ledgers.tombstones import Tombstone
from hearth.kube.objects.stack import HeatApi, Stack
from hearth.query import history
from hearth.query.contents import Contents
from hearth.query.view import View, view_of
from hearth.template.data.values import MASK, Value
from hearth.template.files.bundle import Bundle, StackIdentity

_TOOLS = {
    "kustomize.toolkit.fluxcd.io/name": "Flux",
    "helm.toolkit.fluxcd.io/name": "Flux",
    "argocd.argoproj.io/tracking-id": "Argo CD",
}


def name_of(stack: Stack) -> str:
    return stack.spec.stack_name or stack.name


def id_of(stack: Stack) -> str:
    """What `OS::stack_id` gives, as soon as the Stack has a ledger."""
    return stack.spec.stack_id or (stack_id_for(stack.ledger_id) if stack.ledger_id else stack.metadata.uid)


def ids_in(view: View) -> Iterator[str]:
    """What a client may ask for without naming the stack: nested stacks, configs and deployments."""
    for record in view.records:
        if not record.in_cloud:
            offer = record.data.get("offer")
            yield from (record.physical_id, *([str(offer.get("id"))] if isinstance(offer, dict) else ()))


@dataclass(eq=False)
class Root:
    """What is read of one Stack for one request, each part when it is first needed."""

    call: Call
    namespace: str
    project_id: str
    source: Stack | Tombstone
    known_view: View | None = None
    _inputs: Bundle | None = None
    _contents: Contents | None = None

    @property
    def stack(self) -> Stack | None:
        return self.source if isinstance(self.source, Stack) else None

    @property
    def api(self) -> HeatApi | None:
        """None for a Stack that kubectl or Git manages."""
        return self.source.spec.heat_api if isinstance(self.source, Stack) else self.source.api

    @property
    def name(self) -> str:
        return name_of(self.source) if isinstance(self.source, Stack) else self.source.name

    @property
    def id(self) -> str:
        return id_of(self.source) if isinstance(self.source, Stack) else self.source.id

    def own(self) -> tuple[Stack, HeatApi]:
        """For a request that changes it."""
        if not (stack := self.stack):
            raise not_found("stack", self.name)
        if not stack.spec.heat_api:
            marks = {**stack.metadata.labels, **stack.metadata.annotations}
            tool = next((tool for mark, tool in _TOOLS.items() if mark in marks), "kubectl")
            raise forbidden(
                f"The stack {self.name} is read-only here, since {tool} manages it as Stack {stack.name} "
                f"in namespace {stack.namespace}."
            )
        return stack, stack.spec.heat_api

    async def view(self) -> View:
        if self.known_view is None:
            cluster, stack = self.call.cluster(self.namespace), self.stack
            found = stack and await view_of(cluster, stack.name, stack)
            self.known_view = (
                found if found and found.owned else View(cluster, stack.name if stack else "", stack)
            )
            note_owner(self.call, self.known_view)
        return self.known_view

    async def inputs(self) -> Bundle | None:
        if self._inputs is None and self.stack:
            view, sent = await self.view(), self.call.services.sent_inputs
            is_as_sent = self.api and not (view.head and view.head.history.rollback)
            key = (self.stack.metadata.uid, self.stack.metadata.generation) if is_as_sent else None
            self._inputs = sent.get(key) or await history.inputs_in_force(view)
            if key and self._inputs and key not in sent:
                with suppress(ValueError):  # it is too large to keep
                    sent[key] = self._inputs
        return self._inputs

    async def contents(self) -> Contents:
        if self._contents is None:
            view, bundle = await self.view(), await self.inputs()
            self._contents = self.call.exits.enter_context(
                await processor.read(Contents, view, self.call.host)
            )
            if bundle:
                await self._contents.evaluate(bundle, StackIdentity(self.name, self.id, self.project_id))
        return self._contents

    async def log(self) -> Sequence[Entry]:
        if isinstance(stack := self.source, Tombstone):
            return stack.log
        return await history.events(
            View(self.call.cluster(self.namespace), stack.name, stack, ledger_id=stack.ledger_id)
        )

    def shown(self, value: Value) -> Any:
        """Whoever manages a Stack elsewhere has not shared its secrets with the whole project."""
        is_secret = value.secret or (self._contents and self._contents.redact.found_in(value.data))
        return MASK if is_secret and not self.api else value.data


def note_owner(call: Call, view: View) -> None:
    call.services.owners.update(((view.namespace, each), view.name) for each in ids_in(view))


@dataclass(frozen=True)
class Found:
    """`record` is that of a nested stack, and None for the root."""

    root: Root
    record: Record | None = None

    @property
    def path(self) -> str:
        return self.record.path if self.record else ""

    @property
    def name(self) -> str:
        view = self.root.known_view
        return (
            (view.redact(self.record.name) if view and not self.root.api else self.record.name)
            if self.record
            else self.root.name
        )

    @property
    def id(self) -> str:
        return self.record.physical_id if self.record else self.root.id

    @property
    def url(self) -> str:
        return stack_url(self.root.call, self.root.project_id, self.name, self.id)

    def path_of(self, resource: str) -> str:
        return f"{self.path}/{resource}" if self.path else resource

    def own(self) -> tuple[Stack, HeatApi]:
        found = self.root.own()
        if self.record:
            raise not_supported(
                f"{self.name} is nested in the stack {self.root.name}. Change that one instead."
            )
        return found


def stack_url(call: Call, project_id: str, name: str, stack_id: str) -> str:
    return "/".join(
        [
            root_url(call.http),
            "v1",
            quote(project_id, safe=""),
            "stacks",
            quote(name, safe=""),
            quote(stack_id, safe=""),
        ]
    )


def link(href: str, rel: str = "self") -> Json:
    return {"href": href, "rel": rel}
