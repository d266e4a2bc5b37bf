"""The Stack's own objects let go for a change, and are put back if it fails. The cases are in a table."""

import asyncio
import json
from pathlib import Path

import pytest
import yaml

from hearth.cloud.wire import Api
from tests.resources.neutron.scenario import template
from tests.simulation.pairs.picture import picture
from tests.simulation.site import call
from tests.support.scenery import neighbour

CASES = yaml.safe_load(Path(__file__).with_name("letting_go.yaml").read_text())["cases"]
LISTS = {
    Api.NETWORK: ("networks", "subnets", "ports", "routers", "floatingips", "security-groups"),
    Api.COMPUTE: ("servers/detail",),
    Api.VOLUME: ("volumes/detail",),
}


def templates(case):
    after = {name: row for name, row in (case["before"] | case["after"]).items() if row}
    return json.dumps(template(case["before"])), json.dumps(template(after))


def wiring(get, stack, text):
    found = [
        each
        for api, paths in LISTS.items()
        for path in paths
        for each in get(api, f"/{path}")[path.partition("/")[0].replace("-", "_")]
    ]
    return picture({each["id"]: each for each in found}, list(stack.ledger), text)


def failure(report):
    return next((each for each in report.blockers if each.stuck), None)


async def crash_at_each_write(stack):
    """A call that is repeated is spared, since no engine gets on without ever hearing a refusal."""
    seen = set()
    for tick in range(30_000):
        await asyncio.sleep(0.02)
        written = {(call.method, call.path, str(call.body)) for call in stack.writes}
        stack.calls.clear()
        if not written <= seen:
            seen |= written
            await stack.crash()
        elif tick % 50 == 49 and (failure(report := stack.report()) or report.complete):
            return
    raise AssertionError("the update does not end")


async def play(case, get, stack, fresh=None, *, crashing=False):
    """With a `fresh` Stack, the update must end as that one's create does."""
    before, after = templates(case)
    await stack.apply(before)
    old, wired = stack.ids(), wiring(get, stack, before)
    if "fails" not in case:
        told = {each.path for change in (await stack.plan(after)).changes for each in change.interrupts}
        assert sorted(told) == case.get("interrupts", [])
    stack.start(after)
    if crashing:
        await crash_at_each_write(stack)
    if "fails" in case:
        assert case["fails"] in (await stack.until(failure)).message
        assert wiring(get, stack, before) == wired
    await stack.apply(before if "fails" in case else after)
    assert sorted(path for path, now in stack.ids().items() if old.get(path, now) != now) == case.get(
        "remade", []
    )
    assert await stack.drift() == []
    ended = wiring(get, stack, after)
    await stack.delete()
    if fresh and "fails" not in case:
        await fresh.apply(after)
        assert ended == wiring(get, fresh, after)
        await fresh.delete()


@pytest.mark.parametrize("crashing", [False, pytest.param(True, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", CASES)
def test_an_update_finishes_or_leaves_all_as_it_was(scene, name, crashing):
    @scene
    async def _(cloud, stack):
        def get(api, path):
            return call(cloud, api, "GET", path)

        untouched = cloud.inventory()
        await play(CASES[name], get, stack, neighbour(stack), crashing=crashing)
        assert cloud.inventory() == untouched
