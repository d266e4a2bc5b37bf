"""`hearth tree`: every resource of a Stack, nested, from its ledger and its status."""

import json
from collections.abc import AsyncIterator
from typing import Annotated

import typer

from hearth.cli.terminal.connecting import NameArgument, connected
from hearth.cli.terminal.options import Format, OutputOption
from hearth.cli.terminal.output import print_json
from hearth.cli.terminal.tree import DELETE_COMPLETE, follow, print_tree
from hearth.cloud.wire import Json
from hearth.kube.status.summaries import filled
from hearth.query.cluster import ClusterAccess
from hearth.query.outline import OutlineItem, outline
from hearth.query.view import View, read_view, views_of

_POLL = 1.0


@connected
async def command(
    cluster: ClusterAccess,
    name: NameArgument,
    watch: Annotated[bool, typer.Option("--watch", "-w", help="Follow it until it is gone.")] = False,
    output: OutputOption = Format.TEXT,
) -> None:
    """Show every resource of a Stack, nested, with its state, its id and the time in that state."""
    view = await read_view(cluster, name)
    if watch:
        views = views_of(cluster, name, _POLL)
        await (_follow_as_json(views) if output is Format.JSON else follow(views))
    elif output is Format.JSON:
        print_json(_as_json(view))
    else:
        print_tree(view)


async def _follow_as_json(views: AsyncIterator[View | None]) -> None:
    before = None
    async for view in views:
        if (now := _as_json(view) if view else {"phase": DELETE_COMPLETE, "resources": []}) != before:
            print(json.dumps(now), flush=True)
        before = now


def _as_json(view: View) -> Json:
    def described(item: OutlineItem) -> Json:
        fields = ("path", "type", "state", "id", "since", "reason", "message", "note")
        members = [described(member) for member in item.members]
        return filled({name: getattr(item, name) for name in fields} | {"resources": members})

    return {
        "namespace": view.namespace,
        "name": view.name,
        "phase": view.status.get("phase"),
        "ledgerId": view.ledger_id or None,
        "resources": [described(item) for item in outline(view).members],
    }
