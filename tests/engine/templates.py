"""Small templates that the engine's tests vary."""

from tests.support.stacks import hot, ref, resource


def net(**properties):
    return resource("OS::Neutron::Net", properties)


def subnet(network="net", cidr="10.9.0.0/24", **properties):
    return resource("OS::Neutron::Subnet", {"network": ref(network), "cidr": cidr, **properties})


def port(network="net", **properties):
    return resource("OS::Neutron::Port", {"network": ref(network), **properties})


def volume(**properties):
    return resource("OS::Cinder::Volume", {"size": 1, **properties})


def server(**properties):
    defaults = {"image": "cirros", "flavor": "m1.tiny", "networks": [{"network": "private"}]}
    return resource("OS::Nova::Server", defaults | properties)


def group(count, member, **keys):
    extra = keys.pop("properties", {})
    return resource("OS::Heat::ResourceGroup", {"count": count, "resource_def": member, **extra}, **keys)


def child(resources, *parameters, outputs=None):
    return hot(resources, outputs, parameters={name: {"type": "string"} for name in parameters})


def names(cloud, kind):
    return sorted(each["name"] for each in cloud.inventory()[kind] if not each["name"].startswith("private"))
