"""What the watches have shown of every shard's Stacks and ledgers.

A standby keeps it too. That lets it start on a take-over without listing anything, and tell where a signal
belongs without a read on a stranger's behalf. It is a hint: a worker reads afresh before it acts.
"""

from collections.abc import Iterator

from hearth.cloud.wire import Json
from hearth.kube import names
from hearth.kube.client.api import SECRETS, STACKS, Kube, ObjectKind
from hearth.kube.leadership.shards import ledger_shard, stack_shard
from hearth.kube.ledgers.protection import is_protected, is_stranded
from hearth.kube.ledgers.secrets import chunk_of
from hearth.kube.stacks.anchor import anchored_stack
from hearth.kube.stacks.trusts import is_spent_trust

Key = tuple[str, str]
"""A namespace and a name."""

_KEPT = ("namespace", "name", "uid", "resourceVersion", "generation", "deletionTimestamp", "finalizers")
_OURS = (names.GROUP, names.REQUESTED_AT, names.FLUX_SHARD)


class Directory:
    """It holds metadata only. `heads` has each ledger's first Secret, under the name of its Stack."""

    def __init__(self) -> None:
        self.stacks: dict[Key, Json] = {}
        self.heads: dict[Key, Json] = {}
        self.stacks_gone = 0
        self._secrets: dict[Key, Json] = {}

    def notice(self, kind: ObjectKind, metadata: Json, gone: bool) -> None:
        key = metadata["namespace"], metadata["name"]
        if kind is STACKS:
            _keep(self.stacks, key, metadata, not gone)
            self.stacks_gone += gone
        elif kind is SECRETS:
            chunk = chunk_of(metadata)
            if chunk and chunk[1] == 0:
                _keep(self.heads, (key[0], chunk[0]), metadata, not gone)
            else:
                has_finalizer = is_protected(metadata) or anchored_stack(metadata) or is_stranded(metadata)
                has_finalizer = has_finalizer or is_spent_trust(metadata)
                _keep(self._secrets, key, metadata, not gone and bool(chunk or has_finalizer))

    def shard_of(self, key: Key) -> str | None:
        """None if there is neither a Stack nor a ledger of this name."""
        if stack := self.stacks.get(key):
            return stack_shard(stack["labels"])
        return ledger_shard(self.heads[key]) if key in self.heads else None

    def replay(self) -> Iterator[tuple[ObjectKind, Json]]:
        """All that a replica needs to have seen when it becomes active."""
        yield from ((STACKS, metadata) for metadata in self.stacks.values())
        yield from ((SECRETS, metadata) for metadata in (*self.heads.values(), *self._secrets.values()))

    async def vanished(self, kube: Kube, namespace: str) -> list[tuple[ObjectKind, Json]]:
        """The Stacks and ledgers that were deleted unseen. No namespace means all. Raises `KubeError`."""
        missed = []
        for kind, known, labels in ((STACKS, self.stacks, ""), (SECRETS, self.heads, f"{names.CHUNK}=0")):
            before = {key: metadata for key, metadata in known.items() if namespace in ("", key[0])}
            listing = kube.each(kind.path(namespace), labels, metadata_only=True)
            uids = {found["metadata"]["uid"] async for found in listing}
            missed += [(kind, known, key, old) for key, old in before.items() if old["uid"] not in uids]
        return [(kind, old) for kind, known, key, old in missed if known.get(key) is old]


def _keep(known: dict[Key, Json], key: Key, metadata: Json, wanted: bool) -> None:
    if not wanted:
        known.pop(key, None)
        return
    # Other annotations can hold a whole template.
    known[key] = {field: metadata[field] for field in _KEPT if field in metadata} | {
        field: {
            name: value
            for name, value in (metadata.get(field) or {}).items()
            if any(ours in name for ours in _OURS)
        }
        for field in ("labels", "annotations")
    }
