import pytest

from hearth.cloud.wire import Api
from hearth.engine.ledger.codec import decode
from hearth.sandbox.openstack import FaultEffect, Mishap
from tests.engine.templates import net, server, volume
from tests.support.stacks import hot, resource
from tests.support.waiting import eventually_async


def volumes(cloud):
    return [each["id"] for each in cloud.inventory()["volumes"]]


async def test_the_intent_is_durable_before_the_call_leaves(simulated, stack):
    with simulated.faults.on(FaultEffect.HOLD_REQUEST, Api.VOLUME, "POST") as held:
        stack.start(hot({"disk": volume()}))
        await eventually_async(lambda: held.hits)
        [[record]] = decode(stack.store.chunks).chunks
        assert (record.path, record.posting, record.physical_id) == ("disk", True, "")


@pytest.mark.parametrize(
    "effect", [FaultEffect.DROP_REPLY, FaultEffect.ERROR_AFTER, FaultEffect.ERROR_BEFORE]
)
async def test_a_create_with_an_unknown_outcome_makes_one_object(simulated, stack, effect):
    simulated.faults.on(effect, Api.VOLUME, "POST")
    await stack.apply(hot({"disk": volume()}))
    assert volumes(simulated) == [stack.id("disk")]


@pytest.mark.slow
async def test_a_second_copy_that_lands_late_is_swept_away(simulated, stacks):
    stack = stacks.new(settle_time=6.5)
    simulated.faults.on(FaultEffect.LAND_LATE, Api.VOLUME, "POST", seconds=6)
    await stack.apply(hot({"disk": volume()}))
    kept = stack.id("disk")
    await eventually_async(lambda: "DuplicateFound" in [event.reason for event in stack.events])
    await eventually_async(lambda: volumes(simulated) == [kept])


async def test_a_delete_waits_for_a_call_that_may_still_land(simulated, stacks):
    stack = stacks.new(settle_time=1.5)
    simulated.faults.on(FaultEffect.LAND_LATE, Api.VOLUME, "POST", seconds=1)
    stack.start(hot({"disk": volume()}))
    await stack.blocked()
    stack.start_delete()
    waits = await stack.until(lambda report: report.progress)
    assert [(wait.reason, wait.stuck) for wait in waits] == [("Settling", False)]
    await stack.done()
    assert "DuplicateFound" in [event.reason for event in stack.events]
    assert volumes(simulated) == []


async def test_a_refused_create_leaves_nothing_to_wait_for(simulated, stacks):
    stack = stacks.new(settle_time=3600, timeout=20)
    simulated.faults.quotas["volumes"] = 0
    stack.start(hot({"disk": volume()}))
    assert (await stack.stuck()).reason == "QuotaExceeded"
    await stack.delete()


async def test_a_failed_object_stays_for_inspection_and_is_remade_on_request(simulated, stack):
    simulated.faults.expect(Mishap.VOLUME_CREATE_ERROR)
    stack.start(hot({"disk": volume(), "net": net()}))
    blocker = await stack.stuck()
    assert (blocker.path, blocker.reason, [blocker.id]) == ("disk", "ResourceError", volumes(simulated))
    await stack.done()
    assert volumes(simulated) == [stack.id("disk")] != [blocker.id]


async def test_an_unknown_image_is_told_before_anything_is_created(stack):
    stack.start(hot({"net": net(), "vm": server(image="cirrus")}))
    blocker = await stack.stuck()
    assert (blocker.path, blocker.reason) == ("vm", "ReferenceNotFound")
    assert "cirrus" in blocker.message
    assert stack.writes == []


async def test_a_broken_template_is_told_though_the_cloud_is_away(simulated, stack):
    simulated.faults.stop(Api.IDENTITY)
    stack.start(hot({"net": net(nmae="x")}))
    blocker = await stack.stuck()
    assert (blocker.path, blocker.reason) == ("net", "InvalidTemplate")
    assert "Did you mean name?" in blocker.message
    await stack.delete()
    assert stack.calls == []


async def test_stacks_of_one_name_and_template_on_one_network_keep_to_their_own(simulated, stacks):
    first, second = stacks.new("twin"), stacks.new("twin")
    template = hot({"port": resource("OS::Neutron::Port", {"network": "private", "name": "web"})})
    await first.apply(template)
    before = simulated.inventory()
    simulated.faults.on(FaultEffect.DROP_REQUEST, Api.NETWORK, "POST", "/ports")
    await second.apply(template)
    assert second.id("port") != first.id("port")
    await second.delete()
    assert simulated.inventory() == before
