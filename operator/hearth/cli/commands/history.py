"""`hearth history`: the revisions whose inputs a Stack keeps."""

from hearth.cli.terminal.connecting import NameArgument, connected
from hearth.cli.terminal.options import Format, OutputOption
from hearth.cli.terminal.output import one_line, print_json, say
from hearth.cloud.wire import Json
from hearth.kube.status.summaries import shorten, timestamp
from hearth.query.cluster import ClusterAccess
from hearth.query.history import KeptRevision, revisions
from hearth.query.view import read_view

_ROW = "{:<7} {:<20}  {:<10}  {:<12}  {}"


@connected
async def command(cluster: ClusterAccess, name: NameArgument, output: OutputOption = Format.TEXT) -> None:
    """List the revisions that a Stack keeps, the oldest first. A star marks the last that was in place."""
    kept = revisions(await read_view(cluster, name))
    if output is Format.JSON:
        return print_json(list(map(_as_json, kept)))
    if not kept:
        return say(f"Stack {name} has no history yet.")
    say(_ROW.format("NUMBER", "STARTED", "STATE", "REVISION", "CAUSE"))
    for each in kept:
        number, digest = f"{each.number}{' *' * each.current}", one_line(each.digest).removeprefix("sha256:")
        cause = shorten(one_line(each.cause), 200)
        say(_ROW.format(number, timestamp(each.started_at), each.state, digest[:12], cause).rstrip())
    return None


def _as_json(revision: KeptRevision) -> Json:
    return {
        "number": revision.number,
        "revision": revision.digest,
        "state": revision.state,
        "current": revision.current,
        "started": timestamp(revision.started_at),
        "completed": timestamp(revision.completed_at) if revision.completed_at else None,
        "cause": revision.cause or None,
    }
