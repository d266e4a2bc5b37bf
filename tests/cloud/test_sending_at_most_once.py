import asyncio
import socket
import threading
import time

import pytest

from hearth.cloud.errors import NotSent, Unavailable
from hearth.cloud.http import connections
from hearth.cloud.wire import Api, Request

LIST = Request(Api.COMPUTE, "GET", "/servers")
CREATE = Request(Api.COMPUTE, "POST", "/servers", body={"server": {"name": "é"}})
ROUTE = "POST /v2.1/servers"


def cut_short(handler):
    handler.wfile.write(b"HTTP/1.1 202 OK\r\nContent-Length: 99\r\n\r\n{}")


def silent(handler):
    handler.rfile.read(1)


def trickling(handler):
    handler.wfile.write(b"HTTP/1.1 202 OK\r\nX-Slow: ")
    while True:
        handler.wfile.write(b"x")
        time.sleep(0.05)


@pytest.mark.parametrize("answer", [None, cut_short, silent, trickling, (202, "x" * 5000)])
async def test_a_lost_reply_is_unknown_and_the_request_is_not_repeated(cloud, answer, monkeypatch):
    monkeypatch.setattr(connections, "LARGEST_REPLY", 4000)
    cloud.routes[ROUTE] = answer
    transport = cloud.transport(timeout=1)
    with pytest.raises(Unavailable) as raised:
        await transport.send(CREATE)
    assert not isinstance(raised.value, NotSent)
    assert (await transport.send(LIST)).status == 200
    assert len(cloud.server.requests(ROUTE)) == 1


@pytest.mark.parametrize("status", [302, 307, 404, 429, 500, 503])
async def test_every_reply_is_returned_as_it_came(cloud, status):
    cloud.routes[ROUTE] = (status, "<html>", {"Retry-After": "1", "Location": "/v2.1/servers"})
    reply = await cloud.transport().send(CREATE)
    assert (reply.status, reply.body, reply.headers["retry-after"]) == (status, "<html>", "1")
    assert [seen.body for seen in cloud.server.requests(ROUTE)] == [CREATE.body]


async def test_a_refused_connection_is_known_not_to_have_been_sent(cloud):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        cloud.catalog = [("compute", "One", f"http://127.0.0.1:{closed.getsockname()[1]}/v2.1")]
        with pytest.raises(NotSent, match=r"Nova .* Connection refused"):
            await cloud.transport().send(CREATE)


async def test_a_catalog_url_that_is_not_http_is_not_sent(cloud):
    cloud.catalog = [("compute", "One", "ftp://127.0.0.1/v2.1")]
    with pytest.raises(NotSent, match="not an http"):
        await cloud.transport().send(CREATE)


async def test_the_query_and_the_microversion_arrive(cloud):
    await cloud.transport().send(
        Request(Api.COMPUTE, "GET", "/servers", {"id": ["a", "b"], "name": "x [y]&"}, microversion="2.79")
    )
    seen = cloud.server.seen[-1]
    assert seen.target == "/v2.1/servers?id=a&id=b&name=x%20%5By%5D%26"
    assert seen.headers["OpenStack-API-Version"] == "compute 2.79"


@pytest.mark.parametrize(("longest_idle", "connections_made"), [(3600, 1), (0, 4)])
async def test_a_connection_is_reused_only_while_fresh(cloud, monkeypatch, longest_idle, connections_made):
    monkeypatch.setattr(connections, "_LONGEST_IDLE", longest_idle)
    transport = cloud.transport()
    for _ in range(3):
        await transport.send(LIST)
    assert len({seen.client_port for seen in cloud.server.seen}) == connections_made


async def test_a_service_that_hangs_does_not_hold_up_another(cloud):
    released = threading.Event()
    cloud.catalog.append(("block-storage", "One", f"{cloud.url}/v3"))
    cloud.routes["GET /v3/volumes"] = lambda _: released.wait() and (200, {})
    transport = cloud.transport(workers=2)
    stuck = asyncio.gather(*(transport.send(Request(Api.VOLUME, "GET", "/volumes")) for _ in range(4)))
    try:
        for _ in range(5):
            assert (await transport.send(LIST)).status == 200
        assert not stuck.done()
    finally:
        released.set()
        await stuck


async def test_nothing_is_sent_after_close(cloud):
    transport = cloud.transport()
    await transport.identify()
    await transport.close()
    with pytest.raises(NotSent):
        await transport.send(CREATE)
