import re
from itertools import product
from pathlib import Path

import pytest

from tests.cli.stacks import flattened, ids
from tests.support.commands import run
from tests.support.operator import OUTLAST_CALLS, StackHandle, condition
from tests.support.waiting import eventually

WORKLOADS = Path(__file__).parents[1] / "lab" / "workloads"
PATIENCE = 300


def fixed_ip(openstack, port):
    return openstack.get("network", f"/ports/{port}")["port"]["fixed_ips"][0]["ip_address"]


def server_ip(openstack, made):
    return openstack.get("compute", f"/servers/{made['server']}")["server"]["addresses"]["private"][0]["addr"]


def floating_ip(openstack, made):
    found = openstack.get("network", f"/floatingips/{made['floating_ip']}")["floatingip"]
    assert found["port_id"] == made["port"]
    return found["floating_ip_address"]


def virtual_ip(openstack, made):
    return openstack.get("load-balancer", f"/lbaas/loadbalancers/{made['load_balancer']}")["loadbalancer"][
        "vip_address"
    ]


# What each adds to the inventory, and where the cloud itself keeps its output `address`.
EXPECTED = {
    "boot-from-volume": ({"servers": 1, "volumes": 1, "ports": 1}, server_ip),
    "chain-10": ({"networks": 10}, None),
    "full-stack": ({"servers": 1, "volumes": 2, "networks": 1, "routers": 1}, floating_ip),
    "load-balancer": ({"networks": 1, "subnets": 1}, virtual_ip),
    "nested-3": (
        {"networks": 1, "ports": 1},
        lambda openstack, made: fixed_ip(openstack, made["child/grandchild/port"]),
    ),
    "networks-50": ({"networks": 50}, None),
    "volumes-20": ({"volumes": 20}, None),
}
# The reason that the Stack must give and a word of its message, where a cloud lacks something or has no room.
REFUSED = {
    ("strict_lab", "full-stack"): ("Rejected", "router"),
    ("strict_lab", "load-balancer"): ("ServiceUnavailable", "Octavia"),
    ("old_cloud", "load-balancer"): ("Rejected", "Stein"),
}
OVER_QUOTA = {
    ("strict_lab", "networks-50"): ("QuotaExceeded", "Neutron"),
    ("strict_lab", "volumes-20"): ("QuotaExceeded", "Cinder"),
}
FITTING = [
    case for case in product(("lab", "strict_lab", "old_cloud"), EXPECTED) if case not in REFUSED | OVER_QUOTA
]


def cases(table):
    rows = [(*case, *said) for case, said in table.items()]
    return pytest.mark.parametrize(("openstack", "name", "reason", "named"), rows, indirect=["openstack"])


def apply(tenant, name):
    packed = run("pack", name, "-t", WORKLOADS / f"{name}.yaml", "--secret", "openstack", "--cloud", "demo")
    assert packed.code == 0, packed.err
    tenant.cluster.kubectl("apply", "-n", tenant.namespace, "-f", "-", stdin=packed.out)
    return StackHandle(tenant, name)


def added(before, after, kinds):
    return {kind: len(after[kind]) - len(before[kind]) for kind in kinds}


def test_every_workload_is_among_those_that_are_run():
    assert {path.stem for path in WORKLOADS.iterdir() if "child" not in path.stem} == set(EXPECTED)


@pytest.mark.parametrize(("openstack", "name"), FITTING, indirect=["openstack"])
def test_a_workload_becomes_ready_has_no_drift_and_leaves_nothing(
    name, tenant, openstack, hearth, nothing_is_left
):
    counts, true_address = EXPECTED[name]
    before = openstack.inventory()
    stack = apply(tenant, name)
    status = stack.ready(PATIENCE)
    assert added(before, openstack.inventory(), counts) == counts
    made = ids(hearth, name)
    assert status.get("outputs", {}) == ({"address": true_address(openstack, made)} if true_address else {})
    assert hearth("audit", "--secret", "openstack", "--cloud", "demo", "-o", "json").json["objects"] == []

    # The request is echoed once its check for drift has ended.
    stack.annotate(requestedAt="now")
    status = stack.until(lambda status: status.get("lastHandledReconcileAt") == "now", PATIENCE)
    assert (condition(status, "Drifted"), condition(status, "Ready")["status"]) == ({}, "True")

    tenant.cluster.kubectl("delete", "stack", name, "-n", tenant.namespace, f"--timeout={PATIENCE}s")
    nothing_is_left()


@cases(REFUSED)
def test_a_workload_that_needs_what_the_cloud_lacks_is_refused_before_any_change(
    name, reason, named, tenant, proxy, nothing_is_left
):
    stack = apply(tenant, name)
    assert named in condition(stack.stalled(reason, PATIENCE), "Stalled")["message"]
    stack.delete().gone(PATIENCE)
    assert [target for method, target in proxy.requests if method != "GET" and "/tokens" not in target] == []
    nothing_is_left()


@cases(OVER_QUOTA)
def test_a_workload_beyond_the_quota_says_so_and_leaves_nothing(name, reason, named, tenant, nothing_is_left):
    stack = apply(tenant, name)
    assert named in condition(stack.stalled(reason, PATIENCE), "Stalled")["message"]
    stack.delete().gone(PATIENCE)
    nothing_is_left()


@pytest.mark.parametrize("openstack", ["lab", "old_cloud"], indirect=True)
def test_sigkill_during_a_create_ends_in_ready_without_a_duplicate(
    tenant, openstack, hearth, operator, proxy, nothing_is_left
):
    before = openstack.inventory()
    unanswered = [proxy.hold_reply("POST", path) for path in ("/subnets$", "/servers$")]
    stack = apply(tenant, "full-stack")
    for call in unanswered:
        assert call.wait(PATIENCE).status < 300
        operator.kill()
        call.release()
        operator.start(OUTLAST_CALLS)
    stack.ready(PATIENCE)

    counts = {"networks": 1, "subnets": 1, "routers": 1, "servers": 1, "volumes": 2, "floating_ips": 1}
    eventually(lambda: added(before, openstack.inventory(), counts) == counts)
    posts = [target for method, target in proxy.requests if method == "POST"]
    assert [sum(bool(re.search(call.path, post)) for post in posts) for call in unanswered] == [1, 1]
    server = flattened(hearth.ok("tree", "full-stack", "-o", "json").json)["server"]["id"]
    assert server == unanswered[1].reply.body["server"]["id"]
    stack.delete().gone(PATIENCE)
    nothing_is_left()
