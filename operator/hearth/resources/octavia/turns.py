"""One change at a time per load balancer.

Octavia refuses every change below a load balancer that is not ACTIVE. Rather than each resource finding that
out for itself, a Stack's resources share one look at it, and whoever sees it free has the turn. This is only
memory: after a restart, or against another client, a refusal is still just a wait.
"""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from hearth.cloud.client import Cloud
from hearth.cloud.services.octavia import LOAD_BALANCERS
from hearth.resources.api import Conflict, Context, Json
from hearth.resources.core.outcomes import Blocked, InUse, Reason, Retrying, Waiting
from hearth.resources.octavia.objects import STATUS, fetch, is_pending

_QUICKEST_LOOK = 0.1
_SLOWEST_LOOK = 5.0
_LOOKS_PER_AGE = 5
_BUSY_WORDS = ("immutable", "invalid state")
_TAKEN: Json = {STATUS: "PENDING_UPDATE"}


class BalancerInError(Blocked):
    def __init__(self, label: str, balancer_id: str, more: str = "", *, final: bool = True) -> None:
        message = (
            f"Load balancer {label} is in ERROR, so Octavia refuses every change to it and below it.{more} "
            f"An admin can mend it with: openstack loadbalancer failover {balancer_id}"
        )
        super().__init__(Reason.RESOURCE_ERROR, message, final=final)


class Turns:
    def __init__(self, cloud: Cloud, balancer_id: str) -> None:
        self.id = balancer_id
        self.label = balancer_id
        self.can_cascade = True
        """Until its provider has declined to."""
        self._cloud = cloud
        self._looking = asyncio.Lock()
        self._seen: Json | None = None
        self._fresh_until = 0.0
        self._busy_since = 0.0

    @staticmethod
    def of(ctx: Context, balancer_id: str) -> "Turns":
        return ctx.cloud.shared((Turns, balancer_id), lambda: Turns(ctx.cloud, balancer_id))

    async def take(self, *, even_in_error: bool = False) -> Json:
        """Returns the load balancer, once it is at rest and the turn is the caller's."""
        async with self._looking:
            if self._seen is None or _now() >= self._fresh_until:
                self._note(await fetch(self._cloud, LOAD_BALANCERS, self.id))
            balancer = self._seen
            if balancer is None:
                raise Blocked(Reason.REFERENCE_NOT_FOUND, f"Load balancer {self.label} no longer exists.")
            if is_pending(balancer):
                raise self._waiting()
            if balancer[STATUS] == "ERROR" and not even_in_error:
                raise BalancerInError(self.label, self.id)
            # A turn that is never used, because its step was cut short, lapses.
            self._seen, self._fresh_until = _TAKEN, _now() + _SLOWEST_LOOK
            return balancer

    @contextmanager
    def changing(self) -> Iterator[None]:
        """Around the calls of a turn."""
        is_used = True
        try:
            yield
        except InUse:  # those that hold it need the turn, to let go
            is_used = False
            raise
        except Conflict as refusal:
            if any(words in refusal.detail.lower() for words in _BUSY_WORDS):
                raise self._waiting() from refusal
            raise
        finally:
            self._seen = _TAKEN if is_used else None
            self._busy_since, self._fresh_until = _now(), _now() + _QUICKEST_LOOK

    def _waiting(self) -> Waiting:
        status = self._seen[STATUS] if self._seen and is_pending(self._seen) else "PENDING_UPDATE"
        message = f"Load balancer {self.label} is {status}, and takes one change at a time."
        # Another resource's turn is no news, and must not hide what blocked this one.
        return (Retrying if self._seen is _TAKEN else Waiting)(message, after=self._pace())

    def _note(self, balancer: Json | None) -> None:
        if not (balancer and is_pending(balancer) and self._busy_since):
            self._busy_since = _now()
        if balancer and balancer.get("name"):
            self.label = f"{balancer['name']} ({self.id})"
        self._seen, self._fresh_until = balancer, _now() + self._pace()

    def _pace(self) -> float:
        return min(max((_now() - self._busy_since) / _LOOKS_PER_AGE, _QUICKEST_LOOK), _SLOWEST_LOOK)


def _now() -> float:
    return asyncio.get_running_loop().time()
