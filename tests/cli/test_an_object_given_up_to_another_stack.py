from tests.cli.stacks import NET, ids, resources
from tests.support.commands import paste
from tests.support.waiting import eventually


def named(name):
    return resources(net=NET | {"properties": {"name": name}})


def test_following_why_leaves_it_to_that_stack_and_makes_a_new_one(tenant, hearth, cluster):
    first = tenant.stack("first", named("shared"))
    first.ready()
    shared = ids(hearth, "first")["net"]
    path = f"/networks/{shared}"
    tenant.cloud.put("network", path, {"network": {"description": ""}})
    ledger_id = tenant.stack("second", named("shared"), adopt={"net": shared}).ready()["ledgerId"]
    before = tenant.cloud.get("network", path)

    first.edit(template=named("renamed"))
    first.stalled("OwnershipUnconfirmed")
    said = hearth("why", "first")
    assert said.code == 1
    assert f"another Stack's ledger, {ledger_id}" in said.out
    eventually(lambda: len(hearth.advice("first")) == 2)  # The ledger is written a moment after status.
    find, abandon = hearth.advice("first")
    assert ledger_id in paste(cluster, find)
    left = paste(cluster, abandon)
    assert f"another Stack may use it:\n  net (OS::Neutron::Net {shared})" in left
    assert "yours to remove" not in left

    first.ready()
    own = ids(hearth, "first")["net"]
    assert tenant.cloud.get("network", f"/networks/{own}")["network"]["name"] == "renamed"
    assert tenant.cloud.get("network", path) == before


def test_the_port_of_such_a_server_is_not_offered_for_removal_either(tenant, hearth):
    booted = {"image": "cirros", "flavor": "m1.tiny", "networks": [{"network": "private"}]}
    stack = tenant.stack("web", resources(server={"type": "OS::Nova::Server", "properties": booted}))
    stack.ready()
    path, theirs = f"/servers/{ids(hearth, 'web')['server']}/tags", f"hearth-{'a' * 12}-{'b' * 10}"
    tenant.cloud.put("compute", path, {"tags": [theirs]}, microversion="2.26")
    hearth("retry", "web")
    stack.stalled("OwnershipUnconfirmed")
    eventually(lambda: any("abandon" in each for each in hearth.advice("web")))
    left = hearth.ok("abandon", "web", "server").out
    assert ("server/port-" in left, "yours to remove" in left) == (True, False)
