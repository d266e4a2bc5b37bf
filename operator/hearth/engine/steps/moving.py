"""Carries out `spec.moves`.

Transfers come before the plan, since either Stack's inputs may be the other's outputs. Moves within the
Stack are tried for the plan, and count once that may run.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from hearth.engine.ledger.store import Fenced
from hearth.engine.model.goals import Apply, Destroy, Goal, Hold
from hearth.engine.model.record import Record
from hearth.engine.model.report import Action, Change, Moved
from hearth.engine.plan import moves, renaming
from hearth.engine.plan.itinerary import Itinerary
from hearth.engine.plan.receiving import Expectation, is_new
from hearth.engine.plan.routes import Router, held_paths, paths_before, rebased
from hearth.engine.plan.whereabouts import require_same_places
from hearth.engine.plan.wishes import keep_as_wished
from hearth.engine.runtime.control import Interrupted
from hearth.engine.runtime.waits import STACK, Subject, explain
from hearth.engine.steps.claiming import Claims
from hearth.engine.steps.remarking import Remarking
from hearth.engine.steps.stepper import Stepper
from hearth.engine.steps.transfers import Transfers, idle_exits
from hearth.resources.core.outcomes import Blocked, Reason
from hearth.template.data.errors import TemplateError

# Seconds
_AFTER_A_FAILURE = 3.0
_LONGEST_WAIT = 30.0
_Steps = dict[str, Callable[[], Awaitable[None]]]


@dataclass(eq=False)
class Moving(Stepper):
    claims: Claims
    _known: tuple[object, Itinerary] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        shared = self.contexts, self.retries, self.events, self.ownership
        self._transfers, self._remarking = Transfers(*shared), Remarking(*shared)
        self._head, self._partners = self.ledger.head, self.contexts.host.partners

    async def prepare(self, goal: Goal) -> None:
        """Before any operation. Returns once each record is this Stack's for certain."""
        head, notes = self._head, self._head.moves
        if any(renaming.is_on_trial(head, record) for record in self.ledger):
            await self.retries.run(STACK, self.ledger.fence)  # an earlier engine may be about to confirm them
            self.take_back()
        last = goal.last if isinstance(goal, Destroy | Hold) else None
        if last and last.moves and not head.deleting:
            await self._keep_as_wished(last, deleting=isinstance(goal, Destroy))
        if (notes.offers or notes.requests) and head.id not in goal.abandon:
            if isinstance(goal, Destroy):
                await self.ledger.shed_unlisted()
            await self._negotiate(self._endings)
        spec = last if isinstance(goal, Hold) and goal.hands_over else None
        if isinstance(goal, Apply) and not head.history.rollback:  # a rollback sets the spec aside
            spec = goal
        if spec and spec.rewind is None and moves.unspent(head, spec.moves):
            await self._transfer(spec)
        if spec and spec is last:
            await self._remarking.begin()

    async def catch_up(self, goal: Apply) -> None:
        """For a ledger that may be old. The cloud is held against it next, and may be past these moves."""
        head = self._head
        self.take_back()
        self._pass_over_if_new(goal)
        if any(map(moves.is_local, moves.unspent(head, goal.moves).values())):
            moves.check_form(goal.moves, self._partners.own_name)
            draw = partial(Itinerary, self.contexts, goal, list(self.ledger), incomplete=True)
            itinerary = await self.contexts.offload(draw)
            self.control.check()
            renaming.try_paths(self.contexts.records, itinerary.paths)
            revisions = head.applied_revision, goal.revision(head.salt)
            await renaming.confirm(self.ledger, itinerary.local_keys, revisions=revisions)
        await self.ledger.save_head()

    async def try_out(self, goal: Apply) -> list[Change]:
        """Gives the records their new paths, on trial. Raises `Blocked` for a mistaken move."""
        head, records = self._head, self.contexts.records
        self.take_back()
        if (number := moves.round_to_return_to(head, goal)) is not None:
            if cause := moves.why_not_rewind(head, number):
                raise Blocked(Reason.INVALID_TEMPLATE, cause)
            later = [each for each in head.moves.rounds if each.number > number]
            renaming.try_paths(records, paths_before((r for r in self.ledger if not r.owner), later))
        elif goal.rewind is None and moves.unspent(head, goal.moves):
            renaming.try_paths(records, (await self._itinerary(goal)).paths)
        else:
            return []
        tried = (
            (r, r.arrival.former_path) for r in self.ledger if r.arrival and renaming.is_on_trial(head, r)
        )
        return _lines((record, Moved(former, record.path)) for record, former in tried if former)

    def take_back(self) -> None:
        renaming.take_back(self.contexts.records)

    async def decide(self, goal: Apply, *, may_run: bool) -> None:
        """Ends the trial, once the plan is known."""
        if may_run:
            rewinds = moves.round_to_return_to(self._head, goal) is not None
            if rewinds or self._head.moves.spent != list(moves.keyed(goal.moves)):
                await self.retries.run(STACK, partial(self._confirm, goal))
            self._remarking.note_the_recovered()
        else:
            self.take_back()
        await self._remarking.begin()

    async def foresee(self, goal: Apply) -> list[Change]:
        """For a ledger that is never written: all the moves, as if the other Stacks had agreed."""
        self.take_back()
        self._pass_over_if_new(goal)
        entries = moves.unspent(self._head, goal.moves) if goal.rewind is None else {}
        if all(map(moves.is_local, entries.values())):
            return await self.try_out(goal)
        itinerary, own_name = await self._itinerary(goal), self._partners.own_name
        expected = []
        for name in _partners_in(entries):
            partner = await self._partners.read(name)
            idle_exits(itinerary, name, partner, own_name)
            expected.append((name, Expectation(self.contexts, itinerary, name, partner)))
            await expected[-1][1].judge()
        found = []
        for record, exit in itinerary.leaving.items():
            found.append(
                (record, Moved(record.path, rebased(itinerary.paths[record], exit), "", exit.to_stack))
            )
            for each in (*self.ledger.parts_of(record), record):
                renaming.spend_adoption(self.ledger, each)
                self.ledger.remove(each)
        staying = {r: path for r, path in itinerary.paths.items() if r in self.ledger and path != r.path}
        found += [(record, Moved(record.path, path)) for record, path in staying.items()]
        renaming.try_paths(self.contexts.records, staying)
        for name, expectation in expected:
            came = expectation.try_in() if expectation.awaited else {}
            found += [(record, Moved(former, record.path, name)) for record, former in came.items()]
        return _lines(found)

    async def _confirm(self, goal: Apply) -> None:
        head, notes = self._head, self._head.moves
        revisions, moved = (head.applied_revision, goal.revision(head.salt)), []
        if (number := moves.round_to_return_to(head, goal)) is not None:
            spent = next(each.spent_before for each in notes.rounds if each.number > number)
            moved = await renaming.confirm(self.ledger, (), revisions=revisions, rewinds_to=number)
            notes.spent = list(spent)
        elif goal.rewind is None:
            if any(renaming.is_on_trial(head, record) for record in self.ledger):
                moved = await renaming.confirm(
                    self.ledger, moves.unspent(head, goal.moves), revisions=revisions
                )
            notes.spent = list(moves.keyed(goal.moves))  # an entry that has gone may come back, and act again
        for record in moved:
            if record.arrival and record.is_declared:
                self.events.tell("Moved", record, f"Moved {record.arrival.former_path} to")
        await self.ledger.save_head()

    async def _keep_as_wished(self, last: Apply, *, deleting: bool) -> None:
        """The spec names by their new paths the resources that it asks to keep."""
        entries = moves.unspent(self._head, last.moves[: moves.MOST_MOVES])
        if not any(map(moves.is_local, entries.values())):
            return
        records = [record for record in self.ledger if not record.owner]
        router = Router(entries, held_paths(records))
        paths = await self.contexts.offload(lambda: {r: router.follow(r.path).path for r in records})
        try:
            renaming.try_paths(
                self.contexts.records, {r: path for r, path in paths.items() if r in self.ledger}
            )
            await keep_as_wished(self.contexts, self.events, last, deleting=deleting)
        finally:
            self.take_back()

    def _pass_over_if_new(self, goal: Apply) -> None:
        if is_new(self.ledger):
            moves.spend(
                self._head, (key for key, move in moves.keyed(goal.moves).items() if not move.from_stack)
            )

    async def _transfer(self, goal: Apply) -> None:
        self._pass_over_if_new(goal)
        if self._head.claimed or self._head.recovering:
            await self.retries.run(STACK, partial(self.catch_up, goal))
        if _partners_in(moves.unspent(self._head, goal.moves)):
            renaming.note_unfinished(self._head)
            await self.claims.hear()
            await self._negotiate(partial(self._steps, goal))
        await self.retries.run(STACK, self.ledger.save_head)

    def _endings(self) -> _Steps:
        notes, transfers = self._head.moves, self._transfers
        steps: _Steps = {f"to {name}": partial(transfers.end_offer, name) for name in notes.offers}
        return steps | {
            f"from {name}": partial(transfers.end_request, name) for name in transfers.open_requests()
        }

    def _steps(self, goal: Apply) -> _Steps:
        transfers, itinerary = self._transfers, partial(self._itinerary, goal)
        steps = self._endings()
        for move in moves.unspent(self._head, goal.moves).values():
            if name := move.to_stack:
                steps[f"to {name}"] = partial(transfers.give, name, itinerary)
            elif name := move.from_stack:
                steps[f"from {name}"] = partial(transfers.receive, name, itinerary, goal)
        return steps

    async def _negotiate(self, next_steps: Callable[[], _Steps]) -> None:
        """No Stack's step waits for another's, or three Stacks could wait in a ring."""
        waits = self.retries.waits
        causes: dict[str, Blocked] = {}
        try:
            while steps := next_steps():
                outcomes = {topic: await self._try(step) for topic, step in steps.items()}
                errors = {topic: error for topic, error in outcomes.items() if error}
                before, causes = causes, {topic: explain(error) for topic, error in errors.items()}
                for topic, cause in before.items():
                    if topic not in causes or causes[topic].reason is not cause.reason:
                        waits.clear(_subject(topic))
                for topic, error in {str(error): (topic, error) for topic, error in errors.items()}.values():
                    waits.failed(_subject(topic), error)
                if not all(isinstance(error, Blocked | TemplateError) for error in errors.values()):
                    await self.control.nap(_AFTER_A_FAILURE)
                elif len(errors) == len(steps):
                    async with self.control.interruptible():
                        with suppress(TimeoutError):
                            async with asyncio.timeout(_LONGEST_WAIT):
                                await self._partners.changed()
            for topic in causes:
                waits.clear(_subject(topic))
        finally:
            self._partners.forget()
        await self.retries.run(STACK, self.ledger.save_head)

    async def _try(self, step: Callable[[], Awaitable[None]]) -> Exception | None:
        self.control.check()
        self.ledger.check_writer()
        try:
            await step()
        except (Interrupted, Fenced):
            raise
        except Exception as error:
            return error
        return None

    async def _itinerary(self, goal: Apply) -> Itinerary:
        notes, records = self._head.moves, list(self.ledger)
        state = goal, notes.round, list(notes.spent), records
        if not self._known or self._known[0] != state:
            moves.check_form(goal.moves, self._partners.own_name)
            itinerary = await self.contexts.offload(partial(Itinerary, self.contexts, goal, records))
            if renamed := itinerary.renamed:
                await require_same_places(self.contexts, itinerary.graph, renamed)
            self._known = state, itinerary
            self.control.check()
        return self._known[1]


def _subject(topic: str) -> Subject:
    return Subject(topic=f"move {topic}")


def _partners_in(entries: moves.Entries) -> list[str]:
    return sorted({move.from_stack or move.to_stack for move in entries.values()} - {""})


def _lines(moved: Iterable[tuple[Record, Moved]]) -> list[Change]:
    shown = {move: record for record, move in moved if record.is_declared and not record.is_going}
    return [Change(r.path, r.type, Action.MOVE, r.physical_id, moved=move) for move, r in shown.items()]
