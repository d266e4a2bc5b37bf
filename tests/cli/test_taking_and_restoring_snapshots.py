"""A StackSnapshot as a user meets it."""

import pytest

from hearth.kube.objects.snapshot import SNAPSHOTS, snapshot_manifest
from tests.support.compute import attachment, server, volume
from tests.support.operator import condition
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow
TEMPLATE = {"resources": {"server": server(), "volume": volume(), "link": attachment()}}


def snapshots(tenant):
    return {
        each["metadata"]["name"]: each.get("status", {})
        for each in tenant.cluster.request("GET", SNAPSHOTS.path(tenant.namespace))["items"]
    }


def remove(tenant, name):
    tenant.cluster.request("DELETE", SNAPSHOTS.path(tenant.namespace, name))
    eventually(lambda: name not in snapshots(tenant))


def test_a_snapshot_is_restored_once_approved_and_leaves_nothing(openstack, tenant, hearth, operator):
    before = openstack.inventory()
    stack = tenant.stack("web", TEMPLATE)
    stack.ready(120)
    assert "hearth restore web monday" in hearth.ok("snapshot", "web", "--name", "monday").out
    assert "already" in hearth.refused("snapshot", "web", "--name", "monday")
    assert "has no snapshot sunday" in hearth.refused("restore", "web", "sunday")
    (image,), (copy,) = openstack.owned("images"), openstack.owned("snapshots")

    said = hearth.ok("restore", "web", "monday").out
    assert f"hearth approve web --plan {stack.waiting('ApprovalRequired')['plan']['id']}" in said
    assert openstack.owned("servers")[0]["image"]["id"] != image["id"]
    hearth.ok("approve", "web", "--plan", stack.status["plan"]["id"])
    stack.until(lambda status: status["phase"] == "RESTORE_IN_PROGRESS")
    operator.restart()
    stack.until(lambda status: status["phase"] == "RESTORE_COMPLETE", 120)
    (restored,) = openstack.owned("servers")
    assert (restored["status"], restored["image"]["id"]) == ("ACTIVE", image["id"])

    stack.delete().until(lambda status: copy["id"] in str(status.get("blockers")), 120)
    assert "monday" in hearth("why", "web").out
    remove(tenant, "monday")

    stack.gone(120)
    assert (tenant.list("stacks"), openstack.inventory()) == ([], before)


def test_a_snapshot_waits_for_its_stack_and_is_never_taken_twice(tenant, simulated):
    tenant.cluster.request("POST", SNAPSHOTS.path(tenant.namespace), snapshot_manifest("early", "web"))

    def ready():
        return condition(snapshots(tenant)["early"], "Ready")

    eventually(lambda: ready().get("message") == "Stack web does not exist.")
    tenant.stack("web", TEMPLATE)
    eventually(lambda: ready()["status"] == "True")
    tenant.delete("stacks", snapshots(tenant)["early"]["keeper"])
    eventually(lambda: "which held its data, is gone" in ready()["message"])
    assert simulated.owned("snapshots") == simulated.owned("images") == []
    remove(tenant, "early")
