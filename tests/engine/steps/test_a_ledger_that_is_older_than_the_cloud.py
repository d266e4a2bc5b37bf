"""A restore of etcd puts an old ledger back under the same UIDs, so nobody is asked for a claim."""

import pytest

from hearth.cloud.markers import marker_of
from hearth.engine.ledger import chunks, codec
from hearth.engine.model.goals import Approval, DriftPolicy
from hearth.engine.model.states import Posting
from tests.support.compute import attachment, booting, drifted, server, volume
from tests.support.scenery import keep_each_write
from tests.support.stacks import hot, ref, resource
from tests.support.waiting import eventually

RETAIN = {"deletion_policy": "Retain"}
DISK = hot({"disk": volume()})


async def retain_and_roll_back(stack, template=DISK):
    await stack.apply(template)
    backup, ids = await stack.backup(), stack.ids()
    await stack.delete(retain=True)
    await stack.restore(backup, claimed=False)
    stack.calls.clear()
    return ids


def entry(blocker):
    return frozenset({f"{blocker.path}@{blocker.id}"})


async def test_a_volume_that_another_stack_has_adopted_since_stays(openstack, hand, stacks):
    first, second = stacks.new(), stacks.new()
    ids = await retain_and_roll_back(first)
    await second.apply(DISK, adopt=ids)
    await first.delete()
    assert first.writes == []
    assert marker_of(hand.raw("volume", ids["disk"])).ledger == second.ledger.head.id
    assert [each.path for each in first.events if each.reason == "LeftToAnother"] == ["disk"]


@pytest.mark.parametrize("answer", ["abandon", "claim"])
async def test_a_volume_that_was_retained_since_waits_for_a_person(openstack, hand, stack, answer):
    ids = await retain_and_roll_back(stack)
    hand.made.append((hand, "volume", ids["disk"]))
    stack.start_delete()
    blocker = await stack.stuck()
    assert (blocker.path, blocker.reason, stack.writes) == ("disk", "OwnershipUnconfirmed", [])
    await stack.delete(**{answer: entry(blocker)})
    assert bool(hand.raw("volume", ids["disk"])) is (answer == "abandon")


async def test_a_recorded_delete_does_not_resume_on_what_was_abandoned_since(openstack, hand, stack):
    await stack.apply(DISK)
    disk = stack.id("disk")
    hand.made.append((hand, "volume", disk))
    snapshot = hand.make("snapshot", "available", volume_id=disk)
    stack.start_delete()
    blocker = await stack.stuck()
    backup = await stack.backup()
    await stack.delete(abandon=entry(blocker))
    hand.remove("snapshot", snapshot)

    await stack.restore(backup, claimed=False)
    await stack.until(lambda report: [b.reason for b in report.blockers] == ["OwnershipUnconfirmed"])
    assert hand.get("volume", disk)["status"] == "available"
    await stack.delete(abandon=entry(blocker))


async def test_an_update_does_not_rewrite_what_is_now_anothers(openstack, hand, stacks):
    def named(name):
        return hot({"port": resource("OS::Neutron::Port", {"network": "private", "name": name})})

    first, second = stacks.new(), stacks.new()
    ids = await retain_and_roll_back(first, named("old"))
    await second.apply(named("old"), adopt=ids)
    first.start(named("new"))
    blocker = await first.stuck()
    assert (blocker.reason, second.ledger.head.id in blocker.message) == ("OwnershipUnconfirmed", True)
    assert (first.writes, hand.get("port", ids["port"])["name"]) == ([], "old")

    await second.delete(retain=True)
    first.engine.retry()
    plan = await first.awaited_plan()
    assert (first.writes, marker_of(hand.raw("port", ids["port"]))) == ([], None)
    await first.apply(named("new"), approve=plan.id)


async def test_an_attachment_follows_the_server_and_the_volume_that_it_joins(openstack, hand, stacks):
    template = hot({"server": server(), "volume": volume(), "link": attachment()})
    first, second = stacks.new(), stacks.new()
    ids = await retain_and_roll_back(first, template)
    first.start(hot({"server": server(), "volume": volume()}))
    await first.until(lambda report: any(b.reason == "OwnershipUnconfirmed" for b in report.blockers))
    await second.apply(template, adopt=ids)
    await first.delete()
    assert (first.writes, hand.users(ids["volume"])) == ([], [ids["server"]])


async def test_a_server_does_not_take_along_a_volume_that_has_lost_its_marker(openstack, hand, stack):
    root = {"volume_id": ref("disk"), "boot_index": 0, "delete_on_termination": True}
    await stack.apply(hot({"disk": volume(image="cirros"), "server": booting(root)}))
    disk, server_id = stack.id("disk"), stack.id("server")
    hand.made.append((hand, "volume", disk))
    hand.change("volume", disk, metadata={})
    stack.start_delete()
    blocker = await stack.stuck()
    assert (blocker.path, blocker.reason) == ("disk", "OwnershipUnconfirmed")
    await stack.delete(abandon=entry(blocker))
    assert (hand.get("server", server_id), hand.get("volume", disk)["status"]) == (None, "available")


async def test_a_lost_marker_is_drift_that_only_a_claim_mends(openstack, hand, stack):
    await stack.apply(DISK, drift=DriftPolicy.REPAIR)
    disk = stack.id("disk")
    for claim_id in (disk, f"{disk}.2"):
        hand.change("volume", disk, metadata={})
        stack.calls.clear()
        await stack.apply(
            DISK, drift=DriftPolicy.REPAIR, claim=stack.goal.claim, approval=Approval.DESTRUCTIVE
        )
        assert (drifted(await stack.drift()), stack.writes) == ({("disk", "marker")}, [])
        stack.amend(claim=stack.goal.claim | {f"disk@{claim_id}"}, approval=Approval.NEVER)
        await stack.until(lambda report: not report.drift)
        assert marker_of(hand.raw("volume", disk)).ledger == stack.ledger.head.id


async def test_a_server_that_is_shut_off_is_reported_and_not_repaired(openstack, hand, stack):
    await stack.apply(hot({"server": server()}), drift=DriftPolicy.REPAIR)
    hand.act("server", stack.id("server"), "os-stop")
    eventually(lambda: hand.get("server", stack.id("server"))["status"] == "SHUTOFF")
    stack.calls.clear()
    (drift,) = await stack.drift()
    assert (drift.property, drift.actual, stack.report().complete, stack.writes) == (
        "status",
        "SHUTOFF",
        True,
        [],
    )


async def test_a_server_that_a_claim_takes_back_still_spares_a_retained_volume(simulated, hand, stack):
    def booted(volume_id):
        return booting({"volume_id": volume_id, "boot_index": 0, "delete_on_termination": True})

    await stack.apply(hot({"disk": volume(RETAIN, image="cirros"), "server": booted(ref("disk"))}))
    disk = stack.id("disk")
    hand.made.append((hand, "volume", disk))
    await stack.apply(template := hot({"server": booted(disk)}))
    backup = await stack.backup()
    await stack.delete(retain=True)
    await stack.restore(backup)
    await stack.apply(template)
    await stack.delete()
    hand.reaches("volume", disk, "available")


def test_no_stored_ledger_has_a_links_call_without_the_id_of_what_it_joins(scene, monkeypatch):
    monkeypatch.setattr(chunks, "_RECORDS_PER_CHUNK", 1)
    grant = {"object_type": "network", "action": "access_as_shared", "target_tenant": "f" * 32}
    grant = resource("OS::Neutron::RBACPolicy", grant | {"object_id": ref("net")})

    @scene
    async def _(cloud, stack):
        # A chunk that is listed already is seen as soon as it is written.
        await stack.apply(hot(dict.fromkeys("ab", resource("OS::Neutron::Net"))))
        await stack.apply(hot({}))
        states = keep_each_write(stack)
        await stack.apply(hot({"net": resource("OS::Neutron::Net"), "grant": grant}))
        ledgers = [{r.path: r for chunk in codec.decode(state).chunks for r in chunk} for state in states]
        posted = [each for each in ledgers if "grant" in each and isinstance(each["grant"].state, Posting)]
        assert posted and all(each["net"].physical_id for each in posted)
