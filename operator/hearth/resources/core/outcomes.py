"""How a step says that it is not finished. The engine names the wait, reports it and tries again."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from hearth.text.entries import format_entries


class Reason(StrEnum):
    """Why something waits. These names are public: they appear in conditions and blockers."""

    INVALID_TEMPLATE = "InvalidTemplate"
    CREDENTIALS_INVALID = "CredentialsInvalid"
    CLOUD_MISMATCH = "CloudMismatch"
    LEDGER_UNREADABLE = "LedgerUnreadable"
    OWNERSHIP_UNCONFIRMED = "OwnershipUnconfirmed"
    REFERENCE_NOT_FOUND = "ReferenceNotFound"
    SERVICE_UNAVAILABLE = "ServiceUnavailable"
    QUOTA_EXCEEDED = "QuotaExceeded"
    REJECTED = "Rejected"
    FORBIDDEN = "Forbidden"
    IN_USE = "InUse"
    RESOURCE_ERROR = "ResourceError"
    NEEDS_ADMIN = "NeedsAdmin"
    TIMED_OUT = "TimedOut"
    INTERNAL_ERROR = "InternalError"
    ROLLED_BACK = "RolledBack"
    CANCELLED = "Cancelled"

    SOURCE_NOT_READY = "SourceNotReady"
    DEPENDENCY_NOT_READY = "DependencyNotReady"
    HAS_DEPENDANTS = "HasDependants"
    MOVE_PENDING = "MovePending"
    APPROVAL_REQUIRED = "ApprovalRequired"
    DELETION_PROTECTED = "DeletionProtected"
    SUSPENDED = "Suspended"
    HIBERNATING = "Hibernating"
    HOOK_PENDING = "HookPending"
    SETTLING = "Settling"
    PROGRESSING = "Progressing"


@dataclass(frozen=True, slots=True)
class Holder:
    """What keeps an object from being deleted. `behind` is whose it is: a port's server, for instance.

    `type` is in lower case, as the `openstack` client spells it: `port`, `floating ip`, `volume snapshot`.
    """

    type: str
    id: str
    name: str = ""
    behind: "Holder | None" = None
    stack: str = ""
    """With `path`, where another Stack of the namespace has it. The engine fills both in."""
    path: str = ""

    def __str__(self) -> str:
        own = f"{self.type} {self.name} ({self.id})" if self.name else f"{self.type} {self.id}"
        return f"{own} of {self.behind}" if self.behind else own


def replace_hint(path: str, object_id: str) -> str:
    """The end of a sentence, for what only a new object can mend."""
    entry = format_entries([f"{path}@{object_id}"])
    return f"have {path} made anew with the annotation hearth-operator.io/replace: {entry}"


class Waiting(Exception):
    """All is well but the cloud needs time. A new message counts as progress, so keep clocks out of it.

    The step runs again after `after` seconds, or at the engine's own pace. An `expected` wait has an end of
    its own, and is never reported as timed out.
    """

    def __init__(self, message: str, *, after: float | None = None, expected: bool = False) -> None:
        super().__init__(message)
        self.after = after
        self.expected = expected


class Unanswered(Waiting):
    """Nothing shows that anyone is at work, so it is stuck after `stuckAfter` rather than `timeout`."""


class SignalRefused(Exception):
    """The signal is malformed, or cannot be kept. The message goes back to its sender."""


class Retrying(Waiting):
    """A failed request is being repeated, so an earlier blocker stands until the outcome is known."""


class Blocked(Exception):
    """The step failed. It is stuck at once if the answer is `final` for now, and otherwise after a while."""

    def __init__(
        self, reason: Reason, message: str, *, held_by: Sequence[Holder] = (), final: bool = True
    ) -> None:
        super().__init__(message)
        self.reason = reason
        self.held_by = tuple(held_by)
        self.final = final


class InUse(Blocked):
    """Other objects hold this one. Give them all: the engine leaves out those that the Stack is removing."""

    def __init__(self, holders: Sequence[Holder]) -> None:
        super().__init__(Reason.IN_USE, "held by " + ", ".join(map(str, holders)), held_by=holders)


class Botched(Blocked):
    """A create call was refused half way. As after a lost reply, `find` looks for what it has left."""


class Failed(Blocked):
    """The object is in an error state that does not clear. One that was never ready is made again."""

    def __init__(self, message: str) -> None:
        super().__init__(Reason.RESOURCE_ERROR, message)
