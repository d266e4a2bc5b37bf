"""Writes the lifecycle's diagram and table into architecture.md. `make docs` runs it."""

import re
from pathlib import Path

from hearth.engine.model.lifecycle import TRANSITIONS

PAGE = Path(__file__).parent / "concepts/architecture.md"
_DRAWN = re.compile(r"(?<=<!-- lifecycle -->\n).*(?=<!-- /lifecycle -->)", re.DOTALL)
_MOST_DRAWN = 4


def _names(states):
    return [state.__name__ for state in states]


def _drawn(states):
    """An arrow for each of many states would hide the others, so `Ready` stands for them."""
    return _names(states) if len(states) <= _MOST_DRAWN else ["Ready"]


def redrawn():
    arrows = [
        f"    {old} --> {new}: {event}"
        for event, olds, news in TRANSITIONS
        for old in _drawn(olds)
        for new in _drawn(news)
        if old != new
    ]
    rows = [
        f"| {event} | {', '.join(_names(olds))} | {', '.join(_names(news))} |"
        for event, olds, news in TRANSITIONS
    ]
    diagram = [
        "```mermaid",
        "stateDiagram-v2",
        "    [*] --> Intended",
        "    [*] --> Ready: adopt",
        *arrows,
        "```",
    ]
    lines = [*diagram, "", "| Event | From | To |", "|---|---|---|", *rows, ""]
    return _DRAWN.sub("\n".join(lines), PAGE.read_text())


if __name__ == "__main__":
    PAGE.write_text(redrawn())
