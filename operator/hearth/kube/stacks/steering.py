"""Gives a Stack's engine the goal that its spec asks for, once the ledger is known to be the Stack's own.

What a later delete relies on, such as the credentials and the dependencies, is noted in the ledger first.
"""

import asyncio
import time
from collections.abc import Awaitable
from contextlib import suppress

from hearth.cloud.wire import Json
from hearth.engine.model.goals import Destroy, Hold
from hearth.engine.model.report import Report
from hearth.kube import names
from hearth.kube.client.api import SECRETS
from hearth.kube.client.errors import KubeConflict
from hearth.kube.leadership.shards import NotHandedOver
from hearth.kube.ledgers.protection import credentials_view, is_protected
from hearth.kube.objects.references import TrackingReader
from hearth.kube.objects.stack import CredentialsRef, Stack
from hearth.kube.sources import dependencies
from hearth.kube.sources.inputs import read_goal
from hearth.kube.sources.last_spec import LastSpec
from hearth.kube.sources.parameters import ParameterValues
from hearth.kube.sources.texts import StillDownloading
from hearth.kube.stacks.anchor import Anchor
from hearth.kube.stacks.custody import Custody
from hearth.kube.stacks.open_ledger import OpenLedger, unusable_secret
from hearth.kube.stacks.outputs import remove_outputs, write_outputs
from hearth.kube.stacks.reliance import Reliance
from hearth.kube.stacks.runtime import Runtime
from hearth.resources.core.outcomes import Blocked, Reason


class Steering:
    def __init__(self, runtime: Runtime, reader: TrackingReader, custody: Custody, anchor: Anchor) -> None:
        self._runtime, self._reader, self._custody, self._anchor = runtime, reader, custody, anchor
        self._namespace, self._shard = reader.namespace, runtime.settings.shard
        self._last_spec, self._reliance = LastSpec(reader), Reliance(reader)
        self._handed_over_by = 0.0

    async def wait_for_handover(self) -> None:
        """For a ledger that another shard has. Raises `NotHandedOver` for one duration of the Lease."""
        now = time.monotonic()
        self._handed_over_by = self._handed_over_by or now + self._runtime.settings.lease_duration
        if now < self._handed_over_by:
            await self._custody.close()
            raise NotHandedOver(self._handed_over_by)

    async def hold(self, stack: Stack, opened: OpenLedger, wait: Blocked) -> None:
        """While the Stack waits for something, its engine only learns what the spec asks to keep."""
        last, loans = None, self._reliance.take_loans()
        with suppress(StillDownloading):
            last = await self._last_spec.read(stack)
        opened.want(Hold(last, loans, hands_over=_may_wait_for_moves(stack, wait)))

    async def conclude(self, stack: Stack, opened: OpenLedger, report: Report) -> None:
        """What is left to do between the engine's last step and Ready. May raise `Blocked`."""
        if report.complete:  # a Stack that was rolled back still relies on what its spec no longer names
            await opened.note(
                dependencies=tuple(stack.spec.dependencies),
                uses=self._reliance.uses_after(opened, report),
                adopted_from=stack.spec.adopt_from.secret_name if stack.spec.adopt_from else "",
            )
        await self._publish(stack, opened, report)
        if self._reliance.is_put_off:
            self._reader.wake()

    async def change_over(self, stack: Stack, opened: OpenLedger, report: Report) -> None:
        """Between the engine's new objects and the deletes of its old ones. May raise `Blocked`."""
        opened.changeover.is_due = False
        await self._publish(stack, opened, report)
        await opened.changeover.advance(self._reader, stack.name, report.outputs)

    async def _publish(self, stack: Stack, opened: OpenLedger, report: Report) -> None:
        spec, former = stack.spec, opened.notes.outputs_secret
        if former and former != spec.outputs_secret_name:
            await remove_outputs(self._reader.kube, self._namespace, former, opened.head.id)
        await opened.note(outputs_secret=spec.outputs_secret_name)
        # Dependants take the outputs from the ledger.
        await opened.ledger.flush()
        if spec.outputs_secret_name:
            await write_outputs(self._reader, stack, opened.head.id, report.outputs)

    async def steer(self, stack: Stack, opened: OpenLedger) -> None:
        await opened.note(shard=self._shard)
        self._handed_over_by = 0.0
        await opened.fence_if_busy()
        await self._custody.mark(stack, opened.head.id)
        opened.engine.patience = stack.spec.patience
        opened.requests.hear(stack)
        await opened.requests.look_at_snapshot(self._reader, stack)
        if stack.deleting or opened.head.deleting:
            await self._destroy(stack, opened)
        else:
            await self.apply(stack, opened)
        request = stack.metadata.annotations.get(names.REQUESTED_AT, "")
        if request not in ("", stack.status.get("lastHandledReconcileAt")):
            opened.request(request)

    async def _destroy(self, stack: Stack, opened: OpenLedger) -> None:
        if stack.deleting and await self._anchor.was_orphaned(stack):
            await opened.note(retain=True)
        await self.use_credentials(stack.spec.cloud_credentials_ref, opened, deleting=True)
        if stack.is_held and opened.head.deleting and opened.running:
            await self._custody.close()  # A delete that has begun stops where it is.
        hold_if_protected(stack)
        if not opened.head.deleting:
            await dependencies.wait_for_dependants(self._reader, stack.name)
        abandon = stack.entries(names.ABANDON)
        if opened.head.id in abandon:
            await opened.note(retain=True)
            await opened.ledger.flush()  # to learn here whether it can be written
        retain = opened.notes.retain or stack.spec.deletion_policy == "Retain"
        last = None if retain else await self._last_spec.read(stack)
        claim, cleared = stack.entries(names.CLAIM), stack.entries(names.CONTINUE)
        request = stack.request.id if stack.request else ""
        opened.want(Destroy(retain, last, abandon=abandon, claim=claim, cleared=cleared, request=request))

    async def apply(self, stack: Stack, opened: OpenLedger | None) -> None:
        """Makes the ledger if there is none, but only once all inputs can be read."""
        ref = stack.spec.cloud_credentials_ref
        secret = await self.use_credentials(ref, opened, deleting=False)
        if stack.spec.suspend:
            raise Blocked(Reason.SUSPENDED, "Creates and updates are paused by spec.suspend.", final=False)
        if secret is None:
            raise unusable_secret(ref.secret_name)
        parameters = ParameterValues(stack.spec, self._reader)
        try:
            goal = await read_goal(stack, self._reader, opened.notes if opened else None, parameters)
        except Blocked as wait:
            if opened is None and _may_wait_for_moves(stack, wait):
                await self._create_ledger(stack, secret)
            raise
        current = await self._reader.kube.metadata(stack.path) or {}
        if current.get("generation") != stack.metadata.generation:
            # Someone who suspends a Stack and then edits its source relies on that order.
            raise KubeConflict(409, "The spec changed while its inputs were read.")
        self._last_spec.remember(stack, goal.bundle)
        opened = opened or await self._create_ledger(stack, secret)
        await self._reliance.admit(stack, opened, goal, parameters)
        opened.want(goal)

    async def _create_ledger(self, stack: Stack, secret: Json) -> OpenLedger:
        ref = stack.spec.cloud_credentials_ref
        if self._anchor.refusal:
            raise self._anchor.refusal
        opened = await self._custody.create(stack)
        opened.engine.patience = stack.spec.patience
        opened.requests.hear(stack)
        opened.use(self._runtime.clouds.access(secret, ref.cloud_name))
        protecting = self._runtime.protection.protect(self._namespace, ref.secret_name)
        if not await both(protecting, self._custody.mark(stack, opened.head.id)):
            raise unusable_secret(ref.secret_name, "is being deleted")
        return opened

    async def use_credentials(
        self, ref: CredentialsRef, opened: OpenLedger | None, *, deleting: bool
    ) -> Json | None:
        """The Secret, named by the ledger and protected. A former one is freed only after that."""
        name, protection = ref.secret_name, self._runtime.protection
        secret = await self._reader.get(SECRETS, name, credentials_view)
        named = opened is not None and opened.notes.secret == name
        if secret and secret["metadata"].get("deletionTimestamp") and not named and not deleting:
            raise unusable_secret(ref.secret_name, "is being deleted")
        if opened is None:
            return secret
        if secret:
            former = opened.notes.former_secret or ("" if named else opened.notes.secret)
            await opened.note(secret=name, cloud=ref.cloud_name, former_secret=former)
            sure = named and not former and is_protected(secret["metadata"])
            if sure or await protection.protect(self._namespace, name):
                await opened.note(former_secret="")
                if former:
                    await protection.release(self._namespace, former)
            elif not deleting:
                raise unusable_secret(ref.secret_name, "is being deleted")
        opened.use(self._runtime.clouds.access(secret, ref.cloud_name) if secret else name)
        return secret


def _may_wait_for_moves(stack: Stack, wait: Blocked) -> bool:
    """The Stack that this one waits for may in turn be waiting to give it something, or to be given it."""
    crossing = any(move.from_stack or move.to_stack for move in stack.spec.moves)
    return crossing and wait.reason is Reason.DEPENDENCY_NOT_READY and not stack.deleting


async def both(first: Awaitable[bool], second: Awaitable[None]) -> bool:
    """Runs them at once, to save a round trip. Both have ended by the time that either's error is raised."""
    outcome, other = await asyncio.gather(first, second, return_exceptions=True)
    if isinstance(outcome, BaseException):
        raise outcome
    if other is not None:
        raise other
    return outcome


def hold_if_protected(stack: Stack) -> None:
    """For a delete that admission has let through."""
    if stack.is_held:
        raise Blocked(
            Reason.DELETION_PROTECTED,
            "The delete is held by spec.deletionProtection, and goes on when that is set to false. "
            "To keep the cloud objects even then, set deletionPolicy: Retain first.",
            final=False,
        )
