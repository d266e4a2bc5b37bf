"""Each add-on works for a plain member, shows in the inventory, and is emptied with a project."""

import hmac
import json
import secrets
import time
from datetime import UTC, datetime
from urllib.parse import urlsplit

import pytest

from tests.support.account import exchange
from tests.support.lab import Lab
from tests.support.proxy import FaultProxy
from tests.support.purge import purge
from tests.support.waiting import eventually


@pytest.fixture
def project(lab):
    """A new one, with the test's add-ons."""
    made = Lab.new_project()
    made.use(*lab.addons)
    yield made
    made.remove()


def purged(project):
    """The kinds of object that the project had beside its network."""
    had = {kind for kind, items in project.inventory().items() if items}
    purge([project])
    assert not any(project.inventory().values())
    return had - {"networks", "subnets", "ports"}


def test_a_project_sees_only_the_addons_that_it_uses(lab):
    project = Lab.new_project()
    lab.use("swift")
    project.account.log_in()
    assert lab.account.endpoints.keys() - project.account.endpoints.keys() >= {"object-store"}
    project.remove()


@pytest.mark.uses("swift")
def test_a_temporary_url_stores_an_object_without_a_token(project):
    project.post("object-store", "", headers={"X-Account-Meta-Temp-URL-Key": "key"})
    project.put("object-store", "/box")
    url, expires = f"{project.account.endpoints['object-store']}/box/note", int(time.time()) + 600
    signature = hmac.digest(b"key", f"PUT\n{expires}\n{urlsplit(url).path}".encode(), "sha256").hex()
    assert exchange("PUT", url, b"text").status == 401
    assert (
        exchange("PUT", f"{url}?temp_url_sig={signature}&temp_url_expires={expires}", b"text").status == 201
    )
    assert project.get("object-store", "/box/note") == "text"
    assert purged(project) == {"containers"}


@pytest.mark.uses("designate")
def test_a_zone_and_its_records_become_active(project):
    name = f"{secrets.token_hex(4)}.example."
    zone = project.post("dns", "/zones", {"name": name, "email": "a@lab.example"})["id"]
    record = {"name": f"www.{name}", "type": "A", "records": ["192.0.2.1"]}
    record = project.post("dns", f"/zones/{zone}/recordsets", record)["id"]
    eventually(lambda: project.get("dns", f"/zones/{zone}/recordsets/{record}")["status"] == "ACTIVE", 120)
    assert purged(project) == {"zones"}


@pytest.mark.uses("barbican")
def test_secrets_are_listed_through_all_their_pages(project):
    for number in range(11):
        secret = {"payload": f"word {number}", "payload_content_type": "text/plain"}
        ref = project.post("key-manager", "/secrets", secret)["secret_ref"]
    project.post("key-manager", "/containers", {"type": "generic", "secret_refs": [{"secret_ref": ref}]})
    payload = f"/secrets/{ref.rpartition('/')[2]}/payload"
    assert project.get("key-manager", payload, headers={"Accept": "text/plain"}) == "word 10"
    assert len({each["id"] for each in project.owned("secrets")}) == 11
    assert purged(project) == {"secrets", "secret_containers"}


@pytest.mark.uses("aodh")
def test_an_alarm_calls_its_url_once_a_measure_is_over_the_threshold(project):
    server = {"id": secrets.token_hex(4), "server_group": "web", "metrics": {"cpu": {}}}
    metric = project.post("metric", "/resource/instance", server)["metrics"]["cpu"]
    rule = {"metric": "cpu", "resource_type": "instance", "query": '{"=": {"server_group": "web"}}'}
    rule |= {"aggregation_method": "mean", "granularity": 300, "comparison_operator": "gt", "threshold": 50}
    kind = "gnocchi_aggregation_by_resources_threshold"
    with FaultProxy(project) as proxy:
        called = proxy.answer("POST", "/fired$", 200)
        url = json.loads(proxy.clouds_yaml)["clouds"]["demo"]["auth"]["auth_url"] + "/fired"
        project.post(
            "alarming", "/alarms", {"name": "hot", "type": kind, f"{kind}_rule": rule, "alarm_actions": [url]}
        )
        project.post("metric", f"/metric/{metric}/measures", [{"timestamp": datetime.now(UTC), "value": 90}])
        called.wait()
    assert purged(project) == {"alarms", "metric_resources", "metrics"}


@pytest.mark.uses("manila")
def test_a_share_on_a_share_network_gets_ports_in_neutron(project):
    api, (subnet,) = "shared-file-system", project.owned("subnets")
    network = {"neutron_net_id": subnet["network_id"], "neutron_subnet_id": subnet["id"]}
    network = project.post(api, "/share-networks", {"share_network": network})["share_network"]["id"]
    service = project.post(api, "/security-services", {"security_service": {"type": "ldap"}})
    added = {"add_security_service": {"security_service_id": service["security_service"]["id"]}}
    project.post(api, f"/share-networks/{network}/action", added)
    share = {"share_proto": "NFS", "size": 1, "share_type": "networked", "share_network_id": network}
    share = project.post(api, "/shares", {"share": share})["share"]["id"]
    eventually(lambda: project.get(api, f"/shares/{share}")["share"]["status"] == "available", 120)
    assert {port["device_owner"] for port in project.owned("ports")} == {"manila:share"}
    assert purged(project) == {"shares", "share_networks", "security_services"}


@pytest.mark.uses("region-two")
def test_heat_builds_a_nested_stack_in_the_second_region(project):
    def template(kind, **properties):
        resources = {"it": {"type": kind, "properties": properties}}
        return json.dumps({"heat_template_version": "2021-04-16", "resources": resources})

    far = template("OS::Neutron::Net", name="far")
    with project.heat.stack(template("OS::Heat::Stack", template=far, context={"region_name": "RegionTwo"})):
        assert [network["name"] for network in project.region_two.owned("networks")] == ["far"]
        assert [network["name"] for network in project.owned("networks")] == ["private"]


def test_a_vpn_becomes_active(project):
    def make(kind, path, **fields):
        return project.post("network", path, {kind: fields})[kind]["id"]

    (subnet,), (public,) = (
        project.owned("subnets"),
        project.get("network", "/networks", {"name": "public"})["networks"],
    )
    router = make("router", "/routers", external_gateway_info={"network_id": public["id"]})
    project.put("network", f"/routers/{router}/add_router_interface", {"subnet_id": subnet["id"]})
    make(
        "ipsec_site_connection",
        "/vpn/ipsec-site-connections",
        vpnservice_id=make("vpnservice", "/vpn/vpnservices", router_id=router, subnet_id=subnet["id"]),
        ikepolicy_id=make("ikepolicy", "/vpn/ikepolicies", auth_algorithm="sha256"),
        ipsecpolicy_id=make("ipsecpolicy", "/vpn/ipsecpolicies", auth_algorithm="sha256"),
        **{"peer_address": "192.0.2.1", "peer_id": "peer", "peer_cidrs": ["10.9.0.0/24"], "psk": "word"},
    )
    assert [each["status"] for each in project.owned("vpn_connections")] == ["ACTIVE"]
    assert purged(project) == {"routers", "vpn_services", "vpn_connections", "ike_policies", "ipsec_policies"}
