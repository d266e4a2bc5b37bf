"""No Neutron object is leaked or made twice, whichever call goes unanswered."""

import pytest

from hearth.cloud.wire import Api
from hearth.sandbox.openstack import FaultEffect
from tests.resources.neutron.scenario import Neutron, template
from tests.resources.table.cases import load

MAKES = ("POST", "*"), ("PUT", "/routers/*"), ("PUT", "/floatingips/*")


def contents(cloud, user):
    return {kind: len(items) for kind, items in cloud.simulator.inventory(user).items()}


@pytest.mark.parametrize(("name", "user"), [("neutron", "demo"), ("neutron_admin", "admin")])
async def test_every_type_finds_its_object_after_a_lost_reply(simulated, stacks, name, user):
    with load(name).filled(simulated) as case:
        empty, rows = contents(simulated, user), case.rows
    undisturbed = stacks.new(admin=case.admin)
    await undisturbed.apply(template(rows))
    expected = contents(simulated, user)
    await undisturbed.delete()

    stack = stacks.new(admin=case.admin, settle_time=0.2)
    rules = [simulated.faults.on(FaultEffect.DROP_REPLY, Api.NETWORK, *call, times=None) for call in MAKES]
    await stack.apply(template(rows))
    assert rules[0].hits >= len(rows) // 2
    assert contents(simulated, user) == expected
    assert await stack.drift() == []
    simulated.faults.heal()
    await stack.delete()
    assert contents(simulated, user) == empty


async def test_a_marker_is_found_after_the_description_has_changed(simulated, stacks):
    stack, before = stacks.new(settle_time=0.2), simulated.inventory()
    rows = "group: {type: SecurityGroup, with: {description: Old}, update: {description: New}}"
    with simulated.faults.on(FaultEffect.DROP_REPLY, Api.NETWORK, "POST", "/security-groups"):
        stack.start(template(rows))
        await stack.blocked()
    await stack.apply(template(rows, "update"))
    assert [group["id"] for group in simulated.owned("security_groups")] == [stack.id("group")]
    assert await stack.drift() == []
    await stack.delete()
    assert simulated.inventory() == before


async def test_a_lookalike_that_was_there_before_is_never_taken(simulated, stacks):
    stack, neutron = stacks.new(settle_time=0.2), Neutron(simulated)
    theirs = {neutron.make("address-scopes", name=name, ip_version=4) for name in ("first", "second")}
    rows = "scope: {type: AddressScope, with: {name: first}, update: {name: second}}"
    with simulated.faults.on(FaultEffect.DROP_REQUEST, Api.NETWORK, "POST", "/address-scopes"):
        stack.start(template(rows))
        await stack.blocked()
    await stack.apply(template(rows, "update"))
    assert stack.id("scope") not in theirs
    await stack.delete()
    assert {scope["id"] for scope in neutron.list("address-scopes")} == theirs


async def test_a_quota_is_not_taken_for_a_conflict(simulated, stack):
    simulated.faults.quotas["floatingip"] = 0
    stack.start(template("address: {type: FloatingIP, with: {floating_network: public}}"))
    assert (await stack.stuck()).reason == "QuotaExceeded"
    simulated.faults.quotas.clear()
    await stack.done()


async def test_a_proxys_404_proves_no_type_gone(simulated, stack):
    before = simulated.inventory()
    await stack.apply(template(load("neutron").rows))
    ids = stack.ids()
    with simulated.faults.on(FaultEffect.PROXY_404, Api.NETWORK, times=None):
        stack.start_delete()
        assert (await stack.blocked()).reason == "ServiceUnavailable"
        assert stack.ids() == ids
    await stack.done()
    assert simulated.inventory() == before


async def test_a_delete_ends_when_everything_was_removed_by_hand(simulated, stacks):
    first, second, rows = stacks.new(), stacks.new(), load("neutron").rows
    await first.apply(template(rows))
    # The second engine is given the first one's ledger, and then sees that all of it has gone.
    second.store.chunks.update(first.store.chunks)
    await first.delete()
    second.goal = first.goal
    await second.crash()
    await second.done()
    assert len(second.calls) >= len(rows)
    assert second.ids() == {}
