"""Five ways in which a delete under Heat hangs, fails again or leaks. The manual lists them."""

import json
import time

import pytest

from tests.cli.stacks import NESTED, NET, SUBNET, ids, resources, volume
from tests.support.operator import condition, hot
from tests.support.waiting import eventually

PATIENCE = 300
BOOTS_FROM_VOLUME = json.dumps(
    {
        "AWSTemplateFormatVersion": "2010-09-09",
        "Resources": {
            "Root": {"Type": "OS::Cinder::Volume", "Properties": {"size": 1, "image": "cirros"}},
            "Server": {
                "Type": "OS::Nova::Server",
                "Properties": {
                    "flavor": "m1.tiny",
                    "block_device_mapping": [{"device_name": "vda", "volume_id": {"Ref": "Root"}}],
                },
            },
        },
    }
)


def slow_volumes(*seconds):
    return resources(
        **{f"disk{n}": volume(metadata={"lab_create_seconds": str(each)}) for n, each in enumerate(seconds)}
    )


def volume_posts(proxy):
    return sum(method == "POST" and target.endswith("/volumes") for method, target in proxy.requests)


@pytest.mark.parametrize(
    ("service", "named", "path"), [("cinder-api", "Cinder", "Root"), ("neutron-api", "Neutron", "Server")]
)
def test_a_delete_during_an_outage_names_the_service_and_then_finishes_unaided(
    service, named, path, tenant, openstack, hearth, nothing_is_left
):
    stack = tenant.stack("boot", BOOTS_FROM_VOLUME, stuckAfter="1s")
    stack.ready(PATIENCE)
    made = ids(hearth, "boot")
    attachments = "block-storage", "/attachments", {"volume_id": made["Root"]}
    assert openstack.get(*attachments, microversion="3.27")["attachments"]
    assert [port["device_id"] for port in openstack.owned("ports")] == [made["Server"]]

    def names_both(status):
        blockers = [(each["path"], each["reason"]) for each in status.get("blockers", ())]
        stalled = condition(status, "Stalled").get("message", "")
        return blockers == [(path, "ServiceUnavailable")] and named in stalled

    with openstack.outage(service):
        stack.delete().until(names_both, 120)
        said = hearth("why", "boot").out
    assert named in said
    assert made[path] in said
    stack.gone(PATIENCE)
    assert openstack.get(*attachments, microversion="3.27")["attachments"] == []
    nothing_is_left()


# The strict lab's quota has no room for so many.
@pytest.mark.parametrize("openstack", ["lab", "old_cloud"], indirect=True)
def test_slow_volumes_deleted_at_many_moments_of_their_create_all_go(
    tenant, openstack, proxy, nothing_is_left
):
    def states(name):
        return sorted(
            each["status"] for each in openstack.owned("volumes") if each["name"].startswith(f"{name}-")
        )

    # These two have a call in flight when the delete comes.
    for name, hold in (("unsent", proxy.hold_request), ("unanswered", proxy.hold_reply)):
        call = hold("POST", "/volumes$")
        stack = tenant.stack(name, slow_volumes(1, 3, 6))
        call.wait(PATIENCE)
        stack.delete().until(lambda status: status.get("phase") == "DELETE_IN_PROGRESS")
        call.release()
    moments = {
        "at-once": lambda stack: True,
        "with-ledger": lambda stack: stack.get()["metadata"].get("finalizers"),
        "first-volume": lambda stack: states(stack.name),
        "all-creating": lambda stack: len(states(stack.name)) == 3,
        "one-available": lambda stack: "available" in states(stack.name),
        "two-available": lambda stack: states(stack.name).count("available") >= 2,
    }
    for name, has_come in moments.items():
        stack = tenant.stack(name, slow_volumes(1, 3, 6))
        eventually(lambda: has_come(stack), PATIENCE, what=name)  # noqa: B023
        stack.delete()
    eventually(lambda: not tenant.list("stacks"), PATIENCE)
    assert 3 * 3 <= volume_posts(proxy) <= 3 * (2 + len(moments))
    nothing_is_left()


@pytest.mark.parametrize("deleted_meanwhile", [False, True])
def test_a_volume_whose_post_was_unanswered_at_a_kill_is_neither_left_nor_made_twice(
    deleted_meanwhile, tenant, openstack, hearth, operator, proxy, nothing_is_left
):
    call = proxy.hold_reply("POST", "/volumes$")
    stack = tenant.stack("disks", slow_volumes(4))
    made = call.wait(PATIENCE).body["volume"]["id"]
    operator.kill()
    call.release()
    if deleted_meanwhile:
        stack.delete()
    operator.start()
    if not deleted_meanwhile:
        stack.ready(PATIENCE)
        assert ids(hearth, "disks") == {"disk0": made}
        stack.delete()
    stack.gone(PATIENCE)
    assert volume_posts(proxy) == 1
    nothing_is_left()


# It is mostly a wait, which is the same on any cloud.
@pytest.mark.parametrize("openstack", ["lab"], indirect=True)
def test_a_post_that_lands_after_the_kill_and_the_delete_is_waited_for(
    tenant, operator, proxy, nothing_is_left
):
    call = proxy.hold_request("POST", "/volumes$")
    stack = tenant.stack("disks", slow_volumes(1))
    call.wait(PATIENCE)
    operator.kill()
    stack.delete()
    operator.start("--settle-time=20")
    stack.waiting("Settling")
    call.release()
    assert eventually(lambda: call.reply).status == 202
    stack.gone(PATIENCE)
    nothing_is_left()


@pytest.mark.parametrize("template", ["broken", "gone"])
def test_a_half_made_stack_without_template_or_objects_is_still_deleted(
    template, tenant, openstack, hearth, nothing_is_left
):
    half = resources(
        net=NET,
        subnet=SUBNET,
        disk=volume(metadata={"lab_fail": "create"}) | {"depends_on": "subnet"},
        never=NET | {"depends_on": "disk"},
    )
    tenant.put_config_map("source", {"main.yaml": hot(half)})
    stack = tenant.stack("half", source={"kind": "ConfigMap", "name": "source", "path": "main.yaml"})
    failed = stack.stalled("ResourceError", PATIENCE)["blockers"][0]["id"]
    if template == "broken":
        tenant.put_config_map("source", {"main.yaml": "resources: ["})
        stack.stalled("InvalidTemplate")
    else:
        tenant.delete("configmaps", "source")
        stack.waiting("SourceNotReady")

    (network,) = (each["id"] for each in openstack.owned("networks") if each["name"].startswith("half-"))
    openstack.delete("network", f"/networks/{network}")
    openstack.delete("block-storage", f"/volumes/{failed}")
    eventually(lambda: not openstack.owned("volumes"))
    stack.delete().gone(PATIENCE)
    nothing_is_left()


def test_groups_of_groups_reconciled_and_deleted_twice_with_a_crash_between_go(
    tenant, openstack, hearth, operator, proxy, nothing_is_left
):
    inner = {"type": "OS::Heat::ResourceGroup", "properties": {"count": 2, "resource_def": NET}}
    outer = {"min_size": 2, "max_size": 3, "resource": inner}
    networks = len(openstack.owned("networks"))
    stack = tenant.stack(
        "groups", resources(group={"type": "OS::Heat::AutoScalingGroup", "properties": outer})
    )
    stack.ready(PATIENCE)
    assert len(openstack.owned("networks")) == networks + 4

    check = proxy.hold_reply("GET", "/networks")
    stack.annotate(requestedAt="now")
    check.wait(PATIENCE)
    removal = proxy.hold_request("DELETE", "/networks/")
    stack.delete()
    check.release()
    removal.wait(PATIENCE)
    operator.kill()
    stack.delete()
    operator.start()
    stack.gone(PATIENCE)
    nothing_is_left()


def test_a_foreign_port_two_levels_down_is_named_at_once_and_forgotten_once_it_goes(
    tenant, openstack, hearth, cluster, nothing_is_left
):
    stack = tenant.stack("shop", resources(network={"type": "outer.yaml"}), files=NESTED)
    stack.ready(PATIENCE)
    fields = {"name": "lb-vip", "network_id": ids(hearth, "shop")["network/private/net"]}
    port = openstack.post("network", "/ports", {"port": fields})["port"]["id"]

    with openstack.exclusive():  # the bound is Hearth's, so other tests must not be keeping Neutron busy
        deleted_at = time.monotonic()
        status = stack.delete().until(lambda status: condition(status, "NestedStackStuck"), PATIENCE)
        assert time.monotonic() - deleted_at < 5
    assert condition(status, "NestedStackStuck")["message"].startswith("network/private/subnet: ")
    (blocker,) = status["blockers"]
    assert (blocker["path"], blocker["reason"]) == ("network/private/subnet", "InUse")
    assert blocker["heldBy"] == [{"type": "port", "id": port, "name": "lb-vip"}]
    assert [each["path"] for each in status["nestedStacks"]] == ["network", "network/private"]

    since = stack.get()["metadata"]["resourceVersion"]
    openstack.delete("network", f"/ports/{port}")
    stack.gone(PATIENCE)
    nothing_is_left()
    watch = f"{tenant.path('stacks')}?watch=1&timeoutSeconds=1&resourceVersion={since}"
    history = [json.loads(line) for line in cluster.kubectl("get", "--raw", watch).splitlines()]
    assert history[-1]["type"] == "DELETED"
    stuck = [bool(condition(event["object"]["status"], "Stalled")) for event in history]
    assert stuck == sorted(stuck, reverse=True), "the failure came back after it had cleared"
