"""Volumes that fail, or whose change is taken back."""

import asyncio

import pytest

from hearth.engine.ledger.store import StoreUnavailable
from hearth.sandbox.openstack import Mishap
from tests.simulation.site import rows
from tests.support.scenery import ATTACHED, SERVER, volumes
from tests.support.stacks import hot, ref, resource


def test_an_attached_volume_is_to_be_reset_to_in_use(scene):
    def attached(size):
        link = {"instance_uuid": ref("server"), "volume_id": ref("volume")}
        return hot(
            {
                "server": resource("OS::Nova::Server", {"flavor": "m1.tiny", "image": "cirros"}),
                "volume": resource("OS::Cinder::Volume", {"size": size}),
                "link": resource("OS::Cinder::VolumeAttachment", link),
            }
        )

    @scene
    async def _(cloud, stack):
        await stack.apply(attached(1))
        cloud.faults.expect(Mishap.VOLUME_ERROR_EXTENDING)
        stack.start(attached(2))
        assert f"--state in-use {stack.id('volume')}" in (await stack.stuck()).message


def test_a_server_that_failed_to_build_makes_way_for_its_volumes_update(scene):
    def booting(size):
        server = {
            "flavor": "m1.tiny",
            "block_device_mapping_v2": [{"volume_id": ref("volume"), "boot_index": 0}],
        }
        volume = resource("OS::Cinder::Volume", {"size": size, "image": "cirros"})
        return hot({"volume": volume, "server": resource("OS::Nova::Server", server)})

    @scene
    async def _(cloud, stack):
        cloud.faults.expect(Mishap.SERVER_BUILD_ERROR)
        stack.start(booting(1))
        await stack.stuck()
        await stack.apply(booting(2))
        assert rows(cloud)["volumes", stack.id("volume")]["size"] == 2
        assert [server["status"] for server in cloud.inventory()["servers"]] == ["ACTIVE"]


def test_a_size_that_is_taken_back_while_the_volume_grows_is_not_called_applied(scene):
    def template(size):
        return hot({"disk": resource("OS::Cinder::Volume", {"size": size})})

    @scene
    async def _(cloud, stack):
        await stack.apply(template(1))
        cloud.faults.timings.volume_change = 5
        stack.start(template(2))
        await asyncio.sleep(1)
        stack.start(template(1))
        assert "has 2 GiB and cannot shrink to 1. Give it that size" in (await stack.stuck()).message
        await stack.apply(template(2))


@pytest.mark.parametrize("user", ["server", "attachment"])
def test_whoever_needs_a_broken_volume_asks_for_an_admin(scene, user):
    disk = {"disk": resource("OS::Cinder::Volume", {"size": 1, "image": "cirros"})}
    booting = {"image": None, "block_device_mapping_v2": [{"volume_id": ref("disk"), "boot_index": 0}]}
    users = {"vm": resource("OS::Nova::Server", SERVER | booting)} if user == "server" else ATTACHED

    @scene
    async def _(cloud, stack):
        await stack.apply(hot(disk))
        rows(cloud)["volumes", stack.id("disk")]["status"] = "error_deleting"
        stack.start(hot(users | disk))
        blocker = await stack.stuck()
        assert blocker.reason == "NeedsAdmin"
        assert f"--state available {stack.id('disk')}" in blocker.message


def test_whoever_needs_a_volume_in_error_offers_to_have_it_made_anew(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot({name: ATTACHED[name] for name in ("vm", "disk")}))
        rows(cloud)["volumes", stack.id("disk")]["status"] = "error"
        stack.start(hot(ATTACHED))
        request = f"disk@{stack.id('disk')}"
        assert f"hearth-operator.io/replace: {request}" in (await stack.stuck()).message
        stack.amend(replace=frozenset([request]))
        await stack.done()
        assert [row["status"] for (table, _), row in rows(cloud).items() if table == "volumes"] == ["in-use"]


def test_a_failed_volume_is_not_deleted_until_the_ledger_says_that_it_will_be_made_again(scene):
    """Or a restart would take it for a sound one, once an admin has reset its error_deleting."""

    async def refuse(index, data):
        raise StoreUnavailable("the API server does not answer")

    @scene
    async def _(cloud, stack):
        cloud.faults.expect(Mishap.VOLUME_CREATE_ERROR)
        stack.start(hot({"volume": resource("OS::Cinder::Volume", {"size": 1})}))
        await stack.stuck()
        await asyncio.sleep(60)
        failed, write, stack.store.write = stack.id("volume"), stack.store.write, refuse
        await asyncio.sleep(600)
        assert volumes(cloud) == {failed: "error"}

        stack.store.write = write
        await stack.until(lambda report: report.complete)
        assert stack.id("volume") != failed
        assert volumes(cloud) == {stack.id("volume"): "available"}
