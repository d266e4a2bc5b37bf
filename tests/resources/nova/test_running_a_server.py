import base64
import re

from hearth.cloud.markers import marker_of
from hearth.cloud.wire import Api
from hearth.engine.model.goals import Approval
from hearth.sandbox.openstack import FaultEffect
from tests.support.compute import (
    attachment,
    booting,
    drifted,
    has,
    port,
    repair,
    server,
    unique,
    volume,
)
from tests.support.stacks import attr, hot, ref, resource

SCRIPT = "#!/bin/sh\necho hello\n"
ON_PRIVATE = [{"network": "private"}]


def user_data(hand, server_id):
    return base64.b64decode(hand.admin.get("server", server_id)["OS-EXT-SRV-ATTR:user_data"]).decode()


def addresses(hand, server_id):
    return {each["fixed_ips"][0]["ip_address"]: each["id"] for each in hand.ports(server_id)}


async def test_a_server_is_made_as_written_and_tells_its_addresses(openstack, hand, stack):
    key, long_name = unique(), "s" * 60
    extras = {"allowed_address_pairs": [{"ip_address": "10.9.0.0/24"}]}
    resources = {
        "key": resource("OS::Nova::KeyPair", {"name": key}),
        "group": resource("OS::Neutron::SecurityGroup"),
        "server": server(
            name="web",
            key_name=ref("key"),
            security_groups=[ref("group")],
            networks=[
                {"uuid": "private", "fixed_ip": "10.0.7.1", "tag": "front"},
                {"subnet": "private-subnet", "fixed_ip": "10.0.7.2", "port_extra_properties": extras},
            ],
            metadata={"role": "web", "ports": [80, 443]},
            tags=["b", "a"],
            config_drive=True,
            diskConfig="AUTO",
            availability_zone="nova",
            user_data=SCRIPT,
            user_data_format="RAW",
        ),
        long_name: server(
            networks=None,
            personality={"/etc/motd": "hello"},
        ),
    }
    names = ("name", "networks", "first_address", "addresses", "tags", "accessIPv4", "console_urls")
    await stack.apply(hot(resources, {name: attr("server", name) for name in names}))

    found = hand.get("server", stack.id("server"))
    has(found, name="web", status="ACTIVE", key_name=key, config_drive="True")
    has(found, metadata={"role": "web", "ports": "[80, 443]"}, **{"OS-DCF:diskConfig": "AUTO"})
    assert user_data(hand, found["id"]) == SCRIPT
    first, second = sorted(hand.ports(found["id"]), key=lambda each: each["fixed_ips"][0]["ip_address"])
    has(first, name="", security_groups=[stack.id("group")])
    has(second, name="server-port-1", security_groups=[stack.id("group")])
    assert second["allowed_address_pairs"][0]["ip_address"] == "10.9.0.0/24"

    outputs, both = stack.outputs, ["10.0.7.1", "10.0.7.2"]
    has(outputs, name="web", first_address="10.0.7.1", accessIPv4="")
    assert sorted(outputs["tags"]) == ["a", "b"]
    assert outputs["networks"] == {"private": both, first["network_id"]: both}
    assert [(each["addr"], each["port"]) for each in outputs["addresses"]["private"]] == [
        ("10.0.7.1", first["id"]),
        ("10.0.7.2", second["id"]),
    ]
    assert outputs["addresses"][first["network_id"]][0]["subnets"][0]["name"] == "private-subnet"
    assert outputs["console_urls"]["novnc"].startswith("No novnc console")

    assert re.fullmatch(r"te-s{37}-[a-z0-9]{12}", hand.get("server", stack.id(long_name))["name"])
    assert [each["network_id"] for each in hand.ports(stack.id(long_name))] == [first["network_id"]]
    assert await stack.drift() == []


async def test_a_server_is_changed_in_place_and_its_drift_repaired(openstack, hand, stack):
    def template(**changes):
        given = {
            "networks": ON_PRIVATE,
            "user_data_format": "RAW",
            "metadata": {"a": "1", "b": "2"},
        } | changes
        return hot(
            {"port": port(), "server": server(**given)}, {"networks": attr("server", "networks", "private")}
        )

    await stack.apply(template(tags=["old"], user_data="one"))
    server_id = stack.id("server")
    changed = {
        "name": "renamed",
        "metadata": {"a": "3"},
        "tags": ["new"],
        "flavor": "m1.small",
        "admin_pass": "s3cret-word",
        "networks": [{"port": ref("port")}],
        "user_data": "two",
        "user_data_update_policy": "REBUILD",
    }
    await stack.apply(template(**changed))

    found = hand.get("server", server_id)
    has(found, name="renamed", metadata={"a": "3"}, tags=["new"], status="ACTIVE")
    assert found["flavor"]["original_name"] == "m1.small"
    assert addresses(hand, server_id) == {stack.outputs["networks"][0]: stack.id("port")}
    assert user_data(hand, server_id) == "two"
    actions = hand.actions(server_id)
    assert [actions.count(name) for name in ("resize", "confirmResize", "rebuild", "changePassword")] == [
        1
    ] * 4
    assert stack.ids() == {"server": server_id, "port": stack.id("port")}
    assert await stack.drift() == []

    hand.change("server", server_id, name="tampered")
    hand.call("server", "POST", f"{server_id}/metadata", {"metadata": {"extra": "x"}})
    hand.call("server", "DELETE", f"{server_id}/tags/new")
    hand.unplug(server_id, stack.id("port"))
    assert drifted(await stack.drift()) == {
        ("server", name) for name in ("name", "metadata", "tags", "networks")
    }
    await repair(stack)
    has(hand.get("server", server_id), name="renamed", metadata={"a": "3"}, tags=["new"])
    assert list(addresses(hand, server_id).values()) == [stack.id("port")]
    assert marker_of(hand.raw("server", server_id))


async def test_interfaces_that_stay_in_the_template_stay_plugged_in(openstack, hand, stack):
    async def apply(*networks):
        await stack.apply(hot({"server": server(networks=list(networks) or None)}))
        return addresses(hand, stack.id("server"))

    def at(address):
        return {"network": "private", "fixed_ip": address}

    first = await apply(at("10.0.8.1"), at("10.0.8.2"), *ON_PRIVATE)
    server_id, (drawn,) = stack.id("server"), first.keys() - {"10.0.8.1", "10.0.8.2"}
    second = await apply(at(drawn), at("10.0.8.2"), at("10.0.8.3"))
    assert second == {drawn: first[drawn], "10.0.8.2": first["10.0.8.2"], "10.0.8.3": second["10.0.8.3"]}
    assert second["10.0.8.3"] not in first.values()
    assert await apply(*ON_PRIVATE) == {drawn: first[drawn]}
    (chosen,) = (await apply()).values()
    assert chosen != first[drawn]
    assert await apply({"allocate_network": "none"}) == {}
    assert stack.ids() == {"server": server_id}


async def test_a_replacement_takes_over_the_address_the_port_and_the_data_volume(openstack, hand, stack):
    def template(script):
        networks = [{"port": ref("port")}, {"network": "private", "fixed_ip": "10.0.9.1"}]
        made = server(networks=networks, user_data=script)
        return hot({"port": port(), "volume": volume(), "server": made, "link": attachment()})

    await stack.apply(template("#!/bin/sh\none"))
    before = stack.ids()
    await stack.apply(template("#!/bin/sh\ntwo"))

    assert hand.get("server", before["server"]) is None
    assert all(stack.id(path) == before[path] for path in ("port", "volume", "link"))
    taken = addresses(hand, stack.id("server"))
    assert "10.0.9.1" in taken and before["port"] in taken.values()
    assert hand.users(before["volume"]) == [stack.id("server")]
    assert await stack.drift() == []


async def test_a_server_keeps_its_volume_while_its_replacement_cannot_be_made(openstack, hand, stack):
    def template(**more):
        disk = {"volume_id": ref("volume"), "boot_index": -1, "delete_on_termination": True}
        return hot({"volume": volume(), "server": server(block_device_mapping_v2=[disk], **more)})

    await stack.apply(template())
    first = stack.ids()
    stack.start(template(availability_zone="nowhere"))
    assert "no availability zone nowhere" in (await stack.stuck()).message
    assert hand.users(first["volume"]) == [first["server"]]

    await stack.apply(template())
    assert stack.ids() == first
    assert hand.volumes(first["server"]) == {first["volume"]: True}
    assert hand.users(first["volume"]) == [first["server"]]


async def test_a_floating_ip_follows_its_entry_and_is_left_to_its_owner(openstack, hand, stack):
    public = openstack.get("network", "/networks", {"name": "public"})["networks"][0]["id"]
    address = hand.make("floatingip", floating_network_id=public)
    entry = {"subnet": ref("subnet"), "floating_ip": address}
    resources = {
        "net": resource("OS::Neutron::Net"),
        "subnet": resource("OS::Neutron::Subnet", {"network": ref("net"), "cidr": "10.5.0.0/24"}),
        "router": resource("OS::Neutron::Router", {"external_gateway_info": {"network": "public"}}),
        "way": resource("OS::Neutron::RouterInterface", {"router": ref("router"), "subnet": ref("subnet")}),
        "server": server(networks=[entry]),
    }
    await stack.apply(hot(resources, {"addresses": attr("server", "addresses")}))

    found = hand.get("floatingip", address)
    assert [found["port_id"]] == [each["id"] for each in hand.ports(stack.id("server"))]
    floating, _ = stack.outputs["addresses"][stack.id("net")]
    has(floating, addr=found["floating_ip_address"], **{"OS-EXT-IPS:type": "floating"})
    assert await stack.drift() == []
    await stack.delete()
    assert hand.get("floatingip", address)["port_id"] is None


async def test_a_retained_server_is_adopted_with_its_port_and_its_boot_volume(openstack, hand, stacks):
    disk = {"image": "cirros", "volume_size": 1, "delete_on_termination": True}
    resources = {
        "server": booting(disk, networks=ON_PRIVATE, tags=["a"]),
        "volume": volume(),
        "link": attachment(),
    }
    first, second = stacks.new(), stacks.new()
    await first.apply(hot(resources))
    ids = first.ids()
    (part,) = hand.ports(ids["server"])
    await first.delete(retain=True)
    left = {"server": ids["server"], "volume": ids["server/volume-0"], "port": part["id"]}
    assert [marker_of(hand.raw(*each)) for each in left.items()] == [None] * 3
    assert hand.volumes(ids["server"]) == {ids["server/volume-0"]: True, ids["volume"]: False}

    await second.apply(hot(resources), adopt={path: ids[path] for path in resources})
    assert second.ids() == ids
    assert all(marker_of(hand.raw(*each)) for each in left.items())
    assert await second.drift() == []


async def test_a_new_image_rebuilds_the_server_only_once_that_is_approved(openstack, hand, stack, site):
    location = {"location": f"{site}/disk", "disk_format": "raw", "container_format": "bare"}
    image = {"image": resource("OS::Glance::WebImage", location)}
    await stack.apply(hot(image | {"server": server()}))
    server_id = stack.id("server")
    replacing = server(image=ref("image"), image_update_policy="REPLACE")
    assert [change.action for change in (await stack.plan(hot(image | {"server": replacing}))).changes] == [
        "replace"
    ]

    stack.start(hot(image | {"server": server(image=ref("image"))}), approval=Approval.DATA_LOSS)
    plan = await stack.awaited_plan()
    assert [(change.action, change.loses_data) for change in plan.changes] == [("rebuild", True)]
    assert "rebuild" not in hand.actions(server_id)
    stack.amend(approve=plan.id)
    await stack.until(lambda report: report.complete and not report.plan)
    assert hand.get("server", server_id)["image"]["id"] == stack.id("image")


async def test_an_interface_whose_tag_changes_is_plugged_in_again(openstack, hand, stack):
    async def tags_after(first):
        networks = [{"network": "private", **first}, {"port": ref("port"), "tag": "back"}]
        await stack.apply(hot({"port": port(), "server": server(networks=networks)}))
        listed = hand.call("server", "GET", f"{stack.id('server')}/os-interface")["interfaceAttachments"]
        return {each["port_id"]: each["tag"] for each in listed}

    before = await tags_after({"tag": "old"})
    (made,) = before.keys() - {stack.id("port")}
    assert await tags_after({"tag": "new"}) == before | {made: "new"}
    assert await tags_after({}) == before | {made: None}
    assert {call.path.rpartition("/")[2] for call in stack.writes if call.method == "DELETE"} == {made}


async def test_a_password_that_changes_during_a_rebuild_is_set(simulated, hand, stack, site):
    location = {"location": f"{site}/disk", "disk_format": "raw", "container_format": "bare"}
    image = {"image": resource("OS::Glance::WebImage", location)}
    await stack.apply(hot(image | {"server": server(admin_pass="first-word")}))
    with simulated.faults.on(FaultEffect.HOLD_REPLY, Api.COMPUTE, "POST", action="rebuild") as held:
        stack.start(hot(image | {"server": server(image=ref("image"), admin_pass="second-word")}))
        await stack.until(lambda _: held.hits)
        stack.start(hot(image | {"server": server(image=ref("image"), admin_pass="third-word")}))
    await stack.done()
    assert hand.actions(stack.id("server")).count("changePassword") == 1

    await stack.apply(hot(image | {"server": server(admin_pass="fourth-word")}))
    actions = hand.actions(stack.id("server"))
    assert (actions.count("rebuild"), actions.count("changePassword")) == (2, 1)


async def test_the_agents_settings_are_an_attribute(simulated, hand, stacks):
    stack = stacks.new(signal_url="http://127.0.0.1/signals")
    resources = {"polling": server(user_data_format="SOFTWARE_CONFIG"), "plain": server()}
    await stack.apply(hot(resources, {name: attr(name, "os_collect_config") for name in resources}))
    assert stack.outputs["polling"]["request"] == {"metadata_url": stack.record("polling").signal_url}
    assert stack.outputs["plain"] == {}


async def test_a_retired_image_neither_replaces_a_server_nor_holds_its_delete(simulated, stack):
    private = [{"network": "private"}]
    await stack.apply(hot({"vm": server(networks=private)}))
    ids, image = stack.ids(), stack.record("vm").props["image"]
    simulated.delete("image", f"/images/{image}", admin=True)
    await stack.apply(hot({"vm": server(name="renamed", networks=private)}), approval=Approval.DESTRUCTIVE)
    assert (stack.ids(), await stack.drift()) == (ids, [])
    await stack.delete()
    assert simulated.inventory()["servers"] == []
