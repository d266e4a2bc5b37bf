import json
from typing import Annotated

import typer

from hearth.cli.steering.signals import send_signal
from hearth.cli.terminal.connecting import NameArgument, connected
from hearth.cli.terminal.output import one_line, say
from hearth.cloud.wire import Json
from hearth.query.cluster import ClusterAccess
from hearth.query.view import read_view


def _fields(text: str) -> Json:
    try:
        fields = json.loads(text or "{}")
    except ValueError as error:
        raise typer.BadParameter(f"it is not JSON: {error}", param_hint="--data") from None
    if not isinstance(fields, dict):
        raise typer.BadParameter("it must be a JSON object", param_hint="--data")
    return fields


@connected
async def command(
    cluster: ClusterAccess,
    name: NameArgument,
    path: Annotated[
        str, typer.Argument(metavar="PATH", help="A wait condition, its handle, a deployment or a policy.")
    ],
    data: Annotated[
        Json | None,
        typer.Option(
            "--data",
            "-D",
            parser=_fields,
            metavar="JSON",
            help="The signal's fields. The default means success.",
        ),
    ] = None,
    via: Annotated[
        str | None,
        typer.Option(
            metavar="URL", help="Reach the operator here, such as a port-forward, not at --signal-url."
        ),
    ] = None,
) -> None:
    """Send one signal. The URL comes from the ledger, so this needs the right to read Secrets."""
    view = await read_view(cluster, name)
    view.require_own()
    say(one_line(await send_signal(view, path, data or {}, via)))
