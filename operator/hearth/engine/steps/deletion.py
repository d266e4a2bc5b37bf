"""The step that deletes one record's object, or retains it."""

from dataclasses import dataclass

from hearth.cloud.errors import Refused
from hearth.engine.model import lifecycle
from hearth.engine.model.record import Policy
from hearth.engine.runtime.context import RecordContext
from hearth.engine.steps import strays
from hearth.engine.steps.ordering import Ordering
from hearth.engine.steps.release import Release
from hearth.engine.steps.stepper import Stepper
from hearth.resources.core.outcomes import InUse


@dataclass(eq=False)
class Deletion(Stepper):
    ordering: Ordering
    release: Release

    async def step(self, ctx: RecordContext) -> None:
        record, ledger = ctx.record, ctx.ledger
        if record.left or not (record.physical_id or await self._find(ctx)):
            return
        if record.id in self.fates.retained:
            ledger.retain([record, *ledger.parts_of(record)])
        if record.needs_marker or self.fates.policy_of(record) is Policy.RETAIN:
            await self.ownership.require(record)
        lifecycle.delete(record, ctx.now())
        ctx.contexts.records.put(record)
        # After a crash, a reverted spec must not take it for a live one, and a sweep would not find a server
        # that is soft-deleted. What is retained must say so itself before its owner leaves the ledger.
        plain = record.policy is Policy.DELETE and not (record.doubt or record.copy_of)
        if not (plain and ledger.head.deleting):
            await ledger.flush()
        policy = self.fates.policy_of(record)
        if policy is Policy.RETAIN:
            await self.release.unmark(record)
            self.events.tell("Retained", record)
            return
        try:
            if policy is Policy.SNAPSHOT and record.was_ready and (found := await ctx.type.read(ctx)):
                await ctx.type.snapshot(ctx, found)
            await ctx.type.delete(ctx)
        except (InUse, Refused):
            lifecycle.refuse(record)
            raise
        if ctx.type.in_cloud:
            self.ordering.note_deleted(record)
            self.events.tell("Deleted", record)

    async def _find(self, ctx: RecordContext) -> bool:
        landed = await strays.take(ctx)
        if landed and self.release.is_abandoned(ctx.record):
            # The entry names the object's id, which a restored ledger did not have until now.
            raise ctx.start_over()
        return landed
