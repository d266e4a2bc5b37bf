"""A Stack lets go of another's object while it is held, and takes back at its next apply."""

import asyncio

from hearth.engine.model.goals import Hold, Loan
from hearth.engine.model.report import Verb
from hearth.sandbox.openstack import FaultEffect
from tests.simulation.site import rows
from tests.support.scenery import neighbour, strikes
from tests.support.stacks import hot, ref, resource

SUBNET = resource("OS::Neutron::Subnet", {"network": ref("net"), "cidr": "10.1.0.0/24"})


def test_a_loan_outlasts_a_crash_and_is_taken_back_when_it_is_called_off(scene):
    @scene
    async def _(cloud, stack):
        base = neighbour(stack)
        await base.apply(hot({"net": resource("OS::Neutron::Net"), "subnet": SUBNET}))
        wanted = {"network": base.id("net"), "fixed_ips": [{"subnet": base.id("subnet")}]}
        template = hot({"port": resource("OS::Neutron::Port", wanted)})
        await stack.apply(template)
        port = rows(cloud)["ports", stack.id("port")]
        addresses = list(port["fixed_ips"])

        stack.want(Hold(loans=(Loan(stack.record("port").id, f"subnet:{base.id('subnet')}"),)))
        await asyncio.sleep(5)
        await stack.crash()
        await asyncio.sleep(5)
        assert (port["fixed_ips"], stack.report().operation) == ([], Verb.UPDATE)
        await stack.apply(template)
        assert (port["fixed_ips"], stack.record("port").lent) == (addresses, {})


def test_the_old_object_is_named_for_as_long_as_another_stack_holds_it(scene):
    @scene
    async def _(cloud, base):
        network = {"net": resource("OS::Neutron::Net")}
        await base.apply(hot(network | {"subnet": SUBNET}))
        old = base.id("subnet")
        await neighbour(base).apply(hot({"port": resource("OS::Neutron::Port", {"network": base.id("net")})}))
        wider = resource("OS::Neutron::Subnet", {"network": ref("net"), "cidr": "10.1.0.0/23"})
        lost = cloud.faults.on(FaultEffect.DROP_REPLY, method="DELETE")
        base.start(hot(network | {"subnet": wider}))
        await strikes(lost)
        await base.crash()
        await asyncio.sleep(200)
        assert [(each.reason, each.id) for each in base.report().blockers] == [("InUse", old)]
