"""A ledger may be lost, or restored to a time before a move. The markers tell of the move all the same."""

import asyncio
import itertools
from dataclasses import replace

import pytest

from hearth.cloud.markers import path_digest
from hearth.engine.model.goals import Approval
from tests.support.homes import Resident
from tests.support.moves import PartnersInMemory, give, markers, moves, take
from tests.support.scenery import booted, disk
from tests.support.stacks import attr, hot, ref, resource

NET, WORD = resource("OS::Neutron::Net"), resource("OS::Heat::RandomString")


class Neighbour(Resident):
    def __init__(self, model, cluster, name, ledger=""):
        cluster[name], self._cluster = self, cluster
        super().__init__(model, name, ledger=ledger)

    def _start(self, ledger):
        stored = lambda: {name: each.store.chunks for name, each in self._cluster.items()}  # noqa: E731
        self.host = replace(self.host, partners=PartnersInMemory(self.name, stored))
        super()._start(ledger)


def machine(vm, data, **others):
    link = resource("OS::Cinder::VolumeAttachment", {"instance_uuid": ref(vm), "volume_id": ref(data)})
    return {vm: booted(), data: disk(), "link": link, **others}


BEFORE, AFTER = hot(machine("vm", "a")), hot(machine("web", "store"))
RENAMES = moves(("vm", "web"), ("a", "store"))
WHOLE = hot(machine("vm", "a", net=NET, stays=disk()))
HANDED = ("net", "lan"), ("vm", "vm"), ("a", "a"), ("link", "link")
SPLIT = {
    "shop": (hot({"stays": disk()}), tuple(give(old, "base", new) for old, new in HANDED)),
    "base": (hot(machine("vm", "a", lan=NET)), tuple(take(old, "shop", new) for old, new in HANDED)),
}


def places(cloud, *stacks):
    """Of each marked object, which must have the marker of its place."""
    found = {}
    for stack in stacks:
        for record in stack.ledger:
            if marker := markers(cloud).get(record.physical_id):
                assert marker.ledger == stack.ledger.head.id
                assert marker.record.startswith(path_digest(stack.host.home.digest, record.path))
                assert found.setdefault(record.physical_id, (stack.name, record.path))[0] == stack.name
    assert found.keys() == markers(cloud).keys()
    return found


@pytest.mark.parametrize("entries", [RENAMES, ()], ids=["entries kept", "entries removed"])
@pytest.mark.parametrize("ledger", ["lost", "old"])
def test_a_renamed_object_is_found_at_its_new_path(scene, ledger, entries):
    @scene
    async def _(cloud, model):
        shop = Neighbour(model, {}, "shop")
        await shop.apply(BEFORE)
        backup = await shop.backup()
        await shop.apply(AFTER, moves=RENAMES)
        before = places(cloud, shop)
        if ledger == "lost":
            shop = Neighbour(model, {}, "shop", await shop.lose())
        else:
            await shop.restore(backup)
        await shop.apply(AFTER, moves=entries)
        assert places(cloud, shop) == before
        await shop.delete()
        assert not markers(cloud)


def test_an_old_ledger_goes_through_the_moves_before_it_takes_in_what_is_new(scene):
    swap = moves(("a", "b"), ("b", "a"), ("word", "secret"), ("c", "d"))
    later = hot(
        machine("vm", "b", a=disk(), secret=WORD, c=disk(), d=disk(), e=NET), {"w": attr("secret", "value")}
    )

    @scene
    async def _(cloud, model):
        shop, first = Neighbour(model, {}, "shop"), machine("vm", "a", b=disk(), word=WORD, c=disk())
        await shop.apply(hot(first, {"w": attr("word", "value")}))
        backup, outputs = await shop.backup(), shop.outputs
        await shop.apply(hot(first | {"made": NET}))
        await shop.apply(later, moves=(*swap, *moves(("made", "e"))))
        before, goal = places(cloud, shop), shop.goal
        await shop.restore(backup)
        shop.want(goal)
        await shop.done()
        assert (places(cloud, shop), shop.outputs) == (before, outputs)


def test_an_old_ledger_with_its_old_spec_keeps_its_objects(scene):
    @scene
    async def _(cloud, model):
        shop = Neighbour(model, {}, "shop")
        await shop.apply(BEFORE)
        backup, before = await shop.backup(), places(cloud, shop)
        await shop.apply(AFTER, moves=RENAMES)
        await shop.restore(backup)
        await shop.apply(BEFORE, approval=Approval.DATA_LOSS)
        assert places(cloud, shop) == before


def test_a_rename_that_was_never_made_is_made_by_the_recovery(scene):
    @scene
    async def _(cloud, model):
        shop = Neighbour(model, {}, "shop")
        await shop.apply(hot({"a": disk()}))
        volume, shop = shop.id("a"), Neighbour(model, {}, "shop", await shop.lose())
        await shop.apply(hot({"b": disk()}), moves=moves(("a", "b")))
        assert places(cloud, shop) == {volume: ("shop", "b")}


@pytest.mark.parametrize(
    "order", [("shop", "base"), pytest.param(("base", "shop"), marks=pytest.mark.slow)], ids="-".join
)
@pytest.mark.parametrize(
    "fates", list(itertools.product(("lost", "old", "kept"), repeat=2))[:-1], ids="-".join
)
def test_both_halves_of_a_split_come_back(scene, order, fates):
    @scene
    async def _(cloud, model):
        cluster = {}
        await Neighbour(model, cluster, "shop").apply(WHOLE)
        await Neighbour(model, cluster, "base").apply(hot({}))
        backups = {name: await each.backup() for name, each in cluster.items()}

        async def split():
            for name in order:
                if name not in cluster:
                    Neighbour(model, cluster, name, lost[name])
                cluster[name].start(SPLIT[name][0], moves=SPLIT[name][1])
                await asyncio.sleep(20)
            for stack in cluster.values():
                await stack.done()
            return places(cloud, *cluster.values())

        before, lost = await split(), {}
        for name, fate in zip(SPLIT, fates, strict=True):
            if fate == "lost":
                lost[name] = await cluster.pop(name).lose()
            elif fate == "old":
                await cluster[name].restore(backups[name])
        assert await split() == before
        for stack in cluster.values():
            await stack.delete()
        assert not markers(cloud)


def test_a_givers_old_ledger_may_come_after_the_receiver_has_been_recovered(scene):
    @scene
    async def _(cloud, model):
        cluster = {}
        shop, base = Neighbour(model, cluster, "shop"), Neighbour(model, cluster, "base")
        await shop.apply(WHOLE)
        backup = await shop.backup()
        for stack in (shop, base):
            stack.start(SPLIT[stack.name][0], moves=SPLIT[stack.name][1])
        await asyncio.gather(shop.done(), base.done())
        before, goal = places(cloud, shop, base), base.goal
        await cluster.pop("shop").restore(backup)
        base = Neighbour(model, cluster, "base", await base.lose())
        base.want(goal)
        await base.done()
        cluster["shop"] = shop
        await shop.apply(SPLIT["shop"][0], moves=SPLIT["shop"][1])
        assert places(cloud, shop, base) == before


def test_a_split_that_the_lost_cluster_never_made_builds_nothing_twice(scene):
    @scene
    async def _(cloud, model):
        first, cluster = Neighbour(model, {}, "shop"), {}
        await first.apply(WHOLE)
        ledger, before = await first.lose(), markers(cloud)
        base, shop = Neighbour(model, cluster, "base"), Neighbour(model, cluster, "shop")
        for stack in (base, shop):
            stack.start(SPLIT[stack.name][0], moves=SPLIT[stack.name][1])
            await asyncio.sleep(60)
            assert "as net of Stack shop, whose ledger lacks it" in (await base.blocked()).message
        await shop.lose()
        shop = Neighbour(model, cluster, "shop", ledger)
        shop.start(SPLIT["shop"][0], moves=SPLIT["shop"][1])
        await asyncio.sleep(60)
        shop.start(hot(machine("vm", "a", net=NET, stays=disk(), new=NET)), approval=Approval.ALWAYS)
        await shop.awaited_plan()
        await asyncio.sleep(60)
        assert markers(cloud) == before
        await shop.apply(WHOLE)
        await shop.apply(SPLIT["shop"][0], moves=SPLIT["shop"][1])
        await base.done()
        assert places(cloud, shop, base).keys() == before.keys()
