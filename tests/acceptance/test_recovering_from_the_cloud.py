import pytest

from tests.kube.stacks.test_surviving_accidents import restore
from tests.resources.octavia.balancers import WORKLOAD
from tests.support.homes import lose_cluster
from tests.support.operator import hot
from tests.support.scenery import booted, disk
from tests.support.stacks import ref, resource

PATIENCE = 180
SERVER = booted()
SERVER["properties"] |= {
    "networks": [{"subnet": ref("subnet")}],
    "key_name": ref("key"),
    "scheduler_hints": {"group": ref("spread")},
}
FIRST = WORKLOAD["resources"] | {
    "key": resource("OS::Nova::KeyPair", {"name": "recovered", "save_private_key": True}),
    "spread": resource("OS::Nova::ServerGroup", {"policies": ["soft-affinity"]}),
    "server": SERVER,
}
SECOND = FIRST | {
    "store": disk(),
    "link": resource(
        "OS::Cinder::VolumeAttachment", {"instance_uuid": ref("server"), "volume_id": ref("store")}
    ),
    "group": resource("OS::Heat::ResourceGroup", {"count": 2, "resource_def": {"type": "guard.yaml"}}),
}
GUARD = {
    "guard": resource("OS::Neutron::SecurityGroup"),
    "rule": resource("OS::Neutron::SecurityGroupRule", {"security_group": ref("guard"), "protocol": "icmp"}),
}
FILES = {"guard.yaml": hot({"resources": GUARD})}


@pytest.mark.parametrize("openstack", ["lab"], indirect=True)
def test_an_old_backup_and_then_an_empty_cluster_make_nothing_twice(
    tenant, openstack, operator, proxy, hearth, nothing_is_left
):
    def objects():
        return {kind: sorted(each["id"] for each in found) for kind, found in openstack.inventory().items()}

    stack = tenant.stack("shop", {"resources": FIRST}, files=FILES)
    ledger, old = stack.ready(PATIENCE)["ledgerId"], tenant.ledgers()
    stack.edit(template={"resources": SECOND})
    stack.ready(PATIENCE)
    before, manifest = objects(), stack.get()

    lose_cluster(tenant, operator)
    restore([*old, manifest], tenant)
    stack.stalled("OwnershipUnconfirmed")
    listing = proxy.hold_reply("GET", "/security-group-rules$")
    hearth.ok("claim", "shop")
    listing.wait(PATIENCE)
    operator.kill()
    listing.release()
    operator.start()
    stack.ready(PATIENCE)
    assert objects() == before

    lose_cluster(tenant, operator)
    tenant.stack("shop", {"resources": SECOND}, files=FILES).stalled("OwnershipUnconfirmed")
    lines = hearth.ok("recover", "shop", "--yes", "-o", "json").json["resources"]
    assert {(line["finding"], *line["differs"]) for line in lines} == {("Matched",)}
    assert {line["path"]: line["lost"] for line in lines if line["lost"]} == {"key": "its private key"}
    operator.kill()
    operator.start()
    assert (stack.ready(PATIENCE)["ledgerId"], objects()) == (ledger, before)

    stack.delete().gone(PATIENCE)
    nothing_is_left()
