import gzip
import json
from random import Random

import pytest

from hearth.engine.ledger import codec
from hearth.engine.ledger.chunks import TooLarge
from hearth.engine.ledger.ledger import Ledger
from hearth.engine.ledger.store import Fenced, LedgerUnreadable, StoreUnavailable
from hearth.engine.model.record import Record
from hearth.engine.model.states import Ready
from tests.support.stacks import MemoryStore


def record(number, **fields):
    return Record(
        id=f"r{number}", serial=number, path=f"p{number}", type="T", state=Ready(), changed_at=0, **fields
    )


@pytest.fixture
async def open_ledger():
    opened = []

    def make(store):
        random = Random(len(opened))
        opened.append(Ledger.open(store, store.chunks, random) if store.chunks else Ledger.new(store, random))
        return opened[-1]

    yield make
    for ledger in opened:
        ledger.close()


@pytest.fixture
async def store(open_ledger):
    """Holds a ledger of three chunks."""
    store = MemoryStore()
    ledger = open_ledger(store)
    for number in range(500):
        ledger.put(record(number))
    await ledger.flush()
    return store


async def test_one_change_writes_one_chunk(store, open_ledger):
    assert (len(store.chunks), store.writes) == (3, 3)
    ledger = open_ledger(writer := store.reopen())
    await ledger.fence()
    await ledger.save(record(450, name="changed"))
    assert writer.writes == 4
    assert open_ledger(store.reopen()).get("r450").name == "changed"


async def test_a_new_writer_fences_the_old_one_out_of_every_chunk(store, open_ledger):
    old = open_ledger(store.reopen())
    await old.fence()
    await open_ledger(store.reopen()).fence()
    with pytest.raises(Fenced):
        await old.save(record(450, name="late"))
    assert open_ledger(store.reopen()).get("r450").name == ""


async def test_a_chunk_that_was_never_listed_is_passed_over_and_reused(store, open_ledger):
    class HeadFails(MemoryStore):
        async def write(self, index, data):
            if index == 0 and len(self.chunks) == 4:
                raise StoreUnavailable
            await super().write(index, data)

    torn = open_ledger(HeadFails(store.chunks))
    for number in range(500, 700):
        torn.put(record(number))
    with pytest.raises(StoreUnavailable):
        await torn.flush()
    torn.close()

    ledger = open_ledger(store.reopen())
    assert (len(store.chunks), len(list(ledger))) == (4, 600)
    await ledger.save(record(900))
    assert len(list(open_ledger(store.reopen()))) == 601


async def test_a_record_that_outgrows_its_chunk_is_refused_and_left_as_it_was(store, open_ledger):
    ledger = open_ledger(store.reopen())
    growing = ledger.get("r1")
    growing.props = {"user_data": Random(0).randbytes(2**20).hex()}
    with pytest.raises(TooLarge):
        ledger.put(growing)
    assert growing.props == {}


def newer(data):
    return gzip.compress(json.dumps(json.loads(gzip.decompress(data)) | {"format": 99}).encode())


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        (lambda chunks: chunks.pop(1), "chunk 1 of 3 is missing"),
        (lambda chunks: chunks.pop(0), "chunk 0 is missing"),
        (lambda chunks: chunks.update({2: chunks[2][:-20]}), "chunk 2 is cut short"),
        (lambda chunks: chunks.update({2: b"text"}), "chunk 2 is damaged"),
        (lambda chunks: chunks.update({2: chunks[1]}), "chunk 2 is not this ledger's"),
        (lambda chunks: chunks.update({0: newer(chunks[0])}), "format 99"),
    ],
)
async def test_missing_is_not_empty(store, open_ledger, damage, complaint):
    damage(store.chunks)
    with pytest.raises(LedgerUnreadable, match=complaint):
        open_ledger(store.reopen())


async def test_a_new_leader_does_not_overwrite_a_chunk_that_the_old_one_has_since_listed(monkeypatch):
    monkeypatch.setattr("hearth.engine.ledger.chunks._RECORDS_PER_CHUNK", 1)

    def record(name):
        return Record(id=name, serial=0, path=name, type="", changed_at=0)

    store = MemoryStore()
    old = Ledger.new(store, Random(0))
    await old.save(record("first"))
    unlisted = store.chunks[0]
    await old.save(record("intent"))

    # The new leader read the ledger between the old one's two writes.
    new_store = MemoryStore(store.chunks | {0: unlisted})
    new = Ledger.open(new_store, dict(new_store.chunks), Random(1))
    new_store.chunks = store.chunks
    with pytest.raises(Fenced):
        await new.save(record("other"))
    assert [each.id for chunk in codec.decode(store.chunks).chunks for each in chunk] == ["first", "intent"]
    old.close()
    new.close()
