"""Nova leaves a down cell's servers out of its lists. None of them is taken for gone."""

import asyncio
from dataclasses import replace

import pytest

from hearth.cloud.wire import Api
from hearth.engine.model.goals import DriftPolicy
from hearth.sandbox.openstack import FaultEffect
from tests.support.compute import attachment, server, volume
from tests.support.scenery import strikes
from tests.support.stacks import hot

THREE = hot(
    {f"vm{number}": server() for number in range(3)} | {"volume": volume(), "link": attachment("vm0")}
)


@pytest.mark.parametrize("partial", [False, True], ids=["errors", "partial records"])
def test_servers_are_neither_repaired_nor_forgotten(scene, partial):
    @scene
    async def _(cloud, stack):
        await stack.apply(THREE, drift=DriftPolicy.REPAIR)
        before, writes, send = cloud.inventory(), len(stack.writes), stack.transport.send

        def as_if_newer(request):
            reads_servers = request.method == "GET" and request.path.startswith("/servers/")
            return send(replace(request, microversion="2.69", query={}) if reads_servers else request)

        stack.transport.send = as_if_newer if partial else send
        cloud.faults.cell_down = True
        stack.engine.retry()
        report = await stack.until(lambda report: report.drift_error and report)
        assert ("cell" in str(report.drift_error), list(report.drift)) == (True, [])
        stack.start_delete()
        blocker = await stack.stuck()
        assert (blocker.reason, "cell" in blocker.message) == ("ServiceUnavailable", True)
        assert (cloud.inventory(), len(stack.writes)) == (before, writes)
        cloud.faults.cell_down = False
        await stack.until(lambda report: report.complete)
        assert cloud.inventory()["servers"] == cloud.inventory()["volumes"] == []


@pytest.mark.parametrize("deleted", [False, True])
def test_a_server_whose_create_went_unanswered_is_neither_made_twice_nor_left(scene, deleted):
    @scene
    async def _(cloud, stack):
        lost = cloud.faults.on(FaultEffect.HOLD_REPLY, Api.COMPUTE, "POST", "/servers")
        stack.start(hot({"vm": server()}))
        await strikes(lost)
        await asyncio.sleep(1)
        cloud.faults.cell_down = True
        await stack.crash()
        if deleted:
            stack.start_delete()
        await asyncio.sleep(200)
        assert "cell of Nova is down" in (await stack.blocked()).message
        assert len(cloud.inventory()["servers"]) == 1
        cloud.faults.cell_down = False
        await stack.until(lambda report: report.complete)
        assert len(cloud.inventory()["servers"]) == (0 if deleted else 1)


def test_an_older_server_in_a_down_cell_holds_up_no_delete(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot({"kept": server({"deletion_policy": "Retain"})}))
        await stack.apply(hot({}))
        await asyncio.sleep(4000)
        cloud.faults.cell_down = True
        lost = cloud.faults.on(FaultEffect.DROP_REQUEST, Api.COMPUTE, "POST", "/servers")
        stack.start(hot({"vm": server()}))
        await strikes(lost)
        await stack.delete()
