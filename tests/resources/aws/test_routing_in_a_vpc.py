import pytest

from hearth.cloud.wire import Api
from hearth.engine.model.goals import DriftPolicy
from hearth.sandbox.openstack import FaultEffect
from tests.simulation.site import call
from tests.support.scenery import neighbour
from tests.support.stacks import Stuck, attr, hot, ref, resource


def ec2(kind, **properties):
    return resource(f"AWS::EC2::{kind}", properties)


VPC = {"vpc": ec2("VPC"), "subnet": ec2("Subnet", VpcId=ref("vpc"), CidrBlock="10.1.0.0/24")}
TABLE = {"table": ec2("RouteTable", VpcId=ref("vpc"))}
OPEN = {"open": ec2("VPCGatewayAttachment", VpcId=ref("vpc"))}
ROUTED = {"routed": ec2("SubnetRouteTableAssociation", RouteTableId=ref("table"), SubnetId=ref("subnet"))}
SERVER = {"server": ec2("Instance", ImageId="cirros", InstanceType="m1.tiny", SubnetId=ref("subnet"))}
DIRECT = {"address": ec2("EIP", InstanceId=ref("server"))}
ASSOCIATED = {
    "address": ec2("EIP"),
    "link": ec2("EIPAssociation", AllocationId=attr("address", "AllocationId"), InstanceId=ref("server")),
}


def listed(cloud, kind):
    return call(cloud, Api.NETWORK, "GET", f"/{kind}")[kind]


def routers_of(cloud, subnet):
    interfaces = (port for port in listed(cloud, "ports") if port["device_owner"].endswith("_interface"))
    return [port["device_id"] for port in interfaces if port["fixed_ips"][0]["subnet_id"] == subnet]


def with_a_gateway(cloud):
    return {router["id"] for router in listed(cloud, "routers") if router["external_gateway_info"]}


def test_a_subnet_and_its_public_address_move_to_a_route_table_and_back(scene):
    @scene
    async def _(cloud, stack):
        before, plain = cloud.inventory(), VPC | TABLE | OPEN | SERVER | DIRECT
        for resources, router in ((plain, "vpc/router"), (plain | ROUTED, "table"), (plain, "vpc/router")):
            await stack.apply(hot(resources, {"address": ref("address")}))
            (address,) = listed(cloud, "floatingips")
            assert routers_of(cloud, stack.id("subnet")) == [address["router_id"]] == [stack.id(router)]
            assert stack.outputs["address"] == address["floating_ip_address"]
            assert await stack.drift() == []
        await stack.delete()
        assert cloud.inventory() == before


@pytest.mark.parametrize("public", [DIRECT, ASSOCIATED])
def test_a_new_public_address_does_not_wait_behind_an_old_route_table(scene, public):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot(VPC | TABLE | ROUTED | SERVER))
        await stack.apply(hot(VPC | SERVER | public))
        assert [each["router_id"] for each in listed(cloud, "floatingips")] == [stack.id("vpc/router")]


def test_a_subnet_returns_to_its_router_when_an_association_is_given_up_half_way(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot(VPC | TABLE))
        path = f"/routers/{stack.id('table')}/add_router_interface"
        cloud.faults.on(FaultEffect.FORBID, Api.NETWORK, "PUT", path, times=None)
        stack.start(hot(VPC | TABLE | ROUTED))
        await stack.stuck()
        await stack.apply(hot(VPC | TABLE))
        assert routers_of(cloud, stack.id("subnet")) == [stack.id("vpc/router")]


def test_route_tables_have_a_gateway_while_their_vpc_has_one_attached(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot(VPC | TABLE | OPEN))
        tables = TABLE | {"later": TABLE["table"]}
        await stack.apply(hot(VPC | tables | OPEN))
        assert with_a_gateway(cloud) == {stack.id("table"), stack.id("later")}
        await stack.apply(hot(VPC | tables))
        assert with_a_gateway(cloud) == set()


def test_an_interface_and_a_gateway_that_were_removed_by_hand_are_drift_and_are_repaired(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot(VPC | TABLE | OPEN))
        router, subnet, table = map(stack.id, ("vpc/router", "subnet", "table"))
        call(cloud, Api.NETWORK, "PUT", f"/routers/{router}/remove_router_interface", {"subnet_id": subnet})
        call(cloud, Api.NETWORK, "PUT", f"/routers/{table}", {"router": {"external_gateway_info": None}})
        assert {each.path for each in await stack.drift()} == {"subnet", "open"}
        stack.amend(drift=DriftPolicy.REPAIR)
        await stack.until(
            lambda _: routers_of(cloud, subnet) == [router] and with_a_gateway(cloud) == {table}
        )


def test_a_vpcs_router_that_was_deleted_by_hand_is_made_again_with_its_interfaces(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot(VPC))
        router, subnet = stack.id("vpc/router"), stack.id("subnet")
        call(cloud, Api.NETWORK, "PUT", f"/routers/{router}/remove_router_interface", {"subnet_id": subnet})
        call(cloud, Api.NETWORK, "DELETE", f"/routers/{router}")
        stack.amend(drift=DriftPolicy.REPAIR)
        await stack.drift()
        await stack.until(lambda _: routers_of(cloud, subnet))
        assert routers_of(cloud, subnet) == [stack.id("vpc/router")]


@pytest.mark.parametrize(("first", "then"), [(DIRECT, ASSOCIATED), (ASSOCIATED, DIRECT)])
def test_an_address_stays_with_its_server_when_another_resource_comes_to_say_so(scene, first, then):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot(VPC | SERVER | first))
        (before,) = listed(cloud, "floatingips")
        await stack.apply(hot(VPC | SERVER | then))
        (after,) = listed(cloud, "floatingips")
        assert before["port_id"]
        assert (after["id"], after["port_id"]) == (before["id"], before["port_id"])


def test_anothers_subnet_is_not_taken_off_its_router(scene):
    @scene
    async def _(cloud, stack):
        await (other := neighbour(stack)).apply(hot(VPC))
        taking = ec2("SubnetRouteTableAssociation", RouteTableId=ref("table"), SubnetId=other.id("subnet"))
        with pytest.raises(Stuck, match="InUse"):
            await stack.apply(hot({"table": ec2("RouteTable", VpcId=other.id("vpc")), "routed": taking}))
        await stack.delete()
        assert routers_of(cloud, other.id("subnet")) == [other.id("vpc/router")]


def test_a_router_with_the_name_of_a_vpc_is_not_deleted_with_it(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot(VPC))
        namesake = {"router": {"name": stack.record("vpc").name}}
        made = call(cloud, Api.NETWORK, "POST", "/routers", namesake)["router"]
        await stack.delete()
        assert listed(cloud, "routers") == [made]
