"""Ways in which other orchestrators have hung, leaked or removed the wrong thing."""

import asyncio

import pytest

from hearth.cloud.client import Cloud
from hearth.cloud.markers import Marker
from hearth.cloud.services.neutron import PORTS
from hearth.cloud.wire import Api
from hearth.engine.model.goals import Approval, DriftPolicy, Patience
from hearth.resources.catalog import find_type
from hearth.sandbox.openstack import FaultEffect, Mishap
from tests.engine.templates import child, group, names, net, port, server, subnet, volume
from tests.support.stacks import attr, hot, resource
from tests.support.waiting import eventually_async

ON_PRIVATE = resource("OS::Neutron::Port", {"network": "private"})


async def test_a_server_deleted_during_a_slow_build_leaves_no_boot_volume(simulated, stack):
    before, simulated.faults.timings.server_build = simulated.inventory(), 3600
    disk = {"image": "cirros", "volume_size": 1, "boot_index": 0, "delete_on_termination": True}
    stack.start(hot({"vm": server(image=None, block_device_mapping_v2=[disk])}))
    await eventually_async(lambda: simulated.inventory()["servers"])
    await stack.delete()
    assert simulated.inventory() == before


async def test_a_retired_image_neither_replaces_a_server_nor_holds_its_delete(simulated, stack):
    await stack.apply(hot({"vm": server()}))
    ids, image = stack.ids(), stack.record("vm").props["image"]
    simulated.delete("image", f"/images/{image}", admin=True)
    await stack.apply(hot({"vm": server(name="renamed")}), approval=Approval.DESTRUCTIVE)
    assert (stack.ids(), await stack.drift()) == (ids, [])
    await stack.delete()
    assert simulated.inventory()["servers"] == []


async def test_a_bug_in_one_delete_is_named_and_holds_nothing_else(simulated, stack, monkeypatch):
    await stack.apply(hot({"net": net(name="mine"), "disk": volume()}))
    with monkeypatch.context() as broken:
        broken.setattr(type(find_type("OS::Cinder::Volume")), "delete", lambda *_: 1 / 0)
        stack.start_delete()
        report = await stack.until(lambda report: report.remaining == 1 and report.blockers and report)
        assert [(each.path, each.reason) for each in report.blockers] == [("disk", "InternalError")]
        assert not report.complete
    await stack.until(lambda report: report.complete)
    assert names(simulated, "networks") == names(simulated, "volumes") == []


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


async def test_a_cloud_that_drops_a_filter_is_not_believed(simulated, stack):
    await stack.apply(hot({"port": ON_PRIVATE}))
    cloud = Cloud(await stack.host.connect())
    cloud.network.list = lambda path, key, query, version, send=cloud.network.list: send(path, key)
    own = Marker(stack.ledger.head.id, stack.record("port").id)
    assert [each["id"] for each in await PORTS.marked(cloud, own)] == [stack.id("port")]
    assert await PORTS.marked(cloud, Marker(own.ledger, "a" * 10)) == []


@pytest.mark.parametrize("nothing", ["", None, ".."])
async def test_an_empty_id_or_filter_never_reaches_the_cloud(stack, nothing):
    cloud = Cloud(await stack.host.connect())
    with pytest.raises(ValueError, match="is not an id"):
        await PORTS.delete(cloud, nothing)
    with pytest.raises(ValueError, match="would match everything"):
        await PORTS.list(cloud, {"device_id": nothing and []})
    assert stack.calls == []


async def test_another_user_of_the_project_deletes_all_but_a_keypair(simulated, stack):
    await stack.apply(hot({"net": net(), "key": resource("OS::Nova::KeyPair", {"name": "ops"})}))
    simulated.simulator.add_user("successor")
    theirs = simulated.server.clouds_yaml("successor").replace("successor:", "demo:", 1)
    first, stack.transport = stack.transport, simulated.transport(theirs)
    stack.engine.reconnect()
    stack.start_delete()
    report = await stack.until(lambda report: report.remaining == 1 and report.blockers and report)
    assert [(each.path, each.reason) for each in report.blockers] == [("key", "CloudMismatch")]
    stack.transport = first
    stack.engine.reconnect()
    await stack.done()
    assert names(simulated, "networks") == simulated.inventory()["keypairs"] == []


async def test_a_volume_whose_update_failed_is_not_replaced_for_that(simulated, stack):
    await stack.apply(hot({"disk": volume()}))
    ids = stack.ids()
    simulated.faults.expect(Mishap.VOLUME_ERROR_EXTENDING)
    stack.start(hot({"disk": volume(size=2)}), drift=DriftPolicy.REPAIR)
    await stack.stuck()
    plan = await stack.plan(hot({"disk": volume(size=2, name="again")}))
    assert [change.action for change in plan.changes] == ["update"]
    assert [each["id"] for each in simulated.inventory()["volumes"]] == [ids["disk"]]


async def test_a_delete_in_the_middle_of_a_replacement_removes_both_copies(simulated, stack):
    before = simulated.inventory()

    def addressed(cidr):
        on_it = port(fixed_ips=[{"subnet": {"get_resource": "subnet"}}])
        return hot({"net": net(), "subnet": subnet(cidr=cidr), "port": on_it})

    await stack.apply(addressed("10.9.0.0/24"))
    simulated.faults.forbid(Api.NETWORK, "PUT", "/ports/*")
    stack.start(addressed("10.8.0.0/24"))
    await stack.stuck()
    assert len(stack.ledger.at("subnet")) == 2
    await stack.delete()
    assert simulated.inventory() == before


async def test_a_timeout_is_the_same_at_any_depth_and_a_new_spec_takes_over_there(simulated, stack):
    simulated.faults.timings.server_build = 3600
    stack.start(hot({"a": group(1, resource("in.yaml"))}), files={"in.yaml": child({"vm": server()})})
    report = await stack.until(lambda r: any(each.path == "a/0/vm" for each in r.progress) and r)
    waiting = next(each for each in report.progress if each.path == "a/0/vm")
    assert report.changes_at == waiting.since + Patience().timeout
    stack.engine.patience = Patience(timeout=0)
    assert [(each.path, each.reason) for each in stack.report().blockers] == [("a/0/vm", "TimedOut")]

    stack.engine.patience = Patience()
    await stack.apply(hot({"a": group(1, resource("in.yaml"))}), files={"in.yaml": child({"net": net()})})
    assert simulated.inventory()["servers"] == []


async def test_every_page_is_read_and_a_failed_page_proves_nothing(simulated, stack):
    await stack.apply(hot({"disks": group(5, volume())}))
    simulated.faults.page_cap, calls = 2, len(stack.calls)
    assert await stack.drift() == []
    assert [call.path for call in stack.calls[calls:]] == ["/volumes/detail"] * 3

    simulated.faults.on(FaultEffect.ERROR_BEFORE, Api.VOLUME, "GET", "/volumes/detail")
    assert await stack.drift() == []


async def test_a_wide_stack_leaves_threads_for_the_others(stacks):
    running, most = [], []

    async def counting(work):
        running.append(work)
        most.append(len(running))
        try:
            return await asyncio.to_thread(work)
        finally:
            running.remove(work)

    members = {f"v{n}": resource("OS::Heat::Value", {"value": attr("net", "status")}) for n in range(40)}
    await stacks.new(offload=counting).apply(hot({"net": net(), **members}))
    assert len(most) > 40 and max(most) == 2
