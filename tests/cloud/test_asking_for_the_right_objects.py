"""Filters, ids and pages never make a request reach more objects, or fewer, than were meant."""

import pytest

from hearth.cloud.client import Cloud
from hearth.cloud.markers import Marker
from hearth.cloud.services.neutron import PORTS
from hearth.cloud.wire import Api
from hearth.sandbox.openstack import FaultEffect
from tests.engine.templates import group, volume
from tests.support.stacks import hot, resource

ON_PRIVATE = resource("OS::Neutron::Port", {"network": "private"})


async def test_a_cloud_that_drops_a_filter_is_not_believed(simulated, stack):
    await stack.apply(hot({"port": ON_PRIVATE}))
    cloud = Cloud(await stack.host.connect())
    cloud.network.list = lambda path, key, query, version, send=cloud.network.list: send(path, key)
    own = Marker(stack.ledger.head.id, stack.record("port").id)
    assert [each["id"] for each in await PORTS.marked(cloud, own)] == [stack.id("port")]
    assert await PORTS.marked(cloud, Marker(own.ledger, "a" * 10)) == []


@pytest.mark.parametrize("nothing", ["", None, ".."])
async def test_an_empty_id_or_filter_never_reaches_the_cloud(stack, nothing):
    cloud = Cloud(await stack.host.connect())
    with pytest.raises(ValueError, match="is not an id"):
        await PORTS.delete(cloud, nothing)
    with pytest.raises(ValueError, match="would match everything"):
        await PORTS.list(cloud, {"device_id": nothing and []})
    assert stack.calls == []


async def test_every_page_is_read_and_a_failed_page_proves_nothing(simulated, stack):
    await stack.apply(hot({"disks": group(5, volume())}))
    simulated.faults.page_cap, calls = 2, len(stack.calls)
    assert await stack.drift() == []
    assert [call.path for call in stack.calls[calls:]] == ["/volumes/detail"] * 3

    simulated.faults.on(FaultEffect.ERROR_BEFORE, Api.VOLUME, "GET", "/volumes/detail")
    assert await stack.drift() == []
