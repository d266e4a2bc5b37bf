"""A Neutron may lack any extension. A template that asks for one is refused before the first change."""

import asyncio

import pytest
import yaml

from hearth.cloud.wire import Api
from hearth.sandbox.openstack import Discovery
from tests.resources.neutron.scenario import template
from tests.simulation.site import rows
from tests.support.stacks import Stuck

OPTIONAL = [
    *("router", "trunk", "qos", "security-group", "port-security", "rbac-policies", "dns-integration"),
    *("address-scope", "subnet_allocation", "standard-attr-tag", "binding", "allowed-address-pairs"),
    *("external-net", "project-id", "standard-attr-revisions"),
]
PLAIN = """
net: {type: Net, with: {tags: [], dns_domain: "", availability_zone_hints: []}, update: {name: renamed}}
subnet: {type: Subnet, with: {network: "@net", cidr: 10.71.0.0/24}}
port:
  type: Port
  with: {network: "@net", security_groups: [], allowed_address_pairs: [], dns_name: "", tags: []}
  update: {allowed_address_pairs: null, tags: null, fixed_ips: [{ip_address: 10.71.0.11}]}
other: {type: Port, with: {network: "@net"}, update: {allowed_address_pairs: [], security_groups: []}}
"""
ID = "0c05d78a-1820-4c1b-85be-dc9ef03d0000"
NEEDS = f"""
- [standard-attr-description, Net, {{}}]
- [standard-attr-tag, Net, {{tags: [a]}}]
- [standard-attr-tag, SecurityGroup, {{description: {"x" * 250}}}]
- [port-security, Net, {{port_security_enabled: false}}]
- [dns-integration, Net, {{dns_domain: example.org.}}]
- [net-mtu-writable, Net, {{value_specs: {{mtu: 1400}}}}]
- [dhcp_agent_scheduler, Net, {{dhcp_agent_ids: [{ID}]}}]
- [provider, ProviderNet, {{network_type: vxlan}}]
- [binding, Port, {{network: private, "binding:vnic_type": direct}}]
- [allowed-address-pairs, Port, {{network: private, allowed_address_pairs: [{{ip_address: 10.0.0.9}}]}}]
- [ext-gw-mode, Router, {{external_gateway_info: {{network: public, enable_snat: false}}}}]
- [l3-ha, Router, {{ha: true}}]
- [stateful-security-group, SecurityGroup, {{stateful: false}}]
- [extraroute, ExtraRoute, {{router_id: "@router", destination: 10.9.0.0/24, nexthop: 10.0.0.9}}]
- [extraroute-atomic or revision-if-match, ExtraRouteSet, {{router: "@router"}}]
- [qos-bw-limit-direction, QoSBandwidthLimitRule, {{policy: "@policy", max_kbps: 1, direction: ingress}}]
- - rbac-security-groups
  - RBACPolicy
  - {{object_type: security_group, object_id: default, target_tenant: a, action: access_as_shared}}
"""


@pytest.mark.parametrize(
    ("openstack", "discovery"),
    [("simulated", None), ("simulated", "boastful"), ("lab", None)],
    indirect=["openstack"],
)
async def test_a_plain_template_needs_no_extension(openstack, aged, stacks, no_leaks, discovery):
    bare = aged(openstack, without=OPTIONAL, discovery=discovery)
    stack = stacks.new(transport=bare.transport())
    await stack.apply(template(PLAIN))
    assert await stack.drift() == []
    await stack.apply(template(PLAIN, "update"))
    assert await stack.drift() == []
    await stack.delete()


@pytest.mark.parametrize(("lacking", "kind", "properties"), yaml.safe_load(NEEDS), ids=lambda v: str(v)[:24])
def test_what_needs_an_absent_extension_is_refused_first(scene, lacking, kind, properties):
    beside = {"router": {"type": "Router"}, "policy": {"type": "QoSPolicy"}}

    @scene
    async def _(cloud, stack):
        cloud.faults.absent_extensions.update(lacking.split(" or "))
        stack.start(template({"it": {"type": kind, "with": properties}, **beside}))
        blocker = await stack.stuck()
        assert (blocker.reason, stack.writes) == ("Rejected", [])
        assert f"needs the extension {lacking} of Neutron" in blocker.message


@pytest.mark.parametrize(
    ("lacking", "properties"),
    [("port-security", {"port_security_enabled": False}), ("standard-attr-tag", {"tags": ["a"]})],
)
def test_an_extension_that_the_cloud_only_claims_is_named(scene, lacking, properties):
    @scene
    async def _(cloud, stack):
        before = set(rows(cloud))
        cloud.faults.absent_extensions.add(lacking)
        cloud.faults.discovery = Discovery.OVERSTATED
        with pytest.raises(Stuck, match=f"Rejected: .* needs the extension {lacking} "):
            await stack.apply(template({"it": {"type": "Net", "with": properties}}))
        stack.start_delete()
        await stack.until(lambda report: report.complete and not stack.ids())
        assert set(rows(cloud)) == before


async def test_without_an_l3_plug_in_holders_are_named_and_the_delete_ends(strict_lab, stack):
    ports = {f"port{number}": {"type": "Port", "with": {"network": "@net"}} for number in range(4)}
    await stack.apply(template(yaml.safe_load(PLAIN) | ports))
    assert await stack.drift() == []
    body = {"port": {"network_id": stack.id("net")}}
    foreign = {strict_lab.post(Api.NETWORK, "/ports", body)["port"]["id"] for _ in range(4)}
    stack.start_delete()
    blocker = await stack.stuck()
    assert (blocker.reason, {holder.id for holder in blocker.held_by}) == ("InUse", foreign)
    for port in foreign:
        await asyncio.to_thread(strict_lab.delete, Api.NETWORK, f"/ports/{port}")
    await stack.done()


async def test_a_group_names_its_ports_where_they_cannot_be_filtered_by_it(simulated, aged, stacks):
    old = aged(simulated, without=["port-security-groups-filtering"])
    stack = stacks.new(transport=old.transport())
    await stack.apply(template("group: {type: SecurityGroup}"))
    network = simulated.inventory()["networks"][0]["id"]
    body = {"port": {"network_id": network, "security_groups": [stack.id("group")]}}
    port = simulated.post(Api.NETWORK, "/ports", body)["port"]["id"]
    stack.start_delete()
    assert [holder.id for holder in (await stack.stuck()).held_by] == [port]
    assert not any("security_groups" in call.query for call in stack.calls)
    simulated.delete(Api.NETWORK, f"/ports/{port}")
    await stack.done()


async def test_rules_are_made_one_by_one_where_bulk_is_off(simulated, aged, stacks):
    rules = "group: {type: SecurityGroup, with: {rules: [{protocol: icmp}, {protocol: any}]}}"
    refusal = {"NeutronError": {"type": "HTTPBadRequest", "message": "Bulk operation not supported"}}
    cloud = aged(simulated, None)
    refused = cloud.proxy.answer("POST", "/security-group-rules$", 400, refusal)
    stack = stacks.new(transport=cloud.transport())
    await stack.apply(template(rules))
    assert refused.hit.is_set() and await stack.drift() == []
    await stack.delete()
