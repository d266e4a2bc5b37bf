import fcntl
import threading

from tests.lab.openstack.oslab.inventory import COLLECTIONS
from tests.lab.openstack.oslab.lock import LabLock
from tests.support.lab import Lab
from tests.support.waiting import eventually

TEMPLATE = """
heat_template_version: 2021-04-16
parameters: {word: {type: string}}
resources: {value: {type: OS::Heat::Value, properties: {value: {get_param: word}}}}
outputs: {word: {value: {get_attr: [value, value]}}}
"""


def test_a_waiting_outage_goes_before_tests_that_come_later(tmp_path):
    order = []

    def hold(kind):
        with getattr(LabLock(tmp_path), kind)():
            order.append(kind)

    def someone_waits_at_the_gate():
        with (tmp_path / "gate.lock").open() as gate:
            try:
                fcntl.flock(gate, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        return False

    outage, later = (threading.Thread(target=hold, args=(kind,)) for kind in ("exclusive", "shared"))
    with LabLock(tmp_path).shared():
        hold("shared")
        outage.start()
        eventually(someone_waits_at_the_gate)
        later.start()
    outage.join()
    later.join()
    assert order == ["shared", "exclusive", "shared"]


def test_a_project_is_removed_with_all_that_was_left_in_it(lab):
    project = Lab.new_project()
    (subnet,) = project.owned("subnets")
    router = project.post("network", "/routers", {"router": {}})["router"]["id"]
    project.put("network", f"/routers/{router}/add_router_interface", {"subnet_id": subnet["id"]})
    image = project.get("image", "/images", {"name": "cirros"})["images"][0]["id"]
    server = {
        "name": "left",
        "imageRef": image,
        "flavorRef": "1",
        "networks": [{"uuid": subnet["network_id"]}],
    }
    server = project.post("compute", "/servers", {"server": server})["server"]["id"]
    volume = {"size": 1, "metadata": {"lab_fail": "delete"}}
    volume = project.post("block-storage", "/volumes", {"volume": volume})["volume"]["id"]
    project.heat.create(TEMPLATE, parameters={"word": "left"})
    assert [network["name"] for network in project.other.inventory()["networks"]] == ["private"]

    project.remove()

    for api, path in (
        ("compute", f"/servers/{server}"),
        ("block-storage", f"/volumes/{volume}"),
        ("network", f"/subnets/{subnet['id']}"),
        ("identity", f"/projects/{project.project_id}"),
        ("identity", f"/users/{project.other.user_id}"),
    ):
        assert lab.call(api, "GET", path, admin=True).status == 404, path


def test_each_project_sees_only_its_own_inventory(openstack):
    before = openstack.inventory()
    port = {"network_id": openstack.other.owned("networks")[0]["id"]}
    port = openstack.other.post("network", "/ports", {"port": port})["port"]["id"]
    assert port in [found["id"] for found in openstack.other.inventory()["ports"]]
    assert openstack.inventory() == before
    assert set(before) == set(COLLECTIONS)
    openstack.other.delete("network", f"/ports/{port}")


def test_heat_answers_as_the_oracle(lab):
    with lab.heat.stack(TEMPLATE, parameters={"word": "one"}) as stack:
        assert [resource["resource_name"] for resource in lab.heat.resources(stack)] == ["value"]
        for word in ("two", "three"):
            lab.heat.update(stack, TEMPLATE, parameters={"word": word})
            assert lab.heat.outputs(stack) == {"word": word}
