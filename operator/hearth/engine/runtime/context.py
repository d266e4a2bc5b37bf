"""One record as its type sees it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import TYPE_CHECKING, TypeVar

from hearth.cloud.client import Cloud
from hearth.cloud.markers import Marker
from hearth.cloud.wire import Json
from hearth.engine.ledger.ledger import parent_path
from hearth.engine.model.record import Policy, Record, Stage
from hearth.resources.base import ResourceType
from hearth.resources.schema import Props

if TYPE_CHECKING:
    from hearth.engine.session import Session

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class RecordContext:
    session: "Session"
    record: Record

    @property
    def type(self) -> ResourceType:
        return self.session.type_of(self.record)

    @property
    def cloud(self) -> Cloud:
        assert self.session.cloud, "only a type that is in the cloud is logged in"
        return self.session.cloud

    @property
    def type_name(self) -> str:
        return self.record.type

    @property
    def path(self) -> str:
        return self.record.path

    @property
    def id(self) -> str:
        return self.record.physical_id

    @property
    def generated_name(self) -> str:
        return self.record.name

    @property
    def marker(self) -> Marker:
        return Marker(self.session.ledger.head.id, self.record.copy_of or self.record.id)

    @property
    def props(self) -> Props:
        return self.record.props

    @property
    def earlier(self) -> Sequence[Props]:
        return self.record.earlier

    @property
    def changed(self) -> frozenset[str]:
        return frozenset(self.record.stale)

    @property
    def parts(self) -> Mapping[str, str]:
        ledger, candidates = self.session.ledger, self.session.candidates
        records = {key: ledger.get(part) or candidates.get(part) for key, part in self.record.parts.items()}
        return {key: part.physical_id for key, part in records.items() if part}

    @property
    def former_parts(self) -> Mapping[str, str]:
        former: dict[str, str] = {}
        for part in self.session.ledger.parts_of(self.record):
            if part.physical_id and part.id not in self.record.parts.values():
                key = part.path.rpartition("/")[2]
                former[f"{key}-{part.id}" if key in former else key] = part.physical_id
        return former

    @property
    def data(self) -> Json:
        return self.record.data

    @property
    def external(self) -> bool:
        return self.record.policy is Policy.EXTERNAL

    @property
    def adopted(self) -> bool:
        return bool(self.record.adopted)

    @property
    def random(self) -> Random:
        return self.session.host.random

    @property
    def signal_url(self) -> str:
        return self.record.signal_url

    @property
    def stack(self) -> str:
        around = (each for each in self.session.ledger.at(parent_path(self.path)) if each.container)
        return next((f"{each.name}/{each.physical_id}" for each in around), self.session.root)

    @property
    def revision(self) -> str:
        return self.session.ledger.head.attempted_revision[-12:]

    @property
    def stack_deleting(self) -> bool:
        return self.session.ledger.head.deleting

    @property
    def retried_at(self) -> float:
        return self.session.retried_at

    def now(self) -> float:
        return self.session.host.now()

    async def login(self) -> Cloud:
        return await self.session.login()

    def followers(self) -> Sequence["RecordContext"]:
        return [RecordContext(self.session, each) for each in self.session.ledger.about(self.record)]

    def plan_again(self) -> None:
        self.session.ledger.put(self.record)
        self.session.ledger.head.complete = False
        self.session.ledger.put_head()
        self.session.control.stop()

    async def save(self) -> None:
        await self.session.save(self.record)

    async def offload(self, work: Callable[[], T]) -> T:
        return await self.session.offload(work)

    def sibling(self, object_id: str) -> "RecordContext | None":
        records = self.session.ledger.with_id(object_id)
        if not records and self.record not in self.session.ledger:  # both are about to be adopted
            records = [each for each in self.session.candidates.values() if each.physical_id == object_id]
        return RecordContext(self.session, records[0]) if records else None

    def claimants(self, value: str) -> "list[RecordContext]":
        records = self.session.ledger.claiming(value)
        return [RecordContext(self.session, each) for each in records if each is not self.record]

    def owns(self, object_id: str) -> bool:
        return self._presumed(object_id, lambda record: record.policy is not Policy.EXTERNAL) is not None

    def adopting(self, object_id: str) -> bool:
        return object_id in self.session.adopting

    def still_named(self, object_id: str) -> bool:
        return not self.stack_deleting and object_id in self.session.named

    def leaving(self, object_id: str) -> bool:
        return self.departing(object_id) is not None

    def seems_leaving(self, object_id: str) -> bool:
        return any(map(self.session.is_departing, self.session.ledger.with_id(object_id)[:1]))

    def expendable(self, object_id: str) -> bool:
        record = self.departing(object_id)
        return record is not None and record.policy is Policy.DELETE

    async def retain(self, object_ids: Sequence[str]) -> None:
        for record in filter(None, map(self.departing, object_ids)):
            record.policy = Policy.RETAIN
            self.session.ledger.put(record)
        await self.session.ledger.flush()

    async def take_along(self, object_ids: Sequence[str], *, in_order: bool) -> bool:
        ledger = self.session.ledger
        records = [record for object_id in object_ids if (record := self.departing(object_id))]
        if len(records) < len(object_ids):
            return False
        needing = {other for other in ledger.users(records) if not other.container}
        if in_order and needing.difference(records):
            return False
        for record in records:
            record.refused = False
            self.session.move(record, Stage.DELETING)
        await ledger.flush()
        return True

    def take_back(self, object_ids: Sequence[str]) -> None:
        for record in filter(None, map(self.departing, object_ids)):
            record.refused = True
            self.session.ledger.put(record)

    def departing(self, object_id: str) -> Record | None:
        """The record under which this object is about to be deleted."""
        return self._presumed(object_id, self.session.is_departing)

    def _presumed(self, object_id: str, test: Callable[[Record], bool]) -> Record | None:
        """A yes rests on the ledger alone, so the gate checks it before the step changes anything."""
        # The oldest is the object itself. Later ones only borrow its id, as an attachment does.
        if record := next(filter(test, self.session.ledger.with_id(object_id)[:1]), None):
            self.session.ownership.presume(record)
        return record
