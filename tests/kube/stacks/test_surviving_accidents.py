"""Deleting, damaging or copying the things that a Stack's own delete needs."""

import base64

import pytest

from tests.kube.templates import NETWORK, foreign_port, networks, with_password
from tests.support.operator import StackHandle, Tenant, condition
from tests.support.waiting import eventually

FINALIZER = "hearth-operator.io/credentials"


def protected(tenant, name="openstack"):
    return FINALIZER in tenant.get("secrets", name)["metadata"].get("finalizers", ())


def restore(manifests, into):
    for manifest in manifests:
        kept = {key: manifest["metadata"].get(key) for key in ("name", "labels", "annotations", "finalizers")}
        into.create("stacks" if "spec" in manifest else "secrets", manifest | {"metadata": kept})


def orphan_reported(tenant):
    return [event for event in tenant.list("events") if event["reason"] == "LedgerOrphaned"]


@pytest.mark.slow
def test_deleting_the_namespace_removes_the_cloud_objects_first(tenant, simulated, cluster, operator):
    base = tenant.stack("base", NETWORK, outputsSecretName="base-outputs")
    tenant.stack("top", NETWORK, parameters={"name": "top"}, dependsOn=[{"name": "base"}]).ready()
    port = foreign_port(simulated, networks(simulated)["web"])

    cluster.request("DELETE", f"/api/v1/namespaces/{tenant.namespace}")
    base.stalled("InUse", timeout=60)
    eventually(lambda: all("deletionTimestamp" in secret["metadata"] for secret in tenant.list("secrets")))
    with operator.frozen():  # Or the Stack could be gone before it is annotated.
        simulated.delete("network", f"/ports/{port}")
        base.annotate(requestedAt="now")
    base.gone()
    assert networks(simulated) == {}
    assert tenant.list("secrets") == []


def test_a_foreground_delete_keeps_the_ledger_to_the_end(tenant, simulated):
    stack = tenant.stack("web", NETWORK, outputsSecretName="web-outputs")
    stack.ready()
    stack.delete(propagationPolicy="Foreground").gone()
    assert networks(simulated) == {}
    assert [secret["metadata"]["name"] for secret in tenant.list("secrets")] == ["openstack"]


def test_deleted_credentials_stay_until_the_last_stack_that_needs_them_is_gone(tenant, simulated):
    first, second = (tenant.stack(name, NETWORK, parameters={"name": name}) for name in ("first", "second"))
    first.ready(), second.ready()
    tenant.delete("secrets", "openstack")
    latecomer = tenant.stack("late", NETWORK)
    assert "being deleted" in latecomer.waiting("SourceNotReady")["blockers"][0]["message"]

    first.delete().gone()
    assert protected(tenant)
    second.delete().gone()
    assert tenant.get("secrets", "openstack") is None
    assert networks(simulated) == {}


@pytest.mark.slow
def test_credentials_removed_by_force_stall_a_delete_until_others_are_named(tenant, simulated):
    stack = tenant.stack("web", NETWORK, stuckAfter="1s")
    stack.ready()
    tenant.force_delete("secrets", "openstack")
    assert not condition(stack.waiting("SourceNotReady"), "Stalled")
    stack.delete().stalled("SourceNotReady")

    tenant.put_secret("elsewhere", {"clouds.yaml": simulated.other.clouds_yaml})
    stack.edit(cloudCredentialsRef={"secretName": "elsewhere"})
    stack.stalled("CloudMismatch")
    assert list(networks(simulated)) == ["web"]

    tenant.put_secret("right", {"clouds.yaml": simulated.clouds_yaml})
    stack.edit(cloudCredentialsRef={"secretName": "right"})
    stack.gone()
    assert networks(simulated) == {}
    assert not protected(tenant, "elsewhere") and not protected(tenant, "right")


@pytest.mark.slow
def test_the_finalizer_follows_the_reference_and_comes_back_if_it_is_dropped(tenant, simulated):
    stack = tenant.stack("web", NETWORK)
    stack.ready()
    stack.edit(cloudCredentialsRef={"secretName": "next"})
    stack.waiting("SourceNotReady")
    assert protected(tenant)
    tenant.put_secret("next", {"clouds.yaml": simulated.clouds_yaml})
    stack.ready()
    assert protected(tenant, "next") and not protected(tenant)

    tenant.patch("secrets", "next", {"metadata": {"finalizers": None}})
    marked = stack.get()["metadata"]
    tenant.patch("stacks", "web", {"metadata": {"finalizers": None, "annotations": None}})
    eventually(lambda: protected(tenant, "next"))
    eventually(
        lambda: all(stack.get()["metadata"].get(k) == marked[k] for k in ("finalizers", "annotations"))
    )


def test_a_password_is_rotated_in_place(tenant, simulated):
    stack = tenant.stack("web", NETWORK)
    stack.ready()
    simulated.simulator.set_password("demo", "rotated")
    simulated.simulator.revoke_tokens("demo")
    stack.delete().stalled("CredentialsInvalid")
    tenant.put_secret("openstack", with_password(simulated, "rotated"))
    stack.gone()
    assert [network["name"] for network in simulated.inventory()["networks"]] == ["private"]


@pytest.mark.slow
def test_a_recorded_delete_goes_on_without_its_stack_and_a_namesake_waits_for_it(tenant, simulated):
    stack = tenant.stack("web", NETWORK)
    status = stack.ready()
    port = foreign_port(simulated, status["outputs"]["id"])
    stack.delete().stalled("InUse")
    tenant.force_delete("stacks", "web")

    namesake = tenant.stack("web", NETWORK, parameters={"name": "second"})
    assert "still being deleted" in namesake.waiting("DependencyNotReady")["blockers"][0]["message"]
    simulated.delete("network", f"/ports/{port}")
    assert namesake.ready()["ledgerId"] != status["ledgerId"]
    assert list(networks(simulated)) == ["second"]


def test_a_ledger_that_never_held_anything_goes_with_a_stack_that_vanished(tenant, operator):
    tenant.stack("web", NETWORK, approval="Always").waiting("ApprovalRequired")
    assert tenant.ledgers()
    with operator.frozen():
        tenant.force_delete("stacks", "web")
    eventually(lambda: not tenant.ledgers() and not protected(tenant))


def test_a_ledger_without_a_recorded_delete_is_left_alone_until_it_is_claimed(tenant, simulated, operator):
    status = tenant.stack("web", NETWORK, outputsSecretName="out").ready()
    with operator.frozen():
        tenant.force_delete("stacks", "web")
    assert status["ledgerId"] in eventually(lambda: orphan_reported(tenant))[0]["message"]
    assert protected(tenant)

    stranger = tenant.stack("web", NETWORK, parameters={"name": "changed"})
    stranger.stalled("OwnershipUnconfirmed")
    stranger.delete().gone()
    heir = tenant.stack("web", NETWORK, {"claim": "another-ledger"}, outputsSecretName="out")
    assert f"claim={status['ledgerId']}" in heir.stalled("OwnershipUnconfirmed")["blockers"][0]["message"]
    assert list(networks(simulated)) == ["web"]

    heir.annotate(claim=status["ledgerId"])
    assert heir.ready()["outputs"] == status["outputs"]
    eventually(lambda: tenant.secret_texts("out") == status["outputs"])
    heir.delete().gone()
    assert networks(simulated) == {}


@pytest.fixture
def elsewhere(cluster, tenant, simulated):
    name = f"{tenant.namespace}-copy"
    cluster.request("POST", "/api/v1/namespaces", {"metadata": {"name": name}})
    made = Tenant(cluster, name, simulated)
    yield made
    made.clear()


def test_a_copy_of_a_backup_cannot_destroy_the_original(tenant, elsewhere, simulated):
    original = tenant.stack("web", NETWORK)
    status = original.ready()
    restore([original.get()], elsewhere)
    copy = StackHandle(elsewhere, "web")
    copy.stalled("LedgerUnreadable")
    restore(tenant.ledgers(), elsewhere)
    copy.stalled("OwnershipUnconfirmed")
    assert copy.delete().stalled("OwnershipUnconfirmed")["phase"] == "DELETE_FAILED"
    copy.annotate(abandon=status["ledgerId"])
    copy.gone()
    assert elsewhere.ledgers() == []
    assert networks(simulated) == {"web": status["outputs"]["id"]}


def test_a_claim_that_is_left_in_a_backup_is_spent(tenant, elsewhere, operator):
    ledger_id = tenant.stack("web", NETWORK).ready()["ledgerId"]
    with operator.frozen():
        tenant.force_delete("stacks", "web")
    heir = tenant.stack("web", NETWORK, {"claim": ledger_id})
    heir.ready()

    backup = [*tenant.ledgers(), heir.get()]
    with operator.frozen():
        tenant.force_delete("stacks", "web")
    restore(backup, elsewhere)
    copy = StackHandle(elsewhere, "web")
    assert f"claim={ledger_id}-2" in copy.stalled("OwnershipUnconfirmed")["blockers"][0]["message"]
    copy.annotate(claim=f"{ledger_id}-2")
    copy.ready()


def test_a_copy_of_a_recorded_delete_does_not_go_on(tenant, elsewhere, simulated):
    stack = tenant.stack("web", NETWORK)
    foreign_port(simulated, stack.ready()["outputs"]["id"])
    stack.delete().stalled("InUse")
    restore(tenant.ledgers(), elsewhere)
    eventually(lambda: orphan_reported(elsewhere))


def test_a_damaged_ledger_stalls_untouched_and_a_mended_one_works(tenant, simulated):
    stack = tenant.stack("web", NETWORK)
    outputs = stack.ready()["outputs"]
    [ledger] = tenant.ledgers()
    name, junk = ledger["metadata"]["name"], {"ledger": base64.b64encode(b"junk").decode()}
    tenant.patch("secrets", name, {"data": junk})
    assert stack.stalled("LedgerUnreadable")["outputs"] == outputs
    stack.delete().stalled("LedgerUnreadable")
    assert tenant.get("secrets", name)["data"] == junk
    assert protected(tenant)

    tenant.patch("secrets", name, {"data": ledger["data"]})
    stack.gone()
    assert networks(simulated) == {}


def test_a_lost_ledger_is_not_taken_for_an_empty_one(tenant, simulated):
    stack = tenant.stack("web", NETWORK)
    status = stack.ready()
    tenant.force_delete("secrets", tenant.ledgers()[0]["metadata"]["name"])
    assert f"abandon={status['ledgerId']}" in stack.stalled("LedgerUnreadable")["blockers"][0]["message"]
    stack.edit(parameters={"name": "anew"})
    stack.stalled("LedgerUnreadable")
    assert list(networks(simulated)) == ["web"]
    eventually(lambda: not protected(tenant))

    stack.annotate(abandon=status["ledgerId"])
    assert stack.ready()["ledgerId"] != status["ledgerId"]
    stack.delete().gone()
    assert list(networks(simulated)) == ["web"]


def test_a_ledger_that_someone_tried_to_delete_goes_on_working(tenant, simulated):
    stack = tenant.stack("web", NETWORK)
    stack.ready()
    tenant.delete("secrets", tenant.ledgers()[0]["metadata"]["name"])
    stack.edit(parameters={"name": "renamed"})
    assert stack.ready()["phase"] == "UPDATE_COMPLETE"
    stack.delete().gone()
    assert networks(simulated) == {} and tenant.ledgers() == []
