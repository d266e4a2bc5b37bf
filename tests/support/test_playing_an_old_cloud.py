import json

import pytest

from tests.support.account import Account, exchange
from tests.support.compute import volume
from tests.support.old_cloud import OldCloud
from tests.support.stacks import hot


def user_of(cloud):
    return Account(json.loads(cloud.clouds_yaml)["clouds"][cloud.cloud_name])


def versions(user, service):
    return exchange("GET", user.endpoints[service].partition("/v")[0] + "/")


def test_queens_offers_and_takes_only_its_own_versions(openstack):
    with OldCloud(openstack) as old:
        user = user_of(old)
        assert user.endpoints["block-storage"].endswith(f"/v3/{old.project_id}")
        for service, path, newest, next_one in (
            ("compute", "/servers", "2.60", "2.61"),
            ("block-storage", "/volumes", "3.50", "3.51"),
        ):
            assert versions(user, service).body["versions"][-1]["version"] == newest
            assert user.call(service, "GET", path, microversion=newest).status == 200
            latest = user.call(service, "GET", path, microversion="latest")
            assert latest.headers["openstack-api-version"].endswith(newest)
            refusal = user.call(service, "GET", path, microversion=next_one)
            assert refusal.status == 406
            assert newest in str(refusal.body) and next_one in str(refusal.body)
        for service, newest in (("image", "v2.6"), ("load-balancer", "v2.0")):
            offered = versions(user, service).body["versions"]
            assert [each["id"] for each in offered if each["status"] == "CURRENT"] == [newest]
        assert [status for status, _, _ in old.proxy.refused] == [406, 406]


async def test_a_stack_reaches_the_old_cloud_through_the_proxy(simulated, stacks):
    with OldCloud(simulated) as old:
        stack = stacks.new(transport=old.transport())
        await stack.apply(hot({"volume": volume()}))
        await stack.delete()
        assert ("POST", f"/v3/{old.project_id}/volumes") in old.proxy.requests


def test_queens_has_no_tags_in_octavia(old_cloud):
    balancer = {"vip_subnet_id": old_cloud.owned("subnets")[0]["id"], "tags": ["a"]}
    refusal = user_of(old_cloud).call(
        "load-balancer", "POST", "/lbaas/loadbalancers", {"loadbalancer": balancer}
    )
    assert (refusal.status, "tags" in refusal.body["faultstring"]) == (400, True)


def test_a_hidden_extension_takes_its_paths_fields_and_filters_along(openstack):
    with OldCloud(openstack, without=["router", "standard-attr-description", "image"]) as old:
        user = user_of(old)
        assert "image" not in user.endpoints
        aliases = {each["alias"] for each in user.call("network", "GET", "/extensions").body["extensions"]}
        assert "port-security" in aliases
        assert not aliases & {"router", "extraroute", "standard-attr-description", "filter-validation"}
        for path in ("/routers", "/floatingips", "/extensions/router"):
            assert user.call("network", "GET", path).status == 404
        refusal = user.call("network", "POST", "/networks", {"network": {"description": "a"}})
        assert (refusal.status, "'description'" in refusal.body["NeutronError"]["message"]) == (400, True)
        listed = user.call("network", "GET", "/networks", query={"description": "a"}).body["networks"]
        assert listed
        assert not any("description" in each for each in listed)


@pytest.mark.parametrize(
    ("discovery", "status", "shown"),
    [
        (403, 403, "<html>"),
        ("garbage", 200, "<html>"),
        ("internal", 200, ".invalid"),
        ("boastful", 200, "2.104"),
    ],
)
def test_discovery_is_spoilt_and_the_service_still_works(simulated, discovery, status, shown):
    with OldCloud(simulated, None, versions={"compute": "2.38"}, discovery=discovery) as old:
        user = user_of(old)
        reply = versions(user, "compute")
        assert (reply.status, shown in str(reply.body)) == (status, True)
        statuses = [
            user.call("compute", "GET", "/servers", microversion=each).status for each in ("2.38", "2.39")
        ]
        assert statuses == [200, 406]
