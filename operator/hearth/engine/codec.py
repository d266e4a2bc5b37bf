"""The ledger's bytes: each chunk is one gzip-compressed JSON document."""

import gzip
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import msgspec

from hearth.engine.record import Head, Record
from hearth.engine.store import LedgerUnreadable

FORMAT = 1
_LARGEST_DOCUMENT = 64 * 2**20
_GZIP = 16 + zlib.MAX_WBITS


class _Envelope(msgspec.Struct):
    format: int


class _Chunk(_Envelope, omit_defaults=True):
    ledger: str
    index: int
    writer: str
    """Differs between engines, so that a fencing write always changes the chunk."""
    records: list[msgspec.Raw]
    head: Head | None = None
    chunks: int = 0


@dataclass(frozen=True)
class Contents:
    head: Head
    chunks: list[list[Record]]
    junctions: Sequence[tuple[Record, int]] = ()
    """Each with the index of its chunk. They stand for no resource, so `chunks` leaves them out."""


def encode_chunk(head: Head, index: int, chunks: int, writer: str, records: Iterable[bytes]) -> bytes:
    chunk = _Chunk(FORMAT, head.id, index, writer, [msgspec.Raw(record) for record in records])
    if index == 0:
        chunk.head, chunk.chunks = head, chunks
    return gzip.compress(msgspec.json.encode(chunk), compresslevel=3, mtime=0)


def decode_head(data: bytes) -> Head:
    """The head alone, from chunk 0."""
    head = _decode_chunk(data, 0).head
    if head is None:
        raise LedgerUnreadable("chunk 0 has no head")
    return head


def decode(stored: Mapping[int, bytes]) -> Contents:
    """A chunk that the head does not list holds nothing that was acted on, and is passed over."""
    if 0 not in stored:
        raise LedgerUnreadable("chunk 0 is missing")
    first = _decode_chunk(stored[0], 0)
    if first.head is None:
        raise LedgerUnreadable("chunk 0 has no head")
    if first.head.finished:
        return Contents(first.head, [[]])
    chunks = []
    for index in range(max(first.chunks, 1)):
        if index not in stored:
            raise LedgerUnreadable(f"chunk {index} of {first.chunks} is missing")
        chunk = _decode_chunk(stored[index], index) if index else first
        if (chunk.ledger, chunk.index) != (first.head.id, index):
            raise LedgerUnreadable(f"chunk {index} is not this ledger's")
        try:
            chunks.append([decode_record(record) for record in chunk.records])
        except msgspec.DecodeError as error:
            raise LedgerUnreadable(f"chunk {index} has a damaged record: {error}") from error
    junctions = [(each, index) for index, records in enumerate(chunks) for each in records if each.junction]
    return Contents(
        first.head, [[each for each in chunk if not each.junction] for chunk in chunks], junctions
    )


def decode_record(data: bytes | msgspec.Raw) -> Record:
    return msgspec.json.decode(data, type=Record)


def _decode_chunk(data: bytes, index: int) -> _Chunk:
    try:
        inflater = zlib.decompressobj(_GZIP)
        text = inflater.decompress(data, _LARGEST_DOCUMENT)
        if not inflater.eof:
            raise LedgerUnreadable(f"chunk {index} is cut short, or larger than a ledger can be")
        if (version := msgspec.json.decode(text, type=_Envelope).format) > FORMAT:
            raise LedgerUnreadable(f"it has format {version}, and this Hearth reads up to {FORMAT}: upgrade")
        return msgspec.json.decode(text, type=_Chunk)
    except (zlib.error, msgspec.DecodeError, RecursionError) as error:
        raise LedgerUnreadable(f"chunk {index} is damaged: {error}") from error
