"""A tenant can write a ledger's Secrets. Whatever they hold, it opens or is refused with the cause."""

import contextlib
import gzip
import json
import tracemalloc
from random import Random

import msgspec
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from hearth.engine.engine import Engine
from hearth.engine.ledger import codec
from hearth.engine.ledger.chunks import TooLarge
from hearth.engine.ledger.format1 import Flags
from hearth.engine.ledger.ledger import Ledger
from hearth.engine.ledger.store import LedgerUnreadable
from hearth.engine.model import lifecycle
from hearth.engine.model.goals import Host
from hearth.engine.model.record import Head, Record, Wait
from hearth.engine.model.states import Ready
from hearth.kube.ledgers.secrets import chunk_data
from hearth.template.data.limits import MIB, Limits
from hearth.template.data.outline import is_deeper, outline
from tests.engine.ledger.releases.record import HERE
from tests.support.stacks import MemoryStore

SMALL = Limits(max_ledger_bytes=4 * MIB)
seeded = settings(
    derandomize=True, database=None, deadline=None, max_examples=150, suppress_health_check=list(HealthCheck)
)


def record(number=0, **fields):
    plain = {"id": f"r{number}", "serial": number, "path": f"p{number}", "type": "T", "state": "ready"}
    return plain | {"changed_at": 0} | fields


def chunk(index, records, chunks=1, version=1, **head):
    document = {"format": version, "ledger": "L", "index": index, "writer": "w", "records": records}
    document |= {} if index else {"head": {"id": "L", "stack_id": "s", **head}, "chunks": chunks}
    return json.dumps(document).encode()


def stored(*texts):
    return {index: gzip.compress(text, 1) for index, text in enumerate(texts)}


def one(**fields):
    return stored(chunk(0, [record(**fields)]))


def each_chunk(count, records):
    return stored(*(chunk(index, records(index), count) for index in range(count)))


def nested(levels):
    return stored(chunk(0, [record(reference="@")]).replace(b'"@"', b"[" * levels + b"]" * levels))


TOO_LARGE = "--max-ledger-bytes"
BOMBS = {
    "text in many chunks": (TOO_LARGE, lambda: each_chunk(40, lambda n: [record(n, name="x" * MIB)])),
    "wide characters": (TOO_LARGE, lambda: one(name="🔥" + "x" * 2 * MIB)),
    "empty lists": (TOO_LARGE, lambda: one(reference=[[]] * 500_000)),
    "values in the head": (TOO_LARGE, lambda: stored(chunk(0, [], keeper={"a": [{}] * 500_000}))),
    "records": (TOO_LARGE, lambda: each_chunk(20, lambda n: [record(n * 500 + at) for at in range(500)])),
    "chunks": (TOO_LARGE, lambda: each_chunk(200, lambda _: [])),
    "a count of chunks": ("chunk 1 of 10+ is missing", lambda: stored(chunk(0, [], 10**15))),
    "depth that decodes": ("nested more than 220 levels", lambda: nested(700)),
    "depth that does not": ("nested more than 220 levels", lambda: nested(20_000)),
    "a path": ("too many levels", lambda: one(path="a/" * 100_000)),
    "a time": ("out of range", lambda: one(changed_at=1e300)),
    "copies of a nested stack": (
        "records of one nested stack",
        lambda: stored(chunk(0, [record(n, path="g" if n else "g/0") for n in range(200)])),
    ),
    "bytes that are no text": ("damaged", lambda: stored(chunk(0, [record()]).replace(b"p0", b"\xff"))),
}


@pytest.mark.parametrize("name", BOMBS)
def test_a_bomb_is_refused_before_it_is_decoded(name):
    words, make = BOMBS[name]
    chunks = make()
    tracemalloc.start()
    try:
        with pytest.raises(LedgerUnreadable, match=words):
            codec.decode(chunks, SMALL)
        assert tracemalloc.get_traced_memory()[1] < 4 * SMALL.max_ledger_bytes
    finally:
        tracemalloc.stop()


def test_a_junction_that_is_left_in_two_chunks_counts_once():
    junction = record(state={"is": "Intended"}, role={"is": "Junction"})
    contents = codec.decode(stored(*(chunk(index, [junction], 2, version=2) for index in range(2))))
    assert (contents.chunks, len(contents.junctions)) == ([[], []], 1)


async def test_a_full_ledger_takes_no_new_record_but_takes_notes_and_opens_again():
    store = MemoryStore()
    ledger = Ledger.new(store, Random(0), limits=SMALL)
    with pytest.raises(TooLarge, match=TOO_LARGE):
        for number in range(1000):
            ledger.put(Record(**record(number, state=Ready(), props={"user_data": "x" * 10_000})))
    for each in ledger:
        lifecycle.delete(each, 1)
        each.wait = Wait("InUse", "x" * 1000, 0)
        ledger.put(each)
    await ledger.flush()
    ledger.close()
    assert len(list(Ledger.open(store, store.chunks, Random(0), SMALL))) == number > 300


def released_document():
    secrets = json.loads((HERE / "0.1.0" / "kubernetes.json").read_text())["secrets"]
    documents = [json.loads(gzip.decompress(chunk_data(secret))) for secret in secrets]
    first = next(each for each in documents if "head" in each)
    by_type = {each["type"]: each for document in documents for each in document["records"]}
    return json.dumps(first | {"chunks": 1, "records": list(by_type.values())})


def migrated_document():
    contents = codec.decode(stored(RELEASED.encode()))
    records = map(msgspec.json.encode, contents.chunks[0])
    return gzip.decompress(codec.encode_chunk(contents.head, 0, 1, "w", records)).decode()


RELEASED = released_document()
either_format = st.sampled_from([RELEASED, migrated_document()])
FIELDS = [*Record.__struct_fields__, *Flags.__struct_fields__, *Head.__struct_fields__, "is", "was"]
json_data = st.recursive(
    st.sampled_from([None, True, 0, -1, 1e300, 10**30, "", "/", "ready", "OS::Nova::Server"])
    | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(FIELDS), inner, max_size=3),
    max_leaves=6,
)


def open_and_report(chunks):
    with contextlib.suppress(LedgerUnreadable):
        ledger = Ledger.open(MemoryStore(), chunks, Random(0))
        assert Engine(ledger, Host(connect=None)).report().total >= 0


@seeded
@given(st.binary(), st.booleans())
def test_any_bytes(data, compressed):
    with pytest.raises(LedgerUnreadable):
        codec.decode(stored(data) if compressed else {0: data})


@seeded
@given(either_format, st.integers(0, len(RELEASED)), st.integers(0, 9), st.binary(max_size=3))
def test_a_released_ledger_with_some_bytes_changed(document, position, cut, typed):
    text = document.encode()
    open_and_report(stored(text[:position] + typed + text[position + cut :]))


@seeded
@given(either_format, st.integers(0, 100), st.dictionaries(st.sampled_from(FIELDS), json_data, max_size=2))
def test_a_released_ledger_with_some_fields_replaced(text, position, fields):
    document = json.loads(text)
    for holder in (document["head"], document["records"][position % len(document["records"])]):
        holder.update(fields)
    open_and_report(stored(json.dumps(document).encode()))


def depth(data):
    items = data.values() if isinstance(data, dict) else data
    return 1 + max(map(depth, items), default=0) if isinstance(data, dict | list) else 0


@seeded
@given(
    st.recursive(
        st.text('[]{},"\\a', max_size=6) | st.just('",' * 40_000),
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text('["\\'), inner, max_size=3),
        max_leaves=6,
    )
)
def test_depth_is_measured_rightly_whatever_the_strings_hold(data):
    steps, _ = outline(json.dumps([data]).encode())
    assert is_deeper(steps, depth(data))
    assert not is_deeper(steps, depth(data) + 1)
