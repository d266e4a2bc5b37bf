"""A new Stack looks for the objects of an earlier one of its name before it creates anything."""

import asyncio
from itertools import takewhile

import pytest

from hearth.cloud.wire import Api
from hearth.sandbox.openstack.core.faults import FaultEffect
from tests.support.homes import Resident
from tests.support.scenery import disk, names
from tests.support.stacks import hot, resource


def nets(**named):
    return hot({path: resource("OS::Neutron::Net", {"name": name}) for path, name in named.items()})


GENERATED, NAMED = hot({"net": resource("OS::Neutron::Net"), "disk": disk()}), nets(net="web")


async def lost(scenes, template, **options):
    earlier = Resident(scenes, **options)
    await earlier.apply(template)
    return await earlier.lose()


@pytest.mark.parametrize("namespace", ["team", None], ids=["today's markers", "those of 0.1.0"])
@pytest.mark.parametrize("template", [GENERATED, NAMED], ids=["generated names", "given names"])
def test_it_changes_nothing_until_it_is_told_to_start_anew(scene, template, namespace):
    @scene
    async def _(cloud, scenes):
        ledger = await lost(scenes, template, namespace=namespace)
        stack = Resident(scenes)
        stack.start(template)
        blocker = await stack.stuck()
        assert blocker.reason == "OwnershipUnconfirmed"
        assert ledger in blocker.message and "`hearth recover`" in blocker.message
        assert stack.writes == []

        await stack.apply(template, abandon=frozenset([ledger]))
        assert len(names(cloud, "networks")) == 2
        await stack.delete()
        assert len(names(cloud, "networks")) == 1


@pytest.mark.parametrize(
    ("template", "other", "place"),
    [
        (GENERATED, GENERATED, {"namespace": "other"}),
        (NAMED, NAMED, {"namespace": "other"}),
        (NAMED, NAMED, {"name": "other"}),
        (NAMED, nets(front="web", back="db", admin="ops"), {"name": "other"}),
        (NAMED, nets(net="web", back="db", admin="ops"), {"name": "other", "namespace": None}),
        (GENERATED, GENERATED, {"name": "other", "namespace": None}),
    ],
)
def test_an_unrelated_stack_of_another_cluster_does_not_hold_it_up(scene, template, other, place):
    @scene
    async def _(cloud, scenes):
        await lost(scenes, other, **place)
        before, stack = names(cloud, "networks"), Resident(scenes)
        await stack.apply(template)
        await stack.delete()
        assert names(cloud, "networks") == before


def test_a_namesake_that_0_1_0_made_in_this_cluster_does_not_hold_it_up(scene):
    @scene
    async def _(cloud, scenes):
        await (neighbour := Resident(scenes, namespace=None)).apply(GENERATED)
        await Resident(scenes, others=[neighbour]).apply(GENERATED)
        assert len(names(cloud, "networks")) == 2


@pytest.mark.parametrize("retain", [False, True])
def test_a_stack_that_was_deleted_is_no_predecessor(scene, retain):
    @scene
    async def _(cloud, scenes):
        await (first := Resident(scenes)).apply(GENERATED)
        (bystander := Resident(scenes, "other")).share_logins_with(first)
        await asyncio.sleep(200)
        await bystander.apply(GENERATED)  # its listing shows the first one's objects
        await first.delete(retain=retain)
        (second := Resident(scenes)).share_logins_with(first)
        await second.apply(GENERATED)


def test_it_needs_neither_other_services_nor_the_right_to_list(scene):
    @scene
    async def _(cloud, scenes):
        cloud.faults.forbid(Api.NETWORK, "GET", "/networks$")
        await (stack := Resident(scenes)).apply(NAMED)
        assert {call.api for call in stack.calls} <= {Api.NETWORK, Api.IDENTITY}


def test_it_lists_only_what_its_template_can_make_and_all_at_once(scene):
    @scene
    async def _(cloud, scenes):
        template = hot({"disk": disk(), "other": disk(), "router": resource("OS::Neutron::Router")})
        slow = [
            cloud.faults.on(FaultEffect.HOLD_REPLY, method="GET", path=p) for p in ("/routers", "*/detail")
        ]
        (stack := Resident(scenes)).start(template)
        await asyncio.sleep(5)
        assert [rule.hits for rule in slow] == [1, 1]
        for rule in slow:
            rule.release()
        await stack.until(lambda report: report.complete)
        reads = [call.path for call in takewhile(lambda call: call.method == "GET", stack.calls)]
        discovery = ("", "/extensions", "/volumes")
        assert sorted(path for path in reads if path not in discovery) == ["/routers", "/volumes/detail"]


def test_an_outage_is_not_taken_for_an_empty_cloud(scene):
    @scene
    async def _(cloud, scenes):
        await lost(scenes, hot({"disk": disk()}))
        cloud.faults.stop(Api.VOLUME)
        (stack := Resident(scenes)).start(GENERATED)
        assert (await stack.blocked()).reason == "ServiceUnavailable"
        cloud.faults.start(Api.VOLUME)
        await stack.until(lambda report: any(b.reason == "OwnershipUnconfirmed" for b in report.blockers))
        assert stack.writes == []


def test_a_fleet_shares_one_listing(scene):
    @scene
    async def _(cloud, scenes):
        fleet = [Resident(scenes, f"stack-{number}") for number in range(12)]
        for stack in fleet:
            stack.share_logins_with(fleet[0])
        await asyncio.gather(*(stack.apply(NAMED) for stack in fleet))
        listings = [call for call in fleet[0].calls if call.method == "GET" and call.path == "/networks"]
        assert len(listings) == 1
