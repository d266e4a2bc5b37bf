"""`hearth restore-backup`.

`kubectl create` and `kubectl apply` would record a backup's whole text as what was last applied, and the next
apply would then remove whatever its own file lacks. They also keep owners whose UIDs no longer exist.
"""

from typing import Annotated

from hearth.cli.files.manifest import read_objects
from hearth.cli.terminal.connecting import ContextOption, NamespaceOption, in_cluster
from hearth.cli.terminal.options import filename_option
from hearth.cli.terminal.output import itemized, one_line, say, warning
from hearth.cloud.wire import Json
from hearth.kube import names
from hearth.kube.client.api import CONFIG_MAPS, SECRETS, STACKS, ObjectKind
from hearth.kube.client.errors import KubeConflict, KubeRefusal
from hearth.kube.objects.snapshot import SNAPSHOTS
from hearth.query.cluster import ClusterAccess
from hearth.query.errors import UserError

# A Stack comes last, so that it finds its ledger and its inputs.
_KINDS = {kind.name: kind for kind in (SECRETS, CONFIG_MAPS, STACKS, SNAPSHOTS)}
_KEPT = ("name", "labels", "annotations", "finalizers")
# These speak only for the cluster or the Stack that they were made for.
_MADE_ANEW = ("kubernetes.io/service-account-token", names.ANCHOR_TYPE)


def command(
    file: Annotated[str, filename_option("What `kubectl get -o yaml` printed")],
    namespace: NamespaceOption = None,
    context: ContextOption = None,
) -> None:
    """Create the Secrets, ConfigMaps and Stacks of a backup, and overwrite nothing.

    Each goes to the namespace that it came from, unless --namespace names another. A restored Stack changes
    nothing until `hearth claim`.
    """
    objects = read_objects(file)
    if others := {str(found.get("kind")) for found in objects} - _KINDS.keys():
        listed = one_line(", ".join(sorted(others)))
        raise UserError(
            f"A backup holds only Secrets, ConfigMaps, Stacks and StackSnapshots, and {file} has: {listed}."
        )
    if not objects:
        raise UserError(f"{file} holds no objects.")
    if namespace and len({found["metadata"].get("namespace") for found in objects}) > 1:
        raise UserError(f"{file} holds several namespaces, which --namespace cannot merge.")

    async def restore(cluster: ClusterAccess) -> None:
        for kind in _KINDS.values():
            failures = []
            for found in objects:
                if found["kind"] == kind.name and found.get("type") not in _MADE_ANEW:
                    place = namespace or found["metadata"].get("namespace") or cluster.namespace
                    subject = one_line(f"{kind.name} {place}/{found['metadata']['name']}")
                    try:
                        say(f"{subject} {await _create(cluster, kind, place, found)}.")
                    except KubeRefusal as refusal:
                        failures.append(f"{subject}: {refusal}")
                    if kind is STACKS and found["metadata"].get("deletionTimestamp"):
                        warning(f"{subject} was being deleted. Delete it again before you claim it.")
            if failures:
                raise itemized("The restore stops here. Mend these, and run it again:", failures)

    in_cluster(namespace, context, restore)


async def _create(cluster: ClusterAccess, kind: ObjectKind, namespace: str, found: Json) -> str:
    """Says what became of it."""
    metadata = found["metadata"]
    kept = {key: metadata[key] for key in _KEPT if key in metadata}
    try:
        await cluster.kube.create(kind.path(namespace), found | {"metadata": kept})
    except KubeConflict:
        return "exists, and is left as it is"
    if managers := metadata.get("managedFields"):
        # A create makes every field its caller's, and a later server-side apply would conflict with that.
        await cluster.kube.patch(
            kind.path(namespace, kept["name"]), {"metadata": {"managedFields": managers}}
        )
    return "is restored"
