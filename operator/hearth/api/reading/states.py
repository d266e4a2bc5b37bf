"""The state of a stack and of each of its resources, in Heat's words."""

from typing import NamedTuple

import msgspec

from hearth.engine.ledger.ledger import ancestors
from hearth.engine.model.record import Record, Sleep
from hearth.engine.model.states import Stage
from hearth.engine.runtime.waits import PLAIN
from hearth.kube import names
from hearth.kube.objects.stack import Stack
from hearth.kube.status.building import PLAIN_WAITS
from hearth.kube.status.summaries import located
from hearth.query.view import View

INITIAL = "INIT_COMPLETE"
_SLEEP = {
    Sleep.SUSPENDING: "SUSPEND_IN_PROGRESS",
    Sleep.ASLEEP: "SUSPEND_COMPLETE",
    Sleep.RESUMING: "RESUME_IN_PROGRESS",
    Sleep.RESUMED: "RESUME_COMPLETE",
}


class State(NamedTuple):
    name: str
    reason: str = ""

    @property
    def action(self) -> str:
        return self.name.partition("_")[0]

    @property
    def status(self) -> str:
        return self.name.partition("_")[2]


def stack_state(stack: Stack) -> State:
    """A request shows from the moment that it is stored, before the operator has seen it."""
    request, status = stack.request, stack.status
    is_seen = status.get("observedGeneration") == stack.metadata.generation
    message = stack.condition("Ready").get("message", "") if is_seen else "It has been asked for."
    if request is None:
        unseen = "DELETE" if stack.deleting else "UPDATE" if status.get("lastAppliedRevision") else "CREATE"
        return State(str(status.get("phase")) if is_seen else f"{unseen}_IN_PROGRESS", message)
    told = status.get("request", {})
    if told.get("id") != request.id:
        has_failed = is_seen and stack.condition("Stalled")  # it has no ledger to note that in
        told = {"state": f"{request.action}_{'FAILED' if has_failed else 'IN_PROGRESS'}"}
    state = State(told["state"], told.get("message") or message)
    if state.status == "IN_PROGRESS" and request.cancel == "Rollback":
        return State("ROLLBACK_IN_PROGRESS", state.reason)
    return State(state.name, message) if state.name == "DELETE_FAILED" else state


def unhealthy(stack: Stack | None) -> dict[str, str]:
    """The reasons, by `@` and a record's id."""
    try:
        return msgspec.json.decode(stack.annotation(names.UNHEALTHY) if stack else "", type=dict[str, str])
    except (ValueError, RecursionError):
        return {}


class States:
    """Of one Stack's resources. A nested stack's follows from what is in it."""

    def __init__(self, view: View) -> None:
        self._view, self._marked = view, unhealthy(view.stack)
        self._stack = stack_state(view.stack) if view.stack else State("DELETE_COMPLETE")
        self._is_final = bool(view.stack and view.stack.request) and self._stack.status == "FAILED"
        self._failures = self._find_failures()
        self._failed: dict[str, str] = {}
        self._busy: set[str] = set()
        self._latest: dict[str, float] = {}
        for path, message in self._failures.items():
            for above in ancestors(path):
                self._failed.setdefault(above, located(path, message))
        for record in view.records:
            is_busy, moment = record.stage is not Stage.READY, max(record.born_at, record.updated_at)
            for above in ancestors(record.path):
                self._latest[above] = max(self._latest.get(above, 0), moment)
                self._busy.update([above] * is_busy)

    def of(self, path: str, record: Record | None) -> State:
        failure = self._failures.get(self._view.redact.path(path)) or self._failed.get(path)
        if record is None:
            return State("CREATE_FAILED", failure) if failure else State(INITIAL)
        if (mark := self._marked.get(f"@{record.id}")) is not None:
            return State("CHECK_FAILED", mark)
        if self._stack.action == "CHECK" and record.stage is Stage.READY:
            return (
                State("CHECK_FAILED", failure)
                if failure
                else State(self._stack.name.replace("FAILED", "COMPLETE"))
            )
        is_busy = record.stage is not Stage.READY or (record.container and path in self._busy)
        action = self._action(record)
        if failure and (is_busy or record.container or record.wait):
            return State(f"{action}_FAILED", failure)
        if is_busy and self._is_final and not record.wait and action != "DELETE":
            return State(f"{action}_FAILED", "It was stopped, since the stack has failed.")
        if is_busy:
            return State(f"{action}_IN_PROGRESS", record.wait.message if record.wait else "")
        head = self._view.head
        return State(_SLEEP[head.sleep] if head and head.sleep else f"{action}_COMPLETE")

    def updated_at(self, record: Record) -> float:
        """0 if it has never been updated. As in Heat, each update of a stack counts for those in it."""
        if not (record.container and record.was_ready and self._view.head):
            return record.updated_at
        history = self._view.head.history
        moments = [
            record.updated_at,
            self._latest.get(record.path, 0),
            history.changed_at if history.delivered else 0,
        ]
        return max((moment for moment in moments if moment > record.changed_at), default=0)

    def _action(self, record: Record) -> str:
        if record.is_going or (record.container and self._view.deleting):
            return "DELETE"
        head = self._view.head
        if head and head.sleep in (Sleep.SUSPENDING, Sleep.RESUMING) and record.stage is Stage.READY:
            return State(_SLEEP[head.sleep]).action
        return "UPDATE" if record.stage is Stage.UPDATING or self.updated_at(record) else "CREATE"

    def _find_failures(self) -> dict[str, str]:
        view = self._view
        waits = ((r.path, r.wait) for r in view.records if r.wait and r.wait.reason not in PLAIN)
        found = {view.redact.path(path): wait.message for path, wait in waits if wait.stuck}
        if self._stack.status == "FAILED":
            request = view.status.get("request", {}).get("failures", ())
            stuck = [each for each in view.blockers if each["reason"] not in PLAIN_WAITS]
            for each in stuck if self._stack.action == "DELETE" else (*request, *stuck):
                found.setdefault(each.get("path", ""), each.get("message", ""))
        return found
