"""Tries an object on as a resource: the record that it would have, and how it differs from the template."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import Any

from msgspec import structs

from hearth.cloud.markers import unmarked
from hearth.cloud.wire import Json
from hearth.engine.graph.nodes import Node
from hearth.engine.model import lifecycle
from hearth.engine.model.goals import object_key
from hearth.engine.model.record import Policy, Record, Recovered, Tenure
from hearth.engine.model.states import Building, Ready
from hearth.engine.plan.baseline import NEVER_SEEN, Sieve, digests, is_alike, meaningful
from hearth.engine.plan.names import Names
from hearth.engine.plan.predecessors import stem_of
from hearth.engine.plan.wants import Want, part_wants
from hearth.engine.recovery.stock import Stock, Trace
from hearth.engine.runtime.context import Contexts, RecordContext
from hearth.resources.core.base import Signals
from hearth.resources.core.handover import KEEPS_METADATA
from hearth.resources.core.outcomes import Blocked
from hearth.resources.core.schema import Difference, Effect, Kind, Property, Props
from hearth.resources.helpers.lookups import FINDERS
from hearth.template.data.values import Unknown, is_known

ABSENT = "00000000-0000-0000-0000-000000000000"
"""Stands for a value that would come from a resource which has no object."""
_PLAIN = (str, int, bool)


@dataclass(eq=False)
class Candidate:
    want: Want
    record: Record
    trace: Trace
    parts: list[Record] = field(default_factory=list)
    differences: Sequence[Difference] = ()
    by: str = ""
    """What shows it to be this resource's."""

    def effect(self, difference: Difference) -> Effect:
        wanted, name = self.want.props, difference.property
        return self.want.type.effect(name, {**wanted, name: difference.actual}, wanted)

    @property
    def misfit(self) -> int:
        """0 if it is as the template says, 1 if an update would make it so, and otherwise 2."""
        effects = (self.effect(each) for each in self.differences if not is_alike(each))
        return max((2 if effect is Effect.REPLACE else 1 for effect in effects), default=0)


class Fitter:
    def __init__(self, contexts: Contexts, stock: Stock) -> None:
        self.names = Names(contexts.login)
        self.names.adopting.add(ABSENT)
        self._contexts, self._stock = contexts, stock

    async def want(self, node: Node, known: Sequence[Record]) -> Want:
        """Its values are unknown where they come from something that the cloud does not have."""
        self._contexts.redact.learn_properties(node.type.properties, node.props, node.secret)
        names = self.names.at(node.place)
        known = [structs.replace(each, place=node.place) for each in known]  # by whichever way they were made
        resolved = names.resolve(node.type, node.props, known)
        pins = {}
        for kind, value in resolved.missing:
            collection = getattr(FINDERS[kind], "collection", None)
            # Another Stack of the same template has the same names.
            own = [t for t in self._stock.named(collection, value) if not t.is_going]
            if own:
                pins[f"{kind}:{value}"] = await self._meant(kind, value, max(own, key=lambda t: t.created))
            else:
                with suppress(Blocked):
                    await names.look_up((kind, value))
        if resolved.missing:
            pinned = Record(id="", serial=0, path="", type="", changed_at=0, pins=pins, place=node.place)
            resolved = names.resolve(node.type, node.props, [*known, pinned])
        policy = Policy(node.definition.deletion_policy)
        return Want(
            node.path,
            node.type,
            stem_of(node),
            resolved.props,
            resolved.pins,
            sorted(node.secret),
            policy,
            place=node.place,
        )

    async def _meant(self, kind: str, name: str, own: Trace) -> str:
        """As in a create, an object that was there before the Stack's namesake wins."""
        finder, cloud = FINDERS[kind], await self._contexts.login(self._stock.place)
        with suppress(Blocked):
            matches = (Trace(own.type, each, {}) for each in await finder.matches(cloud, name))
            earlier = (each.found for each in matches if not each.marker and each.created <= own.created)
            if others := [each for each in earlier if finder.is_at_hand(cloud, each)]:
                return finder.only(cloud, name, others)
        return own.id

    def record(self, want: Want, object_id: str, data: Json | None = None) -> Record:
        filled = replace(want, props=_filled(want.type.properties, want.props))
        record = filled.new_record(self._contexts.records, state=Ready(), physical_id=object_id or ABSENT)
        record.physical_id, record.data = object_id, copy.deepcopy(data or {})
        record.recovered, record.pins = Recovered.MATCHED, dict(want.pins)
        if want.type.signals(record.props) is Signals.OPTIONAL:
            record.signal_url = ""  # its object was told of one that is lost
        return record

    async def try_on(self, want: Want, trace: Trace, data: Json | None = None) -> Candidate:
        record = self._marked(want, trace, data)
        if not want.props.get("name") and trace.name:
            record.name = trace.name
        candidate, ctx = Candidate(want, record, trace), await self._contexts.enter(record)
        record.user_id = ctx.cloud.identity.user_id if ctx.type.per_user else ""
        record.data[KEEPS_METADATA] = True  # nothing else tells which keys the cloud has filled in
        await ctx.type.adopt(ctx, trace.found)
        record.data.pop(KEEPS_METADATA, None)
        await self._find_parts(candidate, ctx)
        with self._beside(candidate.parts):
            candidate.differences = meaningful(ctx, await ctx.type.differences(ctx, unmarked(trace.found)))
        return candidate

    async def make_up(self, want: Want) -> Candidate:
        """For a resource without a cloud object. Its parts may have some."""
        ctx = self._contexts.of(record := self.record(want, ""))
        await ctx.type.prepare(ctx)
        record.physical_id = str((found := await ctx.type.create(ctx))["id"])
        await self._find_parts(candidate := Candidate(want, record, Trace(want.type, found, {})), ctx)
        with self._beside(candidate.parts):
            await ctx.type.adopt(ctx, found)
        return candidate

    def accept(self, candidate: Candidate, *, unfinished: bool = False) -> Record:
        ledger, record = self._contexts.ledger, candidate.record
        if unfinished or candidate.trace.is_unfinished:
            record = candidate.record = structs.replace(record, state=Building())
        record.adopted = object_key(record.path, record.physical_id)
        reference = record.declared.reference(self._contexts.of(record))
        record.reference = None if reference == record.physical_id else reference
        for each in (*candidate.parts, record):
            each.serial, each.exclusives = ledger.next_serial(), list(each.declared.exclusive(each.props))
            self._stock.free.pop(each.physical_id if each.tenure is Tenure.MARKED else "", None)
            self._contexts.redact.learn_record(each)
            self._contexts.records.put(each)
        return record

    async def settle(self, candidate: Candidate, node: Node, sieve: Sieve) -> None:
        """Puts what the object really has into its record. What other records do to it is known by now."""
        record, found = candidate.record, unmarked(candidate.trace.found)
        ctx, left = self._contexts.of(record), []
        for each in sieve.drift(ctx, await ctx.type.differences(ctx, found)):
            name = each.property
            if is_alike(each):
                record.baseline |= digests(record, [each])
            elif candidate.effect(each) is Effect.REFUSE:  # it stays, as drift
                record.baseline[name] = NEVER_SEEN
            elif type(each.actual) in _PLAIN and type(each.actual) is type(record.props.get(name)):
                record.props = record.props | {name: each.actual}
                left += [] if await self._repin(candidate, node, each) else [each]
            elif record.was_ready:
                lifecycle.update(record, record.changed_at, [name])
                left.append(each)
        candidate.differences = left
        record.exclusives = list(record.declared.exclusive(record.props))
        self._contexts.ledger.put(record)

    async def _repin(self, candidate: Candidate, node: Node, difference: Difference) -> bool:
        """Whether a name, such as an image's, has merely come to mean something else since it was pinned."""
        declared, given = node.type.properties.get(difference.property), node.props.get(difference.property)
        if not (declared and declared.refers and isinstance(given, str)):
            return False
        pinned = candidate.want.pins.get(key := f"{declared.refers}:{given}")
        if pinned == given or self._contexts.ledger.with_id(pinned or given):
            return False
        with suppress(Blocked):
            actual = await FINDERS[declared.refers].matches(
                await self._contexts.login(node.place), difference.actual
            )
            if pinned and all(each.get("name") != given for each in actual):
                return False
        candidate.record.pins[key] = difference.actual
        return True

    def _marked(self, want: Want, trace: Trace, data: Json | None = None) -> Record:
        record = self.record(want, trace.id, data)
        record.props = record.props | trace.props
        if marker := trace.marker:
            record.tenure, record.mark = Tenure.MARKED, marker.record
            record.marked_by = "" if marker.ledger == self._contexts.ledger.head.id else marker.ledger
        return record

    async def _find_parts(self, candidate: Candidate, ctx: RecordContext) -> None:
        record, stock = candidate.record, self._stock
        if not ctx.type.parts(record.props):
            return
        serving = await ctx.type.existing_parts(ctx, candidate.trace.found)
        filled = replace(candidate.want, props=record.props)
        try:
            wants = await part_wants(ctx.ledger, self.names, filled, record)
        except Blocked:  # the plan will say which name is wrong
            return
        await stock.require(wanted.type for _, wanted in wants.values())
        taken = set()
        for key, (part, wanted) in wants.items():
            marked = stock.free_of(wanted.type, stock.marked_for(wanted.path))
            named = {*serving.values(), *stock.beside(candidate.trace)}
            ids = [each.id for each in marked if each.id in named] or [serving.get(key, "")]
            if not ids[0] and len(marked) == 1 and len(stock.marked_for(record.path)) <= 1:
                ids = [marked[0].id]  # its owner has yet to take it up
            if (trace := stock.free.get(ids[0])) and trace not in taken:
                taken.add(trace)
                candidate.parts.append(made := self._marked(wanted, trace))
                made.policy, made.lacks_baseline = Policy.RETAIN if part.retain else Policy.DELETE, True
                record.parts[key] = made.id

    @contextmanager
    def _beside(self, parts: Sequence[Record]) -> Iterator[None]:
        """Lets a type see parts that are not in the ledger."""
        prospects = self._contexts.prospects.candidates
        prospects.update({part.id: part for part in parts})
        try:
            yield
        finally:
            for part in parts:
                del prospects[part.id]


def _filled(schema: Any, props: Props) -> Props:
    """Without unknown values. The plan then sees a change in each, since it has a real one by then."""
    if is_known(props):
        return props
    filled = {name: _fill(schema.get(name), value) for name, value in props.items()}
    return {name: value for name, value in filled.items() if value is not None}


def _fill(declared: Property | None, value: Any) -> Any:
    if isinstance(value, Unknown):
        return ABSENT if declared is None or declared.kind in (Kind.STRING, Kind.ANY) else declared.default
    if isinstance(value, dict):
        return _filled(declared.fields or {} if declared else {}, value)
    if isinstance(value, list):
        items = (_fill(declared.items if declared else None, item) for item in value)
        return [item for item in items if item is not None]
    return value
