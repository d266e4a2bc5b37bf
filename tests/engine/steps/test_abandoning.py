import asyncio

import pytest

from hearth.cloud.wire import Api
from hearth.sandbox.openstack import FaultEffect
from tests.resources.octavia.balancers import workload
from tests.simulation.site import call, rows
from tests.support.scenery import SERVER, booted, disk, routed, strikes, volumes
from tests.support.stacks import hot, ref, resource


def test_what_an_update_abandons_is_not_taken_along_while_it_is_being_unmarked(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(workload())
        kept = stack.id("member_1")
        with cloud.faults.on(FaultEffect.HOLD_REQUEST, Api.LOAD_BALANCER, "GET", f"*/members/{kept}"):
            stack.start(hot({}), abandon=frozenset({f"member_1@{kept}"}))
            await asyncio.sleep(10)
        assert [holder.id for holder in (await stack.stuck()).held_by] == [kept]


@pytest.mark.parametrize("whole", [resource("db.yaml"), booted()], ids=["nested stack", "server"])
@pytest.mark.parametrize("work", ["delete", "update"])
@pytest.mark.parametrize("accident", ["crash", "the annotation goes"])
def test_all_that_is_in_an_abandoned_whole_stays_though_the_work_starts_over(scene, whole, work, accident):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot({"db": whole}), files={"db.yaml": hot({"data": disk()})})
        before, entry = volumes(cloud), frozenset({f"db@{stack.id('db')}"})
        with cloud.faults.on(FaultEffect.HOLD_REQUEST, Api.VOLUME, "GET", "/volumes*"):
            stack.start_delete(abandon=entry) if work == "delete" else stack.start(hot({}), abandon=entry)
            await asyncio.sleep(3)
            await stack.crash() if accident == "crash" else stack.amend(abandon=frozenset())
        await stack.done()
        assert volumes(cloud) == before != {}
        assert stack.ledger.is_empty()


def test_an_entry_left_in_place_does_not_act_on_a_later_object_with_the_same_id(scene):
    @scene
    async def _(cloud, stack):
        template = hot({"key": resource("OS::Nova::KeyPair", {"name": "deploy"})})
        await stack.apply(template)
        entry = frozenset({f"key@{stack.record('key').handle}"})
        await stack.apply(hot({}), abandon=entry)
        call(cloud, Api.COMPUTE, "DELETE", "/os-keypairs/deploy")
        await stack.apply(template, abandon=entry)
        await stack.delete(abandon=entry)
        assert cloud.inventory()["keypairs"] == []


def test_an_abandoned_old_copy_is_not_made_to_give_up_its_port(scene):
    def template(user_data):
        server = SERVER | {"networks": [{"port": ref("port")}], "user_data": user_data}
        port = resource("OS::Neutron::Port", {"network": "private"})
        return hot({"port": port, "server": resource("OS::Nova::Server", server)})

    @scene
    async def _(cloud, stack):
        await stack.apply(template("a"))
        old = stack.id("server")
        stack.start(template("b"), abandon=frozenset({f"server@{old}"}))
        assert old in (await stack.stuck()).message
        assert call(cloud, Api.NETWORK, "GET", f"/ports/{stack.id('port')}")["port"]["device_id"] == old


def test_an_object_that_is_abandoned_halfway_through_its_take_over_is_not_taken_again(scene):
    @scene
    async def _(cloud, stack):
        volume = call(cloud, Api.VOLUME, "POST", "/volumes", {"volume": {"size": 1}})["volume"]["id"]
        await stack.apply(hot({"volume": disk(external_id=volume)}))
        stack.start(hot({"volume": disk()}))
        marking = cloud.faults.on(FaultEffect.FORBID, Api.VOLUME, "POST", "/volumes/*/metadata")
        stack.amend(approve=(await stack.awaited_plan()).id)
        await strikes(marking)
        await stack.crash()
        await stack.until(lambda report: [b.reason for b in report.blockers] == ["OwnershipUnconfirmed"])
        stack.amend(abandon=frozenset({f"volume@{volume}"}))
        await stack.done()
        await stack.delete()
        assert list(volumes(cloud)) == [volume]


@pytest.mark.parametrize("work", ["delete", "update"])
def test_a_late_second_copy_of_an_abandoned_object_is_still_swept_away(scene, work):
    @scene
    async def _(cloud, stack):
        cloud.faults.on(FaultEffect.LAND_LATE, Api.VOLUME, "POST", "/volumes", seconds=18)
        await stack.apply(hot({"volume": disk()}))
        kept = stack.id("volume")
        assert list(volumes(cloud)) == [kept]
        entry = frozenset({f"volume@{kept}"})
        await (stack.delete(abandon=entry) if work == "delete" else stack.apply(hot({}), abandon=entry))
        await asyncio.sleep(60)
        assert list(volumes(cloud)) == [kept]
        assert [each.path for each in stack.events if each.reason == "DuplicateFound"] == ["volume"]


def test_an_unconfirmed_router_that_is_abandoned_while_neutron_is_away_keeps_its_links(scene):
    route = {"destination": "192.0.2.0/24", "nexthop": "10.1.0.9"}
    properties = {"router": ref("router"), "routes": [route]}

    @scene
    async def _(cloud, stack):
        await stack.apply(
            routed(routes=resource("OS::Neutron::ExtraRouteSet", properties, depends_on="interface"))
        )
        router = stack.id("router")
        call(cloud, Api.NETWORK, "PUT", f"/routers/{router}", {"router": {"description": ""}})
        stack.start_delete()
        blocker = await stack.stuck()
        assert (blocker.path, blocker.reason) == ("router", "OwnershipUnconfirmed")
        cloud.faults.stop(Api.NETWORK)
        stack.amend(abandon=frozenset({f"router@{router}"}))
        await stack.until(lambda _: not stack.ledger.at("router"))
        cloud.faults.start(Api.NETWORK)
        await asyncio.sleep(300)
        assert call(cloud, Api.NETWORK, "GET", f"/routers/{router}")["router"]["routes"] == [route]
        assert [each for each in rows(cloud).values() if each.get("device_id") == router]


def test_an_entry_acts_on_an_object_that_a_restored_ledger_has_yet_to_find(scene):
    @scene
    async def _(cloud, stack):
        with cloud.faults.on(FaultEffect.HOLD_REPLY, Api.VOLUME, "POST", "/volumes") as unanswered:
            stack.start(hot({"data": disk()}))
            await strikes(unanswered)
            backup = await stack.backup()
        await stack.done()
        before, entry = volumes(cloud), f"data@{stack.id('data')}"
        await stack.restore(backup, claimed=False)
        await stack.delete(abandon=frozenset({entry}))
        assert volumes(cloud) == before != {}
