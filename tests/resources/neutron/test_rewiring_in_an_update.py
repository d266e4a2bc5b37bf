"""Updates in which a gateway, a rule or an address passes from one resource to another."""

import pytest

from tests.engine.steps.test_letting_go import failure
from tests.resources.neutron.scenario import template
from tests.simulation.site import rows

BARE = {"router": {"type": "Router"}}
INLINE = {"router": {"type": "Router", "with": {"external_gateway_info": {"network": "public"}}}}
GATEWAY = {"type": "RouterGateway", "with": {"router_id": "@router", "network": "public"}}
NET = {"net": {"type": "Net"}}
SUB = {"sub": {"type": "Subnet", "with": {"network": "@net", "cidr": "10.7.0.0/24"}}}
PUBLIC = {
    **NET,
    **SUB,
    "uplink": {"type": "RouterInterface", "with": {"router": "@router", "subnet": "@sub"}},
    "port": {"type": "Port", "with": {"network": "@net"}},
    "live": {"type": "FloatingIP", "with": {"floating_network": "public", "port_id": "@port"}},
}


def row(cloud, table, stack, path):
    return rows(cloud)[table, stack.id(path)]


def test_a_gateway_keeps_its_address_whichever_resource_declares_it(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(template(PUBLIC | INLINE))
        written = len(stack.writes)
        for routing in (BARE | {"way": GATEWAY}, BARE | {"exit": GATEWAY}, INLINE):
            plan = await stack.plan(template(PUBLIC | routing))
            assert not [each for each in plan.changes if each.loses or each.interrupts]
            await stack.apply(template(PUBLIC | routing))
        assert stack.writes[written:] == []
        assert row(cloud, "routers", stack, "router")["external_gateway_info"]


def test_a_rule_and_its_group_exchange_ports(scene):
    def firewall(inline, apart):
        def port(number):
            return {"protocol": "tcp", "port_range_min": number, "port_range_max": number}

        group = {"type": "SecurityGroup", "with": {"rules": [port(inline)]}}
        rule = {"type": "SecurityGroupRule", "with": {"security_group": "@group", **port(apart)}}
        return template({"group": group, "rule": rule})

    @scene
    async def _(cloud, stack):
        await stack.apply(firewall(22, 80))
        await stack.apply(firewall(80, 22))
        rules = [each for (table, _), each in rows(cloud).items() if table == "security_group_rules"]
        assert sorted(filter(None, (each["port_range_min"] for each in rules))) == [22, 80]


@pytest.mark.parametrize("refused", ["router", "sub"])
def test_a_router_keeps_or_regains_its_port_when_a_replacement_is_refused(scene, refused):
    fixed = [{"subnet": "@sub", "ip_address": "10.7.0.1"}]
    before = PUBLIC | INLINE
    before["leg"] = {"type": "Port", "with": {"network": "@net", "fixed_ips": fixed}}
    before["uplink"] = {"type": "RouterInterface", "with": {"router": "@router", "port": "@leg"}}
    spoilt = {"router": {"distributed": True}, "sub": {"ip_version": 6}}[refused]

    @scene
    async def _(cloud, stack):
        await stack.apply(template(before))
        router, live = stack.id("router"), row(cloud, "floating_ips", stack, "live")
        stack.start(template(before | {refused: before[refused] | {"spoilt": spoilt}}, "spoilt"))
        await stack.until(failure)
        assert row(cloud, "ports", stack, "leg")["device_id"] == router
        assert (live["port_id"], live["router_id"]) == (stack.id("port"), router)
