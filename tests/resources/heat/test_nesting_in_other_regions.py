"""An OS::Heat::Stack with a context, in simulated regions."""

import time
from dataclasses import replace

import pytest

from hearth.cloud.wire import Api
from hearth.engine.model.report import Action
from hearth.engine.operations.recovering import find_predecessors
from hearth.sandbox.openstack import FaultEffect
from tests.support.homes import Home, assert_recoverable
from tests.support.regions import (
    ABROAD,
    HOME,
    KEY,
    LOOKALIKE,
    NET,
    PORT,
    TWO,
    Sites,
    Travelling,
    login,
    nested,
)
from tests.support.stacks import Stuck, attr, hot, ref, resource


@pytest.fixture
def sites():
    return Sites(time.time)


@pytest.fixture
async def stack(sites):
    before, made = sites.everything(), Travelling(sites, home=Home())
    yield made
    await made.close()
    assert sites.everything() == before


async def test_a_name_means_the_object_of_the_region_in_which_it_is_given(stack, sites):
    namesake = {"own": resource("OS::Neutron::Net", {"name": LOOKALIKE})}
    far = nested(PORT, {"net": attr("port", "network_id")}, region_name=TWO)
    await stack.apply(hot(namesake | {"far": far}, {"net": attr("far", "outputs", "net")}))
    assert [stack.outputs["net"]] == [each["id"] for each in sites[TWO].named("networks", LOOKALIKE)]
    assert await stack.drift() == []


async def test_zones_and_the_project_are_those_of_the_context(stack, sites):
    sites[ABROAD].cloud.faults.zones = ["far-away"]
    shown = {"zones": {"Value": {"Fn::GetAZs": ""}}}
    child = {"HeatTemplateFormatVersion": "2012-12-12", "Resources": {}, "Outputs": shown}
    resources = {
        "zones": resource("OS::Heat::Stack", {"template": {"get_file": "cfn.yaml"}}),
    }
    outputs = {"zones": attr("zones", "outputs", "zones"), "project": {"get_param": "OS::project_id"}}
    far = nested(resources, outputs, credential_secret_id=sites.secret("first"))
    await stack.apply(hot({"far": far}, {"all": attr("far", "outputs")}), files={"cfn.yaml": str(child)})
    assert stack.outputs["all"] == {"zones": ["far-away"], "project": sites[ABROAD].identity.project_id}


@pytest.mark.parametrize(
    ("context", "complaint"),
    [
        ({"region_name": "Far"}, "far: CredentialsInvalid: .* no region Far"),
        ({"credential_secret_id": "0" * 32}, "far: ReferenceNotFound: .* Barbican has no secret 0000"),
        ({"region_name": TWO}, r"far/net: ServiceUnavailable: In region RegionTwo: Neutron"),
    ],
)
async def test_what_a_context_lacks_is_told_before_the_first_change(stack, sites, context, complaint):
    sites[TWO].cloud.faults.absent.add(Api.NETWORK)
    with pytest.raises(Stuck, match=complaint):
        await stack.apply(hot(NET | {"far": nested(NET, **context)}))
    assert not stack.writes


async def test_another_region_replaces_what_is_inside_and_the_own_region_changes_nothing(stack, sites):
    await stack.apply(hot({"far": nested(NET | KEY)}))
    assert not (await stack.plan(hot({"far": nested(NET | KEY, region_name=HOME)}))).changes
    moved = hot({"far": nested(NET | KEY, region_name=TWO)})
    changes = (await stack.plan(moved)).changes
    assert [(c.action, c.note, c.interrupts) for c in changes] == [
        (Action.REPLACE, "it moves to region RegionTwo", [])
    ] * 2
    await stack.apply(moved)
    assert [len(sites[each].named("networks", "mine")) for each in (HOME, TWO)] == [0, 1]
    assert [len(sites[each].named("keypairs", "shared")) for each in (HOME, TWO)] == [0, 1]


async def test_a_lost_reply_is_not_taken_for_the_namesake_in_another_region(stack, sites):
    await stack.apply(hot(KEY))
    sites[TWO].cloud.faults.on(FaultEffect.DROP_REPLY, Api.COMPUTE, "POST", "/os-keypairs")
    await stack.apply(hot(KEY | {"far": nested(KEY, region_name=TWO)}))
    assert [call.path for call in stack.writes] == ["/os-keypairs"] * 2


async def test_a_blocker_names_the_region_and_the_delete_goes_on_by_itself(stack, sites):
    await stack.apply(hot({"far": nested(NET, region_name=TWO)}))
    body = {"port": {"network_id": stack.id("far/net")}}
    port = sites[TWO].call(Api.NETWORK, "POST", "/ports", body)["port"]["id"]
    stack.start_delete()
    blocker = await stack.stuck()
    assert (blocker.path, blocker.reason) == ("far/net", "InUse")
    assert blocker.message.startswith("In region RegionTwo: ") and port in blocker.message
    sites[TWO].call(Api.NETWORK, "DELETE", f"/ports/{port}")
    await stack.done()


@pytest.mark.parametrize("changed", [{"project_id": "remade"}, {"cloud": "http://clone.invalid"}])
async def test_only_the_pinned_cloud_can_say_that_an_object_is_gone(stack, sites, changed):
    await stack.apply(hot({"far": nested(NET, region_name=TWO)}))
    pinned = sites[TWO]
    sites[TWO] = replace(sites[ABROAD], identity=replace(pinned.identity, **changed))
    await stack.crash()
    stack.start_delete()
    assert (await stack.stuck()).reason == "CloudMismatch"
    assert stack.id("far/net")
    sites[TWO] = pinned
    await stack.done()


@pytest.mark.parametrize("changed", [{"user_id": "successor"}, {"cloud": "http://renamed.invalid"}])
async def test_another_user_or_address_for_the_same_project_replaces_nothing(stack, sites, changed):
    await stack.apply(hot({"far": nested(NET, region_name=TWO)}))
    made, sites[TWO].identity = stack.id("far/net"), replace(sites[TWO].identity, **changed)
    await stack.crash()
    later = {"port": resource("OS::Neutron::Port", {"network": ref("net")})}
    await stack.apply(hot({"far": nested(NET | later, region_name=TWO)}))
    assert stack.id("far/net") == made


async def test_taking_a_service_from_another_region_matters_only_if_it_has_objects(stack, sites):
    await stack.apply(hot({"secret": resource("OS::Barbican::Secret", {"payload": "x"})}))
    pinned = sites[HOME].identity
    sites[HOME].identity = replace(pinned, other_regions="dns in Global, orchestration in Two")
    await stack.crash()
    assert await stack.drift() == []
    sites[HOME].identity = replace(pinned, other_regions="dns in Global, key-manager in Global")
    await stack.crash()
    assert (await stack.stuck()).reason == "CloudMismatch"
    sites[HOME].identity = pinned
    await stack.crash()
    await stack.done()


async def test_a_new_password_replaces_nothing_and_serves_for_what_goes(stack, sites):
    await stack.apply(hot({"far": nested(NET | PORT, credential_secret_id=sites.secret("first"))}))
    made = stack.id("far/net")
    sites.passwords.remove("first")
    await stack.crash()
    await stack.apply(hot({"far": nested(NET, credential_secret_id=sites.secret("second"))}))
    assert stack.ids().keys() == {"far", "far/net"} and stack.id("far/net") == made


async def test_a_delete_needs_neither_barbican_nor_its_secret(stack, sites):
    await stack.apply(hot({"far": nested(NET, credential_secret_id=sites.secret("first"))}))
    sites[HOME].cloud.faults.stop(Api.KEY_MANAGER)
    await stack.crash()
    await stack.delete()
    assert "first" not in repr([stack.events, stack.report()])


async def test_the_secret_may_be_the_stacks_own_and_another_project_waits_for_approval(stack, sites):
    secret = {"login": resource("OS::Barbican::Secret", {"payload": login("first")})}
    await stack.apply(hot(secret | {"far": nested(NET, credential_secret_id=ref("login"))}))
    assert sites[ABROAD].named("networks", "mine")
    stack.start(hot(secret | {"far": nested(NET)}))
    assert [(c.path, c.gated) for c in (await stack.awaited_plan()).changes] == [("far/net", True)]


async def test_a_stack_has_a_bounded_number_of_contexts(stack):
    many = {f"far{number}": nested({}, region_name=f"r{number}") for number in range(33)}
    with pytest.raises(Stuck, match="at most 32 different contexts"):
        await stack.apply(hot(many))


async def test_a_lost_ledger_is_rebuilt_from_each_place(stack, sites):
    given = {"image": "cirros", "flavor": "m1.tiny", "networks": [{"network": LOOKALIKE}]}
    sites[TWO].cloud.faults.timings.server_build = 0
    member = nested(NET | KEY | {"vm": resource("OS::Nova::Server", given)}, region_name=TWO)
    resources = {
        "group": resource("OS::Heat::ResourceGroup", {"count": 1, "resource_def": member}),
        "login": resource("OS::Barbican::Secret", {"payload": login("first")}),
        "abroad": nested(NET, credential_secret_id=ref("login")),
    }
    await stack.apply(hot(NET | KEY | resources))
    await assert_recoverable(stack)


async def test_a_new_stack_finds_its_predecessor_in_another_region(stack, sites):
    await stack.apply(hot({"far": nested(NET, region_name=TWO)}))
    assert await find_predecessors(stack.host, stack.goal) == [stack.ledger.head.id]
    successor = Travelling(sites, home=Home())
    with pytest.raises(Stuck, match="OwnershipUnconfirmed: In region RegionTwo"):
        await successor.apply(stack.goal.bundle.template)
    await successor.close()


async def test_an_old_ledger_deletes_what_it_lacks_and_no_context_holds_that_up(stack, sites):
    await stack.apply(hot({"far": nested(NET, region_name=TWO)}))
    backup = await stack.backup()
    await stack.apply(hot({"far": nested(NET | PORT, region_name=TWO)}))
    await stack.restore(backup)
    await stack.delete(last=stack.goal_for(hot({"typo": nested(NET, region_name="Far")})))
    assert not [each for each in sites[TWO].rows("ports") if "hearth" in each["description"]]
    assert any("no region Far" in event.message for event in stack.events)
