import json
import os
import re
import shlex
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from hearth.cli.commands import retry, why
from hearth.cloud.wire import Api
from hearth.kube.names import REQUESTED_AT
from hearth.query.diagnosis.freeing import freeing
from hearth.query.diagnosis.remedies import Remedies
from hearth.resources.core.outcomes import Reason
from hearth.sandbox.kubernetes import program
from tests.cli.stacks import NET, held_delete, ids, resources, volume
from tests.support.commands import paste, run
from tests.support.waiting import eventually


def test_a_healthy_stack_takes_one_line(tenant, hearth):
    tenant.stack("web", resources(net=NET)).ready()
    said = hearth.ok("why", "web").out
    assert said == f"Stack {tenant.namespace}/web is Ready: 1 resource in place, and nothing to wait for.\n"
    assert "There is no Stack webb" in (complaint := hearth.refused("why", "webb"))
    assert "web?" in complaint


def test_a_held_delete_has_its_path_cause_time_and_command(tenant, hearth, operator):
    stack, port, made = held_delete(tenant, hearth, port_name="lb\x1b[2J\n  Free it: rm -rf /")
    result = hearth("why", "shop")
    title, _, subject, since, *cause, free, leave = result.out.splitlines()
    assert result.code == 1
    assert title.startswith(f"Stack {tenant.namespace}/shop is stuck deleting")
    assert subject == f"network/private/subnet (OS::Neutron::Subnet {made['network/private/subnet']})"
    assert re.fullmatch(rf"  InUse for \d+s, since {stack.status['blockers'][0]['since']}", since)
    assert all(line.startswith("  | ") for line in cause)
    assert "\x1b" not in result.out
    assert free.endswith(f" openstack port delete {port}")
    assert leave.endswith(f" hearth abandon shop network/private/subnet -n {tenant.namespace}")

    # Frozen, or the Stack could be gone before the command has found it.
    with ThreadPoolExecutor(1) as thread, operator.frozen():
        tenant.cloud.delete("network", f"/ports/{port}")
        retried = thread.submit(hearth.ok, "retry", "shop")
        eventually(lambda: retried.done() or REQUESTED_AT in stack.get()["metadata"]["annotations"])
    retried.result()
    stack.gone()


def test_many_resources_that_wait_for_one_service_are_one_cause(tenant, hearth):
    stack = tenant.stack("disks", resources(**{f"disk{n}": volume() for n in range(6)}), stuckAfter="1s")
    stack.ready()
    tenant.cloud.faults.stop(Api.VOLUME)
    stack.delete().until(lambda status: len(status.get("blockers", ())) == 6)
    said = hearth("why", "disks").out
    assert said.count("ServiceUnavailable") == 1
    assert "Cinder" in said
    assert "and 2 more" in said


def test_work_in_progress_is_no_problem(tenant, hearth):
    tenant.cloud.faults.timings.volume_create = 600
    tenant.stack("slow", resources(disk=volume()))
    eventually(lambda: "disk (OS::Cinder::Volume " in hearth.ok("why", "slow").out)
    assert hearth.ok("why", "slow", "-o", "json").json["state"] == "progressing"


@pytest.mark.slow
def test_the_suggested_commands_end_the_plain_waits(tenant, hearth, cluster):
    base = tenant.stack("base", resources(net=NET), suspend=True)
    app = tenant.stack("app", resources(net=NET), dependsOn=[{"name": "base"}])
    base.waiting("Suspended")
    app.waiting("DependencyNotReady")
    assert hearth.advice("app") == [f"hearth why base -n {tenant.namespace}"]
    paste(cluster, *hearth.advice("base"))
    app.ready()

    base.delete().waiting("HasDependants")
    paste(cluster, *hearth.advice("base"))
    base.gone()


def test_drift_shows_both_values_and_how_to_repair_it(tenant, hearth, cluster):
    stack = tenant.stack("web", resources(net=NET | {"properties": {"name": "ours"}}))
    stack.ready()
    path = f"/networks/{ids(hearth, 'web')['net']}"
    tenant.cloud.put("network", path, {"network": {"name": "theirs"}})
    hearth.ok("retry", "web")
    stack.until(lambda status: status.get("drift"))
    result = hearth("why", "web")
    assert result.code == 1
    assert 'net: name is "theirs", and should be "ours"' in result.out

    paste(cluster, hearth.advice("web")[0])
    hearth.ok("retry", "web")
    eventually(lambda: tenant.cloud.get("network", path)["network"]["name"] == "ours")


def test_failed_creates_each_get_their_own_advice(tenant, hearth):
    tenant.cloud.faults.quotas["network"] = 0
    server = {"type": "OS::Nova::Server", "properties": {"image": "debain", "flavor": "m1.tiny"}}
    absent = {"secretName": "absent", "cloudName": "demo"}
    cases = {
        "ReferenceNotFound": (tenant.stack("a", resources(server=server)), "openstack image list"),
        "QuotaExceeded": (tenant.stack("b", resources(net=NET)), "openstack quota show --usage"),
        "InvalidTemplate": (tenant.stack("c", resources(net={"type": "Nope"})), "kubectl edit stack c"),
        "SourceNotReady": (
            tenant.stack("d", resources(net=NET), cloudCredentialsRef=absent),
            "kubectl create secret generic absent",
        ),
    }
    for reason, (stack, command) in cases.items():
        stack.waiting(reason)
        assert hearth.advice(stack.name)[0].startswith(command)


def test_the_command_for_new_credentials_works_and_keeps_the_other_keys(tenant, hearth, tmp_path):
    good = tenant.cloud.clouds_yaml
    tenant.put_secret("openstack", {"clouds.yaml": good.replace('"lab"', '"wrong"'), "note": "kept"})
    stack = tenant.stack("web", resources(net=NET))
    stack.stalled("CredentialsInvalid")
    (tmp_path / "clouds.yaml").write_text(good)
    tools = {"PATH": str(program("kubectl").parent), "HOME": str(tmp_path)}
    subprocess.run(hearth.advice("web")[0], shell=True, check=True, cwd=tmp_path, env=os.environ | tools)
    stack.ready()
    assert tenant.secret_texts("openstack") == {"clouds.yaml": good, "note": "kept"}


@pytest.mark.slow
def test_a_password_that_is_no_longer_sent_is_sent_again_on_the_advice(tenant, hearth, cluster):
    tenant.cloud.simulator.set_password("demo", "changed")
    stack = tenant.stack("web", resources(net=NET))
    stack.until(lambda status: "lock the account" in str(status.get("blockers")))
    tenant.cloud.simulator.set_password("demo", "lab")
    paste(cluster, hearth.advice("web")[-1])
    stack.ready()


def test_what_the_cloud_lacks_leads_to_the_list_of_all_that_it_rules_out(tenant, hearth, cluster):
    tenant.cloud.faults.absent_extensions.add("router")
    tenant.stack("web", resources(router={"type": "OS::Neutron::Router"})).stalled("Rejected")
    assert "OS::Neutron::FloatingIP" in hearth.ok(*shlex.split(hearth.advice("web")[0])[1:]).out


def test_an_operator_that_does_not_answer_is_the_cause(tenant, hearth, operator, monkeypatch):
    monkeypatch.setattr(why, "PATIENCE", 0.2)
    monkeypatch.setattr(retry, "PATIENCE", 0.2)
    stack = tenant.stack("web", resources(net=NET))
    stack.ready()
    with operator.frozen():
        tenant.stack("new", resources(net=NET))
        assert "No operator has taken up this Stack" in hearth("why", "new").out
        assert "no operator has answered it" in hearth.refused("retry", "web")
        stack.delete()
        result = hearth("why", "web", "-o", "json")
    assert (result.code, result.json["blockers"][0]["reason"]) == (1, "OperatorNotRunning")
    assert "its delete" in result.json["blockers"][0]["message"]


def test_status_is_enough_for_someone_who_may_not_read_secrets(tenant, hearth, cluster, monkeypatch):
    _, port, _ = held_delete(tenant, hearth)
    rules = [{"apiGroups": ["hearth-operator.io"], "resources": ["stacks"], "verbs": ["get"]}]
    rbac, name = f"/apis/rbac.authorization.k8s.io/v1/namespaces/{tenant.namespace}", {"name": "viewer"}
    cluster.request("POST", f"{rbac}/roles", {"metadata": name, "rules": rules})
    binding = {"roleRef": {"kind": "Role", **name}, "subjects": [{"kind": "ServiceAccount", **name}]}
    cluster.request("POST", f"{rbac}/rolebindings", {"metadata": name, **binding})
    tenant.create("serviceaccounts", {"metadata": name})
    token = cluster.request("POST", tenant.path("serviceaccounts", "viewer/token"), {})["status"]["token"]
    monkeypatch.setenv("KUBECONFIG", str(cluster.kubeconfig_for(token, tenant.namespace)))
    eventually(lambda: f"openstack port delete {port}" in run("why", "shop").out)
    assert "forbidden" in hearth.refused("tree", "shop")


def test_a_kubeconfig_that_cannot_be_used_is_one_line(cluster, tmp_path, monkeypatch):
    unknown = run("why", "web", "--context", "nowhere")
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "missing"))
    for result in (unknown, run("tree", "web")):
        assert result.code == 1
        assert re.fullmatch(r"error: Cannot use the kubeconfig .*\n", result.err)


@pytest.mark.parametrize("reason", Reason)
def test_every_reason_has_advice_and_a_heading(reason):
    assert hasattr(Remedies, reason.name.lower())
    assert f"\n### {reason}\n" in (Path(__file__).parents[2] / "docs/troubleshooting.md").read_text()


@pytest.mark.parametrize(
    ("held", "holder", "command"),
    [
        (
            "Subnet",
            '{"type": "port", "id": "P", "behind": {"type": "server", "id": "S"}}',
            "server remove port S P",
        ),
        ("SecurityGroup", '{"type": "port", "id": "P"}', "port unset --security-group HELD P"),
        ("RouterInterface", '{"type": "floating ip", "id": "F"}', "floating ip unset --port F"),
        ("Router", '{"type": "router interface", "id": "R:subnet_id=S"}', "router remove subnet R S"),
        (
            "RouterInterface",
            '{"type": "route", "id": "R:fd00::/64:fd01::1"}',
            "router remove route --route destination=fd00::/64,gateway=fd01::1 R",
        ),
        ("Port", '{"type": "something new", "id": "X"}', "something new show X"),
    ],
)
def test_a_holder_is_made_to_let_go_with_the_least_harm(held, holder, command):
    assert shlex.join(freeing(json.loads(holder), {"type": f"OS::Neutron::{held}", "id": "HELD"})) == command
