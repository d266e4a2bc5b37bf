"""Whose a ledger is when the one in sight is only a copy."""

from hearth.kube.ledgers.copies import HOLDER_TYPE, find_original
from hearth.query.cluster import ClusterAccess
from hearth.query.view import View


async def original_of(cluster: ClusterAccess, view: View) -> str:
    """`NAMESPACE/NAME` of another Stack that works with this ledger, or empty.

    Someone who may not look into other namespaces still learns it from status.
    """
    if view.owned or not view.ledger_id or (view.head is None and not view.fault):
        return ""
    if original := await find_original(cluster.kube, view.namespace, view.name, view.ledger_id, view.head):
        return str(original)
    blockers = view.stack.status.get("blockers", ()) if view.stack else ()
    holders = (
        holder for blocker in blockers if not blocker.get("path") for holder in blocker.get("heldBy", ())
    )
    return next((str(holder["name"]) for holder in holders if holder["type"] == HOLDER_TYPE), "")
