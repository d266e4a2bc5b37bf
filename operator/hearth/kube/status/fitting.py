"""Cuts a status down to the room that its Stack leaves, since Kubernetes stores the two as one object."""

import copy
from collections.abc import Iterator
from typing import Any

import msgspec

from hearth.cloud.wire import Json
from hearth.kube.client.errors import KubeError, KubeRefusal
from hearth.kube.objects.stack import Stack
from hearth.kube.status.summaries import left_out, shorten

NO_ROOM = "StackTooLarge"
_KIB = 1024
LARGEST_OBJECT = 1536 * _KIB
"""What etcd takes by default."""
# For a delete, an approval or a small edit, and for the fields that `Stack` does not read.
_KEPT_FREE = 16 * _KIB
_STEP = 4 * _KIB
# Entries in each list, and characters in each message.
_CUTS = ((10, 500), (3, 300), (1, 200))
_ESSENTIAL = ("observedGeneration", "ledgerId", "lastHandledReconcileAt", "phase", "conditions")
_CUT_SHORT = " The spec is so large that status is cut short: move the template to spec.source."


def stored_size(data: Any) -> int:
    """The API server writes each of `<`, `>` and `&` as an escape of six characters."""
    text = msgspec.json.encode(data)
    return len(text) + 5 * sum(map(text.count, b"<>&"))


def spare_bytes(stack: Stack) -> int | None:
    """What a default etcd has left for its status. None where the Stack shows that this one takes more."""
    spare = LARGEST_OBJECT - stored_size([stack.metadata, stack.spec])
    return spare if spare > -_STEP else None


def room_for_status(stack: Stack) -> float:
    spare = spare_bytes(stack)
    # In steps, so that a few bytes more of metadata do not change the status.
    return float("inf") if spare is None else max((spare - _KEPT_FREE) // _STEP * _STEP, _STEP)


def is_full(stack: Stack) -> bool:
    spare = spare_bytes(stack)
    return spare is not None and spare - stored_size(stack.status) < _STEP


def is_too_large(error: KubeError) -> bool:
    # etcd's refusal arrives as a 500.
    said = any(words in str(error) for words in ("too large", "larger than max"))
    return said or (isinstance(error, KubeRefusal) and error.status == 413)


def fitted(status: Json, room: float) -> Json:
    """The least that Hearth needs, if even that does not fit."""
    if (excess := stored_size(status) - room) <= 0:
        return status
    status = copy.deepcopy(status)
    _leave_out_outputs(status.get("outputs", {}), excess)
    for smaller in _cuts(status):
        if stored_size(smaller) <= room:
            break
    return smaller


def _leave_out_outputs(outputs: Json, excess: float) -> None:
    for name in sorted(outputs, key=lambda name: (-stored_size(outputs[name]), name)):
        note = left_out(len(msgspec.json.encode(outputs[name])))
        if excess > 0 and (gain := stored_size(outputs[name]) - stored_size(note)) > len(note):
            outputs[name], excess = note, excess - gain


def _cuts(status: Json) -> Iterator[Json]:
    yield status
    for entries, length in _CUTS:
        cut = _cut(status, entries, length)
        if "outputs" in status:
            cut["outputs"] = status["outputs"]
        yield cut
    yield (cut := {name: value for name, value in cut.items() if name != "outputs"})
    yield {name: cut[name] for name in _ESSENTIAL if name in cut}


def _cut(status: Json, entries: int, length: int) -> Json:
    def cut(data: Any) -> Any:
        if isinstance(data, dict):
            return {name: cut(value) for name, value in data.items()}
        if isinstance(data, list):
            return [cut(item) for item in data[:entries]]
        return shorten(data, length) if isinstance(data, str) else data

    smaller = {name: value if name in _ESSENTIAL else cut(value) for name, value in status.items()}
    if errors := smaller.get("outputErrors"):
        smaller["outputErrors"] = dict(list(errors.items())[:entries])
    smaller["conditions"] = [
        each | {"message": shorten(each["message"], length) + _CUT_SHORT * (each["type"] == "Ready")}
        for each in status["conditions"]
    ]
    return smaller
