import re
from pathlib import Path

import pytest

from tests.cli.stacks import flattened, ids
from tests.support.commands import run
from tests.support.operator import OUTLAST_CALLS, StackHandle, condition
from tests.support.waiting import eventually

WORKLOADS = Path(__file__).parents[1] / "lab" / "workloads"
PATIENCE = 300


def fixed_ip(lab, port):
    return lab.get("network", f"/ports/{port}")["port"]["fixed_ips"][0]["ip_address"]


def server_ip(lab, made):
    return lab.get("compute", f"/servers/{made['server']}")["server"]["addresses"]["private"][0]["addr"]


def floating_ip(lab, made):
    found = lab.get("network", f"/floatingips/{made['floating_ip']}")["floatingip"]
    assert found["port_id"] == made["port"]
    return found["floating_ip_address"]


def virtual_ip(lab, made):
    return lab.get("load-balancer", f"/lbaas/loadbalancers/{made['load_balancer']}")["loadbalancer"][
        "vip_address"
    ]


# What each adds to the inventory, and where the cloud itself keeps its output `address`.
EXPECTED = {
    "boot-from-volume": ({"servers": 1, "volumes": 1, "ports": 1}, server_ip),
    "chain-10": ({"networks": 10}, None),
    "full-stack": ({"servers": 1, "volumes": 2, "networks": 1, "routers": 1}, floating_ip),
    "load-balancer": ({"networks": 1, "subnets": 1}, virtual_ip),
    "nested-3": ({"networks": 1, "ports": 1}, lambda lab, made: fixed_ip(lab, made["child/grandchild/port"])),
    "networks-50": ({"networks": 50}, None),
    "volumes-20": ({"volumes": 20}, None),
}


def apply(tenant, name):
    packed = run("pack", name, "-t", WORKLOADS / f"{name}.yaml", "--secret", "openstack", "--cloud", "demo")
    assert packed.code == 0, packed.err
    tenant.cluster.kubectl("apply", "-n", tenant.namespace, "-f", "-", stdin=packed.out)
    return StackHandle(tenant, name)


def added(before, after, kinds):
    return {kind: len(after[kind]) - len(before[kind]) for kind in kinds}


def test_every_workload_is_among_those_that_are_run():
    assert {path.stem for path in WORKLOADS.iterdir() if "child" not in path.stem} == set(EXPECTED)


@pytest.mark.parametrize("name", EXPECTED)
def test_a_workload_becomes_ready_has_no_drift_and_leaves_nothing(name, tenant, lab, hearth, nothing_is_left):
    counts, true_address = EXPECTED[name]
    before = lab.inventory()
    stack = apply(tenant, name)
    status = stack.ready(PATIENCE)
    assert added(before, lab.inventory(), counts) == counts
    made = ids(hearth, name)
    assert status.get("outputs", {}) == ({"address": true_address(lab, made)} if true_address else {})
    assert hearth("audit", "--secret", "openstack", "--cloud", "demo", "-o", "json").json["objects"] == []

    # The request is echoed once its check for drift has ended.
    stack.annotate(requestedAt="now")
    status = stack.until(lambda status: status.get("lastHandledReconcileAt") == "now", PATIENCE)
    assert (condition(status, "Drifted"), condition(status, "Ready")["status"]) == ({}, "True")

    tenant.cluster.kubectl("delete", "stack", name, "-n", tenant.namespace, f"--timeout={PATIENCE}s")
    nothing_is_left()


def test_sigkill_during_a_create_ends_in_ready_without_a_duplicate(
    tenant, lab, hearth, operator, proxy, nothing_is_left
):
    before = lab.inventory()
    unanswered = [proxy.hold_reply("POST", path) for path in ("/subnets$", "/servers$")]
    stack = apply(tenant, "full-stack")
    for call in unanswered:
        assert call.wait(PATIENCE).status < 300
        operator.kill()
        call.release()
        operator.start(OUTLAST_CALLS)
    stack.ready(PATIENCE)

    counts = {"networks": 1, "subnets": 1, "routers": 1, "servers": 1, "volumes": 2, "floating_ips": 1}
    eventually(lambda: added(before, lab.inventory(), counts) == counts)
    posts = [target for method, target in proxy.requests if method == "POST"]
    assert [sum(bool(re.search(call.path, post)) for post in posts) for call in unanswered] == [1, 1]
    server = flattened(hearth.ok("tree", "full-stack", "-o", "json").json)["server"]["id"]
    assert server == unanswered[1].reply.body["server"]["id"]
    stack.delete().gone(PATIENCE)
    nothing_is_left()
