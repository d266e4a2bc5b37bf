"""What the cluster tells an engine that looks for its Stack's past in the cloud, and the request to do so."""

import re
import secrets
from collections.abc import AsyncIterator, Iterator, Sequence, Set
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import NamedTuple

from hearth.cloud.markers import stack_digest
from hearth.cloud.wire import Identity
from hearth.engine.ledger import codec
from hearth.engine.ledger.store import LedgerUnreadable
from hearth.engine.model.record import Record
from hearth.kube import names, processor
from hearth.kube.client.api import Kube
from hearth.kube.client.errors import KubeError, KubeRefusal
from hearth.kube.ledgers.copies import find_original
from hearth.kube.ledgers.secrets import Notes, chunk_of, ledger_heads, read_ledger
from hearth.kube.objects.stack import Stack, read_stack
from hearth.resources.core.outcomes import Blocked, Reason
from hearth.template.data.limits import Limits

LEDGER_ID = re.compile("[a-z0-9]{12}")


class Request(NamedTuple):
    ledger: str
    token: str


def new_request(stack: Stack, ledger_id: str) -> str:
    """The annotation's value. It names the Stack's UID, so one that is left in a backup does nothing."""
    return f"{ledger_id}@{stack.metadata.uid}.{secrets.token_hex(4)}"


def recovery_request(stack: Stack) -> Request | None:
    token = stack.annotation(names.RECOVER)
    ledger_id, _, rest = token.partition("@")
    is_valid = LEDGER_ID.fullmatch(ledger_id) and rest.partition(".")[0] == stack.metadata.uid
    return Request(ledger_id, token[:100]) if is_valid else None


@dataclass(frozen=True)
class ClusterHome:
    """`scopes` are the namespaces to look in, or else all."""

    kube: Kube
    namespace: str
    name: str
    scopes: Sequence[str]
    limits: Limits

    @property
    def digest(self) -> str:
        return stack_digest(self.namespace, self.name)

    async def user_of(self, ledger_id: str) -> str:
        with _asking():
            place = self.namespace, self.name
            return str(
                await find_original(self.kube, *place, ledger_id, None, self.scopes, self.limits) or ""
            )

    async def held_elsewhere(self, identity: Identity) -> Set[str]:
        held: set[str] = set()
        with _asking():
            async for namespace, name in self._others():
                stack = await read_stack(self.kube, namespace, name)
                stored = stack and await read_ledger(self.kube, namespace, name, self.limits)
                if stack and stored:
                    held |= await processor.read(self._objects, stack, stored.chunks, identity)
        return held

    async def _others(self) -> AsyncIterator[tuple[str, str]]:
        for scope in self.scopes or [""]:
            with suppress(KubeRefusal):
                async for head in ledger_heads(self.kube, scope):
                    chunk = chunk_of(head)
                    if chunk and (head["namespace"], chunk[0]) != (self.namespace, self.name):
                        yield head["namespace"], chunk[0]

    def _objects(self, stack: Stack, chunks: dict[int, bytes], identity: Identity) -> set[str]:
        try:
            contents = codec.decode(chunks, self.limits)
            is_own = Notes.of(contents.head).stack_uid == stack.metadata.uid
        except LedgerUnreadable:
            return set()

        def is_in_project(record: Record) -> bool:
            cloud = record.place.cloud if record.place else contents.head.cloud
            return bool(cloud and cloud.project_id == identity.project_id)

        records = (record for chunk in contents.chunks for record in chunk if is_own and not record.external)
        return {
            each.physical_id for each in records if is_in_project(each) or each.user_id == identity.user_id
        }


@contextmanager
def _asking() -> Iterator[None]:
    try:
        yield
    except KubeError as error:
        message = f"The cluster cannot be asked about its other Stacks. {error}"
        raise Blocked(Reason.SERVICE_UNAVAILABLE, message, final=False) from error
