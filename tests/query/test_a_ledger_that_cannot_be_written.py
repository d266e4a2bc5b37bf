"""The API server refuses a Stack's Secrets."""

import os
import subprocess

import pytest

from hearth.kube.ledgers.secrets import chunk_name
from hearth.kube.stacks.anchor import anchor_name
from hearth.sandbox.kubernetes import ApiError
from hearth.sandbox.kubernetes.programs import program
from tests.kube.templates import NETWORK, foreign_port, networks
from tests.support.commands import paste
from tests.support.waiting import eventually


def limit_secrets(tenant, room):
    """No controller counts what is used here, so the quota's status is set by hand."""
    hard = {"hard": {"secrets": str(room)}}
    tenant.create("resourcequotas", {"metadata": {"name": "few"}, "spec": hard})
    tenant.patch("resourcequotas", "few/status", {"status": hard | {"used": {"secrets": "0"}}})


def until_full(tenant):
    def is_refused():
        try:
            tenant.cluster.request(
                "POST", tenant.path("secrets") + "?dryRun=All", {"metadata": {"name": "probe"}}
            )
        except ApiError as error:
            return "exceeded quota" in str(error)

    eventually(is_refused)


def make_immutable(tenant):
    tenant.patch("secrets", chunk_name("web", 0), {"immutable": True})


@pytest.mark.parametrize(
    ("room", "size"),
    [(0, 1), pytest.param(1, 1, marks=pytest.mark.slow), pytest.param(2, 250, marks=pytest.mark.slow)],
    ids=["the anchor", "the first chunk", "a further chunk"],
)
def test_a_quota_on_secrets_is_named_and_the_stack_goes_on_once_it_is_lifted(tenant, hearth, room, size):
    limit_secrets(tenant, room)
    if not room:
        until_full(tenant)
    values = {"count": size, "resource_def": {"type": "OS::Heat::Value", "properties": {"value": 1}}}
    stack = tenant.stack(
        "web", {"resources": {"all": {"type": "OS::Heat::ResourceGroup", "properties": values}}}
    )
    assert "exceeded quota: few" in stack.stalled("QuotaExceeded")["blockers"][0]["message"]
    look, retry = dict.fromkeys(hearth.advice("web"))
    assert "secrets" in paste(tenant.cluster, look)
    tenant.delete("resourcequotas", "few")
    paste(tenant.cluster, retry)
    stack.ready()


@pytest.mark.slow
def test_a_stack_that_has_no_room_for_its_anchor_goes_on_and_can_be_deleted(tenant, simulated):
    stack = tenant.stack("web", NETWORK)
    stack.ready()
    limit_secrets(tenant, 0)
    until_full(tenant)
    tenant.force_delete("secrets", anchor_name("web"))
    stack.edit(parameters={"name": "renamed"})
    assert stack.ready()["phase"] == "UPDATE_COMPLETE"
    eventually(lambda: "AnchorMissing" in {event["reason"] for event in stack.events()})
    stack.delete().gone()
    assert networks(simulated) == {}


@pytest.mark.slow
def test_an_immutable_ledger_is_named_and_made_anew_as_advised(tenant, hearth, simulated, tmp_path):
    stack = tenant.stack("web", NETWORK)
    ledger_id = stack.ready()["ledgerId"]
    make_immutable(tenant)
    stack.edit(parameters={"name": "renamed"})
    assert "immutable" in stack.stalled("Rejected")["blockers"][0]["message"]
    [remake] = set(hearth.advice("web"))
    path = f"{program('kubectl').parent}:{os.environ['PATH']}"
    subprocess.run(["sh", "-c", remake], cwd=tmp_path, env=os.environ | {"PATH": path}, check=True)
    assert stack.ready()["ledgerId"] == ledger_id
    assert list(networks(simulated)) == ["renamed"]


def test_an_immutable_ledger_can_be_abandoned(tenant, hearth, simulated):
    stack = tenant.stack("web", NETWORK)
    stack.ready()
    make_immutable(tenant)
    assert "immutable" in stack.delete().stalled("Rejected")["blockers"][0]["message"]
    paste(tenant.cluster, hearth.advice("web")[-1])
    assert tenant.ledgers() == []
    stack.gone()
    assert list(networks(simulated)) == ["web"]


@pytest.mark.slow
@pytest.mark.parametrize("what", ["--all", "net"])
def test_abandon_reports_no_success_before_the_operator_has_acted(
    tenant, hearth, simulated, operator, monkeypatch, what
):
    monkeypatch.setattr("hearth.cli.steering.forgetting.PATIENCE", 0.3)
    stack = tenant.stack("web", NETWORK)
    foreign_port(simulated, stack.ready()["outputs"]["id"])
    stack.delete().stalled("InUse")
    with operator.frozen():
        assert "has not carried it out yet" in hearth.refused("abandon", "web", what)
    stack.gone()
