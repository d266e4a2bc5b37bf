"""One pass over one Stack: read it afresh, find its ledger, and decide whether it may act on that ledger.

A pass talks to Kubernetes only, so it is short whatever the cloud does. Each part of it is safe to repeat.
"""

import asyncio

import msgspec

from hearth.engine.ledger.store import StoreRefused
from hearth.engine.model.goals import ALL_HOOKS, Destroy, DriftPolicy, Event
from hearth.engine.model.report import Report
from hearth.kube import names
from hearth.kube.client.api import CRDS
from hearth.kube.client.finalizers import add_finalizer, remove_finalizer
from hearth.kube.leadership.shards import stack_shard
from hearth.kube.ledgers import kept
from hearth.kube.ledgers.copies import drop_advice
from hearth.kube.ledgers.secrets import claim_token
from hearth.kube.ledgers.tombstones import leave_tombstone
from hearth.kube.objects.references import TrackingReader
from hearth.kube.objects.stack import CredentialsRef, Stack, read_stack
from hearth.kube.sources import dependencies
from hearth.kube.stacks.anchor import Anchor
from hearth.kube.stacks.custody import Custody
from hearth.kube.stacks.open_ledger import OpenLedger
from hearth.kube.stacks.runtime import Runtime
from hearth.kube.stacks.steering import Steering, both, hold_if_protected
from hearth.kube.status.events import Recorder
from hearth.resources.core.outcomes import Blocked, Reason

_WRITE_AGAIN_AFTER = 5.0


class Reconciler:
    """After `run`, `stack` is the Stack that it acted on, or None if there is none to report on."""

    def __init__(
        self, runtime: Runtime, name: str, reader: TrackingReader, custody: Custody, recorder: Recorder
    ) -> None:
        self.stack: Stack | None = None
        self._runtime, self._kube = runtime, runtime.kube
        self._namespace, self._name = reader.namespace, name
        self._reader, self._custody, self._recorder = reader, custody, recorder
        self._shard, self._anchor = runtime.settings.shard, Anchor(reader, name, recorder)
        self.steering = Steering(runtime, reader, custody, self._anchor)
        self._retry: asyncio.TimerHandle | None = None
        self._abroad: TrackingReader | None = None
        """Reads in the namespace of the original, if this Stack's ledger is a copy."""

    @property
    def own_ledger(self) -> OpenLedger | None:
        opened = self._custody.opened
        return opened if opened and self.stack and opened.is_owned_by(self.stack) else None

    async def run(self) -> None:
        """Raises `Blocked` with what the Stack waits for, or `NotHandedOver`."""
        self._reader.forget()
        if self._abroad:
            self._abroad.forget()
        if self._retry:
            self._retry.cancel()
        self.stack = None
        self.stack = stack = await read_stack(self._kube, self._namespace, self._name)
        self._recorder.about = stack.reference | {"namespace": stack.namespace} if stack else None
        if stack and (shard := stack_shard(stack.metadata.labels)) != self._shard:
            self.stack = None
            return await self._custody.hand_over(stack, shard)
        if stack and stack.deleting:
            await self._release_if_not_to_be_destroyed(stack)
        if self.stack is None:
            await self._anchor.remove()
        try:
            await self._advance(self.stack)
        except StoreRefused as refusal:
            await self._do_without_writing(refusal)
        except Blocked as wait:
            if self.stack and (opened := self.own_ledger) and not opened.head.deleting:
                await self.steering.hold(self.stack, opened, wait)
            raise

    def handled(self, stack: Stack, report: Report | None) -> str:
        """A request that sets off a drift check is answered only together with the check's result."""
        checked_for_drift = stack.spec.drift is not DriftPolicy.IGNORE and not stack.deleting
        opened = self.own_ledger
        if checked_for_drift and report and report.complete and opened and opened.owes_drift_check:
            return ""
        return stack.metadata.annotations.get(names.REQUESTED_AT, "")

    async def _do_without_writing(self, refusal: StoreRefused) -> None:
        """A ledger that takes no write can still be given up. Nothing tells when the cause has gone."""
        stack, opened = self.stack, self._custody.opened
        if stack and opened and stack.deleting and opened.head.id in stack.entries(names.ABANDON):
            hold_if_protected(stack)
            await self._custody.abandon(stack, opened.head.id)
            return self._reader.wake()
        self._retry = asyncio.get_running_loop().call_later(_WRITE_AGAIN_AFTER, self._reader.wake)
        raise refusal.blocked

    async def _release_if_not_to_be_destroyed(self, stack: Stack) -> None:
        if names.STACK_FINALIZER not in stack.metadata.finalizers:
            self.stack = None
            return
        crd = await self._kube.metadata(CRDS.path(name=names.CRD))
        if crd is None or crd.get("deletionTimestamp"):
            # Removing Hearth must not remove everyone's servers.
            await self._release(stack)
            self._recorder.record(Event("Released", "The CRD is being deleted, so the Stack goes alone."))

    async def _advance(self, stack: Stack | None) -> None:
        custody, holding = self._custody, self._hold(stack)
        if not await (holding if custody.opened else both(holding, custody.open(stack))):
            self.stack = None
            return self._reader.wake()
        if stack:
            await custody.hear_recovery(stack)
        if opened := custody.opened:
            if opened.notes.shard != self._shard:
                if stack is None:
                    return await custody.close()  # The other shard looks after it.
                if opened.is_owned_by(stack):
                    await self.steering.wait_for_handover()
            await opened.note()
            if opened.finished or (stack is None and self._never_began(opened)):
                if stack and stack.deleting and stack.request:
                    await leave_tombstone(self._kube, stack, await opened.log.whole())
                await custody.remove(stack, opened.head.id)
            elif stack and await custody.settle_ownership(stack, opened):
                return await self.steering.steer(stack, opened)
            elif stack and opened.head.id in stack.entries(names.ABANDON) and not stack.is_held:
                await custody.abandon(stack, opened.head.id)
            else:
                return await self._leave_alone(stack, opened)
        if stack and stack.deleting:
            hold_if_protected(stack)
            if stack.request and not opened:
                await leave_tombstone(self._kube, stack, [])
            await kept.remove_belongings(self._kube, stack)
            await self._release(stack)
            self._recorder.record(Event("DeleteComplete", "The Stack is deleted."))
        elif stack:
            await self.steering.apply(stack, None)
        return None

    def _never_began(self, opened: OpenLedger) -> bool:
        """A delete that overtakes the finalizer can remove a Stack just as its ledger is being made."""
        unused = opened.ledger.is_empty() and not opened.head.applied_revision
        return unused and self._custody.is_at_home(opened)

    async def _leave_alone(self, stack: Stack | None, opened: OpenLedger) -> None:
        """The ledger is not this Stack's. Only a delete that was recorded in this very namespace goes on."""
        custody, head, notes, token = self._custody, opened.head, opened.notes, claim_token(opened.head)
        original = await custody.original(head.id)
        continues = head.deleting and custody.is_at_home(opened) and not (original and original.has_ledger)
        if continues:
            await opened.fence_if_busy()
            ref = CredentialsRef(notes.secret, notes.cloud)
            await self.steering.use_credentials(ref, opened, deleting=True)
            # No Stack is left on which a hook could be cleared.
            opened.want(Destroy(retain=head.retain or notes.retain, cleared=frozenset([ALL_HOOKS])))
        elif stack is None and original and original.has_ledger and custody.is_terminating:
            return await custody.abandon(None, head.id)
        else:
            await custody.close()
        if stack:
            hold_if_protected(stack)
        if stack and stack.deleting and (stack.ledger_id != head.id or await self._retains(stack)):
            await self._release(stack)
            self._reader.wake()  # the ledger is now one without a Stack
        claim = f"the annotation {names.CLAIM}={token}"
        if self.stack and original and not continues:
            self._abroad = TrackingReader(self._runtime.references, original.namespace, self._reader.wake)
            await original.watch(self._abroad)
            if await custody.original(head.id) != original:
                self._reader.wake()  # It went before the watch began.
            raise Blocked(
                Reason.OWNERSHIP_UNCONFIRMED,
                f"This is a copy of ledger {head.id}, which Stack {original} has. The cloud objects are that "
                f"Stack's, so nothing is changed and a claim is refused. {drop_advice(self.stack, head.id)}",
                held_by=[original.holder(head.id)],
            )
        if self.stack and continues:
            raise dependencies.not_ready(
                "An earlier Stack of this name is still being deleted, and this one waits for that. "
                f"To see and steer that delete here, set {claim}."
            )
        if self.stack:
            raise Blocked(
                Reason.OWNERSHIP_UNCONFIRMED,
                f"Ledger {head.id} was written for another Stack of this name, as before a restore, so "
                f"nothing is changed. If that Stack no longer runs anywhere, set {claim} (`hearth claim`). "
                f"To drop the ledger and leave its cloud objects alone, set {names.ABANDON}={head.id}.",
            )
        if not continues:
            advice = f"To take them over, create Stack {self._name} with {claim}."
            custody.report_orphan(
                head.id, f"It is a copy: they are Stack {original}'s." if original else advice
            )
        return None

    async def _retains(self, stack: Stack) -> bool:
        return stack.spec.deletion_policy == "Retain" or await self._anchor.was_orphaned(stack)

    async def _hold(self, stack: Stack | None) -> bool:
        """False if the Stack was deleted before it got the finalizer."""
        if stack is None:
            return True
        metadata = msgspec.to_builtins(stack.metadata)
        held = await add_finalizer(self._kube, stack.path, metadata, names.STACK_FINALIZER)
        if held and not stack.deleting:
            await self._anchor.secure(stack)
        return held

    async def _release(self, stack: Stack) -> None:
        await self._anchor.remove()
        metadata = msgspec.to_builtins(stack.metadata)
        await remove_finalizer(self._kube, stack.path, metadata, names.STACK_FINALIZER)
        self.stack = None
