"""A server's ports and floating IPs, while they or the server change."""

import asyncio

import pytest

from hearth.cloud.wire import Api
from hearth.sandbox.openstack import FaultEffect, Mishap
from tests.simulation.site import call, rows
from tests.support.compute import booting, server
from tests.support.scenery import SERVER, routed, strikes
from tests.support.stacks import attr, hot, ref, resource


def test_a_floating_ip_follows_its_server_to_a_new_port(scene):
    def public(address):
        networks = [{"network": ref("net"), "fixed_ip": address}]
        link = {"floating_ip": ref("ip"), "server_id": ref("server")}
        return routed(
            router=resource("OS::Neutron::Router", {"external_gateway_info": {"network": "public"}}),
            server=resource(
                "OS::Nova::Server", {"flavor": "m1.tiny", "image": "cirros", "networks": networks}
            ),
            ip=resource("OS::Nova::FloatingIP", {"pool": "public"}),
            link=resource("OS::Nova::FloatingIPAssociation", link),
        )

    @scene
    async def _(cloud, stack):
        await stack.apply(public("10.1.0.10"))
        await stack.apply(public("10.1.0.11"))
        assert rows(cloud)["floating_ips", stack.id("ip")]["fixed_ip_address"] == "10.1.0.11"


def test_a_server_is_made_once_its_network_has_a_subnet(scene):
    @scene
    async def _(cloud, stack):
        server = resource("OS::Nova::Server", SERVER | {"networks": [{"network": ref("net")}]})
        stack.start(hot({"net": resource("OS::Neutron::Net"), "vm": server}))
        assert "requires a FixedIP" in (await stack.stuck()).message
        subnet = {"network_id": stack.id("net"), "cidr": "10.1.0.0/24", "ip_version": 4}
        call(cloud, Api.NETWORK, "POST", "/subnets", {"subnet": subnet})
        await stack.until(lambda report: report.complete)


def test_a_floating_ip_passes_from_an_association_to_its_servers_own_networks(scene):
    def template(entry, **more):
        router = resource("OS::Neutron::Router", {"external_gateway_info": {"network": "public"}})
        server = resource("OS::Nova::Server", SERVER | {"networks": [{"subnet": ref("subnet"), **entry}]})
        return routed(
            router=router, vm=server, ip=resource("OS::Nova::FloatingIP", {"pool": "public"}), **more
        )

    link = resource("OS::Nova::FloatingIPAssociation", {"floating_ip": ref("ip"), "server_id": ref("vm")})

    @scene
    async def _(cloud, stack):
        await stack.apply(template({}, link=link))
        undoing = cloud.faults.on(FaultEffect.HOLD_REQUEST, Api.NETWORK, "PUT", "/floatingips/*")
        stack.start(template({"floating_ip": ref("ip")}))
        await asyncio.sleep(5)
        undoing.release()
        await stack.done()
        assert rows(cloud)["floating_ips", stack.id("ip")]["port_id"]


def test_a_retained_server_with_a_floating_ip_outlasts_a_failed_replacement(scene):
    def template(**more):
        networks = [{"subnet": ref("subnet"), "floating_ip": ref("ip")}]
        return routed(
            router=resource("OS::Neutron::Router", {"external_gateway_info": {"network": "public"}}),
            vm=resource(
                "OS::Nova::Server", SERVER | {"networks": networks, **more}, deletion_policy="Retain"
            ),
            ip=resource("OS::Nova::FloatingIP", {"pool": "public"}),
        )

    @scene
    async def _(cloud, stack):
        await stack.apply(template())
        old = stack.id("vm")
        with cloud.faults.forbid(Api.COMPUTE, "POST", "/servers"):
            stack.start(template(user_data="new"))
            await stack.stuck()
        await stack.apply(template())
        assert [server["id"] for server in cloud.inventory()["servers"]] == [old]


def test_an_adopted_server_keeps_its_only_port_if_someone_named_that(scene):
    @scene
    async def _(cloud, stack):
        known = {(table, row.get("name")): row_id for (table, row_id), row in reversed(rows(cloud).items())}
        port = {"port": {"network_id": known["networks", "private"], "name": "theirs"}}
        port = call(cloud, Api.NETWORK, "POST", "/ports", port)["port"]["id"]
        fields = {
            "name": "vm",
            "flavorRef": "1",
            "imageRef": known["images", "cirros"],
            "networks": [{"port": port}],
        }
        vm = call(cloud, Api.COMPUTE, "POST", "/servers", {"server": fields})["server"]["id"]
        await asyncio.sleep(10)
        await stack.apply(
            hot({"vm": resource("OS::Nova::Server", SERVER | {"networks": None})}), adopt={"vm": vm}
        )
        await stack.apply(
            hot({"vm": resource("OS::Nova::Server", SERVER | {"networks": [{"network": "private"}]})})
        )
        assert rows(cloud)["ports", port]["device_id"] == vm


@pytest.mark.parametrize("change", [{"networks": SERVER["networks"]}, {"user_data": "replaces it"}])
def test_a_port_that_is_wanted_back_while_it_detaches_is_plugged_in_again(scene, change):
    def template(**more):
        vm = resource("OS::Nova::Server", SERVER | {"networks": [{"port": ref("port")}]} | more)
        return routed(port=resource("OS::Neutron::Port", {"network": ref("net")}), vm=vm)

    @scene
    async def _(cloud, stack):
        await stack.apply(template())
        first, cloud.faults.timings.detach = stack.id("vm"), 10
        detach = cloud.faults.on(FaultEffect.HOLD_REPLY, Api.COMPUTE, "DELETE", "*/os-interface/*")
        stack.start(template(**change))
        await strikes(detach)
        stack.goal = stack.goal_for(template())
        await stack.crash()
        await stack.done()
        await asyncio.sleep(20)
        assert rows(cloud)["ports", stack.id("port")]["device_id"] == first


def test_a_server_joins_a_network_once_that_has_a_subnet(scene):
    def template(*entries):
        server = resource("OS::Nova::Server", SERVER | {"networks": [{"subnet": ref("subnet")}, *entries]})
        return routed(bare=resource("OS::Neutron::Net"), vm=server)

    @scene
    async def _(cloud, stack):
        await stack.apply(template())
        stack.start(template({"network": ref("bare")}))
        assert "requires a FixedIP" in (await stack.stuck()).message
        subnet = {"network_id": stack.id("bare"), "cidr": "10.7.0.0/24", "ip_version": 4}
        call(cloud, Api.NETWORK, "POST", "/subnets", {"subnet": subnet})
        await stack.until(lambda report: report.complete)


async def test_the_default_group_suits_a_network_without_port_security(openstack, hand, stack):
    def template(groups):
        networks = [{"network": ref("net")}, {"subnet": ref("subnet")}, {"network": "private"}]
        return hot(
            {
                "net": resource("OS::Neutron::Net", {"port_security_enabled": False}),
                "subnet": resource("OS::Neutron::Subnet", {"network": ref("net"), "cidr": "10.1.0.0/24"}),
                "group": resource("OS::Neutron::SecurityGroup"),
                "vm": server(networks=networks, security_groups=groups),
            }
        )

    await stack.apply(template(["default"]))
    assert sorted(len(each["security_groups"]) for each in hand.ports(stack.id("vm"))) == [0, 0, 1]
    assert await stack.drift() == []
    stack.start(template([ref("group")]))
    assert (await stack.stuck()).reason == "Rejected"  # as Nova refuses any other group there


async def test_the_default_group_suits_the_network_that_nova_picks(openstack, hand, stack):
    (private,) = openstack.owned("networks")
    path = f"/networks/{private['id']}"
    openstack.put("network", path, {"network": {"port_security_enabled": False}})
    try:
        await stack.apply(hot({"vm": server(networks=None, security_groups=["default"])}))
        assert [each["security_groups"] for each in hand.ports(stack.id("vm"))] == [[]]
    finally:
        openstack.put("network", path, {"network": {"port_security_enabled": True}})


def test_a_guest_gets_as_long_to_give_up_a_port_as_nova_allows_it(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot({"vm": server(networks=[{"network": "private"}])}))
        cloud.faults.timings.unplug = 8 * 20
        await stack.apply(hot({"vm": server()}))
        assert sum("os-interface" in each.path for each in stack.writes) == 1
        assert cloud.inventory()["ports"] == []


def test_a_detach_that_nova_has_given_up_is_reported_without_that_wait(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot({"vm": server(networks=[{"network": "private"}])}))
        cloud.faults.expect(Mishap.DETACH_FAILS, None)
        began = stack.host.now()
        stack.start(hot({"vm": server()}))
        assert "does not let go of port" in (await stack.stuck()).message
        assert stack.host.now() - began < 8 * 20


@pytest.mark.parametrize("openstack", ["simulated", "strict_lab"], indirect=True)
async def test_a_server_comes_and_goes_without_routers_and_with_soft_delete(openstack, hand, stack):
    if not openstack.is_real:
        openstack.faults.absent_extensions, openstack.faults.soft_delete = {"router", "trunk", "qos"}, True
    root = {"image": "cirros", "volume_size": 1, "delete_on_termination": True}
    vm, before = booting(root, networks=[{"network": "private"}]), openstack.inventory()
    await stack.apply(hot({"vm": vm}, {"address": attr("vm", "addresses", "private", 0, "addr")}))
    assert [each["fixed_ips"][0]["ip_address"] for each in hand.ports(stack.id("vm"))] == [
        stack.outputs["address"]
    ]
    await stack.delete()
    assert openstack.inventory() == before


@pytest.mark.parametrize("networks", [None, [{"network": "private"}]])
def test_the_default_group_suits_a_cloud_without_security_groups(scene, networks):
    @scene
    async def _(cloud, stack):
        cloud.faults.absent_extensions = {"security-group", "port-security"}
        await stack.apply(hot({"vm": server(networks=networks, security_groups=["default"])}))
        assert (len(cloud.inventory()["ports"]), await stack.drift()) == (1, [])
        await stack.delete()


async def test_an_interface_with_a_fixed_mac_address_changes_its_ip_address(openstack, hand, stack):
    def template(address):
        extras = {"mac_address": "fa:16:3e:12:34:56"}
        vm = server(networks=[{"network": "private", "fixed_ip": address, "port_extra_properties": extras}])
        return hot({"vm": vm}, {"address": attr("vm", "first_address")})

    await stack.apply(template("10.0.7.1"))
    await stack.apply(template("10.0.7.2"))
    (port,) = hand.ports(stack.id("vm"))
    assert (port["mac_address"], stack.outputs) == ("fa:16:3e:12:34:56", {"address": "10.0.7.2"})
