"""The operator's log: one line an entry, with the Stack and the path that it is about.

A Stack's tasks inherit its `LogSubject`, so the engine's entries and tracebacks are labelled and masked too.
"""

import json
import logging
import sys
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import UTC, datetime

_EXTRAS = ("path", "reason", "request_id")


@dataclass
class LogSubject:
    stack: str
    redact: Callable[[str], str] = str


subject: ContextVar[LogSubject | None] = ContextVar("subject", default=None)


class LastingWarning:
    """A warning that is logged again only when its cause changes, or after `clear`."""

    def __init__(self, message: str) -> None:
        self._message, self._told = message, ""

    def log(self, cause: object) -> None:
        if str(cause) != self._told:
            self._told = str(cause)
            logging.getLogger(__name__).warning("%s %s", self._message, cause)

    def clear(self) -> None:
        self._told = ""


class _Formatter(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        about = subject.get() or LogSubject("")
        moment = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        fields = {
            "time": moment.replace("+00:00", "Z"),
            "level": record.levelname.lower(),
            "stack": about.stack,
            **{name: str(getattr(record, name, "")) for name in _EXTRAS},
            "message": about.redact(record.getMessage()),
            "traceback": about.redact(self.formatException(record.exc_info)) if record.exc_info else "",
        }
        fields = {name: value for name, value in fields.items() if value}
        if self._as_json:
            return json.dumps(fields)
        start = [fields.pop("time"), fields.pop("level").ljust(7)]
        message, traceback = fields.pop("message", ""), fields.pop("traceback", "")
        line = " ".join([*start, *(f"{name}={value}" for name, value in fields.items()), message])
        return "\n    ".join(map(_printable, [line, *traceback.splitlines()]))


def configure(level: str, *, as_json: bool) -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_Formatter(as_json))
    # Libraries stay at warnings whatever the level: their debug entries quote whole requests.
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("hearth").setLevel(level.upper())
    # The watches tell of their own failures, once, and signals are not kopf's to handle.
    logging.getLogger("kopf").setLevel(logging.CRITICAL)


def _printable(text: str) -> str:
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
