"""Makes one object, and finds it again when the outcome of its create call is unknown.

The intent is durable before the call leaves. A timeout, a 5xx or a crash leaves the record in doubt, and a
record in doubt is looked up before it is posted again.
"""

import asyncio

from hearth.cloud.errors import CredentialsInvalid, NotSent, Refused
from hearth.cloud.markers import marker_of
from hearth.cloud.wire import Json
from hearth.engine.model import lifecycle
from hearth.engine.model.record import Tenure
from hearth.engine.model.states import Remaking
from hearth.engine.plan.predecessors import note_made
from hearth.engine.runtime.calls import mutations, setting
from hearth.engine.runtime.context import RecordContext
from hearth.engine.steps import strays
from hearth.resources.core.outcomes import Blocked, Botched, Failed, Reason, Retrying, Waiting

# A crash leaves at most this many records in doubt.
_CREATES_AT_ONCE = 32
# Most calls that outlive their caller land within moments. Waiting that long saves making a duplicate.
_GRACE = 5.0
# A failed object stays this long, so that someone can look at it, before it is made again.
_REMAKE_AFTER = 300.0
_NOTHING_MADE = (Refused, NotSent, CredentialsInvalid, Blocked, Waiting)


class Creation:
    def __init__(self) -> None:
        self._slots = asyncio.Semaphore(_CREATES_AT_ONCE)

    async def step(self, ctx: RecordContext) -> Json:
        """Returns the object once it is ready."""
        record = ctx.record
        if isinstance(record.state, Remaking):
            await ctx.type.delete(ctx)
            lifecycle.cleared(record)
            ctx.ledger.put(record)
        found = await ctx.type.read(ctx) if record.physical_id else await self._make(ctx)
        if found is None:
            lifecycle.remake(record)  # its delete clears away what it left behind
            message = "It disappeared before it was ready, and will be made again."
            raise Blocked(Reason.RESOURCE_ERROR, message, final=False)
        if not record.left and (ctx.type.carries_marker or marker_of(found) == ctx.marker):
            record.tenure = Tenure.MARKED
        try:
            await ctx.type.finish(ctx, found)
        except Failed:
            since = lifecycle.fail(record, ctx.now())
            if ctx.now() >= since + _REMAKE_AFTER or ctx.retried_at > since:
                lifecycle.remake(record)
                await ctx.save()
                if ctx.retried_at > since:
                    raise Retrying("It has failed, and is being made again.") from None
            raise
        except Waiting:
            lifecycle.recover(record)
            raise
        lifecycle.recover(record)
        return found

    async def _make(self, ctx: RecordContext) -> Json:
        if not ctx.type.in_cloud:
            await ctx.type.prepare(ctx)
            return _take(ctx, await ctx.type.create(ctx))
        async with self._slots, strays.one_at_a_time(ctx):
            ctx.contexts.control.check()
            if doubt := ctx.record.doubt:
                if landed := await strays.of(ctx):
                    return _take(ctx, landed[0])
                settle_time = ctx.contexts.host.settle_time
                if ctx.now() < doubt.until - settle_time + min(_GRACE, settle_time):
                    raise Retrying(strays.LOOKING_FOR_OUTCOME)
            if ctx.type.fixed_marker or not ctx.type.carries_marker:
                # A link is judged by what it joins, so no stored ledger may have its call and lack their ids.
                await ctx.ledger.keep_order()
            await ctx.type.prepare(ctx)
            if ctx.type.natural_key(ctx) is not None:
                await _note_rivals(ctx)
            return _take(ctx, await self._post(ctx))

    async def _post(self, ctx: RecordContext) -> Json:
        record = ctx.record
        if record.id in ctx.contexts.fates.doomed:  # it has given way to another since its create began
            raise ctx.start_over()
        record.user_id = ctx.cloud.identity.user_id if ctx.type.per_user else ""
        lifecycle.post(record)
        sent: list[None] = []
        try:
            with setting(mutations, sent):
                await ctx.save()
                found = await ctx.type.create(ctx)
            if not found["id"]:
                raise ValueError("the new object has no id")
        except Exception as error:
            if sent and (isinstance(error, Botched) or not isinstance(error, _NOTHING_MADE)):
                ctx.contexts.records.doubt(record)
            else:
                lifecycle.unpost(record)
            raise
        return found


async def _note_rivals(ctx: RecordContext) -> None:
    """A record in doubt keeps what it noted before its first call."""
    record = ctx.record
    if not record.doubt:
        record.foreign = [str(found["id"]) for found in await ctx.type.find(ctx)]
    if record.foreign and not ctx.type.fresh_ids:
        # Were it to go just before a call that is not answered, the new object would pass for it.
        raise await ctx.type.key_taken(ctx)


def _take(ctx: RecordContext, found: Json) -> Json:
    lifecycle.made(ctx.record, str(found["id"]))
    ctx.ledger.put(ctx.record)
    if marker_of(found) == ctx.marker:
        ctx.cloud.gate.saw(found)
    if ctx.type.in_cloud:
        note_made(ctx.cloud, ctx.contexts.host.home)
    return found
