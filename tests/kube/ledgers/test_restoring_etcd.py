"""etcd is really restored from a snapshot, so resource versions go back and UIDs stay."""

from contextlib import nullcontext

import pytest

from tests.kube.replicas import metric
from tests.kube.templates import NETWORK, networks
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow


# An operator that is frozen meanwhile sees no failed request, and has only its Lease to go by.
@pytest.mark.parametrize("frozen", [False, True], ids=["running", "frozen"])
def test_the_operator_works_from_what_was_restored(team, openstack, replicas, cluster, frozen):
    active, standby = replicas("a", "a", flags=["--lease-duration=15s" if frozen else "--lease-duration=10m"])
    edited = team.sharded("edited", NETWORK, "a", parameters={"name": "before"})
    deleted = team.sharded("deleted", {"outputs": {"a": {"value": 1}}}, "a")
    outputs = edited.ready()["outputs"]
    deleted.ready()
    snapshot = cluster.back_up_etcd()

    # Far more versions than the rest of the test makes, so that a watch cannot catch up by itself.
    for number in range(200):
        team.put_config_map("filler", {"number": str(number)})
    edited.edit(parameters={"name": "after"})
    edited.ready()
    deleted.delete().gone()
    team.sharded("later", NETWORK, "a", parameters={"name": "later"}).ready()
    lease = "/apis/coordination.k8s.io/v1/leases?fieldSelector=metadata.name=hearth-a"
    if frozen:
        renewed = cluster.request("GET", lease)["items"]
        eventually(lambda: cluster.request("GET", lease)["items"] != renewed)
    with active.frozen() if frozen else nullcontext():
        cluster.restore_etcd(snapshot)

    team.sharded("new", NETWORK, "a", parameters={"name": "new"}).ready()
    for replica in (active, standby):
        eventually(lambda: metric(replica, "hearth_shard_stacks") == 3, 30)  # noqa: B023
        eventually(lambda: replica.probe("/readyz") == 200, 30)  # noqa: B023
    assert edited.ready()["outputs"] == outputs
    edited.delete().gone()
    deleted.delete().gone()
    # What the lost Stack made is nobody's now, and is left alone.
    assert networks(openstack).keys() == {"new", "later"}
    assert len(team.ledgers()) == 1
    for network in networks(openstack).values():
        openstack.delete("network", f"/networks/{network}")
