"""What `hearth doctor` has to say about one thing, and what to do about it."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from hearth.engine.runtime.waits import explain
from hearth.query.errors import is_the_operators_rule
from hearth.resources.core.outcomes import Blocked, Reason

PATIENCE = 20.0
"""Seconds for one check, so that a silent service holds up no other."""

_ADVICE = {
    Reason.INVALID_TEMPLATE: "Mend the template, or give the values that it lacks with --parameter or -e.",
    Reason.REFERENCE_NOT_FOUND: "Give a name or an id that this project has, or make the object first.",
    Reason.REJECTED: "Take that out of the template, or ask the cloud's operator to offer it.",
    Reason.FORBIDDEN: "Ask the cloud's operator for a role that may do this, or use other credentials.",
    Reason.SERVICE_UNAVAILABLE: "Try again later. If it lasts, compare with `openstack catalog list`.",
    Reason.CREDENTIALS_INVALID: "Mend clouds.yaml in the Secret.",
}


@dataclass(frozen=True)
class Finding:
    """An error will keep a Stack from working, and anything else is a warning. `path` is a resource's."""

    reason: str
    message: str
    advice: str
    path: str = ""
    is_error: bool = True

    @classmethod
    def of(cls, error: Exception, path: str = "") -> "Finding":
        """With the reason that a Stack would show."""
        blocked = explain(error)
        advice = _ADVICE.get(blocked.reason, f"See {blocked.reason} in the manual's page on troubleshooting.")
        if is_the_operators_rule(str(blocked)):
            advice = "Have an administrator change the operator's settings, or give another address."
        return cls(blocked.reason.value, str(blocked), advice, path)


@asynccontextmanager
async def in_time(whom: str) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(PATIENCE):
            yield
    except TimeoutError:
        raise Blocked(Reason.SERVICE_UNAVAILABLE, f"{whom} gave no reply in {PATIENCE:g} s.") from None
