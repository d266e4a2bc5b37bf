"""The Stack's records, indexed. Change a record and `put` it; `flush` before acting on the change."""

import hashlib
import re
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from random import Random
from typing import Any

import msgspec

from hearth.cloud.wire import Identity
from hearth.engine.ledger import codec
from hearth.engine.ledger.chunks import Chunks, TooLarge
from hearth.engine.ledger.store import Store
from hearth.engine.model import lifecycle
from hearth.engine.model.record import Head, Place, Policy, Record, Tenure
from hearth.template.data.limits import DEFAULT_LIMITS, Limits

_ALPHABET = "abcdefghijklmnopqrstuvwxyz0123456789"
_UUID = re.compile(r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}")
_Key = tuple[str, str]


def random_id(random: Random, length: int) -> str:
    return "".join(random.choices(_ALPHABET, k=length))


def stack_id_for(ledger_id: str) -> str:
    """Markers tell the ledger's id, so a recovered ledger has the same `OS::stack_id` again."""
    return str(uuid.UUID(bytes=hashlib.sha256(ledger_id.encode()).digest()[:16], version=4))


def parent_path(path: str) -> str:
    return path.rpartition("/")[0]


def ancestors(path: str) -> Iterator[str]:
    """The nearest first."""
    while path := parent_path(path):
        yield path


class Ledger:
    def __init__(
        self, store: Store, contents: codec.Contents, random: Random, limits: Limits = DEFAULT_LIMITS
    ) -> None:
        self.head = contents.head
        self._chunks = Chunks(store, self.head, random_id(random, 12), len(contents.chunks), limits)
        self._records: dict[str, Record] = {}
        self._index: defaultdict[_Key, dict[str, Record]] = defaultdict(dict)
        self._keys: dict[str, list[_Key]] = {}
        self.observer: Callable[[Record], None] = lambda _: None
        """Is told of each record that has been put or removed."""
        self._head_text = msgspec.json.encode(self.head) if contents.chunks else b""
        homes = [(record, index) for index, records in enumerate(contents.chunks) for record in records]
        for record, index in sorted([*homes, *contents.junctions], key=lambda home: home[0].serial):
            self._chunks.load(index, record.id, msgspec.json.encode(record))
            self._reindex(record)
        self.serial = max((record.serial for record in self), default=0)

    @classmethod
    def new(
        cls,
        store: Store,
        random: Random,
        keeper: dict[str, Any] | None = None,
        limits: Limits = DEFAULT_LIMITS,
        prefix: str = "",
    ) -> "Ledger":
        """An empty ledger whose id begins with `prefix`. It exists once `save_head` has returned."""
        ledger_id = prefix + random_id(random, 12)[len(prefix) :]
        stack_id = stack_id_for(ledger_id)
        head = Head(id=ledger_id, stack_id=stack_id, salt=random_id(random, 26), keeper=keeper or {})
        return cls(store, codec.Contents(head, []), random, limits)

    @classmethod
    def open(
        cls, store: Store, stored: Mapping[int, bytes], random: Random, limits: Limits = DEFAULT_LIMITS
    ) -> "Ledger":
        """From the chunks that the store read. Raises `LedgerUnreadable`. Writes nothing."""
        return cls(store, codec.decode(stored, limits), random, limits)

    def __iter__(self) -> Iterator[Record]:
        """The oldest first, without junctions. The ledger may change meanwhile."""
        return iter([record for record in self._records.values() if not record.junction])

    def __contains__(self, record: Record) -> bool:
        return record.id in self._records

    def is_empty(self) -> bool:
        return all(record.junction for record in self._records.values())

    def get(self, record_id: str) -> Record | None:
        return self._records.get(record_id)

    def at(self, path: str) -> Sequence[Record]:
        """The copies of one resource, the newest first. Parts are found through their owner."""
        return sorted(self._find("path", path), key=lambda record: -record.serial)

    def containers_at(self, path: str) -> Sequence[Record]:
        return [record for record in self.at(path) if record.container]

    def containers_around(self, path: str) -> Iterator[Record]:
        return (record for above in ancestors(path) for record in self.containers_at(above))

    def inside(self, path: str) -> Sequence[Record]:
        return self._find("parent", path)

    def parts_of(self, record: Record) -> Sequence[Record]:
        return self._find("owner", record.id)

    def whole(self, record: Record) -> Record:
        """A part's owner, or else the record itself."""
        return self.get(record.owner) or record

    def in_cloud(self) -> list[Record]:
        """The records that may have an object in the cloud."""
        return [record for record in self if record.may_exist and record.in_cloud]

    def with_id(self, physical_id: str) -> Sequence[Record]:
        """An attachment may share its volume's id, so there can be several. The oldest is first."""
        return sorted(self._find("id", physical_id), key=lambda record: record.serial)

    def cloud_at(self, place: Place | None) -> Identity | None:
        return place.cloud if place else self.head.cloud

    def project_at(self, place: Place | None) -> tuple[str, str] | None:
        """With its region. Several ways may lead to one."""
        return (cloud.project_id, cloud.region) if (cloud := self.cloud_at(place)) else None

    def seen_from(self, place: Place | None, key: str, records: Sequence[Record]) -> Sequence[Record]:
        """Those that an id or a value means there. Unlike a UUID, a name may recur in each region."""
        if all(record.place == place for record in records) or _UUID.search(key):
            return records
        here = self.project_at(place)
        return [each for each in records if self.project_at(each.place) == here or not each.in_cloud]

    def with_id_at(self, place: Place | None, physical_id: str) -> Sequence[Record]:
        return self.seen_from(place, physical_id, self.with_id(physical_id))

    def contending_at(self, place: Place | None, exclusive: str) -> Sequence[Record]:
        return self.seen_from(place, exclusive, self.contending(exclusive))

    def dependants(self, record: Record) -> Sequence[Record]:
        """Junctions among them."""
        return self._find("needs", record.id)

    def is_needed(self, record: Record) -> bool:
        return ("needs", record.id) in self._index

    def users(self, records: Iterable[Record]) -> set[Record]:
        """The resources that need any of these, directly or through junctions."""
        found: set[Record] = set()
        queue = list(records)
        for record in queue:
            fresh = set(self.dependants(record)) - found
            found |= fresh
            queue += [other for other in fresh if other.junction]
        return {other for other in found if not other.junction}

    def junctions(self) -> Sequence[Record]:
        return self._find("junction", "")

    def about(self, record: Record) -> Sequence[Record]:
        return [*self._find("about", record.physical_id), *self._find("about", record.signal_url)]

    def listening_to(self, object_id: str) -> Sequence[Record]:
        return self._find("about", object_id)

    def fellows(self, record: Record) -> Sequence[Record]:
        return [each for each in self._find("about", record.about) if each is not record]

    def contending(self, exclusive: str) -> Sequence[Record]:
        return self._find("exclusive", exclusive)

    def in_doubt(self, type_name: str) -> Sequence[Record]:
        return self._find("doubt", type_name)

    def next_serial(self) -> int:
        self.serial += 1
        return self.serial

    def put(self, record: Record) -> None:
        """Raises `TooLarge`, and then leaves the record as it was last put."""
        beside = record.copy_of if record.copy_of in self._records else ""
        try:
            self._chunks.put(record.id, msgspec.json.encode(record), beside=beside)
        except TooLarge:
            if stored := self._chunks.stored(record.id):
                before = msgspec.json.decode(stored, type=Record)
                for name in Record.__struct_fields__:
                    setattr(record, name, getattr(before, name))
            raise
        self._reindex(record)
        self.observer(record)

    def retain(self, records: Iterable[Record]) -> None:
        for record in records:
            if not record.external:
                record.policy = Policy.RETAIN
                self.put(record)

    def give_up(self, record: Record, tenure: Tenure) -> None:
        self.retain(self.parts_of(record))
        lifecycle.give_up(record, tenure)
        self.put(record)

    def remove(self, record: Record) -> None:
        self._chunks.remove(record.id)
        self._forget(record)
        self.observer(record)

    async def shed_unlisted(self) -> None:
        """Forget the records that still need a new chunk. They were never durable, so nothing was made."""
        for key in await self._chunks.shed_unlisted():
            self._forget(self._records[key])

    def put_head(self) -> None:
        if (text := msgspec.json.encode(self.head)) != self._head_text:
            self._head_text = text
            self._chunks.touch(0)

    def has_room(self, record: Record) -> bool:
        """Whether its chunk can take more from outside, and still leave room for the engine's own notes."""
        return self._chunks.has_room(record.id)

    def head_fits(self) -> bool:
        return self._chunks.head_fits()

    async def save_head(self) -> None:
        self.put_head()
        await self.flush()

    async def save(self, record: Record) -> None:
        self.put(record)
        await self.flush()

    async def flush(self) -> None:
        """Raises `StoreUnavailable` or `Fenced` unless every change so far is durable."""
        await self._chunks.flush()

    async def keep_order(self) -> None:
        """No later change will be stored before those made so far. One chunk is written whole anyway."""
        if len(self._chunks) > 1:
            await self.flush()

    async def fence(self) -> None:
        await self._chunks.fence()

    def check_writer(self) -> None:
        """Raises `Fenced` once another writer is known of."""
        if self._chunks.fenced:
            raise self._chunks.fenced

    def close(self) -> None:
        self._chunks.close()

    def _forget(self, record: Record) -> None:
        self._unindex(record)
        del self._records[record.id], self._keys[record.id]

    def _find(self, index: str, value: str) -> list[Record]:
        found = self._index.get((index, value))
        return list(found.values()) if found else []

    def _reindex(self, record: Record) -> None:
        if record.junction:
            keys = [("junction", "")]
        elif record.owner:
            keys = [("owner", record.owner)]
        else:
            keys = [("path", record.path), ("parent", parent_path(record.path))]
        keys += [("id", record.physical_id)] if record.physical_id else []
        keys += [("id", record.signal_url)] if record.signal_url else []
        keys += [("about", record.about)] if record.about else []
        keys += [("doubt", record.type)] if record.posting or record.doubt else []
        keys += [("needs", needed) for needed in record.needs]
        keys += [("exclusive", value) for value in record.exclusives]
        if keys != self._keys.get(record.id):
            self._unindex(record)
            self._records[record.id], self._keys[record.id] = record, keys
            for key in keys:
                self._index[key][record.id] = record

    def _unindex(self, record: Record) -> None:
        for key in self._keys.get(record.id, ()):
            self._index[key].pop(record.id, None)
            if not self._index[key]:
                del self._index[key]
