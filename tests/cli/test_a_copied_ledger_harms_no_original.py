"""A backup is restored in the cluster where its original still runs."""

import base64
import json

import pytest

from hearth.engine.ledger import codec
from hearth.kube.ledgers.secrets import chunk_data, chunk_name
from tests.kube.stacks.test_surviving_accidents import restore
from tests.kube.templates import NETWORK, VOLUME, foreign_port, networks
from tests.support.commands import Hearth, paste
from tests.support.operator import StackHandle, Tenant
from tests.support.waiting import eventually


def second_namespace(tenant):
    name = f"{tenant.namespace}-copy"
    tenant.cluster.request("POST", "/api/v1/namespaces", {"metadata": {"name": name}})
    return Tenant(tenant.cluster, name, tenant.cloud)


@pytest.fixture
def elsewhere(tenant):
    made = second_namespace(tenant)
    yield made
    made.clear()


def copy_of(original, into):
    restore([*original.tenant.ledgers(), original.get()], into)
    copy = StackHandle(into, original.name)
    copy.stalled("OwnershipUnconfirmed")
    return copy


def refuses_a_claim(copy, token):
    copy.annotate(claim=token)
    eventually(lambda: "ClaimRefused" in {event["reason"] for event in copy.events()})


@pytest.mark.slow
def test_following_why_drops_the_copy_alone(cluster, namespace, operator, openstack):
    tenant = Tenant(cluster, namespace, openstack)
    elsewhere = second_namespace(tenant)
    hearth, original = Hearth(elsewhere.namespace), tenant.stack("db", VOLUME)
    ledger_id = original.ready(120)["ledgerId"]
    before = openstack.owned("volumes")
    copy = copy_of(original, elsewhere)

    assert f"Stack {namespace}/db" in hearth("why", "db").out
    assert f"in use by Stack {namespace}/db" in hearth.refused("claim", "db")
    delete, drop = hearth.advice("db")
    paste(cluster, delete)
    refuses_a_claim(copy, ledger_id)
    assert hearth.advice("db") == [drop]
    said = paste(cluster, drop)
    assert f"{namespace}/db" in said and "yours to remove" not in said
    copy.gone()
    assert elsewhere.ledgers() == []
    assert openstack.owned("volumes") == before
    original.delete().gone(120)
    assert openstack.owned("volumes") == []


@pytest.mark.slow
def test_a_refused_claim_does_not_act_when_the_original_goes(tenant, elsewhere, operator, cluster):
    original = tenant.stack("web", NETWORK)
    status = original.ready()
    copy = copy_of(original, elsewhere)
    refuses_a_claim(copy, status["ledgerId"])
    with operator.frozen():
        tenant.force_delete("stacks", "web")
    copy.until(lambda now: f"claim={status['ledgerId']}-2" in json.dumps(now))
    paste(cluster, Hearth(elsewhere.namespace).advice("web")[0])
    assert copy.ready()["outputs"] == status["outputs"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "how", ["in another shard", "being deleted", "deleted by force", "without its ledger"]
)
def test_the_original_is_found(tenant, elsewhere, simulated, how):
    original = tenant.stack("web", NETWORK)
    status = original.ready()
    backup = [*tenant.ledgers(), original.get()]
    if how == "in another shard":
        tenant.patch("stacks", "web", {"metadata": {"labels": {"hearth-operator.io/shard": "a"}}})
    elif how == "without its ledger":
        tenant.force_delete("secrets", chunk_name("web", 0))
        original.stalled("LedgerUnreadable")
    else:
        foreign_port(simulated, status["outputs"]["id"])
        original.delete().stalled("InUse")
        if how == "deleted by force":
            tenant.force_delete("stacks", "web")
    restore(backup, elsewhere)
    copy = StackHandle(elsewhere, "web")
    [blocker] = copy.stalled("OwnershipUnconfirmed")["blockers"]
    assert [holder["name"] for holder in blocker["heldBy"]] == [f"{tenant.namespace}/web"]
    refuses_a_claim(copy, status["ledgerId"])


@pytest.mark.slow
@pytest.mark.parametrize("with_ledger", [True, False])
def test_a_copy_under_another_name_leaves_the_originals_secrets(tenant, simulated, hearth, with_ledger):
    original = tenant.stack("web", NETWORK, outputsSecretName="out")
    original.ready()
    [ledger], manifest, outputs = tenant.ledgers(), original.get(), tenant.get("secrets", "out")
    ledger["metadata"] |= {"name": chunk_name("twin", 0), "annotations": {"hearth-operator.io/stack": "twin"}}
    manifest["metadata"]["name"] = "twin"
    restore([ledger, manifest] if with_ledger else [manifest], tenant)
    twin = StackHandle(tenant, "twin")
    twin.stalled("OwnershipUnconfirmed" if with_ledger else "LedgerUnreadable")
    assert f"Stack {tenant.namespace}/web" in hearth.refused("claim", "twin")
    for command in hearth.advice("twin"):
        paste(tenant.cluster, command)
    twin.gone()
    assert tenant.get("secrets", "out") == outputs
    assert len(tenant.ledgers()) == 1 and list(networks(simulated)) == ["web"]


@pytest.mark.slow
def test_a_copy_without_a_stack_shows_in_an_audit_and_can_be_deleted(tenant, elsewhere, hearth, cluster):
    tenant.stack("web", NETWORK).ready()
    restore(tenant.ledgers(), elsewhere)
    report = hearth("audit", "--secret", "openstack", "--cloud", tenant.cloud.cloud_name, "-o", "json").json
    [copy] = [each for each in report["ledgers"] if each["namespace"] == elsewhere.namespace]
    assert (copy["copyOf"], report["objects"]) == (f"{tenant.namespace}/web", [])
    paste(cluster, *Hearth(elsewhere.namespace).advice("web"))
    assert (len(tenant.ledgers()), elsewhere.ledgers()) == (1, [])


@pytest.mark.slow
def test_a_ledger_that_only_has_the_same_id_holds_no_claim(tenant, elsewhere, operator, hearth):
    ledger_id = tenant.stack("web", NETWORK).ready()["ledgerId"]
    elsewhere.stack("web", NETWORK).ready()
    [secret] = elsewhere.ledgers()
    head = codec.decode_head(chunk_data(secret))
    head.id = ledger_id
    data = base64.b64encode(codec.encode_chunk(head, 0, 1, "by-hand", [])).decode()
    with operator.frozen():
        change = {
            "metadata": {"labels": {"hearth-operator.io/ledger-id": ledger_id}},
            "data": {"ledger": data},
        }
        elsewhere.patch("secrets", chunk_name("web", 0), change)
        tenant.force_delete("stacks", "web")
    heir = tenant.stack("web", NETWORK)
    heir.stalled("OwnershipUnconfirmed")
    hearth.ok("claim", "web")
    assert heir.ready()["ledgerId"] == ledger_id
