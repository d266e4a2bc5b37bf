"""One pass over one Stack: read it afresh, and give its engine the goal that follows.

A pass talks to Kubernetes only, so it is short whatever the cloud does. Each step is safe to repeat.
"""

import asyncio
from collections.abc import Awaitable
from contextlib import suppress

import msgspec

from hearth.cloud.wire import Json
from hearth.engine.ledger.store import StoreRefused, StoreUnavailable
from hearth.engine.model.goals import Destroy, DriftPolicy, Event, Hold
from hearth.engine.model.report import Report
from hearth.kube import names
from hearth.kube.client.api import CRDS, SECRETS
from hearth.kube.client.errors import KubeConflict, KubeRefusal
from hearth.kube.client.finalizers import add_finalizer, remove_finalizer
from hearth.kube.leadership.shards import HandoverWait, NotHandedOver, stack_shard
from hearth.kube.ledgers.copies import drop_advice
from hearth.kube.ledgers.protection import credentials_view, is_protected
from hearth.kube.ledgers.secrets import claim_token
from hearth.kube.ledgers.store import refused
from hearth.kube.objects.references import TrackingReader
from hearth.kube.objects.stack import CredentialsRef, Stack, read_stack
from hearth.kube.sources import dependencies
from hearth.kube.sources.inputs import read_goal
from hearth.kube.sources.last_spec import LastSpec
from hearth.kube.sources.texts import StillDownloading, not_ready
from hearth.kube.stacks.anchor import Anchor
from hearth.kube.stacks.custody import Custody
from hearth.kube.stacks.open_ledger import OpenLedger, missing_secret
from hearth.kube.stacks.outputs import remove_outputs, write_outputs
from hearth.kube.stacks.runtime import Runtime
from hearth.kube.status.events import Recorder, subject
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
        self._shard, self._handover = runtime.settings.shard, HandoverWait(runtime.settings.lease_duration)
        self._anchor, self._last_spec = Anchor(reader, name), LastSpec(reader)
        self._unanchored: StoreUnavailable | None = None
        self._retry: asyncio.TimerHandle | None = None
        self._abroad: TrackingReader | None = None

    @property
    def own_session(self) -> OpenLedger | None:
        session = self._custody.session
        return session if session and self.stack and session.is_owned_by(self.stack) else None

    async def run(self) -> None:
        """Raises `Blocked` with what the Stack waits for, or `NotHandedOver`."""
        self._reader.forget()
        if self._abroad:
            self._abroad.forget()
        if self._retry:
            self._retry.cancel()
        self.stack = None
        self.stack = stack = await read_stack(self._kube, self._namespace, self._name)
        self._recorder.about = subject(stack) if stack else None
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
        except Blocked:
            if self.stack and (session := self.own_session) and not session.head.deleting:
                last = None
                with suppress(StillDownloading):
                    last = await self._last_spec.read(self.stack)
                session.want(Hold(last))
            raise

    async def conclude(self, stack: Stack, session: OpenLedger, report: Report) -> None:
        """What is left to do between the engine's last step and Ready. May raise `Blocked`."""
        spec, former = stack.spec, session.notes.outputs_secret
        if former and former != spec.outputs_secret_name:
            await remove_outputs(self._kube, self._namespace, former, session.head.id)
        await session.note(
            dependencies=tuple(spec.dependencies),
            outputs_secret=spec.outputs_secret_name,
            adopted_from=spec.adopt_from.secret_name if spec.adopt_from else "",
        )
        # Dependants take the outputs from the ledger.
        await session.ledger.flush()
        if spec.outputs_secret_name:
            await write_outputs(self._reader, stack, session.head.id, report.outputs)

    def handled(self, stack: Stack, report: Report | None) -> str:
        """A request that sets off a drift check is answered only together with the check's result."""
        session = self.own_session
        checking = (
            report and report.complete and stack.spec.drift is not DriftPolicy.IGNORE and not stack.deleting
        )
        if session and checking and session.owes_drift_check:
            return ""
        return stack.metadata.annotations.get(names.REQUESTED_AT, "")

    async def _do_without_writing(self, refusal: StoreRefused) -> None:
        """A ledger that takes no write can still be given up. Nothing tells when the cause has gone."""
        stack, session = self.stack, self._custody.session
        if stack and session and stack.deleting and session.head.id in stack.entries(names.ABANDON):
            await self._custody.abandon(stack, session.head.id)
            return self._reader.wake()
        self._retry = asyncio.get_running_loop().call_later(_WRITE_AGAIN_AFTER, self._reader.wake)
        raise refusal.blocked

    async def _release_if_not_to_be_destroyed(self, stack: Stack) -> None:
        if names.STACK_FINALIZER not in stack.metadata.finalizers:
            self.stack = None
            return
        crd = await self._kube.get(CRDS.path(name=names.CRD), metadata_only=True)
        if crd is None or crd["metadata"].get("deletionTimestamp"):
            # Removing Hearth must not remove everyone's servers.
            await self._release(stack)
            self._recorder.record(Event("Released", "The CRD is being deleted, so the Stack goes alone."))

    async def _advance(self, stack: Stack | None) -> None:
        custody = self._custody
        held, _ = await _both(self._hold(stack), _nothing() if custody.session else custody.open(stack))
        if not held:
            self.stack = None
            return self._reader.wake()
        if session := custody.session:
            if not await self._take_up(stack, session):
                return await custody.close()
            await session.note()
            if session.finished or (stack is None and self._never_began(session)):
                await custody.remove(stack, session.head.id)
            elif stack and await custody.settle_ownership(stack, session):
                return await self._steer(stack, session)
            elif stack and session.head.id in stack.entries(names.ABANDON):
                await custody.abandon(stack, session.head.id)
            else:
                return await self._leave_alone(stack, session)
        if stack and stack.deleting:
            await self._release(stack)
            self._recorder.record(Event("DeleteComplete", "The Stack is deleted."))
        elif stack:
            await self._apply(stack, None)
        return None

    def _never_began(self, session: OpenLedger) -> bool:
        """A delete that overtakes the finalizer can remove a Stack just as its ledger is being made."""
        unused = session.ledger.is_empty() and not session.head.applied_revision
        return unused and self._custody.is_at_home(session)

    async def _take_up(self, stack: Stack | None, session: OpenLedger) -> bool:
        """False for a ledger without a Stack that another shard looks after."""
        if session.notes.shard == self._shard:
            return True
        if stack and session.is_owned_by(stack):
            try:
                self._handover.wait()
            except NotHandedOver:
                await self._custody.close()
                raise
        return stack is not None

    async def _steer(self, stack: Stack, session: OpenLedger) -> None:
        await session.note(shard=self._shard)
        self._handover.done()
        await session.fence_if_busy()
        await self._custody.mark(stack, session.head.id)
        session.engine.patience = stack.spec.patience
        if stack.deleting or session.head.deleting:
            await self._destroy(stack, session)
        else:
            await self._apply(stack, session)
        request = stack.metadata.annotations.get(names.REQUESTED_AT, "")
        if request not in ("", stack.status.get("lastHandledReconcileAt")):
            session.request(request)

    async def _destroy(self, stack: Stack, session: OpenLedger) -> None:
        if stack.deleting and await self._anchor.was_orphaned(stack):
            await session.note(retain=True)
        await self._use_credentials(stack.spec.cloud_credentials_ref, session, deleting=True)
        if not session.head.deleting:
            await dependencies.wait_for_dependants(self._reader, self._name)
        abandon = stack.entries(names.ABANDON)
        if session.head.id in abandon:
            await session.note(retain=True)
            await session.ledger.flush()  # to learn here whether it can be written
        retain = session.notes.retain or stack.spec.deletion_policy == "Retain"
        last = None if retain else await self._last_spec.read(stack)
        session.want(Destroy(retain, last, abandon=abandon, claim=stack.entries(names.CLAIM)))

    async def _apply(self, stack: Stack, session: OpenLedger | None) -> None:
        ref = stack.spec.cloud_credentials_ref
        secret = await self._use_credentials(ref, session, deleting=False)
        if stack.spec.suspend:
            raise Blocked(Reason.SUSPENDED, "Creates and updates are paused by spec.suspend.", final=False)
        if secret is None:
            raise missing_secret(ref.secret_name)
        goal = await read_goal(stack, self._reader, session.notes if session else None)
        self._last_spec.remember(stack, goal.bundle)
        if session is None:
            if self._unanchored:
                raise self._unanchored
            session = await self._custody.create(stack)
            session.engine.patience = stack.spec.patience
            session.use(self._runtime.clouds.access(secret, ref.cloud_name))
            protecting = self._runtime.protection.protect(self._namespace, ref.secret_name)
            protected, _ = await _both(protecting, self._custody.mark(stack, session.head.id))
            if not protected:
                raise _being_deleted(ref)
        if stack.spec.dependencies:
            await self._rely_on(stack.spec.dependencies, session, goal.content_digest)
        session.want(goal)

    async def _rely_on(self, needed: list[str], session: OpenLedger, inputs: str) -> None:
        before = session.notes
        await session.note(dependencies=tuple(sorted({*before.dependencies, *needed})), admitted=inputs)
        # A delete that began just now looked for dependants before this ledger was one.
        for name in sorted(set(needed) - set(before.dependencies)):
            dependency = await dependencies.read_dependency(self._reader, name)
            if dependency.stack is None or dependency.stack.deleting:
                await session.note(dependencies=before.dependencies, admitted=before.admitted)
                raise dependency.wait()

    async def _use_credentials(
        self, ref: CredentialsRef, session: OpenLedger | None, *, deleting: bool
    ) -> Json | None:
        """The Secret, named by the ledger and protected. A former one is freed only after that."""
        name, protection = ref.secret_name, self._runtime.protection
        secret = await self._reader.get(SECRETS, name, credentials_view)
        named = session is not None and session.notes.secret == name
        if secret and secret["metadata"].get("deletionTimestamp") and not named and not deleting:
            raise _being_deleted(ref)
        if session is None:
            return secret
        if secret:
            former = session.notes.former_secret or ("" if named else session.notes.secret)
            await session.note(secret=name, cloud=ref.cloud_name, former_secret=former)
            sure = named and not former and is_protected(secret["metadata"])
            if sure or await protection.protect(self._namespace, name):
                await session.note(former_secret="")
                if former:
                    await protection.release(self._namespace, former)
            elif not deleting:
                raise _being_deleted(ref)
        session.use(self._runtime.clouds.access(secret, ref.cloud_name) if secret else name)
        return secret

    async def _leave_alone(self, stack: Stack | None, session: OpenLedger) -> None:
        """The ledger is not this Stack's. Only a delete that was recorded in this very namespace goes on."""
        custody, head, notes, token = self._custody, session.head, session.notes, claim_token(session.head)
        original = await custody.original(head.id)
        continues = head.deleting and custody.is_at_home(session) and not (original and original.has_ledger)
        if continues:
            await session.fence_if_busy()
            await self._use_credentials(CredentialsRef(notes.secret, notes.cloud), session, deleting=True)
            session.want(Destroy(retain=head.retain or notes.retain))
        elif stack is None and original and original.has_ledger and custody.is_terminating:
            return await custody.abandon(None, head.id)
        else:
            await custody.close()
        if stack and stack.deleting and (stack.ledger_id != head.id or await self._retains(stack)):
            await self._release(stack)
            self._reader.wake()  # the ledger is now one without a Stack
        claim = f"the annotation {names.CLAIM}={token}"
        if self.stack and original and not continues:
            self._abroad = TrackingReader(self._runtime.references, original.namespace, self._reader.wake)
            await original.watch(self._abroad)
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
        held = await add_finalizer(self._kube, stack.path, _metadata(stack), names.STACK_FINALIZER)
        if held and not stack.deleting:
            await self._secure_anchor(stack)
        return held

    async def _secure_anchor(self, stack: Stack) -> None:
        """Without one a new Stack does not begin. One that has objects already goes on, with a warning."""
        warned, self._unanchored = self._unanchored, None
        try:
            await self._anchor.secure(stack)
        except KubeConflict:
            raise
        except KubeRefusal as refusal:
            self._unanchored = refused(self._anchor.name, refusal)
            if not warned and stack.ledger_id:
                message = (
                    f"Until Secret {self._anchor.name} is made, --cascade=orphan may not retain. {refusal}"
                )
                self._recorder.record(Event("AnchorMissing", message, warning=True))

    async def _release(self, stack: Stack) -> None:
        await self._anchor.remove()
        await remove_finalizer(self._kube, stack.path, _metadata(stack), names.STACK_FINALIZER)
        self.stack = None


def _metadata(stack: Stack) -> Json:
    metadata: Json = msgspec.to_builtins(stack.metadata)
    return metadata


def _being_deleted(ref: CredentialsRef) -> Blocked:
    return not_ready(f"Secret {ref.secret_name} is being deleted. It should hold the cloud's credentials.")


async def _nothing() -> None:
    return


async def _both(first: Awaitable[bool], second: Awaitable[None]) -> tuple[bool, None]:
    """At once, to save a round trip. Both have ended by the time that either's error is raised."""
    outcome, other = await asyncio.gather(first, second, return_exceptions=True)
    if isinstance(outcome, BaseException):
        raise outcome
    if other is not None:
        raise other
    return outcome, None
