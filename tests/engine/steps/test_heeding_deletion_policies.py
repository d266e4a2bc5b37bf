import asyncio

import pytest

from hearth.cloud.markers import marker_of
from hearth.cloud.wire import Api
from hearth.engine.ledger import codec
from hearth.engine.model.goals import Approval
from hearth.sandbox.openstack import FaultEffect
from tests.simulation.site import call, rows
from tests.support.scenery import LINK, SERVER, booted, disk, keep_each_write, strikes, volumes
from tests.support.stacks import hot, ref, resource


def backed_up(cloud):
    return [row["volume_id"] for (table, _), row in rows(cloud).items() if table == "backups"]


def group(count, **keys):
    return resource("OS::Heat::ResourceGroup", {"count": count, "resource_def": disk()}, **keys)


@pytest.mark.parametrize("then", ["delete", "approve"])
@pytest.mark.parametrize("policy", ["Retain", "Snapshot"])
def test_a_policy_that_comes_with_a_replacement_counts_for_the_old_object(scene, policy, then):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot({"volume": disk()}))
        old, template = stack.id("volume"), hot({"volume": disk({"image": "cirros"}, deletion_policy=policy)})
        foreseen = await stack.plan(template, approval=Approval.ALWAYS)
        stack.start(template, approval=Approval.ALWAYS)
        assert await stack.awaited_plan() == foreseen
        stack.start_delete() if then == "delete" else stack.amend(approve=foreseen.id)
        await stack.done()
        assert (old in volumes(cloud), backed_up(cloud)) == (
            (True, []) if policy == "Retain" else (False, [old])
        )


def test_an_object_that_is_about_to_be_handed_over_outlasts_a_delete(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot({"kept": disk(), "other": disk()}))
        kept = stack.id("kept")
        stack.start(hot({"kept": disk(external_id=kept)}), approval=Approval.DATA_LOSS)
        await stack.awaited_plan()
        await stack.delete()
        assert list(volumes(cloud)) == [kept]


def test_a_servers_parts_are_not_retained_for_a_removal_that_was_taken_back(scene):
    def template(**keys):
        return hot({"server": booted(**keys), "net": resource("OS::Neutron::Net", depends_on="server")})

    @scene
    async def _(cloud, stack):
        before = cloud.inventory()
        await stack.apply(template(deletion_policy="Retain"))
        holder = call(cloud, Api.NETWORK, "POST", "/ports", {"port": {"network_id": stack.id("net")}})["port"]
        stack.start(hot({}))
        await stack.stuck()
        await stack.apply(template())
        call(cloud, Api.NETWORK, "DELETE", f"/ports/{holder['id']}")
        await stack.delete()
        assert cloud.inventory() == before


def test_a_volume_is_backed_up_only_once_its_server_has_let_go(scene):
    @scene
    async def _(cloud, stack):
        server = resource("OS::Nova::Server", SERVER)
        await stack.apply(hot({"server": server, "volume": disk(deletion_policy="Snapshot"), "link": LINK}))
        action, volume = f"/servers/{stack.id('server')}/action", stack.id("volume")
        call(cloud, Api.COMPUTE, "POST", action, {"lock": None}, user="admin")
        stack.start_delete()
        await asyncio.sleep(600)
        assert (backed_up(cloud), [each.path for each in stack.report().blockers]) == ([], ["server"])
        call(cloud, Api.COMPUTE, "POST", action, {"unlock": None}, user="admin")
        await stack.done()
        assert (backed_up(cloud), volumes(cloud)) == ([volume], {})


def test_a_server_does_not_take_along_a_volume_that_is_yet_to_be_backed_up(scene):
    root = {"volume_id": ref("volume"), "boot_index": 0, "delete_on_termination": True}
    server = {"flavor": "m1.tiny", "networks": SERVER["networks"], "block_device_mapping_v2": [root]}

    @scene
    async def _(cloud, stack):
        volume = disk({"image": "cirros"}, deletion_policy="Snapshot")
        await stack.apply(hot({"server": resource("OS::Nova::Server", server), "volume": volume}))
        volume = stack.id("volume")
        with cloud.faults.on(FaultEffect.FORBID, Api.COMPUTE, "PUT", "*/os-volume_attachments/*", times=None):
            stack.start_delete()
            assert [holder.id for holder in (await stack.stuck()).held_by] == [volume]
        await stack.done()
        assert backed_up(cloud) == [volume]


@pytest.mark.parametrize("nova_away_for", [0, 200])
def test_a_volume_that_is_retained_after_all_is_freed_of_its_dead_server(scene, nova_away_for):
    @scene
    async def _(cloud, stack):
        await stack.apply(
            hot({"server": resource("OS::Nova::Server", SERVER), "volume": disk(), "link": LINK})
        )
        cloud.faults.stop(Api.VOLUME)
        stack.start_delete()
        await asyncio.sleep(200)
        cloud.faults.stop(Api.COMPUTE)
        stack.start_delete(retain=True)
        await asyncio.sleep(1)
        cloud.faults.start(Api.VOLUME)
        await asyncio.sleep(nova_away_for)
        cloud.faults.start(Api.COMPUTE)
        await stack.done()
        assert (cloud.inventory()["servers"], list(volumes(cloud).values())) == ([], ["available"])


@pytest.mark.parametrize("end", ["delete", "removal", "another type"])
def test_a_groups_retain_keeps_what_is_in_it_when_it_goes_and_not_what_it_outgrows(scene, end):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot({"group": group(3, deletion_policy="Retain")}))
        stack.start(hot({"group": group(1, deletion_policy="Retain")}), approval=Approval.DATA_LOSS)
        stack.amend(approve=(await stack.awaited_plan()).id)
        await stack.done()
        kept = [stack.id("group/0")]
        assert list(volumes(cloud)) == kept
        if end == "delete":
            await stack.delete()
        else:
            left = {} if end == "removal" else {"group": resource("OS::Neutron::Net")}
            await stack.apply(hot(left), approval=Approval.DATA_LOSS)
        assert list(volumes(cloud)) == kept


def test_no_torn_write_of_a_delete_leaves_a_member_without_its_nested_stacks_retain(scene, monkeypatch):
    monkeypatch.setattr("hearth.engine.ledger.chunks._RECORDS_PER_CHUNK", 1)

    @scene
    async def _(cloud, stack):
        await stack.apply(hot({"a": resource("OS::Heat::None"), "group": group(2, deletion_policy="Retain")}))
        await stack.ledger.flush()
        states = keep_each_write(stack)
        await stack.delete()
        stored = [{r.path: r for chunk in codec.decode(state).chunks for r in chunk} for state in states]
        orphans = [
            r for records in stored if "group" not in records for r in records.values() if "/" in r.path
        ]
        assert any("group" not in records for records in stored)
        assert [each.path for each in orphans if each.policy != "Retain"] == []


def test_members_are_not_retained_for_a_removal_that_was_taken_back(scene):
    def template(count, **keys):
        return hot({"group": group(count, **keys), "net": resource("OS::Neutron::Net", depends_on="group")})

    @scene
    async def _(cloud, stack):
        await stack.apply(template(2, deletion_policy="Retain"))
        holder = call(cloud, Api.NETWORK, "POST", "/ports", {"port": {"network_id": stack.id("net")}})["port"]
        stack.start(hot({}))
        await stack.stuck()
        await stack.apply(template(1))
        call(cloud, Api.NETWORK, "DELETE", f"/ports/{holder['id']}")
        assert list(volumes(cloud)) == [stack.id("group/0")]


@pytest.mark.parametrize(
    ("old", "path"), [(disk(), "old"), (booted(), "old/volume-0")], ids=["whole", "part"]
)
@pytest.mark.parametrize("then", ["approve", "delete", "revert"])
def test_an_object_that_becomes_the_external_id_of_another_resource_stays(scene, old, path, then):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot({"old": old}))
        volume = stack.id(path)
        stack.start(hot({"new": disk(external_id=volume)}), approval=Approval.ALWAYS)
        plan = await stack.awaited_plan()
        if then == "approve":
            stack.amend(approve=plan.id)
            await stack.done()
            assert not marker_of(call(cloud, Api.VOLUME, "GET", f"/volumes/{volume}")["volume"])
        elif then == "revert":
            await stack.apply(hot({"old": old}))
        await stack.delete()
        assert list(volumes(cloud)) == ([] if then == "revert" else [volume])


def test_an_object_that_is_also_an_external_id_goes_with_the_stack_that_has_it(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot({"own": disk()}))
        stack.start(hot({"own": disk(), "view": disk(external_id=stack.id("own"))}), approval=Approval.ALWAYS)
        await stack.awaited_plan()
        await stack.delete()
        assert volumes(cloud) == {}


def test_a_retain_that_comes_with_an_adoption_counts_for_the_object_that_it_displaces(scene):
    @scene
    async def _(cloud, stack):
        other = call(cloud, Api.VOLUME, "POST", "/volumes", {"volume": {"size": 1}})["volume"]["id"]
        await stack.apply(hot({"volume": disk()}))
        old = stack.id("volume")
        await stack.apply(hot({"volume": disk(deletion_policy="Retain")}), adopt={"volume": other})
        assert (stack.id("volume"), set(volumes(cloud))) == (other, {old, other})


def test_a_port_that_leaves_its_server_to_become_an_external_id_stays(scene):
    def server(ports):
        return resource("OS::Nova::Server", SERVER | {"networks": [{"network": "private"}] * ports})

    @scene
    async def _(cloud, stack):
        await stack.apply(hot({"server": server(2)}))
        port = [each.physical_id for each in stack.ledger if each.type == "OS::Neutron::Port"][-1]
        external = resource("OS::Neutron::Port", {"network": "private"}, external_id=port)
        await stack.apply(hot({"server": server(1), "port": external}))
        await stack.delete()
        assert [each["id"] for each in cloud.inventory()["ports"]] == [port]


def test_a_crash_halfway_through_unmarking_a_retained_volume_leaves_no_piece_of_the_marker(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot({"volume": disk()}))
        volume = stack.id("volume")
        first_piece = cloud.faults.on(FaultEffect.HOLD_REPLY, Api.VOLUME, "DELETE", "/volumes/*/metadata/*")
        stack.start_delete(retain=True)
        await strikes(first_piece)
        await stack.crash()
        await stack.done()
        assert call(cloud, Api.VOLUME, "GET", f"/volumes/{volume}")["volume"]["metadata"] == {}


def test_no_torn_write_leaves_a_ready_server_with_a_disk_that_is_not_yet_retained(scene, monkeypatch):
    monkeypatch.setattr("hearth.engine.ledger.chunks._RECORDS_PER_CHUNK", 1)
    disk = {"image": "cirros", "volume_size": 1, "boot_index": 0, "delete_on_termination": False}
    server = {
        "flavor": "m1.tiny",
        "networks": [{"allocate_network": "none"}],
        "block_device_mapping_v2": [disk],
    }
    seen = set()

    @scene
    async def _(cloud, stack):
        write = stack.store.write

        async def write_and_look(index, data):
            await write(index, data)
            if 0 in stack.store.chunks:
                stored = {r.path: r for chunk in codec.decode(stack.store.chunks).chunks for r in chunk}
                if "vm" in stored and stored["vm"].was_ready:
                    seen.add(stored["vm/volume-0"].policy)

        stack.store.write = write_and_look
        # The first resource takes the head's chunk, which is written last.
        await stack.apply(hot({"a": resource("OS::Heat::None"), "vm": resource("OS::Nova::Server", server)}))
        await stack.ledger.flush()
        assert seen == {"Retain"}
