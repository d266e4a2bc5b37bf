"""The transports here would wait for longer than a test may take, so no call ends by timing out."""

import asyncio

import pytest

from hearth.cloud.errors import NotSent, Unavailable
from hearth.cloud.traffic import CALLS_PER_PROJECT, Channels
from hearth.cloud.wire import Api, Identity, Reply, Request
from hearth.engine.runtime.control import Control
from tests.engine.templates import names, net
from tests.simulation.loop import VirtualLoop
from tests.support.proxy import FaultProxy
from tests.support.silence import SilentListener, with_auth_url
from tests.support.stacks import hot
from tests.support.waiting import eventually_async

FOR_EVER = 3600
TEMPLATE = hot({"net": net(name="mine")})
LISTING = Request(Api.NETWORK, "GET", "/networks")


@pytest.fixture
def listener():
    with SilentListener() as silent:
        yield silent


@pytest.fixture
def proxy(openstack):
    with FaultProxy(openstack) as made:
        yield made


def use(stack, transport):
    stack.transport = transport
    stack.engine.reconnect()


async def test_a_silent_keystone_is_named_on_create_and_on_delete(openstack, stacks, listener):
    stack = stacks.new(timeout=60)
    sound = stack.transport
    for begin, left in (lambda: stack.start(TEMPLATE), ["mine"]), (stack.start_delete, []):
        use(
            stack, openstack.transport(with_auth_url(openstack, listener.url), timeout=FOR_EVER, patience=0.1)
        )
        begin()
        blocker = await stack.blocked()
        assert blocker.reason == "ServiceUnavailable"
        assert f"Keystone (identity): no reply from {listener.url}" in blocker.message
        use(stack, sound)
        await stack.done()
        assert names(openstack, "networks") == left


@pytest.mark.parametrize("then", ["correct", "delete"])
async def test_a_login_that_hangs_holds_up_neither_new_credentials_nor_a_delete(
    openstack, stacks, listener, then
):
    silent = openstack.transport(with_auth_url(openstack, listener.url), timeout=FOR_EVER, patience=FOR_EVER)
    stack = stacks.new(transport=silent, timeout=60)
    stack.start(TEMPLATE)
    await eventually_async(listener.was_called)
    use(stack, openstack.transport()) if then == "correct" else stack.start_delete()
    await stack.done()
    assert names(openstack, "networks") == (["mine"] if then == "correct" else [])


async def test_a_read_that_hangs_does_not_hold_up_new_credentials(openstack, stacks, proxy):
    stack = stacks.new(transport=openstack.transport(proxy.clouds_yaml, timeout=FOR_EVER), timeout=60)
    await stack.apply(TEMPLATE)
    held = proxy.hold_request("GET", "/networks", times=100)
    stack.start_delete()
    await eventually_async(held.hit.is_set)
    use(stack, openstack.transport())
    await stack.done()
    assert names(openstack, "networks") == []


async def test_a_change_in_flight_is_waited_for(openstack, stacks, proxy):
    stack = stacks.new(transport=openstack.transport(proxy.clouds_yaml, timeout=FOR_EVER), slow_call=1)
    held = proxy.hold_reply("POST", "/networks$")
    stack.start(TEMPLATE)
    await eventually_async(held.hit.is_set)
    stack.engine.reconnect()
    assert "no reply" in (await stack.blocked()).message
    assert stack.writes == []
    held.release()
    await stack.done()
    assert stack.id("net") == held.reply.body["network"]["id"]
    assert [call.method for call in stack.writes] == ["POST"]


async def test_a_slow_keystone_still_gets_to_answer(openstack, proxy):
    held = proxy.hold_reply("POST", "/auth/tokens")
    transport = openstack.transport(proxy.clouds_yaml, patience=0.1)

    async def logged_in():
        try:
            return await transport.identify()
        except NotSent:
            return None

    assert not await logged_in()
    held.release()
    await eventually_async(logged_in)
    assert [method for method, _ in proxy.requests] == ["POST"]


class Neutron:
    """It takes `seconds` over each read, and loses the reply to each change."""

    def __init__(self, seconds):
        self.seconds = seconds

    async def identify(self):
        return Identity("cloud", "region", "project", "user")

    async def send(self, request):
        if request.method != "GET":
            raise Unavailable(request.api, "the connection broke")
        await asyncio.sleep(self.seconds)
        return Reply(200, {})


@pytest.mark.parametrize(("seconds", "queued"), [(FOR_EVER, NotSent), (10, Reply)])
def test_a_call_that_queues_is_told_of_a_silence_but_not_of_a_busy_service(seconds, queued):
    async def last_of_many():
        link, loop = await Channels().open(Neutron(seconds)), asyncio.get_running_loop()
        began = loop.time()
        calls = [asyncio.create_task(link.send(LISTING, lambda: None)) for _ in range(5 * CALLS_PER_PROJECT)]
        (outcome,) = await asyncio.gather(calls[-1], return_exceptions=True)
        return outcome, loop.time() - began

    outcome, waited = VirtualLoop().run(last_of_many())
    assert isinstance(outcome, queued)
    assert (waited < 20) == (queued is NotSent)


@pytest.mark.parametrize("known_outage", [False, True])
def test_an_interrupted_probe_does_not_hide_whether_a_change_has_left(known_outage):
    async def change():
        link, control = await Channels().open(Neutron(FOR_EVER)), Control()
        if known_outage:
            link.traffic.services[Api.NETWORK].outage = Unavailable(Api.NETWORK, "the connection broke")
        asyncio.get_running_loop().call_later(1, control.stop)
        async with asyncio.timeout(2):
            await link.send(Request(Api.NETWORK, "POST", "/networks"), control.check, control.interruptible)

    with pytest.raises(Unavailable, match="the connection broke") as raised:
        VirtualLoop().run(change())
    assert isinstance(raised.value, NotSent) == known_outage
