"""A create or an update is stopped where it is, or taken back."""

import asyncio

from hearth.engine.operations.rollback import cancellation
from tests.support.scenery import names
from tests.support.stacks import hot, resource


def slow(first, second):
    return hot(
        {
            "first": resource("OS::Neutron::Net", {"name": first}),
            first: resource("OS::Heat::Delay", {"min_wait": 100}, depends_on="first"),
            "second": resource("OS::Neutron::Net", {"name": second}, depends_on=first),
        }
    )


async def cancel_midway(stack, template, *, rollback):
    stack.start(template)
    await asyncio.sleep(20)
    stack.amend(cancel=cancellation(stack.ledger.head, rollback=rollback))
    await asyncio.sleep(5)
    await stack.crash()
    await asyncio.sleep(600)
    return [(each.reason, each.stuck) for each in stack.report().blockers]


def test_it_stays_where_it_was_until_a_retry(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(slow("a", "b"))
        assert await cancel_midway(stack, slow("c", "d"), rollback=False) == [("Cancelled", True)]
        assert names(cloud, "networks") == ["b", "c"]
        await stack.done()
        assert names(cloud, "networks") == ["c", "d"]


def test_it_is_taken_back_and_the_request_does_not_touch_the_next_change(scene):
    @scene
    async def _(cloud, stack):
        assert await cancel_midway(stack, slow("a", "b"), rollback=True) == [("RolledBack", True)]
        assert names(cloud, "networks") == []
        await stack.apply(slow("c", "d"), cancel=stack.goal.cancel)
        assert await cancel_midway(stack, slow("e", "f"), rollback=False) == [("Cancelled", True)]
        stack.amend(cancel=cancellation(stack.ledger.head, rollback=True))
        await stack.until(lambda report: report.rolled_back)
        assert names(cloud, "networks") == ["c", "d"]
