"""Before Train, a router's routes are one list that is written whole."""

import asyncio

import pytest

from tests.resources.neutron.scenario import template

ROUTER = """
net: {type: Net}
subnet: {type: Subnet, with: {network: "@net", cidr: 10.72.0.0/24}}
router: {type: Router}
interface: {type: RouterInterface, with: {router: "@router", subnet: "@subnet"}}
"""
ROUTES = """
one: {type: ExtraRoute, with: {router_id: "@router", destination: 10.1.0.0/24, nexthop: 10.72.0.11}}
set:
  type: ExtraRouteSet
  with: {router: "@router", routes: [{destination: 10.2.0.0/24, nexthop: 10.72.0.12}]}
  update: {routes: [{destination: 10.3.0.0/24, nexthop: 10.72.0.13}]}
"""
FOREIGN = {"destination": "10.9.0.0/24", "nexthop": "10.72.0.19"}


@pytest.mark.parametrize(
    ("openstack", "discovery"),
    [("simulated", None), ("simulated", "boastful"), ("lab", None)],
    indirect=["openstack"],
)
async def test_a_route_that_someone_adds_meanwhile_is_kept(
    openstack, aged, stacks, neutron, no_leaks, discovery
):
    def hosts():
        return sorted(route["nexthop"][-2:] for route in neutron.get("routers", router)["routes"])

    queens = aged(openstack, discovery=discovery)
    stack = stacks.new(transport=queens.transport())
    await stack.apply(template(ROUTER))
    router = stack.id("router")
    first_write = queens.proxy.hold_request("PUT", f"/routers/{router}$")
    stack.start(template(ROUTER + ROUTES))
    await asyncio.to_thread(first_write.wait)
    neutron.act("routers", router, "add_extraroutes", router={"routes": [FOREIGN]})
    first_write.release()
    await stack.done()
    assert (first_write.reply.status, hosts()) == (412, ["11", "12", "19"])

    await stack.apply(template(ROUTER + ROUTES, "update"))
    assert (hosts(), await stack.drift()) == (["11", "13", "19"], [])
    await stack.apply(template(ROUTER))
    assert hosts() == ["19"]
    neutron.change("routers", router, routes=[])
    await stack.delete()
