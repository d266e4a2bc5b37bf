import json
import random
import socket
from contextlib import asynccontextmanager, suppress

import aiohttp

from hearth.kube.process.health import listening
from hearth.kube.signals.listener import SignalListener, stack_url
from tests.support.waiting import eventually_async


def free_port():
    """Below those that the kernel hands out, so that it stays free while the operator restarts."""
    for port in random.sample(range(20_000, 30_000), 100):
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return port
    raise AssertionError("no port is free")


class Caller:
    """A server or an alarm, which knows the URLs that the ledger holds."""

    def __init__(self, stack):
        self.stack = stack

    async def url(self, path):
        def known():
            return [r for r in self.stack.ledger.at(path)[:1] if r.physical_id and r.signal_url]

        return (await eventually_async(known))[0].signal_url

    async def send(self, path, body=None, method="POST"):
        """The status and the message."""
        data = body if isinstance(body, bytes | None) else json.dumps(body)
        url = path if path.startswith("http") else await self.url(path)
        async with aiohttp.request(method, url, data=data) as reply:
            return reply.status, await reply.text()

    async def offers(self, server):
        return json.loads((await self.send(server, method="GET"))[1])["deployments"]

    async def offer(self, server, action, *, other_than=None):
        """The inputs' values and the whole offer, once there is one for this action."""

        async def offered():
            for offer in await self.offers(server):
                inputs = {each["name"]: each["value"] for each in offer["inputs"]}
                if inputs["deploy_action"] == action and offer["id"] != other_than:
                    return inputs, offer
            return None

        return await eventually_async(offered, timeout=20)


@asynccontextmanager
async def listened_to(stacks, **options):
    made, options = [], {"timeout": 60} | options
    async with listening(("127.0.0.1", 0), SignalListener(lambda *_: made[0].engine.inbox).routes()) as url:
        made.append(stacks.new(signal_url=stack_url(f"{url}/hearth", "team", "web"), **options))
        yield made[0]
