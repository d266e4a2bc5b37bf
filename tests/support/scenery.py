"""A scene is a test in virtual time, on the simulated cloud. This plays one, and has what they share."""

import asyncio
from random import Random

from hearth.sandbox.openstack import SimulatedCloud, SimulatedTransport
from tests.simulation.guests import SIGNAL_URL
from tests.simulation.loop import VirtualLoop
from tests.simulation.site import rows
from tests.support.stacks import Stack, hot, ref, resource

SERVER = {"image": "cirros", "flavor": "m1.tiny", "networks": [{"allocate_network": "none"}]}
LINK = resource("OS::Cinder::VolumeAttachment", {"instance_uuid": ref("server"), "volume_id": ref("volume")})


def play(story):
    loop = VirtualLoop()
    cloud = SimulatedCloud(loop.wall_clock, Random(0))

    async def offload(work):
        await asyncio.sleep(0.01)
        return work()

    async def main():
        transport = SimulatedTransport(cloud, latency=lambda: 0.01)
        host = {"now": loop.wall_clock, "random": Random(1), "offload": offload, "settle_time": 20}
        host["signal_url"] = SIGNAL_URL
        await story(cloud, Stack(transport, timeout=900, **host))

    loop.run(main())


def disk(properties=None, **keys):
    return resource("OS::Cinder::Volume", {"size": 1, **(properties or {})}, **keys)


def booted(**keys):
    """A server for which Hearth makes a port and a volume."""
    root = {"image": "cirros", "volume_size": 1, "boot_index": 0, "delete_on_termination": True}
    properties = {
        "flavor": "m1.tiny",
        "networks": [{"network": "private"}],
        "block_device_mapping_v2": [root],
    }
    return resource("OS::Nova::Server", properties, **keys)


def volumes(cloud):
    """Each one's status, by id."""
    return {each["id"]: each["status"] for each in cloud.inventory()["volumes"]}


def names(cloud, kind):
    return sorted(each["name"] for each in cloud.inventory()[kind] if "private" not in each["name"])


async def strikes(rule):
    for _ in range(10_000):
        if rule.spent:
            return
        await asyncio.sleep(0.001)
    raise AssertionError(f"no request met {rule}")


def neighbour(stack, **host):
    """Another Stack in the same project."""
    return Stack(stack.transport, "other", now=stack.host.now, offload=stack.host.offload, **host)


def keep_each_write(stack):
    """A list that gains all that is stored after each chunk's write."""
    states, write = [], stack.store.write

    async def write_and_keep(index, data):
        await write(index, data)
        states.append(dict(stack.store.chunks))

    stack.store.write = write_and_keep
    return states


def routed(cidr="10.1.0.0/24", net="net", **more):
    return hot(
        {
            net: resource("OS::Neutron::Net"),
            "subnet": resource("OS::Neutron::Subnet", {"network": ref(net), "cidr": cidr}),
            "router": resource("OS::Neutron::Router"),
            "interface": resource(
                "OS::Neutron::RouterInterface", {"router": ref("router"), "subnet": ref("subnet")}
            ),
            **more,
        }
    )


SCOPE = resource("OS::Neutron::AddressScope", {"name": "shared-name"})


def scopes(cloud):
    return [row_id for table, row_id in rows(cloud) if table == "address_scopes"]


async def hide(row, seconds):
    """As a Neutron does that has just started."""
    name, row["name"] = row["name"], "hidden"
    await asyncio.sleep(seconds)
    row["name"] = name


async def net_that_does_not_wait_for_its_subnet(stack):
    net = {"net": resource("OS::Neutron::Net")}
    await stack.apply(hot(net))
    subnet = resource("OS::Neutron::Subnet", {"network": stack.id("net"), "cidr": "10.1.0.0/24"})
    await stack.apply(hot(net | {"subnet": subnet}))


def booted_from(image):
    return hot({"vm": resource("OS::Nova::Server", SERVER | {"image": image})})


ATTACHED = {
    "vm": resource("OS::Nova::Server", SERVER),
    "disk": resource("OS::Cinder::Volume", {"size": 1}),
    "link": resource("OS::Cinder::VolumeAttachment", {"instance_uuid": ref("vm"), "volume_id": ref("disk")}),
}
