import asyncio

import pytest

from hearth.cloud import errors
from hearth.cloud.wire import Api, Request
from hearth.sandbox.openstack import FaultEffect, SimulatedTransport
from tests.sandbox.openstack.bench import NEW_NETWORK
from tests.support.waiting import eventually_async


async def error_of(transport, request):
    try:
        return errors.classify(request.api, await transport.send(request))
    except errors.CloudError as error:
        return error


@pytest.mark.parametrize(
    ("effect", "error", "lands"),
    [
        (FaultEffect.ERROR_BEFORE, errors.Unavailable, False),
        (FaultEffect.ERROR_AFTER, errors.Unavailable, True),
        (FaultEffect.THROTTLE, errors.Throttled, False),
        (FaultEffect.PROXY_404, errors.Unavailable, False),
        (FaultEffect.FORBID, errors.Forbidden, False),
        (FaultEffect.DROP_REQUEST, errors.Unavailable, False),
        (FaultEffect.DROP_REPLY, errors.Unavailable, True),
    ],
)
async def test_a_rule_strikes_matching_requests_as_often_as_it_was_told(bench, effect, error, lands):
    transport = SimulatedTransport(bench.cloud)
    bench.faults.on(effect, Api.NETWORK, "POST", "/net*")
    assert (await transport.send(Request(Api.NETWORK, "GET", "/networks"))).status == 200
    assert type(await error_of(transport, NEW_NETWORK)) is error
    assert ("new" in bench.networks()) == lands
    assert (await transport.send(NEW_NETWORK)).status == 201
    assert [logged.method for logged in bench.cloud.requests].count("POST") == 1 + lands


async def test_a_request_can_land_after_its_sender_gave_up(bench):
    bench.faults.on(FaultEffect.LAND_LATE, seconds=30)
    assert type(await error_of(SimulatedTransport(bench.cloud), NEW_NETWORK)) is errors.Unavailable
    bench.wait(29)
    assert bench.networks() == ["private"]
    bench.wait(1)
    assert bench.networks() == ["new", "private"]


@pytest.mark.parametrize("effect", [FaultEffect.HOLD_REQUEST, FaultEffect.HOLD_REPLY])
@pytest.mark.parametrize("sender_dies", [False, True])
async def test_a_held_request_lands_once_whether_or_not_its_sender_still_waits(bench, effect, sender_dies):
    with bench.faults.on(effect) as rule:
        sending = asyncio.create_task(SimulatedTransport(bench.cloud).send(NEW_NETWORK))
        await eventually_async(lambda: rule.hits)
        assert ("new" in bench.networks()) == (effect is FaultEffect.HOLD_REPLY)
        assert not sending.done()
        if sender_dies:
            sending.cancel()
    assert sender_dies or (await sending).status == 201
    assert bench.networks() == ["new", "private"]


async def test_a_service_that_is_down_or_absent_was_certainly_not_reached(bench):
    transport = SimulatedTransport(bench.cloud)
    bench.faults.stop(Api.NETWORK)
    assert type(await error_of(transport, NEW_NETWORK)) is errors.NotSent
    bench.faults.heal()
    bench.faults.absent.add(Api.NETWORK)
    assert type(await error_of(transport, NEW_NETWORK)) is errors.NoSuchService
    assert bench.networks() == ["private"]


def test_policy_forbids_one_action_to_members_only(bench):
    action = f"{bench.server()}/action"
    bench.faults.forbid(Api.COMPUTE, "POST", "/servers/*/action", action="forceDelete")
    assert bench.call(Api.COMPUTE, "POST", action, {"unlock": None}).status == 202
    assert bench.call(Api.COMPUTE, "POST", action, {"forceDelete": None}).status == 403
    assert bench.call(Api.COMPUTE, "POST", action, {"forceDelete": None}, user="admin").status == 202


def test_a_page_cap_cuts_lists_that_asked_for_no_limit(bench):
    made = {bench.make(Api.VOLUME, "volume", size=1) for _ in range(3)}
    bench.faults.page_cap = 2
    first = bench.call(Api.VOLUME, "GET", "/volumes").body
    rest = bench.call(Api.VOLUME, "GET", "/volumes", marker=first["volumes"][-1]["id"]).body
    assert (len(first["volumes"]), "volumes_links" in first, "volumes_links" in rest) == (2, True, False)
    assert {f"/volumes/{volume['id']}" for volume in first["volumes"] + rest["volumes"]} == made
