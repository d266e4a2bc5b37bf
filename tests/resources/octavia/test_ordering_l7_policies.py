import asyncio

import pytest

from hearth.cloud.wire import Api
from tests.resources.octavia.balancers import API, policy, workload
from tests.simulation.site import call, rows

BARE = ["pool", "member_1", "member_2", "monitor"]
FIRST = {"a": 10, "b": 20, "c": 30}
CHANGES = {
    "into a gap": (FIRST | {"d": 15}, "adbc"),
    "to the front": (FIRST | {"d": 5}, "dabc"),
    "between fractions": ({"a": 1.2, "b": 1.8, "c": 30, "d": 1.5}, "adbc"),
    "reversed": ({"a": 30, "b": 20, "c": 10}, "cba"),
    "to no position": (FIRST | {"a": None}, "bca"),
    "renamed": ({"x": 1, "b": 20, "y": 2, "c": 3}, "xycb"),
}


def placed(positions):
    given = {name: {"position": position} if position else {} for name, position in positions.items()}
    return workload(without=BARE, **{name: policy(action="REJECT", **each) for name, each in given.items()})


def order(stack, policies):
    """Another's policy reads as `-`."""
    names = {object_id: path for path, object_id in stack.ids().items()}
    return "".join(names.get(each["id"], "-") for each in sorted(policies, key=lambda each: each["position"]))


def policies_in(cloud):
    return [row for (table, _), row in rows(cloud).items() if table == "l7_policies"]


def moves(stack):
    return [each for each in stack.writes if each.method == "PUT"]


async def test_an_update_gives_the_order_that_a_create_gives(openstack, stack):
    for positions, expected in (
        (FIRST, "abc"),
        CHANGES["into a gap"],
        ({"a": None, "b": 20, "d": 25}, "bda"),
    ):
        await stack.apply(placed(positions))
        listed = openstack.get(API, "/lbaas/l7policies", {"listener_id": stack.id("listener")})
        assert order(stack, listed["l7policies"]) == expected


@pytest.mark.parametrize("change", CHANGES)
def test_the_order_comes_right_whenever_the_operator_crashes(scene, change):
    positions, expected = CHANGES[change]
    for writes in range(1, 5):

        @scene
        async def _(cloud, stack, writes=writes):
            await stack.apply(placed(FIRST))
            assert not moves(stack)
            before = len(stack.writes)
            stack.start(placed(positions))
            for _ in range(400):
                if len(stack.writes) >= before + writes:
                    break
                await asyncio.sleep(0.01)
            await stack.crash()
            await stack.done()
            assert order(stack, policies_in(cloud)) == expected
            assert await stack.drift() == []


def test_anothers_policy_is_never_moved_and_a_position_counts_it(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(placed({"a": 10}))
        fields = {"listener_id": stack.id("listener"), "action": "REJECT", "position": 1}
        theirs = call(cloud, Api.LOAD_BALANCER, "POST", "/lbaas/l7policies", {"l7policy": fields})["l7policy"]
        for positions, expected in (({"a": 10, "b": 5}, "-ba"), ({"a": 1, "b": 5}, "a-b")):
            await stack.apply(placed(positions))
            assert order(stack, policies_in(cloud)) == expected
        assert not any(theirs["id"] in each.path for each in moves(stack))
