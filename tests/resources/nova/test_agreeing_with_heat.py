"""The same templates under the lab's Heat and under Hearth, each in a project of its own."""

import asyncio

from tests.support.compute import ByHand, attachment, booting, server, volume
from tests.support.stacks import attr, hot, ref, resource

_RAW = {"user_data_format": "RAW", "user_data": "one"}
_FROM_IMAGE = {"image": "cirros", "volume_size": 1, "delete_on_termination": True}
_ON_SUBNET = {"subnet": "private-subnet"}
# Each resource, and the properties that the update changes.
_ROWS = {
    "resized": (
        server(networks=[_ON_SUBNET]),
        {"flavor": "m1.small", "networks": [_ON_SUBNET, {"network": "private"}]},
    ),
    "regrown": (server(flavor_update_policy="REPLACE"), {"flavor": "m1.small"}),
    "scripted": (booting(_FROM_IMAGE, **_RAW), {"user_data": "two"}),
    "ignoring": (server(**_RAW, user_data_update_policy="IGNORE"), {"user_data": "two", "tags": ["a"]}),
    "grown": (volume(), {"size": 2, "name": "grown"}),
    "refilled": (volume(), {"image": "cirros"}),
    "moved": (attachment("ignoring", "grown"), {"instance_uuid": ref("regrown")}),
    "followed": (attachment("ignoring", "refilled"), {}),
    "group": (resource("OS::Nova::ServerGroup"), {"policies": ["affinity"]}),
}
_OUTPUTS = {name: ref(name) for name in _ROWS} | {
    "volume": attr("refilled"),
    "addresses": attr("resized", "addresses", "private", 0),
}


def template(updated):
    resources = {
        name: made | {"properties": made["properties"] | (changes if updated else {})}
        for name, (made, changes) in _ROWS.items()
    }
    return hot(resources, _OUTPUTS)


def observe(cloud, before, after, ports_before):
    hand = ByHand(cloud)
    ports = {port["id"]: port["name"] for port in hand.ports(after["resized"])}
    (root,) = hand.volumes(after["scripted"])
    varying = ("created_at", "display_name", "attachments", "attachments_list", "status")
    return {
        "survivors": {name for name in _ROWS if before[name] == after[name]},
        "ports": sorted((name, port_id in ports_before) for port_id, name in ports.items()),
        "root": (hand.get("volume", root)["name"], hand.volumes(after["scripted"])[root]),
        "volume": {name: name in varying or value for name, value in after["volume"].items()},
        "address": sorted(after["addresses"]),
    }


def port_ids(cloud, outputs):
    return [port["id"] for port in ByHand(cloud).ports(outputs["resized"])]


def under_heat(cloud):
    with cloud.heat.stack(template(False)) as stack:
        before = cloud.heat.outputs(stack)
        ports = port_ids(cloud, before)
        cloud.heat.update(stack, template(True))
        return observe(cloud, before, cloud.heat.outputs(stack), ports)


async def test_the_same_objects_survive_an_update_and_look_alike(lab, hand, stack):
    heat = asyncio.create_task(asyncio.to_thread(under_heat, lab.other))
    try:
        await stack.apply(template(False))
        before = stack.outputs
        ports = port_ids(lab, before)
        await stack.apply(template(True))
        ours = observe(lab, before, stack.outputs, ports)
    finally:
        heats = await heat
    assert ours == heats
    assert ours["survivors"] == {"resized", "ignoring", "grown", "moved"}
