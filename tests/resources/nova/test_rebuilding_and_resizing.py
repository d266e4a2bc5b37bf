"""A rebuild or a resize is interrupted, fails or is taken back."""

import asyncio

import pytest

from hearth.cloud.markers import marker_of
from hearth.cloud.wire import Api
from hearth.engine.model.goals import Approval
from hearth.sandbox.openstack import FaultEffect, Mishap
from tests.simulation.site import call, rows
from tests.support.scenery import SERVER, booted_from, strikes
from tests.support.stacks import hot, resource


def another_image(cloud):
    image = {"name": "next", "disk_format": "raw", "container_format": "bare"}
    made = call(cloud, Api.IMAGE, "POST", "/images", image)["id"]
    rows(cloud)["images", made]["status"] = "active"
    return made


def test_a_rebuild_that_fails_after_its_reply_was_lost_is_made_again(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(booted_from("cirros"))
        cloud.faults.expect(Mishap.SERVER_REBUILD_ERROR)
        cloud.faults.on(FaultEffect.DROP_REPLY, Api.COMPUTE, "POST", action="rebuild")
        await stack.apply(booted_from(another_image(cloud)))
        assert [each["status"] for each in cloud.inventory()["servers"]] == ["ACTIVE"]


def test_a_rebuild_that_never_happened_is_not_sent_after_a_revert(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(booted_from("cirros"))
        rows(cloud)["servers", stack.id("vm")]["vm_state"] = "error"
        refused = cloud.faults.on(FaultEffect.ERROR_BEFORE, Api.COMPUTE, "POST", action="rebuild", times=None)
        stack.start(booted_from(another_image(cloud)))
        await asyncio.sleep(10)
        stack.start(booted_from("cirros"))
        await asyncio.sleep(1)
        sent = refused.hits
        await asyncio.sleep(30)
        assert refused.hits == sent > 0


@pytest.mark.parametrize("seconds", [0, 60], ids=["under way", "done"])
def test_a_resize_that_lands_between_two_reads_is_confirmed(scene, seconds):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot({"vm": resource("OS::Nova::Server", SERVER)}))
        send, late = stack.transport.send, [{"resize": {"flavorRef": "2"}}]

        async def land_before_the_flavor_is_read(request):
            if late and request.microversion == "2.46":
                assert call(cloud, Api.COMPUTE, "POST", f"{request.path}/action", late.pop()) is not None
                await asyncio.sleep(seconds)
            return await send(request)

        stack.transport.send = land_before_the_flavor_is_read
        writes = len(stack.writes)
        await stack.apply(hot({"vm": resource("OS::Nova::Server", SERVER | {"flavor": "2"})}))
        server = rows(cloud)["servers", stack.id("vm")]
        assert (late, server["vm_state"], server["flavor"]["id"]) == ([], "active", "2")
        assert not [each for each in stack.writes[writes:] if "resize" in each.body]


def rebuilt_for(text):
    fields = {"user_data": text, "user_data_format": "RAW", "user_data_update_policy": "REBUILD"}
    return hot({"vm": resource("OS::Nova::Server", SERVER | fields)})


def test_a_rebuild_for_user_data_that_fails_across_a_restart_is_made_again(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(rebuilt_for("first"))
        cloud.faults.expect(Mishap.SERVER_REBUILD_ERROR)
        stack.start(rebuilt_for("second"), approval=Approval.NEVER)
        await asyncio.sleep(0.1)
        stack.record("vm").data.pop("attempts")  # as when the write after the call is the last
        await stack.done()
        assert [each["status"] for each in cloud.inventory()["servers"]] == ["ACTIVE"]


def test_a_server_that_is_retained_while_a_rebuild_mends_it_loses_its_marker(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(booted_from("cirros"))
        row = rows(cloud)["servers", stack.id("vm")]
        row.update(vm_state="error", task_state="rebuilding")
        stack.start_delete(retain=True)
        await asyncio.sleep(5)
        row.update(vm_state="active", task_state=None)
        await stack.done()
        assert marker_of(row) is None


@pytest.mark.parametrize(("effect", "rebuilds"), [(FaultEffect.HOLD_REPLY, 2), (FaultEffect.FORBID, 0)])
def test_user_data_is_taken_back_unless_its_rebuild_is_known_not_to_have_happened(scene, effect, rebuilds):
    @scene
    async def _(cloud, stack):
        await stack.apply(rebuilt_for("old"))
        server = rows(cloud)["servers", stack.id("vm")]
        first = server["user_data"]
        rebuild = cloud.faults.on(effect, Api.COMPUTE, "POST", "/servers/*/action")
        stack.start(rebuilt_for("new"))
        await strikes(rebuild)
        await asyncio.sleep(0.2)
        stack.goal = stack.goal_for(rebuilt_for("old"))
        await stack.crash()
        await stack.done()
        assert server["user_data"] == first
        assert sum(each["action"] == "rebuild" for each in server["actions"]) == rebuilds


def test_a_rebuild_keeps_the_disk_config(scene):
    @scene
    async def _(cloud, stack):
        for image in ("cirros", another_image(cloud)):
            await stack.apply(
                hot({"vm": resource("OS::Nova::Server", SERVER | {"image": image, "diskConfig": "AUTO"})})
            )
        assert rows(cloud)["servers", stack.id("vm")]["disk_config"] == "AUTO"
