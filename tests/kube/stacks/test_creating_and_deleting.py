from pathlib import Path

import pytest

from hearth.cloud.wire import Api
from hearth.sandbox.openstack import FaultEffect
from tests.kube.templates import NESTED, NESTED_FILES, NETWORK, VOLUME, foreign_port, networks
from tests.support.operator import condition
from tests.support.waiting import eventually


def test_a_workload_comes_up_and_leaves_nothing_behind(tenant, simulated, cluster, operator):
    before = simulated.inventory()
    stack = tenant.stack("web", (Path(__file__).parents[2] / "lab/workloads/full-stack.yaml").read_text())
    status = stack.ready()

    total = status["resources"]["total"]
    assert total > 5
    assert status["resources"] == {"total": total, "ready": total, "remaining": 0}
    assert status["phase"] == "CREATE_COMPLETE"
    assert status["lastAppliedRevision"] == status["lastAttemptedRevision"]
    assert [found["type"] for found in status["conditions"]] == ["Ready"]
    assert simulated.owned("floating_ips")[0]["floating_ip_address"] in str(status["outputs"])
    assert stack.get()["metadata"]["annotations"]["hearth-operator.io/ledger-id"] == status["ledgerId"]
    [ledger] = tenant.ledgers()
    assert ledger["metadata"]["finalizers"] and "ownerReferences" not in ledger["metadata"]
    row = cluster.kubectl("get", "hstack", "-n", tenant.namespace, "--no-headers").split()
    assert row[:4] == ["web", "CREATE_COMPLETE", "True", f"{total}/{total}"]

    stack.delete().gone()
    assert simulated.inventory() == before
    assert tenant.ledgers() == []
    assert "finalizers" not in tenant.get("secrets", "openstack")["metadata"]
    eventually(lambda: {"CreateComplete", "DeleteComplete"} <= {event["reason"] for event in stack.events()})
    assert f"stack={tenant.namespace}/web path=server" in operator.log


def test_work_under_way_is_reconciling_and_a_delete_takes_over_from_it(tenant, simulated):
    with simulated.faults.on(FaultEffect.HOLD_REPLY, Api.VOLUME, "POST", "/volumes") as held:
        stack = tenant.stack("disk", VOLUME)
        eventually(lambda: held.hits)
        status = stack.waiting("Progressing")
        assert status["phase"] == "CREATE_IN_PROGRESS"
        assert condition(status, "Reconciling")["status"] == "True"
        stack.delete().until(lambda status: status["phase"] == "DELETE_IN_PROGRESS")
    stack.gone()
    assert simulated.owned("volumes") == []


def test_a_foreign_port_two_levels_down_is_named_and_the_delete_resumes(tenant, simulated):
    stack = tenant.stack("deep", NESTED, files=NESTED_FILES)
    stack.ready()
    port = foreign_port(simulated, networks(simulated)["web"])

    status = stack.delete().stalled("InUse")
    assert status["phase"] == "DELETE_FAILED"
    assert not condition(status, "Reconciling")
    assert "network/private/subnet" in condition(status, "NestedStackStuck")["message"]
    [blocker] = status["blockers"]
    assert (blocker["path"], blocker["type"]) == ("network/private/subnet", "OS::Neutron::Subnet")
    assert blocker["heldBy"] == [{"type": "port", "id": port, "name": "lb-vip"}]
    cause = {"phase": "DELETE_FAILED", "reason": "InUse", "blockedBy": "network/private/subnet"}
    assert status["nestedStacks"] == [{"path": "network", **cause}, {"path": "network/private", **cause}]

    simulated.delete("network", f"/ports/{port}")
    stack.gone()
    assert networks(simulated) == {}


@pytest.mark.slow
def test_an_outage_becomes_stuck_by_time_alone_and_clears_by_itself(tenant, simulated):
    stack = tenant.stack("disk", VOLUME, stuckAfter="1h")
    stack.ready()
    simulated.faults.stop(Api.VOLUME)
    status = stack.delete().waiting("ServiceUnavailable")
    assert condition(status, "Reconciling") and not condition(status, "Stalled")
    stack.edit(stuckAfter="1s")
    assert "Cinder" in condition(stack.stalled("ServiceUnavailable"), "Stalled")["message"]
    simulated.faults.start(Api.VOLUME)
    stack.gone()


@pytest.mark.parametrize("way_out", ["retain", "abandon one", "abandon all"])
def test_a_stuck_delete_can_leave_its_objects_behind(tenant, simulated, way_out):
    stack = tenant.stack("web", NETWORK)
    network = stack.ready()["outputs"]["id"]
    foreign_port(simulated, network)
    status = stack.delete().stalled("InUse")
    if way_out == "retain":
        stack.edit(deletionPolicy="Retain")
    else:
        one = f"other@1, net@{status['blockers'][0]['id']}"
        stack.annotate(abandon=one if way_out == "abandon one" else status["ledgerId"])
    stack.gone()
    assert networks(simulated) == {"web": network}
    assert tenant.ledgers() == []


def test_suspend_holds_creates_and_updates_but_not_a_delete(tenant, simulated):
    stack = tenant.stack("web", NETWORK, suspend=True)
    assert [found["type"] for found in stack.waiting("Suspended")["conditions"]] == ["Ready"]
    assert networks(simulated) == {}
    stack.edit(suspend=False)
    stack.ready()

    stack.edit(suspend=True, parameters={"name": "renamed"})
    assert stack.waiting("Suspended")["phase"] == "CREATE_COMPLETE"
    assert list(networks(simulated)) == ["web"]
    stack.delete().gone()
    assert networks(simulated) == {}


def test_a_huge_stack_has_several_secrets_and_few_events(tenant):
    members = {"count": 450, "resource_def": {"type": "OS::Heat::Value", "properties": {"value": "%index%"}}}
    stack = tenant.stack(
        "huge", {"resources": {"all": {"type": "OS::Heat::ResourceGroup", "properties": members}}}
    )
    assert stack.ready()["resources"]["ready"] >= 450
    assert len(tenant.ledgers()) >= 3
    eventually(lambda: "CreateComplete" in {event["reason"] for event in stack.events()})
    assert len(stack.events()) < 70
    stack.delete().gone()
    assert tenant.ledgers() == []


def test_the_longest_name_works(tenant):
    stack = tenant.stack("a" * 199 + "." + "b" * 53, NETWORK)
    stack.ready()
    stack.delete().gone()
