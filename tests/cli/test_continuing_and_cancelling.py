"""Hooks, cancelling and hibernation as a user meets them."""

import pytest

from tests.support.operator import condition
from tests.support.scenery import SERVER

HOOKS = ["resource_registry: {resources: {vm: {hooks: [pre-create, pre-update, pre-delete]}}}"]


def template(name):
    return {"resources": {"vm": {"type": "OS::Nova::Server", "properties": SERVER | {"name": name}}}}


def in_phase(stack, phase):
    return stack.until(lambda status: status["phase"] == phase)


@pytest.mark.slow
def test_a_stack_pauses_is_cancelled_hibernates_and_goes(tenant, hearth, simulated):
    stack = tenant.stack("web", template("one"), environments=HOOKS)
    assert not condition(stack.waiting("HookPending"), "Stalled")
    assert "hearth continue web vm" in hearth("why", "web").out
    assert "has not paused at db. It has at: vm" in hearth.refused("continue", "web", "db")
    hearth.ok("continue", "web")
    stack.ready()
    assert "has no create or update to cancel" in hearth.refused("cancel", "web")

    stack.edit(template=template("two"))
    stack.waiting("HookPending")
    hearth.ok("cancel", "web", "--no-rollback")
    assert stack.stalled("Cancelled")["phase"] == "UPDATE_FAILED"
    hearth.ok("cancel", "web")
    stack.waiting("HookPending")
    hearth.ok("continue", "web")
    assert stack.stalled("RolledBack")["phase"] == "ROLLBACK_COMPLETE"

    stack.edit(
        template=template("three"), environments=[HOOKS[0].replace(" pre-update,", "")], hibernate=True
    )
    assert "hibernating" in condition(in_phase(stack, "SUSPEND_COMPLETE"), "Ready")["message"]
    stack.edit(template=template("four"))
    assert stack.waiting("Hibernating")["phase"] == "SUSPEND_COMPLETE"
    assert [(each["name"], each["status"]) for each in simulated.owned("servers")] == [("three", "SUSPENDED")]

    stack.delete().waiting("HookPending")
    hearth.ok("continue", "web", "vm")
    stack.gone()
    assert not simulated.owned("servers")
