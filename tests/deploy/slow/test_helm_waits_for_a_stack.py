import json
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from tests.kube.templates import NETWORK, networks
from tests.support.chart import HelmError, helm
from tests.support.operator import StackHandle, hot
from tests.support.waiting import eventually

STACK = """\
apiVersion: hearth-operator.io/v1alpha1
kind: Stack
metadata: {name: web}
spec:
  cloudCredentialsRef: {secretName: openstack, cloudName: demo}
  template: {{ toJson .Values.template }}
  parametersFrom: [{name: name, configMapKeyRef: {name: settings, key: name}}]
"""


@pytest.fixture
def release(tenant, tmp_path):
    (tmp_path / "templates").mkdir()
    (tmp_path / "templates/stack.yaml").write_text(STACK)
    (tmp_path / "Chart.yaml").write_text(json.dumps({"apiVersion": "v2", "name": "web", "version": "1.0.0"}))

    def run(action, template=None):
        options = f"--namespace={tenant.namespace}", "--wait", "--timeout=2m"
        chart, values = ([tmp_path], {"template": hot(template)}) if template else ([], None)
        return helm(action, "web", *chart, *options, values=values, cluster=tenant.cluster)

    return run


def test_it_waits_through_an_absent_operator_and_a_plain_wait(release, tenant, operator, simulated):
    stack = StackHandle(tenant, "web")
    with ThreadPoolExecutor(1) as thread:
        with operator.frozen():
            installing = thread.submit(release, "install", NETWORK)
            eventually(stack.get)
            assert not wait([installing], 2).done
        stack.waiting("SourceNotReady")
        assert not wait([installing], 2).done
        tenant.put_config_map("settings", {"name": "web"})
        assert "STATUS: deployed" in installing.result()
    assert stack.status["phase"] == "CREATE_COMPLETE"

    release("uninstall")
    assert (stack.get(), networks(simulated)) == (None, {})


def test_it_fails_on_stalled_and_an_upgrade_mends_that(release, tenant):
    tenant.put_config_map("settings", {"name": "web"})
    broken = NETWORK | {"resources": {"net": {"type": "OS::Neutron::Nett"}}}
    with pytest.raises(HelmError, match=r"status: Failed.*OS::Neutron::Nett") as raised:
        release("install", broken)
    assert "deadline exceeded" not in str(raised.value)
    assert "STATUS: deployed" in release("upgrade", NETWORK)
    with pytest.raises(HelmError, match="status: Failed"):
        release("upgrade", broken)
