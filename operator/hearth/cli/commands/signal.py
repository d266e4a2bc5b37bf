"""`hearth signal`: calls a resource's own URL, as a server or an alarm would."""

import json
from typing import Annotated
from urllib.parse import urlsplit

import aiohttp
import typer

from hearth.cli.terminal.output import one_line, say
from hearth.cloud.wire import Json
from hearth.engine.model.record import Record
from hearth.query.cluster import ClusterAccess, ContextOption, NameArgument, NamespaceOption, in_cluster
from hearth.query.errors import UserError
from hearth.query.view import View, read_view
from hearth.resources.catalog import find_type
from hearth.resources.signals.handles import SUCCESS, HandleType
from hearth.resources.signals.software_deployment import SoftwareDeployment
from hearth.resources.signals.wait_condition import WaitCondition

_PATIENCE = aiohttp.ClientTimeout(total=60)


def command(
    name: NameArgument,
    path: Annotated[
        str, typer.Argument(metavar="PATH", help="A wait condition, its handle, a deployment or a policy.")
    ],
    data: Annotated[
        str | None,
        typer.Option("--data", "-D", metavar="JSON", help="The signal's fields. The default means success."),
    ] = None,
    via: Annotated[
        str | None,
        typer.Option(
            metavar="URL", help="Reach the operator here, such as a port-forward, not at --signal-url."
        ),
    ] = None,
    namespace: NamespaceOption = None,
    context: ContextOption = None,
) -> None:
    """Send one signal. The URL comes from the ledger, so this needs the right to read Secrets."""
    try:
        fields = json.loads(data or "{}")
    except ValueError as error:
        raise typer.BadParameter(f"it is not JSON: {error}", param_hint="--data") from None
    if not isinstance(fields, dict):
        raise typer.BadParameter("it must be a JSON object", param_hint="--data")

    async def signal(cluster: ClusterAccess) -> None:
        view = await read_view(cluster, name)
        view.require_own(cluster)
        record = _addressee(view, path)
        url = record.signal_url
        if via:
            url = via.rstrip("/") + url[url.rindex(f"/v1/{cluster.namespace}/{name}/") :]
        say(one_line(await _send(url, _defaults(record) | fields)))

    in_cluster(namespace, context, signal)


def awaits_signal(record: Record) -> bool:
    waits = isinstance(find_type(record.type), WaitCondition | SoftwareDeployment)
    return waits and record.wait is not None


async def signal_success(view: View, path: str) -> str:
    record = _addressee(view, path)
    return await _send(record.signal_url, _defaults(record))


def _addressee(view: View, path: str) -> Record:
    record = view.copies(path)[0]
    if isinstance(find_type(record.type), WaitCondition):
        handles = (each for each in view.records if record.about in (each.physical_id, each.signal_url))
        record = next(handles, record)
    if not record.signal_url:
        raise UserError(one_line(f"{path} is {record.type}, which takes no signals."))
    return record


def _defaults(record: Record) -> Json:
    """A CloudFormation handle wants every field."""
    if not isinstance(handle := find_type(record.type), HandleType):
        return {}
    number = len(record.data.get("signals", ())) + 1
    return dict(
        zip(handle.fields, (f"by-hand-{number}", SUCCESS, "Sent with hearth signal", None), strict=True)
    )


async def _send(url: str, body: Json) -> str:
    host = urlsplit(url).netloc  # the rest is a secret
    try:
        async with aiohttp.ClientSession(timeout=_PATIENCE) as http, http.post(url, json=body) as reply:
            status, text = reply.status, await reply.text(errors="replace")
    except (aiohttp.ClientError, TimeoutError) as error:
        raise UserError(
            f"Cannot reach the operator at {host} ({type(error).__name__}). If only servers can, forward "
            "its signal port and give --via http://127.0.0.1:PORT."
        ) from None
    try:
        message = str(json.loads(text)["message"])
    except (ValueError, TypeError, KeyError):
        raise UserError(f"{host} answered {status}, and not as the operator does.") from None
    if status != 200:
        raise UserError(one_line(f"The signal was refused ({status}): {message}"))
    return message
