"""What a Stack expects from another, and those records as it takes them in."""

import copy
import difflib
from collections.abc import Mapping

from hearth.cloud.markers import stack_digest
from hearth.engine.ledger.ledger import Ledger
from hearth.engine.model.goals import object_key
from hearth.engine.model.moves import Arrival
from hearth.engine.model.partners import Partner
from hearth.engine.model.record import Record
from hearth.engine.model.report import Moved
from hearth.engine.plan.itinerary import ROOM, Itinerary, copies_at, fits
from hearth.engine.plan.moves import MOST_MOVES, Entries, keyed, mirrored, refusal, written
from hearth.engine.plan.predecessors import marked_for
from hearth.engine.plan.routes import held_paths, is_within, lineage, occupies, rebased
from hearth.engine.plan.whereabouts import place_for, require_same_places
from hearth.engine.runtime.context import Contexts
from hearth.engine.runtime.login import is_same_cloud, place_of
from hearth.resources.core.outcomes import Blocked, Reason
from hearth.template.data.errors import suggestion
from hearth.template.data.values import Unknown

_MOST_LOOKALIKES = 8


def pending(message: str) -> Blocked:
    return Blocked(Reason.MOVE_PENDING, message, final=False)


def is_new(ledger: Ledger) -> bool:
    return not ledger.head.applied_revision and ledger.is_empty()


def has_spent(partner: Partner, move: Moved, own_name: str, times: int = 1) -> bool:
    """Whether the other Stack's side of this entry has acted."""
    return list(keyed([mirrored(move, own_name)] * times))[-1] in partner.head.moves.spent


class Expectation:
    """The unspent entries that name one giver. Those that are not `awaited` have nothing to bring."""

    def __init__(self, contexts: Contexts, itinerary: Itinerary, name: str, giver: Partner | None) -> None:
        self._contexts, self._itinerary, self._name, self._giver = contexts, itinerary, name, giver
        self._own_name = contexts.host.partners.own_name
        self.entries = {key: move for key, move in itinerary.entries.items() if move.from_stack == name}
        self.offer = giver.head.moves.offers.get(self._own_name) if giver else None
        self.awaited: Entries = {}

    async def judge(self) -> None:
        """Raises `Blocked` for a mistake, and where nothing shows whether there is anything to wait for."""
        held = held_paths(self._giver.records) if self._giver else set()
        for key, move in self.entries.items():
            if await self._is_awaited(key, move, held):
                self.awaited[key] = move
            elif is_new(self._contexts.ledger):
                await self._require_nothing_stranded(key, move)
        if not (self._giver and self.awaited):
            return
        landings = [self._itinerary.landing(key) for key in self.awaited]
        paths = self.paths()
        for (key, move), path in zip(self.awaited.items(), landings, strict=True):
            if landings.count(path) > 1 or [m.source for m in self.awaited.values()].count(move.source) > 1:
                raise refusal(move, "another entry has the same from or the same to.")
            coming = [record for record, there in paths.items() if there == path and not record.is_going]
            self._itinerary.check_target(self.awaited[key], path, coming)
        self._check_room(paths)
        await self._check_cloud(self._giver, paths)
        ways = dict(zip(landings, self.awaited.values(), strict=True))
        arriving = ((r, path, next(filter(None, map(ways.get, lineage(path))))) for r, path in paths.items())
        await require_same_places(self._contexts, self._itinerary.graph, arriving)

    @property
    def is_agreed(self) -> bool:
        wanted = {(move.source, move.target) for move in self.awaited.values()}
        return bool(self.offer and set(self.offer.entries) == wanted)

    def why_not_agreed(self) -> Blocked:
        offered = self.offer.entries if self.offer else ()
        unasked = [Moved(*each, from_stack=self._name) for each in offered]
        if unasked := [move for move in unasked if move not in self.awaited.values()]:
            return pending(
                f"Stack {self._name} offers something that this Stack does not ask for. To agree, "
                f"spec.moves needs {written(unasked)} here."
            )
        lacking = [move for move in self.awaited.values() if (move.source, move.target) not in offered]
        needed = written([mirrored(move, self._own_name) for move in lacking])
        return pending(
            f"Waiting for Stack {self._name} to hand over {lacking[0].source}. It does so once its "
            f"spec.moves has {needed}, unless it is suspended or its own status names another cause."
        )

    def paths(self) -> dict[Record, str]:
        """The giver's records, each with the path that it is to have here."""
        records = [r for r in self._giver.records if not r.junction] if self._giver else []
        landings = {move: self._itinerary.landing(key) for key, move in self.awaited.items()}
        if self.offer and self.is_agreed:
            starts = {r: self.offer.paths[r.id] for r in records if r.id in self.offer.paths}
            ways = {move.target: Moved(move.target, path) for move, path in landings.items()}
        else:
            starts = {record: record.path for record in records}
            ways = {move.source: Moved(move.source, path) for move, path in landings.items()}
        found = ((r, next(filter(None, map(ways.get, lineage(path))), None)) for r, path in starts.items())
        return {record: rebased(starts[record], way) for record, way in found if way}

    def try_in(self) -> dict[Record, str]:
        """Puts copies of the records in the ledger, on trial. Returns each with its path at the giver."""
        assert self._giver
        records, ledger, paths = self._contexts.records, self._contexts.ledger, self.paths()
        notes, theirs = ledger.head.moves, self._giver.head
        notes.givers = list(dict.fromkeys([theirs.id, *theirs.moves.givers, *notes.givers]))[:MOST_MOVES]
        junctions = {record.id: record for record in self._giver.records if record.junction}
        kept, queue, came = {record.id for record in paths}, list(paths), {}
        for record in queue:
            reached = [junctions.pop(each) for each in record.needs if each in junctions]
            kept.update(junction.id for junction in reached)
            queue += reached
        for original in sorted(queue, key=lambda each: each.serial):
            if ledger.get(original.id):
                if original.junction:
                    continue
                message = (
                    f"This Stack's ledger already has the record of {original.path} of Stack {self._name}."
                )
                raise Blocked(Reason.OWNERSHIP_UNCONFIRMED, f"{message} One of the two is out of date.")
            record = copy.deepcopy(original)
            if not record.junction:
                record.needs = [each for each in record.needs if each in kept]
                self._make_own(record, paths[original], theirs.id)
                came[record] = original.path
            records.put(record)
        return came

    def _make_own(self, record: Record, path: str, giver_id: str) -> None:
        contexts, ledger = self._contexts, self._contexts.ledger
        record.path, record.serial, record.wait, record.made_in = path, ledger.next_serial(), None, 0
        record.arrival = Arrival(ledger.head.moves.round + 1)
        record.adopted = record.adopted and object_key(path, record.physical_id)
        if record.posting:
            contexts.records.doubt(record)
        marked_by = (record.marked_by or giver_id) if record.in_cloud and record.may_exist else ""
        record.marked_by = "" if marked_by == ledger.head.id else marked_by
        contexts.redact.learn_record(record)

    async def _is_awaited(self, key: str, move: Moved, held: set[str]) -> bool:
        giver, itinerary, name = self._giver, self._itinerary, self._name
        if self.offer and (move.source, move.target) in self.offer.entries:
            return True
        times = next(count for count in range(1, 1000) if key in keyed([move] * count))
        if giver and has_spent(giver, move, self._own_name, times):
            return False
        if move.source in held:
            return True
        if (path := itinerary.landing(key)) in itinerary.paths.values():
            return False
        if giver is None:
            await self._require_no_giver(move)
            return False
        # Only a resource of its type can have been meant, and would now get a twin.
        node = itinerary.graph.nodes.get(path)
        if self.offer or (node and any(r.is_declared and fits(r, node) for r in giver.records)):
            hint = suggestion(move.source, held) or " If it has moved already, remove the entry."
            raise refusal(move, f"Stack {name} has no resource {move.source}.{hint}")
        return False

    async def _require_no_giver(self, move: Moved) -> None:
        """A Stack that is made afresh may never have a giver beside it. Or the name is misspelt."""
        partners, hint = self._contexts.host.partners, ""
        others = [name for name in await partners.names() if name != self._own_name]
        for name in difflib.get_close_matches(self._name, others, _MOST_LOOKALIKES, cutoff=0):
            other = await partners.read(name)
            if other and copies_at(other.records, move.source) and not hint:
                hint = f" Stack {name} has a resource {move.source}."
        if hint or not is_new(self._contexts.ledger):
            raise pending(
                f"Stack {self._name} does not exist, or has made nothing, so {move.source} cannot come from "
                f"it.{hint} Correct the entry {written([move])}, or remove it to have {move.target} created."
            )

    async def _require_nothing_stranded(self, key: str, move: Moved) -> None:
        """The giver's ledger may have been lost before the move was made. The markers still tell."""
        contexts, landing = self._contexts, self._itinerary.landing(key)
        if not contexts.host.home or contexts.ledger.head.recovering:
            return
        giver = stack_digest(contexts.host.partners.namespace, self._name)
        # A giver that keeps the object has used the path again. One that is being recovered may yet give it.
        records = self._giver.records if self._giver else ()
        kept = {(record.path, record.physical_id) for record in records if not record.recovered}
        for node in (node for path, node in self._itinerary.graph.nodes.items() if is_within(path, landing)):
            path = rebased(node.path, Moved(landing, move.source))
            if isinstance(place := await place_for(contexts, node), Unknown):
                continue
            for object_id in await marked_for(await contexts.login(place), giver, path, node):
                if (path, object_id) not in kept:
                    raise pending(
                        f"The cloud has {object_id} as {path} of Stack {self._name}, whose ledger lacks it. "
                        f"Give that Stack a spec that still has {move.source}, run `hearth recover` on it, "
                        f"and then apply the move. Or remove the entry to have {move.target} created."
                    )

    def _check_room(self, paths: Mapping[Record, str]) -> None:
        itinerary, wanted = self._itinerary, set(paths.values())
        taken = [path for record, path in itinerary.paths.items() if occupies(record)]
        for record, path in itinerary.paths.items():
            if (leaves := itinerary.leaving.get(record)) and (path in wanted or taken.count(path) > 1):
                raise pending(f"Waiting for Stack {leaves.to_stack} to take {record.path}, to make room.")
            if path in wanted and occupies(record):
                move = next(m for key, m in self.awaited.items() if is_within(path, itinerary.landing(key)))
                raise refusal(move, f"this Stack has a resource {path} already. {ROOM}")

    async def _check_cloud(self, giver: Partner, paths: Mapping[Record, str]) -> None:
        cloud, theirs = await self._contexts.login(), giver.head.cloud
        objects = [
            record for record in giver.records if record.may_exist and record.in_cloud and not record.place
        ]
        if theirs and objects and not await is_same_cloud(theirs, cloud, objects):
            raise Blocked(
                Reason.CLOUD_MISMATCH,
                f"The objects of Stack {self._name} are in {place_of(theirs)}, and this Stack's credentials "
                f"are for {place_of(cloud.identity)}. A resource can move only within one project.",
            )
        for record in paths:
            cloud = await self._contexts.login(record.place)
            if record.may_exist and record.user_id not in ("", cloud.identity.user_id):
                raise Blocked(
                    Reason.CLOUD_MISMATCH,
                    f"{record.path} of Stack {self._name} belongs to user {record.user_id}, and this Stack's "
                    f"credentials are those of user {cloud.identity.user_id}.",
                )
