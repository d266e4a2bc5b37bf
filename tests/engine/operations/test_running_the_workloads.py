from pathlib import Path

import pytest

WORKLOADS = Path(__file__).parents[2] / "lab" / "workloads"
FILES = {path.name: path.read_text() for path in WORKLOADS.iterdir()}


@pytest.mark.parametrize("name", ["boot-from-volume", "chain-10", "full-stack", "nested-3", "volumes-20"])
async def test_a_workload_comes_up_clean_costs_nothing_at_rest_and_leaves_nothing(simulated, stack, name):
    before = simulated.inventory()
    report = await stack.apply(FILES[f"{name}.yaml"], files=FILES)
    assert report.ready == report.total > 0
    assert all(stack.outputs.values())
    assert await stack.drift() == []

    writes = len(stack.writes)
    await stack.ledger.flush()
    await stack.crash()
    await stack.done()
    await stack.ledger.flush()
    assert (len(stack.writes), stack.store.writes) == (writes, 0)

    await stack.delete()
    assert simulated.inventory() == before
