"""A StackSnapshot. Its images and volume snapshots are the resources of a Stack of its own, its keeper."""

import secrets
from dataclasses import dataclass

import msgspec

from hearth.cloud.wire import Json
from hearth.engine.model.goals import digest
from hearth.kube import names
from hearth.kube.client.api import Kube, ObjectKind
from hearth.kube.objects.stack import Metadata, Stack
from hearth.kube.objects.stored_status import read_status

SNAPSHOTS = ObjectKind("StackSnapshot", names.API_VERSION, "stacksnapshots")


@dataclass(frozen=True)
class Snapshot:
    metadata: Metadata
    stack: str
    status: Json

    @classmethod
    def parse(cls, manifest: Json) -> "Snapshot":
        metadata = msgspec.convert(manifest["metadata"], Metadata)
        return cls(metadata, manifest["spec"]["stackRef"]["name"], read_status(manifest.get("status")))

    @property
    def name(self) -> str:
        return self.metadata.name

    @property
    def path(self) -> str:
        return SNAPSHOTS.path(self.metadata.namespace, self.name)

    @property
    def is_ready(self) -> bool:
        return self.condition("Ready").get("status") == "True" and not self.metadata.deletion_timestamp

    def condition(self, kind: str) -> Json:
        return next((found for found in self.status.get("conditions", ()) if found["type"] == kind), {})


async def read_snapshot(kube: Kube, namespace: str, name: str) -> Snapshot | None:
    manifest = await kube.get(SNAPSHOTS.path(namespace, name))
    return Snapshot.parse(manifest) if manifest else None


def snapshot_manifest(name: str, stack: str, annotations: Json | None = None) -> Json:
    metadata = {"name": name, "annotations": annotations or {}}
    return {
        "apiVersion": names.API_VERSION,
        "kind": SNAPSHOTS.name,
        "metadata": metadata,
        "spec": {"stackRef": {"name": stack}},
    }


def keeper_name(snapshot: str) -> str:
    return f"snapshot-{snapshot[:200].rstrip('.-')}-{digest(snapshot)[:6]}"


def restore_request(stack: Stack, snapshot: str) -> str:
    """The annotation's value. It names the Stack's UID, so one that is left in a backup does nothing."""
    return f"{snapshot}@{stack.metadata.uid}.{secrets.token_hex(4)}"


def asked_to_restore(stack: Stack) -> str:
    request = stack.annotation(names.RESTORE)[:400]
    return request if request.partition("@")[2].partition(".")[0] == stack.metadata.uid else ""
