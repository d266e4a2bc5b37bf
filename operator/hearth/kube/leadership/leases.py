"""What a Lease says: who holds it, which Stacks that replica serves, and where it takes signals."""

import re
from dataclasses import dataclass
from datetime import datetime

from hearth.cloud.wire import Json
from hearth.kube import names
from hearth.kube.client.api import Kube, ObjectKind
from hearth.kube.scope import ReplicaScope

LEASES = ObjectKind("Lease", "coordination.k8s.io/v1", "leases")
LABELS = {"app.kubernetes.io/name": "hearth"}
ADDRESS = re.compile(r"([A-Za-z0-9][A-Za-z0-9.-]*|\[[0-9A-Fa-f:.]+\]):\d{1,5}")


@dataclass(frozen=True)
class Lease:
    """`holder` is empty once it is released. `renewed_at` is by the holder's clock."""

    name: str
    holder: str
    duration: float
    renewed_at: float
    scope: ReplicaScope
    signal_address: str
    lock: str

    @classmethod
    def parse(cls, manifest: Json) -> "Lease":
        metadata, spec = manifest["metadata"], manifest.get("spec") or {}
        said = metadata.get("annotations") or {}
        address = said.get(names.SIGNAL_ADDRESS, "")
        namespaces = tuple(filter(None, said.get(names.NAMESPACES, "").split(",")))
        return cls(
            f"{metadata['namespace']}/{metadata['name']}",
            spec.get("holderIdentity") or "",
            spec.get("leaseDurationSeconds") or 0,
            _moment(spec.get("renewTime") or ""),
            ReplicaScope(said.get(names.SHARD, ""), namespaces),
            address if ADDRESS.fullmatch(address) else "",
            said.get(names.LOCK, ""),
        )


def _moment(text: str) -> float:
    """Anyone can label a Lease as Hearth's, and the API server takes times that Python does not."""
    try:
        return datetime.fromisoformat(text).timestamp()
    except ValueError:
        return 0.0


def annotations(scope: ReplicaScope, signal_address: str, lock: str) -> dict[str, str]:
    return {
        names.SHARD: scope.shard,
        names.NAMESPACES: ",".join(scope.namespaces),
        names.SIGNAL_ADDRESS: signal_address,
        names.LOCK: lock,
    }


async def read_leases(kube: Kube, namespace: str | None = None) -> list[Lease]:
    """Hearth's Leases, in one namespace or in all. The one renewed last comes first."""
    selector = ",".join(f"{key}={value}" for key, value in LABELS.items())
    found = [Lease.parse(manifest) async for manifest in kube.each(LEASES.path(namespace), selector)]
    return sorted(found, key=lambda lease: -lease.renewed_at)
