"""Gives each StackSnapshot its keeper: a Stack whose resources are the images and the volume snapshots.

So they are made, marked and deleted as any Stack's objects are. A snapshot only shows its keeper's state,
and waits for its delete.
"""

import asyncio
import logging
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress

import msgspec

from hearth.cloud.wire import Json
from hearth.engine.ledger import codec
from hearth.engine.ledger.store import LedgerUnreadable
from hearth.engine.model.snapshots import COPIES, Copy, snapshot_template
from hearth.engine.runtime.redaction import Redactor
from hearth.kube import names, processor
from hearth.kube.client.api import CRDS, METADATA, STACKS, Kube
from hearth.kube.client.errors import KubeConflict, KubeError, KubeMissing, KubeRefusal
from hearth.kube.client.finalizers import add_finalizer, remove_finalizer
from hearth.kube.client.streams import watch_events
from hearth.kube.ledgers.secrets import Notes, read_ledger
from hearth.kube.logs import LastingWarning
from hearth.kube.objects.references import References
from hearth.kube.objects.snapshot import SNAPSHOTS, Snapshot, keeper_name, read_snapshot
from hearth.kube.objects.stack import Stack, read_stack
from hearth.kube.settings import Settings
from hearth.kube.stacks.directory import Directory, Key
from hearth.kube.status.building import condition
from hearth.kube.status.summaries import filled, shorten, timestamp
from hearth.resources.core.outcomes import Blocked, Reason
from hearth.template.data.limits import Limits
from hearth.text.entries import format_entries

# Seconds
_WATCH, _PAUSE = 300.0, 5.0
_AT_ONCE, _MOST_LEFT_OUT = 4, 50
_CONDITIONS = ("Ready", "Reconciling", "Stalled")
_log = logging.getLogger(__name__)


class Snapshots:
    """It watches by itself, so that an operator whose cluster lacks the CRD still serves its Stacks."""

    def __init__(self, references: References, settings: Settings, directory: Directory) -> None:
        self._references, self._kube, self._settings, self._directory = (
            references,
            references.kube,
            settings,
            directory,
        )
        self._about: dict[Key, set[str]] = {}
        """The snapshots that a Stack is the source or the keeper of."""
        self._due: dict[Key, None] = {}
        self._busy: set[Key] = set()
        self._signal = asyncio.Event()

    def notice_stack(self, namespace: str, name: str) -> None:
        for snapshot in self._about.pop((namespace, name), ()):
            self._wake((namespace, snapshot))

    async def run(self) -> None:
        async with asyncio.TaskGroup() as group:
            for scope in self._settings.namespaces or [""]:
                group.create_task(self._watch(scope))
            for _ in range(_AT_ONCE):
                group.create_task(self._work())

    async def _watch(self, scope: str) -> None:
        failing, path = LastingWarning("StackSnapshots are not being served."), SNAPSHOTS.path(scope)
        while True:
            try:
                async for page in self._kube.pages(path, metadata_only=True):
                    for each in page["items"]:
                        self._notice(each["metadata"])
                version = page["metadata"]["resourceVersion"]
                async for event in watch_events(
                    self._kube.connection, path, _WATCH, version, accept=METADATA
                ):
                    self._notice(event["object"]["metadata"])
                failing.clear()
            except KubeError as error:
                failing.log(error)
            await asyncio.sleep(_PAUSE)

    def _notice(self, metadata: Json) -> None:
        key = metadata["namespace"], metadata["name"]
        self._references.changed(SNAPSHOTS.path(*key))
        self._wake(key)

    def _wake(self, key: Key) -> None:
        self._due[key] = None
        self._signal.set()

    async def _work(self) -> None:
        while True:
            if not (key := next((each for each in self._due if each not in self._busy), None)):
                self._signal.clear()
                await self._signal.wait()
                continue
            del self._due[key]
            self._busy.add(key)
            processor.namespace.set(key[0])
            try:
                await self._reconcile(*key)
            except Exception as error:
                _log.warning(
                    "StackSnapshot %s/%s is tried again. %s",
                    *key,
                    error,
                    exc_info=not isinstance(error, KubeError),
                )
                asyncio.get_running_loop().call_later(_PAUSE, self._wake, key)
            finally:
                self._busy.discard(key)

    async def _reconcile(self, namespace: str, name: str) -> None:
        if not (snapshot := await read_snapshot(self._kube, namespace, name)):
            return None
        stacks = [(namespace, keeper_name(name)), (namespace, snapshot.stack)]
        for key in stacks:
            self._about.setdefault(key, set()).add(name)
        shards = (shard for shard in map(self._directory.shard_of, stacks) if shard is not None)
        if next(shards, "") != self._settings.shard:
            return None
        keeper, metadata = await read_stack(self._kube, *stacks[0]), msgspec.to_builtins(snapshot.metadata)
        is_kept = keeper is not None and keeper.annotation(names.SNAPSHOT) == name
        if snapshot.metadata.deletion_timestamp:
            crd = await self._kube.metadata(CRDS.path(name=names.SNAPSHOT_CRD))
            if not (keeper and is_kept and crd) or crd.get("deletionTimestamp"):
                return await remove_finalizer(self._kube, snapshot.path, metadata, names.STACK_FINALIZER)
        elif not await add_finalizer(self._kube, snapshot.path, metadata, names.STACK_FINALIZER):
            return None
        try:
            if keeper and not is_kept:
                raise Blocked(Reason.REJECTED, f"Stack {keeper.name} exists, and is not this snapshot's.")
            if keeper is None:
                await self._make_keeper(snapshot)
            elif snapshot.metadata.deletion_timestamp:
                await self._kube.delete(keeper.path, keeper.metadata.uid)
            if names.TAKEN not in snapshot.metadata.annotations:
                await self._kube.patch(
                    snapshot.path, {"metadata": {"annotations": {names.TAKEN: timestamp(time.time())}}}
                )
            found = _as_its_keeper(snapshot, keeper)
        except KubeConflict:
            raise
        except KubeRefusal as refusal:
            asyncio.get_running_loop().call_later(_PAUSE, self._wake, (namespace, name))
            found = _waiting(Blocked(Reason.REJECTED, str(refusal)))
        except Blocked as blocked:
            found = _waiting(blocked)
        return await self._publish(snapshot, keeper if is_kept else None, found)

    async def _make_keeper(self, snapshot: Snapshot) -> None:
        namespace, limits = snapshot.metadata.namespace, self._settings.limits
        if names.TAKEN in snapshot.metadata.annotations:  # a new one would be of another moment
            raise Blocked(
                Reason.REFERENCE_NOT_FOUND,
                f"Stack {keeper_name(snapshot.name)}, which held its data, is gone.",
            )
        stack = await read_stack(self._kube, namespace, snapshot.stack)
        stored = await read_ledger(self._kube, namespace, snapshot.stack, limits) if stack else None
        made = await processor.read(_template, stack, stored.chunks, limits) if stack and stored else None
        if not (stack and made):
            what = "is not complete" if stack else "does not exist"
            raise Blocked(Reason.DEPENDENCY_NOT_READY, f"Stack {snapshot.stack} {what}.", final=False)
        labels = {
            key: value
            for key, value in stack.metadata.labels.items()
            if key in (names.SHARD, names.FLUX_SHARD)
        }
        annotations = {
            names.SNAPSHOT: snapshot.name,
            names.LEFT_OUT: format_entries(made[1][:_MOST_LEFT_OUT]),
        }
        metadata = {
            "name": keeper_name(snapshot.name),
            "labels": labels | {names.SNAPSHOT: ""},
            "annotations": annotations,
        }
        spec = {
            "cloudCredentialsRef": msgspec.to_builtins(stack.spec.cloud_credentials_ref),
            "template": made[0],
        }
        manifest = {"apiVersion": names.API_VERSION, "kind": names.KIND, "metadata": metadata, "spec": spec}
        await self._kube.create(STACKS.path(namespace), manifest)

    async def _publish(
        self, snapshot: Snapshot, keeper: Stack | None, found: dict[str, tuple[str, str, str]]
    ) -> None:
        generation, now = snapshot.metadata.generation, time.time()
        status = {
            "observedGeneration": generation,
            "conditions": [
                condition(snapshot.condition(kind), generation, kind, each, now)
                for kind, each in found.items()
            ],
        } | filled(
            {"keeper": keeper and keeper.name, "leftOut": keeper and sorted(keeper.entries(names.LEFT_OUT))}
        )
        if status != snapshot.status:
            with suppress(KubeMissing):
                await self._kube.patch(
                    f"{snapshot.path}/status", [{"op": "add", "path": "/status", "value": status}]
                )


def _template(stack: Stack, chunks: Mapping[int, bytes], limits: Limits) -> tuple[str, list[str]] | None:
    """None unless the Stack is at rest, with a ledger that is its own."""
    try:
        contents = codec.decode(chunks, limits)
        is_own = Notes.of(contents.head).stack_uid == stack.metadata.uid
    except LedgerUnreadable:
        return None
    head, records, redact = (
        contents.head,
        [record for chunk in contents.chunks for record in chunk],
        Redactor(),
    )
    is_seen = stack.status.get("observedGeneration") == stack.metadata.generation
    if not (is_own and is_seen and head.complete) or stack.deleting or head.claimed or head.restoration.stage:
        return None
    for record in records:
        redact.learn_record(record)
    return snapshot_template(records, redact.path)


def _waiting(blocked: Blocked) -> dict[str, tuple[str, str, str]]:
    cause = blocked.reason.value, shorten(str(blocked))
    return {"Ready": ("False", *cause), "Stalled" if blocked.final else "Reconciling": ("True", *cause)}


def _as_its_keeper(snapshot: Snapshot, keeper: Stack | None) -> dict[str, tuple[str, str, str]]:
    is_seen = keeper and keeper.status.get("observedGeneration") == keeper.metadata.generation
    if not (keeper and is_seen) or (snapshot.metadata.deletion_timestamp and not keeper.deleting):
        return _waiting(
            Blocked(
                Reason.PROGRESSING,
                "Deleting." if snapshot.metadata.deletion_timestamp else "Creating.",
                final=False,
            )
        )
    if drifted := keeper.condition("Drifted").get("status") == "True" and keeper.condition("Drifted"):
        return _waiting(Blocked(Reason.REFERENCE_NOT_FOUND, drifted["message"]))
    found = {kind: keeper.condition(kind) for kind in _CONDITIONS}
    return {kind: (each["status"], each["reason"], each["message"]) for kind, each in found.items() if each}


async def read_copies(kube: Kube, namespace: str, stack: str, limits: Limits, name: str) -> Sequence[Copy]:
    """What a snapshot of `stack` holds. Raises `Blocked`."""
    try:
        snapshot = await read_snapshot(kube, namespace, name)
        stored = snapshot and await read_ledger(kube, namespace, keeper_name(name), limits)
    except KubeError as error:
        raise Blocked(
            Reason.SERVICE_UNAVAILABLE, f"Snapshot {name} cannot be read. {error}", final=False
        ) from None
    if not snapshot or snapshot.stack != stack:
        raise Blocked(
            Reason.REFERENCE_NOT_FOUND,
            f"The Stack has no snapshot {name}. Remove the annotation {names.RESTORE}.",
        )
    with suppress(LedgerUnreadable, KeyError, msgspec.ValidationError):
        if stored and snapshot.is_ready:
            head = await processor.read(codec.decode_head, stored.chunks[0], limits)
            return msgspec.convert(head.outputs[COPIES].value, list[Copy])
    raise Blocked(Reason.DEPENDENCY_NOT_READY, f"Snapshot {name} is not Ready.", final=False)
