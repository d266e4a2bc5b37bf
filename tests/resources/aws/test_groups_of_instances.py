from collections import Counter

import pytest

from hearth.cloud.wire import Api
from tests.simulation.site import call
from tests.support.signals import Caller, listened_to
from tests.support.stacks import attr, hot, ref, resource

TINY = {"ImageId": "cirros", "InstanceType": "m1.tiny"}
BALANCER = resource(
    "AWS::ElasticLoadBalancing::LoadBalancer",
    {
        "AvailabilityZones": ["nova"],
        "Listeners": [{"LoadBalancerPort": 80, "InstancePort": 8080, "Protocol": "HTTP"}],
        "HealthCheck": {"Target": "HTTP:81/up", "Interval": 5, "Timeout": 3}
        | {"HealthyThreshold": 2, "UnhealthyThreshold": 4},
    },
)


def fleet(launch=TINY, **properties):
    given = {"LaunchConfigurationName": ref("launch"), "AvailabilityZones": [], "MinSize": 1, "MaxSize": 4}
    return {
        "launch": resource("AWS::AutoScaling::LaunchConfiguration", launch),
        "group": resource("AWS::AutoScaling::AutoScalingGroup", given | properties),
    }


def servers(cloud):
    return call(cloud, Api.COMPUTE, "GET", "/servers/detail", version="2.47")["servers"]


@pytest.mark.slow
async def test_a_load_balancer_follows_a_group_that_a_policy_scales(openstack, stacks):
    step = {"AdjustmentType": "ChangeInCapacity", "ScalingAdjustment": 1}
    policy = resource("AWS::AutoScaling::ScalingPolicy", {"AutoScalingGroupName": ref("group"), **step})
    resources = fleet(LoadBalancerNames=[ref("front")]) | {"front": BALANCER, "policy": policy}
    outputs = {"url": ref("policy"), "members": attr("group", "InstanceList"), "at": attr("front", "DNSName")}

    def shown(path):
        (found,) = [each for key, each in openstack.get("load-balancer", path).items() if "links" not in key]
        return found

    before = openstack.inventory()
    async with listened_to(stacks, transport=openstack.transport(), timeout=300) as stack:
        await stack.apply(hot(resources, outputs))
        await Caller(stack).send(stack.outputs["url"], {})
        await stack.done()
        members = shown(f"/lbaas/pools/{stack.id('front/pool-0')}/members")
        assert len(members) == 2
        assert {(each["address"], each["protocol_port"], each["monitor_port"]) for each in members} == {
            (address, 8080, 81) for address in stack.outputs["members"].split(",")
        }
        monitor = shown(f"/lbaas/healthmonitors/{stack.id('front/monitor-0')}")
        assert (monitor["url_path"], monitor["max_retries"], monitor["max_retries_down"]) == ("/up", 2, 4)
        assert (
            stack.outputs["at"] == shown(f"/lbaas/loadbalancers/{stack.id('front/balancer')}")["vip_address"]
        )
        assert await stack.drift() == []
        await stack.delete()
    assert openstack.inventory() == before


def test_a_load_balancer_serves_the_servers_that_it_lists(scene):
    def listing(*names):
        listed = BALANCER["properties"] | {"Instances": list(map(ref, names))}
        instances = dict.fromkeys("ab", resource("AWS::EC2::Instance", TINY))
        addresses = [attr(name, "PrivateIp") for name in names]
        return hot(instances | {"front": BALANCER | {"properties": listed}}, {"addresses": addresses})

    @scene
    async def _(cloud, stack):
        for names in ("ab", "ba", "b"):
            await stack.apply(listing(*names))
            members = call(
                cloud, Api.LOAD_BALANCER, "GET", f"/lbaas/pools/{stack.id('front/pool-0')}/members"
            )
            assert sorted(each["address"] for each in members["members"]) == sorted(
                stack.outputs["addresses"]
            )


async def test_a_load_balancer_follows_a_server_to_another_subnet(openstack, stack):
    def placed(subnet):
        resources = {"vpc": resource("AWS::EC2::VPC", {"CidrBlock": "10.4.0.0/16"})}
        for name, cidr in (("a", "10.4.0.0/24"), ("b", "10.4.1.0/24")):
            resources[name] = resource("AWS::EC2::Subnet", {"VpcId": ref("vpc"), "CidrBlock": cidr})
        resources["server"] = resource("AWS::EC2::Instance", TINY | {"SubnetId": ref(subnet)})
        listed = BALANCER["properties"] | {"Instances": [ref("server")], "Subnets": [ref("a")]}
        return hot(
            resources | {"front": BALANCER | {"properties": listed}}, {"at": attr("server", "PrivateIp")}
        )

    for subnet, prefix in (("a", "10.4.0."), ("b", "10.4.1.")):
        await stack.apply(placed(subnet))
        members = openstack.get("load-balancer", f"/lbaas/pools/{stack.id('front/pool-0')}/members")[
            "members"
        ]
        assert [each["address"] for each in members] == [stack.outputs["at"]]
        assert stack.outputs["at"].startswith(prefix)


def test_members_are_spread_over_the_zones(scene):
    @scene
    async def _(cloud, stack):
        cloud.faults.zones = ["nova", "east"]
        for size in (2, 4):
            await stack.apply(hot(fleet(AvailabilityZones=["nova", "east"], DesiredCapacity=size)))
            zones = Counter(each["OS-EXT-AZ:availability_zone"] for each in servers(cloud))
            assert zones == {"nova": size / 2, "east": size / 2}


def test_members_follow_a_launch_configuration_that_copies_a_server(scene):
    @scene
    async def _(cloud, stack):
        model = resource("AWS::EC2::Instance", TINY | {"InstanceType": "m1.small"})
        await stack.apply(hot(fleet({"InstanceId": ref("model")}) | {"model": model}))
        assert [each["flavor"]["original_name"] for each in servers(cloud)] == ["m1.small"] * 2


def test_a_hidden_value_in_a_launch_configuration_stays_masked_in_a_plan(scene):
    @scene
    async def _(cloud, stack):
        launch = TINY | {"UserData": {"get_param": "token"}}
        hidden = {"token": {"type": "string", "hidden": True}}
        template = hot(
            fleet(launch, Tags=[{"Key": "token", "Value": {"get_param": "token"}}]), parameters=hidden
        )
        await stack.apply(template, parameters={"token": "first-secret"})
        plan = await stack.plan(template, parameters={"token": "second-secret"})
        assert any(change.type == "AWS::EC2::Instance" for change in plan.changes)
        assert "-secret" not in repr([plan, stack.report(), stack.events])


def test_members_that_keep_a_rollout_in_service_take_the_places_of_the_oldest(scene):
    def launching(data):
        resources = fleet(TINY | {"UserData": data}, DesiredCapacity=3)
        policy = {"AutoScalingRollingUpdate": {"MinInstancesInService": 2, "MaxBatchSize": 2}}
        return hot(resources | {"group": resources["group"] | {"update_policy": policy}})

    @scene
    async def _(cloud, stack):
        await stack.apply(launching("one"))
        oldest, *others = stack.record("group").data["members"]
        await stack.apply(launching("two"))
        members = stack.record("group").data["members"]
        assert (members[:2], oldest in members, len(servers(cloud))) == (others, False, 3)
