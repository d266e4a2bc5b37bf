"""A mistake that shows in the template is refused by name, before the cloud is touched."""

import pytest
import yaml

from tests.resources.neutron.scenario import template

MISTAKES = """
- [Net, {value_specs: {shared: true}}, value_specs cannot set shared]
- [Subnet, {network: a}, One of the properties subnetpool and cidr]
- [Subnet, {network: a, cidr: 10.1.0.0/24, prefixlen: 24}, cidr and prefixlen cannot be used together]
- [Subnet, {network: a, cidr: 10.1.0.0/24, gateway_ip: first}, gateway_ip must be an IP address]
- [Subnet, {network: a, cidr: 10.1.0.0/24, ipv6_ra_mode: slaac}, ipv6_ra_mode needs ip_version 6]
- - Subnet
  - {network: a, subnetpool: a, ip_version: 6, ipv6_ra_mode: slaac, ipv6_address_mode: dhcpv6-stateful}
  - must agree
- [Port, {network: a, no_fixed_ips: true, fixed_ips: [{subnet: a}]}, fixed_ips and no_fixed_ips]
- [Router, {distributed: true, ha: true}, distributed and ha]
- [Router, {l3_agent_ids: [a, b]}, only with ha]
- [RouterInterface, {router: a, subnet: a, port_id: a}, subnet and port cannot]
- [RouterGateway, {router_id: a}, network is required]
- [FloatingIP, {floating_network: a, fixed_ip_address: 10.0.0.1}, needs port_id]
- [SecurityGroup, {name: default}, cannot be default]
- [SecurityGroup, {rules: [{}, {protocol: http}]}, rules.1.protocol must be a number]
- [SecurityGroupRule, {security_group: a, port_range_min: 9, port_range_max: 8}, cannot exceed]
- [SecurityGroupRule, {security_group: a, remote_group: a, remote_ip_prefix: 10.0.0.0/8}, used together]
- [ProviderNet, {network_type: flat, segmentation_id: 5}, segmentation_id needs a network_type]
- [SubnetPool, {prefixes: [10.0.0.0/8], min_prefixlen: 24, max_prefixlen: 16}, cannot exceed]
- - RBACPolicy
  - {object_type: qos_policy, object_id: a, target_tenant: a, action: access_as_external}
  - only for a network
"""


async def test_mistakes_are_refused(stacks):
    for kind, properties, complaint in yaml.safe_load(MISTAKES):
        stack = stacks.new()
        stack.start(template({"it": {"type": kind, "with": properties}}))
        blocker = await stack.stuck()
        assert (blocker.reason, complaint in blocker.message) == ("InvalidTemplate", True), blocker.message
        assert stack.writes == []


async def test_a_change_that_neutron_cannot_make_is_refused(stack):
    rows = "it: {type: SubnetPool, with: {prefixes: [10.64.0.0/16]}, update: {prefixes: [10.64.0.0/17]}}"
    await stack.apply(template(rows))
    written = len(stack.writes)
    stack.start(template(rows, "update"))
    assert "prefixes" in (await stack.stuck()).message
    assert len(stack.writes) == written


@pytest.mark.parametrize(
    "row", ["type: Net, with: {dhcp_agent_ids: [%s]}", "type: Router, with: {l3_agent_id: %s}"]
)
async def test_an_agent_that_does_not_exist_is_named(lab, stacks, row):
    stack, agent = stacks.new(admin=True), "0c05d78a-1820-4c1b-85be-dc9ef03d0000"
    stack.start(template(f"it: {{{row % agent}}}"))
    blocker = await stack.stuck()
    assert (blocker.reason, agent in blocker.message) == ("Rejected", True), blocker.message


async def test_a_qos_rule_can_name_only_its_policys_project(openstack, stacks):
    rows = """
policy: {type: QoSPolicy}
limit:
  type: QoSBandwidthLimitRule
  with: {policy: "@policy", max_kbps: 100, tenant_id: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}
  update: {tenant_id: "@project"}
"""
    stack = stacks.new(admin=True)
    stack.start(template(rows))
    assert "belongs to the project of its policy" in (await stack.stuck()).message
    await stack.apply(template(rows, "update"))
    assert await stack.drift() == []
