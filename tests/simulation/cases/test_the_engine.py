import asyncio
from random import Random

import pytest

from hearth.cloud.wire import Api
from hearth.engine.ledger import codec
from hearth.engine.ledger.ledger import Ledger
from hearth.engine.ledger.store import Fenced
from hearth.engine.model.goals import Approval
from hearth.engine.model.record import Record
from hearth.sandbox.openstack import FaultEffect
from tests.simulation.cases.scenery import names, routed, strikes
from tests.simulation.site import call, rows
from tests.support.stacks import MemoryStore, attr, hot, ref, resource


def test_a_spec_that_arrives_while_the_last_is_parsed_is_the_one_applied(scene):
    @scene
    async def _(cloud, stack):
        stack.start(hot({"net": resource("OS::Neutron::Net", {"name": "first"})}))
        await asyncio.sleep(0.005)
        await stack.apply(hot({"net": resource("OS::Neutron::Net", {"name": "second"})}))
        assert names(cloud, "networks") == ["second"]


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
    monkeypatch.setattr("hearth.engine.ledger.chunks._RECORDS_PER_CHUNK", 1)

    def record(name):
        return Record(id=name, serial=0, path=name, type="", changed_at=0)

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
        lost = cloud.faults.on(FaultEffect.DROP_REPLY, Api.NETWORK, "POST", "/ports")
        stack.start(template("10.1.0.0/24", port=port))
        await strikes(lost)
        await stack.apply(template("10.1.0.0/23", port=port))
        assert [each["id"] for each in cloud.inventory()["ports"]] == [stack.id("port")]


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


async def _net_that_does_not_wait_for_its_subnet(stack):
    net = {"net": resource("OS::Neutron::Net")}
    await stack.apply(hot(net))
    subnet = resource("OS::Neutron::Subnet", {"network": stack.id("net"), "cidr": "10.1.0.0/24"})
    await stack.apply(hot(net | {"subnet": subnet}))


def test_a_holder_that_goes_while_it_is_being_named_is_not_called_foreign(scene):
    @scene
    async def _(cloud, stack):
        await _net_that_does_not_wait_for_its_subnet(stack)
        removal = cloud.faults.on(FaultEffect.HOLD_REQUEST, Api.NETWORK, "DELETE", "/subnets/*")
        listing = cloud.faults.on(FaultEffect.HOLD_REPLY, Api.NETWORK, "GET", "/subnets")
        stack.start_delete()
        await strikes(listing)
        removal.release()
        await stack.until(lambda report: report.remaining == 1)
        listing.release()
        await stack.done()
        assert [event.message for event in stack.events if event.warning] == []


def test_a_delete_waits_for_its_own_holder_without_polling_and_goes_on_at_once(scene):
    @scene
    async def _(cloud, stack):
        await _net_that_does_not_wait_for_its_subnet(stack)
        removal = cloud.faults.on(FaultEffect.HOLD_REQUEST, Api.NETWORK, "DELETE", "/subnets/*")
        stack.calls.clear()
        stack.start_delete()
        await asyncio.sleep(3)
        assert [call.path for call in stack.calls].count("/subnets") == 1
        removal.release()
        await asyncio.sleep(0.5)
        assert stack.report().complete


SCOPE = resource("OS::Neutron::AddressScope", {"name": "shared-name"})


def scopes(cloud):
    return [row_id for table, row_id in rows(cloud) if table == "address_scopes"]


async def hide(row, seconds):
    """As a Neutron does that has just started."""
    name, row["name"] = row["name"], "hidden"
    await asyncio.sleep(seconds)
    row["name"] = name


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


def test_a_strangers_object_stays_foreign_after_a_list_that_missed_it(scene):
    @scene
    async def _(cloud, stack):
        theirs = {"address_scope": {"name": "shared-name", "ip_version": 4}}
        theirs = call(cloud, Api.NETWORK, "POST", "/address-scopes", theirs)["address_scope"]["id"]
        lost = cloud.faults.on(FaultEffect.DROP_REQUEST, Api.NETWORK, "POST", "/address-scopes")
        stack.start(hot({"scope": SCOPE}))
        await strikes(lost)
        await hide(rows(cloud)["address_scopes", theirs], 2)
        await stack.done()
        await stack.delete()
        assert scopes(cloud) == [theirs]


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


def test_a_stack_is_not_complete_while_a_signal_that_came_as_it_concluded_is_unheeded(scene):
    member = {"type": "OS::Neutron::Net"}
    step = {
        "auto_scaling_group_id": ref("group"),
        "adjustment_type": "change_in_capacity",
        "scaling_adjustment": 1,
    }
    resources = {
        "group": resource("OS::Heat::AutoScalingGroup", {"resource": member, "min_size": 1, "max_size": 5}),
        "policy": resource("OS::Heat::ScalingPolicy", step),
    }

    @scene
    async def _(cloud, stack):
        write, alarms = stack.store.write, []

        async def slowly(index, data):
            await asyncio.sleep(0.5)
            if not alarms and stack.report().total == stack.report().ready > 0:
                alarms.append(asyncio.create_task(stack.engine.inbox.signal(stack.record("policy"), {})))
            await asyncio.sleep(0.5)
            await write(index, data)

        stack.store.write = slowly
        stack.start(hot(resources, {"size": attr("group", "current_size")}))
        await stack.until(lambda report: report.complete)
        assert alarms
        assert stack.outputs == {"size": 2}


def test_restarts_do_not_put_off_the_drift_check(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot({"net": resource("OS::Neutron::Net", {"name": "mine"})}), interval=600)
        call(cloud, Api.NETWORK, "PUT", f"/networks/{stack.id('net')}", {"network": {"name": "theirs"}})
        await asyncio.sleep(400)
        await stack.crash()
        await asyncio.sleep(100)
        assert stack.report().drift is None
        await asyncio.sleep(170)
        assert [each.actual for each in stack.report().drift] == ["theirs"]


def test_a_check_that_was_under_way_does_not_answer_a_request_for_one(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot({"net": resource("OS::Neutron::Net", {"name": "mine"})}), interval=600)
        reading = cloud.faults.on(FaultEffect.HOLD_REPLY, Api.NETWORK, "GET", "/networks*")
        stack.engine.retry()
        await strikes(reading)
        call(cloud, Api.NETWORK, "PUT", f"/networks/{stack.id('net')}", {"network": {"name": "theirs"}})
        asyncio.get_running_loop().call_later(1, reading.release)
        assert [each.actual for each in await stack.drift()] == ["theirs"]
