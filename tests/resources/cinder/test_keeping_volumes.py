import asyncio
import json

import pytest

from hearth.cloud.markers import marker_of
from hearth.cloud.wire import Api
from hearth.sandbox.openstack import FaultEffect, Mishap
from tests.simulation.site import call, rows
from tests.support.compute import attachment, drifted, has, holders, repair, server, unique, volume
from tests.support.scenery import ATTACHED
from tests.support.stacks import attr, hot, ref, resource


@pytest.fixture
def volume_type(hand):
    return hand.admin.make("volume_type", name=unique())


async def test_volumes_come_from_each_source_with_true_attributes(openstack, hand, stack):
    snapshot = hand.make("snapshot", "available", volume_id=hand.volume())
    described = {"name": "data", "description": "Ours", "metadata": {"a": "1"}, "availability_zone": "nova"}
    resources = {
        "plain": volume(**described, size=2, scheduler_hints={"note": "x"}),
        "image": volume(imageRef="cirros", read_only=True),
        "snapshot": resource("OS::Cinder::Volume", {"snapshot_id": snapshot}),
        "clone": resource("OS::Cinder::Volume", {"source_volid": ref("plain")}),
    }
    await stack.apply(hot(resources, {"plain": attr("plain"), "bootable": attr("image", "bootable")}))

    shown = stack.outputs["plain"]
    has(
        shown,
        display_name="data",
        display_description="Ours",
        size="2",
        status="available",
        snapshot_id="None",
    )
    has(shown, metadata_values={"a": "1"}, attachments="[]", attachments_list=[], encrypted="False")
    assert (json.loads(shown["metadata"]), stack.outputs["bootable"]) == ({"a": "1"}, "true")
    has(hand.get("volume", stack.id("image")), metadata={"readonly": "True"})
    has(hand.get("volume", stack.id("snapshot")), snapshot_id=snapshot, size=1)
    has(hand.get("volume", stack.id("clone")), source_volid=stack.id("plain"), size=2, metadata={})
    assert hand.get("volume", stack.id("clone"))["name"].startswith(f"{stack.name}-clone-")
    assert await stack.drift() == []


async def test_an_attached_volume_is_changed_in_place_and_never_shrunk(openstack, hand, volume_type, stack):
    def template(**properties):
        return hot(
            {"volume": volume(**properties), "server": server(), "link": attachment()}, {"link": ref("link")}
        )

    await stack.apply(template(description="Old", metadata={"a": "1", "b": "2"}))
    ids = stack.ids()
    assert stack.outputs == {"link": ids["volume"]}
    changes = {
        "name": "new",
        "metadata": {"a": "3"},
        "size": 2,
        "read_only": True,
        "volume_type": volume_type,
    }
    await stack.apply(template(**changes))

    found = hand.get("volume", ids["volume"])
    has(found, name="new", description="", size=2, status="in-use")
    assert found["volume_type"] == hand.get("volume_type", volume_type)["name"]
    has(found["metadata"], a="3", b="<absent>", readonly="True")
    assert (stack.ids(), hand.users(ids["volume"]), await stack.drift()) == (ids, [ids["server"]], [])

    hand.change(
        "volume",
        ids["volume"],
        name="tampered",
        metadata=marker_of(hand.raw("volume", ids["volume"])).metadata,
    )
    hand.detach(ids["server"], ids["volume"])
    assert drifted(await stack.drift()) == {("volume", "name"), ("volume", "metadata"), ("link", "")}
    await repair(stack)
    assert marker_of(hand.raw("volume", ids["volume"]))
    assert hand.users(ids["volume"]) == [ids["server"]]

    stack.start(template(**changes | {"size": 1}))
    blocker = await stack.stuck()
    assert (blocker.reason, "size cannot be changed" in blocker.message) == ("InvalidTemplate", True)


async def test_an_attachment_moves_follows_a_new_volume_and_waits_for_a_lock(openstack, hand, stack):
    foreign = hand.server()

    def template(link, **properties):
        return hot({"server": server(), "volume": volume(**properties), "link": link})

    await stack.apply(template(attachment(mountpoint="/dev/vdb")))
    old, moved = stack.id("volume"), attachment(instance_uuid=foreign, mountpoint="/dev/vdb")
    await stack.apply(template(moved))
    assert hand.users(old) == [foreign]
    await stack.apply(template(moved, image="cirros"))
    assert (hand.get("volume", old), list(hand.volumes(foreign))) == (None, [stack.id("volume")])

    hand.act("server", foreign, "lock")
    stack.start_delete()
    blocker = await stack.stuck()
    assert (blocker.path, holders(blocker)) == ("link", [("lock", foreign)])
    hand.act("server", foreign, "unlock")
    await stack.done()
    assert hand.volumes(foreign) == {}


async def test_a_pending_transfer_is_named_by_an_update_and_by_a_delete(lab, hand, stack):
    await stack.apply(hot({"volume": volume()}))
    transfer = hand.make("transfer", volume_id=stack.id("volume"))
    stack.start(hot({"volume": volume(size=2)}))
    assert holders(await stack.stuck()) == [("volume transfer request", transfer)]
    stack.start_delete()
    assert holders(await stack.stuck()) == [("volume transfer request", transfer)]
    hand.remove("transfer", transfer)
    await stack.done()


async def test_a_refused_delete_names_the_snapshot_or_the_attachment_and_its_server(openstack, hand, stack):
    await stack.apply(hot({"copied": volume(), "used": volume()}))
    snapshot, foreign = hand.make("snapshot", "available", volume_id=stack.id("copied")), hand.server()
    used = stack.id("used")
    hand.attach(foreign, used)

    stack.start_delete()
    report = await stack.until(lambda report: len(report.blockers) == 2 and report)
    named = {blocker.path: blocker for blocker in report.blockers if blocker.stuck}
    assert holders(named["copied"]) == [("volume snapshot", snapshot)]
    (link,) = named["used"].held_by
    assert (link.type, link.behind.id, link.behind.name) == ("volume attachment", foreign, "foreign")
    hand.remove("snapshot", snapshot)
    hand.detach(foreign, used)
    await stack.done()


async def test_an_error_from_before_is_no_obstacle_but_error_deleting_needs_an_admin(openstack, hand, stack):
    stack.start(hot({name: volume(metadata={"lab_fail": name}) for name in ("create", "delete")}))
    assert (await stack.stuck()).reason == "ResourceError"
    await stack.until(lambda _: stack.record("delete").was_ready)
    failed, sticky = stack.id("create"), stack.id("delete")

    stack.start_delete()
    report = await stack.until(lambda report: list(stack.ids()) == ["delete"] and report.blockers and report)
    (blocker,) = report.blockers
    assert (blocker.reason, "error_deleting" in blocker.message) == ("NeedsAdmin", True)
    assert hand.get("volume", failed) is None
    hand.call("volume", "DELETE", f"{sticky}/metadata/lab_fail")
    hand.admin.act("volume", sticky, "os-reset_status", {"status": "available"})
    await stack.done()


async def test_a_volume_type_is_changed_adopted_and_held_by_a_foreign_volume(openstack, hand, stacks):
    first, second, name = stacks.new(admin=True), stacks.new(admin=True), unique()

    def template(**properties):
        return hot({"type": resource("OS::Cinder::VolumeType", properties)})

    await first.apply(template(name=unique(), metadata={"lab:a": "1", "lab:a.b": "2"}))
    type_id = first.id("type")
    has(hand.admin.get("volume_type", type_id), description="", extra_specs={"lab:a": "1", "lab:a.b": "2"})
    assert await first.drift() == []
    changes = {"name": name, "description": "Fast", "is_public": False}
    changed = template(
        **changes | {"description": "Fast\n"}, metadata={"lab:a": "3"}, projects=[openstack.project_id]
    )
    await first.apply(changed)
    has(hand.admin.get("volume_type", type_id), **changes, extra_specs={"lab:a": "3"})

    hand.admin.act("volume_type", type_id, "removeProjectAccess", {"project": openstack.project_id})
    assert drifted(await first.drift()) == {("type", "projects")}
    await repair(first)
    await first.delete(retain=True)
    assert hand.raw("volume_type", type_id)["description"] == "Fast"
    await second.apply(changed, adopt={"type": type_id})
    assert marker_of(hand.raw("volume_type", type_id))

    foreign = hand.volume(volume_type=name)
    second.start_delete()
    assert holders(await second.stuck()) == [("volume", foreign)]
    hand.remove("volume", foreign)
    await second.done()
    assert hand.admin.get("volume_type", type_id) is None


async def test_a_volume_that_falls_back_to_available_is_reported_and_deleted_again(simulated, hand, stack):
    await stack.apply(hot({"volume": volume()}))
    simulated.faults.expect(Mishap.VOLUME_BUSY, 2)
    stack.start_delete()
    assert "returns the volume to available" in (await stack.stuck()).message
    await stack.done()


async def test_a_retype_that_does_not_take_is_reported_and_repeated(simulated, hand, volume_type, stack):
    await stack.apply(hot({"volume": volume()}))
    simulated.faults.expect(Mishap.RETYPE_FAILS, 2)
    stack.start(hot({"volume": volume(volume_type=volume_type)}))
    assert "did not change the volume's type" in (await stack.stuck()).message
    await stack.done()
    assert (
        hand.get("volume", stack.id("volume"))["volume_type"] == hand.get("volume_type", volume_type)["name"]
    )


@pytest.mark.parametrize("mishap", [Mishap.ATTACH_FAILS, Mishap.DETACH_FAILS])
async def test_an_attach_or_detach_that_does_not_take_is_asked_for_again(simulated, hand, stack, mishap):
    foreign = hand.server()
    simulated.faults.expect(mishap)
    await stack.apply(hot({"volume": volume(), "link": attachment(instance_uuid=foreign)}))
    assert hand.users(stack.id("volume")) == [foreign]
    await stack.delete()
    assert simulated.faults.seen[mishap] == 1


async def test_a_volume_that_depends_on_its_server_still_goes(simulated, hand, stack):
    await stack.apply(
        hot({"server": server(), "volume": volume({"depends_on": "server"}), "link": attachment()})
    )
    await stack.delete()
    assert simulated.inventory()["volumes"] == []


async def test_the_snapshot_policy_leaves_a_backup_that_a_template_can_restore(simulated, hand, stacks):
    first, second = stacks.new(), stacks.new()
    await first.apply(hot({"volume": volume({"deletion_policy": "Snapshot"}, metadata={"old": "1"})}))
    simulated.faults.expect(Mishap.BACKUP_ERROR)
    first.start_delete()
    assert "backup before the delete failed" in (await first.stuck()).message
    assert len(simulated.inventory()["volumes"]) == 1
    await first.done()
    (backup,) = hand.call("backup", "GET", "detail")["backups"]
    assert backup["status"] == "available"

    await second.apply(hot({"old": volume(metadata={"new": "2"})}))
    old = second.id("old")
    template = hot(
        {"old": volume(backup_id=backup["id"], metadata={"new": "2"}), "new": volume(backup_id=backup["id"])}
    )
    assert {each.path: each.loses_data for each in (await second.plan(template)).changes} == {
        "old": True,
        "new": False,
    }
    await second.apply(template)
    assert [call.path for call in second.writes].count(f"/backups/{backup['id']}/restore") == 1
    assert marker_of(hand.raw("volume", old))
    assert (second.id("old"), await second.drift()) == (old, [])


async def test_a_change_ends_though_the_server_goes_while_its_volume_is_away(simulated, hand, stack):
    def template(**properties):
        disks = [{"volume_id": ref("volume"), "boot_index": -1}]
        return hot({"volume": volume(**properties), "server": server(block_device_mapping_v2=disks)})

    await stack.apply(template())
    with simulated.faults.on(
        FaultEffect.HOLD_REPLY, Api.VOLUME, "POST", action="os-update_readonly_flag"
    ) as held:
        stack.start(template(read_only=True))
        await stack.until(lambda _: held.hits)
        hand.remove("server", stack.id("server"))
    await stack.done()
    has(hand.get("volume", stack.id("volume"))["metadata"], readonly="True")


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


def test_a_cloud_without_a_backup_service_keeps_the_volume_and_says_so(scene):
    @scene
    async def _(cloud, stack):
        cloud.faults.backup_service = False
        await stack.apply(hot({"volume": volume({"deletion_policy": "Snapshot"})}))
        stack.start_delete()
        blocker = await stack.stuck()
        assert (blocker.reason, "Service not found" in blocker.message) == ("ResourceError", True)
        await asyncio.sleep(300)
        assert [each.path for each in stack.writes].count("/backups") == 1
        cloud.faults.backup_service = True
        await stack.done()
