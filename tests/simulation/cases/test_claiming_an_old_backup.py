"""Between the backup and its claim, the Stack let its objects go, and another may have adopted them."""

import pytest

from hearth.cloud.markers import marker_of
from hearth.cloud.wire import Api
from hearth.sandbox.openstack import Effect
from tests.resources.octavia.balancers import workload
from tests.simulation.cases.scenery import LINK, SERVER, booted, disk, names, strikes, volumes
from tests.simulation.site import call
from tests.support.stacks import Stack, hot, resource


async def let_go_and_restore(stack, template, adopter=None):
    """`adopter` maps paths to the resources as which another Stack adopts their objects."""
    await stack.apply(template)
    await stack.ledger.flush()
    backup, ids = dict(stack.store.chunks), stack.ids()
    await stack.delete(retain=True)
    if adopter:
        other = Stack(stack.transport, "other", now=stack.host.now, offload=stack.host.offload)
        resources = {f"r{number}": each for number, each in enumerate(adopter.values())}
        await other.apply(hot(resources), adopt=dict(zip(resources, map(ids.get, adopter), strict=True)))
    await stack.restore(backup)
    stack.calls.clear()
    return ids


@pytest.mark.parametrize(
    "template",
    [
        workload(),
        hot({"server": booted()}),
        hot({"server": resource("OS::Nova::Server", SERVER), "volume": disk(), "link": LINK}),
    ],
    ids=["load balancer", "server with parts", "attachment"],
)
def test_a_delete_leaves_all_that_has_been_retained_since(scene, template):
    @scene
    async def _(cloud, stack):
        await let_go_and_restore(stack, template)
        await stack.delete()
        assert stack.writes == []


def test_a_server_is_deleted_without_the_root_disk_that_is_now_anothers(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot({"server": booted()}))
        root = stack.id("server/volume-0")
        theirs = {"metadata": {"hearth-ledger": "a" * 12, "hearth-record": "b" * 10}}
        call(cloud, Api.VOLUME, "POST", f"/volumes/{root}/metadata", theirs)
        await stack.ledger.flush()
        await stack.restore(stack.store.chunks)
        await stack.delete()
        assert (cloud.inventory()["servers"], volumes(cloud)) == ([], {root: "available"})
        assert [each.path for each in stack.events if each.reason == "LeftToAnother"] == ["server/volume-0"]


def test_an_update_does_not_change_what_another_stack_has_adopted(scene):
    def net(name):
        return resource("OS::Neutron::Net", {"name": name})

    @scene
    async def _(cloud, stack):
        await let_go_and_restore(stack, hot({"net": net("old")}), {"net": net("old")})
        stack.start(hot({"net": net("new")}))
        blocker = await stack.stuck()
        assert (blocker.path, blocker.reason) == ("net", "OwnershipUnconfirmed")
        assert names(cloud, "networks") == ["old"]


def test_what_the_template_still_has_and_nobody_took_is_adopted_again(scene):
    @scene
    async def _(cloud, stack):
        template = hot({"server": resource("OS::Nova::Server", SERVER), "volume": disk(), "link": LINK})
        before = cloud.inventory()
        ids = await let_go_and_restore(stack, template)
        await stack.apply(template)
        assert stack.ids() == ids
        await stack.delete()
        assert cloud.inventory() == before


def test_abandoning_leaves_another_stacks_marker_on(scene):
    @scene
    async def _(cloud, stack):
        ids = await let_go_and_restore(stack, hot({"volume": disk()}), {"volume": disk()})
        await stack.delete(abandon=frozenset({stack.ledger.head.id}))
        assert marker_of(call(cloud, Api.VOLUME, "GET", f"/volumes/{ids['volume']}")["volume"])


def test_a_volume_that_was_unmarked_for_its_backup_is_still_deleted(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot({"volume": disk(deletion_policy="Snapshot")}))
        backing_up = cloud.faults.on(Effect.HOLD_REPLY, Api.VOLUME, "POST", "/backups")
        stack.start_delete()
        await strikes(backing_up)
        await stack.restore(stack.store.chunks)
        await stack.delete()
        assert volumes(cloud) == {}
