"""A ledger that is lost, or older than the cloud, is rebuilt from the cloud's objects."""

import asyncio

import pytest

from hearth.cloud.wire import Api
from hearth.engine.model.goals import Adoption, Approval
from hearth.engine.model.report import Moved
from hearth.engine.recovery.listings import GRACE
from hearth.engine.recovery.outcome import Finding
from hearth.resources.catalog import built_in_types
from hearth.resources.core.base import ResourceType
from hearth.resources.core.rest import RestType
from hearth.resources.octavia.child import NestedChildType
from hearth.sandbox.openstack.core.faults import FaultEffect, Mishap
from tests.resources.octavia.balancers import workload
from tests.simulation.site import call, rows
from tests.support.homes import Resident, assert_recoverable
from tests.support.scenery import ATTACHED, SERVER, booted, disk, keep_each_write, names, routed
from tests.support.stacks import attr, hot, ref, resource

KEY = resource("OS::Nova::KeyPair", {"name": "ops", "save_private_key": True})
SPREAD = resource("OS::Nova::ServerGroup", {"policies": ["soft-affinity"]})
POOL = {"min_size": 1, "max_size": 5, "resource": disk()}
MANY = routed(
    **ATTACHED,
    booted=booted(),
    key=KEY,
    spread=SPREAD,
    guard=resource("OS::Neutron::SecurityGroup"),
    rule=resource("OS::Neutron::SecurityGroupRule", {"security_group": ref("guard"), "protocol": "icmp"}),
    address=resource("OS::Neutron::FloatingIP", {"floating_network": "public"}),
    group=resource("OS::Heat::ResourceGroup", {"count": 2, "resource_def": {"type": "inner.yaml"}}),
    pool=resource("OS::Heat::AutoScalingGroup", POOL | {"desired_capacity": 2}),
)
FILES = {"files": {"inner.yaml": hot({"disk": disk()})}}
WITH_PASSWORD = hot(
    {
        "password": resource("OS::Heat::RandomString"),
        "vm": resource("OS::Nova::Server", SERVER | {"metadata": {"word": attr("password", "value")}}),
    },
    {"word": attr("password", "value")},
)


async def made_and_lost(scenes, template, namespace="team", **options):
    """The Stack that was lost, and its successor, which is asked to recover."""
    earlier = Resident(scenes, namespace=namespace)
    await earlier.apply(template, **options)
    return earlier, earlier.successor(await earlier.lose())


def in_cloud(stack):
    return {record.path: record.physical_id for record in stack.ledger if record.in_cloud}


@pytest.mark.parametrize("namespace", ["team", None], ids=["today's markers", "those of 0.1.0"])
@pytest.mark.parametrize("template", [MANY, workload()], ids=["many types", "a load balancer"])
def test_each_object_is_found_unchanged_and_goes_with_the_stack(scene, template, namespace):
    @scene
    async def _(cloud, scenes):
        before = cloud.inventory()
        earlier, stack = await made_and_lost(scenes, template, namespace, **FILES)
        await stack.apply(template, **FILES)
        assert in_cloud(stack) == in_cloud(earlier)
        assert (await stack.drift(), stack.writes) == ([], [])
        await stack.delete()
        assert cloud.inventory() == before


def test_a_crash_after_any_write_of_the_ledger_ends_alike(scene):
    @scene
    async def _(cloud, scenes):
        earlier, stack = await made_and_lost(scenes, template := routed(**ATTACHED))
        states = keep_each_write(stack)
        await stack.apply(template)
        await stack.ledger.flush()
        assert len(states) >= 3
        for state in list(states):
            await stack.restore(state, claimed=False)
            await stack.apply(template)
            assert (in_cloud(stack), stack.writes) == (in_cloud(earlier), [])


def test_a_type_below_a_parent_needs_no_code(scene, monkeypatch):
    monkeypatch.delattr(NestedChildType, "traces")

    @scene
    async def _(cloud, stack):
        await stack.apply(workload())
        await assert_recoverable(stack)


def test_each_marked_type_can_be_listed():
    marked = [kind for kind in built_in_types().values() if kind.carries_marker and not kind.collection]
    plain = [kind for kind in marked if type(kind).traces is ResourceType.traces]
    assert [kind.name for kind in plain if not isinstance(kind, RestType)] == []


def test_a_lost_password_changes_nothing_without_approval(scene):
    @scene
    async def _(cloud, scenes):
        earlier, stack = await made_and_lost(scenes, WITH_PASSWORD)
        match = await stack.match(earlier.ledger.head.id, WITH_PASSWORD)
        assert match["password"].lost == "its generated value"
        stack.start(WITH_PASSWORD, approval=Approval.NEVER)
        plan = await stack.awaited_plan()
        assert {change.path: change.action.value for change in plan.changes} == {
            "password": "replace",
            "vm": "update",
        }
        await asyncio.sleep(100)
        assert (stack.writes, dict(stack.report().outputs)) == ([], {})

        stack.amend(approve=plan.id)
        await stack.until(lambda report: report.complete)
        assert stack.id("vm") == earlier.id("vm")
        assert stack.outputs["word"] != earlier.outputs["word"]


def test_a_password_that_is_given_back_needs_no_approval(scene):
    @scene
    async def _(cloud, scenes):
        earlier, stack = await made_and_lost(scenes, WITH_PASSWORD)
        stack.start(WITH_PASSWORD)
        await stack.awaited_plan()
        given = Adoption("password", data={"value": earlier.outputs["word"]})
        stack.start(WITH_PASSWORD, adopt={"password": given})
        await stack.until(lambda report: report.complete)
        assert (stack.outputs, stack.writes) == (earlier.outputs, [])


def test_a_lost_private_key_is_named_and_its_keypair_stays(scene):
    @scene
    async def _(cloud, scenes):
        template = hot({"key": KEY, "vm": resource("OS::Nova::Server", SERVER | {"key_name": ref("key")})})
        _, stack = await made_and_lost(scenes, template)
        await stack.apply(template)
        told = [event.message for event in stack.events if event.reason == "NotRecovered"]
        assert (told, stack.writes) == (["key has lost its private key."], [])


def test_what_the_template_no_longer_has_goes_only_after_approval(scene):
    @scene
    async def _(cloud, scenes):
        earlier, stack = await made_and_lost(scenes, hot({"kept": disk(), "dropped": disk()}))
        stack.start(hot({"kept": disk()}), approval=Approval.NEVER)
        plan = await stack.awaited_plan()
        assert [(c.action.value, c.id) for c in plan.changes] == [("delete", earlier.id("dropped"))]
        assert stack.writes == []
        stack.start(hot({"kept": disk(), "dropped": disk()}))
        await stack.until(lambda report: report.complete)
        assert (in_cloud(stack), stack.writes) == (in_cloud(earlier), [])


def test_twins_of_0_1_0_are_not_guessed(scene):
    @scene
    async def _(cloud, scenes):
        template = hot({"a": disk({"name": "twin"}), "b": disk({"name": "twin"})})
        earlier, stack = await made_and_lost(scenes, template, None)
        stack.start(template)
        assert "spec.adopt" in (await stack.stuck()).message
        await stack.apply(template, adopt={"a": earlier.id("a")})
        assert (in_cloud(stack), stack.writes) == (in_cloud(earlier), [])


def test_a_claim_of_an_old_ledger_makes_nothing_twice(scene):
    @scene
    async def _(cloud, scenes):
        before, stack = cloud.inventory(), Resident(scenes)
        await stack.apply(routed(key=resource("OS::Nova::KeyPair", {"name": "ops"}), old=disk()))
        backup = await stack.backup()
        await stack.apply(newer := routed("10.2.0.0/24", **ATTACHED, key=KEY, spread=SPREAD))
        ids, writes = in_cloud(stack), len(stack.writes)
        await stack.restore(backup)
        await stack.apply(newer)
        assert (in_cloud(stack), len(stack.writes)) == (ids, writes)
        await stack.delete()
        assert cloud.inventory() == before


def test_a_claim_finds_an_object_that_was_made_again_under_its_old_marker(scene):
    @scene
    async def _(cloud, scenes):
        before, stack = cloud.inventory(), Resident(scenes)
        await stack.apply(template := hot({"network": resource("OS::Neutron::Net")}))
        backup, old = (
            await stack.backup(),
            call(cloud, Api.NETWORK, "GET", f"/networks/{stack.id('network')}"),
        )
        call(cloud, Api.NETWORK, "DELETE", f"/networks/{stack.id('network')}")
        fields = {name: old["network"][name] for name in ("name", "description")}
        new = call(cloud, Api.NETWORK, "POST", "/networks", {"network": fields})["network"]["id"]
        await stack.restore(backup)
        await stack.apply(template)
        assert (in_cloud(stack), await stack.drift()) == ({"network": new}, [])
        await stack.delete()
        assert cloud.inventory() == before


@pytest.mark.parametrize("ledger", ["lost", "old"])
def test_a_server_that_is_only_soft_deleted_is_forced_out(scene, ledger):
    @scene
    async def _(cloud, scenes):
        before, stack, kept = cloud.inventory(), Resident(scenes), {"kept": disk()}
        cloud.faults.soft_delete = True
        await stack.apply(hot(kept | {"vm": resource("OS::Nova::Server", SERVER)}))
        backup, server = await stack.backup(), stack.id("vm")
        call(cloud, Api.COMPUTE, "DELETE", f"/servers/{server}")
        await asyncio.sleep(30)
        if ledger == "old":
            await stack.restore(backup)
            await stack.apply(hot(kept))
        else:
            (stack := stack.successor(await stack.lose())).start(hot(kept))
            plan = await stack.until(lambda report: report.plan)
            assert server in [change.id for change in plan.changes]
            await stack.apply(hot(kept), approve=plan.id)
        assert ("servers", server) not in rows(cloud)
        await stack.delete()
        assert cloud.inventory() == before


def test_a_server_without_a_path_gives_its_port_to_the_one_that_has_it_now(scene):
    port = {"port": resource("OS::Neutron::Port", {"network": "private"})}
    server = resource("OS::Nova::Server", SERVER | {"networks": [{"port": ref("port")}]})
    other = resource("OS::Nova::Server", server["properties"] | {"config_drive": True})

    @scene
    async def _(cloud, scenes):
        _, stack = await made_and_lost(scenes, hot(port | {"old": server}))
        stack.start(hot(port | {"new": other}))
        stack.amend(approve=(await stack.awaited_plan()).id)
        await stack.done()
        assert rows(cloud)["ports", stack.id("port")]["device_id"] == stack.id("new")


def test_a_server_that_never_booted_is_made_again(scene):
    @scene
    async def _(cloud, scenes):
        template, stack = hot({"vm": resource("OS::Nova::Server", SERVER)}), Resident(scenes)
        cloud.faults.expect(Mishap.SERVER_BUILD_ERROR, 1)
        stack.start(template)
        await stack.until(lambda report: report.blockers)
        (stack := stack.successor(await stack.lose())).start(template)
        await stack.until(lambda report: report.complete)
        assert [each["vm_state"] for key, each in rows(cloud).items() if key[0] == "servers"] == ["active"]


def test_a_resource_whose_part_is_missing_is_not_taken_for_complete(scene):
    @scene
    async def _(cloud, scenes):
        machine = resource("OS::Heat::DeployedServer", {"software_config_transport": "POLL_TEMP_URL"})
        earlier, stack = await made_and_lost(scenes, hot({"disk": disk()}))
        match = await stack.match(earlier.ledger.head.id, hot({"disk": disk(), "machine": machine}))
        assert match["machine"].finding is Finding.MISSING


def test_a_deployment_says_that_its_server_has_lost_its_url(scene):
    @scene
    async def _(cloud, scenes):
        polling = {"vm": resource("OS::Nova::Server", SERVER | {"user_data_format": "SOFTWARE_CONFIG"})}
        earlier, stack = await made_and_lost(scenes, hot(polling))
        await stack.apply(hot(polling))
        config = resource("OS::Heat::SoftwareConfig", {"config": "true"})
        setup = resource("OS::Heat::SoftwareDeployment", {"server": ref("vm"), "config": ref("config")})
        stack.start(hot(polling | {"config": config, "setup": setup}))
        assert f"replace: vm@{earlier.id('vm')}" in (await stack.stuck()).message


def test_a_group_keeps_the_members_that_it_has_in_the_cloud(scene):
    @scene
    async def _(cloud, scenes):
        def groups(desired, count, *removed):
            policies = {"removal_policies": [{"resource_list": list(removed)}]} if removed else {}
            group = resource("OS::Heat::ResourceGroup", {"count": count, "resource_def": disk()} | policies)
            pool = resource("OS::Heat::AutoScalingGroup", POOL | {"desired_capacity": desired})
            return hot({"group": group, "pool": pool})

        earlier = Resident(scenes)
        for template in (groups(4, 3), groups(2, 2, "0"), groups(2, 2)):
            await earlier.apply(template)
        await (stack := earlier.successor(await earlier.lose())).apply(template)
        assert (in_cloud(stack), stack.writes) == (in_cloud(earlier), [])


def test_moved_objects_are_found_at_their_new_paths(scene):
    @scene
    async def _(cloud, scenes):
        moved, earlier = hot({"store": disk(), "apart": SPREAD}), Resident(scenes)
        await earlier.apply(hot({"disk": disk(), "spread": SPREAD}))
        await earlier.apply(moved, moves=(Moved("disk", "store"), Moved("spread", "apart")))
        await (stack := earlier.successor(await earlier.lose())).apply(moved)
        assert (in_cloud(stack), stack.writes) == (in_cloud(earlier), [])


def test_unmarked_objects_of_another_clusters_namesake_are_left_alone(scene):
    @scene
    async def _(cloud, scenes):
        template = hot({"disk": disk(), "spread": SPREAD})
        earlier, stack = await made_and_lost(scenes, template)
        await (other := Resident(scenes)).apply(template, abandon=frozenset([earlier.ledger.head.id]))
        await stack.apply(template)
        assert in_cloud(stack) == in_cloud(earlier)
        await stack.delete()
        assert await other.drift() == []


def test_a_name_means_the_object_that_was_there_before_the_stacks_namesake(scene):
    @scene
    async def _(cloud, scenes):
        router = resource("OS::Neutron::Router", {"external_gateway_info": {"network": "public"}})
        template = hot({"dmz": resource("OS::Neutron::Net", {"name": "public"}), "router": router})
        _, stack = await made_and_lost(scenes, template)
        await stack.apply(template)
        assert stack.writes == []


def test_a_server_says_that_its_user_data_is_taken_on_trust(scene):
    @scene
    async def _(cloud, scenes):
        template = hot({"vm": resource("OS::Nova::Server", SERVER | {"user_data": "#!/bin/sh"})})
        earlier, stack = await made_and_lost(scenes, template)
        assert "user data" in (await stack.match(earlier.ledger.head.id, template))["vm"].lost


def test_a_server_in_a_cell_that_is_down_is_not_made_again(scene):
    @scene
    async def _(cloud, scenes):
        earlier, stack = await made_and_lost(scenes, template := hot(ATTACHED))
        cloud.faults.cell_down = True
        stack.start(template)
        assert "cell" in (await stack.stuck()).message
        cloud.faults.cell_down = False
        await stack.done()
        assert (in_cloud(stack), stack.writes) == (in_cloud(earlier), [])


@pytest.mark.parametrize(("silent", "delay"), [(False, 3), (True, GRACE + 3)], ids=["down", "silent"])
def test_a_service_that_the_stack_does_not_use_cannot_hold_it_up(scene, silent, delay):
    @scene
    async def _(cloud, scenes):
        earlier, stack = await made_and_lost(scenes, template := hot({"disk": disk()}))
        if silent:
            cloud.faults.on(FaultEffect.HOLD_REQUEST, Api.LOAD_BALANCER, times=None)
        else:
            cloud.faults.stop(Api.LOAD_BALANCER)
        cloud.faults.forbid(Api.IMAGE, "GET", "/images")
        stack.start(template)
        async with asyncio.timeout(delay):
            await stack.until(lambda report: report.complete)
        (told,) = [event.message for event in stack.events if event.reason == "NotRecovered"]
        assert "Octavia" in told and in_cloud(stack) == in_cloud(earlier)
        async with asyncio.timeout(delay):
            await stack.delete()


@pytest.mark.parametrize("deleted", [False, True], ids=["at rest", "in a delete"])
def test_what_a_service_that_was_away_has_is_recorded_when_it_is_back(scene, deleted):
    @scene
    async def _(cloud, scenes):
        before, kept = cloud.inventory(), {"network": resource("OS::Neutron::Net")}
        earlier, stack = await made_and_lost(scenes, hot(kept | {"dropped": disk()}))
        cloud.faults.stop(Api.VOLUME)
        await stack.apply(hot(kept))
        await asyncio.sleep(200)
        cloud.faults.start(Api.VOLUME)
        if deleted:
            stack.engine.retry()
        else:
            await stack.until(lambda _: earlier.id("dropped") in in_cloud(stack).values())
        await stack.delete()
        assert cloud.inventory() == before


@pytest.mark.parametrize("silent", [False, True], ids=["down", "silent"])
def test_it_waits_for_the_service_of_a_servers_boot_volume(scene, silent):
    @scene
    async def _(cloud, scenes):
        earlier, stack = await made_and_lost(scenes, template := hot({"vm": booted()}))
        effect = FaultEffect.HOLD_REQUEST if silent else FaultEffect.ERROR_BEFORE
        with cloud.faults.on(effect, Api.VOLUME, path="/volumes/detail", times=None):
            stack.start(template)
            await asyncio.sleep(100)
            assert not in_cloud(stack)
        await stack.until(lambda report: report.complete)
        assert (in_cloud(stack), stack.writes) == (in_cloud(earlier), [])


def test_a_delete_recovers_first_and_keeps_what_the_template_retains(scene):
    @scene
    async def _(cloud, scenes):
        template = routed(**ATTACHED, kept=disk({"name": "kept"}, deletion_policy="Retain"))
        earlier, stack = await made_and_lost(scenes, template)
        await stack.delete(last=earlier.goal)
        assert [names(cloud, kind) for kind in ("volumes", "networks", "servers")] == [["kept"], [], []]
