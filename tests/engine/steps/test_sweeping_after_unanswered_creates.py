import asyncio

import pytest

from hearth.cloud.wire import Api
from hearth.engine.model.goals import Approval
from hearth.sandbox.openstack import FaultEffect
from tests.simulation.site import call, rows
from tests.support.scenery import SCOPE, SERVER, hide, names, routed, scopes, strikes
from tests.support.stacks import hot, ref, resource

KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIIqI4910CfGV/VLbLTy6XXLKZwm/HZQSG/N0iAG0D29c"


def test_a_removed_record_leaves_no_wait_behind_when_the_goal_changes_as_its_sweep_ends(scene):
    @scene
    async def _(cloud, stack):
        cloud.faults.on(FaultEffect.DROP_REPLY, Api.NETWORK, "POST", "/networks")
        await stack.apply(hot({"net": resource("OS::Neutron::Net")}))
        record = stack.record("net")
        await stack.apply(hot({}))
        stack.amend(approval=Approval.DESTRUCTIVE)
        await asyncio.sleep(record.doubt.until - stack.host.now() - 0.5)
        last_look = cloud.faults.on(FaultEffect.HOLD_REPLY, Api.NETWORK, "GET", "/networks")
        # A second sweep of the same record would fall behind here, and outlive it.
        cloud.faults.on(FaultEffect.ERROR_BEFORE, Api.NETWORK, "GET", "/networks")
        await strikes(last_look)
        last_look.release()
        await stack.until(lambda _: not list(stack.ledger))
        await asyncio.sleep(2)
        stack.amend(approval=Approval.NEVER)
        await asyncio.sleep(60)
        assert stack.report().progress == []


def test_a_replacement_that_was_under_way_answers_a_request_to_replace_its_namesake(scene):
    def key(kind):
        return hot({"key": resource("OS::Nova::KeyPair", {"name": "key", "public_key": f"{KEY} {kind}"})})

    @scene
    async def _(cloud, stack):
        await stack.apply(key("old"))
        slow = cloud.faults.on(FaultEffect.HOLD_REPLY, Api.COMPUTE, "GET", "/os-keypairs/key")
        stack.start(key("new"))
        await strikes(slow)
        stack.amend(replace=frozenset(["key@key"]))
        slow.release()
        await stack.done()
        writes = len(stack.writes)
        await stack.crash()
        await stack.done()
        assert len(stack.writes) == writes


def test_a_create_that_was_refused_while_another_object_was_let_go_is_sent_again(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot({"old": resource("OS::Neutron::Net", deletion_policy="Retain")}))
        unmarking = cloud.faults.on(FaultEffect.HOLD_REPLY, Api.NETWORK, "PUT", "/networks/*")
        create = cloud.faults.on(FaultEffect.HOLD_REQUEST, Api.NETWORK, "POST", "/networks")
        stack.start(hot({"new": resource("OS::Neutron::Net")}))
        await strikes(create)
        unmarking.release()
        await asyncio.sleep(1)
        cloud.faults.quotas["network"] = 0
        create.release()
        assert (await stack.stuck()).reason == "QuotaExceeded"
        cloud.faults.heal()
        await stack.done()


def public(**more):
    router = resource("OS::Neutron::Router", {"external_gateway_info": {"network": "public"}})
    port = resource("OS::Neutron::Port", {"network": ref("net")})
    ip = resource("OS::Neutron::FloatingIP", {"floating_network": "public"})
    return routed(router=router, ip=ip, one=port, two=port, **more)


def link(port):
    return resource("OS::Neutron::FloatingIPAssociation", {"floatingip_id": ref("ip"), "port_id": ref(port)})


def server(**entry):
    return resource("OS::Nova::Server", SERVER | {"networks": [{"port": ref("one"), **entry}]})


@pytest.mark.parametrize(
    "heir",
    [
        {"vm": server(floating_ip=ref("ip"))},
        {"new": link("one")},
        {
            "new": resource(
                "OS::Nova::FloatingIPAssociation", {"floating_ip": ref("ip"), "server_id": ref("vm")}
            )
        },
    ],
)
def test_a_removed_association_does_not_sweep_away_what_has_become_another_resources(scene, heir):
    @scene
    async def _(cloud, stack):
        cloud.faults.on(FaultEffect.DROP_REPLY, Api.NETWORK, "PUT", "/floatingips/*")
        await stack.apply(public(vm=server(), old=link("one")))
        await stack.apply(public(**{"vm": server()} | heir))
        writes = len(stack.writes)
        await asyncio.sleep(60)
        assert rows(cloud)["floating_ips", stack.id("ip")]["port_id"] == stack.id("one")
        assert len(stack.writes) == writes


def test_an_address_that_a_late_association_took_goes_back_to_its_successor(scene):
    @scene
    async def _(cloud, stack):
        late = cloud.faults.on(FaultEffect.LAND_LATE, Api.NETWORK, "PUT", "/floatingips/*", seconds=15)
        stack.start(public(old=link("one")))
        await strikes(late)
        await stack.apply(public(new=link("two")))
        await asyncio.sleep(60)
        assert "DuplicateFound" in [event.reason for event in stack.events]
        assert rows(cloud)["floating_ips", stack.id("ip")]["port_id"] == stack.id("two")
        assert stack.report().complete


def test_the_sweep_of_a_removed_route_set_ends_though_its_routes_are_anothers_now(scene):
    listed = [{"destination": "172.16.0.0/24", "nexthop": "10.1.0.9"}]
    routes = resource("OS::Neutron::ExtraRouteSet", {"router": ref("router"), "routes": listed})

    @scene
    async def _(cloud, stack):
        cloud.faults.on(FaultEffect.DROP_REPLY, Api.NETWORK, "PUT", "*/add_extraroutes")
        await stack.apply(routed(old=routes))
        await stack.apply(routed(new=routes))
        await asyncio.sleep(60)
        assert "DuplicateFound" not in [event.reason for event in stack.events]
        assert (stack.report().complete, stack.report().progress) == (True, [])
        assert rows(cloud)["routers", stack.id("router")]["routes"] == listed


def test_a_late_copy_is_removed_as_it_was_sent_though_its_record_has_been_updated(scene):
    def trunk(*carried):
        subports = [{"port": ref(p), "segmentation_type": "vlan", "segmentation_id": 7} for p in carried]
        return resource("OS::Neutron::Trunk", {"port": ref("one"), "sub_ports": subports})

    @scene
    async def _(cloud, stack):
        cloud.faults.on(FaultEffect.LAND_LATE, Api.NETWORK, "POST", "/trunks", seconds=15)
        await stack.apply(public(trunk=trunk("two")))
        await stack.apply(public(trunk=trunk()))
        await stack.apply(public())
        await asyncio.sleep(60)
        assert "DuplicateFound" in [event.reason for event in stack.events]
        assert [key for key in rows(cloud) if key[0] == "trunks"] == []


def test_an_address_that_two_late_calls_took_goes_back_each_time(scene):
    @scene
    async def _(cloud, stack):
        cloud.faults.on(FaultEffect.LAND_LATE, Api.NETWORK, "PUT", "/floatingips/*", seconds=17)
        second = cloud.faults.on(FaultEffect.LAND_LATE, Api.NETWORK, "PUT", "/floatingips/*", seconds=19)
        stack.start(public(old=link("one")))
        await strikes(second)
        await stack.apply(public(new=link("two")))
        await asyncio.sleep(100)
        assert rows(cloud)["floating_ips", stack.id("ip")]["port_id"] == stack.id("two")


def test_a_late_association_with_another_port_of_the_same_server_is_undone(scene):
    def vm(**entry):
        networks = [{"port": ref("one")}, {"port": ref("two"), **entry}]
        return resource("OS::Nova::Server", SERVER | {"networks": networks})

    @scene
    async def _(cloud, stack):
        await stack.apply(public(vm=vm()))
        late = cloud.faults.on(FaultEffect.LAND_LATE, Api.NETWORK, "PUT", "/floatingips/*", seconds=15)
        stack.start(public(vm=vm(), old=link("one")))
        await strikes(late)
        await stack.apply(public(vm=vm(floating_ip=ref("ip"))))
        await asyncio.sleep(100)
        assert rows(cloud)["floating_ips", stack.id("ip")]["port_id"] == stack.id("two")


def test_the_first_empty_list_after_an_outage_does_not_end_a_sweep(scene):
    @scene
    async def _(cloud, stack):
        cloud.faults.on(FaultEffect.DROP_REPLY, Api.NETWORK, "POST", "/networks")
        cloud.faults.on(FaultEffect.ERROR_BEFORE, Api.NETWORK, "GET", times=None)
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


def test_a_strangers_port_does_not_cost_an_unanswered_volume_that_is_to_be_retained(scene):
    volume = resource("OS::Cinder::Volume", {"size": 1}, deletion_policy="Retain")
    fixed = [{"ip_address": "10.1.0.9"}]
    port = resource("OS::Neutron::Port", {"network": ref("net"), "fixed_ips": fixed})

    @scene
    async def _(cloud, stack):
        await stack.apply(routed())
        theirs = {"port": {"network_id": stack.id("net"), "fixed_ips": fixed}}
        theirs = call(cloud, Api.NETWORK, "POST", "/ports", theirs)["port"]["id"]
        lost = cloud.faults.on(FaultEffect.DROP_REPLY, Api.VOLUME, "POST", "/volumes")
        stack.start(routed(volume=volume))
        await strikes(lost)
        stack.start(routed(port=port, volume=volume | {"depends_on": "port"}))
        await asyncio.sleep(30)
        call(cloud, Api.NETWORK, "DELETE", f"/ports/{theirs}")
        await stack.done()
        assert len(cloud.inventory()["volumes"]) == 1


@pytest.mark.parametrize("how", ["retained", "abandoned"])
def test_an_object_that_is_let_go_is_not_taken_for_a_late_copy_of_another(scene, how):
    @scene
    async def _(cloud, stack):
        lost = cloud.faults.on(FaultEffect.DROP_REQUEST, Api.NETWORK, "POST", "/address-scopes")
        stack.start(hot({"first": SCOPE}))
        await strikes(lost)
        await stack.apply(hot({"second": SCOPE}))
        kept = stack.id("second")
        stack.start_delete(**{"retain": True} if how == "retained" else {"abandon": {f"second@{kept}"}})
        await asyncio.sleep(1)
        await hide(rows(cloud)["address_scopes", kept], 6)
        await stack.done()
        assert scopes(cloud) == [kept]


def test_a_late_copy_in_a_nested_stack_does_not_wait_for_that_stacks_dependants(scene):
    files = {"inner.yaml": hot({"net": resource("OS::Neutron::Net", {"name": "twice"})})}
    user = resource("OS::Heat::TestResource", {"fail": True}, depends_on="inner")

    @scene
    async def _(cloud, stack):
        cloud.faults.on(FaultEffect.LAND_LATE, Api.NETWORK, "POST", "/networks", seconds=12)
        stack.start(hot({"inner": resource("inner.yaml"), "user": user}), files=files)
        await asyncio.sleep(60)
        assert "DuplicateFound" in [event.reason for event in stack.events]
        assert names(cloud, "networks") == ["twice"]


def test_an_object_that_is_deleted_during_a_look_up_is_not_taken_for_its_outcome(scene):
    @scene
    async def _(cloud, stack):
        lost = cloud.faults.on(FaultEffect.DROP_REQUEST, Api.NETWORK, "POST", "/address-scopes")
        stack.start(hot({"new": SCOPE}))
        await strikes(lost)
        stack.start(hot({"new": SCOPE, "old": SCOPE}))
        await stack.until(lambda report: report.ready == 1)
        removal = cloud.faults.on(FaultEffect.HOLD_REQUEST, Api.NETWORK, "DELETE", "/address-scopes/*")
        stack.start(hot({"new": SCOPE}))
        await strikes(removal)
        listing = cloud.faults.on(FaultEffect.HOLD_REPLY, Api.NETWORK, "GET", "/address-scopes")
        await strikes(listing)
        removal.release()
        await asyncio.sleep(1)
        listing.release()
        await stack.done()
        assert scopes(cloud) == [stack.id("new")]


def test_abandoning_a_server_leaves_no_port_that_it_never_got(scene):
    def server(ports):
        return hot(
            {"vm": resource("OS::Nova::Server", SERVER | {"networks": [{"network": "private"}] * ports})}
        )

    @scene
    async def _(cloud, stack):
        await stack.apply(server(ports=1))
        kept = [port["id"] for port in cloud.inventory()["ports"]]
        lost = cloud.faults.on(FaultEffect.DROP_REPLY, Api.NETWORK, "POST", "/ports")
        stack.start(server(ports=2))
        await strikes(lost)
        await stack.delete(abandon={f"vm@{stack.id('vm')}"})
        assert [port["id"] for port in cloud.inventory()["ports"]] == kept
