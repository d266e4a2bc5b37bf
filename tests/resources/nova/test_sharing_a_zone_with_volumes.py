"""Where a server's own volumes go, on clouds that do and do not attach volumes across zones."""

import pytest

from hearth.cloud.wire import Api
from hearth.sandbox.openstack import FaultEffect
from tests.simulation.site import call, rows
from tests.support.compute import booting, server, volume
from tests.support.scenery import strikes
from tests.support.stacks import hot, ref

ROOT = {"image": "cirros", "volume_size": 1, "delete_on_termination": True}
DATA = ROOT | {"boot_index": -1}
strict = pytest.mark.parametrize("openstack", ["simulated", "strict_lab"], indirect=True)


def two_zones(faults, **switches):
    vars(faults).update({"zones": ["zone-a", "zone-b"], "cross_az_attach": False} | switches)


def zones_of_volumes(cloud):
    return [row["availability_zone"] for (table, _), row in rows(cloud).items() if table == "volumes"]


@strict
async def test_a_server_and_the_volumes_that_are_made_for_it_share_a_zone(openstack, hand, stack):
    if not openstack.is_real:
        two_zones(openstack.faults)
    beside = [ROOT, {"volume_id": ref("far"), "boot_index": -1}]
    resources = {
        "told": server(image=None, block_device_mapping_v2=[ROOT, DATA], availability_zone="zone-b"),
        "free": booting(ROOT),
        "far": volume(availability_zone="zone-b"),
        "drawn": server(image=None, block_device_mapping_v2=beside),
    }
    await stack.apply(hot(resources))
    for name, zone, count in (("told", "zone-b", 2), ("free", "zone-a", 1), ("drawn", "zone-b", 2)):
        assert hand.get("server", stack.id(name))["OS-EXT-AZ:availability_zone"] == zone
        attached = [hand.get("volume", each) for each in hand.volumes(stack.id(name))]
        assert [each["availability_zone"] for each in attached] == [zone] * count
    assert (len(openstack.inventory()["volumes"]), await stack.drift()) == (5, [])
    assert [each.path for each in stack.writes].count("/volumes") == 6  # only that of `drawn` is made twice


@strict
async def test_a_zone_that_cinder_takes_for_its_default_is_no_drift_and_can_be_adopted(
    openstack, hand, stacks
):
    if not openstack.is_real:
        two_zones(openstack.faults, zone_fallback=True)
    first, second, template = stacks.new(), stacks.new(), hot({"disk": volume(availability_zone="moon")})
    await first.apply(template)
    made = first.id("disk")
    assert (hand.get("volume", made)["availability_zone"], await first.drift()) == ("zone-a", [])
    await first.delete(retain=True)
    await second.apply(template, adopt={"disk": made})
    assert (second.id("disk"), await second.drift()) == (made, [])


@pytest.mark.parametrize(
    ("switches", "given", "zone"),
    [
        pytest.param({"schedule_zone": "zone-b"}, None, "zone-b", id="Nova has a default of its own"),
        pytest.param({"newest": {Api.COMPUTE: "2.60"}}, None, "zone-a", id="an old Nova must be told"),
        pytest.param({"volume_zones": ["zone-b"]}, None, "zone-b", id="Cinder's default is no zone"),
        pytest.param(
            {"volume_zones": ["zone-a"], "cross_az_attach": True}, "zone-b", "zone-a", id="Cinder lacks it"
        ),
    ],
)
def test_a_boot_volume_finds_a_zone_in_which_it_can_serve(scene, switches, given, zone):
    @scene
    async def _(cloud, stack):
        two_zones(cloud.faults, **switches)
        await stack.apply(hot({"vm": booting(ROOT, availability_zone=given)}))
        assert (zones_of_volumes(cloud), await stack.drift()) == ([zone], [])
        await stack.delete()
        assert zones_of_volumes(cloud) == []


def test_a_boot_volume_goes_elsewhere_if_its_type_is_not_served_in_the_servers_zone(scene):
    @scene
    async def _(cloud, stack):
        two_zones(cloud.faults, cross_az_attach=True)
        kind = {"name": "near", "extra_specs": {"lab:zone": "zone-a"}}
        call(cloud, Api.VOLUME, "POST", "/types", {"volume_type": kind}, user="admin")
        await stack.apply(hot({"vm": booting(ROOT | {"volume_type": "near"}, availability_zone="zone-b")}))
        assert zones_of_volumes(cloud) == ["zone-a"]


def test_a_restart_while_a_volume_changes_zones_leaves_one_volume(scene):
    @scene
    async def _(cloud, stack):
        two_zones(cloud.faults, schedule_zone="zone-b")
        removal = cloud.faults.on(FaultEffect.HOLD_REPLY, Api.VOLUME, "DELETE", "/volumes/*")
        stack.start(hot({"vm": booting(ROOT)}))
        await strikes(removal)
        await stack.crash()
        await stack.done()
        assert zones_of_volumes(cloud) == ["zone-b"]


def test_a_templates_own_volume_in_another_zone_is_named_and_never_moved(scene):
    @scene
    async def _(cloud, stack):
        two_zones(cloud.faults)
        vm = booting({"volume_id": ref("disk")}, availability_zone="zone-b")
        stack.start(hot({"disk": volume(image="cirros"), "vm": vm}))
        blocker = await stack.stuck()
        assert (blocker.reason, "not in the same availability zone" in blocker.message) == ("Rejected", True)
        assert [each for each in stack.writes if each.method == "DELETE"] == []
