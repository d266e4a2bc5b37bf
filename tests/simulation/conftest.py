import asyncio
from random import Random

import pytest

from hearth.sandbox.openstack import SimulatedCloud, SimulatedTransport
from tests.simulation.guests import SIGNAL_URL
from tests.simulation.loop import VirtualLoop
from tests.support.stacks import Stack


@pytest.fixture
def scene():
    """Decorate `async def _(cloud, stack)` with it, to play that at once in virtual time."""

    def play(story):
        loop = VirtualLoop()
        cloud = SimulatedCloud(loop.wall_clock, Random(0))

        async def offload(work):
            await asyncio.sleep(0.01)
            return work()

        async def main():
            transport = SimulatedTransport(cloud, latency=lambda: 0.01)
            host = {"now": loop.wall_clock, "random": Random(1), "offload": offload, "settle_time": 20}
            host["signal_url"] = SIGNAL_URL
            await story(cloud, Stack(transport, timeout=900, **host))

        loop.run(main())

    return play
