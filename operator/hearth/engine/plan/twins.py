"""Finds where a plan deletes one resource and creates another just like it, and words the move instead."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from itertools import product

from hearth.engine.ledger.ledger import ancestors, parent_path
from hearth.engine.model.goals import digest
from hearth.engine.model.record import Record
from hearth.engine.model.report import Action, Moved, Plan
from hearth.engine.plan.items import PlanItem
from hearth.engine.plan.itinerary import fits
from hearth.engine.plan.moves import MOST_MOVES
from hearth.engine.plan.planner import Planner
from hearth.engine.plan.routes import lineage
from hearth.engine.runtime.redaction import Redactor
from hearth.template.data.values import is_known

# Each keeps the work in proportion to the plan's size.
_MOST_SHAPES = 16
_MOST_COMPARED = 8
_DEEPEST_ENDING = 4


@dataclass
class Unpaired:
    """By path, what one Stack's plan deletes and what it creates."""

    old: dict[str, Record]
    new: dict[str, PlanItem]
    redact: Redactor
    project: object

    @classmethod
    def of(cls, planner: Planner) -> "Unpaired":
        dropped = (r for r, certain in planner.obsolete() if certain and r.path not in planner.items)
        old = {r.path: r for r in dropped if r.was_ready and r.is_declared and not (r.is_going or r.external)}
        made = (item for item in planner.items.values() if item.decision.action is Action.CREATE)
        new = {item.want.path: item for item in made if not (item.decision.record or item.want.spare)}
        identity = planner.graph.root.scope.identity
        return cls(old, new, planner.contexts.redact, (identity.project_id, identity.region))

    def pair_with(self, taker: "Unpaired") -> list[Moved]:
        """The moves to a Stack, which may be this one. What they name is then paired with nothing else."""
        if not (self.old and taker.new and self.project == taker.project):
            return []
        moves = _suggest(self.old, taker.new)
        sources, targets = {move.source for move in moves}, {move.target for move in moves}
        self.old = {path: each for path, each in self.old.items() if sources.isdisjoint(lineage(path))}
        taker.new = {path: each for path, each in taker.new.items() if targets.isdisjoint(lineage(path))}
        return [Moved(self.redact.path(move.source), taker.redact.path(move.target)) for move in moves]


def with_moves(plan: Plan, planner: Planner) -> Plan:
    """The plan as it is shown."""
    unpaired = Unpaired.of(planner)
    changes = [*map(unpaired.redact.change, (*planner.moves, *planner.renamed)), *plan.changes]
    return replace(plan, changes=changes, suggested_moves=unpaired.pair_with(unpaired))


def _suggest(old: dict[str, Record], new: dict[str, PlanItem]) -> list[Moved]:
    moves: dict[str, str] = {}
    for source, target in _twins(old, new):
        # A member that keeps its name goes along with its nested stack.
        while _name(source) == _name(target) and (around := old.get(parent_path(source))):
            there = new.get(parent_path(target))
            if (
                not (there and fits(around, there.node))
                or moves.get(around.path, there.want.path) != there.want.path
            ):
                break
            source, target = around.path, there.want.path
        moves[source] = target
    sources = {target: source for source, target in moves.items()}
    found = [Moved(source, target) for target, source in sources.items()]
    return [move for move in found if not _goes_along(move, moves)][:MOST_MOVES]


def _goes_along(move: Moved, moves: dict[str, str]) -> bool:
    above = next((path for path in ancestors(move.source) if path in moves), None)
    return above is not None and moves[above] + move.source.removeprefix(above) == move.target


def _twins(old: dict[str, Record], new: dict[str, PlanItem]) -> Iterator[tuple[str, str]]:
    """A value that is not known yet, such as the id of another twin, may be anything."""
    shapes: defaultdict[str, defaultdict[frozenset[str], list[str]]] = defaultdict(lambda: defaultdict(list))
    for path, item in new.items():
        if not item.node.inner:
            unknown = frozenset(name for name, value in item.want.props.items() if not is_known(value))
            shapes[item.node.type_name][unknown].append(path)
    unpaired: defaultdict[str, dict[str, Record]] = defaultdict(dict)
    for path, record in old.items():
        unpaired[record.type][path] = record
    for type_name, by_unknown in shapes.items():
        for unknown in sorted(by_unknown, key=len)[:_MOST_SHAPES]:
            alike: defaultdict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
            records = unpaired[type_name]
            sides = (
                {p: r.props | {"": r.place} for p, r in records.items()},
                {p: new[p].want.props | {"": new[p].want.place} for p in by_unknown[unknown]},
            )
            for side, values in enumerate(sides):
                for path, props in values.items():
                    alike[digest({k: None if k in unknown else v for k, v in props.items()})][side].append(
                        path
                    )
            for source, target in [pair for both in alike.values() for pair in _pairs(*both)]:
                del records[source]
                yield source, target


def _pairs(sources: Sequence[str], targets: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Among resources that are all alike, only the names can tell which is which."""
    for depth in range(_DEEPEST_ENDING, 0, -1):
        left, right = _alone(sources, depth), _alone(targets, depth)
        paired = {left[ending]: right[ending] for ending in left if ending in right}
        yield from paired.items()
        taken = set(paired.values())
        sources, targets = [p for p in sources if p not in paired], [p for p in targets if p not in taken]
    if max(len(sources), len(targets)) <= _MOST_COMPARED:
        used: set[str] = set()
        for pair in sorted(product(sources, targets), key=_distance):
            if used.isdisjoint(pair):
                used.update(pair)
                yield pair


def _alone(paths: Sequence[str], depth: int) -> dict[Hashable, str]:
    """By their last names, those that no other path ends in."""
    groups: defaultdict[Hashable, list[str]] = defaultdict(list)
    for path in paths:
        groups[tuple(path.split("/")[-depth:])].append(path)
    return {ending: group[0] for ending, group in groups.items() if len(group) == 1}


def _distance(pair: tuple[str, str]) -> float:
    return -SequenceMatcher(None, pair[0][-60:], pair[1][-60:]).ratio()


def _name(path: str) -> str:
    return path.rpartition("/")[2]
