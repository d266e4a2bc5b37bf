"""The Stack's own objects let go for a change, and are put back if it fails. The cases are in a table."""

import asyncio
import json
from pathlib import Path

import pytest
import yaml

from hearth.cloud.wire import Api
from hearth.engine.model.goals import OnFailure
from hearth.sandbox.openstack import FaultEffect, Mishap
from tests.resources.neutron.scenario import template
from tests.simulation.pairs.picture import picture
from tests.simulation.site import call, rows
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


def failure(report, reason=None):
    return next((each for each in report.blockers if each.stuck and reason in (None, each.reason)), None)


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
        reason = "RolledBack" if "rolls_back" in case else None
        assert case["fails"] in (await stack.until(lambda report: failure(report, reason))).message
        assert set(wired) - set(wiring(get, stack, before)) == set()
    await stack.apply(before if "fails" in case else after)
    remade = [path for path, now in stack.ids().items() if old.get(path, now) != now and "/" not in path]
    assert sorted(remade) == case.get("remade", [])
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


@pytest.mark.parametrize("fails", [False, True])
def test_a_retained_server_hands_its_port_to_its_replacement_unless_that_fails(scene, fails):
    case = CASES["a server is replaced"]
    retained = case["before"]["vm"] | {"deletion_policy": "Retain"}
    before, after = templates(case | {"before": case["before"] | {"vm": retained}})

    @scene
    async def _(cloud, stack):
        await stack.apply(before)
        old = stack.ids()
        if fails:
            cloud.faults.expect(Mishap.SERVER_BUILD_ERROR, None)
        stack.start(after)
        await (stack.until(is_put_back) if fails else stack.done())
        port = call(cloud, Api.NETWORK, "GET", f"/ports/{old['a']}")["port"]
        running = {each["id"] for each in cloud.inventory()["servers"]}
        assert running == {old["vm"], port["device_id"]}
        assert port["device_id"] == (old["vm"] if fails else stack.id("vm"))


def is_put_back(report):
    return any("back in service" in each.message for each in report.blockers)


@pytest.mark.parametrize("obstacle", ["zone", "flavor", "instances", "cores"])
def test_nothing_is_taken_for_a_replacement_that_is_sure_to_fail(scene, obstacle):
    before, after = templates(CASES["a server is replaced"])

    @scene
    async def _(cloud, stack):
        await stack.apply(before)
        stack.calls.clear()
        [image] = [row for row in rows(cloud).values() if row.get("name") == "cirros"]
        image["min_ram"] = 4096 if obstacle == "flavor" else 0
        cloud.faults.quotas[obstacle] = 1
        zone = '"availability_zone": "nowhere", ' if obstacle == "zone" else ""
        stack.start(after.replace('"user_data":', f'{zone}"user_data":'))
        assert obstacle in (await stack.stuck()).message
        assert stack.writes == []
        image["min_ram"] = 0
        cloud.faults.quotas.clear()
        await stack.apply(after)


def test_a_failed_replacement_rests_before_it_interrupts_again(scene):
    before, after = templates(CASES["a server is replaced"])

    @scene
    async def _(cloud, stack):
        await stack.apply(before)
        with cloud.faults.forbid(Api.COMPUTE, "POST", "/servers"):
            stack.start(after)
            await stack.until(is_put_back)
            await asyncio.sleep(1)
            stack.calls.clear()
            await stack.crash()
            await asyncio.sleep(250)
            assert stack.writes == [] and is_put_back(stack.report())
        await stack.until(lambda report: report.complete)


def test_one_refusal_after_a_long_wait_puts_nothing_back(scene):
    before, after = templates(CASES["a server is replaced"])

    @scene
    async def _(cloud, stack):
        await stack.apply(before)
        with cloud.faults.on(FaultEffect.DROP_REQUEST, Api.COMPUTE, "POST", "/servers", times=None) as lost:
            stack.start(after)
            await stack.until(lambda _: lost.hits > 3)
        with cloud.faults.forbid(Api.COMPUTE, "POST", "/servers") as refusal:
            await stack.until(lambda _: refusal.hits)
        await stack.until(lambda report: report.complete or is_put_back(report))
        assert stack.report().complete


def test_a_rollback_finds_the_old_server_in_service(scene):
    before, after = templates(CASES["Nova refuses the new server"])

    @scene
    async def _(cloud, stack):
        await stack.apply(before)
        old = stack.ids()
        stack.start(after, on_failure=OnFailure.ROLLBACK)
        await stack.until(lambda report: failure(report, "RolledBack"))
        assert (stack.ids(), await stack.drift()) == (old, [])


def test_the_plan_shows_a_renamed_link_as_a_move(scene):
    before, after = templates(CASES["an interface is renamed"])

    @scene
    async def _(cloud, stack):
        await stack.apply(before)
        [change] = (await stack.plan(after)).changes
        assert (change.action, change.moved.source, change.path) == ("move", "uplink", "lan")
        stack.calls.clear()
        await stack.apply(after)
        assert stack.writes == []


async def test_the_same_holds_in_a_real_cloud(lab, stacks):
    untouched, turns = lab.inventory(), asyncio.Semaphore(3)

    async def in_turn(name):
        async with turns:
            try:
                await play(CASES[name], lambda api, path: lab.get(api, path), stacks.new(timeout=240))
            except AssertionError as error:
                return f"{name}: {error}"

    names = [name for name, case in CASES.items() if case.get("lab")]
    assert list(filter(None, await asyncio.gather(*map(in_turn, names)))) == []
    assert lab.inventory() == untouched
