"""Decides when a record may be removed: once nothing needs it. It reads the ledger's edges alone."""

import math
from collections.abc import Callable

from hearth.engine.model.record import Record
from hearth.engine.model.states import Stage
from hearth.engine.runtime.control import Control
from hearth.engine.runtime.scratch import Fates
from hearth.engine.runtime.walk import Direction, Walk

# Seconds. A reply that was on its way when an object went may still name it.
_LINGERS_FOR = 5.0


class Ordering(Walk):
    def __init__(self, fates: Fates, control: Control, now: Callable[[], float]) -> None:
        super().__init__(fates.ledger, control, Direction.BACKWARD)
        self._doomed = fates.doomed
        self._now = now
        self._in_place: set[str] = set()
        self._held_up: dict[str, dict[str, None]] = {}
        self._deleted_at: dict[str, float] = {}

    def is_past(self, other: Record, neighbour: Record | None) -> bool:
        if neighbour is None:
            return other.id not in self._doomed or self.is_gone(other)
        # One that is in place uses nothing that is leaving, though it may have waited for a spare member.
        in_place = other.id in self._in_place and other.id not in self._doomed
        return in_place or self.is_gone(other) or neighbour.id not in other.needs

    def is_gone(self, record: Record) -> bool:
        return record not in self._ledger or record.stage is Stage.SETTLING

    def note_in_place(self, record: Record) -> None:
        """Its edges are now the new ones."""
        self._in_place.add(record.id)
        self.changed(record)

    def changed(self, record: Record) -> None:
        self._control.notify(record.id)
        for waiting in self._held_up.pop(record.id, ()):
            self._control.wake(waiting)

    def wake_after(self, holder: Record, waiting: Record) -> None:
        """Has a step that the holder stands in the way of run again as soon as that one is gone."""
        self._held_up.setdefault(holder.id, {})[waiting.id] = None

    def note_deleted(self, record: Record) -> None:
        self._deleted_at[record.physical_id] = self._now()

    def was_just_deleted(self, object_id: str) -> bool:
        return self._now() < self._deleted_at.get(object_id, -math.inf) + _LINGERS_FOR
