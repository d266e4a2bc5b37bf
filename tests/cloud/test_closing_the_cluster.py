"""The guard's verdicts on a cluster. Only this file's own loopback servers are ever connected to."""

import socket

import pytest

from hearth.cli.commands.run import guards
from hearth.cloud.errors import NotSent
from hearth.cloud.login.cluster import Cluster
from hearth.cloud.wire import Api, Request
from hearth.kube.addresses.places import dns_domains, places

LIST = Request(Api.COMPUTE, "GET", "/servers")
SERVICE, POD, OUTSIDE = "198.51.100.7", "2001:db8:1::7", "203.0.113.7"
API_SERVICE, FRONT_DOOR = "198.51.100.1", "203.0.113.1"
KEYSTONE = "keystone.openstack.svc.cluster.local"


def guards_with(allow=(), deny=(), in_cluster=(), artifacts=()):
    made = guards(*map(list, (allow, deny, in_cluster, artifacts)))
    cluster = made[0].closure.cluster
    cluster.exchange((), places(["198.51.100.0/24", "2001:db8:1::/64"]))
    cluster.exchange((), places([API_SERVICE, FRONT_DOOR], [443]))
    cluster.api_server = "api.example", 6443
    return made


@pytest.mark.parametrize(
    ("rules", "host", "address", "port", "verdict"),
    [
        ({}, "cloud.example", OUTSIDE, 443, None),
        ({}, "cloud.example", SERVICE, 80, "inside"),
        ({}, "cloud.example", f"::ffff:{SERVICE}", 80, "inside"),
        ({}, "cloud.example", f"64:ff9b::{SERVICE}", 80, "inside"),
        ({}, "cloud.example", POD, 80, "inside"),
        ({}, "Keystone.OpenStack.SVC.", OUTSIDE, 80, "inside"),
        ({}, "keystone.openstack\u3002svc", OUTSIDE, 80, "inside"),
        ({}, "1-2-3-4.default.pod.cluster.local", OUTSIDE, 80, "inside"),
        ({}, "keystone.svc.example", OUTSIDE, 80, None),
        ({}, "api.example", OUTSIDE, 6443, "API server"),
        ({}, "api.example", OUTSIDE, 5000, None),
        ({}, "cloud.example", FRONT_DOOR, 443, "API server"),
        ({}, "cloud.example", FRONT_DOOR, 5000, None),
        ({"allow": ["0.0.0.0/0", "*.example"]}, "cloud.example", SERVICE, 80, "inside"),
        ({"allow": [KEYSTONE]}, KEYSTONE, SERVICE, 80, None),
        ({"allow": [SERVICE]}, "cloud.example", SERVICE, 80, None),
        ({"in_cluster": ["*.openstack.svc.cluster.local"]}, KEYSTONE, SERVICE, 80, None),
        ({"in_cluster": ["*.openstack.svc.cluster.local"]}, "a.b.svc.cluster.local", SERVICE, 80, "inside"),
        ({"in_cluster": [KEYSTONE]}, "cloud.example", OUTSIDE, 80, None),
        ({"in_cluster": [KEYSTONE], "allow": ["cloud.example"]}, KEYSTONE, SERVICE, 80, None),
        ({"in_cluster": [KEYSTONE], "deny": [SERVICE]}, KEYSTONE, SERVICE, 80, "--deny-endpoint"),
        ({"in_cluster": ["198.51.100.0/24"]}, "cloud.example", SERVICE, 443, None),
        ({"in_cluster": ["198.51.100.0/24"]}, "cloud.example", API_SERVICE, 443, "API server"),
        ({"in_cluster": ["*.svc"]}, "kubernetes.default.svc", API_SERVICE, 443, "API server"),
        ({"in_cluster": ["cloud.example"]}, "cloud.example", FRONT_DOOR, 443, None),
        ({"in_cluster": ["api.example"]}, "api.example", OUTSIDE, 6443, "API server"),
    ],
)
def test_a_cloud_in_the_cluster_needs_a_rule_that_means_it(rules, host, address, port, verdict):
    refusal = guards_with(**rules)[0].refusal(host, address, port)
    assert verdict in refusal if verdict else refusal is None


@pytest.mark.parametrize(
    ("artifacts", "host", "passes"),
    [
        ([], "source-controller.flux-system.svc.cluster.local.", True),
        ([], "source-controller-shard1.flux-system.svc", True),
        ([], "notification-controller.flux-system.svc.cluster.local", False),
        ([], "source-controller.team-a.svc.cluster.local", False),
        ([], "source-controller.flux-system.svc.example", False),
        ([], SERVICE, False),
        (["source-controller.flux.svc.cluster.local"], "source-controller.flux.svc.cluster.local", True),
        (["source-controller.flux.svc.cluster.local"], "source-controller.flux-system.svc", False),
    ],
)
def test_of_the_cluster_only_flux_may_serve_artifacts_and_it_may_be_no_cloud(artifacts, host, passes):
    for_clouds, for_artifacts = guards_with(artifacts=artifacts)
    refusal = for_artifacts.refusal_of_name(host, 80) or for_artifacts.refusal(host, SERVICE, 80)
    assert refusal is None if passes else "endpoints.artifacts" in refusal
    assert "endpoints.allowInCluster" in for_clouds.refusal(host, SERVICE, 80)


def test_the_clusters_own_domain_is_taken_from_a_pods_search_path(tmp_path):
    resolver = tmp_path / "resolv.conf"
    assert dns_domains(resolver) == []
    resolver.write_text("search svc.example.com example.com\n")
    assert dns_domains(resolver) == []
    resolver.write_text("nameserver ::1\nsearch hearth.svc.k8s.example svc.k8s.example k8s.example\n")
    cluster = Cluster(dns_domains(resolver))
    assert cluster.has_name("db.team.svc.k8s.example")
    assert not cluster.has_name("keystone.k8s.example")


@pytest.mark.parametrize(("host", "lookups"), [("db.team.svc", []), ("db.team", ["db.team"])])
async def test_a_services_name_is_refused_however_short(cloud, monkeypatch, host, lookups):
    asked = []

    def resolve(name, port, *_, flags=0, **__):
        """As a Pod's resolver answers for a headless Service."""
        asked.append(name)
        canonical = "db.team.svc.cluster.local" if flags & socket.AI_CANONNAME else ""
        return [(socket.AF_INET, socket.SOCK_STREAM, 0, canonical, ("127.0.0.1", port))]

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    cloud.url = cloud.url.replace("127.0.0.1", host)
    with pytest.raises(NotSent, match=r"inside the cluster.*endpoints\.allowInCluster"):
        await cloud.transport(guards_with()[0]).identify()
    assert (asked, cloud.server.seen) == (lookups, [])


@pytest.mark.parametrize("way", ["catalog", "discovery", "redirect"])
async def test_a_cloud_cannot_lead_to_the_api_server_on_its_own_address(cloud, new_cloud, way):
    api_server, guard = new_cloud(), guards_with()[0]
    guard.closure.cluster.exchange((), places(["127.0.0.1"], [api_server.server.server_port]))
    if way == "redirect":
        cloud.routes["GET /v2.1/servers"] = (307, "", {"Location": f"{api_server.url}/v2.1/servers"})
    else:
        cloud.catalog = [("compute", "One", api_server.url + ("/v2.1" if way == "catalog" else ""))]
    with pytest.raises(NotSent, match="the cluster's API server"):
        await cloud.transport(guard).send(LIST)
    assert (cloud.logins, api_server.server.seen) == (1, [])


async def test_an_open_connection_is_judged_anew_for_each_request(cloud):
    guard = guards_with()[0]
    transport, here = cloud.transport(guard), list(places(["127.0.0.1"]))
    await transport.send(LIST)
    guard.closure.cluster.exchange((), here)
    with pytest.raises(NotSent, match="inside the cluster"):
        await transport.send(LIST)
    guard.closure.cluster.exchange(here, ())
    assert (await transport.send(LIST)).status == 200
