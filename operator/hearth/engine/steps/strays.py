"""Finds strays: the objects that a record's unanswered create calls made, and that no record holds."""

import asyncio
from contextlib import AbstractAsyncContextManager, nullcontext

from msgspec import structs

from hearth.cloud.wire import Json
from hearth.engine.model import lifecycle
from hearth.engine.model.record import Record
from hearth.engine.runtime.context import RecordContext

LOOKING_FOR_OUTCOME = "Looking for the outcome of an unanswered create call."


def one_at_a_time(ctx: RecordContext) -> AbstractAsyncContextManager[object]:
    """Records with one natural key take turns, or one would take the other's new object for its own."""
    if (key := ctx.type.natural_key(ctx)) is None:
        return nullcontext()
    return ctx.contexts.memory.key_turns.setdefault((ctx.type_name, key), asyncio.Lock())


async def of(ctx: RecordContext) -> list[Json]:
    record = ctx.record
    matches = await ctx.type.find(ctx)
    if not ctx.type.fresh_ids:  # a name that was freed may be this record's own next time
        record.foreign = [str(found["id"]) for found in matches if str(found["id"]) in record.foreign]
    strays = [found for found in matches if not _is_accounted_for(ctx, str(found["id"]))]
    if ctx.type.fresh_ids:  # another record may have deleted its own while the list was on its way
        strays = [found for found in strays if await _is_still_there(ctx, str(found["id"]))]
    return strays


async def take(ctx: RecordContext) -> bool:
    """Gives a record without an object the first of its strays, if there is one."""
    async with one_at_a_time(ctx):
        if landed := await of(ctx):
            lifecycle.made(ctx.record, str(landed[0]["id"]))
            ctx.ledger.put(ctx.record)
    return bool(landed)


async def _is_still_there(ctx: RecordContext, object_id: str) -> bool:
    stray = ctx.contexts.of(structs.replace(ctx.record, physical_id=object_id))
    return await ctx.type.read(stray) is not None


def _is_accounted_for(ctx: RecordContext, object_id: str) -> bool:
    holders = (
        other for other in ctx.ledger.with_id_at(ctx.record.place, object_id) if other.type == ctx.type_name
    )
    return object_id in ctx.record.foreign or any(_has_same_object(ctx, other) for other in holders)


def _has_same_object(ctx: RecordContext, other: Record) -> bool:
    """Where several objects share an id, the key tells them apart. One that is moving has each of its own."""
    if not (ctx.type.shares_ids and other.props):
        return True
    places = (ctx.contexts.of(structs.replace(other, props=props)) for props in (*other.earlier, other.props))
    return ctx.type.natural_key(ctx) in map(ctx.type.natural_key, places)
