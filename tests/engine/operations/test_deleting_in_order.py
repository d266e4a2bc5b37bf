import asyncio

import pytest

from hearth.cloud.errors import Unavailable
from hearth.cloud.traffic import Channels
from hearth.cloud.wire import Api, Request
from hearth.engine.ledger.store import StoreUnavailable
from hearth.engine.model.goals import Patience
from hearth.resources.catalog import find_type
from hearth.sandbox.openstack import FaultEffect
from tests.engine.templates import child, group, names, net, port, subnet, volume
from tests.support.scenery import net_that_does_not_wait_for_its_subnet
from tests.support.stacks import hot, ref, resource
from tests.support.waiting import eventually_async

NETWORK = {"network.yaml": child({"net": net(name="inner"), "subnet": subnet()})}
DEEP = hot({"sites": group(1, resource("network.yaml"))})


def foreign_port(cloud, network_id):
    return cloud.post("network", "/ports", {"port": {"network_id": network_id, "name": "lb-vip"}})["port"]


async def test_only_the_root_cause_is_a_blocker_and_each_stack_above_names_it(simulated, stack):
    await stack.apply(DEEP, files=NETWORK)
    holder = foreign_port(simulated, stack.id("sites/0/net"))
    stack.start_delete()
    await stack.stuck()
    report = stack.report()
    [blocker] = report.blockers
    assert (blocker.path, blocker.reason, blocker.nested) == ("sites/0/subnet", "InUse", True)
    assert [(each.type, each.id) for each in blocker.held_by] == [("port", holder["id"])]
    assert [(each.path, each.phase, each.blocked_by) for each in report.nested_stacks] == [
        ("sites", "DELETE_FAILED", "sites/0/subnet"),
        ("sites/0", "DELETE_FAILED", "sites/0/subnet"),
    ]
    assert (report.total, report.ready, report.remaining) == (4, 0, 4)

    await stack.ledger.flush()
    await stack.crash()
    assert stack.report().blockers == [blocker]
    simulated.delete("network", f"/ports/{holder['id']}")
    await stack.until(lambda report: report.complete)


async def test_an_outage_is_stuck_only_after_a_while_and_costs_one_probe(simulated, stack):
    await stack.apply(hot({f"disk{n}": volume() for n in range(20)}))
    simulated.faults.stop(Api.VOLUME)
    stack.start_delete()
    report = await stack.until(lambda report: len(report.blockers) == 20 and report)
    assert {(each.reason, each.stuck) for each in report.blockers} == {("ServiceUnavailable", False)}
    assert "Cinder" in report.blockers[0].message

    calls = len(stack.calls)
    await eventually_async(lambda: len(stack.calls) >= calls + 2)
    assert {(call.method, call.query.get("limit")) for call in stack.calls[calls:]} == {("GET", "1")}
    stack.engine.patience = Patience(stuck_after=0.1)
    assert all(each.stuck for each in stack.report().blockers)
    simulated.faults.start(Api.VOLUME)
    await stack.done()


async def test_a_service_that_hangs_is_named_before_the_call_times_out(simulated, stacks):
    stack = stacks.new(slow_call=1.0, timeout=20)
    await stack.apply(hot({"net": net(name="mine")}))
    with simulated.faults.on(FaultEffect.HOLD_REQUEST, Api.NETWORK, times=None):
        stack.start_delete()
        blocker = await stack.blocked()
        assert (blocker.path, blocker.reason, blocker.stuck) == ("net", "ServiceUnavailable", False)
        assert "Neutron" in blocker.message
    assert (await stack.done()).blockers == []


async def test_an_interface_that_is_out_of_reach_is_no_outage_of_another(simulated):
    links, listing = Channels(), Request(Api.NETWORK, "GET", "/networks")
    internal = simulated.clouds_yaml.replace('"auth":', '"interface": "internal", "auth":')
    inside, outside = [await links.open(simulated.transport(each)) for each in (internal, None)]
    with simulated.outage("neutron-api"), pytest.raises(Unavailable):
        await inside.send(listing, lambda: None)
    assert (await outside.send(listing, lambda: None)).status == 200


async def test_a_proxys_404_does_not_prove_an_object_gone(simulated, stack):
    await stack.apply(hot({"net": net(name="mine")}))
    with simulated.faults.on(FaultEffect.PROXY_404, Api.NETWORK, times=None):
        stack.start_delete()
        assert (await stack.blocked()).reason == "ServiceUnavailable"
    await stack.done()
    assert names(simulated, "networks") == []


async def test_credentials_for_another_project_delete_nothing(simulated, stack):
    await stack.apply(hot({"net": net(name="mine")}))
    right, stack.transport = stack.transport, simulated.other.transport()
    stack.engine.reconnect()
    stack.start_delete()
    assert (await stack.stuck()).reason == "CloudMismatch"
    assert names(simulated, "networks") == ["mine"]
    stack.transport = right
    await stack.done()
    assert names(simulated, "networks") == []


async def test_abandoning_a_nested_stack_forgets_and_unmarks_what_is_in_it(simulated, stack):
    await stack.apply(DEEP, files=NETWORK)
    network_id = stack.id("sites/0/net")
    foreign_port(simulated, network_id)
    stack.start_delete()
    await stack.stuck()
    await stack.delete(abandon=frozenset({f"sites/0@{stack.id('sites/0')}"}))
    assert simulated.get("network", f"/networks/{network_id}")["network"]["description"] == ""


async def test_the_ledgers_id_abandons_everything_when_the_cloud_is_lost(simulated, stack):
    await stack.apply(hot({"net": net(name="mine")}))
    stack.transport = simulated.transport()
    simulated.faults.stop(Api.IDENTITY)
    stack.engine.reconnect()
    await stack.delete(abandon=frozenset({stack.ledger.head.id}))
    assert names(simulated, "networks") == ["mine"]


async def test_retaining_a_nested_stack_retains_all_that_is_in_it(simulated, stack):
    template = hot({"kept": resource("network.yaml", deletion_policy="Retain"), "net": net(name="outer")})
    await stack.apply(template, files=NETWORK)
    await stack.delete()
    assert names(simulated, "networks") == ["inner"]


async def test_a_port_waits_for_a_subnet_in_another_stack(simulated, stack):
    inner = {
        "subnet": resource("OS::Neutron::Subnet", {"network": {"get_param": "net"}, "cidr": "10.9.0.0/24"})
    }
    template = hot({"net": net(), "port": port(), "addresses": resource("subnet.yaml", {"net": ref("net")})})
    await stack.apply(template, files={"subnet.yaml": child(inner, "net")})
    assert simulated.get("network", f"/ports/{stack.id('port')}")["port"]["fixed_ips"]
    await stack.delete()
    assert not [event for event in stack.events if event.warning]


async def test_an_implicit_edge_that_would_close_a_cycle_is_left_out(stack):
    inner = {
        "subnet": resource("OS::Neutron::Subnet", {"network": {"get_param": "net"}, "cidr": "10.9.0.0/24"})
    }
    addresses = resource("subnet.yaml", {"net": ref("net")}, depends_on="port")
    await stack.apply(
        hot({"net": net(), "port": port(), "addresses": addresses}),
        files={"subnet.yaml": child(inner, "net")},
    )
    await stack.delete()


async def test_edges_that_form_a_ring_do_not_deadlock_a_delete(simulated, stack):
    await stack.apply(hot({"net": net(name="mine"), "subnet": subnet(), "port": port()}))
    network = stack.record("net")
    network.needs = [stack.record("port").id]
    await stack.ledger.save(network)
    await stack.delete()
    assert names(simulated, "networks") == []


async def test_a_delete_needs_no_new_chunk_though_the_create_was_waiting_for_one(simulated, stack):
    write = stack.store.write

    async def as_in_a_terminating_namespace(index, data):
        if index:
            raise StoreUnavailable("no new Secret is allowed")
        await write(index, data)

    await stack.apply(hot({"net": net(name="mine")}))
    stack.store.write = as_in_a_terminating_namespace
    stack.start(hot({"net": net(name="mine"), "many": group(220, resource("OS::Heat::None"))}))
    assert "ledger cannot be written" in (await stack.blocked()).message
    stack.timeout = 10
    await stack.delete()
    assert names(simulated, "networks") == []


async def test_retain_counts_though_the_update_that_brings_it_is_stuck(simulated, stack):
    await stack.apply(hot({"disk": volume(name="precious")}))
    simulated.faults.quotas["gigabytes"] = 1
    stack.start(hot({"disk": volume(name="precious", size=2) | {"deletion_policy": "Retain"}}))
    assert (await stack.stuck()).reason == "QuotaExceeded"
    await stack.delete()
    assert names(simulated, "volumes") == ["precious"]


def test_a_delete_waits_for_its_own_holder_without_polling_and_goes_on_at_once(scene):
    @scene
    async def _(cloud, stack):
        await net_that_does_not_wait_for_its_subnet(stack)
        removal = cloud.faults.on(FaultEffect.HOLD_REQUEST, Api.NETWORK, "DELETE", "/subnets/*")
        stack.calls.clear()
        stack.start_delete()
        await asyncio.sleep(3)
        assert [call.path for call in stack.calls].count("/subnets") == 1
        removal.release()
        await asyncio.sleep(0.5)
        assert stack.report().complete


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
