"""Makes records, and stores their changes."""

from dataclasses import dataclass, field
from typing import Any

from hearth.cloud.markers import path_digest
from hearth.engine.ledger.ledger import Ledger, random_id
from hearth.engine.model import lifecycle
from hearth.engine.model.goals import Host
from hearth.engine.model.record import Doubt, Record
from hearth.engine.runtime.redaction import Redactor


@dataclass(frozen=True)
class Records:
    ledger: Ledger
    host: Host
    redact: Redactor
    _unsaved: set[str] = field(default_factory=set)

    def new(self, path: str, type_name: str, **fields: Any) -> Record:
        """It is not in the ledger until it is put."""
        record_id, serial = self.marker_id(path), self.ledger.next_serial()
        now = self.host.now()
        record = Record(
            id=record_id, serial=serial, path=path, type=type_name, changed_at=now, born_at=int(now), **fields
        )
        self.redact.stamp(record)
        return record

    def marker_id(self, path: str) -> str:
        """A new one that tells the Stack and the path. Status shows it, so it hides a path that is secret."""
        home = self.host.home.digest if self.host.home else ""
        prefix = path_digest(home, path) if self.redact.path(path) == path else ""
        while True:
            drawn = prefix + random_id(self.host.random, 10)[len(prefix) :]
            if not self.ledger.get(drawn) and all(drawn != each.mark for each in self.ledger.at(path)):
                return drawn

    def put(self, record: Record) -> None:
        """For a record whose stage or values have changed."""
        self.redact.stamp(record)
        self.ledger.put(record)
        self.host.on_change()

    async def save(self, record: Record) -> None:
        self._unsaved.add(record.id)
        await self.ledger.save(record)
        self._unsaved.discard(record.id)

    async def catch_up(self, record: Record) -> None:
        """Repeats a `save` that failed. The record's next step would take its own notes for durable."""
        if record.id in self._unsaved:
            await self.save(record)

    def doubt(self, record: Record) -> None:
        """The record's create call has an unknown outcome."""
        lifecycle.unpost(record)
        sent = record.doubt.sent if record.doubt else None
        record.doubt = Doubt(self.host.now() + self.host.settle_time, sent)
