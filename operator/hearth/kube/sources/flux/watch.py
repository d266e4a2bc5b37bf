"""Watches a kind of Flux source for as long as some Stack reads one.

These are apart from the operator's other watches, because a cluster may get Flux late or never.
"""

import asyncio
import contextvars
import logging
from functools import partial

import aiohttp

from hearth.kube import processor
from hearth.kube.client.api import METADATA, USER_AGENT, ObjectKind
from hearth.kube.client.decoding import decode
from hearth.kube.client.errors import KubeError
from hearth.kube.client.replies import event_lines
from hearth.kube.objects.references import References

# Seconds
_LENGTH = 300
_FIRST_PAUSE = 0.5
_LONGEST_PAUSE = 10.0
_log = logging.getLogger(__name__)


class SourceWatches:
    def __init__(self, references: References, *, cluster_wide: bool) -> None:
        self._references = references
        self._cluster_wide = cluster_wide
        self._tasks: dict[tuple[ObjectKind, str | None], asyncio.Task[None]] = {}

    def ensure(self, kind: ObjectKind, namespace: str) -> None:
        """Call it just after a read. A new watch begins with what exists, so nothing in between is missed."""
        key = kind, None if self._cluster_wide else namespace
        if key not in self._tasks or self._tasks[key].done():
            self._tasks[key] = asyncio.create_task(self._run(*key), context=contextvars.Context())

    def _in_use(self, kind: ObjectKind, scope: str | None) -> list[str]:
        def covered(path: str) -> bool:
            *_, namespace, _, name = path.split("/")
            return path == kind.path(scope or namespace, name)

        return list(filter(covered, self._references.seen))

    async def _run(self, kind: ObjectKind, scope: str | None) -> None:
        pause, told = _FIRST_PAUSE, ""
        while self._in_use(kind, scope):
            try:
                await self._watch(kind, scope)
                pause, told = _FIRST_PAUSE, ""
            except Exception as error:  # Every namespace may rely on this one task.
                pause = min(pause * 2, _LONGEST_PAUSE)
                if str(error) != told:
                    _log.warning("Cannot watch Flux's %s yet: %s", kind.plural, told := str(error))
            await asyncio.sleep(pause)

    async def _watch(self, kind: ObjectKind, scope: str | None) -> None:
        connection = self._references.kube.connection
        async with (
            aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(ssl=connection.tls),
                timeout=aiohttp.ClientTimeout(total=_LENGTH + 10, sock_connect=10),
                headers={"User-Agent": USER_AGENT, "Accept": METADATA},
                proxy=connection.proxy,
                middlewares=[connection.authenticate],
            ) as session,
            session.get(
                connection.server + kind.path(scope), params={"watch": "true", "timeoutSeconds": _LENGTH}
            ) as response,
        ):
            if not response.ok:
                raise KubeError(f"the API server answered {response.status}")
            # It will not tell of what was deleted since the last one ended.
            for path in self._in_use(kind, scope):
                self._references.changed(path)
            async for line in event_lines(response.content):
                event = await processor.read(partial(decode, line))
                if event["type"] == "ERROR":
                    return
                metadata = event["object"]["metadata"]
                self._references.changed(kind.path(metadata["namespace"], metadata["name"]))
