import pytest

from hearth.sandbox.kubernetes import ControlPlane
from tests.support.chart import Installation
from tests.support.operator import Operator


@pytest.fixture
def bare_cluster():
    """Without the CRD."""
    with ControlPlane() as plane:
        yield plane


@pytest.fixture
def run_pod(bare_cluster, tmp_path):
    """Stands in for the kubelet: starts one pod of a Deployment that is in the cluster."""
    pods = []

    def run(name="hearth", *flags, cluster=bare_cluster):
        deployment = cluster.request("GET", f"/apis/apps/v1/namespaces/hearth-system/deployments/{name}")
        pods.append(Operator(Installation(cluster, deployment), tmp_path / f"{len(pods)}.log"))
        return pods[-1].start(*flags)

    yield run
    for pod in pods:
        pod.kill()
        print(pod.log)
        assert "Traceback" not in pod.log
