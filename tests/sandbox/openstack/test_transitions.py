"""States that pass too quickly, or cannot be brought about, on the lab."""

import pytest

from hearth.cloud.wire import Api
from hearth.sandbox.openstack import Mishap
from tests.sandbox.openstack.bench import Bench, id_of

NOVA, NEUTRON, CINDER, OCTAVIA = Api.COMPUTE, Api.NETWORK, Api.VOLUME, Api.LOAD_BALANCER


def test_one_seed_gives_one_history_however_often_it_is_polled():
    def history(seed, polls):
        bench = Bench(seed)
        disk = {"source_type": "image", "uuid": bench.image, "destination_type": "volume"}
        server = bench.server(
            imageRef="", block_device_mapping_v2=[disk | {"volume_size": 1, "boot_index": 0}]
        )
        for _ in range(polls):
            bench.wait(8 / polls)
            bench.get(NOVA, server)
        return bench.get(NOVA, server), bench.cloud.inventory()

    assert history(1, 1) == history(1, 256) != history(2, 1)
    assert history(1, 1)[1]["volumes"][0]["status"] == "in-use"


def test_a_reply_is_a_copy(bench):
    port = bench.port()
    bench.get(NEUTRON, port)["fixed_ips"].clear()
    assert bench.get(NEUTRON, port)["fixed_ips"]


def test_a_volume_cannot_be_deleted_while_it_is_made_or_deleted(bench):
    slow = {"lab_create_seconds": "20", "lab_delete_seconds": "20"}
    assert bench.call(CINDER, "DELETE", bench.make(CINDER, "volume", size=1, metadata=slow)).status == 202
    volume, seen = bench.make(CINDER, "volume", size=1, metadata=slow), []
    for _ in range(4):
        bench.wait(15)
        seen.append(
            (
                [v["status"] for v in bench.cloud.inventory()["volumes"]],
                bench.call(CINDER, "DELETE", volume).status,
            )
        )
    assert seen == [(["creating"], 400), (["available"], 202), (["deleting"], 400), ([], 404)]


@pytest.mark.parametrize(
    ("mishap", "status"),
    [(Mishap.VOLUME_BUSY, "available"), (Mishap.VOLUME_ERROR_DELETING, "error_deleting")],
)
def test_an_accepted_volume_delete_can_fail(bench, mishap, status):
    volume = bench.make(CINDER, "volume", size=1)
    bench.wait()
    bench.faults.expect(mishap)
    assert bench.call(CINDER, "DELETE", volume).status == 202
    bench.wait()
    assert bench.get(CINDER, volume)["status"] == status


@pytest.mark.parametrize(("fails", "kind"), [(0, "gold"), (1, "__DEFAULT__")])
def test_a_retype_ends_available_whether_or_not_it_worked(bench, fails, kind):
    bench.call(CINDER, "POST", "/types", {"volume_type": {"name": "gold"}}, user="admin")
    volume = bench.make(CINDER, "volume", size=1)
    bench.wait()
    bench.faults.expect(Mishap.RETYPE_FAILS, fails)
    bench.call(CINDER, "POST", f"{volume}/action", {"os-retype": {"new_type": "gold"}})
    assert bench.get(CINDER, volume)["status"] == "retyping"
    bench.wait()
    assert (bench.get(CINDER, volume)["status"], bench.get(CINDER, volume)["volume_type"]) == (
        "available",
        kind,
    )


def test_a_backup_outlives_its_volume_and_blocks_it_meanwhile(bench):
    volume = bench.make(CINDER, "volume", size=1)
    bench.wait()
    backup = bench.make(CINDER, "backup", volume_id=id_of(volume))
    assert bench.call(CINDER, "DELETE", volume).status == 400
    bench.wait()
    assert bench.call(CINDER, "DELETE", volume).status == 202
    bench.wait()
    assert bench.get(CINDER, backup)["status"] == "available"


def test_an_outage_does_not_reach_back_to_a_transition_that_was_already_due(bench):
    server = bench.server()
    bench.wait()
    bench.faults.stop(NEUTRON)
    bench.faults.start(NEUTRON)
    assert bench.get(NOVA, server)["status"] == "ACTIVE"


def test_a_server_deleted_before_scheduling_without_cinder_leaves_a_hidden_attachment(bench):
    volume = bench.make(CINDER, "volume", size=1, imageRef=bench.image)
    bench.wait()
    old_spelling = [{"device_name": "vda", "volume_id": id_of(volume)}]
    server = bench.server(imageRef="", block_device_mapping=old_spelling)
    bench.faults.stop(CINDER)
    assert [bench.call(NOVA, "DELETE", server).status for _ in range(2)] == [204, 404]
    bench.faults.start(CINDER)
    bench.wait()
    assert (bench.get(CINDER, volume)["status"], bench.get(CINDER, volume)["attachments"]) == ("reserved", [])
    (link,) = bench.get(CINDER, "/attachments", volume_id=id_of(volume))
    assert bench.call(CINDER, "DELETE", f"/attachments/{link['id']}").status == 200
    assert bench.get(CINDER, volume)["status"] == "available"


def test_a_port_can_keep_the_id_of_a_deleted_server(bench):
    port = bench.port()
    server = bench.server(networks=[{"port": id_of(port)}])
    bench.wait()
    bench.faults.expect(Mishap.PORTS_STAY_BOUND)
    bench.call(NOVA, "DELETE", server)
    bench.wait()
    assert bench.call(NOVA, "GET", server).status == 404
    assert bench.get(NEUTRON, port)["device_id"] == id_of(server)


def test_a_soft_deleted_server_keeps_its_ports_until_it_is_forced(bench):
    bench.faults.soft_delete = True
    server = bench.server()
    bench.wait()
    bench.call(NOVA, "DELETE", server)
    bench.wait()
    assert (bench.get(NOVA, server)["status"], bench.get(NOVA, "/servers")) == ("SOFT_DELETED", [])
    assert len(bench.cloud.inventory()["ports"]) == 1
    bench.call(NOVA, "POST", f"{server}/action", {"forceDelete": None})
    bench.wait()
    assert bench.cloud.inventory()["servers"] == bench.cloud.inventory()["ports"] == []


@pytest.mark.parametrize(
    ("then", "flavor"), [("confirmResize", "m1.small"), ("revertResize", "m1.tiny"), (None, "m1.tiny")]
)
def test_a_resize_waits_for_a_verdict_unless_it_finds_no_host(bench, then, flavor):
    server = bench.server()
    bench.wait()
    bench.faults.expect(Mishap.RESIZE_FINDS_NO_HOST, 0 if then else 1)
    bench.call(NOVA, "POST", f"{server}/action", {"resize": {"flavorRef": "2"}})
    assert bench.get(NOVA, server)["status"] == "RESIZE"
    bench.wait()
    if then:
        assert bench.get(NOVA, server)["status"] == "VERIFY_RESIZE"
        bench.call(NOVA, "POST", f"{server}/action", {then: None})
        bench.wait()
    assert (bench.get(NOVA, server)["status"], bench.get(NOVA, server)["flavor"]["original_name"]) == (
        "ACTIVE",
        flavor,
    )


@pytest.mark.parametrize(("fails", "status"), [(0, "active"), (1, "queued")])
def test_an_import_ends_active_or_back_in_the_queue(bench, fails, status):
    image = bench.call(Api.IMAGE, "POST", "/images", {"disk_format": "raw", "container_format": "bare"}).body
    path, method = f"/images/{image['id']}", {"name": "web-download", "uri": "http://example.invalid/image"}
    bench.faults.expect(Mishap.IMAGE_IMPORT_FAILS, fails)
    assert [bench.call(Api.IMAGE, "POST", f"{path}/import", {"method": method}).status for _ in range(2)] == [
        202,
        409,
    ]
    bench.wait()
    shown = bench.call(Api.IMAGE, "GET", path).body
    assert (shown["status"], bool(shown["os_glance_failed_import"])) == (status, bool(fails))


def test_a_pending_load_balancer_refuses_everything_and_one_in_error_all_but_a_delete(bench):
    bench.faults.stop_provider()
    bench.faults.expect(Mishap.LOAD_BALANCER_ERROR)
    balancer = bench.make(
        OCTAVIA, "lbaas/loadbalancer", vip_subnet_id=bench.cloud.inventory()["subnets"][0]["id"]
    )
    listener = {"listener": {"loadbalancer_id": id_of(balancer), "protocol": "TCP", "protocol_port": 1}}

    def answers():
        bench.wait()
        added = bench.call(OCTAVIA, "POST", "/lbaas/listeners", listener).status
        return (
            bench.get(OCTAVIA, balancer)["provisioning_status"],
            added,
            bench.call(OCTAVIA, "DELETE", balancer).status,
        )

    assert answers() == ("PENDING_CREATE", 409, 409)
    bench.faults.start_provider()
    assert answers() == ("ERROR", 409, 204)
    bench.wait()
    assert bench.cloud.inventory()["load_balancers"] == bench.cloud.inventory()["ports"] == []


@pytest.mark.parametrize("watched", [False, True])
def test_a_servers_addresses_are_in_the_order_of_its_networks(bench, watched):
    older = bench.get(NEUTRON, bench.port())
    server = bench.server(
        networks=[{"uuid": older["network_id"], "fixed_ip": "10.0.7.1"}, {"port": older["id"]}]
    )
    if watched:
        bench.get(NOVA, server)
    bench.wait()
    listed = [each["addr"] for each in bench.get(NOVA, server)["addresses"]["private"]]
    assert listed == ["10.0.7.1", older["fixed_ips"][0]["ip_address"]]
