"""What applying a Stack would change: the operator's own planner, run on a copy of the ledger."""

from dataclasses import dataclass

from hearth.engine.ledger import codec
from hearth.engine.ledger.store import LedgerUnreadable
from hearth.engine.model.goals import DriftPolicy, Host
from hearth.engine.model.report import Plan
from hearth.engine.operations.preview import DriftLook, preview
from hearth.kube.ledgers.secrets import Notes, read_ledger
from hearth.kube.objects.references import NamespaceReader
from hearth.kube.objects.stack import Stack
from hearth.kube.sources.inputs import read_goal
from hearth.query.cluster import ClusterAccess
from hearth.query.errors import UserError
from hearth.query.login import logging_in
from hearth.query.view import NO_SECRET, unreadable
from hearth.resources.core.outcomes import Blocked


@dataclass(frozen=True)
class Forecast:
    plan: Plan
    check: DriftLook
    id: str | None
    """The plan's. None before there is a ledger, whose id goes into it."""


async def forecast(
    cluster: ClusterAccess, stack: Stack, live: Stack | None, reader: NamespaceReader
) -> Forecast:
    """`stack` is as it would be stored, and `live` as it is now. `reader` finds what `stack` refers to."""
    ref, limits = stack.spec.cloud_credentials_ref, cluster.limits
    stored = await read_ledger(cluster.kube, cluster.namespace, stack.name, limits)
    try:
        if stored is None and live and live.ledger_id:
            raise LedgerUnreadable(NO_SECRET)
        head = codec.decode(stored.chunks, limits).head if stored else None
        notes = Notes.of(head) if head else None
        if (live and live.deleting) or (head and head.deleting):
            raise UserError(f"Stack {stack.name} is being deleted.")
        if notes and not (live and notes.stack_uid == live.metadata.uid):
            cluster.warn("This is planned against an earlier Stack's ledger, which must be claimed first.")
        if stack.spec.suspend:
            cluster.warn("Nothing of this is applied while spec.suspend is true.")
        goal = await read_goal(stack, reader, notes)
        # The operator repairs what it has found, and checks at once when the policy becomes Repair.
        due = bool(live and (live.status.get("drift") or live.spec.drift is not DriftPolicy.REPAIR))
        check = DriftLook(repair=due and goal.drift is DriftPolicy.REPAIR)
        ignored = goal.drift is DriftPolicy.IGNORE
        async with logging_in(cluster, ref.secret_name, ref.cloud_name, reader) as connect:
            # Whether the operator takes signals cannot be seen from here, so it is taken that it does.
            host = Host(connect, limits=limits, signal_url="unknown:")
            plan = await preview(stored.chunks if stored else {}, host, goal, None if ignored else check)
    except LedgerUnreadable as error:
        raise unreadable(stack.name, str(error)) from None
    except Blocked as blocked:
        raise UserError(f"{blocked.reason}: {blocked}") from None
    return Forecast(plan, check, plan.id if head else None)
