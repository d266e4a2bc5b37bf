"""A start costs seconds, so each test takes several Stacks through one."""

import os
import subprocess
import sys

import pytest

from hearth.cli.commands.crds import manifests
from hearth.cloud.wire import Api
from hearth.sandbox.kubernetes import ApiError
from hearth.sandbox.openstack import FaultEffect
from tests.kube.templates import ECHO, NETWORK, VOLUME, foreign_port, networks, with_password
from tests.support.operator import condition
from tests.support.waiting import eventually


def refused_start(cluster):
    environment = os.environ | {"KUBECONFIG": str(cluster.kubeconfig)}
    command = [sys.executable, "-m", "hearth", "run"]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False, timeout=60)
    assert result.returncode == 1
    return result.stderr


def test_after_sigkill_creates_and_deletes_end_as_if_nothing_had_happened(tenant, simulated, operator):
    forced = tenant.stack("forced", NETWORK, parameters={"name": "forced"})
    offline = tenant.stack("offline", NETWORK, parameters={"name": "offline"})
    port = foreign_port(simulated, forced.ready()["outputs"]["id"])
    forced.delete().stalled("InUse"), offline.ready()
    with simulated.faults.on(FaultEffect.HOLD_REPLY, Api.VOLUME, "POST", "/volumes", times=2) as held:
        kept, dropped = tenant.stack("kept", VOLUME), tenant.stack("dropped", VOLUME)
        eventually(lambda: len(simulated.owned("volumes")) == held.hits == 2)
        operator.kill()
    dropped.delete(), offline.delete(), tenant.force_delete("stacks", "forced")
    simulated.delete("network", f"/ports/{port}")
    tenant.create("secrets", {"metadata": {"name": "left", "finalizers": ["hearth-operator.io/credentials"]}})
    assert tenant.stack("new", ECHO, parameters={"word": "a"}).status == {"observedGeneration": -1}

    operator.start()
    dropped.gone(), offline.gone()
    assert [kept.ready()["outputs"]["id"]] == [volume["id"] for volume in simulated.owned("volumes")]
    eventually(lambda: len(tenant.ledgers()) == 2)
    assert networks(simulated) == {}
    eventually(lambda: "finalizers" not in tenant.get("secrets", "left")["metadata"])


@pytest.mark.slow
def test_a_restart_and_resyncs_write_nothing(tenant, simulated, operator, cluster):
    tenant.put_secret("wrong", with_password(simulated, "wrong"))
    drifted = tenant.stack("drifted", NETWORK, outputsSecretName="out")
    network = drifted.ready()["outputs"]["id"]
    simulated.put("network", f"/networks/{network}", {"network": {"name": "by-hand"}})
    drifted.annotate(requestedAt="1")
    drifted.until(lambda status: condition(status, "Drifted"))
    tenant.stack(
        "top", ECHO, parameters={"word": "a"}, dependsOn=[{"name": "drifted"}], interval="1s"
    ).ready()
    tenant.stack("gated", NETWORK, approval="Always").waiting("ApprovalRequired")
    tenant.stack("broken", "resources: [").stalled("InvalidTemplate")
    tenant.stack("paused", NETWORK, suspend=True).waiting("Suspended")
    wrong = {"secretName": "wrong", "cloudName": "demo"}
    refused = tenant.stack("refused", NETWORK, cloudCredentialsRef=wrong)
    refused.stalled("CredentialsInvalid")
    # A password gets a second try, whose outcome is written down.
    refused.until(lambda status: "not to lock the account" in status["blockers"][0]["message"])
    clock = tenant.stack("clock", VOLUME, interval="1s")
    clock.ready()
    assert operator.stop() == 0

    def writes():
        every = cluster.writes(tenant.namespace)
        return [write["objectRef"] for write in every if write["objectRef"]["resource"] != "events"]

    def drift_checks():
        return sum(request.path.startswith("/volumes") for request in simulated.simulator.requests)

    before, checks = writes(), drift_checks()
    operator.start("--resync=1s", "--max-resources=2")
    eventually(lambda: drift_checks() >= checks + 3)
    assert writes()[len(before) :] == []

    three = {"resources": {name: {"type": "OS::Heat::None"} for name in "abc"}}
    assert (
        "--max-resources" in tenant.stack("big", three).stalled("InvalidTemplate")["blockers"][0]["message"]
    )


@pytest.mark.slow
def test_flags_bound_namespaces_and_endpoints_and_an_outage_is_ridden_out(tenant, operator, cluster):
    flags = "--deny-endpoint=127.0.0.0/8", "--watch-timeout=1s", "--log-format=json"
    operator.restart(f"--namespace={tenant.namespace}", *flags)
    outside = "/apis/hearth-operator.io/v1alpha1/namespaces/default/stacks"
    denied = tenant.stack("denied", NETWORK)
    cluster.request("POST", outside, denied.get() | {"metadata": {"name": "outside"}})
    try:
        denied.until(lambda status: "--deny-endpoint" in str(status.get("blockers")))
        assert f'"stack": "{tenant.namespace}/denied"' in operator.log

        cluster.stop_api_server()
        try:
            eventually(lambda: operator.probe("/readyz") == 503)
            assert "error: Cannot reach the API server" in refused_start(cluster)
            eventually(lambda: operator.probe("/healthz") == 503)
        finally:
            cluster.start_api_server()
        eventually(lambda: operator.probe("/healthz") == operator.probe("/readyz") == 200)
        denied.delete().gone()
        assert cluster.request("GET", f"{outside}/outside")["status"] == {"observedGeneration": -1}
    finally:
        cluster.request("DELETE", f"{outside}/outside")


@pytest.mark.slow
def test_deleting_the_crd_leaves_the_cloud_and_the_ledgers_for_a_claim(tenant, simulated, operator, cluster):
    status = tenant.stack("web", NETWORK).ready()
    crd = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/stacks.hearth-operator.io"
    cluster.request("DELETE", crd)

    def is_gone():
        with pytest.raises(ApiError) as raised:
            cluster.request("GET", crd)
            raise ApiError(200, "still there")
        return raised.value.status == 404

    try:
        eventually(is_gone)
        assert networks(simulated) == {"web": status["outputs"]["id"]}
        assert "hearth crds | kubectl apply" in refused_start(cluster)
    finally:
        cluster.install_crds(manifests())
    heir = tenant.stack("web", NETWORK, {"claim": status["ledgerId"]})
    assert heir.ready()["outputs"] == status["outputs"]
    heir.delete().gone()
    assert networks(simulated) == {}
