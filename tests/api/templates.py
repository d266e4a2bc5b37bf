from tests.support.stacks import attr, hot, ref, resource

NETWORK = hot(
    {"net": resource("OS::Neutron::Net", {"name": {"get_param": "label"}})},
    {"net": ref("net"), "password": {"get_param": "password"}},
    parameters={
        "label": {"type": "string", "default": "first"},
        "size": {"type": "number", "default": 5},
        "password": {"type": "string", "hidden": True, "default": "unset"},
    },
)
CHILD = "file:///home/ada/child.yaml"
NESTED = hot({"child": resource(CHILD)}, {"net": attr("child", "net")})


def step(**properties):
    return resource("OS::Heat::TestResource", properties)


def port_in(cloud, network):
    """A stranger's, which holds the network. Gives its path."""
    return f"/ports/{cloud.post('network', '/ports', {'port': {'network_id': network}})['port']['id']}"
