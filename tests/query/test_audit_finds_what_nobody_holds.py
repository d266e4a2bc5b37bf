from hearth.cloud.markers import Marker
from hearth.cloud.wire import Api
from tests.cli.stacks import NET, ids, lose_the_stack, resources, volume

AUDIT = ("audit", "--secret", "openstack", "--cloud", "demo")
ELSEWHERE = Marker("e" * 12, "r" * 10)


def test_strays_and_surplus_copies_are_listed_and_nothing_is_touched(tenant, hearth):
    cloud = tenant.cloud
    group = {"type": "OS::Neutron::SecurityGroup", "properties": {"rules": [{"protocol": "icmp"}]}}
    tenant.stack("web", resources(net=NET, data=volume(), group=group)).ready()
    original = cloud.get("block-storage", f"/volumes/{ids(hearth, 'web')['data']}")["volume"]
    assert hearth(*AUDIT, "-o", "json").json["objects"] == []

    copy = cloud.post("block-storage", "/volumes", {"volume": {"size": 1, "metadata": original["metadata"]}})
    router = cloud.post("network", "/routers", {"router": {"description": ELSEWHERE.describe("")}})
    balancer = {"vip_subnet_id": cloud.owned("subnets")[0]["id"], "tags": ELSEWHERE.tags}
    balancer = cloud.post("load-balancer", "/lbaas/loadbalancers", {"loadbalancer": balancer})
    shared = {"shared": True, "description": ELSEWHERE.describe("another project's")}
    cloud.post("network", "/networks", {"network": shared}, admin=True)
    calls = len(cloud.simulator.requests)
    result = hearth(*AUDIT, "-o", "json")
    assert result.code == 1
    assert {(each["id"], each["reason"], each["path"]) for each in result.json["objects"]} == {
        (copy["volume"]["id"], "SurplusCopy", "data"),
        (router["router"]["id"], "NoLedger", None),
        (balancer["loadbalancer"]["id"], "NoLedger", None),
    }
    assert f"a surplus copy of data in {tenant.namespace}/web" in hearth(*AUDIT).out
    assert {call.method for call in list(cloud.simulator.requests)[calls:] if call.api != "identity"} == {
        "GET"
    }


def test_a_ledger_without_a_stack_is_listed_and_its_objects_are_not(tenant, hearth, operator):
    tenant.stack("web", resources(net=NET)).ready()
    ids(hearth, "web")
    lose_the_stack(tenant, operator, "web")
    report = hearth(*AUDIT, "-o", "json").json
    ours = [each for each in report["ledgers"] if each["namespace"] == tenant.namespace]
    assert [(each["stack"], each["reason"]) for each in ours] == [("web", "NoStack")]
    assert (report["marked"], report["objects"]) == (1, [])


def test_a_service_that_is_down_or_absent_is_said(tenant, hearth):
    tenant.cloud.faults.absent.add(Api.LOAD_BALANCER)
    tenant.cloud.faults.stop(Api.VOLUME)
    result = hearth(*AUDIT)
    assert result.code == 1
    assert "NOT CHECKED: snapshots, volume_types, volumes. Cinder" in result.out
    assert "Octavia (load-balancer) is not in the cloud's catalog" in result.out


def test_credentials_that_do_not_work_are_one_line(tenant, hearth):
    assert "no Secret absent" in hearth.refused("audit", "--secret", "absent", "--cloud", "demo")
    assert "prod" in hearth.refused("audit", "--secret", "openstack", "--cloud", "prod")
    tenant.cloud.simulator.set_password("demo", "changed")
    assert "Cannot log in" in hearth.refused(*AUDIT)
