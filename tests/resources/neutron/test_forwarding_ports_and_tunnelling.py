"""Port forwardings and VPNs: what they hold, what Neutron would delete unasked, and what stays secret.

The simulated cloud is held to the real one here too.
"""

import pytest

from hearth.cloud.wire import Api
from hearth.sandbox.openstack import FaultEffect
from tests.resources.neutron.scenario import template
from tests.resources.table.cases import load
from tests.simulation.site import call
from tests.support.compute import holders
from tests.support.homes import Resident
from tests.support.stacks import attr

ROUTED = """
net: {type: Net}
subnet: {type: Subnet, with: {network: "@net", cidr: 10.1.0.0/24}}
router: {type: Router, with: {external_gateway_info: {network: public}}, replace: {tenant_id: "@project"}}
interface: {type: RouterInterface, with: {router: "@router", subnet: "@subnet"}}
port: {type: Port, with: {network: "@net", fixed_ips: [{ip_address: 10.1.0.10}]}}
address: {type: FloatingIP, with: {floating_network: public}}
"""
USERS = """
forward:
  type: FloatingIPPortForward
  with:
    {floating_ip: "@address", protocol: tcp, external_port: 22,
     internal_port: "@port", internal_ip_address: 10.1.0.10}
service: {type: VPNService, with: {router: "@router", subnet: "@subnet"}}
ike: {type: IKEPolicy, with: {auth_algorithm: sha256}, update: {pfs: group14}}
ipsec: {type: IPsecPolicy, with: {auth_algorithm: sha256}}
connection:
  type: IPsecSiteConnection
  with:
    {vpnservice_id: "@service", ikepolicy_id: "@ike", ipsecpolicy_id: "@ipsec",
     peer_address: 192.0.2.1, peer_id: far, peer_cidrs: [10.9.0.0/24], psk: open-sesame-now}
"""
FORWARDING = "floating ip port forwarding"


async def test_they_follow_a_new_router_and_a_strangers_hold_the_delete(openstack, no_leaks, neutron, stack):
    await stack.apply(template(ROUTED + USERS))
    address = stack.id("address")
    await stack.apply(template(ROUTED + USERS, "replace"))
    found = neutron.get("floatingips", address)
    assert found["router_id"] == stack.id("router")
    assert [(each["external_port"], each["internal_port"]) for each in found["port_forwardings"]] == [
        (22, 22)
    ]
    assert neutron.get("vpn/vpnservices", stack.id("service"))["router_id"] == stack.id("router")

    below = f"floatingips/{address}/port_forwardings"
    target = {"internal_port_id": stack.id("port"), "internal_ip_address": "10.1.0.10", "internal_port": 80}
    forwarding = neutron.make(below, protocol="tcp", external_port=80, **target)
    service = neutron.make("vpn/vpnservices", router_id=stack.id("router"), subnet_id=stack.id("subnet"))
    stack.start_delete()

    def all_named(report):
        return {each.path: set(holders(each)) for each in report.blockers if each.stuck} == {
            "address": {(FORWARDING, forwarding)},
            "port": {(FORWARDING, forwarding)},
            "interface": {(FORWARDING, forwarding), ("vpn service", service)},
        }

    await stack.until(all_named)
    neutron.remove(below, forwarding)
    neutron.remove("vpn/vpnservices", service)
    await stack.done()


def test_an_old_ledger_finds_the_forwarding_that_was_made_again(scene):
    @scene
    async def _(cloud, stack):
        before, stack = cloud.inventory(), Resident(stack)
        await stack.apply(template(ROUTED + USERS))
        backup, first = await stack.backup(), stack.id("forward")
        await stack.apply(template(ROUTED + USERS, "replace"))
        second = stack.id("forward")
        await stack.restore(backup)
        await stack.apply(template(ROUTED + USERS, "replace"))
        assert stack.id("forward") == second != first
        assert await stack.drift() == []
        await stack.delete()
        assert cloud.inventory() == before
        await stack.close()


def test_a_policy_in_use_names_its_connection_and_the_key_stays_masked(scene):
    @scene
    async def _(cloud, stack):
        outputs = {name: attr("connection", name) for name in ("psk", "show", "mtu")}
        await stack.apply(template(ROUTED + USERS, outputs=outputs))
        assert {name for name, each in stack.report().outputs.items() if each.secret} == {"psk", "show"}
        with cloud.state() as world:
            world.vpn_connections.rows[stack.id("connection")]["psk"] = "another-long-key"
        (drift,) = await stack.drift()
        assert drift.property == "psk"
        assert "sesame" not in str(drift)
        assert "another" not in str(drift)

        stack.start(template(ROUTED + USERS, "update"))
        blocker = await stack.stuck()
        assert (blocker.path, blocker.reason) == ("ike", "InUse")
        assert holders(blocker) == [("vpn ipsec site connection", stack.id("connection"))]


def test_a_port_keeps_an_address_that_a_stranger_forwards_to(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(template(ROUTED + USERS))
        target = {"internal_port_id": stack.id("port"), "internal_ip_address": "10.1.0.10"}
        body = {"port_forwarding": {"protocol": "tcp", "external_port": 80, "internal_port": 80, **target}}
        path = f"/floatingips/{stack.id('address')}/port_forwardings"
        theirs = call(cloud, Api.NETWORK, "POST", path, body)["port_forwarding"]["id"]
        stack.start(template((ROUTED + USERS).replace("10.1.0.10", "10.1.0.11")))
        assert holders(await stack.stuck()) == [(FORWARDING, theirs)]
        assert call(cloud, Api.NETWORK, "DELETE", f"{path}/{theirs}") == {}
        await stack.done()
        (own,) = call(cloud, Api.NETWORK, "GET", path)["port_forwardings"]
        assert own["internal_ip_address"] == "10.1.0.11"


def test_each_is_made_once_though_every_reply_is_lost(scene):
    @scene
    async def _(cloud, stack):
        before = cloud.inventory("demo")
        with cloud.faults.on(FaultEffect.DROP_REPLY, Api.NETWORK, "POST", "*", times=None):
            await stack.apply(template(load("neutron_vpn").rows))
        with cloud.state() as world:
            tables = world.port_forwardings, world.vpn_services, world.vpn_connections, world.ike_policies
            assert [len(table.rows) for table in tables] == [1, 1, 2, 2]
        await stack.delete()
        assert cloud.inventory("demo") == before


@pytest.mark.parametrize("alias", ["vpnaas", "floating-ip-port-forwarding"])
def test_a_missing_extension_is_named_before_any_change(scene, alias):
    @scene
    async def _(cloud, stack):
        cloud.faults.absent_extensions = {alias}
        stack.start(template(ROUTED + USERS))
        assert alias in (await stack.stuck()).message
        assert stack.writes == []
        await stack.apply(template(ROUTED))
        await stack.delete()
