"""A Stack's status, as a pure function of what is known now and of the status that is stored.

Times are carried over from the stored status, so that nothing is rewritten at rest or after a restart.
Conditions follow Flux: those that are true when something is amiss are left out otherwise.
"""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from hearth.cloud.wire import Json
from hearth.engine.model.goals import DriftPolicy
from hearth.engine.model.report import Blocker, Report, Verb
from hearth.kube.objects.stack import Stack
from hearth.kube.status import summaries
from hearth.kube.status.summaries import filled, located, shorten, timestamp
from hearth.resources.core.outcomes import Blocked, Reason

# Flux and Helm fail a rollout on Stalled, so these are stuck only during a delete.
PLAIN_WAITS = frozenset(
    {
        Reason.SOURCE_NOT_READY,
        Reason.DEPENDENCY_NOT_READY,
        Reason.HAS_DEPENDANTS,
        Reason.MOVE_PENDING,
        Reason.APPROVAL_REQUIRED,
        Reason.SUSPENDED,
        Reason.DELETION_PROTECTED,
        Reason.HIBERNATING,
        Reason.HOOK_PENDING,
    }
)
DOING = {"CREATE": "creating", "UPDATE": "updating", "DELETE": "deleting", "ROLLBACK": "rolling back"}
DOING |= {"SUSPEND": "suspending", "RESUME": "resuming", "RESTORE": "restoring"}
_FROM_THE_LEDGER = ("lastAppliedRevision", "lastAttemptedRevision", "resources", "progress", "outputs")
_Condition = tuple[str, str, str]
"""Status, reason and message."""


@dataclass(frozen=True)
class Standing:
    """`wait` is what the Stack waits for outside the engine. `report` is None without a ledger of its own."""

    stack: Stack
    wait: Blocked | None = None
    report: Report | None = None
    in_place: bool = False
    """True while the cloud holds all of the applied revision, even if a newer one waits."""
    handled: str = ""
    """The request to reconcile that has been answered."""
    request: Json | None = None
    """The state of the latest request to Heat's API."""


def build_status(standing: Standing, now: float) -> tuple[Json, float | None]:
    """The status, and when it changes by time alone."""
    stack, report = standing.stack, standing.report
    blockers, changes_at = _blockers(standing, now)
    verb = _verb(standing)
    stuck = [blocker for blocker in blockers if blocker.stuck]
    complete = bool(report and report.complete and not blockers and verb is not Verb.DELETE)
    paused = bool(blockers) and blockers[0].reason in PLAIN_WAITS
    at_rest = paused and standing.in_place and verb is not Verb.DELETE and not (report and report.plan)

    conditions: dict[str, _Condition] = {}
    drift, drifted = _drift(standing)
    if complete and drift and drifted:
        conditions["Ready"] = "True", "Succeeded", f"Applied, but the cloud has drifted: {drifted[2]}"
    elif report and complete:
        count = f"All {report.total} resources are" if report.total != 1 else "The one resource is"
        conditions["Ready"] = (
            "True",
            "Succeeded",
            f"{count} in place{', and hibernating' * (verb is Verb.SUSPEND)}.",
        )
    else:
        cause = _cause(blockers) if blockers else (Reason.PROGRESSING.value, _progress(verb, report))
        conditions["Ready"] = "False", *cause
        if stuck or not paused:
            conditions["Stalled" if stuck else "Reconciling"] = "True", *cause
    if nested := [blocker for blocker in stuck if blocker.nested]:
        conditions["NestedStackStuck"] = "True", *_cause(nested)
    if drifted:
        conditions["Drifted"] = drifted

    ledger_id = stack.ledger_id
    same_ledger = ledger_id and ledger_id == stack.status.get("ledgerId")
    kept = {name: stack.status.get(name) for name in _FROM_THE_LEDGER if same_ledger}
    outcome = "FAILED" if stuck else "COMPLETE" if complete or at_rest else "IN_PROGRESS"
    if verb is Verb.ROLLBACK and [blocker.reason for blocker in stuck] == [Reason.ROLLED_BACK]:
        outcome = "COMPLETE"
    status = {
        "observedGeneration": stack.metadata.generation,
        "ledgerId": ledger_id,
        "lastHandledReconcileAt": standing.handled or stack.status.get("lastHandledReconcileAt"),
        "phase": f"{verb}_{outcome}",
        "conditions": [
            condition(stack.condition(kind), stack.metadata.generation, kind, found, now)
            for kind, found in conditions.items()
        ],
        "blockers": [summaries.blocker(blocker) for blocker in blockers[: summaries.MOST_BLOCKERS]],
        "drift": drift,
        "request": standing.request or (stack.request and stack.status.get("request")),
    }
    return filled(status | (_summary(report, verb) if report else kept)), changes_at


def _summary(report: Report, verb: Verb) -> Json:
    deleting = report.operation is verb is Verb.DELETE
    return {
        "lastAppliedRevision": report.applied_revision,
        "lastAttemptedRevision": report.attempted_revision,
        "resources": {"total": report.total, "ready": report.ready, "remaining": report.remaining},
        "progress": f"{report.remaining} left" if deleting else f"{report.ready}/{report.total}",
        "nestedStacks": summaries.nested_stacks(report.nested_stacks),
        "plan": report.plan and summaries.plan(report.plan),
    } | summaries.outputs(report.outputs)


def _verb(standing: Standing) -> Verb:
    stack = standing.stack
    if stack.deleting:
        return Verb.DELETE
    refused = standing.wait and standing.wait.reason is Reason.INVALID_TEMPLATE
    if refused and standing.report and standing.report.applied_revision:
        return Verb.UPDATE
    if standing.report:
        return standing.report.operation
    before = stack.status.get("phase", "") if stack.ledger_id else ""
    return next((verb for verb in Verb if verb is not Verb.DELETE and before.startswith(verb)), Verb.CREATE)


def _blockers(standing: Standing, now: float) -> tuple[list[Blocker], float | None]:
    stack, wait, report = standing.stack, standing.wait, standing.report
    found = [Blocker("", "", "", wait.reason, str(wait), now, wait.final, wait.held_by)] if wait else []
    if report and not (wait and wait.reason is Reason.DELETION_PROTECTED):  # nothing else is tried then
        if plan := report.plan:
            message = (
                f"Plan {plan.id} needs approval: see status.plan, then run `hearth approve {stack.name}`."
            )
            found.append(Blocker("", "", plan.id, Reason.APPROVAL_REQUIRED, message, now, False))
        found += report.blockers
        found += (entry for entry in report.progress if entry.reason is Reason.SETTLING)

    stuck_after = stack.spec.patience.stuck_after
    # The ledger keeps no time for a wait that has no record. A new spec starts the clock anew.
    same_spec = stack.status.get("observedGeneration") == stack.metadata.generation
    stored = stack.status.get("blockers", ()) if same_spec else ()
    earlier = {(old.get("path"), old.get("reason")): old["since"] for old in stored if "since" in old}
    deadlines = [report.changes_at] if report and report.changes_at else []
    for index, blocker in enumerate(found):
        if blocker.reason is Reason.SETTLING:
            continue
        plain, since = blocker.reason in PLAIN_WAITS, blocker.since
        if (began := earlier.get((blocker.path, blocker.reason))) and began != timestamp(since):
            since = min(since, datetime.fromisoformat(began).timestamp())
        can_stick = stack.deleting or not plain
        stuck = can_stick and ((blocker.stuck and not plain) or now >= since + stuck_after)
        found[index] = dataclasses.replace(blocker, since=since, stuck=stuck)
        deadlines += [since + stuck_after] if can_stick and not stuck else []
    return sorted(found, key=lambda blocker: not blocker.stuck), min(deadlines, default=None)


def _cause(blockers: Sequence[Blocker]) -> tuple[str, str]:
    first = blockers[0]
    others = f" (and {len(blockers) - 1} more in status.blockers)" if len(blockers) > 1 else ""
    return first.reason.value, shorten(located(first.path, first.message)) + others


def _progress(verb: Verb, report: Report | None) -> str:
    doing = DOING[verb].capitalize()
    if not report or not report.total or verb in (Verb.SUSPEND, Verb.RESUME, Verb.RESTORE):
        return f"{doing}."
    oldest = f" {report.progress[0].path}: {report.progress[0].message}" if report.progress else ""
    return shorten(f"{doing}: {report.remaining} of {report.total} resources remain.{oldest}")


def _drift(standing: Standing) -> tuple[list[Json], _Condition | None]:
    stack, report = standing.stack, standing.report
    is_asleep = report and report.operation is Verb.SUSPEND
    if stack.deleting or is_asleep or stack.spec.drift is DriftPolicy.IGNORE or not stack.ledger_id:
        return [], None
    stored = stack.condition("Drifted")
    if report is None or report.drift is None:
        entries = stack.status.get("drift", [])
        condition = (stored["status"], stored["reason"], stored["message"]) if stored else None
    else:
        entries = summaries.drift(report.drift)
        condition = ("True", "DriftDetected", _drift_message(entries, len(report.drift))) if entries else None
    if report and report.drift_error and not entries:
        condition = "Unknown", "CheckFailed", shorten(report.drift_error)
    return entries, condition


def _drift_message(entries: Sequence[Json], count: int) -> str:
    lines = [_drift_line(entry) for entry in entries[:3]]
    return shorten("; ".join(lines)) + (f"; and {count - len(lines)} more." if count > len(lines) else ".")


def _drift_line(entry: Json) -> str:
    if "property" not in entry:
        return f"{entry['path']} is gone"
    line = f"{entry['path']}: {entry['property']} is {entry['actual']}, expected {entry['expected']}"
    return (
        f"{line} (a repair did not put it back, and is not repeated)" if entry.get("repairFailed") else line
    )


def condition(stored: Json, generation: int, kind: str, found: _Condition, now: float) -> Json:
    status, reason, message = found
    since = stored["lastTransitionTime"] if stored.get("status") == status else timestamp(now)
    return {
        "type": kind,
        "status": status,
        "reason": reason,
        "message": message,
        "lastTransitionTime": since,
        "observedGeneration": generation,
    }
