"""A literal name that one of the Stack's own resources has too."""

import asyncio

import pytest

from hearth.cloud.wire import Api
from hearth.engine.plan import namesakes
from hearth.sandbox.openstack import FaultEffect
from tests.engine.templates import group
from tests.simulation.site import call
from tests.support.compute import server, unique, volume
from tests.support.scenery import neighbour, strikes
from tests.support.stacks import hot, resource

ROUTER = resource("OS::Neutron::Router", {"external_gateway_info": {"network": "public"}})
SCOPE = {"name": "x", "ip_version": 4}
# By kind: a resource named x, and one that gives that name.
PAIRS = {
    "network": (
        resource("OS::Neutron::Net", {"name": "x"}),
        resource("OS::Neutron::Port", {"network": "x"}),
    ),
    "security_group": (
        resource("OS::Neutron::SecurityGroup", {"name": "x"}),
        resource("OS::Neutron::Port", {"network": "private", "security_groups": ["x"]}),
    ),
    "address_scope": (
        resource("OS::Neutron::AddressScope", SCOPE),
        resource("OS::Neutron::SubnetPool", {"prefixes": ["10.64.0.0/16"], "address_scope": "x"}),
    ),
    "volume": (volume(name="x"), volume(source_volid="x")),
}
EXISTING = {
    "network": (Api.NETWORK, "/networks", {"name": "x"}),
    "security_group": (Api.NETWORK, "/security-groups", {"name": "x"}),
    "address_scope": (Api.NETWORK, "/address-scopes", SCOPE),
    "volume": (Api.VOLUME, "/volumes", {"name": "x", "size": 1}),
}


def after(other, definition):
    return definition | {"depends_on": other}


async def made_by_hand(cloud, kind):
    api, path, fields = EXISTING[kind]
    made = call(cloud, api, "POST", path, {kind: fields})[kind]["id"]
    await asyncio.sleep(30)  # A volume must be available.
    return made


def meant(stack, kind, path="user"):
    return stack.record(path).pins[f"{kind}:x"]


@pytest.mark.parametrize("order", [{"depends_on": "router"}, {}], ids=["later", "unordered"])
async def test_the_clouds_public_network_wins_over_the_stacks_own(openstack, stack, order):
    resources = {"router": ROUTER, "dmz": resource("OS::Neutron::Net", {"name": "public"}, **order)}
    await stack.apply(hot(resources))
    router = openstack.get("network", f"/routers/{stack.id('router')}")["router"]
    assert router["external_gateway_info"]["network_id"] != stack.id("dmz")

    before = stack.ids()
    await stack.crash()
    await stack.done()
    await stack.apply(hot(resources | {"second": ROUTER}))
    assert stack.ids().items() > before.items()
    assert stack.record("second").pins == stack.record("router").pins


@pytest.mark.parametrize("kind", PAIRS)
@pytest.mark.parametrize("later", [True, False])
def test_an_object_that_exists_wins_over_one_that_is_not_made_first(scene, kind, later):
    own, user = PAIRS[kind]

    @scene
    async def _(cloud, stack):
        existing = await made_by_hand(cloud, kind)
        template = hot({"own": after("user", own) if later else own, "user": user})
        await stack.apply(template)
        assert meant(stack, kind) == existing
        await stack.apply(template, replace=frozenset({f"user@{stack.id('user')}"}))
        assert meant(stack, kind) == existing


@pytest.mark.parametrize("kind", PAIRS)
@pytest.mark.parametrize("ordered", [True, False])
def test_without_another_the_name_means_the_stacks_own_even_after_a_lost_reply(scene, kind, ordered):
    own, user = PAIRS[kind]

    @scene
    async def _(cloud, stack):
        lost = cloud.faults.on(FaultEffect.HOLD_REPLY, EXISTING[kind][0], "POST", EXISTING[kind][1])
        stack.start(hot({"own": own, "user": after("own", user) if ordered else user}))
        await strikes(lost)
        await stack.crash()
        await stack.done()
        assert meant(stack, kind) == stack.id("own")


@pytest.mark.parametrize("kind", PAIRS)
def test_a_namesake_that_the_template_puts_first_makes_the_name_ambiguous(scene, kind):
    own, user = PAIRS[kind]

    @scene
    async def _(cloud, stack):
        existing = await made_by_hand(cloud, kind)
        stack.start(hot({"own": own, "user": after("own", user)}))
        blocker = await stack.stuck()
        assert (blocker.path, blocker.reason) == ("user", "ReferenceNotFound")
        assert "ambiguous" in blocker.message and existing in blocker.message
        assert not stack.writes


@pytest.mark.parametrize("kind", PAIRS)
def test_a_name_that_only_a_later_resource_has_is_refused_before_any_change(scene, kind):
    own, user = PAIRS[kind]

    @scene
    async def _(cloud, stack):
        stack.start(hot({"own": after("user", own), "user": user, "other": volume()}))
        blocker = await stack.stuck()
        assert blocker.reason == "ReferenceNotFound" and "own is to have that name" in blocker.message
        assert not stack.writes
        existing = await made_by_hand(cloud, kind)
        await stack.done()
        assert meant(stack, kind) == existing


def test_a_resource_may_give_its_own_name_for_another_object(scene):
    @scene
    async def _(cloud, stack):
        original = await made_by_hand(cloud, "volume")
        await stack.apply(hot({"user": volume(name="x", source_volid="x")}))
        assert meant(stack, "volume") == original


def test_of_two_namesakes_the_one_that_comes_first_is_meant(scene):
    own, user = PAIRS["network"]

    @scene
    async def _(cloud, stack):
        template = hot({"first": own, "user": after("first", user), "last": after("user", own)})
        await stack.apply(template)
        await stack.apply(template, replace=frozenset({f"first@{stack.id('first')}"}))
        assert meant(stack, "network") == stack.id("first")


def test_the_order_counts_across_nested_stacks(scene):
    own, user = PAIRS["network"]
    files = {"own.yaml": hot({"net": own}), "user.yaml": hot({"port": user})}

    @scene
    async def _(cloud, stack):
        existing = await made_by_hand(cloud, "network")
        stack.start(hot({"a": resource("own.yaml"), "b": resource("user.yaml", depends_on="a")}), files=files)
        assert "ambiguous" in (await stack.stuck()).message
        template = hot({"a": resource("own.yaml", depends_on="b"), "b": resource("user.yaml")})
        await stack.apply(template, files=files)
        assert meant(stack, "network", "b/port") == existing


def test_each_member_of_a_group_means_its_own_at_a_cost_that_does_not_grow(scene, monkeypatch):
    own, user = PAIRS["network"]
    files, steps = {"member.yaml": hot({"own": own, "user": after("own", user)})}, []
    monkeypatch.setattr(namesakes, "checkpoint", lambda: steps.append(None))

    @scene
    async def _(cloud, stack):
        await stack.apply(hot({"all": group(30, resource("member.yaml"))}), files=files)
        assert all(meant(stack, "network", f"all/{n}/user") == stack.id(f"all/{n}/own") for n in range(30))
        assert 0 < len(steps) < 30 * 20


def test_two_stacks_of_one_template_each_mean_their_own(scene):
    own, user = PAIRS["network"]

    @scene
    async def _(cloud, stack):
        for each in (stack, neighbour(stack)):
            await each.apply(hot({"own": own, "user": user, "second": after("own", user)}))
            assert meant(each, "network") == meant(each, "network", "second") == each.id("own")


def test_a_new_resource_means_what_the_others_mean_though_a_namesake_has_appeared(scene):
    own, user = PAIRS["network"]

    @scene
    async def _(cloud, stack):
        await stack.apply(hot({"own": own, "user": user}))
        await made_by_hand(cloud, "network")
        await stack.apply(hot({"own": own, "user": user, "new": user}))
        assert meant(stack, "network", "new") == stack.id("own")


@pytest.mark.parametrize(
    "left", [{}, {"own": resource("OS::Neutron::Net", {"name": "y"})}], ids=["dropped", "renamed"]
)
def test_a_namesake_that_the_template_no_longer_has_makes_nothing_ambiguous(scene, left):
    own, user = PAIRS["network"]

    @scene
    async def _(cloud, stack):
        existing = await made_by_hand(cloud, "network")
        await stack.apply(hot({"own": own}))
        await stack.apply(hot({"user": user, **left}))
        assert meant(stack, "network") == existing


def test_a_shared_subnet_wins_over_the_stacks_own(scene):
    subnet = {"name": "public-subnet", "network": "private", "cidr": "10.9.0.0/24"}
    address = {"floating_network": "public", "floating_subnet": "public-subnet"}

    @scene
    async def _(cloud, stack):
        await stack.apply(
            hot(
                {
                    "own": resource("OS::Neutron::Subnet", subnet),
                    "user": resource("OS::Neutron::FloatingIP", address),
                }
            )
        )
        assert stack.record("user").pins["subnet:public-subnet"] != stack.id("own")


def test_an_object_to_adopt_is_no_rival_of_its_resource(scene):
    own, user = PAIRS["network"]

    @scene
    async def _(cloud, stack):
        existing = await made_by_hand(cloud, "network")
        await stack.apply(hot({"own": own, "user": after("own", user)}), adopt={"own": existing})
        assert meant(stack, "network") == stack.id("own") == existing


def test_a_name_that_the_cloud_keeps_unique_costs_no_look_up(scene):
    name = unique()

    @scene
    async def _(cloud, stack):
        await stack.apply(
            hot({"key": resource("OS::Nova::KeyPair", {"name": name}), "vm": server(key_name=name)})
        )
        created = next(at for at, each in enumerate(stack.calls) if each.method == "POST")
        assert stack.calls[created].path == "/os-keypairs"
        assert sum(name in each.path for each in stack.calls[:created]) == 1, "only the one before its create"
