"""The one walk in dependency order. Each record, or node, has a task that waits for those before it.

A delete walks the ledger's edges backward. An apply walks forward, over nodes, which may lack records.
"""

from collections.abc import Awaitable, Callable, Hashable, Iterable, Iterator
from enum import Enum, auto
from functools import partial

from hearth.engine.ledger.ledger import Ledger
from hearth.engine.model.record import FEW_EDGES, Record
from hearth.engine.runtime.control import Control, together

Obstacle = tuple[Hashable, Callable[[], object]]
"""What is notified when it changes, and whether it is out of the way."""


class Direction(Enum):
    FORWARD = auto()
    """A record comes after those that it needs."""
    BACKWARD = auto()
    """A record comes after those that need it."""


class Walk:
    """Either way round, a nested stack comes after its members."""

    def __init__(self, ledger: Ledger, control: Control, direction: Direction) -> None:
        self._ledger, self._control, self._direction = ledger, control, direction
        self._unvisited: set[str] = set()
        self._hurried: set[Hashable] = set()
        self._awaits: dict[Hashable, Hashable] = {}
        self._gathered: dict[Hashable, bool] = {}
        self.is_held: Callable[[Record], bool] = lambda _: False
        """Whether a record is to wait, whatever its edges say. Call `look_again` when that has ended."""

    async def visit(self, records: Iterable[Record], work: Callable[[Record], Awaitable[object]]) -> None:
        """Does the work on each of these records in its turn."""

        async def take_turn(record: Record) -> None:
            try:
                await self.await_turn(record)
                await work(record)
            finally:
                self._unvisited.discard(record.id)
                self._control.notify(record.id)

        records = list(records)
        self._unvisited.update(record.id for record in records)
        await together(map(take_turn, records))

    async def await_turn(self, record: Record) -> None:
        await self.get_past([(("held", record.id), lambda: not self.is_held(record))], record.id)
        await self.get_past(self._before(record), record.id)

    def look_again(self, record: Record) -> None:
        self._control.notify(("held", record.id))

    def is_past(self, other: Record, neighbour: Record | None) -> bool:
        """Whether `other` no longer holds up its `neighbour`, or without one its own nested stack."""
        return other.id not in self._unvisited

    def hurry(self, record: Record) -> None:
        """Gives a record its turn now, whatever its edges say."""
        self._hurried.add(record.id)
        self._control.notify(self._awaits.get(record.id))

    def is_hurried(self, record: Record) -> bool:
        return record.id in self._hurried

    async def get_past(self, obstacles: Iterable[Obstacle], waiter: Hashable = None) -> None:
        """Edges from two templates can form a ring. A named `waiter` that would close one does not wait."""
        for other, is_clear in obstacles:
            if waiter is None:
                await self._control.until(other, is_clear)
            elif not is_clear() and not self._waits_for(other, waiter):
                self._awaits[waiter] = other
                try:
                    await self._control.until(other, partial(self._may_go_on, waiter, is_clear))
                finally:
                    del self._awaits[waiter]

    def gather(self, key: Hashable, obstacles: Iterable[Obstacle], *, rings: bool = True) -> Obstacle:
        """Many obstacles as one. A single task watches them, or each waiter would wake for every one."""

        async def watch() -> None:
            await self.get_past(obstacles, key if rings else None)
            self._gathered[key] = True
            self._control.notify(key)

        if key not in self._gathered:
            self._gathered[key] = False
            self._control.spawn(watch())
        return key, partial(self._gathered.get, key)

    def _before(self, record: Record) -> Iterator[Obstacle]:
        ledger = self._ledger
        yield from self._neighbours(record)
        # What needs a nested stack may be using anything in it, but for a surplus copy.
        around = self._direction is Direction.BACKWARD and not record.copy_of
        for container in ledger.containers_around(record.path) if around else ():
            if (container,) in self._gathered or len(ledger.dependants(container)) > FEW_EDGES:
                yield self.gather((container,), self._neighbours(container))
            else:
                yield from self._neighbours(container)
        for member in ledger.inside(record.path) if record.container else ():
            yield member.id, partial(self.is_past, member, None)

    def _neighbours(self, record: Record) -> Iterator[Obstacle]:
        ledger, backward = self._ledger, self._direction is Direction.BACKWARD
        for other in ledger.dependants(record) if backward else filter(None, map(ledger.get, record.needs)):
            if other.junction:
                yield self.gather((other,), self._neighbours(other))
            else:
                yield other.id, partial(self.is_past, other, record)

    def _may_go_on(self, waiter: Hashable, is_clear: Callable[[], object]) -> object:
        return waiter in self._hurried or is_clear()

    def _waits_for(self, start: Hashable, goal: Hashable) -> bool:
        while start is not None and start != goal:
            start = self._awaits.get(start)
        return start == goal
