"""Order between Stacks. A dependant's ledger names what it relies on, and so holds back their deletes."""

from collections import deque
from dataclasses import dataclass
from functools import cache
from typing import Any

from hearth.cloud.wire import Json
from hearth.engine.model.record import Head
from hearth.engine.plan.outputs import is_mended
from hearth.kube import processor
from hearth.kube.client.api import SECRETS, STACKS
from hearth.kube.ledgers.secrets import (
    Notes,
    chunk_name,
    chunk_of,
    dependency_label,
    ledger_heads,
    readable_head,
)
from hearth.kube.objects.references import NamespaceReader, View
from hearth.kube.objects.stack import Stack
from hearth.resources.core.outcomes import Blocked, Reason
from hearth.template.data.limits import Limits

_NAMES_SHOWN = 10


@dataclass(frozen=True)
class Dependency:
    """`head` is None unless the Stack has a ledger of its own that is not being deleted."""

    name: str
    stack: Stack | None
    head: Head | None

    @property
    def ready(self) -> bool:
        # Status is written before the ledger, at times, and the outputs come from the ledger.
        return bool(
            self.stack
            and self.head
            and self.stack.ready
            and self.head.complete
            and self.head.applied_revision == self.stack.status.get("lastAppliedRevision")
        )

    @property
    def has_published(self) -> bool:
        return bool(self.head and self.head.published and self.head.published == self.head.attempted_revision)

    def lets_through(self, dependant: str) -> bool:
        """Whether that Stack may take new inputs. This one need not be Ready if it waits for just that."""
        if self.ready:
            return True
        if not (self.stack and self.head) or self.stack.deleting:
            return False
        head = self.head
        restored = is_mended(head) or (
            self.stack.condition("Ready").get("reason") == "RolledBack"
            and head.complete
            and head.applied_revision
        )
        return _is_seen(self.stack) and bool(self.has_published or restored or self.is_held_by(dependant))

    def is_held_by(self, other: str) -> bool:
        blockers = held_blockers(self.stack) if self.stack else ()
        return any(holder.get("stack") == other for blocker in blockers for holder in blocker["heldBy"])

    @property
    def relies_on(self) -> set[str]:
        recorded = Notes.of(self.head).dependencies if self.head else ()
        return {*recorded, *(self.stack.spec.dependencies if self.stack else ())}

    def wait(self) -> Blocked:
        if self.stack is None:
            return not_ready(f"Stack {self.name} does not exist.")
        return not_ready(f"Stack {self.name} is {'being deleted' if self.stack.deleting else 'not Ready'}.")


class PlannedDependency(Dependency):
    """A Stack as a plan would leave it. Parts of the outputs in its `head` may be unknown."""

    @property
    def ready(self) -> bool:
        return True


class PlanningReader(NamespaceReader):
    """For `hearth plan`, to which the Stacks that it has planned count as applied."""

    planned: dict[str, PlannedDependency]


def not_ready(message: str) -> Blocked:
    return Blocked(Reason.DEPENDENCY_NOT_READY, message, final=False)


async def read_dependency(reader: NamespaceReader, name: str) -> Dependency:
    if isinstance(reader, PlanningReader) and name in reader.planned:
        return reader.planned[name]
    manifest = await reader.get(STACKS, name, _stack_view)
    if manifest is None:
        return Dependency(name, None, None)
    stack = Stack.parse(manifest)
    head = await read_head(reader, name)
    usable = head and not head.deleting and Notes.of(head).stack_uid == stack.metadata.uid
    return Dependency(name, stack, head if usable else None)


async def read_head(reader: NamespaceReader, name: str) -> Head | None:
    secret = await reader.get(SECRETS, chunk_name(name, 0), _head_view(reader.limits))
    return await processor.read(readable_head, secret, reader.limits) if secret else None


async def refuse_cycle(reader: NamespaceReader, stack: Stack) -> None:
    """What a ledger still relies on counts too, or two deletes could come to wait for each other."""
    reached_from = dict.fromkeys(stack.spec.dependencies, stack.name)
    waiting = deque(reached_from)
    while waiting and stack.name not in reached_from:
        name = waiting.popleft()
        for further in sorted((await read_dependency(reader, name)).relies_on - reached_from.keys()):
            reached_from[further] = name
            waiting.append(further)
    if stack.name in reached_from:
        route = [stack.name, reached_from[stack.name]]
        while route[-1] != stack.name:
            route.append(reached_from[route[-1]])
        cycle = " -> ".join(reversed(route))
        raise not_ready(f"These Stacks depend on each other: {cycle}. Remove one link.")


async def wait_for_dependants(reader: NamespaceReader, name: str) -> None:
    """Raises `Blocked` while another Stack's ledger relies on this Stack."""
    label = dependency_label(name)
    while heads := [head async for head in ledger_heads(reader.kube, reader.namespace, label)]:
        # One is enough to be woken by, since all must go.
        first = await reader.get(SECRETS, heads[0]["name"], _labels_view)
        if first and label in _labels_view(first):
            others = sorted(chunk[0] for chunk in map(chunk_of, heads) if chunk)
            shown = [await _describe(reader, other) for other in others[:_NAMES_SHOWN]]
            more = f" and {len(others) - _NAMES_SHOWN} more" if len(others) > _NAMES_SHOWN else ""
            raise Blocked(
                Reason.HAS_DEPENDANTS,
                f"Other Stacks depend on this one: {', '.join(shown)}{more}. "
                "Delete them, or remove their dependency, and the delete continues.",
                final=False,
            )


async def _describe(reader: NamespaceReader, name: str) -> str:
    exists = await reader.kube.metadata(STACKS.path(reader.namespace, name))
    return name if exists else f"{name} (only its ledger is left: see `hearth audit`)"


def _is_seen(stack: Stack) -> bool:
    return stack.status.get("observedGeneration") == stack.metadata.generation


def held_blockers(stack: Stack) -> list[Json]:
    """Those in which another Stack's object is in the way, without their times and words."""
    return [
        {name: value for name, value in blocker.items() if name in ("type", "id", "heldBy")}
        for blocker in stack.status.get("blockers", ())
        if any("path" in holder for holder in blocker.get("heldBy", ()))
    ]


def _stack_view(manifest: Json) -> Any:
    stack = Stack.parse(manifest)
    spec, status = stack.spec, stack.status
    reasons = [blocker["reason"] for blocker in status.get("blockers", ())]
    standing = stack.ready, _is_seen(stack), bool(stack.condition("Stalled")), reasons, held_blockers(stack)
    wishes = stack.deleting, spec.dependencies, spec.suspend, spec.approval, spec.approval_rules
    return stack.metadata.uid, status.get("lastAppliedRevision"), standing, wishes


@cache
def _head_view(limits: Limits) -> View:
    """All readers get the same function, so that a changed head is decoded once for them all."""

    def view(secret: Json) -> Any:
        head = readable_head(secret, limits)
        if head is None:
            return None
        published = head.published and (head.published, head.attempted_revision)
        return head.complete, head.deleting, head.applied_revision, head.outputs, head.keeper, published

    return view


def _labels_view(secret: Json) -> Any:
    return secret["metadata"].get("labels", {})
