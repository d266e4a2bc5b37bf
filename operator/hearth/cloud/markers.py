"""The text that shows a cloud object to be one record's. It goes into the create call itself.

The format is stored in users' clouds: it may gain spellings but never lose one. The ledger's id begins with
a digest of the Stack's namespace and name, and the record's with one of the Stack and the path, so that they
take no room of their own. Release 0.1.0 drew both ids wholly at random.
"""

import hashlib
import re
from dataclasses import dataclass
from typing import Any, Literal

from hearth.cloud.wire import Json

Place = Literal["description", "tags", "metadata"]

LEDGER_KEY = "hearth-ledger"
RECORD_KEY = "hearth-record"
_LONGEST_DESCRIPTION = 255
_TAG = re.compile(r"hearth-([a-z0-9]{12})(?:-([a-z0-9]{10}))?")
_BOUND_PREFIX = "hearth-marker-of-"
_SUFFIX = re.compile(r" ?\[hearth-([a-z0-9]{12})-([a-z0-9]{10})\]\Z")
_DIGITS = "abcdefghijklmnopqrstuvwxyz0123456789"
STACK_DIGITS = 6
PATH_DIGITS = 7


def stack_digest(namespace: str, name: str) -> str:
    """How the id of each ledger of this Stack begins."""
    return _digest(f"{namespace}/{name}", STACK_DIGITS)


def path_digest(stack: str, path: str) -> str:
    """How the id of each record at this path begins. `stack` is a `stack_digest`."""
    return _digest(f"{stack}/{path}", PATH_DIGITS)


def name_digest(ledger: str) -> str:
    """How the random end of each name that this ledger generates begins. It stands in for a marker."""
    return _digest(ledger, 4)


def _digest(text: str, length: int) -> str:
    number = int.from_bytes(hashlib.sha256(text.encode(errors="replace")).digest()[:8])
    return "".join(_DIGITS[number // len(_DIGITS) ** place % len(_DIGITS)] for place in range(length))


def ledger_tag(ledger: str) -> str:
    """The tag on all of one ledger's objects, by which one call lists them."""
    return f"hearth-{ledger}"


@dataclass(frozen=True, slots=True)
class Marker:
    """Says which record of which ledger an object belongs to. `ctx.marker` is the current record's."""

    ledger: str
    record: str

    @property
    def tag(self) -> str:
        """The tag that names the record."""
        return f"{ledger_tag(self.ledger)}-{self.record}"

    @property
    def tags(self) -> list[str]:
        """The marker as tags."""
        return [ledger_tag(self.ledger), self.tag]

    @property
    def metadata(self) -> dict[str, str]:
        """The marker as metadata."""
        return {LEDGER_KEY: self.ledger, RECORD_KEY: self.record}

    def bound_to(self, object_id: str) -> dict[str, str]:
        """Metadata that marks this one object, and means nothing on a copy of it."""
        return {_BOUND_PREFIX + object_id: self.tag}

    def shorten(self, description: str | None) -> str:
        """As much of a description as leaves room for the marker."""
        return (description or "")[: _LONGEST_DESCRIPTION - len(f" [{self.tag}]")]

    def fits(self, description: str | None) -> bool:
        """Whether the whole description leaves room for the marker."""
        return self.describe(description).startswith(description or "")

    def describe(self, description: str | None) -> str:
        """The description with the marker at its end, shortened if both would not fit."""
        return f"{self.shorten(description)} [{self.tag}]"

    def added_to(self, place: Place, value: Any) -> Any:
        """The value of the field `place`, which may be None, with the marker in it."""
        if place == "description":
            return self.describe(value)
        return [*(value or ()), *self.tags] if place == "tags" else (value or {}) | self.metadata


def marker_of(found: Json) -> Marker | None:
    """The marker that a cloud object carries, in any of its forms."""
    if match := _SUFFIX.search(found.get("description") or ""):
        return Marker(match[1], match[2])
    for tag in found.get("tags") or ():
        if (match := _TAG.fullmatch(tag)) and match[2]:
            return Marker(match[1], match[2])
    metadata = found.get("metadata") or {}
    if (match := _TAG.fullmatch(metadata.get(f"{_BOUND_PREFIX}{found.get('id')}", ""))) and match[2]:
        return Marker(match[1], match[2])
    if LEDGER_KEY in metadata and RECORD_KEY in metadata:
        return Marker(metadata[LEDGER_KEY], metadata[RECORD_KEY])
    return None


def is_marker_key(key: str) -> bool:
    return key in (LEDGER_KEY, RECORD_KEY) or key.startswith(_BOUND_PREFIX)


def unmarked(found: Json) -> Json:
    """A copy of a cloud object as templates see it."""
    plain = dict(found)
    if isinstance(description := found.get("description"), str):
        plain["description"] = _SUFFIX.sub("", description)
    if isinstance(tags := found.get("tags"), list):
        plain["tags"] = [tag for tag in tags if not _TAG.fullmatch(tag)]
    if isinstance(metadata := found.get("metadata"), dict):
        plain["metadata"] = {k: v for k, v in metadata.items() if not is_marker_key(k)}
    return plain
