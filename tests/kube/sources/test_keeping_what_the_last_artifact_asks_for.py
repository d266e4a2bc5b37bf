import pytest

from tests.kube.sources.flux import Source
from tests.kube.stacks.test_keeping_on_delete import RETAINED
from tests.kube.templates import NETWORK, networks
from tests.support.operator import hot


@pytest.mark.slow
def test_after_a_restart_a_delete_waits_for_a_slow_artifact(
    tenant, server, install_flux, operator, simulated
):
    install_flux()
    source = Source(tenant, server).create()
    source.publish({"main.yaml": hot(NETWORK)})
    stack = tenant.stack("web", source=source.spec())
    stack.ready()
    operator.kill()
    source.publish({"main.yaml": hot(RETAINED)})
    stack.delete()
    server.open.clear()
    operator.start()
    stack.waiting("SourceNotReady")
    server.open.set()
    stack.gone()
    assert list(networks(simulated)) == ["web"]
