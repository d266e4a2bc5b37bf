"""A replacement gets the address, MAC or CIDR that the old copy has."""

import pytest

from tests.resources.neutron.scenario import Neutron, template, view

ROUTED = """
net: {type: Net}
subnet: {type: Subnet, with: {network: "@net", cidr: 10.1.0.0/24}}
router: {type: Router, with: {external_gateway_info: {network: public}}}
interface: {type: RouterInterface, with: {router: "@router", subnet: "@subnet"}}
port: {type: Port, with: {network: "@net", fixed_ips: [{ip_address: 10.1.0.10}]}}
address: {type: FloatingIP, with: {floating_network: public, port_id: "@port"}}
"""


def remake(stack, *paths):
    stack.amend(replace=frozenset(f"{path}@{stack.id(path)}" for path in paths))


async def test_a_port_behind_a_floating_ip_is_replaced_with_its_address(no_leaks, stack, neutron):
    await stack.apply(template(ROUTED))
    old = stack.ids()
    remake(stack, "port")
    await stack.done()
    found = neutron.get("floatingips", old["address"])
    assert (found["port_id"], found["fixed_ip_address"]) == (stack.id("port"), "10.1.0.10")
    assert stack.id("port") != old["port"]
    await stack.delete()


@pytest.mark.parametrize("paths", [("router",), ("net",), ("subnet", "port")])
async def test_what_routes_a_subnet_is_replaced_with_the_same_addresses(simulated, stack, paths):
    await stack.apply(template(ROUTED.partition("address: {")[0]))
    old = stack.ids()
    remake(stack, *paths)
    await stack.done()
    assert all(stack.id(path) != old[path] for path in (*paths, "interface"))
    assert {(port["device_id"], *port["fixed_ips"][0].values()) for port in simulated.owned("ports")} == {
        (stack.id("router"), stack.id("subnet"), "10.1.0.1"),
        ("", stack.id("subnet"), "10.1.0.10"),
    }


async def test_a_floating_ip_is_kept_while_its_router_is_replaced(simulated, stack):
    await stack.apply(template(ROUTED))
    old = stack.ids()
    remake(stack, "router")
    await stack.done()
    found = Neutron(simulated).get("floatingips", old["address"])
    assert (found["port_id"], found["router_id"]) == (old["port"], stack.id("router"))
    assert stack.id("router") != old["router"]


async def test_replace_always_hands_over_the_address_and_the_mac(simulated, stack):
    port = {"network": "private", "replacement_policy": "REPLACE_ALWAYS"}
    rows = {
        "by_address": {"type": "Port", "with": port | {"fixed_ips": [{"ip_address": "10.0.0.10"}]}},
        "by_mac": {"type": "Port", "with": port | {"mac_address": "fa:16:3e:00:00:01"}},
    }
    await stack.apply(template(rows))
    old = stack.ids()
    await stack.apply(template(rows | {"net": {"type": "Net"}}))
    ports = {port["id"]: view(port) for port in simulated.owned("ports")}
    assert ports.keys() == {stack.id("by_address"), stack.id("by_mac")}
    assert not ports.keys() & old.values()
    assert ports[stack.id("by_address")]["ipv4"] == ["10.0.0.10"]


async def test_a_port_gets_its_address_back_when_its_replacement_fails(simulated, stack):
    rows = """
port:
  type: Port
  with: {network: private, fixed_ips: [{ip_address: 10.0.0.10}]}
  replace: {mac_address: "fa:16:3e:00:00:01", value_specs: {no_such_field: 1}}
"""
    await stack.apply(template(rows))
    port, neutron = stack.id("port"), Neutron(simulated)
    stack.start(template(rows, "replace"))
    assert (await stack.stuck()).reason == "Rejected"
    assert view(neutron.get("ports", port))["ipv4"] == ["10.0.0.10"]
    await stack.apply(template(rows))
    assert view(neutron.get("ports", port))["ipv4"] == ["10.0.0.10"]


async def test_a_trunk_hands_its_subport_to_the_one_on_its_new_parent(simulated, stack):
    rows = """
first: {type: Port, with: {network: private}}
second: {type: Port, with: {network: private}}
child: {type: Port, with: {network: private}}
trunk:
  type: Trunk
  with: {port: "@first", sub_ports: [{port: "@child", segmentation_type: vlan, segmentation_id: 7}]}
  replace: {port: "@second"}
"""
    await stack.apply(template(rows))
    await stack.apply(template(rows, "replace"))
    [trunk] = Neutron(simulated).list("trunks")
    assert (trunk["port_id"], trunk["sub_ports"][0]["port_id"]) == (stack.id("second"), stack.id("child"))
