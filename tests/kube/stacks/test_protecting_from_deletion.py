import pytest
import yaml

from hearth.cli.commands.crds import manifests
from hearth.kube.objects.stack import Stack
from hearth.sandbox.kubernetes import ApiError
from tests.kube.status.test_argo_cd_tells_a_stacks_health import health
from tests.kube.templates import NETWORK, foreign_port, networks
from tests.support.chart import CHART, ROOT, helm, objects, render
from tests.support.commands import paste, run
from tests.support.operator import condition
from tests.support.waiting import eventually

KINDS = ("ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding")


def is_refused(stack):
    try:
        stack.delete(dryRun=["All"])
    except ApiError as error:
        return error.status == 403
    return False


@pytest.fixture
def guarded(tenant, cluster):
    """A protected Stack, under the chart's policy for this namespace alone."""
    only = "--show-only=templates/deletion-protection.yaml"
    policy = helm("template", tenant.namespace, CHART, only, values={"namespaces": [tenant.namespace]})
    cluster.kubectl("create", "-f-", stdin=policy)
    stack = tenant.stack("web", NETWORK, deletionProtection=True)
    stack.ready()
    eventually(lambda: is_refused(stack))
    yield stack
    cluster.kubectl("delete", "-f-", stdin=policy)


def test_admission_refuses_the_delete_until_the_field_is_false(guarded, tenant, simulated):
    for policy in ("Background", "Foreground", "Orphan"):
        with pytest.raises(ApiError, match=r"Stack web has spec\.deletionProtection"):
            guarded.delete(propagationPolicy=policy)
    assert "deletionTimestamp" not in guarded.get()["metadata"]
    tenant.stack("other", NETWORK, parameters={"name": "other"}).delete().gone()
    guarded.edit(deletionProtection=False)
    guarded.delete().gone()
    assert "web" not in networks(simulated)


@pytest.mark.slow
def test_a_namespaces_delete_takes_the_other_stacks_and_waits(guarded, tenant, simulated, cluster):
    other = tenant.stack("zzz", NETWORK, parameters={"name": "other"})
    other.ready()
    cluster.request("DELETE", f"/api/v1/namespaces/{tenant.namespace}")
    guarded.waiting("DeletionProtected", timeout=60)
    other.gone()
    assert list(networks(simulated)) == ["web"]
    guarded.edit(deletionProtection=False)
    guarded.gone()
    assert networks(simulated) == {}


@pytest.mark.slow
def test_the_plain_manifests_have_the_policy_and_the_chart_can_leave_it_out():
    plain = objects((ROOT / "deploy/operator.yaml").read_text())
    assert all((kind, "hearth-deletion-protection") in plain for kind in KINDS)
    assert not any(kind in KINDS for kind, _ in render({"deletionProtection": {"admissionPolicy": False}}))


def test_without_the_policy_the_operator_holds_the_delete(tenant, simulated, hearth, cluster):
    stack = tenant.stack("web", NETWORK, deletionProtection=True)
    stack.ready()
    status = stack.delete().waiting("DeletionProtected")
    assert status["phase"] == "DELETE_IN_PROGRESS" and not condition(status, "Stalled")
    assert health(stack.get()).startswith("Suspended: The delete is held")
    assert "deletionProtection" in hearth.refused("abandon", "web", "--all")
    stack.annotate(abandon=status["ledgerId"], requestedAt="1")
    stack.until(lambda status: status.get("lastHandledReconcileAt"))
    assert list(networks(simulated)) == ["web"] and tenant.ledgers()

    stack.annotate(abandon=None, requestedAt="2")
    paste(cluster, hearth.advice("web")[-1])
    stack.gone()
    assert networks(simulated) == {}


@pytest.mark.slow
def test_a_delete_that_has_begun_stops_where_it_is(tenant, simulated, operator):
    stack = tenant.stack("web", NETWORK)
    port = foreign_port(simulated, stack.ready()["outputs"]["id"])
    stack.delete().stalled("InUse")
    stack.edit(deletionProtection=True)
    stack.waiting("DeletionProtected")
    simulated.delete("network", f"/ports/{port}")
    operator.restart()
    stack.annotate(requestedAt="1")
    stack.until(lambda status: status.get("lastHandledReconcileAt"))
    assert list(networks(simulated)) == ["web"]
    stack.edit(deletionProtection=False)
    stack.gone()
    assert networks(simulated) == {}


def test_a_stack_that_never_began_is_held_too(tenant):
    stack = tenant.stack("web", NETWORK, deletionProtection=True, suspend=True)
    stack.waiting("Suspended")
    stack.delete().waiting("DeletionProtected")
    stack.edit(deletionProtection=False)
    stack.gone()


@pytest.mark.parametrize("spec", ['{deletionProtection: "yes"}', "{deletionProtection: true, interval: x}"])
def test_a_spec_that_cannot_be_read_stays_protected(spec):
    metadata = {"name": "web", "deletionTimestamp": "2026-01-05T09:27:39Z"}
    stack = Stack.parse({"metadata": metadata, "spec": yaml.safe_load(spec)})
    assert stack.fault and stack.is_held


@pytest.mark.slow
def test_an_uninstall_takes_a_protected_stack_and_keeps_its_objects(guarded, tenant, simulated, cluster):
    try:
        assert run("uninstall", "--yes").code == 0
    finally:
        cluster.install_crds(manifests())
    assert guarded.get() is None and list(networks(simulated)) == ["web"] and tenant.ledgers()
