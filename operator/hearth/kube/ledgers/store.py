"""The engine's `Store`, in Secrets.

Every write is guarded by resourceVersion. A conflict alone does not show another writer, though: a delete
request or a backup tool's label changes the version too, and so does our own write whose reply was lost. The
content decides.
"""

import asyncio
import base64
import hashlib
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from hearth.cloud.wire import Json
from hearth.engine.ledger.store import Fenced, StoreRefused, StoreUnavailable
from hearth.kube import names
from hearth.kube.client.api import SECRETS, Kube
from hearth.kube.client.errors import KubeConflict, KubeError, KubeMissing, KubeRefusal
from hearth.kube.ledgers.secrets import StoredLedger, chunk_data, chunk_name
from hearth.resources.core.outcomes import Reason

OVER_QUOTA = "exceeded quota"
IMMUTABLE = "has been marked immutable"
_ATTEMPTS = 5


@dataclass
class _ChunkSecret:
    metadata: Json = field(default_factory=dict)
    """Empty until the Secret is known to exist."""
    contents: set[bytes] = field(default_factory=set)
    """Digests of what it may hold if nobody else wrote it."""
    versions: deque[str] = field(default_factory=lambda: deque(maxlen=16))
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)

    def settle(self, metadata: Json, content: bytes) -> None:
        self.metadata, self.contents = metadata, {content}
        self.versions.append(metadata["resourceVersion"])


class SecretStore:
    """Set `ledger_id` and `head_labels` before the first write."""

    def __init__(self, kube: Kube, namespace: str, stack: str, stored: StoredLedger) -> None:
        self.ledger_id = ""
        self.head_labels: Mapping[str, str] = {}
        self.further_head_labels: Callable[[], Mapping[str, str]] = dict
        self._kube = kube
        self.namespace = namespace
        self.stack = stack
        self._chunks: defaultdict[int, _ChunkSecret] = defaultdict(_ChunkSecret)
        for index, metadata in stored.metadata.items():
            self._chunks[index].settle(metadata, _digest(stored.chunks[index]))

    async def write(self, index: int, data: bytes) -> None:
        chunk, content = self._chunks[index], _digest(data)
        async with chunk.turn:
            try:
                for _ in range(_ATTEMPTS):
                    chunk.contents.add(content)
                    try:
                        return chunk.settle(await self._send(index, data), content)
                    except KubeMissing:
                        if not chunk.metadata:
                            raise
                        await self._catch_up(index)
                    except KubeConflict:
                        await self._catch_up(index)
            except KubeRefusal as refusal:
                raise refused(chunk_name(self.stack, index), refusal) from refusal
            except KubeError as error:
                raise StoreUnavailable(str(error)) from error
        raise StoreUnavailable(f"Something else keeps editing Secret {chunk_name(self.stack, index)}.")

    def indexes(self) -> Iterable[int]:
        return list(self._chunks)

    async def verify(self, index: int, version: str = "") -> None:
        """Raises `Fenced` if someone else changed the chunk. One of our own versions needs no look."""
        if (chunk := self._chunks.get(index)) and chunk.metadata:
            async with chunk.turn:
                if version not in chunk.versions:
                    await self._catch_up(index)

    async def _catch_up(self, index: int) -> None:
        chunk, name = self._chunks[index], chunk_name(self.stack, index)
        secret = await self._kube.get(SECRETS.path(self.namespace, name))
        if secret is None:
            raise Fenced(f"Secret {name} is gone")
        if (content := _digest(chunk_data(secret))) not in chunk.contents:
            raise Fenced(f"Secret {name} was written by someone else")
        # A write whose reply was lost can still land if the version has not moved.
        possible = chunk.contents
        moved = secret["metadata"]["resourceVersion"] != chunk.metadata.get("resourceVersion")
        chunk.settle(secret["metadata"], content)
        if not moved:
            chunk.contents = possible

    async def _send(self, index: int, data: bytes) -> Json:
        known, name = self._chunks[index].metadata, chunk_name(self.stack, index)
        labels = {
            key: value for key, value in known.get("labels", {}).items() if f".{names.GROUP}/" not in key
        }
        labels |= {"app.kubernetes.io/managed-by": "hearth", names.LEDGER_ID: self.ledger_id}
        labels |= {names.CHUNK: str(index)}
        labels |= {} if index else {**self.head_labels, **self.further_head_labels()}
        finalizers = known.get("finalizers", [])
        if names.LEDGER_FINALIZER not in finalizers and not known.get("deletionTimestamp"):
            finalizers = [*finalizers, names.LEDGER_FINALIZER]
        annotations = known.get("annotations", {}) | {names.STACK_NAME: self.stack}
        secret = {
            "metadata": known
            | {"name": name, "labels": labels, "annotations": annotations, "finalizers": finalizers},
            "type": names.LEDGER_TYPE,
            "data": {names.LEDGER_KEY: base64.b64encode(data).decode()},
        }
        if known:
            return await self._kube.replace(SECRETS.path(self.namespace, name), secret)
        return await self._kube.create(SECRETS.path(self.namespace), secret)


def refused(secret: str, refusal: KubeRefusal) -> StoreUnavailable:
    """The API server's reply has no field that tells these causes apart."""
    if isinstance(refusal, KubeConflict | KubeMissing):
        return StoreUnavailable(str(refusal))
    if OVER_QUOTA in str(refusal):
        cause = f"a quota of this namespace allows no further Secret. {refusal}"
        return StoreRefused(Reason.QUOTA_EXCEEDED, cause, final=True)
    if "when `immutable` is set" in str(refusal):
        cause = (
            f"Secret {secret} {IMMUTABLE}, and Kubernetes cannot undo that. Make it anew without that field."
        )
        return StoreRefused(Reason.REJECTED, cause, final=True)
    reason = Reason.FORBIDDEN if refusal.status == 403 else Reason.REJECTED
    return StoreRefused(reason, f"Secret {secret} is refused. {refusal}", final=False)


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()
