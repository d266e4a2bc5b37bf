"""Makes one object, and finds it again when the outcome of its create call is unknown.

The intent is durable before the call leaves. A timeout, a 5xx or a crash leaves the record in doubt until
`settles_at`, and a record in doubt is looked up before it is posted again.
"""

import asyncio
from contextlib import AbstractAsyncContextManager, nullcontext
from weakref import WeakValueDictionary

from msgspec import structs

from hearth.cloud.errors import CredentialsInvalid, NotSent, Refused
from hearth.cloud.markers import marker_of
from hearth.cloud.wire import Json
from hearth.engine.model.record import Record
from hearth.engine.runtime.context import RecordContext
from hearth.engine.session import Session, mutations
from hearth.resources.outcomes import Blocked, Failed, Reason, Retrying, Waiting

# A crash leaves at most this many records in doubt.
_CREATES_AT_ONCE = 32
# Most calls that outlive their caller land within moments. Waiting that long saves making a duplicate.
_GRACE = 5.0
# A failed object stays this long, so that someone can look at it, before it is made again.
_REMAKE_AFTER = 300.0
_NOTHING_MADE = (Refused, NotSent, CredentialsInvalid, Blocked, Waiting)
LOOKING_FOR_OUTCOME = "Looking for the outcome of an unanswered create call."


class Creation:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._slots = asyncio.Semaphore(_CREATES_AT_ONCE)
        self._keys: WeakValueDictionary[tuple[str, str], asyncio.Lock] = WeakValueDictionary()

    async def step(self, ctx: RecordContext) -> None:
        """Returns once the object is ready."""
        record = ctx.record
        if record.remaking:
            await ctx.type.delete(ctx)
            self._forget_object(record)
        found = await ctx.type.read(ctx) if record.physical_id else await self._make(ctx)
        if found is None:
            record.remaking = True  # its delete clears away what it left behind
            message = "It disappeared before it was ready, and will be made again."
            raise Blocked(Reason.RESOURCE_ERROR, message, final=False)
        record.marked |= ctx.type.carries_marker or marker_of(found) == ctx.marker
        try:
            await ctx.type.finish(ctx, found)
        except Failed:
            now = ctx.now()
            record.failed_at = record.failed_at or now
            if now >= record.failed_at + _REMAKE_AFTER or self._session.retried_at > record.failed_at:
                record.remaking = True
                await ctx.save()
            raise
        except Waiting:
            record.failed_at = 0.0
            raise
        record.failed_at = 0.0

    def one_at_a_time(self, ctx: RecordContext) -> AbstractAsyncContextManager[object]:
        """Records with one natural key take turns, or one would take the other's new object for its own."""
        if (key := ctx.type.natural_key(ctx)) is None:
            return nullcontext()
        return self._keys.setdefault((ctx.type_name, key), asyncio.Lock())

    async def strays(self, ctx: RecordContext) -> list[Json]:
        """The objects that this record's create calls made, and that no record holds."""
        record = ctx.record
        matches = await ctx.type.find(ctx)
        if not ctx.type.fresh_ids:  # a name that was freed may be this record's own next time
            record.foreign = [str(found["id"]) for found in matches if str(found["id"]) in record.foreign]
        strays = [found for found in matches if not self._accounted_for(record, str(found["id"]))]
        if ctx.type.fresh_ids:  # another record may have deleted its own while the list was on its way
            strays = [found for found in strays if await self._is_still_there(ctx, str(found["id"]))]
        return strays

    async def _is_still_there(self, ctx: RecordContext, object_id: str) -> bool:
        as_its_own = self._session.context(structs.replace(ctx.record, physical_id=object_id))
        return await ctx.type.read(as_its_own) is not None

    def _accounted_for(self, record: Record, object_id: str) -> bool:
        holders = self._session.ledger.with_id(object_id)
        return object_id in record.foreign or any(other.type == record.type for other in holders)

    async def _make(self, ctx: RecordContext) -> Json:
        if not ctx.type.in_cloud:
            await ctx.type.prepare(ctx)
            return self._take(ctx.record, await ctx.type.create(ctx))
        async with self._slots, self.one_at_a_time(ctx):
            self._session.control.check()
            record, settle_time = ctx.record, self._session.host.settle_time
            if record.settles_at:
                if strays := await self.strays(ctx):
                    return self._take(record, strays[0])
                if ctx.now() < record.settles_at - settle_time + min(_GRACE, settle_time):
                    raise Retrying(LOOKING_FOR_OUTCOME)
            await ctx.type.prepare(ctx)
            if ctx.type.natural_key(ctx) is not None:
                await self._note_rivals(ctx)
            return self._take(record, await self._post(ctx))

    async def _note_rivals(self, ctx: RecordContext) -> None:
        """A record in doubt keeps what it noted before its first call."""
        record = ctx.record
        if not record.settles_at:
            record.foreign = [str(found["id"]) for found in await ctx.type.find(ctx)]
        if record.foreign and not ctx.type.fresh_ids:
            # Were it to go just before a call that is not answered, the new object would pass for it.
            raise await ctx.type.key_taken(ctx)

    async def _post(self, ctx: RecordContext) -> Json:
        record = ctx.record
        record.user_id = ctx.cloud.identity.user_id if ctx.type.per_user else ""
        record.posting = True
        sent: list[None] = []
        watching = mutations.set(sent)
        try:
            await ctx.save()
            found = await ctx.type.create(ctx)
            if not found["id"]:
                raise ValueError("the new object has no id")
        except Exception as error:
            record.posting = False
            if sent and not isinstance(error, _NOTHING_MADE):
                self._session.doubt(record)
            raise
        finally:
            mutations.reset(watching)
        return found

    def _take(self, record: Record, found: Json) -> Json:
        record.physical_id, record.posting = str(found["id"]), False
        record.marked |= (shown := marker_of(found) == self._session.context(record).marker)
        self._session.ledger.put(record)
        if shown:
            self._session.saw(found)
        return found

    def _forget_object(self, record: Record) -> None:
        record.physical_id, record.remaking, record.failed_at = "", False, 0.0
        self._session.ledger.put(record)
