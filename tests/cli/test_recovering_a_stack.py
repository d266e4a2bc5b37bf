"""`hearth recover` with a real operator, after the loss of a cluster or of a ledger."""

import pytest

from tests.cli.test_a_copied_ledger_harms_no_original import second_namespace
from tests.kube.templates import NETWORK, networks
from tests.support.commands import Hearth, paste
from tests.support.homes import lose_cluster
from tests.support.waiting import eventually


def applied_anew(tenant, operator):
    status = tenant.stack("web", NETWORK).ready()
    lose_cluster(tenant, operator)
    (stack := tenant.stack("web", NETWORK)).stalled("OwnershipUnconfirmed")
    return stack, status["ledgerId"]


def test_following_why_recovers_the_stack(tenant, operator, hearth, cluster):
    stack, ledger = applied_anew(tenant, operator)
    before = networks(tenant.cloud)
    show, _ = hearth.advice("web")
    shown = paste(cluster, show)
    assert f"{before['web']} (by marker)" in shown
    assert stack.status["ledgerId"] != ledger

    paste(cluster, shown.rpartition("To record this: ")[2].strip())
    assert stack.ready()["ledgerId"] == ledger
    assert "lacks nothing" in hearth.ok("recover", "web").out
    assert "objects of its own" in hearth.refused("recover", "web", "--fresh")
    assert networks(tenant.cloud) == before
    stack.delete().gone()
    assert (networks(tenant.cloud), tenant.ledgers()) == ({}, [])


@pytest.mark.slow
def test_the_advice_leads_through_a_base_with_a_password_and_its_dependant(tenant, operator, hearth):
    sections = NETWORK | {"resources": NETWORK["resources"] | {"word": {"type": "OS::Heat::RandomString"}}}

    def apply():
        return tenant.stack("base", sections), tenant.stack(
            "app", {"resources": {}}, dependsOn=[{"name": "base"}]
        )

    apply()[1].ready()
    lose_cluster(tenant, operator)
    base, _ = apply()
    base.stalled("OwnershipUnconfirmed")
    assert "Recover the Stacks that it depends on first" in hearth.refused("recover", "app")
    hearth.ok("recover", "base", "--yes")
    base.waiting("ApprovalRequired")
    assert "the value of word, give it back through spec.adoptFrom" in hearth("why", "base").out


@pytest.mark.slow
def test_a_fresh_start_leaves_the_earlier_objects(tenant, operator, hearth):
    stack, ledger = applied_anew(tenant, operator)
    before = networks(tenant.cloud)
    assert hearth.ok("recover", "web", "--fresh", "-o", "json").json["left"] == [ledger]
    assert stack.ready()["ledgerId"] != ledger
    stack.delete().gone()
    assert networks(tenant.cloud) == before


@pytest.mark.slow
@pytest.mark.parametrize("deleting", [False, True])
def test_a_ledger_whose_secret_is_lost_is_rebuilt(tenant, operator, hearth, deleting):
    ledger = (stack := tenant.stack("web", NETWORK)).ready()["ledgerId"]
    before = networks(tenant.cloud)
    tenant.force_delete("secrets", tenant.ledgers()[0]["metadata"]["name"])
    stack.stalled("LedgerUnreadable")
    if deleting:
        stack.delete()
    result = hearth.ok("recover", "web", "--yes", "-o", "json").json
    assert (result["recovered"], result["ledger"]) == (True, ledger)
    if not deleting:
        assert (stack.ready()["ledgerId"], networks(tenant.cloud)) == (ledger, before)
        stack.delete()
    stack.gone()
    assert (networks(tenant.cloud), tenant.ledgers()) == ({}, [])


@pytest.mark.slow
def test_the_ledger_of_a_stack_in_another_namespace_is_not_recovered(tenant, operator):
    ledger = tenant.stack("web", NETWORK).ready()["ledgerId"]
    before, elsewhere = networks(tenant.cloud), second_namespace(tenant)
    other, hearth = elsewhere.stack("web", NETWORK, suspend=True), Hearth(elsewhere.namespace)
    assert "Nothing in the cloud shows" in hearth.refused("recover", "web")
    assert f"in use by Stack {tenant.namespace}/web" in hearth.refused("recover", "web", "--ledger", ledger)

    other.annotate(recover=f"{ledger}@{other.get()['metadata']['uid']}.1")
    other.edit(suspend=False)
    assert other.ready()["ledgerId"] != ledger
    eventually(lambda: "RecoveryRefused" in {event["reason"] for event in other.events()})
    other.delete().gone()
    assert networks(tenant.cloud) == before
