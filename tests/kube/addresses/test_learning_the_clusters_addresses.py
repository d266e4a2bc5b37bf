"""What a real API server tells the chart's service account. Only the test's own servers are called."""

import asyncio
import secrets
from contextlib import asynccontextmanager, contextmanager
from urllib.parse import urlsplit

import pytest

from hearth.cli.commands.run import guards
from hearth.kube.addresses.watching import AddressWatches
from hearth.kube.client.api import Kube
from hearth.kube.client.config import Connection
from hearth.kube.settings import Settings
from tests.kube.templates import NETWORK
from tests.support.chart import install
from tests.support.proxy import FaultProxy
from tests.support.scripted import ScriptedServer
from tests.support.silence import with_auth_url
from tests.support.waiting import eventually, eventually_async

CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"


@contextmanager
def existing(cluster, collection, name=None, status=None, **body):
    name = name or f"test-{secrets.token_hex(4)}"
    made = cluster.request("POST", collection, {"metadata": {"name": name}, **body})
    try:
        if status:
            cluster.request("PATCH", f"{collection}/{name}/status", {"status": status})
        yield made
    finally:
        cluster.request("DELETE", f"{collection}/{name}")


@asynccontextmanager
async def watching(kubeconfig, monkeypatch, **settings):
    """Gives a function that tells whether an address is closed."""
    guard = guards([], [], [], [])[0]
    with monkeypatch.context() as patch:
        patch.setenv("KUBECONFIG", str(kubeconfig))
        connection = Connection()
    async with Kube(connection) as kube:
        surroundings = AddressWatches(kube, Settings(guard=guard, **settings))
        await surroundings.read()
        running = asyncio.create_task(surroundings.run())
        try:
            yield lambda address, port=80: bool(guard.refusal("cloud.example", address, port))
        finally:
            running.cancel()
            await asyncio.wait([running])


@pytest.mark.parametrize("listed", [False, True])
async def test_addresses_close_and_open_as_the_cluster_changes(
    cluster, installation, namespace, monkeypatch, caplog, listed
):
    namespaces = [namespace] if listed else []
    account = install(cluster, f"hearth-{namespace}", namespaces=namespaces) if listed else installation
    eventually(lambda: cluster.request("GET", f"/api/v1/namespaces/{namespace}/serviceaccounts")["items"])
    api_server = {"addressType": "IPv4", "endpoints": [{"addresses": ["192.0.2.9"]}], "ports": [{"port": 80}]}
    cases = {
        "198.51.100.9": existing(
            cluster, "/apis/networking.k8s.io/v1/servicecidrs", spec={"cidrs": ["198.51.100.0/24"]}
        ),
        "2001:db8:1::9": existing(
            cluster, "/api/v1/nodes", spec={"podCIDRs": ["203.0.113.0/28", "2001:db8:1::/64"]}
        ),
        "192.0.2.7": existing(
            cluster, "/api/v1/nodes", status={"addresses": [{"type": "InternalIP", "address": "192.0.2.7"}]}
        ),
        "192.0.2.8": existing(
            cluster,
            f"/api/v1/namespaces/{namespace}/pods",
            spec={"containers": [{"name": "a", "image": "a"}]},
            status={"podIPs": [{"ip": "192.0.2.8"}], "podIP": "192.0.2.8"},
        ),
        "192.0.2.9": existing(
            cluster, "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices", "kubernetes", **api_server
        ),
    }
    async with watching(account.kubeconfig, monkeypatch, namespaces=namespaces) as closed:
        port = urlsplit(cluster.url).port
        assert closed("10.96.200.200") and closed("127.0.0.1", port) and closed("127.0.0.2", port)
        assert not closed("127.0.0.1", port + 1)
        for address, case in cases.items():
            assert not closed(address)
            with case:
                await eventually_async(lambda address=address: closed(address), what=f"{address} to close")
            await eventually_async(lambda address=address: not closed(address), what=f"{address} to open")
    assert "Tenants may reach" not in caplog.text


async def test_a_tenant_cannot_close_an_address_for_others(cluster, installation, namespace, monkeypatch):
    services = f"/api/v1/namespaces/{namespace}/services"
    slices = f"/apis/discovery.k8s.io/v1/namespaces/{namespace}/endpointslices"
    endpoints = {"addressType": "IPv4", "endpoints": [{"addresses": ["192.0.2.1"]}], "ports": [{"port": 80}]}
    with (
        existing(
            cluster, services, "kubernetes", spec={"externalIPs": ["192.0.2.1"], "ports": [{"port": 80}]}
        ),
        existing(cluster, slices, "kubernetes", **endpoints),
    ):
        async with watching(installation.kubeconfig, monkeypatch) as closed:
            assert not closed("192.0.2.1")


async def test_an_account_that_may_read_none_of_it_is_told_and_still_closes_the_api_server(
    cluster, namespace, monkeypatch, caplog
):
    accounts = f"/api/v1/namespaces/{namespace}/serviceaccounts"
    with existing(cluster, accounts, "bare"):
        token = cluster.request("POST", f"{accounts}/bare/token", {"spec": {}})["status"]["token"]
        async with watching(cluster.kubeconfig_for(token), monkeypatch) as closed:
            assert closed("127.0.0.1", urlsplit(cluster.url).port)
    assert "Tenants may reach addresses that only /api/v1/nodes would tell" in caplog.text


@pytest.mark.slow
@pytest.mark.parametrize(
    ("group", "version", "kind", "fields", "ignored"),
    [
        (
            "crd.projectcalico.org",
            "v1",
            "IPPool",
            {"spec": {"cidr": "192.0.2.0/28"}},
            {"spec": {"cidr": "192.0.2.16/28", "disabled": True}},
        ),
        ("cilium.io", "v2", "CiliumNode", {"spec": {"ipam": {"podCIDRs": ["192.0.2.0/28"]}}}, {"spec": {}}),
        (
            "config.openshift.io",
            "v1",
            "Network",
            {"spec": {"clusterNetwork": [{"cidr": "192.0.2.0/28"}]}},
            {"spec": {"externalIP": {"autoAssignCIDRs": ["192.0.2.16/28"]}}},
        ),
    ],
)
async def test_a_network_plugin_that_comes_later_tells_its_ranges(
    cluster, installation, monkeypatch, group, version, kind, fields, ignored
):
    plural = f"{kind.lower()}s"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    versions = [{"name": version, "served": True, "storage": True, "schema": schema}]
    spec = {
        "group": group,
        "scope": "Cluster",
        "names": {"kind": kind, "plural": plural},
        "versions": versions,
    }
    collection, typed = (
        f"/apis/{group}/{version}/{plural}",
        {"apiVersion": f"{group}/{version}", "kind": kind},
    )
    async with watching(installation.kubeconfig, monkeypatch, watch_timeout=1) as closed:
        with existing(cluster, CRDS, f"{plural}.{group}", spec=spec):
            cluster.kubectl("wait", f"crd/{plural}.{group}", "--for=condition=Established")
            with (
                existing(cluster, collection, **typed | ignored),
                existing(cluster, collection, **typed | fields),
            ):
                await eventually_async(lambda: closed("192.0.2.1"))
                assert not closed("192.0.2.17")


def test_a_stack_is_refused_the_api_server_and_a_pod(tenant, cluster, simulated):
    def refusal(name, url):
        tenant.put_secret(name, {"clouds.yaml": with_auth_url(simulated, url)})
        reference = {"secretName": name, "cloudName": simulated.cloud_name}
        return tenant.stack(name, NETWORK, cloudCredentialsRef=reference).waiting("ServiceUnavailable")

    with (
        existing(cluster, "/api/v1/nodes", spec={"podCIDR": "127.0.77.0/24"}),
        ScriptedServer("127.0.77.7") as pod,
    ):
        assert "is the cluster's API server" in str(refusal("api", cluster.url)["blockers"])
        assert "endpoints.allowInCluster" in str(refusal("pod", pod.url)["blockers"])
        assert pod.seen == []


@pytest.mark.slow
def test_the_value_that_the_refusal_names_opens_a_cloud_in_the_cluster(tenant, cluster, operator, openstack):
    with existing(cluster, "/api/v1/nodes", spec={"podCIDR": "127.0.0.0/30"}), FaultProxy(openstack) as cloud:
        operator.restart()
        tenant.put_secret("openstack", {"clouds.yaml": cloud.clouds_yaml})
        stack = tenant.stack("web", NETWORK)
        assert "--allow-in-cluster" in str(stack.waiting("ServiceUnavailable")["blockers"])
        assert cloud.requests == []
        operator.restart("--allow-in-cluster=127.0.0.1")
        stack.ready(90)
        stack.delete().gone(90)


@pytest.mark.slow
async def test_what_is_known_outlasts_the_api_server_and_what_is_new_follows(
    cluster, installation, monkeypatch
):
    async with watching(installation.kubeconfig, monkeypatch) as closed:
        cluster.stop_api_server()
        starting = asyncio.create_task(asyncio.to_thread(cluster.start_api_server))
        verdicts = set()
        await eventually_async(lambda: verdicts.add(closed("10.96.200.200")) or starting.done(), 180)
        assert verdicts == {True}
        with existing(cluster, "/api/v1/nodes", spec={"podCIDR": "192.0.2.0/28"}):
            await eventually_async(lambda: closed("192.0.2.1"))
