"""The ways out where the cause lies in Kubernetes and not in the cloud: a copied ledger, a refused Secret."""

from contextlib import suppress

from hearth.cloud.wire import Json
from hearth.engine.ledger.store import UNWRITABLE
from hearth.kube import names
from hearth.kube.client.api import SECRETS
from hearth.kube.client.errors import KubeRefusal
from hearth.kube.ledgers.secrets import chunk_name
from hearth.kube.ledgers.store import IMMUTABLE, OVER_QUOTA
from hearth.query.cluster import ClusterAccess
from hearth.query.diagnosis.losses import forgotten, losing
from hearth.query.diagnosis.remedies import Remedy, operator_log
from hearth.query.quoting import shell
from hearth.query.view import OF_THE_LEDGER, View, original_of
from hearth.resources.core.outcomes import Reason


async def for_blocker(view: View, blocker: Json) -> list[Remedy]:
    """Empty for a blocker of any other cause."""
    message, of_the_stack = blocker.get("message", ""), not blocker.get("path")
    if of_the_stack and blocker["reason"] in OF_THE_LEDGER:
        return await for_copy(view)
    unwritable = message.startswith(UNWRITABLE)
    if OVER_QUOTA in message and (unwritable or (of_the_stack and blocker["reason"] == Reason.REJECTED)):
        return [
            Remedy("See the namespace's quotas", view.cluster.kubectl("describe", "resourcequota")),
            Remedy("Once there is room, skip the wait", view.hearth("retry")),
        ]
    if not unwritable:
        return []
    remedies = await _make_anew(view) if IMMUTABLE in message else [operator_log(view.cluster)]
    if view.stack and view.stack.deleting:
        purpose = losing("Or leave its objects in the cloud", forgotten(view.records))
        remedies.append(Remedy(purpose, view.hearth("abandon", "--all")))
    return remedies


async def for_copy(view: View) -> list[Remedy]:
    """Empty unless another Stack has the ledger."""
    if not (original := await original_of(view)):
        return []
    drop = f"this copy alone, and leave all to Stack {original}"
    if view.stack is None:
        return [Remedy(f"Drop {drop}", view.cluster.kubectl("delete", "secret", chunk_name(view.name, 0)))]
    abandon = view.hearth("abandon", "--all")
    if view.stack.deleting:
        return [Remedy(f"Drop {drop}", abandon)]
    delete = view.cluster.kubectl("delete", "stack", view.name, "--wait=false")
    return [Remedy("Delete the copied Stack", delete), Remedy(f"Then drop {drop}", abandon)]


async def _make_anew(view: View) -> list[Remedy]:
    """Passes over a Secret that is being deleted, since its namespace may take no new one."""
    remedies = []
    listing = view.cluster.kube.each(SECRETS.path(view.namespace), f"{names.LEDGER_ID}={view.ledger_id}")
    with suppress(KubeRefusal):
        async for secret in listing:
            if secret.get("immutable") and not secret["metadata"].get("deletionTimestamp"):
                remedies.append(_remake(view.cluster, secret["metadata"]["name"]))
    return remedies


def _remake(cluster: ClusterAccess, secret: str) -> Remedy:
    patch, file = ("patch", "secret", secret, "--type=merge", "-p"), f"{secret}.yaml"
    saved = cluster.kubectl(*patch, '{"immutable":null}', "--dry-run=client", "-o", "yaml")
    freed = cluster.kubectl(*patch, '{"metadata":{"finalizers":null}}')
    steps = f"{saved} > {shell(file)} && {freed} && {cluster.kubectl('replace', '--force', '-f', file)}"
    return Remedy("Make it anew, through a file that holds its secrets", steps)
