"""Octavia makes a load balancer's port before it asks the provider, and keeps it if the provider refuses."""

import asyncio

import pytest

from hearth.cloud.wire import Api
from hearth.sandbox.openstack import FaultEffect
from tests.simulation.site import call, rows
from tests.support.scenery import strikes
from tests.support.stacks import Stuck, hot, ref, resource

REFUSED = {"provider": "layer4", "admin_state_up": False}
POST = (Api.LOAD_BALANCER, "POST", "/lbaas/loadbalancers")


def on_own_subnet(**properties):
    balancer = {"vip_subnet": ref("subnet"), "vip_address": "10.74.0.9", **properties}
    return hot(
        {
            "net": resource("OS::Neutron::Net"),
            "subnet": resource("OS::Neutron::Subnet", {"network": ref("net"), "cidr": "10.74.0.0/24"}),
            "balancer": resource("OS::Octavia::LoadBalancer", balancer),
        }
    )


def on_private(**properties):
    balancer = resource("OS::Octavia::LoadBalancer", {"vip_subnet": "private-subnet", **properties})
    return hot({"balancer": balancer})


def vip_ports(cloud):
    return {key for (table, key), row in rows(cloud).items() if table == "ports" and "-lb-" in row["name"]}


def by_hand(cloud, **fields):
    subnet = next(row for row in rows(cloud).values() if row.get("name") == "private-subnet")
    return call(cloud, *POST, {"loadbalancer": {"vip_subnet_id": subnet["id"], **fields}})


@pytest.mark.parametrize("mended", [False, True])
async def test_the_port_holds_neither_its_address_nor_its_subnet(openstack, stack, mended):
    before = openstack.inventory()
    with pytest.raises(Stuck, match=r"balancer: Rejected: .*a disabled load balancer is not supported"):
        await stack.apply(on_own_subnet(**REFUSED))
    if mended:
        await stack.apply(on_own_subnet(provider="layer4"))
    await stack.delete()
    assert openstack.inventory() == before


def test_retries_pile_up_no_ports_and_spare_one_that_another_has_left(scene):
    @scene
    async def _(cloud, stack):
        by_hand(cloud, **REFUSED)
        anothers = vip_ports(cloud)
        stack.start(on_private(**REFUSED))
        await stack.stuck()
        for _ in range(30):
            await asyncio.sleep(10)
            assert len(vip_ports(cloud) - anothers) <= 1
            assert [each.reason for each in stack.report().blockers] == ["Rejected"]
        assert sum(each.method == "POST" for each in stack.calls) > 3
        await stack.delete()
        assert len(anothers) == 1
        assert vip_ports(cloud) == anothers


def test_the_port_is_found_after_a_crash_in_the_middle_of_the_call(scene):
    @scene
    async def _(cloud, stack):
        held = cloud.faults.on(FaultEffect.HOLD_REPLY, *POST)
        stack.start(on_private(**REFUSED))
        await strikes(held)
        assert vip_ports(cloud)
        await stack.crash()
        await stack.delete()
        assert not vip_ports(cloud)


def test_the_port_of_a_create_that_another_has_under_way_stays(scene):
    @scene
    async def _(cloud, stack):
        held = cloud.faults.on(FaultEffect.HOLD_REQUEST, *POST)
        stack.start(on_private(**REFUSED))
        await strikes(held)
        theirs = by_hand(cloud)["loadbalancer"]
        await asyncio.sleep(1)
        with cloud.state() as world:  # as until Octavia commits
            world.load_balancers.remove(row := world.load_balancers.rows[theirs["id"]])
        held.release()
        await stack.stuck()
        stack.start_delete()
        await asyncio.sleep(stack.host.settle_time / 2)
        with cloud.state() as world:
            world.load_balancers.add(row)
        await stack.done()
        assert vip_ports(cloud) == {theirs["vip_port_id"]}
