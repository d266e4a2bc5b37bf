import asyncio

import pytest

from hearth.cloud.markers import marker_of
from hearth.cloud.wire import Api
from hearth.sandbox.openstack import FaultEffect, Mishap
from tests.resources.glance.site import DISK
from tests.support.compute import drifted, has, holders, repair
from tests.support.stacks import hot, resource


def image(location, **properties):
    given = {"location": location, "disk_format": "raw", "container_format": "bare"} | properties
    return hot({"image": resource("OS::Glance::WebImage", given)})


async def test_an_image_is_downloaded_changed_replaced_adopted_and_protected(openstack, hand, stacks, site):
    first, second, member = stacks.new(), stacks.new(), openstack.other.project_id
    fixed = {"name": "disk", "min_ram": 32}
    await first.apply(
        image(f"{site}/disk", **fixed, tags=["a"], os_distro="cirros", extra_properties={"a/b": 1})
    )
    old = first.id("image")
    has(hand.get("image", old), **fixed, status="active", size=len(DISK), visibility="private", tags=["a"])
    has(hand.get("image", old), os_distro="cirros", **{"a/b": "1"})
    assert await first.drift() == []

    changes = {"tags": ["b"], "architecture": "x86_64", "os_version": "1", "visibility": "shared"}
    more = {"extra_properties": {"c": "2"}, "members": [member], "kernel_id": old, "ramdisk_id": old}
    await first.apply(image(f"{site}/disk", **fixed, **changes, **more, active=False))
    has(hand.get("image", old), **changes, status="deactivated", c="2", kernel_id=old, ramdisk_id=old)
    has(hand.get("image", old), os_distro="<absent>", **{"a/b": "<absent>"})
    hand.call("image", "DELETE", f"{old}/members/{member}")
    hand.call("image", "POST", f"{old}/actions/reactivate")
    assert drifted(await first.drift()) == {("image", "members"), ("image", "active")}
    await repair(first)
    assert [each["member_id"] for each in hand.call("image", "GET", f"{old}/members")["members"]] == [member]

    replaced = image(f"{site}/disk2", protected=True)
    await first.apply(replaced)
    new = first.id("image")
    assert hand.get("image", old) is None
    await first.delete(retain=True)
    assert hand.raw("image", new)["tags"] == []
    await second.apply(replaced, adopt={"image": new})
    assert marker_of(hand.raw("image", new))

    second.start_delete()
    assert holders(await second.stuck()) == [("protection", new)]
    hand.call("image", "PATCH", new, [{"op": "replace", "path": "/protected", "value": False}])
    await second.done()


async def test_a_download_that_fails_is_reported_and_leaves_nothing(openstack, hand, stack, site):
    if not openstack.is_real:
        openstack.faults.expect(Mishap.IMAGE_IMPORT_FAILS)
    stack.start(image(f"{site}/missing", protected=True))
    blocker = await stack.stuck()
    assert (blocker.reason, "could not import" in blocker.message) == ("ResourceError", True)
    await stack.delete()


@pytest.mark.parametrize("openstack", ["simulated", "strict_lab"], indirect=True)
async def test_an_image_that_glance_converts_is_no_drift_and_can_be_adopted(openstack, hand, stacks, site):
    if not openstack.is_real:
        openstack.faults.converts_images = True
    first, second, template = stacks.new(), stacks.new(), image(f"{site}/disk.qcow2", disk_format="qcow2")
    await first.apply(template)
    made = first.id("image")
    assert (hand.get("image", made)["disk_format"], await first.drift()) == ("raw", [])
    await first.delete(retain=True)
    await second.apply(template, adopt={"image": made})
    assert (second.id("image"), await second.drift()) == (made, [])


def test_a_late_copy_is_found_though_the_images_visibility_has_changed(scene):
    @scene
    async def _(cloud, stack):
        before = cloud.inventory()
        cloud.faults.on(FaultEffect.LAND_LATE, Api.IMAGE, "POST", "/images", seconds=15)
        await stack.apply(image("http://images.invalid/disk"))
        await stack.apply(image("http://images.invalid/disk", visibility="community"))
        await asyncio.sleep(60)
        await stack.delete()
        assert cloud.inventory() == before


def test_the_end_of_glances_import_task_undoes_no_setting(scene):
    @scene
    async def _(cloud, stack):
        cloud.faults.timings.image_import = 5
        await stack.apply(image("https://images.example/disk", protected=True))
        await asyncio.sleep(10)
        assert await stack.drift() == []
