from hearth.engine.model.goals import Approval
from tests.engine.templates import group, names, net
from tests.support.stacks import attr, hot, resource


def nets(count, name, **policy):
    return hot(
        {"nets": group(count, net(name=f"{name}%index%"), update_policy=policy)},
        {"refs": attr("nets", "refs")},
    )


async def pausing(stack):
    await stack.until(lambda report: any("Pausing" in wait.message for wait in report.progress))


async def test_a_batch_and_its_pause_survive_a_restart(openstack, stacks):
    clock = [0.0]
    stack = stacks.new(now=lambda: clock[0])
    policy = {"batch_create": {"max_batch_size": 2, "pause_time": 600}}
    stack.start(nets(3, "n", **policy))
    await pausing(stack)
    await stack.ledger.flush()
    clock[0] = 599.0
    await stack.crash()
    await pausing(stack)
    assert names(openstack, "networks") == ["n0", "n1"]
    clock[0] = 600.0
    await stack.done()
    assert names(openstack, "networks") == ["n0", "n1", "n2"]


async def test_a_rolling_update_keeps_members_in_service(simulated, stack):
    policy = {"rolling_update": {"max_batch_size": 3, "min_in_service": 2, "pause_time": 600}}
    await stack.apply(nets(3, "old", **policy))
    stack.start(nets(3, "new", **policy))
    await pausing(stack)
    assert names(simulated, "networks") == ["new0", "old1", "old2"]


async def test_spares_stand_in_when_every_member_must_stay_in_service(openstack, stack):
    policy = {"rolling_update": {"min_in_service": 2}}
    await stack.apply(nets(2, "old", **policy))
    outputs, events = stack.outputs, len(stack.events)
    report = await stack.apply(nets(2, "new", **policy))
    assert [(event.reason, event.path) for event in stack.events[events:]] == [
        ("Created", "nets/2"),
        ("Updated", "nets/0"),
        ("Updated", "nets/1"),
        ("Deleted", "nets/2"),
    ]
    assert (names(openstack, "networks"), stack.outputs, report.total) == (["new0", "new1"], outputs, 3)


async def test_growing_alone_is_not_paced(simulated, stack):
    policy = {"rolling_update": {"pause_time": 600}}
    await stack.apply(nets(1, "n", **policy))
    await stack.apply(nets(4, "n", **policy))
    assert len(names(simulated, "networks")) == 4


def test_a_member_that_stays_on_as_a_spare_is_shown_as_deleted(scene):
    def group(count, note):
        member = resource("OS::Cinder::Volume", {"size": 1, "description": note})
        policy = {"rolling_update": {"min_in_service": 1}}
        properties = {"count": count, "resource_def": member}
        return hot({"group": resource("OS::Heat::ResourceGroup", properties, update_policy=policy)})

    @scene
    async def _(cloud, stack):
        await stack.apply(group(2, "a"))
        stack.start(group(1, "b"), approval=Approval.DATA_LOSS)
        plan = await stack.awaited_plan()
        assert [(change.path, change.action) for change in plan.changes if change.gated] == [
            ("group/1", "delete")
        ]
        stack.amend(approve=plan.id)
        await stack.done()
        assert len(cloud.inventory()["volumes"]) == 1
