"""The registry's hooks pause the work on a resource, and its restricted actions refuse a change."""

import asyncio
import json

import pytest

from hearth.engine.model.goals import ALL_HOOKS
from hearth.resources.core.outcomes import Blocked
from tests.support.scenery import names
from tests.support.stacks import hot, ref, resource

NESTED = {"files": {"inner.yaml": hot({"net": resource("OS::Neutron::Net", {"name": "inner"})})}}


def guarded(resources):
    return {"environments": [json.dumps({"resource_registry": {"resources": resources}})]}


def net(name, **keys):
    return resource("OS::Neutron::Net", {"name": name}, **keys)


async def pauses(cloud, stack):
    """Goes on from each hook, after a crash, until the goal is reached."""
    seen = []
    while True:
        await asyncio.sleep(5)
        await stack.crash()
        await asyncio.sleep(120)
        if (report := stack.report()).complete:
            return seen
        (blocker,) = report.blockers
        assert (blocker.reason, blocker.stuck) == ("HookPending", False)
        seen.append((blocker.id.partition(".")[0], blocker.path, *names(cloud, "networks")))
        stack.amend(cleared=frozenset([blocker.id]))


def test_each_hook_pauses_once_at_its_moment(scene):
    every = [f"{when}-{what}" for when in ("pre", "post") for what in ("create", "update", "delete")]
    hooks = guarded({"ma*": {"hooks": every}})

    def template(main, after):
        return hot({"main": net(main), "after": net(after, depends_on="main")})

    @scene
    async def _(cloud, stack):
        stack.start(template("a", "b"), **hooks)
        assert await pauses(cloud, stack) == [("pre-create", "main"), ("post-create", "main", "a")]
        stack.start(template("c", "d"), **hooks)
        assert await pauses(cloud, stack) == [
            ("pre-update", "main", "a", "b"),
            ("post-update", "main", "b", "c"),
        ]
        stack.start(template("c", "e"), **hooks)
        assert await pauses(cloud, stack) == [("pre-update", "main", "c", "d")]
        stack.start_delete()
        assert await pauses(cloud, stack) == [("pre-delete", "main", "c"), ("post-delete", "main")]


def test_hooks_reach_into_a_nested_stack_and_hold_all_of_one(scene):
    hooks = guarded({"inner": {"hooks": ["pre-delete", "post-create"], "net": {"hooks": "pre-create"}}})

    @scene
    async def _(cloud, stack):
        stack.start(hot({"inner": {"type": "inner.yaml"}}), **hooks, **NESTED)
        assert await pauses(cloud, stack) == [("pre-create", "inner/net"), ("post-create", "inner", "inner")]
        stack.start(hot({}))
        assert await pauses(cloud, stack) == [("pre-delete", "inner", "inner")]


def test_a_load_balancer_is_not_deleted_along_with_its_listener_before_its_hook(scene):
    listener = {"loadbalancer": ref("lb"), "protocol": "TCP", "protocol_port": 80}
    resources = {
        "lb": resource("OS::Octavia::LoadBalancer", {"vip_subnet": "private-subnet"}),
        "listener": resource("OS::Octavia::Listener", listener),
    }

    @scene
    async def _(cloud, stack):
        await stack.apply(hot(resources), **guarded({"lb": {"hooks": "pre-delete"}}))
        stack.start_delete()
        assert (await stack.blocked()).path == "lb"
        assert len(cloud.inventory()["load_balancers"]) == 1


def test_an_old_copy_that_is_in_the_way_is_not_deleted_before_its_hook(scene):
    def template(cidr):
        subnet = resource("OS::Neutron::Subnet", {"network": ref("net"), "cidr": cidr})
        return hot({"net": net("a"), "subnet": subnet})

    @scene
    async def _(cloud, stack):
        hooks = guarded({"subnet": {"hooks": "pre-delete"}})
        await stack.apply(template("10.1.0.0/24"), **hooks)
        stack.calls.clear()
        stack.start(template("10.1.0.0/23"), **hooks)
        await asyncio.sleep(600)
        assert [each.reason for each in stack.report().blockers] == ["HookPending"]
        assert "DELETE" not in [each.method for each in stack.writes]
        stack.amend(cleared=frozenset([ALL_HOOKS]))
        await stack.done()


@pytest.mark.parametrize(
    ("restricted", "after", "refused"),
    [
        ("update", {"main": net("b")}, "update main"),
        ("replace", {"main": net("b")}, ""),
        ("replace", {"main": resource("OS::Neutron::Router")}, "replace main"),
        ("update", {"main": resource("OS::Neutron::Router")}, ""),
        (["update", "replace"], {"new": net("b")}, ""),
        (
            "update",
            {"group": resource("OS::Heat::ResourceGroup", {"count": 0, "resource_def": net("g")})},
            "update group",
        ),
        (
            "update",
            {"group": resource("OS::Heat::ResourceGroup", {"count": 1, "resource_def": net("h")})},
            "update group",
        ),
        (
            "update",
            {"group": resource("OS::Heat::ResourceGroup", {"count": 2, "resource_def": net("g")})},
            "update group",
        ),
    ],
)
def test_a_restricted_action_is_refused_before_any_change(scene, restricted, after, refused):
    guards = guarded({"*": {"restricted_actions": restricted}})
    before = {"main": net("a"), "group": resource("OS::Heat::ResourceGroup", {"resource_def": net("g")})}

    @scene
    async def _(cloud, stack):
        await stack.apply(hot(before), **guards)
        stack.calls.clear()
        if not refused:
            await stack.apply(hot(before | after), **guards)
            assert stack.writes
            return
        with pytest.raises(Blocked, match=f"would {refused}, which restricted_actions forbids"):
            await stack.plan(hot(before | after), **guards)
        stack.start(hot(before | after | {"other": net("z")}), **guards)
        assert (refused in (await stack.stuck()).message, stack.writes) == (True, [])
