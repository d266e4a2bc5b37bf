import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.account import Account
from tests.support.proxy import FaultProxy


@pytest.mark.parametrize(("kind", "made_while_held"), [("hold_reply", 1), ("hold_request", 0)])
def test_the_proxy_holds_a_create_before_or_after_the_cloud(openstack, kind, made_while_held):
    with ThreadPoolExecutor(1) as thread, FaultProxy(openstack) as proxy:
        account = Account(json.loads(proxy.clouds_yaml)["clouds"][proxy.cloud_name])
        fault = getattr(proxy, kind)("POST", "/networks$")
        call = thread.submit(account.call, "network", "POST", "/networks", {"network": {"name": kind}})
        fault.wait()
        assert len(openstack.get("network", "/networks", {"name": kind})["networks"]) == made_while_held
        assert not call.done()
        fault.release()
        openstack.delete("network", f"/networks/{call.result().body['network']['id']}")
