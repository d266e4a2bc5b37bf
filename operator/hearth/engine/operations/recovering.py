"""Records the objects that have the ledger's marker and that it lacks, after a claim or a request to recover.

The match is made on a copy and stored in one go. Its records stay provisional until a plan goes ahead with
them, so after a crash, or under new inputs, they are dropped and the match is made again. A service that is
away, and that the Stack does not use, is passed over and looked at when it is back.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import aclosing, contextmanager, suppress
from copy import deepcopy
from dataclasses import replace

from hearth.cloud.errors import CloudError, Unavailable
from hearth.cloud.markers import marker_of
from hearth.cloud.wire import Api
from hearth.engine.graph.build import build
from hearth.engine.ledger.codec import Contents
from hearth.engine.ledger.ledger import Ledger
from hearth.engine.model import lifecycle
from hearth.engine.model.goals import Apply, Goal, Host, digest
from hearth.engine.model.record import Recovered
from hearth.engine.operations.attempt import Attempt, Foundation
from hearth.engine.operations.preview import Nowhere, reading
from hearth.engine.operations.revisions import note_recovery
from hearth.engine.plan.items import PlacedFacts
from hearth.engine.plan.predecessors import Lookout
from hearth.engine.recovery.listings import Listings
from hearth.engine.recovery.outcome import Finding, Match
from hearth.engine.recovery.rebuilding import Rebuilding, opened
from hearth.engine.runtime.waits import Subject
from hearth.resources.catalog import find_type
from hearth.resources.core.outcomes import Blocked, Reason
from hearth.template.data.errors import TemplateError

_RECOVERY = Subject(topic="recovery")
# How long an unused kind may hold a recovery up: only in a service that the Stack uses, or in a delete.
_PATIENCE = 60.0
_FIRST_PAUSE, _LONGEST_PAUSE = 2.0, 60.0
_MOST_NAMED = 5


class Recovering:
    def __init__(self, attempt: Attempt, goal: Apply | None) -> None:
        self._attempt, self._goal, self._ledger, self._head = (
            attempt,
            goal,
            attempt.ledger,
            attempt.ledger.head,
        )
        self._inputs = digest([goal.revision(self._head.salt), dict(goal.adopt)] if goal else None)[:12]

    async def run(self) -> None:
        """Does nothing unless there is a request, or provisional records have met new inputs."""
        head = self._head
        if head.deleting and head.unlisted and not head.recovering:
            await self._attempt.retries.run(_RECOVERY, self._look_again)
        if head.recovering or (head.matched not in ("", self._inputs) and not head.deleting):
            await self._recover()
        elif head.deleting and head.unlisted:
            kinds = ", ".join(list(head.unlisted)[:_MOST_NAMED])
            message = f"These kinds could never be listed: {kinds}. `hearth audit` finds any that are left."
            self._attempt.events.say("NotRecovered", message, warning=True)
        if head.unlisted and not head.deleting:
            self._attempt.control.spawn(self._catch_up())

    async def _catch_up(self) -> None:
        attempt, pause = self._attempt, _FIRST_PAUSE
        while self._head.unlisted:
            await attempt.control.nap(pause)
            pause = min(pause * 2, _LONGEST_PAUSE)
            with suppress(CloudError, Blocked):  # a failed login is for the Stack's own work to report
                await self._look_again(Api)
            if self._head.recovering:
                raise attempt.control.start_over()

    async def _look_again(self, awaited: Iterable[Api] = ()) -> None:
        """Asks for another recovery if a kind that was passed over has objects that the ledger lacks."""
        head, listed, away = self._head, [], set()
        for place in dict.fromkeys([None, *(record.place for record in self._ledger)]):
            async with aclosing(Listings(await self._attempt.base.login(place), awaited)) as listings:
                listed += await listings.take(filter(None, map(find_type, head.unlisted)))
            away |= {kind.name for kind, error in listings.failures.items() if isinstance(error, Unavailable)}
        recorded = {record.marker_id for record in self._ledger}
        markers = ((kind.name, marker_of(found)) for kind, found, _ in listed)
        news = {name: True for name, m in markers if m and m.ledger == head.id and m.record not in recorded}
        if (unlisted := dict.fromkeys(sorted(away), False) | news) != head.unlisted:
            head.unlisted, head.recovering = unlisted, head.recovering or bool(news)
            self._ledger.put_head()

    async def _recover(self) -> None:
        attempt, head = self._attempt, self._head
        self._began, head.recovering = attempt.host.now(), True
        await attempt.retries.run(_RECOVERY, self._ledger.save_head)
        match = await attempt.retries.run(_RECOVERY, self._record)
        note_recovery(self._ledger)
        await attempt.retries.flush(_RECOVERY)
        head.recovering, head.matched = False, self._inputs if self._provisional() else ""
        head.unlisted = dict.fromkeys(match.unlisted, False)
        await attempt.retries.run(_RECOVERY, self._ledger.save_head)
        self._tell(match)

    async def confirm(self) -> None:
        """A plan goes ahead, so the records that it keeps are now like any others."""
        if not self._head.matched:
            return
        for record in self._ledger:
            if record.recovered is Recovered.MATCHED:
                record.recovered = Recovered.NO
                self._ledger.put(record)
        self._head.matched = self._inputs if self._provisional() else ""
        await self._attempt.retries.run(_RECOVERY, self._ledger.save_head)

    def _provisional(self) -> bool:
        return any(record.recovered for record in self._ledger)

    async def _record(self) -> Match:
        await self._attempt.base.login()
        try:
            return await self._match(self._goal)
        except TemplateError:
            if not self._head.deleting:
                raise
        return await self._match(None)  # no template can hold up a delete

    async def _match(self, goal: Apply | None) -> Match:
        ledger, head = self._ledger, self._head
        with self._copy(goal) as copy:
            shown = filter(None, (find_type(name) for name, has_any in head.unlisted.items() if has_any))
            awaited = Api if head.deleting else ()  # a delete has no later chance
            match = await Rebuilding(copy.contexts, copy.events, goal).run(self._may_skip, shown, awaited)
            if (ambiguous := match.of(Finding.AMBIGUOUS)) and not head.deleting:
                choices = (
                    f"{line.path} ({' or '.join(line.candidates)})" for line in ambiguous[:_MOST_NAMED]
                )
                raise Blocked(
                    Reason.OWNERSHIP_UNCONFIRMED,
                    f"Nothing shows which object belongs to {', '.join(choices)}, so nothing is changed. "
                    "Name each in spec.adopt. `hearth recover` shows the whole match.",
                )
            self._attempt.control.check()
            for record in ledger:
                if record not in copy.ledger:
                    self._attempt.base.waits.clear(Subject.of(record))
                    ledger.remove(record)
            for record in sorted([*copy.ledger.junctions(), *copy.ledger], key=lambda each: each.serial):
                self._attempt.base.redact.learn_record(record)
                if not (known := ledger.get(record.id)):
                    ledger.put(record)
                elif known.container or not known.physical_id:  # a group's members, or an object that landed
                    known.data = record.data
                    if record.physical_id and not known.physical_id:
                        lifecycle.made(known, record.physical_id)
                    ledger.put(known)
            ledger.serial, head.planned_at = copy.ledger.serial, copy.ledger.head.planned_at
            head.spent_adoptions = copy.ledger.head.spent_adoptions
        if match.of(Finding.MATCHED, Finding.ASSUMED):
            head.complete = False  # its outputs may name what is gone
        return match

    @contextmanager
    def _copy(self, goal: Apply | None) -> Iterator[Attempt]:
        """An attempt on a copy of the ledger, which ends with this one."""
        real = self._attempt
        host = replace(real.host, on_change=lambda: None, on_event=lambda _: None)
        ledger = Ledger(Nowhere(), Contents(deepcopy(self._head), []), host.random, host.limits)
        try:
            for record in (*self._ledger.junctions(), *self._ledger):
                ledger.put(deepcopy(record))
            ledger.serial = self._ledger.serial
            copy = Attempt(Foundation(ledger, host), goal or Goal())
            copy.contexts.control, copy.base.login.gate = real.control, real.base.calls
            yield copy
        finally:
            ledger.close()

    def _may_skip(self, error: CloudError) -> bool:
        return not isinstance(error, Unavailable) or self._attempt.host.now() > self._began + _PATIENCE

    def _tell(self, match: Match) -> None:
        events = self._attempt.events
        placed, unplaced = match.of(Finding.MATCHED, Finding.OLD_COPY), match.of(Finding.UNPLACED)
        if placed or unplaced:
            counts = f"{len(placed)} at paths of the template, and {len(unplaced)} for which it has none"
            events.say("Recovered", f"Recorded objects that the ledger lacked: {counts}.")
        for line in [line for line in match.lines if line.lost][:_MOST_NAMED]:
            events.say("NotRecovered", f"{line.path} has lost {line.lost}.", line.path, warning=True)
        for cause in match.unchecked[:_MOST_NAMED]:
            events.say("NotRecovered", f"Some kinds of object could not be listed. {cause}", warning=True)


async def find_predecessors(host: Host, goal: Apply) -> list[str]:
    """The ids of the ledgers that a new Stack would stall for. Raises `Blocked`."""
    async with reading({}, host, goal) as attempt:
        library, stack = await opened(attempt.contexts, goal)
        places = attempt.contexts.places
        while True:
            graph = build(library.root(stack), PlacedFacts(attempt.ledger.head.id, places), library)
            if not await places.learn():
                return await Lookout(attempt.contexts, goal).predecessors(graph.nodes.values())


async def foresee_match(stored: Mapping[int, bytes], ledger_id: str, host: Host, goal: Apply) -> Match:
    """What a recovery would record. `stored` is empty if the ledger is lost. Raises `Blocked`."""
    async with reading(stored, host, goal, ledger_id) as attempt:
        await attempt.moving.catch_up(goal)
        return await Rebuilding(attempt.contexts, attempt.events, goal).run(lambda _: True)
