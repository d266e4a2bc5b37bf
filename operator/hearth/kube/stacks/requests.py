"""Gives a request to Heat's API the end that Heat would: a final state, by a deadline.

The engine never gives up. So when a create or an update fails, this cancels its change, with or without a
rollback, and the Stack rests until the next request. A delete is reported as failed, and goes on.
"""

import time
from collections.abc import Awaitable, Callable
from dataclasses import replace

from msgspec import structs

from hearth.cloud.wire import Json
from hearth.engine.engine import Engine
from hearth.engine.ledger.ledger import Ledger
from hearth.engine.model.record import Sleep
from hearth.engine.model.report import Blocker, Report
from hearth.engine.operations.rollback import cancellation, why_not
from hearth.kube.ledgers.log import Log
from hearth.kube.ledgers.secrets import Notes, Outcome
from hearth.kube.objects.references import NamespaceReader
from hearth.kube.objects.snapshot import SNAPSHOTS, Snapshot
from hearth.kube.objects.stack import Request, Stack
from hearth.kube.status import summaries
from hearth.kube.status.building import PLAIN_WAITS, Standing
from hearth.kube.status.summaries import MOST_BLOCKERS, filled, located, shorten
from hearth.resources.core.outcomes import Reason

_CHANGES = ("CREATE", "UPDATE", "RESTORE")
_CANCELLED, _LATE = "It was cancelled.", "The time is up."
# An outage may end before the deadline, and the others tell of an earlier request.
_NO_FAILURES = (Reason.SERVICE_UNAVAILABLE, Reason.ROLLED_BACK, *PLAIN_WAITS)
_LONGEST_MESSAGE = 1000


class Requests:
    """Of one open ledger. `note` changes its notes durably."""

    def __init__(
        self, engine: Engine, ledger: Ledger, log: Log, note: Callable[..., Awaitable[None]]
    ) -> None:
        self._engine, self._ledger, self._head, self._log, self._note = engine, ledger, ledger.head, log, note
        self._outcome = Notes.of(ledger.head).outcome or Outcome("")
        self._heard, self._checks, self._began_at = "", 0, 0
        self._snapshot: Snapshot | None = None

    def hear(self, stack: Stack) -> None:
        """Before the engine is given its goal, so that the start is logged first."""
        if not (request := stack.request) or request.id == self._heard:
            return
        self._heard, self._began_at = request.id, self._head.history.in_place
        if self._outcome.request != request.id:
            self._outcome, started = Outcome(request.id), f"The {request.action.lower()} has begun."
            self._log.tell_state(request.id, f"{request.action}_IN_PROGRESS", request.at.timestamp(), started)
            if request.action == "CHECK":
                self._checks = self._engine.drift_checks
                self._engine.check()

    async def look_at_snapshot(self, reader: NamespaceReader, stack: Stack) -> None:
        """The reader wakes the Stack when the snapshot's conditions change."""
        if (request := stack.request) and self._state(request) == "SNAPSHOT_IN_PROGRESS":
            found = await reader.get(SNAPSHOTS, request.snapshot, _status)
            self._snapshot = Snapshot.parse(found) if found else None

    async def follow(self, standing: Standing) -> tuple[Standing, float | None]:
        """Adds the request's state, once that is durable. Also gives the time of its deadline."""
        stack, request, report = standing.stack, standing.stack.request, standing.report
        assert request and report
        if request.id != self._heard:
            return standing, None
        since = self._outcome.states[-1][1] if self._outcome.states else request.at.timestamp()
        deadline = since + stack.spec.patience.timeout
        if self._state(request).endswith("IN_PROGRESS"):
            self._advance(request, standing, report, is_late=time.time() >= deadline)
        state, outcome = self._state(request), self._outcome
        cancel = self._cancellation(request)
        await self._note(**filled({"cancel": cancel, "outcome": outcome.states and outcome}))
        status = {
            "id": request.id,
            "state": state,
            "message": outcome.states[-1][2] if outcome.states else "",
            "failures": [{"path": path, "message": message} for path, message in outcome.failures],
        }
        if outcome.states and filled(status) != stack.status.get("request"):
            # A client that has seen the state takes any later event for that of its next request.
            for each in outcome.states:
                self._log.tell_state(request.id, *each)
            await self._log.flush()
        standing = replace(standing, report=self._explained(report), request=filled(status))
        return standing, deadline if state.endswith("IN_PROGRESS") else None

    def _state(self, request: Request) -> str:
        return self._outcome.states[-1][0] if self._outcome.states else f"{request.action}_IN_PROGRESS"

    def _advance(self, request: Request, standing: Standing, report: Report, *, is_late: bool) -> None:
        history, action, wait = self._head.history, self._state(request).partition("_")[0], standing.wait
        blockers = [Blocker("", "", "", wait.reason, str(wait), 0, wait.final)] if wait else []
        blockers += report.blockers
        failures = [(b.path, b.message) for b in blockers if b.stuck and b.reason not in _NO_FAILURES]
        can_cancel = not history.delivered or (request.cancel == "Rollback" and self._way_back(request))
        if action in _CHANGES and request.cancel and can_cancel:
            failures = [("", _CANCELLED)]
        elif action in _CHANGES and history.rollback and not wait:  # the engine has turned back by itself
            failures = failures or [("", history.rollback.cause or _CANCELLED)]
        elif (
            not (failures := self._own_failures(action, report) or failures)
            and not wait
            and self._is_complete(action, report)
        ):
            self._enter(f"{action}_COMPLETE", f"The {action.lower()} is complete.")
        elif is_late and not failures:
            waits = [*blockers, *report.progress]
            failures = [(each.path, f"{_LATE} {each.message}") for each in waits] or [("", _LATE)]
        if failures:
            self._fail(action, failures, request, standing)

    def _own_failures(self, action: str, report: Report) -> list[tuple[str, str]]:
        """Those that are no blockers of the Stack."""
        if action == "CHECK" and self._engine.drift_checks > self._checks:
            return _findings(report)
        if action == "ROLLBACK" and not self._head.history.rollback:
            return [("", "The earlier inputs are lost.")]
        if action == "SNAPSHOT":
            stalled = (
                self._snapshot.condition("Stalled")
                if self._snapshot
                else {"message": "The snapshot is gone."}
            )
            return [("", stalled["message"])] if stalled else []
        return []

    def _is_complete(self, action: str, report: Report) -> bool:
        head, history = self._head, self._head.history
        if action == "ROLLBACK":
            return bool(history.rollback and history.rollback.done)
        if action == "CHECK":
            return self._engine.drift_checks > self._checks
        if action == "SNAPSHOT":
            return bool(self._snapshot and self._snapshot.is_ready)
        if action in ("SUSPEND", "RESUME"):
            return head.sleep is Sleep.ASLEEP if action == "SUSPEND" else not head.sleep.is_dormant
        is_settled = report.complete and not (report.blockers or self._engine.planning)
        return action in _CHANGES and is_settled and history.delivered and not history.rollback

    def _fail(
        self, action: str, failures: list[tuple[str, str]], request: Request, standing: Standing
    ) -> None:
        kept = tuple((path, shorten(message, _LONGEST_MESSAGE)) for path, message in failures[:MOST_BLOCKERS])
        cause, history, api = located(*kept[0]), self._head.history, standing.stack.spec.heat_api
        is_asked = request.cancel == "Rollback" if request.cancel else api and api.rollback
        if is_asked and action in _CHANGES and not standing.wait:
            if not history.delivered:
                self._engine.amend(cancel=cancellation(self._head, rollback=True))
            elif request.cancel:  # a failure to delete what is old is no reason to undo what is new
                self._engine.amend(rollback=self._way_back(request))
        goes_back = action in _CHANGES and history.rollback and not standing.wait
        self._outcome = structs.replace(self._outcome, failures=kept)
        if not (goes_back and request.cancel):
            self._enter(f"{action}_FAILED", cause)
        if goes_back:
            self._enter("ROLLBACK_IN_PROGRESS", cause)

    def _way_back(self, request: Request) -> str:
        """The request to roll back a change whose new resources are all ready. Empty if there is none."""
        is_possible = self._began_at not in (0, self._head.history.in_place) and not why_not(
            self._head, self._began_at
        )
        return f"{self._began_at}@{request.id}" if is_possible else ""

    def _enter(self, state: str, message: str) -> None:
        states = self._outcome.states
        if state == "ROLLBACK_COMPLETE":
            message = f"It is rolled back. {states[-1][2]}"
        self._outcome = structs.replace(self._outcome, states=(*states, (state, time.time(), message)))

    def _cancellation(self, request: Request) -> str:
        """What has let go for a failed change is first put back."""
        has_failed = self._state(request) == f"{request.action}_FAILED" and request.action in _CHANGES
        if has_failed and not any(record.lent for record in self._ledger):
            return cancellation(self._head, rollback=False)
        return ""

    def _explained(self, report: Report) -> Report:
        """To someone who reads the Stack's conditions, the failure says more than that it was stopped."""
        if not self._outcome.failures:
            return report
        message = (
            f"{located(*self._outcome.failures[0])} The Stack rests until the next update through Heat's API."
        )
        blockers = [
            replace(b, message=message) if b.reason is Reason.CANCELLED else b for b in report.blockers
        ]
        return replace(report, blockers=blockers)


def _status(snapshot: Json) -> object:
    return snapshot.get("status")


def _findings(report: Report) -> list[tuple[str, str]]:
    def told(entry: Json) -> str:
        if "property" not in entry:
            return "It is gone."
        return f"Its {entry['property']} is {entry['actual']}, and not {entry['expected']}."

    entries = summaries.drift(report.drift or ())
    return [(each["path"], told(each)) for each in entries] + [("", report.drift_error)] * bool(
        report.drift_error
    )
