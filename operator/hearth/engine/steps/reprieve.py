"""Keeps an update's old objects until all the new ones are ready, so that going back can reuse them.

One that is in the way goes first. Exclusive values and named holders see to that themselves. This reads the
other refusals: a full quota, or a clash that the cloud does not explain.
"""

import re
from collections.abc import Callable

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


class Reprieve:
    def __init__(self, fates: Fates, ordering: Ordering, planner: Planner) -> None:
        self._fates, self._ledger, self._ordering, self._planner = fates, fates.ledger, ordering, planner
        self._gives_way_to: dict[Record, Record] = {}
        self._over = False

    def covers(self, record: Record) -> bool:
        """Whether this doomed record has served, and could again."""
        whole = self._ledger.whole(record)
        served = record.container or (record.was_ready and whole.was_ready)
        usable = not (record.is_going or whole.is_going or record.vanished or record.copy_of or whole.spare)
        return served and usable and not self._over and record not in self._gives_way_to

    def kept(self) -> list[Record]:
        return [record for record in self._fates.doomed.values() if self._is_kept(record)]

    def end(self) -> None:
        self._over = True
        for record in list(self._fates.doomed.values()):
            self._ordering.look_again(record)

    def make_room(self, subject: Subject, error: Exception) -> Waiting | None:
        """Has one old object go that may be why a create or an update was refused. None if there is none."""
        refused, doomed = subject.record, self._fates.doomed
        if refused is None or refused.id in doomed:
            return None
        suspect = self._suspicion(refused, error)
        suspects = [old for old in doomed.values() if suspect(old) and self._fates.is_departing(old)]
        awaited = next((old for old in suspects if self._gives_way_to.get(old) is refused), None)
        for old in () if awaited else sorted(filter(self._is_kept, suspects), key=self._is_precious):
            if going := self._with_users(old):
                awaited = old
                for record in going:
                    self._gives_way_to[record] = refused
                    self._ordering.look_again(record)
                break
        under_way = (old for old in suspects if old.is_going or old in self._gives_way_to)
        if awaited := awaited or next(under_way, None):
            self._ordering.wake_after(awaited, refused)
            blocked = bool(awaited.wait and awaited.wait.reason not in PLAIN)
            return Waiting(
                f"Waiting for {awaited.path} to make room.", after=_LOOK_AGAIN_AFTER, expected=blocked
            )
        if any(
            self._ordering.was_just_deleted(old.physical_id) for old in filter(suspect, self._gives_way_to)
        ):
            return Retrying("What was in its way has just been deleted.")
        return None

    def _is_kept(self, record: Record) -> bool:
        return self.covers(record) and not self._ordering.is_hurried(record)

    def _suspicion(self, refused: Record, error: Exception) -> Callable[[Record], bool]:
        reason, said, joined = explain(error).reason, str(error), references(refused).keys()
        amounts = _ASKED_AND_ALLOWED.search(said)

        def is_alike(old: Record) -> bool:
            return (old.traits.collection or old.type) == (refused.traits.collection or refused.type)

        def takes_quota(old: Record) -> bool:
            collection = old.traits.collection
            return is_alike(old) or bool(collection and f"'{collection.one}" in said)

        def clashes(old: Record) -> bool:
            its = references(old).keys()
            is_link = old.traits.fixed_marker or not old.traits.carries_marker
            if is_link and refused.physical_id in its:
                return True
            nearby = is_alike(old) and (bool(its & joined) or not (its or joined))
            return nearby and bool(isinstance(error, Conflict) or _CLASH.search(said))

        if reason is Reason.QUOTA_EXCEEDED and not (amounts and int(amounts[1]) > int(amounts[2])):
            return lambda old: old.in_cloud and takes_quota(old)
        if reason is Reason.REJECTED:
            return lambda old: old.in_cloud and not self._is_precious(old) and clashes(old)
        return lambda old: False

    def _is_precious(self, record: Record) -> bool:
        whole = self._ledger.whole(record)
        loses = (whole.id, True) in self._planner.losses
        return loses or any(each.traits.holds_data(each.props) for each in (record, whole))

    def _is_in_place(self, record: Record) -> bool:
        whole = self._ledger.whole(record)
        item = self._planner.items.get(whole.path)
        return item is not None and item.outcome is whole

    def _with_users(self, old: Record) -> list[Record]:
        """It and all that must go before it. Empty while something that stays has yet to move off it."""
        ledger, going = self._ledger, {old: None}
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
