import asyncio
from dataclasses import replace

import pytest

from hearth.engine.ledger import codec
from tests.engine.templates import net, server, subnet
from tests.support.scenery import keep_each_write, names
from tests.support.stacks import attr, hot, ref, resource


def key(name):
    return resource("OS::Nova::KeyPair", {"name": name})


def keyed(name):
    return hot({"key": key(name)}, {"key": ref("key")})


async def with_dependants(stack, template):
    """Applies it. Each later wait for dependants puts an event in the queue, and ends when that is set."""
    changeovers = asyncio.Queue()

    async def await_dependants():
        changeovers.put_nowait(moved := asyncio.Event())
        await moved.wait()

    await stack.apply(template)
    await stack.ledger.flush()
    stack.host = replace(stack.host, await_dependants=await_dependants)
    await stack.crash()
    await stack.done()
    return changeovers


@pytest.mark.parametrize(
    ("kind", "old", "new"),
    [
        ("keypairs", {"it": key("a")}, {"it": key("b")}),
        ("keypairs", {"it": key("a")}, {"renamed": key("b")}),
        ("servers", {"it": server(user_data="a")}, {"it": server(user_data="b")}),
        ("subnets", {"net": net(), "it": subnet()}, {"net": net(), "it": subnet(cidr="10.8.0.0/24")}),
    ],
)
def test_the_old_object_stays_until_the_dependants_have_the_new_outputs(scene, kind, old, new):
    @scene
    async def _(cloud, stack):
        changeovers = await with_dependants(stack, hot(old, {"id": ref("it")}))
        before, path = len(cloud.inventory()[kind]), list(new)[-1]
        stack.start(hot(new, {"id": ref(path)}))
        moved = await changeovers.get()
        assert codec.decode_head(stack.store.chunks[0]).outputs["id"].value == stack.id(path)
        await asyncio.sleep(7200)
        report = stack.report()
        assert (len(cloud.inventory()[kind]), report.complete, report.blockers) == (before + 1, False, [])
        moved.set()
        await stack.done()
        assert len(cloud.inventory()[kind]) == before and not stack.ledger.head.published


def test_after_a_crash_at_any_write_the_old_object_still_waits(scene):
    @scene
    async def _(cloud, stack):
        changeovers = await with_dependants(stack, keyed("a"))
        states = keep_each_write(stack)
        stack.start(keyed("b"))
        await changeovers.get()
        for state in [each for each in states if len(codec.decode(each).chunks[0]) == 2]:
            await stack.restore(state, claimed=False)
            stack.start(keyed("b"))
            moved = await changeovers.get()
            await asyncio.sleep(60)
            assert (stack.outputs, names(cloud, "keypairs")) == ({"key": "b"}, ["a", "b"])
        moved.set()
        await stack.done()
        assert names(cloud, "keypairs") == ["b"]


def test_a_revert_publishes_the_old_object_again_and_keeps_the_new_one_meanwhile(scene):
    @scene
    async def _(cloud, stack):
        changeovers = await with_dependants(stack, keyed("a"))
        first = stack.record("key")
        stack.start(keyed("b"))
        await changeovers.get()
        stack.start(keyed("a"))
        moved = await changeovers.get()
        assert (stack.outputs, names(cloud, "keypairs")) == ({"key": "a"}, ["a", "b"])
        moved.set()
        await stack.done()
        assert list(stack.ledger) == [first]


def test_a_delete_does_not_wait_for_the_dependants(scene):
    @scene
    async def _(cloud, stack):
        changeovers = await with_dependants(stack, keyed("a"))
        stack.start(keyed("b"))
        await changeovers.get()
        await stack.delete()
        assert names(cloud, "keypairs") == []


def test_a_published_list_leaves_out_what_is_about_to_go(scene):
    def listing(cidr):
        return hot({"net": net(), "subnet": subnet(cidr=cidr)}, {"subnets": attr("net", "subnets")})

    @scene
    async def _(cloud, stack):
        changeovers = await with_dependants(stack, listing("10.8.0.0/24"))
        stack.start(listing("10.9.0.0/24"))
        await changeovers.get()
        assert stack.outputs == {"subnets": [stack.id("subnet")]}
