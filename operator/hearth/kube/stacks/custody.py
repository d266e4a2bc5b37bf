"""The ledger under one Stack's name: opening it, making it, deciding whose it is, and removing it."""

import asyncio
from collections.abc import Callable
from functools import partial
from random import SystemRandom

import msgspec

from hearth.engine.ledger.ledger import Ledger
from hearth.engine.ledger.store import LedgerUnreadable
from hearth.engine.model.goals import Event
from hearth.kube import names, processor
from hearth.kube.client.api import NAMESPACES
from hearth.kube.leadership.shards import ledger_shard
from hearth.kube.ledgers.copies import Original, drop_advice, find_original
from hearth.kube.ledgers.secrets import (
    Notes,
    StoredLedger,
    chunk_name,
    claim_token,
    read_ledger,
    remove_ledger,
)
from hearth.kube.ledgers.store import SecretStore
from hearth.kube.objects.stack import Stack
from hearth.kube.stacks.open_ledger import OpenLedger
from hearth.kube.stacks.outputs import remove_outputs
from hearth.kube.stacks.runtime import Runtime
from hearth.kube.status.events import Recorder
from hearth.resources.core.outcomes import Blocked, Reason


class Custody:
    """`stack` is None wherever no Stack has the name."""

    def __init__(
        self,
        runtime: Runtime,
        namespace: str,
        name: str,
        recorder: Recorder,
        make_session: Callable[[SecretStore, Ledger], OpenLedger],
    ) -> None:
        self.session: OpenLedger | None = None
        self._runtime, self._kube = runtime, runtime.kube
        self._namespace, self._name = namespace, name
        self._recorder = recorder
        self._make_session = make_session
        self._namespace_uid = ""
        self._head_uid = ""
        self.is_terminating = False
        """Someone had asked for the ledger's Secret to be deleted when it was opened."""

    async def open(self, stack: Stack | None) -> None:
        """Leaves `session` None if there is no ledger. Raises `Blocked` if the Stack's is lost or damaged."""
        limits = self._runtime.settings.limits
        stored, namespace = await asyncio.gather(
            read_ledger(self._kube, self._namespace, self._name, limits),
            self._kube.get(NAMESPACES.path(name=self._namespace), metadata_only=True),
        )
        self._namespace_uid = namespace["metadata"]["uid"] if namespace else ""
        fault = f"Secret {chunk_name(self._name, 0)} does not exist"
        if stored and not stack and ledger_shard(stored.metadata.get(0, {})) != self._runtime.settings.shard:
            return
        if stored:
            self._head_uid = stored.metadata.get(0, {}).get("uid", "")
            self.is_terminating = bool(stored.metadata.get(0, {}).get("deletionTimestamp"))
            store = SecretStore(self._kube, self._namespace, self._name, stored)
            try:
                ledger = await processor.read(
                    partial(Ledger.open, store, stored.chunks, SystemRandom(), limits)
                )
                self.session = self._make_session(store, ledger)
                return
            except LedgerUnreadable as error:
                fault = f"in the Secrets {chunk_name(self._name, 0)[:-1]}*, {error}"
        if stack and (stack.ledger_id or (stored and not stack.deleting)):
            await self._stall_or_forget(stack, stored or StoredLedger(), fault)
        elif stored:
            self.report_orphan(stored.id, f"It cannot be read: {fault}.")

    async def create(self, stack: Stack) -> OpenLedger:
        credentials = stack.spec.cloud_credentials_ref
        notes = Notes(
            stack.name,
            stack.metadata.uid,
            self._namespace_uid,
            credentials.secret_name,
            credentials.cloud_name,
            shard=self._runtime.settings.shard,
        )
        store = SecretStore(self._kube, self._namespace, self._name, StoredLedger())
        keeper, limits = msgspec.structs.asdict(notes), self._runtime.settings.limits
        session = self._make_session(store, Ledger.new(store, SystemRandom(), keeper, limits))
        try:
            await session.ledger.save_head()
        except BaseException:
            await session.close()
            raise
        self.session = session
        return session

    async def close(self) -> None:
        session, self.session = self.session, None
        if session:
            await session.close()

    async def hand_over(self, stack: Stack, shard: str) -> None:
        """Let the calls in flight end, then tell the Stack's new shard that it need not wait."""
        try:
            if (session := self.session) and session.is_owned_by(stack):
                await session.engine.stop()
                await session.note(shard=shard)
                to = f"shard {shard}" if shard else "the operator without a shard"
                self._recorder.record(Event("HandedOver", f"The Stack has passed to {to}."))
        finally:
            await self.close()

    def is_at_home(self, session: OpenLedger) -> bool:
        """False for a copy in another namespace or cluster, or under another name."""
        return (session.notes.namespace_uid, session.notes.stack) == (self._namespace_uid, self._name)

    async def original(self, ledger_id: str) -> Original | None:
        """Who else in this cluster works with the ledger."""
        head, scopes = self.session.head if self.session else None, self._runtime.settings.namespaces
        return await find_original(self._kube, self._namespace, self._name, ledger_id, head, scopes)

    async def settle_ownership(self, stack: Stack, session: OpenLedger) -> bool:
        """Whether the ledger is this Stack's, once its claim has been heard."""
        if session.is_owned_by(stack):
            return True
        head, before = session.head, session.notes
        if claim_token(head) not in stack.entries(names.CLAIM):
            return False
        # A refused claim is spent too, or it would act on the day that the original goes.
        refused = msgspec.structs.replace(before, claims=before.claims + 1)
        if not (original := await self.original(head.id)):
            head.claimed = True
            await session.note(
                stack=self._name,
                stack_uid=stack.metadata.uid,
                namespace_uid=self._namespace_uid,
                claims=refused.claims,
                retain=head.deleting and (head.retain or before.retain),
            )
            original = await self.original(head.id)  # two copies can be claimed at once
        if original:
            await session.note(**msgspec.structs.asdict(refused))
            message = f"Ledger {head.id} is in use by Stack {original}, so the claim of this copy is refused."
            self._recorder.record(Event("ClaimRefused", message, warning=True))
        else:
            self._recorder.record(Event("Claimed", f"Ledger {head.id} now belongs to this Stack."))
        return original is None

    async def mark(self, stack: Stack, ledger_id: str) -> None:
        """Note on the Stack which ledger it has, so that a missing one is not taken for an empty one."""
        if stack.annotation(names.LEDGER_ID) != ledger_id:
            change = {"uid": stack.metadata.uid, "annotations": {names.LEDGER_ID: ledger_id}}
            await self._kube.patch(stack.path, {"metadata": change})
            stack.metadata.annotations[names.LEDGER_ID] = ledger_id

    async def remove(self, stack: Stack | None, ledger_id: str, stored: StoredLedger | None = None) -> None:
        """For a ledger that is finished or abandoned. Either stays true, so a crash anywhere here resumes."""
        notes = self.session.notes if self.session else None
        await self.close()
        if stack and stack.ledger_id == ledger_id:
            await self.mark(stack, names.NO_LEDGER)
        if notes and notes.outputs_secret and notes.stack == self._name:
            await remove_outputs(self._kube, self._namespace, notes.outputs_secret, ledger_id)
        await remove_ledger(self._kube, self._namespace, self._name, ledger_id, stored)
        for secret in filter(None, (notes.secret, notes.former_secret) if notes else ()):
            await self._runtime.protection.release(self._namespace, secret)

    async def abandon(self, stack: Stack | None, ledger_id: str, stored: StoredLedger | None = None) -> None:
        """Makes no call to the cloud, so the objects keep their markers."""
        original = await self.original(ledger_id)
        await self.remove(stack, ledger_id, stored)
        message = f"Ledger {ledger_id} is forgotten. `hearth audit` lists what it left in the cloud."
        if original:
            message = f"This copy of ledger {ledger_id} is dropped. Its objects stay with Stack {original}."
        self._recorder.record(Event("Abandoned", message, warning=True))

    def report_orphan(self, ledger_id: str, advice: str) -> None:
        """Once, on the ledger's first Secret."""
        if (key := f"{self._namespace}/{ledger_id}") not in self._runtime.reported_orphans:
            self._runtime.reported_orphans.add(key)
            place = {"namespace": self._namespace, "name": chunk_name(self._name, 0), "uid": self._head_uid}
            self._recorder.about = {"apiVersion": "v1", "kind": "Secret", **place}
            message = f"Ledger {ledger_id} has no Stack, and its cloud objects are left alone. {advice}"
            self._recorder.record(Event("LedgerOrphaned", message, warning=True))

    async def _stall_or_forget(self, stack: Stack, stored: StoredLedger, fault: str) -> None:
        ledger_id = stored.id or stack.ledger_id or "unknown"
        if ledger_id not in stack.entries(names.ABANDON):
            if original := await self.original(ledger_id):
                raise Blocked(
                    Reason.LEDGER_UNREADABLE,
                    f"This Stack was copied from Stack {original}, and names its ledger {ledger_id}. "
                    f"{drop_advice(stack, ledger_id)}",
                    held_by=[original.holder(ledger_id)],
                )
            outcome = "let the Stack go" if stack.deleting else "create everything anew"
            raise Blocked(
                Reason.LEDGER_UNREADABLE,
                f"Ledger {ledger_id} cannot be read: {fault}. Restore it from a backup. To leave its cloud "
                f"objects behind and {outcome}, set the annotation {names.ABANDON}={ledger_id}.",
            )
        await self.abandon(stack, ledger_id, stored)
