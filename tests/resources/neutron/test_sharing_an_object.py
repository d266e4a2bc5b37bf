"""Rules, routes, gateways and associations change objects that they do not own."""

import re

import pytest

from hearth.engine.model.goals import DriftPolicy
from tests.resources.neutron.scenario import Neutron, template, view

BASE = """
net: {type: Net}
subnet: {type: Subnet, with: {network: "@net", cidr: 10.1.0.0/24}}
port: {type: Port, with: {network: "@net", fixed_ips: [{ip_address: 10.1.0.20}]}}
interface: {type: RouterInterface, with: {router: "@router", subnet: "@subnet"}}
"""
INLINE = """
router: {type: Router, with: {external_gateway_info: {network: public}}}
address: {type: FloatingIP, with: {floating_network: public, port_id: "@port"}}
group: {type: SecurityGroup, with: {rules: [{protocol: tcp, port_range_min: 22, port_range_max: 22}]}}
"""
APART = """
router: {type: Router}
address: {type: FloatingIP, with: {floating_network: public}}
group: {type: SecurityGroup}
gateway: {type: RouterGateway, with: {router_id: "@router", network: public}}
association: {type: FloatingIPAssociation, with: {floatingip_id: "@address", port_id: "@port"}}
rule: {type: SecurityGroupRule, with: {security_group: "@group", port_range_min: 22, port_range_max: 22}}
"""
ROUTE = """
route: {type: ExtraRoute, with: {router_id: "@router", destination: 10.8.0.0/16, nexthop: 10.1.0.8}}
"""


def state(neutron, stack):
    return (
        view(neutron.get("routers", stack.id("router")))["gateway"],
        neutron.get("floatingips", stack.id("address"))["port_id"],
        view(neutron.get("security-groups", stack.id("group")))["rules"],
    )


async def test_settings_move_between_a_resource_of_their_own_and_the_objects(no_leaks, stack, neutron):
    await stack.apply(template(BASE + APART))
    expected = neutron.public(), stack.id("port"), ["egress IPv4", "egress IPv6", "ingress IPv4 22"]
    # Neutron keeps a gateway that a floating IP needs, so that one can move in one direction only.
    for rows in (INLINE, INLINE.partition("address:")[0] + re.sub(r"(router|gateway): .*", "", APART)):
        await stack.apply(template(BASE + rows))
        assert state(neutron, stack) == expected
        assert await stack.drift() == []
    await stack.delete()


async def test_renaming_such_a_resource_keeps_what_it_set(simulated, stack):
    neutron, rows = Neutron(simulated), BASE + APART + ROUTE
    await stack.apply(template(rows))
    before = state(neutron, stack)
    for name in ("association", "rule", "route"):
        rows = rows.replace(f"\n{name}:", f"\nnew_{name}:")
    await stack.apply(template(rows))
    assert state(neutron, stack) == before
    assert view(neutron.get("routers", stack.id("router")))["next_hops"] == ["10.1.0.8"]


async def test_drift_is_named_and_repaired(no_leaks, stack, neutron):
    rows = """
tagged: {type: Net, with: {name: front, tags: [a], value_specs: {mtu: 1400}}}
routes:
  type: ExtraRouteSet
  with: {router: "@router", routes: [{destination: 10.9.0.0/16, nexthop: 10.1.0.9}]}
"""
    await stack.apply(template(BASE + APART + ROUTE + rows))
    ids, before = stack.ids(), state(neutron, stack)
    neutron.change("networks", ids["tagged"], name="FRONT", mtu=1300)
    neutron.act("networks", ids["tagged"], "tags", tags=["b"])
    neutron.change("subnets", ids["subnet"], dns_nameservers=["10.9.9.9"])
    neutron.change("ports", ids["port"], admin_state_up=False)
    neutron.change("floatingips", ids["address"], port_id=None)
    neutron.change("routers", ids["router"], routes=[], external_gateway_info=None)
    neutron.make("security-group-rules", security_group_id=ids["group"], direction="ingress", protocol="udp")

    assert {(each.path, each.property): each.actual for each in await stack.drift()} == {
        ("tagged", "name"): "FRONT",
        ("tagged", "tags"): ["b"],
        ("tagged", "value_specs"): {"mtu": 1300},
        ("subnet", "dns_nameservers"): ["10.9.9.9"],
        ("port", "admin_state_up"): False,
        ("association", "port_id"): None,
        ("gateway", ""): None,
        ("route", ""): None,
        ("routes", "routes"): [],
        ("group", "rules"): [{"direction": "ingress", "ethertype": "IPv4", "protocol": "udp"}],
    }
    stack.amend(drift=DriftPolicy.REPAIR)
    stack.engine.retry()
    await stack.until(lambda report: report.complete and not report.drift and not stack.engine.planning)
    assert await stack.drift() == []
    assert state(neutron, stack) == before
    assert view(neutron.get("routers", ids["router"]))["next_hops"] == ["10.1.0.8", "10.1.0.9"]
    await stack.delete()


async def test_another_stacks_rule_is_no_drift_and_holds_the_group(simulated, stacks):
    owner, guest, neutron = stacks.new(), stacks.new(), Neutron(simulated)
    rows = "group: {type: SecurityGroup, with: {name: web}, update: {rules: [{protocol: udp}]}}"
    await owner.apply(template(rows))
    await guest.apply(template("rule: {type: SecurityGroupRule, with: {security_group: web}}"))
    assert await owner.drift() == []
    await owner.apply(template(rows, "update"))
    assert neutron.get("security-group-rules", guest.id("rule"))
    owner.start_delete()
    assert [holder.id for holder in (await owner.stuck()).held_by] == [guest.id("rule")]
    await guest.delete()
    await owner.done()


@pytest.mark.parametrize("kind", ["ExtraRoute", "ExtraRouteSet"])
async def test_what_a_foreign_router_already_has_is_never_taken_over(simulated, stack, kind):
    neutron, route = Neutron(simulated), {"destination": "10.9.0.0/16", "nexthop": "10.0.0.9"}
    router = neutron.make("routers", external_gateway_info={"network_id": neutron.public()})
    subnet = neutron.list("networks", name="private")[0]["subnets"][0]
    neutron.act("routers", router, "add_router_interface", subnet_id=subnet)
    neutron.change("routers", router, routes=[route])
    properties = (
        {"router_id": router, **route} if kind == "ExtraRoute" else {"router": router, "routes": [route]}
    )
    rows = {
        "gateway": {"type": "RouterGateway", "with": {"router_id": router, "network": "public"}},
        "route": {"type": kind, "with": properties, "depends_on": "gateway"},
        "interface": {
            "type": "RouterInterface",
            "with": {"router": router, "subnet": subnet},
            "depends_on": "route",
        },
    }
    stack.start(template(rows))
    assert "already has the route" in (await stack.stuck()).message
    await stack.delete()
    found = view(neutron.get("routers", router))
    assert (found["gateway"], found["routes"]) == (neutron.public(), [route])


async def test_an_association_that_has_moved_on_is_not_undone(simulated, stack):
    neutron = Neutron(simulated)
    router = neutron.make("routers", external_gateway_info={"network_id": neutron.public()})
    private = neutron.list("networks", name="private")[0]
    neutron.act("routers", router, "add_router_interface", subnet_id=private["subnets"][0])
    theirs = neutron.make("ports", network_id=private["id"])
    address = neutron.make("floatingips", floating_network_id=neutron.public())
    link = {"type": "FloatingIPAssociation", "with": {"floatingip_id": address, "port_id": "@port"}}
    await stack.apply(template({"port": {"type": "Port", "with": {"network": "private"}}, "link": link}))
    neutron.change("floatingips", address, port_id=theirs)
    await stack.delete()
    assert neutron.get("floatingips", address)["port_id"] == theirs


async def test_novas_association_follows_its_server_and_its_address(no_leaks, stack, neutron):
    rows = """
router: {type: Router, with: {external_gateway_info: {network: public}}}
first: {type: "OS::Nova::Server", with: {image: cirros, flavor: m1.tiny, networks: [{port: "@port"}]}}
second:
  type: "OS::Nova::Server"
  depends_on: port  # or it may draw that one's address
  with: {image: cirros, flavor: m1.tiny, networks: [{network: private}, {network: "@net"}]}
one: {type: "OS::Nova::FloatingIP"}
two: {type: "OS::Nova::FloatingIP"}
link:
  type: OS::Nova::FloatingIPAssociation
  with: {floating_ip: "@one", server_id: "@first"}
  update: {floating_ip: "@two", server_id: "@second"}
"""

    def servers():
        ports = (neutron.get("floatingips", stack.id(name))["port_id"] for name in ("one", "two"))
        return [port and neutron.get("ports", port)["device_id"] for port in ports]

    await stack.apply(template(BASE + rows))
    assert servers() == [stack.id("first"), None]
    link = stack.id("link")
    await stack.apply(template(BASE + rows, "update"))
    assert (stack.id("link"), servers()) == (link, [None, stack.id("second")])
    assert await stack.drift() == []
    await stack.delete()


async def test_an_association_and_a_rule_serve_on_while_they_move_into_their_objects(simulated, stack):
    # With the address spelt out, the two do not visibly want the same thing, so neither lets go.
    await stack.apply(template(BASE + APART.replace('"@port"', '"@port", fixed_ip_address: 10.1.0.20')))
    expected = state(Neutron(simulated), stack)
    stack.calls.clear()
    await stack.apply(template(BASE + INLINE))
    assert state(Neutron(simulated), stack) == expected
    assert [call for call in stack.writes if "/floatingips" in call.path] == []
