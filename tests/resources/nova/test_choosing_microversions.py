"""Each request goes in a version that can express it, and that the cloud has."""

import pytest

from hearth.cloud.wire import Api
from tests.simulation.site import rows
from tests.support.compute import attachment, booting, port, server, unique, volume
from tests.support.old_cloud import OldCloud
from tests.support.stacks import hot, ref, resource

QUEENS = {Api.COMPUTE: "2.60", Api.VOLUME: "3.50", Api.IMAGE: "2.6"}


def keypair(name):
    return resource("OS::Nova::KeyPair", {"name": name})


async def test_a_keypair_may_be_named_like_an_address(openstack, hand, stack):
    name = f"{unique()}  ops@build.example.json"
    await stack.apply(hot({"key": keypair(name), "vm": server(key_name=ref("key"))}))
    assert (hand.get("server", stack.id("vm"))["key_name"], await stack.drift()) == (name, [])


@pytest.mark.parametrize(
    ("needy", "words"),
    [
        (keypair("ops@example"), ("Property name", "2.92")),
        (keypair("web.1"), ("Property name", "2.92")),
        (
            resource("OS::Nova::ServerGroup", {"rules": {"max_server_per_host": 2}}),
            ("Property rules", "2.64"),
        ),
    ],
)
def test_what_an_old_nova_cannot_do_is_refused_before_any_change(scene, needy, words):
    @scene
    async def _(cloud, stack):
        cloud.faults.newest = dict(QUEENS)
        stack.start(hot({"disk": volume(), "needy": needy | {"depends_on": "disk"}}))
        message = (await stack.stuck()).message
        assert (all(word in message for word in words), stack.writes) == (True, []), message


@pytest.fixture
def queens(openstack):
    with OldCloud(openstack, "queens") as old:
        yield old


async def test_a_server_lives_its_life_on_queens(queens, openstack, hand, stacks):
    def template(tag):
        theirs = {"volume_id": doomed, "boot_index": -1, "delete_on_termination": True}
        vm = server(
            image=None,
            block_device_mapping_v2=[
                {"image": "cirros", "volume_size": 1, "delete_on_termination": True},
                theirs,
            ],
            networks=[{"network": "private", "tag": tag}, {"network": "private", "tag": "back"}],
            key_name=ref("key"),
            scheduler_hints={"group": ref("group")},
        )
        group = resource("OS::Nova::ServerGroup", {"policies": ["soft-affinity"]})
        return hot(
            {"key": keypair(name), "group": group, "server": vm, "volume": volume(), "link": attachment()}
        )

    def tags():
        listed = hand.call("server", "GET", f"{stack.id('server')}/os-interface")["interfaceAttachments"]
        return sorted(each["tag"] for each in listed)

    doomed, name, stack = hand.volume(), unique(), stacks.new(transport=queens.transport())
    await stack.apply(template("old"))
    await stack.apply(template("new"))
    assert (tags(), await stack.drift()) == (["back", "new"], [])
    assert hand.actions(stack.id("server")).count("detach_interface") == 1
    await stack.delete()
    assert hand.get("volume", doomed) is None


@pytest.mark.parametrize(
    ("newest", "more", "words"),
    [("2.72", {}, None), ("2.65", {}, "2.72 (Stein)"), ("2.72", {"personality": {"/a": "b"}}, "personality")],
)
def test_a_port_with_guaranteed_bandwidth_takes_a_later_version(scene, newest, more, words):
    @scene
    async def _(cloud, stack):
        cloud.faults.newest[Api.COMPUTE] = newest
        await stack.apply(hot({"port": port()}))
        rows(cloud)["ports", stack.id("port")]["_guarantees_bandwidth"] = True
        stack.start(hot({"port": port(), "vm": server(networks=[{"port": ref("port")}], **more)}))
        if words:
            assert words in (await stack.stuck()).message
        else:
            await stack.done()
        assert len(cloud.inventory()["servers"]) == (0 if words else 1)


def test_files_can_be_put_in_a_server_that_boots_from_a_volume(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(
            hot({"vm": booting({"image": "cirros", "volume_size": 1}, personality={"/a": "b"})})
        )


async def test_nova_takes_a_port_with_guaranteed_bandwidth(lab, stacks):
    stack, policy = stacks.new(admin=True), resource("OS::Neutron::QoSPolicy")
    net = resource("OS::Neutron::Net")
    subnet = resource("OS::Neutron::Subnet", {"network": ref("net"), "cidr": "10.1.0.0/24"})
    resources = {
        "policy": policy,
        "net": net,
        "subnet": subnet,
        "port": port(network=ref("net"), qos_policy=ref("policy")),
    }
    await stack.apply(hot(resources))
    rules = f"/qos/policies/{stack.id('policy')}/minimum_bandwidth_rules"
    rule = lab.post("network", rules, {"minimum_bandwidth_rule": {"min_kbps": 1000}}, admin=True)
    stack.start(hot(resources | {"vm": server(networks=[{"port": ref("port")}])}))
    blocker = await stack.stuck()
    lab.delete("network", f"{rules}/{rule['minimum_bandwidth_rule']['id']}", admin=True)
    assert "No valid host" in blocker.message  # the lab's host has no bandwidth to give
