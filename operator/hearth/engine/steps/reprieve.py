"""Keeps an update's old objects until all the new ones are ready, so that going back can reuse them.

One that is in the way goes first. Exclusive values and named holders see to that themselves. This reads the
other refusals: a full quota, or a clash that the cloud does not explain.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain

from hearth.cloud.errors import Conflict
from hearth.engine.model.record import Record
from hearth.engine.plan.planner import Planner
from hearth.engine.runtime.links import references
from hearth.engine.runtime.scratch import Fates
from hearth.engine.runtime.waits import PLAIN, Subject, explain
from hearth.engine.steps.ordering import Ordering
from hearth.resources.core.outcomes import Reason, Retrying, Waiting

_CLASH = re.compile(r"overlap|already|duplicate|in use|no more|not enough|insufficient", re.IGNORECASE)
_ASKED_AND_ALLOWED = re.compile(r"Requested (\d{1,18})G?, (?:quota is|but [a-z ]+\d+ of) (\d{1,18})")
_LOOK_AGAIN_AFTER = 5.0

_Piles = defaultdict[tuple[bool, str], dict[Record, None]]
"""Doomed records, by whether they are precious and by type."""


class Reprieve:
    def __init__(self, fates: Fates, ordering: Ordering, planner: Planner) -> None:
        self._fates, self._ledger, self._ordering, self._planner = fates, fates.ledger, ordering, planner
        self._kept: _Piles = defaultdict(dict)
        self._going: _Piles = defaultdict(dict)
        self._making_room: set[Record] = set()
        self._awaited: dict[Record, Record] = {}
        self._over = False

    def covers(self, record: Record) -> bool:
        """Whether this doomed record has served, and could again. Each is asked about at least once."""
        if self._over or record in self._making_room:
            return False
        whole = self._ledger.whole(record)
        served = record.container or (record.was_ready and whole.was_ready)
        usable = not (record.is_going or whole.is_going or record.vanished or record.copy_of or whole.spare)
        if record.in_cloud:
            (self._kept if served and usable else self._going)[self._pile_of(record)][record] = None
        return served and usable

    def end(self) -> None:
        self._over = True
        for record in list(self._fates.doomed.values()):
            self._ordering.look_again(record)

    def make_room(self, subject: Subject, error: Exception) -> Waiting | None:
        """Has one old object go that may be why a create or an update was refused. None if there is none."""
        refused, ordering = subject.record, self._ordering
        if refused is None or refused.id in self._fates.doomed:
            return None
        awaited = self._awaited.get(refused)
        if awaited is None or ordering.is_gone(awaited):
            suspects = self._suspects(self._kept, refused, error)
            going = next(filter(None, map(self._with_users, suspects)), [])
            for record in going:
                self._let_go(record)
            under_way = self._suspects(self._going, refused, error)
            awaited = next((old for old in chain(going, under_way) if self._is_on_its_way(old)), None)
        if awaited:
            self._awaited[refused] = awaited
            ordering.wake_after(awaited, refused)
            blocked = bool(awaited.wait and awaited.wait.reason not in PLAIN)
            message = f"Waiting for {awaited.path} to make room."
            return Waiting(message, after=_LOOK_AGAIN_AFTER, expected=blocked)
        if any(
            ordering.was_just_deleted(old.physical_id) for old in self._suspects(self._going, refused, error)
        ):
            return Retrying("What was in its way has just been deleted.")
        return None

    def _is_on_its_way(self, old: Record) -> bool:
        """One that still awaits its turn may be waiting for the refused record itself."""
        begun = old.is_going or old in self._making_room
        return begun and self._fates.is_departing(old) and not self._ordering.is_gone(old)

    def _let_go(self, record: Record) -> None:
        self._making_room.add(record)
        self._kept[self._pile_of(record)].pop(record, None)
        self._going[self._pile_of(record)][record] = None
        self._ordering.look_again(record)

    def _suspects(self, piles: _Piles, refused: Record, error: Exception) -> Iterator[Record]:
        """What would be lost for good comes last, and only for a quota."""
        reason, said, joined = explain(error).reason, str(error), references(refused).keys()
        amounts = _ASKED_AND_ALLOWED.search(said)
        lacks_room = reason is Reason.QUOTA_EXCEEDED and not (amounts and int(amounts[1]) > int(amounts[2]))
        clashes = isinstance(error, Conflict) or _CLASH.search(said)
        for (precious, _), pile in sorted(piles.items(), key=lambda entry: entry[0]):
            if not (first := next(iter(pile), None)):
                continue
            traits, collection = first.traits, first.traits.collection
            alike = (collection or first.type) == (refused.traits.collection or refused.type)
            if lacks_room and (alike or (collection and f"'{collection.one}" in said)):
                yield from pile
            elif reason is Reason.REJECTED and not precious:
                if alike and clashes:
                    yield from (
                        old for old in pile if (its := references(old).keys()) & joined or not (its or joined)
                    )
                if refused.physical_id and (traits.fixed_marker or not traits.carries_marker):
                    yield from (link for link in pile if refused.physical_id in references(link))

    def _pile_of(self, record: Record) -> tuple[bool, str]:
        whole = self._ledger.whole(record)
        loses = (whole.id, True) in self._planner.losses
        return loses or any(each.traits.holds_data(each.props) for each in (record, whole)), record.type

    def _is_in_place(self, record: Record) -> bool:
        whole = self._ledger.whole(record)
        item = self._planner.items.get(whole.path)
        return item is not None and item.outcome is whole

    def _with_users(self, old: Record) -> list[Record]:
        """It and all that must go before it. Empty while something that stays has yet to move off it."""
        ledger, going = self._ledger, {old: None}
        if not self._fates.is_departing(old):
            return []
        for record in (queue := [old]):
            needed = [record, *ledger.containers_around(record.path)]
            members = ledger.inside(record.path) if record.container else ()
            for other in (*sorted(ledger.users(needed), key=lambda user: user.serial), *members):
                if other.id not in self._fates.doomed:
                    if other not in members and not self._is_in_place(other):
                        return []
                elif other not in going:
                    going[other] = None
                    queue.append(other)
        return queue
