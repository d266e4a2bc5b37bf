"""Hands records from one Stack to another. Each engine writes its own ledger, and reads the other's.

1. The giver stores an *offer*. It may withdraw that at any time.
2. The receiver checks it, and stores a *request*.
3. The giver *seals* the offer for that request. It now leaves the records alone, and awaits the outcome.
4. The receiver copies the records on trial, and then notes the request as *taken*. That one write decides.
   Or it drops the request, and the records stay the giver's.
5. The giver drops the records and the offer, and the receiver the request.

Every attempt first ends what an earlier one began, so that no operation meets a record of undecided owner.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from msgspec.structs import replace

from hearth.engine.ledger.chunks import TooLarge
from hearth.engine.ledger.ledger import random_id
from hearth.engine.model.goals import Apply
from hearth.engine.model.moves import Offer, Request
from hearth.engine.model.partners import Partner
from hearth.engine.model.record import Record
from hearth.engine.model.report import Moved
from hearth.engine.plan import renaming
from hearth.engine.plan.itinerary import Itinerary
from hearth.engine.plan.moves import mirrored, refusal, spend, written
from hearth.engine.plan.receiving import Expectation, has_spent, pending
from hearth.engine.plan.routes import held_paths
from hearth.engine.runtime.waits import Subject
from hearth.engine.steps.stepper import Stepper

CurrentItinerary = Callable[[], Awaitable[Itinerary]]


@dataclass(eq=False)
class Transfers(Stepper):
    """Each method takes the steps that it can, and raises `Blocked` with what it then waits for."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._notes, self._partners = self.ledger.head.moves, self.contexts.host.partners
        self._unattended: set[str] = set()

    def open_requests(self) -> list[str]:
        return [name for name in self._notes.requests if name not in self._unattended]

    async def end_offer(self, name: str) -> None:
        if (offer := self._notes.offers.get(name)) and offer.sealed_for:
            await self.ledger.save_head()
            receiver = await self._partners.read(name)
            request = self._request_of(receiver)
            if request and request.id == offer.sealed_for:
                if not request.taken:
                    raise _awaiting_outcome(name, receiver)
                await self._let_go(name, offer)
        self._notes.offers.pop(name, None)
        await self.ledger.save_head()

    async def end_request(self, name: str) -> None:
        if (request := self._notes.requests.get(name)) and request.taken:
            await self.ledger.save_head()
            giver = await self._partners.read(name)
            offer = giver and giver.head.moves.offers.get(self._partners.own_name)
            if giver and offer and offer.sealed_for == request.id:
                if not giver.attended:
                    self._unattended.add(name)
                    return  # the request stays, for the day that the ledger is claimed
                raise pending(f"Waiting for Stack {name} to note that it has handed its resources over.")
        self._notes.requests.pop(name, None)
        await self.ledger.save_head()

    async def give(self, name: str, current: CurrentItinerary) -> None:
        if (stored := self._notes.offers.get(name)) and stored.sealed_for:
            return await self.end_offer(name)
        itinerary, own_name = await current(), self._partners.own_name
        receiver = await self._partners.read(name)
        spend(self.ledger.head, idle_exits(itinerary, name, receiver, own_name))
        if (offer := itinerary.offer(name)) is None:
            return await self.end_offer(name)
        moves = [Moved(*entry, to_stack=name) for entry in offer.entries]
        if receiver and self._has_taken(receiver, offer, moves):
            return await self._let_go(name, offer)
        if (request := self._request_of(receiver)) and not request.taken:
            offer = replace(offer, sealed_for=request.id)
            for record in self._records(offer):
                self.ledger.put(record)
        self._notes.offers[name] = offer
        if not self.ledger.head_fits():
            del self._notes.offers[name]
            raise TooLarge(
                f"The list of what moves to Stack {name} does not fit the ledger. Move it in parts."
            )
        await self.ledger.save_head()
        if offer.sealed_for:
            raise _awaiting_outcome(name, receiver)
        needed = written([mirrored(move, own_name) for move in moves])
        absent = "" if receiver else " That Stack does not exist yet, or cannot read its inputs."
        raise pending(
            f"Waiting for Stack {name} to take {moves[0].source}.{absent} It does so once its spec.moves has "
            f"{needed}, unless it is suspended or its own status names another cause."
        )

    async def receive(self, name: str, current: CurrentItinerary, goal: Apply) -> None:
        if (request := self._notes.requests.get(name)) and request.taken:
            await self.end_request(name)
            if name in self._unattended:
                raise _unclaimed(name)
            return None
        try:
            itinerary = await current()
            expected = await self._expect(name, itinerary)
            if not expected.awaited:
                return await self.end_request(name)
            request = self._notes.requests[name] = request or Request(
                random_id(self.contexts.host.random, 12)
            )
            await self.ledger.save_head()
            if sealed := bool(expected.offer and expected.offer.sealed_for == request.id):
                # Chunks are read at once, so the first reading may have had some from before the seal.
                await self._take(name, await self._expect(name, itinerary), itinerary, goal)
        except Exception:
            if not (name in self._notes.requests and self._notes.requests[name].taken):
                renaming.take_back(self.contexts.records)
                self._notes.requests.pop(name, None)
                self.ledger.put_head()
                await self.ledger.shed_unlisted()  # or a Secret that is refused would hold up the withdrawal
            raise
        if not sealed:
            raise pending(f"Waiting for Stack {name}, which has agreed, to hand its resources over.")
        return await self.end_request(name)

    async def _expect(self, name: str, itinerary: Itinerary) -> Expectation:
        """With an offer that matches, unless nothing is awaited."""
        giver = await self._partners.read(name)
        expected = Expectation(self.contexts, itinerary, name, giver)
        await expected.judge()
        if not expected.awaited:
            spend(self.ledger.head, expected.entries)
        elif giver and not giver.attended:
            raise _unclaimed(name)
        elif not expected.is_agreed:
            raise expected.why_not_agreed()
        return expected

    async def _take(self, name: str, expected: Expectation, itinerary: Itinerary, goal: Apply) -> None:
        head, request = self.ledger.head, self._notes.requests[name]
        if not (expected.offer and expected.offer.sealed_for == request.id):
            raise pending(f"Stack {name} has changed its offer.")
        renaming.try_paths(self.contexts.records, itinerary.paths)
        came = expected.try_in()
        # Stored first, so that no signal finds its resource in neither Stack.
        self._notes.signal_names = _signal_names(list(self.ledger), self._partners.own_name)
        self.ledger.put_head()
        revisions = head.applied_revision, goal.revision(head.salt)
        keys = [*expected.entries, *itinerary.local_keys]
        await renaming.confirm(self.ledger, keys, partner=name, revisions=revisions)
        self._notes.requests[name] = replace(request, taken=True)
        for record, former in came.items():
            if record.is_declared:
                self.events.tell("Moved", record, f"Took {former} of Stack {name} as")

    async def _let_go(self, name: str, offer: Offer) -> None:
        ledger = self.ledger
        for record in self._records(offer):
            for user in ledger.dependants(record):
                if not (user.junction or user.id in offer.paths):
                    user.needs = [each for each in user.needs if each not in offer.paths]
                    ledger.put(user)
            renaming.spend_adoption(ledger, record)
            self.retries.waits.clear(Subject.of(record))
            ledger.remove(record)
            if record.is_declared:
                self.events.tell("Moved", record, f"Handed to Stack {name}:")
        await ledger.flush()
        renaming.note_round(ledger.head, offer.keys, partner=name)
        self._notes.offers.pop(name, None)
        await ledger.save_head()

    def _has_taken(self, receiver: Partner, offer: Offer, moves: list[Moved]) -> bool:
        """This ledger may have been restored to a time before the transfer."""
        own_name, offered = self._partners.own_name, {r.physical_id for r in self._records(offer)}
        if own_name in receiver.head.moves.offers or not all(has_spent(receiver, m, own_name) for m in moves):
            return False
        # A recovery gives the receiver's records other ids.
        owned = (r for r in receiver.records if r.id in offer.paths or (r.mark and not r.external))
        return any(record.physical_id in offered for record in owned)

    def _records(self, offer: Offer) -> list[Record]:
        return list(filter(None, map(self.ledger.get, offer.paths)))

    def _request_of(self, receiver: Partner | None) -> Request | None:
        return receiver.head.moves.requests.get(self._partners.own_name) if receiver else None


def idle_exits(itinerary: Itinerary, name: str, receiver: Partner | None, own_name: str) -> list[str]:
    """The keys of the entries that have nothing to give to this Stack. That is a mistake unless it has it."""
    idle = {key: move for key, move in itinerary.idle_exits.items() if move.to_stack == name}
    for move in idle.values():
        if not (
            receiver and (has_spent(receiver, move, own_name) or move.target in held_paths(receiver.records))
        ):
            raise refusal(move, itinerary.lacks(move.source))
    return list(idle)


def _unclaimed(name: str) -> Exception:
    return pending(f"The ledger of Stack {name} must be claimed before anything can come from it.")


def _awaiting_outcome(name: str, receiver: Partner | None) -> Exception:
    unclaimed = "" if receiver and receiver.attended else " Its ledger must be claimed or abandoned first."
    return pending(f"Waiting for Stack {name} to finish taking the resources that it asked for.{unclaimed}")


def _signal_names(records: list[Record], own_name: str) -> list[str]:
    """A signal URL ends in STACK/RECORD/SECRET."""
    return sorted({"".join(record.signal_url.split("/")[-3:-2]) for record in records} - {"", own_name})
