"""Another spelling of a value, or an empty one, is neither a change nor drift."""

from hearth.engine.model.goals import DriftPolicy
from tests.resources.neutron.scenario import template

RESPELT = """
net: {type: Net, with: {tags: [a, b]}, update: {tags: [b, a], tenant_id: "", availability_zone_hints: []}}
subnet:
  type: Subnet
  with: {network: "@net", cidr: 10.71.0.0/20}
  update: {cidr: 10.71.1.0/20, allocation_pools: [], gateway_ip: auto}
six:
  type: Subnet
  with: {network: "@net", ip_version: 6, cidr: "fd00::/64", gateway_ip: "fd00::1", dns_nameservers: ["a::"]}
  update: {cidr: "FD00:0::/64", gateway_ip: "fd00:0:0::1", dns_nameservers: ["A::0"]}
port:
  type: Port
  with: {network: "@net", mac_address: "fa:16:3e:0a:0b:0c"}
  update: {mac_address: FA-16-3E-0A-0B-0C, fixed_ips: []}
router:
  type: Router
  with: {external_gateway_info: {network: public, external_fixed_ips: []}}
  update: {external_gateway_info: {network: public}}
group:
  type: SecurityGroup
  with: {rules: [{protocol: udp}, {protocol: any}]}
  update: {rules: [{}, {protocol: 17}]}
rule:
  type: SecurityGroupRule
  with: {security_group: "@group", protocol: tcp}
  update: {protocol: 6, remote_ip_prefix: 0.0.0.0/0, description: ""}
pool:
  type: SubnetPool
  with: {prefixes: [10.64.0.0/16]}
  update: {prefixes: [10.64.128.0/17, 10.64.0.0/17]}
"""
NO_POOLS = """
net: {type: Net}
subnet: {type: Subnet, with: {network: "@net", cidr: 10.71.0.0/24, allocation_pools: [], name: ours}}
"""


async def test_a_respelt_template_changes_nothing(openstack, stack):
    await stack.apply(template(RESPELT))
    ids, written = stack.ids(), len(stack.writes)
    await stack.apply(template(RESPELT, "update"))
    assert (stack.ids(), stack.writes[written:], await stack.drift()) == (ids, [], [])


async def test_empty_allocation_pools_never_empty_a_subnet(openstack, stacks, neutron):
    maker, adopter = stacks.new(), stacks.new()
    await maker.apply(template(NO_POOLS))
    ids = maker.ids()
    assert await maker.drift() == []
    await maker.delete(retain=True)

    # An adopted object, like one of release 0.1.0, was never read back after a write.
    await adopter.apply(template(NO_POOLS), adopt=ids, drift=DriftPolicy.REPAIR)
    neutron.change("subnets", ids["subnet"], name="theirs")
    await adopter.drift()
    await adopter.until(lambda _: neutron.get("subnets", ids["subnet"])["name"] == "ours")
    pools = neutron.get("subnets", ids["subnet"])["allocation_pools"]
    assert pools == [{"start": "10.71.0.2", "end": "10.71.0.254"}]
