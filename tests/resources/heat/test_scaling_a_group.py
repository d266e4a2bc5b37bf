import pytest

from hearth.cloud.wire import Api
from hearth.engine.model.goals import Adoption
from tests.support.stacks import Stuck, attr, hot, resource

NET = {"type": "OS::Neutron::Net", "properties": {"name": "one"}}
OUTPUTS = {name: attr("group", name) for name in ("current_size", "refs", "refs_map")}


def group(member=NET, outputs=OUTPUTS, **properties):
    properties = {"resource": member, "min_size": 1, "max_size": 5} | properties
    return hot({"group": resource("OS::Heat::AutoScalingGroup", properties)}, outputs)


def members(stack):
    return list(stack.record("group").data["members"])


async def scale(stack, size):
    record = stack.record("group")
    record.data = {**record.data, "size": size, "note": "kept"}
    stack.ledger.put(record)
    await stack.ledger.flush()
    await stack.crash()
    await stack.done()


@pytest.mark.parametrize(("desired", "size"), [(None, 1), (3, 3)])
async def test_a_new_group_has_the_desired_size_or_the_least(stack, desired, size):
    await stack.apply(group(desired_capacity=desired))
    assert stack.outputs["current_size"] == len(set(stack.outputs["refs"])) == size


async def test_attributes_list_the_members_oldest_first(stack):
    outputs = OUTPUTS | {
        "by_name": attr("group", "outputs", "name"),
        "listed": attr("group", "outputs_list", "show", "id"),
        "second": attr("group", "resource.1"),
        "second_name": attr("group", "resource.1.name"),
    }
    await stack.apply(group(outputs=outputs))
    await stack.apply(group(outputs=outputs, desired_capacity=2))
    names = members(stack)
    ids = [stack.id(f"group/{name}") for name in names]
    assert stack.outputs == {
        "current_size": 2,
        "refs": ids,
        "refs_map": dict(zip(names, ids, strict=True)),
        "by_name": dict.fromkeys(names, "one"),
        "listed": ids,
        "second": ids[1],
        "second_name": "one",
    }


async def test_a_scaled_size_outlasts_an_update_until_the_template_gives_another(stack):
    await stack.apply(group(desired_capacity=2))
    await scale(stack, 4)
    scaled = members(stack)
    await stack.apply(group(desired_capacity=2, cooldown=60))
    assert members(stack) == scaled
    assert len(scaled) == 4
    assert stack.record("group").data["note"] == "kept"

    await stack.apply(group(desired_capacity=2, max_size=3))
    assert members(stack) == scaled[1:]
    await stack.apply(group(desired_capacity=1))
    assert members(stack) == scaled[3:]
    await stack.apply(group(min_size=2))
    assert members(stack)[0] == scaled[3]
    assert members(stack)[1] not in scaled


async def test_a_failed_member_leaves_before_the_oldest(stack, simulated):
    await stack.apply(group(desired_capacity=2))
    healthy = members(stack)
    simulated.faults.forbid(Api.NETWORK, "POST", "/networks")
    stack.start(group(desired_capacity=3))
    await stack.stuck()
    await stack.apply(group(desired_capacity=2))
    assert members(stack) == healthy


async def test_a_rolling_update_keeps_enough_members_in_service(stack):
    pace = {"min_in_service": 2, "max_batch_size": 1}
    await stack.apply(group(desired_capacity=2, rolling_updates=pace))
    before, sent = stack.ids(), len(stack.writes)
    renamed = {"type": "OS::Neutron::Net", "properties": {"name": "two"}}
    await stack.apply(group(renamed, desired_capacity=2, rolling_updates=pace))
    assert [call.method for call in stack.writes[sent:]] == ["POST", "PUT", "PUT", "DELETE"]
    assert stack.ids() == before


async def test_a_group_of_groups_is_deleted_across_a_crash(stack, simulated):
    before = simulated.inventory()
    inner = resource(
        "OS::Heat::ResourceGroup", {"count": 2, "resource_def": NET}, update_policy={"batch_create": {}}
    )
    await stack.apply(group(inner, desired_capacity=2))
    assert [net["name"] for net in simulated.owned("networks")].count("one") == 4
    stack.start_delete()
    await stack.crash()
    await stack.done()
    assert simulated.inventory() == before


async def test_members_are_retained_by_their_policy_and_adopted_by_name(stacks):
    first, second = stacks.new(), stacks.new()
    await first.apply(group(NET | {"deletion_policy": "Retain"}, desired_capacity=3))
    ids, names = first.ids(), members(first)
    await first.delete()
    adopt = ids | {"group": Adoption(ids["group"], data={"members": names})}
    await second.apply(group(desired_capacity=2), adopt=adopt)
    assert second.ids() == ids


@pytest.mark.parametrize(
    ("properties", "complaint"),
    [
        ({"min_size": 6}, "min_size must not be above max_size"),
        ({"desired_capacity": 9}, "desired_capacity must be from min_size to max_size"),
        ({"resource": {"properties": {}}}, "resource.type is required"),
    ],
)
async def test_a_contradictory_group_is_refused(stack, properties, complaint):
    with pytest.raises(Stuck, match=complaint):
        await stack.apply(group(**properties))
    assert not stack.writes


async def test_the_attributes_have_the_shapes_that_heat_gives(stack, lab):
    member = resource("OS::Heat::Value", {"value": {"deep": [1, 2]}})
    outputs = {
        "size": attr("group", "current_size"),
        "listed": attr("group", "outputs_list", "value", "deep", 1),
        "first": attr("group", "resource.0.value"),
    }
    template = group(member, outputs, desired_capacity=2)
    await stack.apply(template)
    with lab.heat.stack(template) as theirs:
        assert stack.outputs == lab.heat.outputs(theirs)
