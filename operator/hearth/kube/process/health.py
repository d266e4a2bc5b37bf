"""The probes, and the HTTP listener that serves them or the signals."""

import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web

from hearth.kube.client.errors import KubeError
from hearth.kube.process.replica import Replica

# A pass is a few calls to the API server, each with a timeout. It never waits for a cloud to finish.
_LONGEST_STANDSTILL = 900.0


def routes(replica: Replica) -> list[web.RouteDef]:
    """A standby is ready too: it takes signals, and a rollout must not wait for it to lead."""
    watches = replica.watches

    async def health(_: web.Request) -> web.Response:
        if watches.dead:
            return _answer("the watches have been silent for too long")
        if replica.election.stalled:
            return _answer("the Lease is no longer being looked at")
        workers = replica.fleet.workers.values() if replica.fleet else ()
        stopped = any(time.monotonic() > worker.stuck_since + _LONGEST_STANDSTILL for worker in workers)
        return _answer("a Stack's task has stopped moving" if stopped else "")

    async def readiness(_: web.Request) -> web.Response:
        return _answer("" if watches.connected else "the watches are not connected")

    return [web.get("/healthz", health), web.get("/readyz", readiness)]


@asynccontextmanager
async def listening(
    address: tuple[str, int], served: list[web.RouteDef], linger: float = 1.0
) -> AsyncIterator[str]:
    """Yields the URL, which tells the port that was chosen for port 0.

    At the end the port is closed first, and requests under way have `linger` seconds more.
    """
    application = web.Application()
    application.add_routes(served)
    runner = web.AppRunner(application, access_log=None, shutdown_timeout=linger)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, *address).start()
        except OSError as error:
            raise KubeError(f"Cannot listen on {address[0]}:{address[1]}: {error.strerror}") from error
        host, port = runner.addresses[0][:2]
        yield f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    finally:
        await runner.cleanup()


def _answer(fault: str) -> web.Response:
    return web.Response(status=503 if fault else 200, text=f"{fault or 'ok'}\n")
