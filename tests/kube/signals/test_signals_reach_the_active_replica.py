import asyncio
import json
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, aclosing

import aiohttp
import pytest
from aiohttp import web

from hearth.engine.ledger.codec import decode
from hearth.kube.client.api import Kube
from hearth.kube.client.config import Connection
from hearth.kube.leadership.election import Election
from hearth.kube.leadership.lifeline import Lifeline
from hearth.kube.ledgers.secrets import chunk_data
from hearth.kube.process.health import listening
from hearth.kube.settings import Settings
from hearth.kube.signals import listener as signals
from hearth.kube.signals.listener import DELIVERY, Elsewhere, SignalListener
from hearth.kube.signals.relay import Relay
from tests.kube.replicas import DIRECT
from tests.support.signals import Caller, listened_to
from tests.support.stacks import attr, hot, ref, resource
from tests.support.waiting import eventually, eventually_async

PUBLIC = "http://signals.invalid"


def waiting_for(count):
    wait = resource("OS::Heat::WaitCondition", {"handle": ref("handle"), "timeout": 600, "count": count})
    return {"handle": resource("OS::Heat::WaitConditionHandle"), "wait": wait}


def post(url, body):
    try:
        with DIRECT.open(urllib.request.Request(url, json.dumps(body).encode()), timeout=90) as reply:
            return reply.status
    except urllib.error.HTTPError as error:
        return error.code


@pytest.mark.slow
def test_signals_to_any_replica_count_once_through_each_kind_of_take_over(team, replicas):
    flags = "--signal-listen=:0", f"--signal-url={PUBLIC}", "--lease-duration=5s"
    first, second, other = replicas("a", "a", "b", flags=flags)
    template = {"resources": waiting_for(6), "outputs": {"data": {"value": attr("wait", "data")}}}
    stack = team.sharded("web", template, "a")

    def address():
        chunks = dict(enumerate(map(chunk_data, team.ledgers())))
        return chunks and next((r.signal_url for r in decode(chunks).chunks[0] if r.signal_url), "")

    path = eventually(address).removeprefix(PUBLIC)

    def send(replica, word):
        return post(replica.signal_url + path, {"data": word})

    assert (send(second, "standby"), send(other, "shard")) == (200, 200)
    assert post(other.signal_url + path + "x", {}) == 404
    assert post(second.signal_url + path, {"data": "x" * signals.LARGEST_BODY}) == 413
    with first.frozen(), ThreadPoolExecutor() as threads:
        answers = threads.map(send, (second, other), ("frozen-1", "frozen-2"))
        # A replica that is told to stop still passes on what it holds.
        eventually(lambda: "Signals are being held" in other.log)
        assert (other.stop(), list(answers)) == (0, [200, 200])
    second.kill()
    assert send(first, "killed") == 200
    replicas("b", flags=flags)
    team.move(stack, "b")
    assert send(first, "moved") == 200

    words = sorted(json.loads(stack.ready()["outputs"]["data"]).values())
    assert words == ["frozen-1", "frozen-2", "killed", "moved", "shard", "standby"]
    assert path.rpartition("/")[2] not in first.log + second.log + other.log


async def test_a_signal_that_is_passed_on_again_after_a_crash_counts_once(stacks):
    async with listened_to(stacks) as stack:
        stack.start(hot(waiting_for(2)))
        url = await Caller(stack).url("handle")

        async def delivered(delivery):
            async with aiohttp.request("POST", url, headers={DELIVERY: delivery}) as reply:
                return reply.status == 200 and len(stack.ledger.at("handle")[0].data["signals"])

        assert await delivered("one") == 1
        await stack.crash()
        assert (await delivered("one"), await delivered("two")) == (1, 2)


@pytest.fixture
async def standby(cluster, namespace):
    """The URL of a signal at a standby, and a way to start a listener and put it in the Lease."""
    connection = Connection()
    connection.namespace = namespace
    async with AsyncExitStack() as cleanup:
        kube = await cleanup.enter_async_context(Kube(connection))
        relay = await cleanup.enter_async_context(aclosing(Relay(kube, "standby")))
        holder = Election(kube, Settings(), Lifeline())

        def elsewhere(*_):
            raise Elsewhere("")

        async def serve(routes, *, in_the_lease=True):
            url = await cleanup.enter_async_context(listening(("127.0.0.1", 0), routes, 0.1))
            if in_the_lease:
                holder.signal_address = url.removeprefix("http://")
                await holder.begin()
            return url

        listener = SignalListener(elsewhere, relay.send)
        yield f"{await serve(listener.routes(), in_the_lease=False)}/v1/team/web/record/token", serve


async def status_of(url, **options):
    async with aiohttp.request("POST", url, **options) as reply:
        return reply.status


async def test_a_signal_is_held_while_the_lease_leads_nowhere_useful(standby):
    url, serve = standby
    calls = []

    def answering(name, response):
        async def answer(request):
            calls.append(name)
            return await response(request)

        return [web.post("/{all:.*}", answer)]

    async def redirect(_):
        return web.Response(status=307, headers={"Location": lure})

    async def forward(*_):
        calls.append("passed on twice")

    def elsewhere(*_):
        calls.append("deposed")
        raise Elsewhere("")

    lure = await serve(answering("lure", redirect), in_the_lease=False)
    await serve(answering("stranger", redirect))
    sending = asyncio.create_task(status_of(url))
    await eventually_async(lambda: calls.count("stranger") > 1)
    await serve(SignalListener(elsewhere, forward).routes())
    await eventually_async(lambda: calls.count("deposed") > 1)
    await serve(SignalListener(lambda *_: None).routes())
    assert (await sending, set(calls)) == (404, {"stranger", "deposed"})


async def test_what_a_standby_holds_is_bounded(standby, monkeypatch):
    url, serve = standby
    monkeypatch.setattr(signals, "_MOST_BYTES_HELD", 10_000)
    assert await status_of(url, data=b" " * 20_000) == 429
    monkeypatch.setattr(signals, "_MOST_HELD_FOR_A_STACK", 2)
    sending = [asyncio.create_task(status_of(url)) for _ in range(3)]
    assert await next(asyncio.as_completed(sending)) == 429
    await serve(SignalListener(lambda *_: None).routes())
    assert sorted(await asyncio.gather(*sending)) == [404, 404, 429]
    assert await status_of(url, data=b" " * 8000) == 404
