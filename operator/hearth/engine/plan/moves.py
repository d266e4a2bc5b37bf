"""The entries of `spec.moves`, and which of them have acted. Pure."""

from collections import Counter
from collections.abc import Iterable, Sequence

from hearth.engine.model.goals import Apply, digest
from hearth.engine.model.record import Head
from hearth.engine.model.report import Moved
from hearth.resources.core.outcomes import Blocked, Reason

MOST_MOVES = 200
_MOST_NAMED = 3
Entries = dict[str, Moved]
"""By key, in the spec's order."""


def keyed(moves: Iterable[Moved]) -> Entries:
    """An entry that is written again has another key, and so acts again."""
    seen: Counter[Moved] = Counter()
    entries = {}
    for move in moves:
        seen[move] += 1
        entries[digest([move.source, move.target, move.from_stack, move.to_stack, seen[move]])[:12]] = move
    return entries


def unspent(head: Head, moves: Iterable[Moved]) -> Entries:
    spent = set(head.moves.spent)
    return {key: move for key, move in keyed(moves).items() if key not in spent}


def spend(head: Head, keys: Iterable[str]) -> None:
    head.moves.spent = list(dict.fromkeys([*head.moves.spent, *keys]))


def is_local(move: Moved) -> bool:
    return not (move.from_stack or move.to_stack)


def mirrored(move: Moved, own_name: str) -> Moved:
    """The entry by which the other Stack agrees."""
    names = ("", own_name) if move.from_stack else (own_name, "")
    return Moved(move.source, move.target, *names)


def written(moves: Sequence[Moved]) -> str:
    """As in a spec."""

    def entry(move: Moved) -> str:
        fields = {
            "fromStack": move.from_stack,
            "from": move.source,
            "toStack": move.to_stack,
            "to": move.target,
        }
        return "{" + ", ".join(f"{name}: {value}" for name, value in fields.items() if value) + "}"

    more = f" and {len(moves) - _MOST_NAMED} more" if len(moves) > _MOST_NAMED else ""
    return ", ".join(map(entry, moves[:_MOST_NAMED])) + more


def refusal(move: Moved, cause: str) -> Blocked:
    return Blocked(Reason.INVALID_TEMPLATE, f"The move {written([move])} is refused: {cause}")


def check_form(moves: Sequence[Moved], own_name: str) -> None:
    if len(moves) > MOST_MOVES:
        message = f"spec.moves has more than {MOST_MOVES} entries. Remove those that have acted."
        raise Blocked(Reason.INVALID_TEMPLATE, message)
    for move in moves:
        if "" in (*move.source.split("/"), *move.target.split("/")):
            raise refusal(move, "from and to must be paths, such as disk or data/store.")
        if move.from_stack and move.to_stack:
            raise refusal(move, "it can have fromStack or toStack, but not both.")
        if own_name and own_name in (move.from_stack, move.to_stack):
            raise refusal(move, "it names this very Stack. Within one Stack, from and to are enough.")
        if is_local(move) and move.source == move.target:
            raise refusal(move, "from and to are the same.")


def why_not_rewind(head: Head, number: int) -> str:
    """Empty if all the moves after this round can be taken back."""
    later = [each for each in head.moves.rounds if each.number > number]
    if partner := next((each.partner for each in later if each.partner), ""):
        return (
            f"Resources have moved between this Stack and Stack {partner} since then, and one Stack cannot "
            "take that back. Move them back with spec.moves in both."
        )
    return "The moves since then are no longer known." if later and later[0].number > number + 1 else ""


def round_to_return_to(head: Head, goal: Apply) -> int | None:
    """For a rollback, and for a spec that is reverted to what it was before its latest moves."""
    notes, revision = head.moves, goal.revision(head.salt) if head.moves.rounds else ""
    if goal.rewind is not None:
        done = goal.rewind >= notes.round or notes.rounds[-1].rewinds_to == goal.rewind
        return None if done else goal.rewind
    if unspent(head, goal.moves) or (head.complete and head.applied_revision == revision):
        return None
    keys = keyed(goal.moves).keys()
    for each in reversed(notes.rounds):
        if each.partner or not each.keys or not keys.isdisjoint(each.keys):
            break
        if each.revisions[0] == revision != each.revisions[1]:
            return each.number - 1
    return None
