"""Finding, reading and removing a ledger's Secrets.

Their names follow from the Stack's, so that a Stack of the same name finds them after any accident, and two
writers cannot both make one. The head's labels repeat what it names, so that the API server can be asked
which ledgers need a Secret or a Stack, damaged ones included.
"""

import asyncio
import hashlib
from collections.abc import AsyncIterator
from dataclasses import dataclass, field

import msgspec

from hearth.cloud.wire import Json
from hearth.engine.ledger.codec import decode_head, is_oversized
from hearth.engine.ledger.store import LedgerUnreadable
from hearth.engine.model.record import Head
from hearth.engine.runtime.control import together
from hearth.kube import names
from hearth.kube.client.api import SECRETS, Kube, secret_data
from hearth.kube.client.finalizers import remove_finalizer
from hearth.template.data.limits import DEFAULT_LIMITS, Limits


class Use(msgspec.Struct, frozen=True, omit_defaults=True):
    """A value that a Stack has taken from another's outputs."""

    stack: str
    output: str
    """With `from_secret`, its key in the outputs Secret."""
    digest: str
    path: tuple[str | int, ...] = ()
    from_secret: bool = False
    moving: bool = False
    """Some of the Stack's objects may still have an earlier value."""


class Outcome(msgspec.Struct, frozen=True, omit_defaults=True):
    """What has become of a request to Heat's API."""

    request: str
    states: tuple[tuple[str, float, str], ...] = ()
    """Each that followed its start, with the time and a message."""
    failures: tuple[tuple[str, str], ...] = ()
    """The paths of the resources that made it fail, each with a message."""


class Notes(msgspec.Struct, frozen=True, omit_defaults=True):
    """Kubernetes' facts in `Head.keeper`. They are stored: add fields with defaults, and rename none."""

    stack: str
    stack_uid: str
    namespace_uid: str
    secret: str
    """The credentials Secret, and the cloud's name in it."""
    cloud: str
    former_secret: str = ""
    """The previous credentials Secret, which keeps its finalizer until the present one has its own."""
    dependencies: tuple[str, ...] = ()
    """The Stacks whose deletes wait for this one."""
    admitted: str = ""
    """A digest of the inputs that last found every dependency ready."""
    uses: tuple[Use, ...] | None = None
    """What holds back other Stacks' old objects. None until it is first noted: 0.1.0 did not."""
    outputs_secret: str = ""
    adopted_from: str = ""
    """The Secret of `adoptFrom`, once all its adoptions are made. It may then be deleted."""
    claims: int = 0
    recovery: str = ""
    """The last request to recover that was heard."""
    shard: str = ""
    """The shard that works on the ledger."""
    retain: bool = False
    """The delete keeps everything, whatever `deletionPolicy` says."""
    outcome: Outcome | None = None
    cancel: str = ""
    """Stops the change of a request that has failed."""

    @classmethod
    def of(cls, head: Head) -> "Notes":
        try:
            return msgspec.convert(head.keeper, cls)
        except msgspec.ValidationError as error:
            raise LedgerUnreadable(f"its head is damaged: {error}") from error

    def labels(self) -> dict[str, str]:
        secrets = [secret_label(name) for name in (self.secret, self.former_secret) if name]
        shard = {names.LEDGER_SHARD: self.shard} if self.shard else {}
        read = (reader_label(use.stack) for use in self.uses or ())
        return dict.fromkeys([*secrets, *map(dependency_label, self.dependencies), *read], "") | shard


def claim_token(head: Head) -> str:
    """What the claim annotation must say. It changes with each claim, so one left in a backup is spent."""
    claims = Notes.of(head).claims
    return f"{head.id}-{claims + 1}" if claims else head.id


@dataclass(frozen=True)
class StoredLedger:
    """Both are by chunk index. `codec.decode(stored.chunks)` gives the head and the records."""

    chunks: dict[int, bytes] = field(default_factory=dict)
    metadata: dict[int, Json] = field(default_factory=dict)

    @property
    def id(self) -> str:
        """From the labels, so it is known even for a ledger that cannot be read."""
        ids = (metadata.get("labels", {}).get(names.LEDGER_ID) for metadata in self.metadata.values())
        return str(next(filter(None, ids), ""))


def secret_stem(stack: str) -> str:
    """Stands for a Stack in the names of its Secrets, and leaves room for more."""
    return f"{stack[:200].rstrip('.-')}-{_hash(stack)[:8]}"


def chunk_name(stack: str, index: int) -> str:
    return f"hearth-ledger-{secret_stem(stack)}-{index}"


def secret_label(secret: str) -> str:
    return names.NAMES_A_SECRET + _hash(secret)


def dependency_label(stack: str) -> str:
    return f"needs.{names.GROUP}/{_hash(stack)}"


def reader_label(stack: str) -> str:
    return f"reads.{names.GROUP}/{_hash(stack)}"


def chunk_data(secret: Json) -> bytes:
    return secret_data(secret).get(names.LEDGER_KEY, b"")


def readable_head(secret: Json, limits: Limits) -> Head | None:
    try:
        head = decode_head(chunk_data(secret), limits)
        Notes.of(head)
    except LedgerUnreadable:
        return None
    return head


def chunk_of(metadata: Json) -> tuple[str, int] | None:
    """The Stack's name and the chunk's index, if this Secret is part of a ledger."""
    index = (metadata.get("labels") or {}).get(names.CHUNK, "")
    stack = (metadata.get("annotations") or {}).get(names.STACK_NAME, "")
    if stack and index.isdecimal() and metadata["name"] == chunk_name(stack, int(index)):
        return stack, int(index)
    return None


def annex_name(stack: str, part: str) -> str:
    return f"hearth-history-{secret_stem(stack)}-{part}"


def annexed_to(metadata: Json) -> str:
    """The Stack's name if this Secret holds some of a ledger's history, and otherwise empty."""
    stack = str((metadata.get("annotations") or {}).get(names.STACK_NAME, ""))
    return stack if metadata["name"].startswith(annex_name(stack, "")) else ""


async def read_ledger(
    kube: Kube, namespace: str, stack: str, limits: Limits = DEFAULT_LIMITS
) -> StoredLedger | None:
    """The ledger under this Stack's name, whoever's it is. Chunks are fetched by name: a list costs the API
    server a scan of the namespace."""
    stored, start, count = StoredLedger(), 0, 2
    while True:
        indexes = range(start, start + count)
        paths = (SECRETS.path(namespace, chunk_name(stack, index)) for index in indexes)
        secrets = await asyncio.gather(*map(kube.get, paths))
        for index, secret in zip(indexes, secrets, strict=True):
            if secret:
                stored.chunks[index], stored.metadata[index] = chunk_data(secret), secret["metadata"]
        if not secrets[-1] or is_oversized(stored.chunks, limits):
            return stored if stored.chunks else None
        start, count = start + count, 4


async def all_ledgers(kube: Kube, namespace: str, limits: Limits) -> AsyncIterator[tuple[str, StoredLedger]]:
    """Each with its Stack's name, from one list. That is by name, so a ledger's chunks come together."""
    stack, stored = "", StoredLedger()
    async for secret in kube.each(SECRETS.path(namespace), names.CHUNK):
        if chunk := chunk_of(secret["metadata"]):
            if chunk[0] != stack and stored.chunks:
                yield stack, stored
                stored = StoredLedger()
            if not is_oversized(stored.chunks, limits):
                stack, stored.chunks[chunk[1]], stored.metadata[chunk[1]] = (
                    chunk[0],
                    chunk_data(secret),
                    secret["metadata"],
                )
    if stored.chunks:
        yield stack, stored


async def ledger_heads(kube: Kube, namespace: str | None = None, label: str = "") -> AsyncIterator[Json]:
    """The metadata of each ledger's first Secret, in one namespace or in all. `chunk_of` names its Stack."""
    selector = ",".join(filter(None, [f"{names.CHUNK}=0", label]))
    async for secret in kube.each(SECRETS.path(namespace), selector, metadata_only=True):
        if chunk_of(secret["metadata"]):
            yield secret["metadata"]


async def remove_ledger(
    kube: Kube, namespace: str, stack: str, ledger_id: str, stored: StoredLedger | None = None
) -> None:
    """The head goes last, so that an interrupted removal is found and resumed."""
    listing = kube.each(SECRETS.path(namespace), f"{names.LEDGER_ID}={ledger_id}", metadata_only=True)
    labelled = [secret["metadata"] async for secret in listing]
    await together(remove_secret(kube, namespace, each) for each in labelled if annexed_to(each) == stack)
    chunks = {chunk_of(metadata): metadata for metadata in labelled}
    found = {chunk[1]: metadata for chunk, metadata in chunks.items() if chunk and chunk[0] == stack}
    # A damaged ledger may have lost its labels.
    for _, metadata in sorted(((stored.metadata if stored else {}) | found).items(), reverse=True):
        await remove_secret(kube, namespace, metadata)


async def remove_secret(kube: Kube, namespace: str, metadata: Json) -> None:
    path = SECRETS.path(namespace, metadata["name"])
    await remove_finalizer(kube, path, metadata, names.LEDGER_FINALIZER)
    await kube.delete(path, metadata["uid"])


def _hash(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()[:20]
