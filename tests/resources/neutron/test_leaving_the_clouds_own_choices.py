"""What the cloud or another service fills in is neither drift nor overwritten.

These need what would disturb the lab's other users, or what its policy keeps for services.
"""

import pytest

from hearth.cloud.markers import marker_of
from hearth.cloud.wire import Api
from tests.resources.neutron.scenario import Neutron, template
from tests.simulation import site


async def test_a_binding_profile_keeps_novas_keys(simulated, stacks):
    stack, admin = stacks.new(admin=True), Neutron(simulated, admin=True)
    rows = """
net: {type: Net}
port:
  type: Port
  with: {network: "@net", value_specs: {"binding:profile": {a: 1}}}
  update: {value_specs: {"binding:profile": {a: null, b: 2}}}
"""
    await stack.apply(template(rows))
    admin.change("ports", stack.id("port"), **{"binding:profile": {"a": 1, "pci_slot": "0"}})
    assert await stack.drift() == []
    await stack.apply(template(rows, "update"))
    assert admin.get("ports", stack.id("port"))["binding:profile"] == {"b": 2, "pci_slot": "0"}
    assert await stack.drift() == []


async def test_a_network_that_the_stacks_own_policy_opens_has_not_drifted(simulated, stacks):
    stack, admin = stacks.new(admin=True), Neutron(simulated, admin=True)
    rows = """
net: {type: Net}
grant:
  type: RBACPolicy
  with: {object_type: network, object_id: "@net", action: access_as_shared, target_tenant: "*"}
provider:
  type: ProviderNet
  with: {network_type: vxlan, shared: false}
  update: {shared: true, router_external: true}
"""
    await stack.apply(template(rows))
    assert admin.get("networks", stack.id("net"))["shared"]
    assert await stack.drift() == []
    admin.change("networks", stack.id("provider"), shared=True)
    assert [(each.path, each.property) for each in await stack.drift()] == [("provider", "shared")]
    await stack.apply(template(rows, "update"))
    assert admin.get("networks", stack.id("provider"))["router:external"]


async def test_a_description_too_long_for_the_marker_stays_whole(openstack, stacks, neutron):
    first, second, text = stacks.new(), stacks.new(), "x" * 250
    rows = {"group": {"type": "SecurityGroup", "with": {"description": text}}}
    await first.apply(template(rows))
    group = first.id("group")
    assert marker_of(neutron.get("security-groups", group))
    assert (neutron.get("security-groups", group)["description"], await first.drift()) == (text, [])
    await first.delete(retain=True)
    assert marker_of(neutron.get("security-groups", group)) is None
    await second.apply(template(rows), adopt={"group": group})
    assert neutron.get("security-groups", group)["description"] == text
    await second.delete()
    assert neutron.get("security-groups", group) is None


async def test_every_kind_of_object_can_carry_its_marker_in_a_tag(openstack, stacks):
    stack, admin, text = stacks.new(admin=True), Neutron(openstack, admin=True), "x" * 250
    described = {"description": text}
    rows = {
        "policy": {"type": "QoSPolicy", "with": described},
        "net": {"type": "Net", "with": {"value_specs": described}},
        "port": {"type": "Port", "with": {"network": "@net", "value_specs": described}},
        "trunk": {"type": "Trunk", "with": {"port": "@port", **described}},
        "router": {"type": "Router", "with": {"value_specs": described}},
        "address": {"type": "FloatingIP", "with": {"floating_network": "public", "value_specs": described}},
    }
    await stack.apply(template(rows))
    found = admin.objects(rows, stack.ids()).values()
    assert [(each["description"], bool(marker_of(each))) for each in found] == [(text, True)] * len(rows)


async def test_an_address_that_a_later_slaac_subnet_gives_is_no_drift(simulated, stack):
    rows = """
net: {type: Net}
port: {type: Port, with: {network: "@net", no_fixed_ips: true}}
"""
    six = 'v6: {type: Subnet, with: {network: "@net", ip_version: 6, cidr: "fd00::/64", ipv6_ra_mode: slaac}}'
    await stack.apply(template(rows))
    await stack.apply(template(rows + six))
    assert Neutron(simulated).get("ports", stack.id("port"))["fixed_ips"]
    assert await stack.drift() == []


async def test_what_ironic_does_to_a_port_is_no_drift(openstack, stack):
    admin = Neutron(openstack, admin=True)
    await stack.apply(
        template('port: {type: Port, with: {network: private, mac_address: "fa:16:3e:0a:0b:0d"}}')
    )
    admin.change("ports", stack.id("port"), **{"binding:vnic_type": "direct"})
    assert [each.property for each in await stack.drift()] == ["binding:vnic_type"]
    admin.change(
        "ports", stack.id("port"), mac_address="52:54:00:0a:0b:0d", **{"binding:vnic_type": "baremetal"}
    )
    assert await stack.drift() == []


def test_the_routes_between_the_segments_of_a_routed_network_are_no_drift(scene):
    own, between = ({"destination": f"10.{n}.0.0/24", "nexthop": "10.1.0.1"} for n in (9, 2))
    rows = {
        "net": {"type": "Net"},
        "here": {"type": "Subnet", "with": {"network": "@net", "cidr": "10.1.0.0/24", "host_routes": [own]}},
        "there": {"type": "Subnet", "with": {"network": "@net", "cidr": "10.2.0.0/24"}},
    }

    @scene
    async def _(cloud, stack):
        await stack.apply(template(rows))
        here, there = (site.rows(cloud)["subnets", stack.id(name)] for name in ("here", "there"))
        here["segment_id"] = "one"
        for segment, routes, has_drifted in (
            ("two", [own, between], False),
            ("one", [own, between], True),
            ("two", [between], True),
            ("two", [own, between | {"nexthop": "10.1.0.7"}], True),
            ("two", [own, between, between | {"destination": "10.3.0.0/24"}], True),
        ):
            there["segment_id"], here["host_routes"] = segment, routes
            assert bool(await stack.drift()) == has_drifted, (segment, routes)


@pytest.mark.parametrize(("allocation", "addresses"), [("deferred", 0), ("none", 1)])
def test_a_port_whose_address_is_deferred_is_given_none(scene, allocation, addresses):
    rows = """
port: {type: Port, with: {network: private, no_fixed_ips: true}, update: {no_fixed_ips: false}}
"""

    @scene
    async def _(cloud, stack):
        await stack.apply(template(rows))
        site.rows(cloud)["ports", stack.id("port")]["ip_allocation"] = allocation
        await stack.apply(template(rows, "update"))
        port = site.call(cloud, Api.NETWORK, "GET", f"/ports/{stack.id('port')}")["port"]
        assert (len(port["fixed_ips"]), await stack.drift()) == (addresses, [])
