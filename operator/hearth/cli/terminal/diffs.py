"""A value before and after a change, as text. No line that differs is left out or cut short."""

import difflib
import json
from collections.abc import Iterator
from itertools import islice
from typing import Any

from hearth.cli.terminal.output import safe
from hearth.engine.model.report import NOT_YET_KNOWN
from hearth.template.data.values import MASK
from hearth.template.secrets.masking import leaves

_LONGEST_INLINE = 120
_CONTEXT = 2


def is_brief(value: Any) -> bool:
    """Whether it reads well on one line."""
    return len(inline(value)) <= _LONGEST_INLINE and not any("\n" in text.rstrip() for text in leaves(value))


def inline(value: Any) -> str:
    if value in (MASK, NOT_YET_KNOWN):
        return str(value)
    return "(not set)" if value is None else safe(json.dumps(value, ensure_ascii=False, default=str))


def diff(before: Any, after: Any) -> Iterator[str]:
    """A unified diff without its heading. Each line starts with `+`, `-`, `@` or a space."""
    old, new = ([] if value is None else list(_lines(value)) for value in (before, after))
    if old == new:
        yield from (f" {safe(line)}" for line in new)  # they differ only in what is masked or unknown
        return
    if not any(lines[-1] for lines in (old, new) if lines):  # the end of the last line is no further line
        old, new = old[:-1], new[:-1]
    lines = islice(difflib.unified_diff(old, new, n=_CONTEXT, lineterm=""), 2 if old and new else 3, None)
    yield from map(safe, lines)


def _lines(value: Any, label: str = "", indent: str = "") -> Iterator[str]:
    """Like YAML, so that a script deep inside a map is compared line by line too."""
    inner = indent + "  " * bool(label)
    if isinstance(value, str) and not label and value not in ("", MASK, NOT_YET_KNOWN):
        yield from value.split("\n")
    elif isinstance(value, str) and "\n" in value:
        yield f"{indent}{label} |"
        yield from (inner + line for line in value.split("\n"))
    elif value and isinstance(value, dict | list):
        yield from [indent + label] if label else ()
        keyed = sorted(value.items(), key=lambda pair: str(pair[0])) if isinstance(value, dict) else ()
        for key, item in keyed:
            yield from _lines(item, f"{json.dumps(str(key), ensure_ascii=False)[1:-1]}:", inner)
        for item in value if isinstance(value, list) else ():
            yield from _lines(item, "-", inner)
    else:
        yield f"{indent}{label} {'null' if value is None else inline(value)}" if label else inline(value)
