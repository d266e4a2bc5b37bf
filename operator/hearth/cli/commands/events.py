"""`hearth events`: a Stack's durable log."""

import json
from typing import Annotated

import typer

from hearth.cli.terminal.connecting import NameArgument, connected
from hearth.cli.terminal.options import Format, OutputOption
from hearth.cli.terminal.output import one_line, print_json, say, warn
from hearth.cloud.wire import Json
from hearth.kube.ledgers.log import Entry
from hearth.kube.status.summaries import filled, timestamp
from hearth.query.cluster import ClusterAccess
from hearth.query.history import events, follow_events
from hearth.query.view import read_view

_POLL = 1.0
_UNLIKE_THEIR_STATE = ("Adopted", "Used", "Releasing", "Released")


@connected
async def command(
    cluster: ClusterAccess,
    name: NameArgument,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on until the Stack is gone.")] = False,
    path: Annotated[
        str, typer.Option("--path", metavar="PATH", help="Only this resource, and all that is inside it.")
    ] = "",
    output: OutputOption = Format.TEXT,
) -> None:
    """Show what has happened to a Stack and its resources, the oldest first.

    JSON is one list, or with --follow one object a line.
    """
    view, inside = await read_view(cluster, name), path.strip("/")
    if follow:
        async for entry in follow_events(cluster, name, _POLL, inside):
            say(json.dumps(_as_json(entry)) if output is Format.JSON else _line(name, entry))
        return warn(f"Stack {name} is gone.")
    entries = await events(view, inside=inside)
    if output is Format.JSON:
        return print_json(list(map(_as_json, entries)))
    nothing = f"Stack {name} has no events{f' at {one_line(path)}' if inside else ''} yet."
    return say("\n".join(_line(name, entry) for entry in entries) or nothing)


def _line(stack: str, entry: Entry) -> str:
    what = " ".join(filter(None, (entry.type, entry.physical_id)))
    subject = f"{entry.path} ({what})" if what else entry.path or f"Stack {stack}"
    said = f"{entry.reason}: {entry.message}" if entry.message else ""
    if not entry.warning and entry.state:
        said = entry.message or (entry.reason if entry.reason in _UNLIKE_THEIR_STATE else "")
    state = entry.state or ("WARNING" if entry.warning else "-")
    return f"{timestamp(entry.time)}  {one_line(state):<20}  {one_line(subject)}  {one_line(said)}".rstrip()


def _as_json(entry: Entry) -> Json:
    about = {"path": entry.path, "type": entry.type, "physicalId": entry.physical_id, "state": entry.state}
    said = {"reason": entry.reason, "message": entry.message, "warning": entry.warning}
    return {"id": entry.id, "time": timestamp(entry.time)} | filled(about) | said
