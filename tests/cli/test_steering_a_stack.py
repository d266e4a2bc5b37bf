import pytest

from tests.cli.stacks import NET, held_delete, ids, lose_the_stack, resources, volume
from tests.support.commands import paste
from tests.support.waiting import eventually


def test_abandon_leaves_what_it_names_and_lists_it(tenant, hearth):
    stack, _, made = held_delete(tenant, hearth)
    assert "Did you mean network/private?" in hearth.refused("abandon", "shop", "private")
    said = hearth.ok("abandon", "shop", "network/private").out
    stack.gone()
    for kind, path in (("networks", "network/private/net"), ("subnets", "network/private/subnet")):
        assert made[path] in said
        assert made[path] in [each["id"] for each in tenant.cloud.owned(kind)]


def test_nothing_is_annotated_where_it_could_only_act_later(tenant, hearth):
    stack = tenant.stack("web", resources(net=NET))
    stack.ready()
    ids(hearth, "web")
    before = stack.get()["metadata"]["annotations"]
    assert "net is not being deleted" in hearth.refused("abandon", "web", "net")
    assert "web is not being deleted" in hearth.refused("abandon", "web", "--all")
    assert "no plan that waits" in hearth.refused("approve", "web")
    assert "has no resource nte" in hearth.refused("replace", "web", "nte")
    assert "already" in hearth.ok("claim", "web").out
    assert hearth("abandon", "web").code == hearth("abandon", "web", "net", "--all").code == 2
    assert stack.get()["metadata"]["annotations"] == before


def test_replacing_a_volume_waits_for_the_approval_that_why_suggests(tenant, hearth, cluster):
    stack = tenant.stack("db", resources(data=volume(), net=NET))
    stack.ready()
    before = ids(hearth, "db")
    hearth.ok("replace", "db", "data")
    plan = stack.waiting("ApprovalRequired")["plan"]["id"]
    line = "replace data (OS::Cinder::Volume), the replace annotation names it: LOSES DATA"
    assert line in hearth("why", "db").out
    assert f"is {plan}, not 0000" in hearth.refused("approve", "db", "--plan", "0000")

    paste(cluster, *hearth.advice("db"))
    eventually(lambda: ids(hearth, "db")["data"] != before["data"])
    assert ids(hearth, "db")["net"] == before["net"]


def test_a_resource_whose_id_never_changes_can_be_replaced_again(tenant, hearth):
    key = {"type": "OS::Nova::KeyPair", "properties": {"name": "ops"}}
    tenant.stack("web", resources(key=key), approval="Never").ready()
    seen = set()
    for _ in range(2):
        ids(hearth, "web")
        seen |= {key["public_key"] for key in tenant.cloud.owned("keypairs")}
        hearth.ok("replace", "web", "key")
        eventually(lambda: {key["public_key"] for key in tenant.cloud.owned("keypairs")} - seen)  # noqa: B023


@pytest.mark.slow
def test_a_group_can_be_replaced_again_and_again(tenant, hearth):
    group = {"type": "OS::Heat::ResourceGroup", "properties": {"count": 1, "resource_def": NET}}
    tenant.stack("web", resources(nets=group)).ready()
    seen = {ids(hearth, "web")["nets/0"]}
    for _ in range(3):
        hearth.ok("replace", "web", "nets")
        eventually(lambda: ids(hearth, "web")["nets/0"] not in seen)
        seen.add(ids(hearth, "web")["nets/0"])


def test_why_says_what_an_adoption_would_change(tenant, hearth):
    theirs = tenant.cloud.post("network", "/networks", {"network": {"admin_state_up": False}})["network"][
        "id"
    ]
    stack = tenant.stack("web", resources(net=NET), adopt={"net": theirs})
    eventually(lambda: stack.get().get("status", {}).get("plan"))
    assert f"changing admin_state_up, after adopting {theirs}" in hearth("why", "web").out


def test_a_ledger_that_lost_its_stack_is_found_and_claimed(tenant, hearth, cluster, operator):
    server = {"flavor": "m1.tiny", "image": "cirros", "networks": [{"network": "private"}]}
    template = resources(net=NET, server={"type": "OS::Nova::Server", "properties": server})
    stack = tenant.stack("web", template)
    stack.ready()
    before = ids(hearth, "web")
    lose_the_stack(tenant, operator, "web")
    assert "still holds 2 resources" in hearth("why", "web").out
    assert hearth("why", "web", "-o", "json").json["state"] == "orphaned"
    assert "Apply Stack web again" in hearth.refused("claim", "web")

    stack = tenant.stack("web", template)
    stack.stalled("OwnershipUnconfirmed")
    assert "unclaimed" in hearth.refused("replace", "web", "net")
    paste(cluster, hearth.advice("web")[0])
    stack.ready()
    assert ids(hearth, "web") == before


def test_a_damaged_ledger_can_be_given_up(tenant, hearth, cluster):
    stack = tenant.stack("web", resources(net=NET))
    stack.ready()
    network = ids(hearth, "web")["net"]
    tenant.patch("secrets", tenant.ledgers()[0]["metadata"]["name"], {"data": {"ledger": "AAAA"}})
    stack.stalled("LedgerUnreadable")
    assert "cannot be read" in hearth.refused("tree", "web")

    stack.delete()
    audit = paste(cluster, hearth.advice("web")[-1]).splitlines()[-1].partition(": ")[2]
    stack.gone()
    assert network in hearth(*audit.split()[1:]).out
