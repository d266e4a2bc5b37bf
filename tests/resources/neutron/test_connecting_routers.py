"""Interfaces, gateways and routes carry no marker, and still each resource keeps to its own."""

import asyncio

import pytest

from hearth.cloud.wire import Api
from hearth.sandbox.openstack import FaultEffect
from tests.simulation.site import call, rows
from tests.support.scenery import names, routed, strikes
from tests.support.stacks import Stack, hot, ref, resource


@pytest.mark.parametrize("change", [{"cidr": "10.1.0.0/23"}, {"net": "renamed"}])
def test_a_routed_subnet_is_replaced_by_one_with_the_same_addresses(scene, change):
    @scene
    async def _(cloud, stack):
        await stack.apply(routed())
        before = stack.ids()
        await stack.apply(routed(**change))
        assert stack.id("router") == before["router"]
        assert stack.id("interface") == f"{before['router']}:subnet_id={stack.id('subnet')}"
        assert len(names(cloud, "subnets")) == 1
        assert stack.id("subnet") != before["subnet"]


def test_an_old_interface_that_is_gone_does_not_take_its_successors_port_for_its_own(scene):
    def template(**interface):
        fixed = [{"subnet": ref("subnet"), "ip_address": "10.1.0.9"}]
        port = resource("OS::Neutron::Port", {"network": ref("net"), "fixed_ips": fixed})
        properties = {"router": ref("router"), **interface}
        return routed(port=port, interface=resource("OS::Neutron::RouterInterface", properties))

    @scene
    async def _(cloud, stack):
        await stack.apply(template(subnet=ref("subnet")))
        path = f"/routers/{stack.id('router')}/remove_router_interface"
        call(cloud, Api.NETWORK, "PUT", path, {"subnet_id": stack.id("subnet")})
        await stack.apply(template(port=ref("port")))
        ports = call(cloud, Api.NETWORK, "GET", "/ports")["ports"]
        assert [each["id"] for each in ports if each["device_id"] == stack.id("router")] == [stack.id("port")]


def test_a_router_that_gives_up_its_gateway_leaves_that_of_a_router_gateway(scene):
    def template(**router):
        gateway = resource("OS::Neutron::RouterGateway", {"router_id": ref("router"), "network": "public"})
        return hot({"router": resource("OS::Neutron::Router", router), "gateway": gateway})

    @scene
    async def _(cloud, stack):
        await stack.apply(template(external_gateway_info={"network": "public"}))
        await stack.apply(template())
        assert rows(cloud)["routers", stack.id("router")]["external_gateway_info"]


def test_an_old_port_on_the_gateway_address_makes_way_for_an_interface(scene):
    fixed = [{"subnet": ref("subnet"), "ip_address": "10.1.0.1"}]
    port = resource("OS::Neutron::Port", {"network": ref("net"), "fixed_ips": fixed})

    @scene
    async def _(cloud, stack):
        user = resource("OS::Heat::Value", {"value": ref("port")})
        await stack.apply(routed(port=port, user=user, interface=resource("OS::Heat::None")))
        await stack.apply(routed(user=resource("OS::Heat::Value", {"value": ref("interface")})))
        assert [each["device_owner"] for each in cloud.inventory()["ports"]] == ["network:router_interface"]


@pytest.mark.parametrize("to_a_set", [False, True])
def test_a_route_set_does_not_remove_again_what_has_become_another_resources(scene, to_a_set):
    route = {"destination": "172.16.0.0/24", "nexthop": "10.1.0.9"}

    def routes(*listed):
        return resource("OS::Neutron::ExtraRouteSet", {"router": ref("router"), "routes": list(listed)})

    @scene
    async def _(cloud, stack):
        await stack.apply(routed(routes=routes(route)))
        cloud.faults.on(FaultEffect.DROP_REPLY, Api.NETWORK, "PUT", "*/remove_extraroutes")
        await asyncio.sleep(1)
        one = resource("OS::Neutron::ExtraRoute", {"router_id": ref("router"), **route})
        one = routes(route) if to_a_set else one
        pause = resource("OS::Heat::Delay", {"min_wait": 0.1})
        stack.start(routed(routes=routes(), pause=pause, one=one | {"depends_on": "pause"}))
        await stack.until(lambda report: report.complete and report.total == 7)
        assert await stack.drift() == []


def test_an_adopted_interface_does_not_hide_another_on_its_port(scene):
    def template(**more):
        subnets = {
            name: resource("OS::Neutron::Subnet", {"network": ref("net"), "cidr": cidr, "ip_version": 6})
            for name, cidr in {"subnet": "fd00:1::/64", "second": "fd00:2::/64"}.items()
        }
        port = resource(
            "OS::Neutron::Port", {"network": ref("net"), "fixed_ips": [{"subnet": ref("subnet")}]}
        )
        return routed(**subnets, port=port, interface=interface(port=ref("port")), **more)

    def interface(**target):
        return resource("OS::Neutron::RouterInterface", {"router": ref("router"), **target})

    @scene
    async def _(cloud, stack):
        await stack.apply(template())
        ids = stack.ids()
        await stack.delete(retain=True)
        heir = Stack(stack.transport, "heir", now=stack.host.now, offload=stack.host.offload)
        await heir.apply(template(), adopt=ids)
        await heir.apply(template(added=interface(subnet=ref("second"))))
        assert len(rows(cloud)["ports", ids["port"]]["fixed_ips"]) == 2
        await heir.apply(template())
        assert [each["subnet_id"] for each in rows(cloud)["ports", ids["port"]]["fixed_ips"]] == [
            ids["subnet"]
        ]


def test_a_retained_interface_is_not_swept_as_the_outcome_of_its_successors_create(scene):
    fixed = [{"subnet": ref("subnet"), "ip_address": "10.1.0.9"}]
    port = resource("OS::Neutron::Port", {"network": ref("net"), "fixed_ips": fixed})
    by_port = resource("OS::Neutron::RouterInterface", {"router": ref("router"), "port": ref("port")})

    @scene
    async def _(cloud, stack):
        await stack.apply(routed(port=port, interface=by_port))
        kept = stack.id("port")
        # A stranger's route keeps the old interface in place.
        theirs = {"router": {"routes": [{"destination": "172.16.0.0/24", "nexthop": "10.1.0.8"}]}}
        call(cloud, Api.NETWORK, "PUT", f"/routers/{stack.id('router')}/add_extraroutes", theirs)
        lost = cloud.faults.on(FaultEffect.DROP_REQUEST, Api.NETWORK, "PUT", "*/add_router_interface")
        stack.start(routed(port=port))
        await stack.blocked()
        assert not lost.hits  # No call is sent whose outcome the old one could pass for.
        await stack.delete(retain=True)
        await stack.until(lambda report: stack.ledger.head.finished)
        assert rows(cloud)["ports", kept]["device_owner"] == "network:router_interface"


def test_a_route_that_is_freed_just_before_its_create_is_the_stacks_own(scene):
    route = {"destination": "172.16.0.0/24", "nexthop": "10.1.0.9"}

    @scene
    async def _(cloud, stack):
        await stack.apply(routed())
        path, theirs = f"/routers/{stack.id('router')}", {"router": {"routes": [route]}}
        call(cloud, Api.NETWORK, "PUT", f"{path}/add_extraroutes", theirs)
        look = cloud.faults.on(FaultEffect.HOLD_REPLY, Api.NETWORK, "GET", path)
        cloud.faults.on(FaultEffect.DROP_REPLY, Api.NETWORK, "PUT", f"{path}/add_extraroutes")
        stack.start(routed(route=resource("OS::Neutron::ExtraRoute", {"router_id": ref("router"), **route})))
        await strikes(look)
        call(cloud, Api.NETWORK, "PUT", f"{path}/remove_extraroutes", theirs)
        look.release()
        await stack.until(lambda report: report.complete)
        await stack.apply(routed())
        assert rows(cloud)["routers", stack.id("router")]["routes"] == []


def test_an_unanswered_interface_makes_way_for_its_subnets_replacement(scene):
    @scene
    async def _(cloud, stack):
        lost = cloud.faults.on(FaultEffect.DROP_REPLY, Api.NETWORK, "PUT", "/routers/*/add_router_interface")
        stack.start(routed())
        await strikes(lost)
        await stack.apply(routed("10.1.0.0/23"))
        assert rows(cloud)["subnets", stack.id("subnet")]["cidr"] == "10.1.0.0/23"


def test_an_interface_is_the_stacks_own_though_another_was_in_its_place_at_the_last_look(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(routed(interface=resource("OS::Heat::None")))
        path, theirs = f"/routers/{stack.id('router')}", {"subnet_id": stack.id("subnet")}
        call(cloud, Api.NETWORK, "PUT", f"{path}/add_router_interface", theirs)
        look = cloud.faults.on(FaultEffect.HOLD_REPLY, Api.NETWORK, "GET", "/ports")
        cloud.faults.on(FaultEffect.DROP_REPLY, Api.NETWORK, "PUT", f"{path}/add_router_interface")
        stack.start(routed())
        await strikes(look)
        call(cloud, Api.NETWORK, "PUT", f"{path}/remove_router_interface", theirs)
        look.release()
        await stack.done()
        await stack.delete()
        assert names(cloud, "routers") == []
