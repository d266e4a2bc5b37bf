"""A Stack's durable log: each change of a resource's state, each phase, and all that its events say.

It is one Secret, written in the background. A crash loses the last moments, and the next operator makes
up for those from the ledger.
"""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from msgspec import Struct, structs

from hearth.engine.ledger.codec import CHUNK_BYTES
from hearth.engine.ledger.documents import pack, unpack
from hearth.engine.ledger.ledger import Ledger
from hearth.engine.ledger.store import Fenced
from hearth.engine.model.goals import Event
from hearth.engine.model.record import Policy, Record
from hearth.engine.model.states import Stage
from hearth.engine.runtime.redaction import Redactor
from hearth.engine.runtime.waits import PLAIN
from hearth.kube import processor
from hearth.kube.client.errors import KubeError
from hearth.kube.ledgers.annex import Annex
from hearth.template.data.values import MASK

MOST_ROUTINE, MOST_NOTABLE = 1000, 200
_LONGEST_TEXT = 1000
_LARGEST_LOG = 32 * 2**20
# Seconds
_ROUTINE_DELAY, _BETWEEN_WRITES, _LONGEST_RETRY, _TIME_TO_CLOSE = 2.0, 0.2, 60.0, 2.0
_WORDS = {"CREATE": "Creat", "UPDATE": "Updat", "DELETE": "Delet"}
_VERBS = {Stage.CREATING: "CREATE", Stage.UPDATING: "UPDATE"}
_TOLD_BY_STATE = ("Created", "Updated", "Deleted")
_log = logging.getLogger(__name__)


class Entry(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """It is stored, and its secrets are masked. `path` is empty for the Stack itself."""

    id: int = 0
    """Rises by one with each entry, and is never used again."""
    time: float
    path: str = ""
    type: str = ""
    physical_id: str = ""
    state: str = ""
    """In Heat's words, such as `CREATE_COMPLETE`. Empty if the entry tells of no change of state."""
    reason: str
    message: str = ""
    warning: bool = False
    request: str = ""
    """The request to Heat's API whose state this is."""

    @property
    def is_notable(self) -> bool:
        return self.warning or not self.path


def log_part(ledger_id: str) -> str:
    return f"{ledger_id}-events"


def decode_log(data: bytes) -> list[Entry]:
    """The oldest first. A damaged log reads as empty."""
    entries = unpack(data, list[Entry], _LARGEST_LOG) if data else None
    return [entry for entry in entries or () if 0 <= entry.time < 2**37]


class Log:
    """It writes nothing until `start`, since the ledger may not be the Stack's."""

    def __init__(self, annex: Annex, ledger: Ledger, redact: Redactor) -> None:
        self._annex, self._ledger, self._redact = annex, ledger, redact
        self._states = {record.id: _state(record, "") for record in ledger}
        self._found = [(r, r.changed_at) for r in ledger if r.stage is Stage.READY and not r.recheck]
        self._pending: deque[Entry] = deque(maxlen=2 * MOST_ROUTINE)
        self._urgent, self._turn = asyncio.Event(), asyncio.Lock()
        self._started = self._claimed = self._has_written = False
        self._task: asyncio.Task[None] | None = None
        ledger.observer = self._observe

    def start(self) -> None:
        self._claimed |= self._ledger.head.claimed and not self._started
        self._started = True
        if self._pending and self._task is None:
            self._task = asyncio.create_task(self._write_all())

    def tell(self, event: Event, phase: str = "") -> None:
        """A resource's failure is logged with its state, if it has a record to show that."""
        records = self._ledger.at(event.path) if event.path else ()
        failure = event.warning and any(r.wait and r.wait.message == event.message for r in records)
        if not failure and event.reason not in _TOLD_BY_STATE:
            path, message = event.path[:_LONGEST_TEXT], event.message[:_LONGEST_TEXT]
            entry = Entry(time=time.time(), path=path, state=phase, reason=event.reason, message=message)
            self._add(structs.replace(entry, warning=event.warning))

    def tell_state(self, request: str, state: str, moment: float, message: str) -> None:
        """Of a request. Telling it again changes nothing."""
        reason, failed = state.title().replace("_", ""), state.endswith("FAILED")
        entry = Entry(time=moment, state=state, reason=reason, message=message[:_LONGEST_TEXT])
        if (entry := structs.replace(entry, warning=failed, request=request)) not in self._pending:
            self._add(entry)

    async def flush(self) -> None:
        """Raises `KubeError`."""
        async with self._turn:
            if self._pending:
                await self._write()

    async def whole(self) -> list[Entry]:
        """With the entries that are not written yet."""
        async with self._turn:
            data, _ = await self._annex.read(log_part(self._annex.ledger_id))
            return await processor.read(lambda new: numbered(decode_log(data), new), list(self._pending))

    async def close(self) -> None:
        """The log of a Stack that is deleted is about to go too."""
        if self._task and not self._ledger.head.finished:
            self._urgent.set()
            await asyncio.wait([self._task], timeout=_TIME_TO_CLOSE)
        self.drop()

    def drop(self) -> None:
        self._started = False
        if self._task:
            self._task.cancel()

    def _observe(self, record: Record) -> None:
        if record.junction:
            return
        before = self._states.pop(record.id, "")
        if record in self._ledger:
            state = self._states[record.id] = _state(record, before)
        else:
            is_handed_over = any(record.id in each.paths for each in self._ledger.head.moves.offers.values())
            state = before if is_handed_over and not record.is_going else "DELETE_COMPLETE"
        if state != before:
            self._add(self._entry(record, state, time.time()))

    def _entry(self, record: Record, state: str, moment: float) -> Entry:
        redact, head, (verb, _, outcome) = self._redact, self._ledger.head, state.partition("_")
        wait = record.wait if outcome == "FAILED" else None
        reason = wait.reason.value if wait else _WORDS[verb] + ("ed" if outcome == "COMPLETE" else "ing")
        stays = record.policy in (Policy.RETAIN, Policy.EXTERNAL) or record.abandoned or head.retain
        if verb == "DELETE" and stays and not wait:
            reason = "Released" if outcome == "COMPLETE" else "Releasing"
        if state == "CREATE_COMPLETE" and (record.adopted or record.external):
            reason = "Used" if record.external else "Adopted"
        secret_id = record.physical_id and record.traits.secret_reference
        return Entry(
            time=moment,
            path=redact.path(record.path)[:_LONGEST_TEXT],
            type=redact.type_name(record.type)[:_LONGEST_TEXT],
            physical_id=MASK if secret_id else redact(record.physical_id)[:_LONGEST_TEXT],
            state=state,
            reason=reason,
            message=wait.message[:_LONGEST_TEXT] if wait else "",
            warning=bool(wait),
        )

    def _add(self, entry: Entry) -> None:
        self._pending.append(entry)
        if entry.warning or (not entry.path and entry.state.endswith("COMPLETE")):
            self._urgent.set()
        if self._started:
            self.start()

    async def _write_all(self) -> None:
        delay = _ROUTINE_DELAY
        while self._pending:
            with suppress(TimeoutError):
                async with asyncio.timeout(_ROUTINE_DELAY):
                    await self._urgent.wait()
            self._urgent.clear()
            try:
                await self.flush()
                delay, pause = _ROUTINE_DELAY, _BETWEEN_WRITES * bool(self._pending)
            except Fenced:
                return
            except KubeError as error:
                if delay == _ROUTINE_DELAY:
                    _log.warning("Cannot write the log of events. %s", error)
                delay, pause = min(delay * 2, _LONGEST_RETRY), delay
            await asyncio.sleep(pause)
        self._task = None

    async def _write(self) -> None:
        if self._claimed:
            await self._annex.protect()
            self._claimed = False
        part = log_part(self._annex.ledger_id)
        data, known = await self._annex.read(part)
        self._ledger.check_writer()
        batch = list(self._pending)
        # A namespace that is being deleted takes no new Secret.
        if known or not self._ledger.head.deleting:
            stored = await processor.read(decode_log, data) if data else []
            if new := [*self._missed(stored), *(batch if self._has_written else _news(stored, batch))]:
                await self._annex.write(part, "events", await processor.read(extended, stored, new), known)
        self._found, self._has_written, written = [], True, set(map(id, batch))
        self._pending = deque((e for e in self._pending if id(e) not in written), self._pending.maxlen)

    def _missed(self, stored: Sequence[Entry]) -> Iterator[Entry]:
        """What became ready after the last entry that an earlier operator wrote."""
        since, change = stored[-1].time if stored else 0, self._ledger.head.history.change
        begun = {entry.path: entry.state for entry in stored if entry.state}
        for record, moment in sorted(self._found, key=lambda found: found[1])[-MOST_ROUTINE:]:
            last = begun.get(self._redact.path(record.path), "")
            if moment > since:
                updated = record.made_in not in (0, change) and not last.startswith("CREATE_IN")
                yield self._entry(record, "UPDATE_COMPLETE" if updated else "CREATE_COMPLETE", moment)


def _news(stored: Sequence[Entry], batch: Iterable[Entry]) -> Iterator[Entry]:
    """Without the warnings that an earlier operator has ended on, which a new one gives again."""
    standing = {entry.path: entry.reason for entry in stored}
    for entry in batch:
        if entry.request or not entry.warning or standing.get(entry.path) != entry.reason:
            standing.pop(entry.path, None)
            yield entry


def _state(record: Record, before: str) -> str:
    """What is asked to let go shows as being updated, however often that is refused and tried again."""
    failed = record.wait and record.wait.reason not in PLAIN
    if record.stage is Stage.READY:
        verb = before.partition("_")[0].replace("DELETE", "UPDATE") or "CREATE"
        return before if record.recheck and before else f"{verb}_COMPLETE"
    if record.lent and not failed and record.is_going:
        return "UPDATE_IN_PROGRESS"
    if record.lent and not failed and not record.may_exist:
        return "DELETE_COMPLETE"
    return f"{_VERBS.get(record.stage, 'DELETE')}_{'FAILED' if failed else 'IN_PROGRESS'}"


def numbered(stored: list[Entry], new: Iterable[Entry]) -> list[Entry]:
    """Routine entries never crowd out warnings, or those about the Stack itself."""
    # A write whose reply was lost may have stored some already.
    known = {(entry.time, entry.path, entry.reason) for entry in stored}
    fresh = (entry for entry in new if (entry.time, entry.path, entry.reason) not in known)
    first = stored[-1].id + 1 if stored else 1
    entries = [*stored, *(structs.replace(entry, id=number) for number, entry in enumerate(fresh, first))]
    notable = [entry for entry in entries if entry.is_notable][-MOST_NOTABLE:]
    routine = [entry for entry in entries if not entry.is_notable][-MOST_ROUTINE:]
    return sorted([*notable, *routine], key=lambda entry: entry.id)


def extended(stored: list[Entry], new: Iterable[Entry]) -> bytes:
    entries = numbered(stored, new)
    while len(data := pack(entries)) > CHUNK_BYTES:
        entries = entries[len(entries) // 4 + 1 :]
    return data
