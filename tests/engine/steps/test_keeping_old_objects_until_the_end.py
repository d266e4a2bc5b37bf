"""An update's old objects stay until all the new ones are ready, unless they are in the way."""

import pytest

from tests.support.scenery import disk, volumes
from tests.support.stacks import hot, ref, resource

NET = {"net": resource("OS::Neutron::Net")}


def subnet(cidr):
    return resource("OS::Neutron::Subnet", {"network": ref("net"), "cidr": cidr})


def limit(cloud, name, number):
    with cloud.state() as world:
        world.project_quotas[world.users["demo"].project_id, name] = number


def test_a_reverted_spec_finds_what_a_stuck_update_removed(scene):
    @scene
    async def _(cloud, stack):
        first = hot(NET | {"data": disk(), "sub": subnet("10.1.0.0/24")})
        await stack.apply(first)
        ids = stack.ids()
        limit(cloud, "router", 0)
        stack.start(hot(NET | {"router": resource("OS::Neutron::Router")}))
        assert (await stack.stuck()).reason == "QuotaExceeded"
        await stack.crash()
        await stack.stuck()
        await stack.apply(first)
        assert stack.ids() == ids


@pytest.mark.parametrize(("quota", "number"), [("volumes", 3), ("gigabytes", 3)])
def test_no_more_go_than_a_quota_needs(scene, quota, number):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot({name: disk() for name in "abc"}))
        old = set(volumes(cloud))
        limit(cloud, quota, number)
        stack.start(
            hot({"new": disk(), "gate": resource("OS::Heat::Delay", {"min_wait": 300}, depends_on="new")})
        )
        await stack.until(lambda report: report.blockers or "gate" in [each.path for each in report.progress])
        assert (stack.report().blockers, len(old & volumes(cloud).keys())) == ([], 2)
        await stack.done()
        assert list(volumes(cloud)) == [stack.id("new")]


def test_none_goes_for_what_could_never_fit(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot({"old": disk()}))
        limit(cloud, "gigabytes", 5)
        stack.start(hot({"new": disk({"size": 6})}))
        assert (await stack.stuck()).reason == "QuotaExceeded"
        assert list(volumes(cloud).values()) == ["available"]


def test_an_overlapping_subnet_goes_first_with_what_uses_it(scene):
    @scene
    async def _(cloud, stack):
        port = resource("OS::Neutron::Port", {"network": ref("net"), "fixed_ips": [{"subnet": ref("a")}]})
        await stack.apply(hot(NET | {"a": subnet("10.1.1.0/24"), "port": port}))
        await stack.apply(hot(NET | {"b": subnet("10.1.0.0/16")}))
        assert stack.ids().keys() == {"net", "b"}
