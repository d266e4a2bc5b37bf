"""The old server gives its volumes up for its replacement, and a revert finds it at some step of that."""

import pytest

from hearth.cloud.wire import Api
from hearth.resources.cinder.attaching import volumes_of
from hearth.sandbox.openstack import FaultEffect, Mishap
from tests.simulation.site import call
from tests.support.scenery import SERVER, strikes
from tests.support.stacks import hot, ref, resource


def template(text, *, from_volume=False):
    disks = [
        {"volume_id": ref(name), "boot_index": index, "delete_on_termination": True}
        for name, index in {"one": 0 if from_volume else -1, "two": -1}.items()
    ]
    server = SERVER | {"user_data": text, "user_data_format": "RAW", "block_device_mapping_v2": disks}
    volume = resource("OS::Cinder::Volume", {"size": 1, "image": "cirros"})
    vm = resource("OS::Nova::Server", server | {"image": None if from_volume else "cirros"})
    return hot({"one": volume, "two": volume, "vm": vm})


def states(cloud):
    return [volume["status"] for volume in cloud.inventory()["volumes"]]


def assert_as_before(cloud, first):
    server = call(cloud, Api.COMPUTE, "GET", f"/servers/{first['vm']}", version="2.79")["server"]
    assert volumes_of(server) == {first["one"]: True, first["two"]: True}
    assert states(cloud) == ["in-use"] * 2


@pytest.mark.parametrize("from_volume", [True, False])
def test_before_the_new_server_exists(scene, from_volume):
    @scene
    async def _(cloud, stack):
        await stack.apply(template("old", from_volume=from_volume))
        first = stack.ids()
        step = ("PUT", "*/os-volume_attachments/*") if from_volume else ("POST", "/servers")
        slow = cloud.faults.on(FaultEffect.HOLD_REPLY, Api.COMPUTE, *step)
        stack.start(template("new", from_volume=from_volume))
        await strikes(slow)
        stack.start(template("old", from_volume=from_volume))
        slow.release()
        await stack.done()
        assert_as_before(cloud, first)


def test_while_a_volume_detaches(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(template("old"))
        first, cloud.faults.timings.detach = stack.ids(), 10
        stack.start(template("new"))
        await stack.until(lambda _: "detaching" in states(cloud))
        await stack.apply(template("old"))
        assert_as_before(cloud, first)


def test_when_the_second_volume_fails_to_attach_at_first(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(template("old"))
        first, cloud.faults.timings.attach = stack.ids(), 10
        cloud.faults.forbid(Api.COMPUTE, "POST", "/servers")
        stack.start(template("new"))
        await stack.until(lambda _: states(cloud) == ["available"] * 2)
        await stack.until(lambda _: "reserved" in states(cloud))
        second = cloud.faults.on(FaultEffect.HOLD_REQUEST, Api.COMPUTE, "POST", "*/os-volume_attachments")
        await stack.until(lambda _: second.spent)
        cloud.faults.expect(Mishap.ATTACH_FAILS)
        second.release()
        await stack.until(lambda report: any("back in service" in each.message for each in report.blockers))
        assert cloud.faults.seen[Mishap.ATTACH_FAILS] == 1
        assert_as_before(cloud, first)
        await stack.apply(template("old"))
        assert_as_before(cloud, first)


def test_after_the_old_servers_delete_was_refused(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(template("old"))
        first = stack.ids()
        refusal = cloud.faults.forbid(Api.COMPUTE, "DELETE", f"/servers/{first['vm']}")
        stack.start(template("new"))
        await stack.stuck()
        stack.start(template("old"))
        refusal.release()
        await stack.done()
        assert_as_before(cloud, first)
