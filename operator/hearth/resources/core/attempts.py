"""Requests that a service accepts at once and carries out later, or does not.

A volume can fall back to `available` after a 202, and a server to ERROR after a 204. Only what is seen after
the request counts against it: an error from before is no reason to give up.
"""

from typing import NoReturn

from hearth.cloud.wire import Json
from hearth.resources.core.context import Context
from hearth.resources.core.outcomes import Blocked, Reason, Retrying, Waiting

_NOTES = "attempts"


class Attempts:
    """The tries at one operation, kept in the record. Losing them costs one more try at worst."""

    def __init__(self, ctx: Context, operation: str) -> None:
        self._ctx = ctx
        self._operation = operation

    @property
    def begun(self) -> bool:
        return bool(self._notes)

    @property
    def is_open(self) -> bool:
        """Whether a request was accepted and its outcome is not known yet."""
        return "sent_at" in self._notes

    @property
    def age(self) -> float:
        """Seconds since the request that is still open, or zero."""
        return self._ctx.now() - float(self._notes["sent_at"]) if self.is_open else 0.0

    def sent_within(self, seconds: float) -> bool:
        """Whether a request is still open, and younger than this."""
        return self.is_open and self.age < seconds

    def accepted(self) -> None:
        self._note({**self._notes, "sent_at": self._ctx.now()})

    def sent(self, message: str) -> NoReturn:
        """The service accepted the request, and its outcome is to be waited for."""
        self.accepted()
        self.wait(message)

    def wait(self, message: str) -> NoReturn:
        raise (Retrying if self._notes.get("failures") else Waiting)(message)

    def keeps_failing(self) -> bool:
        """Call when the object is at rest and the work is not done. True means: report it, and send nothing.

        The first failure is not reported, since its cause, such as an outage, is often over by now.
        """
        if not self.is_open:
            return False
        failures: int = self._notes.get("failures", 0) + 1
        self._note({"failures": failures})
        return failures > 1

    def block_if_failing(self, message: str) -> None:
        if self.keeps_failing():
            raise Blocked(Reason.RESOURCE_ERROR, message)

    def end(self) -> None:
        self._ctx.data.get(_NOTES, {}).pop(self._operation, None)
        if not self._ctx.data.get(_NOTES):
            self._ctx.data.pop(_NOTES, None)

    @property
    def _notes(self) -> Json:
        notes: Json = self._ctx.data.get(_NOTES, {}).get(self._operation, {})
        return notes

    def _note(self, notes: Json) -> None:
        self._ctx.data.setdefault(_NOTES, {})[self._operation] = notes


def busy(ctx: Context, message: str) -> Waiting:
    """For an object that is at work, on whichever operation."""
    failed = any(notes.get("failures") for notes in ctx.data.get(_NOTES, {}).values())
    return (Retrying if failed else Waiting)(message)


def forget_attempts(ctx: Context) -> None:
    """For a record whose object is made again."""
    ctx.data.pop(_NOTES, None)
