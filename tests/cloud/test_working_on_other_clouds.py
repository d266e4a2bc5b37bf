"""Discovery and paging against the real services: behind a proxy that ages them, and on the strict lab."""

from contextlib import ExitStack

import pytest

from hearth.cloud.client import Cloud
from hearth.cloud.errors import Unsupported
from hearth.cloud.services.neutron import FLOATING_IPS, SECURITY_GROUP_RULES
from hearth.cloud.services.nova import SERVER_GROUPS
from hearth.cloud.wire import Api, Feature
from tests.support.old_cloud import OldCloud
from tests.support.scenery import SERVER, booted, disk, routed
from tests.support.stacks import hot, resource

NET = {"net": resource("OS::Neutron::Net")}
ROUTER = resource("OS::Neutron::Router", depends_on="net")
BALANCER = resource("OS::Octavia::LoadBalancer", {"vip_subnet": "private-subnet"}, depends_on="net")


@pytest.fixture
def aged(lab):
    with ExitStack() as proxies:
        yield lambda *release, **options: proxies.enter_context(
            OldCloud(lab, *release, **options)
        ).transport()


async def refusal(stack, wanted):
    stack.start(hot(NET | {"it": wanted}))
    blocker = await stack.stuck()
    assert (blocker.path, blocker.reason, stack.writes) == ("it", "Rejected", [])
    await stack.delete()
    return blocker.message


async def test_a_stack_lives_its_life_on_queens(old_cloud, stacks):
    stack = stacks.new(transport=old_cloud.transport())
    await stack.apply(routed(vm=booted()))
    assert await stack.drift() == []
    await stack.delete()
    assert not any(map(old_cloud.inventory().get, ("servers", "volumes", "routers")))
    assert [target for _, method, target in old_cloud.proxy.refused if method != "GET"] == []


async def test_the_octavia_of_queens_is_named_as_too_old(old_cloud, stacks):
    said = await refusal(stacks.new(transport=old_cloud.transport()), BALANCER)
    assert "needs version 2.5 (Stein) of Octavia (load-balancer), and the cloud's newest is 2.0" in said


@pytest.mark.parametrize("discovery", [None, 403])
async def test_a_cloud_before_queens_is_named(aged, stacks, discovery):
    transport = aged("newton", discovery=discovery)
    for wanted, newest in ((resource("OS::Nova::Server", SERVER), "2.38"), (disk(), "3.15")):
        assert f"newest is {newest} (Newton)" in await refusal(stacks.new(transport=transport), wanted)


@pytest.mark.parametrize("discovery", [403, 503, "garbage", "internal", "modest", "boastful"])
async def test_spoilt_discovery_stops_nothing(aged, stacks, discovery):
    stack = stacks.new(transport=aged("pike" if discovery == "modest" else "queens", discovery=discovery))
    await stack.apply(hot(NET | {"router": ROUTER, "disk": disk({"image": "cirros"})}))
    await stack.delete()


async def test_a_cloud_without_routers_says_so_and_holds_no_floating_ips(strict_lab, stack):
    assert "needs the extension router" in await refusal(stack, ROUTER)
    cloud = Cloud(await stack.host.connect())
    assert not await FLOATING_IPS.list_if_offered(cloud)
    with pytest.raises(Unsupported, match="the extension router"):
        await FLOATING_IPS.get(cloud, "an-id")


async def test_every_service_is_discovered_below_its_path_on_one_host(strict_lab, stack):
    cloud = Cloud(await stack.host.connect())
    for api, major in ((Api.COMPUTE, "2."), (Api.VOLUME, "3."), (Api.IMAGE, "2.")):
        assert (await cloud.offer(api)).newest.startswith(major)
    assert "web-download" in (await cloud.offer(Api.IMAGE)).extensions
    assert "port-security" in (await cloud.offer(Api.NETWORK)).extensions
    assert not await cloud.offers(Feature(Api.COMPUTE, "2.999"))
    assert not await cloud.offers(Feature(Api.LOAD_BALANCER))


async def test_listings_go_past_small_pages(strict_lab, stack):
    groups = {f"group{n}": resource("OS::Nova::ServerGroup", {"policies": ["affinity"]}) for n in range(5)}
    rules = [{"protocol": "tcp", "port_range_min": n, "port_range_max": n} for n in range(1, 6)]
    await stack.apply(hot(groups | {"firewall": resource("OS::Neutron::SecurityGroup", {"rules": rules})}))
    cloud = Cloud(await stack.host.connect())
    assert {each["id"] for each in await SERVER_GROUPS.list(cloud)} >= set(map(stack.id, groups))
    listed = await SECURITY_GROUP_RULES.list(cloud, {"security_group_id": stack.id("firewall")})
    assert sorted(each["port_range_min"] for each in listed if each["protocol"]) == [1, 2, 3, 4, 5]
