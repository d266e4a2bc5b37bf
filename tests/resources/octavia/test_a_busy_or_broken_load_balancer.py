import pytest

from hearth.cloud.wire import Api
from hearth.sandbox.openstack import FaultEffect, Mishap
from tests.resources.octavia.balancers import (
    API,
    WORKLOAD,
    by_hand,
    deletes,
    member,
    policy,
    rule,
    shown,
    workload,
)
from tests.support.stacks import Stuck, hot, ref, resource

BARE = ["listener", "pool", "member_1", "member_2", "monitor"]


async def break_it(stack, simulated):
    """A failed change leaves the load balancer in ERROR."""
    simulated.faults.expect(Mishap.LOAD_BALANCER_ERROR, 1)
    simulated.put(API, f"/lbaas/listeners/{stack.id('listener')}", {"listener": {"name": "x"}})
    await stack.until(
        lambda _: shown(simulated, stack, "loadbalancers", "load_balancer")["provisioning_status"] == "ERROR"
    )


async def test_many_members_take_turns_without_a_refused_call(stack):
    await stack.apply(workload(**{f"m{n}": member(f"10.2.0.{20 + n}") for n in range(12)}))
    assert sum(call.path.endswith("/members") for call in stack.writes) == 14
    assert sum(call.api == API for call in stack.calls) < 8 * 18


async def test_a_pending_load_balancer_is_named_and_waited_for(stack, simulated):
    await stack.apply(workload())
    with simulated.outage("octavia-provider"):
        simulated.put(API, f"/lbaas/listeners/{stack.id('listener')}", {"listener": {"name": "x"}})
        stack.start_delete()
        wait = await stack.until(lambda _: stack.record("member_1").wait)
        assert wait.reason == "Progressing"
        assert f"({stack.id('load_balancer')}) is PENDING_UPDATE" in wait.message
        assert not deletes(stack)
    await stack.done()


async def test_a_load_balancer_in_error_blocks_changes_and_is_still_deleted(stack, simulated):
    before = simulated.inventory()
    await stack.apply(workload())
    await break_it(stack, simulated)
    with pytest.raises(
        Stuck, match=f"is in ERROR.*openstack loadbalancer failover {stack.id('load_balancer')}"
    ):
        await stack.apply(workload(member_1={"weight": 3}))
    await stack.delete()
    assert simulated.inventory() == before


@pytest.mark.parametrize("address", [None, "10.2.0.5"])
async def test_a_load_balancer_in_error_can_be_replaced(stack, simulated, address):
    template = workload(without=["member_2"], load_balancer={"vip_address": address})
    await stack.apply(template)
    await break_it(stack, simulated)
    await stack.apply(template, replace=frozenset({f"load_balancer@{stack.id('load_balancer')}"}))
    assert [each["id"] for each in simulated.owned("load_balancers")] == [stack.id("load_balancer")]


async def test_a_foreign_child_is_not_taken_along_even_in_error(stack, simulated):
    await stack.apply(workload())
    fields = {"loadbalancer_id": stack.id("load_balancer"), "protocol": "TCP", "protocol_port": 22}
    theirs = await by_hand(simulated, stack, "POST", "listeners", {"listener": fields})
    await break_it(stack, simulated)
    stack.start_delete()
    blocker = await stack.stuck()
    assert [holder.id for holder in blocker.held_by] == [theirs["id"]]
    await stack.delete(retain=True)
    assert not deletes(stack)


async def test_a_delete_that_fails_behind_the_api_is_reported_and_repeated(stack, simulated):
    await stack.apply(workload(without=BARE[1:]))
    simulated.faults.expect(Mishap.LOAD_BALANCER_ERROR, 2)
    stack.start_delete()
    assert "accepts the delete, and then fails" in (await stack.stuck()).message
    await stack.done()
    assert not simulated.owned("load_balancers")


async def test_a_retained_child_keeps_its_load_balancer(stack, simulated):
    kept = member("10.2.0.50") | {"deletion_policy": "Retain"}
    await stack.apply(workload(kept=kept))
    member_id = stack.id("kept")
    stack.start_delete()
    assert [holder.id for holder in (await stack.stuck()).held_by] == [member_id]
    await stack.delete(retain=True)


async def test_what_needs_the_load_balancer_goes_before_it(stack):
    user = resource("OS::Heat::Delay", {"min_wait": 1, "actions": ["DELETE"]}, depends_on="load_balancer")
    await stack.apply(workload(without=BARE[1:], user=user))
    stack.start_delete()
    await stack.until(lambda _: "listener" not in stack.ids())
    assert deletes(stack)[0].path.startswith("/lbaas/listeners/")
    await stack.done()


@pytest.mark.parametrize("path", ["/lbaas/loadbalancers", "/lbaas/pools/*/members"])
async def test_a_lost_reply_leaves_nothing_behind(stack, simulated, path):
    before = simulated.inventory()
    lost = simulated.faults.on(FaultEffect.DROP_REPLY, Api.LOAD_BALANCER, "POST", path)
    stack.start(workload())
    await stack.until(lambda _: lost.hits)
    await stack.delete()
    assert simulated.inventory() == before


@pytest.mark.parametrize(
    ("change", "renewed"),
    [
        ({"load_balancer": {"vip_address": "10.2.0.5", "provider": "lab"}}, "load_balancer"),
        ({"listener": {"protocol": "TERMINATED_HTTPS", "default_tls_container_ref": "x"}}, "listener"),
        ({"pool": {"protocol": "PROXY"}}, "pool"),
        ({"monitor": {"type": "TCP"}}, "monitor"),
    ],
)
@pytest.mark.slow
async def test_what_only_one_can_have_is_freed_for_the_replacement(stack, simulated, change, renewed):
    first = {"load_balancer": {"vip_address": "10.2.0.5"}, "policy": policy(action="REJECT"), "rule": rule()}
    await stack.apply(workload(without=["member_2"], **first))
    old = stack.id(renewed)
    await stack.apply(workload(without=["member_2"], **first | change))
    assert stack.id(renewed) != old
    for kind in ("loadbalancers", "listeners", "pools", "healthmonitors", "l7policies"):
        assert len(simulated.get(API, f"/lbaas/{kind}")[kind]) == 1
    assert await stack.drift() == []


async def test_a_member_waits_for_the_subnet_that_it_names(stack, simulated):
    back = {"name": "back", "network": ref("network"), "cidr": "10.3.0.0/24"}
    late = resource("OS::Neutron::Subnet", back, depends_on="monitor")
    await stack.apply(workload(back=late, member_1={"subnet": "back"}))
    assert shown(simulated, stack, f"pools/{stack.id('pool')}/members", "member_1")["subnet_id"] == stack.id(
        "back"
    )


async def test_a_foreign_floating_ip_holds_the_load_balancer(stack, simulated):
    routed = {
        "router": resource("OS::Neutron::Router", {"external_gateway_info": {"network": "public"}}),
        "link": resource("OS::Neutron::RouterInterface", {"router": ref("router"), "subnet": ref("subnet")}),
    }
    await stack.apply(workload(without=BARE, **routed))
    (public,) = simulated.get("network", "/networks?name=public")["networks"]
    port = shown(simulated, stack, "loadbalancers", "load_balancer")["vip_port_id"]
    fields = {"floating_network_id": public["id"], "port_id": port}
    theirs = simulated.post("network", "/floatingips", {"floatingip": fields})["floatingip"]
    stack.start_delete()
    blocker = await stack.until(
        lambda report: next((b for b in report.blockers if b.path == "load_balancer"), None)
    )
    assert [holder.id for holder in blocker.held_by] == [theirs["id"]]
    await stack.delete(retain=True)


async def test_a_workloads_own_load_balancer_is_named_as_holding_the_subnet(stack, simulated):
    subnet = resource("OS::Neutron::Subnet", {"network": ref("net"), "cidr": "10.4.0.0/24"})
    await stack.apply(hot({"net": resource("OS::Neutron::Net"), "subnet": subnet}))
    fields = {"name": "ingress", "vip_subnet_id": stack.id("subnet")}
    theirs = simulated.post(API, "/lbaas/loadbalancers", {"loadbalancer": fields})["loadbalancer"]
    stack.start_delete()
    (port,) = (await stack.stuck()).held_by
    assert str(port.behind) == f"loadbalancer ingress ({theirs['id']})"
    await stack.until(
        lambda _: simulated.call(API, "DELETE", f"/lbaas/loadbalancers/{theirs['id']}").status == 204
    )
    await stack.done()


async def test_a_cloud_without_octavia_affects_only_the_stacks_that_use_it(stacks, simulated):
    simulated.faults.absent.add(Api.LOAD_BALANCER)
    plain, balanced = stacks.new(), stacks.new()
    with pytest.raises(Stuck, match="load_balancer: ServiceUnavailable: Octavia"):
        await balanced.apply(workload())
    assert not balanced.writes
    await plain.apply(hot({"net": resource("OS::Neutron::Net")}))
    await plain.delete()
    await balanced.delete()


@pytest.mark.slow
async def test_a_member_that_is_added_while_a_cascade_is_prepared_stops_it(stack, simulated):
    await stack.apply(workload())
    with simulated.faults.on(FaultEffect.HOLD_REPLY, Api.NETWORK, "GET", "/floatingips", times=None) as look:
        stack.start_delete()
        await stack.until(lambda _: look.hits)
        fields = {"member": {"address": "10.2.0.99", "protocol_port": 80}}
        theirs = await by_hand(simulated, stack, "POST", f"pools/{stack.id('pool')}/members", fields)
    assert theirs["id"] in [holder.id for holder in (await stack.stuck()).held_by]
    await by_hand(simulated, stack, "DELETE", f"pools/{stack.id('pool')}/members/{theirs['id']}")
    await stack.done()


@pytest.mark.slow
async def test_a_revert_keeps_a_load_balancer_whose_cascade_was_called_off(stack, simulated):
    await stack.apply(workload())
    balancer = stack.id("load_balancer")
    with simulated.faults.on(FaultEffect.HOLD_REPLY, Api.NETWORK, "GET", "/floatingips", times=None) as look:
        stack.start(hot({name: WORKLOAD["resources"][name] for name in ("network", "subnet")}))
        await stack.until(lambda _: look.hits)
        fields = {"member": {"address": "10.2.0.99", "protocol_port": 80}}
        theirs = await by_hand(simulated, stack, "POST", f"pools/{stack.id('pool')}/members", fields)
    await stack.stuck()
    await stack.apply(workload())
    assert stack.id("load_balancer") == balancer
    await by_hand(simulated, stack, "DELETE", f"pools/{stack.id('pool')}/members/{theirs['id']}")


@pytest.mark.slow
async def test_an_unanswered_member_is_let_go_once_its_pool_is_gone(stacks, simulated):
    stack = stacks.new(settle_time=5)
    await stack.apply(workload(without=["member_2"]))
    with simulated.faults.on(FaultEffect.DROP_REQUEST, API, "POST", "/lbaas/pools/*/members", times=None):
        stack.start(workload())
        await stack.blocked()
        await stack.delete()
    assert simulated.owned("load_balancers") == []
