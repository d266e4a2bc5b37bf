"""One open ledger, and the engine that works on it."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import msgspec

from hearth.cloud.traffic import Channel
from hearth.engine.engine import Engine
from hearth.engine.ledger.ledger import Ledger
from hearth.engine.ledger.store import Fenced, StoreUnavailable
from hearth.engine.model.goals import Event, Goal, Host
from hearth.engine.model.states import Stage
from hearth.engine.runtime.control import Interrupted
from hearth.kube.ledgers.annex import Annex, SecretArchive
from hearth.kube.ledgers.log import Log
from hearth.kube.ledgers.partners import WatchedPartners
from hearth.kube.ledgers.secrets import Notes
from hearth.kube.ledgers.store import SecretStore
from hearth.kube.objects.stack import Stack
from hearth.kube.processor import Evaluations
from hearth.kube.signals.heirs import heir_labels
from hearth.kube.signals.listener import stack_url
from hearth.kube.sources.texts import SourceNotReady
from hearth.kube.stacks.changeover import Changeover
from hearth.kube.stacks.clouds import Access
from hearth.kube.stacks.home import ClusterHome
from hearth.kube.stacks.requests import Requests
from hearth.kube.stacks.runtime import Runtime
from hearth.kube.stacks.snapshots import read_copies


def unusable_secret(name: str, state: str = "does not exist") -> SourceNotReady:
    return SourceNotReady(f"Secret {name} {state}. It should hold the cloud's credentials.")


class OpenLedger:
    """The engine does not run until it is given a goal. `on_end` is called when it stops by itself."""

    def __init__(
        self,
        runtime: Runtime,
        store: SecretStore,
        ledger: Ledger,
        on_change: Callable[[], None],
        on_event: Callable[[Event], None],
        on_end: Callable[[], None],
    ) -> None:
        self.store, self.ledger, self.head = store, ledger, ledger.head
        self.notes = Notes.of(ledger.head)
        self.finished = ledger.head.finished
        """True once the stored ledger says so. The head in memory can be ahead of that."""
        self.failure: BaseException | None = None
        store.ledger_id, store.head_labels = ledger.head.id, self.notes.labels()
        store.further_head_labels = partial(heir_labels, ledger.head)
        settings = runtime.settings
        self._evaluations = Evaluations()
        self.changeover = Changeover(on_change)
        self._annex = Annex(runtime.kube, store.namespace, store.stack, ledger.head.id)
        host = Host(
            self._connect,
            offload=self._evaluations.run,
            permit=runtime.permit,
            on_change=on_change,
            on_event=on_event,
            await_dependants=self.changeover.wait,
            identify=lambda holders: runtime.neighbours.identify(store.namespace, self.notes.stack, holders),
            signal_url=stack_url(settings.signal_url, store.namespace, self.notes.stack),
            archive=SecretArchive(self._annex, settings.limits),
            copies=partial(read_copies, runtime.kube, store.namespace, self.notes.stack, settings.limits),
            partners=WatchedPartners(runtime.references, store.namespace, self.notes.stack),
            home=ClusterHome(
                runtime.kube, store.namespace, self.notes.stack, settings.namespaces, settings.limits
            ),
            settle_time=settings.settle_time,
            limits=settings.limits,
        )
        self.engine = Engine(ledger, host)
        self.log = Log(self._annex, ledger, self.engine.redact)
        self.requests = Requests(self.engine, ledger, self.log, self.note)
        self._on_end, self._on_event = on_end, on_event
        self._warning = ""
        self._access: Access | str = self.notes.secret
        self._unsaved = False
        self._request, self._checks_at_request = "", -1
        self._task: asyncio.Task[None] | None = None

    @property
    def running(self) -> bool:
        return self._task is not None and not self._task.done()

    def is_owned_by(self, stack: Stack) -> bool:
        return self.notes.stack_uid == stack.metadata.uid

    async def note(self, **changes: Any) -> None:
        """Returns once these and all earlier notes are durable."""
        notes = msgspec.structs.replace(self.notes, **changes)
        if notes != self.notes or self._unsaved:
            self.notes, self._unsaved = notes, True
            self.head.keeper = self.head.keeper | msgspec.structs.asdict(notes)
            self.store.head_labels = notes.labels()
            await self.ledger.save_head()
            self._unsaved = False

    async def fence_if_busy(self) -> None:
        """Shut out an earlier writer that may still be at work. A ledger at rest is not written."""
        if self._task is None and (
            self.head.deleting or any(r.stage is not Stage.READY for r in self.ledger)
        ):
            await self.ledger.fence()

    def use(self, access: Access | str) -> None:
        """Sets the credentials. A string is the name of a credentials Secret that is missing."""
        if access != self._access:
            if isinstance(access, Access) and isinstance(self._access, Access):
                access.follow_change()
            self._access = access
            if self._task:
                self.engine.reconnect()

    def want(self, goal: Goal) -> None:
        self.engine.want(goal)
        if self.engine.interrupted:
            self._evaluations.call_off(Interrupted)
        if self._task is None:
            self.log.start()
            self._task = asyncio.create_task(self.engine.run())
            self._task.add_done_callback(self._ended)

    def request(self, token: str) -> None:
        """Retry and check for drift, once for each token."""
        if token != self._request:
            self._request, self._checks_at_request = token, self.engine.drift_checks
            if isinstance(self._access, Access):
                self._access.retry()
            self.engine.retry(token)

    @property
    def owes_drift_check(self) -> bool:
        return self.engine.drift_checks == self._checks_at_request

    async def close(self) -> None:
        """Stops the engine between steps, and flushes the ledger if it is still ours to write."""
        try:
            if self._task:
                self._task.remove_done_callback(self._ended)
                self._evaluations.call_off(Interrupted)
                with suppress(Fenced, StoreUnavailable):
                    await self.engine.stop()
            await self.log.close()
            await self._annex.settle()
        finally:
            self.drop()

    def drop(self) -> None:
        """Stops the engine at once, whatever is in flight."""
        if self._task:
            self._task.remove_done_callback(self._ended)
            self._task.add_done_callback(lambda task: task.cancelled() or task.exception())
            self._task.cancel()
        self.log.drop()
        self.ledger.close()

    async def _connect(self) -> Channel:
        if isinstance(access := self._access, str):
            raise unusable_secret(access)
        try:
            return await access.connect()
        finally:
            if access.warning not in ("", self._warning):
                self._on_event(Event("CredentialsWarning", access.warning, warning=True))
            self._warning = access.warning

    def _ended(self, task: asyncio.Task[None]) -> None:
        self.failure = RuntimeError("the engine was cancelled") if task.cancelled() else task.exception()
        self.finished = self.failure is None and self.head.finished
        self._on_end()
