import copy
import json
import re
import shutil

import pytest

from hearth.cli.commands.crds import manifests
from hearth.sandbox.kubernetes import ApiError, ControlPlane
from tests.deploy.values import EVERYTHING
from tests.kube.sources.flux import CRDS, ArtifactServer, Source, crd
from tests.kube.templates import NETWORK, foreign_port, networks
from tests.support.chart import CHART, ON_LOOPBACK, ROOT, helm
from tests.support.manual import CommandError, blocks, shell, text
from tests.support.operator import StackHandle, Tenant, hot
from tests.support.waiting import eventually

pytestmark = pytest.mark.timeout(600)

RELEASE = ("hearth", "--namespace=hearth-system")
ACCOUNT = "system:serviceaccount:hearth-system:hearth"
STACKS, SNAPSHOTS = "stacks.hearth-operator.io", "stacksnapshots.hearth-operator.io"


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
    assert left.split() == [
        f"customresourcedefinition.apiextensions.k8s.io/{each}" for each in (STACKS, SNAPSHOTS)
    ]
    assert networks(simulated) == {"web": made["id"]}

    install(cluster, ON_LOOPBACK)
    run_pod()
    stack.delete().gone()
    assert networks(simulated) == {}


def test_with_every_option_it_is_admitted_and_runs(bare_cluster, run_pod, simulated, tmp_path):
    cluster = bare_cluster
    cluster.install_crds(manifests())
    cluster.kubectl("apply", "-f", ROOT / "deploy/namespace.yaml")
    for name in EVERYTHING["namespaces"]:
        add_namespace(cluster, name)
    install(cluster, EVERYTHING, CHART, "--take-ownership")
    helm("lint", "--strict", CHART, values=EVERYTHING)
    admit_pod(cluster, "hearth-shard-7")
    admit_pod(cluster, "hearth-api")
    mounted = tmp_path / "clouds.yaml"
    mounted.write_text(json.dumps({"clouds": {"openstack": simulated.account.entry}}))
    pod = run_pod("hearth-shard-7", "--signal-listen=127.0.0.1:0", f"--service-credentials={mounted}")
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
    assert may(cluster, ACCOUNT, "create", STACKS) and may(
        cluster, ACCOUNT, "delete", STACKS
    )  # for snapshots
    for beyond in [
        ("deletecollection", STACKS),
        ("create", SNAPSHOTS),
        ("delete", SNAPSHOTS),
        ("update", "configmaps"),
        ("create", "pods"),
        ("list", "namespaces", ""),
        ("delete", "customresourcedefinitions.apiextensions.k8s.io", "", STACKS),
        ("patch", "customresourcedefinitions.apiextensions.k8s.io", "", "others.example.com"),
        ("create", "customresourcedefinitions.apiextensions.k8s.io", ""),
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
    first, _ = (Tenant(cluster, add_namespace(cluster, name), simulated) for name in ("first", "second"))
    cluster.request("POST", CRDS, crd("GitRepository"))
    install(cluster, ON_LOOPBACK | {"namespaces": ["first", "second"]})
    for namespace in ("", "default", "hearth-system"):
        assert not any(may(cluster, ACCOUNT, "list", kind, namespace) for kind in ("secrets", "pods", STACKS))
    assert not may(cluster, ACCOUNT, "patch", "customresourcedefinitions.apiextensions.k8s.io", "", STACKS)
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

    # Whoever names a RoleBinding can revoke it.
    cluster.kubectl("delete", "rolebinding", "hearth-stacks", "--namespace=second")
    eventually(lambda: "Namespace second is left out" in pod.log)
    first.stack("running", NETWORK, parameters={"name": "running"}).ready()
    assert pod.stop() == 0
    run_pod("hearth", "--watch-timeout=2s")
    first.stack("restarted", NETWORK, parameters={"name": "restarted"}).ready()


def test_the_deletes_in_a_listed_namespace_outlast_its_deletion(bare_cluster, run_pod, openstack):
    cluster = bare_cluster
    staying, going, empty = (add_namespace(cluster, name) for name in ("staying", "going", "empty"))
    install(cluster, ON_LOOPBACK | {"namespaces": [staying, going, empty]})
    pod, tenant = run_pod(), Tenant(cluster, going, openstack)
    stack = tenant.stack("web", NETWORK, outputsSecretName="out")
    port = foreign_port(openstack, stack.ready(90)["outputs"]["id"])
    # Kubernetes spends rounds on the Pods before it turns to the rest.
    metadata = {"name": "slow", "finalizers": ["example.com/hold"]}
    tenant.create("pods", {"metadata": metadata, "spec": {"containers": [{"name": "a", "image": "a"}]}})

    assert pod.stop() == 0
    cluster.kubectl("delete", "namespace", going, empty, "--wait=false")
    eventually(lambda: tenant.get("pods", "slow")["metadata"].get("deletionTimestamp"))
    tenant.patch("pods", "slow", {"metadata": {"finalizers": None}})
    eventually(
        lambda: "hearth-operator.io/stack" in str(cluster.request("GET", f"/api/v1/namespaces/{going}"))
    )
    cluster.kubectl("wait", f"namespace/{empty}", "--for=delete", "--timeout=2m")
    run_pod()
    assert port in str(stack.waiting("InUse", 90)["blockers"])

    openstack.delete("network", f"/ports/{port}")
    cluster.kubectl("wait", f"namespace/{going}", "--for=delete", "--timeout=4m")
    assert networks(openstack) == {}
    Tenant(cluster, staying, openstack).stack("empty", {"resources": {}}).ready(90)


def test_a_backup_restored_as_the_manual_says_can_be_applied_to_and_planned(
    bare_cluster, run_pod, openstack, tmp_path
):
    def manifest(name, **spec):
        reference = {"secretName": "openstack", "cloudName": "mycloud"}
        spec |= {"cloudCredentialsRef": reference, "template": hot(NETWORK), "outputsSecretName": name}
        stack = {"apiVersion": "hearth-operator.io/v1alpha1", "kind": "Stack", "spec": spec}
        (tmp_path / name).write_text(json.dumps(stack | {"metadata": {"name": name, "namespace": "team-a"}}))
        return tmp_path / name

    def apply(cluster, **spec):
        cluster.kubectl("apply", "-f", manifest("web", **spec))
        cluster.kubectl("apply", "--server-side", "-f", manifest("by-server", **spec))

    install(bare_cluster, ON_LOOPBACK)
    pod = run_pod()
    backup, restore, claim, audit = blocks("guides/backing-up.md", "Backup and restore")[:4]
    original = Tenant(bare_cluster, add_namespace(bare_cluster, "team-a"), openstack)
    entry = json.loads(openstack.clouds_yaml)["clouds"][openstack.cloud_name]
    original.put_secret("openstack", {"clouds.yaml": json.dumps({"clouds": {"mycloud": entry}})})
    apply(bare_cluster, parameters={"name": "before"}, deletionPolicy="Retain")
    owner = original.create("configmaps", {"metadata": {"name": "owner"}})["metadata"]
    reference = {"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": owner["uid"]}
    original.patch(
        "stacks", "web", {"metadata": {"ownerReferences": [reference]}, "spec": {"interval": "7m"}}
    )
    outputs = {name: StackHandle(original, name).ready(90)["outputs"] for name in ("web", "by-server")}
    shell(backup, bare_cluster, tmp_path)
    assert pod.stop() == 0

    with ControlPlane() as cluster:
        install(cluster, ON_LOOPBACK)
        run_pod(cluster=cluster)
        with pytest.raises(CommandError, match='namespaces "team-a" not found'):
            shell("hearth restore-backup -f team-a.yaml", cluster, tmp_path)
        shell(restore, cluster, tmp_path)
        assert "is restored" not in shell("hearth restore-backup -f team-a.yaml", cluster, tmp_path)
        tenant = copy.copy(original)
        tenant.cluster = cluster
        stacks = [StackHandle(tenant, name) for name in outputs]
        for stack in stacks:
            stack.stalled("OwnershipUnconfirmed")
        for stack in stacks:
            shell(claim.replace("web", stack.name), cluster, tmp_path)
        assert "0 that no ledger holds" in shell(audit, cluster, tmp_path)

        manifest("web", parameters={"name": "after"})
        plan = json.loads(shell("hearth plan -f web -o json", cluster, tmp_path))
        assert [(change["path"], change["action"]) for change in plan["changes"]] == [("net", "update")]
        apply(cluster, parameters={"name": "after"})
        for stack in stacks:
            assert stack.ready(90)["outputs"] == outputs[stack.name] == tenant.secret_texts(stack.name)
            network = openstack.get("network", f"/networks/{outputs[stack.name]['id']}")["network"]
            assert network["name"] == "after"
            assert stack.get()["spec"].get("deletionPolicy") != "Retain", (
                "the field that the manifest dropped"
            )
        assert stacks[0].get()["spec"]["interval"] == "7m", "the field that someone else set"
        for stack in stacks:
            stack.delete().gone(90)
    assert networks(openstack) == {}


@pytest.mark.parametrize("tool", ["helm", "kubectl"])
def test_an_uninstall_ends_without_the_operator_and_keeps_the_cloud_objects(
    bare_cluster, run_pod, openstack, tmp_path, tool
):
    cluster, section = bare_cluster, "Uninstall"
    (removal,) = re.findall(
        rf"`({tool} (?:uninstall|delete -k) [^`]+)`", text("guides/installing.md", section)
    )
    deploy = shutil.copytree(ROOT / "deploy", tmp_path / "deploy")
    lines = (deploy / "operator.yaml").read_text().splitlines(keepends=True)
    (deploy / "operator.yaml").write_text("".join(line for line in lines if "--deny-endpoint" not in line))

    def set_up():
        if tool == "helm":
            install(cluster, ON_LOOPBACK | {"namespaces": ["team-a"]})
        else:
            cluster.kubectl("apply", "-k", deploy)
        return run_pod()

    tenant = Tenant(cluster, add_namespace(cluster, "team-a"), openstack)
    pod = set_up()
    stack = tenant.stack("web", NETWORK)
    made = stack.ready(90)["outputs"]["id"]
    pod.kill()
    shell(removal, cluster, tmp_path)
    assert "deletionTimestamp" not in stack.get()["metadata"]
    assert not cluster.kubectl(
        "get", "clusterroles,clusterrolebindings", "-l", "app.kubernetes.io/name=hearth"
    )

    with pytest.raises(CommandError, match="would remove 1 Stack"):
        shell("hearth uninstall", cluster, tmp_path)
    if tool == "helm":
        cluster.kubectl("delete", "crd", STACKS, "--wait=false")
    assert "1 ledger" in shell(blocks("guides/installing.md", section)[0], cluster, tmp_path)
    assert not cluster.kubectl("get", "crd")
    assert not any(secret["metadata"].get("finalizers") for secret in tenant.list("secrets"))
    assert networks(openstack) == {"web": made}

    set_up()
    stack = tenant.stack("web", NETWORK)
    stack.stalled("OwnershipUnconfirmed", 90)
    shell("hearth claim web -n team-a", cluster, tmp_path)
    assert stack.ready(90)["outputs"]["id"] == made
    stack.delete().gone(90)
    assert networks(openstack) == {}


def test_the_operator_upgrades_its_crd_but_never_takes_a_newer_one_back(bare_cluster, run_pod):
    cluster, path = bare_cluster, f"{CRDS}/{STACKS}"
    kinds = "GitRepository, OCIRepository, Bucket]"
    older = manifests().replace(kinds, "]")
    cluster.kubectl("apply", "-f", "-", stdin=older)
    cluster.kubectl("apply", "-k", ROOT / "deploy")
    assert "OCIRepository'" not in str(cluster.request("GET", path)["spec"])
    assert run_pod().stop() == 0
    assert "OCIRepository'" in str(cluster.request("GET", path)["spec"])

    cluster.kubectl("apply", "-f", "-", stdin=older)
    cluster.kubectl("annotate", "--overwrite", "crd", STACKS, "hearth-operator.io/release=99.0.0")
    run_pod()
    assert "OCIRepository'" not in str(cluster.request("GET", path)["spec"])
