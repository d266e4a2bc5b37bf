import pytest

from hearth.engine.model.goals import Approval
from hearth.engine.model.snapshots import COPIES, Copy, snapshot_template
from tests.support.compute import attachment, booting, holders, server, volume
from tests.support.stacks import hot, ref

ATTACHED = {"server": server(), "volume": volume(), "link": attachment()}


class Snapshots:
    """Of one stack, each with a keeper as the operator would make it."""

    def __init__(self, stacks):
        self._stacks, self.keepers = stacks, {}
        self.stack = stacks.new(copies=self._copies)

    async def take(self, name):
        template, left_out = snapshot_template(self.stack.ledger, str)
        self.keepers[name] = self._stacks.new()
        await self.keepers[name].apply(template)
        return left_out

    async def _copies(self, name):
        return [Copy(*each) for each in self.keepers[name].outputs[COPIES]]


@pytest.fixture
async def snapshots(stacks, hand):
    return Snapshots(stacks)


def overwrites(stack):
    actions = (name for call in stack.writes if call.path.endswith("/action") for name in call.body)
    return sorted(name for name in actions if name in ("rebuild", "revert"))


async def test_a_restore_waits_for_approval_and_keeps_every_id(openstack, snapshots, hand):
    stack = snapshots.stack
    await stack.apply(hot(ATTACHED), approval=Approval.DATA_LOSS)
    ids, device = stack.ids(), hand.get("volume", stack.id("volume"))["attachments"][0]["device"]
    assert await snapshots.take("monday") == []
    image = snapshots.keepers["monday"].id("0-server")
    assert hand.get("image", image)["status"] == "active"

    stack.amend(restore="monday@1")
    plan = await stack.awaited_plan()
    assert {(each.path, each.gated) for each in plan.changes} == {("server", True), ("volume", True)}
    assert (overwrites(stack), hand.get("server", ids["server"])["status"]) == ([], "ACTIVE")

    stack.amend(approve=plan.id)
    assert (await stack.done()).operation == "RESTORE"
    found = hand.get("server", ids["server"])
    assert (found["status"], found["image"]["id"], stack.ids()) == ("ACTIVE", image, ids)
    assert [each["device"] for each in hand.get("volume", ids["volume"])["attachments"]] == [device]

    await stack.crash()
    await stack.done()
    await snapshots.keepers["monday"].delete()
    assert await stack.drift() == []
    assert overwrites(stack) == ["rebuild", "revert"]


async def test_a_server_that_was_off_stays_off(openstack, snapshots, hand):
    stack = snapshots.stack
    await stack.apply(hot({"server": server()}))
    await snapshots.take("monday")
    hand.act("server", stack.id("server"), "os-stop")
    hand.reaches("server", stack.id("server"), "SHUTOFF")
    stack.amend(restore="monday@1")
    await stack.done()
    assert (overwrites(stack), hand.get("server", stack.id("server"))["status"]) == (["rebuild"], "SHUTOFF")


async def test_a_newer_snapshot_is_named_before_anything_is_touched(openstack, snapshots):
    stack = snapshots.stack
    await stack.apply(hot(ATTACHED))
    await snapshots.take("monday")
    await snapshots.take("tuesday")
    writes = len(stack.writes)
    stack.amend(restore="monday@1")
    newer = snapshots.keepers["tuesday"].id("1-volume")
    assert holders(await stack.stuck()) == [("volume snapshot", newer)]
    assert len(stack.writes) == writes
    await snapshots.keepers["tuesday"].delete()
    await stack.done()
    assert overwrites(stack) == ["rebuild", "revert"]


async def test_a_volume_is_not_taken_from_a_strangers_server(snapshots, hand):
    stack = snapshots.stack
    await stack.apply(hot({"volume": volume()}))
    await snapshots.take("monday")
    stranger = hand.server()
    hand.attach(stranger, stack.id("volume"))
    stack.amend(restore="monday@1")
    assert holders(await stack.stuck()) == [("server", stranger)]
    assert (overwrites(stack), hand.users(stack.id("volume"))) == ([], [stranger])
    hand.detach(stranger, stack.id("volume"))


@pytest.mark.parametrize(
    ("before", "after", "words"),
    [
        ({"volume": volume()}, {"volume": volume(size=2)}, "has grown"),
        ({"one": server(), "two": server()}, {"one": server()}, "has two, which the Stack no longer has"),
        (
            {"root": volume(image="cirros"), "server": booting({"volume_id": ref("root")})},
            None,
            "cannot detach a root volume",
        ),
    ],
)
async def test_what_cannot_come_back_whole_is_refused_and_can_be_withdrawn(snapshots, before, after, words):
    stack = snapshots.stack
    await stack.apply(hot(before))
    await snapshots.take("monday")
    await stack.apply(hot(after or before))
    writes = len(stack.writes)
    stack.amend(restore="monday@1")
    assert words in (await stack.stuck()).message
    stack.amend(restore="")
    assert not (await stack.done()).blockers
    assert len(stack.writes) == writes
