"""A wish to keep is heard however it is given, with the cluster's real garbage collector."""

import pytest

from hearth.cloud.markers import marker_of
from hearth.cloud.wire import Api
from hearth.engine.ledger import codec
from hearth.kube.ledgers.secrets import chunk_data
from hearth.kube.stacks.anchor import anchor_name
from tests.kube.templates import NETWORK, VOLUME, foreign_port, networks
from tests.support.operator import Tenant, hot
from tests.support.waiting import eventually

ANCHOR = anchor_name("web")
RETAINED = NETWORK | {"resources": {"net": NETWORK["resources"]["net"] | {"deletion_policy": "Retain"}}}
SOURCE = {"kind": "ConfigMap", "name": "templates", "path": "main.yaml"}


def orphan(stack):
    """Returns once only the anchor shows what kind of delete it is."""
    tenant = stack.tenant
    tenant.cluster.kubectl(
        "-n", tenant.namespace, "delete", "stack", stack.name, "--cascade=orphan", "--wait=false"
    )
    eventually(lambda: "orphan" not in (stack.get() or {"metadata": {}})["metadata"].get("finalizers", ()))
    return stack


def secrets(tenant):
    return [secret["metadata"]["name"] for secret in tenant.list("secrets")]


@pytest.mark.slow
def test_what_was_asked_while_the_operator_was_down_counts(cluster, namespace, operator, openstack):
    tenant = Tenant(cluster, namespace, openstack)
    stacks = {name: tenant.stack(name, VOLUME) for name in ("orphaned", "edited", "plain")}
    ids = {name: stack.ready(120)["outputs"]["id"] for name, stack in stacks.items()}
    operator.kill()
    orphan(stacks["orphaned"])
    disk = VOLUME["resources"]["disk"] | {"deletion_policy": "Retain"}
    stacks["edited"].edit(template=VOLUME | {"resources": {"disk": disk}})
    stacks["edited"].delete(), stacks["plain"].delete()
    operator.start()
    for stack in stacks.values():
        stack.gone(120)

    left = {volume["id"]: marker_of(volume) for volume in openstack.owned("volumes")}
    assert left == {ids["orphaned"]: None, ids["edited"]: None}
    assert secrets(tenant) == ["openstack"]
    for volume in left:
        openstack.delete(Api.VOLUME, f"/volumes/{volume}")


def test_an_orphaning_delete_retains_also_after_another_that_is_stuck(tenant, simulated):
    stack = tenant.stack("web", NETWORK)
    foreign_port(simulated, stack.ready()["outputs"]["id"])
    stack.delete(propagationPolicy="Foreground").stalled("InUse")
    orphan(stack).gone()
    assert list(networks(simulated)) == ["web"]
    assert secrets(tenant) == ["openstack"]


@pytest.mark.slow
def test_a_delete_of_the_namespace_does_not_wipe_the_trace(tenant, simulated, operator):
    stack = tenant.stack("web", NETWORK)
    stack.ready()
    with operator.frozen():
        orphan(stack)
        tenant.cluster.request("DELETE", f"/api/v1/namespaces/{tenant.namespace}")
        eventually(lambda: "deletionTimestamp" in tenant.get("secrets", ANCHOR)["metadata"])
    stack.gone()
    assert list(networks(simulated)) == ["web"]


@pytest.mark.parametrize(
    "change",
    [None, {"ownerReferences": None, "annotations": {"hearth-operator.io/stack-uid": "of-the-backup"}}],
    ids=["never made, as by an earlier release", "restored without its owner"],
)
def test_no_other_state_of_the_anchor_is_taken_for_that(tenant, simulated, operator, change):
    stack = tenant.stack("web", NETWORK)
    stack.ready()
    with operator.frozen():
        tenant.patch("secrets", ANCHOR, {"metadata": change}) if change else tenant.force_delete(
            "secrets", ANCHOR
        )
        stack.delete()
    stack.gone()
    assert networks(simulated) == {}
    assert secrets(tenant) == ["openstack"]


@pytest.mark.slow
def test_the_anchor_is_put_right_while_the_stack_lives_and_goes_with_it(tenant, operator):
    stack = tenant.stack("web", NETWORK)
    stack.ready()

    def owners():
        anchor = tenant.get("secrets", ANCHOR)
        return anchor and [owner["uid"] for owner in anchor["metadata"].get("ownerReferences", ())]

    own = [stack.get()["metadata"]["uid"]]
    tenant.patch("secrets", ANCHOR, {"metadata": {"ownerReferences": None}})
    eventually(lambda: owners() == own)
    tenant.force_delete("secrets", ANCHOR)
    eventually(lambda: owners() == own)

    with operator.frozen():
        tenant.force_delete("stacks", "web")
    eventually(lambda: not tenant.get("secrets", ANCHOR))
    [ledger] = tenant.ledgers()
    assert "deletionTimestamp" not in ledger["metadata"]


def test_an_anchor_that_is_restored_alone_does_not_hold_its_namespace(tenant):
    marks = {"annotations": {"hearth-operator.io/stack": "web"}, "finalizers": ["hearth-operator.io/anchor"]}
    tenant.create("secrets", {"metadata": {"name": ANCHOR} | marks})
    eventually(lambda: not tenant.get("secrets", ANCHOR))


@pytest.mark.slow
def test_an_orphaning_delete_still_retains_under_a_stack_that_claims_it(tenant, simulated):
    stack = tenant.stack("web", NETWORK)
    ledger_id = stack.ready()["ledgerId"]
    simulated.faults.stop(Api.NETWORK)
    orphan(stack).waiting("ServiceUnavailable")
    tenant.force_delete("stacks", "web")
    heir = tenant.stack("web", NETWORK, {"claim": ledger_id}, suspend=True)
    eventually(lambda: "Claimed" in {event["reason"] for event in heir.events()})
    simulated.faults.start(Api.NETWORK)
    heir.annotate(requestedAt="now")
    eventually(lambda: not tenant.ledgers())
    assert list(networks(simulated)) == ["web"]


def test_a_policy_counts_while_a_dependency_and_an_input_are_missing(tenant, simulated):
    stack = tenant.stack("web", NETWORK)
    stack.ready()
    tenant.put_config_map("site", {"policy": "Retain"})
    net = NETWORK["resources"]["net"] | {"deletion_policy": {"get_param": "policy"}}
    parameters = NETWORK["parameters"] | {"policy": {"type": "string"}}
    stack.edit(
        template={"parameters": parameters, "resources": {"net": net}},
        dependsOn=[{"name": "absent"}],
        parametersFrom=[
            {"name": "name", "secretKeyRef": {"name": "absent", "key": "name"}},
            {"name": "policy", "configMapKeyRef": {"name": "site", "key": "policy"}},
        ],
    )
    stack.waiting("DependencyNotReady")
    stack.delete().gone()
    assert list(networks(simulated)) == ["web"]


@pytest.mark.slow
@pytest.mark.parametrize("lost", ["the source", "an environment"])
def test_a_policy_in_the_source_of_a_suspended_stack_counts(tenant, simulated, operator, lost):
    tenant.put_config_map("templates", {"main.yaml": hot(NETWORK), "site.yaml": "{}"})
    stack = tenant.stack("web", source=SOURCE | {"environmentPaths": ["site.yaml"]})
    stack.ready()
    stack.edit(suspend=True)
    stack.waiting("Suspended")
    if lost == "the source":
        tenant.put_config_map("templates", {"main.yaml": hot(RETAINED)})
        eventually(lambda: policies(tenant) == ["Retain"])
    with operator.frozen():
        if lost == "the source":
            tenant.delete("configmaps", "templates")
        else:
            tenant.put_config_map("templates", {"main.yaml": hot(RETAINED), "site.yaml": None})
        stack.delete()
    stack.gone()
    assert list(networks(simulated)) == ["web"]


def policies(tenant):
    [ledger] = tenant.ledgers()
    return [record.policy for record in codec.decode({0: chunk_data(ledger)}).chunks[0]]
