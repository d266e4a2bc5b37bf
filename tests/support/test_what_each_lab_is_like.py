"""Tests of Hearth rely on these habits, and would pass for no reason if a lab lost one."""

import pytest

from tests.resources.glance.site import DISK, site  # noqa: F401
from tests.support.account import Account
from tests.support.compute import has
from tests.support.waiting import eventually


async def test_a_backup_is_made_and_restored_with_its_metadata(lab, hand):
    original, target = hand.volume(metadata={"a": "1"}), hand.volume()
    backup = hand.make("backup", "available", volume_id=original)
    hand.call("backup", "POST", f"{backup}/restore", {"restore": {"volume_id": target}})
    hand.reaches("volume", target, "available")
    hand.reaches("backup", backup, "available")
    has(hand.get("volume", target)["metadata"], a="1")


async def test_servers_have_scratch_disks_and_share_a_volume(lab, hand):
    blank = {"source_type": "blank", "destination_type": "local", "boot_index": -1}
    root = {"source_type": "image", "destination_type": "local", "boot_index": 0, "uuid": hand.image_id()}
    disks = [root, blank | {"guest_format": "swap", "volume_size": 64}, blank | {"volume_size": 2}]
    volume = hand.volume(volume_type="multiattach")
    for server in (hand.server(), hand.server(flavorRef="4", block_device_mapping_v2=disks)):
        hand.attach(server, volume)
    eventually(lambda: len(hand.users(volume)) == 2)


def test_a_port_can_ask_for_guaranteed_bandwidth(lab):
    owned = {"project_id": lab.project_id}
    policy = lab.post("network", "/qos/policies", {"policy": owned}, admin=True)["policy"]["id"]
    rule = {"minimum_bandwidth_rule": {"min_kbps": 1000}}
    lab.post("network", f"/qos/policies/{policy}/minimum_bandwidth_rules", rule, admin=True)
    port = owned | {"network_id": lab.owned("networks")[0]["id"], "qos_policy_id": policy}
    port = lab.post("network", "/ports", {"port": port}, admin=True)["port"]["id"]
    assert lab.get("network", f"/ports/{port}", admin=True)["port"]["resource_request"]
    lab.delete("network", f"/ports/{port}")
    lab.delete("network", f"/qos/policies/{policy}", admin=True)


def test_the_strict_lab_has_short_pages_that_link_to_its_one_host(strict_lab):
    assert {url.split("/")[2] for url in strict_lab.account.endpoints.values()} == {"127.0.0.1:22443"}
    page = strict_lab.get("compute", "/flavors")
    assert len(page["flavors"]) == 3
    assert page["flavors_links"][0]["href"].startswith("https://127.0.0.1:22443/compute/v2.1/flavors?")
    assert strict_lab.call("network", "GET", "/floatingips").status == 404


async def test_the_strict_lab_keeps_zones_apart_and_deletes_softly(strict_lab, hand):
    near, far = (hand.volume(availability_zone=zone) for zone in ("zone-b", "nowhere"))
    has(hand.get("volume", far), availability_zone="zone-a")
    server = hand.server(availability_zone="zone-b")
    link = {"volumeAttachment": {"volumeId": far}}
    assert hand.reply("server", "POST", f"{server}/os-volume_attachments", link).status == 400
    hand.attach(server, near)
    hand.call("server", "DELETE", server)
    hand.reaches("server", server, "SOFT_DELETED")
    assert [each["id"] for each in strict_lab.inventory()["servers"]] == [server]


async def test_the_strict_lab_converts_an_imported_image(strict_lab, hand, site):  # noqa: F811
    image = hand.call("image", "POST", body={"disk_format": "qcow2", "container_format": "bare"})["id"]
    hand.made.append((hand, "image", image))
    method = {"name": "web-download", "uri": f"{site}/disk.qcow2"}
    hand.call("image", "POST", f"{image}/import", {"method": method})
    hand.reaches("image", image, "active")
    has(hand.get("image", image), disk_format="raw", size=len(DISK))


def test_the_strict_lab_locks_an_account_after_three_failures(strict_lab):
    right = strict_lab.other.account.entry
    wrong = right | {"auth": right["auth"] | {"password": "stale"}}
    for entry in (wrong, wrong, wrong, right):
        with pytest.raises(AssertionError, match="cannot log in"):
            Account(entry)
    strict_lab.patch(
        "identity", f"/users/{strict_lab.other.user_id}", {"user": {"enabled": True}}, admin=True
    )
    Account(right)
