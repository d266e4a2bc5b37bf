"""The simulated cloud as a `Transport`, with no socket or thread, so that it runs on a virtual-time loop."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from hearth.cloud.errors import NoSuchService, NotSent, Unavailable
from hearth.cloud.wire import Api, Identity, Reply, Request
from hearth.sandbox.openstack.cloud import Outcome, SimulatedCloud
from hearth.sandbox.openstack.core.faults import ReplyLost, ServiceDown


async def exchange(cloud: SimulatedCloud, request: Request, user: str) -> Outcome:
    """Submit a request and wait out any hold, which another thread may release."""
    loop, home = asyncio.get_running_loop(), threading.get_ident()
    future: asyncio.Future[Outcome] = loop.create_future()

    def deliver(outcome: Outcome) -> None:
        if threading.get_ident() != home:
            with suppress(RuntimeError):  # The loop has closed.
                loop.call_soon_threadsafe(deliver, outcome)
        elif not future.done():
            future.set_result(outcome)

    cloud.submit(request, user, deliver)
    return await future


@dataclass(eq=False)
class SimulatedTransport:
    """`latency` gives the seconds that each leg of a request takes."""

    cloud: SimulatedCloud
    user: str = "demo"
    latency: Callable[[], float] = lambda: 0
    _logged_in: bool = False

    async def identify(self) -> Identity:
        if not self._logged_in and self.cloud.faults.is_down(Api.IDENTITY):
            raise NotSent(Api.IDENTITY, "connection refused")
        self._logged_in = True
        return self.cloud.identity(self.user)

    async def locate(self, api: Api) -> str:
        await self.identify()
        if api in self.cloud.faults.absent:
            raise NoSuchService(api, "the cloud's catalog does not offer this service")
        if api is Api.OBJECT_STORE:  # the one address that templates see
            with self.cloud.state() as world:
                return world.account_url(world.users[self.user].project_id)
        return api

    async def send(self, request: Request) -> Reply:
        await self.locate(request.api)
        await asyncio.sleep(self.latency())
        outcome = await exchange(self.cloud, request, self.user)
        await asyncio.sleep(self.latency())
        if isinstance(outcome, ServiceDown):
            raise NotSent(request.api, "connection refused")
        if isinstance(outcome, ReplyLost):
            raise Unavailable(request.api, "the connection closed without a reply")
        return outcome

    async def close(self) -> None:
        """There is nothing to close, but callers need not know which transport they have."""
