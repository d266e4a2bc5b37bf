"""A ledger is put back as it was at an awkward moment, and the cloud has moved on since."""

import asyncio

import pytest

from hearth.cloud.markers import marker_of
from hearth.cloud.wire import Api
from hearth.engine.ledger.codec import decode
from hearth.resources import catalog
from hearth.resources.api import Collection, ResourceType, string
from hearth.sandbox.openstack import FaultEffect
from tests.simulation.site import call
from tests.support.scenery import LINK, SERVER, disk, keep_each_write, neighbour, strikes, volumes
from tests.support.stacks import hot, ref, resource


async def adopt_and_back_up(stack, resources, path):
    """Adopts what another Stack has left. Returns the last ledger in which `path` is yet to be marked."""
    await (other := neighbour(stack)).apply(hot(resources))
    ids = {name: other.id(name) for name in resources}
    await other.delete(retain=True)
    states = keep_each_write(stack)
    await stack.apply(hot(resources), adopt=ids)
    unmarked = [s for s in states if any(r.path == path and r.needs_marker for r in decode(s).chunks[0])]
    return unmarked[-1], ids


def test_a_server_stored_before_it_was_marked_does_not_leave_with_its_root_volume(scene):
    root = {"volume_id": ref("volume"), "boot_index": 0}
    properties = {"flavor": "m1.tiny", "networks": SERVER["networks"], "block_device_mapping_v2": [root]}
    resources = {"volume": disk({"image": "cirros"}), "server": resource("OS::Nova::Server", properties)}

    @scene
    async def _(cloud, stack):
        backup, ids = await adopt_and_back_up(stack, resources, "server")
        call(cloud, Api.VOLUME, "PUT", f"/volumes/{ids['volume']}/metadata", {"metadata": {}})
        await stack.restore(backup)
        await stack.delete()
        assert (cloud.inventory()["servers"], volumes(cloud)) == ([], {ids["volume"]: "available"})


@pytest.mark.parametrize("then", ["delete", "the same template", "the same template and spec.adopt"])
def test_an_object_retained_since_its_adoption_was_recorded_is_taken_only_on_request(scene, then):
    @scene
    async def _(cloud, stack):
        backup, ids = await adopt_and_back_up(stack, resources := {"volume": disk()}, "volume")
        await stack.delete(retain=True)
        await stack.restore(backup, claimed=False)
        stack.calls.clear()
        if then == "delete":
            await stack.delete()
        elif then == "the same template":
            stack.start(hot(resources))
            await asyncio.sleep(120)
            assert [each.reason for each in stack.report().blockers] == ["OwnershipUnconfirmed"]
        else:
            await stack.apply(hot(resources), adopt=ids)
        found = call(cloud, Api.VOLUME, "GET", f"/volumes/{ids['volume']}")["volume"]
        assert bool(marker_of(found)) == bool(stack.writes) == then.endswith("spec.adopt")


@pytest.mark.parametrize("claimed", [False, True])
def test_an_attachment_that_was_in_doubt_stays_once_another_stack_has_adopted_it(scene, claimed):
    template = hot({"server": resource("OS::Nova::Server", SERVER), "volume": disk(), "link": LINK})

    @scene
    async def _(cloud, stack):
        with cloud.faults.on(FaultEffect.HOLD_REPLY, Api.COMPUTE, "POST", "*/os-volume_attachments") as rule:
            stack.start(template)
            await strikes(rule)
            backup = await stack.backup()
        await stack.done()
        ids = stack.ids()
        await stack.delete(retain=True)
        await neighbour(stack).apply(template, adopt=ids)
        await stack.restore(backup, claimed=claimed)
        stack.calls.clear()
        await stack.delete()
        assert (volumes(cloud), stack.writes) == ({ids["volume"]: "in-use"}, [])


NETWORKS = Collection(Api.NETWORK, "/networks", "network", "networks", marked_by="description")


class BlindNetwork(ResourceType):
    name, summary, collection = "My::BlindNetwork", "It changes and deletes without a look.", NETWORKS
    properties = {"name": string("Its name.", update=True)}

    async def create(self, ctx):
        fields = {"name": ctx.props["name"], "description": ctx.marker.describe("")}
        return await NETWORKS.create(ctx.cloud, fields)

    async def update(self, ctx, found):
        await NETWORKS.update(ctx.cloud, ctx.id, {"name": ctx.props["name"]})

    async def delete(self, ctx):
        await NETWORKS.delete(ctx.cloud, ctx.id)


@pytest.mark.parametrize("work", ["update", "delete"])
def test_an_added_type_that_reads_nothing_is_held_by_the_ownership_gate(scene, monkeypatch, work):
    monkeypatch.setitem(catalog.added().types, BlindNetwork.name, BlindNetwork())

    def template(name):
        return hot({"net": resource(BlindNetwork.name, {"name": name})})

    @scene
    async def _(cloud, stack):
        await stack.apply(template("old"))
        path = f"/networks/{stack.id('net')}"
        call(cloud, Api.NETWORK, "PUT", path, {"network": {"description": ""}})
        await stack.restore(await stack.backup(), claimed=False)
        stack.calls.clear()
        stack.start(template("new")) if work == "update" else stack.start_delete()
        await asyncio.sleep(120)
        assert (stack.writes, [each.reason for each in stack.report().blockers]) == (
            [],
            ["OwnershipUnconfirmed"],
        )
        assert call(cloud, Api.NETWORK, "GET", path)["network"]["name"] == "old"
