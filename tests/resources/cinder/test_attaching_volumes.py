"""Attachments that are unfinished, given up or in another's way."""

import asyncio

import pytest

from hearth.cloud.wire import Api
from hearth.engine.model.goals import Approval
from hearth.sandbox.openstack import FaultEffect, Mishap
from hearth.sandbox.openstack.cinder.attachments import reserve
from tests.simulation.site import call, rows
from tests.support.compute import attachment, volume
from tests.support.scenery import ATTACHED, SERVER
from tests.support.stacks import Stack, hot, ref, resource


@pytest.mark.parametrize("attach", [True, False])
def test_a_link_that_nova_gives_up_while_cinder_is_away_is_cleared(scene, attach):
    server = {"flavor": "m1.tiny", "image": "cirros", "networks": [{"allocate_network": "none"}]}
    apart = {
        "server": resource("OS::Nova::Server", server),
        "volume": resource("OS::Cinder::Volume", {"size": 1}),
    }
    link = resource(
        "OS::Cinder::VolumeAttachment", {"instance_uuid": ref("server"), "volume_id": ref("volume")}
    )
    before, after = (apart, apart | {"link": link})[:: 1 if attach else -1]

    @scene
    async def _(cloud, stack):
        await stack.apply(hot(before))
        cloud.faults.timings.attach = cloud.faults.timings.detach = 5
        stack.start(hot(after))
        await asyncio.sleep(2)
        cloud.faults.stop(Api.VOLUME)
        await asyncio.sleep(10)
        cloud.faults.start(Api.VOLUME)
        await stack.done()
        assert [each["status"] for each in cloud.inventory()["volumes"]] == [
            "in-use" if attach else "available"
        ]


def test_a_server_that_cannot_boot_names_who_has_its_volume(scene):
    volume = {"volume": resource("OS::Cinder::Volume", {"size": 1, "image": "cirros"})}

    def booting(volume_id):
        disks = [{"volume_id": volume_id, "boot_index": 0}]
        properties = {"flavor": "m1.tiny", "block_device_mapping_v2": disks}
        return {"server": resource("OS::Nova::Server", properties)}

    @scene
    async def _(cloud, stack):
        await stack.apply(hot(volume))
        other = Stack(stack.transport, "other", now=stack.host.now, offload=stack.host.offload)
        await other.apply(hot(booting(stack.id("volume"))))
        stack.start(hot(volume | booting(ref("volume"))))
        assert [holder.behind.id for holder in (await stack.stuck()).held_by] == [other.id("server")]
        await other.delete()
        await stack.done()


def test_an_unfinished_attachment_makes_way_when_its_server_is_replaced(scene):
    def template(key, **more):
        server = resource("OS::Nova::Server", SERVER | {"user_data": key})
        # It keeps the old server until the new attachment is made.
        user = resource("OS::Heat::Value", {"value": ref("vm")}, depends_on=list(more))
        return hot({"vm": server, "disk": resource("OS::Cinder::Volume", {"size": 1}), "user": user, **more})

    link = resource("OS::Cinder::VolumeAttachment", {"instance_uuid": ref("vm"), "volume_id": ref("disk")})

    @scene
    async def _(cloud, stack):
        await stack.apply(template("first"))
        cloud.faults.timings.attach = 5
        stack.start(template("first", link=link))
        await asyncio.sleep(1)
        await stack.apply(template("second", link=link), approval=Approval.NEVER)
        volume = call(cloud, Api.VOLUME, "GET", f"/volumes/{stack.id('disk')}")["volume"]
        assert [each["server_id"] for each in volume["attachments"]] == [stack.id("vm")]


def test_an_attachment_comes_back_to_a_server_that_a_revert_has_saved(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot(ATTACHED))
        server = stack.id("vm")
        refusal = cloud.faults.on(FaultEffect.ERROR_BEFORE, Api.COMPUTE, "DELETE", times=None, status=403)
        stack.start(hot({"disk": ATTACHED["disk"]}), approval=Approval.NEVER)
        await stack.stuck()
        await stack.apply(hot(ATTACHED))
        assert refusal.hits
        volume = call(cloud, Api.VOLUME, "GET", f"/volumes/{stack.id('disk')}")["volume"]
        assert [each["server_id"] for each in volume["attachments"]] == [server] == [stack.id("vm")]


@pytest.mark.parametrize(
    ("table", "state"),
    [
        ("servers", {"vm_state": "error"}),
        ("servers", {"vm_state": "suspended"}),
        ("servers", {"task_state": "rebooting"}),
        ("volumes", {"status": "reserved"}),
        ("volumes", {"status": "detaching"}),
        ("servers", {}),
    ],
)
def test_an_update_removes_a_server_from_which_nova_will_not_detach(scene, table, state):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot(ATTACHED))
        rows(cloud)[table, stack.id("vm" if table == "servers" else "disk")].update(state)
        if not state:
            cloud.faults.forbid(Api.COMPUTE, "DELETE", "/servers/*/os-volume_attachments/*")
        await stack.apply(hot({"disk": ATTACHED["disk"]}), approval=Approval.NEVER)
        assert not cloud.inventory()["servers"]
        assert [each["status"] for each in cloud.inventory()["volumes"]] == ["available"]


def test_a_new_volume_that_a_stranger_reserves_first_names_that_server(scene):
    @scene
    async def _(cloud, stack):
        poll = cloud.faults.on(FaultEffect.HOLD_REQUEST, Api.VOLUME, "GET", "/volumes/*")
        stack.start(hot({"disk": resource("OS::Cinder::Volume", {"size": 1, "image": "cirros"})}))
        await asyncio.sleep(5)
        cloud.faults.expect(Mishap.SERVER_BUILD_ERROR)
        disk = {
            "source_type": "volume",
            "destination_type": "volume",
            "boot_index": 0,
            "uuid": stack.id("disk"),
        }
        theirs = {"name": "theirs", "flavorRef": "1", "networks": "none", "block_device_mapping_v2": [disk]}
        theirs = call(cloud, Api.COMPUTE, "POST", "/servers", {"server": theirs}, version="2.52")["server"][
            "id"
        ]
        poll.release()
        assert [holder.behind.id for holder in (await stack.stuck()).held_by] == [theirs]
        call(cloud, Api.COMPUTE, "DELETE", f"/servers/{theirs}")
        await stack.done()


def test_an_attachment_asks_for_an_admin_when_its_volume_is_in_use_by_nothing(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot({name: ATTACHED[name] for name in ("vm", "disk")}))
        rows(cloud)["volumes", stack.id("disk")]["status"] = "in-use"
        stack.start(hot(ATTACHED))
        blocker = await stack.stuck()
        assert blocker.reason == "NeedsAdmin"
        assert f"--state available {stack.id('disk')}" in blocker.message


def test_an_attachment_clears_what_a_deleted_server_left_on_the_stacks_volume(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot({name: ATTACHED[name] for name in ("vm", "disk")}))
        with cloud.state() as world:
            reserve(world, world.volumes.rows[stack.id("disk")], world.new_id())
        await stack.apply(hot(ATTACHED))
        assert [event.message for event in stack.events if event.warning] == []


def test_the_second_link_of_a_multiattach_volume_is_found_after_a_lost_reply(scene):
    @scene
    async def _(cloud, stack):
        kind = {"name": "shared", "extra_specs": {"multiattach": "<is> True"}}
        call(cloud, Api.VOLUME, "POST", "/types", {"volume_type": kind}, user="admin")
        first = ATTACHED | {"disk": volume(volume_type="shared"), "other": ATTACHED["vm"]}
        await stack.apply(hot(first))
        cloud.faults.on(FaultEffect.DROP_REPLY, Api.COMPUTE, "POST", "*/os-volume_attachments")
        await stack.apply(hot(first | {"second": attachment("other", "disk")}))
        await stack.apply(hot(first))
        links = call(cloud, Api.VOLUME, "GET", f"/volumes/{stack.id('disk')}")["volume"]["attachments"]
        assert [each["server_id"] for each in links] == [stack.id("vm")]
