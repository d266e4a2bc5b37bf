"""Each accident strikes while a create's first POSTs have been carried out and not yet answered."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from tests.kube.replicas import metric
from tests.kube.templates import NETWORK
from tests.support.operator import GROUP
from tests.support.proxy import FaultProxy
from tests.support.waiting import eventually

WORKLOAD = (Path(__file__).parents[2] / "lab/workloads/full-stack.yaml").read_text()
SHORT_LEASE = ["--lease-duration=5s"]
pytestmark = pytest.mark.slow


@pytest.fixture
def proxy(openstack, team):
    before = openstack.inventory()
    with FaultProxy(openstack) as made:
        team.put_secret("openstack", {"clouds.yaml": made.clouds_yaml})
        yield made
    assert openstack.inventory() == before


def caught_in_its_posts(team, proxy):
    """All that needs nothing else is held, so no call is on its way that could land after the accident."""
    held = [proxy.hold_reply("POST", f"/{kind}$") for kind in ("networks", "routers", "volumes", "volumes")]
    stack = team.sharded("web", WORKLOAD, "a")
    for call in held:
        call.wait()
    return stack, held


def release(held):
    for call in held:
        call.release()


def assert_made_once(stack, cloud):
    outputs = stack.ready(timeout=300)["outputs"]
    [address] = cloud.owned("floating_ips")
    assert address["floating_ip_address"] in str(outputs)
    assert [len(cloud.owned(kind)) for kind in ("volumes", "servers")] == [2, 1]


def changes(proxy):
    return [call for call in proxy.requests if call[0] != "GET" and not call[1].endswith("/auth/tokens")]


def is_quiet(writes):
    return datetime.now(UTC) - datetime.fromisoformat(writes[-1]["stageTimestamp"]) > timedelta(seconds=1)


def test_a_create_survives_sigkill_and_a_delete_sigterm(openstack, team, proxy, replicas):
    first, second = replicas("a", "a")
    assert not second.active
    stack, held = caught_in_its_posts(team, proxy)
    first.kill()
    release(held)
    assert_made_once(stack, openstack)

    [third] = replicas("a")
    held = proxy.hold_reply("DELETE", "/servers/[^/]+$")
    stack.delete()
    held.wait()
    assert second.stop() == 0
    assert "Released Lease" in second.log
    stack.gone(timeout=300)
    assert third.active


def test_a_thawed_leader_changes_nothing_and_stands_by(openstack, team, proxy, replicas, cluster):
    def writes():
        return [each for each in cluster.writes(team.namespace) if each["objectRef"]["resource"] != "events"]

    old, new = replicas("a", "a", flags=SHORT_LEASE)
    stack, held = caught_in_its_posts(team, proxy)
    # Status has caught up too. A write frozen past its check of the Lease would land late.
    stack.until(lambda status: status.get("progress") == "0/11")
    with old.frozen():
        release(held)
        assert_made_once(stack, openstack)
        # The new leader's last writes, and their lines in the audit log, come after Ready.
        eventually(lambda: is_quiet(writes()), what="the new leader to finish writing")
        before, told = (changes(proxy), writes()), len(old.log)
    eventually(lambda: "Standing by" in old.log[told:] and "is held by" in old.log[told:])
    assert (old.probe("/readyz"), old.active, new.active) == (200, False, True)
    assert (changes(proxy), writes()) == before

    new.stop()
    stack.delete().gone(timeout=300)


def test_a_new_leader_fences_a_busy_ledger_though_it_has_no_call_to_make(team, replicas):
    def ledgers():
        return {each["metadata"]["annotations"][f"{GROUP}/stack"]: each["data"] for each in team.ledgers()}

    old, new = replicas("a", "a")
    pause = {"resources": {"pause": {"type": "OS::Heat::Delay", "properties": {"min_wait": 3600}}}}
    team.sharded("busy", pause, "a").until(lambda status: "pause: " in str(status["conditions"]))
    team.sharded("resting", NETWORK, "a").ready()
    with new.frozen():
        old.stop()
        before = ledgers()
    eventually(lambda: ledgers()["busy"] != before["busy"] and metric(new, "hearth_stacks") == 2)
    assert ledgers()["resting"] == before["resting"]


def test_a_busy_stack_moves_between_shards(openstack, team, proxy, replicas):
    def ledger_shard():
        return team.ledgers()[0]["metadata"]["labels"]["ledger.hearth-operator.io/shard"]

    [a] = replicas("a")
    [b] = replicas("b", flags=["--lease-duration=10m"])
    stack, held = caught_in_its_posts(team, proxy)
    stack.until(lambda status: "phase" in status)  # `hearth_stacks` counts by phase
    team.move(stack, "b")
    eventually(lambda: metric(a, "hearth_shard_stacks", shard="b") == metric(b, "hearth_stacks") == 1)
    assert (ledger_shard(), metric(b, "hearth_cloud_calls_total")) == ("a", 0)
    release(held)
    assert_made_once(stack, openstack)
    assert (ledger_shard(), metric(a, "hearth_stacks")) == ("b", 0)

    # This time the old shard hangs in its call, and the ledger is taken from it.
    held = proxy.hold_reply("DELETE", "/servers/[^/]+$")
    stack.delete()
    held.wait()
    team.move(stack, "a")
    stack.gone(timeout=300)
    held.release()
    eventually(lambda: metric(b, "hearth_queue_depth") == metric(b, "hearth_stacks") == 0)
    assert team.ledgers() == []
