"""`hearth tree`: every resource of a Stack, nested, from its ledger and its status."""

import asyncio
import json
import sys
import time
from collections.abc import AsyncIterator, Callable, Iterator
from datetime import datetime
from typing import Annotated

import typer
from rich.cells import cell_len
from rich.console import Console
from rich.live import Live
from rich.text import Text

from hearth.cli.terminal.output import Format, OutputOption, one_line, print_json, say, warn
from hearth.cloud.wire import Json
from hearth.kube.client.errors import KubeError
from hearth.kube.objects.stack import read_stack
from hearth.kube.status.summaries import MOST_BLOCKERS, filled
from hearth.query.cluster import ClusterAccess, ContextOption, NameArgument, NamespaceOption, in_cluster
from hearth.query.outline import BLOCKED, MISSING, QUEUED, OutlineItem, outline
from hearth.query.view import View, read_view, view_of
from hearth.query.wording import counted, duration

_STYLES = {"ready": "green", BLOCKED: "bold red", MISSING: "bold red", QUEUED: "dim"}
_POLL = 1.0
_GONE = "DELETE_COMPLETE"


def command(
    name: NameArgument,
    watch: Annotated[bool, typer.Option("--watch", "-w", help="Follow it until it is gone.")] = False,
    namespace: NamespaceOption = None,
    context: ContextOption = None,
    output: OutputOption = Format.TEXT,
) -> None:
    """Show every resource of a Stack, nested, with its state, its id and the time in that state."""

    async def show(cluster: ClusterAccess) -> None:
        view = await read_view(cluster, name)
        if watch:
            views = views_of(cluster, name, _POLL)
            await (_follow_as_json(views) if output is Format.JSON else follow(views))
        elif output is Format.JSON:
            print_json(_as_json(view))
        else:
            print_tree(view)

    in_cluster(namespace, context, show)


def print_tree(view: View) -> None:
    if sys.stdout.isatty():
        Console().print(_drawn(view), soft_wrap=True)
    else:
        say(_drawn(view).plain)


async def views_of(
    cluster: ClusterAccess, name: str, interval: float, until: Callable[[View], bool] = lambda view: False
) -> AsyncIterator[View | None]:
    """The Stack again and again, and None once it is gone. An API server that is away is waited for."""
    failing = False
    while True:
        try:
            view = await view_of(cluster, name, await read_stack(cluster.kube, cluster.namespace, name))
        except KubeError as error:
            if not failing:
                warn(f"warning: {error}")
            failing = True
        else:
            failing = False
            yield view
            if view is None or until(view):
                return
        await asyncio.sleep(interval)


async def follow(views: AsyncIterator[View | None], *, only_changes: bool = False) -> View | None:
    """Redraws a terminal, and prints a line for each change anywhere else. Gives the last view."""
    view = None
    if sys.stdout.isatty():
        with Live(auto_refresh=False, redirect_stdout=False) as live:
            async for view in views:
                live.update(_drawn(view) if view else Text(_GONE), refresh=True)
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
            say(_GONE)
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


async def _follow_as_json(views: AsyncIterator[View | None]) -> None:
    before = None
    async for view in views:
        if (now := _as_json(view) if view else {"phase": _GONE, "resources": []}) != before:
            print(json.dumps(now), flush=True)
        before = now


def _phase(view: View) -> str:
    return str(view.stack.status.get("phase", "waiting for the operator")) if view.stack else "no Stack"


def _title(view: View) -> str:
    progress = view.stack.status.get("progress", "") if view.stack else ""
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
    for blocker in view.stack.status.get("blockers", ()) if view.stack else ():
        if not blocker.get("path"):
            text.append("\n" + one_line(f"{blocker['reason']}: {blocker['message']}"))
    if view.stack and len(view.stack.status.get("drift", ())) >= MOST_BLOCKERS:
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
    return (
        branch + one_line(item.name),
        one_line(item.type),
        item.state,
        age,
        one_line(item.id),
        one_line(remark),
    )


def _as_json(view: View) -> Json:
    def described(item: OutlineItem) -> Json:
        fields = ("path", "type", "state", "id", "since", "reason", "message", "note")
        members = [described(member) for member in item.members]
        return filled({name: getattr(item, name) for name in fields} | {"resources": members})

    return {
        "namespace": view.namespace,
        "name": view.name,
        "phase": view.stack.status.get("phase") if view.stack else None,
        "ledgerId": view.ledger_id or None,
        "resources": [described(item) for item in outline(view).members],
    }
