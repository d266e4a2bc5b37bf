import asyncio

from hearth.cloud.wire import Api
from hearth.engine.model.goals import DriftPolicy
from hearth.engine.model.report import Drift
from hearth.sandbox.openstack import FaultEffect
from tests.engine.templates import group, names, net, volume
from tests.simulation.site import call
from tests.support.scenery import strikes
from tests.support.stacks import Stack, hot, resource
from tests.support.waiting import eventually_async


def rename(cloud, network_id):
    cloud.put("network", f"/networks/{network_id}", {"network": {"name": "theirs"}})


async def test_a_report_names_the_property_and_both_values_and_changes_nothing(simulated, stack):
    await stack.apply(hot({"net": net(name="mine")}))
    rename(simulated, stack.id("net"))
    assert await stack.drift() == [
        Drift("net", "OS::Neutron::Net", stack.id("net"), "name", "mine", "theirs")
    ]
    report = await stack.apply(hot({"net": net(name="mine", admin_state_up=False)}))
    assert (names(simulated, "networks"), len(report.drift)) == (["theirs"], 1)


async def test_a_check_reads_with_list_calls(stack):
    await stack.apply(hot({"nets": group(30, net()), "disks": group(30, volume())}))
    calls = len(stack.calls)
    assert await stack.drift() == []
    assert sorted(call.path for call in stack.calls[calls:]) == ["/networks", "/volumes/detail"]


async def test_a_repair_happens_by_itself_at_the_interval(simulated, stack):
    await stack.apply(hot({"a": net(name="a"), "b": net(name="b")}), drift=DriftPolicy.REPAIR, interval=0.2)
    rename(simulated, stack.id("a"))
    simulated.delete("network", f"/networks/{stack.id('b')}")
    await eventually_async(lambda: names(simulated, "networks") == ["a", "b"])
    await stack.until(lambda report: report.complete and report.drift == [])


async def test_a_vanished_volume_is_never_swapped_for_an_empty_one_unasked(openstack, stack):
    await stack.apply(hot({"disk": volume()}), drift=DriftPolicy.REPAIR)
    openstack.delete("block-storage", f"/volumes/{stack.id('disk')}")
    await eventually_async(lambda: not openstack.inventory()["volumes"])
    stack.engine.retry()
    plan = await stack.awaited_plan()
    assert [(change.action, change.note) for change in plan.changes] == [("replace", "it no longer exists")]
    assert not openstack.inventory()["volumes"]

    stack.amend(approve=plan.id)
    await stack.done()
    assert [each["id"] for each in openstack.inventory()["volumes"]] == [stack.id("disk")]


async def test_a_repair_that_waits_is_withdrawn_with_its_policy(simulated, stack):
    await stack.apply(hot({"disk": volume()}), drift=DriftPolicy.REPAIR)
    simulated.delete("block-storage", f"/volumes/{stack.id('disk')}")
    await eventually_async(lambda: not simulated.inventory()["volumes"])
    stack.engine.retry()
    await stack.awaited_plan()
    stack.amend(drift=DriftPolicy.REPORT)
    await stack.done()
    assert [each.path for each in await stack.drift()] == ["disk"]


def test_restarts_do_not_put_off_the_drift_check(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot({"net": resource("OS::Neutron::Net", {"name": "mine"})}), interval=600)
        call(cloud, Api.NETWORK, "PUT", f"/networks/{stack.id('net')}", {"network": {"name": "theirs"}})
        await asyncio.sleep(400)
        await stack.crash()
        await asyncio.sleep(100)
        assert stack.report().drift is None
        await asyncio.sleep(170)
        assert [each.actual for each in stack.report().drift] == ["theirs"]


def test_a_check_that_was_under_way_does_not_answer_a_request_for_one(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot({"net": resource("OS::Neutron::Net", {"name": "mine"})}), interval=600)
        reading = cloud.faults.on(FaultEffect.HOLD_REPLY, Api.NETWORK, "GET", "/networks*")
        stack.engine.retry()
        await strikes(reading)
        call(cloud, Api.NETWORK, "PUT", f"/networks/{stack.id('net')}", {"network": {"name": "theirs"}})
        asyncio.get_running_loop().call_later(1, reading.release)
        assert [each.actual for each in await stack.drift()] == ["theirs"]


def test_a_server_that_is_soft_deleted_by_hand_is_drift_and_is_repaired(scene):
    server = {"flavor": "m1.tiny", "image": "cirros", "networks": [{"network": "private"}]}

    @scene
    async def _(cloud, stack):
        cloud.faults.soft_delete = True
        await stack.apply(hot({"server": resource("OS::Nova::Server", server)}))
        call(cloud, Api.COMPUTE, "DELETE", f"/servers/{(old := stack.id('server'))}")
        await asyncio.sleep(1)
        assert [(drift.path, drift.property) for drift in await stack.drift()] == [("server", "")]

        stack.amend(drift=DriftPolicy.REPAIR)
        await stack.drift()
        stack.amend(approve=(await stack.awaited_plan()).id)
        await stack.done()
        assert [(each["id"] != old, each["status"]) for each in cloud.inventory()["servers"]] == [
            (True, "ACTIVE")
        ]


def test_a_check_that_was_asked_for_outlasts_a_new_goal(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot({"net": net()}), interval=6000)
        reading = cloud.faults.on(FaultEffect.HOLD_REPLY, Api.NETWORK, "GET", "/networks*")
        stack.engine.check()
        await strikes(reading)
        stack.amend(request="another")
        asyncio.get_running_loop().call_later(1, reading.release)
        await stack.until(lambda _: stack.engine.drift_checks == 1)


def test_the_checks_of_many_stacks_share_their_calls(scene):
    @scene
    async def _(cloud, stack):
        stacks = [
            Stack(stack.transport, f"s{i}", now=stack.host.now, offload=stack.host.offload) for i in range(40)
        ]
        for each in stacks:
            each.start(hot({"net": net(name="mine"), "disk": volume()}), interval=600)
        await asyncio.sleep(60)
        call(cloud, Api.NETWORK, "PUT", f"/networks/{stacks[0].id('net')}", {"network": {"name": "theirs"}})
        before = sum(len(each.calls) for each in stacks)
        await asyncio.sleep(700)
        assert [len(each.report().drift) for each in stacks] == [1] + [0] * 39
        assert sum(len(each.calls) for each in stacks) - before <= 20
        for each in stacks:
            await each.close()
