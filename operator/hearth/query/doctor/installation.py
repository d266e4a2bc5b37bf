"""The flags of the operator that serves a namespace, for someone who may list Deployments."""

from contextlib import suppress
from dataclasses import dataclass, field

from hearth.kube.client.api import ObjectKind
from hearth.kube.client.errors import KubeRefusal
from hearth.kube.leadership.leases import LABELS
from hearth.query.cluster import ClusterAccess

FORBID_INSECURE = "--forbid-insecure-tls"
_DEPLOYMENTS = ObjectKind("Deployment", "apps/v1", "deployments")


@dataclass(frozen=True)
class Installation:
    """`name` is the Deployment's, and is empty if none was found."""

    name: str = ""
    arguments: list[str] = field(default_factory=list)

    def values(self, flag: str) -> list[str]:
        """As the chart writes them: `--flag=VALUE`."""
        return [word.partition("=")[2] for word in self.arguments if word.partition("=")[0] == flag]


async def find_installation(cluster: ClusterAccess) -> Installation:
    selector = ",".join(f"{key}={value}" for key, value in LABELS.items())
    with suppress(KubeRefusal):
        async for each in cluster.kube.each(_DEPLOYMENTS.path(), selector):
            name = f"{each['metadata']['namespace']}/{each['metadata']['name']}"
            found = Installation(name, each["spec"]["template"]["spec"]["containers"][0].get("args", []))
            if cluster.namespace in (found.values("--namespace") or [cluster.namespace]):
                return found
    return Installation()
