import asyncio

from tests.support.stacks import hot, ref, resource

SERVER = {"image": "cirros", "flavor": "m1.tiny", "networks": [{"allocate_network": "none"}]}


def names(cloud, kind):
    return sorted(each["name"] for each in cloud.inventory()[kind] if "private" not in each["name"])


async def strikes(rule):
    for _ in range(10_000):
        if rule.spent:
            return
        await asyncio.sleep(0.001)
    raise AssertionError(f"no request met {rule}")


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
