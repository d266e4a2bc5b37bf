"""The chart, rendered by real Helm, and the identity and arguments that it gives the operator."""

import json
import os
import subprocess
from pathlib import Path

import yaml

from hearth.sandbox.kubernetes.programs import program

ROOT = Path(__file__).resolve().parents[2]
CHART = ROOT / "charts/hearth"
# The test clouds are on loopback.
ON_LOOPBACK = {"endpoints": {"deny": []}}


class HelmError(Exception):
    pass


def helm(*arguments, values=None, cluster=None):
    """Without `cluster` it can reach none."""
    given = ("--values=-",) if values else ()
    result = subprocess.run(
        [program("helm"), *arguments, *given],
        input=json.dumps(values),
        env=os.environ | {"KUBECONFIG": os.fspath(cluster.kubeconfig if cluster else os.devnull)},
        capture_output=True,
        text=True,
        check=False,
    )
    if result.returncode:
        raise HelmError(result.stdout + result.stderr)
    return result.stdout


def objects(text):
    """By kind and name."""
    found = filter(None, yaml.load_all(text, yaml.CSafeLoader))
    return {(each["kind"], each["metadata"]["name"]): each for each in found}


def render(values=None):
    return objects(helm("template", "hearth", CHART, "--namespace=hearth-system", values=values))


def container(deployment):
    return deployment["spec"]["template"]["spec"]["containers"][0]


class Installation:
    """What a kubelet would give a Deployment's pod: `kubeconfig` is its service account's."""

    def __init__(self, cluster, deployment):
        namespace = deployment["metadata"]["namespace"]
        account = deployment["spec"]["template"]["spec"]["serviceAccountName"]
        path = f"/api/v1/namespaces/{namespace}/serviceaccounts/{account}/token"
        token = cluster.request("POST", path, {"spec": {"expirationSeconds": 86400}})["status"]["token"]
        self.namespace = namespace
        self.kubeconfig = cluster.kubeconfig_for(token, namespace)
        self.arguments = [
            argument.replace("$(POD_IP)", "127.0.0.1").replace("=0.0.0.0:", "=127.0.0.1:")
            for argument in container(deployment)["args"]
        ]


def install(cluster, name="hearth", **values):
    """The chart's service account and roles, in the namespace NAME-system. Far quicker than Helm."""
    namespace = f"{name}-system"
    values = ON_LOOPBACK | {"crds": {"install": False}, "rbac": {"aggregate": False}} | values
    rendered = helm("template", name, CHART, f"--namespace={namespace}", values=values)
    cluster.request("POST", "/api/v1/namespaces", {"metadata": {"name": namespace}})
    for each in filter(None, yaml.load_all(rendered, yaml.CSafeLoader)):
        if each["kind"].endswith(("ServiceAccount", "Role", "Binding")):
            root = "/api/v1" if each["apiVersion"] == "v1" else f"/apis/{each['apiVersion']}"
            scope = f"/namespaces/{each['metadata']['namespace']}" if "namespace" in each["metadata"] else ""
            cluster.request("POST", f"{root}{scope}/{each['kind'].lower()}s", each)
    installation = Installation(cluster, objects(rendered)["Deployment", name])
    if api := objects(rendered).get(("Deployment", f"{name}-api")):
        installation.api = Installation(cluster, api)
    return installation
