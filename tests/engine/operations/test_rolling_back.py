"""A stuck update goes back to the last complete revision, and so does a Stack that is asked to."""

import asyncio
from dataclasses import replace
from operator import itemgetter

import pytest

from hearth.cloud.wire import Api
from hearth.engine.model.goals import Approval, OnFailure
from hearth.engine.model.report import Action, Verb
from hearth.sandbox.openstack.core.faults import FaultEffect
from tests.simulation.site import call, rows
from tests.support.homes import Resident
from tests.support.moves import Namespace, give, moves, take
from tests.support.scenery import SERVER, booted_from, disk, keep_each_write, names, volumes
from tests.support.stacks import attr, hot, ref, resource

GUARDED = {"on_failure": OnFailure.ROLLBACK, "approval": Approval.DATA_LOSS}


def net(name=None):
    return resource("OS::Neutron::Net", {"name": name} if name else {})


def refused(*after):
    """A resource that the cloud refuses, once these are ready."""
    subnet = {"network": "private", "cidr": "10.250.0.0/24", "gateway_ip": "10.250.0.255"}
    return {"bad": resource("OS::Neutron::Subnet", subnet, depends_on=list(after))}


def shop(name="old", **more):
    resources = {
        "net": net(name),
        "port": resource("OS::Neutron::Port", {"network": ref("net")}),
        "secret": resource("OS::Heat::RandomString", {"salt": name}),
    }
    return hot(resources | more, {"name": attr("net", "name"), "secret": attr("secret", "value")})


async def rolled_back(stack):
    return (await stack.until(lambda report: report.rolled_back and report)).blockers[0]


async def approve(stack):
    stack.amend(approve=(await stack.awaited_plan()).id)


def test_a_stuck_update_goes_back_to_the_same_objects(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(shop(kept=disk()), **GUARDED)
        ids, outputs, before, first = stack.ids(), stack.outputs, rows(cloud).keys(), stack.report()
        stack.start(shop("new", extra=disk(), **refused("net", "secret", "extra")), **GUARDED)
        await approve(stack)
        reasons = set()
        await stack.until(lambda r: reasons.update(b.reason for b in r.blockers if b.stuck) or r.rolled_back)

        report = stack.report()
        assert reasons == {"RolledBack"}, "Flux would have failed on the cause before the rollback ended"
        assert (report.operation, report.complete, report.ready) == (Verb.ROLLBACK, False, 4)
        assert report.applied_revision == first.applied_revision != report.attempted_revision
        assert "revision 1 after this failure: Rejected at bad: Neutron" in report.blockers[0].message
        assert (stack.ids(), stack.outputs, rows(cloud).keys()) == (ids, outputs, before)
        assert names(cloud, "networks") == ["old"]

        writes = len(stack.writes)
        await stack.crash()
        await asyncio.sleep(1000)
        assert stack.report().rolled_back and len(stack.writes) == writes


def test_a_member_that_stood_in_as_a_spare_outlives_an_update_that_fails(scene):
    def disks(count, note, **more):
        member = resource("OS::Cinder::Volume", {"size": 1, "description": note})
        policy = {"rolling_update": {"min_in_service": 1}}
        properties = {"count": count, "resource_def": member}
        return hot({"disks": resource("OS::Heat::ResourceGroup", properties, update_policy=policy)} | more)

    @scene
    async def _(cloud, stack):
        await stack.apply(disks(2, "a"), **GUARDED)
        ids, before = stack.ids(), rows(cloud).keys()
        stack.start(disks(1, "b", **refused("disks")), **GUARDED)
        await approve(stack)
        await rolled_back(stack)
        assert (stack.ids(), rows(cloud).keys()) == (ids, before)


def test_a_crash_after_any_write_ends_in_the_same_rollback(scene):
    for moment in range(1, 100):
        reached = []

        @scene
        async def _(cloud, stack, moment=moment, reached=reached):
            await stack.apply(shop(kept=disk()), on_failure=OnFailure.ROLLBACK)
            ids, before, writes = stack.ids(), rows(cloud).keys(), keep_each_write(stack)
            update = shop("new", extra=disk(), **refused("net", "secret", "extra"))
            stack.start(update, on_failure=OnFailure.ROLLBACK)
            for _ in range(10_000):
                if len(writes) >= moment or stack.report().rolled_back:
                    break
                await asyncio.sleep(0.01)
            reached.append(len(writes) >= moment)
            await stack.crash()
            await rolled_back(stack)
            await asyncio.sleep(30)
            assert (stack.ids(), rows(cloud).keys(), names(cloud, "networks")) == (ids, before, ["old"])

        if not reached[0]:
            break
    assert 5 < moment < 99


def test_a_stuck_first_create_goes_back_to_nothing_but_what_it_adopted(scene):
    @scene
    async def _(cloud, stack):
        mine = call(cloud, Api.VOLUME, "POST", "/volumes", {"volume": {"size": 1}})["volume"]["id"]
        await asyncio.sleep(30)
        before, good = rows(cloud).keys(), {"net": net(), "new": disk(), "mine": disk()}
        stack.start(hot(good | refused(*good)), adopt={"mine": mine}, **GUARDED)
        assert "The create was rolled back" in (await rolled_back(stack)).message
        assert (rows(cloud).keys(), stack.ids(), stack.report().applied_revision) == (before, {}, "")

        report = await stack.apply(hot(good), adopt={"mine": mine}, **GUARDED)
        assert (report.operation, stack.id("mine")) == (Verb.CREATE, mine)


def test_a_retry_applies_the_spec_again(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot({"a": net("a")}), **GUARDED)
        with cloud.faults.on(FaultEffect.FORBID, method="POST", path="/networks", times=None):
            stack.start(hot({"a": net("a"), "b": net("b")}), **GUARDED)
            await rolled_back(stack)
        stack.amend(interval=30.0)
        await asyncio.sleep(100)
        assert names(cloud, "networks") == ["a"]
        stack.engine.retry("once")
        assert (await stack.done()).operation is Verb.UPDATE
        assert names(cloud, "networks") == ["a", "b"]

        stack.amend(history_limit=5, rollback="1")
        await rolled_back(stack)
        stack.engine.retry("once")
        assert stack.report().rolled_back, "a restored Stack repeats its old request"


def test_data_from_before_waits_for_approval(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot({"a": net()}), **GUARDED)
        await stack.apply(hot({"a": net(), "data": disk()}), **GUARDED)
        stack.amend(rollback="1@now")
        [change] = (await stack.awaited_plan()).changes
        assert (change.path, change.action, len(volumes(cloud))) == ("data", Action.DELETE, 1)
        await approve(stack)
        assert (await rolled_back(stack)).message == "Rolled back to revision 1 on request."
        assert not volumes(cloud)

        await stack.apply(hot({"a": net("next")}), rollback="1@now", **GUARDED)
        assert names(cloud, "networks") == ["next"]


def test_a_change_that_is_under_way_and_cannot_be_taken_back_stays_too(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot({"data": disk()}), **GUARDED)
        cloud.faults.timings.volume_change = 30
        stack.start(hot({"data": disk({"size": 2})} | refused()), **GUARDED)
        assert "The size of data cannot be changed back." in (await rolled_back(stack)).message
        assert rows(cloud)["volumes", stack.id("data")]["size"] == 2


def test_what_cannot_be_taken_back_stays_and_is_named(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot({"data": disk({"name": "old"})}), **GUARDED)
        stack.start(hot({"data": disk({"size": 2, "name": "new"})} | refused("data")), **GUARDED)
        assert "The size of data cannot be changed back." in (await rolled_back(stack)).message
        assert itemgetter("size", "name")(rows(cloud)["volumes", stack.id("data")]) == (2, "old")
        await stack.crash()
        await asyncio.sleep(10)
        assert [blocker.reason for blocker in stack.report().blockers] == ["RolledBack"]


def test_a_name_means_what_it_meant_then(scene):
    @scene
    async def _(cloud, stack):
        with cloud.state() as world:
            [image] = world.images.find("name", "cirros")
            world.images.add(image | {"id": "0" * 8 + image["id"][8:], "name": "other"})
        await stack.apply(booted_from("cirros"))
        await stack.apply(booted_from("other"))
        image["name"] = "retired"
        stack.amend(rollback="1")
        await rolled_back(stack)
        assert stack.record("vm").props["image"] == image["id"]


def test_a_failed_request_to_replace_keeps_the_old_object(scene):
    @scene
    async def _(cloud, stack):
        server = resource(
            "OS::Nova::Server", SERVER | {"networks": [{"network": ref("net")}]}, depends_on="sub"
        )
        subnet = resource("OS::Neutron::Subnet", {"network": ref("net"), "cidr": "10.1.0.0/24"})
        await stack.apply(hot({"net": net(), "sub": subnet, "vm": server}), on_failure=OnFailure.ROLLBACK)
        ids = stack.ids()
        with cloud.faults.on(FaultEffect.FORBID, method="POST", path="/servers", times=None):
            stack.amend(replace=frozenset({f"net@{ids['net']}"}))
            cloud.faults.on(FaultEffect.FORBID, method="POST", path="/ports", times=None)
            await rolled_back(stack)
        assert stack.ids() == ids


def test_a_group_gets_its_members_back(scene):
    def group(size, **more):
        scaling = {"min_size": size, "max_size": size, "resource": disk()}
        return hot({"group": resource("OS::Heat::AutoScalingGroup", scaling)} | more)

    @scene
    async def _(cloud, stack):
        await stack.apply(group(3), on_failure=OnFailure.ROLLBACK)
        ids = stack.ids()
        stack.start(group(1, **refused("group")), on_failure=OnFailure.ROLLBACK)
        await rolled_back(stack)
        assert stack.ids() == ids


def test_an_immutable_parameter_is_free_again_after_a_create_is_rolled_back(scene):
    parameters = {"fixed": {"type": "string", "immutable": True}}

    @scene
    async def _(cloud, stack):
        stack.start(hot(refused(), parameters=parameters), parameters={"fixed": "a"}, **GUARDED)
        await rolled_back(stack)
        await stack.apply(hot({"a": net()}, parameters=parameters), parameters={"fixed": "b"}, **GUARDED)
        stack.start(hot({"a": net()}, parameters=parameters), parameters={"fixed": "c"}, **GUARDED)
        await asyncio.sleep(10)
        assert (await stack.stuck()).reason == "InvalidTemplate", "nothing was changed, so nothing goes back"


@pytest.mark.parametrize("lost", ["history", "inputs"])
def test_without_the_last_inputs_it_goes_on_trying(scene, lost):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot({"a": net("a")}), **GUARDED)
        stack.host.archive.kept.clear()
        if lost == "history":  # as in a ledger of release 0.1.0
            stack.ledger.head.history = type(stack.ledger.head.history)()
        await stack.ledger.save_head()
        stack.goal = stack.goal_for(hot({"a": net("b")} | refused("a")), **GUARDED)
        await stack.crash()
        await asyncio.sleep(20)
        assert ((await stack.stuck()).reason, names(cloud, "networks")) == ("Rejected", ["b"])
        assert "RollbackRefused" in [event.reason for event in stack.events]


def test_an_old_object_that_cannot_be_deleted_sets_off_no_rollback(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot({"a": net("a")}), **GUARDED)
        cloud.faults.on(FaultEffect.FORBID, method="DELETE", times=None)
        stack.start(hot({"b": net("b")}), **GUARDED)
        await asyncio.sleep(100)
        stack.start(hot({"b": net("c"), "slow": disk()}), **GUARDED)
        await asyncio.sleep(100)
        assert ((await stack.stuck()).reason, names(cloud, "networks")) == ("Forbidden", ["a", "c"])


def test_a_rename_is_taken_back_and_made_again(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot({"a": disk()}), **GUARDED)
        kept, renamed = stack.id("a"), {"moves": moves(("a", "b"))} | GUARDED
        stack.start(hot({"b": disk()} | refused("b")), **renamed)
        await rolled_back(stack)
        assert stack.ids() == {"a": kept}
        await stack.apply(hot({"b": disk()}), **renamed)
        assert stack.ids() == {"b": kept}

        stack.amend(rollback="2")
        assert "Revision 2 was never complete" in stack.events[-1].message
        stack.amend(rollback="1")
        await rolled_back(stack)
        assert (stack.ids(), list(volumes(cloud))) == ({"a": kept}, [kept])


def test_a_move_to_another_stack_is_called_off_while_it_waits_and_is_final_after_that(scene):
    @scene
    async def _(cloud, model):
        namespace = Namespace(model)
        shop, base = namespace.new("shop"), namespace.new("base")
        await shop.apply(hot({"a": net("a"), "data": disk()}))
        await base.apply(hot({}))
        ids, giving = shop.ids(), {"moves": (give("data", "base"),)} | GUARDED
        shop.start(hot({"a": net("b")} | refused("a")), **giving)
        assert (await shop.blocked()).reason == "MovePending"
        shop.amend(rollback="1")
        await rolled_back(shop)
        assert shop.ids() == ids

        shop.engine.retry()
        await base.apply(hot({"data": disk()}), moves=(take("data", "shop"),))
        await asyncio.sleep(100)
        assert ((await shop.stuck()).reason, shop.report().operation) == ("Rejected", Verb.UPDATE)
        [refusal] = [event.message for event in shop.events if event.reason == "RollbackRefused"]
        assert "one Stack cannot take that back" in refusal and base.id("data") == ids["data"]


@pytest.mark.parametrize("ledger", ["lost", "old"])
def test_no_rollback_takes_what_was_recovered(scene, ledger):
    @scene
    async def _(cloud, model):
        stack, resources = Resident(model), {"a": net("a"), "data": disk()}
        await stack.apply(hot({"a": net("a")}))
        backup = await stack.backup()
        await stack.apply(hot(resources))
        ids = stack.ids()
        if ledger == "lost":
            stack = Resident(model, ledger=await stack.lose())
        else:
            await stack.restore(backup)
        stack.start(hot(resources | refused(*resources)), **GUARDED)
        await asyncio.sleep(200)
        assert ((await stack.stuck()).reason, stack.ids(), list(volumes(cloud))) == (
            "Rejected",
            ids,
            [ids["data"]],
        )
        assert "RollbackRefused" in [event.reason for event in stack.events]


def test_only_the_latest_revisions_and_the_last_complete_one_are_kept(scene):
    @scene
    async def _(cloud, stack):
        def kept():
            history = stack.ledger.head.history
            assert {each.key for each in history.revisions} == stack.host.archive.kept.keys()
            return [each.number for each in history.revisions]

        for name in "abc":
            await stack.apply(hot({"a": net(name)}), history_limit=2)
        assert kept() == [2, 3]
        for name in "de":
            stack.start(hot({"a": net(name)} | refused("a")), history_limit=1)
            await asyncio.sleep(10)
        assert kept() == [3, 5]
        stack.want(replace(stack.goal, rollback="2"))
        assert stack.events[-1].message == "Revision 2 is not kept. Those kept are: 3, 5."
        await stack.apply(hot({"a": net()}), history_limit=1)
        await asyncio.sleep(1)
        assert kept() == [6]
