"""Rollbacks as a user meets them: in status, in the commands, and in the Secrets that keep the history."""

import json
import random
import subprocess
import sys
import urllib.request
from itertools import takewhile

import pytest

from tests.support.operator import GROUP, OUTLAST_CALLS, Tenant, condition
from tests.support.proxy import FaultProxy
from tests.support.waiting import eventually

WORD = {"parameters": {"word": {"type": "string"}}}
FROM_SECRET = [{"name": "word", "secretKeyRef": {"name": "words", "key": "word"}}]
# Neutron takes no broadcast address for a gateway.
REFUSED = {"network": {"get_resource": "net"}, "cidr": "10.250.0.0/24", "gateway_ip": "10.250.0.255"}


def shop(*, broken=False, **more):
    resources = {"net": {"type": "OS::Neutron::Net", "properties": {"name": {"get_param": "word"}}}, **more}
    if broken:
        resources["bad"] = {
            "type": "OS::Neutron::Subnet",
            "properties": REFUSED,
            "depends_on": list(resources),
        }
    return WORD | {"resources": resources, "outputs": {"name": {"value": {"get_attr": ["net", "name"]}}}}


def history_secrets(tenant, kind=""):
    return tenant.list("secrets", f"labelSelector={GROUP}/history{f'={kind}' if kind else ''}")


def logged(hearth, *words):
    return hearth.ok("events", "web", "-o", "json", *words).json


def networks(cloud):
    return [each["name"] for each in cloud.owned("networks") if each["name"] != "private"]


def test_a_stuck_update_is_rolled_back_and_every_view_says_so(tenant, hearth, simulated, operator):
    tenant.put_secret("words", {"word": "first-password"})
    spec = {"parametersFrom": FROM_SECRET, "onFailure": "Rollback", "outputsSecretName": "out"}
    stack = tenant.stack("web", shop(), **spec)
    first = stack.ready()
    tenant.put_secret("others", {"word": "second-password"})
    other = [{"name": "word", "secretKeyRef": {"name": "others", "key": "word"}}]
    stack.edit(template=shop(broken=True), parametersFrom=other)
    tenant.delete("secrets", "words")
    generation = stack.get()["metadata"]["generation"]

    status = stack.stalled("RolledBack")
    ready = condition(status, "Ready")
    assert (status["phase"], ready["status"], ready["reason"]) == ("ROLLBACK_COMPLETE", "False", "RolledBack")
    assert "Rejected at bad: Neutron" in ready["message"]
    assert status["lastAppliedRevision"] == first["lastAppliedRevision"] != status["lastAttemptedRevision"]
    assert (status["observedGeneration"], networks(simulated)) == (generation, ["first-password"])
    assert tenant.secret_texts("out") == {"name": "first-password"}

    kept = hearth.ok("history", "web", "-o", "json").json
    assert [(r["number"], r["state"], r["current"]) for r in kept] == [
        (1, "Complete", True),
        (2, "RolledBack", False),
    ]
    why = hearth("why", "web")
    assert why.code == 1 and "was rolled back" in why.out and "hearth retry web" in why.out
    assert "ROLLBACK_COMPLETE" in hearth.ok("tree", "web").out
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
        f"{operator.url}/metrics"
    ) as reply:
        assert f'namespace="{tenant.namespace}",reason="RolledBack"' in reply.read().decode()

    eventually(lambda: logged(hearth)[-1].get("state") == "ROLLBACK_COMPLETE")
    entries = logged(hearth)
    assert [entry["id"] for entry in entries] == list(range(1, len(entries) + 1))
    states = [entry["state"] for entry in logged(hearth, "--path", "bad")]
    assert states == ["CREATE_IN_PROGRESS", "CREATE_FAILED", "CREATE_IN_PROGRESS", "DELETE_COMPLETE"]
    shown = (
        json.dumps([status, kept, entries]) + hearth.ok("events", "web").out + hearth.ok("history", "web").out
    )
    assert "-password" not in shown

    hearth.ok("retry", "web")
    eventually(lambda: [entry["reason"] for entry in logged(hearth)].count("RollbackStarted") == 2)
    stack.edit(template=shop())
    assert (stack.ready()["phase"], networks(simulated)) == ("UPDATE_COMPLETE", ["second-password"])
    assert len(history_secrets(tenant, "revision")) == 3
    stack.delete().gone()
    assert history_secrets(tenant) == []


def test_a_person_goes_back_and_forth_within_the_limit(tenant, hearth, simulated):
    stack = tenant.stack("web", shop(), parameters={"word": "one"}, historyLimit=3, outputsSecretName="out")
    stack.ready()
    assert "no complete revision to go back to" in hearth.refused("rollback", "web")
    for word in ("two", "three", "four"):
        stack.edit(parameters={"word": word})
        stack.ready()
    eventually(lambda: len(history_secrets(tenant, "revision")) == 3)
    assert "Revision 1 is not kept. Those kept are: 2, 3, 4." in hearth.refused(
        "rollback", "web", "--to", "1"
    )
    assert "the one that the spec" in hearth.refused("rollback", "web", "--to", "4")

    for word in ("three", "two"):
        hearth.ok("rollback", "web")
        stack.until(
            lambda status, word=word: (
                (status["phase"], status["outputs"]) == ("ROLLBACK_COMPLETE", {"name": word})
            )
        )
        assert (networks(simulated), tenant.secret_texts("out")) == ([word], {"name": word})
    assert stack.get()["spec"]["parameters"] == {"word": "four"}
    hearth.ok("rollback", "web", "--to", "4")
    assert stack.ready()["outputs"] == {"name": "four"}


@pytest.mark.slow
def test_large_inputs_are_kept_restored_and_claimed(tenant, operator, hearth, simulated, tmp_path):
    noise = random.Random(0)
    for name in "ab":
        tenant.put_secret(name, {"word": noise.randbytes(480_000).hex()})
    sources = [{"name": name, "secretKeyRef": {"name": name, "key": "word"}} for name in "ab"]
    large = shop() | {"parameters": {name: {"type": "string"} for name in ("word", "a", "b")}}
    stack = tenant.stack("web", large, parameters={"word": "one"}, parametersFrom=sources)
    stack.ready()
    stack.edit(template=shop(), parameters={"word": "two"}, parametersFrom=None)
    stack.ready()
    eventually(lambda: len(history_secrets(tenant, "revision")) == 3 and logged(hearth))

    (backup := tmp_path / "backup.json").write_text(json.dumps(_backup(tenant)))
    with operator.frozen():
        tenant.clear()
    for secret in history_secrets(tenant):
        tenant.delete("secrets", secret["metadata"]["name"])
    eventually(lambda: not history_secrets(tenant), what="history without a ledger to be let go")
    hearth.ok("restore-backup", "-f", backup)
    stack.stalled("OwnershipUnconfirmed")
    bare = history_secrets(tenant, "revision")[0]["metadata"]["name"]
    tenant.patch("secrets", bare, {"metadata": {"finalizers": None}})  # as after an uninstall
    hearth.ok("claim", "web")
    stack.ready()
    eventually(lambda: tenant.get("secrets", bare)["metadata"].get("finalizers"))
    hearth.ok("rollback", "web")
    stack.stalled("RolledBack")
    assert networks(simulated) == ["one"]
    assert logged(hearth, "--path", "net")[0]["state"] == "CREATE_IN_PROGRESS"


def _backup(tenant):
    secrets = tenant.list("secrets", f"labelSelector={GROUP}/ledger-id")
    return {
        "kind": "List",
        "items": [*({"kind": "Secret"} | each for each in secrets), *tenant.list("stacks")],
    }


def test_a_stack_does_without_history_that_cannot_be_stored(cluster, tenant):
    tenant.create("resourcequotas", {"metadata": {"name": "few"}, "spec": {"hard": {"secrets": "3"}}})
    tenant.patch(
        "resourcequotas", "few/status", {"status": {"hard": {"secrets": "3"}, "used": {"secrets": "1"}}}
    )
    stack = tenant.stack("web", shop(), parameters={"word": "one"}, onFailure="Rollback")
    stack.ready()
    stack.edit(template=shop(broken=True), parameters={"word": "two"})
    assert stack.stalled("RolledBack")["outputs"] == {"name": "one"}
    assert history_secrets(tenant) == []
    stack.delete().gone()


def test_a_rollback_outlasts_sigkill(cluster, namespace, operator, hearth, lab):
    before, tenant = lab.inventory(), Tenant(cluster, namespace, lab)
    volume = {"type": "OS::Cinder::Volume", "properties": {"size": 1}}
    with FaultProxy(lab) as proxy:
        try:
            tenant.put_secret("openstack", {"clouds.yaml": proxy.clouds_yaml})
            spec = {"parameters": {"word": "one"}, "onFailure": "Rollback", "approval": "Never"}
            stack = tenant.stack("web", shop(old=volume), **spec)
            stack.ready(timeout=120)
            [old] = lab.owned("volumes")
            held = proxy.hold_reply("DELETE", "/volumes/")
            stack.edit(template=shop(new=volume, broken=True), parameters={"word": "two"})
            held.wait()
            operator.kill()
            held.release()
            operator.start(OUTLAST_CALLS)

            assert stack.stalled("RolledBack", timeout=120)["phase"] == "ROLLBACK_COMPLETE"
            assert ([each["id"] for each in lab.owned("volumes")], networks(lab)) == ([old["id"]], ["one"])
            assert "CREATE_FAILED" in [entry["state"] for entry in logged(hearth, "--path", "bad")]
            stack.delete().gone(timeout=120)
        finally:
            tenant.clear()
    assert lab.inventory() == before


@pytest.mark.slow
def test_following_the_log_shows_each_entry_once_and_ends_with_the_stack(tenant, hearth, operator):
    stack = tenant.stack("web", shop(), parameters={"word": "one"})
    stack.ready()
    eventually(lambda: logged(hearth))
    operator.restart()
    command = [sys.executable, "-m", "hearth", "events", "web", "-f", "-o", "json", "-n", tenant.namespace]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as following:
        try:
            stack.edit(parameters={"word": "two"})
            entries = (json.loads(line) for line in following.stdout)
            early = list(
                takewhile(lambda e: (e.get("path"), e.get("state")) != (None, "UPDATE_COMPLETE"), entries)
            )
            stack.delete().gone()
            assert following.wait(30) == 0
        finally:
            following.kill()
    assert [entry["id"] for entry in early] == list(range(1, len(early) + 1))
    assert [entry["reason"] for entry in early if entry.get("path")] == [
        "Creating",
        "Created",
        "Updating",
        "Updated",
    ]
