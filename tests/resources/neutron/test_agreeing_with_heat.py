"""The lab's Heat and Hearth are given the same templates, and leave the same objects."""

import yaml

from tests.resources.neutron.scenario import Neutron, template, view

ROWS = """
net: {type: Net, with: {name: a, value_specs: {description: Ours}}, update: {name: b, tags: [x]}}
subnet:
  type: Subnet
  with: {name: a, network: "@net", cidr: 10.1.0.0/24}
  update: {dns_nameservers: [10.9.9.9]}
spare:
  type: Subnet
  with: {name: a, network: "@other", cidr: 10.2.0.0/24, gateway_ip: null}
  update: {cidr: 10.3.0.0/24}
other: {type: Net, with: {name: a}}
group:
  type: SecurityGroup
  with: {name: a, rules: [{protocol: icmp, remote_mode: remote_group_id}]}
  update:
    description: Ours
    rules: [{direction: egress, protocol: tcp, port_range_min: 80, port_range_max: 80}]
open: {type: SecurityGroup, with: {name: a}}
rule: {type: SecurityGroupRule, with: {security_group: "@open"}, update: {protocol: udp}}
port:
  type: Port
  with: {name: a, network: "@net", fixed_ips: [{ip_address: 10.1.0.10}], security_groups: null}
  update: {fixed_ips: [{subnet: "@subnet", ip_address: 10.1.0.11}]}
remade:
  type: Port
  with: {name: a, network: "@net", fixed_ips: [{ip_address: 10.1.0.20}]}
  update: {mac_address: "fa:16:3e:00:00:20"}
router: {type: Router, with: {name: a}, update: {external_gateway_info: {network: public}}}
interface: {type: RouterInterface, with: {router: "@router", subnet: "@subnet"}}
address: {type: FloatingIP, with: {floating_network: public}, update: {value_specs: {description: Ours}}}
"""
FIELDS = (
    *("name", "description", "tags", "admin_state_up", "shared", "mtu", "port_security_enabled", "gateway"),
    *("cidr", "gateway_ip", "allocation_pools", "dns_nameservers", "host_routes", "enable_dhcp"),
    *("rules", "stateful", "protocol", "direction", "ipv4", "security_groups", "binding:vnic_type", "snat"),
)


async def test_the_same_ids_survive_and_the_objects_are_alike(lab, stack):
    rows = yaml.safe_load(ROWS)

    def outcome(before, after):
        objects = {name: view(found) for name, found in Neutron(lab).objects(rows, after).items()}
        fields = {name: {key: found.get(key) for key in FIELDS} for name, found in objects.items()}
        return {name for name in rows if before[name] == after[name]}, fields

    def ids(name):
        return {each["resource_name"]: each["physical_resource_id"] for each in lab.heat.resources(name)}

    with lab.heat.stack(template(rows)) as name:
        before = ids(name)
        lab.heat.update(name, template(rows, "update"))
        survivors, fields = outcome(before, ids(name))

    await stack.apply(template(rows))
    before = stack.ids()
    await stack.apply(template(rows, "update"))
    assert rows.keys() - survivors == {"spare", "rule", "remade", "address"}
    assert outcome(before, stack.ids()) == (survivors, fields)
