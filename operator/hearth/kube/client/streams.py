"""One watch of one collection, on a connection of its own.

It is for the kinds that a cluster may get late, never, or not let Hearth read. kopf watches the others.
"""

import math
from collections.abc import AsyncIterator

import aiohttp

from hearth.cloud.wire import Json
from hearth.kube import processor
from hearth.kube.client.api import JSON
from hearth.kube.client.config import Connection
from hearth.kube.client.decoding import decode
from hearth.kube.client.errors import KubeError
from hearth.kube.client.replies import event_lines

# Seconds. A watch that is well brings a bookmark each minute.
_LONGEST_SILENCE = 150


async def watch_events(
    connection: Connection,
    path: str,
    seconds: float,
    version: str,
    *,
    accept: str = JSON,
    **query: str,
) -> AsyncIterator[Json]:
    """Ends when the time is up, or the API server can no longer tell every change. Raises `KubeError`.

    `version` is that of a list. A watch without one needs a feature that an older etcd lacks.
    """
    query["resourceVersion"] = version
    query |= {"watch": "true", "allowWatchBookmarks": "true", "timeoutSeconds": str(math.ceil(seconds))}
    timeout = aiohttp.ClientTimeout(seconds + 10, sock_connect=10, sock_read=_LONGEST_SILENCE)
    try:
        async with (
            connection.session(timeout=timeout) as session,
            session.get(connection.server + path, params=query, headers={"Accept": accept}) as response,
        ):
            if not response.ok:
                raise KubeError(f"the API server answered {response.status}")

            async for line in event_lines(response.content):
                if (event := await processor.read(decode, line))["type"] == "ERROR":
                    return
                if event["type"] != "BOOKMARK":
                    yield event
    except (aiohttp.ClientError, TimeoutError, ValueError) as error:
        raise KubeError(str(error)) from error
