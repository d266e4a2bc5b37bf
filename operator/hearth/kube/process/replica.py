"""One process's turns at standing by and at being active.

Everything that can change a cloud or a Stack is made for one term of the Lease, and dropped with it.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress

from hearth.cloud.traffic import CallObserver
from hearth.cloud.wire import Json
from hearth.engine.inbox import Inbox
from hearth.kube.client.api import CONFIG_MAPS, SECRETS, STACKS, Kube, ObjectKind
from hearth.kube.client.errors import KubeError
from hearth.kube.client.watches import Watches
from hearth.kube.leadership.election import Election, Term
from hearth.kube.settings import Settings
from hearth.kube.signals.heirs import Heirs
from hearth.kube.signals.listener import Elsewhere, NotOpenYet
from hearth.kube.signals.offers import LoneDeployments
from hearth.kube.stacks.directory import Directory
from hearth.kube.stacks.fleet import Fleet
from hearth.kube.stacks.runtime import Runtime

_WATCHED = (STACKS, SECRETS, CONFIG_MAPS)
# Seconds. A call that takes longer is left for the next replica to look up, as after a crash.
_TIME_TO_FINISH_CALLS = 1.2
_TIME_TO_POST_EVENTS = 0.2
_PAUSE_AFTER_A_GAP = 2.0
_PAUSE_AFTER_AN_ERROR = 1.0
_log = logging.getLogger(__name__)


class Replica:
    """`fleet` is None while it stands by."""

    def __init__(self, kube: Kube, settings: Settings, election: Election, observer: CallObserver) -> None:
        self.settings, self.election = settings, election
        self.directory, self.heirs = Directory(), Heirs()
        self._lone = LoneDeployments(kube, settings.limits)
        self.watches = Watches(kube, settings, _WATCHED, self._notice, self._notice_gap)
        election.on_rewind = self.watches.list_again
        self.fleet: Fleet | None = None
        self._kube, self._observer = kube, observer
        self._gap = asyncio.Event()

    async def run(self) -> None:
        """Cancelling it drops all work at once."""
        while True:
            term = await self.election.next_term()
            _log.info("Active, with Lease %s", self.election.name)
            await self._lead(term)
            _log.warning(
                "Lease %s is lost, or could not be renewed in time. Standing by.", self.election.name
            )

    async def wind_down(self) -> None:
        """Stop between steps, as far as that is quick."""
        if fleet := self.fleet:
            with suppress(TimeoutError):
                async with asyncio.timeout(_TIME_TO_FINISH_CALLS):
                    await fleet.stop()
            with suppress(TimeoutError):
                async with asyncio.timeout(_TIME_TO_POST_EVENTS):
                    await fleet.runtime.events.drain()

    async def mend_gaps(self) -> None:
        """A watch that starts anew says nothing of what was deleted meanwhile."""
        while await self._gap.wait():
            await asyncio.sleep(_PAUSE_AFTER_A_GAP)
            self._gap.clear()
            try:
                for namespace in self.watches.namespaces or [""]:
                    for kind, metadata in await self.directory.vanished(self._kube, namespace):
                        self._notice(kind, metadata, True)
            except KubeError:
                self._gap.set()

    def find_inbox(self, namespace: str, stack: str) -> Inbox | None:
        """Raises `Elsewhere` or `NotOpenYet`."""
        shard = self.directory.shard_of((namespace, stack))
        if shard is None:
            if self.watches.caught_up:
                return None
            raise NotOpenYet
        if shard != self.settings.shard or not self.election.leading:
            raise Elsewhere(shard)
        if self.fleet and (worker := self.fleet.workers.get((namespace, stack))):
            return worker.inbox()
        if (namespace, stack) in self.directory.stacks or not self.fleet:
            raise NotOpenYet
        return None

    async def find_offers(self, namespace: str, stack: str, server_id: str) -> list[Json]:
        offers = await self._lone.offers(namespace, server_id)
        for (where, name), worker in list(self.fleet.workers.items()) if self.fleet else ():
            if where == namespace and name != stack:
                with suppress(NotOpenYet):
                    offers += await inbox.offers(server_id) if (inbox := worker.inbox()) else ()
        return offers

    async def _lead(self, term: Term) -> None:
        runtime = Runtime(self._kube.permitted_by(term.permit), self.settings, term.permit, self._observer)
        fleet = self.fleet = Fleet(runtime, self.directory)
        async with asyncio.TaskGroup() as group:
            services = runtime.protection.run, runtime.events.run, runtime.trusts.run, fleet.snapshots.run
            tasks = [group.create_task(_keep_running(run)) for run in services]
            try:
                for kind, metadata in self.directory.replay():
                    _tell(fleet, kind, metadata, False)
                await term.wait()
            finally:
                term.end()
                self.fleet = None
                fleet.drop()
                for task in tasks:
                    task.cancel()

    def _notice(self, kind: ObjectKind, metadata: Json, gone: bool) -> None:
        _tell(self.directory, kind, metadata, gone)
        _tell(self.heirs, kind, metadata, gone)
        _tell(self._lone, kind, metadata, gone)
        if self.fleet:
            _tell(self.fleet, kind, metadata, gone)

    def _notice_gap(self) -> None:
        self._gap.set()
        if self.fleet:
            self.fleet.resync()


def _tell(
    listener: Directory | Heirs | LoneDeployments | Fleet, kind: ObjectKind, metadata: Json, gone: bool
) -> None:
    try:
        listener.notice(kind, metadata, gone)
    except Exception:
        place = metadata.get("namespace"), metadata.get("name")
        _log.exception("A change to %s %s/%s is passed over.", kind.name, *place)


async def _keep_running(run: Callable[[], Awaitable[None]]) -> None:
    """For a task that serves every Stack, and so must outlive an error that one of them causes."""
    while True:
        try:
            return await run()
        except Exception:
            _log.exception("An unexpected error. Carrying on.")
            await asyncio.sleep(_PAUSE_AFTER_AN_ERROR)
