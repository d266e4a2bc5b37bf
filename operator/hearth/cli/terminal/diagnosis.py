"""A diagnosis as text."""

import time
from collections.abc import Iterator, Sequence
from datetime import datetime

from hearth.cli.terminal.output import one_line
from hearth.query.diagnosis.causes import Cause, Diagnosis
from hearth.query.view import View
from hearth.query.wording import duration

_MOST_GROUPS = 5
_MOST_ALIKE = 3
_MOST_DETAILS = 10


def diagnosis_lines(view: View, diagnosis: Diagnosis) -> Iterator[str]:
    yield f"Stack {view.namespace}/{view.name} {diagnosis.summary}"
    # Twenty volumes that wait for one service are shown as one.
    groups: dict[tuple[str, str], list[Cause]] = {}
    for cause in diagnosis.causes:
        groups.setdefault((cause.reason, cause.message), []).append(cause)
    for alike in list(groups.values())[:_MOST_GROUPS]:
        yield ""
        yield from _group(alike)
    if (more := len(groups) - _MOST_GROUPS) > 0:
        yield f"\nAnd {more} more: see -o json."


def _group(alike: Sequence[Cause]) -> Iterator[str]:
    first, *others = alike
    if first.path:
        what = " ".join(filter(None, (first.type, first.id)))
        yield one_line(f"{first.path} ({what})" if what else first.path)
    if others:
        more = f" and {len(others) - _MOST_ALIKE} more" if len(others) > _MOST_ALIKE else ""
        yield one_line(f"and likewise {', '.join(other.path for other in others[:_MOST_ALIKE])}{more}")
    yield f"  {one_line(first.reason)}{_since(first.since)}"
    # The bar keeps a cloud's or a template's words from passing for a suggested command.
    yield from (f"  | {one_line(line)}" for line in first.message.splitlines())
    yield from (f"  |   {one_line(line)}" for line in first.details[:_MOST_DETAILS])
    if (hidden := len(first.details) - _MOST_DETAILS) > 0:
        yield f"  |   and {hidden} more"
    width = max((len(one_line(remedy.purpose)) for remedy in first.remedies), default=0) + 1
    yield from (f"  {one_line(purpose) + ':':<{width}} {command}" for purpose, command in first.remedies)


def _since(moment: str) -> str:
    if not moment:
        return ""
    return f" for {duration(time.time() - datetime.fromisoformat(moment).timestamp())}, since {moment}"
