"""Looks over an existing object before the Stack takes it over. Nothing is recorded or changed here."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass

from hearth.cloud.markers import marker_of, unmarked
from hearth.cloud.wire import Json
from hearth.engine.model.goals import Adoption, object_key
from hearth.engine.model.record import Policy, Record, Tenure
from hearth.engine.model.states import Ready
from hearth.engine.plan.baseline import NEVER_SEEN, meaningful
from hearth.engine.plan.names import Names
from hearth.engine.plan.wants import Want, part_wants
from hearth.engine.runtime.context import Contexts, RecordContext
from hearth.engine.runtime.links import references
from hearth.resources.core.base import Signals
from hearth.resources.core.outcomes import Blocked, Reason
from hearth.resources.core.schema import Difference
from hearth.resources.helpers.lookups import FINDERS
from hearth.text.entries import format_entries


@dataclass(frozen=True)
class Candidate:
    """An object as it would be recorded, and how it differs from what the template wants."""

    record: Record
    parts: Sequence[Record] = ()
    differences: Sequence[Difference] = ()


async def inspect(contexts: Contexts, names: Names, want: Want, adoption: Adoption) -> Candidate:
    record = _existing(contexts, want, adoption)
    record.adopted = "" if want.policy is Policy.EXTERNAL else object_key(want.path, adoption.id)
    ctx = await contexts.enter(record)
    found = await _available(ctx)
    if not (adoption.name or want.props.get("name")) and found.get("name"):
        record.name = found["name"]  # what it goes back to if the template names it for a while
    await ctx.type.adopt(ctx, found)
    record.user_id = ctx.cloud.identity.user_id if ctx.type.per_user else ""
    if (reference := ctx.type.reference(ctx)) != record.physical_id:
        record.reference = reference
    if want.policy is Policy.EXTERNAL:
        return Candidate(record)

    await _refuse_anothers_link(ctx)
    ids = await ctx.type.existing_parts(ctx, found)
    parts, lacking = [], []
    for key, (part, wanted) in (await part_wants(contexts.ledger, names, want, record)).items():
        if key not in ids:
            if not part.optional:
                lacking.append(Difference(part.property, want.props.get(part.property), None))
            continue
        parts.append(adopted := _existing(contexts, wanted, Adoption(ids[key])))
        adopted.policy = Policy.RETAIN if part.retain else Policy.DELETE
        adopted.lacks_baseline = True  # parts are taken as they are
        await _available(contexts.of(adopted))
        record.parts[key] = adopted.id
    differences = meaningful(ctx, await ctx.type.differences(ctx, unmarked(found)))
    record.baseline = {each.property: NEVER_SEEN for each in differences}
    return Candidate(record, parts, [*differences, *lacking])


def _refuse_if_taken(ctx: RecordContext, found: Json) -> None:
    if (marker := marker_of(found)) and marker.ledger != ctx.marker.ledger:
        advice = "Have that Stack retain or abandon it first."
        if ctx.type.fixed_marker:
            if _is_claimed(ctx):
                return
            advice = f"That marker can never come off. {_how_to_claim(ctx)}"
        elif any(record.left for record in ctx.ledger.at(ctx.path)):
            advice += " Or abandon it here, which leaves it to that Stack and makes a new one."
        message = f"{ctx.type_name} {ctx.id} carries the marker of another Stack's ledger, {marker.ledger}."
        raise Blocked(Reason.OWNERSHIP_UNCONFIRMED, f"{message} {advice}")


async def _refuse_anothers_link(ctx: RecordContext) -> None:
    """It can carry no marker, so it is taken for that Stack's whose objects it joins."""
    joined = references(ctx.record) if ctx.type.fixed_marker or not ctx.type.carries_marker else {}
    if _is_claimed(ctx) or any(ctx.owns(each) or ctx.adopting(each) for each in joined):
        return
    for object_id, kind in joined.items():
        collection = getattr(FINDERS.get(kind), "collection", None)
        parent = await collection.get(ctx.cloud, object_id) if collection else None
        if parent and (marker := marker_of(parent)) and marker.ledger != ctx.marker.ledger:
            raise Blocked(
                Reason.OWNERSHIP_UNCONFIRMED,
                f"{ctx.type_name} {ctx.id} can carry no marker, and {object_id}, which it belongs to, has "
                f"that of another Stack's ledger, {marker.ledger}. {_how_to_claim(ctx)}",
            )


def _is_claimed(ctx: RecordContext) -> bool:
    return f"{ctx.path}@{ctx.id}" in ctx.contexts.prospects.claims


def _how_to_claim(ctx: RecordContext) -> str:
    entry = format_entries([f"{ctx.path}@{ctx.id}"])
    return f"If that Stack does not have it, add {entry} to the annotation hearth-operator.io/claim."


def _existing(contexts: Contexts, want: Want, adoption: Adoption) -> Record:
    tenure = Tenure.ADOPTING if want.type.in_cloud and want.policy is not Policy.EXTERNAL else Tenure.UNMARKED
    record = want.new_record(contexts.records, state=Ready(), physical_id=adoption.id, tenure=tenure)
    record.name, record.data = adoption.name or record.name, copy.deepcopy(adoption.data)
    if want.type.signals(want.props) is Signals.OPTIONAL:
        record.signal_url = ""  # an object that was made elsewhere was never told of it
    contexts.prospects.candidates[record.id] = record
    return record


async def _available(ctx: RecordContext) -> Json:
    found = await ctx.type.read(ctx)
    if found is None:
        raise Blocked(Reason.REFERENCE_NOT_FOUND, f"There is no {ctx.type_name} with the id {ctx.id}.")
    if not ctx.record.external:
        _refuse_if_taken(ctx, found)
        known = [*ctx.ledger.with_id(ctx.id), *ctx.contexts.prospects.candidates.values()]
        for other in ctx.ledger.seen_from(ctx.record.place, ctx.id, known):
            same = (other.type, other.physical_id) == (ctx.type_name, ctx.id)
            same = same and (not ctx.type.shares_ids or other.props == ctx.props)
            if same and other.path != ctx.path and not other.external:
                raise Blocked(Reason.REJECTED, f"{ctx.id} cannot be adopted: it is already {other.path}.")
    return found
