"""Finds the `PATH@ID` entries of an annotation that concern one resource, without reading all the others."""

from bisect import bisect_left
from collections.abc import Iterable

# Each member of a nested stack records the requests that it answers.
_MOST_REPEATS = 20


class Entries:
    def __init__(self, entries: Iterable[str]) -> None:
        self._sorted = sorted(entries)
        self._latest: dict[str, list[str]] = {}

    def starting_with(self, prefix: str) -> list[str]:
        end = prefix[:-1] + chr(ord(prefix[-1]) + 1)
        return self._sorted[bisect_left(self._sorted, prefix) : bisect_left(self._sorted, end)]

    def latest(self, target: str) -> list[str]:
        """The last few of `target`, `target.2`, `target.3` and so on."""
        if target not in self._latest:
            found = (each for each in self.starting_with(target) if target in (each, each.rpartition(".")[0]))
            self._latest[target] = sorted(found, key=len)[-_MOST_REPEATS:]
        return self._latest[target]
