import asyncio

import pytest

from hearth.cloud.markers import marker_of
from hearth.cloud.wire import Api
from hearth.engine.model.goals import Approval, DriftPolicy
from hearth.sandbox.openstack import FaultEffect, Mishap
from tests.simulation.cases.scenery import SERVER, routed, strikes
from tests.simulation.site import call, rows
from tests.support.stacks import hot, ref, resource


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
        cloud.faults.on(FaultEffect.DROP_REPLY, Api.COMPUTE, "POST", action="rebuild")
        await stack.apply(booted_from(another_image(cloud)))
        assert [each["status"] for each in cloud.inventory()["servers"]] == ["ACTIVE"]


def test_a_rebuild_that_never_happened_is_not_sent_after_a_revert(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(booted_from("cirros"))
        rows(cloud)["servers", stack.id("vm")]["vm_state"] = "error"
        refused = cloud.faults.on(FaultEffect.ERROR_BEFORE, Api.COMPUTE, "POST", action="rebuild", times=None)
        stack.start(booted_from(another_image(cloud)))
        await asyncio.sleep(10)
        stack.start(booted_from("cirros"))
        await asyncio.sleep(1)
        sent = refused.hits
        await asyncio.sleep(30)
        assert refused.hits == sent > 0


@pytest.mark.parametrize("seconds", [0, 60], ids=["under way", "done"])
def test_a_resize_that_lands_between_two_reads_is_confirmed(scene, seconds):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot({"vm": resource("OS::Nova::Server", SERVER)}))
        send, late = stack.transport.send, [{"resize": {"flavorRef": "2"}}]

        async def land_before_the_flavor_is_read(request):
            if late and request.microversion == "2.46":
                assert call(cloud, Api.COMPUTE, "POST", f"{request.path}/action", late.pop()) is not None
                await asyncio.sleep(seconds)
            return await send(request)

        stack.transport.send = land_before_the_flavor_is_read
        writes = len(stack.writes)
        await stack.apply(hot({"vm": resource("OS::Nova::Server", SERVER | {"flavor": "2"})}))
        server = rows(cloud)["servers", stack.id("vm")]
        assert (late, server["vm_state"], server["flavor"]["id"]) == ([], "active", "2")
        assert not [each for each in stack.writes[writes:] if "resize" in each.body]


def test_a_server_is_made_once_its_network_has_a_subnet(scene):
    @scene
    async def _(cloud, stack):
        server = resource("OS::Nova::Server", SERVER | {"networks": [{"network": ref("net")}]})
        stack.start(hot({"net": resource("OS::Neutron::Net"), "vm": server}))
        assert "requires a FixedIP" in (await stack.stuck()).message
        subnet = {"network_id": stack.id("net"), "cidr": "10.1.0.0/24", "ip_version": 4}
        call(cloud, Api.NETWORK, "POST", "/subnets", {"subnet": subnet})
        await stack.until(lambda report: report.complete)


LINK = resource("OS::Nova::FloatingIPAssociation", {"floating_ip": ref("ip"), "server_id": ref("vm")})


def reachable(**more):
    server = resource("OS::Nova::Server", SERVER | {"networks": [{"subnet": ref("subnet")}]})
    router = resource("OS::Neutron::Router", {"external_gateway_info": {"network": "public"}})
    return routed(router=router, vm=server, ip=resource("OS::Nova::FloatingIP", {"pool": "public"}), **more)


def test_a_servers_port_that_was_deleted_by_hand_is_made_again_for_a_new_association(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(reachable())
        [port] = [found for path, found in stack.ids().items() if path.startswith("vm/")]
        call(cloud, Api.NETWORK, "DELETE", f"/ports/{port}", user="admin")
        await stack.apply(reachable(link=LINK))
        assert rows(cloud)["floating_ips", stack.id("ip")]["port_id"] not in (None, port)


def test_a_server_that_was_deleted_by_hand_is_missed_by_its_new_association(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(reachable())
        call(cloud, Api.COMPUTE, "DELETE", f"/servers/{stack.id('vm')}")
        await asyncio.sleep(5)
        stack.start(reachable(link=LINK))
        first, _ = (await stack.awaited_plan()).changes
        assert (first.path, first.action, first.note) == ("vm", "replace", "it no longer exists")


def rebuilt_for(text):
    fields = {"user_data": text, "user_data_format": "RAW", "user_data_update_policy": "REBUILD"}
    return hot({"vm": resource("OS::Nova::Server", SERVER | fields)})


def test_a_rebuild_for_user_data_that_fails_across_a_restart_is_made_again(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(rebuilt_for("first"))
        cloud.faults.expect(Mishap.SERVER_REBUILD_ERROR)
        stack.start(rebuilt_for("second"), approval=Approval.NEVER)
        await asyncio.sleep(0.1)
        stack.record("vm").data.pop("attempts")  # as when the write after the call is the last
        await stack.done()
        assert [each["status"] for each in cloud.inventory()["servers"]] == ["ACTIVE"]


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
        undoing = cloud.faults.on(FaultEffect.HOLD_REQUEST, Api.NETWORK, "PUT", "/floatingips/*")
        stack.start(template({"floating_ip": ref("ip")}))
        await asyncio.sleep(5)
        undoing.release()
        await stack.done()
        assert rows(cloud)["floating_ips", stack.id("ip")]["port_id"]


def test_a_retained_server_with_a_floating_ip_outlasts_a_failed_replacement(scene):
    def template(**more):
        networks = [{"subnet": ref("subnet"), "floating_ip": ref("ip")}]
        return routed(
            router=resource("OS::Neutron::Router", {"external_gateway_info": {"network": "public"}}),
            vm=resource(
                "OS::Nova::Server", SERVER | {"networks": networks, **more}, deletion_policy="Retain"
            ),
            ip=resource("OS::Nova::FloatingIP", {"pool": "public"}),
        )

    @scene
    async def _(cloud, stack):
        await stack.apply(template())
        old = stack.id("vm")
        with cloud.faults.forbid(Api.COMPUTE, "POST", "/servers"):
            stack.start(template(user_data="new"))
            await stack.stuck()
        await stack.apply(template())
        assert [server["id"] for server in cloud.inventory()["servers"]] == [old]


def test_an_adopted_server_keeps_its_only_port_if_someone_named_that(scene):
    @scene
    async def _(cloud, stack):
        known = {(table, row.get("name")): row_id for (table, row_id), row in reversed(rows(cloud).items())}
        port = {"port": {"network_id": known["networks", "private"], "name": "theirs"}}
        port = call(cloud, Api.NETWORK, "POST", "/ports", port)["port"]["id"]
        fields = {
            "name": "vm",
            "flavorRef": "1",
            "imageRef": known["images", "cirros"],
            "networks": [{"port": port}],
        }
        vm = call(cloud, Api.COMPUTE, "POST", "/servers", {"server": fields})["server"]["id"]
        await asyncio.sleep(10)
        await stack.apply(
            hot({"vm": resource("OS::Nova::Server", SERVER | {"networks": None})}), adopt={"vm": vm}
        )
        await stack.apply(
            hot({"vm": resource("OS::Nova::Server", SERVER | {"networks": [{"network": "private"}]})})
        )
        assert rows(cloud)["ports", port]["device_id"] == vm


def test_an_unrelated_refusal_does_not_replace_a_server_whose_group_is_gone(scene):
    grouped = {
        "group": resource("OS::Nova::ServerGroup", {"policies": ["affinity"]}),
        "vm": resource("OS::Nova::Server", SERVER | {"scheduler_hints": {"group": ref("group")}}),
    }

    @scene
    async def _(cloud, stack):
        await stack.apply(hot(grouped))
        old = stack.id("vm")
        call(cloud, Api.COMPUTE, "DELETE", f"/os-server-groups/{stack.id('group')}")
        cloud.faults.on(FaultEffect.ERROR_BEFORE, Api.NETWORK, "POST", "/networks", status=400)
        stack.start(hot(grouped | {"net": resource("OS::Neutron::Net", depends_on=["vm", "group"])}))
        await stack.until(lambda report: report.complete)
        assert [server["id"] for server in cloud.inventory()["servers"]] == [old]


def test_a_server_that_is_retained_while_a_rebuild_mends_it_loses_its_marker(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(booted_from("cirros"))
        row = rows(cloud)["servers", stack.id("vm")]
        row.update(vm_state="error", task_state="rebuilding")
        stack.start_delete(retain=True)
        await asyncio.sleep(5)
        row.update(vm_state="active", task_state=None)
        await stack.done()
        assert marker_of(row) is None


def test_a_server_that_was_found_by_its_marker_is_not_lost_in_a_soft_delete(scene):
    @scene
    async def _(cloud, stack):
        cloud.faults.soft_delete = True
        cloud.faults.timings.server_build = cloud.faults.timings.server_delete = 0.01
        lost = cloud.faults.on(FaultEffect.DROP_REPLY, Api.COMPUTE, "POST", "/servers")
        stack.start(booted_from("cirros"))
        await strikes(lost)
        deleted = cloud.faults.on(FaultEffect.HOLD_REPLY, Api.COMPUTE, "DELETE", "/servers/*")
        stack.start_delete()
        await strikes(deleted)
        await asyncio.sleep(0.05)  # long enough for Nova, and not for an idle write of the ledger
        await stack.crash()
        await stack.done()
        assert [row["vm_state"] for (table, _), row in rows(cloud).items() if table == "servers"] == []


@pytest.mark.parametrize(("effect", "rebuilds"), [(FaultEffect.HOLD_REPLY, 2), (FaultEffect.FORBID, 0)])
def test_user_data_is_taken_back_unless_its_rebuild_is_known_not_to_have_happened(scene, effect, rebuilds):
    @scene
    async def _(cloud, stack):
        await stack.apply(rebuilt_for("old"))
        server = rows(cloud)["servers", stack.id("vm")]
        first = server["user_data"]
        rebuild = cloud.faults.on(effect, Api.COMPUTE, "POST", "/servers/*/action")
        stack.start(rebuilt_for("new"))
        await strikes(rebuild)
        await asyncio.sleep(0.2)
        stack.goal = stack.goal_for(rebuilt_for("old"))
        await stack.crash()
        await stack.done()
        assert server["user_data"] == first
        assert sum(each["action"] == "rebuild" for each in server["actions"]) == rebuilds


@pytest.mark.parametrize("change", [{"networks": SERVER["networks"]}, {"user_data": "replaces it"}])
def test_a_port_that_is_wanted_back_while_it_detaches_is_plugged_in_again(scene, change):
    def template(**more):
        vm = resource("OS::Nova::Server", SERVER | {"networks": [{"port": ref("port")}]} | more)
        return routed(port=resource("OS::Neutron::Port", {"network": ref("net")}), vm=vm)

    @scene
    async def _(cloud, stack):
        await stack.apply(template())
        first, cloud.faults.timings.detach = stack.id("vm"), 10
        detach = cloud.faults.on(FaultEffect.HOLD_REPLY, Api.COMPUTE, "DELETE", "*/os-interface/*")
        stack.start(template(**change))
        await strikes(detach)
        stack.goal = stack.goal_for(template())
        await stack.crash()
        await stack.done()
        await asyncio.sleep(20)
        assert rows(cloud)["ports", stack.id("port")]["device_id"] == first
