"""`hearth continue`: lists the ids of hooks in an annotation."""

from functools import partial
from typing import Annotated

import typer

from hearth.cli.terminal.connecting import NameArgument, connected
from hearth.cli.terminal.output import one_line, say
from hearth.cloud.wire import Json
from hearth.kube import names
from hearth.query.annotations import annotate, with_hooks_cleared
from hearth.query.cluster import ClusterAccess
from hearth.query.errors import UserError
from hearth.resources.core.outcomes import Reason

_PATIENCE = 5.0


@connected
async def command(
    cluster: ClusterAccess,
    name: NameArgument,
    path: Annotated[
        str | None, typer.Argument(metavar="[PATH]", help="Only at this resource, and inside it.")
    ] = None,
) -> None:
    """Go on from the hooks at which a Stack has paused."""
    stack = await cluster.until_seen(name, _PATIENCE) or await cluster.stack(name)
    paused = [each for each in stack.status.get("blockers", ()) if each["reason"] == Reason.HOOK_PENDING]
    if not (chosen := [each for each in paused if _lies_at(each, path)]):
        elsewhere = f" It has at: {', '.join(each['path'] for each in paused)}" if paused else ""
        raise UserError(one_line(f"Stack {name} has not paused at {path or 'any hook'}.{elsewhere}"))
    await annotate(
        cluster, stack, names.CONTINUE, partial(with_hooks_cleared, [each["id"] for each in chosen])
    )
    for each in chosen:
        say(one_line(f"Stack {name} goes on from {each['id'].partition('.')[0]} at {each['path']}."))


def _lies_at(blocker: Json, path: str | None) -> bool:
    return path is None or f"{blocker['path']}/".startswith(f"{path}/")
