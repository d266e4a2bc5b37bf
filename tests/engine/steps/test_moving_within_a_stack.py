import asyncio
import itertools

import pytest

from hearth.cloud.markers import path_digest
from hearth.engine.ledger import codec
from hearth.engine.ledger.store import Fenced
from hearth.engine.model.goals import Approval
from hearth.engine.model.report import Action, Moved
from tests.support.moves import at_write, markers, moves, small_chunks
from tests.support.scenery import booted, disk, routed, volumes
from tests.support.stacks import attr, hot, ref, resource

PASSWORD = resource("OS::Heat::RandomString")
FILES = {"data.yaml": hot({"store": disk(), "password": PASSWORD}), "one.yaml": hot({"store": disk()})}
DATA, ONE = resource("data.yaml"), resource("one.yaml")
TWO = {"a": disk(), "b": disk()}
SWAP = moves(("a", "b"), ("b", "a"))


def group(count, member=None):
    return resource("OS::Heat::ResourceGroup", {"count": count, "resource_def": member or disk()})


def disks(*names):
    return {name: disk() for name in names}


MOVES = {
    "a rename": (disks("a"), disks("b"), [("a", "b")], {"a": "b"}),
    "a chain": (disks("a"), disks("c"), [("a", "b"), ("b", "c")], {"a": "c"}),
    "a chain out of order": (disks("a"), disks("c"), [("b", "c"), ("a", "b")], {"a": "c"}),
    "a shift": (TWO, disks("b", "c"), [("a", "b"), ("b", "c")], {"a": "b", "b": "c"}),
    "a swap": (TWO, TWO, [("a", "b"), ("b", "a")], {"a": "b", "b": "a"}),
    "a swap in three": (TWO, TWO, [("a", "t"), ("b", "a"), ("t", "b")], {"a": "b", "b": "a"}),
    "there and back": (disks("a"), disks("a"), [("a", "b"), ("b", "a")], {"a": "a"}),
    "the old path used at once": (disks("a"), TWO, [("a", "b")], {"a": "b"}),
    "into a new nested stack": (disks("a"), {"data": DATA}, [("a", "data/store")], {"a": "data/store"}),
    "into one of its own name": (disks("a"), {"a": ONE}, [("a", "a/store")], {"a": "a/store"}),
    "out to the name of its nested stack": ({"a": ONE}, disks("a"), [("a/store", "a")], {"a/store": "a"}),
    "a nested stack": (
        {"a": DATA},
        {"b": DATA, "a": DATA},
        [("a", "b")],
        {"a": "b", "a/store": "b/store", "a/password": "b/password"},
    ),
    "two nested stacks that differ": (
        {"a": DATA, "b": ONE},
        {"a": ONE, "b": DATA},
        [("a", "b"), ("b", "a")],
        {"a/password": "b/password", "a/store": "b/store", "b/store": "a/store"},
    ),
    "a nested stack, less a member": (
        {"a": DATA},
        {"b": ONE, "word": PASSWORD},
        [("a", "b"), ("b/password", "word")],
        {"a/store": "b/store", "a/password": "word"},
    ),
    "into a group": (TWO, {"g": group(2)}, [("a", "g/1"), ("b", "g/0")], {"a": "g/1", "b": "g/0"}),
    "out of a group": ({"g": group(2)}, {"g": group(1), "a": disk()}, [("g/1", "a")], {"g/1": "a"}),
    "a member to its group's place": ({"g": group(1, ONE)}, {"g": ONE}, [("g/0", "g")], {"g/0": "g"}),
    "a server with parts": (
        {"a": booted()},
        {"g": group(1, booted())},
        [("a", "g/0")],
        {"a": "g/0", "a/volume-0": "g/0/volume-0"},
    ),
}


@pytest.mark.parametrize(("before", "after", "entries", "kept"), MOVES.values(), ids=MOVES)
def test_a_move_keeps_its_objects_and_can_be_rolled_back(scene, before, after, entries, kept):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot(before), files=FILES)
        ids, options = stack.ids(), {"files": FILES, "moves": moves(*entries)}
        names, made = {old: stack.record(old).name for old in kept}, volumes(cloud)
        plan = await stack.plan(hot(after), **options)
        shown = {change.moved.source: change.moved.target for change in plan.changes if change.moved}
        assert {old: shown.get(old, old) for old in kept if "volume" not in old}.items() <= kept.items()

        for _ in range(2):
            await stack.apply(hot(after), approval=Approval.DATA_LOSS, **options)
            assert {old: stack.id(new) for old, new in kept.items()} == {old: ids[old] for old in kept}
            assert {old: stack.record(new).name for old, new in kept.items()} == names
            assert len(set(stack.ids().values())) == len(stack.ids())
            assert_marked_in_place(cloud, stack)
            writes = len(stack.writes)
            await stack.crash()
            await stack.done()
            assert (await stack.drift(), len(stack.writes)) == ([], writes)

            await stack.apply(hot(before), files=FILES, rewind=0)
            assert {old: stack.id(old) for old in kept} == {old: ids[old] for old in kept}
            assert volumes(cloud) == made
        await stack.delete()
        assert not markers(cloud)


def assert_marked_in_place(cloud, stack):
    found = markers(cloud)
    for record in stack.ledger.in_cloud():
        assert found[record.physical_id].record.startswith(path_digest("", record.path)), record.path


@pytest.mark.parametrize("case", ["a swap", "a chain", "a nested stack, less a member"])
def test_moves_are_harmless_for_a_stack_that_is_made_afresh(scene, case):
    _, after, entries, _ = MOVES[case]

    @scene
    async def _(cloud, stack):
        await stack.apply(hot(after), files=FILES, moves=moves(*entries))
        ids = stack.ids()
        await stack.apply(hot(after | disks("t")), files=FILES, moves=moves(*entries))
        assert ids.items() < stack.ids().items()


def test_an_entry_acts_again_only_if_it_is_written_again(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot(TWO))
        first = stack.id("a")
        for entries, path in [(SWAP, "b"), (SWAP * 2, "a"), ((), "a"), (SWAP, "b")]:
            await stack.apply(hot(TWO), moves=entries)
            assert stack.id(path) == first


MISTAKES = {
    "this Stack has no resource dsik. Did you mean disk?": [("dsik", "new")],
    "the template has no resource nwe": [("disk", "nwe")],
    "this Stack has a resource other already": [("disk", "other")],
    "leads to new too": [("disk", "new"), ("other", "new")],
    "another entry moves disk already": [("disk", "new"), ("disk", "newer")],
    "cannot change the type": [("disk", "word")],
    "is a part of vm": [("vm/volume-0", "new")],
    "the template has no resource g/1": [("disk", "g/1")],
    "from and to are the same": [("disk", "disk")],
    "must be paths": [("disk", "/new")],
}


def test_a_mistaken_move_is_refused_before_anything_changes(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot(disks("disk", "other") | {"vm": booted()}))
        ids, writes = stack.ids(), len(stack.writes)
        after = hot(disks("new", "newer", "other") | {"word": PASSWORD, "g": group(1)})
        for cause, entries in MISTAKES.items():
            stack.start(after, moves=moves(*entries))
            blocker = await stack.stuck()
            assert (blocker.reason, cause in blocker.message) == ("InvalidTemplate", True), blocker
            assert (stack.ids(), len(stack.writes)) == (ids, writes)


def test_a_resource_that_a_condition_leaves_out_need_not_be_there(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot({"a": disk(condition=False)}))
        await stack.apply(hot({"b": disk(condition=False)}), moves=moves(("a", "b")))
        assert not volumes(cloud)


def test_nothing_moves_while_the_rest_of_the_update_awaits_approval(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot(disks("a", "gone")))
        ids, writes = stack.ids(), len(stack.writes)
        stack.start(hot(disks("b")), moves=moves(("a", "b")), approval=Approval.DATA_LOSS)
        plan = await stack.awaited_plan()
        assert [(c.action, c.path, c.gated) for c in plan.changes] == [
            (Action.MOVE, "b", False),
            (Action.DELETE, "gone", True),
        ]
        assert (stack.ids(), len(stack.writes)) == (ids, writes)
        stack.amend(approve=plan.id)
        await stack.done()
        assert stack.ids() == {"b": ids["a"]}


def test_reverting_the_commit_takes_its_move_back(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot(disks("a")))
        ids = stack.ids()
        await stack.apply(hot(disks("b")), moves=moves(("a", "b")), approval=Approval.ALWAYS)
        await stack.apply(hot(disks("a")))
        assert stack.ids() == ids


def test_a_delete_keeps_what_an_unapplied_spec_retains_under_its_new_path(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot(disks("a", "gone")))
        kept, last = stack.id("a"), hot({"b": disk(deletion_policy="Retain")})
        await stack.delete(last=stack.goal_for(last, moves=moves(("a", "b"))))
        assert (list(volumes(cloud)), markers(cloud)) == ([kept], {})


def test_an_adoption_may_stay_in_the_spec_under_either_path(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot({"a": disk(deletion_policy="Retain")}))
        volume = stack.id("a")
        await stack.apply(hot({}))
        await stack.apply(hot(disks("a")), adopt={"a": volume})
        for path in "ab":
            await stack.apply(hot(disks("b")), adopt={path: volume}, moves=moves(("a", "b")))
            assert stack.ids() == {"b": volume}


def test_generated_values_and_signal_urls_are_kept(scene):
    def template(suffix):
        resources = {
            f"word{suffix}": PASSWORD,
            f"key{suffix}": resource("OS::Nova::KeyPair", {"name": "key", "save_private_key": True}),
            f"handle{suffix}": resource("OS::Heat::WaitConditionHandle"),
        }
        reads = {"word": "value", "key": "private_key", "handle": "curl_cli"}
        return hot(resources, {name: attr(name + suffix, read) for name, read in reads.items()})

    @scene
    async def _(cloud, stack):
        await stack.apply(template(""))
        outputs = stack.outputs
        await stack.apply(template("2"), moves=moves(*((name, f"{name}2") for name in outputs)))
        assert stack.outputs == outputs


def test_an_object_that_takes_no_marker_for_now_holds_nothing_up(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot({"a": booted()}))
        with cloud.state() as world:
            server = world.servers.rows[stack.id("a")]
            server["vm_state"] = "error"
        before = markers(cloud)[stack.id("a")]
        await stack.apply(hot({"b": booted()}), moves=moves(("a", "b")))
        assert markers(cloud)[stack.id("b")] == before
        server["vm_state"] = "active"
        await asyncio.sleep(70)
        assert_marked_in_place(cloud, stack)


@pytest.mark.parametrize("then", ["go on", "delete", "retain"])
def test_a_crash_at_any_write_swaps_all_or_nothing(scene, then):
    template, finished = hot({"a": DATA, "b": DATA, "net": resource("OS::Neutron::Net")}), []
    swapped = {"a": "b", "b": "a", "n": "n"}
    for number in itertools.takewhile(lambda _: not finished, itertools.count()):

        @scene
        async def _(cloud, stack, number=number):
            with small_chunks():
                await stack.apply(template, files=FILES)
                ids, reached = stack.ids(), at_write(number, [stack])
                stack.amend(moves=SWAP)
                finished.extend([True] * (not await reached()))
                await stack.crash()
                if then == "go on":
                    await stack.done()
                    assert stack.ids() == {swapped[path[0]] + path[1:]: each for path, each in ids.items()}
                    assert_marked_in_place(cloud, stack)
                await stack.delete(retain=then == "retain")
                assert (len(volumes(cloud)), markers(cloud)) == (2 * (then == "retain"), {})

    assert number > 8


def test_a_new_engine_takes_nothing_back_that_a_deposed_one_may_yet_confirm(scene):
    @scene
    async def _(cloud, stack):
        with small_chunks():
            await stack.apply(hot({"w": PASSWORD, "x": PASSWORD, **TWO}))
            first, write = stack.id("a"), stack.store.write
            stack.store.write = Stall(write, until=lambda index, data: codec.decode_head(data).moves.round)
            stack.amend(moves=SWAP)
            late = await stack.store.write.held
            await stack.crash()
            await write(*late)
            with pytest.raises(Fenced):
                await stack.done()
            await stack.crash()
            await stack.done()
        assert stack.id("b") == first


class Stall:
    """Holds back for ever the first write of the head that meets a condition."""

    def __init__(self, write, until):
        self._write, self._until, self.held = write, until, asyncio.Future()

    async def __call__(self, index, data):
        if index == 0 and self._until(index, data):
            self.held.set_result((index, data))
            await asyncio.Future()
        await self._write(index, data)


def test_a_plan_suggests_the_moves_that_would_keep_twins(scene):
    def template(net, data, vm, size):
        return routed(net=net, **{data: DATA, vm: booted(), f"{vm}_disk": disk({"size": size})})

    @scene
    async def _(cloud, stack):
        await stack.apply(template("net", "data", "vm", 2), files=FILES)
        after = template("lan", "state", "web", 3)
        stack.start(after, files=FILES, approval=Approval.DATA_LOSS)
        suggested = tuple((await stack.awaited_plan()).suggested_moves)
        assert set(suggested) == {Moved("net", "lan"), Moved("data", "state"), Moved("vm", "web")}
        plan = await stack.plan(after, files=FILES, moves=suggested)
        assert {c.path for c in plan.changes if c.action is not Action.MOVE} == {"vm_disk", "web_disk"}
        assert not plan.suggested_moves


def test_twins_are_found_through_each_others_ids_and_among_their_like(scene):
    def template(prefix):
        subnet = resource("OS::Neutron::Subnet", {"network": ref(f"{prefix}net"), "cidr": "10.1.0.0/24"})
        resources = {
            "net": resource("OS::Neutron::Net"),
            "sub": subnet,
            "g": group(20),
            **disks("logs", "db"),
        }
        return hot({prefix + name: each for name, each in resources.items()})

    @scene
    async def _(cloud, stack):
        await stack.apply(template(""))
        plan = await stack.plan(template("my_"))
        assert set(plan.suggested_moves) == {Moved(n, f"my_{n}") for n in ("net", "sub", "g", "logs", "db")}
