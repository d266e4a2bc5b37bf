"""Neutron's types wait for what they need, though the template does not say so."""

import json

from tests.resources.neutron.scenario import template
from tests.resources.table.cases import load

NETWORKS = """
router: {type: Router, with: {external_gateway_info: {network: public}}}
net: {type: Net}
subnet: {type: Subnet, with: {network: "@net", cidr: 10.1.0.0/24}}
interface: {type: RouterInterface, with: {router: "@router", subnet: "@subnet"}}
far_net: {type: Net}
far_subnet: {type: Subnet, with: {network: "@far_net", cidr: 10.2.0.0/24}}
far_interface: {type: RouterInterface, with: {router: "@router", subnet: "@far_subnet"}}
"""
USER = """
port: {type: Port, with: {network: "@net"}}
address: {type: FloatingIP, with: {floating_network: public, port_id: "@port"}}
"""


def needs(stack, path):
    return {stack.ledger.get(record).path for record in stack.record(path).needs}


async def test_a_floating_ip_waits_for_the_interface_though_its_port_names_no_subnet(stack):
    await stack.apply(template(NETWORKS + USER))
    assert needs(stack, "port") == {"net", "subnet"}
    assert needs(stack, "address") == {"port", "router", "interface"}


async def test_it_does_so_from_a_nested_stack(stack):
    inner, outer = template(USER), template(NETWORKS)
    inner["parameters"] = {"net": {"type": "string"}}
    inner["resources"]["port"]["properties"]["network"] = {"get_param": "net"}
    outer["resources"]["inner"] = {"type": "inner.yaml", "properties": {"net": {"get_resource": "net"}}}
    await stack.apply(outer, files={"inner.yaml": json.dumps(inner)})
    assert {"subnet"} <= needs(stack, "inner/port")
    assert {"interface"} <= needs(stack, "inner/address")


async def test_gateways_routes_and_associations_wait_for_interfaces(stack):
    await stack.apply(template(load("neutron").rows))
    assert {"interface"} <= needs(stack, "gateway")
    for path in ("route", "routes", "association", "address"):
        assert {"interface", "gateway"} <= needs(stack, path)


async def test_a_trunk_goes_after_its_server_and_before_its_ports(simulated, stack):
    rows = """
parent: {type: Port, with: {network: private}}
child: {type: Port, with: {network: private}}
trunk:
  type: Trunk
  with: {port: "@parent", sub_ports: [{port: "@child", segmentation_type: vlan, segmentation_id: 7}]}
server: {type: "OS::Nova::Server", with: {image: cirros, flavor: m1.tiny, networks: [{port: "@parent"}]}}
"""
    before = simulated.inventory()
    await stack.apply(template(rows))
    await stack.delete()
    deleted = [call.path.split("/")[1] for call in stack.writes if call.method == "DELETE"]
    assert deleted == ["servers", "trunks", "ports", "ports"]
    assert simulated.inventory() == before
