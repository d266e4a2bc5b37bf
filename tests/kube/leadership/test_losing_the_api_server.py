import asyncio
import json
import ssl
import threading
import time
from contextlib import suppress

import aiohttp
import pytest
from aiohttp import web

from hearth.kube.process.health import listening
from tests.kube.replicas import metric
from tests.kube.templates import NETWORK, VOLUME, networks
from tests.support.proxy import FaultProxy
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow


class Gateway:
    """In front of the API server. While `silent`, lists and watches get no answer, and all else does.

    With a `fault`, watches of Stacks are accepted, but bring only that text. If it is empty, they hang.
    """

    def __init__(self, cluster):
        self.silent = False
        self.fault = None
        self._cluster = cluster
        self._tls = ssl.create_default_context(cafile=cluster.directory / "ca.crt")
        self._up, self._stop = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve()))
        self._thread.start()
        self._up.wait()

    def close(self):
        self._stop.set()
        self._thread.join()

    async def _serve(self):
        routes = [web.route("*", "/{all:.*}", self._relay)]
        async with (
            aiohttp.ClientSession() as self._session,
            listening(("127.0.0.1", 0), routes, 0.1) as self.url,
        ):
            self._up.set()
            await asyncio.to_thread(self._stop.wait)

    async def _relay(self, request):
        muted = request.method == "GET" and request.path.endswith("/stacks")
        while muted and self.silent:  # noqa: ASYNC110
            await asyncio.sleep(0.1)
        if muted and "watch" in request.query and self.fault is not None:
            return await self._fail_to_watch(request)
        headers = {
            name: request.headers.get(name, "") for name in ("Authorization", "Accept", "Content-Type")
        }
        url, body, answer = self._cluster.url + request.path_qs, await request.read(), web.StreamResponse()
        async with self._session.request(
            request.method, url, headers=headers, data=body, ssl=self._tls
        ) as reply:
            answer.set_status(reply.status)
            answer.content_type = reply.content_type
            with suppress(ConnectionError, aiohttp.ClientError):
                await answer.prepare(request)
                async for data in reply.content.iter_any():
                    if not (muted and self.silent):
                        await answer.write(data)
        return answer

    async def _fail_to_watch(self, request):
        answer = web.StreamResponse()
        await answer.prepare(request)
        await answer.write(self.fault)
        while self.fault == b"":  # noqa: ASYNC110
            await asyncio.sleep(0.1)
        return answer


@pytest.fixture
def gateway(cluster, installation, tmp_path):
    made, document = Gateway(cluster), json.loads(installation.kubeconfig.read_text())
    document["clusters"][0]["cluster"] = {"server": made.url}
    made.kubeconfig = tmp_path / "kubeconfig"
    made.kubeconfig.write_text(json.dumps(document))
    yield made
    made.close()


def test_a_silent_watch_fails_the_probes_and_what_it_missed_is_made_up(gateway, team, simulated, replicas):
    [replica] = replicas("a", flags=["--watch-timeout=1s"], kubeconfig=gateway.kubeconfig)
    old = team.sharded("old", NETWORK, "a", parameters={"name": "old"})
    foreign = team.sharded("foreign", NETWORK, "b")
    old.ready()
    eventually(lambda: metric(replica, "hearth_shard_stacks", shard="b") == 1)

    gateway.silent = True
    eventually(lambda: replica.probe("/healthz") == replica.probe("/readyz") == 503)
    old.delete(), foreign.delete()
    new = team.sharded("new", NETWORK, "a", parameters={"name": "new"})
    gateway.silent = False

    new.ready(timeout=90), old.gone(timeout=90)
    assert list(networks(simulated)) == ["new"]
    eventually(lambda: replica.probe("/healthz") == 200 and metric(replica, "hearth_shard_stacks") == 1)


@pytest.mark.parametrize("fault", [b"", b"{ not an event\n"], ids=["hangs", "keeps dying"])
def test_a_watch_that_connects_and_does_not_work_fails_the_probes(gateway, team, replicas, fault):
    [replica] = replicas("a", flags=["--watch-timeout=1s"], kubeconfig=gateway.kubeconfig)
    gateway.fault = fault
    eventually(lambda: replica.probe("/healthz") == replica.probe("/readyz") == 503, 30)
    stack = team.sharded("web", NETWORK, "a")
    gateway.fault = None
    stack.ready()
    eventually(lambda: replica.probe("/healthz") == replica.probe("/readyz") == 200)


def test_an_outage_longer_than_the_lease_ends_the_term_and_not_the_work(team, simulated, replicas, cluster):
    both = replicas("a", "a", flags=["--lease-duration=4s"])
    with FaultProxy(simulated) as proxy:
        team.put_secret("openstack", {"clouds.yaml": proxy.clouds_yaml})
        held = proxy.hold_reply("POST", "/volumes$")
        stack = team.sharded("web", VOLUME, "a")
        held.wait()
        cluster.stop_api_server()
        try:
            held.release()
            eventually(lambda: not any(replica.active for replica in both))
            assert [replica.probe("/healthz") for replica in both] == [200, 200]
        finally:
            cluster.start_api_server()
        made = stack.ready(timeout=90)["outputs"]["id"]
        assert [volume["id"] for volume in simulated.owned("volumes")] == [made]
        eventually(lambda: sum(replica.active for replica in both) == 1)
        stack.delete().gone(timeout=90)


def test_retries_slow_down_while_the_api_server_is_away(team, replicas, cluster):
    [replica] = replicas("a", flags=["--resync=1s", "--lease-duration=60s"])
    stack = team.sharded("web", NETWORK, "a", parameters={"name": "web"})
    stack.ready()
    cluster.stop_api_server()
    try:
        began, tries = time.monotonic(), replica.log.count("Trying again")
        eventually(lambda: replica.log.count("Trying again") >= tries + 5)
        assert time.monotonic() - began > 2  # Four pauses, which double from 0.14 s at least.
    finally:
        cluster.start_api_server()
    stack.delete().gone(timeout=90)
