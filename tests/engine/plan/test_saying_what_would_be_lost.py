"""Under the default policy, an update waits for whatever cannot be had back, and its plan names that."""

from hearth.engine.model.goals import Approval
from tests.support.compute import booting, server, unique, volume
from tests.support.stacks import attr, hot, resource

ADDRESS = resource("OS::Neutron::FloatingIP", {"floating_network": "public"})


def router(**properties):
    return resource("OS::Neutron::Router", properties)


async def losses(stack, resources):
    plan = await stack.plan(hot(resources), approval=Approval.DATA_LOSS)
    assert all(each.gated is each.loses_data is bool(each.loses) for each in plan.changes)
    return {each.path: each.loses for each in plan.changes if each.loses}


async def test_a_renamed_floating_ip_keeps_its_address_until_that_is_approved(openstack, stack):
    await stack.apply(hot({"old": ADDRESS}, {"address": attr("old", "floating_ip_address")}))
    address, writes = stack.outputs["address"], len(stack.writes)
    stack.start(hot({"new": ADDRESS}), approval=Approval.DATA_LOSS)
    plan = await stack.awaited_plan()
    assert [(each.path, each.loses) for each in plan.changes if each.gated] == [
        ("old", f"its public address {address}")
    ]
    assert len(stack.writes) == writes
    await stack.apply(hot({"new": ADDRESS}), approval=Approval.DATA_LOSS, approve=plan.id)


async def test_each_kind_of_loss_is_named_and_nothing_else_waits(openstack, stack):
    gateway = {"network": "public"}
    resources = {
        "password": resource("OS::Heat::RandomString"),
        "key": resource("OS::Nova::KeyPair", {"name": unique(), "save_private_key": True}),
        "disk": volume(),
        "router": router(external_gateway_info=gateway),
        "inner router": router(),
        "port": resource("OS::Neutron::Port", {"network": "private"}),
        "kept": ADDRESS | {"deletion_policy": "Retain"},
    }
    await stack.apply(hot(resources, {"gateway": attr("router", "external_gateway_info")}))
    outside = f"its public address {stack.outputs['gateway']['external_fixed_ips'][0]['ip_address']}"
    assert await losses(stack, {}) == {
        "password": "its generated value",
        "key": "its generated key",
        "disk": "its data",
        "router": outside,
    }
    assert await losses(stack, resources | {"router": router(external_gateway_info=gateway, name="x")}) == {}
    salted = resource("OS::Heat::RandomString", {"salt": "new"})
    assert await losses(stack, resources | {"router": router(), "password": salted}) == {
        "router": outside,
        "password": "its generated value",
    }
    await stack.apply(hot(resources | {"kept": ADDRESS}))


async def test_an_address_on_an_external_network_is_a_public_one(openstack, stacks):
    def port(**properties):
        return resource("OS::Neutron::Port", {"network": "public", **properties})

    stack = stacks.new(admin=True)
    await stack.apply(hot({"port": port()}, {"address": attr("port", "fixed_ips", 0, "ip_address")}))
    lost = {"port": f"its public address {stack.outputs['address']}"}
    assert await losses(stack, {}) == lost
    assert await losses(stack, {"port": port(no_fixed_ips=True)}) == lost
    assert await losses(stack, {"port": port(name="renamed")}) == {}


async def test_a_server_loses_the_public_address_of_a_port_that_it_drops(simulated, stacks):
    (inside,) = simulated.get("network", "/networks", {"name": "private"})["networks"]
    stack, public, private = stacks.new(admin=True), {"network": "public"}, {"network": inside["id"]}
    await stack.apply(hot({"server": server(networks=[public, private])}))
    assert await losses(stack, {"server": server(networks=[public])}) == {}
    assert (await losses(stack, {"server": server(networks=[private])}))["server"].startswith(
        "its public address"
    )


async def test_a_flavors_ephemeral_disk_counts_beside_a_boot_volume(openstack, hand, stack):
    fields = {"name": unique(), "ram": 64, "vcpus": 1, "disk": 0, "OS-FLV-EXT-DATA:ephemeral": 1}
    flavor, root = hand.admin.make("flavor", **fields), hand.volume(imageRef=hand.image_id())
    await stack.apply(hot({"server": booting({"volume_id": root, "boot_index": 0}, flavor=flavor)}))
    assert await losses(stack, {}) == {"server": "its flavor's ephemeral disk"}


async def test_retain_does_not_keep_a_generated_secret(stack):
    def secrets(length):
        kept = {"deletion_policy": "Retain"}
        return {
            "password": resource("OS::Heat::RandomString", {"length": length}, **kept),
            "key": resource("OS::Nova::KeyPair", {"name": f"key{length}", "save_private_key": True}, **kept),
        }

    await stack.apply(hot(secrets(12)))
    lost = {"password": "its generated value", "key": "its generated key"}
    assert (await losses(stack, secrets(13)), await losses(stack, {})) == (lost, lost)
