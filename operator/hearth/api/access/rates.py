"""Bounds what one project can ask of one replica, so that it leaves room for the others."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from hearth.api.errors import too_many

_BURST_SECONDS = 10
_MOST_AT_ONCE = 64
WRITE, SEARCH = 10, 20
"""What a change, and a look into all of a project's ledgers, count as. A read counts as 1."""


class Rates:
    def __init__(self, per_second: int) -> None:
        self._per_second = per_second
        self._paid_until: dict[str, float] = {}
        self._under_way: Counter[str] = Counter()

    def spend(self, project_id: str, cost: int) -> None:
        now = time.monotonic()
        if (paid_until := max(self._paid_until.get(project_id, now), now)) > now + _BURST_SECONDS:
            raise too_many("The project has sent too many requests.")
        self._paid_until[project_id] = paid_until + cost / self._per_second

    @contextmanager
    def admit(self, project_id: str, cost: int) -> Iterator[None]:
        if self._under_way[project_id] >= _MOST_AT_ONCE:
            raise too_many("The project has too many requests under way.")
        self.spend(project_id, cost)
        self._under_way[project_id] += 1
        try:
            yield
        finally:
            self._under_way[project_id] -= 1
