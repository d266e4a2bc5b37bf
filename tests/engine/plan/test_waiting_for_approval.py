import pytest

from hearth.engine.model.goals import Approval
from hearth.engine.model.report import NOT_YET_KNOWN, PropertyChange
from tests.engine.templates import names, net, port, server, subnet, volume
from tests.support.stacks import attr, hot, ref, resource


def lines(plan):
    return {change.path: (change.action, change.certain, change.gated) for change in plan.changes}


async def test_nothing_of_an_update_is_applied_until_its_data_loss_is_approved(openstack, stack):
    await stack.apply(hot({"net": net(name="old"), "disk": volume()}), approval=Approval.DATA_LOSS)
    writes, template = len(stack.writes), hot({"net": net(name="new")})
    stack.start(template, approval=Approval.DATA_LOSS, approve="00000000")
    plan = await stack.awaited_plan()
    assert lines(plan) == {"net": ("update", True, False), "disk": ("delete", True, True)}
    assert plan == await stack.plan(template, approval=Approval.DATA_LOSS)
    assert len(stack.writes) == writes

    stack.amend(approve=plan.id)
    await stack.done()
    assert (names(openstack, "networks"), names(openstack, "volumes")) == (["new"], [])


async def test_the_plan_stays_on_show_when_another_is_approved(stack):
    stack.start(hot({"net": net()}), approval=Approval.ALWAYS)
    plan = await stack.awaited_plan()
    stack.amend(approve="00000000")
    assert stack.report().plan == plan
    stack.amend(approve=plan.id)
    assert stack.report().plan is None
    await stack.done()


async def test_an_approval_left_in_place_acts_once(stack):
    first, second = hot({"net": net(name="a")}), hot({"net": net(name="b")})
    await stack.apply(first)
    stack.start(second, approval=Approval.ALWAYS)
    approved = (await stack.awaited_plan()).id
    await stack.apply(second, approval=Approval.ALWAYS, approve=approved)
    await stack.apply(first)
    stack.start(second, approval=Approval.ALWAYS, approve=approved)
    assert (await stack.awaited_plan()).id != approved


async def test_an_approval_survives_a_restart_in_the_middle(simulated, stack):
    template = hot({"net": net(), "disk": volume(), "subnet": subnet()})
    stack.start(template, approval=Approval.ALWAYS)
    simulated.faults.quotas["volumes"] = 0
    stack.amend(approve=(await stack.awaited_plan()).id)
    await stack.stuck()
    await stack.ledger.flush()
    await stack.crash()
    simulated.faults.heal()
    await stack.done()


@pytest.mark.parametrize(
    ("approval", "gated"),
    [
        (Approval.NEVER, set()),
        (Approval.DATA_LOSS, {"disk"}),
        (Approval.DESTRUCTIVE, {"disk", "subnet"}),
        (Approval.ALWAYS, {"disk", "subnet", "net", "more"}),
    ],
)
async def test_each_policy_gates_what_it_names(stack, approval, gated):
    await stack.apply(hot({"net": net(), "subnet": subnet(), "disk": volume()}))
    template = hot({"net": net(name="x"), "subnet": subnet(cidr="10.8.0.0/24"), "more": net()})
    plan = await stack.plan(template, approval=approval)
    assert {change.path for change in plan.changes if change.gated} == gated


def addressed(**port_properties):
    vm = server(user_data_format="RAW", user_data=attr("port", "fixed_ips", 0, "ip_address"))
    return hot({"net": net(), "subnet": subnet(), "port": port(**port_properties), "vm": vm})


async def test_a_value_that_is_not_known_yet_plans_as_may_replace(stack):
    await stack.apply(addressed(fixed_ips=[{"ip_address": "10.9.0.9"}]))
    ids = stack.ids()
    assert lines(await stack.plan(addressed(fixed_ips=[{"ip_address": "10.9.0.9"}], name="x"))) == {
        "port": ("update", True, False)
    }
    same_address = addressed(fixed_ips=[{"ip_address": "10.9.0.9", "subnet": ref("subnet")}])
    stack.start(same_address, approval=Approval.DATA_LOSS)
    plan = await stack.awaited_plan()
    assert lines(plan)["vm"] == ("replace", False, True)
    assert plan.changes[-1].properties == [
        PropertyChange("user_data", "10.9.0.9", NOT_YET_KNOWN, forces=True, causes=("port",))
    ]
    await stack.apply(same_address, approval=Approval.DATA_LOSS, approve=plan.id)
    assert stack.ids() == ids


async def test_a_plan_masks_what_comes_from_a_hidden_parameter(stack):
    template = hot(
        {"net": net(name={"get_param": "word"})},
        {"name": attr("net", "name"), "status": attr("net", "status")},
        parameters={"word": {"type": "string", "hidden": True}},
    )
    report = await stack.apply(template, parameters={"word": "old"})
    assert {name: output.secret for name, output in report.outputs.items()} == {"name": True, "status": False}
    [change] = (await stack.plan(template, parameters={"word": "new"})).changes
    assert change.properties == [PropertyChange("name", "******", "******")]


async def test_an_approval_is_good_for_one_ledger_alone(stacks):
    first, second, template = stacks.new("twin"), stacks.new("twin"), hot({"net": net()})
    first.start(template, approval=Approval.ALWAYS)
    left_in_git = (await first.awaited_plan()).id
    assert (await second.plan(template, approval=Approval.ALWAYS)).id != left_in_git


async def test_a_plan_masks_an_id_that_is_a_secret(stack):
    hidden = {"word": {"type": "string", "hidden": True}}
    key = resource("OS::Nova::KeyPair", {"name": {"get_param": "word"}})
    await stack.apply(hot({"key": key}, parameters=hidden), parameters={"word": "open-sesame"})
    stack.start(hot({}), approval=Approval.DESTRUCTIVE)
    plan = await stack.awaited_plan()
    assert [change.id for change in plan.changes] == ["******"]
    await stack.apply(hot({}), approval=Approval.DESTRUCTIVE, approve=plan.id)
