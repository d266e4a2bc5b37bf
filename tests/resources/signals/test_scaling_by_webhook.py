import pytest

from hearth.engine.model.goals import Approval
from tests.support.stacks import attr, hot, ref, resource

NOTHING = resource("OS::Heat::None")


def scaled(kind, amount, size=2, member=NOTHING, group=None, note="", **policy):
    group = {"resource": member, "min_size": 1, "max_size": 12, "desired_capacity": size, **(group or {})}
    policy |= {"auto_scaling_group_id": ref("group"), "adjustment_type": kind, "scaling_adjustment": amount}
    resources = {
        "group": resource("OS::Heat::AutoScalingGroup", group),
        "policy": resource("OS::Heat::ScalingPolicy", policy),
    }
    return hot(
        resources,
        {"size": attr("group", "current_size"), "url": attr("policy", "alarm_url")},
        description=note,
    )


@pytest.mark.parametrize(
    ("kind", "amount", "size", "policy", "expected"),
    [
        ("change_in_capacity", 3, 2, {}, 5),
        ("change_in_capacity", -5, 2, {}, 1),
        ("exact_capacity", 40, 2, {}, 12),
        ("percent_change_in_capacity", 10, 2, {}, 3),
        ("percent_change_in_capacity", -25, 10, {}, 8),
        ("percent_change_in_capacity", 10, 2, {"min_adjustment_step": 4}, 6),
    ],
)
async def test_each_adjustment_gives_heats_size(stack, caller, kind, amount, size, policy, expected):
    await stack.apply(scaled(kind, amount, size, **policy))
    await caller.send(stack.outputs["url"], {"current": "alarm", "previous": "ok"})
    await stack.done()
    assert stack.outputs["size"] == expected


async def test_a_scaled_size_outlasts_a_restart_and_an_update(stack, caller):
    await stack.apply(scaled("change_in_capacity", 1))
    await caller.send("policy")
    await stack.crash()
    await stack.apply(scaled("change_in_capacity", 1, note="edited"))
    assert stack.outputs["size"] == 3


@pytest.mark.parametrize("cooldown", [{"cooldown": 600}, {"group": {"cooldown": 600}}])
async def test_signals_are_ignored_during_a_cooldown(stack, caller, cooldown):
    await stack.apply(scaled("change_in_capacity", 1, **cooldown))
    await caller.send("policy")
    assert "cooling down" in (await caller.send("policy"))[1]
    await stack.done()
    assert stack.outputs["size"] == 3


async def test_alertmanager_scales_when_firing_and_not_when_resolved(stack, caller):
    await stack.apply(scaled("change_in_capacity", 1))
    for status in ("firing", "resolved", "firing"):
        await caller.send("policy", {"version": "4", "status": status, "alerts": []})
    await stack.done()
    assert stack.outputs["size"] == 4


async def test_scaling_in_needs_no_approval_though_shrinking_by_spec_does(openstack, stack, caller):
    disk = resource("OS::Cinder::Volume", {"size": 1})
    await stack.apply(scaled("change_in_capacity", -1, 3, disk), approval=Approval.DATA_LOSS)
    await caller.send("policy")
    await stack.done()
    assert len(openstack.inventory()["volumes"]) == 2
    stack.start(scaled("change_in_capacity", -1, 1, disk), approval=Approval.DATA_LOSS)
    assert [change.action for change in (await stack.awaited_plan()).changes] == ["delete"]
