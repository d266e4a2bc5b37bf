"""What a recovery has found, as it is shown to people. Secrets are masked."""

from dataclasses import dataclass, field
from enum import StrEnum


class Finding(StrEnum):
    MATCHED = "Matched"
    OLD_COPY = "OldCopy"
    """Another object of the same path, from a replacement that was under way."""
    UNPLACED = "Unplaced"
    """It has the ledger's marker, and the template has no path for it."""
    ASSUMED = "Assumed"
    """The resource has no cloud object, and is taken to have been complete."""
    MISSING = "Missing"
    GONE = "Gone"
    """The ledger had it, and the cloud no longer does."""
    AMBIGUOUS = "Ambiguous"


@dataclass(frozen=True)
class Line:
    path: str
    type: str
    finding: Finding
    id: str = ""
    name: str = ""
    by: str = ""
    """What shows the object to be the path's: `marker`, `name`, `properties`, `key` or `spec.adopt`."""
    differs: tuple[str, ...] = ()
    lost: str = ""
    """What only the ledger held."""
    candidates: tuple[str, ...] = ()


@dataclass
class Match:
    ledger: str
    lines: list[Line] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    """Why kinds of object that the Stack does not use could not be listed."""
    unlisted: list[str] = field(default_factory=list)
    """The types among those whose service was away."""

    def of(self, *findings: Finding) -> list[Line]:
        return [line for line in self.lines if line.finding in findings]
