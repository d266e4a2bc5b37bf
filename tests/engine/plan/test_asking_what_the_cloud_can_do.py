"""Clouds that are old, lack an extension, or do not tell the truth about either."""

import asyncio

import pytest

from hearth.cloud.client import Cloud
from hearth.cloud.discovery import LIFETIME, RECENT
from hearth.cloud.errors import Unavailable, Unsupported
from hearth.cloud.services.neutron import FLOATING_IPS
from hearth.cloud.wire import VERSIONS, Api, Feature
from hearth.sandbox.openstack import Discovery, FaultEffect
from tests.support.scenery import SERVER, booted, disk, play, routed, strikes
from tests.support.stacks import Stack, hot, ref, resource

NET = {"net": resource("OS::Neutron::Net")}
BALANCER = resource("OS::Octavia::LoadBalancer", {"vip_subnet": "private-subnet"})
FLOATING = resource("OS::Neutron::FloatingIP", {"floating_network": "public"}, depends_on="net")
WITH_RULES = Feature(Api.COMPUTE, "2.64")


def questions(stack):
    return [call for call in stack.calls if call.path in (VERSIONS, "/extensions")]


@pytest.mark.parametrize("discovery", [Discovery.TRUE, Discovery.FORBIDDEN, Discovery.UNDERSTATED])
def test_an_absent_extension_is_named_before_any_change_and_noticed_when_it_comes(discovery):
    async def story(cloud, stack):
        cloud.faults.absent_extensions.add("router")
        cloud.faults.discovery = discovery
        stack.start(hot(NET | {"address": FLOATING}))
        blocker = await stack.stuck()
        assert (blocker.path, blocker.reason) == ("address", "Rejected")
        assert (
            "FloatingIP needs the extension router of Neutron (network), which the cloud" in blocker.message
        )
        assert not stack.writes
        cloud.faults.absent_extensions.clear()
        await stack.until(lambda report: report.complete)

    play(story)


@pytest.mark.parametrize(
    ("api", "newest", "wanted", "said"),
    [
        (Api.COMPUTE, "2.38", booted(), "newest is 2.38 (Newton). The oldest Nova that Hearth works with"),
        (Api.VOLUME, "3.43", disk(), "needs version 3.50 (Queens) of Cinder"),
        (Api.VOLUME, "3.43", booted(), "Property block_device_mapping_v2 needs version 3.50"),
        (Api.LOAD_BALANCER, "2.2", BALANCER, "The oldest Octavia that Hearth works with is that of Stein."),
    ],
)
def test_a_cloud_that_is_too_old_is_named_before_any_change(api, newest, wanted, said):
    async def story(cloud, stack):
        cloud.faults.newest[api] = newest
        stack.start(hot(NET | {"it": wanted | {"depends_on": "net"}}))
        blocker = await stack.stuck()
        assert (blocker.path, blocker.reason) == ("it", "Rejected")
        assert said in blocker.message
        assert not stack.writes
        await stack.apply(hot(NET))
        await stack.delete()

    play(story)


@pytest.mark.parametrize(("api", "newest"), [(Api.COMPUTE, "2.38"), (Api.VOLUME, "3.43")])
def test_a_microversion_that_is_only_claimed_is_refused_before_any_change(api, newest):
    async def story(cloud, stack):
        cloud.faults.newest[api], cloud.faults.discovery = newest, Discovery.OVERSTATED
        stack.start(hot({"vm": booted()}))
        blocker = await stack.stuck()
        assert (blocker.reason, f"newest is {newest}" in blocker.message) == ("Rejected", True)
        assert not stack.writes
        cloud.faults.newest.clear()
        await stack.until(lambda report: report.complete)

    play(story)


def test_a_part_is_checked_while_its_owners_values_are_unknown():
    async def story(cloud, stack):
        cloud.faults.newest[Api.VOLUME] = "3.27"
        server = booted()
        extras = {"get_attr": ["net", "show"]}
        server["properties"]["networks"] = [{"network": ref("net"), "port_extra_properties": extras}]
        stack.start(hot(NET | {"vm": server}))
        assert "block_device_mapping_v2 needs version 3.50" in (await stack.stuck()).message
        assert not stack.writes

    play(story)


@pytest.mark.parametrize("discovery", list(Discovery))
def test_a_cloud_that_has_enough_is_used_whatever_it_says(discovery):
    async def story(cloud, stack):
        cloud.faults.newest = {Api.COMPUTE: "2.60", Api.VOLUME: "3.50"}
        cloud.faults.discovery = discovery
        before = cloud.inventory()
        await stack.apply(routed(vm=booted()))
        await stack.delete()
        assert cloud.inventory().keys() == before.keys()
        assert not any(cloud.inventory()[kind] for kind in ("servers", "volumes", "routers"))

    play(story)


def test_a_version_document_that_never_comes_holds_up_only_the_first_stack():
    async def story(cloud, stack):
        cloud.faults.on(FaultEffect.HOLD_REQUEST, path=VERSIONS, times=None)
        await stack.apply(hot({"first": disk()}))
        await stack.apply(hot({"second": disk()}))
        assert await Cloud(await stack.host.connect()).offers(Feature(Api.VOLUME, "3.60"))
        assert cloud.faults.seen[FaultEffect.HOLD_REQUEST] == 1

    play(story)


def test_a_refused_stack_that_asks_again_holds_up_no_other():
    async def story(cloud, stack):
        cloud.faults.newest[Api.COMPUTE] = "2.60"
        client = Cloud(await stack.host.connect())
        assert not await client.offers(WITH_RULES)
        await asyncio.sleep(RECENT)
        silence = cloud.faults.on(FaultEffect.HOLD_REQUEST, path=VERSIONS)
        asking = asyncio.create_task(client.require(WITH_RULES))
        await strikes(silence)
        async with asyncio.timeout(1):
            await client.require(Feature(Api.COMPUTE, "2.60"))
        with pytest.raises(Unsupported):
            await asking

    play(story)


def test_what_a_cloud_only_claims_is_refused_by_name_and_holds_up_no_delete():
    async def story(cloud, stack):
        cloud.faults.absent_extensions.add("router")
        cloud.faults.newest[Api.COMPUTE], cloud.faults.discovery = "2.60", Discovery.OVERSTATED
        stack.start(hot({"router": resource("OS::Neutron::Router")}))
        blocker = await stack.stuck()
        assert blocker.reason == "Rejected"
        assert "needs the extension router" in blocker.message
        await stack.delete()

        client = Cloud(await stack.host.connect())
        assert await client.offers(WITH_RULES)
        with pytest.raises(Unsupported, match=r"2.64 \(Rocky\) of Nova .* newest is 2.60 \(Queens\).$"):
            await client.compute.get("/os-server-groups", version="2.64")
        assert not await client.offers(WITH_RULES)

    play(story)


def test_stacks_share_the_answers_until_they_are_old():
    async def story(cloud, stack):
        template = routed(vm=resource("OS::Nova::Server", SERVER), disk=disk())
        others = [
            Stack(stack.transport, f"s{n}", now=stack.host.now, offload=stack.host.offload) for n in "12"
        ]
        for other in others:
            other._links = stack._links
        await asyncio.gather(*(each.apply(template) for each in (stack, *others)))
        assert sorted(call.api for call in questions(stack)) == [Api.VOLUME, Api.COMPUTE, Api.NETWORK]

        client = Cloud(await stack.host.connect())
        cloud.faults.newest[Api.COMPUTE] = "2.60"
        assert await client.offers(WITH_RULES)
        await asyncio.sleep(LIFETIME)
        assert not await client.offers(WITH_RULES)

    play(story)


def test_a_stack_that_is_in_place_needs_no_discovery_to_stay_or_to_go():
    async def story(cloud, stack):
        await stack.apply(routed(vm=booted()))
        await asyncio.sleep(LIFETIME)
        stack.calls.clear()
        await stack.crash()
        await stack.done()
        assert not questions(stack)
        versions = cloud.faults.on(FaultEffect.HOLD_REQUEST, path=VERSIONS, times=None)
        # A port asks whether it can have forwardings, to save a listing. It does without the answer.
        cloud.faults.on(FaultEffect.HOLD_REQUEST, path="/extensions", times=None)
        await stack.delete()
        assert not versions.hits

    play(story)


def test_only_an_extension_that_is_really_absent_holds_nothing():
    async def story(cloud, stack):
        client = Cloud(await stack.host.connect())
        cloud.faults.on(FaultEffect.PROXY_404, path="/floatingips")
        with pytest.raises(Unavailable):
            await FLOATING_IPS.list_if_offered(client)

        cloud.faults.absent_extensions.add("router")
        assert not await FLOATING_IPS.list_if_offered(client)
        with pytest.raises(Unsupported, match="the extension router"):
            await FLOATING_IPS.get(client, "an-id")

        with cloud.faults.on(FaultEffect.PROXY_404, times=None), pytest.raises(Unavailable):
            await FLOATING_IPS.list_if_offered(client)

    play(story)
