import asyncio
from dataclasses import replace

from hearth.cloud.wire import Api
from hearth.engine.model.goals import DriftPolicy, Hold
from hearth.sandbox.openstack import FaultEffect, Mishap
from tests.engine.templates import child, group, names, net, port, server, subnet, volume
from tests.support.scenery import routed
from tests.support.stacks import attr, hot, ref, resource
from tests.support.waiting import eventually_async


def network(cidr="10.9.0.0/24", **more):
    return hot({"net": net(name="mine"), "subnet": subnet(cidr=cidr), **more})


async def test_a_broken_new_template_leaves_what_runs_untouched(stack):
    await stack.apply(network())
    ids, writes = stack.ids(), len(stack.writes)
    stack.start(hot({"other": resource("OS::Neutron::Nett")}))
    assert (await stack.stuck()).reason == "InvalidTemplate"
    report = await stack.apply(network())
    assert (stack.ids(), len(stack.writes), report.operation) == (ids, writes, "CREATE")


async def test_reverting_reuses_the_old_copy(simulated, stack):
    def template(cidr):
        return network(cidr, port=port(fixed_ips=[{"subnet": ref("subnet")}]))

    await stack.apply(template("10.9.0.0/24"))
    ids = stack.ids()
    with simulated.faults.forbid(Api.NETWORK, "PUT", "/ports/*"):
        stack.start(template("10.8.0.0/24"))
        assert (await stack.stuck()).path == "port"
    assert len(names(simulated, "subnets")) == 2
    await stack.apply(template("10.9.0.0/24"))
    assert stack.ids() == ids
    assert len(names(simulated, "subnets")) == 1


async def test_reverting_takes_back_an_object_whose_delete_was_refused(simulated, stack):
    await stack.apply(network())
    ids = stack.ids()
    holder = simulated.post("network", "/ports", {"port": {"network_id": ids["net"]}})["port"]
    stack.start(hot({}))
    assert (await stack.stuck()).reason == "InUse"
    await stack.apply(network())
    assert stack.ids() == ids
    simulated.delete("network", f"/ports/{holder['id']}")


async def test_a_failed_extension_can_be_taken_back_though_a_volume_cannot_shrink(simulated, stack):
    await stack.apply(hot({"disk": volume(size=2)}))
    ids = stack.ids()
    simulated.faults.quotas["gigabytes"] = 2
    stack.start(hot({"disk": volume(size=3)}))
    assert (await stack.stuck()).reason == "QuotaExceeded"
    await stack.apply(hot({"disk": volume(size=2)}))
    stack.start(hot({"disk": volume(size=1)}))
    assert "Property size cannot be changed in this way: it is 2 now." in (await stack.stuck()).message
    assert stack.ids() == ids


async def test_an_old_copy_outlives_what_reaches_it_through_values_and_outputs(stack):
    def template(hint):
        user = resource("OS::Neutron::Port", {"network": attr("value", "value")})
        value = resource("OS::Heat::Value", {"value": attr("inner", "id")})
        files = {"net.yaml": child({hint: net()}, outputs={"id": ref(hint)})}
        return {
            "template": hot({"inner": resource("net.yaml"), "value": value, "port": user}),
            "files": files,
        }

    await stack.apply(**template("first"))
    await stack.apply(**template("second"))
    deleted = [event.path for event in stack.events if event.reason == "Deleted"]
    assert deleted == ["port", "inner/first"]
    assert not [event for event in stack.events if event.warning]


async def test_a_renamed_resource_takes_over_an_exclusive_value(simulated, stack):
    def template(name):
        return network(**{name: port(fixed_ips=[{"subnet": ref("subnet"), "ip_address": "10.9.0.9"}])})

    await stack.apply(template("first"))
    await stack.apply(template("second"))
    [only] = simulated.owned("ports")
    assert (only["id"], only["fixed_ips"][0]["ip_address"]) == (stack.id("second"), "10.9.0.9")
    assert not [event for event in stack.events if event.warning]


async def test_a_literal_name_follows_the_stacks_own_object_through_a_replacement(simulated, stack):
    by_name = resource("OS::Neutron::Port", {"network": "mine"})
    await stack.apply(hot({"net": net(name="mine"), "port": by_name}))
    old = stack.id("net")
    await stack.apply(stack.goal.bundle.template, replace=frozenset({f"net@{old}"}))
    [only] = simulated.owned("ports")
    assert only["network_id"] == stack.id("net") != old


async def test_a_name_stays_pinned_when_another_object_takes_it(simulated, stack):
    first = simulated.post("network", "/networks", {"network": {"name": "shared"}})["network"]
    await stack.apply(hot({"port": resource("OS::Neutron::Port", {"network": "shared"})}))
    ids = stack.ids()
    simulated.put("network", f"/networks/{first['id']}", {"network": {"name": "retired"}})
    simulated.post("network", "/networks", {"network": {"name": "shared"}})
    await stack.apply(hot({"port": resource("OS::Neutron::Port", {"network": "shared", "name": "renamed"})}))
    assert stack.ids() == ids


async def test_a_request_to_replace_acts_once_even_where_the_id_stays(stack):
    template = hot(
        {"key": resource("OS::Nova::KeyPair", {"name": "mine"})}, {"key": attr("key", "public_key")}
    )
    await stack.apply(template)
    first = stack.outputs
    await stack.apply(template, replace=frozenset({"key@mine"}))
    second = stack.outputs
    await stack.ledger.flush()
    await stack.crash()
    await stack.done()
    assert first != second == stack.outputs


async def test_a_group_whose_size_is_an_attribute_is_expanded_once_that_is_known(simulated, stack):
    template = hot({"disk": volume(size=2), "nets": group(attr("disk", "size"), net(name="n%index%"))})
    report = await stack.apply(template)
    assert (names(simulated, "networks"), report.total) == (["n0", "n1"], 4)


async def test_a_member_can_be_removed_by_its_reference(simulated, stack):
    await stack.apply(hot({"nets": group(3, net(name="n%index%"))}))
    policies = {
        "removal_policies": [{"resource_list": [stack.id("nets/1")]}],
        "removal_policies_mode": "update",
    }
    template = hot({"nets": group(3, net(name="n%index%"), properties=policies)})
    await stack.apply(template)
    await stack.apply(template, interval=5.0)
    assert names(simulated, "networks") == ["n0", "n2", "n3"]


async def test_a_resources_own_description_stands_in_for_the_property(simulated, stack):
    note = {"description": "from the resource"}
    await stack.apply(
        hot({"plain": volume() | note, "given": volume(description="from the property") | note})
    )
    found = {each["id"]: each["description"] for each in simulated.owned("volumes")}
    assert found == {stack.id("plain"): "from the resource", stack.id("given"): "from the property"}


async def test_an_immutable_parameter_is_refused_by_name(stack):
    template = hot({}, parameters={"site": {"type": "string", "immutable": True}})
    await stack.apply(template, parameters={"site": "a"})
    stack.start(template, parameters={"site": "b"})
    assert "site is immutable" in (await stack.stuck()).message


async def test_holding_stops_between_steps_and_a_delete_goes_on_regardless(simulated, stack):
    before = simulated.inventory()
    with simulated.faults.on(FaultEffect.HOLD_REPLY, Api.NETWORK, "POST") as held:
        stack.start(network(vm=server(networks=[{"network": ref("net")}])))
        await eventually_async(lambda: held.hits)
        stack.want(Hold())
    await eventually_async(lambda: "net" in stack.ids())
    await stack.delete()
    assert [call.path for call in stack.writes if call.method == "POST"] == ["/networks"]
    assert simulated.inventory() == before


async def test_a_value_that_moves_into_a_secret_is_masked_from_then_on(stack):
    text = {"type": "string"}
    template = hot({}, {"b": {"get_param": "b"}}, parameters={"a": text, "b": text})
    goal = stack.goal_for(template, parameters={"a": "first", "b": "second"})
    for secret in ({"a"}, {"a", "b"}):
        stack.want(replace(goal, bundle=replace(goal.bundle, secret_parameters=frozenset(secret))))
        assert (await stack.done()).outputs["b"].secret == ("b" in secret)


def test_a_spec_that_arrives_while_the_last_is_parsed_is_the_one_applied(scene):
    @scene
    async def _(cloud, stack):
        stack.start(hot({"net": resource("OS::Neutron::Net", {"name": "first"})}))
        await asyncio.sleep(0.005)
        await stack.apply(hot({"net": resource("OS::Neutron::Net", {"name": "second"})}))
        assert names(cloud, "networks") == ["second"]


def test_a_resource_whose_id_survives_replacement_can_be_replaced_twice(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(routed())
        ports = []
        for _ in range(2):
            stack.amend(replace=stack.goal.replace | {f"interface@{stack.record('interface').handle}"})
            await stack.done()
            ports += [port["id"] for port in cloud.inventory()["ports"] if "router" in port["device_owner"]]
        assert len(set(ports)) == 2


async def test_a_volume_whose_update_failed_is_not_replaced_for_that(simulated, stack):
    await stack.apply(hot({"disk": volume()}))
    ids = stack.ids()
    simulated.faults.expect(Mishap.VOLUME_ERROR_EXTENDING)
    stack.start(hot({"disk": volume(size=2)}), drift=DriftPolicy.REPAIR)
    await stack.stuck()
    plan = await stack.plan(hot({"disk": volume(size=2, name="again")}))
    assert [change.action for change in plan.changes] == ["update"]
    assert [each["id"] for each in simulated.inventory()["volumes"]] == [ids["disk"]]


async def test_a_delete_in_the_middle_of_a_replacement_removes_both_copies(simulated, stack):
    before = simulated.inventory()

    def addressed(cidr):
        on_it = port(fixed_ips=[{"subnet": {"get_resource": "subnet"}}])
        return hot({"net": net(), "subnet": subnet(cidr=cidr), "port": on_it})

    await stack.apply(addressed("10.9.0.0/24"))
    simulated.faults.forbid(Api.NETWORK, "PUT", "/ports/*")
    stack.start(addressed("10.8.0.0/24"))
    await stack.stuck()
    assert len(stack.ledger.at("subnet")) == 2
    await stack.delete()
    assert simulated.inventory() == before
