"""Decides when a record may go: once nothing needs it. It reads the ledger's edges alone."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from hearth.engine.ledger.ledger import parent_path
from hearth.engine.model.record import Record, Stage
from hearth.engine.session import Session
from hearth.engine.steps.edges import FEW

# Seconds. A reply that was on its way when an object went may still name it.
_LINGERS_FOR = 5.0
_Obstacle = tuple[str, Callable[[], bool]]
"""What is notified when it changes, and whether it is out of the way."""


class Ordering:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._settled: set[str] = set()
        self._hurried: set[str] = set()
        self._awaits: dict[str, str] = {}
        self._released: dict[str, bool] = {}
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
        return record not in self._session.ledger or record.state is Stage.SETTLING

    async def until_free(self, record: Record) -> None:
        await self._get_past(record.id, self._obstacles(record))

    async def _get_past(self, waiter: str, obstacles: Iterable[_Obstacle]) -> None:
        for other, is_clear in obstacles:
            if not is_clear() and not self._waits_for(other, waiter):
                await self._wait(waiter, other, is_clear)

    async def _wait(self, waiter: str, other: str, is_clear: Callable[[], bool]) -> None:
        self._awaits[waiter] = other
        try:
            await self._session.control.until(other, lambda: waiter in self._hurried or is_clear())
        finally:
            del self._awaits[waiter]

    def _obstacles(self, record: Record) -> Iterator[_Obstacle]:
        ledger = self._session.ledger
        yield from self._each_user(record)
        # What depends on a nested stack may be using anything in it, but for a surplus copy.
        path = "" if record.copy_of else record.path
        while path := parent_path(path):
            for container in (each for each in ledger.at(path) if each.container):
                if _users_of(container) in self._released or len(ledger.dependants(container)) > FEW:
                    yield self._all_users(container)
                else:
                    yield from self._each_user(container)
        for member in ledger.inside(record.path) if record.container else ():
            if member.id in self._session.doomed:
                yield member.id, partial(self.is_gone, member)

    def _each_user(self, needed: Record) -> Iterator[_Obstacle]:
        for other in self._session.ledger.dependants(needed):
            yield (
                self._all_users(other)
                if other.junction
                else (other.id, partial(self._lets_go, other, needed))
            )

    def _all_users(self, needed: Record) -> _Obstacle:
        """One task watches them for all who wait, which would otherwise each wake for every one."""
        key, control = _users_of(needed), self._session.control

        async def watch() -> None:
            await self._get_past(key, self._each_user(needed))
            self._released[key] = True
            control.notify(key)

        if key not in self._released:
            self._released[key] = False
            control.spawn(watch())
        return key, lambda: self._released[key]

    def _lets_go(self, other: Record, needed: Record) -> bool:
        # One that is in place uses nothing that is leaving, though it may have waited for a spare member.
        in_place = other.id in self._settled and other.id not in self._session.doomed
        return in_place or self.is_gone(other) or needed.id not in other.needs

    def _waits_for(self, start: str | None, goal: str) -> bool:
        """Edges from two templates can form a ring. Whoever would close it does not wait."""
        while start is not None and start != goal:
            start = self._awaits.get(start)
        return start == goal


def _users_of(record: Record) -> str:
    return f"users of {record.id}"
