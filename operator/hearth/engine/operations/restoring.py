"""Puts a snapshot's data back into the Stack's servers and volumes, which keep their ids.

All are first taken out of service, then overwritten, and then put back into service. The head says which of
the three is under way. A request that is withdrawn goes straight to the last.
"""

from collections.abc import Awaitable, Callable
from functools import partial

from hearth.cloud.wire import Json
from hearth.engine.model.goals import Apply, Approval, Goal, digest
from hearth.engine.model.record import Head, Record, Restoration, RestoreStage
from hearth.engine.model.report import Action, Change, Plan
from hearth.engine.model.snapshots import Copy
from hearth.engine.model.states import Stage
from hearth.engine.operations.base import Operation
from hearth.engine.plan.policy import ApprovalPolicy
from hearth.engine.runtime.context import RecordContext
from hearth.engine.runtime.control import together
from hearth.engine.runtime.waits import STACK
from hearth.resources.core.outcomes import Blocked, Reason

_Step = Callable[[RecordContext, Json], Awaitable[None]]


def is_unrestored(goal: Goal | None, head: Head) -> bool:
    asked = goal.restore if isinstance(goal, Apply) else ""
    return head.restoration.stage is not RestoreStage.DONE or asked not in ("", head.restoration.request)


def is_about_restoring(goal: Goal | None, head: Head) -> bool:
    """For the phase of a Stack that is being restored, is about to be, or has done nothing since."""
    is_latest = head.restoration.change == head.history.change > 0 and not head.sleep
    return is_latest or (is_unrestored(goal, head) and head.complete and not head.sleep.is_dormant)


class Restoring(Operation[Apply]):
    async def disown(self) -> None:
        """A ledger from a backup cannot tell whether the restore has been made, and data written since."""
        if is_unrestored(self.goal, self.head):
            stage = RestoreStage.RETURNING if self.head.restoration.stage else RestoreStage.DONE
            await self._enter(Restoration(self.goal.restore, stage))
            message = "The ledger is from a backup, so the restore may be incomplete. Ask for it again."
            self.attempt.events.say("RestoreGivenUp", message, warning=True)

    async def begin(self) -> None:
        """Returns without a change if it awaits approval."""
        goal, head, retries = self.goal, self.head, self.attempt.retries
        if not is_unrestored(goal, head):
            return
        pairs = await retries.run(STACK, self._pair)
        await together(self._run(record, partial(_check, copy.id)) for record, copy in pairs.items())
        policy, name = ApprovalPolicy(goal.approval, goal.approval_rules), goal.restore.partition("@")[0]
        changes = [
            Change(
                record.path,
                record.type,
                Action.REBUILD,
                record.physical_id,
                note=f"it goes back to snapshot {name}",
                loses_data=True,
                loses="all that was written to it since",
                gated=policy.at(record.path) is not Approval.NEVER,
            )
            for record in pairs
        ]
        plan_id = digest(
            [
                head.id,
                goal.restore,
                [(each.id, copy.id) for each, copy in zip(changes, pairs.values(), strict=True)],
            ]
        )[:8]
        if any(change.gated for change in changes) and goal.approve != plan_id:
            self.progress.plan = Plan(plan_id, list(map(self.attempt.base.redact.change, changes)))
            return
        for record in self.ledger:
            if record.restore_from != (wanted := pairs[record].id if record in pairs else ""):
                record.restore_from = wanted
                self.ledger.put(record)
        await self._enter(Restoration(goal.restore, RestoreStage.STOPPING))
        self.attempt.events.say("RestoreStarted", f"Going back to snapshot {name}.")
        await self.carry_on()

    async def carry_on(self) -> None:
        head = self.head
        if head.restoration.stage is RestoreStage.DONE:
            return
        if head.restoration.request != self.goal.restore:
            await self._enter(Restoration(head.restoration.request, RestoreStage.RETURNING))
        stages: tuple[tuple[RestoreStage, _Step, RestoreStage], ...] = (
            (
                RestoreStage.STOPPING,
                lambda ctx, found: ctx.type.before_restore(ctx, found),
                RestoreStage.OVERWRITING,
            ),
            (RestoreStage.OVERWRITING, _overwrite, RestoreStage.RETURNING),
            (RestoreStage.RETURNING, _return, RestoreStage.DONE),
        )
        for stage, step, following in stages:
            if head.restoration.stage is stage:
                records = [
                    record
                    for record in self.ledger
                    if record.restore_from and not (record.external or record.is_going)
                ]
                for rank in sorted(
                    {each.traits.restores for each in records}, reverse=stage is RestoreStage.STOPPING
                ):
                    await together(self._run(each, step) for each in records if each.traits.restores == rank)
                is_whole = stage is RestoreStage.OVERWRITING or head.restoration.change
                await self._enter(
                    Restoration(head.restoration.request, following, head.history.change * bool(is_whole))
                )
        if head.restoration.change:
            self.attempt.events.say("Restored", "The snapshot's data is back.")
        self.attempt.base.memory.check_now = bool(self.progress.findings)

    async def _pair(self) -> dict[Record, Copy]:
        """A server that has been replaced since takes the image of the one before it."""
        name, pairs = self.goal.restore.partition("@")[0], {}
        async with self.attempt.control.interruptible():
            copies = await self.host.copies(name)
        for copy in copies:
            found = (*self.ledger.with_id(copy.source)[:1], *self.ledger.at(copy.path)[:1])
            usable = (
                r
                for r in found
                if r.type == copy.type and r.stage is Stage.READY and not (r.external or r.place)
            )
            if not (record := next(usable, None)) or record in pairs:
                message = (
                    f"Snapshot {name} has {copy.path}, which the Stack no longer has. Bring that back first."
                )
                raise Blocked(Reason.REFERENCE_NOT_FOUND, message)
            pairs[record] = copy
        return pairs

    async def _run(self, record: Record, step: _Step) -> None:
        async def on_the_object(ctx: RecordContext) -> None:
            if found := await ctx.type.read(ctx):
                await step(ctx, found)
            elif step is not _return:
                raise Blocked(Reason.REFERENCE_NOT_FOUND, "It is gone, so nothing can be restored into it.")

        await self.attempt.stepper.run(record, on_the_object)

    async def _enter(self, restoration: Restoration) -> None:
        """The records go first, since the head may be in another chunk and must not be ahead of them."""
        await self.attempt.retries.flush(STACK)
        self.head.restoration = restoration
        await self.attempt.retries.run(STACK, self.ledger.save_head)
        self.host.on_change()


async def _check(copy_id: str, ctx: RecordContext, found: Json) -> None:
    await ctx.type.check_restore(ctx, found, copy_id)


async def _overwrite(ctx: RecordContext, found: Json) -> None:
    await ctx.type.restore(ctx, found, ctx.record.restore_from)


async def _return(ctx: RecordContext, found: Json) -> None:
    await ctx.type.after_restore(ctx, found)
    ctx.record.restore_from = ""
