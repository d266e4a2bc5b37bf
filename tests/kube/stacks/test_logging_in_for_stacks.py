"""The credentials Secret and the operator's settings for logins, through a real `hearth run`."""

import json

import pytest

from tests.kube.templates import NETWORK
from tests.support.cloud import clouds_yaml
from tests.support.operator import condition
from tests.support.proxy import FaultProxy
from tests.support.tunnels import TunnelProxy
from tests.support.waiting import eventually

TOKENS = "/auth/tokens"


def entry_of(cloud):
    return json.loads(cloud.clouds_yaml)["clouds"][cloud.cloud_name]


def logins(proxy):
    return sum(target.endswith(TOKENS) for _, target in list(proxy.requests))


def given_up(status):
    return "`hearth retry`" in condition(status, "Stalled").get("message", "")


def notes(tenant, secret):
    return [key for key in tenant.get("secrets", secret)["metadata"].get("annotations", {}) if "login" in key]


def test_the_secret_may_hold_secure_yaml_and_an_unchecked_cloud_gets_a_warning(tenant, simulated, hearth):
    entry = entry_of(simulated) | {"verify": False}
    secure = clouds_yaml({"auth": {"password": entry["auth"].pop("password")}})
    tenant.put_secret("openstack", {"clouds.yaml": clouds_yaml(entry), "secure.yaml": secure})
    stack = tenant.stack("web", NETWORK)
    stack.ready()
    event = eventually(lambda: [e for e in stack.events() if e["reason"] == "CredentialsWarning"])[0]
    assert event["type"] == "Warning" and "verify: false" in event["message"]
    assert "verify: false" in hearth.ok("audit", "--secret=openstack", f"--cloud={simulated.cloud_name}").err


def test_a_service_that_is_taken_from_another_region_deletes_nothing(tenant, simulated):
    stack = tenant.stack("web", NETWORK)
    stack.ready()
    moved = entry_of(simulated) | {"network_region_name": "Two"}
    tenant.put_secret("openstack", {"clouds.yaml": clouds_yaml(moved)})
    assert "network in Two" in stack.delete().stalled("CloudMismatch")["blockers"][0]["message"]
    tenant.put_secret("openstack", {"clouds.yaml": simulated.clouds_yaml})
    stack.gone()


def test_the_commands_take_the_proxy_from_the_environment(tenant, simulated, hearth, monkeypatch):
    with TunnelProxy() as proxy:
        monkeypatch.setenv("HEARTH_PROXY", proxy.url)
        hearth.ok("audit", "--secret=openstack", f"--cloud={simulated.cloud_name}")
    assert proxy.asked


@pytest.mark.slow
def test_an_administrator_can_set_a_proxy_and_forbid_unchecked_clouds(tenant, simulated, operator):
    tenant.put_secret("openstack", {"clouds.yaml": clouds_yaml(entry_of(simulated) | {"insecure": True})})
    with TunnelProxy() as proxy:
        operator.restart("--forbid-insecure-tls", f"--proxy={proxy.url}")
        stack = tenant.stack("web", NETWORK)
        assert "--forbid-insecure-tls" in stack.stalled("CredentialsInvalid")["blockers"][0]["message"]
        assert not proxy.asked
        tenant.put_secret("openstack", {"clouds.yaml": simulated.clouds_yaml})
        stack.ready()
        assert proxy.asked


@pytest.mark.slow
def test_a_refused_password_is_sent_twice_and_then_only_when_asked(tenant, simulated, operator, hearth):
    with FaultProxy(simulated) as proxy:
        refusing = proxy.answer("POST", TOKENS, 401, {"error": {"message": "No."}}, times=1000)
        secrets = {"one": proxy.clouds_yaml, "two": clouds_yaml(entry_of(proxy) | {"interface": "internal"})}
        for name, text in secrets.items():
            tenant.put_secret(name, {"clouds.yaml": text})

        def start(name, secret):
            reference = {"secretName": secret, "cloudName": proxy.cloud_name}
            return tenant.stack(name, NETWORK, cloudCredentialsRef=reference)

        stacks = [start("a", "one"), start("b", "one"), start("c", "two")]
        for stack in stacks:
            stack.until(given_up, 60)
        assert logins(proxy) == 2

        operator.restart()
        start("d", "two").until(given_up)
        assert "`hearth retry`" in hearth.refused("audit", "--secret=one", f"--cloud={proxy.cloud_name}")
        assert logins(proxy) == 2

        tenant.put_secret("one", {"clouds.yaml": proxy.clouds_yaml + "\n"})
        eventually(lambda: '"count":3' in str(tenant.get("secrets", "two")["metadata"]["annotations"]))
        assert logins(proxy) == 3

        refusing.release()
        stacks[2].annotate(requestedAt="now")
        stacks[2].ready()
        eventually(lambda: not notes(tenant, "one") and not notes(tenant, "two"))
