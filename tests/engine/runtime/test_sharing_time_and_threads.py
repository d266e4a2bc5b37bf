import asyncio

from hearth.engine.model.goals import Patience
from tests.engine.templates import child, group, net, server
from tests.support.stacks import attr, hot, resource


async def test_a_timeout_is_the_same_at_any_depth_and_a_new_spec_takes_over_there(simulated, stack):
    simulated.faults.timings.server_build = 3600
    stack.start(hot({"a": group(1, resource("in.yaml"))}), files={"in.yaml": child({"vm": server()})})
    report = await stack.until(lambda r: any(each.path == "a/0/vm" for each in r.progress) and r)
    waiting = next(each for each in report.progress if each.path == "a/0/vm")
    assert report.changes_at == waiting.since + Patience().timeout
    stack.engine.patience = Patience(timeout=0)
    assert [(each.path, each.reason) for each in stack.report().blockers] == [("a/0/vm", "TimedOut")]

    stack.engine.patience = Patience()
    await stack.apply(hot({"a": group(1, resource("in.yaml"))}), files={"in.yaml": child({"net": net()})})
    assert simulated.inventory()["servers"] == []


async def test_a_wide_stack_leaves_threads_for_the_others(stacks):
    running, most = [], []

    async def counting(work):
        running.append(work)
        most.append(len(running))
        try:
            return await asyncio.to_thread(work)
        finally:
            running.remove(work)

    members = {f"v{n}": resource("OS::Heat::Value", {"value": attr("net", "status")}) for n in range(40)}
    await stacks.new(offload=counting).apply(hot({"net": net(), **members}))
    assert len(most) > 40 and max(most) == 2
