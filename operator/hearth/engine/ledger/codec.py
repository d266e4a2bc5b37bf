"""The ledger's bytes: each chunk is one gzip-compressed JSON document.

A tenant can write these, so they are measured before they are decoded.
"""

import gzip
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

import msgspec

from hearth.engine.ledger import format1
from hearth.engine.ledger.store import LedgerUnreadable
from hearth.engine.model.record import Head, Record
from hearth.template.data.checkpoints import checkpoint
from hearth.template.data.limits import DEFAULT_LIMITS, Limits
from hearth.template.data.outline import is_deeper, outline

T = TypeVar("T")

FORMAT = 2
CHUNK_BYTES = 900_000
WORTH_COMPRESSING = 4096
LONGEST_TEXT = 8 * 2**20
_LARGEST_DOCUMENT = 64 * 2**20
_GZIP = 16 + zlib.MAX_WBITS
# What a decoded record, and each of its values, takes beside its text.
_RECORD_BYTES = 2000
_VALUE_BYTES = 64
RESERVE = 1.2
"""A full ledger still takes the engine's small notes, up to this share of its limit."""
_READABLE = RESERVE + 0.05
_LEAST_BYTES_PER_CHUNK = 2**16
_MOST_COPIES = 100
_LAST_SECOND = 2**37


class _Envelope(msgspec.Struct):
    format: int


class _Header(_Envelope, omit_defaults=True, kw_only=True):
    ledger: str
    index: int
    writer: str
    """Differs between engines, so that a fencing write always changes the chunk."""
    head: Head | None = None
    chunks: int = 0


class _Chunk(_Header, kw_only=True):
    records: list[msgspec.Raw]


@dataclass(frozen=True)
class Contents:
    head: Head
    chunks: list[list[Record]]
    junctions: Sequence[tuple[Record, int]] = ()
    """Each with the index of its chunk. They stand for no resource, so `chunks` leaves them out."""


def encode_chunk(head: Head, index: int, chunks: int, writer: str, records: Iterable[bytes]) -> bytes:
    chunk = _Chunk(FORMAT, ledger=head.id, index=index, writer=writer, records=[*map(msgspec.Raw, records)])
    if index == 0:
        chunk.head, chunk.chunks = head, chunks
    return gzip.compress(msgspec.json.encode(chunk), compresslevel=3, mtime=0)


def footprint(record: bytes) -> int:
    """About how much memory an encoded record takes once it is decoded. `max_ledger_bytes` bounds the sum."""
    # One wide character makes every character of its string take four bytes.
    is_narrow = record.isascii() and b"\\ud" not in record and b"\\uD" not in record
    return _RECORD_BYTES + len(record) * (1 if is_narrow else 4) + _structure_bytes(*outline(record))


def weigh(data: bytes) -> int:
    """An upper estimate of the stored size, which also bounds the size after decompression."""
    if len(data) < WORTH_COMPRESSING:
        return len(data)
    return CHUNK_BYTES + 1 if len(data) > LONGEST_TEXT else max(len(zlib.compress(data, 1)), len(data) // 50)


def is_oversized(stored: Mapping[int, bytes], limits: Limits) -> bool:
    """Whether `decode` will refuse these chunks, so that no further one need be fetched."""
    return sum(max(len(data), _LEAST_BYTES_PER_CHUNK) for data in stored.values()) > _room(limits)


def decode_head(data: bytes, limits: Limits = DEFAULT_LIMITS) -> Head:
    """The head alone, from chunk 0."""
    head = _parse(_inflate(data, 0, limits), 0, _Header).head
    if head is None:
        raise LedgerUnreadable("chunk 0 has no head")
    return head


def decode(stored: Mapping[int, bytes], limits: Limits = DEFAULT_LIMITS) -> Contents:
    """A chunk that the head does not list holds nothing that was acted on, and is passed over."""
    if 0 not in stored:
        raise LedgerUnreadable("chunk 0 is missing")
    first = _parse(_inflate(stored[0], 0, limits), 0, _Header)
    if first.head is None:
        raise LedgerUnreadable("chunk 0 has no head")
    if first.head.finished:
        return Contents(first.head, [[]])
    count, size = max(first.chunks, 1), footprint(msgspec.json.encode(first.head))
    if is_oversized(stored, limits):
        raise _too_large(limits)
    for _, _, raw in _raw_records(stored, first.head.id, count, limits):
        if (size := size + footprint(bytes(raw))) > _room(limits):
            raise _too_large(limits)

    # A junction that was dropped and made again can be in two chunks, if only one of them was written.
    homes: dict[str, tuple[Record, int]] = {}
    for index, version, raw in _raw_records(stored, first.head.id, count, limits):
        record = _parse(raw if version == FORMAT else _migrated(raw, index), index, Record)
        if fault := _fault(record, limits):
            raise LedgerUnreadable(f"chunk {index} has a damaged record: {fault}")
        homes[record.id] = record, index
    chunks: list[list[Record]] = [[] for _ in range(count)]
    for record, index in homes.values():
        chunks[index] += [] if record.junction else [record]
    copies = Counter(record.path for chunk in chunks for record in chunk if not record.owner)
    if any(copies[path.rpartition("/")[0]] > _MOST_COPIES for path in copies):
        raise LedgerUnreadable(f"it has more than {_MOST_COPIES} records of one nested stack")
    return Contents(first.head, chunks, [home for home in homes.values() if home[0].junction])


def _migrated(raw: msgspec.Raw, index: int) -> bytes:
    """Each chunk has its own format, since a crash can come between the writes that migrate them."""
    changed = format1.converted(_parse(raw, index, format1.Flags))
    return msgspec.json.encode(_parse(raw, index, dict[str, msgspec.Raw]) | changed)


def _raw_records(
    stored: Mapping[int, bytes], ledger: str, count: int, limits: Limits
) -> Iterator[tuple[int, int, msgspec.Raw]]:
    inflated = 0
    for index in range(count):
        if index not in stored:
            raise LedgerUnreadable(f"chunk {index} of {count} is missing")
        text = _inflate(stored[index], index, limits)
        if (inflated := inflated + len(text)) > _room(limits):
            raise _too_large(limits)
        chunk = _parse(text, index, _Chunk)
        if (chunk.ledger, chunk.index) != (ledger, index) or (index and chunk.head):
            raise LedgerUnreadable(f"chunk {index} is not this ledger's")
        for raw in chunk.records:
            checkpoint()
            yield index, chunk.format, raw


def _inflate(data: bytes, index: int, limits: Limits) -> bytes:
    checkpoint()
    inflater = zlib.decompressobj(_GZIP)
    try:
        text = inflater.decompress(data, _LARGEST_DOCUMENT)
    except zlib.error as error:
        raise LedgerUnreadable(f"chunk {index} is damaged: {error}") from error
    if not inflater.eof:
        raise LedgerUnreadable(f"chunk {index} is cut short, or larger than a ledger can be")
    steps, values = outline(text)
    if _structure_bytes(steps, values) > _room(limits):
        raise _too_large(limits)
    # A function's result, as deep as data may be, can stand at the bottom of a property that is as deep.
    if is_deeper(steps, deepest := 2 * limits.max_data_depth + 20):
        raise LedgerUnreadable(f"chunk {index} is nested more than {deepest} levels deep")
    if (version := _parse(text, index, _Envelope).format) > FORMAT:
        raise LedgerUnreadable(f"it has format {version}, and this Hearth reads up to {FORMAT}: upgrade")
    return text


def _parse(text: bytes | msgspec.Raw, index: int, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(text, type=shape)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        what = "has a damaged record" if shape in (Record, format1.Flags) else "is damaged"
        raise LedgerUnreadable(f"chunk {index} {what}: {str(error)[:200]}") from error


def _fault(record: Record, limits: Limits) -> str:
    if record.path.count("/") > limits.max_nesting + limits.max_data_depth:
        return "its path has too many levels"
    times = record.changed_at, record.wait.since if record.wait else 0
    return "" if all(0 <= time < _LAST_SECOND for time in times) else "one of its times is out of range"


def _structure_bytes(steps: bytes, values: int) -> int:
    return _VALUE_BYTES * (values + len(steps) // 2)


def _room(limits: Limits) -> float:
    return limits.max_ledger_bytes * _READABLE


def _too_large(limits: Limits) -> LedgerUnreadable:
    return LedgerUnreadable(limits.exceeded("max_ledger_bytes", "it is too large").removesuffix("."))
