import json
from contextlib import suppress

import pytest

from hearth.kube.client import replies
from hearth.kube.client.api import CONFIG_MAPS, Kube
from hearth.kube.client.config import Connection
from hearth.kube.client.errors import KubeError
from hearth.kube.leadership.leases import LABELS, LEASES, read_leases
from hearth.sandbox.kubernetes import SandboxError
from tests.kube.replicas import metric
from tests.kube.templates import ECHO, NETWORK, networks
from tests.support.commands import Hearth
from tests.support.operator import Tenant, condition, hot

MEGABYTE = "x" * 1_000_000


def deep(key="a"):
    return f'{{"{key}":' * 1200 + "{}" + "}" * 1200


def patch_with_text(tenant, kind, name, patch, *flags):
    """Python's own encoder could not write these patches, nor its decoder read the replies."""
    tenant.cluster.kubectl("patch", kind, name, "-n", tenant.namespace, "--type=merge", "-p", patch, *flags)


def deepen(tenant, name):
    patch_with_text(tenant, "stack", name, f'{{"spec":{{"parameters":{{"p":{deep()}}}}}}}')


def deepen_managed_fields(tenant, kind, name):
    entry = '"manager":"m","operation":"Apply","apiVersion":"v1","fieldsType":"FieldsV1"'
    patch_with_text(
        tenant, kind, name, f'{{"metadata":{{"managedFields":[{{{entry},"fieldsV1":{deep("f:a")}}}]}}}}'
    )


def kubectl_wait(tenant, name, what):
    tenant.cluster.kubectl("wait", "stack", name, "-n", tenant.namespace, f"--for={what}", "--timeout=60s")


def cause(stack):
    return condition(stack.stalled("InvalidTemplate"), "Stalled")["message"]


def taking(count, kind, **ref):
    names = [f"p{number}" for number in range(count)]
    return {
        "template": {"parameters": {name: {"type": "string"} for name in names}},
        "parametersFrom": [{"name": name, kind: ref} for name in names],
    }


@pytest.fixture
def tenant(cluster, namespace, operator, _cloud_in_use):
    made = Tenant(cluster, namespace, _cloud_in_use)
    yield made
    # Clearing lists whole Stacks.
    for name in cluster.kubectl("get", "stacks", "-n", namespace, "-o", "name").split():
        with suppress(SandboxError):
            patch_with_text(made, *name.split("/"), '{"spec":{"parameters":null}}')
    made.clear()


@pytest.mark.slow
def test_a_deep_parameter_stalls_its_own_stack_which_can_still_be_deleted(
    tenant, operator, openstack, tmp_path
):
    stacks = [
        tenant.stack("gone", NETWORK, parameters={"name": "gone"}),
        tenant.stack("kept", NETWORK, parameters={"name": "kept"}, deletionPolicy="Retain"),
        tenant.stack("marked", NETWORK, parameters={"name": "marked"}),
    ]
    for stack in stacks:
        stack.ready()
    manifest = stacks[0].get()
    deepen(tenant, "gone"), deepen(tenant, "kept"), deepen(tenant, "marked")
    retaining = NETWORK | {"resources": {"net": NETWORK["resources"]["net"] | {"deletion_policy": "Retain"}}}
    patch_with_text(tenant, "stack", "marked", json.dumps({"spec": {"template": hot(retaining)}}))
    kubectl_wait(tenant, "kept", "condition=Stalled")
    operator.restart()

    tenant.stack("after", ECHO, parameters={"word": "a"}, dependsOn=[{"name": "gone"}])
    tenant.stack("other", NETWORK, parameters={"name": "other"}).ready()
    kubectl_wait(tenant, "gone", "condition=Stalled")
    hearth = Hearth(tenant.namespace)
    [blocker] = hearth("why", "gone", "-o", "json").json["blockers"]
    assert blocker["reason"] == "InvalidTemplate"
    assert blocker["message"] == "spec.parameters.p is nested more than 200 levels deep."
    assert "net" in hearth.ok("tree", "gone").out and "net" in hearth.ok("graph", "gone").out
    hearth.ok("retry", "gone")
    (tmp_path / "stack.json").write_text(json.dumps(manifest))
    assert "No changes" in hearth.ok("plan", "-f", tmp_path / "stack.json").out

    tenant.delete("stacks", "after")
    tenant.cluster.kubectl(
        "delete", "stack", "gone", "kept", "marked", "-n", tenant.namespace, "--timeout=60s"
    )
    assert networks(openstack).keys() == {"kept", "marked", "other"}


@pytest.mark.slow
def test_deep_managed_fields_on_any_object_are_passed_over(tenant):
    tenant.put_config_map("words", {"word": "one"})
    ref = {"name": "word", "configMapKeyRef": {"name": "words", "key": "word"}}
    stack = tenant.stack("web", ECHO, parametersFrom=[ref])
    stack.ready()
    deepen_managed_fields(tenant, "secret", "openstack")
    deepen_managed_fields(tenant, "configmap", "words")
    patch_with_text(tenant, "configmap", "words", '{"data":{"word":"two"}}')
    stack.until(lambda status: status["outputs"] == {"word": "two"})
    stack.delete().gone()


@pytest.mark.slow
def test_a_status_that_someone_else_wrote_is_replaced(tenant, operator):
    stack = tenant.stack("web", ECHO, parameters={"word": "a"})
    stack.ready()
    stalled = {"type": "Stalled", "status": "True", "reason": "A", "message": "B"}
    status = {
        "conditions": [stalled | {"lastTransitionTime": "2026-01-01t00:00:00z"}],
        "blockers": [{"path": "a"}],
        "outputs": "DEEP",
    }
    patch = json.dumps({"status": status}).replace('"DEEP"', deep())
    patch_with_text(tenant, "stack", "web", patch, "--subresource=status")
    hearth = Hearth(tenant.namespace)
    hearth.ok("why", "web"), hearth.ok("tree", "web"), hearth.ok("retry", "web")
    kubectl_wait(tenant, "web", "condition=Ready")
    assert stack.status["outputs"] == {"word": "a"} and metric(operator, "hearth_stacks") >= 1


@pytest.mark.slow
def test_every_use_of_a_value_counts_toward_one_limit(tenant):
    tenant.put_secret("big", {"key": MEGABYTE})
    tenant.put_config_map("big", {"key": MEGABYTE})
    tenant.stack("base", ECHO, parameters={"word": MEGABYTE[:100_000]})
    refused = [
        tenant.stack("secret", **taking(256, "secretKeyRef", name="big", key="key")),
        tenant.stack("map", **taking(256, "configMapKeyRef", name="big", key="key")),
        tenant.stack("output", **taking(256, "stackOutputRef", name="base", output="word")),
    ]
    tenant.stack("within", **taking(10, "configMapKeyRef", name="big", key="key")).ready()
    for stack in refused:
        assert "--max-parameter-bytes" in cause(stack)
        stack.delete().gone()


@pytest.mark.parametrize(
    "more",
    [
        {"items": [{"key": "big", "path": f"f{number}"} for number in range(200)]},
        {"environmentPaths": ["big"] * 200},
    ],
    ids=["files", "environments"],
)
@pytest.mark.slow
def test_every_use_of_a_config_maps_key_counts_toward_the_templates_size(tenant, more):
    tenant.put_config_map("source", {"big": MEGABYTE, "main.yaml": hot(NETWORK)})
    stack = tenant.stack("web", source={"kind": "ConfigMap", "name": "source", "path": "main.yaml", **more})
    assert "--max-template-bytes" in cause(stack)
    assert tenant.ledgers() == []


def test_a_deep_adoption_file_is_refused_before_it_reaches_the_ledger(tenant):
    data = '{"a":' * 900 + "1" + "}" * 900
    tenant.put_secret("from", {"adoption.json": f'{{"resources":{{"net":{{"id":"1","data":{data}}}}}}}'})
    stack = tenant.stack("web", NETWORK, adoptFrom={"secretName": "from"})
    assert cause(stack) == "adoption.json in Secret from is nested more than 200 levels deep."


async def test_a_lease_from_the_year_zero_counts_as_never_renewed(cluster, namespace):
    spec = {"renewTime": "0000-01-01T00:00:00.000000Z"}
    async with Kube(Connection()) as kube:
        await kube.create(LEASES.path(namespace), {"metadata": {"name": "a", "labels": LABELS}, "spec": spec})
        assert [lease.renewed_at for lease in await read_leases(kube, namespace)] == [0]


async def test_a_list_of_large_objects_comes_in_smaller_pages(cluster, namespace, monkeypatch):
    names, path = [f"map-{number}" for number in range(9)], CONFIG_MAPS.path(namespace)
    async with Kube(Connection()) as kube:
        for name in names:
            await kube.create(path, {"metadata": {"name": name, "annotations": {"a": "x" * 10_000}}})
        monkeypatch.setattr(replies, "LARGEST", 35_000)
        assert [found["metadata"]["name"] async for found in kube.each(path, metadata_only=True)] == names
        monkeypatch.setattr(replies, "LARGEST", 5000)
        with pytest.raises(KubeError, match="an object is larger than"):
            await kube.get(CONFIG_MAPS.path(namespace, names[0]))
