"""Calls a resource's signal URL, as a server or an alarm would."""

import json
from urllib.parse import urlsplit

import aiohttp

from hearth.cli.terminal.output import one_line
from hearth.cloud.wire import Json
from hearth.engine.model.record import Record
from hearth.query.errors import UserError
from hearth.query.view import View
from hearth.resources.catalog import find_type
from hearth.resources.signals.handles import SUCCESS, HandleType
from hearth.resources.signals.wait_condition import WaitCondition

_PATIENCE = aiohttp.ClientTimeout(total=60)


async def send_signal(view: View, path: str, fields: Json, via: str | None = None) -> str:
    """Gives the operator's answer. Without `fields`, the signal means success."""
    record = _addressee(view, path)
    url = record.signal_url
    if via:
        url = via.rstrip("/") + url[url.rindex(f"/v1/{view.namespace}/{view.name}/") :]
    return await _send(url, _defaults(record) | fields)


def _addressee(view: View, path: str) -> Record:
    record = view.copies(path)[0]
    if isinstance(find_type(record.type), WaitCondition):
        handles = (each for each in view.records if record.about in (each.physical_id, each.signal_url))
        record = next(handles, record)
        record = next((each for each in view.records if each.id == record.owner), record)  # of a mailbox
    if not record.signal_url:
        raise UserError(one_line(f"{path} is {record.type}, which takes no signals."))
    return record


def _defaults(record: Record) -> Json:
    """A CloudFormation handle wants every field."""
    if not isinstance(handle := find_type(record.type), HandleType):
        return {}
    number = len(record.data.get("signals", ())) + 1
    values = (f"by-hand-{number}", SUCCESS, "Sent with hearth signal", None)
    return dict(zip(handle.fields, values, strict=True))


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
