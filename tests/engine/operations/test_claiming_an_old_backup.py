"""Between the backup and its claim, the Stack let its objects go, and another may have adopted them."""

import asyncio

import pytest

from hearth.cloud.markers import marker_of
from hearth.cloud.wire import Api
from hearth.engine.model.goals import DriftPolicy
from hearth.sandbox.openstack import FaultEffect
from tests.resources.octavia.balancers import policy, rule, workload
from tests.simulation.site import call, rows
from tests.support.scenery import (
    LINK,
    SERVER,
    booted,
    disk,
    keep_each_write,
    names,
    neighbour,
    routed,
    strikes,
    volumes,
)
from tests.support.stacks import hot, ref, resource

ATTACHED = hot({"server": resource("OS::Nova::Server", SERVER), "volume": disk(), "link": LINK})
GROUP = resource("OS::Neutron::SecurityGroup")
RULE = resource("OS::Neutron::SecurityGroupRule", {"security_group": ref("group")})


async def backup_of(stack):
    await stack.ledger.flush()
    return dict(stack.store.chunks)


async def let_go_and_restore(stack, template, adopter=None):
    """`adopter` maps paths to the resources as which another Stack adopts their objects."""
    await stack.apply(template)
    backup, ids = await backup_of(stack), stack.ids()
    await stack.delete(retain=True)
    if adopter:
        other = neighbour(stack)
        resources = {f"r{number}": each for number, each in enumerate(adopter.values())}
        await other.apply(hot(resources), adopt=dict(zip(resources, map(ids.get, adopter), strict=True)))
    await stack.restore(backup)
    stack.calls.clear()
    return ids


@pytest.mark.parametrize(
    "template",
    [
        workload(),
        hot({"server": booted()}),
        ATTACHED,
        hot({"group": GROUP, "rule": RULE}),
    ],
    ids=["load balancer", "server with parts", "attachment", "rule"],
)
def test_a_delete_leaves_all_that_has_been_retained_since(scene, template):
    @scene
    async def _(cloud, stack):
        await let_go_and_restore(stack, template)
        await stack.delete()
        assert stack.writes == []


def test_a_server_is_deleted_without_the_root_disk_that_is_now_anothers(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot({"server": booted()}))
        root = stack.id("server/volume-0")
        theirs = {"metadata": {"hearth-ledger": "a" * 12, "hearth-record": "b" * 10}}
        call(cloud, Api.VOLUME, "POST", f"/volumes/{root}/metadata", theirs)
        await stack.restore(await backup_of(stack))
        await stack.delete()
        assert (cloud.inventory()["servers"], volumes(cloud)) == ([], {root: "available"})
        assert [each.path for each in stack.events if each.reason == "LeftToAnother"] == ["server/volume-0"]


def test_an_update_does_not_change_what_another_stack_has_adopted(scene):
    def net(name):
        return resource("OS::Neutron::Net", {"name": name})

    @scene
    async def _(cloud, stack):
        await let_go_and_restore(stack, hot({"net": net("old")}), {"net": net("old")})
        stack.start(hot({"net": net("new")}))
        blocker = await stack.stuck()
        assert (blocker.path, blocker.reason) == ("net", "OwnershipUnconfirmed")
        assert names(cloud, "networks") == ["old"]


def test_what_the_template_still_has_and_nobody_took_is_adopted_again(scene):
    @scene
    async def _(cloud, stack):
        before = cloud.inventory()
        ids = await let_go_and_restore(stack, ATTACHED)
        await stack.apply(ATTACHED)
        assert stack.ids() == ids
        await stack.delete()
        assert cloud.inventory() == before


def test_abandoning_leaves_another_stacks_marker_on(scene):
    @scene
    async def _(cloud, stack):
        ids = await let_go_and_restore(stack, hot({"volume": disk()}), {"volume": disk()})
        await stack.delete(abandon=frozenset({stack.ledger.head.id}))
        assert marker_of(call(cloud, Api.VOLUME, "GET", f"/volumes/{ids['volume']}")["volume"])


def test_a_volume_that_was_unmarked_for_its_backup_is_still_deleted(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot({"volume": disk(deletion_policy="Snapshot")}))
        backing_up = cloud.faults.on(FaultEffect.HOLD_REPLY, Api.VOLUME, "POST", "/backups")
        stack.start_delete()
        await strikes(backing_up)
        await stack.restore(stack.store.chunks)
        await stack.delete()
        assert volumes(cloud) == {}


@pytest.mark.parametrize("path", ["member_1", "rule"])
def test_a_child_of_a_load_balancer_that_was_abandoned_since_stays(scene, path):
    @scene
    async def _(cloud, stack):
        rejecting = policy(action="REJECT")
        await stack.apply(workload(policy=rejecting, **{"rule": rule()} if path == "rule" else {}))
        backup, child = await backup_of(stack), stack.id(path)
        left = workload(without=[path], policy=rejecting)
        await stack.apply(left, abandon=frozenset({f"{path}@{child}"}))
        await stack.restore(backup)
        stack.start_delete()
        assert [holder.id for holder in (await stack.stuck()).held_by] == [child]


def test_an_adopted_object_that_was_retained_since_stays(scene):
    @scene
    async def _(cloud, stack):
        volume = call(cloud, Api.VOLUME, "POST", "/volumes", {"volume": {"size": 1}})["volume"]["id"]
        await stack.apply(hot({"volume": disk()}), adopt={"volume": volume})
        backup = await backup_of(stack)
        await stack.delete(retain=True)
        await stack.restore(backup)
        await stack.delete()
        assert list(volumes(cloud)) == [volume]


def test_an_adopted_object_that_had_no_room_for_a_marker_is_still_deleted(scene):
    @scene
    async def _(cloud, stack):
        before, fields = cloud.inventory(), {"name": "web", "description": "x" * 250}
        group = call(cloud, Api.NETWORK, "POST", "/security-groups", {"security_group": fields})
        template = hot({"group": resource("OS::Neutron::SecurityGroup", fields)})
        await stack.apply(template, adopt={"group": group["security_group"]["id"]})
        await stack.restore(await backup_of(stack))
        await stack.delete()
        assert cloud.inventory() == before


def test_an_object_that_was_abandoned_while_its_delete_was_stuck_stays(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot({"volume": disk()}))
        volume = stack.id("volume")
        with cloud.faults.on(FaultEffect.FORBID, Api.VOLUME, "DELETE", f"/volumes/{volume}", times=None):
            stack.start_delete()
            await stack.stuck()
            backup = await backup_of(stack)
            await stack.delete(abandon=frozenset({f"volume@{volume}"}))
        await stack.restore(backup)
        await stack.delete()
        assert list(volumes(cloud)) == [volume]


def test_an_external_volume_stays_attached_to_a_server_that_was_retained_since(scene):
    @scene
    async def _(cloud, stack):
        volume = call(cloud, Api.VOLUME, "POST", "/volumes", {"volume": {"size": 1}})["volume"]["id"]
        server = resource("OS::Nova::Server", SERVER)
        await let_go_and_restore(
            stack, hot({"server": server, "volume": disk(external_id=volume), "link": LINK})
        )
        await stack.delete()
        assert volumes(cloud) == {volume: "in-use"}


def test_no_torn_write_of_a_claim_loses_sight_of_an_attachment(scene, monkeypatch):
    monkeypatch.setattr("hearth.engine.ledger.chunks._RECORDS_PER_CHUNK", 1)

    @scene
    async def _(cloud, stack):
        await let_go_and_restore(stack, ATTACHED)
        states = keep_each_write(stack)
        await stack.delete()
        for state in list(states):
            await stack.restore(state)
            await stack.delete()
        assert (len(states) > 3, stack.writes) == (True, [])


def test_an_attachment_that_has_gone_since_is_made_again(scene):
    @scene
    async def _(cloud, stack):
        ids = await let_go_and_restore(stack, ATTACHED)
        call(cloud, Api.COMPUTE, "DELETE", f"/servers/{ids['server']}/os-volume_attachments/{ids['volume']}")
        await asyncio.sleep(30)
        await stack.apply(ATTACHED, drift=DriftPolicy.REPAIR)
        await asyncio.sleep(900)
        assert volumes(cloud) == {ids["volume"]: "in-use"}


def test_a_part_that_lost_its_marker_stays_with_a_server_that_is_still_the_stacks(scene):
    @scene
    async def _(cloud, stack):
        before, template = cloud.inventory(), hot({"server": booted()})
        await stack.apply(template)
        ids = stack.ids()
        (port,) = (each.physical_id for each in stack.ledger if each.type == "OS::Neutron::Port")
        call(cloud, Api.NETWORK, "PUT", f"/ports/{port}", {"port": {"description": "eth0"}})
        await stack.restore(await backup_of(stack))
        await stack.apply(template)
        assert stack.ids() == ids
        await stack.delete()
        assert cloud.inventory() == before


@pytest.mark.parametrize("then", ["delete", "removal"])
def test_the_root_disk_of_a_server_that_was_retained_with_its_tags_stays(scene, then):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot({"server": booted()}))
        backup, root = await backup_of(stack), stack.id("server/volume-0")
        error = {"os-resetState": {"state": "error"}}
        call(cloud, Api.COMPUTE, "POST", f"/servers/{stack.id('server')}/action", error, user="admin")
        await stack.delete(retain=True)
        await stack.restore(backup)
        await (stack.delete() if then == "delete" else stack.apply(hot({})))
        assert list(volumes(cloud)) == [root]


def test_the_parts_of_a_server_that_is_adopted_again_keep_their_markers(scene):
    @scene
    async def _(cloud, stack):
        before, template = cloud.inventory(), hot({"server": booted()})
        await stack.apply(template)
        call(cloud, Api.COMPUTE, "PUT", f"/servers/{stack.id('server')}/tags", {"tags": []}, version="2.26")
        await stack.restore(await backup_of(stack))
        await stack.apply(template)
        await stack.restore(await backup_of(stack))
        await stack.delete()
        assert cloud.inventory() == before


def test_a_volume_whose_restore_overwrote_its_marker_and_that_was_retained_since_stays(scene):
    @scene
    async def _(cloud, stack):
        await (other := neighbour(stack)).apply(hot({"volume": disk(deletion_policy="Snapshot")}))
        await other.delete()
        (source,) = (key for table, key in rows(cloud) if table == "backups")
        with cloud.faults.on(FaultEffect.HOLD_REQUEST, Api.VOLUME, "GET", "/volumes/*"):
            stack.start(hot({"volume": resource("OS::Cinder::Volume", {"backup_id": source})}))
            await asyncio.sleep(1)
            (volume,) = volumes(cloud)
            rows(cloud)["volumes", volume]["metadata"] = {}
        await stack.done()
        backup = await backup_of(stack)
        await stack.delete(retain=True)
        await stack.restore(backup)
        await stack.delete()
        assert list(volumes(cloud)) == [volume]


def test_a_stored_blocker_whose_step_is_no_longer_needed_goes(scene):
    @scene
    async def _(cloud, stack):
        template = hot({"server": booted()})
        await stack.apply(template)
        await stack.restore(await backup_of(stack))
        cloud.faults.stop(Api.NETWORK)
        stack.start(template)
        await stack.stuck()
        stack.ledger.head.claimed = False
        await stack.ledger.save_head()
        cloud.faults.start(Api.NETWORK)
        await stack.crash()
        await asyncio.sleep(60)
        assert (list(stack.report().blockers), stack.report().complete) == ([], True)


def test_an_association_may_name_by_its_id_a_floating_ip_that_was_given_up(scene):
    floating = resource("OS::Neutron::FloatingIP", {"floating_network": "public"})
    router = resource("OS::Neutron::Router", {"external_gateway_info": {"network": "public"}})
    port = resource("OS::Neutron::Port", {"network": ref("net")})

    def template(named, target, **more):
        link = resource(
            "OS::Neutron::FloatingIPAssociation", {"floatingip_id": named, "port_id": ref(target)}
        )
        return routed(router=router, first=port, second=port, link=link, **more)

    @scene
    async def _(cloud, stack):
        await stack.apply(template(ref("address"), "first", address=floating))
        address = stack.id("address")
        path = f"/floatingips/{address}"
        call(cloud, Api.NETWORK, "PUT", path, {"floatingip": {"description": ""}})
        await stack.restore(await backup_of(stack))
        stack.events.clear()
        stack.start(template(address, "second"))
        stack.amend(approve=(await stack.awaited_plan()).id)
        await stack.done()
        stack.calls.clear()
        await asyncio.sleep(120)
        assert (stack.report().complete, stack.writes) == (True, [])
        assert call(cloud, Api.NETWORK, "GET", path)["floatingip"]["port_id"] == stack.id("second")
        # It leaves with the address at the claim, and not again once it has been adopted.
        told = [each.reason for each in stack.events if each.path == "link"]
        assert told == ["LeftToAnother", "Adopted", "Updated"]
