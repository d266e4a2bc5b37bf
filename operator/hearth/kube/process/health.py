"""The probes, and the HTTP listener that serves them or the signals."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from aiohttp import web

from hearth.kube.client.errors import KubeError
from hearth.kube.process.replica import Replica

# A pass is a few calls to the API server, each with a timeout. It never waits for a cloud to finish.
_LONGEST_STANDSTILL = 900.0


def routes(replica: Replica) -> list[web.RouteDef]:
    """A standby is ready too: it takes signals, and a rollout must not wait for it to lead."""
    watches = replica.watches

    def unhealthy() -> str:
        if watches.dead:
            return "the watches have been silent for too long"
        if replica.election.stalled:
            return "the Lease is no longer being looked at"
        stopped = replica.fleet and replica.fleet.longest_standstill() > _LONGEST_STANDSTILL
        return "a Stack's task has stopped moving" if stopped else ""

    def unready() -> str:
        return "" if watches.connected else "the watches are not connected"

    return [_probe("/healthz", unhealthy), _probe("/readyz", unready)]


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


def _probe(path: str, fault: Callable[[], str]) -> web.RouteDef:
    async def answer(_: web.Request) -> web.Response:
        found = fault()
        return web.Response(status=503 if found else 200, text=f"{found or 'ok'}\n")

    return web.get(path, answer)
