"""The Secrets that go with a ledger and hold its history: the inputs of its revisions, and its log.

They have the ledger's label and finalizer and no owner, so that they last, and are backed up and removed,
as it is. Nothing that a Stack does waits for them.
"""

import asyncio
import base64
from collections.abc import Awaitable
from dataclasses import dataclass, field
from itertools import count
from typing import TypeVar

from hearth.cloud.wire import Json
from hearth.engine.ledger.codec import CHUNK_BYTES
from hearth.engine.ledger.documents import pack, unpack
from hearth.engine.ledger.store import StoreUnavailable
from hearth.engine.model.archive import Inputs
from hearth.kube import names, processor
from hearth.kube.client.api import SECRETS, Kube, secret_data
from hearth.kube.client.errors import KubeConflict, KubeError
from hearth.kube.client.finalizers import add_finalizer
from hearth.kube.ledgers.secrets import annex_name, annexed_to, remove_secret
from hearth.template.data.limits import Limits

T = TypeVar("T")

_KEY = "data"


@dataclass
class Annex:
    kube: Kube
    namespace: str
    stack: str
    ledger_id: str
    _writes: set[asyncio.Future[Json]] = field(default_factory=set)

    def path(self, part: str) -> str:
        return SECRETS.path(self.namespace, annex_name(self.stack, part))

    async def read(self, part: str) -> tuple[bytes, Json]:
        """Its content and its metadata. Both are empty if there is no such Secret."""
        secret = await self.kube.get(self.path(part))
        return (secret_data(secret).get(_KEY, b""), secret["metadata"]) if secret else (b"", {})

    async def write(self, part: str, kind: str, data: bytes, known: Json) -> Json:
        """Makes the Secret, or replaces the version whose metadata is `known`."""
        metadata = known or {
            "name": annex_name(self.stack, part),
            "labels": {
                "app.kubernetes.io/managed-by": "hearth",
                names.LEDGER_ID: self.ledger_id,
                names.HISTORY: kind,
            },
            "annotations": {names.STACK_NAME: self.stack},
            "finalizers": [names.LEDGER_FINALIZER],
        }
        secret = {
            "metadata": metadata,
            "type": names.HISTORY_TYPE,
            "data": {_KEY: base64.b64encode(data).decode()},
        }
        if known:
            return await self.kube.replace(self.path(part), secret)
        making = asyncio.ensure_future(self.kube.create(SECRETS.path(self.namespace), secret))
        self._writes.add(making)
        making.add_done_callback(self._made)
        return await asyncio.shield(making)

    async def protect(self) -> None:
        """After a claim, since an uninstall or a restore may have taken the finalizers off."""
        selector = f"{names.LEDGER_ID}={self.ledger_id},{names.HISTORY}"
        async for found in self.kube.each(SECRETS.path(self.namespace), selector, metadata_only=True):
            if annexed_to(metadata := found["metadata"]) == self.stack:
                path = SECRETS.path(self.namespace, metadata["name"])
                await add_finalizer(self.kube, path, metadata, names.LEDGER_FINALIZER)

    async def settle(self) -> None:
        """Waits for the Secrets that are being made, so that none appears after the ledger has gone."""
        if self._writes:
            await asyncio.wait(self._writes)

    def _made(self, making: asyncio.Future[Json]) -> None:
        self._writes.discard(making)
        if not making.cancelled():
            making.exception()  # whoever asked for it may have stopped waiting


@dataclass(frozen=True)
class SecretArchive:
    """The engine's `Archive`. Large inputs take several Secrets, of which all but the last are full."""

    annex: Annex
    limits: Limits

    async def put(self, key: str, inputs: Inputs) -> None:
        data = await processor.read(pack, inputs)
        for index, start in enumerate(range(0, len(data) + 1, CHUNK_BYTES)):
            await _trying(self._put(f"{key}-{index}", data[start : start + CHUNK_BYTES]))

    async def get(self, key: str) -> Inputs | None:
        parts, limits = [], self.limits
        most = 2 * (limits.max_template_bytes + limits.max_parameter_bytes)
        for index in range(most // CHUNK_BYTES + 1):
            parts.append((await _trying(self.annex.read(f"{key}-{index}")))[0])
            if len(parts[-1]) < CHUNK_BYTES:
                break
        return await processor.read(unpack, b"".join(parts), Inputs, limits.max_ledger_bytes)

    async def remove(self, key: str) -> None:
        """The first goes last, so that an interrupted removal finds the rest."""
        annex, found = self.annex, []
        for index in count():
            if not (metadata := await _trying(annex.kube.metadata(annex.path(f"{key}-{index}")))):
                break
            found += [metadata] if annexed_to(metadata) else []
        for metadata in reversed(found):
            await _trying(remove_secret(annex.kube, annex.namespace, metadata))

    async def _put(self, part: str, data: bytes) -> None:
        try:
            await self.annex.write(part, "revision", data, {})
        except KubeConflict:
            stored, metadata = await self.annex.read(part)
            if stored != data:
                await self.annex.write(part, "revision", data, metadata)


async def _trying(call: Awaitable[T]) -> T:
    try:
        return await call
    except KubeError as error:
        raise StoreUnavailable(str(error)) from error
