from pathlib import Path

from tests.support.operator import OUTLAST_CALLS, Tenant
from tests.support.proxy import FaultProxy
from tests.support.waiting import eventually

WORKLOAD = Path(__file__).parents[2] / "lab/workloads/full-stack.yaml"


def test_sigkill_during_a_create_ends_in_ready_without_a_duplicate(cluster, namespace, operator, lab):
    before, tenant = lab.inventory(), Tenant(cluster, namespace, lab)
    with FaultProxy(lab) as proxy:
        try:
            tenant.put_secret("openstack", {"clouds.yaml": proxy.clouds_yaml})
            held = proxy.hold_reply("POST", "/volumes$")
            stack = tenant.stack("web", WORKLOAD.read_text())
            held.wait()
            operator.kill()
            held.release()
            operator.start(OUTLAST_CALLS)

            outputs = stack.ready(timeout=300)["outputs"]
            [address] = lab.owned("floating_ips")
            assert address["floating_ip_address"] in str(outputs)
            eventually(lambda: (len(lab.owned("volumes")), len(lab.owned("servers"))) == (2, 1))
            stack.delete().gone(timeout=300)
        finally:
            tenant.clear()
    assert lab.inventory() == before
