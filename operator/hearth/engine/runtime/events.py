"""Tells of what has happened, with secrets masked."""

from dataclasses import dataclass

from hearth.engine.model.goals import Event, Host
from hearth.engine.model.record import Record
from hearth.engine.runtime.redaction import Redactor


@dataclass(frozen=True)
class Events:
    host: Host
    redact: Redactor

    def tell(self, reason: str, record: Record, what: str = "", *, warning: bool = False) -> None:
        message = f"{what or reason} {record.path} ({record.type} {record.physical_id})."
        self.say(reason, message, record.path, warning=warning)

    def say(self, reason: str, message: str, path: str = "", *, warning: bool = False) -> None:
        self.host.on_event(Event(reason, self.redact(message), self.redact.path(path), warning))
