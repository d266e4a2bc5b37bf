from contextlib import contextmanager

from tests.support.compute import volume
from tests.support.stacks import hot


@contextmanager
def no_server_gets_a_host(cloud):
    if cloud.is_real:
        with cloud.outage("nova-scheduler"):
            yield
    else:
        cloud.faults.timings.server_build = 600
        yield


async def test_a_server_that_has_no_host_yet_holds_it(openstack, hand, stack):
    await stack.apply(hot({"disk": volume(image="cirros")}))
    disk = stack.id("disk")
    root = {"uuid": disk, "source_type": "volume", "destination_type": "volume", "boot_index": 0}
    with no_server_gets_a_host(openstack):
        theirs = hand.make(
            "server", name="theirs", flavorRef="1", networks="none", block_device_mapping_v2=[root]
        )
        assert (hand.get("server", theirs)["status"], hand.volumes(theirs)) == ("BUILD", {})
        stack.start_delete()
        blocker = await stack.stuck()
        assert (blocker.reason, [each.behind.id for each in blocker.held_by]) == ("InUse", [theirs])
        assert hand.get("volume", disk)["status"] == "reserved"
        hand.remove("server", theirs)
    await stack.done()
