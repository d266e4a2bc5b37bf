"""Keeps an update's old objects until the Stacks that read its outputs have moved to the new ones.

The engine waits here. Each dependant's ledger says which values it uses, so nothing is stored on this side.
"""

import asyncio
from collections import deque
from collections.abc import Callable, Mapping

from hearth.engine.model.record import StoredOutput
from hearth.kube import processor
from hearth.kube.client.api import STACKS
from hearth.kube.ledgers.secrets import Notes, chunk_of, dependency_label, ledger_heads, reader_label
from hearth.kube.objects.references import NamespaceReader
from hearth.kube.objects.stack import Stack
from hearth.kube.sources.dependencies import read_head
from hearth.kube.sources.uses import are_current
from hearth.kube.status.summaries import shorten
from hearth.resources.core.outcomes import Blocked, Holder, Reason

DEPENDANT = "dependant"
"""The type of a holder that is a whole Stack."""
_MOST_NAMED = 10
_STATES: Mapping[str, str] = {
    Reason.SUSPENDED: "is suspended",
    Reason.APPROVAL_REQUIRED: "waits for approval",
    Reason.HAS_DEPENDANTS: "waits for its own dependants",
    Reason.PROGRESSING: "is moving",
    "RolledBack": "has rolled back",
}
_Outputs = Mapping[str, StoredOutput]


class Changeover:
    """`is_due` is true from when the engine begins to wait until the dependants are first looked at."""

    def __init__(self, on_due: Callable[[], None]) -> None:
        self.is_due = False
        self._on_due = on_due
        self._round: _Round | None = None

    @property
    def is_awaited(self) -> bool:
        return self._round is not None

    async def wait(self) -> None:
        self._round, self.is_due = (begun := _Round()), True
        self._on_due()
        try:
            await begun.done.wait()
        finally:
            if self._round is begun:
                self._round, self.is_due = None, False

    async def advance(self, reader: NamespaceReader, name: str, outputs: _Outputs) -> None:
        """Lets the engine go on, or raises `Blocked` with the Stacks that have yet to move."""
        if self._round and not self.is_due:  # or these are the outputs of an earlier round
            await self._round.advance(reader, name, outputs)


class _Round:
    """A Stack that has moved is not read again, and only those that are named are watched."""

    def __init__(self) -> None:
        self.done = asyncio.Event()
        self._moved: set[str] = set()
        self._pending: list[str] = []

    async def advance(self, reader: NamespaceReader, name: str, outputs: _Outputs) -> None:
        behind: dict[str, str] = {}
        while not behind:
            self._pending = self._pending or sorted(await _dependants(reader, name) - self._moved)
            if not self._pending:
                return self.done.set()
            for other in self._pending:
                if state := await _lag(reader, other, name, outputs):
                    behind[other] = f"Stack {other} {state}"
                else:
                    self._moved.add(other)
                if len(behind) == _MOST_NAMED:
                    break
            self._pending = [other for other in self._pending if other not in self._moved]
        more = " There may be more." if len(self._pending) > len(behind) else ""
        raise Blocked(
            Reason.HAS_DEPENDANTS,
            "The new outputs are published, and the old objects stay until the Stacks that use them have "
            f"moved. {' '.join(behind.values())}{more}",
            held_by=[Holder(DEPENDANT, other, stack=other) for other in behind],
            final=False,
        )


async def _dependants(reader: NamespaceReader, name: str) -> set[str]:
    async def labelled(label: str) -> set[str]:
        heads = ledger_heads(reader.kube, reader.namespace, label)
        return {chunk[0] async for head in heads if (chunk := chunk_of(head))}

    readers, others = await asyncio.gather(labelled(reader_label(name)), labelled(dependency_label(name)))
    return (readers | others) - {name}


async def _lag(reader: NamespaceReader, other: str, name: str, outputs: _Outputs) -> str:
    """The end of a sentence that says why `other` has not moved, or empty if it has."""
    head = await read_head(reader, other)
    if head is None or head.finished or (notes := Notes.of(head)).stack != other:
        return ""
    uses = [use for use in notes.uses or () if use.stack == name]
    current = await processor.read(are_current, uses, outputs)
    if notes.uses is not None and current and not any(use.moving for use in uses):
        return ""
    stack = await _read(reader, other)
    if stack is None:
        return "is gone, but its ledger is not: see `hearth audit`."
    refs = (source.stack_output_ref for source in stack.spec.parameters_from)
    if notes.uses is None and not any(ref and ref.name == name for ref in refs):
        return ""
    if uses and current and head.published and await _waits_for(reader, other, name):
        return ""  # Each reads the other's outputs, and one has to go first.
    return _state(stack)


async def _waits_for(reader: NamespaceReader, start: str, goal: str) -> bool:
    reached, waiting = {start}, deque([start])
    while waiting and goal not in reached:
        further = _awaited(await _read(reader, waiting.popleft())) - reached
        reached |= further
        waiting += sorted(further)
    return goal in reached


async def _read(reader: NamespaceReader, name: str) -> Stack | None:
    manifest = await reader.get(STACKS, name, _view)
    return Stack.parse(manifest) if manifest else None


def _view(manifest: dict[str, object]) -> object:
    stack = Stack.parse(manifest)
    return _state(stack), sorted(_awaited(stack))


def _awaited(stack: Stack | None) -> set[str]:
    blockers = stack.status.get("blockers", ()) if stack else ()
    return {
        each["id"] for blocker in blockers for each in blocker.get("heldBy", ()) if each["type"] == DEPENDANT
    }


def _state(stack: Stack) -> str:
    ready = stack.condition("Ready")
    if ready.get("status") != "False":
        return "has yet to take them up."
    reason = ready["reason"]
    if state := "is being deleted" if stack.deleting else _STATES.get(reason):
        return f"{state} ({reason})."
    state = "is stuck" if stack.condition("Stalled") else "waits"
    return f"{state} ({reason}): {shorten(ready['message'], 300)}"
