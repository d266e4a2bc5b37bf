import json

import pytest

from tests.cli.stacks import NET, flattened, ids, resources
from tests.support.commands import paste
from tests.support.operator import condition
from tests.support.proxy import FaultProxy
from tests.support.waiting import eventually

SERVER = {
    "type": "OS::Nova::Server",
    "properties": {"image": "cirros", "flavor": "m1.tiny", "networks": [{"network": "private"}]},
}


def test_a_deleted_and_a_stopped_server_show_in_every_view(tenant, openstack, hearth, cluster, tmp_path):
    stack = tenant.stack("web", resources(deleted=SERVER, stopped=SERVER, net=NET))
    stack.ready(timeout=300)
    made = ids(hearth, "web")
    openstack.delete("compute", f"/servers/{made['deleted']}")
    openstack.post("compute", f"/servers/{made['stopped']}/action", {"os-stop": None})
    eventually(lambda: [server["status"] for server in openstack.owned("servers")] == ["SHUTOFF"], 120)
    hearth.ok("retry", "web")

    manifest = stack.get()
    (tmp_path / "web.json").write_text(json.dumps(manifest | {"metadata": {"name": "web"}, "status": None}))
    views = {
        "kubectl get": cluster.kubectl("get", "stacks", "-n", tenant.namespace),
        "why": hearth("why", "web").out,
        "plan": hearth.ok("plan", "-f", tmp_path / "web.json").out,
    }
    for view, said in views.items():
        assert "deleted is gone" in said and 'stopped: status is "SHUTOFF"' in said, view
        assert "in place" not in said, view
    assert condition(stack.status, "Ready")["status"] == "True"
    tree = flattened(hearth.ok("tree", "web", "-o", "json").json)
    assert [tree[name]["state"] for name in ("deleted", "stopped", "net")] == ["missing", "drifted", "ready"]
    assert "SHUTOFF" in hearth.ok("tree", "web").out
    assert f"openstack server start {made['stopped']}" in hearth.advice("web")
    assert "without the data and addresses of what is gone" in views["why"]
    stack.delete().gone(timeout=300)


@pytest.mark.parametrize("while_down", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_the_advice_to_repair_acts_at_once(tenant, openstack, hearth, cluster, operator, while_down):
    stack = tenant.stack("web", resources(net=NET | {"properties": {"name": "ours"}}), interval="1000h")
    stack.ready(timeout=120)
    path = f"/networks/{ids(hearth, 'web')['net']}"
    openstack.put("network", path, {"network": {"name": "theirs"}})
    hearth.ok("retry", "web")
    repair = hearth.advice("web")[0]
    if while_down:
        operator.stop()
    paste(cluster, repair)
    if while_down:
        operator.start()
    eventually(lambda: openstack.get("network", path)["network"]["name"] == "ours")
    stack.until(lambda status: condition(status, "Ready")["message"] == "The one resource is in place.")
    stack.delete().gone(timeout=120)


def test_a_repair_that_the_cloud_ignores_is_told_with_the_way_to_try_again(tenant, hearth):
    with FaultProxy(tenant.cloud) as proxy:
        tenant.put_secret("openstack", {"clouds.yaml": proxy.clouds_yaml})
        stack = tenant.stack("web", resources(net=NET | {"properties": {"name": "ours"}}), drift="Repair")
        stack.ready()
        path = f"/networks/{ids(hearth, 'web')['net']}"
        renamed = tenant.cloud.put("network", path, {"network": {"name": "theirs"}})
        proxy.answer("PUT", path, 200, json.dumps(renamed), {"Content-Type": "application/json"}, times=100)
        hearth.ok("retry", "web")
        stack.until(lambda status: any(each.get("repairFailed") for each in status.get("drift", ())))
        assert "a repair did not put it back" in hearth("why", "web").out
        assert '"drift":"Report"' in hearth.advice("web")[1]
