"""Finds out which members a group had, from the paths in markers and from generated names."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import product

from hearth.engine.graph.nodes import Facts, Node
from hearth.engine.ledger.ledger import Ledger
from hearth.engine.recovery.stock import Stocks

# A group may have given out any number of names. The search ends after this many that nothing has.
_LONGEST_GAP = 2000
_PATHS_TRIED = 8


@dataclass
class Members:
    """`group` has at least one member, which shows the paths inside any other."""

    group: Node
    stocks: Stocks
    ledger: Ledger

    def __post_init__(self) -> None:
        assert self.group.inner and self.group.expansion
        self._sample = sample = next(iter(self.group.inner.nodes.values()))
        self._inside = [each.path.removeprefix(sample.path) for each in _marked_in(sample)][:_PATHS_TRIED]
        end = self.group.expansion.scope.identity.name[-12:]
        self._after_group = {word for stock in self.stocks for word in stock.words.get(end, ())}
        self._words = dict.fromkeys(word for stock in self.stocks for word in stock.words)

    def among(self, names: Iterable[str]) -> list[str]:
        found, missed = [], 0
        for name in names if self._inside else ():
            missed = 0 if self._exists(name) else missed + 1
            found += [] if missed else [name]
            if missed > _LONGEST_GAP:
                break
        return found

    def others(self) -> list[str]:
        return [word for word in self._words if self._inside and len(word) == 12 and self._exists(word)]

    def _exists(self, name: str) -> bool:
        path = f"{self.group.path}/{name}"
        for stock, each in product(self.stocks, (path + below for below in self._inside)):
            recorded = (stock.objects.get(record.physical_id) for record in self.ledger.at(each))
            if any(trace and not trace.is_going for trace in (*stock.marked_for(each), *recorded)):
                return True
        if self.stocks.at(None).tells_paths:
            return False
        nested = Facts(self.ledger.head.id).nesting(replace(self._sample, path=path, name=name))
        return name in self._after_group or nested.name[-12:] in self._words


def _marked_in(node: Node) -> Iterator[Node]:
    if node.type.carries_marker:
        yield node
    for member in node.members:
        yield from _marked_in(member)
