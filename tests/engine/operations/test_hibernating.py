"""A Stack's servers are suspended and resumed, and its changes wait meanwhile."""

import asyncio

import pytest

from hearth.cloud.wire import Api
from hearth.engine.model.report import Verb
from hearth.sandbox.openstack.core.faults import FaultEffect
from tests.simulation import guests
from tests.simulation.site import call, rows
from tests.support.scenery import ATTACHED, SERVER
from tests.support.stacks import attr, hot, ref, resource

VM = resource("OS::Nova::Server", SERVER)


def states(cloud):
    return sorted(row["vm_state"] for (table, _), row in rows(cloud).items() if table == "servers")


def act(cloud, server, action):
    call(cloud, Api.COMPUTE, "POST", f"/servers/{server}/action", {action: None})


async def hibernate(stack, wanted=True):
    stack.amend(hibernate=wanted)
    assert stack.report().operation is (Verb.SUSPEND if wanted else Verb.RESUME)
    assert not stack.report().complete
    return await stack.done()


def test_servers_are_suspended_in_order_and_resumed_in_the_opposite_one(scene):
    template = hot({"db": VM, "app": {"type": "app.yaml", "depends_on": "db"}})

    @scene
    async def _(cloud, stack):
        await stack.apply(template, files={"app.yaml": hot({"vm": VM})})
        forward = [f"/servers/{stack.id(path)}/action" for path in ("db", "app/vm")]
        for wanted, order, state in ((True, forward[::-1], "suspended"), (False, forward, "active")):
            stack.calls.clear()
            verb = (await hibernate(stack, wanted)).operation
            await stack.crash()
            assert (await stack.done()).operation is verb
            assert ([each.path for each in stack.writes], states(cloud)) == (order, [state] * 2)
        assert await stack.drift() == []
        assert (await stack.apply(hot({"db": VM}))).operation is Verb.UPDATE


def test_a_new_stack_is_created_first_and_later_inputs_wait(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot({"a": VM}), hibernate=True)
        stack.start(hot({"a": VM, "b": VM}), hibernate=True)
        await asyncio.sleep(600)
        assert [(each.reason, each.stuck) for each in stack.report().blockers] == [("Hibernating", False)]
        assert states(cloud) == ["suspended"]
        await hibernate(stack, False)
        assert states(cloud) == ["active"] * 2


def test_a_stopped_server_stays_so_and_a_retry_undoes_a_resume_by_hand(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot({"on": VM, "off": VM}))
        act(cloud, stack.id("off"), "os-stop")
        await hibernate(stack)
        act(cloud, stack.id("on"), "resume")
        checks = stack.engine.drift_checks
        stack.engine.retry()
        await stack.until(lambda _: stack.engine.drift_checks > checks)
        assert states(cloud) == ["stopped", "suspended"]
        await hibernate(stack, False)
        assert states(cloud) == ["active", "stopped"]


def test_a_suspend_whose_reply_is_lost_is_taken_back_too(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot({"vm": VM}))
        cloud.faults.timings.server_change = 30
        cloud.faults.on(FaultEffect.DROP_REPLY, Api.COMPUTE, "POST")
        stack.amend(hibernate=True)
        await stack.blocked()
        await stack.crash()
        await hibernate(stack, False)
        await asyncio.sleep(60)
        assert states(cloud) == ["active"]


def test_a_server_that_is_no_longer_the_stacks_is_not_suspended(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot({"vm": VM}))
        call(cloud, Api.COMPUTE, "PUT", f"/servers/{stack.id('vm')}/tags", {"tags": []}, version="2.26")
        stack.amend(hibernate=True)
        assert ((await stack.stuck()).reason, states(cloud)) == ("OwnershipUnconfirmed", ["active"])


def test_alarms_are_turned_off_and_signals_scale_nothing(scene):
    group = {"min_size": 1, "max_size": 3, "resource": VM}
    grow = {"auto_scaling_group_id": ref("group"), "adjustment_type": "change_in_capacity"}
    resources = {
        "group": resource("OS::Heat::AutoScalingGroup", group),
        "grow": resource("OS::Heat::ScalingPolicy", grow | {"scaling_adjustment": 1}),
        "alarm": resource("OS::Aodh::EventAlarm", {"alarm_actions": [attr("grow", "alarm_url")]}),
    }

    @scene
    async def _(cloud, stack):
        await stack.apply(hot(resources))
        await hibernate(stack)
        assert not rows(cloud)["alarms", stack.id("alarm")]["enabled"]
        assert "hibernating" in await stack.engine.inbox.signal(stack.record("grow"), {})
        await hibernate(stack, False)
        assert (await stack.drift(), states(cloud)) == ([], ["active"])


def test_deployments_run_at_each_suspend_and_resume_and_at_the_delete(scene):
    actions = ["SUSPEND", "RESUME", "DELETE"]
    resources = {
        "vm": resource("OS::Nova::Server", SERVER | {"user_data_format": "SOFTWARE_CONFIG"}),
        "drain": resource("OS::Heat::SoftwareDeployment", {"server": ref("vm"), "actions": actions}),
    }

    @scene
    async def _(cloud, stack):
        async def answer():
            offer = await stack.until(lambda _: "answer" not in data and data.get("offer"))
            assert states(cloud) == ["active"]
            guests.answer(stack.engine, stack.ledger)
            await stack.done()
            return guests.inputs_of(offer)["deploy_action"]

        await stack.apply(hot(resources))
        data, ran = stack.record("drain").data, []
        for wanted in (True, False, True):
            stack.amend(hibernate=wanted)
            ran.append(await answer())
        stack.start_delete()
        assert [*ran, await answer()] == ["SUSPEND", "RESUME", "SUSPEND", "DELETE"]


def test_a_delay_waits_at_each_suspend(scene):
    @scene
    async def _(_, stack):
        await stack.apply(
            hot({"wait": resource("OS::Heat::Delay", {"min_wait": 100, "actions": ["SUSPEND"]})})
        )
        for wanted, seconds in ((True, 100), (False, 0), (True, 100)):
            began = stack.host.now()
            await hibernate(stack, wanted)
            assert stack.host.now() - began == pytest.approx(seconds, abs=2)


async def test_a_hibernating_stack_with_an_attached_volume_is_deleted(openstack, stack):
    before = openstack.inventory()
    await stack.apply(hot(ATTACHED))
    stack.amend(hibernate=True)
    await stack.until(lambda _: any(each.body == {"suspend": None} for each in stack.writes))
    await stack.crash()
    await stack.done()
    assert [each["status"] for each in openstack.owned("servers")] == ["SUSPENDED"]
    await stack.delete()
    assert openstack.inventory() == before
