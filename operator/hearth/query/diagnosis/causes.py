"""What `hearth why` has to say: the operator's own verdict from status, with the ledger filling in."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from hearth.cloud.wire import Json
from hearth.engine.model.record import Recovered
from hearth.engine.model.states import Stage
from hearth.engine.runtime.waits import PLAIN
from hearth.kube.client.errors import KubeRefusal
from hearth.kube.leadership.shards import stack_shard
from hearth.kube.ledgers.secrets import chunk_of, dependency_label, ledger_heads
from hearth.kube.objects.references import NamespaceReader
from hearth.kube.objects.stack import Stack
from hearth.kube.stacks.loans import refusals_to
from hearth.kube.status.building import DOING
from hearth.kube.status.fitting import NO_ROOM, is_full
from hearth.kube.status.summaries import timestamp
from hearth.query.cluster import ClusterAccess, is_unseen
from hearth.query.diagnosis import ledger_remedies
from hearth.query.diagnosis.attendance import Attendance, attendance
from hearth.query.diagnosis.remedies import Remedies, Remedy, operator_log
from hearth.query.drifts import drift_line
from hearth.query.quoting import shell
from hearth.query.view import OF_THE_LEDGER, View
from hearth.query.wording import counted, sentence, summary_lines
from hearth.resources.core.outcomes import Blocked, Reason


@dataclass
class Cause:
    """`path` is empty where it concerns the whole Stack."""

    reason: str
    message: str
    since: str = ""
    path: str = ""
    type: str = ""
    id: str = ""
    held_by: Sequence[Json] = ()
    details: Sequence[str] = ()
    remedies: Sequence[Remedy] = ()

    @property
    def is_problem(self) -> bool:
        return self.reason not in PLAIN


@dataclass
class Diagnosis:
    """`state` is one word for scripts, and `summary` the same for people."""

    state: str
    summary: str
    causes: list[Cause]


async def diagnose(view: View) -> Diagnosis:
    cluster, stack = view.cluster, view.stack
    if stack is None:
        return await _without_stack(view)
    remedies = Remedies(view, stack, await _dependants(cluster, stack))
    causes = [await _of_blocker(view, each, remedies) for each in view.blockers or _from_conditions(stack)]
    await _tell_who_does_not_let_go(view, causes)
    causes += _drift(stack, remedies)
    causes += [
        Cause("OutputFailed", f"Output {name}: {error}")
        for name, error in stack.status.get("outputErrors", {}).items()
    ]
    leases = await attendance(cluster, stack)
    if is_unseen(stack) and is_full(stack) and (leases is None or leases.served):
        message = "The Stack is as large as Kubernetes allows, so the operator cannot store its status."
        cause = Cause(NO_ROOM, message, remedies=[remedies.make_room()])
        return Diagnosis("stuck", "has no room for its status.", [cause, *causes])
    if is_unseen(stack) or (leases and not leases.served):
        in_place = stack.ready and not is_unseen(stack)
        summary = "was Ready when an operator last saw it." if in_place else "waits for the operator."
        return Diagnosis("unattended", summary, [_no_operator(cluster, stack, leases), *causes])
    if stack.ready:
        total = counted(stack.status.get("resources", {}).get("total", 0), "resource")
        if stack.spec.hibernate:
            return Diagnosis("ready", f"is Ready and hibernating, with {total} in place.", causes)
        if stack.condition("Drifted").get("status") == "True":
            return Diagnosis("drifted", f"is Ready with {total}, but the cloud has drifted.", causes)
        return Diagnosis("ready", f"is Ready: {total} in place, and nothing to wait for.", causes)

    if stack.condition("Stalled").get("reason") == Reason.ROLLED_BACK:
        return Diagnosis("stuck", "was rolled back, and its spec is not in force.", causes)
    verb = DOING.get(stack.status.get("phase", "").partition("_")[0], "working")
    if stack.condition("Stalled").get("status") == "True":
        at_what = "" if stack.condition("Stalled")["reason"] in OF_THE_LEDGER else f" {verb}{_counts(stack)}"
        return Diagnosis("stuck", f"is stuck{at_what}.", causes)
    if stack.condition("Reconciling").get("status") != "True":
        return Diagnosis("waiting", "is waiting to be deleted." if stack.deleting else "is waiting.", causes)
    return Diagnosis("progressing", f"is {verb}{_counts(stack)}.", causes + _under_way(view, causes))


def _from_conditions(stack: Stack) -> list[Json]:
    """The cause, where status had no room for its blockers."""
    ready = stack.condition("Ready")
    if ready.get("status") != "False" or ready["reason"] in PLAIN:
        return []
    return [{"reason": ready["reason"], "message": ready["message"], "since": ready["lastTransitionTime"]}]


def _counts(stack: Stack) -> str:
    counts = stack.status.get("resources", {})
    if not counts.get("total"):
        return ""
    total = counted(counts["total"], "resource")
    if stack.status.get("phase", "").startswith("DELETE"):
        return f": {counts['remaining']} of {total} left" if counts.get("remaining") else ""
    return f": {counts.get('ready', 0)} of {total} ready"


async def _of_blocker(view: View, blocker: Json, remedies: Remedies) -> Cause:
    blocker = {"path": "", "type": "", "id": "", "message": "", "since": ""} | blocker
    cause = Cause(
        **{name: blocker[name] for name in ("reason", "message", "since", "path", "type", "id")},
        held_by=blocker.get("heldBy", ()),
        remedies=await ledger_remedies.for_blocker(view, blocker) or remedies.of(blocker),
    )
    if any(record.id == cause.id and not record.physical_id for record in view.records):
        cause.id = ""  # The cloud has nothing by that id.
    if blocker["reason"] == Reason.APPROVAL_REQUIRED and (plan := view.status.get("plan")):
        cause.message = f"Plan {plan['id']} needs approval, and none of it is applied until then."
        cause.details = summary_lines(plan)
        if lost := [view.shown(each).path for each in view.records if each.recovered is Recovered.STAND_IN]:
            way = "give it back through spec.adoptFrom instead of approving, and nothing is replaced for it."
            cause.details = [*cause.details, f"If you still have the value of {', '.join(lost)}, {way}"]
    return cause


async def _tell_who_does_not_let_go(view: View, causes: Sequence[Cause]) -> None:
    held = [cause for cause in causes if any("path" in holder for holder in cause.held_by)]
    if not held:
        return
    with suppress(KubeRefusal, Blocked):  # the user may not read the other ledgers
        refusals = await refusals_to(
            NamespaceReader(view.cluster.kube, view.namespace, view.cluster.limits), view.name
        )
        for cause in held:
            stacks = {holder.get("stack") for holder in cause.held_by}
            cause.details = [
                f"Stack {name} does not let go by itself: {why}."
                for name, why in refusals.items()
                if name in stacks
            ]


def _drift(stack: Stack, remedies: Remedies) -> list[Cause]:
    condition = stack.condition("Drifted")
    if not condition:
        return []
    since = condition.get("lastTransitionTime", "")
    if condition["status"] != "True":
        return [Cause("DriftCheckFailed", f"Drift cannot be checked: {condition['message']}", since)]
    entries = stack.status.get("drift", ())
    details, advice = list(map(drift_line, entries)), list(remedies.drift(entries))
    return [
        Cause("Drifted", "The cloud differs from what was applied.", since, details=details, remedies=advice)
    ]


def _under_way(view: View, known: Sequence[Cause]) -> list[Cause]:
    """What the cloud is working on, the oldest first."""
    paths = {cause.path for cause in known}
    causes = [
        Cause(
            Reason.PROGRESSING.value,
            sentence(record.wait.message if record.wait else f"it is {record.stage}"),
            timestamp(record.wait.since if record.wait else record.changed_at),
            *view.shown(record),
        )
        for record in view.records
        if record.stage is not Stage.READY and not record.container and view.shown(record).path not in paths
    ]
    return sorted(causes, key=lambda cause: cause.since)


def _no_operator(cluster: ClusterAccess, stack: Stack, leases: Attendance | None) -> Cause:
    observed = stack.status.get("observedGeneration", -1)
    what = "its delete" if stack.deleting else "this Stack" if observed < 0 else "its latest spec"
    missed = f"No operator has taken up {what}."
    guess = "Either none is running, or none serves its namespace and shard."
    if observed == stack.metadata.generation:
        missed = "No operator has answered the request to retry." if is_unseen(stack) else ""
        guess = "None runs, or its check for drift is slow."
    message = f"{missed} {leases.message if leases else guess}".strip()
    remedies = [operator_log(cluster)]
    if not (leases and leases.served):
        shard = stack_shard(stack.metadata.labels)
        run = shell("hearth", "run", *(["--shard", shard] if shard else []), *cluster.flags)
        remedies.append(Remedy("Or run one here", run))
    return Cause("OperatorNotRunning", message, stack.metadata.deletion_timestamp or "", remedies=remedies)


async def _without_stack(view: View) -> Diagnosis:
    """As after a finalizer was removed by force."""
    if view.head is None:
        held = f"cannot be read: {view.fault}."
    else:
        held = f"still holds {counted(view.size, 'resource')}."
    fate = "Its delete goes on while an operator runs." if view.deleting else "Nothing in it is changed."
    remedy = Remedy("To steer it, apply the Stack again and", view.hearth("claim"))
    if drop := await ledger_remedies.for_copy(view):
        held, fate = "is a copy of another Stack's.", "Nothing in it is changed."
    message = f"Its ledger {view.ledger_id} {held} {fate}"
    causes = [Cause("LedgerOrphaned", message, remedies=drop or [remedy])]
    causes += [
        Cause(wait.reason.value, wait.message, timestamp(wait.since), *view.shown(r))
        for r in view.records
        if (wait := r.wait) and wait.reason not in PLAIN
    ]
    return Diagnosis("orphaned", "is gone, but its ledger is not.", causes)


async def _dependants(cluster: ClusterAccess, stack: Stack) -> list[str]:
    if any(blocker["reason"] == Reason.HAS_DEPENDANTS for blocker in stack.status.get("blockers", ())):
        with suppress(KubeRefusal):
            heads = ledger_heads(cluster.kube, cluster.namespace, dependency_label(stack.name))
            return sorted([chunk[0] async for head in heads if (chunk := chunk_of(head))])
    return []
