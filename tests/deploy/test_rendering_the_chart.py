import json
import shutil
import subprocess
import sys
import tomllib

import pytest
import yaml

from hearth.cloud.login.guard import Guard
from tests.deploy.values import EVERYTHING
from tests.support.chart import CHART, ROOT, HelmError, container, render


@pytest.fixture(scope="module")
def default():
    return render()


@pytest.fixture(scope="module")
def everything():
    return render(EVERYTHING)


def generate(root, *options):
    command = [sys.executable, root / "deploy/generate.py", *options]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def selects(selector, deployment):
    return selector.items() <= deployment["spec"]["template"]["metadata"]["labels"].items()


def test_no_generated_file_is_stale():
    result = generate(ROOT, "--check")
    assert result.returncode == 0, result.stdout + result.stderr


def test_a_change_to_a_source_makes_its_copies_stale(tmp_path):
    for folder in ("crds", "charts", "deploy"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    for name, addition in {
        "crds/stacks.yaml": "# new\n",
        "charts/hearth/values.yaml": "replicas: 3\n",
    }.items():
        (tmp_path / name).write_text((ROOT / name).read_text() + addition)
    result = generate(tmp_path, "--check")
    stale = {line.split()[0] for line in result.stdout.splitlines()}
    assert stale == {
        "charts/hearth/files/crds/stacks.yaml",
        "deploy/crds/stacks.yaml",
        "deploy/operator.yaml",
    }
    assert result.returncode == 1


def test_the_chart_has_the_packages_version_and_the_repositorys_crd(default):
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert container(default["Deployment", "hearth"])["image"] == f"hearth:{version}"
    source = yaml.load((ROOT / "crds/stacks.yaml").read_text(), yaml.CSafeLoader)
    assert default["CustomResourceDefinition", "stacks.hearth-operator.io"]["spec"] == source["spec"]


def test_by_default_the_chart_denies_loopback_and_no_other_range(default):
    flags = [argument.partition("=") for argument in container(default["Deployment", "hearth"])["args"]]
    guard = Guard(
        *([value for flag, _, value in flags if flag == f"--{k}-endpoint"] for k in ("allow", "deny"))
    )
    loopback, others = (
        ["127.0.0.1", "127.9.9.9", "::1", "::ffff:127.0.0.1"],
        ["10.0.0.1", "203.0.113.7", "fd00::1"],
    )
    assert [address for address in loopback + others if guard.refusal("cloud", address)] == loopback


def test_values_become_flags(everything):
    arguments = container(everything["Deployment", "hearth-shard-blue"])["args"]
    assert {
        "--shard=blue",
        "--namespace=team-a",
        "--namespace=2026",
        "--max-template-bytes=8388608",
        "--settle-time=2m",
        "--log-format=json",
        "--allow-endpoint=*.cloud.example.com",
        "--allow-in-cluster=*.openstack.svc.cluster.local",
        "--artifact-endpoint=source-controller.flux-system.svc.cluster.local",
        "--proxy=http://proxy.example.com:3128",
        "--no-proxy=10.0.0.0/8",
        "--forbid-insecure-tls",
        "--signal-url=https://signals.example.com",
        "--signal-advertise=$(POD_IP):8081",
    } <= set(arguments)
    assert not any("--shard" in flag for flag in container(everything["Deployment", "hearth"])["args"])


def test_each_shard_has_its_own_pods_and_the_services_reach_them_all(everything):
    deployments = {name: each for (kind, name), each in everything.items() if kind == "Deployment"}
    assert len(deployments) == 4
    for name in deployments:
        for kind in ("Deployment", "PodDisruptionBudget"):
            selector = everything[kind, name]["spec"]["selector"]["matchLabels"]
            assert [other for other, each in deployments.items() if selects(selector, each)] == [name]

    policy = everything["NetworkPolicy", "hearth"]["spec"]
    (signals,) = [rule for rule in policy["ingress"] if rule["ports"] == [{"port": 8081}]]
    assert {"podSelector": policy["podSelector"]} in signals["from"]
    assert {"ports": [{"port": 8081}], "to": [{"podSelector": policy["podSelector"]}]} in policy["egress"]
    api = deployments.pop("hearth-api")
    assert any(
        selects(peer["podSelector"]["matchLabels"], api) for peer in signals["from"] if "podSelector" in peer
    )
    assert selects(everything["Service", "hearth-api"]["spec"]["selector"], api)
    assert not selects(everything["Service", "hearth-signals"]["spec"]["selector"], api)
    for deployment in deployments.values():
        assert selects(policy["podSelector"]["matchLabels"], deployment)
        ports = {port["name"]: port["containerPort"] for port in container(deployment)["ports"]}
        for name, flag in {"hearth-signals": "--signal-listen", "hearth-metrics": "--listen"}.items():
            service = everything["Service", name]["spec"]
            assert selects(service["selector"], deployment)
            assert (
                f"{flag}=0.0.0.0:{ports[service['ports'][0]['targetPort']]}" in container(deployment)["args"]
            )


def test_monitoring_holds_the_rules_and_the_dashboard_as_they_are():
    rendered = render(
        {
            "monitoring": {
                name: {"enabled": True} for name in ("serviceMonitor", "prometheusRule", "dashboard")
            }
        }
    )
    assert rendered["PrometheusRule", "hearth"]["spec"] == yaml.safe_load(
        (CHART / "files/alerts.yaml").read_text()
    )
    dashboard = rendered["ConfigMap", "hearth-dashboard"]["data"]["hearth.json"]
    assert json.loads(dashboard) == json.loads((CHART / "files/dashboard.json").read_text())
    selector = rendered["ServiceMonitor", "hearth"]["spec"]["selector"]["matchLabels"]
    assert selector.items() <= rendered["Service", "hearth-metrics"]["metadata"]["labels"].items()


def test_runbooks_become_links():
    rule = {"enabled": True, "repositoryUrl": "https://git.example.com/hearth/"}
    groups = render({"monitoring": {"prometheusRule": rule}})["PrometheusRule", "hearth"]["spec"]["groups"]
    links = [each["annotations"]["runbook_url"] for group in groups for each in group["rules"]]
    assert {link.rpartition("/")[0] for link in links} == {"https://git.example.com/hearth/docs"}


@pytest.mark.parametrize(
    ("values", "complaint"),
    [
        ({"replicaCount": 3}, "replicaCount"),
        ({"shards": ["Blue"]}, "/shards/0"),
        ({"settleTime": "soon"}, "/settleTime"),
        ({"endpoints": {"allow": ["https://cloud.example.com"]}}, "/endpoints/allow/0"),
        ({"signals": {"enabled": True}}, "needs signals.url"),
        ({"signals": {"ingress": {"enabled": True, "host": "a"}}}, "needs signals.enabled"),
    ],
)
def test_a_mistake_in_the_values_is_named(values, complaint):
    with pytest.raises(HelmError, match=complaint):
        render(values)
