"""Small templates that the tests of this folder share."""

import json

from tests.support.operator import hot

NETWORK = {
    "parameters": {"name": {"type": "string", "default": "web"}},
    "resources": {"net": {"type": "OS::Neutron::Net", "properties": {"name": {"get_param": "name"}}}},
    "outputs": {"id": {"value": {"get_resource": "net"}}},
}
VOLUME = {
    "resources": {"disk": {"type": "OS::Cinder::Volume", "properties": {"size": 1}}},
    "outputs": {"id": {"value": {"get_resource": "disk"}}},
}
ECHO = {"parameters": {"word": {"type": "string"}}, "outputs": {"word": {"value": {"get_param": "word"}}}}
NESTED = {"resources": {"network": {"type": "lib/outer.yaml"}}}
NESTED_FILES = {
    "lib/outer.yaml": hot({"resources": {"private": {"type": "inner.yaml"}}}),
    "lib/inner.yaml": hot(
        {
            "resources": {
                "net": {"type": "OS::Neutron::Net", "properties": {"name": "web"}},
                "subnet": {
                    "type": "OS::Neutron::Subnet",
                    "properties": {"network": {"get_resource": "net"}, "cidr": "10.9.0.0/24"},
                },
            }
        }
    ),
}


def networks(cloud):
    """The ids, by name, of those that the project did not start with."""
    found = [network for network in cloud.owned("networks") if network["name"] != "private"]
    by_name = {network["name"]: network["id"] for network in found}
    assert len(by_name) == len(found), "a network was made twice"
    return by_name


def foreign_port(cloud, network_id):
    return cloud.post("network", "/ports", {"port": {"network_id": network_id, "name": "lb-vip"}})["port"][
        "id"
    ]


def with_password(cloud, password):
    document = json.loads(cloud.clouds_yaml)
    document["clouds"][cloud.cloud_name]["auth"]["password"] = password
    return {"clouds.yaml": json.dumps(document)}
