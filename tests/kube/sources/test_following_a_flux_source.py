import pytest

from hearth.sandbox.kubernetes import ApiError
from tests.kube.sources.flux import GROUP, Source
from tests.kube.templates import NETWORK, networks
from tests.support.chart import ROOT
from tests.support.commands import Hearth
from tests.support.operator import StackHandle, condition, hot
from tests.support.waiting import eventually

SAYS = hot(
    {
        "resources": {"word": {"type": "OS::Heat::Value", "properties": {"value": {"get_file": "word.txt"}}}},
        "outputs": {"word": {"value": {"get_attr": ["word", "value"]}}},
    }
)


def saying(word):
    return {"main.yaml": SAYS, "word.txt": word}


def says(stack, word):
    return stack.until(
        lambda status: (
            status.get("outputs") == {"word": word} and condition(status, "Ready")["status"] == "True"
        )
    )


def waits(stack, words):
    status = stack.until(lambda status: words in condition(status, "Ready").get("message", ""))
    assert condition(status, "Ready")["reason"] == "SourceNotReady"
    assert not condition(status, "Stalled")


@pytest.mark.slow
def test_a_deeply_nested_source_does_not_hide_changes_to_others(tenant, server, install_flux, cluster):
    install_flux()
    source = Source(tenant, server).create()
    source.publish(saying("one"))
    stack = tenant.stack("web", source=source.spec())
    says(stack, "one")
    head = f'"apiVersion":"{GROUP}/v1","kind":"GitRepository","metadata":{{"name":"deep"}}'
    manifest = f'{{{head},"spec":' + '{"a":' * 1200 + "1" + "}" * 1201
    cluster.kubectl("create", "-n", tenant.namespace, "-f", "-", stdin=manifest)
    try:
        for word in ("two", "three"):
            source.publish(saying(word))
            says(stack, word)
    finally:
        cluster.kubectl("delete", "gitrepository", "deep", "-n", tenant.namespace)


@pytest.mark.slow
def test_the_crd_the_source_and_the_artifact_may_each_come_late(tenant, server, install_flux):
    source = Source(tenant, server, "Bucket")  # No other test installs this kind.
    stack = tenant.stack("web", source=source.spec())
    waits(stack, "install Flux")
    install_flux("Bucket")
    source.create().report(conditions=[{"type": "Ready", "status": "False", "message": "access denied"}])
    waits(stack, "Bucket repo has no artifact yet: access denied")
    source.publish(saying("one"))
    says(stack, "one")
    source.delete()
    waits(stack, "Bucket repo does not exist.")
    stack.delete().gone()


def test_a_new_artifact_flows_through_and_other_files_change_nothing(tenant, server, install_flux):
    install_flux("OCIRepository")
    source = Source(tenant, server, "OCIRepository").create()
    source.publish(saying("one"))
    stack = tenant.stack("web", source=source.spec())
    says(stack, "one")
    source.publish(saying("two"))
    revision = says(stack, "two")["lastAppliedRevision"]

    source.publish(saying("two") | {"video.bin": bytes(5 * 2**20), "broken.yaml": "["})
    stack.annotate(requestedAt="1")
    status = stack.until(lambda status: status.get("lastHandledReconcileAt") == "1")
    assert (status["lastAttemptedRevision"], condition(status, "Ready")["status"]) == (revision, "True")
    assert len(server.requests) == 3

    source.publish({"main.yaml": SAYS})
    assert "word.txt" in stack.stalled("InvalidTemplate")["blockers"][0]["message"]


@pytest.mark.slow
def test_a_wrong_download_is_not_used_and_is_tried_again(tenant, server, install_flux, simulated):
    install_flux()
    source = Source(tenant, server).create()
    right = server.files[source.publish({"main.yaml": hot(NETWORK)})]
    other = server.files[source.publish(saying("swapped"))]
    path = source.publish({"main.yaml": hot(NETWORK)}, served=other)
    stack = tenant.stack("web", source=source.spec())
    waits(stack, "does not match its digest")
    assert "kubectl describe gitrepository repo" in Hearth(tenant.namespace).advice("web")[0]
    server.files[path] = right
    stack.ready()
    assert list(networks(simulated)) == ["web"]

    server.open.clear()
    late = source.publish(saying("late"))
    eventually(lambda: late in server.requests)
    stack.delete().gone()
    assert networks(simulated) == {}


def test_the_example_runs_and_a_checkout_plans_as_its_artifact_does(tenant, server, install_flux):
    install_flux()
    example, hearth = ROOT / "examples/flux/office.yaml", Hearth(tenant.namespace)
    tenant.cluster.kubectl("apply", "-n", tenant.namespace, "-f", example)
    stack = StackHandle(tenant, "office")
    stack.edit(approval="Always")
    files = {str(path.relative_to(ROOT)): path.read_bytes() for path in ROOT.glob("examples/**/*.yaml")}
    Source(tenant, server, name="infrastructure").publish(files)
    plan = stack.waiting("ApprovalRequired")["plan"]["id"]

    assert "--source FOLDER" in hearth.refused("plan", "-f", example)
    assert hearth.ok("plan", "-f", example, "--source", ROOT, "-o", "json").json["id"] == plan
    stack.annotate(approve=plan)
    assert stack.ready()["outputs"] == {"gateway": "10.40.0.1"}


def test_items_are_refused_where_they_would_be_ignored(tenant):
    source = {"kind": "Bucket", "name": "a", "path": "b", "items": [{"key": "c", "path": "d"}]}
    with pytest.raises(ApiError, match="items is for a ConfigMap only"):
        tenant.stack("web", source=source)
