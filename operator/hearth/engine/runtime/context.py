"""One record as its type sees it."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from operator import attrgetter
from random import Random
from typing import Any, TypeVar, cast

from hearth.cloud.client import Cloud
from hearth.cloud.markers import Marker
from hearth.cloud.traffic import Way
from hearth.cloud.wire import Json
from hearth.engine.ledger.ledger import Ledger, parent_path
from hearth.engine.model import lifecycle
from hearth.engine.model.record import Policy, Record
from hearth.engine.model.states import Stage
from hearth.engine.runtime.calls import guard
from hearth.engine.runtime.control import Control, Interrupted
from hearth.engine.runtime.login import Login
from hearth.engine.runtime.places import Places
from hearth.engine.runtime.records import Records
from hearth.engine.runtime.scratch import Fates, Memory, Prospects
from hearth.resources.core.base import ResourceType
from hearth.resources.core.outcomes import Blocked, Reason
from hearth.resources.core.schema import Props

T = TypeVar("T")

# All Stacks share the threads, and each thread that runs yaql has a process of its own.
_THREADS_PER_STACK = 2


@dataclass
class Contexts:
    """Makes the contexts of one attempt, from the parts that a type's questions are answered from."""

    records: Records
    login: Login
    memory: Memory
    control: Control
    fates: Fates
    prospects: Prospects
    _threads: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(_THREADS_PER_STACK))

    def __post_init__(self) -> None:
        self.ledger, self.host, self.redact = self.records.ledger, self.records.host, self.records.redact
        self.places = Places(self.login)

    def of(self, record: Record) -> "RecordContext":
        return RecordContext(self, record)

    async def enter(self, record: Record) -> "RecordContext":
        """The record's context, once the credentials are known to be ones that can speak for its object."""
        if record.declared.in_cloud:
            user = (await self.login(record.place)).identity.user_id
            if record.user_id not in ("", user) and record.may_exist:
                message = (
                    f"It belongs to user {record.user_id}, and the credentials are those of user {user}."
                )
                raise Blocked(Reason.CLOUD_MISMATCH, message)
        return self.of(record)

    async def offload(self, work: Callable[[], T]) -> T:
        async with self._threads:
            self.control.check()
            return cast(T, await self.host.offload(work))


def _view(path: str) -> Any:
    return property(attrgetter(path))


class RecordContext:
    ledger: Ledger = _view("contexts.ledger")
    type: ResourceType = _view("record.declared")
    type_name: str = _view("record.type")
    path: str = _view("record.path")
    id: str = _view("record.physical_id")
    generated_name: str = _view("record.name")
    props: Props = _view("record.props")
    earlier: Sequence[Props] = _view("record.earlier")
    exclusives: Sequence[str] = _view("record.exclusives")
    data: Json = _view("record.data")
    external: bool = _view("record.external")
    asleep: bool = _view("record.asleep")
    signal_url: str = _view("record.signal_url")
    random: Random = _view("contexts.host.random")
    stack_deleting: bool = _view("contexts.ledger.head.deleting")
    retried_at: float = _view("contexts.memory.retried_at")
    settle_time: float = _view("contexts.host.settle_time")

    def __init__(self, contexts: Contexts, record: Record) -> None:
        self.contexts, self.record = contexts, record

    @property
    def cloud(self) -> Cloud:
        login, place = self.contexts.login, self.record.place
        cloud = login.elsewhere.get(place) if place else login.cloud
        assert cloud, "only a type that is in the cloud is logged in"
        return cloud

    @property
    def marker(self) -> Marker:
        return Marker(self.record.marked_by or self.ledger.head.id, self.record.marker_id)

    @property
    def changed(self) -> frozenset[str]:
        return frozenset(self.record.stale)

    @property
    def parts(self) -> Mapping[str, str]:
        ledger, candidates = self.ledger, self.contexts.prospects.candidates
        records = {key: ledger.get(part) or candidates.get(part) for key, part in self.record.parts.items()}
        return {key: part.physical_id for key, part in records.items() if part}

    @property
    def owner(self) -> "RecordContext | None":
        owner = self.record.owner
        record = self.ledger.get(owner) or self.contexts.prospects.candidates.get(owner)
        return self.contexts.of(record) if record else None

    @property
    def former_parts(self) -> Mapping[str, str]:
        former: dict[str, str] = {}
        for part in self.ledger.parts_of(self.record):
            if part.physical_id and part.id not in self.record.parts.values():
                key = part.path.rpartition("/")[2]
                former[f"{key}-{part.id}" if key in former else key] = part.physical_id
        return former

    @property
    def adopted(self) -> bool:
        return bool(self.record.adopted)

    @property
    def stack(self) -> str:
        around = self.ledger.containers_at(parent_path(self.path))
        return next((f"{each.name}/{each.physical_id}" for each in around), self.contexts.memory.root)

    @property
    def revision(self) -> str:
        return self.ledger.head.attempted_revision[-12:]

    def now(self) -> float:
        return self.contexts.host.now()

    async def login(self) -> Cloud:
        return await self.contexts.login(self.record.place)

    async def in_region(self, region: str) -> Cloud:
        login, place = self.contexts.login, self.record.place
        way = replace(place.way if place else Way(), region=region, is_named=True)
        return Cloud(await login.reach(way), login.gate)

    def followers(self) -> Sequence["RecordContext"]:
        return [self.contexts.of(each) for each in self.ledger.about(self.record)]

    def fellows(self) -> Sequence["RecordContext"]:
        return [self.contexts.of(each) for each in self.ledger.fellows(self.record)]

    def plan_again(self) -> None:
        self.ledger.put(self.record)
        self.ledger.head.complete = False
        self.ledger.put_head()
        self.contexts.control.stop()

    def start_over(self) -> Interrupted:
        self.plan_again()
        return Interrupted()

    async def save(self) -> None:
        await self.contexts.records.save(self.record)

    async def offload(self, work: Callable[[], T]) -> T:
        return await self.contexts.offload(work)

    def sibling(self, object_id: str) -> "RecordContext | None":
        records = self._with_id(object_id)
        if not records and self.record not in self.ledger:  # both are about to be adopted
            candidates = self.contexts.prospects.candidates.values()
            records = [each for each in candidates if each.physical_id == object_id]
        return self.contexts.of(records[0]) if records else None

    def contenders(self, value: str) -> "list[RecordContext]":
        records = self.ledger.contending_at(self.record.place, value)
        return [self.contexts.of(each) for each in records if each is not self.record]

    def heirs(self, value: str) -> "list[RecordContext]":
        is_demanded, doomed = value in self.contexts.prospects.demanded, self.contexts.fates.doomed
        staying = (each for each in self.contenders(value) if each.record.id not in doomed)
        return [each for each in staying if is_demanded or each.record.stage is Stage.READY]

    def owns(self, object_id: str) -> bool:
        return self._presumed(object_id, lambda record: not record.external) is not None

    def adopting(self, object_id: str) -> bool:
        return object_id in self.contexts.prospects.adopting

    def planned(self, object_id: str) -> Props | None:
        return self.contexts.prospects.kept.get(object_id)

    def outgoing(self, type_name: str) -> "list[RecordContext]":
        records = self.contexts.prospects.outgoing.get(type_name, ())
        return [self.contexts.of(each) for each in records if each in self.ledger]

    def making_way(self, object_id: str) -> bool:
        return self._presumed(object_id, lambda record: bool(record.lent) and record.is_going) is not None

    def still_named(self, object_id: str) -> bool:
        return not self.stack_deleting and object_id in self.contexts.prospects.named

    def leaving(self, object_id: str) -> bool:
        return self.departing(object_id) is not None

    def seems_leaving(self, object_id: str) -> bool:
        return any(map(self.contexts.fates.is_departing, self._with_id(object_id)[:1]))

    def expendable(self, object_id: str) -> bool:
        record = self.departing(object_id)
        return record is not None and record.policy is Policy.DELETE

    async def retain(self, object_ids: Sequence[str]) -> None:
        for record in filter(None, map(self.departing, object_ids)):
            record.policy = Policy.RETAIN
            self.ledger.put(record)
        await self.ledger.flush()

    async def take_along(self, object_ids: Sequence[str], *, in_order: bool) -> bool:
        records = [record for object_id in object_ids if (record := self.departing(object_id))]
        if len(records) < len(object_ids):
            return False
        needing = {other for other in self.ledger.users(records) if not other.container}
        around = (each for record in records for each in self.ledger.containers_around(record.path))
        has_hooks = any(each.hooks for each in (*records, *around) if each.id in self.contexts.fates.doomed)
        if in_order and (has_hooks or needing.difference(records)):
            return False
        for record in records:
            lifecycle.delete(record, self.now())
            self.contexts.records.put(record)
        await self.ledger.flush()
        return True

    def take_back(self, object_ids: Sequence[str]) -> None:
        for record in filter(None, map(self.departing, object_ids)):
            lifecycle.refuse(record)
            self.ledger.put(record)

    def departing(self, object_id: str) -> Record | None:
        """The record under which this object is about to be deleted."""
        return self._presumed(object_id, self.contexts.fates.is_departing)

    def _with_id(self, object_id: str) -> Sequence[Record]:
        return self.ledger.with_id_at(self.record.place, object_id)

    def _presumed(self, object_id: str, test: Callable[[Record], bool]) -> Record | None:
        """A yes rests on the ledger alone, so the gate checks it before the step changes anything."""
        # The oldest is the object itself. Later ones only borrow its id, as an attachment does.
        record = next(filter(test, self._with_id(object_id)[:1]), None)
        if record and (step := guard.get()):
            step.presume(record)
        return record
