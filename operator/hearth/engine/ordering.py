"""Decides when a record may go: once nothing needs it. It reads the ledger's edges alone."""

import math
from collections.abc import Callable, Iterator

from hearth.engine.ledger import parent_path
from hearth.engine.record import Record, State
from hearth.engine.session import Session

# Seconds. A reply that was on its way when an object went may still name it.
_LINGERS_FOR = 5.0


class Ordering:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._settled: set[str] = set()
        self._hurried: set[str] = set()
        self._awaits: dict[str, str] = {}
        self._held_up: dict[str, dict[str, None]] = {}
        self._deleted_at: dict[str, float] = {}

    def settle(self, record: Record) -> None:
        """The record is in place, and its edges are the new ones."""
        self._settled.add(record.id)
        self.changed(record)

    def changed(self, record: Record) -> None:
        self._session.control.notify(record.id)
        for waiting in self._held_up.pop(record.id, ()):
            self._session.control.wake(waiting)

    def wake_after(self, holder: Record, waiting: Record) -> None:
        """Have a step that the holder stands in the way of run again as soon as that one is gone."""
        self._held_up.setdefault(holder.id, {})[waiting.id] = None

    def note_deleted(self, record: Record) -> None:
        self._deleted_at[record.physical_id] = self._session.host.now()

    def was_just_deleted(self, object_id: str) -> bool:
        return self._session.host.now() < self._deleted_at.get(object_id, -math.inf) + _LINGERS_FOR

    def hurry(self, record: Record) -> None:
        """Let a record go whatever still names it: the cloud has shown that it must go first."""
        self._hurried.add(record.id)
        self._session.control.notify(self._awaits.get(record.id))

    def is_hurried(self, record: Record) -> bool:
        return record.id in self._hurried

    def is_gone(self, record: Record) -> bool:
        return record not in self._session.ledger or record.state is State.SETTLING

    async def until_free(self, record: Record) -> None:
        for other, is_clear in self._obstacles(record):
            if not is_clear() and not self._waits_for(other.id, record.id):
                await self._wait(record, other, is_clear)

    async def _wait(self, record: Record, other: Record, is_clear: Callable[[], bool]) -> None:
        self._awaits[record.id] = other.id
        try:
            await self._session.control.until(other.id, lambda: record.id in self._hurried or is_clear())
        finally:
            del self._awaits[record.id]

    def _obstacles(self, record: Record) -> Iterator[tuple[Record, Callable[[], bool]]]:
        ledger = self._session.ledger
        for other in ledger.dependants(record):
            yield other, self._lets_go(other, record, settling_will_do=False)
        # What depends on a nested stack may be using anything in it, but for a surplus copy.
        path = "" if record.copy_of else record.path
        while path := parent_path(path):
            for container in ledger.at(path):
                for other in ledger.dependants(container) if container.container else ():
                    yield other, self._lets_go(other, container, settling_will_do=True)
        for member in ledger.inside(record.path) if record.container else ():
            if member.id in self._session.doomed:
                yield member, self._left(member)

    def _lets_go(self, other: Record, needed: Record, *, settling_will_do: bool) -> Callable[[], bool]:
        return lambda: (
            self.is_gone(other)
            or needed.id not in other.needs
            or (settling_will_do and other.id in self._settled)
        )

    def _left(self, member: Record) -> Callable[[], bool]:
        return lambda: self.is_gone(member)

    def _waits_for(self, start: str | None, goal: str) -> bool:
        """Edges from two templates can form a ring. Whoever would close it does not wait."""
        while start is not None and start != goal:
            start = self._awaits.get(start)
        return start == goal
