"""Older versions of Octavia lack fields, and a provider may lack whole features."""

import asyncio

import pytest

from hearth.cloud.wire import Api
from hearth.sandbox.openstack import Discovery
from tests.resources.octavia.balancers import deletes
from tests.support.stacks import Stuck, hot, ref, resource


def balanced(balancer=None, listener=None, pool=None):
    listening = {"loadbalancer": ref("balancer"), "protocol": "TCP", "protocol_port": 80}
    pooled = {"listener": ref("listener"), "protocol": "TCP", "lb_algorithm": "ROUND_ROBIN"}
    return hot(
        {
            "net": resource("OS::Neutron::Net"),
            "subnet": resource("OS::Neutron::Subnet", {"network": ref("net"), "cidr": "10.73.0.0/24"}),
            "balancer": resource(
                "OS::Octavia::LoadBalancer", {"vip_subnet": ref("subnet"), **(balancer or {})}
            ),
            "listener": resource("OS::Octavia::Listener", listening | (listener or {})),
            "pool": resource("OS::Octavia::Pool", pooled | (pool or {})),
        }
    )


async def test_a_providers_501_is_a_rejection_and_holds_up_no_delete(openstack, stack):
    before = openstack.inventory()
    with pytest.raises(
        Stuck, match=r"listener: Rejected: .*'layer4' does not support .*HTTP is not supported"
    ):
        await stack.apply(balanced({"provider": "layer4"}, {"protocol": "HTTP"}))
    await stack.apply(balanced({"provider": "layer4"}))
    await stack.delete()
    assert [call.query for call in deletes(stack) if call.query] == [{"cascade": "true"}]
    assert openstack.inventory() == before


async def test_defaults_and_empty_values_suit_the_oldest_octavia(openstack, aged, stacks):
    old = aged(openstack, "stein", versions={"load-balancer": "2.5"}, without=["router"])
    stack = stacks.new(transport=old.transport())
    await stack.apply(balanced({"availability_zone": ""}, {"allowed_cidrs": []}))
    await stack.apply(balanced(pool={"tls_enabled": False, "name": "renamed"}))
    assert await stack.drift() == []
    await stack.delete()


@pytest.mark.parametrize(
    ("version", "asked"),
    [
        ("2.8", {"pool": {"tls_enabled": True}}),
        ("2.12", {"listener": {"allowed_cidrs": ["192.0.2.0/24"]}}),
        ("2.13", {"pool": {"lb_algorithm": "SOURCE_IP_PORT"}}),
        ("2.14", {"balancer": {"availability_zone": "a"}}),
    ],
)
def test_a_later_feature_is_refused_before_the_first_change(scene, version, asked):
    @scene
    async def _(cloud, stack):
        cloud.faults.newest[Api.LOAD_BALANCER] = "2.5"
        with pytest.raises(Stuck, match=f"Rejected: Property .* needs version {version} "):
            await stack.apply(balanced(**asked))
        assert stack.writes == []


@pytest.mark.parametrize("at_create", [True, False])
def test_a_field_that_octavia_does_not_know_names_the_version_that_it_needs(scene, at_create):
    @scene
    async def _(cloud, stack):
        cloud.faults.newest[Api.LOAD_BALANCER] = "2.5"
        cloud.faults.discovery = Discovery.FORBIDDEN
        if not at_create:
            await stack.apply(balanced())
        with pytest.raises(Stuck, match=r"Rejected: .*allowed_cidrs needs version 2\.12"):
            await stack.apply(balanced(listener={"allowed_cidrs": ["192.0.2.0/24"]}))


@pytest.mark.parametrize("discovery", list(Discovery))
@pytest.mark.parametrize("flavor", ["small", "0f6b3c1e-7a52-4c8e-9d35-2b1a6e4f8c70"])
def test_a_flavor_is_refused_whatever_an_octavia_without_flavors_says(scene, discovery, flavor):
    @scene
    async def _(cloud, stack):
        cloud.faults.newest[Api.LOAD_BALANCER], cloud.faults.discovery = "2.5", discovery
        stack.start(balanced({"flavor": flavor}))
        await asyncio.sleep(30)
        assert {each.reason for each in stack.report().blockers} == {"Rejected"}
        assert "needs version 2." in stack.report().blockers[0].message
        assert stack.writes == []
