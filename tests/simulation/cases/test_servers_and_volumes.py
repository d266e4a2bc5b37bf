import asyncio

import pytest

from hearth.cloud.markers import marker_of
from hearth.cloud.wire import Api
from hearth.engine.goals import Approval, DriftPolicy
from hearth.sandbox.openstack import Effect, Mishap
from tests.simulation.cases.scenery import routed
from tests.simulation.site import call, rows
from tests.support.stacks import Stack, hot, ref, resource

SERVER = {"image": "cirros", "flavor": "m1.tiny", "networks": [{"allocate_network": "none"}]}


def test_a_server_that_is_soft_deleted_by_hand_is_drift_and_is_repaired(scene):
    server = {"flavor": "m1.tiny", "image": "cirros", "networks": [{"network": "private"}]}

    @scene
    async def _(cloud, stack):
        cloud.faults.soft_delete = True
        await stack.apply(hot({"server": resource("OS::Nova::Server", server)}))
        call(cloud, Api.COMPUTE, "DELETE", f"/servers/{(old := stack.id('server'))}")
        await asyncio.sleep(1)
        assert [(drift.path, drift.property) for drift in await stack.drift()] == [("server", "")]

        stack.amend(drift=DriftPolicy.REPAIR)
        await stack.drift()
        stack.amend(approve=(await stack.awaited_plan()).id)
        await stack.done()
        assert [(each["id"] != old, each["status"]) for each in cloud.inventory()["servers"]] == [
            (True, "ACTIVE")
        ]


@pytest.mark.parametrize("attach", [True, False])
def test_a_link_that_nova_gives_up_while_cinder_is_away_is_cleared(scene, attach):
    server = {"flavor": "m1.tiny", "image": "cirros", "networks": [{"allocate_network": "none"}]}
    apart = {
        "server": resource("OS::Nova::Server", server),
        "volume": resource("OS::Cinder::Volume", {"size": 1}),
    }
    link = resource(
        "OS::Cinder::VolumeAttachment", {"instance_uuid": ref("server"), "volume_id": ref("volume")}
    )
    before, after = (apart, apart | {"link": link})[:: 1 if attach else -1]

    @scene
    async def _(cloud, stack):
        await stack.apply(hot(before))
        cloud.faults.timings.attach = cloud.faults.timings.detach = 5
        stack.start(hot(after))
        await asyncio.sleep(2)
        cloud.faults.stop(Api.VOLUME)
        await asyncio.sleep(10)
        cloud.faults.start(Api.VOLUME)
        await stack.done()
        assert [each["status"] for each in cloud.inventory()["volumes"]] == [
            "in-use" if attach else "available"
        ]


def test_a_server_that_cannot_boot_names_who_has_its_volume(scene):
    volume = {"volume": resource("OS::Cinder::Volume", {"size": 1, "image": "cirros"})}

    def booting(volume_id):
        disks = [{"volume_id": volume_id, "boot_index": 0}]
        properties = {"flavor": "m1.tiny", "block_device_mapping_v2": disks}
        return {"server": resource("OS::Nova::Server", properties)}

    @scene
    async def _(cloud, stack):
        await stack.apply(hot(volume))
        other = Stack(stack.transport, "other", now=stack.host.now, offload=stack.host.offload)
        await other.apply(hot(booting(stack.id("volume"))))
        stack.start(hot(volume | booting(ref("volume"))))
        assert [holder.behind.id for holder in (await stack.stuck()).held_by] == [other.id("server")]
        await other.delete()
        await stack.done()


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


def test_a_volume_that_a_revert_brings_back_is_marked_and_backed_up_again(scene):
    template = hot({"volume": resource("OS::Cinder::Volume", {"size": 1}, deletion_policy="Snapshot")})

    @scene
    async def _(cloud, stack):
        await stack.apply(template)
        volume = stack.id("volume")
        held = call(cloud, Api.VOLUME, "POST", "/snapshots", {"snapshot": {"volume_id": volume}})["snapshot"]
        stack.start(hot({}))
        await stack.stuck()
        await stack.apply(template)
        assert stack.id("volume") == volume
        assert marker_of(rows(cloud)["volumes", volume])

        call(cloud, Api.VOLUME, "DELETE", f"/snapshots/{held['id']}")
        await asyncio.sleep(1)
        await stack.delete()
        assert [marker_of(row) for (table, _), row in rows(cloud).items() if table == "backups"] == [
            None,
            None,
        ]


def test_a_floating_ip_follows_its_server_to_a_new_port(scene):
    def public(address):
        networks = [{"network": ref("net"), "fixed_ip": address}]
        link = {"floating_ip": ref("ip"), "server_id": ref("server")}
        return routed(
            router=resource("OS::Neutron::Router", {"external_gateway_info": {"network": "public"}}),
            server=resource(
                "OS::Nova::Server", {"flavor": "m1.tiny", "image": "cirros", "networks": networks}
            ),
            ip=resource("OS::Nova::FloatingIP", {"pool": "public"}),
            link=resource("OS::Nova::FloatingIPAssociation", link),
        )

    @scene
    async def _(cloud, stack):
        await stack.apply(public("10.1.0.10"))
        await stack.apply(public("10.1.0.11"))
        assert rows(cloud)["floating_ips", stack.id("ip")]["fixed_ip_address"] == "10.1.0.11"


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


def booted_from(image):
    return hot({"vm": resource("OS::Nova::Server", SERVER | {"image": image})})


def another_image(cloud):
    image = {"name": "next", "disk_format": "raw", "container_format": "bare"}
    made = call(cloud, Api.IMAGE, "POST", "/images", image)["id"]
    rows(cloud)["images", made]["status"] = "active"
    return made


def test_a_rebuild_that_fails_after_its_reply_was_lost_is_made_again(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(booted_from("cirros"))
        cloud.faults.expect(Mishap.SERVER_REBUILD_ERROR)
        cloud.faults.on(Effect.DROP_REPLY, Api.COMPUTE, "POST", action="rebuild")
        await stack.apply(booted_from(another_image(cloud)))
        assert [each["status"] for each in cloud.inventory()["servers"]] == ["ACTIVE"]


def test_a_rebuild_that_never_happened_is_not_sent_after_a_revert(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(booted_from("cirros"))
        rows(cloud)["servers", stack.id("vm")]["vm_state"] = "error"
        refused = cloud.faults.on(Effect.ERROR_BEFORE, Api.COMPUTE, "POST", action="rebuild", times=None)
        stack.start(booted_from(another_image(cloud)))
        await asyncio.sleep(10)
        stack.start(booted_from("cirros"))
        await asyncio.sleep(1)
        sent = refused.hits
        await asyncio.sleep(30)
        assert refused.hits == sent > 0


def test_a_server_is_made_once_its_network_has_a_subnet(scene):
    @scene
    async def _(cloud, stack):
        server = resource("OS::Nova::Server", SERVER | {"networks": [{"network": ref("net")}]})
        stack.start(hot({"net": resource("OS::Neutron::Net"), "vm": server}))
        assert "requires a FixedIP" in (await stack.stuck()).message
        subnet = {"network_id": stack.id("net"), "cidr": "10.1.0.0/24", "ip_version": 4}
        call(cloud, Api.NETWORK, "POST", "/subnets", {"subnet": subnet})
        await stack.until(lambda report: report.complete)


def test_a_server_that_was_deleted_by_hand_is_missed_by_its_new_association(scene):
    def template(**more):
        server = resource("OS::Nova::Server", SERVER | {"networks": [{"subnet": ref("subnet")}]})
        router = resource("OS::Neutron::Router", {"external_gateway_info": {"network": "public"}})
        return routed(
            router=router, vm=server, ip=resource("OS::Nova::FloatingIP", {"pool": "public"}), **more
        )

    link = resource("OS::Nova::FloatingIPAssociation", {"floating_ip": ref("ip"), "server_id": ref("vm")})

    @scene
    async def _(cloud, stack):
        await stack.apply(template())
        call(cloud, Api.COMPUTE, "DELETE", f"/servers/{stack.id('vm')}")
        await asyncio.sleep(5)
        stack.start(template(link=link))
        first, _ = (await stack.awaited_plan()).changes
        assert (first.path, first.action, first.note) == ("vm", "replace", "it no longer exists")


def test_an_unfinished_attachment_makes_way_when_its_server_is_replaced(scene):
    def template(key, **more):
        server = resource("OS::Nova::Server", SERVER | {"user_data": key})
        # It keeps the old server until the new attachment is made.
        user = resource("OS::Heat::Value", {"value": ref("vm")}, depends_on=list(more))
        return hot({"vm": server, "disk": resource("OS::Cinder::Volume", {"size": 1}), "user": user, **more})

    link = resource("OS::Cinder::VolumeAttachment", {"instance_uuid": ref("vm"), "volume_id": ref("disk")})

    @scene
    async def _(cloud, stack):
        await stack.apply(template("first"))
        cloud.faults.timings.attach = 5
        stack.start(template("first", link=link))
        await asyncio.sleep(1)
        await stack.apply(template("second", link=link), approval=Approval.NEVER)
        volume = call(cloud, Api.VOLUME, "GET", f"/volumes/{stack.id('disk')}")["volume"]
        assert [each["server_id"] for each in volume["attachments"]] == [stack.id("vm")]


def test_a_rebuild_for_user_data_that_fails_across_a_restart_is_made_again(scene):
    def template(text):
        fields = {"user_data": text, "user_data_format": "RAW", "user_data_update_policy": "REBUILD"}
        return hot({"vm": resource("OS::Nova::Server", SERVER | fields)})

    @scene
    async def _(cloud, stack):
        await stack.apply(template("first"))
        cloud.faults.expect(Mishap.SERVER_REBUILD_ERROR)
        stack.start(template("second"), approval=Approval.NEVER)
        await asyncio.sleep(0.1)
        stack.record("vm").data.pop("attempts")  # as when the write after the call is the last
        await stack.done()
        assert [each["status"] for each in cloud.inventory()["servers"]] == ["ACTIVE"]


ATTACHED = {
    "vm": resource("OS::Nova::Server", SERVER),
    "disk": resource("OS::Cinder::Volume", {"size": 1}),
    "link": resource("OS::Cinder::VolumeAttachment", {"instance_uuid": ref("vm"), "volume_id": ref("disk")}),
}


def test_an_attachment_comes_back_to_a_server_that_a_revert_has_saved(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot(ATTACHED))
        server = stack.id("vm")
        refusal = cloud.faults.on(Effect.ERROR_BEFORE, Api.COMPUTE, "DELETE", times=None, status=403)
        stack.start(hot({"disk": ATTACHED["disk"]}), approval=Approval.NEVER)
        await stack.stuck()
        await stack.apply(hot(ATTACHED))
        assert refusal.hits
        volume = call(cloud, Api.VOLUME, "GET", f"/volumes/{stack.id('disk')}")["volume"]
        assert [each["server_id"] for each in volume["attachments"]] == [server] == [stack.id("vm")]


@pytest.mark.parametrize("state", ["error", "suspended"])
def test_an_update_removes_a_server_from_which_nova_will_not_detach(scene, state):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot(ATTACHED))
        rows(cloud)["servers", stack.id("vm")]["vm_state"] = state
        await stack.apply(hot({"disk": ATTACHED["disk"]}), approval=Approval.NEVER)
        assert not cloud.inventory()["servers"]
        assert [each["status"] for each in cloud.inventory()["volumes"]] == ["available"]


def test_a_new_volume_that_a_stranger_reserves_first_names_that_server(scene):
    @scene
    async def _(cloud, stack):
        poll = cloud.faults.on(Effect.HOLD_REQUEST, Api.VOLUME, "GET", "/volumes/*")
        stack.start(hot({"disk": resource("OS::Cinder::Volume", {"size": 1, "image": "cirros"})}))
        await asyncio.sleep(5)
        cloud.faults.expect(Mishap.SERVER_BUILD_ERROR)
        disk = {
            "source_type": "volume",
            "destination_type": "volume",
            "boot_index": 0,
            "uuid": stack.id("disk"),
        }
        theirs = {"name": "theirs", "flavorRef": "1", "networks": "none", "block_device_mapping_v2": [disk]}
        theirs = call(cloud, Api.COMPUTE, "POST", "/servers", {"server": theirs}, version="2.52")["server"][
            "id"
        ]
        poll.release()
        assert [holder.behind.id for holder in (await stack.stuck()).held_by] == [theirs]
        call(cloud, Api.COMPUTE, "DELETE", f"/servers/{theirs}")
        await stack.done()


def test_a_subnet_that_was_deleted_by_hand_is_missed_by_a_server_that_names_only_its_network(scene):
    subnet = resource("OS::Neutron::Subnet", {"network": ref("net"), "cidr": "10.1.0.0/24"})
    network = {"net": resource("OS::Neutron::Net"), "subnet": subnet}
    server = resource("OS::Nova::Server", SERVER | {"networks": [{"network": ref("net")}]})

    @scene
    async def _(cloud, stack):
        await stack.apply(hot(network))
        call(cloud, Api.NETWORK, "DELETE", f"/subnets/{stack.id('subnet')}")
        await stack.apply(hot(network | {"vm": server}))
        [port] = [row for row in rows(cloud).values() if row.get("device_id") == stack.id("vm")]
        assert [address["subnet_id"] for address in port["fixed_ips"]] == [stack.id("subnet")]


def test_a_floating_ip_passes_from_an_association_to_its_servers_own_networks(scene):
    def template(entry, **more):
        router = resource("OS::Neutron::Router", {"external_gateway_info": {"network": "public"}})
        server = resource("OS::Nova::Server", SERVER | {"networks": [{"subnet": ref("subnet"), **entry}]})
        return routed(
            router=router, vm=server, ip=resource("OS::Nova::FloatingIP", {"pool": "public"}), **more
        )

    link = resource("OS::Nova::FloatingIPAssociation", {"floating_ip": ref("ip"), "server_id": ref("vm")})

    @scene
    async def _(cloud, stack):
        await stack.apply(template({}, link=link))
        undoing = cloud.faults.on(Effect.HOLD_REQUEST, Api.NETWORK, "PUT", "/floatingips/*")
        stack.start(template({"floating_ip": ref("ip")}))
        await asyncio.sleep(5)
        undoing.release()
        await stack.done()
        assert rows(cloud)["floating_ips", stack.id("ip")]["port_id"]


def test_an_attachment_asks_for_an_admin_when_its_volume_is_in_use_by_nothing(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot({name: ATTACHED[name] for name in ("vm", "disk")}))
        rows(cloud)["volumes", stack.id("disk")]["status"] = "in-use"
        stack.start(hot(ATTACHED))
        blocker = await stack.stuck()
        assert blocker.reason == "NeedsAdmin"
        assert f"--state available {stack.id('disk')}" in blocker.message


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
