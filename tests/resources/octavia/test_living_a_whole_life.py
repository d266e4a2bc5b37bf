import pytest

from hearth.cloud.markers import marker_of
from hearth.engine.model.goals import DriftPolicy
from tests.resources.octavia.balancers import API, by_hand, deletes, policy, rule, shown, workload
from tests.support.stacks import attr, ref, resource

SPARE = resource(
    "OS::Octavia::Pool",
    {"loadbalancer": ref("load_balancer"), "protocol": "HTTP", "lb_algorithm": "SOURCE_IP"},
)


async def test_the_workload_is_created_updated_and_deleted(stack, openstack):
    before = openstack.inventory()
    await stack.apply(workload())
    assert stack.outputs == {
        "address": shown(openstack, stack, "loadbalancers", "load_balancer")["vip_address"]
    }
    first, members = stack.ids(), f"pools/{stack.id('pool')}/members"

    await stack.apply(
        workload(
            load_balancer={"name": "front", "description": "for the shop"},
            listener={"connection_limit": 7, "allowed_cidrs": ["10.0.0.0/8"]},
            pool={"session_persistence": {"type": "APP_COOKIE", "cookie_name": "id"}},
            member_1={"weight": 9, "tags": ["blue"]},
            member_2={"monitor_port": 81},
            monitor={"url_path": "/up"},
            spare=SPARE,
            policy=policy(action="REDIRECT_TO_POOL", redirect_pool=ref("spare"), position=5),
            rule=rule(type="HEADER", key="X-A"),
        )
    )
    assert [path for path in first if stack.id(path) != first[path]] == ["member_2"]
    assert shown(openstack, stack, "loadbalancers", "load_balancer")["name"] == "front"
    assert shown(openstack, stack, "listeners", "listener")["allowed_cidrs"] == ["10.0.0.0/8"]
    assert shown(openstack, stack, "pools", "pool")["session_persistence"]["cookie_name"] == "id"
    assert shown(openstack, stack, "healthmonitors", "monitor")["url_path"] == "/up"
    weighted = shown(openstack, stack, members, "member_1")
    assert (weighted["weight"], "blue" in weighted["tags"], bool(marker_of(weighted))) == (9, True, True)
    assert await stack.drift() == []

    moved = policy(action="REDIRECT_TO_URL", redirect_url="https://example.org/")
    await stack.apply(workload(member_2={"monitor_port": 81}, policy=moved, rule=rule()))
    assert not shown(openstack, stack, "listeners", "listener")["allowed_cidrs"]
    assert not shown(openstack, stack, "pools", "pool")["session_persistence"]
    assert shown(openstack, stack, "healthmonitors", "monitor")["url_path"] == "/"
    assert shown(openstack, stack, "l7policies", "policy")["redirect_url"] == "https://example.org/"
    assert not shown(openstack, stack, f"l7policies/{stack.id('policy')}/rules", "rule")["key"]
    assert await stack.drift() == []

    earlier = len(deletes(stack))
    await stack.delete()
    assert [call.query for call in deletes(stack)[earlier:]] == [{"cascade": "true"}]
    assert openstack.inventory() == before


@pytest.mark.slow
async def test_it_is_retained_adopted_repaired_and_held_by_a_foreign_member(stacks, openstack):
    before = openstack.inventory()
    first, stack = stacks.new(), stacks.new()
    template = workload(without=["member_2"])
    await first.apply(template)
    ids, members = first.ids(), f"pools/{first.id('pool')}/members"
    await first.delete(retain=True)
    assert openstack.get(API, f"/lbaas/{members}")["members"][0]["tags"] == []

    await stack.apply(template, adopt=ids, drift=DriftPolicy.REPAIR)
    assert stack.ids() == ids
    assert marker_of(shown(openstack, stack, members, "member_1")).ledger == stack.ledger.head.id

    await by_hand(openstack, stack, "PUT", f"{members}/{ids['member_1']}", {"member": {"weight": 50}})
    stack.engine.retry()
    await stack.until(lambda _: shown(openstack, stack, members, "member_1")["weight"] == 1)
    await stack.done()

    theirs = await by_hand(
        openstack, stack, "POST", members, {"member": {"address": "10.2.0.99", "protocol_port": 1}}
    )
    stack.start_delete()
    blocker = await stack.stuck()
    assert (blocker.path, blocker.reason) == ("pool", "InUse")
    assert [(holder.type, holder.id) for holder in blocker.held_by] == [("loadbalancer member", theirs["id"])]
    assert not any(call.query for call in deletes(stack))
    await by_hand(openstack, stack, "DELETE", f"{members}/{theirs['id']}")
    await stack.done()
    assert openstack.inventory() == before


async def test_a_floating_ip_on_the_address_waits_for_the_router(stack, simulated):
    before = simulated.inventory()
    address = {"floating_network": "public", "port_id": attr("load_balancer", "vip_port_id")}
    template = workload(
        without=["pool", "member_1", "member_2", "monitor"],
        router=resource("OS::Neutron::Router", {"external_gateway_info": {"network": "public"}}),
        late=resource(
            "OS::Neutron::RouterInterface",
            {"router": ref("router"), "subnet": ref("subnet")},
            depends_on="listener",
        ),
        address=resource("OS::Neutron::FloatingIP", address),
    )
    await stack.apply(template)
    assert [call.path for call in stack.writes].count("/floatingips") == 1
    await stack.delete()
    assert simulated.inventory() == before
