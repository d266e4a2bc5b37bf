import pytest

from tests.support.scenery import routed
from tests.support.stacks import ref, resource

PATIENCE = 180


def site(cidr, **more):
    networks = [{"port": ref("port")}]
    return routed(
        subnet=resource("OS::Neutron::Subnet", {"network": ref("net"), "cidr": cidr, **more}),
        router=resource("OS::Neutron::Router", {"external_gateway_info": {"network": "public"}}),
        port=resource("OS::Neutron::Port", {"network": ref("net")}),
        vm=resource("OS::Nova::Server", {"image": "cirros", "flavor": "m1.tiny", "networks": networks}),
        address=resource("OS::Neutron::FloatingIP", {"floating_network": "public", "port_id": ref("port")}),
    )


@pytest.mark.parametrize("openstack", ["lab"], indirect=True)
def test_a_server_keeps_its_addresses_through_kills_and_a_failure(
    tenant, openstack, operator, proxy, nothing_is_left
):
    def service():
        [address] = openstack.owned("floating_ips")
        port = openstack.get("network", f"/ports/{address['port_id']}")["port"]
        return address["floating_ip_address"], address["fixed_ip_address"], port["id"], port["device_id"]

    def kill_at(held):
        held.wait()
        operator.kill()
        held.release()
        operator.start()

    stack = tenant.stack("site", site("10.7.0.0/25"))
    stack.ready(PATIENCE)
    before = service()

    letting_go, putting_back = (
        proxy.hold_reply("PUT", "/ports/"),
        proxy.hold_reply("PUT", "/add_router_interface"),
    )
    stack.edit(template=site("10.7.0.0/24", gateway_ip="10.7.0.255"))
    kill_at(letting_go)
    kill_at(putting_back)
    stack.until(lambda status: "back in service" in str(status.get("blockers")), PATIENCE)
    assert service() == before

    old_one_goes = proxy.hold_reply("DELETE", "/subnets/")
    stack.edit(template=site("10.7.0.0/24"))
    kill_at(old_one_goes)
    stack.ready(PATIENCE)
    assert service() == before
    assert [subnet["cidr"] for subnet in openstack.owned("subnets") if "hearth" in subnet["description"]] == [
        "10.7.0.0/24"
    ]
    stack.delete().gone(PATIENCE)
    nothing_is_left()
