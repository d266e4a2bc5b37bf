import json
import shutil

import pytest

from hearth.cli.crds import manifests
from hearth.sandbox.kubernetes import ApiError, ControlPlane
from tests.deploy.values import EVERYTHING
from tests.gitops.flux import CRDS, ArtifactServer, Source, crd
from tests.kube.templates import NETWORK, networks
from tests.support.chart import CHART, ON_LOOPBACK, ROOT, helm
from tests.support.operator import StackHandle, Tenant, hot
from tests.support.waiting import eventually

pytestmark = pytest.mark.timeout(600)

RELEASE = ("hearth", "--namespace=hearth-system")
ACCOUNT = "system:serviceaccount:hearth-system:hearth"
STACKS = "stacks.hearth-operator.io"


def install(cluster, values=None, chart=CHART, *options):
    helm(
        "upgrade",
        "--install",
        "--create-namespace",
        *RELEASE,
        chart,
        *options,
        values=values,
        cluster=cluster,
    )


def add_namespace(cluster, name):
    cluster.request("POST", "/api/v1/namespaces", {"metadata": {"name": name}})
    return name


def may(cluster, user, verb, resource, namespace="default", name=""):
    resource, _, subresource = resource.partition("/")
    resource, _, group = resource.partition(".")
    what = {"verb": verb, "group": group, "resource": resource, "subresource": subresource}
    spec = {"user": user, "resourceAttributes": what | {"namespace": namespace, "name": name}}
    reply = cluster.request("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", {"spec": spec})
    return reply["status"]["allowed"]


def admit_pod(cluster, deployment):
    """Restricted Pod Security admits it, and would refuse a laxer one."""
    found = cluster.request("GET", f"/apis/apps/v1/namespaces/hearth-system/deployments/{deployment}")
    pod = {"metadata": {"name": "trial"}, "spec": found["spec"]["template"]["spec"]}
    cluster.request("POST", "/api/v1/namespaces/hearth-system/pods?dryRun=All", pod)
    pod["spec"]["containers"][0]["securityContext"] = {}
    with pytest.raises(ApiError, match="violates PodSecurity"):
        cluster.request("POST", "/api/v1/namespaces/hearth-system/pods?dryRun=All", pod)


def test_a_stack_lives_through_an_upgrade_an_uninstall_and_a_new_install(
    bare_cluster, run_pod, simulated, tmp_path
):
    cluster, earlier = bare_cluster, shutil.copytree(CHART, tmp_path / "earlier")
    old_crd = earlier / "files/crds/stacks.yaml"
    old_crd.write_text(old_crd.read_text().replace("GitRepository, OCIRepository, Bucket]", "]"))
    install(cluster, None, earlier)
    pod = run_pod()
    tenant = Tenant(cluster, "default", simulated)
    stack, from_git = tenant.stack("web", NETWORK), {"kind": "GitRepository", "name": "a", "path": "b"}
    stack.until(lambda status: "--deny-endpoint 127.0.0.0/8" in str(status.get("blockers")))
    with pytest.raises(ApiError, match="Unsupported value"):
        tenant.stack("git", source=from_git)

    install(cluster, ON_LOOPBACK)
    assert pod.stop() == 0
    pod = run_pod()
    made = stack.ready()["outputs"]
    tenant.stack("git", source=from_git).waiting("SourceNotReady")

    assert pod.stop() == 0
    helm("uninstall", *RELEASE, cluster=cluster)
    kinds = "crd,clusterroles,clusterrolebindings,roles,rolebindings,deployments,services,sa,pdb"
    left = cluster.kubectl("get", kinds, "-A", "-l", "app.kubernetes.io/name=hearth", "-o", "name")
    assert left.split() == [f"customresourcedefinition.apiextensions.k8s.io/{STACKS}"]
    assert networks(simulated) == {"web": made["id"]}

    install(cluster, ON_LOOPBACK)
    run_pod()
    stack.delete().gone()
    assert networks(simulated) == {}


def test_with_every_option_it_is_admitted_and_runs(bare_cluster, run_pod):
    cluster = bare_cluster
    cluster.install_crds(manifests())
    cluster.kubectl("apply", "-f", ROOT / "deploy/namespace.yaml")
    for name in EVERYTHING["namespaces"]:
        add_namespace(cluster, name)
    install(cluster, EVERYTHING, CHART, "--take-ownership")
    helm("lint", "--strict", CHART, values=EVERYTHING)
    admit_pod(cluster, "hearth-shard-7")
    pod = run_pod("hearth-shard-7", "--signal-listen=127.0.0.1:0")
    lease = cluster.request("GET", "/apis/coordination.k8s.io/v1/namespaces/hearth-system/leases/hearth-7")
    assert lease["spec"]["holderIdentity"]
    assert pod.stop() == 0
    assert {json.loads(line)["level"].lower() for line in pod.log.splitlines()} == {"info"}


def test_the_plain_manifests_install_with_no_more_rights_than_needed(bare_cluster, run_pod, simulated):
    cluster = bare_cluster
    cluster.kubectl("apply", "-k", ROOT / "deploy")
    admit_pod(cluster, "hearth")
    run_pod()
    Tenant(cluster, "default", simulated).stack("web", NETWORK).until(lambda status: status.get("blockers"))

    leases = "leases.coordination.k8s.io"
    assert may(cluster, ACCOUNT, "update", leases, "hearth-system", "hearth")
    for beyond in [
        ("create", STACKS),
        ("delete", STACKS),
        ("update", "configmaps"),
        ("create", "pods"),
        ("list", "namespaces", ""),
        ("patch", "customresourcedefinitions.apiextensions.k8s.io", "", STACKS),
        ("get", leases, "kube-system"),
        ("update", leases, "hearth-system", "another"),
    ]:
        assert not may(cluster, ACCOUNT, *beyond), beyond

    for role in ("view", "edit", "admin"):
        cluster.kubectl("create", "rolebinding", role, f"--clusterrole={role}", f"--user={role}")
    eventually(lambda: may(cluster, "view", "list", STACKS) and may(cluster, "admin", "create", STACKS))
    assert may(cluster, "edit", "patch", STACKS)
    assert not may(cluster, "edit", "patch", f"{STACKS}/status")
    assert not may(cluster, "view", "patch", STACKS)
    assert not may(cluster, "view", "get", "secrets")


def test_listed_namespaces_are_served_and_no_others_can_be_read(bare_cluster, run_pod, simulated):
    cluster = bare_cluster
    first, second = (Tenant(cluster, add_namespace(cluster, name), simulated) for name in ("first", "second"))
    cluster.request("POST", CRDS, crd("GitRepository"))
    install(cluster, ON_LOOPBACK | {"namespaces": ["first", "second"]})
    for namespace in ("", "default", "hearth-system"):
        assert not any(may(cluster, ACCOUNT, "list", kind, namespace) for kind in ("secrets", STACKS))
    pod = run_pod("hearth", "--watch-timeout=2s")

    with ArtifactServer() as server:
        source = Source(first, server).create()
        stack = first.stack("web", source=source.spec(), outputsSecretName="out")
        stack.waiting("SourceNotReady")
        source.publish({"main.yaml": hot(NETWORK)})
        assert stack.ready()["outputs"] == first.secret_texts("out")
        eventually(stack.events)
        stack.delete().gone()
    assert first.ledgers() == []

    # A namespace's RoleBinding goes with it, before its Stacks can.
    doomed = second.stack("web", NETWORK)
    doomed.ready()
    with pod.frozen():
        cluster.request("DELETE", "/api/v1/namespaces/second")
        eventually(lambda: not may(cluster, ACCOUNT, "get", STACKS, "second"))
    eventually(lambda: "Namespace second is left out" in pod.log)
    first.stack("running", NETWORK, parameters={"name": "running"}).ready()
    assert pod.stop() == 0
    run_pod("hearth", "--watch-timeout=2s")
    first.stack("restarted", NETWORK, parameters={"name": "restarted"}).ready()

    grant = "--clusterrole=hearth-stacks", "--serviceaccount=hearth-system:hearth"
    cluster.kubectl("create", "clusterrolebinding", "hearth-rescue", *grant)
    doomed.gone()
    assert set(networks(simulated)) == {"running", "restarted"}


def test_a_backup_is_restored_as_the_manual_says(bare_cluster, run_pod, simulated):
    install(bare_cluster, ON_LOOPBACK)
    pod = run_pod()
    with ControlPlane() as new_cluster:
        original = Tenant(bare_cluster, add_namespace(bare_cluster, "team-a"), simulated)
        status = original.stack("web", NETWORK, outputsSecretName="out").ready()
        backup = bare_cluster.kubectl("-n", "team-a", "get", "secrets,configmaps,stacks", "-o", "yaml")
        assert pod.stop() == 0

        install(new_cluster, ON_LOOPBACK)
        add_namespace(new_cluster, "team-a")
        new_cluster.kubectl("create", "-f", "-", stdin=backup)
        run_pod(cluster=new_cluster)
        stack = StackHandle(Tenant(new_cluster, "team-a", simulated), "web")
        stack.stalled("OwnershipUnconfirmed")
        stack.annotate(claim=status["ledgerId"])
        assert stack.ready()["outputs"] == status["outputs"]
        eventually(lambda: stack.tenant.secret_texts("out") == status["outputs"])
        stack.delete().gone()
    assert networks(simulated) == {}


def test_deleting_the_plain_manifests_at_once_deletes_nothing_in_the_cloud(bare_cluster, run_pod, simulated):
    cluster = bare_cluster
    install(cluster, ON_LOOPBACK)
    pod, tenant = run_pod(), Tenant(cluster, "default", simulated)
    made = tenant.stack("web", NETWORK).ready()["outputs"]["id"]
    assert pod.stop() == 0
    cluster.kubectl("delete", "-k", ROOT / "deploy", "--wait=false")
    cluster.kubectl("wait", "namespace/hearth-system", "--for=delete", "--timeout=2m")
    assert tenant.get("stacks", "web")["metadata"]["deletionTimestamp"]

    cluster.kubectl("apply", "-k", ROOT / "deploy")
    run_pod()
    cluster.kubectl("wait", f"crd/{STACKS}", "--for=delete", "--timeout=2m")
    assert (networks(simulated), len(tenant.ledgers())) == ({"web": made}, 1)
