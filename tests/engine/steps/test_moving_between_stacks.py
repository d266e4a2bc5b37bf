import asyncio
import itertools
from dataclasses import replace

import pytest

from hearth.engine.model.goals import Destroy, Hold, OnFailure
from hearth.engine.model.report import Action
from hearth.sandbox.openstack import FaultEffect, SimulatedTransport
from tests.support.moves import Namespace, at_write, give, markers, moves, small_chunks, take
from tests.support.scenery import SERVER, booted, disk, strikes, volumes
from tests.support.stacks import attr, hot, ref, resource

NETWORK = {
    "net": resource("OS::Neutron::Net"),
    "subnet": resource("OS::Neutron::Subnet", {"network": ref("net"), "cidr": "10.1.0.0/24"}),
    "word": resource("OS::Heat::RandomString"),
}
FILES = {"network.yaml": hot(NETWORK, {"id": ref("net"), "word": attr("word", "value")})}
WHOLE = hot(
    {"network": resource("network.yaml"), "disk": disk(), "stays": disk()}, {"word": attr("network", "word")}
)
SHOP = hot({"stays": disk()})
BASE = hot({"lan": resource("network.yaml"), "disk": disk()}, {"word": attr("lan", "word")})
GIVES = give("network", "base", "lan"), give("disk", "base")
TAKES = take("network", "shop", "lan"), take("disk", "shop")


async def whole(model):
    namespace = Namespace(model)
    shop = namespace.new("shop")
    await shop.apply(WHOLE, files=FILES)
    base = namespace.new("base")
    await base.ledger.save_head()
    return shop, base


def split(shop, base):
    shop.start(SHOP, moves=GIVES)
    base.start(BASE, files=FILES, moves=TAKES)


async def waits(stack, words, reason="MovePending"):
    await stack.until(lambda report: any(b.reason == reason and words in b.message for b in report.blockers))


def owners(cloud, *stacks):
    names = {stack.ledger.head.id: stack.name for stack in stacks}
    return sorted(names[marker.ledger] for marker in markers(cloud).values())


@pytest.mark.parametrize("first", ["giver", "receiver"])
def test_whichever_comes_first_waits_and_changes_nothing(scene, first):
    @scene
    async def _(cloud, model):
        shop, base = await whole(model)
        ids, outputs, before = shop.ids(), shop.outputs, markers(cloud)
        if first == "giver":
            shop.start(SHOP, moves=GIVES)
            await waits(shop, "{fromStack: shop, from: network, to: lan}")
        else:
            base.start(BASE, files=FILES, moves=TAKES)
            await waits(base, "{from: network, toStack: base, to: lan}")
        await asyncio.sleep(300)
        assert markers(cloud) == before
        assert not any(blocker.stuck for each in (shop, base) for blocker in each.report().blockers)

        split(shop, base)
        await shop.done()
        await base.done()
        assert shop.ids() | {path.replace("lan", "network"): each for path, each in base.ids().items()} == ids
        assert (base.outputs, owners(cloud, shop, base)) == (outputs, ["base"] * 3 + ["shop"])
        assert await base.drift() == []
        await shop.apply(WHOLE, files=FILES, moves=GIVES)
        assert owners(cloud, shop, base) == ["base"] * 3 + ["shop"] * 4


def test_the_plans_of_both_show_moves_before_either_has_acted(scene):
    @scene
    async def _(cloud, model):
        shop, base = await whole(model)
        await shop.ledger.flush()
        giving, taking = await shop.plan(SHOP, moves=GIVES), await base.plan(BASE, files=FILES, moves=TAKES)
        assert {change.action for change in (*giving.changes, *taking.changes)} == {Action.MOVE}
        assert {change.moved for change in giving.changes} >= set(GIVES)
        assert {change.moved for change in taking.changes} >= set(TAKES)


@pytest.mark.parametrize("hands_over", [True, False])
def test_only_a_hold_for_another_stack_lets_resources_move(scene, hands_over):
    @scene
    async def _(cloud, model):
        shop, base = await whole(model)
        split(shop, base)
        shop.want(Hold(shop.goal, hands_over=hands_over))
        base.want(Hold(base.goal, hands_over=True))
        await asyncio.sleep(60)
        assert owners(cloud, shop, base).count("base") == 3 * hands_over


def test_stacks_that_are_made_afresh_from_the_split_move_nothing(scene):
    @scene
    async def _(cloud, model):
        for order in (("shop", "base"), ("base", "shop")):
            namespace = Namespace(model)
            for name in order:
                template, entries = (SHOP, GIVES) if name == "shop" else (BASE, TAKES)
                await namespace.new(name).apply(template, files=FILES, moves=entries)
            assert len(markers(cloud)) == 4
            for stack in namespace.stacks.values():
                await stack.delete()


MISTAKES = [
    ("InvalidTemplate", "Did you mean disk?", [TAKES[0], take("dsik", "shop", "disk")]),
    ("InvalidTemplate", "the template has no resource wan", [take("network", "shop", "wan")]),
    ("InvalidTemplate", "cannot change the type", [take("network", "shop", "disk")]),
    ("InvalidTemplate", "names this very Stack", [take("disk", "base")]),
    ("MovePending", "Stack shop has a resource disk", [take("disk", "shpo")]),
    ("MovePending", "needs {fromStack: shop, from: disk, to: disk} here", [TAKES[0]]),
    (
        "MovePending",
        "needs {fromStack: shop, from: disk, to: disk} here",
        [TAKES[0], take("stays", "shop", "disk")],
    ),
]


def test_a_mistake_or_a_theft_changes_nothing(scene):
    @scene
    async def _(cloud, model):
        shop, base = await whole(model)
        before = markers(cloud)
        shop.start(SHOP, moves=(give("dsik", "base"),))
        await waits(shop, "this Stack has no resource dsik", "InvalidTemplate")
        shop.start(SHOP, moves=GIVES)
        for reason, words, entries in MISTAKES:
            base.start(BASE, files=FILES, moves=tuple(entries))
            await waits(base, words, reason)
            await asyncio.sleep(30)
            assert (markers(cloud), base.ids()) == (before, {})
        split(shop, base)
        await base.done()


def test_the_projects_must_match(scene):
    @scene
    async def _(cloud, model):
        namespace = Namespace(model)
        shop, base = namespace.new("shop"), namespace.new("base", SimulatedTransport(cloud, user="other"))
        await shop.apply(WHOLE, files=FILES)
        split(shop, base)
        await waits(base, "only within one project", "CloudMismatch")
        await shop.apply(WHOLE, files=FILES)
        assert owners(cloud, shop, base) == ["shop"] * 4


def test_a_policy_cannot_be_parted_from_its_group(scene):
    policy = {"auto_scaling_group_id": ref("g"), "adjustment_type": "exact_capacity", "scaling_adjustment": 1}
    group = {"resource": {"type": "OS::Heat::None"}, "min_size": 1, "max_size": 2}
    both = {
        "g": resource("OS::Heat::AutoScalingGroup", group),
        "p": resource("OS::Heat::ScalingPolicy", policy),
    }

    @scene
    async def _(cloud, model):
        shop = Namespace(model).new("shop")
        await shop.apply(hot(both))
        shop.start(hot({}), moves=(give("g", "base"),))
        await waits(shop, "p and g work only within one Stack", "InvalidTemplate")


def test_a_move_between_stacks_may_be_a_link_in_a_chain_and_go_both_ways(scene):
    @scene
    async def _(cloud, model):
        namespace = Namespace(model)
        shop, base = namespace.new("shop"), namespace.new("base")
        await shop.apply(hot({"vm": booted()}))
        await base.apply(hot({"x": disk()}))
        server, volume = shop.id("vm"), base.id("x")
        shop.start(
            hot({"y": disk()}), moves=(*moves(("vm", "a")), give("a", "base", "b"), take("x", "base", "y"))
        )
        base.start(
            hot({"c": booted()}), moves=(take("a", "shop", "b"), *moves(("b", "c")), give("x", "shop", "y"))
        )
        await shop.done()
        await base.done()
        assert (base.id("c"), shop.ids()) == (server, {"y": volume})
        await base.delete()
        assert list(volumes(cloud)) == list(markers(cloud)) == [volume]


def test_a_marker_whose_write_went_unanswered_is_known_after_a_further_move(scene):
    @scene
    async def _(cloud, model):
        namespace = Namespace(model)
        shop, base = namespace.new("shop"), namespace.new("base")
        await shop.apply(hot({"a": NETWORK["net"]}))
        lost = cloud.faults.on(FaultEffect.DROP_REPLY, method="PUT")
        shop.start(hot({"b": NETWORK["net"]}), moves=moves(("a", "b")))
        await strikes(lost)
        shop.start(hot({}), moves=(*shop.goal.moves, give("b", "base")))
        await base.apply(hot({"b": NETWORK["net"]}), moves=(take("b", "shop"),))
        assert owners(cloud, shop, base) == ["base"]


def test_a_givers_old_ledger_catches_up_and_no_rollback_crosses_the_move(scene):
    @scene
    async def _(cloud, model):
        shop, base = await whole(model)
        backup = await shop.backup()
        split(shop, base)
        await base.done()
        await shop.restore(backup, claimed=False)
        await shop.apply(SHOP, moves=GIVES)
        assert list(shop.ids()) == ["stays"]
        for stack in (shop, base):
            stack.want(replace(stack.goal_for(WHOLE, files=FILES), rewind=0))
            await waits(stack, "one Stack cannot take that back", "InvalidTemplate")
        assert owners(cloud, shop, base) == ["base"] * 3 + ["shop"]


def test_an_update_that_fails_after_a_split_goes_on_trying_and_is_not_rolled_back(scene):
    @scene
    async def _(cloud, model):
        shop, base = stacks = await whole(model)
        failing = {"vm": resource("OS::Nova::Server", SERVER | {"image": "later"})}
        options = {"files": FILES, "on_failure": OnFailure.ROLLBACK}
        shop.start(hot({"stays": disk(), **failing}), moves=GIVES, **options)
        base.start(hot({"lan": resource("network.yaml"), "disk": disk(), **failing}), moves=TAKES, **options)
        await asyncio.sleep(300)
        for stack in stacks:
            assert [blocker.reason for blocker in stack.report().blockers] == ["ReferenceNotFound"]
            assert "RollbackRefused" in [event.reason for event in stack.events]
        split(shop, base)
        await asyncio.gather(shop.done(), base.done())


def test_a_rollback_calls_off_a_move_that_waits(scene):
    @scene
    async def _(cloud, model):
        shop, base = await whole(model)
        shop.start(SHOP, moves=GIVES)
        await waits(shop, "to take network")
        shop.amend(rollback="1@now")
        await waits(shop, "Rolled back to revision 1", "RolledBack")
        base.start(BASE, files=FILES, moves=TAKES)
        await asyncio.sleep(60)
        assert owners(cloud, shop, base) == ["shop"] * 4


@pytest.mark.parametrize(
    ("victim", "crash"),
    [
        (None, True),
        ("shop", False),
        pytest.param("shop", True, marks=pytest.mark.slow),
        pytest.param("base", False, marks=pytest.mark.slow),
        ("base", True),
    ],
)
def test_each_object_has_one_owner_after_a_crash_or_a_delete_at_any_write(scene, victim, crash):
    finished, outcomes = [], set()
    for number in itertools.takewhile(lambda _: not finished, itertools.count()):

        @scene
        async def _(cloud, model, number=number):
            with small_chunks():
                shop, base = stacks = await whole(model)
                before, reached = markers(cloud), at_write(number, stacks)
                split(shop, base)
                finished.extend([True] * (not await reached()))
                for stack in stacks:
                    if stack.name == victim:
                        stack.want(Destroy())
                await asyncio.gather(*(stack.crash() for stack in stacks if crash))
                await asyncio.sleep(40)

                living = [stack for stack in stacks if stack.name != victim]
                assert all(stack.report().complete for stack in stacks if stack.name == victim or not victim)
                held = [(r.physical_id, s.ledger.head.id) for s in living for r in s.ledger.in_cloud()]
                assert sorted(held) == sorted((each, m.ledger) for each, m in markers(cloud).items())
                outcomes.add(len(before.keys() & markers(cloud).keys()))
                for stack in living:
                    await stack.delete()
                assert not markers(cloud)

    assert outcomes == {None: {4}, "shop": {0, 3}, "base": {4, 1}}[victim]
