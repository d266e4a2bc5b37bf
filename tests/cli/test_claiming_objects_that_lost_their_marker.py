import pytest

from hearth.cloud.markers import marker_of
from tests.cli.stacks import NESTED, ids, resources
from tests.kube.templates import networks
from tests.support.operator import Tenant
from tests.support.waiting import eventually


@pytest.mark.slow
def test_a_claim_marks_the_object_again_and_acts_once(cluster, namespace, operator, openstack, hearth):
    tenant = Tenant(cluster, namespace, openstack)
    stack = tenant.stack("shop", resources(network={"type": "outer.yaml"}), files=NESTED)
    stack.ready(120)
    path = f"/networks/{ids(hearth, 'shop')['network/private/net']}"

    def unmark():
        openstack.put("network", path, {"network": {"description": ""}})

    unmark()
    assert "network/private/net" in hearth.ok("claim", "shop", "network").out
    eventually(lambda: marker_of(openstack.get("network", path)["network"]))

    unmark()
    stack.delete().stalled("OwnershipUnconfirmed", 120)
    assert "has no resource nte" in hearth.refused("claim", "shop", "network/private/net", "nte")
    said = eventually(lambda: hearth.ok("claim", "shop").out.partition("as its own to delete:")[2])
    assert [line.split()[0] for line in said.strip().splitlines()] == ["network/private/net"]
    stack.gone(120)
    assert networks(openstack) == {}
