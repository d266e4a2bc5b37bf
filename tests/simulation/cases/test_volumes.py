import asyncio

import pytest

from hearth.cloud.markers import marker_of
from hearth.cloud.wire import Api
from hearth.engine.ledger.store import StoreUnavailable
from hearth.engine.model.goals import Approval
from hearth.sandbox.openstack import FaultEffect, Mishap
from hearth.sandbox.openstack.cinder.attachments import reserve
from tests.simulation.cases.scenery import SERVER, volumes
from tests.simulation.site import call, rows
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


def test_an_attached_volume_is_to_be_reset_to_in_use(scene):
    def attached(size):
        link = {"instance_uuid": ref("server"), "volume_id": ref("volume")}
        return hot(
            {
                "server": resource("OS::Nova::Server", {"flavor": "m1.tiny", "image": "cirros"}),
                "volume": resource("OS::Cinder::Volume", {"size": size}),
                "link": resource("OS::Cinder::VolumeAttachment", link),
            }
        )

    @scene
    async def _(cloud, stack):
        await stack.apply(attached(1))
        cloud.faults.expect(Mishap.VOLUME_ERROR_EXTENDING)
        stack.start(attached(2))
        assert f"--state in-use {stack.id('volume')}" in (await stack.stuck()).message


def test_a_volume_that_a_revert_brings_back_is_marked_and_backed_up_again(scene):
    template = hot({"volume": resource("OS::Cinder::Volume", {"size": 1}, deletion_policy="Snapshot")})

    @scene
    async def _(cloud, stack):
        await stack.apply(template)
        volume = stack.id("volume")
        held = call(cloud, Api.VOLUME, "POST", "/snapshots", {"snapshot": {"volume_id": volume}})["snapshot"]
        stack.start(hot({}))
        await stack.stuck()
        await stack.apply(template)
        assert stack.id("volume") == volume
        assert marker_of(rows(cloud)["volumes", volume])

        call(cloud, Api.VOLUME, "DELETE", f"/snapshots/{held['id']}")
        await asyncio.sleep(1)
        await stack.delete()
        assert [marker_of(row) for (table, _), row in rows(cloud).items() if table == "backups"] == [
            None,
            None,
        ]


def test_a_server_that_failed_to_build_makes_way_for_its_volumes_update(scene):
    def booting(size):
        server = {
            "flavor": "m1.tiny",
            "block_device_mapping_v2": [{"volume_id": ref("volume"), "boot_index": 0}],
        }
        volume = resource("OS::Cinder::Volume", {"size": size, "image": "cirros"})
        return hot({"volume": volume, "server": resource("OS::Nova::Server", server)})

    @scene
    async def _(cloud, stack):
        cloud.faults.expect(Mishap.SERVER_BUILD_ERROR)
        stack.start(booting(1))
        await stack.stuck()
        await stack.apply(booting(2))
        assert rows(cloud)["volumes", stack.id("volume")]["size"] == 2
        assert [server["status"] for server in cloud.inventory()["servers"]] == ["ACTIVE"]


def test_a_size_that_is_taken_back_while_the_volume_grows_is_not_called_applied(scene):
    def template(size):
        return hot({"disk": resource("OS::Cinder::Volume", {"size": size})})

    @scene
    async def _(cloud, stack):
        await stack.apply(template(1))
        cloud.faults.timings.volume_change = 5
        stack.start(template(2))
        await asyncio.sleep(1)
        stack.start(template(1))
        assert "has 2 GiB and cannot shrink to 1. Give it that size" in (await stack.stuck()).message
        await stack.apply(template(2))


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


ATTACHED = {
    "vm": resource("OS::Nova::Server", SERVER),
    "disk": resource("OS::Cinder::Volume", {"size": 1}),
    "link": resource("OS::Cinder::VolumeAttachment", {"instance_uuid": ref("vm"), "volume_id": ref("disk")}),
}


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


@pytest.mark.parametrize("user", ["server", "attachment"])
def test_whoever_needs_a_broken_volume_asks_for_an_admin(scene, user):
    disk = {"disk": resource("OS::Cinder::Volume", {"size": 1, "image": "cirros"})}
    booting = {"image": None, "block_device_mapping_v2": [{"volume_id": ref("disk"), "boot_index": 0}]}
    users = {"vm": resource("OS::Nova::Server", SERVER | booting)} if user == "server" else ATTACHED

    @scene
    async def _(cloud, stack):
        await stack.apply(hot(disk))
        rows(cloud)["volumes", stack.id("disk")]["status"] = "error_deleting"
        stack.start(hot(users | disk))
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


def test_whoever_needs_a_volume_in_error_offers_to_have_it_made_anew(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot({name: ATTACHED[name] for name in ("vm", "disk")}))
        rows(cloud)["volumes", stack.id("disk")]["status"] = "error"
        stack.start(hot(ATTACHED))
        request = f"disk@{stack.id('disk')}"
        assert f"hearth-operator.io/replace: {request}" in (await stack.stuck()).message
        stack.amend(replace=frozenset([request]))
        await stack.done()
        assert [row["status"] for (table, _), row in rows(cloud).items() if table == "volumes"] == ["in-use"]


RETAINED = ATTACHED | {"disk": ATTACHED["disk"] | {"deletion_policy": "Retain"}}


def test_a_server_that_holds_on_to_a_retained_volume_still_goes_after_its_dependants(scene):
    drain = resource("OS::Heat::Delay", {"min_wait": 60, "actions": ["DELETE"]}, depends_on="vm")

    @scene
    async def _(cloud, stack):
        await stack.apply(hot(RETAINED | {"drain": drain}))
        cloud.faults.expect(Mishap.DETACH_FAILS, None)
        stack.start_delete()
        await asyncio.sleep(50)
        assert len(cloud.inventory()["servers"]) == 1
        await stack.done()


def test_a_retained_volume_is_freed_of_a_server_that_went_while_cinder_was_away(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot(RETAINED))
        cloud.faults.stop(Api.VOLUME)
        call(cloud, Api.COMPUTE, "DELETE", f"/servers/{stack.id('vm')}")
        await asyncio.sleep(10)
        cloud.faults.start(Api.VOLUME)
        await stack.delete()
        assert [each["status"] for each in cloud.inventory()["volumes"]] == ["available"]


def test_a_strangers_volume_that_was_flagged_to_go_with_the_server_is_spared(scene):
    @scene
    async def _(cloud, stack):
        theirs = call(cloud, Api.VOLUME, "POST", "/volumes", {"volume": {"size": 1}})["volume"]["id"]
        link = resource("OS::Cinder::VolumeAttachment", {"instance_uuid": ref("vm"), "volume_id": theirs})
        await stack.apply(hot({"vm": ATTACHED["vm"], "link": link}))
        flag = {"volumeAttachment": {"volumeId": theirs, "delete_on_termination": True}}
        path = f"/servers/{stack.id('vm')}/os-volume_attachments/{theirs}"
        assert call(cloud, Api.COMPUTE, "PUT", path, flag, version="2.85") is not None
        await stack.delete()
        assert rows(cloud)["volumes", theirs]["status"] == "available"


def test_a_failed_volume_is_not_deleted_until_the_ledger_says_that_it_will_be_made_again(scene):
    """Or a restart would take it for a sound one, once an admin has reset its error_deleting."""

    async def refuse(index, data):
        raise StoreUnavailable("the API server does not answer")

    @scene
    async def _(cloud, stack):
        cloud.faults.expect(Mishap.VOLUME_CREATE_ERROR)
        stack.start(hot({"volume": resource("OS::Cinder::Volume", {"size": 1})}))
        await stack.stuck()
        await asyncio.sleep(60)
        failed, write, stack.store.write = stack.id("volume"), stack.store.write, refuse
        await asyncio.sleep(600)
        assert volumes(cloud) == {failed: "error"}

        stack.store.write = write
        await stack.until(lambda report: report.complete)
        assert stack.id("volume") != failed
        assert volumes(cloud) == {stack.id("volume"): "available"}
