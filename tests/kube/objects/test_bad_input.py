import pytest

from hearth.sandbox.kubernetes import ApiError
from hearth.sandbox.openstack import FaultEffect
from tests.kube.templates import ECHO, NETWORK, VOLUME, networks, with_password
from tests.support.operator import condition, hot
from tests.support.waiting import eventually

MISSPELT = """\
heat_template_version: 2021-04-16
resources:
  fine:
    type: OS::Neutron::Net
  net:
    type: OS::Neutron::Nett
"""


def test_a_broken_template_stalls_before_anything_is_made_and_can_be_mended(tenant, simulated):
    before = simulated.inventory()
    stack, others = tenant.stack("web", MISSPELT), [tenant.stack("junk", "{{ no"), tenant.stack("bare", ECHO)]
    status = stack.stalled("InvalidTemplate")
    assert status["phase"] == "CREATE_FAILED"
    message = condition(status, "Stalled")["message"]
    assert "template:5:3: resource net" in message and "Did you mean OS::Neutron::Net?" in message
    for other in others:
        other.stalled("InvalidTemplate")
        other.delete().gone()
    assert simulated.inventory() == before
    eventually(lambda: ("Warning", "InvalidTemplate") in {(e["type"], e["reason"]) for e in stack.events()})

    stack.edit(template=NETWORK)
    assert "blockers" not in stack.ready()


def test_each_fault_in_the_credentials_has_its_reason_and_mending_it_is_enough(tenant, simulated):
    stack = tenant.stack("web", NETWORK, cloudCredentialsRef={"secretName": "later", "cloudName": "demo"})
    status = stack.waiting("SourceNotReady")
    assert "Secret later" in status["blockers"][0]["message"] and not condition(status, "Stalled")

    tenant.put_secret("later", {"cloud.yaml": "x"})
    assert "no key clouds.yaml" in stack.stalled("CredentialsInvalid")["blockers"][0]["message"]
    tenant.put_secret("later", with_password(simulated, "wrong"))
    stack.until(lambda status: "Keystone" in condition(status, "Stalled").get("message", ""))
    tenant.put_secret("later", {"clouds.yaml": simulated.clouds_yaml})
    stack.ready()


def test_a_duplicate_key_in_the_credentials_is_an_event(tenant, simulated):
    tenant.put_secret("openstack", {"clouds.yaml": simulated.clouds_yaml.replace("{", '{"clouds": 1, ', 1)})
    stack = tenant.stack("web", NETWORK)
    stack.ready()
    [event] = eventually(lambda: [e for e in stack.events() if e["reason"] == "CredentialsWarning"])
    assert "Secret openstack: clouds.yaml sets clouds more than once" in event["message"]


def test_a_stack_that_never_logged_in_is_deleted_without_the_cloud(tenant, simulated):
    tenant.put_secret("openstack", with_password(simulated, "wrong"))
    stack = tenant.stack("web", NETWORK)
    stack.stalled("CredentialsInvalid")
    stack.delete().gone()
    assert tenant.ledgers() == []


def test_an_unknown_image_and_a_full_quota_are_named_and_clear_by_themselves(tenant, simulated):
    simulated.faults.quotas["volumes"] = 0
    server = {"image": "cirrus", "flavor": "m1.tiny", "networks": [{"network": "private"}]}
    unknown = tenant.stack("vm", {"resources": {"vm": {"type": "OS::Nova::Server", "properties": server}}})
    full = tenant.stack("disk", VOLUME)
    assert "cirrus" in unknown.stalled("ReferenceNotFound")["blockers"][0]["message"]
    assert full.stalled("QuotaExceeded")["blockers"][0]["path"] == "disk"
    simulated.faults.quotas.clear()
    full.ready()


@pytest.mark.slow
def test_a_cloud_that_hangs_delays_no_other_stack(tenant, simulated):
    tenant.put_secret("other", {"clouds.yaml": simulated.other.clouds_yaml})
    with simulated.faults.on(
        FaultEffect.HOLD_REQUEST, None, "POST", "/networks", times=None, user="demo"
    ) as held:
        hanging = [tenant.stack(f"hangs-{number}", NETWORK) for number in range(20)]
        eventually(lambda: held.hits >= 16)
        tenant.stack(
            "fine", NETWORK, cloudCredentialsRef={"secretName": "other", "cloudName": "demo"}
        ).ready()
        assert networks(simulated) == {}
    for stack in hanging:
        stack.ready()


SOURCE = {"kind": "ConfigMap", "name": "web", "path": "main.yaml"}
KEY = {"name": "a", "key": "b"}


@pytest.mark.parametrize(
    ("spec", "complaint"),
    [
        ({}, "exactly one of template and source"),
        ({"template": "x", "source": SOURCE}, "exactly one of template and source"),
        ({"source": SOURCE, "files": {"a": "b"}}, "files and environments go with template"),
        ({"template": "x", "interval": "10"}, "spec.interval"),
        ({"template": "x", "interval": "0s"}, "1s or more"),
        ({"template": "x", "deletionPolicy": "Keep"}, "Unsupported value"),
        ({"template": "x", "parametersFrom": [{"name": "p"}]}, "exactly one of secretKeyRef"),
        ({"template": "x", "parametersFrom": [{"name": "p", "secretKeyRef": KEY}] * 2}, "Duplicate value"),
        ({"template": "x", "dependsOn": [{"name": "../other/stacks/x"}]}, "spec.dependsOn"),
    ],
)
def test_the_api_server_refuses_a_malformed_spec(cluster, spec, complaint):
    manifest = {
        "apiVersion": "hearth-operator.io/v1alpha1",
        "kind": "Stack",
        "metadata": {"name": "web"},
        "spec": {"cloudCredentialsRef": {"secretName": "openstack"}, **spec},
    }
    with pytest.raises(ApiError, match=complaint):
        cluster.request(
            "POST", "/apis/hearth-operator.io/v1alpha1/namespaces/default/stacks?dryRun=All", manifest
        )


def test_the_name_and_id_reach_the_template_and_cannot_change(tenant):
    outputs = {name: {"value": {"get_param": f"OS::stack_{name}"}} for name in ("name", "id")}
    named = tenant.stack("named", hot({"outputs": outputs}), stackName="web_prod", stackId="1234")
    plain = tenant.stack("plain", hot({"outputs": outputs}))
    assert named.ready()["outputs"] == {"name": "web_prod", "id": "1234"}
    assert plain.ready()["outputs"]["name"] == "plain"
    for stack, change in ((named, {"stackName": "x"}), (named, {"stackId": None}), (plain, {"stackId": "x"})):
        with pytest.raises(ApiError, match="immutable"):
            stack.edit(**change)
