"""Local disks, shared volumes and last copies."""

from tests.support.compute import attachment, booting, has, server, unique, volume
from tests.support.stacks import hot, ref, resource

SNAPSHOT = {"deletion_policy": "Snapshot"}
ROOT = {"image": "cirros", "volume_size": 1, "delete_on_termination": True}


def leave_to_hand(hand, openstack, *kinds):
    """What a Stack has left on purpose, oldest kind first."""
    left = openstack.inventory()
    hand.made += [(hand, kind, each["id"]) for kind in kinds for each in left[f"{kind}s"]]
    return left


async def test_swap_and_ephemeral_disks_stay_through_a_change_of_flavor(openstack, hand, stack):
    def template(flavor):
        local = [{"swap_size": 64}, {"ephemeral_size": 1, "ephemeral_format": "ext4"}]
        return hot(
            {
                "on_image": server(flavor=flavor, block_device_mapping_v2=local, diskConfig="AUTO"),
                "on_volume": server(flavor=flavor, image=None, block_device_mapping_v2=[ROOT, *local]),
            }
        )

    sizes = {"vcpus": 1, "disk": 1, "swap": 64, "OS-FLV-EXT-DATA:ephemeral": 1}
    small, large = (hand.admin.make("flavor", name=unique(), ram=ram, **sizes) for ram in (64, 128))
    await stack.apply(template(small))
    ids = stack.ids()
    hand.act("server", ids["on_image"], "os-stop")
    hand.reaches("server", ids["on_image"], "SHUTOFF")
    await stack.apply(template(large))
    assert stack.ids() == ids
    for name, status in (("on_image", "SHUTOFF"), ("on_volume", "ACTIVE")):
        found = hand.get("server", ids[name])
        assert (found["status"], found["flavor"]["ram"]) == (status, 128)
    assert [(each.path, each.property) for each in await stack.drift()] == [("on_image", "status")]


async def test_several_servers_share_a_multiattach_volume(openstack, hand, stack):
    def template(*attached):
        disks = [{"volume_id": ref("volume"), "boot_index": -1}]
        booted = {name: server(block_device_mapping_v2=disks) for name in ("one", "two")}
        links = {f"{name}_link": attachment(name) for name in attached}
        return hot(
            {"volume": volume(volume_type=kind), "three": server(), "four": server(), **booted, **links}
        )

    def users():
        return {
            path for path, object_id in stack.ids().items() if object_id in hand.users(stack.id("volume"))
        }

    kind = hand.admin.make("volume_type", name=unique(), extra_specs={"multiattach": "<is> True"})
    await stack.apply(template("three", "four"))
    assert (users(), await stack.drift()) == ({"one", "two", "three", "four"}, [])
    await stack.apply(template())
    assert users() == {"one", "two"}


async def test_the_last_image_of_a_server_can_be_booted(openstack, hand, stacks):
    first, second = stacks.new(), stacks.new()
    await first.apply(hot({"web:1": server(SNAPSHOT)}))
    await first.delete()
    (image,) = leave_to_hand(hand, openstack, "image")["images"]
    assert image["status"] == "active"
    await second.apply(hot({"web": server(image=image["name"])}))
    assert hand.get("server", second.id("web"))["image"]["id"] == image["id"]


async def test_the_last_image_of_a_server_on_a_volume_fills_a_new_volume(lab, hand, stacks):
    first, second = stacks.new(), stacks.new()
    await first.apply(hot({"web": booting(ROOT, SNAPSHOT)}))
    await first.delete()
    left = leave_to_hand(hand, lab, "volume", "snapshot", "image")
    (image,), (snapshot,) = left["images"], left["snapshots"]
    assert snapshot["status"] == "available"
    await second.apply(hot({"disk": volume(image=image["id"])}))
    has(hand.get("volume", second.id("disk")), snapshot_id=snapshot["id"], bootable="true")
    assert await second.drift() == []


async def test_the_last_backup_of_a_volume_fills_a_new_and_an_old_volume(openstack, hand, stacks):
    first, second = stacks.new(), stacks.new()
    kept = volume(SNAPSHOT, metadata={"old": "1"})
    await first.apply(hot({"server": server(), "volume": kept, "link": attachment()}))
    await first.delete()
    (backup,) = hand.call("backup", "GET", "detail")["backups"]
    hand.made.append((hand, "backup", backup["id"]))
    assert (backup["status"], openstack.inventory()["volumes"]) == ("available", [])

    mine = {"name": "mine", "metadata": {"new": "2"}}
    await second.apply(hot({"old": volume(**mine)}))
    new = resource("OS::Cinder::Volume", {"backup_id": backup["id"], **mine})
    await second.apply(hot({"old": volume(backup_id=backup["id"], **mine), "new": new}))
    for path in ("old", "new"):
        has(hand.get("volume", second.id(path)), status="available", **mine)
    assert await second.drift() == []
