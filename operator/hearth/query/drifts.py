"""Drift as the commands word it, from entries such as those of `status.drift`."""

from hearth.cloud.wire import Json

GONE = "gone from the cloud"
MARKER = "marker"
STATUS = "status"


def difference(entry: Json) -> str:
    if not entry.get("property"):
        return GONE
    if entry["property"] == MARKER:
        return "it has lost its marker" if is_unmarked(entry) else "it has another's marker"
    failed = "; a repair did not put it back" if entry.get("repairFailed") else ""
    return f"{entry['property']} is {entry['actual']}, and should be {entry['expected']}{failed}"


def drift_line(entry: Json) -> str:
    return f"{entry['path']}: {difference(entry)}" if entry.get("property") else f"{entry['path']} is gone"


def is_repairable(entry: Json) -> bool:
    return entry.get("property") not in (MARKER, STATUS)


def is_unmarked(entry: Json) -> bool:
    return (entry.get("property"), entry.get("actual")) == (MARKER, "null")
