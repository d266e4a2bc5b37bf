import asyncio

from tests.support.stacks import Stack, hot, ref, resource

SERVER = {"image": "cirros", "flavor": "m1.tiny", "networks": [{"allocate_network": "none"}]}
LINK = resource("OS::Cinder::VolumeAttachment", {"instance_uuid": ref("server"), "volume_id": ref("volume")})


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


def neighbour(stack):
    """Another Stack in the same project."""
    return Stack(stack.transport, "other", now=stack.host.now, offload=stack.host.offload)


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
