"""The lasting trace of `kubectl delete --cascade=orphan`.

Such a delete shows on the Stack only as a finalizer, which the garbage collector removes within moments.
Before that it takes the Stack's owner reference off all that has one. So each Stack owns an empty Secret, its
anchor, and an anchor without its owner reference means that the delete is to keep everything.

The ledger is not used for this, because other deletes would then delete the ledger. The anchor has a
finalizer, so that a delete of the namespace cannot wipe the trace. It names its Stack's UID in an annotation,
so that a restored one, which may lack its owner reference too, means nothing.
"""

from typing import Any

from hearth.cloud.wire import Json
from hearth.engine.ledger.store import StoreUnavailable
from hearth.engine.model.goals import Event
from hearth.kube import names
from hearth.kube.client.api import SECRETS
from hearth.kube.client.errors import KubeConflict, KubeRefusal
from hearth.kube.client.finalizers import remove_finalizer
from hearth.kube.ledgers.secrets import secret_stem
from hearth.kube.ledgers.store import refused
from hearth.kube.objects.references import NamespaceReader
from hearth.kube.objects.stack import Stack
from hearth.kube.status.events import Recorder


def anchor_name(stack: str) -> str:
    return f"hearth-anchor-{secret_stem(stack)}"


def anchored_stack(metadata: Json) -> str:
    """The Stack's name if this Secret is an anchor, and otherwise empty."""
    stack = str((metadata.get("annotations") or {}).get(names.STACK_NAME, ""))
    return stack if metadata["name"] == anchor_name(stack) else ""


class Anchor:
    """`refusal` says why the API server would not let it be made, if the last try failed."""

    def __init__(self, reader: NamespaceReader, stack: str, recorder: Recorder) -> None:
        self.refusal: StoreUnavailable | None = None
        self._name, self._recorder = anchor_name(stack), recorder
        self._reader, self._kube = reader, reader.kube
        self._path = SECRETS.path(reader.namespace, self._name)

    async def secure(self, stack: Stack) -> None:
        """Without one a new Stack does not begin. One that has objects already goes on, with a warning."""
        warned, self.refusal = self.refusal, None
        try:
            await self._make_or_mend(stack)
        except KubeConflict:
            raise
        except KubeRefusal as refusal:
            self.refusal = refused(self._name, refusal)
            if not warned and stack.ledger_id:
                message = f"Until Secret {self._name} is made, --cascade=orphan may not retain. {refusal}"
                self._recorder.record(Event("AnchorMissing", message, warning=True))

    async def _make_or_mend(self, stack: Stack) -> None:
        found = await self._read()
        held = {"ownerReferences": [stack.reference]}
        if found is None or not _is_for(found, stack):
            await self._remove(found)
            annotations = {names.STACK_NAME: stack.name, names.STACK_UID: stack.metadata.uid}
            metadata = held | {
                "name": self._name,
                "labels": {"app.kubernetes.io/managed-by": "hearth"},
                "annotations": annotations,
                "finalizers": [names.ANCHOR_FINALIZER],
            }
            secret = {"metadata": metadata, "type": names.ANCHOR_TYPE}
            await self._kube.create(SECRETS.path(stack.namespace), secret)
        elif not _is_held(found, stack):
            # A delete that began since the Stack was read would have left it like this too.
            current = await self._kube.metadata(stack.path)
            if current and not current.get("deletionTimestamp"):
                change = held | {"resourceVersion": found["resourceVersion"]}
                await self._kube.patch(self._path, {"metadata": change})

    async def was_orphaned(self, stack: Stack) -> bool:
        """For a Stack that is being deleted. One that has no anchor yet has only the finalizer to go by."""
        if names.ORPHAN_FINALIZER in stack.metadata.finalizers:
            return True
        found = await self._read()
        return found is not None and _is_for(found, stack) and not _is_held(found, stack)

    async def remove(self) -> None:
        await self._remove(await self._kube.metadata(self._path))

    async def _read(self) -> Json | None:
        found = await self._reader.get(SECRETS, self._name, _view)
        return found["metadata"] if found else None

    async def _remove(self, metadata: Json | None) -> None:
        if metadata and anchored_stack(metadata):
            await remove_finalizer(self._kube, self._path, metadata, names.ANCHOR_FINALIZER)
            await self._kube.delete(self._path, metadata["uid"])


def _is_for(metadata: Json, stack: Stack) -> bool:
    return bool((metadata.get("annotations") or {}).get(names.STACK_UID) == stack.metadata.uid)


def _is_held(metadata: Json, stack: Stack) -> bool:
    return any(owner["uid"] == stack.metadata.uid for owner in metadata.get("ownerReferences") or ())


def _view(secret: Json) -> Any:
    metadata = secret["metadata"]
    return metadata.get("ownerReferences"), (metadata.get("annotations") or {}).get(names.STACK_UID)
