"""With the operator's own timings."""

import pytest

from tests.kube.templates import NETWORK, networks
from tests.support.proxy import FaultProxy
from tests.support.silence import SilentListener, with_auth_url

pytestmark = pytest.mark.slow

# Seconds. A call times out only after 60.
PROMISED = 20


def test_it_is_named_on_create_and_on_delete_and_a_correction_acts_at_once(tenant, simulated):
    def stack(name, clouds_yaml):
        tenant.put_secret(name, {"clouds.yaml": clouds_yaml})
        reference = {"secretName": name, "cloudName": simulated.cloud_name}
        return tenant.stack(name, NETWORK, parameters={"name": name}, cloudCredentialsRef=reference)

    with SilentListener() as listener, FaultProxy(simulated) as proxy:
        silent = with_auth_url(simulated, listener.url)
        deleted, reading = stack("deleted", simulated.clouds_yaml), stack("reading", proxy.clouds_yaml)
        deleted.ready()
        reading.ready()
        tenant.put_secret("deleted", {"clouds.yaml": silent})
        proxy.hold_request("GET", "/networks", times=100)
        created = stack("created", silent)
        causes = {created: listener.url, deleted.delete(): listener.url, reading.delete(): "Neutron"}
        for number, (each, cause) in enumerate(causes.items()):
            status = each.waiting("ServiceUnavailable", 5 if number else PROMISED)
            assert cause in status["blockers"][0]["message"]

        for each in causes:
            tenant.put_secret(each.name, {"clouds.yaml": simulated.clouds_yaml})
        created.ready(10)
        deleted.gone(10)
        reading.gone(10)
    assert list(networks(simulated)) == ["created"]
