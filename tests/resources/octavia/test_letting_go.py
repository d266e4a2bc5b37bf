"""Replacements that the old object stands in the way of. Each ends as a create would, or is put back."""

import json

import pytest

from hearth.cloud.wire import Api
from tests.engine.steps.test_letting_go import crash_at_each_write, failure
from tests.resources.octavia.balancers import API, policy, rule, shown, workload
from tests.simulation.pairs.picture import picture
from tests.simulation.site import call, rows
from tests.support.scenery import neighbour
from tests.support.stacks import ref, resource

VIP = "10.2.0.5"
POOL = ["member_1", "member_2", "monitor", "pool"]
LISTENER = ["listener", "policy", "rule"]
BALANCER = [*POOL, *LISTENER, "load_balancer"]
SUBNET = [*BALANCER, "subnet", "uplink"]
# The changes, and the paths that get another object.
CHANGES = {
    "a pool behind a policy": ({"pool": {"protocol": "PROXY"}}, [*POOL]),
    "a member": ({"member_1": {"monitor_port": 81}}, ["member_1"]),
    "a monitor": ({"monitor": {"type": "TCP"}}, ["monitor"]),
    "a load balancer": ({"load_balancer": {"provider": "lab"}}, BALANCER),
    "the subnet": ({"subnet": {"cidr": "10.2.0.0/23"}}, SUBNET),
}
REFUSED = {
    "a pool": ({"pool": {"protocol": "UDP"}}, []),
    "a monitor": ({"monitor": {"type": "UDP-CONNECT"}}, ["monitor"]),
    "a listener": ({"listener": {"protocol": "PROXY"}}, LISTENER),
    "a zone": ({"load_balancer": {"availability_zone": "nowhere"}}, []),
    "a load balancer": ({"load_balancer": {"provider": "layer4", "admin_state_up": False}}, BALANCER),
    "the subnet": ({"subnet": {"ip_version": 6}}, SUBNET),
}
each_pace = pytest.mark.parametrize("crashing", [False, pytest.param(True, marks=pytest.mark.slow)])


def served(load_balancer=(), **changes):
    vip_port = {"get_attr": ["load_balancer", "vip_port_id"]}
    return workload(
        load_balancer={"vip_address": VIP, **dict(load_balancer)},
        router=resource("OS::Neutron::Router", {"external_gateway_info": {"network": "public"}}),
        uplink=resource("OS::Neutron::RouterInterface", {"router": ref("router"), "subnet": ref("subnet")}),
        address=resource("OS::Neutron::FloatingIP", {"floating_network": "public", "port_id": vip_port}),
        policy=policy(action="REDIRECT_TO_POOL", redirect_pool=ref("pool")),
        rule=rule(),
        **changes,
    )


def wiring(cloud, stack):
    def listed(api, path):
        return call(cloud, api, "GET", path)[path.rpartition("/")[2]]

    found = [each for kind in ("ports", "floatingips") for each in listed(Api.NETWORK, f"/{kind}")]
    kinds = ["loadbalancers", "listeners", "pools", "healthmonitors", "l7policies"]
    kinds += [f"pools/{key}/members" for table, key in rows(cloud) if table == "pools"]
    found += [each for kind in kinds for each in listed(Api.LOAD_BALANCER, f"/lbaas/{kind}")]
    return picture({each["id"]: each for each in found}, list(stack.ledger), json.dumps(served()))


def remade(stack, old):
    return sorted(path for path, now in stack.ids().items() if old[path] != now)


@each_pace
@pytest.mark.parametrize("name", CHANGES)
def test_a_replacement_ends_as_a_create_would_and_keeps_the_public_address(scene, name, crashing):
    changes, expected = CHANGES[name]

    @scene
    async def _(cloud, stack):
        await stack.apply(served())
        old = stack.ids()
        stack.start(served(**changes))
        if crashing:
            await crash_at_each_write(stack)
        await stack.done()
        assert remade(stack, old) == sorted(expected)
        ended, fresh = wiring(cloud, stack), neighbour(stack)
        await stack.delete()
        await fresh.apply(served(**changes))
        assert ended == wiring(cloud, fresh)


@each_pace
@pytest.mark.parametrize("name", REFUSED)
def test_what_made_way_for_a_refused_replacement_serves_again(scene, name, crashing):
    changes, expected = REFUSED[name]

    @scene
    async def _(cloud, stack):
        untouched = cloud.inventory()
        await stack.apply(served())
        old, wired = stack.ids(), wiring(cloud, stack)
        stack.start(served(**changes))
        if crashing:
            await crash_at_each_write(stack)
        words = "no availability zone nowhere" if name == "a zone" else "is back in service"
        await stack.until(lambda report: failure(report) and words in failure(report).message)
        assert wiring(cloud, stack) == wired
        await stack.apply(served())
        assert remade(stack, old) == sorted(expected)
        assert await stack.drift() == []
        await stack.delete()
        assert cloud.inventory() == untouched


async def test_a_pool_behind_a_policy_gets_its_listener_back_or_is_replaced(openstack, stack):
    def template(protocol):
        redirect = policy(action="REDIRECT_TO_POOL", redirect_pool=ref("pool"))
        return workload(without=POOL[:3], pool={"protocol": protocol}, policy=redirect)

    def pools_in_use():
        listener = openstack.get(API, f"/lbaas/listeners/{stack.id('listener')}")["listener"]
        return {
            listener["default_pool_id"],
            shown(openstack, stack, "l7policies", "policy")["redirect_pool_id"],
        }

    await stack.apply(template("HTTP"))
    old = stack.ids()
    stack.start(template("UDP"))
    await stack.until(lambda report: failure(report) and "is back in service" in failure(report).message)
    assert pools_in_use() == {old["pool"]}
    await stack.apply(template("PROXY"))
    assert (remade(stack, old), pools_in_use()) == (["pool"], {stack.id("pool")})


def test_a_load_balancer_in_error_goes_as_a_whole_for_its_replacement(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(served())
        old, wired = stack.ids(), wiring(cloud, stack)
        rows(cloud)["load_balancers", stack.id("load_balancer")]["provisioning_status"] = "ERROR"
        await stack.apply(served(**CHANGES["a load balancer"][0]))
        assert (remade(stack, old), wiring(cloud, stack)) == (sorted(BALANCER), wired)


def test_a_port_and_a_load_balancer_exchange_addresses(scene):
    def template(vip, address):
        port = {"network": ref("network"), "fixed_ips": [{"ip_address": address}]}
        return served({"vip_address": vip}, port=resource("OS::Neutron::Port", port))

    @scene
    async def _(cloud, stack):
        await stack.apply(template(VIP, "10.2.0.6"))
        old = stack.ids()
        await stack.apply(template("10.2.0.6", VIP))
        assert remade(stack, old) == sorted(BALANCER)
        assert stack.outputs["address"] == "10.2.0.6"
        assert rows(cloud)["ports", stack.id("port")]["fixed_ips"][0]["ip_address"] == VIP
