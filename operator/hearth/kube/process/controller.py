"""The operator from start to stop."""

import asyncio
import logging
from contextlib import AsyncExitStack, aclosing

from aiohttp import web

from hearth.kube import names
from hearth.kube.addresses.watching import AddressWatches
from hearth.kube.client.api import CRDS, NAMESPACES, Kube
from hearth.kube.client.config import Connection
from hearth.kube.leadership.election import Election
from hearth.kube.leadership.lifeline import Lifeline
from hearth.kube.process import health, heap
from hearth.kube.process.calls import CallMetrics
from hearth.kube.process.definitions import install_definitions
from hearth.kube.process.metrics import Metrics
from hearth.kube.process.replica import Replica
from hearth.kube.settings import Settings
from hearth.kube.signals.listener import SignalListener
from hearth.kube.signals.relay import Relay

# Seconds, within a pod's usual 30. The Lease is free by then.
_TIME_TO_PASS_SIGNALS_ON = 10.0
_log = logging.getLogger(__name__)


async def operate(connection: Connection, settings: Settings, stop: asyncio.Event, crds: str = "") -> None:
    """Returns once `stop` is set and the Lease is released. Raises `KubeError` if it cannot start.

    `crds` are manifests to install first.
    """
    async with AsyncExitStack() as resources:
        kube = await resources.enter_async_context(Kube(connection))
        lease_kube = await resources.enter_async_context(Kube(connection))
        await install_definitions(kube, crds)
        election, calls = Election(lease_kube, settings, Lifeline()), CallMetrics()
        replica = Replica(kube, settings, election, calls.observe)
        await replica.watches.check_access()
        # A delete reads these two, and would be a bad time to learn that it may not.
        await kube.metadata(CRDS.path(name=names.CRD))
        for namespace in replica.watches.namespaces or [connection.namespace]:
            await kube.metadata(NAMESPACES.path(name=namespace))
        if settings.listen:
            routes = [*health.routes(replica), web.get("/metrics", Metrics(replica, calls).answer)]
            url = await resources.enter_async_context(health.listening(settings.listen, routes))
            _log.info("Listening on %s", url)
        if settings.signal_listen:
            relay = await resources.enter_async_context(aclosing(Relay(lease_kube, election.identity)))
            routes = SignalListener(
                replica.find_inbox, relay.send, replica.heirs, replica.find_offers
            ).routes()
            listener = health.listening(settings.signal_listen, routes, _TIME_TO_PASS_SIGNALS_ON)
            url = await resources.enter_async_context(listener)
            _log.info("Taking signals on %s", url)
            election.signal_address = settings.signal_advertise or url.removeprefix("http://")
            if election.signal_address.startswith(("0.0.0.0:", "[::]:")):
                _log.warning("Replicas on other hosts cannot pass signals on without --signal-advertise.")
        addresses = AddressWatches(kube, settings)
        await addresses.read()
        await election.begin()
        _log.info("Watching %s of %s", settings.scope, connection.server)

        try:
            async with asyncio.TaskGroup() as group:
                trimming = heap.keep_trimmed(lambda: replica.directory.stacks_gone)
                work = replica.watches.run(), replica.mend_gaps(), election.run(), replica.run(), trimming
                tasks = [group.create_task(each) for each in (*work, addresses.run())]
                await stop.wait()
                _log.info("Stopping")
                await replica.wind_down()
                for task in tasks:
                    task.cancel()
                # The watches can take seconds to end, and the next replica should not wait for that.
                await asyncio.wait(tasks[1:])
                await election.release()
        except BaseException:
            await election.release()
            raise
