"""Notes in a Stack's ledger what it relies on, before the engine is given inputs from other Stacks."""

from collections import defaultdict, deque
from collections.abc import Sequence

from hearth.engine.model.goals import Apply, Loan
from hearth.engine.model.report import Report
from hearth.kube import processor
from hearth.kube.ledgers.secrets import Notes, Use
from hearth.kube.objects.references import NamespaceReader
from hearth.kube.objects.stack import Stack
from hearth.kube.sources.dependencies import not_ready, read_dependency, read_head
from hearth.kube.sources.parameters import ParameterValues
from hearth.kube.sources.uses import are_current, moving, on_the_way
from hearth.kube.stacks.loans import has_delivered, loans_to
from hearth.kube.stacks.open_ledger import OpenLedger


class Reliance:
    def __init__(self, reader: NamespaceReader) -> None:
        self._reader = reader
        self.is_put_off = False
        """Another Stack waits for a loan, which is looked at again once this one is in place."""
        self._loans: tuple[Loan, ...] = ()
        self._revision = ""
        self._uses: tuple[Use, ...] = ()

    async def admit(self, stack: Stack, opened: OpenLedger, goal: Apply, parameters: ParameterValues) -> None:
        """Raises `Blocked` if these inputs have to wait."""
        needed, before = stack.spec.dependencies, opened.notes
        self._uses = uses = tuple(dict.fromkeys(use for use in parameters.uses if use.stack != stack.name))
        self._revision, self.is_put_off = goal.revision(opened.head.salt), False
        if not (needed or uses):
            return
        held = before.uses
        if held is None:
            held = tuple(map(moving, uses)) if opened.head.attempted_revision else ()
        if not set(held).issuperset(uses) and goal.content_digest != before.admitted:
            await _wait_for_the_others(self._reader, stack.name, uses)
        await opened.note(
            dependencies=tuple(sorted({*before.dependencies, *needed})),
            admitted=goal.content_digest,
            uses=on_the_way(held, uses),
        )
        # A delete that began just now looked for dependants before this ledger was one.
        for name in sorted(set(needed) - set(before.dependencies)):
            dependency = await read_dependency(self._reader, name)
            if dependency.stack is None or dependency.stack.deleting:
                await opened.note(
                    dependencies=before.dependencies, admitted=before.admitted, uses=before.uses
                )
                raise dependency.wait()
        await self._make_way(stack, opened, parameters)

    async def _make_way(self, stack: Stack, opened: OpenLedger, parameters: ParameterValues) -> None:
        """It also has a reader of an outputs Secret watch the Stack behind that."""
        sources = {*stack.spec.dependencies, *(use.stack for use in self._uses)}
        for name in sorted(sources - parameters.ready - {stack.name}):
            loans = await loans_to(self._reader, name, stack, opened.ledger)
            if loans is not None and not has_delivered(opened.head, self._revision):
                self.is_put_off = True  # Its own change comes first, and may be all that is needed.
            elif loans is not None:
                self._loans = loans
                raise not_ready(
                    f"Stack {name} has to delete an object before it can make the new one. "
                    "This Stack lets go of it, and moves to the new one when that is ready."
                )

    def take_loans(self) -> tuple[Loan, ...]:
        """Those that the wait which `admit` has just raised is for."""
        loans, self._loans = self._loans, ()
        return loans

    def uses_after(self, opened: OpenLedger, report: Report) -> tuple[Use, ...] | None:
        """For a report that is complete. A Stack that has gone back to other inputs has not moved."""
        noted = opened.notes.uses
        return self._uses if noted is not None and report.applied_revision == self._revision else noted


async def _wait_for_the_others(reader: NamespaceReader, name: str, uses: Sequence[Use]) -> None:
    """A replacement can reach a Stack by several ways. It moves once, when all of them have brought it."""
    sources = {(use.stack, use.from_secret) for use in uses}
    if len(sources) < 2:
        return
    takers: defaultdict[str, defaultdict[str, list[Use]]] = defaultdict(lambda: defaultdict(list))
    published: set[str] = set()
    waiting = deque([(name, uses)])
    while waiting:
        taker, taken = waiting.popleft()
        for use in taken:
            if use.stack == name:
                return  # In a ring, someone has to go first.
            if use.stack not in takers and (head := await read_head(reader, use.stack)):
                waiting.append((use.stack, Notes.of(head).uses or ()))
                published |= {use.stack} if head.published else set()
            takers[use.stack][taker].append(use)

    reached, changing = set(published), deque(sorted(published))
    while changing:
        source = changing.popleft()
        head = await read_head(reader, source)
        for taker, taken in takers[source].items():
            current = head is None or await processor.read(are_current, taken, head.outputs)
            if not current and taker == name:
                raise not_ready(f"Stack {source} has yet to write its new outputs to their Secret.")
            behind = not current or (any(use.moving for use in taken) and taker not in published)
            if behind and not (await read_dependency(reader, taker)).is_held_by(name):
                raise not_ready(f"Stack {taker} has yet to move to the new outputs of Stack {source}.")
            changing += {taker} - reached
            reached.add(taker)
