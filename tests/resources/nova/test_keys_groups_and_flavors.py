import pytest
from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from hearth.cloud.wire import Api
from hearth.sandbox.openstack import FaultEffect
from tests.engine.templates import names, net
from tests.simulation.site import call
from tests.support.compute import attachment, drifted, has, holders, repair, server, unique, volume
from tests.support.scenery import SERVER
from tests.support.stacks import attr, hot, ref, resource


def ssh_text(private_key):
    forms = serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH
    return private_key.public_key().public_bytes(*forms).decode()


def public_key():
    return ssh_text(Ed25519PrivateKey.generate())


def keypair(name, **properties):
    outputs = {"id": ref("key"), "public": attr("key", "public_key"), "private": attr("key", "private_key")}
    return hot({"key": resource("OS::Nova::KeyPair", {"name": name, **properties})}, outputs)


def group(**properties):
    return resource("OS::Nova::ServerGroup", properties)


async def test_a_key_is_generated_replaced_under_its_name_retained_and_adopted(openstack, hand, stacks):
    name, given, first, second = unique(), public_key(), stacks.new(), stacks.new()
    await first.apply(keypair(name, save_private_key=True))
    private = serialization.load_pem_private_key(first.outputs["private"].encode(), None)
    assert first.report().outputs["private"].secret
    assert first.outputs["public"] == hand.get("keypair", name)["public_key"]
    assert first.outputs["public"].startswith(ssh_text(private))

    await first.apply(keypair(name, public_key=given))
    assert first.outputs == {"id": name, "public": given, "private": ""}
    await first.delete(retain=True)
    await second.apply(keypair(name, public_key=given), adopt={"key": name})
    assert hand.get("keypair", name)["public_key"] == given
    assert (await second.drift(), second.writes) == ([], [])


async def test_someone_elses_key_of_the_same_name_is_never_touched(openstack, hand, stack):
    name, theirs = unique(), public_key()
    hand.make("keypair", name=name, public_key=theirs)
    stack.start(keypair(name, public_key=theirs))
    assert holders(await stack.stuck()) == [("keypair", name)]
    hand.remove("keypair", name)
    await stack.done()

    hand.remove("keypair", name)
    hand.make("keypair", name=name, public_key=(later := public_key()))
    assert drifted(await stack.drift()) == {("key", "")}
    await stack.delete()
    assert hand.get("keypair", name)["public_key"] == later


async def test_an_admin_gives_a_certificate_to_a_user_by_name(lab, hand, stacks):
    name, stack = unique(), stacks.new(admin=True)
    await stack.apply(keypair(name, type="x509", user=lab.account.entry["auth"]["username"]))
    found = hand.get("keypair", name)
    assert found["type"] == "x509"
    assert x509.load_pem_x509_certificate(found["public_key"].encode()).public_key().key_size == 2048


async def test_a_group_is_replaced_adopted_and_held_by_a_foreign_member(openstack, hand, stacks):
    first, second = stacks.new(), stacks.new()
    member = server(scheduler_hints={"group": ref("group")})
    await first.apply(hot({"group": group(name="pair", rules={"max_server_per_host": 2}), "server": member}))
    old = first.id("group")
    has(hand.get("server_group", old), name="pair", policy="anti-affinity", members=[first.id("server")])
    has(hand.get("server_group", old), rules={"max_server_per_host": 2})
    assert await first.drift() == []

    template = hot({"group": group(name="pair", policies=["soft-affinity"])})
    await first.apply(template)
    new = first.id("group")
    assert (hand.get("server_group", old), hand.get("server_group", new)["policy"]) == (None, "soft-affinity")
    await first.delete(retain=True)
    await second.apply(template, adopt={"group": new})

    foreign = hand.server(hints={"group": new})
    second.start_delete()
    assert holders(await second.stuck()) == [("server", foreign)]
    hand.remove("server", foreign)
    await second.done()


async def test_a_private_flavor_is_changed_repaired_replaced_and_adopted(openstack, hand, stacks):
    name, first, second = unique(), stacks.new(admin=True), stacks.new(admin=True)

    def template(**changes):
        given = {"name": name, "ram": 64, "vcpus": 1, "swap": 0, "is_public": False} | changes
        outputs = {each: attr("flavor", each) for each in ("is_public", "extra_specs")}
        return hot({"flavor": resource("OS::Nova::Flavor", given)}, outputs)

    await first.apply(template(extra_specs={"a": 1, "b": "2"}, ephemeral=1))
    old = first.id("flavor")
    assert first.outputs == {"is_public": False, "extra_specs": {"a": "1", "b": "2"}}
    assert hand.get("flavor", old) is None

    changed = {"extra_specs": {"a": "3"}, "tenants": [openstack.account.entry["auth"]["project_name"]]}
    await first.apply(template(**changed, ephemeral=1))
    has(
        hand.get("flavor", old), name=name, ram=64, extra_specs={"a": "3"}, **{"OS-FLV-EXT-DATA:ephemeral": 1}
    )
    assert await first.drift() == []
    hand.admin.act("flavor", old, "removeTenantAccess", {"tenant": openstack.project_id})
    assert drifted(await first.drift()) == {("flavor", "tenants")}
    await repair(first)
    assert hand.get("flavor", old)

    await first.apply(template(**changed, flavorid=name, ram=128))
    assert hand.get("flavor", name)["ram"] == 128
    await first.delete(retain=True)
    await second.apply(template(**changed, flavorid=name, ram=128), adopt={"flavor": name})
    await second.delete()
    assert [hand.admin.get("flavor", each) for each in (old, name)] == [None, None]


async def test_lost_replies_make_nothing_twice_and_take_nothing_foreign(simulated, hand, stacks):
    stack, admin = stacks.new(), stacks.new(admin=True)
    twin = hand.make("server_group", name="twin", policy="anti-affinity")
    paths = ["/os-keypairs", "/os-server-groups", "/servers", "/servers/*/os-volume_attachments", "/volumes"]
    paths += ["/flavors", "/types", "/images"]
    rules = [simulated.faults.on(FaultEffect.DROP_REPLY, None, "POST", path) for path in paths]
    rules.append(simulated.faults.on(FaultEffect.DROP_REPLY, Api.IMAGE, "POST", "/images/*/import"))
    image = {"location": "http://127.0.0.1/disk", "disk_format": "raw", "container_format": "bare"}
    admin.start(
        hot(
            {
                "flavor": resource("OS::Nova::Flavor", {"ram": 64, "vcpus": 1}),
                "type": resource("OS::Cinder::VolumeType", {"name": "fast"}),
            }
        )
    )
    resources = {"key": resource("OS::Nova::KeyPair", {"name": "key"}), "group": group(name="twin")}
    resources |= {"server": server(), "volume": volume(), "link": attachment()}
    await stack.apply(hot(resources | {"image": resource("OS::Glance::WebImage", image)}))
    await admin.done()

    assert all(rule.hits for rule in rules)
    posted = [call.path for call in (*stack.writes, *admin.writes) if call.method == "POST"]
    assert len(posted) == len(set(posted)) == len(rules)
    assert stack.id("group") != twin
    admin.start_delete()
    await stack.delete()
    assert hand.get("server_group", twin)


@pytest.mark.parametrize("policies", [[], ["affinity", "anti-affinity"]])
async def test_a_group_needs_exactly_one_policy(stack, policies):
    stack.start(hot({"group": group(policies=policies)}))
    assert "exactly one policy" in (await stack.stuck()).message


def test_an_unrelated_refusal_does_not_replace_a_server_whose_group_is_gone(scene):
    grouped = {
        "group": resource("OS::Nova::ServerGroup", {"policies": ["affinity"]}),
        "vm": resource("OS::Nova::Server", SERVER | {"scheduler_hints": {"group": ref("group")}}),
    }

    @scene
    async def _(cloud, stack):
        await stack.apply(hot(grouped))
        old = stack.id("vm")
        call(cloud, Api.COMPUTE, "DELETE", f"/os-server-groups/{stack.id('group')}")
        cloud.faults.on(FaultEffect.ERROR_BEFORE, Api.NETWORK, "POST", "/networks", status=400)
        stack.start(hot(grouped | {"net": resource("OS::Neutron::Net", depends_on=["vm", "group"])}))
        await stack.until(lambda report: report.complete)
        assert [server["id"] for server in cloud.inventory()["servers"]] == [old]


async def test_another_user_of_the_project_deletes_all_but_a_keypair(simulated, stack):
    await stack.apply(hot({"net": net(), "key": resource("OS::Nova::KeyPair", {"name": "ops"})}))
    simulated.simulator.add_user("successor")
    theirs = simulated.server.clouds_yaml("successor").replace("successor:", "demo:", 1)
    first, stack.transport = stack.transport, simulated.transport(theirs)
    stack.engine.reconnect()
    stack.start_delete()
    report = await stack.until(lambda report: report.remaining == 1 and report.blockers and report)
    assert [(each.path, each.reason) for each in report.blockers] == [("key", "CloudMismatch")]
    stack.transport = first
    stack.engine.reconnect()
    await stack.done()
    assert names(simulated, "networks") == simulated.inventory()["keypairs"] == []
