"""Writes a Stack's status when it changes, and tells of the changes that matter in events."""

import time
from typing import Any

from hearth.cloud.wire import Json
from hearth.engine.model.goals import Event
from hearth.kube.client.api import Kube
from hearth.kube.client.errors import KubeError
from hearth.kube.objects.stack import Stack
from hearth.kube.status.building import PLAIN_WAITS, Standing, build_status
from hearth.kube.status.events import Recorder
from hearth.kube.status.fitting import NO_ROOM, fitted, is_too_large, room_for_status, stored_size
from hearth.resources.core.outcomes import Reason

_BETWEEN_PROGRESS_WRITES = 2.0
_REDISCOVERY = 10.0
_WITHOUT_ROOM = 600.0
_FOUND_BY_A_PASS = {
    Reason.ROLLED_BACK,
    Reason.CANCELLED,
    Reason.OWNERSHIP_UNCONFIRMED,
    Reason.LEDGER_UNREADABLE,
    *PLAIN_WAITS,
} - {Reason.APPROVAL_REQUIRED, Reason.HOOK_PENDING}


class Publisher:
    def __init__(self, kube: Kube, recorder: Recorder) -> None:
        self._kube = kube
        self._recorder = recorder
        self._written_at = 0.0
        self._rediscovering_until = 0.0
        self._measured: object = None
        self._room = 0.0

    def expect_rediscovery(self) -> None:
        """A new engine needs a moment to find again what the last one was waiting for."""
        self._rediscovering_until = time.time() + _REDISCOVERY

    async def publish(self, standing: Standing) -> float | None:
        """Returns the time at which to call again even if nothing happens."""
        stack, now = standing.stack, time.time()
        stored = stack.status
        status, changes_at = build_status(standing, now)
        status = fitted(status, self._room_beside(stack))
        if now < self._rediscovering_until and _merely_forgot(stored, status):
            return self._rediscovering_until
        self._rediscovering_until = 0.0
        if status == stored:
            return changes_at
        if _gist(status) == _gist(stored) and now < self._written_at + _BETWEEN_PROGRESS_WRITES:
            return self._written_at + _BETWEEN_PROGRESS_WRITES
        same_stack = {"op": "test", "path": "/metadata/uid", "value": stack.metadata.uid}
        try:
            await self._kube.patch(
                f"{stack.path}/status", [same_stack, {"op": "add", "path": "/status", "value": status}]
            )
        except KubeError as error:
            if not is_too_large(error):
                raise
            return self._shrink(status, now)
        self._written_at = now
        self._tell(stored, status)
        stored.clear()
        stored.update(status)
        return changes_at

    def _tell(self, stored: Json, status: Json) -> None:
        phase = status["phase"] if _differ(stored, status, "phase", "lastAppliedRevision") else ""
        if news := _news(stored, status):
            self._recorder.record(news, phase)
        elif phase:
            ready = _conditions(status)["Ready"]
            self._recorder.log(
                Event(ready["reason"], ready["message"], warning=phase.endswith("FAILED")), phase
            )
        if status.get("drift") and status["drift"] != stored.get("drift"):
            drifted = _conditions(status)["Drifted"]
            self._recorder.record(Event(drifted["reason"], drifted["message"], warning=True))

    def _room_beside(self, stack: Stack) -> float:
        # Measuring a large spec for each report would cost more than the report.
        measured = stack.metadata.uid, stack.metadata.generation, dict(stack.metadata.annotations)
        if measured != self._measured:
            self._measured, self._room = measured, room_for_status(stack)
        return self._room

    def _shrink(self, refused: Json, now: float) -> float:
        """This cluster takes less than was reckoned with. Gives the time of the next attempt."""
        if (size := stored_size(refused)) <= self._room:
            self._room = size // 2
            return now
        message = "The Stack is so large that no status fits beside it. Move its template to spec.source."
        self._recorder.record(Event(NO_ROOM, message, warning=True))
        return now + _WITHOUT_ROOM


def _conditions(status: Json) -> dict[str, Json]:
    return {condition["type"]: condition for condition in status.get("conditions", ())}


def _gist(status: Json) -> Any:
    """All but the counts and the wording of progress."""
    conditions = [(kind, found["status"], found["reason"]) for kind, found in _conditions(status).items()]
    minor = ("conditions", "resources", "progress", "nestedStacks")
    return conditions, {name: value for name, value in status.items() if name not in minor}


def _differ(stored: Json, status: Json, *fields: str) -> bool:
    return any(stored.get(field) != status.get(field) for field in fields)


def _merely_forgot(stored: Json, status: Json) -> bool:
    """True if the new status only lacks blockers that a new engine has not met again yet."""
    same_request = not _differ(stored, status, "observedGeneration", "lastHandledReconcileAt", "request")
    progressing = _conditions(status)["Ready"]["reason"] == Reason.PROGRESSING
    reasons = {blocker["reason"] for blocker in stored.get("blockers", ())}
    return same_request and progressing and bool(reasons - _FOUND_BY_A_PASS)


def _news(stored: Json, status: Json) -> Event | None:
    before, after = _conditions(stored), _conditions(status)
    ready, phase = after["Ready"], status["phase"]
    if "blockers" in status:
        same_reason = ready["reason"] == before.get("Ready", {}).get("reason")
        if not same_reason or ("Stalled" in after) != ("Stalled" in before):
            return Event(ready["reason"], ready["message"], warning="Stalled" in after)
    elif _differ(stored, status, "phase", "lastAppliedRevision"):
        return Event(phase.title().replace("_", ""), ready["message"])
    return None
