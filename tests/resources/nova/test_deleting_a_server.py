import asyncio

import pytest

from hearth.cloud.markers import marker_of
from hearth.cloud.wire import Api
from hearth.engine.model.goals import DriftPolicy
from hearth.sandbox.openstack import FaultEffect, Mishap
from tests.simulation.site import rows
from tests.support.compute import attachment, booting, drifted, holders, port, server, volume
from tests.support.scenery import booted_from, neighbour, strikes
from tests.support.stacks import hot, ref
from tests.support.waiting import eventually_async

RETAIN = {"deletion_policy": "Retain"}
FROM_IMAGE = {"image": "cirros", "volume_size": 1}


def doomed(volume_id):
    return {"volume_id": volume_id, "delete_on_termination": True}


async def test_a_lock_and_a_foreign_volume_that_would_go_along_are_named(openstack, hand, stack):
    foreign = hand.volume(name="precious")
    await stack.apply(hot({"server": server()}))
    server_id = stack.id("server")
    hand.attach(server_id, foreign, delete_on_termination=True)
    hand.admin.act("server", server_id, "lock", {"locked_reason": "audit"})

    stack.start_delete()
    blocker = await stack.stuck()
    assert (blocker.reason, holders(blocker)) == ("InUse", [("lock", server_id)])
    assert "(audit)" in blocker.message and "only an admin" in blocker.message

    hand.admin.act("server", server_id, "unlock")
    stack.engine.retry()
    await stack.until(lambda report: holders(report.blockers[0]) == [("volume", foreign)])
    hand.detach(server_id, foreign)
    await stack.done()
    assert hand.get("volume", foreign)["status"] == "available"


async def test_a_broken_server_is_replaced_and_deleted_without_a_detach(openstack, hand, stack):
    foreign = hand.volume()
    resources = {"server": server(), "link": attachment(volume_id=foreign)}
    await stack.apply(hot(resources))
    broken = stack.id("server")
    hand.break_server(broken)
    await stack.apply(hot(resources), replace=frozenset({f"server@{broken}"}))
    assert hand.users(foreign) == [stack.id("server")] != [broken]

    hand.break_server(stack.id("server"))
    stack.calls.clear()
    await stack.delete()
    assert [call.path.count("/") for call in stack.writes] == [2]
    assert hand.get("volume", foreign)["status"] == "available"


async def test_boot_volumes_live_as_long_as_the_template_says(openstack, hand, stack):
    image = hand.image_id()
    given_up, source = hand.volume(imageRef=image), hand.volume()
    snapshot = hand.make("snapshot", "available", volume_id=source)
    simple = [{"device_name": "vda", **doomed(given_up)}, {"device_name": "vdb", "snapshot_id": snapshot}]
    resources = {
        "simple": server(image=None, block_device_mapping=simple),
        "retained": volume(RETAIN, image="cirros"),
        "careless": booting(doomed(ref("retained"))),
        "local": server(
            flavor="m1.small",
            block_device_mapping_v2=[{**FROM_IMAGE, "boot_index": -1, "delete_on_termination": True}],
        ),
    }
    await stack.apply(hot(resources))
    ids = stack.ids()
    hand.made += [(hand, "volume", ids[path]) for path in ("retained", "simple/volume-1")]
    assert hand.volumes(ids["simple"]) == {given_up: True, ids["simple/volume-1"]: False}
    assert hand.volumes(ids["careless"]) == {ids["retained"]: True}
    assert hand.get("server", ids["local"])["image"]["id"] == image
    assert await stack.drift() == []

    await stack.delete()
    assert hand.get("volume", given_up) is None
    assert hand.get("volume", ids["local/volume-0"]) is None
    for path in ("retained", "simple/volume-1"):
        kept = hand.raw("volume", ids[path])
        assert (kept["status"], marker_of(kept)) == ("available", None)


async def test_a_boot_volume_reaches_the_next_server_whatever_its_flag(openstack, hand, stack):
    root = hand.volume(imageRef=hand.image_id())
    await stack.apply(hot({"server": booting(doomed(root))}))
    first = stack.id("server")
    await stack.apply(hot({"server": booting(doomed(root), config_drive=True)}))
    assert hand.users(root) == [stack.id("server")] != [first]
    await stack.apply(hot({"renamed": booting(doomed(root), config_drive=True)}))
    assert hand.volumes(stack.id("renamed")) == {root: True}


async def test_a_server_that_fails_to_build_destroys_no_volume_and_leaves_no_part(simulated, hand, stack):
    data = hand.volume()
    simulated.faults.expect(Mishap.SERVER_BUILD_ERROR, None)
    disks = [FROM_IMAGE, {**doomed(data), "boot_index": -1}]
    stack.start(
        hot({"server": server(image=None, block_device_mapping_v2=disks, networks=[{"network": "private"}])})
    )
    blocker = await stack.stuck()
    assert (blocker.path, blocker.reason) == ("server", "ResourceError")
    await stack.delete()
    assert [each["id"] for each in simulated.inventory()["volumes"]] == [data]


async def test_a_failed_server_is_made_again_on_request_with_the_same_parts(simulated, hand, stack):
    simulated.faults.expect(Mishap.SERVER_BUILD_ERROR)
    stack.start(hot({"server": booting({**FROM_IMAGE, "delete_on_termination": True})}))
    await stack.stuck()
    before = stack.ids()
    await stack.done()
    assert stack.id("server") != before["server"]
    assert hand.volumes(stack.id("server")) == {before["server/volume-0"]: True}


async def test_what_an_outage_of_cinder_leaves_attached_is_cleared(simulated, hand, stack):
    kept, given_up = hand.volume(), hand.volume()
    disks = [{"volume_id": ref("root")}, {**doomed(given_up), "boot_index": -1}]
    made = server(image=None, block_device_mapping_v2=disks)
    await stack.apply(
        hot({"root": volume(image="cirros"), "server": made, "link": attachment(volume_id=kept)})
    )
    # Not sooner: a server that takes a volume along is deleted only once that volume's marker has been read.
    with simulated.faults.on(FaultEffect.HOLD_REQUEST, Api.COMPUTE, "DELETE", "/servers/*") as held:
        stack.start_delete()
        await stack.until(lambda _: held.hits)
        simulated.faults.stop(Api.VOLUME)
    blocker = await stack.blocked()
    assert (blocker.reason, "Cinder" in blocker.message) == ("ServiceUnavailable", True)
    assert simulated.inventory()["servers"] == []

    await stack.crash()
    simulated.faults.start(Api.VOLUME)
    await stack.done()
    assert hand.get("volume", kept)["status"] == "available"
    assert hand.get("volume", given_up) is None


async def test_a_server_that_neutrons_outage_left_in_error_is_deleted_again(simulated, hand, stack):
    await stack.apply(hot({"port": port(), "server": server(networks=[{"port": ref("port")}])}))
    with simulated.faults.on(FaultEffect.HOLD_REQUEST, Api.COMPUTE, "DELETE", "/servers/*") as held:
        stack.start_delete()
        await stack.until(lambda _: held.hits)
        simulated.faults.stop(Api.NETWORK)
    assert "Neutron" in (await stack.blocked()).message
    await stack.until(lambda _: simulated.inventory()["servers"][0]["status"] == "ERROR")
    simulated.faults.start(Api.NETWORK)
    await stack.done()


async def test_a_supplied_port_is_freed_of_the_dead_servers_id(simulated, hand, stack):
    network = simulated.inventory()["networks"][0]["id"]
    foreign = hand.make("port", network_id=network)
    await stack.apply(hot({"server": server(networks=[{"port": foreign}])}))
    simulated.faults.expect(Mishap.PORTS_STAY_BOUND)
    await stack.delete()
    assert simulated.faults.seen[Mishap.PORTS_STAY_BOUND]
    assert hand.get("port", foreign)["device_id"] == ""


async def test_a_delete_that_keeps_failing_stays_stuck_between_attempts(simulated, hand, stack):
    await stack.apply(hot({"server": server()}))
    simulated.faults.expect(Mishap.SERVER_DELETE_ERROR, None)
    stack.start_delete()
    blocker = await stack.stuck()
    assert "could not destroy" in blocker.message
    failures = simulated.faults.seen[Mishap.SERVER_DELETE_ERROR]

    def tried_again(report):
        assert list(report.blockers) == [blocker]
        return simulated.faults.seen[Mishap.SERVER_DELETE_ERROR] > failures

    await stack.until(tried_again)
    simulated.faults.expect(Mishap.SERVER_DELETE_ERROR, 0)
    await stack.done()


async def test_a_soft_deleted_server_is_forced_or_left_to_an_admin(simulated, hand, stack):
    await stack.apply(hot({"server": booting({**FROM_IMAGE, "delete_on_termination": True})}))
    simulated.faults.soft_delete = True
    with simulated.faults.on(FaultEffect.FORBID, Api.COMPUTE, "POST", action="forceDelete", times=None):
        stack.start_delete()
        blocker = await stack.stuck()
        assert (blocker.path, blocker.reason, "--force" in blocker.message) == ("server", "NeedsAdmin", True)
    await stack.done()


async def test_a_server_that_someone_soft_deleted_is_drift_and_gives_up_what_it_had(simulated, hand, stack):
    made = booting(doomed(ref("root")), networks=[{"port": ref("port")}])
    await stack.apply(hot({"port": port(), "root": volume(image="cirros"), "server": made}))
    old, simulated.faults.soft_delete = stack.id("server"), True
    hand.call("server", "DELETE", old)
    hand.reaches("server", old, "SOFT_DELETED")
    assert drifted(await stack.drift()) == {("server", "")}
    stack.amend(drift=DriftPolicy.REPAIR)
    stack.engine.retry()
    stack.amend(approve=(await stack.awaited_plan()).id)
    await stack.until(lambda report: report.complete and not report.drift)
    assert hand.get("server", old) is None
    assert hand.get("port", stack.id("port"))["device_id"] == stack.id("server")
    assert hand.users(stack.id("root")) == [stack.id("server")]


async def test_the_snapshot_policy_leaves_one_image_though_a_reply_is_lost(simulated, hand, stack):
    await stack.apply(hot({"server": server({"deletion_policy": "Snapshot"})}))
    server_id = stack.id("server")
    simulated.faults.on(FaultEffect.DROP_REPLY, Api.COMPUTE, "POST", action="createImage")
    await stack.delete()
    (image,) = simulated.inventory()["images"]
    hand.made.append((hand, "image", image["id"]))
    assert (image["status"], hand.get("image", image["id"])["instance_uuid"]) == ("active", server_id)


async def test_the_image_of_a_server_on_a_volume_keeps_that_volume_and_no_attached_one(
    openstack, hand, stack
):
    booted = booting(FROM_IMAGE | {"delete_on_termination": True}, {"deletion_policy": "Snapshot"})
    await stack.apply(hot({"server": booted, "volume": volume(), "link": attachment()}))
    kept = stack.id("server/volume-0")
    await stack.delete()
    left = openstack.inventory()
    for kind in ("volume", "snapshot", "image"):
        hand.made += [(hand, kind, each["id"]) for each in left[f"{kind}s"]]
    assert [(each["id"], each["status"]) for each in left["volumes"]] == [(kept, "available")]
    assert (len(left["images"]), left["servers"]) == (1, [])


@pytest.mark.parametrize(
    ("mishap", "changes", "words"),
    [
        (Mishap.RESIZE_FINDS_NO_HOST, {"flavor": "m1.small"}, "does not carry it out"),
        (Mishap.SERVER_REBUILD_ERROR, {"user_data": "new", "user_data_update_policy": "REBUILD"}, "in ERROR"),
    ],
)
async def test_a_change_that_nova_accepts_and_fails_is_reported_and_repeated(
    simulated, hand, stack, mishap, changes, words
):
    await stack.apply(hot({"server": server()}))
    server_id = stack.id("server")
    simulated.faults.expect(mishap, 2)
    stack.start(hot({"server": server(**changes)}))
    assert words in (await stack.stuck()).message
    await stack.done()
    assert hand.get("server", server_id)["status"] == "ACTIVE"
    assert await stack.drift() == []


def test_a_server_that_was_found_by_its_marker_is_not_lost_in_a_soft_delete(scene):
    @scene
    async def _(cloud, stack):
        cloud.faults.soft_delete = True
        cloud.faults.timings.server_build = cloud.faults.timings.server_delete = 0.01
        lost = cloud.faults.on(FaultEffect.DROP_REPLY, Api.COMPUTE, "POST", "/servers")
        stack.start(booted_from("cirros"))
        await strikes(lost)
        deleted = cloud.faults.on(FaultEffect.HOLD_REPLY, Api.COMPUTE, "DELETE", "/servers/*")
        stack.start_delete()
        await strikes(deleted)
        await asyncio.sleep(0.05)  # long enough for Nova, and not for an idle write of the ledger
        await stack.crash()
        await stack.done()
        assert [row["vm_state"] for (table, _), row in rows(cloud).items() if table == "servers"] == []


async def test_a_server_deleted_during_a_slow_build_leaves_no_boot_volume(simulated, stack):
    before, simulated.faults.timings.server_build = simulated.inventory(), 3600
    disk = {"image": "cirros", "volume_size": 1, "boot_index": 0, "delete_on_termination": True}
    stack.start(hot({"vm": booting(disk, networks=[{"network": "private"}])}))
    await eventually_async(lambda: simulated.inventory()["servers"])
    await stack.delete()
    assert simulated.inventory() == before


@pytest.mark.parametrize("with_volume", [False, True])
async def test_a_server_goes_on_a_cloud_without_cinder(simulated, hand, stack, with_volume):
    disks = [doomed(hand.volume()) | {"boot_index": -1}] if with_volume else None
    await stack.apply(
        hot({"server": server(networks=[{"network": "private"}], block_device_mapping_v2=disks)})
    )
    simulated.faults.absent.add(Api.VOLUME)
    stack.transport = simulated.transport()
    await stack.crash()
    await stack.delete()
    assert simulated.inventory()["servers"] == simulated.inventory()["ports"] == []


def test_another_stacks_volume_is_spared_when_its_marker_cannot_be_read(scene):
    @scene
    async def _(cloud, stack):
        await (owner := neighbour(stack)).apply(hot({"disk": volume()}))
        disks = [doomed(owner.id("disk")) | {"boot_index": -1}]
        await stack.apply(hot({"server": server(block_device_mapping_v2=disks)}))
        cloud.faults.absent.add(Api.VOLUME)
        await stack.delete()
        await asyncio.sleep(30)
        assert ("volumes", owner.id("disk")) in rows(cloud)
