"""The operator from start to stop."""

import asyncio
import logging
from contextlib import AsyncExitStack, suppress
from functools import partial

from hearth.engine.inbox import Inbox
from hearth.kube import health, names
from hearth.kube.api import CONFIG_MAPS, CRDS, NAMESPACES, SECRETS, STACKS, Kube
from hearth.kube.config import Connection
from hearth.kube.fleet import Fleet
from hearth.kube.runtime import Runtime, Settings
from hearth.kube.signals import NotOpenYet, Signals
from hearth.kube.watches import Watches

_WATCHED = (STACKS, SECRETS, CONFIG_MAPS)
# Seconds, within a pod's usual 30.
_TIME_TO_FINISH_CALLS = 15.0
_TIME_TO_POST_EVENTS = 1.0
_log = logging.getLogger(__name__)


async def operate(connection: Connection, settings: Settings, stop: asyncio.Event) -> None:
    """Returns once `stop` is set and the engines have stopped. Raises `KubeError` if it cannot start."""
    async with AsyncExitStack() as resources:
        kube = await resources.enter_async_context(Kube(connection))
        runtime = Runtime(kube, settings)
        fleet = Fleet(runtime)
        watches = Watches(kube, settings, _WATCHED, fleet.notice, fleet.resync)
        await watches.check_access()
        # A delete reads these two, and would be a bad time to learn that it may not.
        await kube.get(CRDS.path(name=names.CRD), metadata_only=True)
        for namespace in settings.namespaces or [connection.namespace]:
            await kube.get(NAMESPACES.path(name=namespace), metadata_only=True)
        if settings.listen:
            url = await resources.enter_async_context(
                health.listening(settings.listen, health.routes(watches, fleet))
            )
            _log.info("Listening on %s", url)
        if settings.signal_listen:
            routes = Signals(partial(_find_inbox, watches, fleet)).routes()
            url = await resources.enter_async_context(health.listening(settings.signal_listen, routes))
            _log.info("Taking signals on %s", url)
        scope = ", ".join(settings.namespaces) or "all namespaces"
        _log.info("Watching Stacks in %s of %s", scope, connection.server)

        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(part.run()) for part in (watches, runtime.protection, runtime.events)]
            await stop.wait()
            _log.info("Stopping")
            tasks[0].cancel()
            with suppress(TimeoutError):
                await asyncio.wait_for(fleet.stop(), _TIME_TO_FINISH_CALLS)
            with suppress(TimeoutError):
                await asyncio.wait_for(runtime.events.drain(), _TIME_TO_POST_EVENTS)
            for task in tasks[1:]:
                task.cancel()


def _find_inbox(watches: Watches, fleet: Fleet, namespace: str, stack: str) -> Inbox | None:
    if worker := fleet.workers.get((namespace, stack)):
        return worker.inbox()
    if not watches.connected:
        raise NotOpenYet
    return None
