"""Notes what the cloud has made of the values that a step has just written."""

import logging

from msgspec import structs

from hearth.cloud.errors import CredentialsInvalid, NoSuchService, Unavailable
from hearth.cloud.markers import unmarked
from hearth.cloud.wire import Json
from hearth.engine.ledger.store import Fenced
from hearth.engine.plan.baseline import NEVER_SEEN, accept, digests, is_alike, is_fixed, meaningful
from hearth.engine.runtime.calls import guard
from hearth.engine.runtime.context import RecordContext
from hearth.engine.runtime.control import Interrupted
from hearth.engine.runtime.events import Events
from hearth.resources.core.schema import Difference, Props

logger = logging.getLogger(__name__)
_STEP_MUST_WAIT = (Interrupted, Fenced, Unavailable, CredentialsInvalid)


async def after_create(ctx: RecordContext, found: Json, events: Events) -> None:
    _, differences = await _look(ctx, found)
    ctx.record.baseline, ctx.record.lacks_baseline = {}, differences is None
    accept(ctx, events, differences or ())


async def before_update(ctx: RecordContext, found: Json) -> set[str]:
    """The fixed properties that are in place. The cloud may change one along the way, as a rebuild can."""
    fixed = {name for name in ctx.props if is_fixed(ctx, name)}
    differences = await _differences(ctx, found) if fixed else None
    return set() if differences is None else fixed - {each.property for each in differences}


async def after_update(ctx: RecordContext, found: Json, intact: set[str], events: Events) -> None:
    """Only what was written counts, and what was `intact` before: the rest may have drifted."""
    record = ctx.record
    found, differences = await _look(ctx, found)
    if differences is None:
        record.lacks_baseline = True
        return
    written = [each for each in differences if each.property in ctx.changed]
    now = digests(record, written)
    fresh = [each for each in written if now[each.property] != record.baseline.get(each.property)]
    ignored = sorted({each.property for each in fresh if await _was_ignored(ctx, found, each)})
    failed = {*ignored, *(each.property for each in fresh if _is_unmended(ctx, each, now[each.property]))}
    in_place = ctx.changed - failed
    record.repairs = {
        name: now.get(name, old) for name, old in record.repairs.items() if name not in in_place
    }
    record.baseline = {name: old for name, old in record.baseline.items() if name not in ctx.changed - {*now}}
    accept(ctx, events, [each for each in fresh if each.property in in_place])
    accept(ctx, events, [each for each in differences if each.property in intact - ctx.changed])
    if ignored:
        what = f"The cloud accepted a new {', '.join(ignored)} and kept the old one for"
        events.tell("UpdateIgnored", record, what, warning=True)
        ctx.contexts.memory.check_now = True


async def _look(ctx: RecordContext, found: Json) -> tuple[Json, list[Difference] | None]:
    """What the step has in hand serves, unless the step has written since and something seems to differ."""
    is_current = not ((step := guard.get()) and step.has_written)
    # A repair is always judged by a read, since a reply may only repeat the request.
    if is_current or not _is_repair(ctx):
        differences = await _differences(ctx, found)
        if is_current or differences == []:
            return found, differences
    found = await ctx.type.read(ctx) or {}
    return found, await _differences(ctx, found)


async def _differences(ctx: RecordContext, found: Json) -> list[Difference] | None:
    """None if they cannot be told, as from a partial reply. That is no reason for the step to fail."""
    compare = ctx.type.differences if _is_repair(ctx) else ctx.type.read_back
    try:
        return meaningful(ctx, await compare(ctx, unmarked(found))) if found else None
    except Exception as error:
        if isinstance(error, _STEP_MUST_WAIT) and not isinstance(error, NoSuchService):
            raise
        logger.info("Reading back a %s failed with %s.", ctx.record.type, type(error).__name__)
        return None


def _is_repair(ctx: RecordContext) -> bool:
    return not ctx.changed.isdisjoint(ctx.record.repairs)


def _former(ctx: RecordContext, name: str) -> list[Props]:
    """The earlier properties in which this one had another value."""
    return [props for props in ctx.earlier if props.get(name) != ctx.props.get(name)]


async def _was_ignored(ctx: RecordContext, found: Json, difference: Difference) -> bool:
    """Whether the template has a new value, and the object plainly still has an old one."""
    name = difference.property
    for props in () if is_alike(difference) else _former(ctx, name):
        if not props.get(name):  # types do not compare what is unset
            return not difference.actual or isinstance(difference.actual, bool)
        before = await _differences(ctx.contexts.of(structs.replace(ctx.record, props=props)), found)
        # If the cloud had its own way with the old value, it may well make the same of the new one.
        if before is not None and all(is_alike(each) for each in before if each.property == name):
            return True
    return False


def _is_unmended(ctx: RecordContext, difference: Difference, now: str) -> bool:
    """A value that was only written again must come out as it did the first time, if that was seen."""
    name, record = difference.property, ctx.record
    if _former(ctx, name):
        return False
    is_first_sight = record.lacks_baseline or record.baseline.get(name) == NEVER_SEEN
    has_moved = record.repairs.get(name, now) != now
    return not (is_first_sight and (has_moved or is_alike(difference)))
