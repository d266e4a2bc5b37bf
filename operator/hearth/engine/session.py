"""What an engine's steps share: the ledger, the login, and the loop that repeats a step until it ends."""

import asyncio
import math
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AbstractAsyncContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import TypeVar, cast

from hearth.cloud.client import Cloud
from hearth.cloud.errors import Unavailable
from hearth.cloud.wire import Api, Identity, Json, Request
from hearth.engine.ledger.ledger import Ledger, random_id
from hearth.engine.ledger.store import Fenced
from hearth.engine.model.goals import Event, Host
from hearth.engine.model.record import Policy, Record, Stage
from hearth.engine.model.report import Action
from hearth.engine.runtime.context import RecordContext
from hearth.engine.runtime.control import Control, Interrupted
from hearth.engine.runtime.redaction import Redactor
from hearth.engine.runtime.waits import Subject, Waits
from hearth.engine.steps.ownership import Ownership
from hearth.resources.base import ResourceType
from hearth.resources.catalog import find_type
from hearth.resources.heat.nested_template import NESTED_TEMPLATE
from hearth.resources.outcomes import Blocked, Reason, Waiting
from hearth.template.errors import TemplateError

T = TypeVar("T")

_FIRST_RETRY = 0.5
_RETRY_GROWTH = 1.6
_LONGEST_RETRY = 60.0
_TEMPLATE_RETRY = 600.0
_QUICKEST_POLL = 0.1
_SLOWEST_POLL = 6.4
_POLLS_PER_AGE = 5
_LONGEST_REST = 0.5
_OBJECTS_AS_PROOF = 5
# All Stacks share the threads, and each thread that runs yaql has a process of its own.
_THREADS_PER_STACK = 2

mutations: ContextVar[list[None] | None] = ContextVar("mutations", default=None)
"""Where it is set, gains an entry for each call of this task that may have changed the cloud."""
working_on: ContextVar[str] = ContextVar("working_on", default="")
"""The path that this task's calls are for."""
_stepping: ContextVar[list[Subject] | None] = ContextVar("stepping", default=None)
"""Emptied when the step ends, since the tasks that it spawned inherit it and may outlive it."""


class Session:
    def __init__(self, ledger: Ledger, host: Host) -> None:
        self.ledger = ledger
        self.host = host
        self.control = Control()
        self.redact = Redactor()
        for record in ledger:
            self.redact.learn_record(record)
        self.waits = Waits(ledger, host, self.redact)
        self.doomed: dict[str, Record] = {}
        """The records that this attempt is removing."""
        self.retained: set[str] = set()
        """Those of them that stay in the cloud, by their own policy or that of a nested stack around them."""
        self.pending: dict[str, Action] = {}
        """The paths that this attempt has yet to bring into place."""
        self.named: set[str] = set()
        """The ids that the plan under way has resolved names to."""
        self.landed_late: Counter[str] = Counter()
        """How many surplus copies have been removed, by the record that they copied."""
        self.root = ""
        """The Stack's NAME/ID, once it has been planned."""
        self.retried_at = 0.0
        """When a user last asked for a retry."""
        self.cloud: Cloud | None = None
        self.candidates: dict[str, Record] = {}
        """Records of objects that are being looked over for adoption, and are not in the ledger yet."""
        self.adopting: set[str] = set()
        """The ids that the goal asks to adopt."""
        self.taken_over: set[str] = set()
        """The records that this engine has adopted itself. A stored one may be from before a release."""
        self.losses: dict[tuple[str, bool], str] = {}
        """What the latest plan would lose, by a record's id and whether its object goes altogether."""
        self.claims: frozenset[str] = frozenset()
        """The entries `PATH@ID` by which a person says that an unmarked object is the Stack's."""
        self._ownership = self.control, Ownership(self)
        self._unsaved: set[str] = set()
        self._stale_login = False
        self._login = asyncio.Lock()
        self._threads = asyncio.Semaphore(_THREADS_PER_STACK)

    @property
    def ownership(self) -> Ownership:
        if self._ownership[0] is not self.control:
            self._ownership = self.control, Ownership(self)
        return self._ownership[1]

    def type_of(self, record: Record) -> ResourceType:
        if found := find_type(record.type):
            return found
        if record.container:
            return NESTED_TEMPLATE
        raise Blocked(Reason.INTERNAL_ERROR, f"The package that adds {record.type} is no longer installed.")

    def context(self, record: Record) -> RecordContext:
        return RecordContext(self, record)

    def new_record(self, path: str, type_name: str) -> Record:
        """Not in the ledger until it is put."""
        record = Record(
            id=random_id(self.host.random, 10),
            serial=self.ledger.next_serial(),
            path=path,
            type=type_name,
            state=Stage.CREATING,
            changed_at=self.host.now(),
        )
        self.redact.stamp(record)
        return record

    def move(self, record: Record, state: Stage) -> None:
        if record.state is not state:
            record.state, record.changed_at = state, self.host.now()
            self.host.on_change()
        self.redact.stamp(record)
        self.ledger.put(record)

    async def save(self, record: Record) -> None:
        """If it fails, the record's next step waits for it: that would take its own notes for durable."""
        self._unsaved.add(record.id)
        await self.ledger.save(record)
        self._unsaved.discard(record.id)

    def doubt(self, record: Record) -> None:
        """A create call of this record has an unknown outcome."""
        record.posting, record.settles_at = False, self.host.now() + self.host.settle_time

    def policy_of(self, record: Record) -> Policy:
        head = self.ledger.head
        if record.policy is Policy.EXTERNAL or record.copy_of:
            return record.policy
        owner = self.ledger.get(record.owner)
        retained = record.id in self.retained or (owner and owner.id in self.retained and owner.may_exist)
        return Policy.RETAIN if retained or (head.deleting and head.retain) else record.policy

    def is_departing(self, record: Record) -> bool:
        """Whether its object is about to be deleted."""
        removed = record.id in self.doomed and not record.abandoned
        return removed and self.policy_of(record) in (Policy.DELETE, Policy.SNAPSHOT)

    def tell(self, reason: str, record: Record, what: str = "", *, warning: bool = False) -> None:
        message = f"{what or reason} {record.path} ({record.type} {record.physical_id})."
        self.host.on_event(Event(reason, self.redact(message), self.redact.path(record.path), warning))

    async def offload(self, work: Callable[[], T]) -> T:
        async with self._threads:
            self.control.check()
            return cast(T, await self.host.offload(work))

    async def persist(self, subject: Subject, step: Callable[[], Awaitable[T]]) -> T:
        """Repeat a step until it returns. Only an interruption or a lost ledger ends it otherwise."""
        loop = asyncio.get_running_loop()
        started, backoff = loop.time(), _FIRST_RETRY
        while True:
            self.control.check()
            self.ledger.check_writer()
            working_on.set(self.redact.path(subject.path))
            asked = loop.time()
            try:
                with _step_of(subject):
                    result = await step()
            except (Interrupted, Fenced):
                raise
            except Waiting as waiting:
                self.waits.waiting(subject, waiting)
                delay = _poll_delay(started, asked, loop.time()) if waiting.after is None else waiting.after
            except Exception as error:
                self.waits.failed(subject, error)
                delay = backoff * self.host.random.uniform(0.6, 1.0)
                backoff = min(backoff * _RETRY_GROWTH, _LONGEST_RETRY)
                if isinstance(error, Unavailable) and error.retry_after:
                    delay, started = error.retry_after, loop.time()
                elif isinstance(error, TemplateError):
                    delay = _TEMPLATE_RETRY
            else:
                self.waits.clear(subject)
                return result
            await self.control.nap(delay, subject.key)

    async def attend(self, record: Record, step: Callable[[RecordContext], Awaitable[T]]) -> T:
        """Repeat a step on one record, logged in where it needs that, and keep the notes that it makes."""

        async def attempt() -> T:
            try:
                if record.id in self._unsaved:
                    await self.save(record)
                ctx = await self.enter(record)
                return await self.ownership.guard(record, lambda: step(ctx))
            finally:
                if record in self.ledger:
                    self.ledger.put(record)

        return await self.persist(Subject.of(record), attempt)

    async def enter(self, record: Record) -> RecordContext:
        """The record's context, once the credentials are known to be ones that can speak for its object."""
        if self.type_of(record).in_cloud:
            user = (await self.login()).identity.user_id
            if record.user_id not in ("", user) and record.may_exist:
                message = (
                    f"It belongs to user {record.user_id}, and the credentials are those of user {user}."
                )
                raise Blocked(Reason.CLOUD_MISMATCH, message)
        return self.context(record)

    async def login(self) -> Cloud:
        async with self._login:
            if self.cloud is None or self._stale_login:
                async with self.interruptible():
                    cloud = Cloud(await self.host.connect(), self, self.ledger.head.id)
                await self._pin(cloud)
                self.cloud, self._stale_login = cloud, False
            return self.cloud

    def forget_login(self) -> None:
        self._stale_login = True

    def objects(self) -> list[Record]:
        """The records that may have something in the cloud."""
        return [r for r in self.ledger if r.may_exist and in_cloud(r)]

    async def _pin(self, cloud: Cloud) -> None:
        head, found = self.ledger.head, cloud.identity
        pinned = head.cloud
        if pinned and _place(pinned) != _place(found) and (objects := self.objects()):
            moved = replace(pinned, cloud=found.cloud)
            if _place(moved) != _place(found) or not await self._sees_any(cloud, objects):
                raise Blocked(
                    Reason.CLOUD_MISMATCH,
                    f"The Stack's objects are in {_place(pinned)}, "
                    f"and the credentials are for {_place(found)}. "
                    "Nothing is changed until they match again.",
                )
        head.cloud = found
        self.ledger.put_head()

    async def _sees_any(self, cloud: Cloud, objects: list[Record]) -> bool:
        """Whether another Keystone address leads to the same cloud. Only its objects can show that."""
        listed = [
            (r, c) for r in objects if (c := self.type_of(r).collection) and c.marked_by and r.physical_id
        ]
        for record, collection in listed[:_OBJECTS_AS_PROOF]:
            if await collection.get(cloud, record.physical_id):
                return True
        return False

    # The cloud client's gate.

    def check(self, mutating: bool) -> None:
        self.control.check()
        if mutating:
            self.ledger.check_writer()
            self.host.permit()
            if (sent := mutations.get()) is not None:
                sent.append(None)

    async def before_mutation(self, request: Request) -> None:
        await self.ledger.fence()
        await self.ownership.admit(request)

    def saw(self, found: Json) -> None:
        self.ownership.saw(found)

    def interruptible(self) -> AbstractAsyncContextManager[object]:
        return self.control.interruptible()

    @contextmanager
    def awaiting(self, api: Api) -> Iterator[None]:
        subjects, seconds = _stepping.get() or (), self.host.slow_call

        def overdue() -> None:
            for subject in subjects:
                self.waits.failed(subject, Unavailable(api, f"no reply for {seconds:g} s so far"))

        timer = asyncio.get_running_loop().call_later(seconds, overdue)
        try:
            yield
        finally:
            timer.cancel()


@contextmanager
def _step_of(subject: Subject) -> Iterator[None]:
    outer, subjects = _stepping.get(), [subject]
    _stepping.set(subjects)
    try:
        yield
    finally:
        subjects.clear()
        _stepping.set(outer)


def in_cloud(record: Record) -> bool:
    """Without raising for a type that is no longer installed."""
    return not record.container and getattr(find_type(record.type), "in_cloud", True)


def _place(identity: Identity) -> str:
    return f"project {identity.project_id} of region {identity.region} at {identity.cloud}"


def _poll_delay(started: float, asked: float, now: float) -> float:
    """A share of the time waited so far, ending on a common tick so that polls can share a list call.

    A service that is slow to answer is asked less often, since polls compete with the work that they await.
    """
    wanted = max((now - started) / _POLLS_PER_AGE, min(now - asked, _LONGEST_REST), _QUICKEST_POLL)
    period: float = min(_QUICKEST_POLL * 2 ** int(math.log2(wanted / _QUICKEST_POLL)), _SLOWEST_POLL)
    delay = period - now % period
    return delay if delay > period / 4 else delay + period
