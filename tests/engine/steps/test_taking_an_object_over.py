import asyncio

import pytest

from hearth.cloud.markers import marker_of
from hearth.cloud.wire import Api
from hearth.sandbox.openstack import FaultEffect
from tests.simulation.site import call, rows
from tests.support.compute import attachment, booting, server, volume
from tests.support.scenery import neighbour, strikes
from tests.support.stacks import Stack, hot, ref, resource

DISK = hot({"disk": volume()})


async def outcome(stack):
    return await stack.until(
        lambda report: (report.complete or any(b.stuck for b in report.blockers)) and report
    )


async def test_two_adopters_of_one_volume_end_with_one_owner(openstack, hand, stacks):
    disk, rivals = hand.volume(), [stacks.new(settle_time=4), stacks.new(settle_time=4)]
    for stack in rivals:
        stack.start(DISK, adopt={"disk": disk})
    reports = await asyncio.gather(*map(outcome, rivals))
    (winner,) = (stack for stack, report in zip(rivals, reports, strict=True) if report.complete)
    (loser,) = set(rivals) - {winner}
    assert [each.reason for each in loser.report().blockers] == ["OwnershipUnconfirmed"]
    await loser.delete()
    assert marker_of(hand.raw("volume", disk)).ledger == winner.ledger.head.id


@pytest.mark.parametrize("consent", ["approval", "spec.adopt", None])
async def test_an_external_volume_is_taken_over_only_with_consent(openstack, hand, stack, consent):
    disk = hand.volume()
    await stack.apply(hot({"disk": resource("OS::Cinder::Volume", external_id=disk)}))
    stack.start(DISK)
    plan = await stack.awaited_plan()
    assert [(each.action, each.id) for each in plan.changes if each.gated] == [("adopt", disk)]
    if consent:
        await stack.apply(
            DISK, **{"approve": plan.id} if consent == "approval" else {"adopt": {"disk": disk}}
        )
    await stack.delete()
    assert (hand.get("volume", disk) is None) is bool(consent)


async def test_another_stacks_attachment_is_not_adopted(openstack, hand, stacks):
    owner, other = stacks.new(), stacks.new()
    await owner.apply(hot({"server": server(), "volume": volume(), "link": attachment()}))
    link = attachment(instance_uuid=owner.id("server"), volume_id=owner.id("volume"))
    other.start(hot({"link": link}), adopt={"link": owner.id("link")})
    blocker = await other.stuck()
    assert (blocker.reason, owner.ledger.head.id in blocker.message) == ("OwnershipUnconfirmed", True)
    await other.delete()
    assert other.writes == []


async def test_a_retained_rule_whose_marker_cannot_come_off_is_adopted_on_a_claim(openstack, hand, stacks):
    rule = resource("OS::Neutron::SecurityGroupRule", {"security_group": ref("group")})
    template = hot({"group": resource("OS::Neutron::SecurityGroup", {"name": "web"}), "rule": rule})
    first, second = stacks.new(), stacks.new()
    await first.apply(template)
    ids = first.ids()
    await first.delete(retain=True)
    second.start(template, adopt=ids)
    assert f"add rule@{ids['rule']} to the annotation" in (await second.stuck()).message
    await second.apply(template, adopt=ids, claim=frozenset({f"rule@{ids['rule']}"}))
    assert second.ids() == ids


async def test_an_object_whose_description_is_full_is_marked_by_a_tag(openstack, hand, stack):
    fields = {"name": "web", "description": "x" * 250}
    made = openstack.post("network", "/security-groups", {"security_group": fields})["security_group"]["id"]

    def found():
        return openstack.get("network", f"/security-groups/{made}")["security_group"]

    await stack.apply(hot({"group": resource("OS::Neutron::SecurityGroup", fields)}), adopt={"group": made})
    assert (marker_of(found()).ledger, await stack.drift()) == (stack.ledger.head.id, [])
    await stack.delete(retain=True)
    left = found()
    openstack.delete("network", f"/security-groups/{made}")
    assert (left["description"], left["tags"]) == (fields["description"], [])


async def test_an_association_that_was_there_before_outlasts_the_stack(openstack, hand, stacks):
    theirs, stack = stacks.new(), stacks.new()
    way = {"router": ref("router"), "subnet": "private-subnet"}
    address = {"floating_network": "public", "port_id": ref("port")}
    resources = {
        "router": resource("OS::Neutron::Router", {"external_gateway_info": {"network": "public"}}),
        "way": resource("OS::Neutron::RouterInterface", way),
        "port": resource("OS::Neutron::Port", {"network": "private"}),
        "address": resource("OS::Neutron::FloatingIP", address, depends_on="way"),
    }
    await theirs.apply(hot(resources))
    ends = {"floatingip_id": theirs.id("address"), "port_id": theirs.id("port")}
    await stack.apply(hot({"again": resource("OS::Neutron::FloatingIPAssociation", ends)}))
    await stack.delete()
    assert hand.get("floatingip", theirs.id("address"))["port_id"] == theirs.id("port")


async def test_a_server_does_not_take_along_another_stacks_volume(openstack, hand, stacks):
    owner, user = stacks.new(), stacks.new()
    await owner.apply(hot({"disk": volume(image="cirros")}))
    root = {"volume_id": owner.id("disk"), "boot_index": 0, "delete_on_termination": True}
    await user.apply(hot({"server": booting(root)}))
    await user.delete()
    hand.reaches("volume", owner.id("disk"), "available")


def test_the_loser_of_two_objects_names_both(scene):
    template = hot({"early": volume(), "late": volume()})

    @scene
    async def _(cloud, stack):
        await stack.apply(template)
        ids = stack.ids()
        await stack.delete(retain=True)
        loser, theirs = neighbour(stack), {"metadata": {"hearth-ledger": "a" * 12, "hearth-record": "b" * 10}}
        slow = cloud.faults.on(FaultEffect.HOLD_REPLY, Api.VOLUME, "POST", f"/volumes/{ids['late']}/metadata")
        loser.start(template, adopt=ids)
        await strikes(slow)
        await asyncio.sleep(0.1)
        for volume_id in ids.values():
            call(cloud, Api.VOLUME, "POST", f"/volumes/{volume_id}/metadata", theirs)
        await asyncio.sleep(5)
        slow.release()
        await asyncio.sleep(60)
        report = loser.report()
        assert sorted((b.path, b.reason) for b in report.blockers) == [
            (p, "OwnershipUnconfirmed") for p in ids
        ]
        assert report.progress == []


def test_a_marker_that_is_taken_off_during_an_adoption_is_not_put_back_unasked(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(DISK)
        ids = stack.ids()
        await stack.delete(retain=True)
        adopter = Stack(stack.transport, now=stack.host.now, offload=stack.host.offload, settle_time=20)
        adopter.start(DISK, adopt=ids)
        await adopter.until(lambda _: marker_of(rows(cloud)["volumes", ids["disk"]]))
        await asyncio.sleep(0.5)  # of the two seconds in which it listens for a rival
        call(cloud, Api.VOLUME, "PUT", f"/volumes/{ids['disk']}/metadata", {"metadata": {}})
        adopter.start(DISK)
        assert (await adopter.stuck()).reason == "OwnershipUnconfirmed"
        assert marker_of(rows(cloud)["volumes", ids["disk"]]) is None
