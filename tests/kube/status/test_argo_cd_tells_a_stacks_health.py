"""Runs the check's Lua on Stacks as the real operator leaves them."""

import pytest
import yaml
from lupa.lua51 import LuaRuntime

from hearth.cloud.wire import Api
from hearth.sandbox.openstack import FaultEffect
from tests.kube.templates import NETWORK, foreign_port
from tests.support.chart import ROOT

PATCH = yaml.safe_load((ROOT / "deploy/argocd/health-check.yaml").read_text())
SCRIPT = PATCH["data"]["resource.customizations.health.hearth-operator.io_Stack"]


def health(manifest):
    """Argo CD runs Lua 5.1, and by default without the standard libraries."""
    lua = LuaRuntime()
    run = lua.eval("function(text, obj) return setfenv(loadstring(text), {obj = obj, ipairs = ipairs})() end")
    result = run(SCRIPT, lua.table_from(manifest, recursive=True))
    return f"{result.status}: {result.message}"


def test_from_the_first_apply_to_a_stuck_delete(tenant, operator, simulated):
    with simulated.faults.on(FaultEffect.HOLD_REQUEST, Api.NETWORK, "POST", "/networks"):
        with operator.frozen():
            stack = tenant.stack("web", NETWORK)
            assert health(stack.get()) == "Progressing: Waiting for Hearth to see this spec."
        stack.waiting("Progressing")
        assert health(stack.get()).startswith("Progressing: Creating")
    foreign_port(simulated, stack.ready()["outputs"]["id"])
    assert health(stack.get()) == "Healthy: The one resource is in place."

    with operator.frozen():
        stack.edit(parameters={"name": "new"}, approval="Always")
        assert health(stack.get()).startswith("Progressing")
    stack.waiting("ApprovalRequired")
    assert health(stack.get()).startswith("Suspended: Plan ")
    stack.edit(suspend=True)
    stack.waiting("Suspended")
    assert health(stack.get()).startswith("Suspended: ")
    stack.edit(suspend=False, template="resources: [")
    stack.stalled("InvalidTemplate")
    assert health(stack.get()).startswith("Degraded: InvalidTemplate: ")

    with operator.frozen():
        assert health(stack.delete().get()) == "Progressing: Waiting for Hearth to see the delete."
    stack.stalled("InUse")
    assert health(stack.get()).startswith("Degraded: InUse: ")
    assert "lb-vip" in health(stack.get())


@pytest.mark.parametrize(
    ("deleting", "ready", "expected"),
    [
        (False, None, "Progressing: Waiting for Hearth to report."),
        (False, ("False", "SourceNotReady"), "Progressing: Why."),
        (True, ("True", "Succeeded"), "Progressing: Deleting."),
        (True, ("False", "Progressing"), "Progressing: Why."),
        (True, ("False", "Suspended"), "Progressing: Why."),
    ],
)
def test_a_wait_or_a_delete_is_never_healthy(deleting, ready, expected):
    metadata = {"generation": 2} | ({"deletionTimestamp": "2026-01-05T09:27:39Z"} if deleting else {})
    conditions = ready and {
        "conditions": [{"type": "Ready", "status": ready[0], "reason": ready[1], "message": "Why."}]
    }
    assert (
        health({"metadata": metadata, "status": {"observedGeneration": 2, **(conditions or {})}}) == expected
    )
