import pytest

from hearth.cloud.markers import marker_of
from tests.support.operator import hot
from tests.support.stacks import attr, ref, resource

PATIENCE = 120
KINDS = ("networks", "subnets", "servers", "volumes")
NETWORK = {
    "resources": {
        "net": resource("OS::Neutron::Net"),
        "subnet": resource("OS::Neutron::Subnet", {"network": ref("net"), "cidr": "10.61.0.0/24"}),
        "guard": resource("OS::Neutron::SecurityGroup"),
        "rule": resource("OS::Neutron::SecurityGroupRule", {"security_group": ref("guard")}),
    },
    "outputs": {"id": {"value": ref("net")}},
}


def application(network, server, disk):
    properties = {"image": "cirros", "flavor": "m1.tiny", "networks": [{"network": network}]}
    link = {"instance_uuid": ref(server), "volume_id": ref(disk)}
    return {
        server: resource("OS::Nova::Server", properties),
        disk: resource("OS::Cinder::Volume", {"size": 1}),
        "link": resource("OS::Cinder::VolumeAttachment", link),
    }


@pytest.mark.parametrize("openstack", ["lab"], indirect=True)
def test_a_split_with_renames_survives_two_kills(tenant, openstack, operator, proxy, nothing_is_left):
    def objects():
        inventory = openstack.inventory()
        return {each["id"] for kind in KINDS for each in inventory[kind]}

    def marker(call):
        return marker_of(next(iter(call.reply.body.values())))

    files = {"network.yaml": hot(NETWORK)}
    whole = {"network": resource("network.yaml"), **application(attr("network", "id"), "vm", "disk")}
    shop = tenant.stack("shop", {"resources": whole}, files=files)
    shop.ready(PATIENCE)
    before = objects()

    held = [proxy.hold_reply("PUT", "/networks/"), proxy.hold_reply("PUT", "/servers/.*/tags$")]
    shop.edit(
        template={
            "parameters": {"network": {"type": "string"}},
            "resources": application({"get_param": "network"}, "web", "store"),
        },
        parametersFrom=[{"name": "network", "stackOutputRef": {"name": "base", "output": "id"}}],
        moves=[
            {"from": "vm", "to": "web"},
            {"from": "disk", "to": "store"},
            {"from": "network", "toStack": "base", "to": "lan"},
        ],
    )
    template = {
        "resources": {"lan": resource("network.yaml")},
        "outputs": {"id": {"value": attr("lan", "id")}},
    }
    base = tenant.stack(
        "base", template, files=files, moves=[{"fromStack": "shop", "from": "network", "to": "lan"}]
    )
    for call in held:
        assert call.wait(PATIENCE).status < 300
        operator.kill()
        call.release()
        operator.start()
    shop.ready(PATIENCE)
    assert marker(held[0]).ledger == base.ready(PATIENCE)["ledgerId"]
    assert objects() == before

    shop.delete().gone(PATIENCE)
    assert len(before - objects()) == 2
    base.delete().gone(PATIENCE)
    nothing_is_left()
