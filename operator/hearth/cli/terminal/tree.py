"""Draws a Stack's outline, once or as it changes."""

import sys
import time
from collections.abc import AsyncIterator, Iterator
from datetime import datetime

from rich.cells import cell_len
from rich.console import Console
from rich.live import Live
from rich.text import Text

from hearth.cli.terminal.output import one_line, say
from hearth.kube.status.summaries import MOST_BLOCKERS
from hearth.query.outline import BLOCKED, MISSING, QUEUED, OutlineItem, outline
from hearth.query.view import View
from hearth.query.wording import counted, duration

_STYLES = {"ready": "green", BLOCKED: "bold red", MISSING: "bold red", QUEUED: "dim"}
DELETE_COMPLETE = "DELETE_COMPLETE"


def print_tree(view: View) -> None:
    if sys.stdout.isatty():
        Console().print(_drawn(view), soft_wrap=True)
    else:
        say(_drawn(view).plain)


async def follow(views: AsyncIterator[View | None], *, only_changes: bool = False) -> View | None:
    """Redraws a terminal, and prints a line for each change anywhere else. Gives the last view."""
    view = None
    if sys.stdout.isatty():
        with Live(auto_refresh=False, redirect_stdout=False) as live:
            async for view in views:
                live.update(_drawn(view) if view else Text(DELETE_COMPLETE), refresh=True)
        return view
    before: dict[object, tuple[str, str]] = {}
    phase = ""
    async for view in views:
        now: dict[object, tuple[str, str]] = {
            item.record.id if item.record else item.path: (item.path, _change(item))
            for item in (outline(view).walk() if view else ())
        }
        if phase or not only_changes:
            _print_changes(before, now)
            if view and phase != _phase(view):
                say(_title(view))
        if view is None:
            say(DELETE_COMPLETE)
        before, phase = now, _phase(view) if view else ""
    return view


def _print_changes(before: dict[object, tuple[str, str]], now: dict[object, tuple[str, str]]) -> None:
    paths = {path for path, _ in now.values()}
    for key, (path, _) in before.items():
        if key not in now and (key != path or path not in paths):
            say(f"{'gone':<9} {one_line(path)}")
    for key, (_, line) in now.items():
        if key not in before or before[key][1] != line:
            say(line)


def _change(item: OutlineItem) -> str:
    cause = f"  {item.reason}" if item.state == BLOCKED and item.reason else ""
    return f"{item.state:<9} {one_line(item.path)}  {one_line(item.type)}{cause}"


def _phase(view: View) -> str:
    return str(view.status.get("phase", "waiting for the operator")) if view.stack else "no Stack"


def _title(view: View) -> str:
    progress = view.status.get("progress", "")
    unclaimed = "(its ledger is unclaimed)" if view.stack and view.head and not view.owned else ""
    return "  ".join(filter(None, (f"{view.namespace}/{view.name}", _phase(view), progress, unclaimed)))


def _drawn(view: View) -> Text:
    root, now = outline(view), time.time()
    rows = [(item, _cells(item, branch, now)) for item, branch in _branches(root, "")]
    widths = [max(map(cell_len, column)) for column in zip(*(cells for _, cells in rows), strict=True)]
    text = Text(_title(view), no_wrap=True, overflow="ellipsis" if _has_unicode() else "crop")
    for item, cells in rows:
        line = Text("\n")
        styles = ("", "dim", _STYLES.get(item.state, "yellow"), "dim", "dim", "")
        for cell, width, style in zip(cells, widths, styles, strict=True):
            line.append(cell + " " * (width + 2 - cell_len(cell)), style)
        line.rstrip()
        text.append(line)
    started = {item.path for item in root.walk() if not (item.record and item.record.owner)}
    if view.head and not view.deleting and (unstarted := view.head.total - len(started)) > 0:
        text.append(f"\n{counted(unstarted, 'more resource')} not started yet")
    for blocker in view.blockers:
        if not blocker.get("path"):
            text.append("\n" + one_line(f"{blocker['reason']}: {blocker['message']}"))
    if len(view.status.get("drift", ())) >= MOST_BLOCKERS:
        text.append(f"\nOnly the first {MOST_BLOCKERS} differences are shown. `hearth plan` lists them all.")
    return text


def _has_unicode() -> bool:
    return "utf" in (sys.stdout.encoding or "").lower()


def _branches(item: OutlineItem, indent: str) -> Iterator[tuple[OutlineItem, str]]:
    middle, last, bar = ("├─ ", "└─ ", "│  ") if _has_unicode() else ("|- ", "`- ", "|  ")
    for member in item.members:
        is_last = member is item.members[-1]
        yield member, indent + (last if is_last else middle)
        yield from _branches(member, indent + ("   " if is_last else bar))


def _cells(item: OutlineItem, branch: str, now: float) -> tuple[str, ...]:
    age = duration(now - datetime.fromisoformat(item.since).timestamp()) if item.since else ""
    cause = f"{item.reason}: {item.message}" if item.state == BLOCKED and item.reason else item.message
    remark = "; ".join(filter(None, (item.note, cause)))
    name, *others = map(one_line, (item.name, item.type, item.state, age, item.id, remark))
    return branch + name, *others
