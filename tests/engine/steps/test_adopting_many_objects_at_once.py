"""Objects that bear on one another are adopted together, with no approval and no change."""

from hearth.engine.model.goals import Approval
from tests.support.stacks import hot, ref, resource


async def handed_over(stacks, template):
    """A second Stack that has adopted all that a first one made."""
    first, second = stacks.new(), stacks.new()
    await first.apply(template)
    ids = first.ids()
    await first.delete(retain=True)
    await second.apply(template, adopt=ids, approval=Approval.DATA_LOSS)
    assert second.ids() == ids
    return second


async def test_a_rule_and_a_grant_that_are_adopted_later_are_no_difference(stacks, simulated):
    rule = resource("OS::Neutron::SecurityGroupRule", {"security_group": ref("group"), "protocol": "icmp"})
    grant = {"object_type": "network", "object_id": ref("net"), "action": "access_as_shared"}
    group = simulated.post("network", "/security-groups", {"security_group": {"name": "g"}})["security_group"]
    fields = {"security_group_id": group["id"], "protocol": "icmp", "direction": "ingress"}
    made = simulated.post("network", "/security-group-rules", {"security_group_rule": fields})
    net = simulated.post("network", "/networks", {"network": {}})["network"]
    policy = grant | {"object_id": net["id"], "target_tenant": simulated.project_id}
    granted = simulated.post("network", "/rbac-policies", {"rbac_policy": policy})
    ids = {"group": group["id"], "rule": made["security_group_rule"]["id"], "net": net["id"]}
    ids["grant"] = granted["rbac_policy"]["id"]
    resources = {
        "group": resource("OS::Neutron::SecurityGroup"),
        "rule": rule,
        "net": resource("OS::Neutron::Net"),
        "grant": resource("OS::Neutron::RBACPolicy", policy | grant),
    }
    stack = stacks.new()
    await stack.apply(hot(resources), adopt=ids)
    assert stack.ids() == ids
    assert [list(*call.body.values()) for call in stack.writes] == [["description"]] * 2


async def test_adopting_a_group_waits_for_no_batches(stacks):
    members = {"count": 2, "resource_def": {"type": "OS::Neutron::Net"}}
    policy = {"rolling_update": {"pause_time": 3600}}
    await handed_over(
        stacks, hot({"nets": resource("OS::Heat::ResourceGroup", members, update_policy=policy)})
    )


async def test_an_adopted_object_goes_back_to_the_name_that_it_came_with(stacks, simulated):
    stack = await handed_over(stacks, unnamed := hot({"net": resource("OS::Neutron::Net")}))

    def name():
        return simulated.get("network", f"/networks/{stack.id('net')}")["network"]["name"]

    before = name()
    await stack.apply(hot({"net": resource("OS::Neutron::Net", {"name": "for a while"})}))
    await stack.apply(unnamed)
    assert name() == before
