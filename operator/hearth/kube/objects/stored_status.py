"""Reads a status that someone other than Hearth may have written.

The CRD lets through more than Hearth writes, such as a blocker without a reason or a time that Python cannot
read. Status is only a summary, so a field that is unfit is passed over, and the next write replaces it.
"""

from datetime import datetime
from typing import Any

import msgspec
from msgspec import Struct

from hearth.cloud.wire import Json
from hearth.kube.client.decoding import unread


class _Time:
    def __init__(self, text: str) -> None:
        moment = datetime.fromisoformat(text)
        if moment.tzinfo is None or not 1970 <= moment.year < 9999:
            raise ValueError("the time is out of range")


class _Condition(Struct, rename="camel"):
    type: str
    status: str
    reason: str
    message: str
    last_transition_time: _Time


class _Behind(Struct):
    type: str = ""
    id: str = ""
    name: str = ""
    behind: "_Behind | None" = None


class _Holder(Struct):
    type: str
    id: str
    behind: _Behind | None = None


class _Blocker(Struct, rename="camel"):
    reason: str
    path: str = ""
    since: _Time | None = None
    held_by: list[_Holder] = []


class _Change(Struct):
    path: str
    action: str


class _Plan(Struct):
    id: str
    changes: list[_Change] = []


class _Drift(Struct):
    path: str
    property: str | None = None
    expected: str | None = None
    actual: str | None = None

    def __post_init__(self) -> None:
        if self.property is not None and None in (self.expected, self.actual):
            raise ValueError("a value is missing")


class _Failure(Struct):
    path: str
    message: str


class _Request(Struct):
    id: str
    state: str
    message: str = ""
    failures: list[_Failure] = []


_SHAPES = {
    "conditions": list[_Condition],
    "blockers": list[_Blocker],
    "plan": _Plan,
    "drift": list[_Drift],
    "request": _Request,
}


def read_status(stored: Any) -> Json:
    if not isinstance(stored, dict):
        return {}
    too_large = unread(stored, "status")
    return {name: value for name, value in stored.items() if name not in too_large and _fits(name, value)}


def _fits(name: str, value: Any) -> bool:
    try:
        msgspec.convert(value, _SHAPES.get(name, Any), dec_hook=lambda kind, text: kind(text))
    except msgspec.ValidationError:
        return False
    return True
