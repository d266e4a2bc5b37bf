"""The ownership gate. A ledger can be old, so the cloud has the last word on whose an object is.

Every call that can change the cloud passes here, whichever type sends it. It leaves only once a fresh read
has shown the right marker on each of the Stack's objects that it can reach: the step's own, those in the
call's path, those that the step took for the Stack's, and those that a link joins. The read is usually one
that the step has just made.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple, TypeVar
from urllib.parse import unquote

from hearth.cloud.errors import Refused
from hearth.cloud.markers import PATH_DIGITS, Marker, marker_of, unmarked
from hearth.cloud.wire import Json, Request
from hearth.engine.model import lifecycle
from hearth.engine.model.record import Policy, Record, Tenure
from hearth.engine.model.states import Stage
from hearth.engine.runtime.calls import guard, setting
from hearth.engine.runtime.context import Contexts
from hearth.engine.runtime.control import together
from hearth.engine.runtime.events import Events
from hearth.engine.runtime.links import Links
from hearth.engine.runtime.waits import Subject, Waits
from hearth.resources.catalog import find_type
from hearth.resources.core.outcomes import Blocked, Reason, Retrying, Waiting

T = TypeVar("T")

# Seconds for which a read counts as fresh.
_FRESH_FOR = 1.0
_LOOK_AGAIN_AFTER = 15.0


class Whose(Enum):
    OWN = auto()
    ANOTHERS = auto()
    UNMARKED = auto()
    """It should have this record's marker, and has neither that nor another Stack's."""
    UNTOLD = auto()
    """It is gone, or cannot carry a marker that would tell."""


WHY_LEFT = {Whose.ANOTHERS: "Another Stack has adopted", Whose.UNMARKED: "The marker has been taken off"}
LEFT_AS_LINK = "Leaving with what it joins:"


class Withheld(Exception):
    """The gate stopped a call. It wraps the step's outcome, so that no type mistakes that for the cloud's."""

    def __init__(self, outcome: Blocked | Waiting) -> None:
        super().__init__(str(outcome))
        self.outcome = outcome


class _Sighting(NamedTuple):
    at: float
    marker: Marker | None


@dataclass
class _Step:
    """The gate's notes on one running step."""

    ownership: "Ownership"
    record: Record
    presumed: dict[Record, None] = field(default_factory=dict)
    has_written: bool = False

    def saw(self, found: Json) -> None:
        self.ownership.note(found)

    def presume(self, record: Record) -> None:
        self.presumed[record] = None

    async def admit(self, request: Request) -> None:
        links, place = self.ownership.links, self.record.place
        named = (links.holder_of(unquote(each), place) for each in request.path.split("/"))
        others = [record for record in (*named, *self.presumed) if record and not record.left]
        await self.ownership.require(self.record, others)
        self.has_written = True


class Ownership:
    """Lasts for one attempt, so that no read from before a new goal counts."""

    def __init__(self, contexts: Contexts, waits: Waits, events: Events) -> None:
        self.links = Links(contexts.ledger)
        self._contexts, self._waits, self._events = contexts, waits, events
        self._ledger, self._control, self._fates = contexts.ledger, contexts.control, contexts.fates
        self._seen: dict[str, _Sighting] = {}
        self._releasing: set[str] = set()

    def note(self, found: Json) -> None:
        if self._ledger.with_id(object_id := str(found.get("id"))):
            self._seen[object_id] = _Sighting(_now(), marker_of(found))

    # The gate.

    async def guard(self, record: Record, work: Callable[[], Awaitable[T]]) -> T:
        """Run one step of a record. Nor may an object that is not the Stack's hold that step up."""
        try:
            with setting(guard, _Step(self, record)):
                try:
                    return await work()
                except (Blocked, Refused, Waiting) as outcome:
                    seen = self._seen.get(record.physical_id)
                    suspect = seen and seen.marker != self._contexts.of(record).marker
                    if suspect or not isinstance(outcome, Waiting):
                        await self.require(record)
                    raise
        except Withheld as withheld:
            if isinstance(withheld.outcome, Blocked):
                lifecycle.refuse(record)
            raise withheld.outcome from None

    async def require(self, record: Record, others: Iterable[Record] = ()) -> None:
        """Raises `Withheld` unless the record's object, and the others', are the Stack's to change."""
        if record.left:
            raise Withheld(_reconsider())
        parents = self.links.parents(record)
        if record.physical_id and any(parent.left for parent in parents):
            self.leave(record, LEFT_AS_LINK, as_link=True)
            raise Withheld(_reconsider())
        doubted = [each for each in dict.fromkeys((record, *parents, *others)) if not self._is_proven(each)]
        verdicts = dict(zip(doubted, await together(map(self.look, doubted)), strict=True)) if doubted else {}
        lost = {each: whose for each, whose in verdicts.items() if self._is_lost(each, whose)}
        for each, whose in lost.items():
            self.leave(each, WHY_LEFT[whose])
        if lost or any(each.left for each in doubted):
            raise Withheld(_reconsider())
        if unconfirmed := [each for each, whose in verdicts.items() if whose is Whose.UNMARKED]:
            raise Withheld(self._wait_for_a_person(record, unconfirmed))

    async def look(self, record: Record) -> Whose:
        """Read the object now, and say whose it is."""
        if not _may_tell(record):
            return Whose.UNTOLD
        ctx, asked = await self._contexts.enter(record), _now()
        return self.judge(record, await ctx.type.read(ctx), since=asked)

    def judge(self, record: Record, found: Json | None, *, since: float | None = None) -> Whose:
        """`found` has just been read, at a time after `since`."""
        seen = self._seen.get(record.physical_id)
        if not _may_tell(record) or record not in self._ledger:
            return Whose.UNTOLD
        if found is not None:
            marker = marker_of(found)
        elif seen and since is not None and seen.at > since:
            marker = seen.marker  # its type takes it for gone, as a soft-deleted server, and may yet purge it
        else:
            return Whose.UNTOLD
        self._seen[record.physical_id] = _Sighting(_now(), marker)
        self._follow_a_move(record, marker)
        own = self._contexts.of(record).marker
        if marker and marker.ledger != own.ledger:
            return Whose.ANOTHERS
        # A crash can come between the calls that take a marker's pieces off, before the ledger tells of them.
        half_off = record.id in self._fates.doomed and found is not None and unmarked(found) != found
        begun = record.stage is Stage.DELETING or half_off
        being_retained = begun and self._fates.policy_of(record) is Policy.RETAIN
        if marker == own or (marker is None and (being_retained or record.id in self._releasing)):
            if record.wait and record.wait.reason is Reason.OWNERSHIP_UNCONFIRMED:
                self._waits.clear(Subject.of(record))
            return Whose.OWN
        return Whose.UNMARKED if _should_bear_marker(record) else Whose.UNTOLD

    def _follow_a_move(self, record: Record, marker: Marker | None) -> None:
        """A move rewrites all of a marker but its end, and the ledger learns of that only here."""
        head = self._ledger.head
        if not (record.remark and marker and marker.ledger in (head.id, *head.moves.givers)):
            return
        if marker.record[PATH_DIGITS:] == record.marker_id[PATH_DIGITS:]:
            record.mark, record.marked_by = marker.record, "" if marker.ledger == head.id else marker.ledger
            self._ledger.put(record)

    # Letting go.

    def leave(self, record: Record, why: str, *, as_link: bool = False) -> None:
        """Give up a record without a call to the cloud. If it is still wanted, the plan is out of date."""
        if record.left:
            return
        if as_link:  # one that is still wanted is made anew: it could not be adopted without what it joins
            lifecycle.abandon(record)
        self._ledger.give_up(record, Tenure.LEFT)
        self._waits.clear(Subject.of(record))
        self._events.tell("LeftToAnother", record, why, warning=True)
        self._control.wake(record.id)
        if record.id not in self._fates.doomed:
            self._control.stop()

    async def unmark(self, record: Record) -> Whose:
        """Take the record's own marker off, and no other. Says whose the object was."""
        ctx = await self._contexts.enter(record)
        found = await ctx.type.read(ctx)
        whose = self.judge(record, found)
        # A marker that has several pieces may be half off.
        half_off = found and whose is Whose.UNMARKED and not marker_of(found) and unmarked(found) != found
        if found and (whose not in WHY_LEFT or half_off):
            self._releasing.add(record.id)
            with setting(guard, None):  # it has just been judged, and will have no marker to show
                await ctx.type.unmark(ctx, found)
        return whose

    def _is_proven(self, record: Record) -> bool:
        if not _may_tell(record):
            return True
        seen = self._seen.get(record.physical_id)
        fresh = seen and _now() - seen.at < _FRESH_FOR
        return bool(seen and fresh and seen.marker == self._contexts.of(record).marker)

    def _is_lost(self, record: Record, whose: Whose) -> bool:
        """Nobody need be asked about an unmarked object that would stay anyway, or never was the Stack's."""
        if whose is Whose.UNMARKED and record.id in self._fates.doomed:
            return record.needs_marker or not self._fates.is_departing(record)
        return whose is Whose.ANOTHERS

    def _wait_for_a_person(self, acting: Record, unconfirmed: list[Record]) -> Blocked | Waiting:
        """Each blocker stands at the object that it is about, so that its path is the one to claim."""
        for record in unconfirmed:
            if record is not acting:
                self._waits.failed(Subject.of(record), unmarked_blocker(record))
        if acting in unconfirmed:
            return unmarked_blocker(acting)
        message = f"Waiting for {unconfirmed[0].path} to be claimed or abandoned."
        return Waiting(message, after=_LOOK_AGAIN_AFTER, expected=True)


def _may_tell(record: Record) -> bool:
    """Whether a read could show that the object is not the record's."""
    if not record.physical_id or record.container or record.external:
        return False
    declared = find_type(record.type)
    if declared is None or not declared.in_cloud or declared.fixed_marker:
        return False
    return record.tenure is not Tenure.UNMARKED or declared.carries_marker


def _should_bear_marker(record: Record) -> bool:
    """An adopted object may have had no room for one. One that Hearth makes has it from the start."""
    return record.tenure is not Tenure.UNMARKED or not record.was_ready


def unmarked_blocker(record: Record) -> Blocked:
    return Blocked(
        Reason.OWNERSHIP_UNCONFIRMED,
        f"{record.type} {record.physical_id} does not carry this Stack's marker, so it is not changed or "
        "deleted. It may have been retained or abandoned before this ledger was restored, or someone has "
        "removed the marker. Claim it if it is still the Stack's, or abandon it to leave it in the cloud.",
    )


def _reconsider() -> Retrying:
    return Retrying("An object has turned out not to be the Stack's.", after=0)


def _now() -> float:
    return asyncio.get_running_loop().time()
