import pytest

from tests.support.stacks import Stuck, attr, hot, resource


def trial(**properties):
    return hot({"trial": resource("OS::Heat::TestResource", properties)}, {"output": attr("trial", "output")})


async def test_a_delay_holds_back_both_ways_and_keeps_its_end_across_a_restart(stacks):
    clock = [0.0]
    stack = stacks.new(now=lambda: clock[0])
    delay = {"min_wait": 600, "max_jitter": 2, "jitter_multiplier": 30, "actions": ["CREATE", "DELETE"]}
    resources = {
        "before": resource("OS::Neutron::Net"),
        "delay": resource("OS::Heat::Delay", delay, depends_on="before"),
        "after": resource("OS::Neutron::Net", depends_on="delay"),
    }

    async def sit_out(action, present):
        ends = await stack.until(
            lambda _: "delay" in stack.ids() and stack.record("delay").data.get("until", {}).get(action)
        )
        assert 600 <= ends - clock[0] <= 660
        assert stack.ids().keys() == present
        await stack.ledger.flush()
        clock[0] = ends
        await stack.crash()
        await stack.done()

    stack.start(hot(resources))
    await sit_out("CREATE", {"before", "delay"})
    stack.start_delete()
    await sit_out("DELETE", {"before", "delay"})


async def test_a_test_resource_is_updated_or_replaced_as_asked(stack):
    await stack.apply(trial(wait_secs=0.05))
    first = stack.id("trial")
    assert stack.outputs == {"output": "test_string"}
    await stack.apply(trial(value="two"))
    assert (stack.id("trial"), stack.outputs) == (first, {"output": "two"})
    await stack.apply(trial(value="three", update_replace=True))
    assert stack.id("trial") != first


async def test_a_test_resource_fails_until_it_is_told_not_to(stack):
    for value in ("made", "updated"):
        with pytest.raises(Stuck, match="trial: ResourceError"):
            await stack.apply(trial(value=value, fail=True))
        await stack.apply(trial(value=value))
        assert stack.outputs == {"output": value}
