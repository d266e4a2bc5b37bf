"""What only several Stacks together show of a move: whether the other one agrees, and twins in two plans."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from hearth.engine.model.report import Moved, Plan
from hearth.engine.plan.moves import mirrored, written
from hearth.engine.plan.twins import Unpaired
from hearth.kube.client.api import STACKS
from hearth.kube.objects.references import NamespaceReader
from hearth.kube.objects.stack import Stack


async def awaited_of_others(reader: NamespaceReader, name: str, entries: Sequence[Moved], plan: Plan) -> str:
    """What the plan's moves would wait for, or empty. `entries` are those that have yet to act."""
    moves = filter(None, (change.moved for change in plan.changes))
    for other in sorted({move.from_stack or move.to_stack for move in moves} - {""}):
        manifest = await reader.get(STACKS, other)
        spec = Stack.parse(manifest).spec if manifest else None
        needed = (mirrored(move, name) for move in entries if other in (move.from_stack, move.to_stack))
        if lacking := [move for move in needed if not (spec and move in spec.moves_as_goal)]:
            return f"Stack {other} to have {written(lacking)} in its spec.moves"
        if spec and spec.suspend:
            return f"spec.suspend of Stack {other} to be false"
    return ""


def twins_across(stacks: dict[str, Unpaired]) -> Iterable[tuple[str, Moved]]:
    """Both entries of each move that would keep an object, each with the name of its Stack."""
    givers, takers = [name for name in stacks if stacks[name].old], [n for n in stacks if stacks[n].new]
    for giver, taker in ((giver, taker) for giver in givers for taker in takers if giver != taker):
        for move in stacks[giver].pair_with(stacks[taker]):
            yield giver, replace(move, to_stack=taker)
            yield taker, replace(move, from_stack=giver)
