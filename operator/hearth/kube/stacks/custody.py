"""The ledger under one Stack's name: opening it, making it, deciding whose it is, and removing it."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from random import SystemRandom

import msgspec

from hearth.cloud.markers import stack_digest
from hearth.engine.ledger.ledger import Ledger
from hearth.engine.ledger.store import LedgerUnreadable
from hearth.engine.model.goals import Event
from hearth.kube import names, processor
from hearth.kube.client.api import NAMESPACES
from hearth.kube.client.errors import KubeConflict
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
from hearth.kube.stacks.home import ClusterHome, Request, recovery_request
from hearth.kube.stacks.open_ledger import OpenLedger
from hearth.kube.stacks.outputs import remove_outputs
from hearth.kube.stacks.runtime import Runtime
from hearth.kube.status.events import Recorder
from hearth.resources.core.outcomes import Blocked, Reason


@dataclass(eq=False)
class Custody:
    """In each method, `stack` is None if no Stack has the name."""

    runtime: Runtime
    namespace: str
    name: str
    recorder: Recorder
    wrap_ledger: Callable[[SecretStore, Ledger], OpenLedger]
    opened: OpenLedger | None = None
    is_terminating: bool = False
    """Someone had asked for the ledger's Secret to be deleted when it was opened."""
    _namespace_uid: str = ""
    _head_uid: str = ""

    async def open(self, stack: Stack | None) -> None:
        """Leaves `opened` None if there is no ledger. Raises `Blocked` if the Stack's is lost or damaged."""
        limits = self.runtime.settings.limits
        stored, namespace = await asyncio.gather(
            read_ledger(self.runtime.kube, self.namespace, self.name, limits),
            self.runtime.kube.metadata(NAMESPACES.path(name=self.namespace)),
        )
        self._namespace_uid = namespace["uid"] if namespace else ""
        fault = f"Secret {chunk_name(self.name, 0)} does not exist"
        if stored:
            head = stored.metadata.get(0, {})
            if not stack and ledger_shard(head) != self.runtime.settings.shard:
                return
            self._head_uid, self.is_terminating = head.get("uid", ""), bool(head.get("deletionTimestamp"))
            store = SecretStore(self.runtime.kube, self.namespace, self.name, stored)
            try:
                ledger = await processor.read(Ledger.open, store, stored.chunks, SystemRandom(), limits)
                self.opened = self.wrap_ledger(store, ledger)
                return
            except LedgerUnreadable as error:
                fault = f"in the Secrets {chunk_name(self.name, 0)[:-1]}*, {error}"
        if stack and (stack.ledger_id or (stored and not stack.deleting)):
            await self._stall_or_forget(stack, stored or StoredLedger(), fault)
        elif stored:
            self.report_orphan(stored.id, f"It cannot be read: {fault}.")

    async def create(self, stack: Stack) -> OpenLedger:
        ref, uid, settings = stack.spec.cloud_credentials_ref, stack.metadata.uid, self.runtime.settings
        notes = Notes(
            stack.name, uid, self._namespace_uid, ref.secret_name, ref.cloud_name, shard=settings.shard
        )
        request = recovery_request(stack)
        recovered = request.ledger if request and not await self._refuses(request.ledger) else ""
        keeper = msgspec.structs.asdict(notes) | {"recovery": request.token if request else ""}
        store = SecretStore(self.runtime.kube, self.namespace, self.name, StoredLedger())
        prefix = recovered or stack_digest(self.namespace, self.name)
        ledger = Ledger.new(store, SystemRandom(), keeper, settings.limits, prefix)
        ledger.head.recovering = bool(recovered)
        opened = self.wrap_ledger(store, ledger)
        try:
            await opened.ledger.save_head()
        except BaseException:
            await opened.close()
            raise
        self.opened = opened
        if recovered:
            raise KubeConflict(
                409, "The next pass makes sure that no other Stack has recovered the ledger too."
            )
        return opened

    async def hear_recovery(self, stack: Stack) -> None:
        """Has the engine bring its ledger up to date. An empty one with another id goes, for `create`."""
        opened, request = self.opened, recovery_request(stack)
        if opened is None and request and stack.deleting:
            opened = await self.create(stack)
        if not (opened and opened.is_owned_by(stack) and opened.notes.shard == self.runtime.settings.shard):
            return
        if request and request.token != opened.notes.recovery:
            await self._take_up(stack, opened, request)
            raise KubeConflict(409, "The ledger is to be opened anew.")
        if request:  # or it would act again, should this ledger be lost too
            change = {
                "resourceVersion": stack.metadata.resource_version,
                "annotations": {names.RECOVER: None},
            }
            await self.runtime.kube.patch(stack.path, {"metadata": change})
            del stack.metadata.annotations[names.RECOVER]
        head = opened.head
        is_left = head.id in stack.entries(names.ABANDON) and not stack.deleting
        # Two Stacks can ask for one ledger at once.
        is_new = head.recovering and not opened.running
        if (is_left or is_new) and opened.ledger.is_empty() and (is_left or await self._refuses(head.id)):
            await self._remove_if_empty(stack, opened)

    async def _take_up(self, stack: Stack, opened: OpenLedger, request: Request) -> None:
        head = opened.head
        if request.ledger == head.id:
            await opened.engine.stop()  # an attempt that is under way would take the request for done
            head.recovering = True
        elif not opened.ledger.is_empty() or head.deleting:
            message = f"Ledger {request.ledger} is not recovered, since the Stack has objects of its own."
            self.recorder.record(Event("RecoveryRefused", message, warning=True))
        elif not await self._refuses(request.ledger):
            await self._remove_if_empty(stack, opened)
            return
        try:
            await opened.note(recovery=request.token)
        finally:
            await self.close()

    async def _remove_if_empty(self, stack: Stack, opened: OpenLedger) -> None:
        await opened.engine.stop()
        if opened.ledger.is_empty():
            return await self.remove(stack, opened.head.id)
        await self.close()
        raise KubeConflict(409, "The ledger has gained a record meanwhile.")

    async def _refuses(self, ledger_id: str) -> bool:
        """Whether another Stack of the cluster works with a ledger that this one is to recover."""
        settings = self.runtime.settings
        home = ClusterHome(self.runtime.kube, self.namespace, self.name, settings.namespaces, settings.limits)
        if user := await home.user_of(ledger_id):
            message = f"Ledger {ledger_id} is in use by Stack {user}, so it is not recovered."
            self.recorder.record(Event("RecoveryRefused", message, warning=True))
        return bool(user)

    async def close(self) -> None:
        opened, self.opened = self.opened, None
        if opened:
            await opened.close()

    async def hand_over(self, stack: Stack, shard: str) -> None:
        """Let the calls in flight end, then tell the Stack's new shard that it need not wait."""
        try:
            if (opened := self.opened) and opened.is_owned_by(stack):
                await opened.engine.stop()
                await opened.note(shard=shard)
                to = f"shard {shard}" if shard else "the operator without a shard"
                self.recorder.record(Event("HandedOver", f"The Stack has passed to {to}."))
        finally:
            await self.close()

    def is_at_home(self, opened: OpenLedger) -> bool:
        """False for a copy in another namespace or cluster, or under another name."""
        return (opened.notes.namespace_uid, opened.notes.stack) == (self._namespace_uid, self.name)

    async def original(self, ledger_id: str) -> Original | None:
        """Who else in this cluster works with the ledger."""
        head, kube = self.opened.head if self.opened else None, self.runtime.kube
        scopes, limits = self.runtime.settings.namespaces, self.runtime.settings.limits
        return await find_original(kube, self.namespace, self.name, ledger_id, head, scopes, limits)

    async def settle_ownership(self, stack: Stack, opened: OpenLedger) -> bool:
        """Grants or refuses a claim, if the Stack makes one. True if the ledger then is this Stack's."""
        if opened.is_owned_by(stack):
            return True
        head, before = opened.head, opened.notes
        if claim_token(head) not in stack.entries(names.CLAIM):
            return False
        # A refused claim is spent too, or it would act on the day that the original goes.
        refused = msgspec.structs.replace(before, claims=before.claims + 1)
        if not (original := await self.original(head.id)):
            head.claimed = True
            await opened.note(
                stack=self.name,
                stack_uid=stack.metadata.uid,
                namespace_uid=self._namespace_uid,
                claims=refused.claims,
                retain=head.deleting and (head.retain or before.retain),
            )
            original = await self.original(head.id)  # two copies can be claimed at once
        if original:
            await opened.note(**msgspec.structs.asdict(refused))
            message = f"Ledger {head.id} is in use by Stack {original}, so the claim of this copy is refused."
            self.recorder.record(Event("ClaimRefused", message, warning=True))
        else:
            self.recorder.record(Event("Claimed", f"Ledger {head.id} now belongs to this Stack."))
        return original is None

    async def mark(self, stack: Stack, ledger_id: str) -> None:
        """Note on the Stack which ledger it has, so that a missing one is not taken for an empty one."""
        if stack.annotation(names.LEDGER_ID) != ledger_id:
            change = {"uid": stack.metadata.uid, "annotations": {names.LEDGER_ID: ledger_id}}
            await self.runtime.kube.patch(stack.path, {"metadata": change})
            stack.metadata.annotations[names.LEDGER_ID] = ledger_id

    async def remove(self, stack: Stack | None, ledger_id: str, stored: StoredLedger | None = None) -> None:
        """For a ledger that is finished or abandoned. After a crash it still is, so the removal resumes."""
        notes = self.opened.notes if self.opened else None
        await self.close()
        if stack and stack.ledger_id == ledger_id:
            await self.mark(stack, names.NO_LEDGER)
        if notes and notes.outputs_secret and notes.stack == self.name:
            await remove_outputs(self.runtime.kube, self.namespace, notes.outputs_secret, ledger_id)
        await remove_ledger(self.runtime.kube, self.namespace, self.name, ledger_id, stored)
        for secret in filter(None, (notes.secret, notes.former_secret) if notes else ()):
            await self.runtime.protection.release(self.namespace, secret)

    async def abandon(self, stack: Stack | None, ledger_id: str, stored: StoredLedger | None = None) -> None:
        """Makes no call to the cloud, so the objects keep their markers."""
        original = await self.original(ledger_id)
        await self.remove(stack, ledger_id, stored)
        message = f"Ledger {ledger_id} is forgotten. `hearth audit` lists what it left in the cloud."
        if original:
            message = f"This copy of ledger {ledger_id} is dropped. Its objects stay with Stack {original}."
        self.recorder.record(Event("Abandoned", message, warning=True))

    def report_orphan(self, ledger_id: str, advice: str) -> None:
        """Posts one event, on the first Secret of a ledger that has no Stack."""
        if (key := f"{self.namespace}/{ledger_id}") not in self.runtime.reported_orphans:
            self.runtime.reported_orphans.add(key)
            place = {"namespace": self.namespace, "name": chunk_name(self.name, 0), "uid": self._head_uid}
            self.recorder.about = {"apiVersion": "v1", "kind": "Secret", **place}
            message = f"Ledger {ledger_id} has no Stack, and its cloud objects are left alone. {advice}"
            self.recorder.record(Event("LedgerOrphaned", message, warning=True))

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
            if (request := recovery_request(stack)) and request.ledger == ledger_id:
                await self.remove(stack, ledger_id, stored)
                return
            outcome = "let the Stack go" if stack.deleting else "create everything anew"
            raise Blocked(
                Reason.LEDGER_UNREADABLE,
                f"Ledger {ledger_id} cannot be read: {fault}. Restore it from a backup, or rebuild it with "
                f"`hearth recover`. To leave its cloud objects behind and {outcome}, set the annotation "
                f"{names.ABANDON}={ledger_id}.",
            )
        await self.abandon(stack, ledger_id, stored)
