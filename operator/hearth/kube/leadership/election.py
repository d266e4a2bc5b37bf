"""Takes and keeps the Lease that picks the active replica.

No two clocks are compared. A standby takes over once it has seen the Lease unchanged for its whole duration.
The holder stops earlier, at a deadline counted from when it *sent* its last successful renewal.
Renewals have a thread and a loop to themselves, so that no amount of the Stacks' work comes before them.
"""

import asyncio
import logging
import secrets
import socket
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from datetime import UTC, datetime

from hearth.cloud.wire import Json
from hearth.engine.ledger.store import Fenced
from hearth.kube.client.api import Kube
from hearth.kube.client.errors import KubeConflict, KubeError, KubeMissing, KubeRefusal
from hearth.kube.leadership.leases import LABELS, LEASES, Lease, annotations
from hearth.kube.leadership.lifeline import Lifeline
from hearth.kube.logs import LastingWarning
from hearth.kube.settings import Settings

# Shares of the Lease's duration
_RENEW_EVERY = 2 / 15
_ATTEMPT = 5 / 15
_DEADLINE = 12 / 15
# Seconds
_LOOK_EVERY = 0.5
_TIME_TO_RELEASE = 3.0
_LEAST_STANDSTILL = 60.0
# Python's monotonic clock stands still while the machine is suspended.
_CLOCK = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)
_log = logging.getLogger(__name__)


def _now() -> float:
    return time.clock_gettime(_CLOCK)


class Term:
    """One unbroken spell as the active replica. Once over, it stays over. Any thread may use all but
    `end` and `wait`."""

    def __init__(self, deadline: float) -> None:
        self.ended = asyncio.Event()
        self._deadline = deadline
        self._over = False

    @property
    def holds(self) -> bool:
        return not self._over and _now() < self._deadline

    def permit(self) -> None:
        if not self.holds:
            raise Fenced("this replica no longer holds the Lease")

    def extend(self, deadline: float) -> None:
        if self.holds:
            self._deadline = deadline

    def revoke(self) -> None:
        self._over = True

    def end(self) -> None:
        self.revoke()
        self.ended.set()

    async def wait(self) -> None:
        """Until it is over."""
        while self.holds:
            with suppress(TimeoutError):
                async with asyncio.timeout(self._deadline - _now()):
                    await self.ended.wait()
        self.end()


class Election:
    """`on_rewind` is called when the Lease shows that etcd may have been restored from a backup."""

    def __init__(self, kube: Kube, settings: Settings, lifeline: Lifeline) -> None:
        self.identity = f"{socket.gethostname()}_{secrets.token_hex(6)}"
        self.name = settings.lease
        self.signal_address = ""
        self.term: Term | None = None
        self.terms = 0
        self.on_rewind: Callable[[], None] = lambda: None
        self._loop = asyncio.get_running_loop()
        self._kube, self._lifeline = kube, lifeline
        self._scope, self._duration = settings.scope, settings.lease_duration
        self._namespace = kube.connection.namespace
        self._path = LEASES.path(self._namespace, self.name)
        self._written: Json | None = None
        """The Lease, if our last write of it is known to have taken."""
        self._seen: tuple[str, float] = "", 0.0
        """Its version, and when that was first seen."""
        self._rival: Lease | None = None
        self._won = asyncio.Event()
        self._version = 0
        self._standstill = max(4 * self._duration, _LEAST_STANDSTILL)
        self._tried_at = self._worked_at = _now()

    @property
    def leading(self) -> bool:
        return self.term is not None and self.term.holds

    @property
    def stalled(self) -> bool:
        """It has stopped trying. An API server that is away does not count."""
        return _now() > self._tried_at + self._standstill

    async def next_term(self) -> Term:
        while not (self.term and self.term.holds):
            self._won.clear()
            await self._won.wait()
        return self.term

    async def begin(self) -> None:
        """The first attempt. Raises `KubeError` if this replica could never take the Lease."""
        try:
            await self._attempt(self._kube)
        except KubeConflict:
            return
        except KubeRefusal as error:
            raise KubeError(f"Cannot take Lease {self._namespace}/{self.name}. {error}") from error

    async def run(self) -> None:
        stop: Future[None] = Future()
        stop.set_running_or_notify_cancel()  # so that the thread cannot cancel it
        thread = asyncio.create_task(asyncio.to_thread(asyncio.run, self._run_until(stop)))
        try:
            while not thread.done():
                self._worked_at = _now()
                await asyncio.wait([thread], timeout=1)
        finally:
            stop.set_result(None)
            await thread

    async def _run_until(self, stop: Future[None]) -> None:
        async with Kube(self._kube.connection) as kube, asyncio.TaskGroup() as group:
            attempts = group.create_task(self._keep_trying(kube))
            await asyncio.wrap_future(stop)
            attempts.cancel()

    async def _keep_trying(self, kube: Kube) -> None:
        unreachable = LastingWarning(f"Cannot reach Lease {self._namespace}/{self.name}.")
        while True:
            await asyncio.sleep(
                self._duration * _RENEW_EVERY if self._written and self.leading else _LOOK_EVERY
            )
            if _now() > self._worked_at + self._standstill:
                continue  # The loop that does the work hangs, so another replica should have the Lease.
            try:
                async with asyncio.timeout(self._duration * _ATTEMPT):
                    await self._attempt(kube)
                unreachable.clear()
            except KubeConflict:
                pass
            except (KubeError, TimeoutError) as error:
                unreachable.log(str(error) or "No reply came in time.")
            self._tried_at = _now()

    async def release(self) -> None:
        """Call once `run` has ended. The term ends first, so nothing leaves after the Lease is free."""
        if self.term:
            self.term.end()
        try:
            async with asyncio.timeout(_TIME_TO_RELEASE):
                while (found := await self._kube.get(self._path)) and self._is_ours(found):
                    with suppress(KubeConflict):  # Our last renewal has landed meanwhile.
                        found["spec"]["holderIdentity"] = ""
                        await self._kube.replace(self._path, found)
                        _log.info("Released Lease %s/%s", self._namespace, self.name)
                        return
        except (KubeError, TimeoutError) as error:
            _log.warning("Cannot release the Lease, so it is left to run out. %s", error)

    def _is_ours(self, manifest: Json) -> bool:
        return Lease.parse(manifest).holder == self.identity

    async def _attempt(self, kube: Kube) -> None:
        found, self._written = self._written, None
        if found:
            with suppress(KubeConflict, KubeMissing):
                await self._write(kube, found)
                return
        found = await kube.get(self._path)
        before, self._version = self._version, _version(found)
        if self._version < before:
            self._tell(self.on_rewind)
            if found:
                _log.warning("The Lease has gone back in time, as when etcd is restored. All is read anew.")
                self._end_term()
        if (found and self._is_ours(found)) or self._is_free(found):
            await self._write(kube, found)

    def _end_term(self) -> None:
        if term := self.term:
            term.revoke()
            self._tell(term.end)

    def _tell(self, callback: Callable[[], None]) -> None:
        """Calls it on the loop that made this."""
        if asyncio.get_running_loop() is self._loop:
            callback()
        else:
            self._loop.call_soon_threadsafe(callback)

    def _is_free(self, found: Json | None) -> bool:
        version = found["metadata"]["resourceVersion"] if found else ""
        if version != self._seen[0]:
            self._seen = version, _now()
        # A Lease that was deleted still binds for as long as its holder may believe in it.
        if found:
            self._end_term()
            self._meet(Lease.parse(found))
        rival = self._rival
        if rival is None or not rival.holder:
            return True
        return _now() >= self._seen[1] + rival.duration or self._lifeline.proves_dead(rival.lock)

    def _meet(self, lease: Lease) -> None:
        if lease.holder and not (self._rival and self._rival.holder == lease.holder):
            _log.info("Lease %s is held by %s", lease.name, lease.holder)
            if lease.scope != self._scope and not self._lifeline.proves_dead(lease.lock):
                advice = "If both are meant to run, give one another --lease-name."
                _log.warning(
                    "Its holder serves %s, and we would serve %s. %s", lease.scope, self._scope, advice
                )
        self._rival = lease

    async def _write(self, kube: Kube, found: Json | None) -> None:
        metadata, spec = (found["metadata"], found.get("spec") or {}) if found else ({"name": self.name}, {})
        moment = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        if spec.get("holderIdentity") != self.identity:
            spec = {"acquireTime": moment, "leaseTransitions": spec.get("leaseTransitions", -1) + 1}
        said = annotations(self._scope, self.signal_address, self._lifeline.name)
        manifest = {
            "metadata": metadata
            | {"labels": metadata.get("labels", {}) | LABELS}
            | {"annotations": metadata.get("annotations", {}) | said},
            "spec": spec
            | {"holderIdentity": self.identity, "leaseDurationSeconds": self._duration, "renewTime": moment},
        }
        deadline = _now() + self._duration * _DEADLINE
        if found:
            self._written = await kube.request("PUT", self._path, manifest)
        else:
            self._written = await kube.request("POST", LEASES.path(self._namespace), manifest)
        self._rival, self._version = None, _version(self._written)
        if self.term and self.term.holds:
            self.term.extend(deadline)
        elif _now() < deadline:
            self.term, self.terms = Term(deadline), self.terms + 1
            self._tell(self._won.set)


def _version(lease: Json | None) -> int:
    text = lease["metadata"]["resourceVersion"] if lease else ""
    return int(text) if text.isdecimal() else 0
