"""Tells when an update has stopped for good while an object that let go for it is still out of service.

A change that fails is undone by `steps/taking_back.py`. This is for the rest: the change itself was made, and
what has failed is a later step, without which the lender cannot take back. Only a rollback mends that.
"""

from dataclasses import dataclass

from hearth.engine.model.report import Blocker
from hearth.engine.operations.attempt import Attempt
from hearth.resources.core.outcomes import Reason

# Seconds. The first kind needs other inputs anyway, and the second may pass by itself or be mended.
_PATIENCE = {
    **dict.fromkeys((Reason.REJECTED, Reason.INVALID_TEMPLATE, Reason.REFERENCE_NOT_FOUND), 10.0),
    **dict.fromkeys((Reason.QUOTA_EXCEEDED, Reason.FORBIDDEN, Reason.NEEDS_ADMIN), 900.0),
    **dict.fromkeys((Reason.RESOURCE_ERROR, Reason.IN_USE), 900.0),
}


@dataclass
class Stranding:
    LOOK_EVERY = 2.0
    attempt: Attempt
    _since: float | None = None

    def has_lasted(self, failure: Blocker | None) -> bool:
        """To be asked at every look, with the Stack's first failure if it has one."""
        now = self.attempt.contexts.host.now()
        if not (failure and failure.reason in _PATIENCE and self._is_at_rest() and self._has_lenders()):
            self._since = None
            return False
        self._since = now if self._since is None else self._since
        return now >= self._since + _PATIENCE[failure.reason]

    def _is_at_rest(self) -> bool:
        return all(each.wait.stuck or each.expected for each in self.attempt.retries.waits.entries.values())

    def _has_lenders(self) -> bool:
        """An old copy that has a successor is not missed. A loan to another Stack names no taker."""
        ledger, doomed = self.attempt.ledger, self.attempt.fates.doomed
        return any(any(each.lent.values()) and ledger.whole(each).id not in doomed for each in ledger)
