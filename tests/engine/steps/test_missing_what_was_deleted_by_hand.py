"""A step finds that an object which it needs has gone, and the engine makes that again."""

import asyncio

from hearth.cloud.wire import Api
from hearth.sandbox.openstack import FaultEffect
from tests.simulation.site import call, rows
from tests.support.scenery import SERVER, routed
from tests.support.stacks import hot, ref, resource


def test_a_create_that_names_an_object_deleted_by_hand_has_it_made_again(scene):
    net = {"net": resource("OS::Neutron::Net")}

    @scene
    async def _(cloud, stack):
        await stack.apply(hot(net))
        call(cloud, Api.NETWORK, "DELETE", f"/networks/{stack.id('net')}")
        await stack.apply(hot(net | {"port": resource("OS::Neutron::Port", {"network": ref("net")})}))
        assert call(cloud, Api.NETWORK, "GET", f"/ports/{stack.id('port')}")["port"][
            "network_id"
        ] == stack.id("net")


LINK = resource("OS::Nova::FloatingIPAssociation", {"floating_ip": ref("ip"), "server_id": ref("vm")})


def reachable(**more):
    server = resource("OS::Nova::Server", SERVER | {"networks": [{"subnet": ref("subnet")}]})
    router = resource("OS::Neutron::Router", {"external_gateway_info": {"network": "public"}})
    return routed(router=router, vm=server, ip=resource("OS::Nova::FloatingIP", {"pool": "public"}), **more)


def test_a_servers_port_that_was_deleted_by_hand_is_made_again_for_a_new_association(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(reachable())
        [port] = [found for path, found in stack.ids().items() if path.startswith("vm/")]
        call(cloud, Api.NETWORK, "DELETE", f"/ports/{port}", user="admin")
        await stack.apply(reachable(link=LINK))
        assert rows(cloud)["floating_ips", stack.id("ip")]["port_id"] not in (None, port)


def test_a_server_that_was_deleted_by_hand_is_missed_by_its_new_association(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(reachable())
        call(cloud, Api.COMPUTE, "DELETE", f"/servers/{stack.id('vm')}")
        await asyncio.sleep(5)
        stack.start(reachable(link=LINK))
        first, _ = (await stack.awaited_plan()).changes
        assert (first.path, first.action, first.note) == ("vm", "replace", "it no longer exists")


def test_a_subnet_that_was_deleted_by_hand_is_missed_by_a_server_that_names_only_its_network(scene):
    subnet = resource("OS::Neutron::Subnet", {"network": ref("net"), "cidr": "10.1.0.0/24"})
    network = {"net": resource("OS::Neutron::Net"), "subnet": subnet}
    server = resource("OS::Nova::Server", SERVER | {"networks": [{"network": ref("net")}]})

    @scene
    async def _(cloud, stack):
        await stack.apply(hot(network))
        call(cloud, Api.NETWORK, "DELETE", f"/subnets/{stack.id('subnet')}")
        await stack.apply(hot(network | {"vm": server}))
        [port] = [row for row in rows(cloud).values() if row.get("device_id") == stack.id("vm")]
        assert [address["subnet_id"] for address in port["fixed_ips"]] == [stack.id("subnet")]


def test_a_network_that_was_deleted_by_hand_is_missed_though_another_read_fails(scene):
    def template(**more):
        return hot(
            {"net": resource("OS::Neutron::Net"), "group": resource("OS::Neutron::SecurityGroup"), **more}
        )

    port = resource("OS::Neutron::Port", {"network": ref("net"), "security_groups": [ref("group")]})

    @scene
    async def _(cloud, stack):
        await stack.apply(template())
        call(cloud, Api.NETWORK, "DELETE", f"/networks/{stack.id('net')}")
        cloud.faults.on(FaultEffect.ERROR_BEFORE, Api.NETWORK, "GET", "/security-groups/*")
        await stack.apply(template(port=port))
        assert rows(cloud)["ports", stack.id("port")]["network_id"] == stack.id("net")
