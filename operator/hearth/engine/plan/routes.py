"""Where the entries of `spec.moves` lead each record. Pure.

Entries act at the same time, so two of them can swap. One whose `from` holds nothing takes what another
brings there, which makes a chain.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from hearth.engine.ledger.ledger import ancestors
from hearth.engine.model.moves import Round
from hearth.engine.model.record import Record
from hearth.engine.model.report import Moved
from hearth.engine.plan.moves import Entries
from hearth.template.data.checkpoints import checkpoint

Paths = dict[Record, str]
ASIDE = "+"
"""Ends the path of a record that has made room, and is about to be removed."""


def lineage(path: str) -> Iterator[str]:
    yield path
    yield from ancestors(path)


def is_within(path: str, root: str) -> bool:
    return path == root or path.startswith(f"{root}/")


def rebased(path: str, move: Moved) -> str:
    return move.target + path.removeprefix(move.source)


def held_paths(records: Iterable[Record]) -> set[str]:
    """Those at or below which there is something to move."""
    paths = {record.path for record in records if not (record.owner or record.is_going or record.junction)}
    return {each for path in paths for each in lineage(path)}


@dataclass(frozen=True)
class Route:
    path: str
    """The last one in this Stack."""
    keys: tuple[str, ...] = ()
    exit: Moved | None = None
    """The entry that takes it from there to another Stack."""


class Router:
    def __init__(self, entries: Entries, held: set[str]) -> None:
        self._held = held
        self._by_source: defaultdict[str, list[tuple[int, str, Moved]]] = defaultdict(list)
        for place, (key, move) in enumerate(entries.items()):
            if not move.from_stack:
                self._by_source[move.source].append((place, key, move))

    def follow(self, path: str) -> Route:
        checkpoint()
        keys: dict[str, None] = {}
        root, last = "", -1
        while options := [
            (place, key, move)
            for source in lineage(path)
            for place, key, move in self._by_source.get(source, ())
            if key not in keys and (not keys or self._goes_on(root, move, place > last))
        ]:
            last, key, move = next((each for each in options if each[0] > last), options[0])
            keys[key] = None
            if move.to_stack:
                return Route(path, tuple(keys), move)
            root = rebased(root, move) if is_within(root, move.source) else move.target
            path = rebased(path, move)
        return Route(path, tuple(keys))

    def _goes_on(self, root: str, move: Moved, is_later: bool) -> bool:
        """What has been put into a nested stack goes along when a later entry moves that."""
        added = root.startswith(f"{move.source}/") and root not in self._held
        return move.source not in self._held or (is_later and added)


def occupies(record: Record) -> bool:
    """Whether no other resource can have its path. A copy that serves nobody gives way, as in any update."""
    return record.container or (record.was_ready and not (record.is_going or record.external))


def paths_before(records: Iterable[Record], rounds: Sequence[Round]) -> Paths:
    """Where the records were before these rounds. What has been made in their places since is put aside."""
    paths = {record: record.path for record in records}
    for each in reversed(rounds):
        former = {record: _mapped(path, each.ways_back) for record, path in paths.items()}
        wanted = {path for record, path in former.items() if path != paths[record]}
        staying = [record for record, path in former.items() if path == paths[record]]
        aside = {paths[record]: paths[record] + ASIDE for record in staying if paths[record] in wanted}
        paths = former | {record: _mapped(paths[record], aside) for record in staying}
    return paths


def ways_back(former: Mapping[Record, str]) -> dict[str, str]:
    """The fewest entries that lead all these records from their paths to the former ones."""
    ways: dict[str, str] = {}
    for record in sorted(former, key=lambda each: (each.path, former[each] == each.path)):
        if _mapped(record.path, ways) != former[record]:
            ways.setdefault(record.path, former[record])
    return ways


def _mapped(path: str, ways: Mapping[str, str]) -> str:
    return next((ways[root] + path.removeprefix(root) for root in lineage(path) if root in ways), path)
