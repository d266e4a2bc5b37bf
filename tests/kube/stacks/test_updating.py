import json

from tests.kube.templates import NETWORK, VOLUME, networks
from tests.support.operator import condition
from tests.support.waiting import eventually


def test_losing_data_waits_for_an_approval_of_that_very_plan(tenant, simulated):
    stack = tenant.stack("web", VOLUME)
    first = stack.ready()
    stack.edit(template=NETWORK)
    status = stack.waiting("ApprovalRequired")
    plan = status["plan"]
    assert [plan[action] for action in ("create", "update", "replace", "delete")] == [1, 0, 0, 1]
    assert plan["changes"][0].items() >= {"path": "disk", "action": "delete", "losesData": True}.items()
    assert status["lastAppliedRevision"] == first["lastAppliedRevision"] != status["lastAttemptedRevision"]
    assert [found["type"] for found in status["conditions"]] == ["Ready"]

    stack.annotate(approve="another", requestedAt="1")
    # The request may be answered while the plan is being made again.
    status = stack.until(lambda status: status.get("lastHandledReconcileAt") == "1" and "plan" in status)
    assert status["plan"] == plan
    assert len(simulated.owned("volumes")) == 1 and networks(simulated) == {}
    stack.annotate(approve=plan["id"])
    status = stack.ready()
    assert status["phase"] == "UPDATE_COMPLETE" and "plan" not in status
    assert simulated.owned("volumes") == []


def test_the_replace_annotation_remakes_one_resource(tenant, simulated):
    stack = tenant.stack("web", NETWORK, outputsSecretName="out")
    old = stack.ready()["outputs"]["id"]
    stack.annotate(replace=f"net@{old}")
    new = stack.until(lambda s: s["outputs"]["id"] != old and s["phase"] == "UPDATE_COMPLETE")["outputs"]
    assert networks(simulated) == {"web": new["id"]}
    assert tenant.secret_texts("out") == new


def test_drift_is_reported_with_the_answer_to_a_request_and_repaired_at_the_interval(tenant, simulated):
    stack = tenant.stack("web", NETWORK)
    network = stack.ready()["outputs"]["id"]
    simulated.put("network", f"/networks/{network}", {"network": {"name": "by-hand"}})
    stack.annotate(requestedAt="1")
    status = stack.until(lambda status: status.get("lastHandledReconcileAt") == "1")
    assert condition(status, "Drifted")["message"] == 'net: name is "by-hand", expected "web".'
    assert condition(status, "Ready")["status"] == "True"

    stack.edit(drift="Ignore")
    assert not condition(stack.ready(), "Drifted")
    stack.edit(drift="Repair", interval="1s")
    eventually(lambda: networks(simulated) == {"web": network})
    stack.until(lambda status: [found["type"] for found in status["conditions"]] == ["Ready"])


def test_existing_objects_are_adopted_from_the_spec_and_from_a_secret(tenant, simulated):
    ids = {
        name: simulated.post("network", "/networks", {"network": {"name": name}})["network"]["id"]
        for name in "ab"
    }
    resources = {name: {"type": "OS::Neutron::Net", "properties": {"name": name}} for name in ids}
    tenant.put_secret("import", {"adoption.json": '{"resources": {"b": {}}}'})
    stack = tenant.stack(
        "web", {"resources": resources}, adopt={"a": ids["a"]}, adoptFrom={"secretName": "import"}
    )
    assert "adoption.json in Secret import" in stack.waiting("SourceNotReady")["blockers"][0]["message"]
    tenant.put_secret("import", {"adoption.json": json.dumps({"resources": {"b": {"id": ids["b"]}}})})
    stack.ready()
    assert networks(simulated) == ids

    tenant.delete("secrets", "import")
    stack.edit(interval="20m")
    stack.ready()
    stack.delete().gone()
    assert networks(simulated) == {}
