"""The parts of status that list things. Each is bounded, since status must fit beside a large template."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import msgspec

from hearth.cloud.wire import Json
from hearth.engine.model.record import StoredOutput
from hearth.engine.model.report import Action, Blocker, Change, Drift, Moved, NestedStack, Plan
from hearth.resources.core.outcomes import Holder
from hearth.template.data.values import MASK

MOST_BLOCKERS = 20
_MOST_LINES = 50
_MOST_HOLDERS = 10
_LONGEST_TEXT = 2000
_LONGEST_VALUE = 200
_MOST_OUTPUTS = 500
_LARGEST_OUTPUT = 16 * 1024
_ALL_OUTPUTS = 128 * 1024


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def shorten(text: str, length: int = _LONGEST_TEXT) -> str:
    text = text[: length + 1].encode(errors="replace").decode()
    return text if len(text) <= length else text[: length - 1] + "…"


def located(path: str, message: str) -> str:
    """The message, sure to name the path."""
    named = not path or f" {path} (" in message or f"resource {path}: " in message
    return message if named else f"{path}: {message}"


def filled(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value}


def blocker(found: Blocker) -> Json:
    return {
        "path": shorten(found.path),
        "type": shorten(found.type),
        "id": shorten(found.id),
        "reason": found.reason.value,
        "message": shorten(found.message),
        "since": timestamp(found.since),
    } | filled({"heldBy": [_holder(holder) for holder in found.held_by[:_MOST_HOLDERS]]})


def nested_stacks(found: Sequence[NestedStack]) -> list[Json]:
    return [
        filled(
            {
                "path": shorten(stack.path),
                "phase": stack.phase,
                "reason": stack.reason and stack.reason.value,
                "blockedBy": shorten(stack.blocked_by),
            }
        )
        for stack in sorted(found, key=lambda stack: not stack.phase.endswith("FAILED"))[:_MOST_LINES]
    ]


def plan(found: Plan) -> Json:
    changes = sorted(
        (c for c in found.changes if c.action is not Action.KEEP),
        key=lambda c: (not c.gated, not c.loses_data),
    )
    return {
        "id": found.id,
        "create": found.count(Action.CREATE),
        "update": found.count(Action.UPDATE),
        "replace": found.count(Action.REPLACE, Action.REBUILD),
        "delete": found.count(Action.DELETE),
        "adopt": found.count(Action.ADOPT),
        "use": found.count(Action.USE),
        "release": found.count(Action.RELEASE),
        "move": found.count(Action.MOVE),
        "changes": [_change(change) for change in changes[:_MOST_LINES]],
    } | filled({"suggestedMoves": list(map(move, found.suggested_moves[:MOST_BLOCKERS]))})


def move(moved: Moved) -> Json:
    """As an entry of `spec.moves`."""
    paths = {"from": shorten(moved.source), "to": shorten(moved.target)}
    return filled({"fromStack": moved.from_stack, **paths, "toStack": moved.to_stack})


def drift(found: Sequence[Drift]) -> list[Json]:
    """What is gone or does not run comes first."""
    ordered = sorted(found, key=lambda item: item.property not in ("", "status"))
    return [drift_entry(item) for item in ordered[:MOST_BLOCKERS]]


def drift_entry(item: Drift) -> Json:
    where = {"path": shorten(item.path), "type": item.type, "id": item.id, "property": item.property}
    values = {"expected": _brief(item.expected), "actual": _brief(item.actual)} if item.property else {}
    return filled(where) | values | ({"repairFailed": True} if item.repair_failed else {})


def outputs(found: Mapping[str, StoredOutput]) -> Json:
    """The fields `outputs` and `outputErrors`. The smallest values are the first to get room."""
    named = [(shorten(name, _LONGEST_VALUE), output) for name, output in found.items()][:_MOST_OUTPUTS]
    errors = {name: shorten(output.error, 500) for name, output in named if output.error}
    texts = {name: msgspec.json.encode(MASK if o.secret else o.value) for name, o in named if not o.error}
    values, room = {}, _ALL_OUTPUTS
    for name, text in sorted(texts.items(), key=lambda item: len(item[1])):
        room -= len(text)
        fits = room >= 0 and len(text) <= _LARGEST_OUTPUT
        values[name] = msgspec.json.decode(text) if fits else left_out(len(text))
    return {"outputs": values, "outputErrors": dict(list(errors.items())[:_MOST_LINES])}


def left_out(size: int) -> str:
    """What stands for an output that status has no room for."""
    return f"({size} bytes: use outputsSecretName)"


def _holder(holder: Holder) -> Json:
    behind = holder.behind and _holder(holder.behind)
    whose = {"behind": behind, "stack": holder.stack, "path": shorten(holder.path, 255)}
    return filled({"type": holder.type, "id": holder.id, "name": shorten(holder.name, 255)} | whose)


def _change(change: Change) -> Json:
    properties = change.properties[:MOST_BLOCKERS]
    causes = dict.fromkeys(cause for found in properties if found.forces for cause in found.causes)
    return filled(
        {
            "path": shorten(change.path),
            "type": shorten(change.type),
            "id": shorten(change.id),
            "action": change.action.value,
            "properties": [shorten(found.name, _LONGEST_VALUE) for found in properties],
            "forcedBy": [shorten(found.name, _LONGEST_VALUE) for found in properties if found.forces],
            "causedBy": [shorten(cause, _LONGEST_VALUE) for cause in causes][:_MOST_HOLDERS],
            "interrupts": [
                {"path": shorten(each.path, _LONGEST_VALUE), "what": shorten(each.what, _LONGEST_VALUE)}
                for each in change.interrupts[:_MOST_HOLDERS]
            ],
            "move": change.moved and move(change.moved),
            "note": shorten(change.note, 500),
            "needsApproval": change.gated,
            "losesData": change.loses_data,
            "loses": shorten(change.loses, 500),
            "uncertain": not change.certain,
        }
    )


def _brief(value: Any) -> str:
    return shorten(msgspec.json.encode(value, enc_hook=str).decode(), _LONGEST_VALUE)
