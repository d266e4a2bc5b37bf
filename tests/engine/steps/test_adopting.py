from hearth.cloud.markers import marker_of
from tests.engine.templates import names, net
from tests.support.stacks import attr, hot, resource


def existing(cloud, name="theirs"):
    return cloud.post("network", "/networks", {"network": {"name": name}})["network"]["id"]


def marker(cloud, network_id):
    return marker_of(cloud.get("network", f"/networks/{network_id}")["network"])


async def test_an_adoption_acts_once(simulated, stack):
    adopt, template = {"net": existing(simulated)}, hot({"net": net(name="theirs")})
    await stack.apply(template, adopt=adopt)
    assert marker(simulated, adopt["net"]).ledger == stack.ledger.head.id
    await stack.apply(template, adopt=adopt, replace=frozenset({f"net@{adopt['net']}"}))
    replacement = stack.id("net")
    await stack.apply(template, adopt=adopt)
    assert stack.id("net") == replacement != adopt["net"]


async def test_an_adoption_that_would_change_the_object_always_waits(simulated, stack):
    network_id = existing(simulated)
    stack.start(hot({"net": net(name="mine")}), adopt={"net": network_id})
    [change] = (await stack.awaited_plan()).changes
    assert [(each.name, each.before, each.after) for each in change.properties] == [
        ("name", "theirs", "mine")
    ]
    await stack.delete()
    assert (names(simulated, "networks"), marker(simulated, network_id)) == (["theirs"], None)


async def test_another_ledgers_object_is_refused(simulated, stacks):
    owner, other = stacks.new(), stacks.new()
    await owner.apply(hot({"net": net()}))
    other.start(hot({"net": net()}), adopt={"net": owner.id("net")})
    blocker = await other.stuck()
    assert (blocker.reason, owner.ledger.head.id in blocker.message) == ("OwnershipUnconfirmed", True)
    await other.delete()
    assert other.writes == []


async def test_an_object_cannot_be_adopted_under_a_second_path(stack):
    await stack.apply(hot({"old": net()}))
    stack.start(hot({"new": net()}), adopt={"new": stack.id("old")})
    assert "it is already old" in (await stack.stuck()).message


async def test_a_path_that_the_template_lacks_is_refused(simulated, stack):
    stack.start(hot({"network": net()}), adopt={"netwrok": existing(simulated)})
    assert "Did you mean network?" in (await stack.stuck()).message


async def test_an_external_object_is_read_and_never_touched(simulated, stack):
    template = hot(
        {"net": resource("OS::Neutron::Net", external_id=existing(simulated))}, {"name": attr("net", "name")}
    )
    await stack.apply(template)
    assert stack.outputs == {"name": "theirs"}
    await stack.delete()
    assert stack.writes == []


async def test_external_id_hands_an_object_out_and_back_in(simulated, stack):
    own = hot({"net": net(name="mine")})
    await stack.apply(own)
    network_id = stack.id("net")
    await stack.apply(hot({"net": resource("OS::Neutron::Net", external_id=network_id)}))
    assert marker(simulated, network_id) is None
    stack.start(own)
    plan = await stack.awaited_plan()
    assert marker(simulated, network_id) is None
    await stack.apply(own, approve=plan.id)
    assert stack.id("net") == network_id
    await stack.delete()
    assert names(simulated, "networks") == []


async def test_a_ledger_from_a_backup_leaves_what_another_stack_has_adopted_since(simulated, stacks):
    first, second = stacks.new(), stacks.new()
    await first.apply(hot({"moved": net(name="moved"), "net": net(name="mine")}))
    await first.ledger.flush()
    backup, moved = dict(first.store.chunks), first.id("moved")
    await first.apply(
        hot({"moved": net(name="moved") | {"deletion_policy": "Retain"}, "net": net(name="mine")})
    )
    await first.apply(hot({"net": net(name="mine")}))
    await second.apply(hot({"net": net(name="moved")}), adopt={"net": moved})

    await first.ledger.flush()
    first.store.chunks.update(backup)
    await first.crash()
    first.ledger.head.claimed = True
    await first.delete()
    assert names(simulated, "networks") == ["moved"]
