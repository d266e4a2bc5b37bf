"""The one task of one Stack name. It sleeps until something it depends on changes, and never gives up."""

import asyncio
import contextvars
import logging
import math
import random
import time
from collections.abc import Callable

from hearth.cloud.wire import Json
from hearth.engine.inbox import Inbox
from hearth.engine.ledger.ledger import Ledger
from hearth.engine.ledger.store import Fenced, StoreUnavailable
from hearth.engine.plan.outputs import is_mended
from hearth.kube import logs, names, processor
from hearth.kube.client.errors import KubeConflict, KubeError, KubeMissing, KubeRefusal
from hearth.kube.leadership.shards import NotHandedOver, stack_shard
from hearth.kube.ledgers.store import SecretStore
from hearth.kube.objects.stack import Stack
from hearth.kube.signals.listener import NotOpenYet
from hearth.kube.sources.flux.reader import FluxReader
from hearth.kube.stacks.custody import Custody
from hearth.kube.stacks.open_ledger import OpenLedger
from hearth.kube.stacks.reconciler import Reconciler
from hearth.kube.stacks.runtime import Runtime
from hearth.kube.status.building import Standing
from hearth.kube.status.events import Recorder
from hearth.kube.status.publisher import Publisher
from hearth.resources.core.outcomes import Blocked, Reason

# Seconds
_HEAD_START = 0.1
_BETWEEN_REPORTS = 0.25
_TIME_TO_PLAN = 10.0
_RESYNC_WHEN_WAITING = 30.0
_FIRST_RETRY = 0.2
_LONGEST_RETRY = 15.0
_FAILURES_FORGOTTEN_AFTER = 60.0
_REPORTING_SHARE = 0.02
_REQUESTS = (
    names.APPROVE,
    names.CLAIM,
    names.REPLACE,
    names.ABANDON,
    names.RECOVER,
    names.REQUESTED_AT,
    names.ROLLBACK,
    names.CANCEL,
    names.CONTINUE,
    names.RESTORE,
)
_log = logging.getLogger(__name__)


class Worker:
    """It ends, and calls `on_exit`, once there is neither a Stack nor a delete to finish."""

    def __init__(self, runtime: Runtime, namespace: str, name: str, on_exit: Callable[[], None]) -> None:
        self.busy_since = math.inf
        self.stack: Stack | None = None
        """As last read, with the status that was last written."""
        self._seen: object = None
        self._marks = 0
        """What the watch last showed of the Stack, and how many of Hearth's marks were on it."""
        self._runtime = runtime
        self._on_exit = on_exit
        self._subject = logs.LogSubject(f"{namespace}/{name}")
        self._recorder = Recorder(runtime.events)
        self._reader = FluxReader(runtime.artifacts, runtime.source_watches, namespace, self.wake)
        self._custody = Custody(runtime, namespace, name, self._recorder, self._wrap_ledger)
        self._reconciler = Reconciler(runtime, name, self._reader, self._custody, self._recorder)
        self._publisher = Publisher(runtime.kube, self._recorder)
        self._signal = asyncio.Event()
        self._pass_at, self._report_at, self._next_report = 0.0, math.inf, 0.0
        self._doubtful_chunks: dict[int, str] = {}
        self._wait: Blocked | None = None
        self._reportable = False
        self._patient_until = 0.0
        self._concluded: object = None
        self._reported_in_place = False
        self._retry_delay, self._failed_at = _FIRST_RETRY, -math.inf
        self._task = asyncio.create_task(self._run(), context=contextvars.Context())

    @property
    def has_work(self) -> bool:
        return self._pass_at == 0 or self.busy_since < math.inf

    @property
    def stuck_since(self) -> float:
        """Counted from the last reply, since a tenant can make a pass long by naming many objects."""
        return max(self.busy_since, self._reader.read_at)

    def wake(self) -> None:
        self._pass_at = 0.0
        self._signal.set()

    def resync(self) -> None:
        """Read the Stack and check its ledger again, since the watches may have missed a change."""
        if opened := self._custody.opened:
            self._doubtful_chunks |= dict.fromkeys(opened.store.indexes(), "")
        self.wake()

    def inbox(self) -> Inbox | None:
        """None if this Stack has no ledger to act on. Raises `NotOpenYet`."""
        if (opened := self._custody.opened) and opened.running:
            return opened.engine.inbox
        if not self._reportable or self._pass_at == 0:
            raise NotOpenYet
        return None

    def notice_stack(self, metadata: Json, gone: bool) -> None:
        """Hearth's writes of status, finalizer and ledger id need no pass. A removal of the last two does."""
        annotations, finalizers = metadata.get("annotations") or {}, metadata.get("finalizers") or ()
        seen = [gone, metadata["uid"], metadata.get("generation"), metadata.get("deletionTimestamp")]
        seen += [stack_shard(metadata.get("labels")), names.ORPHAN_FINALIZER in finalizers]
        seen += map(annotations.get, _REQUESTS)
        marks = (names.STACK_FINALIZER in finalizers) + (names.LEDGER_ID in annotations)
        if seen != self._seen or marks < self._marks:
            self.wake()
        self._seen, self._marks = seen, marks

    def notice_chunk(self, index: int, version: str) -> None:
        self._doubtful_chunks[index] = version
        self._signal.set()

    async def stop(self) -> None:
        """The engine ends between two steps. Cancelling this is as safe as a crash."""
        self._task.cancel()
        await asyncio.wait([self._task])
        await self._custody.close()

    def drop(self) -> None:
        self._task.cancel()
        self._reader.forget()
        if opened := self._custody.opened:
            opened.drop()

    def _wrap_ledger(self, store: SecretStore, ledger: Ledger) -> OpenLedger:
        opened = OpenLedger(self._runtime, store, ledger, self._report_soon, self._recorder.record, self.wake)
        self._subject.redact, self._recorder.log = opened.engine.redact, opened.log.tell
        self._publisher.expect_rediscovery()
        return opened

    def _report_soon(self) -> None:
        # Progress can wait its turn. The end of the work is what everyone is waiting for.
        opened = self._custody.opened
        urgent = (self._is_in_place() and not self._reported_in_place) or (
            opened and opened.changeover.is_due
        )
        due = 0.0 if urgent else self._next_report
        if due < self._report_at:
            self._report_at = due
            self._signal.set()

    def _is_in_place(self) -> bool:
        opened = self._custody.opened
        return bool(opened and opened.head.complete and not opened.engine.planning)

    async def _run(self) -> None:
        logs.subject.set(self._subject)
        processor.namespace.set(self._reader.namespace)
        while True:
            self._signal.clear()
            self.busy_since = time.monotonic()
            try:
                await self._turn()
            except Exception as error:
                await self._recover(error)
            self.busy_since = math.inf
            if self._reportable or self._reconciler.stack:
                self.stack = self._reconciler.stack
            idle = self._reportable and not self._reconciler.stack and not self._custody.opened
            if idle and not self._signal.is_set():
                self._reader.forget()
                return self._on_exit()
            due = min(self._pass_at, self._report_at if self._reportable else math.inf)
            timer = asyncio.get_running_loop().call_later(due - time.monotonic(), self._signal.set)
            await self._signal.wait()
            timer.cancel()

    async def _turn(self) -> None:
        if 0 < self._pass_at <= time.monotonic():
            self.resync()
            self._signal.clear()
        try:
            await self._check_ledger()
        except Exception:
            self._pass_at = math.inf  # Or the retry would not wait.
            raise
        if self._pass_at == 0:
            await self._pass()
        if self._reportable and self._report_at <= time.monotonic():
            await self._report()

    async def _check_ledger(self) -> None:
        if (opened := self._custody.opened) and opened.failure:
            await self._custody.close()
            raise opened.failure
        if opened:
            for index, version in list(self._doubtful_chunks.items()):
                await opened.store.verify(index, version)
                if self._doubtful_chunks[index] == version:
                    del self._doubtful_chunks[index]
        elif self._doubtful_chunks:
            self._doubtful_chunks, self._pass_at = {}, 0.0

    async def _pass(self) -> None:
        self._pass_at, self._reportable, self._concluded = math.inf, False, None
        try:
            await self._reconciler.run()
            self._wait = None
        except Blocked as wait:
            self._wait = wait.with_traceback(None)  # Its frames hold all that the pass has read.
        except NotHandedOver as wait:
            self._pass_at = min(self._pass_at, wait.until)
            return
        stack, now = self._reconciler.stack, time.monotonic()
        resync = self._runtime.settings.resync
        # Nothing tells a Stack that is already being deleted that its CRD now is too.
        resync = min(resync, _RESYNC_WHEN_WAITING) if stack and stack.deleting else resync
        self._pass_at = min(self._pass_at, now + resync * random.uniform(0.5, 1))
        # The engine's first calls go before the first status.
        self._reportable, self._report_at = True, now + _HEAD_START
        self._next_report = max(self._next_report, self._report_at)
        self._patient_until = now + _TIME_TO_PLAN

    async def _report(self) -> None:
        stack, opened, wait = self._reconciler.stack, self._reconciler.own_ledger, self._wait
        self._report_at, self._reported_in_place = math.inf, self._is_in_place()
        if stack is None:
            return
        started = time.monotonic()
        report = opened.engine.report() if opened else None
        self._next_report = started + max(_BETWEEN_REPORTS, (time.monotonic() - started) / _REPORTING_SHARE)
        in_place = bool(opened and opened.head.complete)
        if opened and report and (report.complete or (in_place and report.rolled_back)):
            is_paused = any(each.reason is Reason.HOOK_PENDING for each in report.blockers)
            if opened.engine.planning and started < self._patient_until and not is_paused:
                # Whether it is still in place is about to be known, and Ready should not flap meanwhile.
                self._report_at = self._patient_until
                return
            if opened.head.deleting and not report.blockers:
                return  # The Stack is about to go.
            if not opened.head.deleting and not wait and self._concluded != report.outputs:
                try:
                    await self._reconciler.steering.conclude(stack, opened, report)
                    self._concluded = dict(report.outputs)
                except Blocked as blocked:
                    wait = blocked
                    self._pass_at = min(self._pass_at, time.monotonic() + _RESYNC_WHEN_WAITING)
        elif opened and report and (opened.changeover.is_awaited or is_mended(opened.head)) and not wait:
            try:
                await self._reconciler.steering.change_over(stack, opened, report)
            except Blocked as blocked:
                wait = blocked
        standing = Standing(stack, wait, report, in_place, self._reconciler.handled(stack, report))
        deadline = None
        if opened and stack.request:
            cancel = opened.notes.cancel
            standing, deadline = await opened.requests.follow(standing)
            if opened.notes.cancel != cancel:
                self.wake()
        if again := min(filter(None, (await self._publisher.publish(standing), deadline)), default=None):
            due = max(time.monotonic() + again - time.time(), self._next_report)
            self._report_at = min(self._report_at, due)

    async def _recover(self, error: Exception) -> None:
        now = time.monotonic()
        recent = now < self._failed_at + _FAILURES_FORGOTTEN_AFTER
        self._retry_delay = min(self._retry_delay * 2, _LONGEST_RETRY) if recent else _FIRST_RETRY
        self._pass_at = min(self._pass_at, now + self._retry_delay * random.uniform(0.7, 1))
        self._failed_at, self._reportable = now, False
        self._wait = self._explain(error, recent)
        try:
            if isinstance(error, Fenced):
                await self._custody.close()
            elif self._wait and (stack := self._reconciler.stack):
                await self._publisher.publish(Standing(stack, self._wait))
        except Exception as further:
            _log.warning("Cannot report that: %s", further)

    def _explain(self, error: Exception, repeated: bool) -> Blocked | None:
        """What status should say. An API server that is away, or a lost race, is not the Stack's news."""
        cause = error.__cause__ if isinstance(error, StoreUnavailable) else error
        if isinstance(cause, Fenced):
            _log.warning("Reading the ledger afresh: %s", cause)
        elif isinstance(cause, KubeConflict | KubeMissing):
            _log.log(logging.WARNING if repeated else logging.DEBUG, "Trying again. %s", cause)
        elif isinstance(cause, KubeRefusal):
            _log.warning("%s", cause)
            reason = Reason.FORBIDDEN if cause.status == 403 else Reason.REJECTED
            return Blocked(reason, self._subject.redact(str(cause))) if repeated else None
        elif isinstance(error, KubeError | StoreUnavailable):
            _log.warning("Trying again. %s", error)
        else:
            _log.error("An unexpected error. Trying again.", exc_info=error)
            message = f"The operator failed with {type(error).__name__}, and tries again. Its log has more."
            return Blocked(Reason.INTERNAL_ERROR, message, final=False)
        return None
