"""One watch of one collection, on a connection of its own."""

import math
from collections.abc import AsyncIterator, Mapping
from functools import partial

import aiohttp

from hearth.cloud.wire import Json
from hearth.kube import processor
from hearth.kube.client.api import USER_AGENT
from hearth.kube.client.config import Connection
from hearth.kube.client.decoding import decode
from hearth.kube.client.errors import KubeError
from hearth.kube.client.replies import event_lines

# Seconds. A watch that is well brings a bookmark each minute.
_LONGEST_SILENCE = 150


async def watch_events(
    connection: Connection, path: str, query: Mapping[str, str], seconds: float
) -> AsyncIterator[Json]:
    """Ends when the time is up, or the API server can no longer tell every change. Raises `KubeError`."""
    options = {"watch": "true", "allowWatchBookmarks": "true", "timeoutSeconds": str(math.ceil(seconds))}
    try:
        async with (
            aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(ssl=connection.tls),
                timeout=aiohttp.ClientTimeout(seconds + 10, sock_connect=10, sock_read=_LONGEST_SILENCE),
                headers={"User-Agent": USER_AGENT},
                proxy=connection.proxy,
                middlewares=[connection.authenticate],
            ) as session,
            session.get(connection.server + path, params={**query, **options}) as response,
        ):
            if not response.ok:
                raise KubeError(f"The API server answered {response.status}.")
            async for line in event_lines(response.content):
                if (event := await processor.read(partial(decode, line)))["type"] == "ERROR":
                    return
                if event["type"] != "BOOKMARK":
                    yield event
    except (aiohttp.ClientError, TimeoutError, ValueError) as error:
        raise KubeError(f"The watch broke off: {error}") from error
