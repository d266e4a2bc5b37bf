"""On both clouds. test_heeding_deletion_policies.py and test_abandoning.py have these rules under faults."""

from pathlib import Path

from tests.engine.templates import group, names, net
from tests.support.stacks import hot

FULL_STACK = (Path(__file__).parents[2] / "lab/workloads/full-stack.yaml").read_text()


def retained_group(count):
    return hot({"nets": group(count, net(name="net-%index%"), deletion_policy="Retain")})


def remove_by_hand(cloud):
    [kept] = [each for each in cloud.owned("networks") if each["name"] == "net-0"]
    cloud.delete("network", f"/networks/{kept['id']}")


async def test_a_groups_retain_does_not_keep_a_member_that_is_scaled_away(openstack, stack):
    await stack.apply(retained_group(2))
    await stack.apply(retained_group(1))
    await stack.delete()
    assert names(openstack, "networks") == ["net-0"]
    remove_by_hand(openstack)


def test_nor_does_it_under_heat(lab):
    with lab.heat.stack(retained_group(2)) as stack:
        lab.heat.update(stack, retained_group(1))
    assert names(lab, "networks") == ["net-0"]
    remove_by_hand(lab)


async def test_a_claimed_backup_tells_its_own_objects_from_those_retained_since(openstack, stack):
    before = openstack.inventory()
    await stack.apply(FULL_STACK)
    await stack.ledger.flush()
    backup, ids = dict(stack.store.chunks), stack.ids()

    async def writes_after_a_claim(work):
        await stack.restore(backup)
        stack.calls.clear()
        await work()
        return stack.writes

    assert await writes_after_a_claim(lambda: stack.apply(FULL_STACK)) == []
    assert "LeftToAnother" not in {event.reason for event in stack.events}
    await stack.delete(retain=True)
    assert await writes_after_a_claim(stack.delete) == []
    assert await writes_after_a_claim(lambda: stack.apply(FULL_STACK))
    assert stack.ids() == ids
    await stack.delete()
    assert openstack.inventory() == before
