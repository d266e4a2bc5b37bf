import ssl

import pytest
import trustme

from hearth.cloud.wire import Api
from hearth.sandbox.kubernetes import ApiError
from hearth.sandbox.openstack import FaultEffect
from tests.kube.sources.flux import ArtifactServer
from tests.kube.templates import ECHO, NETWORK, networks
from tests.support.operator import Tenant, condition, hot
from tests.support.proxy import FaultProxy
from tests.support.waiting import eventually


@pytest.fixture
def neighbour(tenant, cluster, simulated):
    """Another namespace, with another project."""
    name = f"{tenant.namespace}-neighbour"
    cluster.request("POST", "/api/v1/namespaces", {"metadata": {"name": name}})
    made = Tenant(cluster, name, simulated.other)
    yield made
    made.clear()


def blocked(stack, words):
    return stack.until(lambda status: words in str(status.get("blockers")))


def test_no_reference_reaches_another_namespace(tenant, neighbour):
    neighbour.put_secret("theirs", {"word": "private", "clouds.yaml": neighbour.cloud.clouds_yaml})
    neighbour.put_config_map("theirs", {"word": "private", "main.yaml": hot(NETWORK)})
    neighbour.stack("theirs", ECHO, parameters={"word": "private"}).ready()

    def references(name, **more):
        word = {"template": ECHO, "parameters": {"word": "a"}}
        named, secret = {"name": name, **more}, {"secretName": name, **more}

        def taking(kind, **key):
            return {"template": ECHO, "parametersFrom": [{"name": "word", kind: named | key}]}

        return [
            word | {"cloudCredentialsRef": secret},
            word | {"adoptFrom": secret},
            word | {"dependsOn": [named]},
            {"source": {"kind": "ConfigMap", "path": "main.yaml", **named}},
            taking("secretKeyRef", key="word"),
            taking("configMapKeyRef", key="word"),
            taking("stackOutputRef", output="word"),
        ]

    specs = references("theirs", namespace=neighbour.namespace)
    for stack in [tenant.stack(f"s{number}", **spec) for number, spec in enumerate(specs)]:
        blocked(stack, "theirs does not exist")
    for spec in references(f"{neighbour.namespace}/theirs"):
        with pytest.raises(ApiError, match="should match"):
            tenant.stack("path", **spec)


def test_a_template_reads_neither_the_operators_files_nor_a_url(tenant, tmp_path):
    (tmp_path / "private").write_text("private")
    with ArtifactServer() as server:
        for number, name in enumerate([tmp_path / "private", (tmp_path / "private").as_uri(), server.url]):
            value = {"type": "OS::Heat::Value", "properties": {"value": {"get_file": str(name)}}}
            stack = tenant.stack(f"s{number}", {"resources": {"a": value}})
            assert "not among the files" in stack.stalled("InvalidTemplate")["blockers"][0]["message"]
        assert server.requests == []


def test_a_private_authority_counts_once_the_secret_holds_it(tenant, simulated, tmp_path):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    (tmp_path / "server.pem").write_bytes(
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.bytes()
    )
    tls.load_cert_chain(tmp_path / "server.pem")
    with FaultProxy(simulated, tls) as proxy:
        tenant.put_secret("openstack", {"clouds.yaml": proxy.clouds_yaml})
        stack = tenant.stack("web", NETWORK)
        blocked(stack, "is not trusted")
        assert proxy.requests == []
        tenant.put_secret("openstack", {"cacert": authority.cert_pem.bytes().decode()})
        stack.ready()
        assert ("POST", "/v2.0/networks") in proxy.requests


@pytest.mark.slow
def test_retry_after_pauses_one_service_for_one_project(tenant, neighbour, simulated):
    with simulated.faults.on(FaultEffect.THROTTLE, Api.NETWORK, "POST", "/networks", seconds=1) as brief:
        tenant.stack("first", NETWORK, parameters={"name": "first"}).ready()
    assert brief.hits == 1

    simulated.faults.on(FaultEffect.THROTTLE, Api.NETWORK, "POST", "/networks", seconds=3600)
    told = tenant.stack("told", NETWORK)
    blocked(told, "429")
    with simulated.faults.on(FaultEffect.ERROR_BEFORE, Api.NETWORK, times=None, user="demo") as any_call:
        told.annotate(requestedAt="1")
        blocked(tenant.stack("later", NETWORK), "429")
        neighbour.stack("web", NETWORK).ready()
        told.until(lambda status: status.get("lastHandledReconcileAt") == "1")
    assert any_call.hits == 0


@pytest.mark.slow
def test_a_small_stack_does_not_queue_behind_a_huge_one(tenant, neighbour, simulated):
    members = {"count": 3000, "resource_def": {"type": "OS::Neutron::Net"}}
    huge = tenant.stack(
        "huge", {"resources": {"all": {"type": "OS::Heat::ResourceGroup", "properties": members}}}
    )
    eventually(
        lambda: any(
            request.method == "POST" and request.path == "/networks"
            for request in list(simulated.simulator.requests)
        ),
        60,
    )
    for stack in [place.stack("small", NETWORK) for place in (tenant, neighbour)]:
        stack.ready()
    assert len(simulated.owned("networks")) < 3000
    assert condition(huge.status, "Ready")["status"] == "False"
    assert list(networks(neighbour.cloud)) == ["web"]
