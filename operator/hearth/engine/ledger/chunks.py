"""Keeps encoded records in chunks, and writes the chunks that changed.

Writes that are ready together go as one. Each chunk is valid whichever others were written, and a new one
exists before the head lists it.
"""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field

import msgspec

from hearth.engine.ledger.codec import CHUNK_BYTES, RESERVE, WORTH_COMPRESSING, encode_chunk, footprint, weigh
from hearth.engine.ledger.store import Fenced, Store, StoreUnavailable
from hearth.engine.model.record import Head
from hearth.template.data.limits import DEFAULT_LIMITS, Limits

_RECORDS_PER_CHUNK = 200
# A chunk takes new records up to this size, which leaves those in it room to grow to `CHUNK_BYTES`.
_ADMISSION_BYTES = 200_000
_SMALL_NOTE = 16_384
_HEAD = ""
_IDLE_WRITE_DELAY = 0.5
_FAILED_WRITE_DELAY = 5.0


class TooLarge(Exception):
    """The ledger cannot hold this value."""


@dataclass
class _Slot:
    records: dict[str, bytes] = field(default_factory=dict)
    weight: int = 0


class Chunks:
    def __init__(
        self, store: Store, head: Head, writer: str, stored: int, limits: Limits = DEFAULT_LIMITS
    ) -> None:
        self.fenced: Fenced | None = None
        self._store, self._head, self._writer, self._limits = store, head, writer, limits
        self._chunks = [_Slot() for _ in range(max(stored, 1))]
        self._listed = stored
        self._homes: dict[str, tuple[int, int]] = {}
        self._footprints: dict[str, int] = {}
        self._decoded = 0
        self._filling = 0
        self._dirty: dict[int, None] = {}
        self._exclusive = False
        self._changes = 0
        self._written = 0
        self._turn = asyncio.Lock()
        self._background: asyncio.Task[None] | None = None

    def __len__(self) -> int:
        return len(self._chunks)

    def stored(self, key: str) -> bytes | None:
        home = self._homes.get(key)
        return self._chunks[home[0]].records[key] if home else None

    def load(self, index: int, key: str, data: bytes) -> None:
        self._place(index, key, data, weigh(data), footprint(data))

    def put(self, key: str, data: bytes, *, beside: str = "") -> None:
        """A new record goes `beside` another when no new chunk may be needed."""
        if data == self.stored(key):
            return
        weight, size = weigh(data), footprint(data)
        more = size - self._footprints.get(key, 0)
        # Notes and surplus copies have a reserve, or a full ledger could not be deleted.
        is_note = more <= _SMALL_NOTE if key in self._homes else bool(beside)
        if more > 0 and not self._can_decode(more, RESERVE if is_note else 1):
            raise TooLarge(self._limits.exceeded("max_ledger_bytes", "The Stack's ledger is full"))
        if key in self._homes:
            index, weight_before = self._homes[key]
        else:
            index, weight_before = self._homes[beside][0] if beside else self._roomy(weight), 0
        growth = weight - weight_before
        if growth > WORTH_COMPRESSING and self._weight(index) + growth > CHUNK_BYTES:
            raise TooLarge(f"Its values do not fit the ledger's limit of {CHUNK_BYTES} bytes a chunk.")
        self._place(index, key, data, weight, size)
        self.touch(index)

    def remove(self, key: str) -> None:
        index, weight = self._homes.pop(key)
        self._decoded -= self._footprints.pop(key)
        del self._chunks[index].records[key]
        self._chunks[index].weight -= weight
        self._filling = min(self._filling, index)
        self.touch(index)

    def has_room(self, key: str) -> bool:
        return self._weight(self._homes[key][0]) <= CHUNK_BYTES - _ADMISSION_BYTES

    def head_fits(self) -> bool:
        if self._weight(0) > CHUNK_BYTES:
            return False
        more = footprint(msgspec.json.encode(self._head)) - self._footprints.get(_HEAD, 0)
        return more <= _SMALL_NOTE or self._can_decode(more, 1)

    def touch(self, index: int) -> None:
        self._dirty[index] = None
        self._changes += 1
        if self._background is None and not self.fenced:
            self._background = asyncio.create_task(self._write_soon())

    async def fence(self) -> None:
        """Write every chunk once, so that no earlier writer can write any again."""
        if not self._exclusive:
            self.touch(0)
            await self.flush()

    async def flush(self) -> None:
        """Return once every change made so far is durable."""
        wanted = self._changes
        if self._written < wanted:
            await asyncio.sleep(0)  # lets the other steps of this tick join the write
            async with self._turn:
                if self._written < wanted and not self.fenced:
                    await self._write()
        if self.fenced:
            raise self.fenced

    async def shed_unlisted(self) -> list[str]:
        """Give up the chunks that no write has listed yet. Returns the keys of their records."""
        async with self._turn:
            kept = max(self._listed, 1)
            keys = [key for chunk in self._chunks[kept:] for key in chunk.records]
            for key in keys:
                del self._homes[key]
                self._decoded -= self._footprints.pop(key)
            del self._chunks[kept:]
            self._dirty = {index: None for index in self._dirty if index < kept}
            self._filling = 0
            return keys

    def close(self) -> None:
        """Write nothing more."""
        self.fenced = self.fenced or Fenced("the ledger is closed")
        if self._background:
            self._background.cancel()

    async def _write_soon(self) -> None:
        delay = _IDLE_WRITE_DELAY
        with suppress(Fenced):
            while self._written < self._changes:
                await asyncio.sleep(delay)
                try:
                    await self.flush()
                    delay = _IDLE_WRITE_DELAY
                except StoreUnavailable:
                    delay = _FAILED_WRITE_DELAY
        self._background = None

    async def _write(self) -> None:
        changes, count = self._changes, len(self._chunks)
        indexes = set(self._dirty) if self._exclusive else set(range(count))
        if count != self._listed:
            indexes |= {0, *range(self._listed, count)}
        self._dirty = {}
        payloads = {index: self._encode(index, count) for index in sorted(indexes)}
        # The last writer may be about to list a chunk that it has just made, and to act on what is in it.
        overwrites = not self._exclusive and 0 < self._listed < count
        first = self._encode(0, self._listed) if overwrites else None
        try:
            if first:
                await self._store.write(0, first)
            writes = (self._store.write(index, data) for index, data in payloads.items() if index)
            outcomes = await asyncio.gather(*writes, return_exceptions=True)
            if errors := [outcome for outcome in outcomes if outcome is not None]:
                raise next((error for error in errors if isinstance(error, Fenced)), errors[0])
            if 0 in payloads:
                await self._store.write(0, payloads[0])
        except BaseException as error:
            self._dirty.update(dict.fromkeys(payloads))
            if isinstance(error, Fenced):
                self.fenced = error
            raise
        self._written, self._listed, self._exclusive = changes, count, True

    def _encode(self, index: int, count: int) -> bytes:
        if index == 0:
            self._count(_HEAD, footprint(msgspec.json.encode(self._head)))
        return encode_chunk(self._head, index, count, self._writer, self._chunks[index].records.values())

    def _place(self, index: int, key: str, data: bytes, weight: int, size: int) -> None:
        self._count(key, size)
        chunk = self._chunks[index]
        chunk.weight += weight - self._homes.get(key, (0, 0))[1]
        chunk.records[key] = data
        self._homes[key] = index, weight

    def _count(self, key: str, size: int) -> None:
        self._decoded += size - self._footprints.get(key, 0)
        self._footprints[key] = size

    def _can_decode(self, more: int, share: float) -> bool:
        return self._decoded + more <= self._limits.max_ledger_bytes * share

    def _weight(self, index: int) -> int:
        return self._chunks[index].weight + (0 if index else weigh(msgspec.json.encode(self._head)))

    def _roomy(self, weight: int) -> int:
        for index in range(self._filling, len(self._chunks)):
            chunk = self._chunks[index]
            fits = chunk.weight + weight <= _ADMISSION_BYTES and len(chunk.records) < _RECORDS_PER_CHUNK
            if fits or (index and not chunk.records):
                self._filling = index
                return index
        self._chunks.append(_Slot())
        self._filling = len(self._chunks) - 1
        return self._filling
