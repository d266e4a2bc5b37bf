"""A planned change as text, with the values of its properties."""

import json
import os
from collections.abc import Iterator
from typing import Any

from hearth.cli.terminal.output import one_line
from hearth.engine.model.report import NOT_YET_KNOWN, Action, Change, PropertyChange
from hearth.query.wording import data_loss
from hearth.template.data.values import MASK

_SIGNS = {"create": "+", "adopt": "=", "update": "~", "rebuild": "!", "replace": "!", "delete": "-"}
_LONGEST_VALUE = 200


def change_lines(change: Change) -> Iterator[str]:
    verb = change.action.value if change.certain else f"may {change.action.value}"
    remarks = [change.note, data_loss(change.loses) * change.loses_data, "needs approval" * change.gated]
    tail = f": {', '.join(filter(None, remarks))}" if any(remarks) else ""
    what = f"{change.type} {change.id}".strip()
    yield one_line(f"{_SIGNS.get(change.action, ' ')} {verb} {change.path} ({what}){tail}")
    for found in change.properties:
        yield f"    {one_line(found.name)}: {_values(change.action, found)}"


def _values(action: Action, found: PropertyChange) -> str:
    before, after = _text(found.before), _text(found.after)
    if action is Action.CREATE:
        return _from(after, 0)
    # Long values are shown from just before the place where they part.
    same = len(os.path.commonprefix([before, after]))  # noqa: RUF071
    start = max(same - 40, 0) if max(len(before), len(after)) > _LONGEST_VALUE else 0
    forces = f"  (forces the {action.value})" if found.forces else ""
    return f"{_from(before, start)} -> {_from(after, start)}{forces}"


def _text(value: Any) -> str:
    if value in (MASK, NOT_YET_KNOWN):
        return str(value)
    return "(not set)" if value is None else json.dumps(value, ensure_ascii=False, default=str)


def _from(text: str, start: int) -> str:
    end = start + _LONGEST_VALUE
    return f"{'...' * bool(start)}{text[start:end]}{'...' * (len(text) > end)}"
