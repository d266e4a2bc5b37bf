"""Gives records other paths, all together or not at all, though they lie in several chunks.

Each record notes the round that moves it, and the round counts once the head lists it. Until then the paths
are on trial: a plan is made with them, and they are taken back if it is refused, waits or is cut short.
"""

from collections.abc import Iterable
from typing import Any

import msgspec

from hearth.engine.ledger.ledger import Ledger
from hearth.engine.model.goals import object_key
from hearth.engine.model.moves import Arrival, Round
from hearth.engine.model.record import Head, Record
from hearth.engine.plan.moves import spend
from hearth.engine.plan.routes import Paths, ways_back
from hearth.engine.runtime.records import Records

_MOST_ROUNDS = 100
_MOST_BYTES = 64_000


def rename(records: Records, record: Record, path: str) -> None:
    """One record and its parts, at once."""
    for each, new in with_parts(records.ledger, {record: path}).items():
        each.remark = each.in_cloud
        _set_path(records, each, new)


def with_parts(ledger: Ledger, paths: Paths) -> Paths:
    parts = {
        part: f"{path}/{part.path.rpartition('/')[2]}"
        for owner, path in paths.items()
        for part in ledger.parts_of(owner)
    }
    return paths | parts


def is_on_trial(head: Head, record: Record) -> bool:
    return bool(record.arrival and record.arrival.round > head.moves.round)


def try_paths(records: Records, paths: Paths) -> None:
    ledger = records.ledger
    for record, path in with_parts(ledger, paths).items():
        if path != record.path:
            record.arrival = Arrival(ledger.head.moves.round + 1, record.path)
            _set_path(records, record, path)


def take_back(records: Records) -> None:
    ledger = records.ledger
    for record in ledger:
        if record.arrival and is_on_trial(ledger.head, record):
            former, record.arrival = record.arrival.former_path, None
            if former:
                _set_path(records, record, former)
            else:
                ledger.remove(record)


async def confirm(ledger: Ledger, keys: Iterable[str], **fields: Any) -> list[Record]:
    """Makes the round on trial count, and returns its records. The caller makes the head durable."""
    head, former = ledger.head, {record: record.path for record in ledger if not record.owner}
    moved = [record for record in ledger if is_on_trial(head, record)]
    for record in moved:
        record.remark = record.in_cloud and not record.left
        ledger.put(record)
        if record.arrival and record.arrival.former_path and not record.owner:
            former[record] = record.arrival.former_path
    await ledger.flush()
    note_round(head, keys, ways_back=ways_back(former), **fields)
    return moved


def note_round(head: Head, keys: Iterable[str], **fields: Any) -> None:
    notes, keys = head.moves, tuple(keys)
    rounds = [*notes.rounds, Round(notes.round + 1, keys=keys, spent_before=tuple(notes.spent), **fields)]
    while len(rounds) > 1 and (len(rounds) > _MOST_ROUNDS or len(msgspec.json.encode(rounds)) > _MOST_BYTES):
        del rounds[0]
    notes.rounds = rounds
    spend(head, keys)
    note_unfinished(head)


def note_unfinished(head: Head) -> None:
    head.complete, head.updated = False, bool(head.applied_revision)


def spend_adoption(ledger: Ledger, record: Record) -> None:
    """The entry of `spec.adopt` that it came from names its former path, and may stay in the spec."""
    if record.adopted and record.adopted not in ledger.head.spent_adoptions:
        ledger.head.spent_adoptions.append(record.adopted)
        ledger.put_head()


def _set_path(records: Records, record: Record, path: str) -> None:
    spend_adoption(records.ledger, record)
    record.path, record.adopted = path, record.adopted and object_key(path, record.physical_id)
    records.put(record)
