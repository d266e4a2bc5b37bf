"""Adds and removes one finalizer without disturbing anyone else's."""

from hearth.cloud.wire import Json
from hearth.kube.client.api import Kube
from hearth.kube.client.errors import KubeConflict, KubeMissing


async def add_finalizer(kube: Kube, path: str, metadata: Json, finalizer: str) -> bool:
    """False if it is too late: the object that `metadata` describes is gone, or being deleted without it."""
    return await _set(kube, path, metadata, finalizer, wanted=True)


async def remove_finalizer(kube: Kube, path: str, metadata: Json, finalizer: str) -> None:
    await _set(kube, path, metadata, finalizer, wanted=False)


async def _set(kube: Kube, path: str, metadata: Json, finalizer: str, *, wanted: bool) -> bool:
    while (finalizer in (present := metadata.get("finalizers") or [])) != wanted:
        if wanted and metadata.get("deletionTimestamp"):
            return False
        finalizers = [*present, finalizer] if wanted else [name for name in present if name != finalizer]
        change = {"resourceVersion": metadata["resourceVersion"], "finalizers": finalizers}
        try:
            await kube.patch(path, {"metadata": change})
            return True
        except (KubeConflict, KubeMissing):
            current = await kube.metadata(path)
        if current is None or current["uid"] != metadata["uid"]:
            return False
        metadata = current
    return True
