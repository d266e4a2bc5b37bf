"""yaql's `random()` and `now()` change with a Stack's inputs, and not with a restart."""

from datetime import UTC, datetime

from tests.engine.templates import child, group, names, net
from tests.support.stacks import hot, resource

NAME = {"yaql": {"expression": "[now(offset => timespan(hours => 1)).timestamp, random()].join(' ')"}}
FILES = {"net.yaml": child({"net": net(name=NAME)})}


async def test_a_restart_changes_nothing_and_an_edit_draws_anew(simulated, stacks):
    clock = [datetime(2030, 1, 1, tzinfo=UTC).timestamp()]
    stack = stacks.new(now=lambda: clock[0])
    await stack.apply(hot({"g": group(2, resource("net.yaml"))}), files=FILES)
    first, writes = names(simulated, "networks"), len(stack.writes)
    assert len(set(first)) == 2

    clock[0] += 60
    await stack.crash()
    await stack.done()
    assert len(stack.writes) == writes

    await stack.apply(hot({"g": group(2, resource("net.yaml"))}, description="edited"), files=FILES)
    for before, after in zip(first, names(simulated, "networks"), strict=True):
        assert float(after.split()[0]) - float(before.split()[0]) == 60
        assert after.split()[1] != before.split()[1]
