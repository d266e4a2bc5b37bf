"""What holds a delete up is waited for if it is the Stack's own, and named if it is not."""

from hearth.cloud.wire import Api
from hearth.sandbox.openstack import FaultEffect
from tests.simulation.site import call, rows
from tests.support.scenery import SCOPE, hide, net_that_does_not_wait_for_its_subnet, routed, scopes, strikes
from tests.support.stacks import hot, ref, resource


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


def test_a_holder_that_goes_while_it_is_being_named_is_not_called_foreign(scene):
    @scene
    async def _(cloud, stack):
        await net_that_does_not_wait_for_its_subnet(stack)
        removal = cloud.faults.on(FaultEffect.HOLD_REQUEST, Api.NETWORK, "DELETE", "/subnets/*")
        listing = cloud.faults.on(FaultEffect.HOLD_REPLY, Api.NETWORK, "GET", "/subnets")
        stack.start_delete()
        await strikes(listing)
        removal.release()
        await stack.until(lambda report: report.remaining == 1)
        listing.release()
        await stack.done()
        assert [event.message for event in stack.events if event.warning] == []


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


def test_a_resource_that_holds_an_old_copy_is_named_with_the_way_out(scene):
    route = {"destination": "172.16.0.0/24", "nexthop": "10.1.0.9"}
    routes = resource("OS::Neutron::ExtraRouteSet", {"router": ref("router"), "routes": [route]})

    @scene
    async def _(cloud, stack):
        await stack.apply(routed(routes=routes))
        stack.start(routed("10.2.0.0/24", routes=routes))  # nothing would lead to the next hop
        entry = f"routes@{stack.id('routes')}"
        assert (await stack.stuck()).message.endswith(f"hearth-operator.io/replace: {entry}")
        await stack.apply(routed("10.1.0.0/23", routes=routes))
        assert await stack.drift() == []
