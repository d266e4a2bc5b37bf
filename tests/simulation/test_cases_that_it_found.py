"""Faults that the simulation found, each cut down to the few steps that show it."""

import asyncio
from random import Random

import pytest

from hearth.cloud.markers import marker_of
from hearth.cloud.wire import Api
from hearth.engine import codec
from hearth.engine.goals import Approval, DriftPolicy
from hearth.engine.ledger import Ledger
from hearth.engine.record import Record, State
from hearth.engine.store import Fenced
from hearth.sandbox.openstack import Effect, Mishap
from tests.simulation.site import call, rows
from tests.support.stacks import MemoryStore, Stack, hot, ref, resource

SERVER = {"image": "cirros", "flavor": "m1.tiny", "networks": [{"allocate_network": "none"}]}


def names(cloud, kind):
    return sorted(each["name"] for each in cloud.inventory()[kind] if "private" not in each["name"])


async def strikes(rule):
    for _ in range(10_000):
        if rule.spent:
            return
        await asyncio.sleep(0.001)
    raise AssertionError(f"no request met {rule}")


def routed(cidr="10.1.0.0/24", net="net", **more):
    return hot(
        {
            net: resource("OS::Neutron::Net"),
            "subnet": resource("OS::Neutron::Subnet", {"network": ref(net), "cidr": cidr}),
            "router": resource("OS::Neutron::Router"),
            "interface": resource(
                "OS::Neutron::RouterInterface", {"router": ref("router"), "subnet": ref("subnet")}
            ),
            **more,
        }
    )


def test_a_spec_that_arrives_while_the_last_is_parsed_is_the_one_applied(scene):
    @scene
    async def _(cloud, stack):
        stack.start(hot({"net": resource("OS::Neutron::Net", {"name": "first"})}))
        await asyncio.sleep(0.005)
        await stack.apply(hot({"net": resource("OS::Neutron::Net", {"name": "second"})}))
        assert names(cloud, "networks") == ["second"]


@pytest.mark.parametrize("change", [{"cidr": "10.1.0.0/23"}, {"net": "renamed"}])
def test_a_routed_subnet_is_replaced_by_one_with_the_same_addresses(scene, change):
    @scene
    async def _(cloud, stack):
        await stack.apply(routed())
        before = stack.ids()
        await stack.apply(routed(**change))
        assert stack.id("router") == before["router"]
        assert stack.id("interface") == f"{before['router']}:subnet_id={stack.id('subnet')}"
        assert len(names(cloud, "subnets")) == 1
        assert stack.id("subnet") != before["subnet"]


def test_a_resource_that_holds_an_old_copy_is_named_with_the_way_out(scene):
    route = {"destination": "172.16.0.0/24", "nexthop": "10.1.0.9"}
    routes = resource("OS::Neutron::ExtraRouteSet", {"router": ref("router"), "routes": [route]})

    @scene
    async def _(cloud, stack):
        await stack.apply(routed(routes=routes))
        stack.start(routed("10.1.0.0/23", routes=routes))
        entry = f"routes@{stack.id('routes')}"
        assert (await stack.stuck()).message.endswith(f"hearth-operator.io/replace: {entry}")
        stack.amend(replace=frozenset({entry}))
        await stack.done()
        assert await stack.drift() == []


def test_a_create_that_names_an_object_deleted_by_hand_has_it_made_again(scene):
    net = {"net": resource("OS::Neutron::Net")}

    @scene
    async def _(cloud, stack):
        await stack.apply(hot(net))
        call(cloud, Api.NETWORK, "DELETE", f"/networks/{stack.id('net')}")
        await stack.apply(hot(net | {"port": resource("OS::Neutron::Port", {"network": ref("net")})}))
        assert call(cloud, Api.NETWORK, "GET", f"/ports/{stack.id('port')}")["port"][
            "network_id"
        ] == stack.id("net")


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


def test_a_member_that_stays_on_as_a_spare_is_shown_as_deleted(scene):
    def group(count, note):
        member = resource("OS::Cinder::Volume", {"size": 1, "description": note})
        policy = {"rolling_update": {"min_in_service": 1}}
        properties = {"count": count, "resource_def": member}
        return hot({"group": resource("OS::Heat::ResourceGroup", properties, update_policy=policy)})

    @scene
    async def _(cloud, stack):
        await stack.apply(group(2, "a"))
        stack.start(group(1, "b"), approval=Approval.DATA_LOSS)
        plan = await stack.awaited_plan()
        assert [(change.path, change.action) for change in plan.changes if change.gated] == [
            ("group/1", "delete")
        ]
        stack.amend(approve=plan.id)
        await stack.done()
        assert len(cloud.inventory()["volumes"]) == 1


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


def test_a_resource_whose_id_survives_replacement_can_be_replaced_twice(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(routed())
        ports = []
        for _ in range(2):
            stack.amend(replace=stack.goal.replace | {f"interface@{stack.record('interface').handle}"})
            await stack.done()
            ports += [port["id"] for port in cloud.inventory()["ports"] if "router" in port["device_owner"]]
        assert len(set(ports)) == 2


async def test_a_new_leader_does_not_overwrite_a_chunk_that_the_old_one_has_since_listed(monkeypatch):
    monkeypatch.setattr("hearth.engine.chunks._RECORDS_PER_CHUNK", 1)

    def record(name):
        return Record(id=name, serial=0, path=name, type="", state=State.CREATING, changed_at=0)

    store = MemoryStore()
    old = Ledger.new(store, Random(0))
    await old.save(record("first"))
    unlisted = store.chunks[0]
    await old.save(record("intent"))

    # The new leader read the ledger between the old one's two writes.
    new_store = MemoryStore(store.chunks | {0: unlisted})
    new = Ledger.open(new_store, dict(new_store.chunks), Random(1))
    new_store.chunks = store.chunks
    with pytest.raises(Fenced):
        await new.save(record("other"))
    assert [each.id for chunk in codec.decode(store.chunks).chunks for each in chunk] == ["first", "intent"]
    old.close()
    new.close()


def test_a_port_whose_create_went_unanswered_is_not_taken_for_a_strangers(scene):
    def template(cidr, **more):
        subnet = resource("OS::Neutron::Subnet", {"network": ref("net"), "cidr": cidr})
        return hot({"net": resource("OS::Neutron::Net"), "subnet": subnet, **more})

    port = resource("OS::Neutron::Port", {"network": ref("net"), "fixed_ips": [{"subnet": ref("subnet")}]})

    @scene
    async def _(cloud, stack):
        await stack.apply(template("10.1.0.0/24"))
        lost = cloud.faults.on(Effect.DROP_REPLY, Api.NETWORK, "POST", "/ports")
        stack.start(template("10.1.0.0/24", port=port))
        await strikes(lost)
        await stack.apply(template("10.1.0.0/23", port=port))
        assert [each["id"] for each in cloud.inventory()["ports"]] == [stack.id("port")]


def test_an_old_interface_that_is_gone_does_not_take_its_successors_port_for_its_own(scene):
    def template(**interface):
        fixed = [{"subnet": ref("subnet"), "ip_address": "10.1.0.9"}]
        port = resource("OS::Neutron::Port", {"network": ref("net"), "fixed_ips": fixed})
        properties = {"router": ref("router"), **interface}
        return routed(port=port, interface=resource("OS::Neutron::RouterInterface", properties))

    @scene
    async def _(cloud, stack):
        await stack.apply(template(subnet=ref("subnet")))
        path = f"/routers/{stack.id('router')}/remove_router_interface"
        call(cloud, Api.NETWORK, "PUT", path, {"subnet_id": stack.id("subnet")})
        await stack.apply(template(port=ref("port")))
        ports = call(cloud, Api.NETWORK, "GET", "/ports")["ports"]
        assert [each["id"] for each in ports if each["device_id"] == stack.id("router")] == [stack.id("port")]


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


def test_the_first_empty_list_after_an_outage_does_not_end_a_sweep(scene):
    @scene
    async def _(cloud, stack):
        cloud.faults.on(Effect.DROP_REPLY, Api.NETWORK, "POST", "/networks")
        cloud.faults.on(Effect.ERROR_BEFORE, Api.NETWORK, "GET", times=None)
        stack.start(hot({"net": resource("OS::Neutron::Net", {"name": "lost"})}))
        await asyncio.sleep(5)
        stack.start_delete()
        await asyncio.sleep(100)
        [network] = [row for row in rows(cloud).values() if row.get("name") == "lost"]
        # As a Neutron that has just started, it finds nothing by its marker at first.
        path, marked = f"/networks/{network['id']}", network["description"]
        cloud.faults.heal()
        call(cloud, Api.NETWORK, "PUT", path, {"network": {"description": ""}})
        stack.engine.retry()
        await asyncio.sleep(1)
        call(cloud, Api.NETWORK, "PUT", path, {"network": {"description": marked}})
        await stack.until(lambda report: report.complete)
        assert names(cloud, "networks") == []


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


def test_a_router_that_gives_up_its_gateway_leaves_that_of_a_router_gateway(scene):
    def template(**router):
        gateway = resource("OS::Neutron::RouterGateway", {"router_id": ref("router"), "network": "public"})
        return hot({"router": resource("OS::Neutron::Router", router), "gateway": gateway})

    @scene
    async def _(cloud, stack):
        await stack.apply(template(external_gateway_info={"network": "public"}))
        await stack.apply(template())
        assert rows(cloud)["routers", stack.id("router")]["external_gateway_info"]


def test_an_old_port_on_the_gateway_address_makes_way_for_an_interface(scene):
    fixed = [{"subnet": ref("subnet"), "ip_address": "10.1.0.1"}]
    port = resource("OS::Neutron::Port", {"network": ref("net"), "fixed_ips": fixed})

    @scene
    async def _(cloud, stack):
        user = resource("OS::Heat::Value", {"value": ref("port")})
        await stack.apply(routed(port=port, user=user, interface=resource("OS::Heat::None")))
        await stack.apply(routed(user=resource("OS::Heat::Value", {"value": ref("interface")})))
        assert [each["device_owner"] for each in cloud.inventory()["ports"]] == ["network:router_interface"]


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


@pytest.mark.parametrize("to_a_set", [False, True])
def test_a_route_set_does_not_remove_again_what_has_become_another_resources(scene, to_a_set):
    route = {"destination": "172.16.0.0/24", "nexthop": "10.1.0.9"}

    def routes(*listed):
        return resource("OS::Neutron::ExtraRouteSet", {"router": ref("router"), "routes": list(listed)})

    @scene
    async def _(cloud, stack):
        await stack.apply(routed(routes=routes(route)))
        cloud.faults.on(Effect.DROP_REPLY, Api.NETWORK, "PUT", "*/remove_extraroutes")
        await asyncio.sleep(1)
        one = resource("OS::Neutron::ExtraRoute", {"router_id": ref("router"), **route})
        one = routes(route) if to_a_set else one
        pause = resource("OS::Heat::Delay", {"min_wait": 0.1})
        stack.start(routed(routes=routes(), pause=pause, one=one | {"depends_on": "pause"}))
        await stack.until(lambda report: report.complete and report.total == 7)
        assert await stack.drift() == []


def test_a_strangers_port_does_not_cost_an_unanswered_volume_that_is_to_be_retained(scene):
    volume = resource("OS::Cinder::Volume", {"size": 1}, deletion_policy="Retain")
    fixed = [{"ip_address": "10.1.0.9"}]
    port = resource("OS::Neutron::Port", {"network": ref("net"), "fixed_ips": fixed})

    @scene
    async def _(cloud, stack):
        await stack.apply(routed())
        theirs = {"port": {"network_id": stack.id("net"), "fixed_ips": fixed}}
        theirs = call(cloud, Api.NETWORK, "POST", "/ports", theirs)["port"]["id"]
        lost = cloud.faults.on(Effect.DROP_REPLY, Api.VOLUME, "POST", "/volumes")
        stack.start(routed(volume=volume))
        await strikes(lost)
        stack.start(routed(port=port, volume=volume | {"depends_on": "port"}))
        await asyncio.sleep(30)
        call(cloud, Api.NETWORK, "DELETE", f"/ports/{theirs}")
        await stack.done()
        assert len(cloud.inventory()["volumes"]) == 1


def test_an_adopted_interface_does_not_hide_another_on_its_port(scene):
    def template(**more):
        subnets = {
            name: resource("OS::Neutron::Subnet", {"network": ref("net"), "cidr": cidr, "ip_version": 6})
            for name, cidr in {"subnet": "fd00:1::/64", "second": "fd00:2::/64"}.items()
        }
        port = resource(
            "OS::Neutron::Port", {"network": ref("net"), "fixed_ips": [{"subnet": ref("subnet")}]}
        )
        return routed(**subnets, port=port, interface=interface(port=ref("port")), **more)

    def interface(**target):
        return resource("OS::Neutron::RouterInterface", {"router": ref("router"), **target})

    @scene
    async def _(cloud, stack):
        await stack.apply(template())
        ids = stack.ids()
        await stack.delete(retain=True)
        heir = Stack(stack.transport, "heir", now=stack.host.now, offload=stack.host.offload)
        await heir.apply(template(), adopt=ids)
        await heir.apply(template(added=interface(subnet=ref("second"))))
        assert len(rows(cloud)["ports", ids["port"]]["fixed_ips"]) == 2
        await heir.apply(template())
        assert [each["subnet_id"] for each in rows(cloud)["ports", ids["port"]]["fixed_ips"]] == [
            ids["subnet"]
        ]
